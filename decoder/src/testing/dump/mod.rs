//! Shader dumps in the form that RADV prints, for gfx1100.
//!
//! The templates are written for the tests, and no compiler made them. Each instruction of their
//! assembly ends with the line that it should get: `# 7`, `# ~7` for an approximate one, or `# -`.

use super::assembler::assemble;
use crate::code::{FunctionId, Program};
use crate::{Target, WaveSize, isa};

/// A pixel shader with two samples that the scheduler has swapped, a loop, and two stores after it.
pub const GLOW: &str = include_str!("glow.txt");
/// The tokens of a wave that goes round its loop once.
pub const GLOW_TOKENS: &str = "salu salu smem imm vmem vmem +80 imm valu valu imm imm imm \
    salu not-taken valu taken salu taken valu valu valu vmem vmem export";
/// A vertex and a geometry shader, merged.
pub const FUR: &str = include_str!("fur.txt");

pub fn target() -> Target {
    Target::from_name("gfx1100").unwrap()
}

pub struct Dumped {
    pub text: String,
    /// As a capture has it, with its padding and constant data.
    pub code: Vec<u8>,
    /// What the template says of each instruction.
    pub lines: Vec<String>,
}

impl Dumped {
    /// Only the opcodes and the branches are assembled. Registers are read from the text.
    pub fn new(template: &str) -> Self {
        let (head, assembly) = template.split_once("disasm:\n").expect("a template has assembly");
        let repeats = |row: &str| row.strip_prefix("\t(then repeated ")?[..1].parse::<usize>().ok();
        let statement = |row: &str| match (row.split_once(" # "), repeats(row)) {
            (Some((text, _)), _) if text.contains("::") => ".long 0xc8c80503 0x04040303".to_owned(),
            (Some((text, _)), _) if text.contains("BB") => text.to_owned(),
            (Some((text, _)), _) => text.split(' ').next().unwrap().replace("_e32", ""),
            (_, Some(count)) => "s_nop;".repeat(count),
            _ => if row.starts_with("BB") { row } else { "" }.to_owned(),
        };
        let mut code =
            assemble(target(), &Vec::from_iter(assembly.lines().map(statement)).join("\n"));
        let (mut text, mut lines, mut offset) = (format!("{head}disasm:\n"), Vec::new(), 0);
        code.extend(0xbf9f_0000_u32.to_le_bytes().repeat(5));
        for row in assembly.lines() {
            if let Some((instruction, line)) = row.split_once(" # ") {
                let decoded = isa::decode(target(), WaveSize::Wave32, &code[offset..]);
                let words =
                    String::from_iter(decoded.words().iter().map(|it| format!(" {it:08x}")));
                text += &format!("{instruction:60} ;{words}\n");
                offset += decoded.size() as usize;
                lines.push(line.to_owned());
                continue;
            }
            let count = repeats(row).unwrap_or(0);
            offset += 4 * count;
            lines.extend(vec!["-".to_owned(); count]);
            let data = row.strip_prefix("[000000] ").into_iter().flat_map(|it| it.split(' '));
            code.extend(data.flat_map(|it| u32::from_str_radix(it, 16).unwrap().to_le_bytes()));
            text += &format!("{row}\n");
        }
        Self { text, code, lines }
    }
}

/// A function's source lines, as a template writes them.
pub fn lines(program: &Program, id: FunctionId) -> Vec<String> {
    let line = |index| match program.source_line(id, index) {
        Some(at) => format!("{}{}", if at.is_approximate { "~" } else { "" }, at.line),
        None => "-".into(),
    };
    (0..program.listing(id).len()).map(line).collect()
}
