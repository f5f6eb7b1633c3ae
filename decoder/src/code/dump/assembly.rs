//! The assembly of a dump: `s_movk_i32 s3, 0x8000    ; b0038000`.

use arrayvec::ArrayVec;

use super::operation::{Operation, Register, VCC, registers};
use super::text;

/// Words in one instruction, and on one line of constant data.
type Words = ArrayVec<u32, 8>;
/// The driver repeats a `s_nop` to fill a cache line. More than this is damage.
const MAX_REPEATS: u32 = 64;

enum Row<'a> {
    Instruction(&'a [u8], Words),
    /// The last instruction comes this many more times.
    Repeat(u32),
    Data(Words),
}

fn row(line: &[u8]) -> Option<Row<'_>> {
    let line = line.trim_ascii_start();
    if let Some(rest) = line.strip_prefix(b"(then repeated ") {
        let (count, _) = text::number(str::from_utf8(rest).ok()?)?;
        Some(Row::Repeat(count.min(MAX_REPEATS)))
    } else if let [b'[', _, _, _, _, _, _, b']', rest @ ..] = line {
        words(rest).map(Row::Data)
    } else {
        let (text, rest) = line.split_at(memchr::memrchr(b';', line)?);
        Some(Row::Instruction(text, words(&rest[1..])?))
    }
}

fn words(text: &[u8]) -> Option<Words> {
    let mut words = Words::new();
    for word in text.split(|&byte| byte == b' ').filter(|word| !word.is_empty()) {
        let digits: &[u8; 8] = word.try_into().ok()?;
        let add = |word: u32, &digit: &u8| Some(word << 4 | char::from(digit).to_digit(16)?);
        words.try_push(digits.iter().try_fold(0, add)?).ok()?;
    }
    (!words.is_empty()).then_some(words)
}

/// Collects a shader's bytes, line by line.
#[derive(Default)]
pub(super) struct Code {
    code: Vec<u8>,
    data: Vec<u8>,
    last: Words,
    /// The last instruction is one that control does not pass.
    is_whole: bool,
    is_in_data: bool,
}

impl Code {
    /// Returns whether the line was part of the code.
    pub fn read(&mut self, line: &[u8]) -> bool {
        let bytes = |words: &Words| words.clone().into_iter().flat_map(u32::to_le_bytes);
        self.is_in_data |= line == b"/* constant data */";
        match row(line) {
            Some(Row::Instruction(text, words)) if !self.is_in_data => {
                let is = |names: &[&str]| names.iter().any(|it| text.starts_with(it.as_bytes()));
                if !is(&["s_code_end", "s_nop"]) {
                    self.is_whole = is(&["s_endpgm", "s_setpc", "s_branch", "s_rfe"]);
                }
                self.code.extend(bytes(&words));
                self.last = words;
            }
            Some(Row::Repeat(count)) if !self.is_in_data => {
                let last = std::mem::take(&mut self.last);
                self.code.extend((0..count).flat_map(|_| bytes(&last)));
            }
            Some(Row::Data(words)) if self.is_in_data => {
                self.data.extend(bytes(&words));
                return false;
            }
            _ => return false,
        }
        true
    }

    /// The instructions and the constant data, unless the instructions stop in the middle.
    pub fn finish(self) -> Option<(Vec<u8>, Vec<u8>)> {
        self.is_whole.then_some((self.code, self.data))
    }
}

/// An operation, and the bytes of its instruction. Both halves of a VOPD pair have the same.
pub(super) struct Placed {
    pub operation: Operation,
    pub bytes: std::ops::Range<u64>,
}

pub(super) fn parse(section: &[u8]) -> Vec<Placed> {
    let (mut placed, mut block, mut offset, mut last_size) = (Vec::new(), 0, 0, 0);
    for line in text::lines(section) {
        block = text::block_label(&line).unwrap_or(block);
        match row(line.as_bytes()) {
            Some(Row::Instruction(text, words)) => {
                last_size = 4 * words.len() as u64;
                let bytes = offset..offset + last_size;
                offset = bytes.end;
                let text = String::from_utf8_lossy(text);
                let half =
                    |text| Placed { operation: operation(block, text), bytes: bytes.clone() };
                // Where other output has broken a pair's line, its first half is unknown.
                let is_half = text.contains("v_dual_") && !text.contains(" :: ");
                placed.extend(text.splitn(2, " :: ").chain(is_half.then_some("")).map(half));
            }
            Some(Row::Repeat(count)) => offset += std::mem::take(&mut last_size) * u64::from(count),
            _ => {}
        }
    }
    placed
}

fn operation(block: u32, text: &str) -> Operation {
    let (mnemonic, operands) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
    let mut operation = Operation::new(block, mnemonic, operands);
    let has_no_result = operation.kind.is_effect()
        || operation.is_prefix()
        || matches!(&*operation.stem, "s_cmp" | "s_setpc")
        || mnemonic.starts_with("v_cmpx") && !operands.starts_with("vcc");
    let (result, sources) = match operands.split_once(',') {
        _ if has_no_result => ("", operands),
        Some(parts) => parts,
        None => (operands, ""),
    };
    (operation.writes, operation.reads) = (registers_in(result), registers_in(sources));
    if ["fmac", "_mac_", "addk", "mulk", "bitset"].iter().any(|it| mnemonic.contains(it)) {
        operation.reads.extend(&operation.writes);
    }
    operation
}

/// Those that are written as `v4`, `s[2:3]` or `vcc_lo`.
fn registers_in(operands: &str) -> Vec<Register> {
    let mut found = Vec::new();
    for word in operands.split([' ', ',', '-', '|', '(']).map(|word| word.trim_start_matches('[')) {
        let Some(&file @ (b's' | b'v')) = word.as_bytes().first() else { continue };
        let range = || match word[1..].strip_prefix('[') {
            Some(rest) => {
                let (first, rest) = text::number(rest)?;
                Some((first, text::number(rest.strip_prefix(':')?)?.0))
            }
            None => text::number(&word[1..]).map(|(only, _)| (only, only)),
        };
        if word.starts_with("vcc") {
            found.push(VCC + Register::from(word.starts_with("vcc_hi")));
        } else if let Some((first, last)) = range() {
            found.extend(registers(file, first, last));
        }
    }
    found
}
