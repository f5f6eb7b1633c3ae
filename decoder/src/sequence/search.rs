//! The last resort: which of all recorded shaders fit a wave.

use std::collections::{HashMap, HashSet};

use super::path::Start;
use super::steps::{Code, OPENING, Opening};
use super::tokens::WaveTokens;
use super::walk::Walker;
use crate::code::FunctionId;
use crate::sqtt::draws::{CodeOffset, EntryPoint};
use crate::sqtt::kinds::pseudo;
use crate::{HwStage, PerStage};

/// Steps that a capture's searches may take, besides [`STEPS_PER_RECORD`] for each of its records.
const SPARE_STEPS: u64 = 200_000_000;
const STEPS_PER_RECORD: u64 = 64;
/// Decoding an instruction takes about as long as this many steps.
const DECODING_STEPS: u64 = 64;

/// The searches of one stream. Its budget is its own, so results do not depend on other threads.
pub(super) struct Search {
    budget: u64,
    decoded: HashSet<usize>,
    /// Indices of the openings that fit, by a hash of the records before the first jump.
    known: HashMap<(u128, bool), Vec<usize>>,
}

impl Search {
    /// `streams` is how many share the capture's budget, and `records` are this stream's.
    pub fn new(streams: usize, records: u64) -> Self {
        let budget = SPARE_STEPS / streams.max(1) as u64 + STEPS_PER_RECORD * records;
        Self { budget, decoded: HashSet::new(), known: HashMap::new() }
    }

    /// Each shader that fits up to the wave's first jump, or `None` once the budget is spent.
    pub fn run(&mut self, walker: &mut Walker, tokens: WaveTokens) -> Option<Vec<FunctionId>> {
        let (code, tokens) = (walker.code, tokens.before_first_jump());
        let openings = code.openings();
        // Only a rule for second tokens makes the wave's size matter.
        let size = if code.emissions.has_second_tokens() { tokens.wave_size.lanes() } else { 0 };
        let key = (xxhash_rust::xxh3::xxh3_128_with_seed(tokens.kinds, size.into()), tokens.ends);
        if !self.known.contains_key(&key) {
            self.spend(openings.len() as u64)?;
            let mut fitting = Vec::new();
            for (index, opening) in
                openings.iter().enumerate().filter(|(_, it)| admits(it, code, tokens.kinds))
            {
                let first = opening.copies[0];
                if self.decoded.insert(index) {
                    self.spend(u64::from(code.program.function(first).size / 4) * DECODING_STEPS)?;
                }
                let (start, before) = (Start::of(code, first), walker.spent);
                fitting.extend(walker.follow(&start, tokens).is_ok().then_some(index));
                self.spend(walker.spent - before + OPENING as u64)?;
            }
            self.known.insert(key, fitting);
        }
        let copies = self.known[&key].iter().flat_map(|&index| &openings[index].copies);
        // Two of each stage are enough to tell one candidate from several.
        let mut seen = PerStage::all(0);
        let wanted = |id: &FunctionId| {
            let stage = code.program.function(*id).hw_stage.unwrap_or(HwStage::Ps);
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

fn admits(opening: &Opening, code: &Code, kinds: &[u8]) -> bool {
    let kinds = kinds.iter().filter(|&&kind| kind != pseudo::CONTEXT);
    opening.sets.iter().zip(kinds).all(|(&set, &kind)| code.emissions.set(set).accepts(kind))
}

impl Start {
    /// At the first instruction of a shader.
    pub fn of(code: &Code, shader: FunctionId) -> Self {
        let address = Some(code.program.function(shader).address);
        let location = Some(CodeOffset::start(shader));
        Self { entry: EntryPoint { address, location, ..EntryPoint::default() }, pipeline: None }
    }
}
