//! A session's lists of shaders and of called functions.

use std::collections::HashMap;

use super::Session;
use crate::analysis::frame::passes::{Pass, Scope};
use crate::analysis::waves::shaders::{self, ShaderKey, ShaderRow};

pub(super) struct Rows {
    /// The shaders, then the called functions.
    pub all: Vec<ShaderRow>,
    shaders: usize,
    positions: HashMap<ShaderKey, usize>,
    /// Stands in for [`ShaderKey::UNATTRIBUTED`] if no traced wave has that key.
    unattributed: ShaderRow,
}

impl Session {
    /// Costliest first, then those that were only launched, then the unused in address order.
    pub fn shaders(&self) -> &[ShaderRow] {
        &self.rows().all[..self.rows().shaders]
    }

    /// The functions that are no shaders, costliest first.
    pub fn called(&self) -> &[ShaderRow] {
        &self.rows().all[self.rows().shaders..]
    }

    /// A shader or a called function. `None` for one outside the pass, and for an unknown shader
    /// that has no waves.
    pub fn shader(&self, key: ShaderKey) -> Option<&ShaderRow> {
        let rows = self.rows();
        let listed = rows.positions.get(&key).map(|&position| &rows.all[position]);
        listed.or((key == ShaderKey::UNATTRIBUTED).then_some(&rows.unattributed))
    }

    /// The numbers of the traced waves that ran a shader or a function, whatever their verdict.
    pub fn waves_of(&self, key: ShaderKey) -> &[u32] {
        self.shader(key).map_or(&[], |row| &row.totals.waves)
    }

    /// Whether it is one of [`Self::called`].
    pub fn is_called(&self, key: ShaderKey) -> bool {
        self.rows().positions.get(&key).is_some_and(|&position| position >= self.rows().shaders)
    }

    /// The row for the frame time of no known shader, if there is any and [`Self::shaders`] lacks it.
    pub fn unattributed(&self) -> Option<&ShaderRow> {
        let (rows, key) = (self.rows(), ShaderKey::UNATTRIBUTED);
        let is_missing =
            !rows.positions.contains_key(&key) && self.shader_cycles(key, Scope::All) > 0.0;
        is_missing.then_some(&rows.unattributed)
    }

    pub(super) fn rows(&self) -> &Rows {
        let (program, trace, breakdown) = (&self.program, &self.trace, self.breakdown());
        self.rows.get_or_init(|| {
            let [mut all, called] = [shaders::all, shaders::called].map(|rows| {
                let mut rows = rows(program, trace, breakdown);
                if let Some(pass) = self.pass() {
                    rows.retain_mut(|row| self.narrow_row(row, pass));
                }
                rows
            });
            let shaders = all.len();
            all.extend(called);
            let positions = all.iter().map(|row| row.key).zip(0..).collect();
            let unattributed = shaders::empty(program, trace, ShaderKey::UNATTRIBUTED);
            Rows { all, shaders, positions, unattributed }
        })
    }

    /// Leaves a row only the events and launches of a pass, and the id and label that it has in the
    /// whole frame. False if the pass does not use it.
    fn narrow_row(&self, row: &mut ShaderRow, pass: &Pass) -> bool {
        if let Some(whole) = self.whole().shader(row.key) {
            (row.id, row.label) = (whole.id.clone(), whole.label.clone());
            row.labels = whole.labels.clone();
        }
        row.events.retain(|&event| pass.holds(Some(event)));
        row.waves_launched = row.waves_launched.and(row.hw_stage).and_then(|stage| {
            let events = row.events.iter().map(|&event| &self.trace.events[event as usize]);
            let own = events.filter(|event| event.shaders[stage as usize] == row.key.function());
            own.map(|event| event.waves_launched[stage as usize].map(u64::from)).sum()
        });
        !row.events.is_empty()
    }
}
