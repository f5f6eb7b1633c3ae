//! Sorts a shader's frame time by what it was spent on.

use rgp_decoder::code::{FunctionId, Program};
use rgp_decoder::isa::{Class, Instruction, Operation};
use rgp_decoder::trace::Trace;

use crate::analysis::lines::blame::Blame;
use crate::analysis::lines::frame_time::{LineTime, LineTimes, Part};
use crate::analysis::simd::matrix::is_matrix;
use crate::analysis::waves::states;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Valu,
    Salu,
    Matrix,
    /// Issuing vector and scalar memory instructions, and waiting for them.
    Memory,
    Lds,
    Export,
    Barrier,
    Fetch,
    /// Waiting for the result of an ALU instruction.
    Dependency,
    /// From a wave's last instruction to its end, in which its stores and exports may drain.
    WaveEnd,
    /// Branches, messages, and gaps that nothing explains.
    Other,
    /// Records that have no line.
    Unknown,
}

impl Cause {
    /// In the order of `cause as usize`.
    pub const ALL: [Self; 12] = [
        Self::Valu,
        Self::Salu,
        Self::Matrix,
        Self::Memory,
        Self::Lds,
        Self::Export,
        Self::Barrier,
        Self::Fetch,
        Self::Dependency,
        Self::WaveEnd,
        Self::Other,
        Self::Unknown,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Valu => "VALU",
            Self::Salu => "SALU",
            Self::Matrix => "matrix",
            Self::Memory => "memory",
            Self::Lds => "LDS",
            Self::Export => "exports",
            Self::Barrier => "barriers",
            Self::Fetch => "instruction fetch",
            Self::Dependency => "ALU latency",
            Self::WaveEnd => "wave end",
            Self::Other => "other",
            Self::Unknown => "unresolved",
        }
    }

    /// The cause of waiting for an operation.
    pub fn of_operation(operation: Operation) -> Self {
        use Operation::*;
        match operation {
            ScalarLoad | ScalarStore | VectorLoad | VectorStore | ImageSample | Bvh | Flat => {
                Self::Memory
            }
            Lds | Gds | ParameterLoad => Self::Lds,
            PositionExport | ParameterExport | ColourExport | PrimitiveExport => Self::Export,
            Message => Self::Other,
        }
    }

    /// The cause of executing an instruction or stalling at it. Blame decides that of a wait.
    fn of(instruction: &Instruction) -> Self {
        use Class::*;
        match instruction.class() {
            Valu if is_matrix(instruction) => Self::Matrix,
            Valu | Interp => Self::Valu,
            Salu => Self::Salu,
            Smem | Prefetch | Vmem | Flat | Bvh | CacheControl => Self::Memory,
            Lds | LdsParam | Gds => Self::Lds,
            Export => Self::Export,
            Barrier | BarrierWait => Self::Barrier,
            AluWait | Delay => Self::Dependency,
            End => Self::WaveEnd,
            Wait | Branch | Jump | BarrierSignal | Message | Immediate | Unknown => Self::Other,
        }
    }
}

/// Cycles of frame time by cause.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Causes([f64; Cause::ALL.len()]);

impl Causes {
    /// Of all of a shader's records.
    pub fn new(program: &Program, trace: &Trace, times: &LineTimes, blame: &Blame) -> Self {
        let mut all = Self::default();
        all.0[Cause::Unknown as usize] = times.unplaced.cycles();
        for (function, index, time) in times.iter() {
            let line = Self::of_line(program, trace, blame, (function, index), time);
            all.0.iter_mut().zip(line.0).for_each(|(sum, more)| *sum += more);
        }
        all
    }

    /// Of the line at an index in a function's listing.
    pub fn of_line(
        program: &Program,
        trace: &Trace,
        blame: &Blame,
        (function, index): (FunctionId, usize),
        time: &LineTime,
    ) -> Self {
        let instructions = &program.listing(function).instructions()[index..];
        let (class, mut causes) = (instructions[0].class(), Self::default());
        let mut add = |cause: Cause, cycles: f64| causes.0[cause as usize] += cycles;
        let own = Cause::of(&instructions[0]);
        add(own, time.part(Part::Executing));

        let mut held = time.part(Part::Held);
        let gaps = [time.part(Part::Gap), time.part(Part::LongGap)];
        if class == Class::Wait && states::tokens_open_waits(trace) {
            held += gaps[0] + gaps[1];
        } else {
            let [short, long] = gap_causes(trace, instructions);
            add(short, gaps[0]);
            add(long, gaps[1]);
        }
        let links = (class == Class::Wait).then(|| blame.causes(program.line(function, index)));
        let mut blamed = 0.0;
        for link in links.into_iter().flatten() {
            add(Cause::of_operation(link.operation), held * link.share);
            blamed += link.share;
        }
        // `v_interp` also stalls for its parameters.
        let own = if class == Class::Interp { Cause::Other } else { own };
        add(own, held * (1.0 - blamed).max(0.0));
        causes
    }

    pub fn cycles(&self, cause: Cause) -> f64 {
        self.0[cause as usize]
    }

    /// From 0 to 1.
    pub fn share(&self, cause: Cause) -> f64 {
        let total: f64 = self.0.iter().sum();
        if total > 0.0 { self.cycles(cause) / total } else { 0.0 }
    }

    /// Largest first.
    pub fn ranked(&self) -> [Cause; Cause::ALL.len()] {
        let mut causes = Cause::ALL;
        causes.sort_by(|&a, &b| self.cycles(b).total_cmp(&self.cycles(a)));
        causes
    }
}

/// The causes of a short and of a long gap after the first of `instructions`. No token says why a
/// wave tried nothing, so a long gap is called fetch only where the code allows no other reason.
fn gap_causes(trace: &Trace, instructions: &[Instruction]) -> [Cause; 2] {
    use Class::*;
    let own = &instructions[0];
    let mut later = instructions[1..].iter().map(Instruction::class);
    let next = later.find(|&class| class != Delay).unwrap_or(Unknown);
    let is_double = |name: &str| name.as_bytes().array_windows().any(|it| it == b"_f64");
    let is_slow = || is_matrix(own) || own.mnemonic().is_some_and(is_double);
    let was_held_back = trace.streams.iter().any(|stream| stream.stalled_cycles > 0);
    let fetch = if was_held_back { Cause::Other } else { Cause::Fetch };
    match (own.class(), next) {
        (Branch | Jump, _) => [Cause::Other, fetch],
        // gfx12's `s_barrier_wait` and `s_wait_alu` may leave no token.
        (Barrier | BarrierWait, _) | (_, BarrierWait) => [Cause::Barrier; 2],
        (_, AluWait) => [Cause::Dependency; 2],
        (_, Interp | LdsParam | Export | Message | End) => [Cause::Other; 2],
        (Valu, _) if is_slow() => [Cause::Dependency; 2],
        (Valu | Salu, Valu | Salu | Branch | Jump) => [Cause::Dependency, fetch],
        (Valu | Salu | Interp | AluWait, _) => [Cause::Dependency, Cause::Other],
        _ => [Cause::Other; 2],
    }
}
