//! Slow arithmetic in a shader that the vector ALU limits.

use super::finding::{Finding, Kind, percent};
use super::shader::{Costs, Executed, Shader};
use crate::analysis::bound::Bound;
use crate::analysis::code::category::Category;
use crate::analysis::waves::breakdown::share;

/// The least share of the shader's time.
const NOTABLE: f64 = 0.1;
/// The trace must confirm that they occupy the unit this many times as long as the others.
const SLOWER: f64 = 1.5;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Slow {
    Transcendental,
    Double,
    IntegerMultiply,
}

impl Slow {
    fn of(mnemonic: &str) -> Option<Self> {
        let name = mnemonic.strip_prefix("v_")?;
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        if name.contains("_f64") && !name.contains("mfma") {
            Some(Self::Double)
        } else if starts(&["rcp_", "rsq_", "sqrt_", "exp_", "log_", "sin_", "cos_"]) {
            Some(Self::Transcendental)
        } else {
            let wide =
                ["mul_lo_u32", "mul_hi_u32", "mul_hi_i32", "mad_u64_", "mad_i64_", "mad_co_"];
            (starts(&wide) && !name.contains("24")).then_some(Self::IntegerMultiply)
        }
    }

    /// What they are called, and the remedy.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Transcendental => (
                "Transcendentals",
                "share reciprocals and roots, move them out of loops, or use an approximation",
            ),
            Self::Double => {
                ("Double-precision instructions", "use 32-bit floats where they suffice")
            }
            Self::IntegerMultiply => (
                "32-bit integer multiplies",
                "use 24-bit multiplies or shifts, and to avoid integer division",
            ),
        }
    }
}

pub fn slow_arithmetic(shader: &Shader) -> Vec<Finding> {
    if shader.profile.verdict.bound != Some(Bound::Valu) {
        return Vec::new();
    }
    let is_vector = |it: &Executed| Category::of_class(it.instruction.class()) == Category::Valu;
    let vector: Vec<_> = shader.lines().filter(is_vector).collect();
    let of_kind = |kind| vector.iter().filter(move |line| Slow::of(line.mnemonic()) == kind);
    let hits =
        |lines: &mut dyn Iterator<Item = &Executed>| lines.map(|it| it.time.hits).sum::<u64>();
    let mean_cycles = |kind| {
        share(of_kind(kind).map(|line| line.time.unit_cycles).sum(), hits(&mut of_kind(kind)))
    };
    let finding = |kind: Slow| {
        let lines = of_kind(Some(kind)).map(|&line| (line, line.time.cycles()));
        let costs = Costs::new(shader, NOTABLE, lines)?;
        let ((name, remedy), worst) = (kind.words(), shader.name(costs.worst().line));
        let evidence = format!(
            "{name} are {} of the vector instructions but take {}, most of all {worst}",
            percent(share(hits(&mut of_kind(Some(kind))), hits(&mut vector.iter()))?),
            shader.of_its_time(costs.cycles),
        );
        let is_slower = mean_cycles(Some(kind))? >= SLOWER * mean_cycles(None)?;
        is_slower.then(|| shader.finding(costs.head(Kind::SlowArithmetic), evidence, remedy))
    };
    [Slow::Transcendental, Slow::Double, Slow::IntegerMultiply]
        .into_iter()
        .filter_map(finding)
        .collect()
}
