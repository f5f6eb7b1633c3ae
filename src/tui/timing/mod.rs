//! The Timing pane: shaders, their waves, and the listing with each line's figures.

mod analyses;
mod arrows;
mod columns;
mod details;
mod draw;
mod footer;
mod hints;
mod layout;
mod links;
mod listing;
mod navigation;
mod outline;
mod position;
mod rows;
mod scene;
mod shader_list;
mod source;
mod state;
#[cfg(test)]
mod tests;
mod token_list;
mod verdict;
mod wave_list;

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::action::{Action, Direction, Motion};
use super::query::Query;
use super::table::Queried;
use super::view::{Context, Jump, Mouse, Place, Rows, View};
use crate::analysis::waves::filter::Pick;
use crate::analysis::waves::shaders::ShaderKey;
use analyses::{wave_set, why_untimed};
use layout::{Arrangement, Focus, Panes};
use outline::Outline;
use position::Position;
use shader_list::Verdicts;
use state::Saved;
pub use state::Timing;

const ROWS_PER_WHEEL_STEP: usize = 3;

impl Timing {
    fn update_lists(&mut self, cx: &mut Context) {
        let verdicts = match self.arrangement.focus {
            Focus::Shaders => Verdicts::Needed,
            _ if self.analyses.is_measured() => Verdicts::Wanted,
            _ => Verdicts::Later,
        };
        let shaders = self.shaders.update(self.leader.is_some(), verdicts, cx);
        self.are_lists_ready = self.waves.update(self.leader.is_some(), cx) && shaders;
        let Some((list, row)) = self.leader.take_if(|_| self.are_lists_ready) else { return };
        match list {
            Focus::Shaders => self.shaders.lead(cx),
            _ if row != self.waves.table.cursor() => self.waves.lead(cx),
            _ => {}
        }
        self.update_lists(cx);
    }

    fn await_list(&mut self) {
        let focus = self.arrangement.focus;
        let is_list = matches!(focus, Focus::Shaders | Focus::Waves);
        self.leader = is_list.then(|| (focus, self.waves.table.cursor()));
    }

    /// Starts afresh on another shader, and goes to the line that another view chose.
    fn follow_selection(&mut self, cx: &mut Context) {
        let (set, program) = (wave_set(&cx.selection), &cx.session.program);
        let function = cx.selection.shader.and_then(ShaderKey::function);
        if self.seen.is_none() {
            let has_source = function.is_some_and(|function| program.has_source(function));
            self.arrangement.with_source = has_source && !cx.options.source_dir.is_empty();
            if !cx.options.compiled_from.is_empty() {
                (self.arrangement.with_source, self.with_registers) = (true, true);
            }
        }
        let (seen_set, seen_line) = self.seen.unzip();
        if seen_set.map(|seen| seen.0) != Some(set.0) {
            self.position = Position { function, ..Position::default() };
        } else if seen_set != Some(set) {
            (self.position.iteration, self.position.links) = (None, None);
        }
        self.analyses.measure(self.position.iteration.clone(), cx);
        let measured = self.analyses.results.measurements.as_deref();
        self.untimed = why_untimed(cx, measured);
        match (cx.selection.line, measured) {
            (Some(line), _)
                if Some(line) != self.position.line(program) || seen_line != Some(Some(line)) =>
            {
                self.position.reveal(program, line);
            }
            (None, Some(measured)) => {
                self.position.heat = measured.ranking(cx.selection.metric).first().copied();
                let start = function.map(|function| program.line(function, 0));
                if let Some(line) = self.position.heat.or(start) {
                    self.position.reveal(program, line);
                }
            }
            _ => {}
        }
        if cx.selection.line.is_some() || measured.is_some() {
            cx.selection.line = self.position.line(program);
        }
        self.seen = Some((set, cx.selection.line));
    }

    /// Makes the cursor's line the selection's, after a move within this view.
    fn publish(&mut self, cx: &mut Context) {
        if let Some((set, line @ Some(_))) = &mut self.seen
            && set.0 == cx.selection.shader
            && cx.selection.line == *line
        {
            *line = self.position.line(&cx.session.program);
            cx.selection.line = *line;
        }
    }

    fn update_outline(&mut self, cx: &Context) {
        let Position { function, folded, filter, .. } = &self.position;
        let key = function.map(|function| (function, Arc::clone(folded), filter.clone()));
        if key != self.outlined {
            let listing = self.position.listing(&cx.session.program);
            self.outline =
                listing.map(|it| Outline::new(it, folded, filter.as_ref())).unwrap_or_default();
            self.outlined = key;
        }
    }

    fn act_anywhere(&mut self, action: Action, cx: &mut Context) -> bool {
        let Arrangement { focus, widened, .. } = &mut self.arrangement;
        match action {
            Action::Left | Action::Right => self.move_focus(action == Action::Right, cx),
            Action::Widen => *widened = !*widened,
            Action::Details | Action::Back if *focus == Focus::Details => *focus = Focus::Listing,
            Action::Details if self.position.function.is_some() => *focus = Focus::Details,
            Action::Shader(direction) => self.shaders.step(direction, cx),
            Action::Event(direction) => _ = cx.step_event(direction),
            Action::Wave(direction) => {
                if cx.selection.pick == Pick::All {
                    cx.remember(self.place());
                }
                if !self.waves.step(direction, cx) {
                    cx.complain("There is no traced wave to choose");
                }
            }
            Action::WaveSet if cx.selection.candidates(&cx.session).is_empty() => {
                cx.complain("There is no traced wave to choose");
            }
            Action::WaveSet => {
                cx.selection.pick = match cx.selection.pick {
                    Pick::All => Pick::Fastest,
                    Pick::Fastest => Pick::Median,
                    Pick::Median => Pick::Slowest,
                    _ => Pick::All,
                };
            }
            Action::Metric => {
                self.position.heat = None;
                return false;
            }
            _ => return false,
        }
        true
    }

    fn move_focus(&mut self, rightward: bool, cx: &Context) {
        let mut order = vec![Focus::Shaders, Focus::Waves, Focus::Listing, Focus::Details];
        order.retain(|&focus| match focus {
            Focus::Waves => !cx.session.trace.waves.is_empty(),
            Focus::Details => !self.drawn.panes.details.is_empty() && !self.shows_tokens(cx),
            _ => true,
        });
        let here = order.iter().position(|&focus| focus == self.arrangement.focus).unwrap_or(0);
        let motion = if rightward { Motion::Down } else { Motion::Up };
        self.arrangement.focus = order[motion.apply(here, order.len(), 1)];
    }

    fn act_in_focus(&mut self, action: Action, cx: &mut Context) -> bool {
        match (self.arrangement.focus, action) {
            (Focus::Shaders, Action::Move(_) | Action::Sort | Action::ReverseSort) => {
                self.shaders.table.act(action);
                self.leader = matches!(action, Action::Move(_)).then_some((Focus::Shaders, None));
            }
            (Focus::Waves, Action::Move(motion)) => self.waves.move_cursor(motion, cx),
            (Focus::Waves, Action::Sort | Action::ReverseSort) => _ = self.waves.table.act(action),
            (Focus::Details, Action::Move(motion)) => self.details.scroll.apply(motion),
            (Focus::Waves, Action::Open) if let Some(wave) = self.waves.chosen() => {
                cx.jump(Jump::Wave(wave))
            }
            (Focus::Shaders | Focus::Waves, Action::Open) => {
                cx.remember(self.place());
                (self.arrangement.focus, self.arrangement.widened) = (Focus::Listing, false);
            }
            (
                _,
                Action::Move(_)
                | Action::Hottest
                | Action::ByHeat(_)
                | Action::Sort
                | Action::ReverseSort,
            ) if self.shows_tokens(cx) => {
                self.tokens.table.act(action);
                self.arrangement.focus = Focus::Listing;
            }
            (_, Action::Sort | Action::ReverseSort) => {
                cx.say("The listing keeps its order: Tab goes by heat, and h leads to the lists that sort");
            }
            _ => return false,
        }
        true
    }

    fn move_with_mouse(&mut self, mouse: Mouse, cx: &mut Context) {
        let (Mouse::Click(at) | Mouse::Scroll(at, _)) = mouse;
        let Panes { shaders, waves, listing, source, details, .. } = self.drawn.panes;
        let panes = [(shaders, Focus::Shaders), (waves, Focus::Waves), (details, Focus::Details)];
        let over = panes.into_iter().find(|(area, _)| area.contains(at));
        let focus = over.map_or(Focus::Listing, |(_, focus)| focus);
        let is_token = self.shows_tokens(cx) && self.tokens.table.mouse(mouse);
        let focus = if is_token { Focus::Listing } else { focus };
        match (focus, mouse) {
            _ if is_token => {}
            (Focus::Listing, _) if !listing.contains(at) && !source.contains(at) => return,
            (Focus::Shaders, _) => {
                self.shaders.table.mouse(mouse);
                self.leader = Some((Focus::Shaders, None));
            }
            (Focus::Waves, _) => self.waves.mouse(mouse, cx),
            (_, Mouse::Scroll(_, direction)) => {
                let motion = if direction == Direction::Next { Motion::Down } else { Motion::Up };
                for _ in 0..ROWS_PER_WHEEL_STEP {
                    match focus {
                        Focus::Details => self.details.scroll.apply(motion),
                        _ => self.move_cursor(motion, cx),
                    }
                }
            }
            (Focus::Listing, Mouse::Click(_)) => self.click(at, cx),
            (Focus::Details, Mouse::Click(_)) => {}
        }
        if matches!(mouse, Mouse::Click(_)) {
            self.arrangement.focus = focus;
        }
    }
}

impl View for Timing {
    fn update(&mut self, cx: &mut Context) {
        self.update_lists(cx);
        let was_measured = self.analyses.is_measured();
        self.follow_selection(cx);
        if !was_measured && self.analyses.is_measured() {
            self.update_lists(cx);
        }
        self.update_outline(cx);
        if self.shows_tokens(cx) {
            self.tokens.update(cx);
        }
        self.analyses.look_around(&self.position, cx);
        let mut source = std::mem::take(&mut self.source);
        if let Some(scene) = self.scene(cx).filter(|scene| scene.with_source) {
            source.update(&scene);
        }
        self.source = source;
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        let acted = self.act_in_focus(action, cx)
            || self.act_anywhere(action, cx)
            || self.act_in_listing(action, cx);
        self.publish(cx);
        acted
    }

    fn acts_while_busy(&self, action: Action) -> bool {
        let has_cursor = self.seen.is_some_and(|(_, line)| line.is_some());
        match (action, self.arrangement.focus) {
            (
                Action::Show(_) | Action::Help | Action::Statistic | Action::Unit | Action::Widen,
                _,
            ) => true,
            (Action::Move(_), Focus::Listing) => has_cursor && self.position.links.is_none(),
            (Action::Move(_), Focus::Shaders | Focus::Waves) => self.are_lists_ready,
            (Action::Shader(_) | Action::Stage | Action::Left | Action::Right, _) => {
                self.are_lists_ready
            }
            (Action::Wave(_) | Action::Event(_) | Action::WaveSet, _) => {
                self.are_lists_ready && has_cursor
            }
            _ => false,
        }
    }

    fn has_line_figures(&self) -> bool {
        true
    }

    fn follows_pass(&self) -> bool {
        true
    }

    fn mouse(&mut self, mouse: Mouse, cx: &mut Context) {
        self.move_with_mouse(mouse, cx);
        self.publish(cx);
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        self.draw_panes(area, buffer, cx);
    }

    fn hints(&self, cx: &Context) -> Vec<(Action, &'static str)> {
        self.key_hints(cx)
    }

    fn search(&mut self, query: &Query, direction: Direction, cx: &mut Context) -> bool {
        let found = match self.arrangement.focus {
            Focus::Shaders => self.shaders.table.search(query, direction),
            Focus::Waves => self.waves.table.search(query, direction),
            _ if self.shows_tokens(cx) => self.tokens.table.search(query, direction),
            _ => self.search_listing(query, direction, cx),
        };
        self.await_list();
        self.publish(cx);
        found
    }

    fn filter(&mut self, query: Option<Query>, cx: &mut Context) -> bool {
        let has_rows = match self.arrangement.focus {
            Focus::Shaders => self.shaders.table.filter(query),
            Focus::Waves => self.waves.table.filter(query),
            _ if self.shows_tokens(cx) => self.tokens.table.filter(query),
            _ => self.filter_listing(query, cx),
        };
        self.await_list();
        self.publish(cx);
        has_rows
    }

    fn command(&mut self, command: &str, cx: &mut Context) -> bool {
        let is_known = match self.arrangement.focus {
            Focus::Waves => self.waves.table.command(command, cx),
            Focus::Listing if self.shows_tokens(cx) => self.tokens.table.command(command, cx),
            _ => self.shaders.table.command(command, cx),
        } || self.go_to(command, cx);
        self.publish(cx);
        is_known
    }

    fn rows(&self, cx: &Context) -> Option<Rows> {
        match self.arrangement.focus {
            Focus::Shaders => self.shaders.table.rows("shaders", cx),
            Focus::Waves => self.waves.table.rows("waves", cx),
            _ if self.shows_tokens(cx) => self.tokens.table.rows("tokens", cx),
            _ => self.scene(cx).map(|scene| Rows {
                at_cursor: Some(rows::at_cursor(&scene)),
                ..rows::of_listing(&scene)
            }),
        }
    }

    fn arrive(&mut self, _: &mut Context) {
        (self.arrangement.focus, self.arrangement.widened) = (Focus::Listing, false);
        (self.position.anchor, self.position.iteration) = (None, None);
        self.seen.iter_mut().for_each(|(_, line)| *line = None);
    }

    fn place(&self) -> Place {
        self.saved()
    }

    fn restore(&mut self, place: Place, cx: &mut Context) {
        let Ok(saved) = place.downcast::<Saved>() else { return };
        let Saved { arrangement, position, lists: [shaders, waves] } = *saved;
        (self.arrangement, self.position) = (arrangement, position);
        self.shaders.table.restore(shaders);
        self.waves.table.restore(waves);
        self.seen = Some((wave_set(&cx.selection), cx.selection.line));
    }
}
