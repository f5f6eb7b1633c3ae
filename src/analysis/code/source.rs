//! Cost per source line, where the code object has DWARF line tables.

use rgp_decoder::code::{FunctionId, Program, SourceLine};
use std::collections::BTreeMap;

/// What to tell a user who asks for the source of a shader that has none.
pub const NO_LINE_TABLES: &str =
    "its code object has no DWARF line tables; compile it with -g or -gline-tables-only";

/// A function's instructions, grouped by the source line that they came from.
#[derive(Clone, Debug)]
pub struct SourceMap<'a> {
    lines: BTreeMap<Option<SourceLine<'a>>, Vec<usize>>,
}

/// One source line's part in a function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SourceCost<'a> {
    /// `None` for the instructions that the compiler ties to no line.
    pub source: Option<SourceLine<'a>>,
    /// Indices in the listing, ascending.
    pub instructions: &'a [usize],
    pub cycles: f64,
    /// Of the function's cycles, from 0 to 1. `None` if it has none.
    pub share: Option<f64>,
}

impl<'a> SourceMap<'a> {
    /// `None` if none of the function's code has a source line.
    pub fn of(program: &'a Program, function: FunctionId) -> Option<Self> {
        program.has_source(function).then(|| {
            let mut lines: BTreeMap<_, Vec<usize>> = BTreeMap::new();
            for index in 0..program.listing(function).len() {
                lines.entry(program.source_line(function, index)).or_default().push(index);
            }
            Self { lines }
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
                SourceCost { source, instructions, cycles, share }
            })
            .collect()
    }
}
