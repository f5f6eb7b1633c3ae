//! The keys of the listing.

use ratatui::layout::Position as Cell;
use rgp_decoder::GpuAddress;
use rgp_decoder::code::Line;

use super::analyses::wave_set;
use super::layout::{self, Focus};
use super::outline::Row;
use super::position::{Iteration, LinkKind};
use super::state::Timing;
use crate::analysis::code::source::why_no_source;
use crate::analysis::lines::flow;
use crate::analysis::waves::filter::{Pick, WaveFilter};
use crate::analysis::waves::shaders::ShaderKey;
use crate::session::Start;
use crate::tui::action::{Action, Direction, Motion};
use crate::tui::naming::instruction_at;
use crate::tui::query::Query;
use crate::tui::text;
use crate::tui::view::{Context, Jump};

impl Timing {
    pub(super) fn act_in_listing(&mut self, action: Action, cx: &mut Context) -> bool {
        let session = cx.session.clone();
        if action == Action::Back {
            return self.close_something();
        }
        let Some(listing) = self.position.listing(&session.program) else { return false };
        let position = &mut self.position;
        match action {
            Action::Move(motion) => self.move_cursor(motion, cx),
            Action::Hottest => self.step_by_heat(None, cx),
            Action::ByHeat(direction) => self.step_by_heat(Some(direction), cx),
            Action::Iteration(direction) => self.step_iteration(direction, cx),
            Action::Open => self.follow(cx),
            Action::Causes => self.next_links(cx),
            Action::Registers => {
                (self.with_registers, position.heat) = (!self.with_registers, None)
            }
            Action::Source => self.toggle_source(cx),
            Action::Fold => position.toggle_fold(listing),
            Action::FoldAll => position.toggle_all_folds(listing),
            Action::SelectRange => position.anchor = position.anchor.xor(Some(position.row)),
            Action::HighlightRegister => {
                position.next_register(listing);
                cx.say(match position.register {
                    Some(register) => format!(
                        "{register} is marked; n and N visit its uses, * takes the next operand"
                    ),
                    None => "No register is marked".into(),
                });
            }
            Action::Match(direction) if position.register.is_some() => {
                let uses =
                    |index: usize| !position.highlighted(&listing.instructions()[index]).is_empty();
                if let Some(index) = direction.find(position.row.index, listing.len(), uses) {
                    self.reveal_index(index, cx);
                }
            }
            _ => return false,
        }
        if matches!(action, Action::Fold | Action::FoldAll | Action::SelectRange) {
            self.position.links = None;
        }
        // The details follow the cursor, so they can stay while it leaps.
        let leaps = matches!(action, Action::Hottest | Action::ByHeat(_) | Action::Iteration(_));
        if !(leaps && self.arrangement.focus == Focus::Details) {
            self.arrangement.focus = Focus::Listing;
        }
        true
    }

    /// False if nothing is open, so that Esc goes back.
    fn close_something(&mut self) -> bool {
        let position = &mut self.position;
        position.links.take().is_some()
            || position.anchor.take().is_some()
            || position.register.take().is_some()
            || position.iteration.take().is_some()
    }

    fn reveal_index(&mut self, index: usize, cx: &Context) {
        if let Some(function) = self.position.function {
            self.position.reveal(&cx.session.program, cx.session.program.line(function, index));
        }
    }

    /// A move that Esc undoes.
    fn leap(&mut self, line: Line, cx: &mut Context) {
        cx.remember(self.saved());
        self.position.reveal(&cx.session.program, line);
    }

    pub(super) fn move_cursor(&mut self, motion: Motion, cx: &Context) {
        if let Some((kind, row)) = self.position.links {
            let len = self.scene(cx).map_or(0, |scene| kind.entries(&scene).len());
            self.position.links =
                Some((kind, motion.apply(row, len, self.drawn.links.height.into())));
            return;
        }
        let (rows, here) = (&self.outline.rows, self.outline.position(self.position.row));
        let row = rows.get(motion.apply(here, rows.len(), self.drawn.rows.height.into()));
        self.position.row = row.copied().unwrap_or(self.position.row);
    }

    pub(super) fn click(&mut self, at: Cell, cx: &Context) {
        let (drawn, position) = (&self.drawn, &mut self.position);
        if let Some(index) =
            self.source.instruction_at(at).filter(|_| drawn.panes.source.contains(at))
        {
            self.reveal_index(index, cx);
        } else if drawn.rows.contains(at) {
            let row = self.outline.rows.get(position.top + usize::from(at.y - drawn.rows.y));
            (position.row, position.links) = (row.copied().unwrap_or(position.row), None);
        } else if let Some((_, row)) = position.links.as_mut().filter(|_| drawn.links.contains(at))
        {
            *row = (drawn.first_link + usize::from(at.y - drawn.links.y))
                .min(drawn.link_count.saturating_sub(1));
        }
    }

    /// The lines that `H` and Tab visit, in order.
    fn ranking(&self, cx: &Context) -> Vec<Line> {
        let Some(scene) = self.scene(cx) else { return Vec::new() };
        let mut lines = match (&scene.results.liveness, scene.measured()) {
            (Some(liveness), _) if self.with_registers => {
                liveness.peaks().into_iter().map(|index| scene.line(index)).collect()
            }
            (_, Some(measured)) => measured.ranking(cx.selection.metric).to_vec(),
            _ => Vec::new(),
        };
        if let Some(filter) = &self.position.filter {
            lines.retain(|&line| scene.instruction(line).is_some_and(|text| filter.matches(&text)));
        }
        lines
    }

    /// With no direction, to the hottest.
    fn step_by_heat(&mut self, direction: Option<Direction>, cx: &mut Context) {
        let lines = self.ranking(cx);
        let here =
            self.position.line(&cx.session.program).filter(|here| lines.first() == Some(here));
        let from = direction.and(self.position.heat.or(here));
        let Some(line) = direction.unwrap_or(Direction::Next).neighbour(&lines, from) else {
            return cx.complain(match &self.untimed {
                _ if self.with_registers => "No line here has live vector registers".into(),
                Some(_) => {
                    "There is no timing to rank by; with r, H and Tab visit register peaks".into()
                }
                None => format!("No line here has any {} cycles", cx.selection.metric.title()),
            });
        };
        self.position.reveal(&cx.session.program, line);
        self.position.heat = Some(line);
    }

    /// Past the first and the last comes the whole wave. Of a set of waves it takes the median one.
    fn step_iteration(&mut self, direction: Direction, cx: &mut Context) {
        let (program, trace) = (&cx.session.program, &cx.session.trace);
        let waves = cx.selection.waves(&cx.session);
        let median = || WaveFilter { event: None, pick: Pick::Median }.apply(trace, &waves).pop();
        let wave = if let [wave] = waves[..] { Some(wave) } else { median() };
        let Some((wave, here)) = wave.zip(self.position.line(program)) else {
            return cx.complain("There is no wave to step through");
        };
        let current = self.position.iteration.as_ref();
        let line = current.map_or(here, |iteration| iteration.line);
        let all = flow::iterations(program, trace, wave, line);
        if all.is_empty() {
            return cx.complain(format!("This line is in no loop that wave {wave} ran"));
        }
        let step = direction.wrap(Some(current.map_or(0, |it| it.number + 1)), all.len() + 1);
        let iteration = |number: usize| Iteration {
            wave,
            number,
            count: all.len(),
            records: all[number].clone(),
            line,
        };
        let iteration = step.and_then(|step| step.checked_sub(1)).map(iteration);
        if waves.len() > 1 {
            cx.remember(self.saved());
            cx.selection.pick = Pick::One(wave);
            cx.say(format!(
                "Trips of wave {wave}, the median of {}",
                text::count(waves.len() as u64, "wave")
            ));
            self.seen = Some((wave_set(&cx.selection), cx.selection.line));
        }
        self.position.iteration = iteration;
    }

    /// Opens the cursor's first list of links, then its next, and then none.
    fn next_links(&mut self, cx: &mut Context) {
        let current = self.position.links.map(|(kind, _)| kind);
        let Some(scene) = self.scene(cx) else { return };
        let next = LinkKind::after(current, &scene);
        if current.or(next).is_none() {
            cx.complain(match scene.figures(self.position.row.index) {
                _ if self.position.row.is_label => "No branch leads to this block",
                Some(_) => "This line waited for no operation, and reads no register",
                None => "This line has no timed record, so there is nothing to trace",
            });
        }
        (self.position.links, self.position.anchor) = (next.map(|kind| (kind, 0)), None);
    }

    fn follow(&mut self, cx: &mut Context) {
        let Some(scene) = self.scene(cx) else { return };
        let (row, listing) = (self.position.row, scene.listing);
        let block = listing.block_of(row.index);
        let line = match (self.position.links, listing.branch_target(row.index)) {
            (Some((kind, entry)), _) => kind.entries(&scene).get(entry).map(|entry| entry.line),
            _ if row.is_label && self.position.folded.contains(&block) => {
                std::sync::Arc::make_mut(&mut self.position.folded).remove(&block);
                return;
            }
            (None, Some(target)) if !row.is_label => Some(scene.line(target)),
            _ => match &LinkKind::Targets.entries(&scene)[..] {
                [only] => Some(only.line),
                _ => return self.next_links(cx),
            },
        };
        // What held a unit may be another shader's instruction.
        let is_foreign =
            |line: &Line| scene.measured().is_some_and(|it| it.figures.line(*line).is_none());
        let foreign =
            line.filter(|line| self.position.lists(LinkKind::Holders) && is_foreign(line));
        if let Some((line, (function, _))) =
            foreign.and_then(|it| Some((it, cx.session.program.resolve(it)?)))
        {
            return cx.jump(Jump::Line { shader: ShaderKey::Code(function), line, wave: None });
        }
        match line.filter(|line| !line.is_none()) {
            Some(line) => self.leap(line, cx),
            None => cx.complain("There is no recorded line to go to"),
        }
    }

    fn toggle_source(&mut self, cx: &mut Context) {
        let why = match self.position.function {
            Some(function) => why_no_source(&cx.session.program, function),
            None => Some("the capture lacks this code; --shader-dump may have it".into()),
        };
        let has_text = !cx.options.compiled_from.is_empty();
        if let Some(why) = why.filter(|_| !self.arrangement.with_source && !has_text) {
            return cx.complain(format!("No source: {why}"));
        }
        self.arrangement.with_source = !self.arrangement.with_source;
        if self.arrangement.with_source && !layout::has_room_for_source(self.drawn.area) {
            cx.complain("The source needs a screen of 80 columns");
        }
    }

    /// Finds instructions and labels, in folded blocks too.
    pub(super) fn search_listing(
        &mut self,
        query: &Query,
        direction: Direction,
        cx: &Context,
    ) -> bool {
        let Some(listing) = self.position.listing(&cx.session.program) else { return false };
        let matches = |index: usize| {
            let (text, block) = (instruction_at(listing, index), listing.block_of(index));
            let is_labelled = || {
                listing.blocks()[block].range.start == index
                    && query.matches(listing.block_label(block))
            };
            let passes = self.position.filter.as_ref().is_none_or(|filter| filter.matches(&text));
            passes && (query.matches(&text) || is_labelled())
        };
        let Some(index) = direction.find(self.position.row.index, listing.len(), matches) else {
            return false;
        };
        self.reveal_index(index, cx);
        (self.position.register, self.arrangement.focus) = (None, Focus::Listing);
        true
    }

    pub(super) fn filter_listing(&mut self, query: Option<Query>, cx: &mut Context) -> bool {
        let Some(listing) = self.position.listing(&cx.session.program) else { return false };
        if let Some(query) = &query {
            let here = self.position.row.index;
            let mut from_here = (here..listing.len()).chain(0..here);
            let found = from_here.find(|&index| query.matches(instruction_at(listing, index)));
            let Some(index) = found else {
                cx.complain(format!("No line holds \"{}\"", query.text()));
                return true;
            };
            cx.remember(self.saved());
            self.position.row = Row::instruction(index);
        }
        (self.position.filter, self.position.links, self.position.has_leapt) = (query, None, true);
        self.arrangement.focus = Focus::Listing;
        true
    }

    /// `:120`, `:BB3`, `:+0x40` or `:0x1a40`. False if the command is none of these.
    pub(super) fn go_to(&mut self, command: &str, cx: &mut Context) -> bool {
        let (session, command) = (cx.session.clone(), command.to_ascii_lowercase());
        let hex = |prefix| u64::from_str_radix(command.strip_prefix(prefix)?, 16).ok();
        let Some((function, listing)) =
            self.position.function.zip(self.position.listing(&session.program))
        else {
            return false;
        };
        let at_offset = |offset: u64| listing.index_at(offset.try_into().ok()?);
        let index = if let Some(offset) = hex("+0x") {
            at_offset(offset)
        } else if let Some(address) = hex("0x") {
            let offset = address.checked_sub(listing.address(0).get());
            let index = offset.and_then(at_offset);
            if index.is_none() && self.go_elsewhere(GpuAddress::new(address), cx) {
                return true;
            }
            index.or_else(|| at_offset(address))
        } else if let Some(Ok(block)) = command.strip_prefix("bb").map(str::parse::<usize>) {
            listing.blocks().get(block).map(|block| block.range.start)
        } else if let Ok(number) = command.parse::<usize>() {
            Some(number.min(listing.len() - 1))
        } else {
            return false;
        };
        match index {
            Some(index) => {
                self.leap(session.program.line(function, index), cx);
                self.arrangement.focus = Focus::Listing;
            }
            None => cx.complain(format!("No instruction starts at {command}")),
        }
        true
    }

    /// To an address in another shader or function. False if no instruction starts there.
    fn go_elsewhere(&mut self, pc: GpuAddress, cx: &mut Context) -> bool {
        let mut selection = cx.selection.clone();
        let is_found =
            selection.go_to(&cx.whole, &Start { pc: Some(pc), ..Start::default() }).is_ok();
        if is_found {
            cx.remember(self.saved());
            (cx.selection, self.arrangement.focus) = (selection, Focus::Listing);
        }
        is_found
    }
}
