//! Replays one wave's counters along its executed path.

use rgp_decoder::Generation;
use rgp_decoder::code::{Listing, Program};
use rgp_decoder::isa::{Class, Counter, Operation};
use rgp_decoder::trace::{Record, Token, Trace};
use smallvec::SmallVec;

use super::queue::{Pending, Queue};
use crate::analysis::code::per_line::PerLine;
use crate::cancel;

/// What an instruction does to the counters.
struct Effect {
    class: Class,
    raises: SmallVec<[(Counter, Operation); 4]>,
    waits: SmallVec<[(Counter, u8); 4]>,
}

impl Effect {
    /// `None` for the many that do nothing.
    fn of(listing: &Listing, index: usize) -> Option<Box<Self>> {
        let instruction = &listing.instructions()[index];
        // Most instructions are arithmetic, and asking what they raise would take most of the time.
        if matches!(instruction.class(), Class::Valu | Class::Branch) {
            return None;
        }
        let (raises, waits) = (instruction.raises().collect(), instruction.waits().collect());
        let effect = Self { class: instruction.class(), raises, waits };
        let matters =
            effect.class == Class::Wait || !effect.raises.is_empty() || !effect.waits.is_empty();
        matters.then(|| Box::new(effect))
    }

    /// With no active lane, the hardware passes over an instruction and raises nothing.
    fn was_skipped(&self, token: Token) -> bool {
        let may_be_immediate = [Class::Message, Class::CacheControl, Class::BarrierSignal];
        token == Token::Immediate && !may_be_immediate.contains(&self.class)
    }
}

/// One execution of a wait.
pub struct Waiting<'a> {
    /// Index into the wave's records.
    pub record: usize,
    pub cycles: u32,
    /// Oldest first. Empty if nothing was outstanding.
    pub causes: &'a [Pending],
    /// The causes finish in no fixed order, or some may have finished long before.
    pub uncertain: bool,
}

impl Waiting<'_> {
    /// Equal shares in whole cycles. The youngest causes get what does not divide.
    pub fn charges(&self) -> impl Iterator<Item = (&Pending, u32)> {
        let count = self.causes.len() as u32;
        let share = move |age| self.cycles / count + u32::from(age < self.cycles % count);
        self.causes.iter().rev().zip((0..count).map(share))
    }
}

pub struct Replayer<'a> {
    effects: PerLine<'a, Option<Box<Effect>>>,
    generation: Option<Generation>,
}

impl<'a> Replayer<'a> {
    pub fn new(program: &'a Program, trace: &Trace) -> Self {
        Self { effects: PerLine::new(program, Effect::of), generation: trace.generation }
    }

    /// Replaces `blamed` with the waiting that is charged to each record.
    pub fn charge(&self, records: &[Record], blamed: &mut Vec<u32>) {
        blamed.clear();
        blamed.resize(records.len(), 0);
        let mut add =
            |record: usize, cycles| blamed[record] = blamed[record].saturating_add(cycles);
        self.replay(records, |waiting| {
            if waiting.causes.is_empty() {
                add(waiting.record, waiting.cycles);
            }
            waiting.charges().for_each(|(cause, cycles)| add(cause.record, cycles));
        });
    }

    pub fn replay(&self, records: &[Record], mut visit: impl FnMut(Waiting)) {
        cancel::check();
        let mut effects = self.effects.cursor();
        let mut queues: [Queue; Counter::ALL.len()] = Default::default();
        let (mut causes, mut last_wait) = (Vec::new(), None);
        for (index, record) in records.iter().enumerate() {
            let pending = |operation, doubtful| Pending { record: index, operation, doubtful };
            let Some(effect) = effects.get(record.line) else {
                if let Some((counter, operation)) = self.guess(record.token) {
                    queues[counter as usize].push(pending(operation, true));
                }
                continue;
            };
            let Some(effect) = effect else { continue };

            causes.clear();
            let (mut counters, mut is_ordered) = (0, true);
            for &(counter, allowed) in &effect.waits {
                let before = causes.len();
                is_ordered &= queues[counter as usize].wait(allowed.into(), &mut causes);
                counters += usize::from(causes.len() > before);
            }
            if effect.class == Class::Wait || !causes.is_empty() {
                causes.sort_by_key(|cause| cause.record);
                causes.dedup_by_key(|cause| cause.record);
                let uncertain = causes.iter().any(|cause| cause.doubtful)
                    || causes.len() > 1 && (counters > 1 || !is_ordered);
                let cycles = if effect.class == Class::Wait {
                    let follows_wait = last_wait.replace(index).is_some_and(|at| at + 1 == index);
                    self.waited(record, records.get(index + 1), follows_wait)
                } else {
                    // `v_interp` has its wait built in, which holds the wave before it issues.
                    record.idle.saturating_add(record.stall)
                };
                visit(Waiting { record: index, cycles, causes: &causes, uncertain });
            }
            if !effect.was_skipped(record.token) {
                for &(counter, operation) in &effect.raises {
                    queues[counter as usize].push(pending(operation, false));
                }
            }
        }
    }

    /// gfx10 emits a wait's token when the waiting starts, so the waiting shows on the next record:
    /// as its stall if that is an immediate, and otherwise as idle time.
    fn waited(&self, wait: &Record, next: Option<&Record>, follows_wait: bool) -> u32 {
        if !matches!(self.generation, Some(Generation::Gfx10_1 | Generation::Gfx10_3)) {
            return wait.stall;
        }
        let after = next.map_or(0, |next| match next.token {
            Token::Immediate | Token::Barrier => next.stall,
            _ => next.idle,
        });
        after.saturating_add(if follows_wait { 0 } else { wait.stall })
    }

    /// What a record with no code probably raised. A vertex prolog's loads are waited for later.
    fn guess(&self, token: Token) -> Option<(Counter, Operation)> {
        let (split, shared, operation) = match token {
            Token::Vmem => (Counter::Load, Counter::Vm, Operation::VectorLoad),
            Token::Smem => (Counter::Km, Counter::Lgkm, Operation::ScalarLoad),
            Token::Lds => (Counter::Ds, Counter::Lgkm, Operation::Lds),
            _ => return None,
        };
        Some((if self.generation >= Some(Generation::Gfx12) { split } else { shared }, operation))
    }
}
