//! Instructions ranked over the whole frame, pooled over draws and over copies of the same code.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use rgp_decoder::ApiStage;

use super::facts::{Facts, Room};
use crate::analysis::lines::hot::{self, HotLine};
use crate::analysis::lines::{Metric, Statistic};
use crate::analysis::waves::shaders::{ShaderKey, ShaderRow};
use crate::session::Session;
use crate::tui::action::Action;
use crate::tui::jobs::Job;
use crate::tui::naming;
use crate::tui::table::{Cell, Column, Ink, Pane, Sheet, State, Table, Value};
use crate::tui::text;
use crate::tui::view::{Context, Jump, Mouse, Place, Rows, View};

#[derive(Default)]
pub struct Hot {
    ranking: Job<(Option<ApiStage>, Metric), Vec<Arc<HotLine>>>,
    sheet: Job<(Option<ApiStage>, Metric, Statistic), Sheet<Row>>,
    /// What the table holds, which lags behind the selection while a job runs.
    shown: Option<(Option<ApiStage>, Metric)>,
    table: Table<Row>,
    /// The rank that the selection last followed.
    followed: Option<usize>,
    room: Room,
    /// A place that waits for its ranking.
    returning: Option<State>,
}

struct Row {
    rank: u64,
    /// Of this line and all hotter ones.
    cumulative: f64,
    hot: Arc<HotLine>,
}

impl Row {
    fn key(&self) -> ShaderKey {
        ShaderKey::Code(self.hot.function)
    }
}

fn sheet(
    session: &Arc<Session>,
    lines: &[Arc<HotLine>],
    metric: Metric,
    statistic: Statistic,
) -> Sheet<Row> {
    let rows = lines.iter().zip(1..).scan(0.0, |cumulative, (hot, rank)| {
        *cumulative += hot.share;
        Some(Row { rank, cumulative: f64::min(*cumulative, 1.0), hot: Arc::clone(hot) })
    });
    let of_shader = |cell: fn(&ShaderRow) -> Cell| {
        move |session: &Session, row: &Row| session.shader(row.key()).map_or(Cell::blank(), cell)
    };
    let figure = |statistic: Statistic| {
        let name = format!("{}_{}", metric.name(), statistic.name().replace(' ', "_"));
        let cell = move |_: &_, row: &Row| {
            row.hot.measured.value(metric, statistic).map(Value::Cycles).into()
        };
        Column::figure(&name, cell).titled(statistic.name())
    };
    let hottest = lines.first().map_or(1.0, |line| line.share);
    let share = |_: &_, row: &Row| {
        Cell::share(row.hot.share).prefix(if row.hot.ambiguous > 0 { "≈" } else { "" })
    };
    let mut columns = vec![
        Column::number("rank", |_, row: &Row| Cell::id(row.rank).ink(Ink::Dim)).titled("#").rank(5),
        Column::figure("share_percent", share).titled("share"),
        Column::bar("", move |_, row: &Row| {
            Cell::bar(row.hot.share / hottest).ink(Ink::Heat(row.hot.share.max(0.02)))
        })
        .at_least(5)
        .at_most(24)
        .rank(3),
        Column::number("cumulative_percent", |_, row: &Row| {
            Cell::from(Value::Share(row.cumulative)).ink(Ink::Dim)
        })
        .titled("so far")
        .rank(9),
        Column::text(
            "stage",
            of_shader(|row| Cell::text(&row.stage).ink(naming::stage_ink(row.hw_stage))),
        )
        .at_least(5),
        Column::text("shader", of_shader(|row| Cell::text(&row.id))).at_least(8).rank(2),
        Column::text("label", of_shader(|row| Cell::text(row.label.clone().unwrap_or_default())))
            .at_least(12)
            .rank(1),
        Column::number("pc", |s, row: &Row| Cell::hex(naming::address(s, row.hot.line)))
            .only_exported(),
        Column::number("offset", |s, row: &Row| {
            Cell::hex(naming::offset(s, row.hot.line)).ink(Ink::Dim)
        })
        .rank(8),
        Column::text("instruction", |s, row: &Row| {
            naming::instruction_cell(s, row.hot.line).unwrap_or_default()
        })
        .at_least(27),
        Column::figure("copies", |_, row: &Row| Cell::count(u64::from(row.hot.copies))).rank(10),
        Column::figure("hits", |_, row: &Row| Cell::count(row.hot.measured.hits)).rank(6),
        Column::figure("ambiguous_hits", |_, row: &Row| Cell::count(row.hot.ambiguous))
            .only_exported(),
    ];
    columns.extend((statistic != Statistic::Total).then(|| figure(Statistic::Total).rank(7)));
    columns.push(figure(statistic));
    Sheet::new(session, rows.collect(), columns)
        .ordered_by("share_percent")
        .with_heat("share_percent")
}

fn facts(row: &Row, metric: Metric, cx: &Context) -> Facts {
    let HotLine { line, measured, copies, ambiguous, .. } = &*row.hot;
    let mut facts =
        Facts::new(format!("#{} · {}", row.rank, naming::labelled_shader(&cx.session, row.key())));
    facts.sentence(naming::placed_instruction(&cx.session, *line).unwrap_or_default()).break_line();
    let pooled = if *copies > 1 { format!(", {copies} copies") } else { String::new() };
    let waves = text::count(measured.waves.into(), "wave");
    facts.add("hits", format!("{} in {waves}{pooled}", text::grouped(measured.hits)));
    if *ambiguous > 0 {
        facts.add("ambiguous", text::strict_percent(*ambiguous, measured.hits, 1));
    }
    for statistic in [Statistic::Total, Statistic::Median, Statistic::P95, Statistic::Maximum] {
        facts.add(
            statistic.name(),
            measured.value(metric, statistic).map(|value| cx.cycles(value, 7)),
        );
    }
    facts
}

impl View for Hot {
    fn update(&mut self, cx: &mut Context) {
        let (stage, metric, statistic) =
            (cx.selection.stage, cx.selection.metric, cx.selection.statistic);
        let session = Arc::clone(&cx.session);
        let rank = move || {
            let waves = hot::waves_in(&session.program, &session.trace, stage);
            hot::rank(&session.program, &session.trace, &waves, metric)
                .into_iter()
                .map(Arc::new)
                .collect()
        };
        let Some(lines) = self.ranking.get(&cx.jobs, "ranking lines", (stage, metric), rank) else {
            return;
        };
        let session = Arc::clone(&cx.session);
        let build = move || sheet(&session, &lines, metric, statistic);
        let Some(sheet) =
            self.sheet.get(&cx.jobs, "ranking lines", (stage, metric, statistic), build)
        else {
            return;
        };
        // A new ranking is read from its top.
        let same_ranking = self.shown.replace((stage, metric)) == Some((stage, metric));
        self.table.show(&sheet, |old, new| same_ranking && old.rank == new.rank);
        let returned = self.returning.take().map(|state| self.table.restore(state)).is_some();
        self.table.update(cx);
        let moved = std::mem::replace(&mut self.followed, self.table.cursor()) != self.followed;
        if let Some(row) = self.table.selected().filter(|_| moved && same_ranking && !returned) {
            cx.selection.choose_shader(&cx.session, row.key());
            (cx.selection.line, cx.selection.stage) = (Some(row.hot.line), stage);
        }
    }

    fn acts_while_busy(&self, action: Action) -> bool {
        matches!(action, Action::Show(_) | Action::Help | Action::Metric | Action::Stage)
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        match self.table.selected().filter(|_| action == Action::Open) {
            Some(row) => cx.jump(Jump::Line { shader: row.key(), line: row.hot.line, wave: None }),
            None => return self.room.act(action) || self.table.act(action),
        }
        true
    }

    fn has_line_figures(&self) -> bool {
        true
    }

    fn mouse(&mut self, mouse: Mouse, _: &mut Context) {
        self.table.mouse(mouse);
    }

    fn draw(&mut self, mut area: Rect, buffer: &mut Buffer, cx: &Context) {
        let (stage, metric) = self.shown.unwrap_or((cx.selection.stage, cx.selection.metric));
        if let Some(row) = self.table.selected() {
            area = facts(row, metric, cx).draw_below(area, buffer, &cx.theme, 4, self.room);
        }
        let stages = stage.map_or("all stages".into(), |stage| stage.name().to_uppercase());
        let title = &format!("Hottest instructions by {} · {stages}", metric.name());
        let timed =
            || cx.session.shaders().iter().filter(|row| row.waves > 0 && cx.selection.shows(row));
        let lacks_code =
            || timed().next().is_some() && timed().all(|row| row.key.function().is_none());
        let if_empty = &match self.table.sheet().filter(|sheet| sheet.rows.is_empty()) {
            None => String::new(),
            Some(_) if lacks_code() => format!(
                "No code is known for the traced waves of {stages}. 1 lists their tokens, and 6 says why."
            ),
            Some(_) if cx.session.why_no_timing(None).is_some() => naming::no_trace(&cx.session),
            Some(_) => format!(
                "No traced line of {stages} has {} cycles. S changes the stage, and m the metric.",
                metric.name()
            ),
        };
        self.table.draw(area, buffer, cx, Pane { title, focused: true, if_empty });
    }

    fn hints(&self, _: &Context) -> Vec<(Action, &'static str)> {
        vec![
            (Action::Open, "listing"),
            (Action::Stage, "stage"),
            (Action::Metric, "metric"),
            (Action::Statistic, "statistic"),
            (Action::Sort, "sort"),
            (Action::Filter, "filter"),
            (Action::Search, "find"),
            (Action::Unit, "unit"),
            (Action::ExportTable, "export"),
            (Action::Copy, "copy"),
        ]
    }

    ask_table!(|view| &mut view.table);

    fn rows(&self, cx: &Context) -> Option<Rows> {
        self.table.rows("hot", cx)
    }

    fn place(&self) -> Place {
        Box::new(self.table.state())
    }

    fn restore(&mut self, place: Place, _: &mut Context) {
        self.returning = place.downcast().ok().map(|state| *state);
    }
}
