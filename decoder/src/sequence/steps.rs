//! Code as the walk needs it: a step for each instruction that can make a record.

use std::sync::OnceLock;

use super::emissions::{Emissions, SetId};
use crate::code::{FunctionId, Line, Program};
use crate::isa::Class;
use crate::sqtt::draws::Spot;
use crate::sqtt::kinds::Kinds;

#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    /// [`Line::NONE`] for the step past the end, which takes no record.
    pub line: Line,
    /// The step that a branch leads to, unless that is outside the function.
    pub target: Option<std::num::NonZeroU32>,
    pub set: SetId,
}

impl Step {
    pub fn target(self) -> Option<usize> {
        self.target.map(|target| target.get() as usize - 1)
    }
}

/// A program's steps, each function's made when a wave first reaches it.
pub(crate) struct Code<'a> {
    pub(super) program: &'a Program,
    pub(super) kinds: &'a Kinds,
    pub(super) emissions: Emissions,
    functions: Vec<OnceLock<Box<[Step]>>>,
    pub(super) openings: OnceLock<Vec<super::search::Opening>>,
}

impl<'a> Code<'a> {
    pub fn new(
        program: &'a Program,
        kinds: &'a Kinds,
        rules: &[crate::Rule],
        hides_barrier_waits: bool,
    ) -> Self {
        let emissions = Emissions::new(kinds, rules, hides_barrier_waits);
        let functions = program.functions().iter().map(|_| OnceLock::new()).collect();
        Self { program, kinds, emissions, functions, openings: OnceLock::new() }
    }

    pub(super) fn steps(&self, function: FunctionId) -> &[Step] {
        self.functions[function.index()].get_or_init(|| self.make_steps(function))
    }

    /// A function's steps and the first at or after a spot. `None` if no instruction starts there.
    pub(super) fn enter(&self, spot: Spot) -> Option<(&[Step], usize)> {
        let steps = self.steps(spot.function);
        if spot.offset == 0 {
            return Some((steps, 0));
        }
        let index = self.program.listing(spot.function).index_at(spot.offset)?;
        Some((steps, first_from(steps, self.program.line(spot.function, index))))
    }

    fn make_steps(&self, function: FunctionId) -> Box<[Step]> {
        let listing = self.program.listing(function);
        let (mut steps, mut branches) = (Vec::with_capacity(listing.len() + 1), Vec::new());
        for (index, instruction) in listing.instructions().iter().enumerate() {
            let (set, line) = (self.emissions.of(instruction), self.program.line(function, index));
            if self.emissions.set(set).is_invisible() {
                continue;
            }
            branches.extend(listing.branch_target(index).map(|target| (steps.len(), target)));
            steps.push(Step { line, target: None, set });
            let second =
                self.emissions.after_barrier.filter(|_| instruction.class() == Class::Barrier);
            steps.extend(second.map(|set| Step { line, target: None, set }));
        }
        steps.push(Step { line: Line::NONE, target: None, set: Class::Unknown as SetId });
        for (step, target) in branches {
            let first = first_from(&steps, self.program.line(function, target));
            steps[step].target = std::num::NonZeroU32::new(first as u32 + 1);
        }
        steps.into()
    }
}

fn first_from(steps: &[Step], line: Line) -> usize {
    steps.partition_point(|step| step.line < line)
}
