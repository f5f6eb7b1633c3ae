//! Blocks, loops and calls as the waves ran them.

mod loops;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use rgp_decoder::code::{FunctionId, Line, Listing, Program};
use rgp_decoder::isa::Class;
use rgp_decoder::trace::{Trace, Wave};

pub use loops::{Loop, find as loops};

use crate::analysis::code::per_line::PerLine;
use crate::analysis::lines::distribution::Distribution;
use crate::analysis::waves::sample::Sample;

/// Where a call or a computed jump led.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// The first record there. [`Line::NONE`] for code that the capture lacks.
    pub line: Line,
    pub count: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Paths {
    /// Entries into each block, and the loops.
    functions: BTreeMap<FunctionId, (Vec<u64>, Vec<Loop>)>,
    jumps: BTreeMap<(Line, Line), u64>,
}

impl Paths {
    pub fn new(program: &Program, trace: &Trace, waves: &[u32]) -> Self {
        let places = PerLine::new(program, Place::of);
        let gather = |waves: &[&Wave]| {
            let mut counts = Counts::default();
            waves.iter().for_each(|wave| counts.add(program, &places, trace.records(wave).lines()));
            counts
        };
        let Counts { functions, jumps } = Sample::new(trace, waves).fold(gather, Counts::merge);
        let functions = functions.into_iter().map(|(id, function)| (id, function.finish()));
        Self { functions: functions.collect(), jumps }
    }

    /// How often a block ran.
    pub fn entries(&self, function: FunctionId, block: usize) -> u64 {
        self.functions.get(&function).map_or(0, |(entries, _)| entries[block])
    }

    /// In order of their first line, outer loops first. Empty for a function that no wave reached.
    pub fn loops(&self, function: FunctionId) -> &[Loop] {
        self.functions.get(&function).map_or(&[], |(_, loops)| loops)
    }

    /// Where a call or a computed jump led, the most frequent first.
    pub fn targets(&self, jump: Line) -> Vec<Target> {
        let jumps = self.jumps.range((jump, Line::from_raw(0))..=(jump, Line::NONE));
        let mut targets: Vec<_> =
            jumps.map(|(&(_, line), &count)| Target { line, count }).collect();
        targets.sort_by_key(|target| Reverse(target.count));
        targets
    }
}

/// A wave's iterations of the innermost loop around a line, as ranges of its records. Calls are
/// part of their iteration. Empty if the line is in no loop.
pub fn iterations(program: &Program, trace: &Trace, wave: u32, line: Line) -> Vec<Range<usize>> {
    let Some((function, index)) = program.resolve(line) else { return Vec::new() };
    let listing = program.listing(function);
    let around = loops::find(listing).into_iter().filter(|it| it.holds(listing.block_of(index)));
    let Some(innermost) = around.max_by_key(|it| it.depth) else { return Vec::new() };

    let first = program.line(function, 0).raw();
    let mut iterations = Vec::<Range<usize>>::new();
    let (mut previous, mut is_inside) = (None, false);
    for (record, line) in trace.records(&trace.waves[wave as usize]).lines().iter().enumerate() {
        let index = line.raw().wrapping_sub(first) as usize;
        if index >= listing.len() {
            continue;
        }
        let place = Place::of(listing, index);
        if place.block == innermost.header && place.is_entered_after(previous) {
            iterations.push(record..record);
            is_inside = true;
        }
        is_inside &= innermost.holds(place.block);
        if let Some(iteration) = iterations.last_mut().filter(|_| is_inside) {
            iteration.end = record + 1;
        }
        previous = Some(place);
    }
    iterations
}

#[derive(Clone, Copy)]
struct Place {
    block: usize,
    index: usize,
    class: Class,
}

impl Place {
    fn of(listing: &Listing, index: usize) -> Self {
        Self { block: listing.block_of(index), index, class: listing.instructions()[index].class() }
    }

    /// Whether a record here starts a run of its block, given the wave's last record in the
    /// function. A block's first line may leave no record, and later releases of AMD's library
    /// give gfx9's `s_barrier` two.
    fn is_entered_after(self, previous: Option<Self>) -> bool {
        previous.is_none_or(|previous| {
            self.block != previous.block
                || self.index < previous.index
                || self.index == previous.index && self.class != Class::Barrier
        })
    }
}

/// One thread's share of [`Paths`].
#[derive(Default)]
struct Counts {
    functions: BTreeMap<FunctionId, FunctionCounts>,
    jumps: BTreeMap<(Line, Line), u64>,
}

impl Counts {
    fn add(&mut self, program: &Program, places: &PerLine<Place>, lines: &[Line]) {
        let (mut cursor, mut rest, mut visited) = (places.cursor(), lines, Vec::new());
        while let Some(&first) = rest.first() {
            let Some(id) = cursor.get(first).and(cursor.function()) else {
                rest = &rest[1..];
                continue;
            };
            let new = || FunctionCounts::new(program.listing(id));
            let function = self.functions.entry(id).or_insert_with(new);
            visited.extend(function.previous.is_none().then_some(id));
            while let Some((&line, later)) = rest.split_first()
                && let Some(&place) = cursor.here(line)
            {
                function.step(place);
                if let (Class::Jump, Some(&target)) = (place.class, later.first()) {
                    *self.jumps.entry((line, target)).or_default() += 1;
                }
                rest = later;
            }
        }
        for id in visited {
            self.functions.entry(id).and_modify(FunctionCounts::end_wave);
        }
    }

    fn merge(&mut self, other: Self) {
        for (jump, count) in other.jumps {
            *self.jumps.entry(jump).or_default() += count;
        }
        for (id, more) in other.functions {
            let Some(function) = self.functions.get_mut(&id) else {
                self.functions.insert(id, more);
                continue;
            };
            function.entries.iter_mut().zip(more.entries).for_each(|(sum, more)| *sum += more);
            function.trips.iter_mut().zip(more.trips).for_each(|(trips, more)| trips.merge(&more));
        }
    }
}

struct FunctionCounts {
    entries: Vec<u64>,
    loops: Vec<Loop>,
    /// For each block, the loop that it heads.
    heads: Vec<Option<usize>>,
    trips: Vec<Distribution>,
    /// For each loop, the trips since the wave at hand last entered it.
    running: Vec<u32>,
    previous: Option<Place>,
}

impl FunctionCounts {
    fn new(listing: &Listing) -> Self {
        let (loops, blocks) = (loops::find(listing), listing.blocks().len());
        let mut heads = vec![None; blocks];
        loops.iter().enumerate().for_each(|(number, it)| heads[it.header] = Some(number));
        let (trips, running) = (vec![Distribution::default(); loops.len()], vec![0; loops.len()]);
        Self { entries: vec![0; blocks], loops, heads, trips, running, previous: None }
    }

    #[inline]
    fn step(&mut self, place: Place) {
        let previous = self.previous.replace(place);
        if !place.is_entered_after(previous) {
            return;
        }
        self.entries[place.block] += 1;
        if let Some(number) = self.heads[place.block] {
            if previous.is_none_or(|previous| !self.loops[number].holds(previous.block)) {
                self.end_loop(number);
            }
            self.running[number] += 1;
        }
    }

    fn end_loop(&mut self, number: usize) {
        if let trips @ 1.. = std::mem::take(&mut self.running[number]) {
            self.trips[number].add(trips);
        }
    }

    fn end_wave(&mut self) {
        self.previous = None;
        (0..self.loops.len()).for_each(|number| self.end_loop(number));
    }

    fn finish(mut self) -> (Vec<u64>, Vec<Loop>) {
        self.trips.iter_mut().for_each(Distribution::finish);
        self.loops.iter_mut().zip(self.trips).for_each(|(it, trips)| it.trips = trips);
        (self.entries, self.loops)
    }
}
