//! What limits a shader, with the evidence. `docs/verdicts.md` publishes the rules and thresholds.

mod causes;
#[cfg(test)]
mod tests;

use std::fmt;

use rgp_decoder::code::Program;
use rgp_decoder::isa::Class;
use rgp_decoder::trace::Trace;

pub use causes::{Cause, Causes};

use crate::analysis::frame::capacity::Capacity;
use crate::analysis::frame::time::{self, Launched};
use crate::analysis::lines::blame::Blame;
use crate::analysis::lines::frame_time::LineTimes;
use crate::analysis::simd::activity::{Activity, Load};
use crate::analysis::waves::breakdown::share;
use crate::analysis::waves::sample::Sample;

/// With fewer counted waves, a shader gets no verdict but `underfilled`.
pub const FEWEST_WAVES: usize = 8;
/// A unit that works for this part of the time is saturated.
const SATURATED: f64 = 0.7;
/// A cause limits a shader if it has this part of its frame time.
const DOMINANT: f64 = 0.5;
/// With more than this part of its time in unresolved records, a shader gets no verdict.
const MOST_UNRESOLVED: f64 = 0.25;
/// Waits with less than this part of the time decide nothing, so their causes are not looked for.
const NEGLIGIBLE: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Valu,
    Salu,
    Memory,
    Lds,
    Export,
    Barrier,
    Fetch,
    Underfilled,
    Mixed,
    Matrix,
}

impl Bound {
    /// As reports spell it.
    pub fn name(self) -> &'static str {
        [
            "valu",
            "salu",
            "memory",
            "lds",
            "export",
            "barrier",
            "fetch",
            "underfilled",
            "mixed",
            "matrix",
        ][self as usize]
    }

    /// The causes that can limit a shader while the ALUs have time to spare.
    fn of_cause(cause: Cause) -> Option<Self> {
        match cause {
            Cause::Memory => Some(Self::Memory),
            Cause::Lds => Some(Self::Lds),
            Cause::Export => Some(Self::Export),
            Cause::Barrier => Some(Self::Barrier),
            Cause::Fetch => Some(Self::Fetch),
            _ => None,
        }
    }
}

/// One shader's waves, examined.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// The waves that were counted, by number.
    pub waves: Vec<u32>,
    /// The frame time that they stand for. If it is 0, only the proportions of `times` are known.
    pub cycles: f64,
    pub times: LineTimes,
    /// Empty if waits have next to none of the time.
    pub blame: Blame,
    pub verdict: Verdict,
}

/// What limits a shader. As text it is one line, such as `VALU-bound: 98% busy, waits 99% hidden`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    /// `None` if too little was traced.
    pub bound: Option<Bound>,
    pub causes: Causes,
    pub load: Load,
    /// The part of its waiting during which the SIMD did vector, scalar or matrix work, from 0 to 1.
    pub hidden: Option<f64>,
    /// See [`LineTimes::before_first_line`].
    pub starting: f64,
    /// The waves that were counted, and all that were traced.
    waves: [usize; 2],
    /// The most waves of any event that underfills the GPU, and the GPU's size.
    fill: (u64, Capacity),
}

impl Profile {
    /// `waves` are all the traced waves of one shader that `launched` holds. `activity` must cover them.
    pub fn new(
        (program, trace): (&Program, &Trace),
        activity: &Activity,
        waves: &[u32],
        (launched, capacity): (&[&Launched], Capacity),
    ) -> Self {
        let counts = |&&wave: &&u32| trace.waves[wave as usize].verdict.enters_statistics();
        let counted: Vec<u32> = waves.iter().filter(counts).copied().collect();
        let (sample, cycles) =
            (Sample::new(trace, &counted), time::total(launched.iter().copied()));
        // Where launches are tied to no event the time is unknown, but its division is not.
        let divided = if cycles > 0.0 { cycles } else { 1.0 };
        let times = LineTimes::new((program, trace), activity, &sample, 0..usize::MAX, divided);

        let is_wait = |function, index: usize| {
            program.listing(function).instructions()[index].class() == Class::Wait
        };
        let waits = times.iter().filter(|&(function, index, _)| is_wait(function, index));
        let waiting: f64 = waits.map(|(.., time)| time.cycles()).sum();
        let blame = (waiting > NEGLIGIBLE * divided).then(|| Blame::new(program, trace, &counted));
        let blame = blame.unwrap_or_default();

        let underfilling = launched.iter().copied().filter(|it| it.underfills(capacity));
        let all = times.total();
        let mut verdict = Verdict {
            bound: None,
            causes: Causes::new(program, trace, &times, &blame),
            load: Load::new(trace, activity, &sample.waves),
            hidden: share(all.hidden, all.waited),
            starting: times.before_first_line,
            waves: [counted.len(), waves.len()],
            fill: (underfilling.clone().map(|it| it.waves).max().unwrap_or(0), capacity),
        };
        verdict.bound = if cycles > 0.0 && time::total(underfilling) >= DOMINANT * cycles {
            Some(Bound::Underfilled)
        } else {
            verdict.is_sampled().then(|| verdict.decide())
        };
        Self { waves: counted, cycles, times, blame, verdict }
    }
}

impl Verdict {
    /// Whether enough of the shader's waves were traced and placed to say where its time went.
    pub fn is_sampled(&self) -> bool {
        self.has_enough_waves() && self.causes.share(Cause::Unknown) <= MOST_UNRESOLVED
    }

    /// Whether its waves spend most of their time before any line, so that the lines say little.
    pub fn is_mostly_starting(&self) -> bool {
        self.starting >= DOMINANT
    }

    fn has_enough_waves(&self) -> bool {
        let [counted, traced] = self.waves;
        counted >= FEWEST_WAVES && 2 * counted >= traced
    }

    /// From 0 to 1.
    fn busy(&self, cycles: u64) -> f64 {
        share(cycles, self.load.resident).unwrap_or(0.0)
    }

    fn decide(&self) -> Bound {
        if self.is_mostly_starting() {
            return Bound::Mixed;
        }
        let Load { vector, scalar, matrix, arithmetic, .. } = self.load;
        let own_arithmetic =
            [Cause::Valu, Cause::Salu, Cause::Matrix].map(|it| self.causes.share(it));
        let busiest = vector.max(scalar).max(matrix);
        if self.busy(busiest) >= SATURATED && own_arithmetic.iter().sum::<f64>() >= DOMINANT {
            return match busiest {
                _ if busiest == vector => Bound::Valu,
                _ if busiest == scalar => Bound::Salu,
                _ => Bound::Matrix,
            };
        }
        let first = self.causes.ranked()[0];
        let limits = self.busy(arithmetic) < SATURATED && self.causes.share(first) >= DOMINANT;
        Bound::of_cause(first).filter(|_| limits).unwrap_or(Bound::Mixed)
    }

    fn write_no_verdict(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unresolved = 100.0 * self.causes.share(Cause::Unknown);
        f.write_str("No verdict: ")?;
        match self.waves {
            [_, 0] => f.write_str("no wave was traced"),
            [counted, traced] if 2 * counted < traced => {
                write!(f, "only {counted} of {traced} traced waves count")
            }
            [counted, _] if counted < FEWEST_WAVES => {
                write!(f, "it takes {FEWEST_WAVES} waves, and the trace has {counted}")
            }
            _ => write!(f, "{unresolved:.0}% of its time is in unresolved records"),
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(bound) = self.bound else { return self.write_no_verdict(f) };
        let percent = |share: f64| format!("{:.0}%", 100.0 * share);
        let [vector, scalar, matrix] =
            [self.load.vector, self.load.scalar, self.load.matrix].map(|it| percent(self.busy(it)));
        let [first, second, ..] = self.causes.ranked();
        let time = |cause| percent(self.causes.share(cause));
        let title = match bound {
            Bound::Underfilled => {
                let (waves, capacity) = self.fill;
                let noun = if waves == 1 { "wave" } else { "waves" };
                return write!(f, "Underfilled: {waves} {noun} for {capacity}");
            }
            Bound::Mixed if self.is_mostly_starting() => {
                return write!(
                    f,
                    "Mixed: {} of its time precedes its first line",
                    percent(self.starting)
                );
            }
            Bound::Mixed => {
                let [a, b] = [first, second].map(|it| format!("{} {}", it.name(), time(it)));
                return write!(f, "Mixed: {a}, {b} of its time");
            }
            Bound::Valu | Bound::Salu | Bound::Matrix => {
                let (unit, busy) = match bound {
                    Bound::Valu => ("VALU", vector),
                    Bound::Salu => ("SALU", scalar),
                    _ => ("Matrix", matrix),
                };
                write!(f, "{unit}-bound: {busy} busy")?;
                return self
                    .hidden
                    .map_or(Ok(()), |it| write!(f, ", waits {} hidden", percent(it)));
            }
            Bound::Memory => "Memory",
            Bound::Lds => "LDS",
            Bound::Export => "Export",
            Bound::Barrier => "Barrier",
            Bound::Fetch => "Fetch",
        };
        let (unit, busy) =
            if self.load.matrix > self.load.vector { ("matrix", matrix) } else { ("VALU", vector) };
        write!(f, "{title}-bound: {} of its time, {unit} {busy} busy", time(first))
    }
}
