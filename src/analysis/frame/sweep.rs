//! Shares each cycle equally among the waves in flight, in one pass along the frame.
//!
//! Let F(t) be the sum of 1/n over the cycles before t, where n waves are in flight. A wave's share
//! is then F(end) - F(start). A frame has millions of waves, whose ends come in no order. So that
//! they need no sorting, time is cut into windows, and each has a table with an entry per cycle.

use std::collections::BTreeMap;

use super::clock::Span;

const WINDOW_CYCLES: usize = 1 << 15;

/// One wave, and the group that its share goes to.
#[derive(Clone, Copy, Debug)]
pub struct Life {
    pub span: Span,
    pub group: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shared {
    /// From the first start to the last end.
    pub span: Span,
    /// By group.
    pub cycles: Vec<f64>,
    /// The stretches of `span` with no wave in flight, in order.
    pub idle: Vec<Span>,
    /// The stretches with some waves in flight but fewer than were called enough, in order.
    pub sparse: Vec<Span>,
}

/// Each of `streams` gives its waves in order of start.
pub fn share(streams: Vec<impl Iterator<Item = Life>>, groups: usize, enough: u32) -> Shared {
    let mut streams: Vec<_> = streams.into_iter().map(|mut all| (all.next(), all)).collect();
    let mut sweep = Sweep::new(groups, enough);
    loop {
        let starts =
            streams.iter().filter_map(|(next, _)| Some(window_of(next.as_ref()?.span.start)));
        let Some(window) = starts.chain(sweep.later_ends.keys().next().copied()).min() else {
            return sweep.shared;
        };
        sweep.open(window);
        for (next, rest) in &mut streams {
            while let Some(life) = next.filter(|life| window_of(life.span.start) <= window) {
                sweep.add(life);
                *next = rest.next();
            }
        }
        sweep.close();
    }
}

/// The first cycle of the window that holds `time`.
fn window_of(time: i64) -> i64 {
    time & !(WINDOW_CYCLES as i64 - 1)
}

/// A start or an end: its cycle within its window, and its group.
type Edge = (u16, u32);

struct Sweep {
    shared: Shared,
    enough: i64,
    window: i64,
    starts: Vec<Edge>,
    ends: Vec<Edge>,
    later_ends: BTreeMap<i64, Vec<Edge>>,
    /// For each cycle of the window, the starts less the ends.
    changes: Vec<i32>,
    /// A bit for each cycle of the window that has an edge.
    marks: Vec<u64>,
    /// F at the marked cycles.
    sums: Vec<f64>,
    /// The last edge so far, with F there and the waves in flight after it.
    reached: Option<i64>,
    sum: f64,
    in_flight: i64,
}

impl Sweep {
    fn new(groups: usize, enough: u32) -> Self {
        Self {
            shared: Shared { cycles: vec![0.0; groups], ..Shared::default() },
            enough: enough.into(),
            window: 0,
            starts: Vec::new(),
            ends: Vec::new(),
            later_ends: BTreeMap::new(),
            changes: vec![0; WINDOW_CYCLES],
            marks: vec![0; WINDOW_CYCLES / 64],
            sums: vec![0.0; WINDOW_CYCLES],
            reached: None,
            sum: 0.0,
            in_flight: 0,
        }
    }

    fn open(&mut self, window: i64) {
        self.window = window;
        self.ends.extend(self.later_ends.remove(&window).into_iter().flatten());
    }

    #[inline]
    fn add(&mut self, Life { span, group }: Life) {
        // Only damage puts a start before an earlier one.
        let start = span.start.max(self.window);
        if span.end <= start {
            return;
        }
        let edge = |time: i64| ((time - window_of(time)) as u16, group);
        self.starts.push(edge(start));
        match window_of(span.end) {
            window if window == self.window => self.ends.push(edge(span.end)),
            window => self.later_ends.entry(window).or_default().push(edge(span.end)),
        }
    }

    fn close(&mut self) {
        for (edges, change) in [(&self.starts, 1), (&self.ends, -1)] {
            for &(cycle, _) in edges {
                self.changes[usize::from(cycle)] += change;
                self.marks[usize::from(cycle / 64)] |= 1 << (cycle % 64);
            }
        }
        for word in 0..self.marks.len() {
            let mut marks = std::mem::take(&mut self.marks[word]);
            while marks != 0 {
                self.advance(64 * word + marks.trailing_zeros() as usize);
                marks &= marks - 1;
            }
        }
        for (edges, sign) in [(&mut self.starts, -1.0), (&mut self.ends, 1.0)] {
            for (cycle, group) in edges.drain(..) {
                self.shared.cycles[group as usize] += sign * self.sums[usize::from(cycle)];
            }
        }
    }

    #[inline]
    fn advance(&mut self, cycle: usize) {
        let end = self.window + cycle as i64;
        match self.reached.replace(end).map(|start| Span { start, end }) {
            None => self.shared.span.start = end,
            Some(span) if self.in_flight == 0 => self.shared.idle.push(span),
            Some(span) => {
                self.sum += span.cycles() as f64 / self.in_flight as f64;
                match self.shared.sparse.last_mut() {
                    _ if self.in_flight >= self.enough => {}
                    Some(last) if last.end == span.start => last.end = end,
                    _ => self.shared.sparse.push(span),
                }
            }
        }
        self.shared.span.end = end;
        self.sums[cycle] = self.sum;
        self.in_flight += i64::from(std::mem::take(&mut self.changes[cycle]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_equal_a_count_cycle_by_cycle() {
        const CYCLES: i64 = 5 * WINDOW_CYCLES as i64;
        for seed in 0..6 {
            let mut random = fastrand::Rng::with_seed(seed);
            let longest = [300, 3000, CYCLES / 2][seed as usize % 3];
            let mut stream = || {
                let mut life = || {
                    let start = random.i64(-500..CYCLES);
                    let span = Span { start, end: start + random.i64(0..longest) };
                    Life { span, group: random.u32(..3) }
                };
                let mut lives: Vec<_> = (0..12).map(|_| life()).collect();
                lives.sort_by_key(|life| life.span.start);
                lives
            };
            let streams = [stream(), stream(), Vec::new()];
            let shared = share(streams.iter().map(|it| it.iter().copied()).collect(), 3, 2);

            let lives: Vec<_> =
                streams.iter().flatten().filter(|it| it.span.cycles() > 0).collect();
            assert_eq!(Some(shared.span), lives.iter().map(|it| it.span).reduce(Span::join));
            let (mut cycles, mut idle, mut sparse) = ([0.0; 3], 0, 0);
            for time in shared.span.start..shared.span.end {
                let running =
                    lives.iter().filter(|it| (it.span.start..it.span.end).contains(&time));
                let count = running.clone().count();
                running.for_each(|life| cycles[life.group as usize] += 1.0 / count as f64);
                idle += u64::from(count == 0);
                sparse += u64::from(count == 1);
            }
            let length = |spans: &[Span]| spans.iter().map(|span| span.cycles()).sum::<u64>();
            assert_eq!([length(&shared.idle), length(&shared.sparse)], [idle, sparse]);
            for (found, counted) in shared.cycles.iter().zip(cycles) {
                assert!((found - counted).abs() < 1e-3, "seed {seed}: {found}, {counted}");
            }
        }
    }
}
