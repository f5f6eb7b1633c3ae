//! How many waves of a shader a SIMD can hold, and what holds that number down.

mod chip;
#[cfg(test)]
mod tests;
mod workgroups;

use std::fmt;

use rgp_decoder::code::{Function, Resources};
use rgp_decoder::{Target, WaveSize};

use chip::Chip;
use workgroups::Workgroups;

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
    /// The shader does not state its workgroup's size, and some sizes would allow fewer waves.
    pub is_upper_bound: bool,
    /// Its VGPRs, rounded up to the chip's step.
    pub allocated_vgprs: u32,
    /// VGPRs that must go for another wave to fit. `None` unless registers alone are in its way.
    pub shed_vgprs: Option<u32>,
    /// The same for SGPRs, which limit only gfx9.
    pub shed_sgprs: Option<u32>,
    /// In the dynamic mode, the VGPRs in a block. More waves then fit while some are below their peak.
    pub dynamic_vgpr_block: Option<u32>,
}

impl Limits {
    /// `None` if the metadata gives no register count.
    pub fn of(function: &Function) -> Option<Self> {
        Self::new(function.target, function.wave_size, &function.resources)
    }

    fn new(target: Target, wave_size: WaveSize, resources: &Resources) -> Option<Self> {
        let mut chip = Chip::of(target, wave_size);
        chip.vgpr_step = resources.dynamic_vgpr_block.unwrap_or(chip.vgpr_step);
        let (vgprs, sgprs) = (resources.vgprs?, resources.sgprs.unwrap_or(0));
        let most =
            |fits: &dyn Fn(u32) -> bool| (1..=chip.wave_slots).rfind(|&n| fits(n)).unwrap_or(1);
        let by_vgprs = most(&|waves| vgprs <= chip.vgprs_for(waves));
        let by_sgprs = most(&|waves| sgprs <= chip.sgprs_for(waves));
        let groups = Workgroups::of(&chip, wave_size, resources);
        let (by_size, by_lds) =
            groups.map_or((chip.wave_slots, chip.wave_slots), |it| (it.by_size, it.by_lds));
        let whole = |room| groups.filter(|it| it.is_size_known).map_or(room, |it| it.within(room));
        // Of limits that allow the same waves, the one with the least room to spare is named.
        let (waves, _, limiter) = [
            (chip.wave_slots, chip.wave_slots, Limiter::WaveSlots),
            (whole(by_vgprs), by_vgprs, Limiter::Vgprs),
            (whole(by_sgprs), by_sgprs, Limiter::Sgprs),
            (by_size, by_size, Limiter::WorkgroupSize),
            (by_lds, by_lds, Limiter::Lds),
        ]
        .into_iter()
        .min_by_key(|&(waves, room, _)| (waves, room))?;
        let has_room = waves < by_size.min(by_lds);
        let next =
            (waves + 1..=chip.wave_slots).find(|&room| whole(room) > waves).filter(|_| has_room);
        let shed = |used: u32, allowed| used.checked_sub(allowed).filter(|&n| n > 0);
        let is_upper_bound = match groups {
            Some(groups) => !groups.is_size_known && groups.within(by_vgprs.min(by_sgprs)) < waves,
            None => resources.lds_bytes.is_some_and(|n| n > 0),
        };
        Some(Self {
            waves,
            max_waves: chip.wave_slots,
            limiter,
            is_upper_bound,
            allocated_vgprs: vgprs.max(1).checked_next_multiple_of(chip.vgpr_step)?,
            shed_vgprs: next.and_then(|room| shed(vgprs, chip.vgprs_for(room))),
            shed_sgprs: next.and_then(|room| shed(sgprs, chip.sgprs_for(room))),
            dynamic_vgpr_block: resources.dynamic_vgpr_block,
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
        if let Some(block) = self.dynamic_vgpr_block {
            write!(f, " (dynamic VGPRs in blocks of {block}, with every wave at its peak)")?;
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
