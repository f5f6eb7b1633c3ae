//! What is worth a look, ranked by the frame time that it concerns.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::facts::{Facts, Room};
use crate::analysis::findings::Finding;
use crate::report::findings::{self, COLUMNS};
use crate::session::Session;
use crate::tui::action::Action;
use crate::tui::jobs::Job;
use crate::tui::selection::PassId;
use crate::tui::table::{Cell, Column, Ink, Pane, Reported, Sheet, State, Table};
use crate::tui::view::{Context, Jump, Mouse, Place, Rows, View};
use crate::tui::{naming, text};

#[derive(Default)]
pub struct Findings {
    sheet: Job<PassId, Sheet<Finding>>,
    table: Table<Finding>,
    room: Room,
    /// A place that waits for its list.
    returning: Option<State>,
}

fn sheet(session: &Arc<Session>) -> Sheet<Finding> {
    let report = Reported::new(&COLUMNS, |_, finding| finding);
    let place = |session: &Session, it: &Finding| Cell::text(findings::place(session, it));
    let evidence = |_: &Session, it: &Finding| Cell::text(&it.evidence).ink(Ink::Dim);
    let mut columns = vec![
        report.percent("frame_percent").titled("frame"),
        naming::time_column(|finding: &Finding| Some(finding.cycles)).rank(1),
        report.text("kind").at_least(20),
        Column::text("where", place).at_least(30).only_shown(),
        Column::text("evidence", evidence).at_least(30).only_shown().rank(2),
    ];
    let exported =
        ["shader", "pc", "event", "api_stage", "label", "frame_cycles", "frame_us", "finding"];
    columns.extend(exported.map(|name| report.exported(name)));
    let sheet = Sheet::new(session, session.findings().to_vec(), columns);
    sheet.ordered_by("frame_percent").with_heat("frame_percent")
}

fn facts(finding: &Finding, cx: &Context) -> Facts {
    let place = findings::place(&cx.session, finding);
    let mut facts = Facts::new(format!("{} · {place}", finding.kind.name()));
    let share =
        cx.session.frame_time().share(finding.cycles).map(text::percent).unwrap_or_default();
    let time = naming::frame_time(&cx.session, finding.cycles);
    facts.sentence(finding.sentence());
    facts.line("concerns", format!("{time}, {share} of the frame. That is no saving."));
    facts
}

fn jump(finding: &Finding) -> Option<Jump> {
    match (finding.shader.zip(finding.line), finding.event) {
        (Some((shader, line)), _) => Some(Jump::Line { shader, line, wave: None }),
        (None, Some(event)) if finding.shader.is_some() => Some(Jump::Event(event)),
        (None, event) => event.map(Jump::InEvents),
    }
}

impl View for Findings {
    fn update(&mut self, cx: &mut Context) {
        let (session, pass) = (Arc::clone(&cx.session), cx.selection.pass_id());
        let build = move || sheet(&session);
        let Some(sheet) = self.sheet.get(&cx.jobs, "examining shaders", pass, build) else {
            return;
        };
        self.table.show(&sheet, |_, _| false);
        self.returning.take().into_iter().for_each(|state| self.table.restore(state));
        self.table.update(cx);
    }

    fn follows_pass(&self) -> bool {
        true
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        match self.table.selected().filter(|_| action == Action::Open).map(jump) {
            Some(Some(jump)) => cx.jump(jump),
            Some(None) => cx.complain("The trace does not tell which event follows this pause"),
            None => return self.room.act(action) || self.table.act(action),
        }
        true
    }

    fn mouse(&mut self, mouse: Mouse, _: &mut Context) {
        self.table.mouse(mouse);
    }

    fn draw(&mut self, mut area: Rect, buffer: &mut Buffer, cx: &Context) {
        if let Some(finding) = self.table.selected() {
            let least = if area.width < 120 { 7 } else { 5 };
            area = facts(finding, cx).draw_below(area, buffer, &cx.theme, least, self.room);
        }
        let title = format!(
            "Findings, by the frame time that they concern{}",
            naming::in_pass(&cx.session)
        );
        let is_empty = self.sheet.value().is_some_and(|sheet| sheet.rows.is_empty());
        let if_empty = if is_empty { findings::why_none(&cx.session) } else { String::new() };
        self.table.draw(
            area,
            buffer,
            cx,
            Pane { title: &title, focused: true, if_empty: &if_empty },
        );
    }

    fn hints(&self, _: &Context) -> Vec<(Action, &'static str)> {
        vec![
            (Action::Open, "go there"),
            (Action::Filter, "filter"),
            (Action::Search, "find"),
            (Action::Sort, "sort"),
            (Action::ExportTable, "export"),
            (Action::Copy, "copy"),
        ]
    }

    ask_table!(|view| &mut view.table);

    fn rows(&self, cx: &Context) -> Option<Rows> {
        self.table.rows("findings", cx)
    }

    fn place(&self) -> Place {
        Box::new(self.table.state())
    }

    fn restore(&mut self, place: Place, _: &mut Context) {
        self.returning = place.downcast().ok().map(|state| *state);
    }
}
