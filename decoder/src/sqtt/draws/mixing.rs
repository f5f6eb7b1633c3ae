//! The neighbouring events whose waves may have started mixed.
//!
//! Trace markers split a stage's waves among the commands. That split is in doubt where the binner
//! may have batched several draws, and where no trace marker separates commands of one shader.
//! The waves keep their likeliest event, and the doubt is recorded beside it. It does not touch
//! their shader, or any sum over all the events concerned.

use rayon::prelude::*;

use super::attributions::Attributions;
use super::commands::Commands;
use crate::trace::{Event, Trace};
use crate::{HwStage, PerStage};

/// How one command's waves may be mixed with others in one stream.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mixing {
    /// The stages in which they may be.
    pub stages: PerStage<bool>,
    /// The index of an earlier command that they may be mixed with.
    pub earlier: Option<u32>,
}

/// Sets each event's `mixed_with`, and makes the events of the waves concerned uncertain.
/// The events must have their launch counts.
pub(super) fn mark_mixed(commands: &[Commands], attributions: &[Attributions], trace: &mut Trace) {
    let mut stages = vec![PerStage::all(false); trace.events.len()];
    // The numbers of two events that may be mixed, the lower first.
    let mut pairs = Vec::new();
    for (commands, attributions) in commands.iter().zip(attributions) {
        for (command, mixing) in commands.list.iter().zip(&attributions.mixing) {
            let Some(event) = command.event else { continue };
            for (stage, &is_mixed) in mixing.stages.iter() {
                stages[event as usize][stage] |= is_mixed;
            }
            let earlier = mixing.earlier.and_then(|index| commands.get(index).event);
            pairs.extend(earlier.map(|earlier| (earlier.min(event), earlier.max(event))));
        }
    }
    // Pairs that share an event become one range.
    pairs.sort_unstable();
    pairs.dedup_by(|next, kept| {
        let overlaps = next.0 <= kept.1;
        if overlaps {
            kept.1 = kept.1.max(next.1);
        }
        overlaps
    });
    for (first, last) in pairs {
        let is_member = |&it: &u32| is_in_doubt(&trace.events[it as usize], stages[it as usize]);
        let members: Vec<u32> = (first..=last).filter(is_member).collect();
        if let [first, .., last] = members[..] {
            for member in members {
                trace.events[member as usize].mixed_with = Some(first..=last);
            }
        }
    }
    trace.waves.par_iter_mut().for_each(|wave| {
        if let Some((event, stage)) = wave.event.map(|event| event as usize).zip(wave.stage)
            && stages[event][stage]
            && trace.events[event].mixed_with.is_some()
        {
            wave.event_is_certain = false;
        }
    });
}

/// A draw that surely launched no geometry has no pixels, so binning cannot have hidden any.
fn is_in_doubt(event: &Event, mixed: PerStage<bool>) -> bool {
    let has_launches = event.waves_launched.iter().any(|&count| count != Some(0));
    mixed.iter().any(|(stage, &is_mixed)| is_mixed && (has_launches || stage != HwStage::Ps))
}
