//! Where the viewer opens.

use anyhow::Result;
use rgp_decoder::code::{FunctionId, Line};
use rgp_decoder::{ApiStage, GpuAddress};

use super::Session;
use crate::analysis::frame::passes::Scope;
use crate::analysis::waves::filter::{Pick, WaveFilter};
use crate::analysis::waves::shaders::{ShaderKey, ShaderRow};
use crate::exit::wrong_call;

/// As the command line says it.
#[derive(Clone, Debug, Default)]
pub struct Start {
    pub pass: Option<String>,
    pub shader: Option<String>,
    pub stage: Option<ApiStage>,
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
    /// Of the shaders that fit all that is given, this takes the costliest. `session` must
    /// already be narrowed to the pass.
    pub fn find(&self, session: &Session) -> Result<Place> {
        let event = self.event.map(|event| session.find_event(event)).transpose()?;
        let wave = self.wave.map(|wave| session.find_wave(wave)).transpose()?;
        let breakdown = session.breakdown();
        // Only waves tie a called function to a shader or an event.
        let waves_in = |key: ShaderKey| {
            let called = key.function().and_then(|function| breakdown.called.get(&function));
            breakdown.shaders.get(&key).into_iter().chain(called).flat_map(|totals| &totals.waves)
        };
        let fits = |row: &ShaderRow| {
            let in_event = |&wave: &u32| session.trace.waves[wave as usize].event == event;
            event.is_none_or(|event| row.events.contains(&event) || waves_in(row.key).any(in_event))
                && self.wave.is_none_or(|wave| waves_in(row.key).any(|&other| other == wave))
                && self.stage.is_none_or(|stage| row.api_stages.contains(&stage))
        };
        let find =
            |query| session.find_shader_among(query, fits).or_else(|_| session.find_shader(query));
        let named = self.shader.as_deref().map(find).transpose()?;
        let chosen = named.or(wave.map(ShaderKey::of));
        let at_pc = self.pc.map(|pc| instruction_at(session, pc, chosen)).transpose()?;
        let holder = at_pc.map(|(function, _)| ShaderKey::Code(function));

        let is_reached = |key: ShaderKey| {
            let from_named =
                |&wave: &u32| named == Some(ShaderKey::of(&session.trace.waves[wave as usize]));
            named.is_none_or(|named| named == key || waves_in(key).any(from_named))
        };
        let agree = chosen.iter().chain(&holder).all(|&key| session.shader(key).is_some_and(fits))
            && holder.is_none_or(is_reached)
            && wave.is_none_or(|wave| event.is_none() || wave.event == event);
        if !agree {
            let flags = "--shader, --stage, --event, --wave and --pc";
            return Err(wrong_call(format!(
                "{flags} name different places here; give fewer of them"
            )));
        }
        let shader = match (holder, wave, event) {
            (Some(_), None, _) => holder,
            _ if chosen.is_some() => chosen,
            _ if self.stage.is_some() => {
                let mut rows = session.costliest_first(session.ranks_by_frame_time());
                rows.retain(|row| fits(row));
                let none =
                    || wrong_call("no shader here is of that stage; `rgp-tui shaders` lists them");
                Some(costliest_with_waves(rows).ok_or_else(none)?.key)
            }
            (_, _, Some(event)) => Some(costliest_of_event(session, event)?),
            _ => {
                let rows = session.costliest_first(session.ranks_by_frame_time());
                costliest_with_waves(rows).or(session.called().first()).map(|row| row.key)
            }
        };
        let filter = WaveFilter { event, pick: self.wave.map_or(Pick::All, Pick::One) };
        Ok(Place { shader, filter, line: at_pc.map(|(_, line)| line) })
    }
}

/// The first of `rows` that has figures to show, or else the first.
pub fn costliest_with_waves(rows: Vec<&ShaderRow>) -> Option<&ShaderRow> {
    rows.iter().find(|row| row.totals.waves_counted > 0).or(rows.first()).copied()
}

/// By frame time, among the shaders with traced waves in the event if there are any.
fn costliest_of_event(session: &Session, event: u32) -> Result<ShaderKey> {
    let latency = |row: &&ShaderRow| -> u64 {
        let waves = WaveFilter { event: Some(event), pick: Pick::All };
        let waves = waves.apply(&session.trace, &row.totals.waves);
        waves.iter().map(|&wave| session.wave_cycles(wave).latency).sum()
    };
    let rows = session.shaders().iter().filter(|row| row.events.contains(&event));
    let cost = |row: &&ShaderRow| {
        let latency = latency(row);
        (latency > 0, session.shader_cycles(row.key, Scope::Event(event)) as u64, latency)
    };
    rows.rev().max_by_key(cost).map(|row| row.key).ok_or_else(|| {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_opens_on_its_costliest_shader_unless_one_is_named() {
        let session = Session::demo();
        let stage = |start: Start| {
            session.shader(start.find(&session).unwrap().shader?).map(|row| &*row.stage)
        };
        let event = Start { event: Some(24), ..Start::default() };
        let pixel = session.shaders().iter().rfind(|row| row.events == [24]).unwrap();
        assert_eq!(stage(event.clone()), Some("VS+GS/GS"));
        assert_eq!(stage(Start { shader: Some(pixel.id.clone()), ..event }), Some("PS"));
    }

    #[test]
    fn an_address_opens_on_its_line() {
        let session = Session::demo();
        let shader = session.shaders()[3].key;
        let function = shader.function().unwrap();
        let listing = session.program.listing(function);
        for index in [0, listing.len() - 1] {
            let start = Start { pc: Some(listing.address(index)), ..Start::default() };
            let Place { shader: found, line, .. } = start.find(&session).unwrap();
            assert_eq!((found, line), (Some(shader), Some(session.program.line(function, index))));
        }
    }

    #[test]
    fn flags_that_contradict_each_other_are_refused() {
        let session = Session::demo();
        let [first, second] = [0, 1].map(|row| &session.shaders()[row]);
        let entry = session.program.function(second.key.function().unwrap()).address;
        let (shader, wave) = (Some(first.id.clone()), Some(first.totals.waves[0]));
        for start in [
            Start { shader: Some(second.id.clone()), wave, ..Start::default() },
            Start { event: Some(second.events[0]), wave, ..Start::default() },
            Start { event: Some(second.events[0]), shader: shader.clone(), ..Start::default() },
            Start { pc: Some(entry), wave, ..Start::default() },
            Start { pc: Some(entry), shader, ..Start::default() },
        ] {
            assert!(start.find(&session).is_err(), "{start:?}");
        }
    }
}
