//! What the waves that did not fit say about the capture as a whole.

use std::collections::{BTreeMap, BTreeSet};

use super::choose::Choice;
use super::confidence::Rivals;
use super::steps::Code;
use crate::code::FunctionId;
use crate::trace::{RepairKind, Wave};
use crate::{HwStage, PerStage, Problem, ProblemKind};

/// A wave that does not fit the shader that the trace names for it.
pub(super) struct Misfit {
    pub shader: FunctionId,
    pub stage: HwStage,
    pub fate: Fate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fate {
    Repaired,
    /// It was repaired, although another shader in flight fits it as it is.
    RepairedBesideRival,
    /// It was placed on another shader.
    Moved,
    Failed,
}

impl Fate {
    pub fn of(choice: &Choice) -> Self {
        match choice.outcome {
            Err(_) => Self::Failed,
            Ok(_) if choice.doubts.is_substitute => Self::Moved,
            Ok(_) if choice.doubts.rivals == Rivals::None => Self::Repaired,
            Ok(_) => Self::RepairedBesideRival,
        }
    }
}

/// One problem for each shader whose recorded code may not be what ran. A few repaired waves are no
/// sign of that, and nor are waves that fit a neighbour in a stage that is known to mix its draws.
pub(super) fn report<'a>(
    misfits: impl Iterator<Item = &'a Misfit>,
    waves: impl Iterator<Item = &'a Wave>,
    disproved_queues: PerStage<bool>,
    code: &Code,
) -> Vec<Problem> {
    let mut shaders = BTreeMap::<FunctionId, Tally>::new();
    for misfit in misfits {
        let tally = shaders.entry(misfit.shader).or_default();
        match misfit.fate {
            Fate::Repaired | Fate::RepairedBesideRival => tally.repaired += 1,
            Fate::Moved => tally.moved += 1,
            Fate::Failed => tally.failed += 1,
        }
        let is_mixed_up = matches!(misfit.fate, Fate::Moved | Fate::RepairedBesideRival);
        tally.is_suspect |=
            misfit.fate == Fate::Failed || is_mixed_up && !disproved_queues[misfit.stage];
    }
    if !shaders.is_empty() {
        for shader in waves.filter_map(|wave| wave.shader) {
            shaders.entry(shader).and_modify(|tally| tally.kept += 1);
        }
    }
    let name = |shader| &code.program.function(shader).name;
    let problem = |(shader, tally): (FunctionId, Tally)| {
        let Tally { repaired, moved, failed, kept, is_suspect } = tally;
        let (misfits, all) = (repaired + moved + failed, kept + moved);
        let fates =
            [(repaired, "repaired"), (moved, "placed on another shader"), (failed, "failed")];
        let fates =
            fates.iter().filter(|it| it.0 > 0).map(|(count, fate)| format!("{count} {fate}"));
        let message = format!(
            "shader {} does not fit {misfits} of its {all} traced waves ({})",
            name(shader),
            fates.collect::<Vec<_>>().join(", ")
        );
        (is_suspect || 2 * misfits > all).then_some((shader, message))
    };
    let single_lines = code.rules.learned.iter().filter_map(|lesson| lesson.only_line);
    let by_rule: BTreeSet<_> = single_lines.filter_map(|line| code.program.resolve(line)).collect();
    let by_rule = by_rule.into_iter().map(|(shader, index)| {
        let (name, address) = (name(shader), code.program.listing(shader).address(index));
        (
            shader,
            format!(
                "shader {name} fits only by a rule that was learned from its one line at {address}"
            ),
        )
    });
    let problems = shaders.into_iter().filter_map(problem).chain(by_rule);
    problems
        .map(|(shader, text)| Problem::of_kind(ProblemKind::ShaderMisfit(shader), text))
        .collect()
}

#[derive(Default)]
struct Tally {
    repaired: u64,
    moved: u64,
    failed: u64,
    /// The waves that ended up with this shader, whether they fit it or not.
    kept: u64,
    is_suspect: bool,
}

/// The shaders in which a missing token and a surplus one may cancel, and so fit unnoticed.
pub(super) struct Noise {
    missing: BTreeSet<Option<FunctionId>>,
    surplus: BTreeSet<Option<FunctionId>>,
}

impl Noise {
    pub fn of<'a>(repaired: impl Iterator<Item = &'a Wave>) -> Self {
        let mut noise = Self { missing: BTreeSet::new(), surplus: BTreeSet::new() };
        for wave in repaired {
            for repair in &wave.repairs {
                match repair.kind {
                    RepairKind::Missing => noise.missing.insert(wave.shader),
                    RepairKind::Surplus => noise.surplus.insert(wave.shader),
                    RepairKind::Replaced => continue,
                };
            }
        }
        noise
    }

    /// Faults in one shader alone may be its code's. Faults in several are the trace's, and can be anywhere.
    pub fn reaches(&self, shader: Option<FunctionId>) -> bool {
        [&self.missing, &self.surplus].iter().all(|it| it.len() > 1 || it.contains(&shader))
    }
}
