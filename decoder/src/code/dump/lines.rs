//! From one shader's three texts to its line table.

use super::attribute::{self, Origin};
use super::shader::{DebugInfo, DumpedShader};
use super::{aco, align, assembly, nir, text};
use crate::code::source::{LineTable, Range};

/// By offsets in the shader's code.
pub(super) fn of(shader: &DumpedShader) -> LineTable {
    if shader.debug_info != DebugInfo::Lines {
        return LineTable::default();
    }
    let ir = aco::Ir::parse(&shader.aco_ir);
    let in_ir = attribute::origins(&ir, &nir::parse(&shader.nir), is_interrupted(shader));
    let placed = assembly::parse(&shader.assembly);
    let operations: Vec<_> = placed.iter().map(|it| &it.operation).collect();
    let halves: Vec<_> = placed.iter().zip(align::origins(&operations, &ir, &in_ir)).collect();
    let range = |halves: &[(&assembly::Placed, Option<Origin>)]| {
        let Origin { location, is_approximate } =
            halves.iter().map(|it| it.1).reduce(Origin::either)??;
        let std::ops::Range { start, end } = halves[0].0.bytes;
        Some(Range { start, end, path: location.path, line: location.line, is_approximate })
    };
    let ranges = halves.chunk_by(|a, b| a.0.bytes == b.0.bytes).filter_map(range).collect();
    LineTable::new(ir.paths, ranges)
}

/// Whether other output lies within the NIR's functions or the ACO IR.
fn is_interrupted(shader: &DumpedShader) -> bool {
    const OWN: [&str; 9] = [" ", "\t", "}", "impl ", "decl_", "After ", "ACO ", "BB", "/*"];
    let nir =
        shader.nir.iter().flat_map(|it| text::lines(it).skip_while(|it| !it.starts_with("impl ")));
    let mut lines = nir.chain(text::lines(&shader.aco_ir));
    lines.any(|line| !line.is_empty() && !OWN.iter().any(|own| line.starts_with(own)))
}
