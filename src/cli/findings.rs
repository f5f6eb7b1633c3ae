use anyhow::Result;

use super::args::{Input, Report, Shaders};
use crate::report::findings;
use crate::report::table::Format;

/// Say what is worth a look, with the evidence and the frame time that it concerns
///
/// The time is no saving: findings overlap, and a change moves work elsewhere.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui findings --demo -n 5
  rgp-tui findings --demo --pass G-buffer --csv")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Print only the first N findings; 0 prints all
    #[arg(short = 'n', long, value_name = "N", default_value_t = 0)]
    limit: usize,
    #[command(flatten)]
    shaders: Shaders,
    #[command(flatten)]
    report: Report,
}

pub fn run(args: Args) -> Result<()> {
    let session = args.input.open_timed()?;
    let rows = args.shaders.rows(session)?;
    let mut chosen: Vec<_> = session.findings().iter().collect();
    if args.shaders.is_given() {
        chosen.retain(|finding| rows.iter().any(|row| Some(row.key) == finding.shader));
    }
    chosen.truncate(if args.limit > 0 { args.limit } else { usize::MAX });
    if args.report.format() != Format::Text {
        return args.report.write(session, &findings::COLUMNS.table(session, chosen));
    }
    args.report.output.write(session.files(), |out| {
        if chosen.is_empty() {
            writeln!(out, "{}", findings::why_none(session))?;
        }
        Ok(findings::write_text(session, chosen, out)?)
    })
}
