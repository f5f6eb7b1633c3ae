//! Jumps to the program counter plus a constant. Compilers use them where a branch's 128 KB do not
//! reach:
//!
//! ```text
//! s_getpc_b64 s[6:7]
//! s_add_u32 s6, s6, 0x20114
//! s_addc_u32 s7, s7, 0
//! s_setpc_b64 s[6:7]
//! ```
//!
//! LLVM, ACO and Tensile each do the sum in their own way, so the arithmetic is followed rather
//! than matched. The carry into the high word is not, since no function is 4 GB long.

use super::class::Flow;
use super::instruction::Instruction;
use super::operand::{Kind, Operand, Role};
use super::registers::{RegisterFile, Registers};
use super::value::Value;

/// How many instructions before the jump may take part.
const WINDOW: usize = 12;

/// What a scalar register is known to hold.
#[derive(Clone, Copy, PartialEq)]
enum Known {
    Constant(i32),
    /// The low word of the address that lies so many bytes after the jump.
    Low(i32),
    High,
}

/// The distance in bytes from the last instruction of `block` to where it jumps, if that is
/// constant. Nothing may branch into `block`, except to its start.
pub(crate) fn constant_jump(block: &[Instruction]) -> Option<i32> {
    let (jump, before) = block.split_last().filter(|(jump, _)| jump.name() == "s_setpc_b64")?;
    let straight = before.iter().rev().take(WINDOW).take_while(|it| it.flow() == Flow::Next);
    let before = &before[before.len() - straight.count()..];
    before.iter().find(|instruction| instruction.name() == "s_getpc_b64")?;

    let mut registers = Scalars(Vec::new());
    let mut next = -(before.iter().map(Instruction::size).sum::<u32>() as i32);
    let mut last_getpc = next;
    for instruction in before {
        next += instruction.size() as i32;
        if instruction.name() == "s_getpc_b64" {
            last_getpc = next;
        }
        registers.run(instruction, next);
    }
    let address = jump.operands().next()?;
    match [0, 1].map(|word| registers.read(jump, address, word)) {
        // Until the linker fills in a tail call's constant, it seems to lead into its own sum.
        [Some(Known::Low(to)), Some(Known::High)] if !(last_getpc..=0).contains(&to) => Some(to),
        _ => None,
    }
}

struct Scalars(Vec<((RegisterFile, u16), Known)>);

impl Scalars {
    /// One of the two words of an operand.
    fn read(&self, instruction: &Instruction, operand: &Operand, word: u16) -> Option<Known> {
        if operand.kind != Kind::Code {
            return instruction.simm16().map(|value| Known::Constant((value as i16).into()));
        }
        match instruction.value(operand) {
            Value::Registers(Registers { file, first, .. }) => {
                self.0.iter().find(|it| it.0 == (file, first + word)).map(|it| it.1)
            }
            _ => instruction.constant(operand).map(|value| Known::Constant(value as i32)),
        }
    }

    /// `next` is the distance from the jump to the instruction after this one.
    fn run(&mut self, instruction: &Instruction, next: i32) {
        use Known::*;
        let mut sources = instruction.operands().filter(|operand| operand.role == Role::Source);
        let sources = [sources.next(), sources.next()];
        let word = |word| sources.map(|operand| self.read(instruction, operand?, word));
        let name = instruction.name();
        let sign = if name.starts_with("s_sub") { -1 } else { 1 };
        let sum = |pair: [Option<Known>; 2]| match pair {
            [Some(Constant(a)), Some(Constant(b))] => {
                Some(Constant(i32::wrapping_add(a, b.wrapping_mul(sign))))
            }
            [Some(Low(a)), Some(Constant(b))] => Some(Low(a.wrapping_add(b.wrapping_mul(sign)))),
            [Some(Constant(a)), Some(Low(b))] if sign > 0 => Some(Low(a.wrapping_add(b))),
            [Some(High), Some(Constant(0 | -1))] | [Some(Constant(0 | -1)), Some(High)] => {
                Some(High)
            }
            _ => None,
        };
        let results = match (name, word(0)) {
            ("s_getpc_b64", _) => [Some(Low(next)), Some(High)],
            ("s_mov_b32" | "s_movk_i32" | "s_mov_b64", [source, _]) => [source, word(1)[0]],
            ("s_abs_i32", [Some(Constant(a)), _]) => [Some(Constant(a.wrapping_abs())), None],
            // gfx12's `s_getpc` leaves the top 16 bits to this.
            ("s_sext_i32_i16", [Some(High), _]) => [Some(High), None],
            // ACO keeps SCC in the address's lowest bit during the sum, and then clears that.
            ("s_bitset0_b32", [Some(Constant(0)), _]) => return,
            ("s_add_nc_u64" | "s_sub_nc_u64", low) => {
                [sum(low), word(1).contains(&Some(High)).then_some(High)]
            }
            (_, pair) if name.ends_with("_u32") || name.ends_with("_i32") => {
                [sum(pair).filter(|_| name.starts_with("s_add") || sign < 0), None]
            }
            _ => [None; 2],
        };
        for Registers { file, first, count } in instruction.writes() {
            self.0
                .retain(|((f, number), _)| *f != file || !(first..first + count).contains(number));
            let known = (first..first + count).zip(results);
            self.0.extend(known.filter_map(|(number, value)| Some(((file, number), value?))));
        }
    }
}
