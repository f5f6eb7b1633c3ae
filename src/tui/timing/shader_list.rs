//! The list of shaders and called functions, costliest first.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use rgp_decoder::ApiStage;
use rgp_decoder::trace::{Confidence, Status};

use crate::analysis::waves::shaders::{ShaderKey, ShaderRow};
use crate::report::shaders::COLUMNS;
use crate::session::Session;
use crate::tui::action::Direction;
use crate::tui::jobs::Job;
use crate::tui::naming::{stage_filter, stage_ink};
use crate::tui::pane;
use crate::tui::selection::Selection;
use crate::tui::table::{Cell, Column, Cursor, Ink, Reported, Sheet, Table};
use crate::tui::view::Context;

#[derive(Default)]
pub struct ShaderList {
    pub table: Table<ShaderKey>,
    listing: Job<Option<ApiStage>, Sheet<ShaderKey>>,
}

impl ShaderList {
    /// Returns whether the rows are there and in order. While the cursor `leads`, it is left alone.
    pub fn update(&mut self, leads: bool, cx: &mut Context) -> bool {
        let (session, selection) = (Arc::clone(&cx.session), cx.selection.clone());
        let list = move || sheet(&session, &selection);
        let Some(sheet) = self.listing.get(&cx.jobs, "listing shaders", cx.selection.stage, list)
        else {
            return false;
        };
        self.table.show(&sheet, ShaderKey::eq);
        if !leads {
            let row = sheet.rows.iter().position(|&key| Some(key) == cx.selection.shader);
            if let Some(row) = row {
                self.table.select(row);
            }
        }
        self.table.update(cx);
        self.table.is_settled()
    }

    /// Chooses the shader under the cursor.
    pub fn lead(&mut self, cx: &mut Context) {
        if let Some(&key) = self.table.selected().filter(|&&key| Some(key) != cx.selection.shader) {
            cx.selection.choose_shader(&cx.session, key);
        }
    }

    /// In the order shown.
    pub fn step(&self, direction: Direction, cx: &mut Context) {
        let Some(sheet) = self.table.sheet() else { return };
        let keys: Vec<_> = self.table.shown().iter().map(|&row| sheet.rows[row]).collect();
        match direction
            .neighbour(&keys, cx.selection.shader)
            .filter(|&key| Some(key) != cx.selection.shader)
        {
            Some(key) => cx.selection.choose_shader(&cx.session, key),
            None => cx.say("The list has no other shader"),
        }
    }

    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context, focused: bool) {
        let stage = stage_filter(cx.selection.stage);
        let inner = pane::frame(area, buffer, &cx.theme, &format!("Shaders: {stage}"), focused);
        let cursor = match focused {
            true => Cursor::Focused,
            false if self.table.selected().copied() == cx.selection.shader => Cursor::Marked,
            false => Cursor::Hidden,
        };
        self.table.draw_inside(inner, buffer, cx, cursor);
        pane::footnote(area, buffer, &cx.theme, &self.table.note());
    }
}

fn sheet(session: &Arc<Session>, selection: &Selection) -> Sheet<ShaderKey> {
    let rows = session.shaders_and_called().into_iter().filter(|row| selection.shows(row));
    let is_timed = !session.trace.waves.is_empty();
    // Without timing, what the compiler says is all there is.
    let rank = |timed, untimed| if is_timed { timed } else { untimed };
    let report = Reported::new(&COLUMNS, row_of);
    let stage = |row: &ShaderRow| Cell::text(&row.stage).ink(stage_ink(row.hw_stage));
    let name = |row: &ShaderRow| Cell::text(row.label.as_ref().unwrap_or(&row.id));
    let is_labelled = rows.clone().any(|row| row.label.is_some());
    let id = report.text("shader").ink(Ink::Dim).at_least(8);
    let count = |name| report.count(name).dim_if_zero();
    let mut columns = vec![
        Column::text("stage", of(stage)).at_least(5),
        if is_labelled { id.rank(3) } else { id.only_exported() },
        Column::text("name", of(name)).at_least(10),
    ];
    if session.capture.is_some() && !session.trace.streams.is_empty() {
        let cost = report.percent("cost_percent").blank_if(|s, key| row_of(s, key).waves == 0);
        columns.extend(is_timed.then(|| cost.titled("cost")));
        columns
            .extend([count("waves").rank(1), count("waves_launched").titled("launched").rank(2)]);
    }
    let occupancy = (report.count("occupancy").rising())
        .marked("≤", report.is("occupancy_at_most", true))
        .blank_if(|session, key| key.called_function(&session.program).is_some());
    columns.extend([
        count("vgprs").titled("VGPRs").rank(rank(4, 1)),
        count("sgprs").titled("SGPRs").rank(7),
        occupancy.titled("occup").rank(rank(5, 2)),
        count("lds_bytes").titled("LDS").rank(7),
        count("scratch_bytes").titled("scratch").rank(6),
    ]);
    if is_timed {
        columns.extend([
            confidence(Confidence::Exact, Ink::Dim).rank(8),
            confidence(Confidence::Inferred, Ink::Plain).rank(8),
            confidence(Confidence::Ambiguous, Ink::Warning).rank(8),
            report.cycles("latency").rank(9),
        ]);
    }
    columns.extend([
        report.id("pipeline_hash").titled("pipeline").rank(10),
        report.exported("occupancy_at_most"),
    ]);
    let sheet = Sheet::new(session, rows.map(|row| row.key).collect(), columns);
    if is_timed && session.called().is_empty() { sheet.ordered_by("cost") } else { sheet }
}

fn row_of<'a>(session: &'a Session, key: &'a ShaderKey) -> &'a ShaderRow {
    session.shader(*key).expect("the list is made of the session's shaders")
}

fn of(cell: impl Fn(&ShaderRow) -> Cell) -> impl Fn(&Session, &ShaderKey) -> Cell {
    move |session, key| cell(row_of(session, key))
}

fn confidence(confidence: Confidence, ink: Ink) -> Column<ShaderKey> {
    let name = Status::Resolved(confidence).name();
    let cell = move |row: &ShaderRow| {
        row.confidence_share(confidence).map_or_else(Cell::blank, Cell::share)
    };
    Column::figure(&format!("{name}_percent"), of(cell)).ink(ink).dim_if_zero().titled(name)
}
