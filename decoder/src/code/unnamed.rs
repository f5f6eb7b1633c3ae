//! Functions in code that no symbol covers. Stripping a file leaves only its kernels' symbols.

use crate::isa::{self, Counter, Flow, Instruction};
use crate::{Target, WaveSize};
use std::ops::Range;

/// What linkers and assemblers put between functions: zeros, `s_nop 0` and `s_code_end`.
const PADDING: [u32; 3] = [0, 0xbf80_0000, 0xbf9f_0000];

/// The bytes of each function in `code`. A function ends at the first instruction that execution
/// cannot pass and that no earlier branch leads beyond. What is left after the last is a function
/// too, unless it `may_be_data`.
pub(super) fn functions(target: Target, code: &[u8], may_be_data: bool) -> Vec<Range<usize>> {
    let words = code.as_chunks::<4>().0;
    let is_code = |word: &[u8; 4]| !PADDING.contains(&u32::from_le_bytes(*word));
    let (mut functions, mut offset) = (Vec::new(), 0);
    while let Some(padding) = words.iter().skip(offset / 4).position(is_code) {
        let start = offset + 4 * padding;
        let Some(size) = size_of_first(target, &code[start..]) else {
            let end = words.iter().rposition(is_code).map_or(start, |last| 4 * last + 4);
            functions.extend((!may_be_data).then_some(start..end));
            break;
        };
        offset = start + size;
        functions.push(start..offset);
    }
    functions
}

/// The wave size changes no instruction's length or flow.
fn decode(target: Target, code: &[u8]) -> Instruction {
    isa::decode(target, WaveSize::Wave64, code)
}

fn size_of_first(target: Target, code: &[u8]) -> Option<usize> {
    let (mut block, mut offset, mut furthest) = (Vec::new(), 0, 0);
    while offset + 4 <= code.len() {
        let instruction = decode(target, &code[offset..]);
        let (flow, size) = (instruction.flow(), instruction.size() as usize);
        block.push(instruction);
        let (distance, passes) = match flow {
            Flow::Next | Flow::Call { .. } => (None, true),
            Flow::Branch { offset, conditional } => (Some(offset), conditional),
            Flow::Jump => (isa::constant_jump(&block), false),
            Flow::End | Flow::Padding => (None, false),
        };
        let goal = distance.and_then(|distance| offset.checked_add_signed(distance as isize));
        let is_own = |&goal: &usize| {
            goal < code.len() && !(flow == Flow::Jump && is_entry(target, &code[goal..]))
        };
        furthest = furthest.max(goal.filter(is_own).unwrap_or(0));
        offset += size;
        if !passes && offset > furthest {
            return Some(offset.min(code.len()));
        }
        if flow != Flow::Next {
            block.clear();
        }
    }
    None
}

/// This tells a tail call from a long branch: LLVM starts a function by waiting for every counter,
/// and nothing else in compute code waits for exports. gfx12 does that in its second instruction.
fn is_entry(target: Target, code: &[u8]) -> bool {
    let mut first_two = code.chunks(4).take(2).map(|word| decode(target, word));
    first_two.any(|instruction| instruction.waits().any(|wait| wait == (Counter::Exp, 0)))
}
