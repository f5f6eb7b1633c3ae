//! Links each wait to the operations that it waited for.
//!
//! The trace does not say when an operation finished, so the operations that one wait releases share
//! its waiting equally. A wait that releases none keeps its own.

mod queue;
mod replay;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use rgp_decoder::code::{Line, Program};
use rgp_decoder::isa::Operation;
use rgp_decoder::trace::{Record, Trace, Wave};

pub(super) use replay::Replayer;
use replay::Waiting;

use crate::analysis::code::line_map::LineMap;
use crate::analysis::waves::sample::Sample;

/// A wait and one line that it waited for.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub wait: Line,
    /// [`Line::NONE`] for an operation in code that the capture lacks.
    pub cause: Line,
    pub operation: Operation,
    /// Executions of the cause that the wait was for.
    pub hits: u64,
    /// The waiting that is charged to the cause.
    pub cycles: u64,
    /// `cycles` as a part of all waiting on the wait's line, from 0 to 1.
    pub share: f64,
    /// Mean cycles from the cause's issue to the start of the wait.
    pub distance: f64,
    /// At least once, the counters left open which operation held the wave.
    pub uncertain: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Blame {
    /// By wait, and then the largest first.
    links: Vec<Link>,
    waited: LineMap<u64>,
}

impl Blame {
    pub fn new(program: &Program, trace: &Trace, waves: &[u32]) -> Self {
        let replayer = Replayer::new(program, trace);
        let gather = |waves: &[&Wave]| {
            let (mut waits, mut records) = (LineMap::<WaitSums>::default(), Vec::new());
            for wave in waves {
                records.clear();
                records.extend(trace.records(wave).iter());
                replayer.replay(&records, |waiting| {
                    if let Some(sums) = waits.entry(program, records[waiting.record].line) {
                        sums.add(&records, &waiting);
                    }
                });
            }
            waits
        };
        let waits =
            Sample::new(trace, waves).fold(gather, |all, more| all.merge(more, WaitSums::merge));
        let mut links = Vec::new();
        for (function, lines) in waits.functions() {
            for (index, sums) in lines.iter().enumerate() {
                links.extend(sums.links(program.line(function, index)));
            }
        }
        links.sort_by_key(|link| (link.wait, Reverse(link.cycles), link.cause, link.operation));
        Self { links, waited: waits.map(|sums| sums.cycles) }
    }

    pub fn is_empty(&self) -> bool {
        self.links.is_empty()
    }

    /// What a line waited for, the largest share first.
    pub fn causes(&self, wait: Line) -> Vec<&Link> {
        let from = self.links.partition_point(|link| link.wait < wait);
        self.links[from..].iter().take_while(|link| link.wait == wait).collect()
    }

    /// The waits for a line's operation, the longest first.
    pub fn waits(&self, cause: Line) -> Vec<&Link> {
        let mut links: Vec<_> = self.links.iter().filter(|link| link.cause == cause).collect();
        links.sort_by_key(|link| Reverse(link.cycles));
        links
    }

    /// All the cycles waited on a line, with or without a cause.
    pub fn waited(&self, wait: Line) -> u64 {
        self.waited.get(wait).copied().unwrap_or(0)
    }
}

#[derive(Default)]
struct WaitSums {
    cycles: u64,
    /// In order of line and operation.
    causes: Vec<((Line, Operation), CauseSums)>,
}

#[derive(Default)]
struct CauseSums {
    hits: u64,
    cycles: u64,
    distance: u64,
    uncertain: bool,
}

impl WaitSums {
    fn add(&mut self, records: &[Record], waiting: &Waiting) {
        self.cycles += u64::from(waiting.cycles);
        for (pending, cycles) in waiting.charges() {
            let cause = &records[pending.record];
            let issue = cause.time + u64::from(cause.stall);
            let distance = records[waiting.record].time.saturating_sub(issue);
            let uncertain = waiting.uncertain;
            let sums = CauseSums { hits: 1, cycles: cycles.into(), distance, uncertain };
            self.add_cause((cause.line, pending.operation), sums);
        }
    }

    fn add_cause(&mut self, key: (Line, Operation), more: CauseSums) {
        match self.causes.binary_search_by_key(&key, |&(key, _)| key) {
            Ok(place) => {
                let sums = &mut self.causes[place].1;
                sums.hits += more.hits;
                sums.cycles += more.cycles;
                sums.distance += more.distance;
                sums.uncertain |= more.uncertain;
            }
            Err(place) => self.causes.insert(place, (key, more)),
        }
    }

    fn merge(&mut self, other: Self) {
        self.cycles += other.cycles;
        other.causes.into_iter().for_each(|(key, sums)| self.add_cause(key, sums));
    }

    fn links(&self, wait: Line) -> impl Iterator<Item = Link> {
        self.causes.iter().map(move |&((cause, operation), ref sums)| Link {
            wait,
            cause,
            operation,
            hits: sums.hits,
            cycles: sums.cycles,
            share: sums.cycles as f64 / self.cycles.max(1) as f64,
            distance: sums.distance as f64 / sums.hits as f64,
            uncertain: sums.uncertain,
        })
    }
}
