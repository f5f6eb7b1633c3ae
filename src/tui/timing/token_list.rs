//! Takes the place of the listing for a shader that has timing but no code.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::analyses::{NARROWED, WaveSet, wave_set};
use crate::analysis::lines::token_sequence::{METRICS, Step, TokenSequence};
use crate::analysis::lines::{Metric, Statistic};
use crate::analysis::waves::shaders::ShaderKey;
use crate::session::Session;
use crate::tui::action::Action;
use crate::tui::jobs::Job;
use crate::tui::table::{Cell, Column, Cursor, Ink, Sheet, Table, Value};
use crate::tui::view::Context;
use crate::tui::{naming, pane, text};

/// The sequence of the chosen waves, and the advice on why it has no code.
type Found = Option<(Arc<TokenSequence>, String)>;

#[derive(Default)]
pub struct TokenList {
    pub table: Table<Row>,
    found: Job<WaveSet, Found>,
    sheet: Job<(WaveSet, Metric, Statistic), Sheet<Row>>,
    /// The shader that the cursor belongs to.
    shader: Option<ShaderKey>,
}

pub struct Row(Arc<TokenSequence>, usize);

impl Row {
    fn step(&self) -> &Step {
        &self.0.steps[self.1]
    }
}

impl TokenList {
    pub fn update(&mut self, cx: &mut Context) {
        let (session, selection) = (Arc::clone(&cx.session), cx.selection.clone());
        let (set, metric, statistic) =
            (wave_set(&selection), selection.metric.per_record(), selection.statistic);
        let find = move || {
            let waves = selection.waves(&session);
            let sequence = TokenSequence::most_common(&session.program, &session.trace, &waves)?;
            let advice = session.advice(sequence.cause);
            Some((Arc::new(sequence), advice))
        };
        let found = self.found.get(&cx.jobs, "comparing tokens", set, find);
        let Some(Some((sequence, _))) = found.as_deref() else { return };
        let (session, sequence) = (Arc::clone(&cx.session), Arc::clone(sequence));
        let build = move || sheet(&session, &sequence, metric, statistic);
        let key = (set, metric, statistic);
        let Some(sheet) = self.sheet.get(&cx.jobs, "comparing tokens", key, build) else { return };
        if std::mem::replace(&mut self.shader, set.0) != set.0 {
            self.table = Table::default();
        }
        self.table.show(&sheet, |old, new| old.1 == new.1);
        // As a listing does, it opens on its hottest row.
        if self.table.cursor().is_none() && self.table.index().is_none() {
            self.table.act(Action::Hottest);
        }
        self.table.update(cx);
    }

    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context, focused: bool) {
        let name = cx.selection.shader.map(|key| naming::shader(&cx.session, key));
        let title = format!("No code · {}", name.unwrap_or_default());
        let inner = pane::frame(area, buffer, &cx.theme, &title, focused);
        let Some(found) = self.found.value() else { return self.table.hide() };
        let Some((sequence, advice)) = &**found else {
            self.table.hide();
            return pane::notice(inner, buffer, &format!("{NARROWED}."), cx.theme.warning);
        };
        let cells = usize::from(inner.width).saturating_sub(2);
        let mut about =
            text::wrap(&format!("In place of instructions, {}.", sequence.description()), cells);
        about.extend(text::wrap(advice, cells));
        about.truncate(usize::from(inner.height) / 2);
        let height = about.len() as u16;
        for (y, line) in (inner.bottom() - height..).zip(about) {
            buffer.set_stringn(inner.x + 1, y, line, cells, cx.theme.warning);
        }
        let rows = Rect { height: inner.height.saturating_sub(height + 1), ..inner };
        let figures = format!("figures: {}", cx.selection.statistic.name());
        pane::divider(area, rows.bottom(), buffer, &cx.theme, &figures, focused);
        let cursor = if focused { Cursor::Focused } else { Cursor::Marked };
        self.table.draw_inside(rows, buffer, cx, cursor);
        pane::footnote(area, buffer, &cx.theme, &self.table.note());
    }
}

fn sheet(
    session: &Arc<Session>,
    sequence: &Arc<TokenSequence>,
    chosen: Metric,
    statistic: Statistic,
) -> Sheet<Row> {
    let figure = |metric: Metric| {
        let name = format!("{}_{}", metric.name(), statistic.name().replace(' ', "_"));
        let cell = move |_: &_, row: &Row| {
            Cell::from(row.step().measured.value(metric, statistic).map(Value::Cycles))
                .dim_if_zero()
        };
        let rank = if metric == chosen { 0 } else { 1 + metric as u8 };
        Column::figure(&name, cell).titled(metric.name()).rank(rank)
    };
    let hottest = sequence.steps.iter().map(|step| step.cost).fold(f64::MIN_POSITIVE, f64::max);
    let bar = move |_: &_, row: &Row| {
        Cell::bar(row.step().cost / hottest).ink(Ink::Heat(row.step().cost.max(0.02)))
    };
    let mut columns = vec![
        Column::number("seq", |_, row: &Row| Cell::id(row.1 as u64).ink(Ink::Dim)),
        Column::text("token", |_, row: &Row| Cell::text(row.step().token.name())).at_least(16),
        Column::figure("cost_percent", |_, row: &Row| Cell::share(row.step().cost)).titled("cost"),
    ];
    columns.extend(METRICS.map(figure));
    columns.push(Column::bar("", bar).at_least(5).at_most(24).rank(3));
    let rows = (0..sequence.steps.len()).map(|index| Row(Arc::clone(sequence), index));
    let heat = if chosen == Metric::Latency || !METRICS.contains(&chosen) {
        "cost"
    } else {
        chosen.name()
    };
    Sheet::new(session, rows.collect(), columns).numbered_by("seq").with_heat(heat)
}
