//! The waves that fit their code only with repairs.

use std::collections::BTreeMap;

use rgp_decoder::trace::{Repair, RepairKind, Trace, Wave};

use crate::analysis::frame::passes::Scope;

#[derive(Clone, Debug, Default)]
pub struct Repairs {
    /// In order of number.
    pub waves: Vec<u32>,
    pub by_kind: BTreeMap<RepairKind, u64>,
}

impl Repairs {
    pub fn new(trace: &Trace) -> Self {
        Self::within(trace, Scope::All)
    }

    pub fn within(trace: &Trace, scope: Scope) -> Self {
        let mut repairs = Self::default();
        for (number, wave) in (0..)
            .zip(&trace.waves)
            .filter(|(_, wave)| !wave.repairs.is_empty() && scope.holds(wave.event))
        {
            repairs.waves.push(number);
            wave.repairs.iter().for_each(|it| *repairs.by_kind.entry(it.kind).or_default() += 1);
        }
        repairs
    }

    pub fn count(&self) -> u64 {
        self.by_kind.values().sum()
    }

    /// Such as `tokens: 3 missing, 1 surplus`.
    pub fn in_words(&self) -> String {
        let kinds = self.by_kind.iter();
        let kinds =
            kinds.map(|(kind, &count)| format!("{} {}", indicatif::HumanCount(count), kind.name()));
        format!("tokens: {}", kinds.collect::<Vec<_>>().join(", "))
    }
}

/// When a repair's record began, in its stream's clock. A token can be missing after the last record.
pub fn time_of(repair: &Repair, wave: &Wave, trace: &Trace) -> Option<u64> {
    let offset = trace.records(wave).offsets().get(repair.record as usize);
    offset.map(|&offset| wave.start + u64::from(offset)).or(wave.end)
}

pub const ADVICE: &str = "These waves fit their code only if a few tokens are taken to be missing, \
    surplus or replaced. An instruction with a missing token has no record there, so its cycles go to \
    its neighbours. --strict leaves such waves out.";
