//! One finding, and the phrases that the rules share.

use rgp_decoder::code::Line;

use crate::analysis::waves::shaders::ShaderKey;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    ExposedWait,
    Occupancy,
    Underfilled,
    LongTail,
    SlowArithmetic,
    Divergence,
    Waterfall,
    Scratch,
    RepeatedScalarLoad,
    ExportStall,
    BarrierImbalance,
    InstructionFetch,
    IdleGpu,
}

impl Kind {
    /// Whether it is about the time before its event.
    pub fn is_idle(self) -> bool {
        self == Self::IdleGpu
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::ExposedWait => "exposed-wait",
            Self::Occupancy => "occupancy",
            Self::Underfilled => "underfilled",
            Self::LongTail => "long-tail",
            Self::SlowArithmetic => "slow-arithmetic",
            Self::Divergence => "divergence",
            Self::Waterfall => "waterfall",
            Self::Scratch => "scratch",
            Self::RepeatedScalarLoad => "repeated-scalar-load",
            Self::ExportStall => "export-stall",
            Self::BarrierImbalance => "barrier-imbalance",
            Self::InstructionFetch => "instruction-fetch",
            Self::IdleGpu => "idle-gpu",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub kind: Kind,
    /// The frame time that it concerns. This is no saving: findings overlap, and work moves.
    pub cycles: f64,
    pub shader: Option<ShaderKey>,
    /// The line to look at first.
    pub line: Option<Line>,
    /// The event to look at first.
    pub event: Option<u32>,
    /// What the trace shows, as a sentence with no full stop.
    pub evidence: String,
    /// What people usually do about it, as the end of a sentence.
    pub remedy: String,
}

impl Finding {
    pub fn sentence(&self) -> String {
        format!("{}; the usual remedy is to {}.", self.evidence, self.remedy)
    }
}

/// A share from 0 to 1, such as `35%`.
pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// Such as `1 wave` or `3 waves`.
pub fn count(count: u64, noun: &str) -> String {
    let ending = if noun.ends_with("ch") { "es" } else { "s" };
    format!("{count} {noun}{}", if count == 1 { "" } else { ending })
}
