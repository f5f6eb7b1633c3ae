//! The rare tokens that say which work a queue has issued.

use foldhash::HashSet;

use super::marker::Marker;
use crate::trace::Queue;
use crate::{Generation, HwStage};

/// The event that drivers send down the pipeline after each draw and dispatch.
pub(super) const TRACE_MARKER: u32 = 0x35;
const TRACE_DRAW: u32 = 0x36;
const DRAW_INITIATOR: u16 = 0xa1fc;
/// Writes through the compute pipe count their addresses from here.
pub(super) const COMPUTE_BASE: u16 = 0x2e00;

/// A micro-engine and one of its pipes. Engine 0 is the graphics queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct QueueId(u8);

impl QueueId {
    pub const COUNT: usize = 16;
    pub const GRAPHICS: Self = Self(0);

    pub fn new(engine: u32, pipe: u32) -> Self {
        if engine.is_multiple_of(4) {
            Self::GRAPHICS
        } else {
            Self((engine % 4 * 4 + pipe % 4) as u8)
        }
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn queue(self) -> Queue {
        match self {
            Self::GRAPHICS => Queue::Graphics,
            Self(id) => Queue::Compute { engine: id / 4, pipe: id % 4 },
        }
    }
}

/// The ways in which hardware might announce a draw, the likeliest first. None is confirmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum DrawSign {
    Initiator,
    Register,
    Event,
}

#[derive(Clone, Debug)]
pub(crate) enum Signal {
    /// A write that may be half of a shader's address.
    Register {
        address: u16,
        flagged: bool,
        value: u32,
    },
    Dispatch,
    Draw(DrawSign),
    /// The command processor sent a trace marker.
    TraceMarker,
    /// A trace marker passed the launcher of a stage.
    Passed(HwStage),
    Marker(Box<Marker>),
    Loss,
}

impl Signal {
    pub(super) fn of_register(
        address: u16,
        flagged: bool,
        value: u32,
        entries: &HashSet<u32>,
    ) -> Option<Self> {
        const ENTRY_REGISTERS: [u16; 16] = [
            0x2c08, 0x2c09, 0x2c48, 0x2c49, 0x2c84, 0x2c85, 0x2c86, 0x2c89, 0x2cc8, 0x2cc9, 0x2d04,
            0x2d05, 0x2d06, 0x2d09, 0x2d48, 0x2d49,
        ];
        let wanted = match address {
            DRAW_INITIATOR => return Some(Self::Draw(DrawSign::Register)),
            0x2e0c | 0x2e0d => true,
            0x2c00..COMPUTE_BASE => ENTRY_REGISTERS.contains(&address) || entries.contains(&value),
            _ => false,
        };
        wanted.then_some(Self::Register { address, flagged, value })
    }

    /// A write to the event initiator.
    pub(super) fn of_event(value: u32) -> Option<Self> {
        match value & 63 {
            TRACE_MARKER => Some(Self::TraceMarker),
            TRACE_DRAW => Some(Self::Draw(DrawSign::Event)),
            _ => None,
        }
    }
}

/// The registers that hold the low and the high part of a stage's entry. Merged stages start at
/// the address of their first half, so GS and HS use the registers named ES and LS.
pub(crate) fn entry_registers(generation: Generation, stage: HwStage) -> Option<[u16; 2]> {
    Some(match (stage, generation) {
        (HwStage::Ps, _) => [0x2c08, 0x2c09],
        (HwStage::Cs, _) => [0x2e0c, 0x2e0d],
        (HwStage::Vs, _) if generation >= Generation::Gfx11 => return None,
        (HwStage::Vs, _) => [0x2c48, 0x2c49],
        (HwStage::Gs, Generation::Gfx9) => [0x2c84, 0x2c85],
        (HwStage::Hs, Generation::Gfx9) => [0x2d04, 0x2d05],
        (HwStage::Gs, Generation::Gfx12) => [0x2c89, 0x2c86],
        (HwStage::Hs, Generation::Gfx12) => [0x2d09, 0x2d06],
        (HwStage::Gs, _) => [0x2cc8, 0x2cc9],
        (HwStage::Hs, _) => [0x2d48, 0x2d49],
    })
}

/// The stage that the trace hardware means by a number. 3 and 5 are ES and LS, which are merged.
pub(crate) fn stage_of(number: u32) -> Option<HwStage> {
    match number {
        0 => Some(HwStage::Ps),
        1 => Some(HwStage::Vs),
        2 => Some(HwStage::Gs),
        4 => Some(HwStage::Hs),
        6 => Some(HwStage::Cs),
        _ => None,
    }
}

/// A place in a stream.
#[derive(Clone, Copy, Debug)]
pub(super) struct At {
    pub cycle: u64,
    /// How many waves had been launched before it.
    pub launches: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Logged {
    /// How many waves had been launched before it.
    pub launches: u32,
    pub cycle: u64,
    pub queue: QueueId,
    pub signal: Signal,
}

/// In stream order.
#[derive(Debug, Default)]
pub(crate) struct Signals(pub Vec<Logged>);

impl Signals {
    pub(super) fn push(&mut self, At { cycle, launches }: At, queue: QueueId, signal: Signal) {
        let repeats = |last: &Logged| {
            matches!((&last.signal, &signal), (Signal::Loss, Signal::Loss))
                && last.launches == launches
        };
        if !self.0.last().is_some_and(repeats) {
            self.0.push(Logged { launches, cycle, queue, signal });
        }
    }
}
