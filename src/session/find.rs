//! Finds the shader, wave or event that the user named, or says why not.

use anyhow::Result;
use rgp_decoder::trace::Wave;

use super::Session;
use crate::analysis::frame::passes::Pass;
use crate::analysis::waves::shaders::{self, ShaderKey, ShaderRow};
use crate::exit::wrong_call;

/// Candidates that an error lists.
const MAX_CANDIDATES: usize = 20;

impl Session {
    /// See [`ShaderRow::id`].
    pub fn shader_id(&self, key: ShaderKey) -> String {
        let numbered = key.function().is_none().then(|| self.shader(key)).flatten();
        numbered.map_or_else(|| key.id(&self.program), |row| row.id.clone())
    }

    /// The shaders that traced waves ran and the functions that those called, and then the others
    /// of both sorts. A game's unused shaders would otherwise bury the functions.
    pub fn shaders_and_called(&self) -> Vec<&ShaderRow> {
        let mut rows: Vec<_> = self.rows().all.iter().collect();
        rows.sort_by_key(|row| row.waves == 0);
        rows
    }

    /// The shader or called function with this id, prefix of an id, label or pipeline hash.
    pub fn find_shader(&self, query: &str) -> Result<ShaderKey> {
        self.find_shader_among(query, |_| true)
    }

    /// Of several unknown shaders, this takes the costliest.
    pub fn find_shader_among(
        &self,
        query: &str,
        wanted: impl Fn(&ShaderRow) -> bool,
    ) -> Result<ShaderKey> {
        Ok(self.find_shaders_among(query, wanted)?[0].key)
    }

    /// One row, or else unknown shaders of one stage, as `unknown-ps` names them. Costliest first.
    pub fn find_shaders_among(
        &self,
        query: &str,
        wanted: impl Fn(&ShaderRow) -> bool,
    ) -> Result<Vec<&ShaderRow>> {
        let rows = shaders::matching(self.rows().all.iter().filter(|row| wanted(row)), query);
        let rows = shaders::only_traced(&rows, query).map_or(rows, |row| vec![row]);
        let are_namesakes = |first: &ShaderRow, others: &[&ShaderRow]| {
            others
                .iter()
                .all(|row| row.shared_id().is_some() && row.shared_id() == first.shared_id())
        };
        match rows[..] {
            [first, ref others @ ..] if are_namesakes(first, others) => Ok(rows),
            [] => Err(wrong_call(format!(
                "no shader matches \"{query}\"; `rgp-tui shaders` lists them"
            ))),
            ref rows => {
                let mut message = format!("{} shaders match \"{query}\"; give one id:", rows.len());
                for row in rows.iter().take(MAX_CANDIDATES) {
                    let label = row.label.as_deref().unwrap_or_default();
                    let line =
                        format!("\n  {:11} {:8} {:5} waves  {label}", row.id, row.stage, row.waves);
                    message += line.trim_end();
                }
                if rows.len() > MAX_CANDIDATES {
                    message += "\n  ...";
                }
                Err(wrong_call(message))
            }
        }
    }

    /// The events under a label at any depth, or a pass that no label names, such as `events 3-7`.
    pub fn find_pass(&self, query: &str) -> Result<Pass> {
        let (trace, passes) = (&self.trace, &self.passes().all);
        let is_named = |text: &&String| text.trim().to_lowercase() == query.trim().to_lowercase();
        let mut texts = trace.labels.iter().map(|label| &label.text).filter(is_named);
        let found = Pass::labelled(trace, query)
            .or_else(|| passes.iter().find(|pass| is_named(&&pass.name)).cloned())
            .or_else(|| Pass::labelled(trace, texts.next()?));
        found.ok_or_else(|| {
            let names = passes.iter().take(MAX_CANDIDATES).map(|pass| format!("\n  {}", pass.name));
            let more = if passes.len() > MAX_CANDIDATES { "\n  ..." } else { "" };
            wrong_call(match passes[..] {
                [] => format!("there is no pass \"{query}\": {} has no events", self.name),
                _ => format!(
                    "no event of {} is under a label \"{query}\"; `rgp-tui events --all` lists the \
                     labels, and the passes are:{}{more}",
                    self.name,
                    names.collect::<String>()
                ),
            })
        })
    }

    /// The wave with a number that the user gave.
    pub fn find_wave(&self, number: u32) -> Result<&Wave> {
        let waves = &self.trace.waves;
        waves.get(number as usize).ok_or_else(|| no_such("wave", number, waves.len()))
    }

    /// Checks the number of an event that the user gave.
    pub fn find_event(&self, number: u32) -> Result<u32> {
        let count = self.trace.events.len();
        match self.pass() {
            _ if number as usize >= count => Err(no_such("event", number, count)),
            Some(pass) if !pass.holds(Some(number)) => Err(wrong_call(format!(
                "event {number} is not in the pass {}; give only one of them",
                pass.name
            ))),
            _ => Ok(number),
        }
    }
}

fn no_such(what: &str, number: u32, count: usize) -> anyhow::Error {
    wrong_call(match count.checked_sub(1) {
        Some(last) => format!(
            "there is no {what} {number}: they run from 0 to {last}; `rgp-tui {what}s` lists them"
        ),
        None => format!("there is no {what} {number}: the capture has none"),
    })
}
