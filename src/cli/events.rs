use anyhow::Result;

use super::args::{Input, Report};
use super::shape::Shape;
use crate::exit;
use crate::load::Analyses;
use crate::report::events;

/// List the draws and dispatches, with their labels and durations
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui events --demo --sort duration -n 5
  rgp-tui events --demo --all --csv")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Add labels, barriers and queue events, in the order of the frame
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    shape: Shape,
    #[command(flatten)]
    report: Report,
}

pub fn run(args: Args) -> Result<()> {
    let session = args.input.open_timed_with(Analyses::FrameTime)?;
    if session.trace.streams.len() > 1 && session.clock().is_approximate() {
        exit::warn("times are approximate: a stream has no wall-clock samples to align it by");
    }
    let table = events::table(session, args.all);
    let brief = events::brief(&session.trace);
    args.shape.write((table, &brief), (session, &args.report), |subject| subject).map(drop)
}
