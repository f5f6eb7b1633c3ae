//! The instructions that last wrote a line's operands.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rgp_decoder::code::{Line, Program};
use rgp_decoder::isa::{Instruction, Registers};
use rgp_decoder::trace::{Token, Trace, Wave};

use crate::analysis::code::line_map::LineMap;
use crate::analysis::waves::sample::Sample;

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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixture::Run;

    /// The writers of a line's vector operands.
    fn of(run: &Run, reader: usize) -> Vec<String> {
        let describe = |writer: Writer| match writer.origin {
            Origin::Line(line) => {
                let (index, distance) = (run.index(line).unwrap(), writer.distance.unwrap());
                format!("{} from {index}: {} at {distance}", writer.operand, writer.share)
            }
            origin => format!("{} from {origin:?}: {}", writer.operand, writer.share),
        };
        let writers = writers(&run.program, &run.trace, &run.waves, run.line(reader));
        writers.into_iter().map(describe).filter(|text| text.starts_with("v")).collect()
    }

    #[test]
    fn the_writer_is_the_last_on_the_executed_path() {
        let source =
            "v_mov_b32 v1, 0; s_cbranch_scc1 join; v_mov_b32 v1, 1; join: v_add_f32 v2, v1, v0";
        let script = "run ps valu taken +9 valu;".repeat(3) + "run ps valu not-taken valu +4 valu";
        let expected = ["v1 from 0: 0.75 at 10", "v1 from 2: 0.25 at 4", "v0 from Launch: 1"];
        assert_eq!(of(&Run::new("gfx1100", source, &script), 3), expected);
    }

    #[test]
    fn a_line_in_a_loop_can_depend_on_itself() {
        let source = "top: v_add_f32 v1, v1, v1; s_cbranch_scc1 top";
        let run = Run::new("gfx1100", source, "run ps valu taken +4 valu not-taken");
        assert_eq!(of(&run, 0), ["v1 from 0: 0.5 at 5", "v1 from Launch: 0.5"]);
    }

    #[test]
    fn a_pair_has_a_writer_for_each_half_and_a_skipped_instruction_writes_nothing() {
        let source = "v_mov_b32 v2, 0; v_mov_b32 v3, 0; v_mov_b32 v3, 1; v_cvt_f32_f64 v0, v[2:3]";
        let run = Run::new("gfx1100", source, "run ps valu valu imm +3 valu");
        assert_eq!(of(&run, 3), ["v[2:3] from 0: 1 at 5", "v[2:3] from 1: 1 at 4"]);
    }
}
