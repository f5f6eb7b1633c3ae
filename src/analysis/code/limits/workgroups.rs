//! A workgroup's waves start together or not at all, so they fill a CU or a WGP in whole groups.

use rgp_decoder::WaveSize;
use rgp_decoder::code::Resources;

use super::chip::Chip;

/// The bounds that OpenCL and HIP give a kernel whose source states none.
const DEFAULT_BOUNDS: [u32; 2] = [256, 1024];

/// All limits are in waves on the fullest SIMD.
#[derive(Clone, Copy)]
pub struct Workgroups {
    /// What the slots and barriers allow.
    pub by_size: u32,
    /// What those and the LDS allow.
    pub by_lds: u32,
    /// The kernel fixes its size, or its author chose its bound.
    pub is_size_known: bool,
    /// Of one group.
    waves: u32,
    /// Those that one group can spread over.
    simds: u32,
}

impl Workgroups {
    /// A kernel that fixes no size is taken at the largest that it allows.
    pub fn of(chip: &Chip, wave_size: WaveSize, resources: &Resources) -> Option<Self> {
        let fixed =
            resources.workgroup_size.map(|size| size.into_iter().fold(1, u32::saturating_mul));
        let threads = fixed.or(resources.max_workgroup_size).filter(|&threads| threads > 0)?;
        let waves = threads.div_ceil(wave_size.lanes().into());
        let cus = if chip.is_rdna && resources.wgp_mode != Some(false) { 2 } else { 1 };
        let simds = chip.simds * cus;
        let barriers = if waves > 1 { Chip::BARRIERS * cus } else { u32::MAX };
        let by_size = (chip.wave_slots * simds / waves).min(barriers);
        let lds_steps = resources.lds_bytes.unwrap_or(0).div_ceil(chip.lds_step_bytes);
        let by_lds = (chip.lds_bytes * cus / chip.lds_step_bytes).checked_div(lds_steps);
        let on_a_simd = |groups: u32| (groups.min(by_size) * waves).div_ceil(simds).max(1);
        Some(Self {
            by_size: on_a_simd(by_size),
            by_lds: on_a_simd(by_lds.unwrap_or(by_size)),
            is_size_known: fixed.is_some() || !DEFAULT_BOUNDS.contains(&threads),
            waves,
            simds,
        })
    }

    /// What whole groups use of `room` for so many waves on each SIMD.
    pub fn within(self, room: u32) -> u32 {
        let groups = (room * self.simds / self.waves).max(1);
        (groups * self.waves).div_ceil(self.simds).min(room)
    }
}
