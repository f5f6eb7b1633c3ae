//! The way from a capture to a trace.

use foldhash::HashSet;
use rayon::prelude::*;

use crate::code::Program;
use crate::container::{ApiKind, Capture};
use crate::sequence::{Code, Lesson, Recognized, Rules, Streams, learn, recognize};
use crate::sqtt::draws::{self, Commands};
use crate::trace::{Confidence, Trace, Wave, large_vec};
use crate::{Generation, Options, Problem, Progress, Rule, att, diagnose, sqtt};

/// Reads a capture's token streams and places every record on its instruction.
///
/// `rules` say what is assumed about tokens: pass [`Rule::built_in`], or call [`open`](crate::open).
/// If the waves do not fit those, other rules are learned from the capture, and waves that still do
/// not fit are repaired. [`decode_with`] can turn that off.
///
/// The work is shared among rayon's threads, and the result is the same for any number of them.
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
    decode_and_learn(capture, program, options, progress, None)
}

/// As [`decode_with`], for a program that has a [dump](Program::attach_dump).
///
/// Where waves ran code that the capture lacks, and a shader of the dump fits their tokens, that is
/// added to the program at their address, which changes its ids. Those waves are at best inferred.
pub fn decode_with_dump(
    capture: &Capture,
    program: &mut Program,
    options: &Options,
    progress: &Progress,
) -> Trace {
    let mut found = Found::default();
    let mut trace = decode_and_learn(capture, program, options, progress, Some(&mut found));
    if !found.code.is_empty() {
        // Code that is itself inferred cannot clear a neighbouring wave of doubt.
        let mut least =
            Vec::from_iter(std::mem::take(&mut trace).waves.iter().map(|it| it.confidence));
        for Recognized { waves, is_ambiguous, .. } in &found.code {
            let doubt = if *is_ambiguous { Confidence::Ambiguous } else { Confidence::Inferred };
            waves.iter().for_each(|&wave| least[wave] = least[wave].max(doubt));
        }
        program.place_dumped(found.code.iter().map(|it| (it.position, it.address)));
        trace = decode_with(capture, program, options, progress);
        for (wave, least) in trace.waves.iter_mut().zip(least) {
            let object = wave.shader.map(|id| program.object(program.function(id).object));
            let own = object.filter(|it| it.is_from_dump()).map(|_| Confidence::Inferred);
            wave.confidence = wave.confidence.max(least).max(own.unwrap_or(least));
        }
    }
    trace.problems.append(&mut found.problems);
    trace
}

/// What a dump has of the code that a capture lacks.
#[derive(Default)]
struct Found {
    code: Vec<Recognized>,
    problems: Vec<Problem>,
}

fn decode_and_learn(
    capture: &Capture,
    program: &Program,
    options: &Options,
    progress: &Progress,
    mut found: Option<&mut Found>,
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
        let (streams, out) = ((generation, &mut raw[..]), (trace, found.as_deref_mut()));
        match decode_once((capture, program), streams, rules, progress, out) {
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
    (mut trace, found): (Trace, Option<&mut Found>),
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
    if let Some(found) = found {
        found.code = recognize(&recordings, &code, &mut found.problems);
    }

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
