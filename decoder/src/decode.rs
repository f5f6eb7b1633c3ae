//! The way from a capture to a trace.

use foldhash::HashSet;
use rayon::prelude::*;

use crate::code::Program;
use crate::container::{ApiKind, Capture};
use crate::sequence::{Code, Streams};
use crate::sqtt::draws::{self, Commands, Origins};
use crate::sqtt::kinds::Kinds;
use crate::trace::{Trace, Wave, large_vec};
use crate::{Problem, Progress, Rule, diagnose, sqtt};

/// Reads a capture's token streams and places every record on its instruction.
///
/// Streams are worked on in parallel, each by one thread at a time, so the result is the same for
/// any number of threads.
pub fn decode(capture: &Capture, program: &Program, rules: &[Rule], progress: &Progress) -> Trace {
    let mut trace = Trace::default();
    let of_code = program.target().map(|target| target.generation());
    let Some((generation, parts)) = sqtt::split(capture, of_code, &mut trace.problems) else {
        return trace;
    };
    let kinds = Kinds::new(generation, rules);
    let entries: HashSet<u32> =
        program.shaders().map(|(_, it)| (it.address.get() >> 8) as u32).collect();
    progress.start_reading(parts.iter().map(|part| part.bytes.len() as u64).sum());
    let read = |part| {
        let mut recording = sqtt::read(part, &kinds, &entries, progress);
        let commands = Commands::replay(&mut recording, program);
        (recording, commands)
    };
    let (mut recordings, mut commands): (Vec<_>, Vec<_>) =
        parts.par_iter().with_max_len(1).map(read).unzip();

    let api = capture.api.map_or(ApiKind::Unknown, |api| api.kind);
    draws::number_events(&recordings, &mut commands, api, &mut trace);
    recordings.par_iter_mut().for_each(|recording| recording.signals = Default::default());
    progress.start_placing(recordings.iter().map(|recording| recording.waves.len()).sum());
    let hides_barrier_waits = recordings.iter().any(|recording| recording.hides_barrier_waits);
    let code = Code::new(program, &kinds, rules, hides_barrier_waits);
    let mut streams = Streams {
        origins: Origins::assumed(generation, commands.iter()),
        recordings: &mut recordings,
        commands: &commands,
    };
    let mut flights = streams.place(&code, progress, &mut trace);
    flights.iter_mut().for_each(|flight| flight.sightings = Vec::new());

    recordings.par_iter_mut().for_each(|recording| {
        diagnose::locate_mismatches(capture, recording);
        diagnose::count_waves(recording);
    });
    trace.generation = (!recordings.is_empty()).then_some(generation);
    trace.waves = large_vec(recordings.iter().map(|recording| recording.waves.len()).sum());
    for (index, recording) in recordings.into_iter().enumerate() {
        diagnose::report(capture, &recording, &mut trace.problems);
        let waves = recording.waves.into_par_iter().with_min_len(1 << 10);
        trace.waves.par_extend(waves.map(|timed| Wave { stream: index as u32, ..timed.wave }));
        trace.evidence.merge(recording.evidence);
        trace.streams.push(recording.stream);
    }
    draws::count_launches(&commands, &flights, program, &mut trace);

    Problem::abridge(&mut trace.problems);
    trace
}
