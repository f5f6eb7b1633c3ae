use anyhow::Result;

use super::args::{Input, Report};
use crate::load::Analyses;
use crate::patches;
use crate::report::markdown::{Block, Excerpt};
use crate::report::table::{Format, write_json};
use crate::report::{repairs, unresolved};

/// Account for every record that could not be placed on an instruction
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui unresolved --demo
  rgp-tui unresolved --demo --evidence -o evidence.txt
  rgp-tui unresolved --demo --learned -o learned.toml")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Print only counts of tokens, with no code, address or name, to share in a bug report
    #[arg(long, conflicts_with = "pass")]
    evidence: bool,
    /// Print the rules that were learned from the capture as a patch file, which has no code or name
    #[arg(long, conflicts_with_all = ["evidence", "repairs", "pass", "csv", "json", "markdown"])]
    learned: bool,
    /// Print a row for each repair: its wave, its place and its instruction
    #[arg(long, conflicts_with = "evidence")]
    repairs: bool,
    #[command(flatten)]
    report: Report,
}

pub fn run(args: Args) -> Result<()> {
    let session = args.input.open_timed_with(Analyses::None)?;
    if args.evidence && args.report.markdown {
        let block = Block::anonymous(session, Excerpt::of_table(&unresolved::evidence(session)));
        return args.report.output.write(session.files(), |out| Ok(write!(out, "{block}")?));
    } else if args.evidence {
        return args.report.write(session, &unresolved::evidence(session));
    } else if args.repairs {
        return args.report.write(session, &repairs::table(session, usize::MAX));
    } else if args.learned {
        let write = |out: &mut dyn std::io::Write| Ok(patches::write(&session.learned(), out)?);
        return args.report.output.write(session.files(), write);
    }
    let report = unresolved::Report::new(session);
    args.report.write_with(session, |out| {
        Ok(match args.report.format() {
            Format::Text => report.write_text(out),
            Format::Csv => report.groups.write(Format::Csv, out),
            Format::Json => write_json(&report, out),
        }?)
    })
}
