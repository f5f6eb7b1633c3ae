use anyhow::Result;

use super::args::{Input, Report};
use crate::report::table::{Format, write_json};
use crate::report::unresolved;

/// Account for every record that could not be placed on an instruction
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui unresolved --demo
  rgp-tui unresolved --demo --evidence -o evidence.txt")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Print only counts of tokens, with no code, address or name, to share in a bug report
    #[arg(long)]
    evidence: bool,
    #[command(flatten)]
    report: Report,
}

pub fn run(args: Args) -> Result<()> {
    let session = args.input.open_timed()?;
    if args.evidence {
        return args.report.write(session, &unresolved::evidence(session));
    }
    let report = unresolved::Report::new(session);
    args.report.output.write(session.files(), |out| {
        Ok(match args.report.format() {
            Format::Text => report.write_text(out),
            Format::Csv => report.groups.write(Format::Csv, out),
            Format::Json => write_json(&report, out),
        }?)
    })
}
