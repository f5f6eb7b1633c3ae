use anyhow::{Result, bail};

use super::args::Input;

/// Rank instructions over the whole frame
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
}

pub fn run(args: Args) -> Result<()> {
    args.input.open()?;
    bail!("this command is not built yet")
}
