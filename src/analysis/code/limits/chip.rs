//! What each chip has to share out between waves.

use rgp_decoder::{Generation, Target, WaveSize};

pub struct Chip {
    /// Of a SIMD.
    pub wave_slots: u32,
    /// Of a SIMD, in registers of the wave's size.
    pub vgprs: u32,
    pub vgpr_step: u32,
    /// Of a CU.
    pub lds_bytes: u32,
    pub lds_step_bytes: u32,
    /// Of a CU.
    pub simds: u32,
    /// From gfx10, every wave has a full set of SGPRs, and two CUs can share a workgroup.
    pub is_rdna: bool,
}

impl Chip {
    /// Each workgroup of more than one wave needs one of a CU's barriers.
    pub const BARRIERS: u32 = 16;

    pub fn of(target: Target, wave_size: WaveSize) -> Self {
        // Registers are counted in wave64.
        let (wave_slots, vgprs, vgpr_step) = match (target.generation(), target.name()) {
            (_, "gfx90a" | "gfx942" | "gfx950" | "gfx9-4-generic") => (8, 512, 8),
            (Generation::Gfx9, _) => (10, 256, 4),
            (Generation::Gfx10_1, _) => (20, 512, 4),
            (Generation::Gfx12, _) | (_, "gfx1100" | "gfx1101" | "gfx1151") => (16, 768, 12),
            _ => (16, 512, 8),
        };
        let (lds_bytes, lds_step_bytes) = match target.name() {
            "gfx950" => (160 << 10, 1280),
            // The size is encoded in steps of 512 bytes here too, but allocated in these. The
            // source is Mesa's `lds_alloc_granularity`.
            _ if target.generation() >= Generation::Gfx10_3 => (64 << 10, 1024),
            _ => (64 << 10, 512),
        };
        let is_rdna = target.generation() > Generation::Gfx9;
        let halves = if is_rdna && wave_size == WaveSize::Wave32 { 2 } else { 1 };
        let (vgprs, vgpr_step) = (vgprs * halves, vgpr_step * halves);
        let simds = if is_rdna { 2 } else { 4 };
        Self { wave_slots, vgprs, vgpr_step, lds_bytes, lds_step_bytes, simds, is_rdna }
    }

    /// The most SGPRs with which gfx9 holds this many waves.
    pub fn sgprs_for(&self, waves: u32) -> u32 {
        match waves {
            8.. if !self.is_rdna => 800 / waves,
            _ => u32::MAX,
        }
    }

    pub fn vgprs_for(&self, waves: u32) -> u32 {
        self.vgprs / waves / self.vgpr_step * self.vgpr_step
    }
}
