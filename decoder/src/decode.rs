//! The way from a capture to a trace.

use std::collections::HashSet;

use rayon::prelude::*;

use crate::code::Program;
use crate::container::{ApiKind, Capture};
use crate::sequence::{self, Code, QueueRecord, Votes};
use crate::sqtt::draws::{self, Commands, Flight, Origins};
use crate::sqtt::kinds::Kinds;
use crate::sqtt::{self, Recording};
use crate::trace::Trace;
use crate::{HwStage, Problem, Progress, Rule, diagnose};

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
    recordings.iter_mut().for_each(|recording| recording.signals = Default::default());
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

    recordings.par_iter_mut().for_each(|recording| diagnose::locate_mismatches(capture, recording));
    trace.generation = (!recordings.is_empty()).then_some(generation);
    trace.waves.reserve_exact(recordings.iter().map(|recording| recording.waves.len()).sum());
    for (index, recording) in recordings.into_iter().enumerate() {
        diagnose::report(capture, &recording, &mut trace.problems);
        trace.waves.extend(
            recording
                .waves
                .into_iter()
                .map(|timed| crate::trace::Wave { stream: index as u32, ..timed.wave }),
        );
        trace.evidence.merge(recording.evidence);
        trace.streams.push(recording.stream);
    }
    draws::count_launches(&commands, &flights, program, &mut trace);
    diagnose::count_waves(&mut trace);
    Problem::abridge(&mut trace.problems);
    trace
}

struct Streams<'a> {
    recordings: &'a mut [Recording],
    commands: &'a [Commands],
    origins: Origins,
}

impl Streams<'_> {
    /// Places the waves, correcting on the way each guess that their fit contradicts.
    fn place(&mut self, code: &Code, progress: &Progress, trace: &mut Trace) -> Vec<Flight> {
        let mut flights = self.follow();
        let streams = self.recordings.par_iter_mut().zip(self.commands).zip(&flights);
        let votes = streams
            .map(|((recording, commands), flight)| {
                Votes::cast(recording, commands, &flight.sightings, code)
            })
            .reduce(Votes::default, Votes::merge);
        for (launcher, counts) in &votes.0 {
            for (stage, &count) in HwStage::ALL.iter().zip(counts).filter(|(_, count)| **count > 0)
            {
                let item = format!("launcher {launcher:#04x} fits only {} (sampled)", stage.name());
                trace.evidence.add("stage bits", item, count);
            }
        }
        if votes.correct(&mut self.origins) {
            trace.problems.push(Problem::new(
                "the waves' stage bits are not as assumed, so stages were taken from the shaders that \
                 fit; `unresolved --evidence` has the counts",
            ));
            flights = self.follow();
        }

        let count = self.recordings.len();
        let streams =
            self.recordings.par_iter_mut().zip(self.commands).zip(&flights).with_max_len(1);
        let place = |((recording, commands), flight): ((_, _), &Flight)| {
            sequence::place(recording, (commands, &flight.sightings), code, count, progress)
        };
        let queues: Vec<QueueRecord> = streams.map(place).collect();
        for (record, stage) in
            queues.iter().flat_map(|record| HwStage::ALL.map(|stage| (record, stage)))
        {
            let (name, index) = (stage.name(), stage as usize);
            trace.evidence.add(
                "draw queues",
                format!("{name} waves that fit the head"),
                record.agreed[index],
            );
            trace.evidence.add(
                "draw queues",
                format!("{name} waves that fit another"),
                record.contradicted[index],
            );
        }
        let disproved = sequence::disproved_queues(&queues);
        for stage in &disproved {
            self.origins.queues_hold[*stage as usize] = false;
            trace.problems.push(Problem::new(format!(
                "{} waves do not start in the order of their draws, so their events are uncertain",
                stage.name().to_uppercase()
            )));
        }
        if disproved.is_empty() {
            return flights;
        }
        for (recording, record) in self.recordings.iter_mut().zip(&queues) {
            sequence::distrust_queues(recording, record, &disproved);
        }
        self.follow()
    }

    fn follow(&mut self) -> Vec<Flight> {
        let streams = self.recordings.par_iter_mut().zip(self.commands);
        streams
            .map(|(recording, commands)| Flight::follow(recording, commands, &self.origins))
            .collect()
    }
}
