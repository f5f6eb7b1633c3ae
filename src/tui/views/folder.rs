//! The captures in a folder, to pick from. New ones appear once they are finished, and their waves
//! are counted in the background.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::facts::{Facts, Room};
use crate::load::{self, Change, Entry, Request, Watch};
use crate::paths::display_path;
use crate::tui::action::Action;
use crate::tui::jobs::Job;
use crate::tui::table::{Cell, Column, Ink, Pane, Sheet, Table, Value};
use crate::tui::view::{Context, Jump, Mouse, Rows, View};
use crate::tui::{naming, text};

/// How long captures are read before the screen shows what was found.
const BATCH: Duration = Duration::from_millis(250);

pub struct Folder {
    request: Request,
    rows: HashMap<PathBuf, Row>,
    watch: Option<Watch>,
    /// The captures that the job is reading or has yet to, newest first.
    unread: Arc<Vec<Entry>>,
    /// Counts the jobs that are done.
    batch: usize,
    reading: Job<usize, Vec<Row>>,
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

#[derive(Clone)]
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
        let row = |entry: Entry| (entry.path.clone(), Row { entry, contents: None });
        Self {
            request: Request { decoder_lib: None, shader_dump: None, copy: true, ..request },
            rows: entries.into_iter().map(row).collect(),
            watch: None,
            unread: Arc::default(),
            batch: 0,
            reading: Job::default(),
            table: Table::default(),
        }
    }

    fn newest_first(&self) -> Vec<Row> {
        let mut rows: Vec<_> = self.rows.values().cloned().collect();
        rows.sort_by(|a, b| a.entry.newest_first(&b.entry));
        rows
    }

    fn start_watching(&mut self, cx: &mut Context) {
        let Some(folder) = self.request.folder() else { return };
        let listed: Vec<_> = self.rows.values().map(|row| row.entry.clone()).collect();
        match Watch::new(folder, Some(&listed), cx.jobs.waker()) {
            Ok(watch) => self.watch = Some(watch),
            Err(error) => cx.complain(format!("{error:#}; R still opens the newest capture")),
        }
    }

    /// Returns false if no capture has come, gone or changed.
    fn follow_changes(&mut self) -> bool {
        let changes: Vec<_> = self.watch.iter().flat_map(Watch::changes).collect();
        let has_changed = !changes.is_empty();
        for change in changes {
            match change {
                Change::Finished(entry) => {
                    self.rows.insert(entry.path.clone(), Row { entry, contents: None })
                }
                Change::Gone(path) => self.rows.remove(&path),
            };
        }
        has_changed
    }

    fn sheet(&self, cx: &Context) -> Sheet<Row> {
        let read = |cell: fn(&Contents) -> Cell| {
            move |_: &_, row: &Row| row.contents.as_deref().map_or(Cell::blank(), cell)
        };
        let now = SystemTime::now();
        let age = move |time| Value::Age(now.duration_since(time).unwrap_or_default().as_secs());
        let note = |contents: &Contents| {
            Cell::text(&contents.note).ink(match contents.waves {
                None => Ink::Bad,
                Some(0) => Ink::Dim,
                Some(_) => Ink::Plain,
            })
        };
        // Runs of rocprofv3 lie in folders further down.
        let folder = self.request.source.path().map(PathBuf::from).unwrap_or_default();
        let name = move |path: &PathBuf| display_path(path.strip_prefix(&folder).unwrap_or(path));
        let columns = vec![
            Column::text("file", move |_, row: &Row| Cell::text(name(&row.entry.path)))
                .at_least(26),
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
        let rows = self.newest_first();
        Sheet::new(&cx.session, rows, columns).ordered_by("age_seconds").with_heat("traced_waves")
    }

    /// Takes the captures that have been read, and starts on the next. Returns false if none is new.
    fn read_on(&mut self, cx: &Context) -> bool {
        let before = self.batch;
        while !self.unread.is_empty() {
            let (unread, request) = (Arc::clone(&self.unread), self.request.clone());
            let read = move || {
                let start = Instant::now();
                let next = unread.iter().enumerate();
                let next = next.take_while(|&(index, _)| index == 0 || start.elapsed() < BATCH);
                let read = |(_, entry): (_, &Entry)| {
                    let contents = Contents::read(&request.with_path(entry.path.clone()));
                    Row { entry: entry.clone(), contents: Some(contents.into()) }
                };
                next.map(read).collect()
            };
            let Some(rows) = self.reading.get(&cx.jobs, "counting waves", self.batch, read) else {
                break;
            };
            for read in rows.iter() {
                // The file may have changed meanwhile.
                let row = self.rows.get_mut(&read.entry.path).filter(|row| row.entry == read.entry);
                row.into_iter().for_each(|row| row.contents = read.contents.clone());
            }
            self.batch += 1;
            self.find_unread();
        }
        self.batch > before
    }

    fn find_unread(&mut self) {
        let unread = self.newest_first().into_iter().filter(|row| row.contents.is_none());
        self.unread = Arc::new(unread.map(|row| row.entry).collect());
    }
}

impl View for Folder {
    fn update(&mut self, cx: &mut Context) {
        let is_first = self.table.sheet().is_none();
        if is_first {
            self.start_watching(cx);
        }
        let has_other_rows = self.follow_changes() || is_first;
        if has_other_rows {
            self.find_unread();
        }
        let has_read = self.read_on(cx);
        if has_other_rows {
            self.table.show(&Arc::new(self.sheet(cx)), |old, new| old.entry.path == new.entry.path);
        } else if has_read {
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
            let mut facts = Facts::new(row.entry.name());
            facts.sentence(row.contents.as_ref().map_or("not read yet", |contents| &contents.note));
            area = facts.draw_below(area, buffer, &cx.theme, 5, Room::Shared);
        }
        let mut title = text::count(self.rows.len() as u64, "capture");
        if let unread @ 1.. = self.unread.len() {
            title += &format!(" · {} read", text::grouped((self.rows.len() - unread) as u64));
        }
        let if_empty = "There is no capture here yet. New ones appear once they are written.";
        self.table.draw(area, buffer, cx, Pane { title: &title, focused: true, if_empty });
    }

    fn hints(&self, _: &Context) -> Vec<(Action, &'static str)> {
        if self.rows.is_empty() {
            return Vec::new();
        }
        vec![
            (Action::Open, "open"),
            (Action::Newest, "newest"),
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
