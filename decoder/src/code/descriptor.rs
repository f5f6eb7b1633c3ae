//! A kernel's descriptor, and the hardware registers that both it and PAL's metadata hold.
//!
//! The layouts are those of "Kernel Descriptor" in LLVM's `AMDGPUUsage`.

use super::Resources;
use crate::{Generation, HwStage, Target, WaveSize};

fn bits(value: u32, low: u32, width: u32) -> u32 {
    value >> low & ((1 << width) - 1)
}

/// The 64 bytes from which HSA's runtime launches a kernel.
#[derive(Clone, Copy)]
pub(super) struct Descriptor<'a>(pub &'a [u8; 64]);

impl Descriptor<'_> {
    const LDS_BYTES: usize = 0;
    const SCRATCH_BYTES: usize = 4;
    const RSRC1: usize = 48;
    const RSRC2: usize = 52;
    const PROPERTIES: usize = 56;
    /// A bit of `PROPERTIES`.
    const WAVE32: u32 = 10;

    fn word(self, offset: usize) -> u32 {
        u32::from_le_bytes(self.0.as_chunks().0[offset / 4])
    }

    pub fn wave_size(self) -> WaveSize {
        wave_size(self.word(Self::PROPERTIES), Self::WAVE32)
    }

    /// Fills in what the metadata left out.
    pub fn complete(self, resources: &mut Resources, target: Target, wave_size: WaveSize) {
        resources.lds_bytes.get_or_insert(self.word(Self::LDS_BYTES));
        resources.scratch_bytes.get_or_insert(self.word(Self::SCRATCH_BYTES));
        let (rsrc1, rsrc2) = (Some(self.word(Self::RSRC1)), Some(self.word(Self::RSRC2)));
        Rsrc { rsrc1, rsrc2 }.complete(resources, HwStage::Cs, target, wave_size);
    }
}

/// The wave size that a register's `W32_EN` bit gives.
pub(super) fn wave_size(register: u32, bit: u32) -> WaveSize {
    if bits(register, bit, 1) == 1 { WaveSize::Wave32 } else { WaveSize::Wave64 }
}

/// The bytes in one step of COMPUTE_PGM_RSRC2's LDS size.
pub(super) fn lds_step_bytes(target: Target) -> u32 {
    if target.name() == "gfx950" { 1280 } else { 512 }
}

/// The VGPRs in a block of the dynamic mode, where nothing states them. A wave has at most eight
/// blocks, of 16 or of 32.
pub(super) fn smallest_vgpr_block(vgprs: Option<u32>) -> u32 {
    if vgprs > Some(8 * 16) { 32 } else { 16 }
}

/// A stage's PGM_RSRC1 and PGM_RSRC2, which tell the hardware what to allocate.
#[derive(Clone, Copy, Default)]
pub(super) struct Rsrc {
    pub rsrc1: Option<u32>,
    pub rsrc2: Option<u32>,
}

impl Rsrc {
    /// Fills in what the metadata left out.
    pub fn complete(self, used: &mut Resources, stage: HwStage, target: Target, size: WaveSize) {
        let is_gfx9 = target.generation() == Generation::Gfx9;
        if let Some(rsrc1) = self.rsrc1 {
            if used.vgprs.is_none() {
                let shares_file_with_agprs =
                    matches!(target.name(), "gfx90a" | "gfx942" | "gfx950" | "gfx9-4-generic");
                let step = if shares_file_with_agprs || size == WaveSize::Wave32 { 8 } else { 4 };
                used.vgprs = Some((bits(rsrc1, 0, 6) + 1) * step);
                // From gfx10 every wave has all SGPRs, and the field is unused.
                used.sgprs = used.sgprs.or(is_gfx9.then(|| (bits(rsrc1, 6, 4) + 1) * 8));
                used.registers_are_rounded = true;
            }
            let wgp_mode_bit = match stage {
                _ if is_gfx9 => None,
                HwStage::Cs => Some(29),
                HwStage::Gs => Some(27),
                HwStage::Hs => Some(26),
                HwStage::Ps | HwStage::Vs => None,
            };
            used.wgp_mode = used.wgp_mode.or(wgp_mode_bit.map(|bit| bits(rsrc1, bit, 1) == 1));
        }
        if let Some(rsrc2) = self.rsrc2.filter(|_| stage == HwStage::Cs) {
            used.lds_bytes.get_or_insert(bits(rsrc2, 15, 9) * lds_step_bytes(target));
            // Before gfx12 this bit says that there is a trap handler.
            if target.generation() >= Generation::Gfx12 && bits(rsrc2, 6, 1) == 1 {
                used.dynamic_vgpr_block.get_or_insert(smallest_vgpr_block(used.vgprs));
            }
        }
    }
}
