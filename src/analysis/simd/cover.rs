//! How much of a latency other waves' work covered.

use std::collections::BTreeMap;
use std::ops::{AddAssign, Range};

use rgp_decoder::trace::{Record, Trace, Wave};

use super::activity::Unit;
use super::busy::{self, Simd, Word};
use crate::analysis::waves::sample::Sample;

/// Cycles of latency, by what the SIMD's other waves were doing. The four add up to the latency.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cover {
    /// Vector work only.
    pub vector: u64,
    pub both: u64,
    /// Scalar work only.
    pub scalar: u64,
    pub uncovered: u64,
}

impl AddAssign for Cover {
    fn add_assign(&mut self, other: Self) {
        self.vector += other.vector;
        self.both += other.both;
        self.scalar += other.scalar;
        self.uncovered += other.uncovered;
    }
}

fn unit_of(record: &Record) -> Option<(usize, Range<u64>)> {
    let unit = Unit::of(record.token).filter(|&unit| unit != Unit::Other)?;
    Some((unit as usize, busy::executing(record)))
}

/// The vector and scalar work of every wave that ran beside a sample, whatever its shader or verdict.
pub struct Neighbours(BTreeMap<Simd, Vec<Word<2>>>);

impl Neighbours {
    pub fn new(trace: &Trace, sample: &Sample) -> Self {
        Self(busy::work(trace, busy::beside(trace, &sample.waves).into_iter(), unit_of))
    }

    /// Replaces `covers` with the cover of each of a wave's records.
    pub fn cover(&self, wave: &Wave, records: &[Record], covers: &mut Vec<Cover>) {
        let others = self.others(wave, records);
        let mut ahead = &others[..];
        covers.clear();
        covers.extend(records.iter().map(|record| {
            let latency = u64::from(record.latency.unwrap_or(0));
            let cycles = record.time..record.time + latency;
            while ahead.first().is_some_and(|&(index, _)| index < cycles.start / 64) {
                ahead = &ahead[1..];
            }
            let mut cover = Cover::default();
            for &(index, units) in ahead.iter().take_while(|&&(index, _)| 64 * index < cycles.end) {
                let [vector, scalar] = units.map(|bits| bits & busy::mask(index, &cycles));
                cover.vector += u64::from((vector & !scalar).count_ones());
                cover.both += u64::from((vector & scalar).count_ones());
                cover.scalar += u64::from((scalar & !vector).count_ones());
            }
            Cover { uncovered: latency - cover.vector - cover.both - cover.scalar, ..cover }
        }));
    }

    /// The SIMD's work during a wave's life, less the wave's own.
    fn others(&self, wave: &Wave, records: &[Record]) -> Vec<(u64, [u64; 2])> {
        let mut own = Vec::<Word<2>>::new();
        busy::fill_work(&mut own, records.iter().copied(), unit_of);
        let mut own = own.iter().peekable();
        let end = records.last().map_or(0, |last| last.time + u64::from(last.latency.unwrap_or(0)));
        let all = self.0.get(&busy::simd(wave)).map_or(&[][..], Vec::as_slice);
        let all = &all[all.partition_point(|word| word.index < wave.start / 64)..];
        let without_own = |word: &Word<2>| {
            let own = own.next_if(|own| own.index == word.index).map_or([0; 2], |own| own.any);
            (word.index, [0, 1].map(|unit| word.any[unit] & !own[unit] | word.many[unit]))
        };
        all.iter().take_while(|word| 64 * word.index < end).map(without_own).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;
    use crate::analysis::fixture::Run;
    use crate::analysis::lines::Figures;
    use crate::analysis::lines::Metric;
    use crate::session::Session;

    #[test]
    fn only_other_waves_cover_a_wait() {
        let script =
            "start ps slot=0; valu; start ps slot=1; valu; imm; +9 valu64; salu; +9 valu; end
            slot=0; +50 imm; valu; salu; valu; end";
        let run = Run::new("gfx1100", "v_nop; s_waitcnt; v_nop; s_mov_b32; v_nop", script);
        let figures = Figures::new(&run.program, &run.trace, &[0], &[Metric::Uncovered]);
        let cover = |index| figures.line(run.line(index)).unwrap().cover;
        assert_eq!(cover(0), Cover { uncovered: 1, ..Cover::default() });
        let Cover { vector, both, scalar, uncovered } = cover(1);
        assert_eq!((vector, both, scalar), (3, 1, 0));
        assert_eq!(uncovered as f64 + 4.0, figures.total(run.line(1), Metric::Latency));
        assert_eq!(uncovered as f64, figures.total(run.line(1), Metric::Uncovered));
    }

    #[test]
    fn the_demo_agrees_with_a_count_of_single_cycles() {
        let session = Session::demo();
        let trace = &session.trace;
        let mut working = HashMap::<(Simd, u64), Vec<(u32, usize)>>::new();
        for (number, wave) in (0..).zip(&trace.waves) {
            for record in trace.records(wave).iter() {
                for cycle in record.stall..record.duration {
                    let Some((unit, _)) = unit_of(&record) else { break };
                    let key = (busy::simd(wave), record.time + u64::from(cycle));
                    working.entry(key).or_default().push((number, unit));
                }
            }
        }
        let numbers: Vec<u32> = (0..trace.waves.len() as u32).step_by(17).collect();
        let neighbours = Neighbours::new(trace, &Sample::new(trace, &numbers));
        let (mut covers, mut whole) = (Vec::new(), Cover::default());
        for number in numbers {
            let wave = &trace.waves[number as usize];
            let records: Vec<_> = trace.records(wave).iter().collect();
            neighbours.cover(wave, &records, &mut covers);
            for (record, &cover) in records.iter().zip(&covers) {
                let mut counts = [0; 4];
                for cycle in record.time..record.time + u64::from(record.latency.unwrap()) {
                    let work = working.get(&(busy::simd(wave), cycle)).into_iter().flatten();
                    let others = work.filter(|&&(other, _)| other != number);
                    counts[others.fold(0, |units, (_, unit)| units | 1 << unit)] += 1;
                }
                assert_eq!([cover.uncovered, cover.vector, cover.scalar, cover.both], counts);
                whole += cover;
            }
        }
        assert!(whole.vector > 0 && whole.both > 0 && whole.scalar > 0 && whole.uncovered > 0);
    }
}
