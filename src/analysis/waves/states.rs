//! What a wave was doing at each moment of its life.

use rgp_decoder::Generation;
use rgp_decoder::code::{Line, Program};
use rgp_decoder::isa::Class;
use rgp_decoder::trace::{Record, Token, Trace, Wave};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// An instruction of the wave is in its execution cycles.
    Executing,
    /// It has an instruction ready, which the unit does not accept yet.
    Stalled,
    /// At a wait or a barrier.
    Waiting,
    /// No record covers the time: instruction fetch, register dependencies, `s_delay_alu`.
    Idle,
}

impl State {
    pub const ALL: [Self; 4] = [Self::Executing, Self::Stalled, Self::Waiting, Self::Idle];

    pub fn name(self) -> &'static str {
        ["executing", "stalled", "waiting", "idle"][self as usize]
    }
}

/// A wave's life as runs of one state, in cycles from its start. They add up to its lifetime.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    runs: Vec<Run>,
}

#[derive(Clone, Copy, Debug)]
struct Run {
    state: State,
    end: u32,
    /// The cycles in each state up to `end`.
    totals: [u32; 4],
}

impl Timeline {
    pub fn new(trace: &Trace, program: &Program, wave: &Wave) -> Self {
        let (mut timeline, mut reach) = (Self::default(), 0);
        let records = trace.records(wave);
        for (record, &time) in records.iter().zip(records.offsets()) {
            timeline.extend(State::Idle, time);
            let mut end = time;
            let opens = tokens_open_waits(trace) && is_wait(program, record.line);
            for (state, cycles) in split(&record, &mut reach, opens) {
                end = end.saturating_add(cycles);
                timeline.extend(state, end);
            }
        }
        timeline.extend(State::Idle, wave.lifetime().unwrap_or(0).min(u32::MAX.into()) as u32);
        timeline
    }

    fn extend(&mut self, state: State, end: u32) {
        let (reached, mut totals) =
            self.runs.last().map_or((0, [0; 4]), |run| (run.end, run.totals));
        if end > reached {
            totals[state as usize] += end - reached;
            self.runs.pop_if(|run| run.state == state);
            self.runs.push(Run { state, end, totals });
        }
    }

    /// The lifetime, or as much of it as the trace shows.
    pub fn cycles(&self) -> u32 {
        self.runs.last().map_or(0, |run| run.end)
    }

    /// The cycles in each state from `start` to `end`, by `State as usize`.
    pub fn between(&self, start: i64, end: i64) -> [u32; 4] {
        let (before, after) = (self.until(start), self.until(end.max(start)));
        std::array::from_fn(|state| after[state] - before[state])
    }

    fn until(&self, time: i64) -> [u32; 4] {
        let time = time.clamp(0, self.cycles().into()) as u32;
        let run = self.runs.get(self.runs.partition_point(|run| run.end < time));
        run.map_or([0; 4], |&Run { state, end, mut totals }| {
            totals[state as usize] -= end - time;
            totals
        })
    }
}

/// Whether a wait's token comes at its start, so that the waiting is the gap after its record.
pub fn tokens_open_waits(trace: &Trace) -> bool {
    matches!(trace.generation, Some(Generation::Gfx10_1 | Generation::Gfx10_3))
}

fn is_wait(program: &Program, line: Line) -> bool {
    let class = |(id, index): (_, usize)| program.listing(id).instructions()[index].class();
    program.resolve(line).map(class) == Some(Class::Wait)
}

/// A record's latency as three stretches in order. `reach` is the latest end of the wave's earlier
/// records: start it at 0. With no latency, the record's duration is divided.
#[inline]
fn split(record: &Record, reach: &mut u64, opens_wait: bool) -> [(State, u32); 3] {
    let latency = record.latency.unwrap_or(record.duration);
    *reach = (record.time + u64::from(record.duration)).max(*reach);
    let (state, held) = hold_up(record.token, record.stall, record.duration);
    let held = held.min(latency);
    let busy = ((*reach - record.time).min(latency.into()) as u32).max(held);
    let rest = if opens_wait { State::Waiting } else { State::Idle };
    [(state, held), (State::Executing, busy - held), (rest, latency - busy)]
}

/// What held a record up before it executed, and for how many cycles.
#[inline]
pub fn hold_up(token: Token, stall: u32, duration: u32) -> (State, u32) {
    let waits =
        matches!(token, Token::Immediate | Token::Barrier | Token::End | Token::ContextSwitch);
    // All but the last cycle. A barrier carries its wait as duration, not as stall.
    let waiting = (State::Waiting, duration.saturating_sub(1).max(stall));
    std::hint::select_unpredictable(waits, waiting, (State::Stalled, stall))
}

#[cfg(test)]
mod tests {
    use rgp_decoder::HwStage;
    use rgp_decoder::testing::Scenario;

    use super::*;
    use crate::session::Session;

    /// A letter for each cycle of a wave that runs a vector instruction, a wait and another.
    fn states(target: &str, tokens: &str) -> String {
        let scenario =
            Scenario::new(target).shader("a", HwStage::Cs, "v_nop; s_waitcnt 0; v_nop; s_endpgm");
        let session = Session::from_bytes(
            scenario.script(&format!("dispatch a; start cs; {tokens}")).bytes().to_vec(),
        );
        let timeline = Timeline::new(&session.trace, &session.program, &session.trace.waves[0]);
        let letter = |cycle| {
            timeline
                .between(cycle, cycle + 1)
                .iter()
                .zip("EswI".chars())
                .find(|(cycles, _)| **cycles == 1)
                .unwrap()
                .1
        };
        (0..timeline.cycles().into()).map(letter).collect()
    }

    #[test]
    fn a_wait_is_waiting_whether_its_token_ends_or_opens_it() {
        assert_eq!(
            states("gfx1100", "+3 ready; +2 valu; +6 imm; +3 valu; +2 end"),
            "IIsssEwwwwwEIIEE"
        );
        assert_eq!(states("gfx1030", "+2 valu; +1 imm; +6 valu; +2 end"), "IIEEwwwwwEE");
    }

    #[test]
    fn states_add_up_to_the_lifetime_and_agree_with_the_breakdown() {
        let session = Session::demo();
        assert!(!session.trace.waves.is_empty());
        for (wave, cycles) in
            session.trace.waves.iter().zip((0..).map(|it| session.wave_cycles(it)))
        {
            let timeline = Timeline::new(&session.trace, &session.program, wave);
            assert_eq!(Some(timeline.cycles().into()), wave.lifetime());
            let first = session.trace.records(wave).offsets()[0].into();
            assert_eq!(timeline.between(-5, first), [0, 0, 0, first as u32]);
            assert_eq!(timeline.between(first, i64::MAX).map(u64::from), cycles.states());
        }
    }
}
