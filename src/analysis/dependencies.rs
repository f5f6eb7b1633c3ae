//! The instructions that last wrote a line's operands.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rgp_decoder::code::{Line, Program};
use rgp_decoder::isa::{Instruction, Registers};
use rgp_decoder::trace::{Token, Trace, Wave};

use super::line_map::LineMap;
use super::sample::Sample;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Line(Line),
    /// No instruction wrote it: the wave started with this value.
    Launch,
    /// The wave has since passed through code that the capture lacks, or an unknown instruction.
    Unknown,
}

/// One source of one operand. An operand has several where paths differ, or if it is written in parts.
#[derive(Clone, Debug, PartialEq)]
pub struct Writer {
    pub operand: Registers,
    pub origin: Origin,
    /// The reader's executions that got the operand from here.
    pub hits: u64,
    /// `hits` as a part of all the reader's executions, from 0 to 1.
    pub share: f64,
    /// Mean cycles from the writer's issue to the reader's first attempt. `None` without a line.
    pub distance: Option<f64>,
}

/// One register of an operand, and its last write in the wave at hand.
struct Tracked {
    operand: usize,
    register: Registers,
    origin: Origin,
    issue: u64,
}

/// Hits and summed distance, by operand and origin.
type Sums = BTreeMap<(usize, Origin), (u64, u64)>;

/// In the order of the operands, and then the most frequent first.
pub fn writers(program: &Program, trace: &Trace, waves: &[u32], reader: Line) -> Vec<Writer> {
    let mut operands = Vec::new();
    for operand in instruction(program, reader).into_iter().flat_map(Instruction::reads) {
        if !operands.contains(&operand) {
            operands.push(operand);
        }
    }
    let gather = |waves: &[&Wave]| follow(program, trace, waves, reader, &operands);
    let (hits, sums) = Sample::new(trace, waves).fold(gather, |all, more| {
        all.0 += more.0;
        more.1.into_iter().for_each(|(key, (hits, distance))| add(&mut all.1, key, hits, distance));
    });
    let mut sums: Vec<_> = sums.into_iter().collect();
    sums.sort_by_key(|&((operand, _), (hits, _))| (operand, Reverse(hits)));
    let writer = |((operand, origin), (count, distance)): ((usize, Origin), (u64, u64))| Writer {
        operand: operands[operand],
        origin,
        hits: count,
        share: count as f64 / hits as f64,
        distance: matches!(origin, Origin::Line(_)).then(|| distance as f64 / count as f64),
    };
    sums.into_iter().map(writer).collect()
}

/// The reader's hits in some waves, and where its operands came from.
fn follow(
    program: &Program,
    trace: &Trace,
    waves: &[&Wave],
    reader: Line,
    operands: &[Registers],
) -> (u64, Sums) {
    let mut tracked = Vec::new();
    for (operand, registers) in operands.iter().enumerate() {
        tracked.extend((registers.first..registers.first + registers.count).map(|first| {
            let register = Registers { first, count: 1, ..*registers };
            Tracked { operand, register, origin: Origin::Launch, issue: 0 }
        }));
    }
    let (mut hits, mut sums) = (0, Sums::new());
    let mut writes = LineMap::<Option<Option<Vec<usize>>>>::default();
    for wave in waves {
        tracked.iter_mut().for_each(|register| register.origin = Origin::Launch);
        for record in trace.records(wave).iter() {
            if record.line == reader {
                hits += 1;
                for (place, register) in tracked.iter().enumerate() {
                    let key = (register.operand, register.origin);
                    if !tracked[..place].iter().any(|other| (other.operand, other.origin) == key) {
                        add(&mut sums, key, 1, record.time.saturating_sub(register.issue));
                    }
                }
            }
            // An immediate is a wait, a nop or a skipped instruction.
            if matches!(record.token, Token::Immediate | Token::ContextSwitch) {
                continue;
            }
            let written = writes.entry(program, record.line).and_then(|written| {
                written.get_or_insert_with(|| written_by(program, record.line, &tracked)).as_ref()
            });
            let Some(written) = written else {
                tracked.iter_mut().for_each(|register| register.origin = Origin::Unknown);
                continue;
            };
            for &place in written {
                tracked[place].origin = Origin::Line(record.line);
                tracked[place].issue = record.time + u64::from(record.stall);
            }
        }
    }
    (hits, sums)
}

/// Places in `tracked`. `None` if the instruction is unknown.
fn written_by(program: &Program, line: Line, tracked: &[Tracked]) -> Option<Vec<usize>> {
    let instruction = instruction(program, line).filter(|instruction| !instruction.is_raw())?;
    let writes: Vec<_> = instruction.writes().collect();
    let is_written = |&place: &usize| {
        let Registers { file, first, .. } = tracked[place].register;
        writes
            .iter()
            .any(|run| run.file == file && (run.first..run.first + run.count).contains(&first))
    };
    Some((0..tracked.len()).filter(is_written).collect())
}

fn instruction(program: &Program, line: Line) -> Option<&Instruction> {
    let (function, index) = program.resolve(line)?;
    program.listing(function).instructions().get(index)
}

fn add(sums: &mut Sums, key: (usize, Origin), hits: u64, distance: u64) {
    let sum = sums.entry(key).or_default();
    *sum = (sum.0 + hits, sum.1 + distance);
}
