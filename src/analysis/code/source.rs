//! Cost per source line, where DWARF or a shader dump gives lines.

use rgp_decoder::code::{FunctionId, NoSource, Program, SourceLine};
use std::collections::BTreeMap;

/// How to get a shader dump.
pub const DUMP_STEPS: &str = "compile with `glslangValidator -g`, and record with `rgp-tui record \
    --dump-shaders`; or capture under RADV_DEBUG=nirdebuginfo,shaders MESA_SHADER_CACHE_DISABLE=true \
    with `2> FILE`, and give --shader-dump FILE";

/// What to tell a user who asks for the source of a shader that has none.
pub fn advice(why: NoSource) -> String {
    match why {
        NoSource::NoDump => return format!("RADV puts no lines in a capture; {DUMP_STEPS}"),
        NoSource::UnreadableLineTables => {
            "its line tables are compressed, and are damaged or too large; build it without -gz"
        }
        NoSource::NotInDump => {
            "the shader dump lacks its code, as it does the driver's own; it must come from the run \
             that was captured, with MESA_SHADER_CACHE_DISABLE=true"
        }
        NoSource::OldMesa => {
            "its dump is of Mesa 25.0 or older, which writes no source lines; use a later one"
        }
        NoSource::NoNirDebugInfo => {
            "its dump has no debug info; capture again under RADV_DEBUG=nirdebuginfo,shaders, with a \
             Mesa later than 25.0"
        }
        NoSource::NoSpirvLines => {
            "its SPIR-V has no line numbers; compile it with `glslangValidator -g`, not -gV or -gVS"
        }
        NoSource::SeveralSources => {
            "several sources in the shader dump compile to this code, so no line is certain"
        }
        NoSource::DamagedDump => {
            "its NIR, ACO IR and assembly in the shader dump do not fit together; let nothing else \
             write to standard error while shaders are compiled"
        }
        _ => "its code object has no DWARF line tables; compile it with -g or -gline-tables-only",
    }
    .into()
}

/// The [`advice`] for a function, if it has no source lines.
pub fn why_no_source(program: &Program, function: FunctionId) -> Option<String> {
    program.why_no_source(function).map(advice)
}

/// The [`advice`] for the one that came nearest to having source lines, if none of them has any.
pub fn why_none_has_source(
    program: &Program,
    functions: impl Iterator<Item = FunctionId>,
) -> Option<String> {
    let reasons: Option<Vec<_>> = functions.map(|it| program.why_no_source(it)).collect();
    Some(reasons?.into_iter().max().map_or("the capture lacks their code".into(), advice))
}

/// Marks an instruction whose line is approximate, and a figure that rests on those.
pub const APPROXIMATE: char = '~';

/// An instruction's line without the mark of doubt, so that all instructions of a line compare equal.
pub fn line_of(program: &Program, function: FunctionId, index: usize) -> Option<SourceLine<'_>> {
    let mut line = program.source_line(function, index)?;
    line.is_approximate = false;
    Some(line)
}

/// Whether an instruction has a line, but only an approximate one.
pub fn is_approximate(program: &Program, function: FunctionId, index: usize) -> bool {
    program.source_line(function, index).is_some_and(|line| line.is_approximate)
}

/// What the mark means, if any of a function's instructions has it.
pub fn legend(program: &Program, function: FunctionId) -> Option<String> {
    let all = program.has_source(function).then(|| program.listing(function).len())?;
    let marked = (0..all).filter(|&index| is_approximate(program, function, index)).count();
    (marked > 0).then(|| {
        format!("{APPROXIMATE} marks an approximate source line, on {marked} of {all} instructions")
    })
}

/// A function's instructions, grouped by the source line that they came from.
#[derive(Clone, Debug)]
pub struct SourceMap<'a> {
    lines: BTreeMap<Option<SourceLine<'a>>, Vec<usize>>,
    /// By index in the listing.
    is_approximate: Vec<bool>,
}

/// One source line's part in a function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SourceCost<'a> {
    /// `None` for the instructions that the compiler ties to no line.
    pub source: Option<SourceLine<'a>>,
    /// Indices in the listing, ascending.
    pub instructions: &'a [usize],
    pub cycles: f64,
    /// The part of `cycles` on instructions whose line is approximate.
    pub approximate_cycles: f64,
    /// Of the function's cycles, from 0 to 1. `None` if it has none.
    pub share: Option<f64>,
}

impl<'a> SourceMap<'a> {
    /// `None` if none of the function's code has a source line.
    pub fn of(program: &'a Program, function: FunctionId) -> Option<Self> {
        program.has_source(function).then(|| {
            let mut lines: BTreeMap<_, Vec<usize>> = BTreeMap::new();
            let indices = 0..program.listing(function).len();
            for index in indices.clone() {
                lines.entry(line_of(program, function, index)).or_default().push(index);
            }
            let is_approximate = indices.map(|it| is_approximate(program, function, it)).collect();
            Self { lines, is_approximate }
        })
    }

    /// Sums the cycles of each instruction, given by its index, in order of file and line.
    pub fn costs(&self, cycles_of: impl Fn(usize) -> f64) -> Vec<SourceCost<'_>> {
        let sum = |instructions: &[usize]| instructions.iter().map(|&index| cycles_of(index)).sum();
        let total: f64 = self.lines.values().map(|instructions| sum(instructions)).sum();
        (self.lines.iter())
            .map(|(&source, instructions)| {
                let cycles = sum(instructions);
                let share = (total > 0.0).then(|| cycles / total);
                let doubted = instructions.iter().filter(|&&index| self.is_approximate[index]);
                let approximate_cycles = doubted.map(|&index| cycles_of(index)).sum();
                SourceCost { source, instructions, cycles, approximate_cycles, share }
            })
            .collect()
    }
}
