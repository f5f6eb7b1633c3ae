//! Asks LLVM 22's disassembler, as a child process, what words mean.

use std::io::{self, Seek, Write};
use std::process::{Command, Stdio};

use crate::{Generation, Target, WaveSize};

/// What LLVM makes of one instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Accepted {
        text: String,
        words: usize,
    },
    Rejected,
    /// Some reserved values crash `llvm-objdump`.
    Crashed,
}

/// Disassembles each instruction by itself. One that is longer than the words given for it reads on
/// into the next.
pub fn disassemble(
    target: Target,
    wave_size: WaveSize,
    instructions: &[&[u32]],
) -> io::Result<Vec<Answer>> {
    // Before gfx950, LLVM reads at most two words of gfx9, and crashes if those call for a literal.
    let is_limited = target.generation() == Generation::Gfx9 && target.name() != "gfx950";
    let is_safe = |words: &&[u32]| !is_limited || words.len() <= 2;
    let safe: Vec<_> = instructions.iter().copied().filter(is_safe).collect();
    let mut answers = ask(target, wave_size, &safe)?.into_iter();
    let answer =
        |words| is_safe(words).then(|| answers.next()).flatten().unwrap_or(Answer::Crashed);
    Ok(instructions.iter().map(answer).collect())
}

/// Starts LLVM again after each crash.
fn ask(target: Target, wave_size: WaveSize, instructions: &[&[u32]]) -> io::Result<Vec<Answer>> {
    let mut answers = Vec::with_capacity(instructions.len());
    let mut batch = instructions.len();
    while answers.len() < instructions.len() {
        let rest = &instructions[answers.len()..];
        let rest = &rest[..batch.min(rest.len())];
        let (listing, has_finished) = objdump(target, wave_size, &object(target, rest))?;
        // It writes each line at once, so a crash was in the last piece that it started.
        let pieces = listing.split("<start>:\n").skip(1);
        let before = answers.len();
        answers.extend(pieces.map(answer));
        if answers.len() == before || has_finished && answers.len() != before + rest.len() {
            return Err(io::Error::other("llvm-objdump-22 did not list every instruction"));
        }
        // Where crashes come thick, there is no use in handing it much at a time.
        batch = if has_finished { 4 * batch } else { 4 * (answers.len() - before) + 1000 };
    }
    Ok(answers)
}

/// The listing of an ELF object, and whether LLVM got to its end without a crash.
pub fn objdump(target: Target, wave_size: WaveSize, object: &[u8]) -> io::Result<(String, bool)> {
    // LLVM 22 names 16-bit register halves by default on gfx11, but on gfx12 only when asked.
    let halves = if target.generation() >= Generation::Gfx12 { ",+real-true16" } else { "" };
    // gfx9 has no wave32, and asking for it crashes LLVM on gfx908's matrix instructions.
    let is_gfx9 = target.generation() == Generation::Gfx9;
    let wave_size = if is_gfx9 { WaveSize::Wave64 } else { wave_size };
    let mut listing = tempfile::tempfile()?;
    let mut child = Command::new("llvm-objdump-22")
        .args(["--disassemble", "--disassemble-zeroes", "-"])
        .arg(format!("--mcpu={}", target.name()))
        .arg(format!("--mattr=+wavefrontsize{}{halves}", wave_size.lanes()))
        .envs([("LLVM_DISABLE_SYMBOLIZATION", "1"), ("LLVM_DISABLE_CRASH_REPORT", "1")])
        .stdin(Stdio::piped())
        .stdout(listing.try_clone()?)
        .stderr(Stdio::null())
        .spawn()
        .map_err(|error| io::Error::other(format!("cannot run llvm-objdump-22: {error}")))?;
    child.stdin.take().expect("standard input is piped").write_all(object)?;
    let has_finished = child.wait()?.success();
    listing.rewind()?;
    Ok((io::read_to_string(listing)?, has_finished))
}

/// Reads the first line of `TEXT // ADDRESS: WORD WORD`.
fn answer(listing: &str) -> Answer {
    match listing.lines().next().and_then(|line| line.rsplit_once("// ")) {
        Some((text, comment)) if !text.trim().starts_with(".long") => {
            let is_word = |part: &&str| part.len() == 8 && u32::from_str_radix(part, 16).is_ok();
            let words = comment.split(' ').skip(1).take_while(is_word).count();
            Answer::Accepted { text: text.trim().to_owned(), words }
        }
        Some(_) => Answer::Rejected,
        None => Answer::Crashed,
    }
}

/// An ELF object with a function symbol at each piece of code, where LLVM starts afresh.
pub fn object(target: Target, pieces: &[&[u32]]) -> Vec<u8> {
    const NAMES: &[u8] = b"\0.text\0start\0\0\0\0";
    const HEADER_SIZE: usize = 64;
    // Fields as (value, size in bytes).
    let push = |out: &mut Vec<u8>, fields: &[(usize, usize)]| {
        fields.iter().for_each(|&(value, size)| out.extend(&(value as u64).to_le_bytes()[..size]));
    };
    let (mut text, mut symbols) = (Vec::new(), vec![0; 24]);
    for piece in pieces {
        push(&mut symbols, &[(7, 4), (0x12, 2), (3, 2), (text.len(), 8), (4 * piece.len(), 8)]);
        text.extend(piece.iter().flat_map(|word| word.to_le_bytes()));
    }
    // LLVM crashes on a literal that the end of the section cuts off.
    text.extend(0xbf80_0000_u32.to_le_bytes().repeat(4));

    let mut elf = b"\x7fELF\x02\x01\x01\x41\0\0\0\0\0\0\0\0".to_vec();
    push(&mut elf, &[(1, 2), (224, 2), (1, 4), (0, 8), (0, 8), (HEADER_SIZE, 8)]);
    push(
        &mut elf,
        &[(target.machine().into(), 4), (HEADER_SIZE, 2), (0, 4), (64, 2), (4, 2), (1, 2)],
    );
    elf.resize(2 * HEADER_SIZE, 0);
    let mut offset = 5 * HEADER_SIZE;
    // Name, type, flags, contents, and a symbol table's link and entry size.
    let sections = [(0, 3, 0, NAMES, 0, 0), (0, 2, 0, &symbols, 1, 24), (1, 1, 6, &text, 0, 0)];
    for (name, kind, flags, contents, link, entry_size) in sections {
        push(
            &mut elf,
            &[(name, 4), (kind, 4), (flags, 8), (0, 8), (offset, 8), (contents.len(), 8)],
        );
        push(&mut elf, &[(link, 4), (link, 4), (4, 8), (entry_size, 8)]);
        offset += contents.len();
    }
    sections.iter().for_each(|section| elf.extend(section.3));
    elf
}
