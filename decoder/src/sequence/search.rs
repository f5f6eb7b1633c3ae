//! The last resort: which of all recorded shaders fit a wave.

use std::collections::{HashMap, HashSet};

use super::emissions::{Match, SetId, Silence};
use super::path::Trail;
use super::steps::Code;
use super::walk::Walker;
use crate::code::FunctionId;
use crate::isa::{self, Class};
use crate::sqtt::draws::{Entry, Spot};
use crate::sqtt::kinds::pseudo;

/// Instructions at a shader's start that rule most out before any is decoded whole.
const OPENING: usize = 24;
/// Steps that a capture's searches may take, besides [`STEPS_PER_RECORD`] for each of its records.
const SPARE_STEPS: u64 = 200_000_000;
const STEPS_PER_RECORD: u64 = 64;
/// Decoding an instruction takes about as long as this many steps.
const DECODING_STEPS: u64 = 64;

/// The shaders that have one code, and how it starts.
pub(super) struct Opening {
    copies: Vec<FunctionId>,
    sets: Vec<SetId>,
}

impl Opening {
    fn all(code: &Code) -> Vec<Self> {
        let (mut openings, mut by_hash) = (Vec::<Self>::new(), HashMap::new());
        for (id, function) in code.program.shaders().filter(|(_, function)| function.placed) {
            let index = *by_hash.entry(function.code_hash).or_insert(openings.len());
            if index == openings.len() {
                openings.push(Self { copies: Vec::new(), sets: Self::read(code, id) });
            }
            openings[index].copies.push(id);
        }
        openings
    }

    /// Stops where the walk would have a choice.
    fn read(code: &Code, id: FunctionId) -> Vec<SetId> {
        let function = code.program.function(id);
        let (mut rest, mut sets) = (function.code(), Vec::new());
        for _ in 0..OPENING {
            let instruction = isa::decode(function.target, function.wave_size, rest);
            rest = rest.get(instruction.size() as usize..).unwrap_or_default();
            let id = code.emissions.of(&instruction);
            let set = code.emissions.set(id);
            if !set.is_invisible() {
                sets.extend((set.silence == Silence::Never).then_some(id));
                let steers =
                    matches!(set.class, Class::Branch | Class::Jump | Class::End | Class::Barrier);
                if steers || set.silence != Silence::Never {
                    break;
                }
            }
        }
        sets
    }

    fn admits(&self, code: &Code, kinds: &[u8]) -> bool {
        let kinds = kinds.iter().filter(|&&kind| kind != pseudo::CONTEXT);
        let mut pairs = self.sets.iter().zip(kinds);
        pairs.all(|(&set, &kind)| code.emissions.set(set).matches[usize::from(kind)] != Match::No)
    }
}

/// The searches of one stream. Its budget is its own, so results do not depend on other threads.
pub(super) struct Search {
    budget: u64,
    decoded: HashSet<usize>,
    /// Indices of the openings that fit, by a hash of the records before the first jump.
    known: HashMap<(u128, bool), Vec<usize>>,
}

impl Search {
    pub fn new(streams: usize, records: u64) -> Self {
        let budget = SPARE_STEPS / streams.max(1) as u64 + STEPS_PER_RECORD * records;
        Self { budget, decoded: HashSet::new(), known: HashMap::new() }
    }

    /// Each shader whose start fits, or `None` once the budget is spent.
    pub fn run(&mut self, walker: &mut Walker, trail: Trail) -> Option<Vec<FunctionId>> {
        let code = walker.code;
        let openings = code.openings.get_or_init(|| Opening::all(code));
        let first_jump = trail.anchors.first().map(|anchor| anchor.record as usize);
        let kinds = &trail.kinds[..first_jump.unwrap_or(usize::MAX).min(trail.kinds.len())];
        let ends = trail.ends && first_jump.is_none();
        let trail = Trail { kinds, anchors: &[], ends, pattern: None };
        let key = (xxhash_rust::xxh3::xxh3_128(kinds), trail.ends);
        if !self.known.contains_key(&key) {
            self.spend(openings.len() as u64)?;
            let mut fitting = Vec::new();
            for (index, opening) in
                openings.iter().enumerate().filter(|(_, it)| it.admits(code, kinds))
            {
                let first = opening.copies[0];
                if self.decoded.insert(index) {
                    self.spend(u64::from(code.program.function(first).size / 4) * DECODING_STEPS)?;
                }
                let (entry, before) =
                    (Entry { spot: Some(Spot::start(first)), ..Entry::default() }, walker.spent);
                fitting.extend(walker.follow(&entry, None, trail).is_ok().then_some(index));
                self.spend(walker.spent - before + OPENING as u64)?;
            }
            self.known.insert(key, fitting);
        }
        let copies = self.known[&key].iter().flat_map(|&index| &openings[index].copies);
        // Two of each stage are enough to tell one candidate from several.
        let mut seen = [0; 5];
        let wanted = |id: &FunctionId| {
            let stage = code.program.function(*id).hw_stage.map_or(0, |stage| stage as usize);
            seen[stage] += 1;
            seen[stage] <= 2
        };
        Some(copies.copied().filter(wanted).collect())
    }

    fn spend(&mut self, steps: u64) -> Option<()> {
        let left = self.budget.checked_sub(steps);
        self.budget = left.unwrap_or(0);
        left.map(drop)
    }
}
