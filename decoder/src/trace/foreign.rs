//! Another decoder's waves, in the place of ours.

use std::collections::HashMap;

use super::{Cause, Confidence, DecidedBy, Draft, Slab, Store, Timed, Token, Trace, Verdict, Wave};
use crate::code::{Line, Program};
use crate::{GpuAddress, Problem, ProblemKind, WaveSize};

/// A wave as another decoder reports it. Nothing in it is trusted.
#[derive(Clone, Debug)]
pub struct ForeignWave {
    /// Index into [`Trace::streams`].
    pub stream: u32,
    /// As [`Wave::simd`]. With `stream`, `slot` and `start`, it finds the wave that this replaces.
    pub simd: u8,
    /// Its wave slot on that SIMD.
    pub slot: u8,
    /// In shader clock cycles from the start of its stream.
    pub start: u64,
    /// In the same clock. It is ignored if the wave that this replaces was lost or truncated.
    pub end: u64,
    /// In execution order. A wave with none is left out.
    pub records: Vec<ForeignRecord>,
}

/// One executed instruction, as another decoder reports it.
#[derive(Clone, Copy, Debug)]
pub struct ForeignRecord {
    /// When the wave first tried to run it, in its stream's clock. A time before the wave's start
    /// or before an earlier record's is raised to that.
    pub time: u64,
    /// Cycles from `time` until it issued. Any beyond `duration` are dropped.
    pub stall: u32,
    /// `stall` plus its execution cycles.
    pub duration: u32,
    /// The sort of instruction.
    pub token: Token,
    /// Where the instruction is. Without an address in recorded code, the record gets no line.
    pub address: Option<GpuAddress>,
}

impl Trace {
    /// Events and launches stay, and so does what the tokens say of a wave's stage and event.
    /// The lines are not checked, so none is better than inferred.
    pub fn replace_waves(&mut self, program: &Program, mut waves: Vec<ForeignWave>) {
        self.learned.clear();
        self.by_slot.take();
        let ours = std::mem::take(&mut self.waves).into_iter();
        let ours: HashMap<_, _> =
            ours.map(|it| ((it.stream, it.simd, it.slot, it.start), it)).collect();
        waves
            .retain(|wave| !wave.records.is_empty() && (wave.stream as usize) < self.streams.len());
        waves.sort_by_key(|wave| (wave.stream, wave.start));
        // Here a record's kind is its token's own number.
        let mut tokens = [Token::Other; 256];
        waves
            .iter()
            .flat_map(|wave| &wave.records)
            .for_each(|it| tokens[it.token as usize] = it.token);
        self.streams.iter_mut().for_each(|stream| stream.store = Store::new(tokens));
        let mut pools = Vec::from_iter(self.streams.iter_mut().map(|it| it.store.new_line_pool()));
        let mut lines = HashMap::new();
        for theirs in waves {
            let (store, mut slab) =
                (&mut self.streams[theirs.stream as usize].store, Slab::default());
            let written = store.write(&mut slab, &timed(&theirs), 0);
            let own = ours.get(&(theirs.stream, theirs.simd, theirs.slot, theirs.start));
            let pipeline = own.and_then(|own| self.events[own.event? as usize].pipeline_hash);
            let mut placed = vec![Line::NONE; slab.len()];
            for (line, record) in placed.iter_mut().zip(&theirs.records) {
                if let Some(address) =
                    record.address.filter(|_| record.token != Token::ContextSwitch)
                {
                    let found = || line_at(program, address, pipeline).unwrap_or(Line::NONE);
                    *line = *lines.entry((address, pipeline)).or_insert_with(found);
                }
            }
            let Ok(stored) = written.and_then(|()| pools[theirs.stream as usize].add(&placed))
            else {
                let message = "the library's waves do not fit in memory";
                self.problems.insert(0, Problem::of_kind(ProblemKind::OutOfMemory, message));
                break;
            };
            let mut wave = adopt(&theirs, own, &placed, slab, program);
            wave.slab.lines = (wave.resolved > 0).then_some(stored);
            self.waves.push(wave);
        }
        self.streams.iter_mut().zip(pools).for_each(|(it, pool)| it.store.keep_lines(pool));
    }
}

fn timed(wave: &ForeignWave) -> Draft {
    const MAX: u32 = i32::MAX as u32;
    let mut time = 0;
    let timed = |record: &ForeignRecord| {
        time = (record.time.saturating_sub(wave.start).min(MAX.into()) as u32).max(time);
        let duration = record.duration.min(MAX);
        Timed { time, stall: record.stall.min(duration), duration, kind: record.token as u8 }
    };
    wave.records.iter().map(timed).collect()
}

fn line_at(program: &Program, address: GpuAddress, pipeline: Option<u64>) -> Option<Line> {
    let function = program.locate(address, pipeline)?;
    let offset = address.get() - program.function(function).address.get();
    Some(program.line(function, program.listing(function).index_at(offset as u32)?))
}

fn adopt(
    theirs: &ForeignWave,
    own: Option<&Wave>,
    lines: &[Line],
    slab: Slab,
    program: &Program,
) -> Wave {
    let context_switches =
        theirs.records.iter().filter(|it| it.token == Token::ContextSwitch).count() as u32;
    let instructions = lines.len() as u32 - context_switches;
    let resolved = lines.iter().filter(|line| !line.is_none()).count() as u32;
    // A decoder that loses its place has gone wrong some way before, so its lines count for nothing.
    let gave_up = instructions - resolved > own.map_or(0, |own| own.unresolved);
    let (lines, resolved) = if gave_up { (&[][..], 0) } else { (lines, resolved) };
    let unresolved = instructions - resolved;
    let first = lines.iter().find_map(|&line| program.resolve(line)).map(|(function, _)| function);
    let shader = first.filter(|&function| program.function(function).is_shader());
    let start = theirs.start.min(1 << 48);
    let is_whole = own.is_none_or(|own| !matches!(own.verdict, Verdict::Lost | Verdict::Truncated));
    Wave {
        stream: theirs.stream,
        simd: theirs.simd,
        slot: theirs.slot,
        start,
        end: is_whole.then(|| theirs.end.clamp(start, start + u64::from(u32::MAX))),
        wave_size: own.map_or(WaveSize::Wave64, |own| own.wave_size),
        lanes: own.map_or(64, |own| own.lanes),
        stage: shader
            .map_or(own.and_then(|own| own.stage), |shader| program.function(shader).hw_stage),
        shader,
        entry: theirs.records[0].address,
        event: own.and_then(|own| own.event),
        event_is_certain: own.is_some_and(|own| own.event_is_certain),
        verdict: match unresolved {
            _ if gave_up => Verdict::Failed,
            _ if !is_whole => Verdict::Truncated,
            0 => Verdict::Complete,
            _ => Verdict::Partial,
        },
        confidence: Confidence::Inferred,
        cause: (unresolved > 0).then_some(if gave_up { Cause::GivenUp } else { Cause::NoCode }),
        decided_by: Some(DecidedBy::Library),
        mismatch: None,
        repairs: Box::default(),
        resolved,
        unresolved,
        context_switches,
        slab,
    }
}
