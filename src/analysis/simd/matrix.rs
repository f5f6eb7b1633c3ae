//! How long matrix instructions keep their unit busy.
//!
//! Before gfx12 a token times only the issue, and the unit works on while the wave runs other
//! instructions. So the cycles come from the opcode, as LLVM's scheduling models have them.

use std::collections::BTreeSet;
use std::ops::Range;

use rgp_decoder::code::{FunctionId, Line, Program};
use rgp_decoder::isa::{Flow, Instruction};
use rgp_decoder::trace::{Record, Token, Wave};
use rgp_decoder::{Generation, Target};

use super::busy;

pub fn is_matrix(instruction: &Instruction) -> bool {
    // Written out, so that each comparison is of a constant length: every line of a frame gets here.
    instruction.mnemonic().is_some_and(|name| {
        name.starts_with("v_mfma_")
            || name.starts_with("v_smfmac_")
            || name.starts_with("v_wmma_")
            || name.starts_with("v_swmmac_")
    })
}

/// The matrix instructions that some waves may have run, in order, each with its least cycles.
#[derive(Default)]
pub struct MatrixLines(Vec<(Line, u32)>);

impl MatrixLines {
    pub fn new(program: &Program, waves: &[&Wave]) -> Self {
        let mut functions: BTreeSet<FunctionId> = waves.iter().filter_map(|it| it.shader).collect();
        functions.retain(|&id| may_have_matrix_unit(program.function(id).target));
        let calls = |&&id: &&FunctionId| {
            let mut flows = program.listing(id).instructions().iter().map(Instruction::flow);
            flows.any(|flow| matches!(flow, Flow::Call { .. }))
        };
        let callers: BTreeSet<_> =
            functions.iter().filter(calls).map(|&id| program.function(id).object).collect();
        let beside_callers = callers.into_iter().flat_map(|id| &program.object(id).functions);
        functions.extend(beside_callers.filter(|&&id| !program.function(id).is_shader()));
        let of_function = |id: FunctionId| {
            let (target, listing) = (program.function(id).target, program.listing(id));
            let matrix = listing.instructions().iter().enumerate().filter(|it| is_matrix(it.1));
            matrix.map(move |(index, it)| (program.line(id, index), least_cycles(target, it)))
        };
        Self(functions.into_iter().flat_map(of_function).collect())
    }

    /// The cycles in which a record kept the matrix unit busy. `None` for any other instruction.
    #[inline]
    pub fn busy(&self, record: &Record) -> Option<Range<u64>> {
        if self.0.is_empty() || record.token != Token::Valu {
            return None;
        }
        let (_, cycles) = self.0[self.0.binary_search_by_key(&record.line, |it| it.0).ok()?];
        let Range { start, end } = busy::executing(record);
        Some(start..end.max(start + u64::from(cycles)))
    }
}

fn may_have_matrix_unit(target: Target) -> bool {
    !matches!(target.generation(), Generation::Gfx10_1 | Generation::Gfx10_3)
}

/// 0 where the token says how long it takes.
fn least_cycles(target: Target, instruction: &Instruction) -> u32 {
    let name = instruction.mnemonic().unwrap_or_default();
    match target.generation() {
        Generation::Gfx9 => CYCLES_PER_PASS * passes(target, name, instruction.words()),
        Generation::Gfx11 | Generation::Gfx11_5 if name.ends_with("_iu4") => 16,
        Generation::Gfx11 | Generation::Gfx11_5 => 32,
        _ => 0,
    }
}

const CYCLES_PER_PASS: u32 = 4;

/// Of a CDNA instruction.
fn passes(target: Target, name: &str, words: &[u32]) -> u32 {
    let is_double = name.contains("_f64");
    let at_full_rate = match () {
        () if name.contains("_ld_scale_") => return 0,
        () if name.contains("_4x4x") => return if is_double { 4 } else { 2 },
        () if name.contains("_16x16x") => 4,
        () => 8,
    };
    let has_blocks = name.contains("_2b_") || name.contains("_4b_");
    let slowdown = match target.name() {
        "gfx950" if is_double => 4,
        "gfx908" | "gfx90a" => 2,
        _ if is_double || has_blocks || name.ends_with("_f32") => 2,
        _ if name.ends_with("_f8f6f4") && has_fp8_input(words) => 2,
        _ => 1,
    };
    at_full_rate * slowdown
}

/// The fields `cbsz` and `blgp` give the formats of A and B, of which 0 and 1 have eight bits.
fn has_fp8_input(words: &[u32]) -> bool {
    let [.., low, high] = *words else { return false };
    low >> 8 & 7 < 2 || high >> 29 < 2
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use rgp_decoder::testing::assembler::assemble;
    use rgp_decoder::{WaveSize, isa};

    use super::*;

    /// Each with a chip and its cycles.
    const CASES: [(&str, &str, u32); 14] = [
        ("gfx908", "v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]", 8),
        ("gfx908", "v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]", 64),
        ("gfx90a", "v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]", 32),
        ("gfx90a", "v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[2:3], a[0:1]", 16),
        ("gfx942", "v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[0:3]", 16),
        ("gfx942", "v_mfma_f32_32x32x4_xf32 a[0:15], v[0:1], v[2:3], a[0:15]", 32),
        ("gfx942", "v_mfma_f32_16x16x4_f32 a[0:3], v0, v1, a[0:3]", 32),
        ("gfx942", "v_mfma_f32_16x16x4_4b_f16 a[0:15], v[0:1], v[2:3], a[0:15]", 32),
        ("gfx942", "v_mfma_f64_16x16x4_f64 a[0:7], v[0:1], v[2:3], a[0:7]", 32),
        ("gfx942", "v_smfmac_f32_32x32x16_f16 a[0:15], v[0:1], v[2:5], v6", 32),
        ("gfx950", "v_mfma_f64_16x16x4_f64 a[0:7], v[0:1], v[2:3], a[0:7]", 64),
        ("gfx950", "v_mfma_f32_32x32x16_bf16 a[0:15], v[0:3], v[4:7], a[0:15]", 32),
        ("gfx950", "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[0:7], v[8:15], a[0:3]", 32),
        ("gfx950", "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[0:3], v[8:11], a[0:3] cbsz:4 blgp:4", 16),
    ];

    #[test]
    fn cycles_follow_the_shape_the_type_and_the_chip() {
        for (chip, text, cycles) in CASES {
            let target = Target::from_name(chip).unwrap();
            let instruction = isa::decode(target, WaveSize::Wave64, &assemble(target, text));
            assert_eq!(least_cycles(target, &instruction), cycles, "{chip} {text}");
        }
    }

    #[test]
    #[ignore = "needs LLVM 22"]
    fn llvm_schedules_as_many_passes() {
        // `llvm-mca` does not look at the formats of the inputs, and takes them for narrow ones.
        let has_fp8 = |text: &str| text.contains("_f8f6f4") && !text.contains("cbsz");
        for (chip, text, cycles) in CASES.into_iter().filter(|case| !has_fp8(case.1)) {
            let mut mca = Command::new("llvm-mca-22");
            mca.args(["-mtriple=amdgcn", &format!("-mcpu={chip}"), "-iterations=1"]);
            let mut mca = mca.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
            writeln!(mca.stdin.take().unwrap(), "{text}").unwrap();
            let report = String::from_utf8(mca.wait_with_output().unwrap().stdout).unwrap();
            // The columns start with the micro-operations, the latency, and the passes.
            let row = report.lines().find(|line| line.contains(" v_")).unwrap();
            let passes: f64 = row.split_whitespace().nth(2).unwrap().parse().unwrap();
            assert_eq!(CYCLES_PER_PASS * passes as u32, cycles, "{chip} {text}");
        }
    }
}
