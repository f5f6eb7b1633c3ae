//! The rare tokens that say which draws and dispatches a queue has issued, and how far they have
//! come. `docs/token-format.md` describes the tokens and says what confirms each. Registers have
//! their dword addresses and their names from Mesa's `src/amd/registers`.

use foldhash::HashSet;

use super::field;
use super::marker::Marker;
use super::rocm::LoadMarker;
use crate::trace::Queue;
use crate::{Generation, HwStage};

/// The event THREAD_TRACE_MARKER, which drivers send down the pipeline after each draw and dispatch.
pub(super) const TRACE_MARKER: u32 = 0x35;
/// The event THREAD_TRACE_DRAW.
const TRACE_DRAW: u32 = 0x36;
/// The bits of VGT_EVENT_INITIATOR that name the event.
const EVENT_TYPE_MASK: u32 = 0x3f;

const VGT_DRAW_INITIATOR: u16 = 0xa1fc;
const PA_SC_BINNER_CNTL_0: u16 = 0xa311;
/// The first register of the graphics stages. They end at [`COMPUTE_BASE`].
const GRAPHICS_SHADER_BASE: u16 = 0x2c00;
/// The first compute register. Writes through a compute pipe count their addresses from here.
pub(super) const COMPUTE_BASE: u16 = 0x2e00;

/// A micro-engine and one of its pipes. Engine 0 is the graphics queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct QueueId(u8);

impl QueueId {
    const ENGINES: u8 = 4;
    const PIPES: u8 = 4;
    pub const COUNT: usize = (Self::ENGINES * Self::PIPES) as usize;
    pub const GRAPHICS: Self = Self(0);

    pub fn new(engine: u32, pipe: u32) -> Self {
        match engine as u8 % Self::ENGINES {
            0 => Self::GRAPHICS,
            engine => Self(engine * Self::PIPES + pipe as u8 % Self::PIPES),
        }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u8).map(Self)
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn queue(self) -> Queue {
        match self {
            Self::GRAPHICS => Queue::Graphics,
            Self(id) => Queue::Compute { engine: id / Self::PIPES, pipe: id % Self::PIPES },
        }
    }
}

/// The ways in which hardware might announce a draw, the likeliest first. None is confirmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum DrawToken {
    /// A REG_INIT token of the draw type.
    Initiator,
    /// A write to VGT_DRAW_INITIATOR.
    Register,
    /// The event THREAD_TRACE_DRAW.
    Event,
}

/// Whose primitives the binner may gather in one batch. It rasterises a batch tile by tile, so the
/// pixel waves of the draws in a batch start mixed. Whether a trace marker ends a batch is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Binning {
    Off,
    /// RADV's setting from gfx10, which is also assumed where the trace does not show the register.
    #[default]
    WithinPipeline,
    AcrossPipelines,
}

impl Binning {
    /// From the value of PA_SC_BINNER_CNTL_0.
    fn of(value: u32) -> Self {
        const ALLOWED: u32 = 0;
        const FORCED_ON: u32 = 1;
        // A shader's address is part of the persistent state. The field holds the count less one.
        let (mode, more_persistent_states) =
            (field(value.into(), 0, 2), field(value.into(), 13, 5));
        match (mode, more_persistent_states) {
            (ALLOWED | FORCED_ON, 0) => Self::WithinPipeline,
            (ALLOWED | FORCED_ON, _) => Self::AcrossPipelines,
            _ => Self::Off,
        }
    }
}

/// What a token says about the commands of a queue, in terms that all generations share.
#[derive(Clone, Debug)]
pub(crate) enum CommandToken {
    /// A write that may be half of a shader's address.
    Register {
        address: u16,
        /// The token had the compute flag: the write came through a compute pipe.
        flagged: bool,
        value: u32,
    },
    /// The setting for the draws that follow.
    Binning(Binning),
    Dispatch,
    Draw(DrawToken),
    /// The command processor sent a trace marker.
    TraceMarker,
    /// A trace marker passed the unit that launches a stage's waves.
    Passed(StageNumber),
    /// The last word of one of the driver's markers arrived.
    Marker(Box<Marker>),
    /// ROCm put a code object at an address, or took it away.
    Loader(Box<LoadMarker>),
    /// Any number of tokens may be missing here.
    Loss,
}

impl CommandToken {
    /// A register write, if it is one that matters. `entries` holds what an entry register would
    /// for each recorded shader, so that an address in an unexpected register is kept too.
    pub(super) fn of_register(
        address: u16,
        flagged: bool,
        value: u32,
        entries: &HashSet<u32>,
    ) -> Option<Self> {
        let is_wanted = match address {
            VGT_DRAW_INITIATOR => return Some(Self::Draw(DrawToken::Register)),
            PA_SC_BINNER_CNTL_0 => return Some(Self::Binning(Binning::of(value))),
            GRAPHICS_SHADER_BASE..COMPUTE_BASE => {
                EntryRegisters::GRAPHICS.iter().any(|pair| pair.contains(address))
                    || entries.contains(&value)
            }
            _ => EntryRegisters::COMPUTE.contains(address),
        };
        is_wanted.then_some(Self::Register { address, flagged, value })
    }

    /// A write to VGT_EVENT_INITIATOR.
    pub(super) fn of_event(value: u32) -> Option<Self> {
        match value & EVENT_TYPE_MASK {
            TRACE_MARKER => Some(Self::TraceMarker),
            TRACE_DRAW => Some(Self::Draw(DrawToken::Event)),
            _ => None,
        }
    }
}

/// The two registers that hold the address at which a stage's waves start: SPI_SHADER_PGM_LO and
/// SPI_SHADER_PGM_HI of a graphics stage, or COMPUTE_PGM_LO and COMPUTE_PGM_HI.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EntryRegisters {
    /// It holds bits 8 to 39 of the address.
    pub low: u16,
    /// It holds bits 40 to 47. `None` if only the low register is known.
    pub high: Option<u16>,
}

impl EntryRegisters {
    const PS: Self = Self::new(0x2c08, 0x2c09);
    const VS: Self = Self::new(0x2c48, 0x2c49);
    const ES_GFX9: Self = Self::new(0x2c84, 0x2c85);
    const ES_GFX10: Self = Self::new(0x2cc8, 0x2cc9);
    const ES_GFX12: Self = Self::new(0x2c89, 0x2c86);
    const LS_GFX9: Self = Self::new(0x2d04, 0x2d05);
    const LS_GFX10: Self = Self::new(0x2d48, 0x2d49);
    const LS_GFX12: Self = Self::new(0x2d09, 0x2d06);
    const COMPUTE: Self = Self::new(0x2e0c, 0x2e0d);

    /// Those of the graphics stages on any generation. Writes to other registers are dropped.
    const GRAPHICS: [Self; 8] = [
        Self::PS,
        Self::VS,
        Self::ES_GFX9,
        Self::ES_GFX10,
        Self::ES_GFX12,
        Self::LS_GFX9,
        Self::LS_GFX10,
        Self::LS_GFX12,
    ];

    const fn new(low: u16, high: u16) -> Self {
        Self { low, high: Some(high) }
    }

    /// `None` if the generation lacks the stage. A merged stage starts at the address of its first
    /// half, so GS and HS use the registers that are named after ES and LS.
    pub fn of(generation: Generation, stage: HwStage) -> Option<Self> {
        use Generation::*;
        let (vs, gs, hs) = match generation {
            Gfx9 => (Some(Self::VS), Self::ES_GFX9, Self::LS_GFX9),
            Gfx10_1 | Gfx10_3 => (Some(Self::VS), Self::ES_GFX10, Self::LS_GFX10),
            Gfx11 | Gfx11_5 => (None, Self::ES_GFX10, Self::LS_GFX10),
            Gfx12 => (None, Self::ES_GFX12, Self::LS_GFX12),
        };
        match stage {
            HwStage::Ps => Some(Self::PS),
            HwStage::Vs => vs,
            HwStage::Gs => Some(gs),
            HwStage::Hs => Some(hs),
            HwStage::Cs => Some(Self::COMPUTE),
        }
    }

    pub fn contains(self, address: u16) -> bool {
        address == self.low || Some(address) == self.high
    }
}

/// The trace hardware's number for a unit that launches waves. Event tokens and wave starts use the
/// same numbers.
///
/// The pixel stage has four: 0, 7, 8 and 9, probably one for each of a shader engine's pixel
/// packers. Real gfx11 captures show trace markers passing all four. That pixel waves start under
/// all four, and that the four can be out of step, is reported by `Williscool13/rgp-reader`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StageNumber(u8);

impl StageNumber {
    pub const COUNT: usize = Self::STAGES.len();

    /// 3 and 5 are ES and LS, which are merged into GS and HS and launch no waves of their own.
    const STAGES: [Option<HwStage>; 10] = {
        use HwStage::*;
        [Some(Ps), Some(Vs), Some(Gs), None, Some(Hs), None, Some(Cs), Some(Ps), Some(Ps), Some(Ps)]
    };

    /// `None` if no stage has the number.
    pub fn new(number: u32) -> Option<Self> {
        Self::STAGES.get(number as usize)?.map(|_| Self(number as u8))
    }

    /// The numbers of a stage, the lowest first.
    pub fn all_of(stage: HwStage) -> impl Iterator<Item = Self> {
        (0..Self::COUNT as u8).map(Self).filter(move |it| Self::STAGES[it.index()] == Some(stage))
    }

    pub fn stage(self) -> HwStage {
        Self::STAGES[self.index()].expect("only the numbers of stages are made")
    }

    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// A place in a stream.
#[derive(Clone, Copy, Debug)]
pub(super) struct At {
    pub cycle: u64,
    /// How many waves had been launched before it.
    pub launches: u32,
}

/// A command token with its place in the stream and its queue.
#[derive(Clone, Debug)]
pub(crate) struct LoggedToken {
    /// How many waves had been launched before it.
    pub launches: u32,
    pub cycle: u64,
    pub queue: QueueId,
    pub token: CommandToken,
}

/// The command tokens of one stream, in order.
#[derive(Debug, Default)]
pub(crate) struct CommandTokens(pub Vec<LoggedToken>);

impl CommandTokens {
    /// A damaged stream can report a loss at every token, so losses in a row are kept as one.
    pub(super) fn push(&mut self, At { cycle, launches }: At, queue: QueueId, token: CommandToken) {
        let repeats = |last: &LoggedToken| {
            matches!((&last.token, &token), (CommandToken::Loss, CommandToken::Loss))
                && last.launches == launches
        };
        if !self.0.last().is_some_and(repeats) {
            self.0.push(LoggedToken { launches, cycle, queue, token });
        }
    }
}
