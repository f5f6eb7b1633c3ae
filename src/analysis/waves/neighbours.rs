//! The waves that shared a SIMD with one wave.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rgp_decoder::code::Program;
use rgp_decoder::trace::{Trace, Wave};

use super::states::Timeline;
use crate::analysis::frame::clock::Span;

pub struct Neighbour {
    pub number: u32,
    /// From the chosen wave's start.
    pub span: Span,
    /// The cycles in which both were alive.
    pub shared: u64,
    pub timeline: Timeline,
}

/// Those that were alive in the first `cycles` of a wave, in order of start.
pub fn of(program: &Program, trace: &Trace, number: u32, cycles: i64) -> Vec<Neighbour> {
    let own = &trace.waves[number as usize];
    let life = Span { start: 0, end: cycles.max(1) };
    let since = |cycle: u64| cycle as i64 - own.start as i64;
    let mates = (0..).zip(&trace.waves).filter(|&(other, wave)| {
        let alive = Span { start: since(wave.start), end: wave.end.map_or(i64::MAX, since) };
        other != number
            && (wave.stream, wave.simd) == (own.stream, own.simd)
            && alive.overlaps(life)
    });
    let neighbour = |(number, wave): (u32, &Wave)| {
        let timeline = Timeline::new(trace, program, wave);
        let span = Span {
            start: since(wave.start),
            end: since(wave.start) + i64::from(timeline.cycles()),
        };
        let shared = Span { start: span.start.max(0), end: span.end.min(life.end) }.cycles();
        span.overlaps(life).then_some(Neighbour { number, span, shared, timeline })
    };
    mates.filter_map(neighbour).collect()
}

/// Each slot that they used, with their indices in order. The busiest slots come first.
pub fn by_slot(trace: &Trace, neighbours: &[Neighbour]) -> Vec<(u8, Vec<usize>)> {
    let mut slots = BTreeMap::<_, Vec<_>>::new();
    for (index, neighbour) in neighbours.iter().enumerate() {
        slots.entry(trace.waves[neighbour.number as usize].slot).or_default().push(index);
    }
    let mut slots: Vec<_> = slots.into_iter().collect();
    slots.sort_by_key(|(_, all)| Reverse(all.iter().map(|&it| neighbours[it].shared).sum::<u64>()));
    slots
}
