//! One wave's life: a strip of its states beside the other waves of its SIMD, above its records.

mod life;
mod strip;

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use rgp_decoder::code::Line;

use self::life::Life;
use super::axis::Axis;
use super::facts::{Facts, Room};
use crate::analysis::frame::clock::Span;
use crate::analysis::waves::filter::{Pick, WaveFilter};
use crate::analysis::waves::neighbours::Neighbour;
use crate::analysis::waves::shaders::ShaderKey;
use crate::tui::action::{Action, Direction};
use crate::tui::jobs::Job;
use crate::tui::naming;
use crate::tui::pane;
use crate::tui::table::{Pane, Queried, State, Table};
use crate::tui::view::{Context, Jump, Mouse, Place, Rows, View};

/// From this width the SIMD's waves are listed beside the records.
const WIDE: u16 = 170;

/// The parts of the selection that lead to a wave.
type Choice = (Option<ShaderKey>, WaveFilter, Pick);

#[derive(Default)]
pub struct Wave {
    /// The selection, and the wave that it leads to.
    wanted: Option<(Choice, Option<u32>)>,
    life: Job<u32, Life>,
    /// The wave that the axis and the tables were set up for.
    shown: Option<u32>,
    axis: Axis,
    records: Table<life::Row>,
    /// The record that the axis and the selection last followed.
    followed: Option<usize>,
    /// The selection's line when this view last saw it.
    line: Option<Line>,
    neighbours: Table<Neighbour>,
    on_neighbours: bool,
    room: Room,
    strip_area: Rect,
    /// A place that waits for its wave to be read.
    returning: Option<(Axis, [State; 2], bool)>,
}

impl Wave {
    fn table(&mut self) -> &mut dyn Queried {
        if self.on_neighbours { &mut self.neighbours } else { &mut self.records }
    }

    fn life(&self) -> Option<Arc<Life>> {
        self.life.value().filter(|life| Some(life.number) == self.number()).cloned()
    }

    fn number(&self) -> Option<u32> {
        self.wanted?.1
    }

    /// The chosen wave, or else the slowest of the set.
    fn follow_selection(&mut self, cx: &Context) {
        let choice = (cx.selection.shader, cx.selection.filter, cx.selection.pick);
        if self.wanted.is_none_or(|wanted| wanted.0 != choice) {
            let set = cx.selection.waves(&cx.session);
            let slowest =
                WaveFilter { event: None, pick: Pick::Slowest }.apply(&cx.session.trace, &set);
            self.wanted = Some((choice, slowest.first().or(set.first()).copied()));
        }
    }

    fn open(&mut self, life: &Life) {
        let whole = Span { start: 0, end: life.timeline.cycles().into() };
        self.axis = Axis::new(whole, whole);
        self.records.show(&life.records, |_, _| false);
        self.neighbours.show(&life.neighbours, |_, _| false);
        (self.shown, self.followed, self.line) = (Some(life.number), self.records.cursor(), None);
    }

    /// Goes to the longest run of a line that another view chose, so that `3` continues there.
    fn follow_line(&mut self, life: &Life, line: Option<Line>) {
        let is_on_line = |row: &&life::Row| Some(row.record.line) == line;
        let cursor = self.records.cursor().and_then(|row| life.records.rows.get(row));
        if std::mem::replace(&mut self.line, line) != line && cursor.filter(is_on_line).is_none() {
            let runs = life.records.rows.iter().filter(is_on_line);
            if let Some(row) = runs.rev().max_by_key(|row| row.record.latency) {
                self.records.select(row.seq);
                self.axis.go_to(row.middle());
                self.followed = Some(row.seq);
            }
        }
    }

    /// Takes the records' cursor to the axis's.
    fn follow_axis(&mut self, life: &Life, cx: &mut Context) {
        let rows = &life.records.rows;
        let after = rows.partition_point(|row| i64::from(row.offset) <= self.axis.cursor());
        self.records.select(after.saturating_sub(1));
        self.followed = self.records.cursor();
        self.choose(life, cx);
    }

    /// Shares the wave and the cursor's line, so that `1` shows the ISA at this point.
    fn choose(&mut self, life: &Life, cx: &mut Context) {
        cx.selection.choose_wave(&cx.session, life.number);
        if let Some(row) = self.records.selected().filter(|row| !row.record.line.is_none()) {
            cx.selection.line = Some(row.record.line);
        }
        self.line = cx.selection.line;
    }

    fn open_row(&self, life: &Life, cx: &mut Context) {
        let wave = &cx.session.trace.waves[life.number as usize];
        match (self.neighbours.selected().filter(|_| self.on_neighbours), self.records.selected()) {
            (Some(neighbour), _) => cx.jump(Jump::Wave(neighbour.number)),
            _ if self.on_neighbours => {}
            (_, Some(row)) if !row.record.line.is_none() => {
                let (shader, wave) = (ShaderKey::of(wave), Some(life.number));
                cx.jump(Jump::Line { shader, line: row.record.line, wave });
            }
            _ => cx.complain("This record has no line; 6 says why."),
        }
    }

    fn step_iteration(&mut self, life: &Life, direction: Direction, cx: &mut Context) {
        let Some(here) = self.records.selected().filter(|row| !row.record.line.is_none()) else {
            return cx.complain("This record has no line; 6 says why.");
        };
        let rows = &life.records.rows;
        match direction.find(here.seq, rows.len(), |at| rows[at].record.line == here.record.line) {
            Some(row) if row != here.seq => self.records.select(row),
            _ => cx.say("This wave ran this line only once."),
        }
    }

    fn facts(&self, life: &Life, cx: &Context) -> Facts {
        let Some(row) = self.records.selected() else { return Facts::default() };
        let mut facts = Facts::new(format!("Record {}", row.seq));
        for (name, value) in life.records.fields(row.seq, cx.selection.unit) {
            facts.add(name, value);
        }
        for repair in cx.session.trace.waves[life.number as usize].repairs_at(row.seq as u32) {
            facts.line("repair", naming::repair(&cx.session, repair));
        }
        facts
    }
}

impl View for Wave {
    fn update(&mut self, cx: &mut Context) {
        self.follow_selection(cx);
        let Some(number) = self.number() else { return };
        let session = Arc::clone(&cx.session);
        let read = move || Life::new(&session, number);
        let Some(life) = self.life.get(&cx.jobs, "reading the wave", number, read) else { return };
        if self.shown != Some(number) {
            self.open(&life);
        }
        self.follow_line(&life, cx.selection.line);
        if let Some((axis, [records, neighbours], on_neighbours)) = self.returning.take() {
            self.neighbours.restore(neighbours);
            self.records.restore(records);
            (self.axis, self.on_neighbours, self.followed) =
                (axis, on_neighbours, self.records.cursor());
        }
        self.records.update(cx);
        self.neighbours.update(cx);
        if self.followed != self.records.cursor()
            && let Some(row) = self.records.selected()
        {
            self.axis.go_to(row.middle());
            self.followed = self.records.cursor();
            self.choose(&life, cx);
        }
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        if let Action::Shader(direction) = action {
            if !cx.selection.step_shader(&cx.session, direction) {
                cx.say("There is no other shader.");
            }
            return true;
        }
        let Some(life) = self.life() else { return false };
        match action {
            Action::Open => self.open_row(&life, cx),
            Action::Wave(direction) => {
                // In the order of Timing's list: the slowest first.
                let mut waves = cx.selection.candidates(&cx.session);
                waves.sort_by_key(|&wave| {
                    std::cmp::Reverse(cx.session.trace.waves[wave as usize].lifetime())
                });
                match direction
                    .neighbour(&waves, Some(life.number))
                    .filter(|&wave| wave != life.number)
                {
                    Some(wave) => cx.selection.choose_wave(&cx.session, wave),
                    None => cx.say("The set has no other wave."),
                }
            }
            Action::Event(direction) => {
                if cx.step_event(direction) {
                    let scope = cx
                        .selection
                        .event()
                        .map_or("all events".into(), |event| format!("event {event}"));
                    cx.say(format!("The set is now the waves of {scope}."));
                }
            }

            Action::WaveSet => {
                cx.selection.pick = match cx.selection.pick {
                    Pick::Fastest => Pick::Median,
                    Pick::Median => Pick::Slowest,
                    _ => Pick::Fastest,
                };
                cx.say(format!("The {} wave.", cx.selection.pick));
            }
            Action::Iteration(direction) => self.step_iteration(&life, direction, cx),
            Action::Causes => self.on_neighbours = !self.on_neighbours,
            Action::Back if self.on_neighbours => self.on_neighbours = false,
            Action::Left | Action::Right => {
                self.axis.act(action);
                self.follow_axis(&life, cx);
            }
            _ if self.axis.act(action) || self.room.act(action) => {}
            _ if self.on_neighbours => return self.neighbours.act(action),
            Action::Hottest => {
                self.followed = None;
                self.records.act(action);
            }
            _ => return self.records.act(action),
        }
        true
    }

    fn follows_pass(&self) -> bool {
        true
    }

    fn mouse(&mut self, mouse: Mouse, cx: &mut Context) {
        let Some(life) = self.life() else { return };
        match mouse {
            Mouse::Click(at) if self.strip_area.contains(at) => _ = self.axis.point(at),
            Mouse::Scroll(at, way) if self.strip_area.contains(at) => self.axis.wheel(at, way),
            _ if self.neighbours.mouse(mouse) => return self.on_neighbours = true,
            _ if self.records.mouse(mouse) => return self.on_neighbours = false,
            _ => return,
        }
        self.follow_axis(&life, cx);
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let Some(life) = self.life() else {
            let inner = pane::frame(area, buffer, &cx.theme, "Wave", true);
            if self.number().is_none() {
                pane::notice(inner, buffer, &why_no_wave(cx), cx.theme.dim);
            }
            return;
        };
        let most = if self.room == Room::None {
            0
        } else {
            (area.height * 11 / 20).min(area.height.saturating_sub(5))
        };
        self.strip_area =
            strip::draw(Rect { height: most, ..area }, buffer, cx, &life, &mut self.axis);
        let mut rest = Rect {
            y: self.strip_area.bottom(),
            height: area.height - self.strip_area.height,
            ..area
        };
        if self.room == Room::All {
            return self.facts(&life, cx).draw(rest, buffer, &cx.theme);
        }

        let beside = match self.on_neighbours {
            _ if area.width >= WIDE && self.room != Room::None => area.width * 2 / 5,
            true => area.width,
            false => 0,
        };
        rest.width -= beside;
        let title = &life.summary(cx);
        self.records.draw(
            rest,
            buffer,
            cx,
            Pane { title, focused: !self.on_neighbours, if_empty: "" },
        );
        let (title, if_empty) = ("Other waves on its SIMD", "It had the SIMD to itself.");
        let area = Rect { x: rest.right(), width: beside, ..rest };
        self.neighbours.draw(
            area,
            buffer,
            cx,
            Pane { title, focused: self.on_neighbours, if_empty },
        );
    }

    fn hints(&self, _: &Context) -> Vec<(Action, &'static str)> {
        if self.on_neighbours {
            return vec![
                (Action::Open, "open wave"),
                (Action::Sort, "sort"),
                (Action::Back, "records"),
            ];
        }
        vec![
            (Action::Hottest, "gap"),
            (Action::Open, "ISA"),
            (Action::Wave(Direction::Next), "wave"),
            (Action::ZoomIn, "zoom"),
            (Action::Causes, "SIMD"),
            (Action::ExportWaves, "export"),
            (Action::Right, "time"),
            (Action::ByHeat(Direction::Next), "next gap"),
            (Action::Iteration(Direction::Next), "iteration"),
            (Action::Search, "find"),
            (Action::Sort, "sort"),
            (Action::Unit, "unit"),
        ]
    }

    ask_table!(|view| view.table());

    fn rows(&self, cx: &Context) -> Option<Rows> {
        let number = self.number()?;
        match self.on_neighbours {
            true => self.neighbours.rows(format!("wave{number}-simd"), cx),
            false => self.records.rows(format!("wave{number}-records"), cx),
        }
    }

    fn waves(&self, _: &Context) -> Vec<u32> {
        self.number().into_iter().collect()
    }

    fn arrive(&mut self, _: &mut Context) {
        (self.shown, self.on_neighbours) = (None, false);
    }

    fn place(&self) -> Place {
        Box::new((
            self.axis.clone(),
            [self.records.state(), self.neighbours.state()],
            self.on_neighbours,
        ))
    }

    fn restore(&mut self, place: Place, _: &mut Context) {
        self.returning = place.downcast().ok().map(|place| *place);
    }
}

fn why_no_wave(cx: &Context) -> String {
    match cx.session.why_no_timing(cx.selection.shader.and_then(ShaderKey::function)) {
        Some(reason) => format!("No wave to show: {reason}."),
        None if cx.session.trace.waves.is_empty() => naming::no_trace(&cx.session),
        None => "No traced wave is in the chosen set. < and > choose another shader.".into(),
    }
}
