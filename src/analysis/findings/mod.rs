//! Things worth a look, each with its evidence and the frame time that it concerns.
//!
//! A wrong hint is worse than none, so a rule stays silent unless the trace shows both the pattern
//! and its cost. `docs/verdicts.md` publishes the rules and thresholds.

mod arithmetic;
mod control;
mod finding;
mod frame;
mod memory;
mod shader;
mod stalls;
#[cfg(test)]
mod tests;

pub use finding::Finding;
pub use frame::{idle, launches};
pub use shader::Shader;

/// A finding that concerns less than this of the frame's busy time is left out.
const LEAST_SHARE: f64 = 0.001;

/// What one shader's traced waves show.
pub fn of_shader(shader: &Shader) -> Vec<Finding> {
    if !shader.is_trusted() {
        return Vec::new();
    }
    let rules: [fn(&Shader) -> Vec<Finding>; 10] = [
        memory::exposed_waits,
        memory::occupancy,
        memory::scratch,
        memory::repeated_scalar_loads,
        arithmetic::slow_arithmetic,
        control::divergence,
        control::waterfalls,
        stalls::exports,
        stalls::barriers,
        stalls::fetch,
    ];
    rules.iter().flat_map(|rule| rule(shader)).collect()
}

/// Whether a finding that concerns `cycles` is left out.
pub fn is_negligible(cycles: f64, busy_cycles: u64) -> bool {
    cycles < LEAST_SHARE * busy_cycles as f64
}

/// Puts those that concern most time first, and drops the negligible.
pub fn rank(findings: &mut Vec<Finding>, busy_cycles: u64) {
    findings.retain(|finding| !is_negligible(finding.cycles, busy_cycles));
    findings.sort_by(|a, b| b.cycles.total_cmp(&a.cycles).then(a.kind.cmp(&b.kind)));
}
