use anyhow::Result;

use super::args::{Input, Output, Waves};
use crate::report::timeline;

/// Write the timeline of one wave or many
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    waves: Waves,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<()> {
    let session = args.input.open_timed()?;
    let waves = args.waves.numbers(session)?;
    args.output.write(session.files(), |out| Ok(timeline::write(session, &waves, out)?))
}
