//! The IR of the ACO compiler: `v1: %4:v[19] = v_mul_f32 %3:v[15], %3:v[15]`.
//!
//! ACO makes a comment for each NIR instruction that it translates. Its scheduler moves instructions
//! past the comments, but keeps those in their order and in their blocks.

use foldhash::HashMap;

use super::operation::{Kind, Operation, Register, VCC, registers};
use super::text;
use crate::printable;

/// Source files in one shader, and the longest name that is kept, in bytes.
const MAX_FILES: usize = 1 << 12;
const MAX_PATH: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Location {
    /// An index into [`Ir::paths`].
    pub path: u32,
    pub line: u32,
}

/// `// 0x10d8 material.frag:20:0`, or `// (null):0:0` for an instruction that the driver made.
pub(super) struct Comment {
    /// Of the SPIR-V instruction.
    pub offset: Option<u32>,
    pub location: Option<Location>,
    pub block: u32,
}

pub(super) struct Instruction {
    pub operation: Operation,
    /// The numbers of its temporaries.
    pub results: Vec<u32>,
    pub operands: Vec<u32>,
    /// The last comment before it, unless it only steers control flow or EXEC.
    pub comment: Option<usize>,
}

#[derive(Default)]
pub(super) struct Ir {
    pub instructions: Vec<Instruction>,
    pub comments: Vec<Comment>,
    pub paths: Vec<String>,
    /// It was printed before scheduling and register allocation, as for
    /// `VK_KHR_pipeline_executable_properties`. `RADV_DEBUG=shaders` prints it after both.
    pub is_unscheduled: bool,
}

impl Ir {
    pub fn parse(section: &[u8]) -> Self {
        let (mut ir, mut paths) = (Self::default(), HashMap::default());
        let (mut block, mut last_comment) = (0, None);
        let title = text::lines(section).next().unwrap_or_default();
        ir.is_unscheduled = title.ends_with("After Spilling:");
        for line in text::lines(section) {
            if let Some(label) = text::block_label(&line) {
                (block, last_comment) = (label, None);
            } else if let Some(comment) = line.trim_start().strip_prefix("// ") {
                last_comment = Some(ir.comments.len());
                let (offset, place) = spirv_offset(comment).unzip();
                let location = place.and_then(|place| ir.location(place, &mut paths));
                ir.comments.push(Comment { offset, location, block });
            } else if line.starts_with(char::is_whitespace) {
                last_comment = last_comment.filter(|_| !line.ends_with("p_logical_end"));
                ir.instructions.push(instruction(block, line.trim_start(), last_comment));
            }
        }
        ir
    }

    /// From `FILE:LINE:COLUMN`.
    fn location(&mut self, place: &str, paths: &mut HashMap<String, u32>) -> Option<Location> {
        let (place, _) = place.rsplit_once(':').filter(|it| it.1.parse::<u32>().is_ok())?;
        let (path, line) = place.rsplit_once(':')?;
        let line = line.parse().ok().filter(|&line| line > 0 && !matches!(path, "" | "(null)"))?;
        if !paths.contains_key(path) && paths.len() < MAX_FILES {
            paths.insert(path.to_owned(), self.paths.len() as u32);
            self.paths.push(printable(&path.as_bytes()[..path.len().min(MAX_PATH)]));
        }
        Some(Location { path: *paths.get(path)?, line })
    }
}

/// The offset at the start of a comment, and the rest.
pub(super) fn spirv_offset(comment: &str) -> Option<(u32, &str)> {
    let comment = comment.strip_prefix("0x")?;
    let (digits, rest) = comment.split_once(' ').unwrap_or((comment, ""));
    Some((u32::from_str_radix(digits, 16).ok()?, rest))
}

fn instruction(block: u32, line: &str, comment: Option<usize>) -> Instruction {
    let (results, rest) = line.split_once(" = ").unwrap_or(("", line));
    let (mnemonic, operands) = rest.split_once(' ').unwrap_or((rest, ""));
    let is_barrier = mnemonic == "p_barrier" && operands.contains("exec_scope:workgroup");
    let mnemonic = if is_barrier { "s_barrier" } else { mnemonic };
    let mut operation = Operation::new(block, mnemonic, operands);
    let first_result = temporaries(results).next().filter(|_| !operation.kind.is_effect());
    operation.writes.extend(first_result.into_iter().flat_map(|it| registers_of(it.1)));
    operation.reads.extend(temporaries(operands).flat_map(|it| registers_of(it.1)));
    // The temporary 0 stands for a register that holds no value, such as EXEC.
    let numbers = |text| temporaries(text).map(|it| it.0).filter(|&it| it != 0).collect();
    let sets_exec = operation.kind != Kind::Compare && results.contains(":exec");
    Instruction {
        operation,
        results: numbers(results),
        operands: numbers(operands),
        comment: comment.filter(|_| !sets_exec),
    }
}

/// Each one's number, and the text after it.
fn temporaries(text: &str) -> impl Iterator<Item = (u32, &str)> {
    text.split('%').skip(1).filter_map(text::number)
}

/// From `:v[4]`, `:s[2-3]` or `:vcc`.
fn registers_of(text: &str) -> Vec<Register> {
    let range = || {
        let [b':', file @ (b's' | b'v'), b'[', ..] = *text.as_bytes() else { return None };
        let (first, rest) = text::number(&text[3..])?;
        let last = rest.strip_prefix('-').and_then(text::number).map_or(first, |it| it.0);
        Some(registers(file, first, last).collect())
    };
    if text.starts_with(":vcc") {
        return vec![VCC + Register::from(text.starts_with(":vcc_hi"))];
    }
    range().unwrap_or_default()
}
