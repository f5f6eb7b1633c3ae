//! The cycles in which a SIMD's units were at work, one bit a cycle.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use rgp_decoder::trace::{Record, Trace, Wave};

use crate::analysis::waves::sample;
use crate::cancel;

/// No instruction keeps a unit for longer. A record that says so is damaged.
pub const MAX_BUSY_CYCLES: u32 = 256;

/// A stream, and a SIMD in it.
pub type Simd = (u32, u8);

pub fn simd(wave: &Wave) -> Simd {
    (wave.stream, wave.simd)
}

/// From a wave's start to its end, or to its last record if the end is unknown.
pub fn span(trace: &Trace, wave: &Wave) -> Range<u64> {
    let last = || trace.records(wave).offsets().last().map_or(0, |&offset| u64::from(offset) + 1);
    wave.start..wave.start + wave.lifetime().unwrap_or_else(last)
}

/// For each SIMD, the stretches in which any of the waves was on it, in order.
pub fn residence(trace: &Trace, waves: &[&Wave]) -> BTreeMap<Simd, Vec<Range<u64>>> {
    let mut simds = BTreeMap::<Simd, Vec<Range<u64>>>::new();
    waves.iter().for_each(|wave| simds.entry(simd(wave)).or_default().push(span(trace, wave)));
    for spans in simds.values_mut() {
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|span, kept| {
            let overlaps = span.start <= kept.end;
            if overlaps {
                kept.end = kept.end.max(span.end);
            }
            overlaps
        });
    }
    simds
}

/// The waves that shared a SIMD with any of `waves`, and those themselves.
pub fn beside<'a>(trace: &'a Trace, waves: &[&Wave]) -> Vec<&'a Wave> {
    let mut numbers = Vec::new();
    for ((stream, simd), spans) in residence(trace, waves) {
        for cycles in spans {
            let reaches = |&it: &u32| span(trace, &trace.waves[it as usize]).end >= cycles.start;
            numbers.extend(
                trace.waves_on_simd(stream, simd, cycles.clone()).into_iter().filter(reaches),
            );
        }
    }
    numbers.sort_unstable();
    numbers.dedup();
    numbers.into_iter().map(|number| &trace.waves[number as usize]).collect()
}

/// The 64 cycles from `64 * index` on, for each of `N` units. Words with no work are left out.
#[derive(Clone, Copy)]
pub struct Word<const N: usize> {
    pub index: u64,
    /// At least one wave was at work.
    pub any: [u64; N],
    /// At least two were.
    pub many: [u64; N],
}

impl<const N: usize> Word<N> {
    pub fn empty(index: u64) -> Self {
        Self { index, any: [0; N], many: [0; N] }
    }

    /// Adds the work of other waves in the same cycles.
    fn add(&mut self, other: &Self) {
        for unit in 0..N {
            self.many[unit] |= other.many[unit] | self.any[unit] & other.any[unit];
            self.any[unit] |= other.any[unit];
        }
    }
}

/// The bits of the word at `index` that lie within `cycles`, which must reach into it or touch it.
#[inline]
pub fn mask(index: u64, cycles: &Range<u64>) -> u64 {
    let from = |cycle: u64| u64::MAX.unbounded_shl(cycle.saturating_sub(64 * index).min(64) as u32);
    from(cycles.start) & !from(cycles.end)
}

/// The cycles in which a record's instruction occupied its unit.
#[inline]
pub fn executing(record: &Record) -> Range<u64> {
    let issue = record.time + u64::from(record.stall);
    issue..issue + u64::from(record.duration.saturating_sub(record.stall).min(MAX_BUSY_CYCLES))
}

/// Fills `words` with one wave's work, in order of time. `unit_of` says which unit a record
/// occupies, and when.
pub fn fill_work<const N: usize>(
    words: &mut Vec<Word<N>>,
    records: impl Iterator<Item = Record>,
    unit_of: impl Fn(&Record) -> Option<(usize, Range<u64>)>,
) {
    words.clear();
    for record in records {
        let Some((unit, cycles)) = unit_of(&record) else { continue };
        let (index, length) = (cycles.start / 64, cycles.end - cycles.start);
        // Most instructions lie within one word, and no earlier one reached past it.
        if (1..64 - cycles.start % 64).contains(&length) {
            if words.last().is_none_or(|last| last.index < index) {
                words.push(Word::empty(index));
            }
            if let Some(last) = words.last_mut().filter(|last| last.index == index) {
                last.any[unit] |= !(u64::MAX << length) << (cycles.start % 64);
                continue;
            }
        }
        for index in index..cycles.end.div_ceil(64) {
            // Records overlap, so the word need not be the last.
            let earlier = words.iter().rposition(|word| word.index <= index);
            let mut place = earlier.map_or(0, |place| place + 1);
            if earlier.is_some() && words[place - 1].index == index {
                place -= 1;
            } else {
                words.insert(place, Word::empty(index));
            }
            words[place].any[unit] |= mask(index, &cycles);
        }
    }
}

/// The work of several waves, for each SIMD in order of time.
pub fn work<'a, const N: usize>(
    trace: &Trace,
    waves: impl Iterator<Item = &'a Wave>,
    unit_of: impl Fn(&Record) -> Option<(usize, Range<u64>)> + Sync,
) -> BTreeMap<Simd, Vec<Word<N>>> {
    let mut simds = BTreeMap::<Simd, Vec<&Wave>>::new();
    waves.for_each(|wave| simds.entry(simd(wave)).or_default().push(wave));
    let gather = |waves: &[&Wave]| {
        let (mut words, mut own) = (Vec::<Word<N>>::new(), Vec::new());
        for wave in waves {
            cancel::check();
            fill_work(&mut own, trace.records(wave).iter(), &unit_of);
            add_work(&mut words, &own);
        }
        words
    };
    let merge = |mut words: Vec<_>, later: Vec<_>| {
        add_work(&mut words, &later);
        words
    };
    let of_simd = |(simd, mut waves): (Simd, Vec<&Wave>)| {
        waves.sort_by_key(|wave| wave.start);
        (simd, sample::shares(&waves).map(gather).reduce_with(merge).unwrap_or_default())
    };
    simds.into_par_iter().map(of_simd).collect()
}

/// Both lists are in order of time. It is quick if `more` starts near the end of `words`.
fn add_work<const N: usize>(words: &mut Vec<Word<N>>, more: &[Word<N>]) {
    let Some(first) = more.first() else { return };
    let mut place = words.partition_point(|word| word.index < first.index);
    let (known, mut is_in_order) = (words.len(), true);
    for word in more {
        place += words[place..known].iter().take_while(|it| it.index < word.index).count();
        match words[..known].get_mut(place) {
            Some(own) if own.index == word.index => own.add(word),
            later => {
                is_in_order &= later.is_none();
                words.push(*word);
            }
        }
    }
    if !is_in_order {
        let from = words[..known].partition_point(|word| word.index < first.index);
        words[from..].sort_by_key(|word| word.index);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_adds_up_alike_in_any_order() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (mut words, mut expected) = (Vec::new(), BTreeMap::new());
            for _ in 0..random.usize(1..8) {
                let mut more = Vec::new();
                for index in random.u64(..20)..30 {
                    let word = Word { any: [random.u64(..)], ..Word::<1>::empty(index) };
                    more.extend(random.bool().then_some(word));
                }
                add_work(&mut words, &more);
                for word in &more {
                    expected.entry(word.index).or_insert(Word::empty(word.index)).add(word);
                }
            }
            let bits = |word: &Word<1>| (word.index, word.any, word.many);
            assert!(words.iter().map(bits).eq(expected.values().map(bits)));
        }
    }
}
