//! Findings about waves that are held up by exports, barriers or instruction fetch.

use rgp_decoder::HwStage;
use rgp_decoder::isa::Class;

use super::finding::{Finding, Kind, count};
use super::shader::{Costs, Executed, Shader};
use crate::analysis::bound::Cause;
use crate::analysis::lines::frame_time::{LONG_GAP_CYCLES, Part};

/// The least share of the shader's time.
const NOTABLE: f64 = 0.15;

/// The time in which lines held waves up for one cause, while the SIMD had nothing else to run.
fn held<'a>(shader: &Shader<'a>, cause: Cause) -> Option<Costs<'a>> {
    let issuing = |line: &Executed| match (cause, line.instruction.class()) {
        (Cause::Export, Class::Export) => line.time.part(Part::Executing),
        _ => 0.0,
    };
    let lines = shader.lines().map(|line| (line, shader.cycles_of(&line, cause) - issuing(&line)));
    Costs::new(shader, NOTABLE, lines).filter(|_| shader.leaves_simd_idle())
}

pub fn exports(shader: &Shader) -> Vec<Finding> {
    Vec::from_iter(held(shader, Cause::Export).map(|costs| {
        let evidence = format!(
            "Waves stall on exports while the SIMD has nothing else to run for {}, most of all on {}",
            shader.of_its_time(costs.cycles),
            shader.name(costs.worst().line),
        );
        let remedy = match shader.key.hw_stage(shader.program) {
            Some(HwStage::Ps) => "write fewer or narrower render targets, and to blend and overdraw less",
            _ => "output fewer attributes, or to relieve the rasteriser and pixel shader behind it",
        };
        shader.finding(costs.head(Kind::ExportStall), evidence, remedy)
    }))
}

pub fn barriers(shader: &Shader) -> Vec<Finding> {
    Vec::from_iter(held(shader, Cause::Barrier).map(|costs| {
        let evidence = format!(
            "Waves wait for the rest of their workgroup while the SIMD has nothing else to run for \
             {}, most of all on {}",
            shader.of_its_time(costs.cycles),
            shader.name(costs.worst().line),
        );
        let remedy = "even out the waves' work before the barrier, or to use smaller workgroups";
        shader.finding(costs.head(Kind::BarrierImbalance), evidence, remedy)
    }))
}

pub fn fetch(shader: &Shader) -> Vec<Finding> {
    Vec::from_iter(held(shader, Cause::Fetch).map(|costs| {
        let bytes: u64 = shader.lines().map(|line| u64::from(line.instruction.size())).sum();
        let cache = shader.cache_bytes.map(|cache| format!(", and the cache holds {cache}"));
        let evidence = format!(
            "Pauses of {LONG_GAP_CYCLES} cycles or more, most likely for instruction fetch, take {}, \
             most of all after {}; its waves ran {} of code{}",
            shader.of_its_time(costs.cycles),
            shader.name(costs.worst().line),
            count(bytes, "byte"),
            cache.unwrap_or_default(),
        );
        let remedy = "unroll and inline less, and to switch shaders less often";
        shader.finding(costs.head(Kind::InstructionFetch), evidence, remedy)
    }))
}
