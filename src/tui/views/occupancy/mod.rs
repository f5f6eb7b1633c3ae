//! Waves in flight over the frame, with the sampled counters and the events under a cursor.

mod chart;
mod sheets;

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use rgp_decoder::container::CounterKind;

use super::axis::Axis;
use super::events;
use crate::analysis::frame::clock::Span;
use crate::analysis::frame::counters::Series;
use crate::analysis::frame::events::{Item, Node};
use crate::analysis::frame::occupancy::{self, Split};
use crate::session::Session;
use crate::tui::action::{Action, Direction, Motion};
use crate::tui::jobs::Job;
use crate::tui::naming;
use crate::tui::pane;
use crate::tui::table::{Pane, Queried, Table};
use crate::tui::view::{Context, Jump, Mouse, Place, Rows, View};

/// All that the chart is drawn from.
struct Frame {
    waves: occupancy::Occupancy,
    /// Indices into the capture's counters, those that the driver named first. Empty if they
    /// cannot be placed in time.
    counters: Vec<usize>,
    /// Each event that has a span, by number.
    events: Vec<(u32, Span)>,
    /// Where each pass ran. Empty if there is only one.
    passes: Vec<(String, Span)>,
    /// The events are specks in the whole, as in joined recordings, so going to one zooms to it.
    is_sparse: bool,
}

impl Frame {
    fn new(session: &Session) -> Self {
        let all = session.capture.as_ref().map_or(&[][..], |capture| &capture.counters);
        let placed = session.clock().time_of_timestamp(0).is_some();
        let mut counters: Vec<_> = (0..all.len()).filter(|_| placed).collect();
        counters.sort_by_key(|&index| match all[index].kind {
            CounterKind::Derived => 0,
            CounterKind::Component => 1,
            _ => 2,
        });
        let events = (0..).zip(session.events().events());
        let events: Vec<_> =
            events.filter_map(|(number, node)| Some((number, node.figures.span?))).collect();
        let waves = occupancy::Occupancy::new(&session.trace, session.clock());
        let covered =
            events.iter().fold(0, |cycles, (_, span)| span.cycles().saturating_add(cycles));
        let is_sparse = waves.busy().is_some_and(|busy| covered < busy.cycles() / 20);
        let (depth, has_passes) = (session.passes().depth as u32, session.passes().all.len() > 1);
        let is_pass = |node: &&Node| matches!(node.item, Item::Label(_) | Item::Pass(_));
        let passes = session.events().nodes.iter().filter(|node| has_passes && node.depth == depth);
        let name = |node| crate::report::events::name(session, node).to_owned();
        let passes =
            passes.filter(is_pass).filter_map(|node| Some((name(node), node.figures.span?)));
        Self { waves, counters, events, passes: passes.collect(), is_sparse }
    }
}

/// Counters that are read at a time, which is the most that a tall screen shows.
const COUNTER_LANES: usize = 8;

/// A counter's index in the capture, and its samples unless they are unreadable.
type Counter = (usize, Option<Series>);

#[derive(Clone, Default)]
struct Setting {
    axis: Axis,
    split: Split,
    /// Index into [`Frame::counters`] of the first that is shown.
    counter: usize,
    /// The table holds the chart's own figures, in place of the events at the cursor.
    shows_readings: bool,
    chart_only: bool,
}

#[derive(Default)]
pub struct Occupancy {
    frame: Job<(), Frame>,
    counters: Job<usize, Vec<Counter>>,
    setting: Setting,
    /// The selection that the cursor last followed or made.
    followed: Option<events::Choice>,
    events: Table<Node>,
    events_at: Option<Span>,
    readings: Table<sheets::Reading>,
    readings_of: Option<(Vec<i64>, Split, usize)>,
    chart_area: Rect,
}

impl Occupancy {
    fn table(&mut self) -> &mut dyn Queried {
        if self.setting.shows_readings { &mut self.readings } else { &mut self.events }
    }

    fn event(&self) -> Option<u32> {
        match self.events.selected()?.item {
            Item::Event(event) => Some(event as u32),
            _ => None,
        }
    }

    fn read_counters(&mut self, frame: &Frame, cx: &Context) -> Option<Arc<Vec<Counter>>> {
        let (session, first) = (Arc::clone(&cx.session), self.setting.counter);
        let round = frame.counters[first..].iter().chain(&frame.counters[..first]);
        let wanted: Vec<_> = round.copied().take(COUNTER_LANES).collect();
        let series = move |index: usize| {
            Series::new(&session.capture.as_ref()?.counters[index], session.clock())
        };
        let read = move || wanted.into_iter().map(|index| (index, series(index))).collect();
        self.counters.get(&cx.jobs, "reading counters", first, read)
    }

    /// Lists the events at the cursor, with the table's cursor on `preferred` if it is one of them.
    fn list_events(&mut self, preferred: Option<u32>, cx: &Context) {
        let cell = self.setting.axis.cursor_cell();
        if self.events_at.replace(cell) != Some(cell) {
            let sheet = Arc::new(sheets::events(&cx.session, cell));
            self.events.show(&sheet, |old, new| old.item == new.item);
        }
        let is_preferred =
            |row: &Node| Some(row.item) == preferred.map(|n| Item::Event(n as usize));
        let rows = self.events.sheet().map_or(&[][..], |sheet| &sheet.rows);
        if let Some(row) = rows.iter().position(is_preferred) {
            self.events.select(row);
        }
        self.events.arrange(cx);
    }

    fn list_readings(&mut self, frame: &Frame, counters: &[Counter], cx: &Context) {
        let Setting { axis, split, counter, .. } = &self.setting;
        let key = Some((axis.edges(), *split, *counter));
        if self.readings_of != key {
            let sheet = sheets::readings(&cx.session, frame, counters, axis, *split);
            self.readings.show(&Arc::new(sheet), |_, _| false);
            self.readings_of = key;
        }
        let rows = self.readings.sheet().map_or(&[][..], |sheet| &sheet.rows);
        if let Some(row) = rows.iter().position(|row| row.span == axis.cursor_cell()) {
            self.readings.select(row);
        }
        self.readings.arrange(cx);
    }

    fn follow_readings(&mut self) {
        if let Some(row) = self.readings.selected() {
            self.setting.axis.go_to(row.span.start);
        }
    }

    fn go_to_event(&mut self, event: u32, frame: &Frame, cx: &Context) {
        if let Ok(index) = frame.events.binary_search_by_key(&event, |&(number, _)| number) {
            let span = frame.events[index].1;
            match frame.is_sparse {
                true => self.setting.axis.focus(span),
                false => self.setting.axis.go_to(span.start.midpoint(span.end)),
            }
            self.list_events(Some(event), cx);
        }
    }

    fn step_event(&mut self, direction: Direction, frame: &Frame, cx: &mut Context) {
        let listed = frame.events.iter().position(|&(number, _)| Some(number) == self.event());
        let cursor = self.setting.axis.cursor();
        let passed = frame.events.iter().rposition(|(_, span)| span.start <= cursor);
        let index = match (listed, direction) {
            (None, Direction::Previous) if passed.is_some() => passed,
            _ => direction.wrap(listed.or(passed), frame.events.len()),
        };
        if let Some(index) = index {
            self.go_to_event(frame.events[index].0, frame, cx);
            self.choose(cx);
        }
    }

    /// Makes the table's event the one that all views share.
    fn choose(&mut self, cx: &mut Context) {
        if let Some(event) = self.event() {
            _ = cx.selection.choose_event(&cx.session, event);
            self.followed = Some(events::choice(&cx.selection));
        }
    }

    fn act_on_table(&mut self, action: Action, cx: &mut Context) -> bool {
        if self.setting.shows_readings {
            let acted = self.readings.act(action);
            self.follow_readings();
            return acted;
        }
        let acted = self.events.act(action);
        if let Action::Move(_) = action {
            self.choose(cx);
        }
        acted
    }
}

impl View for Occupancy {
    fn update(&mut self, cx: &mut Context) {
        let session = Arc::clone(&cx.session);
        let build = move || Frame::new(&session);
        let Some(frame) = self.frame.get(&cx.jobs, "counting waves", (), build) else { return };
        let chosen = events::choice(&cx.selection);
        if self.followed.is_none() {
            let whole = cx.session.clock().frame();
            self.setting.axis = Axis::new(whole, frame.waves.busy().unwrap_or(whole));
        }
        if self.followed.replace(chosen) != Some(chosen)
            && let Some(event) = cx.selection.nearest_event(&cx.session)
        {
            self.go_to_event(event, &frame, cx);
        }
        if let Some(counters) = self.read_counters(&frame, cx)
            && self.setting.shows_readings
        {
            self.list_readings(&frame, &counters, cx);
            // A search or a move by heat ends here, and takes the axis along.
            let before = self.readings.cursor();
            self.readings.update(cx);
            if self.readings.cursor() != before {
                self.follow_readings();
            }
        }
        self.list_events(None, cx);
        self.events.update(cx);
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        let frame = self.frame.value().filter(|frame| !frame.waves.is_empty());
        let Some(frame) = frame.cloned() else { return false };
        let Setting { axis, split, counter, shows_readings, chart_only } = &mut self.setting;
        let (window, half) = (axis.window(), axis.window().cycles().div_ceil(2) as i64);
        match action {
            Action::Stage if *split == Split::Stage => *split = Split::ShaderEngine,
            Action::Stage => *split = Split::Stage,
            Action::Counter if frame.counters.is_empty() => {
                cx.complain(why_no_counters(&cx.session))
            }
            Action::Counter => *counter = (*counter + 1) % frame.counters.len(),
            Action::Details => (*shows_readings, *chart_only) = (!*shows_readings, false),
            Action::Back if *shows_readings => *shows_readings = false,
            Action::Widen => *chart_only = !*chart_only,
            Action::Shader(Direction::Previous) | Action::Move(Motion::PageUp) => axis.pan(-half),
            Action::Shader(Direction::Next) | Action::Move(Motion::PageDown) => axis.pan(half),
            Action::Move(Motion::First) if !*shows_readings => axis.go_to(window.start),
            Action::Move(Motion::Last) if !*shows_readings => axis.go_to(window.end - 1),
            Action::Hottest => {
                let totals = chart::totals(&chart::means(&frame, axis, *split));
                let peak = axis.cells().zip(totals).max_by(|a, b| a.1.total_cmp(&b.1));
                if let Some((cell, _)) = peak {
                    axis.go_to(cell.start);
                }
            }
            Action::Event(direction) => self.step_event(direction, &frame, cx),
            Action::Open => match self.event() {
                Some(event) => cx.jump(Jump::Event(event)),
                None => cx.complain("No draw or dispatch here; { and } go to the nearest."),
            },
            _ => return axis.act(action) || self.act_on_table(action, cx),
        }
        true
    }

    fn mouse(&mut self, mouse: Mouse, cx: &mut Context) {
        match mouse {
            Mouse::Click(at) if self.chart_area.contains(at) => _ = self.setting.axis.point(at),
            Mouse::Scroll(at, way) if self.chart_area.contains(at) => {
                self.setting.axis.wheel(at, way)
            }
            _ if self.setting.shows_readings => {
                self.readings.mouse(mouse);
                self.follow_readings();
            }
            _ if self.events.mouse(mouse) => self.choose(cx),
            _ => {}
        }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let Some(frame) = self.frame.value().cloned() else { return };
        if frame.waves.is_empty() {
            let inner = pane::frame(area, buffer, &cx.theme, "Waves in flight", true);
            let message =
                format!("No wave was launched in the trace.\n\n{}", naming::no_trace(&cx.session));
            return pane::notice(inner, buffer, &message, cx.theme.dim);
        }
        let has_table = !self.setting.chart_only && area.height >= 16;
        let below = if has_table { (area.height / 5).max(6) } else { 0 };
        self.chart_area = Rect { height: area.height - below, ..area };
        let counters = self.counters.value().cloned();
        let lanes = counters.as_deref().map_or(&[][..], Vec::as_slice);
        chart::draw(self.chart_area, buffer, cx, &frame, lanes, &mut self.setting);
        // Only now is the width of the axis known, and with it the time under the cursor.
        self.list_events(None, cx);
        if let Some(counters) = counters.filter(|_| self.setting.shows_readings) {
            self.list_readings(&frame, &counters, cx);
        }

        let area = Rect { y: self.chart_area.bottom(), height: below, ..area };
        let cell = self.setting.axis.cursor_cell();
        let [start, end] = [cell.start, cell.end].map(|time| cx.cycles(time as f64, usize::MAX));
        if self.setting.shows_readings {
            let title = "The chart's figures: means over each of its columns";
            self.readings.draw(area, buffer, cx, Pane { title, focused: true, if_empty: "" });
        } else {
            let title = &format!("Events at the cursor, {start} to {end}");
            self.events.draw(area, buffer, cx, Pane { title, focused: true, if_empty: "None." });
        }
    }

    fn hints(&self, _: &Context) -> Vec<(Action, &'static str)> {
        let by = if self.setting.split == Split::Stage { "by engine" } else { "by stage" };
        let has_counters = self.frame.value().is_some_and(|frame| !frame.counters.is_empty());
        let mut hints =
            vec![(Action::Right, "move"), (Action::ZoomIn, "zoom"), (Action::Stage, by)];
        hints.extend(has_counters.then_some((Action::Counter, "counter")));
        hints.extend([
            (Action::Shader(Direction::Next), "pan"),
            (Action::Event(Direction::Next), "event"),
            (Action::Open, "listing"),
            (Action::Hottest, "peak"),
            (Action::ZoomReset, "whole"),
            (Action::Details, "figures"),
            (Action::Unit, "unit"),
            (Action::ExportTable, "export"),
        ]);
        hints
    }

    ask_table!(|view| view.table());

    fn rows(&self, cx: &Context) -> Option<Rows> {
        match self.setting.shows_readings {
            true => self.readings.rows("occupancy", cx),
            false => self.events.rows("events-at-cursor", cx),
        }
    }

    fn place(&self) -> Place {
        Box::new((self.setting.clone(), self.event()))
    }

    fn restore(&mut self, place: Place, cx: &mut Context) {
        if let Ok(place) = place.downcast::<(Setting, Option<u32>)>()
            && self.followed.is_some()
        {
            (self.setting, self.followed) = (place.0, Some(events::choice(&cx.selection)));
            self.list_events(place.1, cx);
        }
    }
}

fn why_no_counters(session: &Session) -> &'static str {
    if session.capture.as_ref().is_some_and(|capture| !capture.counters.is_empty()) {
        "The trace has no wall-clock samples to place the counters by; `rgp-tui counters` lists them."
    } else {
        "This capture has no counters. RADV samples them with RADV_THREAD_TRACE_CACHE_COUNTERS=true."
    }
}
