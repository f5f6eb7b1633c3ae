//! The way from a capture to a trace.

use foldhash::HashSet;
use rayon::prelude::*;

use crate::code::Program;
use crate::container::{ApiKind, Capture};
use crate::sequence::{Code, Lesson, Rules, Streams, learn};
use crate::sqtt::draws::{self, Commands};
use crate::trace::{Trace, Wave, large_vec};
use crate::{Generation, Options, Problem, Progress, Rule, att, diagnose, sqtt};

/// Reads a capture's token streams and places every record on its instruction.
///
/// `rules` say what is assumed about tokens: pass [`Rule::built_in`], or call [`open`](crate::open).
/// If the waves do not fit those, other rules are learned from the capture, and waves that still do
/// not fit are repaired. [`decode_with`] can turn that off.
///
/// Streams are worked on in parallel, each by one thread at a time, so the result is the same for
/// any number of threads.
pub fn decode(capture: &Capture, program: &Program, rules: &[Rule], progress: &Progress) -> Trace {
    decode_with(capture, program, &Options { rules: rules.into(), ..Options::default() }, progress)
}

/// As [`decode`], with a choice of how instructions are placed.
pub fn decode_with(
    capture: &Capture,
    program: &Program,
    options: &Options,
    progress: &Progress,
) -> Trace {
    let mut problems = Vec::new();
    let of_code = program.target().map(|target| target.generation());
    let Some((generation, mut raw)) = sqtt::split(capture, of_code, &mut problems) else {
        return Trace { problems, ..Trace::default() };
    };
    let mut learned = Vec::new();
    loop {
        let trace = Trace { problems: problems.clone(), ..Trace::default() };
        let rules = Rules { options, learned: &learned };
        match decode_once((capture, program), (generation, &mut raw), rules, progress, trace) {
            Ok(trace) => return trace,
            Err(lessons) => learned = lessons,
        }
    }
}

/// Stops early if it learns rules, since those can change which tokens make records. It learns only
/// if `rules` has no learned ones yet.
fn decode_once(
    (capture, program): (&Capture, &Program),
    (generation, raw): (Generation, &mut [sqtt::RawStream]),
    rules: Rules,
    progress: &Progress,
    mut trace: Trace,
) -> Result<Trace, Vec<Lesson>> {
    let kinds = rules.kinds(generation);
    let entries: HashSet<u32> =
        program.shaders().map(|(_, it)| (it.address.get() >> 8) as u32).collect();
    progress.start_reading(raw.iter().map(|it| it.bytes.len() as u64).sum());
    let read = |stream: &_| {
        let mut recording = sqtt::read(stream, &kinds, &entries, progress);
        let commands = Commands::replay(&mut recording, program);
        (recording, commands)
    };
    let (mut recordings, mut commands): (Vec<_>, Vec<_>) =
        raw.par_iter().with_max_len(1).map(read).unzip();
    let damaged = sqtt::correct_clocks(capture, raw, &mut recordings);
    let each = (&*raw, &mut recordings, &mut commands).into_par_iter().enumerate();
    each.with_max_len(1)
        .filter(|(index, _)| damaged.binary_search(index).is_ok())
        .for_each(|(_, (stream, recording, commands))| (*recording, *commands) = read(stream));

    let api = capture.api.map_or(ApiKind::Unknown, |api| api.kind);
    draws::number_events(&recordings, &mut commands, api, &mut trace);
    recordings.par_iter_mut().for_each(|recording| recording.command_tokens = Default::default());
    progress.start_placing(recordings.iter().map(|recording| recording.waves.len()).sum());
    let hides_barrier_waits = recordings.iter().any(|recording| recording.hides_barrier_waits);
    let code = Code::new(program, &kinds, rules, hides_barrier_waits);
    let streams = Streams::place_fitting((&mut recordings, &commands), &code, progress, &mut trace);
    let lessons = if rules.learned.is_empty() { learn(&streams, &code) } else { Vec::new() };
    if !lessons.is_empty() {
        return Err(lessons);
    }
    let mut attributions = streams.finish(&code, &mut trace);
    attributions.iter_mut().for_each(|it| it.contexts = Vec::new());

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
    draws::count_launches(&commands, &attributions, program, &mut trace);
    att::name_events(capture, program, &mut trace);

    Problem::abridge(&mut trace.problems);
    Ok(trace)
}
