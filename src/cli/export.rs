use anyhow::Result;

use super::args::{Input, Output, Waves};
use crate::report::{perfetto, timeline};

/// Write the timeline of one wave or many, as CSV or for Perfetto
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui export --demo --wave 213 -o wave.csv
  rgp-tui export --demo --stage ps --event 27 --wave slowest
  rgp-tui export --demo --event 27 --format perfetto -o frame.json")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    waves: Waves,
    #[command(flatten)]
    output: Output,
    /// What to write
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// One row for each timed record, in execution order
    #[default]
    Csv,
    /// Chrome trace JSON: all events and waves, and the chosen waves' instructions
    Perfetto,
}

pub fn run(args: Args) -> Result<()> {
    let session = args.input.open_timed()?;
    let waves = args.waves.numbers(session)?;
    args.output.write_long(session.files(), waves.len() as u64, |done, out| {
        let waves = (0..).zip(&waves).inspect(|&(count, _)| done(count)).map(|(_, wave)| wave);
        Ok(match args.format {
            Format::Csv => timeline::write(session, waves, out),
            Format::Perfetto => perfetto::write(session, waves, out),
        }?)
    })
}
