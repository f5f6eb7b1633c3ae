//! The shaders of the draws in flight, on which a graphics wave is tried to see if they fit it too.

use std::ops::Range;

use super::window::{Candidate, Draws};
use crate::sqtt::draws::{Commands, EntryPointId};
use crate::{HwStage, PerStage};

/// The shaders of all the graphics queue's commands in one list, so that those of a range of
/// commands are a range of it.
#[derive(Default)]
pub(super) struct DrawShaders {
    /// Each shader's entry point, its stage and its command.
    shaders: Vec<(EntryPointId, HwStage, u32)>,
    /// Where each command's shaders start in the list, and where the last one's end.
    starts: Vec<usize>,
    /// For each of `starts`, how many commands before it have a shader that is not recorded.
    unrecorded_before: Vec<PerStage<u32>>,
}

impl DrawShaders {
    pub fn new(commands: &Commands) -> Self {
        let mut unrecorded = PerStage::all(0);
        let mut list =
            Self { starts: vec![0], unrecorded_before: vec![unrecorded], ..Self::default() };
        for &command in &commands.graphics {
            for (stage, &id) in commands.get(command).entries.iter() {
                let Some(id) = id else { continue };
                list.shaders.push((id, stage, command));
                unrecorded[stage] += u32::from(commands.entries[id.index()].shader().is_none());
            }
            list.starts.push(list.shaders.len());
            list.unrecorded_before.push(unrecorded);
        }
        list
    }

    /// Those of `draws`, and then what the registers hold. Of a run of draws that have the same code
    /// in a stage, only the first counts.
    pub fn candidates(
        &self,
        commands: &Commands,
        draws: &Draws,
    ) -> impl Iterator<Item = Candidate> {
        let Range { start, end } = draws.positions();
        let issued = self.shaders[self.starts[start]..self.starts[end]].iter();
        let to_come = draws.registers.iter().filter_map(|(stage, id)| Some(((*id)?, stage, None)));
        let mut last = PerStage::all(None);
        (issued.map(|&(id, stage, command)| (id, stage, Some(command))).chain(to_come))
            .filter(move |&(id, stage, _)| {
                let code = commands.codes[id.index()];
                last[stage].replace(code) != Some(code)
            })
            .map(|(id, stage, command)| {
                Candidate::new(commands.entries[id.index()], stage, command)
            })
    }

    /// Whether one of the draws has a shader that is not recorded, in a stage that `counts`.
    pub fn lacks_code(&self, draws: &Draws, counts: impl Fn(HwStage) -> bool) -> bool {
        let Range { start, end } = draws.positions();
        let (before, after) = (self.unrecorded_before[start], self.unrecorded_before[end]);
        HwStage::ALL.into_iter().any(|stage| after[stage] > before[stage] && counts(stage))
    }
}
