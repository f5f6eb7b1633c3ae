use anyhow::Result;

use super::args::{Input, NO_SUCH_STAGE, Report, Shaders};
use super::shape::Shape;
use crate::analysis::waves::shaders::ShaderRow;
use crate::exit;
use crate::load::Analyses;
use crate::report::shaders;
use crate::report::table::Format;

/// Shaders whose warnings the text format prints.
const MAX_WARNED: usize = 10;

/// List the shaders with their cost, registers and occupancy
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui shaders --demo --stage ps
  rgp-tui shaders --demo --sort occupancy --reverse --columns shader,vgprs,occupancy,limiter
  rgp-tui shaders --demo --csv -o shaders.csv")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    shaders: Shaders,
    /// Add the functions that shaders call and the ray-tracing stages, each with the cost of its
    /// own lines
    #[arg(long)]
    functions: bool,
    #[command(flatten)]
    shape: Shape,
    #[command(flatten)]
    report: Report,
}

pub fn run(args: Args) -> Result<()> {
    let session = args.input.open_timed_with(Analyses::FrameTime)?;
    let mut rows = args.shaders.rows(session)?;
    if args.shaders.shader.is_none() && (args.functions || session.shaders().is_empty()) {
        rows = session.shaders_and_called();
        rows.retain(|row| args.shaders.has_stage(row));
    }
    rows.extend(session.unattributed().filter(|_| !args.shaders.is_given()));
    if rows.is_empty() && !session.program.functions().is_empty() {
        exit::warn(NO_SUCH_STAGE);
    }
    let format = args.report.format();
    session.examine(rows.iter().map(|row| row.key));
    let table = (shaders::table(session, &rows), shaders::BRIEF);
    let table =
        args.shape.write(table, (session, &args.report), |it| args.shaders.narrow(it, &rows))?;
    let has_run = |row: &ShaderRow| row.waves > 0 && args.shaders.has_stage(row);
    let omits_functions = !args.functions && args.shaders.shader.is_none();
    if format == Format::Text && omits_functions && session.called().iter().any(has_run) {
        exit::say(
            "note",
            "a shader's cost includes the functions that it ran; --functions lists them",
        );
    }
    if format == Format::Text && table.position("warnings").is_none() {
        let warnings = rows.iter().map(|row| (&row.id, shaders::warnings(session, row)));
        let mut warned = warnings.filter(|(_, warnings)| !warnings.is_empty());
        for (id, warnings) in warned.by_ref().take(MAX_WARNED) {
            exit::warn(format_args!("shader {id}: {}", warnings.join("; ")));
        }
        if let more @ 1.. = warned.count() {
            exit::warn(format_args!(
                "{more} more shaders have some; see --columns shader,warnings"
            ));
        }
    }
    Ok(())
}
