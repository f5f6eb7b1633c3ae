//! All streams of a capture, placed under one set of guesses.

use rayon::prelude::*;

use super::place::{self, QueueRecord};
use super::probe::{self, Votes};
use super::steps::Code;
use crate::sqtt::Recording;
use crate::sqtt::draws::{Commands, Flight, Origins};
use crate::trace::Trace;
use crate::{HwStage, Problem, Progress};

pub(crate) struct Streams<'a> {
    pub recordings: &'a mut [Recording],
    pub commands: &'a [Commands],
    pub origins: Origins,
}

impl Streams<'_> {
    /// Places the waves, correcting on the way each guess that their fit contradicts.
    pub fn place(&mut self, code: &Code, progress: &Progress, trace: &mut Trace) -> Vec<Flight> {
        let mut flights = self.follow();
        let streams = self.recordings.par_iter().zip(self.commands).zip(&flights);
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
            place::place(recording, (commands, &flight.sightings), code, count, progress)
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
        let disproved = probe::disproved_queues(&queues);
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
            probe::distrust_queues(recording, record, &disproved);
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
