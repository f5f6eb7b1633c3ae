//! What kind of work an instruction is, and where execution goes after it.

use super::encoding::Family;
use crate::Generation;

/// The kind of an instruction, as far as a thread trace can tell kinds apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Class {
    /// Scalar arithmetic, with `s_round_mode` and `s_denorm_mode`.
    Salu,
    /// Scalar memory, such as `s_load_*`, `s_buffer_load_*` and `s_dcache_*`.
    Smem,
    /// Vector arithmetic, with VOPD pairs and matrix instructions.
    Valu,
    /// `v_interp_*`.
    Interp,
    /// Buffer, global, scratch and image memory.
    Vmem,
    /// `flat_*`, whose address can be in memory or in LDS.
    Flat,
    /// `ds_*`, with the swizzles and permutes, unless another class names the instruction.
    Lds,
    /// `lds_param_load` and `lds_direct_load`, and their gfx12 spellings.
    LdsParam,
    /// `ds_*` with the `gds` bit set, before gfx12.
    Gds,
    /// `image_bvh*`, and gfx12's `ds_bvh*`.
    Bvh,
    /// `exp`, which gfx12 spells `export`.
    Export,
    /// `s_branch` and `s_cbranch_*`.
    Branch,
    /// `s_setpc`, `s_swappc`, `s_call` and `s_rfe`.
    Jump,
    /// `s_waitcnt*`, `s_wait_*cnt`, `s_wait_idle` and `s_wait_event`.
    Wait,
    /// `s_waitcnt_depctr` and `s_wait_alu`.
    AluWait,
    /// `s_delay_alu`.
    Delay,
    /// `s_barrier`.
    Barrier,
    /// gfx12's `s_barrier_signal*`, and the instructions that set up, join and leave a barrier.
    BarrierSignal,
    /// gfx12's `s_barrier_wait`.
    BarrierWait,
    /// `s_sendmsg*`.
    Message,
    /// gfx12's `s_prefetch_*` and `s_buffer_prefetch_*`.
    Prefetch,
    /// Vector cache invalidation and write-back, such as `buffer_gl0_inv` and `global_wb`.
    CacheControl,
    /// The other SOPP instructions (`s_nop`, `s_clause`, `s_sleep` and so on), and `s_version`.
    Immediate,
    /// `s_endpgm*`.
    End,
    /// A word of no encoding family, or `s_code_end`.
    Unknown,
}

impl Class {
    /// In the order of `class as usize`.
    pub const ALL: &[Self] = &[
        Self::Salu,
        Self::Smem,
        Self::Valu,
        Self::Interp,
        Self::Vmem,
        Self::Flat,
        Self::Lds,
        Self::LdsParam,
        Self::Gds,
        Self::Bvh,
        Self::Export,
        Self::Branch,
        Self::Jump,
        Self::Wait,
        Self::AluWait,
        Self::Delay,
        Self::Barrier,
        Self::BarrierSignal,
        Self::BarrierWait,
        Self::Message,
        Self::Prefetch,
        Self::CacheControl,
        Self::Immediate,
        Self::End,
        Self::Unknown,
    ];

    /// In lower case with hyphens, such as `valu` or `lds-param`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Salu => "salu",
            Self::Smem => "smem",
            Self::Valu => "valu",
            Self::Interp => "interp",
            Self::Vmem => "vmem",
            Self::Flat => "flat",
            Self::Lds => "lds",
            Self::LdsParam => "lds-param",
            Self::Gds => "gds",
            Self::Bvh => "bvh",
            Self::Export => "export",
            Self::Branch => "branch",
            Self::Jump => "jump",
            Self::Wait => "wait",
            Self::AluWait => "alu-wait",
            Self::Delay => "delay",
            Self::Barrier => "barrier",
            Self::BarrierSignal => "barrier-signal",
            Self::BarrierWait => "barrier-wait",
            Self::Message => "message",
            Self::Prefetch => "prefetch",
            Self::CacheControl => "cache-control",
            Self::Immediate => "immediate",
            Self::End => "end",
            Self::Unknown => "unknown",
        }
    }

    pub(super) fn of_family(family: Family) -> Self {
        use Family::*;
        match family {
            Sop1 | Sop2 | Sopc | Sopk => Self::Salu,
            Sopp => Self::Immediate,
            Smem => Self::Smem,
            Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vop3px2 | VopdX | VopdY => Self::Valu,
            Vintrp | Vinterp => Self::Interp,
            Ldsdir => Self::LdsParam,
            Ds => Self::Lds,
            Flat => Self::Flat,
            Global | Scratch | Mubuf | Mtbuf | Mimg | Vsample => Self::Vmem,
            Exp => Self::Export,
        }
    }

    pub(super) fn of_opcode(generation: Generation, family: Family, name: &str) -> Self {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        match Self::of_family(family) {
            Self::Valu if starts(&["v_interp_"]) => Self::Interp,
            Self::Lds if generation >= Generation::Gfx12 && starts(&["ds_bvh"]) => Self::Bvh,
            Self::Smem if starts(&["s_prefetch_", "s_buffer_prefetch_"]) => Self::Prefetch,
            Self::Vmem if starts(&["image_bvh"]) => Self::Bvh,
            Self::Vmem if starts(CACHE_CONTROLS) => Self::CacheControl,
            class @ (Self::Salu | Self::Immediate) => match name {
                "s_barrier" => Self::Barrier,
                "s_barrier_wait" => Self::BarrierWait,
                "s_waitcnt_depctr" | "s_wait_alu" => Self::AluWait,
                "s_delay_alu" => Self::Delay,
                "s_round_mode" | "s_denorm_mode" => Self::Salu,
                "s_set_gpr_idx_off" | "s_set_gpr_idx_mode" => Self::Salu,
                "s_version" => Self::Immediate,
                "s_code_end" => Self::Unknown,
                // These two take their target from a register or from the branch stack.
                "s_cbranch_g_fork" | "s_cbranch_join" => Self::Jump,
                _ if starts(&["s_branch", "s_cbranch_", "s_subvector_loop_"]) => Self::Branch,
                _ if starts(&["s_setpc_", "s_swappc_", "s_call_", "s_rfe_"]) => Self::Jump,
                _ if starts(&["s_wait"]) => Self::Wait,
                _ if starts(&["s_barrier_"]) => Self::BarrierSignal,
                _ if starts(&["s_sendmsg"]) => Self::Message,
                _ if starts(&["s_endpgm"]) => Self::End,
                _ => class,
            },
            class => class,
        }
    }
}

const CACHE_CONTROLS: &[&str] =
    &["buffer_gl", "buffer_inv", "buffer_wb", "global_inv", "global_wb"];

/// Where execution goes after an instruction. Offsets are in bytes from the instruction's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// On to the instruction that follows.
    Next,
    /// `s_branch`, `s_cbranch_*` or `s_subvector_loop_*`, to a target that the instruction holds.
    Branch {
        /// To the target. It is negative for a branch backwards.
        offset: i32,
        /// Whether it can fall through, as all but `s_branch` can.
        conditional: bool,
    },
    /// `s_call`, which has an offset, or `s_swappc`, whose target is in a register.
    Call {
        /// To the callee. `None` for `s_swappc`.
        offset: Option<i32>,
    },
    /// To an address in a register, with no return.
    Jump,
    /// `s_endpgm*`: the wave ends.
    End,
    /// `s_code_end`, which never runs.
    Padding,
}
