use anyhow::Result;

use super::args::{Input, Report, Waves};
use super::shape::Shape;
use crate::report::waves;

/// List the traced waves
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui waves --demo --sort lifetime -n 10
  rgp-tui waves --demo --stage ps --event 27 --wave p95.. --csv")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    waves: Waves,
    #[command(flatten)]
    shape: Shape,
    #[command(flatten)]
    report: Report,
}

pub fn run(args: Args) -> Result<()> {
    let session = args.input.open_timed()?;
    let numbers = args.waves.numbers(session)?;
    let table = (waves::table(session, &numbers), waves::BRIEF);
    let flags = args.waves.flags();
    args.shape
        .write(table, (session, &args.report), |it| it.over(&numbers).chosen_by(flags))
        .map(drop)
}
