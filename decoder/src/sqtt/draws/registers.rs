//! The registers that say where each stage's waves start.

use crate::code::{FunctionId, Program};
use crate::sqtt::signal::{Logged, QueueId, Signal, entry_registers};
use crate::trace::Evidence;
use crate::{Generation, GpuAddress, HwStage};

/// A byte of recorded code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Spot {
    pub function: FunctionId,
    pub offset: u32,
}

impl Spot {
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
pub(crate) struct Entry {
    /// `None` if the code is not recorded and the trace never shows the high register.
    pub address: Option<GpuAddress>,
    pub spot: Option<Spot>,
    /// If this is a prolog, the recorded copy of the shader that it leads to.
    pub main: Option<FunctionId>,
    /// It replaced the address of `main` before any draw had used that, as only a prolog does.
    pub is_prolog: bool,
    /// A later write may have been lost.
    pub stale: bool,
}

impl Entry {
    pub fn shader(&self) -> Option<FunctionId> {
        self.spot.map(|spot| spot.function).or(self.main.filter(|_| self.is_prolog))
    }
}

/// A position in [`Registers::entries`], counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct EntryId(std::num::NonZeroU32);

impl EntryId {
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// One pair of registers: a stage's on the graphics queue, or a queue's as its compute pipe has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pair {
    Stage(HwStage),
    Pipe(QueueId),
}

impl Pair {
    pub const COUNT: usize = 5 + QueueId::COUNT;

    pub fn index(self) -> usize {
        match self {
            Self::Stage(stage) => stage as usize,
            Self::Pipe(queue) => 5 + queue.index(),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Halves {
    low: Option<u32>,
    high: Option<u32>,
    last_recorded: Option<FunctionId>,
    /// No draw has been issued since that was written.
    is_fresh: bool,
}

pub(super) struct Registers<'a> {
    program: &'a Program,
    /// By stage.
    addresses: [Option<[u16; 2]>; 5],
    halves: [Halves; Pair::COUNT],
    pub current: [Option<EntryId>; Pair::COUNT],
    pub entries: Vec<Entry>,
}

impl<'a> Registers<'a> {
    /// Where a stage's usual register never points at one of its shaders but another register
    /// does, that one serves.
    pub fn new(
        program: &'a Program,
        generation: Generation,
        signals: &[Logged],
        evidence: &mut Evidence,
    ) -> Self {
        let mut counts = std::collections::BTreeMap::new();
        for logged in signals {
            if let Signal::Register { address, flagged, value } = logged.signal
                && let Some(id) = program.locate_low40(u64::from(value) << 8, None)
                && Spot::at(program, id, u64::from(value) << 8).offset == 0
                && let Some(stage) = program.function(id).hw_stage
            {
                *counts.entry((stage, address, flagged, logged.queue.queue())).or_insert(0) += 1;
            }
        }
        let addresses = HwStage::ALL.map(|stage| {
            let usual = entry_registers(generation, stage);
            let seen = || counts.iter().filter(|(key, _)| key.0 == stage && stage != HwStage::Cs);
            let agrees = seen().any(|(key, _)| Some(key.1) == usual.map(|pair| pair[0]));
            let other = seen().max_by_key(|(_, count)| **count).filter(|_| !agrees);
            other.map(|(key, _)| [key.1, 0]).or(usual)
        });
        for ((stage, address, flagged, queue), count) in counts {
            let (stage, flag) = (stage.name(), u8::from(flagged));
            let item =
                format!("{stage} shader in {address:#x}, compute flag {flag}, {queue} queue");
            evidence.add("entry registers", item, count);
        }
        let (halves, current) = ([Halves::default(); Pair::COUNT], [None; Pair::COUNT]);
        Self { program, addresses, halves, current, entries: Vec::new() }
    }

    /// Returns the pair that changed. `bound` are the graphics and the compute pipeline.
    pub fn write(&mut self, logged: &Logged, bound: [Option<u64>; 2]) -> Option<Pair> {
        let Signal::Register { address, flagged, value } = logged.signal else { return None };
        let holds = |half: usize| {
            let stages = HwStage::ALL.into_iter().zip(self.addresses);
            stages.rev().find(|(_, pair)| pair.is_some_and(|pair| pair[half] == address))
        };
        let (stage, is_low) = holds(0).map(|s| (s.0, true)).or(holds(1).map(|s| (s.0, false)))?;
        let is_compute = stage == HwStage::Cs;
        let through_pipe = is_compute && (flagged || logged.queue != QueueId::GRAPHICS);
        let pair = if through_pipe { Pair::Pipe(logged.queue) } else { Pair::Stage(stage) };
        let halves = &mut self.halves[pair.index()];
        *if is_low { &mut halves.low } else { &mut halves.high } = Some(value);

        let low = u64::from(halves.low?) << 8;
        let whole = halves.high.map(|high| GpuAddress::new(u64::from(high & 0xff) << 40 | low));
        let pipeline = bound[usize::from(is_compute)];
        let function = (whole.and_then(|address| self.program.locate(address, pipeline)))
            .or_else(|| self.program.locate_low40(low, pipeline));
        let spot = function.map(|function| Spot::at(self.program, function, low));
        halves.last_recorded = function.or(halves.last_recorded);
        halves.is_fresh |= function.is_some() && is_low;
        // RADV writes a vertex shader's address, and then that of its prolog.
        let takes_vertices = spot.is_none() && !is_compute && stage != HwStage::Ps;
        let bound = pipeline.map_or(&[][..], |hash| self.program.pipeline(hash));
        let main = match halves.last_recorded {
            _ if !takes_vertices => None,
            last if halves.is_fresh || bound.is_empty() => last,
            _ => {
                bound.iter().copied().find(|&id| self.program.function(id).hw_stage == Some(stage))
            }
        };
        let is_prolog = main.is_some() && halves.is_fresh;
        let address = spot.map(|spot| spot.address(self.program)).or(whole);
        let was_stale = self.current[pair.index()].is_some_and(|id| self.entries[id.index()].stale);
        self.set(
            pair.index(),
            Entry { address, spot, main, is_prolog, stale: was_stale && !is_low },
        );
        Some(pair)
    }

    fn set(&mut self, pair: usize, entry: Entry) {
        self.entries.push(entry);
        self.current[pair] = std::num::NonZeroU32::new(self.entries.len() as u32).map(EntryId);
    }

    /// Data was lost. Returns the pairs that changed.
    pub fn doubt(&mut self) -> Vec<usize> {
        let entry = |id: Option<EntryId>| id.map(|id| self.entries[id.index()]);
        let fresh = (0..Pair::COUNT).filter_map(|pair| Some((pair, entry(self.current[pair])?)));
        let fresh: Vec<_> = fresh.filter(|(_, entry)| !entry.stale).collect();
        fresh.iter().for_each(|&(pair, entry)| self.set(pair, Entry { stale: true, ..entry }));
        fresh.into_iter().map(|(pair, _)| pair).collect()
    }

    /// Where a draw or a dispatch that is issued now will start, by stage.
    pub fn snapshot(&mut self, queue: QueueId, is_dispatch: bool) -> [Option<EntryId>; 5] {
        self.halves.iter_mut().for_each(|halves| halves.is_fresh &= is_dispatch);
        HwStage::ALL.map(|stage| {
            let own = self.current[stage as usize].filter(|_| queue == QueueId::GRAPHICS);
            match (stage == HwStage::Cs, is_dispatch) {
                // On the graphics queue, the pipe's copy can arrive after its own dispatch.
                (true, true) => own.or(self.current[Pair::Pipe(queue).index()]),
                (false, false) => own,
                _ => None,
            }
        })
    }
}
