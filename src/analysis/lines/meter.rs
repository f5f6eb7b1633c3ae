//! Every metric's value for each record of a wave.

use rgp_decoder::code::Program;
use rgp_decoder::trace::{Record, Trace, Wave};

use super::blame::Replayer;
use super::metric::{Metric, Values};
use crate::analysis::simd::cover::{Cover, Neighbours};
use crate::analysis::waves::sample::Sample;
use crate::cancel;

/// Holds what the chosen metrics need to know beyond one wave. Threads share it.
pub struct Meter<'a> {
    trace: &'a Trace,
    stall: bool,
    idle: bool,
    neighbours: Option<Neighbours>,
    replayer: Option<Replayer<'a>>,
}

/// One wave, measured. It is used again for the next, to keep its memory.
#[derive(Default)]
pub struct Reading {
    pub records: Vec<Record>,
    /// Empty without [`Metric::Uncovered`].
    pub covers: Vec<Cover>,
    blamed: Vec<u32>,
}

impl<'a> Meter<'a> {
    /// Latency is always measured.
    pub fn new(
        program: &'a Program,
        trace: &'a Trace,
        sample: &Sample,
        metrics: &[Metric],
    ) -> Self {
        Self {
            trace,
            stall: metrics.contains(&Metric::Stall),
            idle: metrics.contains(&Metric::Idle),
            neighbours: metrics
                .contains(&Metric::Uncovered)
                .then(|| Neighbours::new(trace, sample)),
            replayer: metrics.contains(&Metric::Blamed).then(|| Replayer::new(program, trace)),
        }
    }

    pub fn read(&self, wave: &Wave, reading: &mut Reading) {
        cancel::check();
        let Reading { records, covers, blamed } = reading;
        records.clear();
        records.extend(self.trace.records(wave).iter());
        if let Some(neighbours) = &self.neighbours {
            neighbours.cover(wave, records, covers);
        }
        if let Some(replayer) = &self.replayer {
            replayer.charge(records, blamed);
        }
    }

    #[inline]
    pub fn values(&self, reading: &Reading, index: usize) -> Values {
        Metric::PER_RECORD.map(|metric| self.value(reading, index, metric))
    }

    /// `None` if it is unknown, or was not asked for.
    #[inline]
    pub fn value(&self, reading: &Reading, index: usize, metric: Metric) -> Option<u32> {
        let record = &reading.records[index];
        match metric {
            Metric::Latency => record.latency,
            Metric::Stall => self.stall.then_some(record.stall),
            Metric::Idle => self.idle.then_some(record.idle),
            Metric::Uncovered => {
                record.latency.and(reading.covers.get(index)).map(|cover| cover.uncovered as u32)
            }
            Metric::Blamed => reading.blamed.get(index).copied(),
            Metric::Frame => None,
        }
    }
}
