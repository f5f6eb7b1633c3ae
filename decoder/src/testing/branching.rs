//! A modelled frame whose waves all differ, as a game's do: each takes its branches at random.

use std::fmt::Write;

use super::Scenario;
use super::assembler::assemble;
use super::workload::Roll;
use crate::{HwStage, Target};

const TARGET: &str = "gfx1100";
/// Each shader has this many branches, and each of them skips this many instructions.
const BRANCHES: usize = 30;
const SKIPPED: usize = 14;
/// Instructions before the first branch.
const OPENING: usize = 9;
/// How often a wave runs the instructions that a branch can skip.
const PERCENT_NOT_TAKEN: u32 = 41;
/// Waves on the traced SIMD at once.
const SLOTS: usize = 10;
/// Each template is assembled with this many choices of registers.
const VARIANTS: usize = 8;

/// An instruction, in which `#` stands for a register's number; its token; the most cycles that
/// pass before that token; and how common the instruction is.
const TEMPLATES: [(&str, &str, u32, usize); 11] = [
    ("v_add_f32 v#, v#, v#", "valu", 24, 6),
    ("v_mul_f32 v#, v#, v#", "valu", 24, 6),
    ("v_fma_f32 v#, v#, v#, v#", "valu", 24, 5),
    ("v_mov_b32 v#, v#", "valu", 24, 3),
    ("v_rcp_f32 v#, v#", "kind=11", 24, 1),
    ("s_and_b32 s#, s#, s#", "salu", 8, 3),
    ("s_load_b32 s#, s[0:1], 0x10", "smem", 8, 1),
    ("buffer_load_b32 v#, v#, s[4:7], 0 offen", "vmem", 40, 2),
    ("ds_load_b32 v#, v#", "lds", 16, 1),
    ("s_waitcnt vmcnt(0)", "imm", 600, 1),
    ("s_waitcnt lgkmcnt(0)", "imm", 100, 1),
];

/// The size of a frame with one stream. A shader has 460 instructions, of which a wave runs about 212.
#[derive(Clone, Copy, Debug)]
pub struct Branching {
    /// [`HwStage::Cs`] for dispatches, or [`HwStage::Ps`] for draws.
    pub stage: HwStage,
    pub pipelines: usize,
    /// Draws or dispatches. They use the pipelines in turn.
    pub commands: usize,
    /// Of each command.
    pub waves: usize,
}

/// An assembled instruction.
struct Statement {
    words: Vec<u32>,
    token: &'static str,
    most_cycles: u32,
}

impl Branching {
    pub fn scenario(self, roll: Roll) -> Scenario {
        let palette = palette(roll);
        let length = OPENING + BRANCHES * SKIPPED;
        let mut pick = |_| &palette[roll(palette.len() as u32) as usize];
        let shaders: Vec<Vec<_>> =
            (0..self.pipelines).map(|_| (0..length).map(&mut pick).collect()).collect();

        let (branch, end) = (words("s_cbranch_execz"), words("s_endpgm"));
        let mut scenario = Scenario::new(TARGET);
        for (number, shader) in shaders.iter().enumerate() {
            let (opening, rest) = shader.split_at(OPENING);
            let mut code: Vec<u32> = opening.iter().flat_map(|it| &it.words).copied().collect();
            for skipped in rest.chunks(SKIPPED) {
                let skipped = skipped.iter().flat_map(|it| &it.words);
                code.push(branch[0] | skipped.clone().count() as u32);
                code.extend(skipped);
            }
            let source: String = code.iter().chain(&end).map(|word| format!(" {word}")).collect();
            scenario =
                scenario.shader(&format!("s{number}"), self.stage, &format!(".long{source}"));
        }

        let mut script = String::new();
        for number in (0..self.pipelines).cycle().take(self.commands) {
            let call = if self.stage == HwStage::Cs { "dispatch " } else { "draw ps=" };
            _ = write!(script, "{call}s{number};");
            for first in (0..self.waves).step_by(SLOTS) {
                self.run_together(
                    &shaders[number],
                    SLOTS.min(self.waves - first),
                    roll,
                    &mut script,
                );
            }
            script += "drain;";
        }
        scenario.script(&script)
    }

    /// Appends the tokens of waves that share the SIMD, in order of time.
    fn run_together(self, shader: &[&Statement], waves: usize, roll: Roll, script: &mut String) {
        let (opening, rest) = shader.split_at(OPENING);
        let mut tokens = Vec::new();
        for slot in 0..waves {
            _ = write!(script, "start {} slot={slot};", self.stage.name());
            let mut path = Vec::from_iter(opening.iter().map(|it| (it.token, it.most_cycles)));
            for skipped in rest.chunks(SKIPPED) {
                if roll(100) < PERCENT_NOT_TAKEN {
                    path.push(("not-taken", 8));
                    path.extend(skipped.iter().map(|it| (it.token, it.most_cycles)));
                } else {
                    path.push(("taken", 8));
                }
            }
            let mut time = 0;
            for (token, most_cycles) in path.into_iter().chain([("end", 40)]) {
                time += 5 + roll(most_cycles);
                tokens.push((time, slot, token));
            }
        }
        tokens.sort_unstable();
        let mut now = 0;
        for (time, slot, token) in tokens {
            _ = write!(script, "slot={slot};+{} {token};", time - now);
            now = time;
        }
    }
}

fn words(statement: &str) -> Vec<u32> {
    let bytes = assemble(Target::from_name(TARGET).expect("it is a target"), statement);
    bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
}

/// The instructions that shaders are made of, each as often as it is common.
fn palette(roll: Roll) -> Vec<Statement> {
    let mut palette = Vec::new();
    for (template, token, most_cycles, weight) in TEMPLATES {
        for _ in 0..weight * VARIANTS {
            let mut text = template.to_owned();
            while text.contains('#') {
                text = text.replacen('#', &(8 + roll(32)).to_string(), 1);
            }
            palette.push(Statement { words: words(&text), token, most_cycles });
        }
    }
    palette
}
