//! The list of shaders and called functions, costliest first.

use std::collections::HashMap;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use rgp_decoder::ApiStage;
use rgp_decoder::trace::{Confidence, Status};

use crate::analysis::bound::Bound;
use crate::analysis::lines::Metric;
use crate::analysis::waves::shaders::{ShaderKey, ShaderRow};
use crate::report::shaders::COLUMNS;
use crate::session::Session;
use crate::tui::action::Direction;
use crate::tui::jobs::Job;
use crate::tui::naming::{stage_filter, stage_ink};
use crate::tui::selection::{PassId, Selection};
use crate::tui::table::{Cell, Column, Cursor, Ink, Reported, Sheet, Table};
use crate::tui::view::Context;
use crate::tui::{naming, pane, text};

/// How soon the list needs its verdicts, which take a pass over every record.
#[derive(Clone, Copy)]
pub enum Verdicts {
    /// The listing is being measured, and comes first.
    Later,
    Wanted,
    /// The list has the focus, and a key may sort or search by them.
    Needed,
}

struct Listed {
    metric: Metric,
    shares: Arc<HashMap<ShaderKey, f64>>,
    sheet: Arc<Sheet<ShaderKey>>,
}

#[derive(Default)]
pub struct ShaderList {
    pub table: Table<ShaderKey>,
    listing: Job<(Option<ApiStage>, Metric, PassId), Listed>,
    /// Ends when every shader has its verdict.
    judging: Job<PassId, ()>,
    /// The sheet with the verdicts, for the rows of this `Listed`.
    judged: Option<(Arc<Listed>, Arc<Sheet<ShaderKey>>)>,
}

impl ShaderList {
    /// Returns whether the rows are there and in order. While the cursor `leads`, it is left alone.
    pub fn update(&mut self, leads: bool, verdicts: Verdicts, cx: &mut Context) -> bool {
        let (session, selection) = (Arc::clone(&cx.session), cx.selection.clone());
        let key = (selection.stage, selection.metric, selection.pass_id());
        let Some(listed) =
            self.listing.get(&cx.jobs, "listing shaders", key, move || list(&session, &selection))
        else {
            return false;
        };
        let session = Arc::clone(&cx.session);
        let judge = move || session.examine_all();
        let is_current = |(rows, _): &(Arc<Listed>, _)| Arc::ptr_eq(rows, &listed);
        self.judged.take_if(|judged| !is_current(judged));
        let is_judged = match verdicts {
            Verdicts::Later => false,
            Verdicts::Wanted => self.judging.get_quietly(&cx.jobs, key.2, judge).is_some(),
            Verdicts::Needed => {
                self.judging.get(&cx.jobs, "examining shaders", key.2, judge).is_some()
            }
        };
        if is_judged && self.judged.is_none() {
            let sheet = sheet(
                &cx.session,
                listed.sheet.rows.to_vec(),
                (listed.metric, &listed.shares),
                true,
            );
            self.judged = Some((Arc::clone(&listed), Arc::new(sheet)));
        }
        let sheet = Arc::clone(self.judged.as_ref().map_or(&listed.sheet, |(_, sheet)| sheet));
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
        let inner = pane::frame(area, buffer, &cx.theme, &title(cx), focused);
        let cursor = if focused { Cursor::Focused } else { self.mark(cx) };
        self.table.draw_inside(inner, buffer, cx, cursor);
        pane::footnote(area, buffer, &cx.theme, &self.table.note());
    }

    /// A few rows above the listing. To save rows, the headings are on the top edge, and the
    /// listing's top edge closes the frame.
    pub fn draw_strip(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let inner =
            pane::frame(Rect { height: area.height + 1, ..area }, buffer, &cx.theme, "", false);
        self.table.draw_inside(
            Rect { y: area.y, height: area.height, ..inner },
            buffer,
            cx,
            self.mark(cx),
        );
        let edge = Rect { y: area.y, height: 1, ..inner };
        let is_blank: Vec<_> =
            edge.positions().map(|at| [" ", "─"].contains(&buffer[at].symbol())).collect();
        // The title takes the place of the headings before the share's.
        let share = self.table.heading_area("share").map(|it| usize::from(it.x - inner.x));
        let figures = share.map_or(is_blank.len(), |column| column - 1);
        for (column, at) in edge.positions().enumerate() {
            let around = &is_blank[column.saturating_sub(1)..is_blank.len().min(column + 2)];
            if column < figures || !around.contains(&false) {
                buffer[at].set_char('─').set_style(Style::reset().patch(cx.theme.dim));
            } else if is_blank[column] {
                buffer[at].set_char(' ');
            }
        }
        let note = Some(self.table.note()).filter(|note| !note.is_empty());
        let title = title(cx) + &note.map(|note| format!(" · {note}")).unwrap_or_default();
        let title = format!(" {} ", text::clip(&title, figures.saturating_sub(2)));
        buffer.set_string(inner.x, area.y, title, Style::reset());
    }

    fn mark(&self, cx: &Context) -> Cursor {
        let is_chosen = self.table.selected().copied() == cx.selection.shader;
        if is_chosen { Cursor::Marked } else { Cursor::Hidden }
    }
}

fn title(cx: &Context) -> String {
    format!("Shaders: {}{}", stage_filter(cx.selection.stage), naming::in_pass(&cx.session))
}

fn list(session: &Arc<Session>, selection: &Selection) -> Listed {
    let (metric, shares) = (selection.metric, Arc::new(session.shares(selection.metric)));
    let mut rows = session.shaders_and_called();
    rows.extend(session.unattributed().filter(|_| metric == Metric::Frame));
    rows.retain(|row| selection.shows(row));
    // A function's share is part of its callers', so the functions that ran follow the shaders.
    let rank = |row: &ShaderRow| match shares.get(&row.key).copied().unwrap_or(0.0) {
        share if share > 0.0 || row.waves > 0 => (usize::from(session.is_called(row.key)), -share),
        _ => (2, 0.0),
    };
    rows.sort_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("shares are numbers"));
    let rows = rows.into_iter().map(|row| row.key).collect();
    Listed { metric, sheet: Arc::new(sheet(session, rows, (metric, &shares), false)), shares }
}

/// Without `has_verdicts`, nothing that is shown or searched needs one.
fn sheet(
    session: &Arc<Session>,
    rows: Vec<ShaderKey>,
    (metric, shares): (Metric, &Arc<HashMap<ShaderKey, f64>>),
    has_verdicts: bool,
) -> Sheet<ShaderKey> {
    let is_timed = !session.trace.waves.is_empty();
    // Without timing, what the compiler says is all there is.
    let rank = |timed, untimed| if is_timed { timed } else { untimed };
    let report = Reported::new(&COLUMNS, row_of);
    let stage = |row: &ShaderRow| Cell::text(&row.stage).ink(stage_ink(row.hw_stage));
    let name = |row: &ShaderRow| Cell::text(row.title().unwrap_or_else(|| row.id.clone()));
    let name = Column::text("name", of(name)).exported_as(|session, key| {
        let row = row_of(session, key);
        row.label.as_deref().unwrap_or(&row.id).into()
    });
    let is_labelled = rows.iter().any(|key| row_of(session, key).label.is_some());
    let id = report.text("shader").ink(Ink::Dim).at_least(8);
    let count = |name| report.count(name).dim_if_zero();
    let mut columns = vec![
        Column::text("stage", of(stage)).at_least(5),
        if is_labelled { id.rank(3) } else { id.only_exported() },
        name.at_least(24),
    ];
    if session.capture.is_some() && !session.trace.streams.is_empty() {
        columns.extend(is_timed.then(|| report.percent("cost_percent").only_exported()));
        columns.push(share_column(metric, shares));
        let bound = move |session: &Session, &key: &ShaderKey| match has_verdicts {
            true => {
                Cell::text(session.verdict(key).and_then(|it| it.bound).map_or("", Bound::name))
            }
            false => Cell::blank(),
        };
        columns.push(Column::text("bound", bound).only_shown().rank(1));
        columns
            .extend([count("waves").rank(2), count("waves_launched").titled("launched").rank(4)]);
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
    if session.frame_time().cycles().is_some() {
        let exported = ["frame_percent", "frame_us", "frame_at_least", "bound", "waves_per_simd"];
        columns.extend(exported.map(|name| report.exported(name)));
    }
    let sheet = Sheet::new(session, rows, columns);
    if is_timed && session.called().is_empty() { sheet.ordered_by("share") } else { sheet }
}

/// Of the frame for frame time, and else of the metric's total.
fn share_column(metric: Metric, shares: &Arc<HashMap<ShaderKey, f64>>) -> Column<ShaderKey> {
    let shares = Arc::clone(shares);
    let cell =
        move |session: &Session, key: &ShaderKey| match (shares.get(key), row_of(session, key)) {
            (None, row) if row.waves == 0 => Cell::blank(),
            (None, _) => None.into(),
            (Some(&share), row)
                if metric == Metric::Frame && session.is_lower_bound(row) && share > 0.0 =>
            {
                Cell::share(share).prefix("≥")
            }
            (Some(&share), _) => Cell::share(share).dim_if_zero(),
        };
    let title = if metric == Metric::Latency { "cost" } else { metric.name() };
    Column::figure("share", cell).titled(title).only_shown()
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
