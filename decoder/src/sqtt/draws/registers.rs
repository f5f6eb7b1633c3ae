//! The registers that say where each stage's waves start.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use crate::code::{FunctionId, Program};
use crate::sqtt::command_token::{CommandToken, EntryRegisters, LoggedToken, QueueId};
use crate::sqtt::rocm::LoadedObjects;
use crate::trace::{Evidence, Observation};
use crate::{Generation, GpuAddress, HwStage, PerStage};

/// The low 40 bits of the address that a low entry register holds.
fn low_address(value: u32) -> u64 {
    u64::from(value) << 8
}

/// The top 8 bits of the address that a high entry register holds.
fn high_address(value: u32) -> u64 {
    u64::from(value & 0xff) << 40
}

/// A byte of recorded code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CodeOffset {
    pub function: FunctionId,
    pub offset: u32,
}

impl CodeOffset {
    pub fn start(function: FunctionId) -> Self {
        Self { function, offset: 0 }
    }

    /// `function` covers the low 40 bits of `address`.
    pub fn at(program: &Program, function: FunctionId, address: u64) -> Self {
        Self {
            function,
            offset: address.wrapping_sub(program.function(function).address.get()) as u32,
        }
    }

    pub fn address(self, program: &Program) -> GpuAddress {
        program.function(self.function).address.offset(self.offset.into())
    }
}

/// An address at which waves may start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct EntryPoint {
    /// `None` if the code is not recorded and the trace never shows the high register.
    pub address: Option<GpuAddress>,
    /// Bits 8 to 39 of the address, which are known even then.
    pub low_register: Option<u32>,
    /// The recorded code at that address.
    pub location: Option<CodeOffset>,
    /// If this may be a vertex prolog, the recorded copy of the shader that it would lead to.
    pub main: Option<FunctionId>,
    /// It replaced the address of `main` before any draw had used that, as only a prolog does.
    pub is_prolog: bool,
    /// A later write may have been lost.
    pub stale: bool,
}

impl EntryPoint {
    /// The recorded shader that waves from here run, if that is certain.
    pub fn shader(&self) -> Option<FunctionId> {
        self.location.map(|location| location.function).or(self.main.filter(|_| self.is_prolog))
    }
}

/// A position in a stream's entry points. It counts from 1, so that an `Option` costs nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct EntryPointId(NonZeroU32);

impl EntryPointId {
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// The pipelines that the driver's markers have bound on a queue, by their API hashes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct BoundPipelines {
    pub graphics: Option<u64>,
    pub compute: Option<u64>,
}

impl BoundPipelines {
    pub fn get(self, is_compute: bool) -> Option<u64> {
        if is_compute { self.compute } else { self.graphics }
    }
}

/// Whose low and high entry register. A dispatch on the graphics queue writes its address twice:
/// to the compute stage's pair, and through that queue's compute pipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum RegisterPair {
    /// A stage of the graphics queue.
    Stage(HwStage),
    /// The compute pipe of a queue.
    Pipe(QueueId),
}

/// One value for each pair of registers.
#[derive(Default)]
pub(super) struct PerPair<T> {
    stages: PerStage<T>,
    pipes: [T; QueueId::COUNT],
}

impl<T> std::ops::Index<RegisterPair> for PerPair<T> {
    type Output = T;

    fn index(&self, pair: RegisterPair) -> &T {
        match pair {
            RegisterPair::Stage(stage) => &self.stages[stage],
            RegisterPair::Pipe(queue) => &self.pipes[queue.index()],
        }
    }
}

impl<T> std::ops::IndexMut<RegisterPair> for PerPair<T> {
    fn index_mut(&mut self, pair: RegisterPair) -> &mut T {
        match pair {
            RegisterPair::Stage(stage) => &mut self.stages[stage],
            RegisterPair::Pipe(queue) => &mut self.pipes[queue.index()],
        }
    }
}

/// What has been written to one pair of registers.
#[derive(Clone, Copy, Default)]
struct PairState {
    low: Option<u32>,
    high: Option<u32>,
    /// The last recorded shader that the pair pointed at.
    last_recorded: Option<FunctionId>,
    /// No draw has been issued since that shader's address was written.
    is_unused: bool,
}

/// Turns one stream's writes to the entry registers into entry points.
pub(super) struct Registers<'a> {
    program: &'a Program,
    addresses: PerStage<Option<EntryRegisters>>,
    states: PerPair<PairState>,
    pub current: PerPair<Option<EntryPointId>>,
    /// Every value that a pair has held.
    pub entries: Vec<EntryPoint>,
    /// Empty unless the stream itself says what is loaded.
    pub loaded: LoadedObjects,
}

impl<'a> Registers<'a> {
    /// Where a stage's usual register never points at one of its shaders but another register
    /// does, that one is taken as its entry register.
    pub fn new(
        program: &'a Program,
        generation: Generation,
        tokens: &[LoggedToken],
        evidence: &mut Evidence,
    ) -> Self {
        // The writes of a recorded shader's address, by its stage and by where they went.
        let mut counts = BTreeMap::new();
        for logged in tokens {
            if let CommandToken::Register { address, flagged, value } = logged.token
                && let Some(id) = program.locate_low40(low_address(value), None)
                && CodeOffset::at(program, id, low_address(value)).offset == 0
                && let Some(stage) = program.function(id).hw_stage
            {
                *counts.entry((stage, address, flagged, logged.queue.queue())).or_insert(0) += 1;
            }
        }
        let addresses = PerStage::from_fn(|stage| {
            let usual = EntryRegisters::of(generation, stage);
            // Hardware has confirmed the compute registers, so no others are considered for them.
            let writes = counts.iter().filter(|((of, ..), _)| *of == stage && stage != HwStage::Cs);
            let writes = writes.map(|(&(_, register, ..), &count)| (register, count));
            let is_usual = |(register, _)| usual.is_some_and(|usual| usual.low == register);
            match writes.clone().max_by_key(|&(_, count)| count) {
                Some((low, _)) if !writes.clone().any(is_usual) => {
                    Some(EntryRegisters { low, high: None })
                }
                _ => usual,
            }
        });
        for ((stage, register, compute_flag, queue), count) in counts {
            evidence
                .add(Observation::EntryRegister { stage, register, compute_flag, queue }, count);
        }
        let (states, current, entries, loaded) = Default::default();
        Self { program, addresses, states, current, entries, loaded }
    }

    /// The stage that a register belongs to, and whether it is that stage's low register.
    fn owner(&self, address: u16) -> Option<(HwStage, bool)> {
        let find = |matches: &dyn Fn(EntryRegisters) -> bool| {
            HwStage::ALL.into_iter().rev().find(|&stage| self.addresses[stage].is_some_and(matches))
        };
        let as_low = find(&|pair| pair.low == address).map(|stage| (stage, true));
        as_low.or_else(|| Some((find(&|pair| pair.high == Some(address))?, false)))
    }

    /// Applies a register token, and returns the pair that now holds a new entry point.
    pub fn write(&mut self, logged: &LoggedToken, bound: BoundPipelines) -> Option<RegisterPair> {
        let CommandToken::Register { address, flagged, value } = logged.token else { return None };
        let (stage, is_low) = self.owner(address)?;
        let is_compute = stage == HwStage::Cs;
        let pair = if is_compute && (flagged || logged.queue != QueueId::GRAPHICS) {
            RegisterPair::Pipe(logged.queue)
        } else {
            RegisterPair::Stage(stage)
        };
        let state = &mut self.states[pair];
        *if is_low { &mut state.low } else { &mut state.high } = Some(value);

        // RADV writes some high registers before the trace starts, so the low bits must suffice.
        let low = low_address(state.low?);
        let whole = state.high.map(|high| GpuAddress::new(high_address(high) | low));
        let pipeline = bound.get(is_compute);
        let program = self.program;
        let function = match whole.and_then(|address| Some((address, self.loaded.at(address)?))) {
            // Other code may have had this address earlier or later.
            Some((address, object)) => program.covering(address).find(|&id| {
                program.object(program.function(id).object).hash == Some(object.id.into())
            }),
            None => (whole.and_then(|address| program.locate(address, pipeline)))
                .or_else(|| program.locate_low40(low, pipeline)),
        };
        let location = function.map(|function| CodeOffset::at(self.program, function, low));
        state.last_recorded = function.or(state.last_recorded);
        state.is_unused |= function.is_some() && is_low;

        // RADV writes a vertex shader's address, and then that of its prolog, which is not
        // recorded. A change of vertex format alone writes only the prolog's.
        let may_be_prolog = location.is_none() && !is_compute && stage != HwStage::Ps;
        let shaders = pipeline.map_or(&[][..], |hash| self.program.pipeline(hash));
        let main = if !may_be_prolog {
            None
        } else if state.is_unused || shaders.is_empty() {
            state.last_recorded
        } else {
            shaders.iter().copied().find(|&id| self.program.function(id).hw_stage == Some(stage))
        };
        let is_prolog = main.is_some() && state.is_unused;
        let address = location.map(|location| location.address(self.program)).or(whole);
        let stale = !is_low && self.entry(pair).is_some_and(|entry| entry.stale);
        let low_register = Some((low >> 8) as u32);
        self.set(pair, EntryPoint { address, low_register, location, main, is_prolog, stale });
        Some(pair)
    }

    fn entry(&self, pair: RegisterPair) -> Option<EntryPoint> {
        self.current[pair].map(|id| self.entries[id.index()])
    }

    fn set(&mut self, pair: RegisterPair, entry: EntryPoint) {
        self.entries.push(entry);
        self.current[pair] = NonZeroU32::new(self.entries.len() as u32).map(EntryPointId);
    }

    /// Marks every entry point as stale after a loss, and returns the pairs that this changed.
    pub fn mark_stale(&mut self) -> Vec<RegisterPair> {
        let stages = HwStage::ALL.into_iter().map(RegisterPair::Stage);
        let mut changed = Vec::new();
        for pair in stages.chain(QueueId::all().map(RegisterPair::Pipe)) {
            if let Some(entry) = self.entry(pair).filter(|entry| !entry.stale) {
                self.set(pair, EntryPoint { stale: true, ..entry });
                changed.push(pair);
            }
        }
        changed
    }

    /// Whether the graphics stages still start where they did for an earlier draw.
    pub fn still_hold(&self, entries: &PerStage<Option<EntryPointId>>) -> bool {
        entries.iter().filter(|&(stage, _)| stage != HwStage::Cs).all(|(stage, id)| {
            id.map(|id| self.entries[id.index()]) == self.entry(RegisterPair::Stage(stage))
        })
    }

    /// Notes that a draw or a dispatch is issued now, and returns where its waves will start.
    pub fn issue(&mut self, queue: QueueId, is_dispatch: bool) -> PerStage<Option<EntryPointId>> {
        for state in &mut self.states.stages.0 {
            state.is_unused &= is_dispatch;
        }
        PerStage::from_fn(|stage| {
            let own = self.current.stages[stage].filter(|_| queue == QueueId::GRAPHICS);
            match (stage == HwStage::Cs, is_dispatch) {
                // On the graphics queue, the pipe's copy can arrive after its own dispatch.
                (true, true) => own.or(self.current[RegisterPair::Pipe(queue)]),
                (false, false) => own,
                _ => None,
            }
        })
    }
}
