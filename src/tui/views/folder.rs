//! The captures in a folder, to pick from. Their waves are counted in the background.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::facts::{Facts, Room};
use crate::load::{self, Entry, Request};
use crate::tui::action::Action;
use crate::tui::jobs::Job;
use crate::tui::table::{Cell, Column, Ink, Pane, Sheet, Table, Value};
use crate::tui::view::{Context, Jump, Mouse, Rows, View};
use crate::tui::{naming, text};

/// How long captures are read before the screen shows what was found.
const BATCH: Duration = Duration::from_millis(250);

pub struct Folder {
    entries: Arc<[Entry]>,
    request: Request,
    now: SystemTime,
    /// Of the first entries.
    contents: Vec<Arc<Contents>>,
    reading: Job<usize, Vec<Arc<Contents>>>,
    table: Table<Row>,
}

#[derive(Default)]
struct Contents {
    /// `None` if the file cannot be read.
    waves: Option<u64>,
    gpu: String,
    /// The costliest shader, or why there is none.
    note: String,
}

struct Row {
    entry: Entry,
    contents: Option<Arc<Contents>>,
}

impl Contents {
    fn read(request: &Request) -> Self {
        let session = match load::open(request, &Default::default()) {
            Ok(session) => session,
            Err(error) => return Self { note: error.root_cause().to_string(), ..Self::default() },
        };
        let costliest = || Some(naming::labelled_shader(&session, session.shaders().first()?.key));
        Self {
            waves: Some(session.trace.waves.len() as u64),
            gpu: session.program.target().map_or("", |target| target.name()).into(),
            note: session.why_no_timing(None).or_else(costliest).unwrap_or_default(),
        }
    }
}

impl Folder {
    pub fn new(entries: Vec<Entry>, request: Request) -> Self {
        Self {
            entries: entries.into(),
            request: Request { decoder_lib: None, ..request },
            now: SystemTime::now(),
            contents: Vec::new(),
            reading: Job::default(),
            table: Table::default(),
        }
    }

    fn sheet(&self, cx: &Context) -> Sheet<Row> {
        let row = |(index, entry): (usize, &Entry)| Row {
            entry: entry.clone(),
            contents: self.contents.get(index).cloned(),
        };
        let read = |cell: fn(&Contents) -> Cell| {
            move |_: &_, row: &Row| row.contents.as_deref().map_or(Cell::blank(), cell)
        };
        let now = self.now;
        let age = move |time| Value::Age(now.duration_since(time).unwrap_or_default().as_secs());
        let note = |contents: &Contents| {
            Cell::text(&contents.note).ink(match contents.waves {
                None => Ink::Bad,
                Some(0) => Ink::Dim,
                Some(_) => Ink::Plain,
            })
        };
        let columns = vec![
            Column::text("file", |_, row: &Row| Cell::text(row.name())).at_least(26),
            Column::number("age_seconds", move |_, row: &Row| row.entry.modified.map(age).into())
                .titled("modified"),
            Column::number("bytes", |_, row: &Row| Value::Bytes(row.entry.size).into())
                .titled("size"),
            Column::figure(
                "traced_waves",
                read(|contents| Cell::count(contents.waves).dim_if_zero()),
            ),
            Column::text("gpu", read(|contents| Cell::text(&contents.gpu))).titled("GPU").rank(2),
            Column::text("note", read(note)).titled("costliest shader").at_least(16).rank(1),
        ];
        let rows = self.entries.iter().enumerate().map(row).collect();
        Sheet::new(&cx.session, rows, columns).ordered_by("age_seconds").with_heat("traced_waves")
    }

    /// Takes the captures that have been read, and starts on the next. Returns false if none is new.
    fn read_on(&mut self, cx: &Context) -> bool {
        let before = self.contents.len();
        while let done = self.contents.len()
            && done < self.entries.len()
        {
            let (entries, request) = (Arc::clone(&self.entries), self.request.clone());
            let read = move || {
                let start = Instant::now();
                let next = entries[done..].iter().enumerate();
                let next = next.take_while(|&(index, _)| index == 0 || start.elapsed() < BATCH);
                next.map(|(_, entry)| Contents::read(&request.with_path(entry.path.clone())).into())
                    .collect()
            };
            let Some(batch) = self.reading.get(&cx.jobs, "counting waves", done, read) else {
                break;
            };
            self.contents.extend_from_slice(&batch);
        }
        self.contents.len() > before
    }
}

impl Row {
    fn name(&self) -> String {
        crate::paths::display_path(self.entry.path.file_name().unwrap_or_default().as_ref())
    }
}

impl View for Folder {
    fn update(&mut self, cx: &mut Context) {
        if self.read_on(cx) || self.table.sheet().is_none() {
            self.table.revise(self.sheet(cx));
        }
        self.table.update(cx);
    }

    fn acts_while_busy(&self, _: Action) -> bool {
        self.table.is_settled()
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        match self.table.selected().filter(|_| action == Action::Open) {
            Some(row) => cx.jump(Jump::Capture(row.entry.path.clone())),
            None => return self.table.act(action),
        }
        true
    }

    fn mouse(&mut self, mouse: Mouse, _: &mut Context) {
        self.table.mouse(mouse);
    }

    fn draw(&mut self, mut area: Rect, buffer: &mut Buffer, cx: &Context) {
        if let Some(row) = self.table.selected() {
            let mut facts = Facts::new(row.name());
            facts.sentence(row.contents.as_ref().map_or("not read yet", |contents| &contents.note));
            area = facts.draw_below(area, buffer, &cx.theme, 5, Room::Shared);
        }
        let mut title = text::count(self.entries.len() as u64, "capture");
        if self.contents.len() < self.entries.len() {
            title += &format!(" · {} read", text::grouped(self.contents.len() as u64));
        }
        self.table.draw(area, buffer, cx, Pane { title: &title, focused: true, if_empty: "" });
    }

    fn hints(&self, _: &Context) -> Vec<(Action, &'static str)> {
        vec![
            (Action::Open, "open"),
            (Action::Hottest, "most waves"),
            (Action::Sort, "sort"),
            (Action::Search, "find"),
            (Action::Filter, "filter"),
            (Action::ExportTable, "export"),
        ]
    }

    ask_table!(|view| &mut view.table);

    fn rows(&self, cx: &Context) -> Option<Rows> {
        self.table.rows("captures", cx)
    }
}
