//! For a line that stalled, the instructions of other waves that occupied its unit meanwhile.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use rgp_decoder::code::Line;
use rgp_decoder::trace::{Trace, Wave};

use super::busy::{self, MAX_BUSY_CYCLES, Simd};
use crate::analysis::code::category::Category;
use crate::analysis::waves::sample::Sample;
use crate::analysis::waves::states::{self, State};

#[derive(Clone, Debug, PartialEq)]
pub struct Holders {
    /// The unit that did not accept the instruction.
    pub unit: Category,
    /// The line's stall, summed over its hits.
    pub stalled: u64,
    /// Each line with the cycles of that stall in which it had the unit, the most first. Where two
    /// overlap, the earlier has the cycle. [`Line::NONE`] stands for all records that have no line.
    pub lines: Vec<(Line, u64)>,
}

impl Holders {
    /// `None` if the line never stalled in these waves. Waiting at a wait or a barrier is no stall.
    pub fn new(trace: &Trace, waves: &[u32], line: Line) -> Option<Self> {
        let sample = Sample::new(trace, waves);
        let (mut stalls, mut unit) = (BTreeMap::<Simd, Vec<(Range<u64>, &Wave)>>::new(), None);
        for &wave in &sample.waves {
            for record in trace.records(wave).iter().filter(|record| record.line == line) {
                if let (State::Stalled, cycles @ 1..) =
                    states::hold_up(record.token, record.stall, record.duration)
                {
                    let cycles = record.time..record.time + u64::from(cycles);
                    stalls.entry(busy::simd(wave)).or_default().push((cycles, wave));
                    unit = Some(Category::of(None, record.token));
                }
            }
        }
        let (unit, beside) = (unit?, busy::beside(trace, &sample.waves));
        let (mut stalled, mut lines) = (0, foldhash::HashMap::<Line, u64>::default());
        for (simd, stalls) in stalls {
            let uses =
                uses(trace, beside.iter().copied().filter(|it| busy::simd(it) == simd), unit);
            for (cycles, wave) in stalls {
                stalled += cycles.end - cycles.start;
                let earliest = cycles.start.saturating_sub(MAX_BUSY_CYCLES.into());
                let near = &uses[uses.partition_point(|it| it.cycles.start < earliest)..];
                let near = near.iter().take_while(|it| it.cycles.start < cycles.end);
                let mut reached = cycles.start;
                for other in near.filter(|it| !std::ptr::eq(it.wave, wave)) {
                    let end = other.cycles.end.min(cycles.end);
                    if let held @ 1.. = end.saturating_sub(other.cycles.start.max(reached)) {
                        *lines.entry(other.line).or_default() += held;
                        reached = end;
                    }
                }
            }
        }
        let mut lines: Vec<_> = lines.into_iter().collect();
        lines.sort_by_key(|&(line, cycles)| (Reverse(cycles), line));
        Some(Self { unit, stalled, lines })
    }

    /// The cycles of the stall in which another traced wave of the SIMD had the unit. In the rest it
    /// was held by what the trace does not show, such as the other SIMD or a full queue.
    pub fn explained(&self) -> u64 {
        self.lines.iter().map(|(_, cycles)| cycles).sum()
    }
}

struct Use<'a> {
    cycles: Range<u64>,
    line: Line,
    wave: &'a Wave,
}

/// In order of start.
fn uses<'a>(
    trace: &'a Trace,
    waves: impl Iterator<Item = &'a Wave>,
    unit: Category,
) -> Vec<Use<'a>> {
    let of_wave = |wave: &'a Wave| {
        let records =
            trace.records(wave).iter().filter(move |it| Category::of(None, it.token) == unit);
        records.map(move |it| Use { cycles: busy::executing(&it), line: it.line, wave })
    };
    let mut uses: Vec<_> = waves.flat_map(of_wave).collect();
    uses.sort_by_key(|it| it.cycles.start);
    uses
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixture::Run;

    #[test]
    fn a_stall_is_divided_among_the_other_waves_instructions_on_the_same_unit() {
        let script =
            "start ps slot=0; start ps slot=1; slot=0; ready; slot=1; kind=11; +4 salu; valu64
            slot=0; +12 kind=11; +4 salu; valu; end; slot=1; end";
        let run = Run::new("gfx1100", "v_rcp_f32 v0, v0; s_mov_b32; v_nop", script);
        let holders = Holders::new(&run.trace, &[0], run.line(0)).unwrap();
        assert_eq!((holders.unit, holders.stalled), (Category::Valu, 19));
        assert_eq!(holders.lines, [(run.line(0), 4), (run.line(2), 2)]);
        assert_eq!(Holders::new(&run.trace, &[0], run.line(1)), None);
    }
}
