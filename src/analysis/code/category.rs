//! The coarse kinds of instruction that reports name.

use rgp_decoder::isa::{Class, Instruction};
use rgp_decoder::trace::Token;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Category {
    Valu,
    Salu,
    Vmem,
    Smem,
    Lds,
    Export,
    Branch,
    /// Waits for counters, and barriers.
    Wait,
    Message,
    Bvh,
    Other,
}

impl Category {
    /// In the order of `category as usize`.
    pub const ALL: [Self; 11] = [
        Self::Valu,
        Self::Salu,
        Self::Vmem,
        Self::Smem,
        Self::Lds,
        Self::Export,
        Self::Branch,
        Self::Wait,
        Self::Message,
        Self::Bvh,
        Self::Other,
    ];

    pub fn name(self) -> &'static str {
        [
            "valu", "salu", "vmem", "smem", "lds", "export", "branch", "wait", "message", "bvh",
            "other",
        ][self as usize]
    }

    /// A record's category. Without an instruction, its token tells less: a wait looks like a nop.
    pub fn of(instruction: Option<&Instruction>, token: Token) -> Self {
        instruction.map_or(Self::of_token(token), |instruction| Self::of_class(instruction.class()))
    }

    pub fn of_class(class: Class) -> Self {
        match class {
            Class::Valu | Class::Interp => Self::Valu,
            Class::Salu => Self::Salu,
            Class::Vmem | Class::Flat | Class::CacheControl => Self::Vmem,
            Class::Smem | Class::Prefetch => Self::Smem,
            Class::Lds | Class::LdsParam | Class::Gds => Self::Lds,
            Class::Export => Self::Export,
            Class::Branch | Class::Jump => Self::Branch,
            Class::Wait | Class::AluWait | Class::Barrier | Class::BarrierWait => Self::Wait,
            Class::Message | Class::BarrierSignal => Self::Message,
            Class::Bvh => Self::Bvh,
            Class::Delay | Class::Immediate | Class::End | Class::Unknown => Self::Other,
        }
    }

    fn of_token(token: Token) -> Self {
        match token {
            Token::Valu => Self::Valu,
            Token::Salu => Self::Salu,
            Token::Vmem | Token::Flat => Self::Vmem,
            Token::Smem => Self::Smem,
            Token::Lds => Self::Lds,
            Token::Export => Self::Export,
            Token::BranchTaken | Token::BranchNotTaken | Token::Jump => Self::Branch,
            Token::Barrier => Self::Wait,
            Token::Message => Self::Message,
            Token::Bvh => Self::Bvh,
            _ => Self::Other,
        }
    }
}
