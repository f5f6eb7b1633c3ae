//! How many waves of a shader a SIMD can hold, and what holds that number down.

mod chip;
#[cfg(test)]
mod tests;

use std::fmt;

use rgp_decoder::code::{Function, Resources};
use rgp_decoder::{Target, WaveSize};

use chip::Chip;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limiter {
    /// Nothing holds it down: every slot can be filled.
    WaveSlots,
    Vgprs,
    Sgprs,
    Lds,
    /// Whole workgroups do not fill the slots, or the barriers run out.
    WorkgroupSize,
}

impl Limiter {
    pub fn name(self) -> &'static str {
        ["wave slots", "VGPRs", "SGPRs", "LDS", "workgroup size"][self as usize]
    }
}

/// A shader's theoretical occupancy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// On one SIMD.
    pub waves: u32,
    /// The SIMD's slots.
    pub max_waves: u32,
    pub limiter: Limiter,
    /// The shader has LDS but does not state its workgroup's size, so `waves` may be too high.
    pub is_upper_bound: bool,
    /// Its VGPRs, rounded up to the chip's step.
    pub allocated_vgprs: u32,
    /// VGPRs that must go for another wave to fit. `None` unless registers alone are in its way.
    pub shed_vgprs: Option<u32>,
    /// The same for SGPRs, which limit only gfx9.
    pub shed_sgprs: Option<u32>,
}

impl Limits {
    /// `None` if the metadata gives no register count.
    pub fn of(function: &Function) -> Option<Self> {
        Self::new(function.target, function.wave_size, &function.resources)
    }

    fn new(target: Target, wave_size: WaveSize, resources: &Resources) -> Option<Self> {
        let chip = Chip::of(target, wave_size);
        let (vgprs, sgprs) = (resources.vgprs?, resources.sgprs.unwrap_or(0));
        let most =
            |fits: &dyn Fn(u32) -> bool| (1..=chip.wave_slots).rfind(|&n| fits(n)).unwrap_or(1);
        let by_vgprs = most(&|waves| vgprs <= chip.vgprs_for(waves));
        let by_sgprs = most(&|waves| sgprs <= chip.sgprs_for(waves));
        let by_workgroups = by_workgroups(&chip, wave_size, resources);
        let (by_size, by_lds) = by_workgroups.unwrap_or((chip.wave_slots, chip.wave_slots));
        let (waves, limiter) = [
            (chip.wave_slots, Limiter::WaveSlots),
            (by_vgprs, Limiter::Vgprs),
            (by_sgprs, Limiter::Sgprs),
            (by_size, Limiter::WorkgroupSize),
            (by_lds, Limiter::Lds),
        ]
        .into_iter()
        .min_by_key(|&(waves, _)| waves)?;
        let has_room = waves < by_size.min(by_lds);
        let shed = |used: u32, allowed| used.checked_sub(allowed).filter(|&n| n > 0 && has_room);
        Some(Self {
            waves,
            max_waves: chip.wave_slots,
            limiter,
            is_upper_bound: by_workgroups.is_none() && resources.lds_bytes.is_some_and(|n| n > 0),
            allocated_vgprs: vgprs.max(1).checked_next_multiple_of(chip.vgpr_step)?,
            shed_vgprs: shed(vgprs, chip.vgprs_for(waves + 1)),
            shed_sgprs: shed(sgprs, chip.sgprs_for(waves + 1)),
        })
    }
}

/// Such as `12 of 16 waves per SIMD, limited by VGPRs; 24 fewer VGPRs would gain a wave`.
impl fmt::Display for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bound = if self.is_upper_bound { "at most " } else { "" };
        write!(f, "{bound}{} of {} waves per SIMD", self.waves, self.max_waves)?;
        if self.limiter != Limiter::WaveSlots {
            write!(f, ", limited by {}", self.limiter.name())?;
        }
        let shed = [(self.shed_vgprs, "VGPRs"), (self.shed_sgprs, "SGPRs")].into_iter();
        let shed: Vec<_> =
            shed.filter_map(|(n, file)| Some(format!("{} fewer {file}", n?))).collect();
        if !shed.is_empty() {
            write!(f, "; {} would gain a wave", shed.join(" and "))?;
        }
        Ok(())
    }
}

/// The waves on the fullest SIMD that whole workgroups allow, without and with their LDS.
/// A kernel that fixes no size is taken at the largest that it allows.
fn by_workgroups(chip: &Chip, wave_size: WaveSize, resources: &Resources) -> Option<(u32, u32)> {
    let fixed = resources.workgroup_size.map(|size| size.into_iter().fold(1, u32::saturating_mul));
    let threads = fixed.or(resources.max_workgroup_size).filter(|&threads| threads > 0)?;
    let group_waves = threads.div_ceil(wave_size.lanes().into());
    let cus = if chip.is_rdna && resources.wgp_mode != Some(false) { 2 } else { 1 };
    let simds = chip.simds * cus;
    let barriers = if group_waves > 1 { Chip::BARRIERS * cus } else { u32::MAX };
    let by_size = (chip.wave_slots * simds / group_waves).min(barriers);
    let lds_steps = resources.lds_bytes.unwrap_or(0).div_ceil(chip.lds_step_bytes);
    let by_lds = (chip.lds_bytes * cus / chip.lds_step_bytes).checked_div(lds_steps);
    let waves = |groups: u32| (groups.min(by_size) * group_waves).div_ceil(simds).max(1);
    Some((waves(by_size), waves(by_lds.unwrap_or(by_size))))
}
