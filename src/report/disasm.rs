//! `disasm`: a function's metadata and instructions, as assembly with comments.

use std::fmt::Write as _;
use std::io::{self, Write};

use rgp_decoder::code::{FunctionId, Listing, NoSource, SourceLine};

use crate::analysis::code::limits::Limits;
use crate::analysis::code::liveness::Liveness;
use crate::analysis::code::resources;
use crate::analysis::code::source::{APPROXIMATE, advice, is_approximate, legend, line_of};
use crate::analysis::waves::shaders::ShaderKey;
use crate::session::Session;
use crate::source_files::SourceFiles;

/// Where the comment with an instruction's address starts, unless its text is longer.
const TEXT_WIDTH: usize = 56;

/// One instruction a line, exactly as LLVM spells it.
pub fn write_raw(listing: &Listing, out: &mut dyn Write) -> io::Result<()> {
    let mut line = String::new();
    for instruction in listing.instructions() {
        line.clear();
        instruction.write_text(&mut line, None);
        line.push('\n');
        out.write_all(line.as_bytes())?;
    }
    Ok(())
}

pub fn write(
    session: &Session,
    id: FunctionId,
    sources: &SourceFiles,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (program, listing) = (&session.program, session.program.listing(id));
    header(session, id).iter().try_for_each(|line| writeln!(out, "; {line}"))?;
    let function = program.function(id);
    writeln!(
        out,
        "{}:",
        if function.symbol.is_empty() { &function.name } else { &*function.symbol }
    )?;

    let (mut line, mut source) = (String::new(), None);
    for (number, block) in listing.blocks().iter().enumerate() {
        if block.is_branch_target {
            writeln!(out, "{}:", listing.block_label(number))?;
        } else if number > 0 {
            writeln!(out, "; {}", listing.block_label(number))?;
        }
        for index in block.range.clone() {
            let here = line_of(program, id, index);
            if here != std::mem::replace(&mut source, here) {
                writeln!(out, "; {}", source_comment(here, sources))?;
            }
            line.clear();
            listing.write_text(index, &mut line);
            let padding = TEXT_WIDTH.saturating_sub(line.len());
            _ = write!(line, "{:padding$} ; {}:", "", listing.address(index));
            listing.instructions()[index]
                .words()
                .iter()
                .for_each(|word| _ = write!(line, " {word:08X}"));
            if is_approximate(program, id, index) {
                line.extend([' ', APPROXIMATE]);
            }
            writeln!(out, "    {line}")?;
        }
    }
    Ok(())
}

fn source_comment(source: Option<SourceLine>, sources: &SourceFiles) -> String {
    let Some(SourceLine { path, line, .. }) = source else { return "no source line".into() };
    match sources.get(path).ok().as_ref().and_then(|file| file.line(line)) {
        Some(text) => format!("{path}:{line}: {}", text.trim()),
        None => format!("{path}:{line}"),
    }
}

/// Such as `PS 3fa9c2d1 Lighting`.
pub fn title(session: &Session, id: FunctionId) -> String {
    let (key, program) = (ShaderKey::Code(id), &session.program);
    let label = session.shader(key).and_then(|row| row.label.as_deref()).unwrap_or_default();
    format!("{} {} {label}", key.stage(program), key.id(program)).trim_end().into()
}

fn header(session: &Session, id: FunctionId) -> Vec<String> {
    let (function, listing) = (session.program.function(id), session.program.listing(id));
    let (resources, liveness) = (function.resources, Liveness::of(&session.program, id));
    let known =
        |value: Option<u32>, unit| value.map_or("unknown".into(), |value| format!("{value}{unit}"));

    let assumed = if function.wave_size_assumed { " (assumed)" } else { "" };
    let within = if function.placed { "" } else { " in its ELF" };
    let mut lines = vec![
        title(session, id),
        format!(
            "{}, wave{}{assumed}, {} instructions at {}{within}",
            function.target.name(),
            function.wave_size.lanes(),
            listing.len(),
            function.address
        ),
    ];
    lines.extend(function.pipeline_hash.map(|hash| format!("pipeline: {hash:#x}")));
    let peak = liveness.peak();
    lines.push(format!("VGPRs: {}, at most {} live", known(resources.vgprs, ""), peak.vgprs));
    if peak.agprs > 0 {
        lines.push(format!("AGPRs: {}, at most {} live", known(resources.agprs, ""), peak.agprs));
    }
    lines.push(format!("SGPRs: {}, at most {} live", known(resources.sgprs, ""), peak.sgprs));
    lines.extend(liveness.why_estimated().map(|why| format!("live counts are estimates: {why}")));
    lines.push(format!(
        "LDS: {}, scratch: {}",
        known(resources.lds_bytes, " bytes"),
        known(resources.scratch_bytes, " bytes a lane")
    ));
    lines.extend(resources.workgroup_size.map(|[x, y, z]| format!("workgroup: {x} x {y} x {z}")));
    if function.is_shader() {
        lines.push(format!(
            "occupancy: {}",
            Limits::of(function).map_or("unknown".into(), |limits| limits.to_string())
        ));
    }
    let source = match session.program.why_no_source(id) {
        None => legend(&session.program, id),
        Some(NoSource::NoLineTables) => Some("no DWARF line tables".into()),
        Some(NoSource::NoDump) => Some("none without --shader-dump".into()),
        Some(why) => Some(format!("none: {}", advice(why))),
    };
    lines.extend(source.map(|source| format!("source: {source}")));
    let gpu = session.capture.as_ref().and_then(|capture| capture.gpu.as_ref());
    let warnings =
        resources::warnings(function, listing, gpu.and_then(|gpu| gpu.instruction_cache_bytes));
    lines.extend(warnings.iter().map(|warning| format!("warning: {warning}")));
    lines
}
