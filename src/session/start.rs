//! Where the viewer opens.

use anyhow::Result;
use rgp_decoder::GpuAddress;
use rgp_decoder::code::{FunctionId, Line};

use super::Session;
use crate::analysis::shaders::{ShaderKey, ShaderRow};
use crate::analysis::waves::{Pick, WaveFilter};
use crate::exit::wrong_call;

/// As the command line says it.
#[derive(Clone, Debug, Default)]
pub struct Start {
    pub shader: Option<String>,
    pub event: Option<u32>,
    pub wave: Option<u32>,
    pub pc: Option<GpuAddress>,
}

/// The same, found in a capture.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    /// `None` only if there is no code and no wave at all.
    pub shader: Option<ShaderKey>,
    pub filter: WaveFilter,
    /// `None` for the hottest. With a wave, it can be in a function that the wave called.
    pub line: Option<Line>,
}

impl Start {
    /// Of the shaders that fit all that is given, this takes the costliest.
    pub fn find(&self, session: &Session) -> Result<Place> {
        let event = self.event.map(|event| session.find_event(event)).transpose()?;
        let wave = self.wave.map(|wave| session.find_wave(wave)).transpose()?;
        let in_event = |row: &ShaderRow| event.is_none_or(|event| row.events.contains(&event));
        let named =
            match &self.shader {
                Some(query) => Some(session.find_shader(query).or_else(|error| {
                    session.find_shader_among(query, in_event).map_err(|_| error)
                })?),
                None => None,
            };
        if let Some((number, wave)) = self.wave.zip(wave) {
            let ran = |key| session.waves_of(key).contains(&number);
            if !named.is_none_or(ran) || event.is_some_and(|event| wave.event != Some(event)) {
                let message =
                    format!("wave {number} is not of that shader or event; give --wave alone");
                return Err(wrong_call(message));
            }
        }
        let chosen = named.or(wave.map(ShaderKey::of));
        let at_pc = self.pc.map(|pc| instruction_at(session, pc, chosen)).transpose()?;
        let shader = match (at_pc, wave, event) {
            (Some((function, _)), None, _) => Some(ShaderKey::Code(function)),
            _ if chosen.is_some() => chosen,
            (_, _, Some(event)) => Some(costliest_of_event(session, event)?),
            _ => session.shaders().first().or(session.called().first()).map(|row| row.key),
        };
        let filter = WaveFilter { event, pick: self.wave.map_or(Pick::All, Pick::One) };
        Ok(Place { shader, filter, line: at_pc.map(|(_, line)| line) })
    }
}

fn costliest_of_event(session: &Session, event: u32) -> Result<ShaderKey> {
    let latency = |row: &&ShaderRow| -> u64 {
        let waves = WaveFilter { event: Some(event), pick: Pick::All };
        let waves = waves.apply(&session.trace, &row.totals.waves);
        waves.iter().map(|&wave| session.breakdown().waves[wave as usize].latency).sum()
    };
    let rows = session.shaders().iter().filter(|row| row.events.contains(&event));
    rows.rev().max_by_key(latency).map(|row| row.key).ok_or_else(|| {
        wrong_call(format!("no shader of event {event} is known; open the capture without --event"))
    })
}

/// Where the driver reused an address, `preferred` decides, and else the cost.
fn instruction_at(
    session: &Session,
    pc: GpuAddress,
    preferred: Option<ShaderKey>,
) -> Result<(FunctionId, Line)> {
    let program = &session.program;
    let rank = |&function: &FunctionId| {
        let key = ShaderKey::Code(function);
        (Some(key) == preferred, session.shader(key).map(|row| row.totals.cycles.latency))
    };
    let instruction = program.covering(pc).max_by_key(rank).and_then(|function| {
        let offset = pc.get().checked_sub(program.function(function).address.get())?;
        let index = program.listing(function).index_at(offset.try_into().ok()?)?;
        Some((function, program.line(function, index)))
    });
    instruction.ok_or_else(|| {
        wrong_call(format!("no instruction starts at {pc}; `rgp-tui disasm` shows the addresses"))
    })
}
