//! Instructions ranked over the whole frame, pooled over draws and over copies of the same code.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use rgp_decoder::ApiStage;

use super::facts::{Facts, Room};
use crate::analysis::frame::passes::Scope;
use crate::analysis::lines::hot::{self, HotLine};
use crate::analysis::lines::{Metric, Statistic};
use crate::report::{measured, top};
use crate::session::Session;
use crate::tui::action::Action;
use crate::tui::jobs::Job;
use crate::tui::naming;
use crate::tui::selection::PassId;
use crate::tui::table::{Cell, Column, Ink, Pane, Reported, Sheet, State, Table, Value};
use crate::tui::text;
use crate::tui::view::{Context, Jump, Mouse, Place, Rows, View};

/// All that decides the order of the lines.
type Ranking = (Option<ApiStage>, Metric, PassId);

#[derive(Default)]
pub struct Hot {
    ranking: Job<Ranking, Vec<Arc<top::Row>>>,
    sheet: Job<(Ranking, Statistic), Sheet<Row>>,
    /// What the table holds, which lags behind the selection while a job runs.
    shown: Option<Ranking>,
    table: Table<Row>,
    /// The rank that the selection last followed.
    followed: Option<usize>,
    room: Room,
    /// A place that waits for its ranking.
    returning: Option<State>,
}

struct Row {
    /// The share of this line and all hotter ones.
    cumulative: f64,
    top: Arc<top::Row>,
}

fn sheet(
    session: &Arc<Session>,
    lines: &[Arc<top::Row>],
    metric: Metric,
    statistic: Statistic,
) -> Sheet<Row> {
    let is_frame = metric == Metric::Frame;
    let rows = lines.iter().scan(0.0, |cumulative, top| {
        let of_frame = top.hot.measured.frame.and_then(|cycles| session.frame_time().share(cycles));
        *cumulative += of_frame.unwrap_or(top.hot.share);
        Some(Row { cumulative: f64::min(*cumulative, 1.0), top: Arc::clone(top) })
    });
    let report = Reported::new(&top::COLUMNS, |_, row: &Row| &*row.top);
    // Frame time has no value for one hit, so latency stands beside it.
    let timed = metric.per_record();
    let figure = |statistic: Statistic| {
        let name = format!("{}_{}", timed.name(), statistic.name().replace(' ', "_"));
        let value = move |row: &Row| measured::cell(Some(&row.top.hot.measured), timed, statistic);
        let cell = move |_: &Session, row: &Row| value(row).number().map(Value::Cycles).into();
        let title =
            if is_frame && statistic == Statistic::PerHit { "latency" } else { statistic.name() };
        Column::figure(&name, cell).exported_as(move |_, row| value(row)).titled(title)
    };
    let share = |name| report.percent(name).marked("≈", |_, row: &Row| row.top.hot.ambiguous > 0);
    let hottest = lines.first().map_or(1.0, |line| line.hot.share);
    let bar = move |_: &_, Row { top, .. }: &Row| {
        Cell::bar(top.hot.share / hottest).ink(Ink::Heat(top.hot.share.max(0.02)))
    };
    let stage = |Session { program, .. }: &Session, row: &Row| {
        let shader = row.top.shader();
        Cell::text(shader.stage(program)).ink(naming::stage_ink(shader.hw_stage(program)))
    };
    let mut columns = vec![
        report.id("rank").ink(Ink::Dim).titled("#").rank(5),
        if is_frame {
            share("share_percent").only_exported()
        } else {
            share("share_percent").titled("share")
        },
        Column::bar("", bar).at_least(5).at_most(24).rank(3),
        Column::number("cumulative_percent", |_, row: &Row| {
            Cell::from(Value::Share(row.cumulative)).ink(Ink::Dim)
        })
        .titled("so far")
        .rank(9),
        Column::text("stage", stage).at_least(5),
        report.text("shader").at_least(8).rank(2),
        report.text("label").at_least(12).rank(1),
        report.id("pc").only_exported(),
        Column::number("offset", |s, row: &Row| {
            Cell::hex(naming::offset(s, row.top.hot.line)).ink(Ink::Dim)
        })
        .rank(8),
        report.text("instruction").ink(Ink::Code).at_least(27),
        report.count("copies").rank(10),
        report.count("hits").rank(6),
        Column::figure("ambiguous_hits", |_, row: &Row| Cell::count(row.top.hot.ambiguous))
            .only_exported(),
    ];
    let total = figure(Statistic::Total);
    columns.extend(
        (statistic != Statistic::Total)
            .then(|| if is_frame { total.only_exported() } else { total.rank(7) }),
    );
    columns.push(figure(statistic).rank(if is_frame { 4 } else { 0 }));
    if is_frame {
        columns.insert(1, share("frame_percent").titled("frame").only_shown());
        columns.insert(2, naming::time_column(|row: &Row| row.top.hot.measured.frame).rank(2));
        columns.push(report.exported("frame_percent"));
    }
    let order = if is_frame { "frame" } else { "share" };
    Sheet::new(session, rows.collect(), columns).ordered_by(order).with_heat(order)
}

fn facts(row: &top::Row, metric: Metric, cx: &Context) -> Facts {
    let HotLine { line, measured, copies, ambiguous, .. } = &row.hot;
    let mut facts = Facts::new(format!(
        "#{} · {}",
        row.rank,
        naming::labelled_shader(&cx.session, row.shader())
    ));
    facts.sentence(naming::placed_instruction(&cx.session, *line).unwrap_or_default()).break_line();
    let pooled = if *copies > 1 { format!(", {copies} copies") } else { String::new() };
    let waves = text::count(measured.waves.into(), "wave");
    facts.add("hits", format!("{} in {waves}{pooled}", text::grouped(measured.hits)));
    if *ambiguous > 0 {
        facts.add("ambiguous", text::strict_percent(*ambiguous, measured.hits, 1));
    }
    if let Some(cycles) = measured.frame {
        facts.add("frame time", naming::frame_time(&cx.session, cycles));
    }
    let metric = metric.per_record();
    facts.line("", format!("{}:", metric.name()));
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
        let (session, ranking) = (Arc::clone(&cx.session), (stage, metric, cx.selection.pass_id()));
        let rank = move || {
            let all = &session.breakdown().total.waves;
            let waves = hot::waves_in((&session.program, &session.trace), all, stage);
            let lines = session.hot_lines(&waves, &[metric], Scope::All);
            top::Row::ranked(lines, metric).map(Arc::new).collect()
        };
        let Some(lines) = self.ranking.get(&cx.jobs, "ranking lines", ranking, rank) else {
            return;
        };
        let session = Arc::clone(&cx.session);
        let build = move || sheet(&session, &lines, metric, statistic);
        let Some(sheet) = self.sheet.get(&cx.jobs, "ranking lines", (ranking, statistic), build)
        else {
            return;
        };
        // A new ranking is read from its top.
        let same_ranking = self.shown.replace(ranking) == Some(ranking);
        self.table.show(&sheet, |old, new| same_ranking && old.top.rank == new.top.rank);
        let returned = self.returning.take().map(|state| self.table.restore(state)).is_some();
        self.table.update(cx);
        let moved = std::mem::replace(&mut self.followed, self.table.cursor()) != self.followed;
        if let Some(Row { top: row, .. }) =
            self.table.selected().filter(|_| moved && same_ranking && !returned)
        {
            cx.selection.choose_shader(&cx.session, row.shader());
            (cx.selection.line, cx.selection.stage) = (Some(row.hot.line), stage);
        }
    }

    fn acts_while_busy(&self, action: Action) -> bool {
        matches!(action, Action::Show(_) | Action::Help | Action::Metric | Action::Stage)
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        match self.table.selected().filter(|_| action == Action::Open) {
            Some(Row { top: row, .. }) => {
                cx.jump(Jump::Line { shader: row.shader(), line: row.hot.line, wave: None })
            }
            None => return self.room.act(action) || self.table.act(action),
        }
        true
    }

    fn has_line_figures(&self) -> bool {
        true
    }

    fn follows_pass(&self) -> bool {
        true
    }

    fn mouse(&mut self, mouse: Mouse, _: &mut Context) {
        self.table.mouse(mouse);
    }

    fn draw(&mut self, mut area: Rect, buffer: &mut Buffer, cx: &Context) {
        let (stage, metric, _) =
            self.shown.unwrap_or((cx.selection.stage, cx.selection.metric, None));
        if let Some(row) = self.table.selected() {
            area = facts(&row.top, metric, cx).draw_below(area, buffer, &cx.theme, 5, self.room);
        }
        let stages = stage.map_or("all stages".into(), |stage| stage.name().to_uppercase());
        let title = &format!(
            "Hottest instructions by {} · {stages}{}",
            metric.title(),
            naming::in_pass(&cx.session)
        );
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
