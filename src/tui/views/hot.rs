//! Instructions ranked over the whole frame, pooled over draws and over copies of the same code.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use rgp_decoder::ApiStage;

use super::facts::{Facts, Room};
use crate::analysis::frame::passes::Scope;
use crate::analysis::lines::hot::{self, HotLine, Wanted};
use crate::analysis::lines::{Metric, Statistic};
use crate::report::{measured, top};
use crate::session::Session;
use crate::tui::action::Action;
use crate::tui::jobs::Job;
use crate::tui::naming;
use crate::tui::selection::PassId;
use crate::tui::table::{Cell, Column, Ink, Pane, Reported, Sheet, Shows, State, Table, Value};
use crate::tui::text;
use crate::tui::view::{Context, Jump, Mouse, Place, Rows, View};

/// All that decides the order of the lines.
type Ranking = (Option<ApiStage>, Metric, PassId);

#[derive(Default)]
pub struct Hot {
    ranking: Job<Ranking, Vec<HotLine>>,
    sheet: Job<(Ranking, Statistic), Sheet<HotLine>>,
    /// What the table holds, which lags behind the selection while a job runs.
    shown: Option<Ranking>,
    table: Table<HotLine>,
    /// The rank that the selection last followed.
    followed: Option<usize>,
    room: Room,
    /// A place that waits for its ranking.
    returning: Option<State>,
}

fn sheet(
    session: &Arc<Session>,
    lines: Arc<Vec<HotLine>>,
    metric: Metric,
    statistic: Statistic,
) -> Sheet<HotLine> {
    let is_frame = metric == Metric::Frame;
    let function = |row: &HotLine| Some(row.function.index() as u64);
    let whole = lines.first().map_or(1.0, |line| line.cumulative / line.share);
    let so_far = move |session: &Session, row: &HotLine| {
        let of_frame = session.frame_time().share(row.cumulative).filter(|_| is_frame);
        Cell::from(Value::Share(of_frame.unwrap_or(row.cumulative / whole).min(1.0))).ink(Ink::Dim)
    };
    let report = Reported::new(&top::COLUMNS, |_, row: &HotLine| row);
    // Frame time has no value for one hit, so latency stands beside it.
    let timed = metric.per_record();
    let figure = |statistic: Statistic| {
        let name = format!("{}_{}", timed.name(), statistic.name().replace(' ', "_"));
        let value =
            move |row: &HotLine| measured::of_value(row.record_value(statistic), timed, statistic);
        let cell = move |_: &Session, row: &HotLine| value(row).number().map(Value::Cycles).into();
        let title =
            if is_frame && statistic == Statistic::PerHit { "latency" } else { statistic.name() };
        Column::figure(&name, cell).exported_as(move |_, row| value(row)).titled(title)
    };
    let share = |name| report.percent(name).marked("≈", |_, row: &HotLine| row.ambiguous > 0);
    let hottest = lines.first().map_or(1.0, |line| line.share);
    let bar = move |_: &_, row: &HotLine| {
        Cell::bar(row.share / hottest).ink(Ink::Heat(row.share.max(0.02)))
    };
    let stage = |Session { program, .. }: &Session, row: &HotLine| {
        let shader = top::shader(row);
        Cell::text(shader.stage(program)).ink(naming::stage_ink(shader.hw_stage(program)))
    };
    let place = |row: &HotLine| (row.function, row.index());
    let mut columns = vec![
        report.id("rank").ink(Ink::Dim).titled("#").rank(5),
        if is_frame {
            share("share_percent").only_exported()
        } else {
            share("share_percent").titled("share")
        },
        Column::bar("", bar).at_least(5).at_most(24).rank(3),
        Column::number("cumulative_percent", so_far).titled("so far").rank(9),
        Column::text("stage", stage).same_for(function).at_least(5),
        report.text("shader").same_for(function).at_least(8).rank(2),
        report.text("label").same_for(function).at_least(12).rank(1),
        report.id("pc").of_instruction(place, Shows::Address).only_exported(),
        Column::number("offset", |s, row: &HotLine| {
            Cell::hex(u64::from(s.program.listing(row.function).offset(row.index()))).ink(Ink::Dim)
        })
        .of_instruction(place, Shows::Offset)
        .rank(8),
        report.text("instruction").of_instruction(place, Shows::Text).ink(Ink::Code).at_least(27),
        report.count("copies").rank(10),
        report.count("hits").rank(6),
        Column::figure("ambiguous_hits", |_, row: &HotLine| Cell::count(row.ambiguous))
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
        columns.insert(2, naming::time_column(|row: &HotLine| row.frame()).rank(2));
        columns.push(report.exported("frame_percent"));
    }
    let order = if is_frame { "frame" } else { "share" };
    Sheet::sharing(session, lines, columns).ordered_by(order).with_heat(order)
}

fn facts(row: &HotLine, metric: Metric, cx: &Context) -> Facts {
    let (HotLine { copies, ambiguous, .. }, line) = (row, row.line(&cx.session.program));
    let mut facts = Facts::new(format!(
        "#{} · {}",
        row.rank,
        naming::labelled_shader(&cx.session, top::shader(row))
    ));
    facts.sentence(naming::placed_instruction(&cx.session, line).unwrap_or_default()).break_line();
    let pooled = if *copies > 1 { format!(", {copies} copies") } else { String::new() };
    let waves = text::count(row.waves.into(), "wave");
    facts.add("hits", format!("{} in {waves}{pooled}", text::grouped(row.hits)));
    if *ambiguous > 0 {
        facts.add("ambiguous", text::strict_percent(*ambiguous, row.hits, 1));
    }
    if let Some(cycles) = row.frame() {
        facts.add("frame time", naming::frame_time(&cx.session, cycles));
    }
    let metric = metric.per_record();
    facts.line("", format!("{}:", metric.name()));
    for statistic in [Statistic::Total, Statistic::Median, Statistic::P95, Statistic::Maximum] {
        facts.add(statistic.name(), row.record_value(statistic).map(|value| cx.cycles(value, 7)));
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
            session.hot_lines(&waves, Wanted::all(metric), Scope::All)
        };
        let Some(lines) = self.ranking.get(&cx.jobs, "ranking lines", ranking, rank) else {
            return;
        };
        let session = Arc::clone(&cx.session);
        let build = move || sheet(&session, lines, metric, statistic);
        let Some(sheet) = self.sheet.get(&cx.jobs, "ranking lines", (ranking, statistic), build)
        else {
            return;
        };
        // A new ranking is read from its top.
        let same_ranking = self.shown.replace(ranking) == Some(ranking);
        self.table.show(&sheet, |old, new| same_ranking && old.rank == new.rank);
        let returned = self.returning.take().map(|state| self.table.restore(state)).is_some();
        self.table.update(cx);
        let moved = std::mem::replace(&mut self.followed, self.table.cursor()) != self.followed;
        if let Some(row) = self.table.selected().filter(|_| moved && same_ranking && !returned) {
            cx.selection.choose_shader(&cx.session, top::shader(row));
            (cx.selection.line, cx.selection.stage) = (Some(row.line(&cx.session.program)), stage);
        }
    }

    fn acts_while_busy(&self, action: Action) -> bool {
        matches!(action, Action::Show(_) | Action::Help | Action::Unit)
            || matches!(action, Action::Metric | Action::Stage | Action::Statistic)
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        match self.table.selected().filter(|_| action == Action::Open) {
            Some(row) => {
                let line = row.line(&cx.session.program);
                cx.jump(Jump::Line { shader: top::shader(row), line, wave: None })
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
            area = facts(row, metric, cx).draw_below(area, buffer, &cx.theme, 5, self.room);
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
