//! The list of shaders and called functions, costliest first.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use rgp_decoder::ApiStage;
use rgp_decoder::code::Resources;

use crate::analysis::code::limits::Limits;
use crate::analysis::waves::breakdown::share;
use crate::analysis::waves::shaders::{ShaderKey, ShaderRow};
use crate::session::Session;
use crate::tui::action::Direction;
use crate::tui::jobs::Job;
use crate::tui::naming::{stage_filter, stage_ink};
use crate::tui::pane;
use crate::tui::selection::Selection;
use crate::tui::table::{Cell, Column, Cursor, Ink, Sheet, Table};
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
    let name = |row: &ShaderRow| match &row.label {
        Some(label) => Cell::text(label),
        None => Cell::text(&row.id),
    };
    let is_labelled = rows.clone().any(|row| row.label.is_some());
    let id = Column::text("shader", of(|row| Cell::text(&row.id).ink(Ink::Dim))).at_least(8);
    let mut columns = vec![
        Column::text("stage", of(|row| Cell::text(&row.stage).ink(stage_ink(row.hw_stage))))
            .at_least(5),
        if is_labelled { id.rank(3) } else { id.only_exported() },
        Column::text("name", of(name)).at_least(10),
    ];
    if session.capture.is_some() && !session.trace.streams.is_empty() {
        let cost = |row: &ShaderRow| {
            row.share.map_or(if row.waves > 0 { None.into() } else { Cell::blank() }, Cell::share)
        };
        columns.extend(is_timed.then(|| Column::figure("cost_percent", of(cost)).titled("cost")));
        columns.extend([
            Column::figure("waves", of(|row| Cell::count(row.waves).dim_if_zero())).rank(1),
            Column::figure(
                "waves_launched",
                of(|row| Cell::count(row.waves_launched).dim_if_zero()),
            )
            .titled("launched")
            .rank(2),
        ]);
    }
    columns.extend([
        resource("vgprs", |used| used.vgprs).titled("VGPRs").rank(rank(4, 1)),
        resource("sgprs", |used| used.sgprs).titled("SGPRs").rank(7),
        Column::number("occupancy", occupancy).titled("occup").rank(rank(5, 2)),
        resource("lds_bytes", |used| used.lds_bytes).titled("LDS").rank(7),
        resource("scratch_bytes", |used| used.scratch_bytes).titled("scratch").rank(6),
    ]);
    if is_timed {
        columns.extend([
            Column::figure("exact_percent", of(|row| confidence(row, 0, Ink::Dim)))
                .titled("exact")
                .rank(8),
            Column::figure("inferred_percent", of(|row| confidence(row, 1, Ink::Plain)))
                .titled("inferred")
                .rank(8),
            Column::figure("ambiguous_percent", of(|row| confidence(row, 2, Ink::Warning)))
                .titled("ambiguous")
                .rank(8),
            Column::figure(
                "latency",
                of(|row| Cell::cycles(row.totals.known_cycles().map(|it| it.latency))),
            )
            .rank(9),
        ]);
    }
    columns.push(
        Column::number("pipeline_hash", of(|row| Cell::hex(row.pipeline_hash)))
            .titled("pipeline")
            .rank(10),
    );
    let sheet = Sheet::new(session, rows.map(|row| row.key).collect(), columns);
    if is_timed && session.called().is_empty() { sheet.ordered_by("cost") } else { sheet }
}

fn of(cell: impl Fn(&ShaderRow) -> Cell) -> impl Fn(&Session, &ShaderKey) -> Cell {
    move |session, &key| session.shader(key).map_or_else(Cell::blank, &cell)
}

fn resource(name: &'static str, amount: fn(&Resources) -> Option<u32>) -> Column<ShaderKey> {
    Column::figure(name, move |session, key: &ShaderKey| {
        let used = key.function().map(|id| &session.program.function(id).resources);
        Cell::count(used.and_then(amount).map(u64::from)).dim_if_zero()
    })
}

fn occupancy(session: &Session, key: &ShaderKey) -> Cell {
    // A called function runs in waves whose number its caller's registers have decided.
    if key.called_function(&session.program).is_some() {
        return Cell::blank();
    }
    let limits = key.function().and_then(|id| Limits::of(session.program.function(id)));
    let cell = Cell::count(limits.map(|limits| limits.waves.into()));
    if limits.is_some_and(|limits| limits.is_upper_bound) { cell.prefix("≤") } else { cell }
}

/// The share of its resolved records that have one confidence.
fn confidence(row: &ShaderRow, confidence: usize, ink: Ink) -> Cell {
    let share = share(row.totals.by_confidence[confidence], row.totals.resolved());
    share.map_or_else(Cell::blank, |share| Cell::share(share).ink(ink).dim_if_zero())
}
