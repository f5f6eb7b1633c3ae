//! The account of records that have no line, and of everything else that limits trust in a trace.

use std::collections::BTreeMap;

use rgp_decoder::code::Line;
use rgp_decoder::trace::{Cause, Fault, FaultKind, Status, Stream, Trace, Verdict, Wave};

use crate::analysis::frame::passes::Scope;
use crate::analysis::waves::shaders::ShaderKey;

/// Some unresolved records.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub records: u64,
    /// Their summed latency.
    pub cycles: u64,
    /// The waves that hold them. Those that know their mismatch come first.
    pub waves: Vec<u32>,
}

impl Tally {
    pub fn add(&mut self, wave: u32, records: u64, cycles: u64) {
        self.records += records;
        self.cycles += cycles;
        self.waves.extend((self.waves.last() != Some(&wave)).then_some(wave));
    }
}

/// Things that are counted neither as resolved nor as unresolved records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Apart {
    Losses,
    UnknownTokens,
    StrayTokens,
    CutOffWaves,
    ContextSwitches,
}

#[derive(Clone, Debug, Default)]
pub struct Unresolved {
    pub total: Tally,
    /// Each of these three adds up to `total`, and has the most records first.
    pub by_cause: Vec<(Cause, Tally)>,
    pub by_shader: Vec<(ShaderKey, Tally)>,
    pub by_cause_and_shader: Vec<((Cause, ShaderKey), Tally)>,
    /// Waves that fitted until their stream ended.
    pub cut_off: Vec<u32>,
    /// Waves with a trap or a context switch.
    pub switched: Vec<u32>,
    /// Every kind, with its count.
    pub apart: Vec<(Apart, u64)>,
}

impl Unresolved {
    pub fn new(trace: &Trace) -> Self {
        Self::within(trace, Scope::All)
    }

    /// Of some events' waves. What belongs to no wave is still of the whole trace.
    pub fn within(trace: &Trace, scope: Scope) -> Self {
        let waves = (0..).zip(&trace.waves).filter(|(_, wave)| scope.holds(wave.event));
        let mut account = Self::default();
        let mut affected = Vec::new();
        for (number, wave) in waves.clone() {
            account.cut_off.extend((wave.verdict == Verdict::Truncated).then_some(number));
            account.switched.extend((wave.context_switches > 0).then_some(number));
            affected.extend((wave.unresolved > 0).then_some((number, wave)));
        }
        affected.sort_by_key(|(_, wave)| wave.mismatch.is_none());

        let (mut causes, mut shaders, mut pairs) = Default::default();
        let affected = affected.into_iter();
        for (number, wave, (cause, count)) in
            affected.flat_map(|(number, wave)| wave.causes().map(move |it| (number, wave, it)))
        {
            let (shader, records) = (ShaderKey::of(wave), trace.records(wave).iter());
            let unplaced =
                records.filter(|record| wave.status(record) == Status::Unresolved(cause));
            let cycles = unplaced.filter_map(|record| record.latency).map(u64::from).sum();
            let groups = [
                &mut account.total,
                tally(&mut causes, cause),
                tally(&mut shaders, shader),
                tally(&mut pairs, (cause, shader)),
            ];
            groups.into_iter().for_each(|group| group.add(number, count.into(), cycles));
        }
        account.by_cause = ranked(causes);
        account.by_shader = ranked(shaders);
        account.by_cause_and_shader = ranked(pairs);

        let sum = |count: fn(&Stream) -> u64| trace.streams.iter().map(count).sum();
        account.apart = vec![
            (Apart::Losses, sum(|stream| stream.losses)),
            (Apart::UnknownTokens, sum(|stream| stream.unknown_tokens)),
            (Apart::StrayTokens, sum(|stream| stream.stray_tokens)),
            (Apart::CutOffWaves, account.cut_off.len() as u64),
            (Apart::ContextSwitches, waves.map(|(_, wave)| u64::from(wave.context_switches)).sum()),
        ];
        account
    }
}

fn tally<K: Ord>(groups: &mut BTreeMap<K, Tally>, key: K) -> &mut Tally {
    groups.entry(key).or_default()
}

/// The most records first.
pub fn ranked<K>(groups: BTreeMap<K, Tally>) -> Vec<(K, Tally)> {
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, tally)| std::cmp::Reverse(tally.records));
    groups
}

/// Where the placing of a wave's records first stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stop {
    /// Index into the wave's records. `None` for a loss, which is not tied to one.
    pub record: Option<u32>,
    /// In the stream's clock.
    pub cycle: Option<u64>,
    /// `None` if no record before it fitted.
    pub last_good: Option<Line>,
    /// The instruction that did not fit.
    pub line: Option<Line>,
    /// The first line after the unresolved records, if placing goes on.
    pub resumes: Option<Line>,
    pub expected: String,
    pub arrived: String,
    /// In bytes from the start of the stream's payload.
    pub offset: Option<u64>,
}

impl Stop {
    /// `None` if all of the wave's records have a line.
    pub fn of(trace: &Trace, wave: &Wave) -> Option<Self> {
        Self::with_cause(trace, wave, cause_of(wave))
    }

    /// That of the records with one cause. A wave can have several.
    pub fn with_cause(trace: &Trace, wave: &Wave, cause: Cause) -> Option<Self> {
        let records = trace.records(wave);
        let is_unplaced = |record: &_| wave.status(record) == Status::Unresolved(cause);
        let (index, first) = records.iter().enumerate().find(|(_, record)| is_unplaced(record))?;
        let (before, after) = records.lines().split_at(index);
        let placed = |line: &Line| !line.is_none();
        let stop = Self {
            record: Some(index as u32),
            cycle: Some(first.time),
            last_good: before.iter().copied().rfind(placed),
            line: None,
            resumes: after.iter().copied().find(placed),
            expected: match wave.entry.filter(|_| index == 0) {
                Some(entry) => format!("recorded code at {:#x}", entry.get()),
                None => "recorded code".into(),
            },
            arrived: first.token.name().into(),
            offset: None,
        };
        let surplus = wave.repairs_at(index as u32).iter().find(|repair| repair.is_surplus());
        Some(match &wave.mismatch {
            _ if let Some(surplus) = surplus => {
                Self { line: Some(surplus.line), expected: "one token fewer".into(), ..stop }
            }
            Some(mismatch)
                if wave.verdict == Verdict::Failed || mismatch.record as usize == index =>
            {
                let offset = records.offsets().get(mismatch.record as usize);
                Self {
                    record: Some(mismatch.record),
                    cycle: offset.map(|&offset| wave.start + u64::from(offset)).or(wave.end),
                    last_good: mismatch.last_good,
                    line: mismatch.line,
                    expected: mismatch.expected.clone(),
                    arrived: mismatch.arrived.clone(),
                    offset: mismatch.offset,
                    ..stop
                }
            }
            _ if wave.verdict == Verdict::Lost => {
                let faults = trace.streams[wave.stream as usize].faults.iter();
                let fault = faults
                    .filter(|fault| fault.cycle >= wave.start)
                    .find(|fault| !matches!(fault.kind, FaultKind::UnknownKind(_)));
                Self {
                    record: None,
                    cycle: fault.map(|fault| fault.cycle),
                    expected: "every token of the wave".into(),
                    arrived: fault.map_or(FaultKind::LostData, |fault| fault.kind).to_string(),
                    offset: fault.map(|fault| fault.offset),
                    ..stop
                }
            }
            _ => stop,
        })
    }
}

/// Why a wave's unresolved records have no line.
pub fn cause_of(wave: &Wave) -> Cause {
    wave.cause.unwrap_or(Cause::NoCode)
}

/// The unresolved records of some events' waves. Unlike [`Unresolved`], this reads no record.
pub fn records_by_cause(trace: &Trace, scope: Scope) -> BTreeMap<Cause, u64> {
    let mut records = BTreeMap::new();
    let waves = trace.waves.iter().filter(|wave| scope.holds(wave.event));
    for (cause, count) in waves.flat_map(Wave::causes) {
        *records.entry(cause).or_default() += u64::from(count);
    }
    records
}

/// Every fault that the streams kept, with its stream.
pub fn faults(trace: &Trace) -> impl Iterator<Item = (&Stream, &Fault)> {
    trace.streams.iter().flat_map(|stream| stream.faults.iter().map(move |fault| (stream, fault)))
}

impl Apart {
    pub fn name(self) -> &'static str {
        ["data losses", "unknown tokens", "stray tokens", "cut-off waves", "context switches"]
            [self as usize]
    }

    /// What it means, and what to do about it.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Losses => {
                "Places where the GPU dropped tokens; how many is not known. Capture again with a \
                 larger buffer (RADV_THREAD_TRACE_BUFFER_SIZE) or less work."
            }
            Self::UnknownTokens => {
                "Tokens that no table or patch knows: the stream is damaged, or the GPU is newer \
                 than this program. `rgp-tui tokens FILE` shows them."
            }
            Self::StrayTokens => {
                "Instruction tokens of waves that started before the trace or inside lost data. \
                 They cannot be placed. Start the capture while the GPU is idle."
            }
            Self::CutOffWaves => {
                "Waves that were still running when their stream ended. Their records are placed, \
                 but stay out of the statistics. A larger buffer (RADV_THREAD_TRACE_BUFFER_SIZE) \
                 lets them finish."
            }
            Self::ContextSwitches => {
                "Traps and context switches, which are no instructions. They lengthen the waves \
                 that they hit; capture while nothing else uses the GPU."
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::Session;

    #[test]
    fn only_the_demo_s_prologs_are_unresolved_and_every_grouping_adds_up() {
        let session = Session::demo();
        let account = Unresolved::new(&session.trace);
        assert_eq!((session.wave_counts().records.all(), account.total.records), (94_725, 85));
        assert_eq!(account.by_cause, [(Cause::VertexProlog, account.total.clone())]);
        let by_shader = account.by_shader.iter().map(|(_, tally)| (tally.records, tally.cycles));
        assert_eq!(
            by_shader.reduce(|a, b| (a.0 + b.0, a.1 + b.1)),
            Some((85, account.total.cycles))
        );
        assert!(account.apart.iter().all(|&(_, count)| count == 0));
    }

    #[test]
    fn a_prolog_stops_at_the_first_record_and_resumes_in_the_main_part() {
        let session = Session::demo();
        let stops = session
            .trace
            .waves
            .iter()
            .filter_map(|wave| Some((wave, Stop::of(&session.trace, wave)?)));
        assert_eq!(stops.clone().count(), Unresolved::new(&session.trace).total.waves.len());
        for (wave, stop) in stops {
            let entry = session.program.line(wave.shader.unwrap(), 0);
            assert_eq!((stop.record, stop.last_good, stop.resumes), (Some(0), None, Some(entry)));
        }
    }
}
