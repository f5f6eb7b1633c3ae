use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use rgp_decoder::code::{FunctionId, Program};

use super::args::{Input, NO_SUCH_STAGE, Output, Shaders, Sources, warn_of_many};
use crate::analysis::code::source::why_none_has_source;
use crate::exit::{self, wrong_call};
use crate::load::Request;
use crate::report::disasm;
use crate::session::Session;
use crate::source_files::SourceFiles;

/// Disassemble every function in address order, or one shader
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui disasm frame.rgp --shader 3fa9
  rgp-tui disasm kernel.elf --source-dir src
  rgp-tui disasm kernel.elf --raw")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Print one instruction a line as LLVM does, with numeric branch operands, and nothing else
    #[arg(long, conflicts_with = "source_dir")]
    raw: bool,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    shaders: Shaders,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<()> {
    let sources = SourceFiles::open(&args.sources.source_dir)?;
    // Labels, which headers show and --shader matches, come from the trace's markers.
    let with_trace = !args.raw || args.shaders.shader.is_some() || args.input.pass.label.is_some();
    let session =
        args.input.pass.open(&Request { with_trace, all_code: true, ..args.input.request() })?;
    let (program, functions) = (&session.program, functions(session, &args.shaders)?);
    warn_of_many(functions.iter().flat_map(|&id| program.listing(id).problems()));
    args.output.write(session.files(), |out| {
        for (position, &id) in functions.iter().enumerate() {
            if args.raw {
                disasm::write_raw(program.listing(id), out)?;
            } else {
                out.write_all(if position > 0 { b"\n" } else { b"" })?;
                disasm::write(session, id, &sources, out)?;
            }
        }
        Ok(())
    })?;
    if !sources.is_empty() {
        warn_of_sources(program, &functions, &sources);
    }
    Ok(())
}

/// The functions that the flags select, in address order. There is at least one.
pub(super) fn functions(session: &Session, shaders: &Shaders) -> Result<Vec<FunctionId>> {
    let program = &session.program;
    ensure!(
        !program.functions().is_empty(),
        "{} holds no code: {}",
        session.name,
        session.why_code_is_missing()
    );
    let rows = match shaders.shader {
        Some(_) => shaders.rows(session)?,
        None => {
            session.shaders_and_called().into_iter().filter(|row| shaders.has_stage(row)).collect()
        }
    };
    if let Some((id, _)) = rows.first().and_then(|row| row.shared_id()).zip(shaders.shader.as_ref())
    {
        return Err(wrong_call(format!(
            "{id} stands for waves whose code is not known; `rgp-tui annotate` lists their tokens, \
             and `rgp-tui unresolved` says why"
        )));
    }
    let mut functions: Vec<_> = rows.iter().filter_map(|row| row.key.function()).collect();
    functions.sort_unstable();
    if functions.is_empty() {
        return Err(wrong_call(NO_SUCH_STAGE));
    }
    Ok(functions)
}

fn warn_of_sources(program: &Program, functions: &[FunctionId], sources: &SourceFiles) {
    let lines = functions.iter().flat_map(|&id| {
        (0..program.listing(id).len()).filter_map(move |index| program.source_line(id, index))
    });
    let lines: BTreeSet<_> = lines.collect();
    if let Some(why) = why_none_has_source(program, functions.iter().copied()) {
        exit::warn(format_args!("there is no source to show: {why}"));
    }
    let faults = lines.iter().filter_map(|at| match sources.get(at.path) {
        Ok(file) if file.line(at.line).is_some() => None,
        Ok(_) => Some(format!("{} is shorter than the file that was compiled", at.path)),
        Err(why) => Some(why),
    });
    warn_of_many(faults.collect::<BTreeSet<_>>());
}
