//! Code as the walk needs it: a step for each token that an instruction can emit.

use std::num::NonZeroU32;
use std::sync::OnceLock;

use super::emissions::{Emissions, Role, SetId, Silence, steers};
use super::rules::Rules;
use crate::code::{FunctionId, Line, Program};
use crate::isa::{self, Class, Flow, Instruction};
use crate::sqtt::draws::CodeOffset;
use crate::sqtt::kinds::Kinds;

/// Instructions at a shader's start that rule most shaders out before any is decoded whole.
pub(super) const OPENING: usize = 24;

#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    /// [`Line::NONE`] for the step past the end, which takes no record.
    pub line: Line,
    /// One more than the index of the step that a branch leads to, unless that is outside the function.
    target: Option<NonZeroU32>,
    pub set: SetId,
    /// It is a branch with no condition.
    pub always_taken: bool,
}

impl Step {
    fn new(line: Line, set: SetId) -> Self {
        Self { line, target: None, set, always_taken: false }
    }

    fn leading_to(self, index: usize) -> Self {
        Self { target: NonZeroU32::new(index as u32 + 1), ..self }
    }
}

/// A step, among those of its function.
#[derive(Clone, Copy)]
pub(super) struct Position<'a> {
    pub steps: &'a [Step],
    pub index: usize,
}

impl Position<'_> {
    #[inline]
    pub fn step(self) -> Step {
        self.steps[self.index]
    }

    /// The step past the end has no next one.
    pub fn ahead(self, steps: usize) -> Self {
        Self { index: self.index + steps, ..self }
    }

    /// Equal only for the same step of the same function. It rises within a function.
    #[inline]
    pub fn id(self) -> (Line, usize) {
        (self.steps[0].line, self.index)
    }
}

/// The shaders that have one code, and the sets of its first steps.
pub(super) struct Opening {
    pub copies: Vec<FunctionId>,
    pub sets: Vec<SetId>,
}

/// A program's steps under some rules. Each function's are made when a wave first reaches it.
pub(crate) struct Code<'a> {
    pub(super) program: &'a Program,
    pub(super) kinds: &'a Kinds,
    pub(super) rules: Rules<'a>,
    pub(super) hides_barrier_waits: bool,
    pub(super) emissions: Emissions,
    functions: Vec<OnceLock<Box<[Step]>>>,
    openings: OnceLock<Vec<Opening>>,
}

impl<'a> Code<'a> {
    pub fn new(
        program: &'a Program,
        kinds: &'a Kinds,
        rules: Rules<'a>,
        hides_barrier_waits: bool,
    ) -> Self {
        Self {
            program,
            kinds,
            rules,
            hides_barrier_waits,
            emissions: Emissions::new(kinds, rules, hides_barrier_waits),
            functions: program.functions().iter().map(|_| OnceLock::new()).collect(),
            openings: OnceLock::new(),
        }
    }

    /// The first step at or after a location. `None` if no instruction starts there.
    pub(super) fn enter(&self, location: CodeOffset) -> Option<Position<'_>> {
        let CodeOffset { function, offset } = location;
        let steps = self.functions[function.index()].get_or_init(|| self.make_steps(function));
        if offset == 0 {
            return Some(Position { steps, index: 0 });
        }
        let line = self.program.line(function, self.program.listing(function).index_at(offset)?);
        Some(Position { steps, index: first_from(steps, line) })
    }

    /// Where a branch goes if it is taken. `None` if no recorded instruction is there.
    #[inline]
    pub(super) fn taken<'b>(&'b self, branch: Position<'b>) -> Option<Position<'b>> {
        match branch.step().target {
            Some(target) => Some(Position { index: target.get() as usize - 1, ..branch }),
            None => self.enter(self.direct_target(branch.step().line)?),
        }
    }

    /// Where a branch or a call leads, if its own words say.
    #[cold]
    pub(super) fn direct_target(&self, line: Line) -> Option<CodeOffset> {
        let program = self.program;
        let (function, index) = program.resolve(line)?;
        let listing = program.listing(function);
        let (Flow::Branch { offset, .. } | Flow::Call { offset: Some(offset) }) =
            listing.instructions()[index].flow()
        else {
            return None;
        };
        let (address, object) =
            (listing.address(index).offset(offset.into()), program.function(function).object);
        let target = program.covering(address).find(|&id| program.function(id).object == object)?;
        Some(CodeOffset::at(program, target, address.get()))
    }

    pub(super) fn instruction(&self, line: Line) -> Option<&'a Instruction> {
        let (function, index) = self.program.resolve(line)?;
        self.program.listing(function).instructions().get(index)
    }

    fn make_steps(&self, function: FunctionId) -> Box<[Step]> {
        let (listing, emissions) = (self.program.listing(function), &self.emissions);
        let (mut steps, mut branches) = (Vec::with_capacity(listing.len() + 1), Vec::new());
        for (index, instruction) in listing.instructions().iter().enumerate() {
            let line = self.program.line(function, index);
            let mut first = Step::new(line, emissions.of(instruction));
            let second = emissions.second_of(instruction).map(|set| Step::new(line, set));
            let class = emissions.set(first.set).class;
            if class == Class::Branch {
                first.always_taken =
                    matches!(instruction.flow(), Flow::Branch { conditional: false, .. });
                if let Some(second) = second {
                    // The second token comes whichever way the branch goes, so each way has a step
                    // for it, and then a link to the next instruction or to the target.
                    let link = Step { always_taken: true, ..Step::new(line, emissions.link) };
                    let (taken, next) = (steps.len() + 3, steps.len() + 5);
                    steps.extend([first.leading_to(taken), second, link.leading_to(next), second]);
                    first = link;
                }
                branches.extend(listing.branch_target(index).map(|target| (steps.len(), target)));
                steps.push(first);
                continue;
            }
            steps.extend((!emissions.set(first.set).is_invisible()).then_some(first));
            steps.extend(second);
            let after_barrier = emissions.after_barrier.filter(|_| class == Class::Barrier);
            steps.extend(after_barrier.map(|set| Step::new(line, set)));
        }
        steps.push(Step::new(Line::NONE, Class::Unknown as SetId));
        for (step, target) in branches {
            let first = first_from(&steps, self.program.line(function, target));
            steps[step] = steps[step].leading_to(first);
        }
        steps.into()
    }

    /// Those of all recorded shaders. Only a search needs them.
    pub(super) fn openings(&self) -> &[Opening] {
        self.openings.get_or_init(|| {
            let (mut openings, mut by_hash) = (Vec::new(), foldhash::HashMap::default());
            for (id, function) in self.program.shaders().filter(|(_, function)| function.placed) {
                let index = *by_hash.entry(function.code_hash).or_insert(openings.len());
                if index == openings.len() {
                    openings.push(Opening { copies: Vec::new(), sets: self.opening_sets(id) });
                }
                openings[index].copies.push(id);
            }
            openings
        })
    }

    /// Stops where the walk would have a choice.
    fn opening_sets(&self, id: FunctionId) -> Vec<SetId> {
        let function = self.program.function(id);
        let (mut rest, mut sets) = (function.code(), Vec::new());
        for _ in 0..OPENING {
            let instruction = isa::decode(function.target, function.wave_size, rest);
            rest = rest.get(instruction.size() as usize..).unwrap_or_default();
            let id = self.emissions.of(&instruction);
            let set = self.emissions.set(id);
            debug_assert_eq!(set.role, Role::First);
            let is_certain = set.silence == Silence::Never;
            sets.extend(is_certain.then_some(id));
            let has_choice = !is_certain || steers(set.class) || set.class == Class::Barrier;
            if has_choice && !set.is_invisible() || self.emissions.second_of(&instruction).is_some()
            {
                break;
            }
        }
        sets
    }
}

fn first_from(steps: &[Step], line: Line) -> usize {
    steps.partition_point(|step| step.line < line)
}
