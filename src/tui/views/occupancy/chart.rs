//! The lanes along the frame's time.
//!
//! ```text
//! all waves    ▂▅██▆▃   ▅█▇▁      412    mean at the cursor
//! max 960     ▃██████▄▁▅████▃
//! PS           ▁▃▆▇▅▂   ▃▆▅       380
//! L2 hit      ▆▆▅▇▇▇▃▂▂▆▆▆▆▆    93.1%
//! passes      ┃Shadow═══┃Main══
//! events      ┃0══┃7═══ ┃27═══
//!             ┴0─────▲───┴40k──
//! ```

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use rgp_decoder::container::{self, Unit};

use super::{Counter, Frame, Setting};
use crate::analysis::frame::clock::Span;
use crate::analysis::frame::occupancy::{Group, Split};
use crate::session::Session;
use crate::tui::naming;
use crate::tui::table::{Ink, size};
use crate::tui::view::Context;
use crate::tui::views::axis::{Axis, gutters};
use crate::tui::{pane, text};

/// The chart of all waves is scaled to the GPU's capacity, unless its peak is this many times less.
const LEAST_FILL: f64 = 8.0;

pub fn means(frame: &Frame, axis: &Axis, split: Split) -> Vec<(Group, Vec<f64>)> {
    let edges = axis.edges();
    let groups = frame.waves.groups(split).into_iter();
    groups.map(|group| (group, frame.waves.means(group, &edges))).collect()
}

pub fn totals(means: &[(Group, Vec<f64>)]) -> Vec<f64> {
    let columns = 0..means.first().map_or(0, |(_, means)| means.len());
    columns.map(|column| means.iter().map(|(_, means)| means[column]).sum()).collect()
}

pub fn group_name(group: Group) -> String {
    match group {
        Group::Stage(stage) => stage.name().to_uppercase(),
        Group::UnknownStage => "unknown stage".into(),
        Group::ShaderEngine(engine) => format!("SE {engine}"),
    }
}

fn group_ink(group: Group) -> Ink {
    match group {
        Group::Stage(stage) => naming::stage_ink(Some(stage)),
        Group::UnknownStage => naming::stage_ink(None),
        Group::ShaderEngine(engine) => Ink::Series(engine as usize),
    }
}

pub fn counter(session: &Session, index: usize) -> &container::Counter {
    &session.capture.as_ref().expect("counters come from a capture").counters[index]
}

/// The rows of the whole's lane, of each group's and of each counter's, and how many counters show.
#[derive(Debug, PartialEq)]
struct Heights {
    whole: u16,
    group: u16,
    counter: u16,
    counters: usize,
}

impl Heights {
    fn share(rows: u16, groups: usize, counters: usize) -> Self {
        let counter = if rows >= 30 { 3 } else { 2 };
        let counters = counters.min((rows / 3 / counter).into());
        let rows = rows - counter * counters as u16;
        // One group is the whole. Groups that do not fit are left to the table of figures.
        let group = match groups {
            ..2 => 0,
            _ => (rows * 3 / 5 / groups as u16).max(u16::from(usize::from(rows) > groups)),
        };
        Self { whole: rows - group * groups as u16, group, counter, counters }
    }
}

/// Draws lanes from the top down.
struct Lanes<'a> {
    buffer: &'a mut Buffer,
    cx: &'a Context,
    axis: &'a Axis,
    labels: Rect,
    readings: Rect,
    y: u16,
}

impl Lanes<'_> {
    /// A column chart scaled to `top`, with its name and scale on the left and its reading on the right.
    fn chart(
        &mut self,
        height: u16,
        name: (&str, Style),
        values: &[Option<f64>],
        top: f64,
        show: impl Fn(f64) -> String,
        ink: impl Fn(usize, f64) -> Style,
    ) {
        if height == 0 {
            return;
        }
        let shares: Vec<_> = values
            .iter()
            .map(|value| value.filter(|_| top > 0.0).map_or(0.0, |v| v / top))
            .collect();
        self.axis.draw_chart(Rect { y: self.y, height, ..self.labels }, self.buffer, &shares, ink);

        let cells = usize::from(self.labels.width);
        let scale = format!("max {}", show(top));
        let lines = text::wrap(name.0, cells);
        for (y, line) in (self.y..self.y + height).zip(&lines) {
            self.buffer.set_stringn(self.labels.x, y, line, cells, name.1);
        }
        let scale_row = match height {
            _ if usize::from(height) > lines.len() => Some((0, lines.len() as u16)),
            1 => cells
                .checked_sub(text::width(&scale))
                .filter(|&x| x > text::width(name.0))
                .map(|x| (x, 0)),
            _ => None,
        };
        if let Some((x, y)) = scale_row {
            self.buffer.set_stringn(
                self.labels.x + x as u16,
                self.y + y,
                scale,
                cells - x,
                self.cx.theme.dim,
            );
        }
        let reading =
            values[self.axis.column_of(self.axis.cursor())].map_or(text::UNKNOWN.into(), show);
        let reading = text::right(&reading, self.readings.width.into());
        self.buffer.set_string(self.readings.x, self.y, reading, name.1);
        self.y += height;
    }

    fn waves(&mut self, means: &[(Group, Vec<f64>)], heights: &Heights) {
        let theme = &self.cx.theme;
        let known = |means: &[f64]| means.iter().copied().map(Some).collect::<Vec<_>>();
        let show = |waves: f64| match waves {
            1e-9..0.05 => "<0.1".into(),
            _ => text::number(waves, 6),
        };
        let totals = totals(means);
        let peak = totals.iter().copied().fold(0.0, f64::max);
        let capacity = self.cx.session.frame_time().capacity.wave_slots.map(f64::from);
        let capacity = capacity.filter(|&slots| (slots / LEAST_FILL..=slots).contains(&peak));
        let (top, first_row) = (capacity.unwrap_or(peak), self.y);
        // The groups are stacked, in the colours of their own lanes.
        let stacked = |column: usize, share: f64| {
            let mut reached = 0.0;
            let group = means.iter().find(|(_, means)| {
                reached += means[column];
                reached >= share * top && means[column] > 0.0
            });
            group.map_or(theme.dim, |&(group, _)| group_ink(group).style(theme))
        };
        let name = if let [(only, _)] = means {
            format!("{} waves", group_name(*only))
        } else {
            "all waves".into()
        };
        self.chart(heights.whole, (&name, theme.strong), &known(&totals), top, show, stacked);
        if let Some(capacity) = capacity.filter(|_| heights.whole > 1) {
            self.capacity_line(first_row, capacity);
        }
        for (group, means) in means {
            let (style, top) =
                (group_ink(*group).style(theme), means.iter().copied().fold(0.0, f64::max));
            self.chart(
                heights.group,
                (&group_name(*group), style),
                &known(means),
                top,
                show,
                |_, _| style,
            );
        }
    }

    /// Along the top of the chart of all waves, wherever that leaves room.
    fn capacity_line(&mut self, y: u16, slots: f64) {
        let note = format!(" capacity {} ", text::number(slots, 7));
        let columns = self.labels.right() + 1..self.labels.right() + self.axis.edges().len() as u16;
        let free: Vec<u16> = columns.filter(|&x| self.buffer[(x, y)].symbol() == " ").collect();
        free.iter().for_each(|&x| self.buffer.set_string(x, y, "┄", self.cx.theme.dim));
        let is_unbroken = |run: &&[u16]| usize::from(run[run.len() - 1] - run[0]) < run.len();
        if let Some(run) = free.windows(note.len()).rfind(is_unbroken) {
            self.buffer.set_string(run[0], y, note, self.cx.theme.dim);
        }
    }

    fn counter(&mut self, (index, series): &Counter, height: u16, style: Style) {
        let counter = counter(&self.cx.session, *index);
        let values: Vec<_> = self.axis.cells().map(|cell| series.as_ref()?.mean(cell)).collect();
        let floor = if counter.unit == Unit::Percent { 100.0 } else { 0.0 };
        let top = values.iter().flatten().copied().fold(floor, f64::max);
        let show = |value: f64| match counter.unit {
            Unit::Percent => text::percent(value / 100.0),
            Unit::Bytes if value < 1024.0 => size(value as u64),
            Unit::Bytes => text::compact(value) + "B",
            _ => text::number(value, 6),
        };
        self.chart(height, (&counter.name, style), &values, top, show, |_, _| style);
        // A column of no height would look like a gap, in which nothing was measured.
        let is_zero = |cell| series.as_ref().and_then(|series| series.mean(cell)) == Some(0.0);
        let mark = ('·', self.cx.theme.dim);
        self.axis.draw_strip(self.y - 1, self.buffer, |cell| is_zero(cell).then_some(mark));
    }

    /// A line where any of `spans` lies, and each one's name where it starts, if there is room. With
    /// `may_clip`, a name is cut to the length of its span.
    fn strip(&mut self, title: &str, spans: &[(impl ToString, Span)], may_clip: bool) {
        let (theme, window) = (&self.cx.theme, self.axis.window());
        self.buffer.set_stringn(self.labels.x, self.y, title, self.labels.width.into(), theme.dim);
        let (edges, left) = (self.axis.edges(), self.labels.right() + 1);
        let column =
            |time: i64| edges.partition_point(|&edge| edge <= time).clamp(1, edges.len() - 1) - 1;
        let mut visible: Vec<_> = spans.iter().filter(|(_, span)| span.overlaps(window)).collect();
        // The longest get their names first.
        visible.sort_by_key(|(_, span)| std::cmp::Reverse(span.cycles()));
        let places = visible.iter().map(|(name, span)| {
            let first = self.axis.column_of(span.start);
            (name, first..column(span.end - 1).max(first) + 1)
        });
        let places: Vec<_> = places.collect();
        for (_, columns) in &places {
            let line = "═".repeat(columns.len());
            self.buffer.set_string(left + columns.start as u16, self.y, line, theme.dim);
        }
        let mut is_named = vec![false; edges.len() - 1];
        for (name, columns) in places {
            let room = if may_clip { columns.len().saturating_sub(2) } else { usize::MAX };
            let (name, x) = (text::clip(&name.to_string(), room), left + columns.start as u16);
            let end = columns.start + 1 + text::width(&name);
            let around = is_named.get(columns.start.saturating_sub(1)..end);
            if room > 1 && around.is_some_and(|cells| !cells.contains(&true)) {
                is_named[columns.start..end].fill(true);
                self.buffer.set_string(x, self.y, "┃", theme.dim);
                self.buffer.set_string(x + 1, self.y, name, Style::reset());
            }
        }
        self.y += 1;
    }
}

pub fn draw(
    area: Rect,
    buffer: &mut Buffer,
    cx: &Context,
    frame: &Frame,
    counters: &[Counter],
    setting: &mut Setting,
) {
    let by = if setting.split == Split::Stage { "hardware stage" } else { "shader engine" };
    let launched = text::grouped(frame.waves.launched);
    let title = format!(
        "Waves in flight by {by} · {launched} launched{}",
        naming::approximation(&cx.session)
    );
    let inner = pane::frame(area, buffer, &cx.theme, &title, false);
    let inner = Rect { x: inner.x + 1, width: inner.width - 2, ..inner };
    let [labels, plot, readings] = gutters(inner, (inner.width / 8).clamp(12, 24), 6);
    setting.axis.lay_out(plot.x, plot.width);

    let means = means(frame, &setting.axis, setting.split);
    let has_passes = !frame.passes.is_empty() && inner.height > 6;
    let heights = Heights::share(
        inner.height.saturating_sub(2 + u16::from(has_passes)),
        means.len(),
        counters.len(),
    );
    let mut lanes = Lanes { buffer, cx, axis: &setting.axis, labels, readings, y: inner.y };
    lanes.waves(&means, &heights);
    for (counter, hue) in counters[..heights.counters].iter().zip([4, 3].into_iter().cycle()) {
        lanes.counter(counter, heights.counter, cx.theme.series[hue]);
    }
    if has_passes {
        lanes.strip("passes", &frame.passes, true);
    }
    lanes.strip("events", &frame.events, false);
    setting.axis.draw_ruler(inner, buffer, cx);

    let mut notes = vec![setting.axis.zoom_note()];
    let slots = cx.session.frame_time().capacity.wave_slots;
    notes.extend(slots.map(|slots| text::count(slots.into(), "wave slot")));
    if frame.waves.unfinished > 0 {
        notes.push(format!("{} without an end", text::count(frame.waves.unfinished, "wave")));
    }
    if heights.counters > 0 {
        notes.push(format!("counter {} of {}", setting.counter + 1, frame.counters.len()));
    }
    notes.retain(|note| !note.is_empty());
    pane::footnote(area, buffer, &cx.theme, &notes.join(" · "));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_fill_their_rows_exactly() {
        for (rows, groups, counters) in
            (1..70).flat_map(|r| (1..40).flat_map(move |g| (0..9).map(move |c| (r, g, c))))
        {
            let heights = Heights::share(rows, groups, counters);
            let used = heights.group * groups as u16 + heights.counter * heights.counters as u16;
            assert!(
                heights.whole > 0 && heights.whole + used == rows,
                "{rows} {groups} {heights:?}"
            );
        }
    }
}
