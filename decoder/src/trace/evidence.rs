//! Counts that settle what is still a guess about graphics tokens.

use std::collections::BTreeMap;

use super::{DecidedBy, Queue, TokenKind, Verdict};
use crate::HwStage;
use crate::isa::Class;

/// Counts that settle what is still a guess about graphics tokens. They hold no shader code,
/// address or name, so a user can share them without sharing the capture.
#[derive(Clone, Debug, Default)]
pub struct Evidence(BTreeMap<(&'static str, String), (Observation, u64)>);

impl Evidence {
    /// Topic, what was counted and how many, in a fixed order.
    pub fn counts(&self) -> impl Iterator<Item = (&'static str, &str, u64)> {
        self.0.iter().map(|((topic, item), &(_, count))| (*topic, item.as_str(), count))
    }

    /// The same counts in the same order, as data.
    pub fn observations(&self) -> impl Iterator<Item = (Observation, u64)> {
        self.0.values().copied()
    }

    pub(crate) fn add(&mut self, observation: Observation, count: u64) {
        self.0.entry(observation.in_words()).or_insert((observation, 0)).1 += count;
    }

    pub(crate) fn merge(&mut self, other: Self) {
        other.observations().for_each(|(observation, count)| self.add(observation, count));
    }
}

/// Something that [`Evidence`] counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Observation {
    /// Instruction tokens of this kind, which made no record.
    SkippedKind(u8),
    /// Tokens that start with this byte, which no table knows. `None` counts them all.
    UnassignedPrefix(Option<u8>),
    /// gfx10 streams that were read with masks of 28 or 24 bits, and with or without a token at the
    /// prefix 0x41.
    Gfx10Reading {
        /// The masks have 28 bits, for 20 wave slots, and not 24 bits for 16.
        has_long_masks: bool,
        /// The prefix starts a token of 96 bits, and is not a fault.
        has_prefix_41: bool,
    },
    /// Tokens that can tell where one draw ends and the next begins.
    Boundary(Boundary),
    /// Writes of the address of one of a stage's shaders to a register.
    EntryRegister {
        /// The stage of the shader whose address was written.
        stage: HwStage,
        /// The register's address, in dwords.
        register: u16,
        /// Whether the token marked the write as one to a compute register.
        compute_flag: bool,
        /// The queue that wrote it.
        queue: Queue,
    },
    /// Sampled waves with these launcher bits that fit the shaders of only this stage.
    StageFit {
        /// The bits of a wave's start token that name its queue or its stage.
        launcher: u8,
        /// The one stage whose shaders they fit.
        stage: HwStage,
    },
    /// Waves that fit the draw that the trace markers point at, or another draw instead.
    QueueFit {
        /// The stage that launched them.
        stage: HwStage,
        /// True for those that fit the draw that the markers point at.
        fits_head: bool,
    },
    /// Instructions whose token hardware has not confirmed, by the token that they took, if any.
    InstructionToken {
        /// The instructions' class.
        class: Class,
        /// `None` counts those that left no token.
        token: Option<TokenKind>,
    },
    /// Waves that failed when this token arrived at this opcode.
    FirstMismatch {
        /// The mnemonic, or else `an unknown opcode` or `no instruction`.
        opcode: &'static str,
        /// The token at which the walk stopped.
        arrived: TokenKind,
    },
    /// Traced waves.
    Waves {
        /// `None` counts those whose stage is unknown.
        stage: Option<HwStage>,
        /// How their walks went.
        verdict: Verdict,
        /// `None` counts those for which nothing chose a shader.
        decided_by: Option<DecidedBy>,
    },
}

/// A token that can tell where one draw or dispatch ends and the next begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Boundary {
    /// A REG_INIT token of type 1.
    DrawInitiator,
    /// A write to VGT_DRAW_INITIATOR.
    DrawRegister,
    /// The event THREAD_TRACE_DRAW.
    DrawEvent,
    /// The write that starts a dispatch. From gfx10 it is a REG_INIT token of type 2.
    DispatchInitiator,
    /// The command processor sent a trace marker.
    TraceMarkerSent,
    /// The driver's marker before a draw.
    DrawMarker,
    /// The driver's marker before a dispatch.
    DispatchMarker,
    /// A trace marker passed a stage.
    TraceMarkerAt(HwStage),
}

impl Observation {
    /// The topic and the item. Scripts read them, so they never change.
    fn in_words(self) -> (&'static str, String) {
        match self {
            Self::SkippedKind(kind) => ("tokens without a record", format!("kind {kind}")),
            Self::UnassignedPrefix(byte) => {
                ("unassigned prefixes", byte.map_or("all".into(), |byte| format!("{byte:#04x}")))
            }
            Self::Gfx10Reading { has_long_masks, has_prefix_41 } => {
                let bits = if has_long_masks { 28 } else { 24 };
                let prefix = if has_prefix_41 { "a token" } else { "no token" };
                ("gfx10 streams", format!("{bits}-bit masks, {prefix} at 0x41"))
            }
            Self::Boundary(boundary) => ("draw boundaries", boundary.in_words()),
            Self::EntryRegister { stage, register, compute_flag, queue } => {
                let (stage, flag) = (stage.name(), u8::from(compute_flag));
                let item =
                    format!("{stage} shader in {register:#x}, compute flag {flag}, {queue} queue");
                ("entry registers", item)
            }
            Self::StageFit { launcher, stage } => {
                let stage = stage.name();
                ("stage bits", format!("launcher {launcher:#04x} fits only {stage} (sampled)"))
            }
            Self::QueueFit { stage, fits_head } => {
                let fits = if fits_head { "the head" } else { "another" };
                ("draw queues", format!("{} waves that fit {fits}", stage.name()))
            }
            Self::InstructionToken { class, token } => {
                let token = token.map_or("no token".into(), |token| token.to_string());
                ("tokens of instructions", format!("{} with {token}", class.name()))
            }
            Self::FirstMismatch { opcode, arrived } => {
                ("first mismatches", format!("{opcode} met {arrived}"))
            }
            Self::Waves { stage, verdict, decided_by } => {
                let stage = stage.map_or("unknown", HwStage::name);
                let by = decided_by.map_or("nothing", DecidedBy::name);
                ("waves", format!("{stage}, {}, decided by {by}", verdict.name()))
            }
        }
    }
}

impl Boundary {
    fn in_words(self) -> String {
        match self {
            Self::DrawInitiator => "REG_INIT of type 1".into(),
            Self::DrawRegister => "writes to 0xa1fc".into(),
            Self::DrawEvent => "event 0x36".into(),
            Self::DispatchInitiator => "dispatch initiators".into(),
            Self::TraceMarkerSent => "trace markers sent".into(),
            Self::DrawMarker => "driver markers of draws".into(),
            Self::DispatchMarker => "driver markers of dispatches".into(),
            Self::TraceMarkerAt(stage) => format!("trace markers at {}", stage.name()),
        }
    }
}
