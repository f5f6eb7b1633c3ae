use anyhow::{Result, bail};

use super::args::{File, Report};
use crate::exit::wrong_call;
use crate::report::tokens;

/// Print the raw token streams, with offsets
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui tokens --demo --se 0 | head -40
  rgp-tui tokens --demo --csv -o tokens.csv")]
pub struct Args {
    #[command(flatten)]
    input: File,
    /// Only the stream of this shader engine
    #[arg(long, value_name = "N")]
    se: Option<u32>,
    #[command(flatten)]
    report: Report,
}

pub fn run(args: Args) -> Result<()> {
    let session = args.input.open()?;
    let all = &session.trace.streams;
    let Some(capture) = session.capture.as_ref().filter(|_| !all.is_empty()) else {
        bail!("there are no tokens: {}", session.why_no_timing(None).unwrap_or_default());
    };
    let streams: Vec<_> =
        all.iter().filter(|s| args.se.is_none_or(|se| s.shader_engine == se)).collect();
    if streams.is_empty() {
        let mut engines: Vec<_> =
            all.iter().map(|stream| stream.shader_engine.to_string()).collect();
        engines.dedup();
        let engines = engines.join(", ");
        return Err(wrong_call(format!("that shader engine has no stream; choose from {engines}")));
    }
    let bytes = streams.iter().map(|stream| stream.bytes.len() as u64).sum();
    args.report.write_long(session, bytes, |done, out| {
        Ok(tokens::write(capture, &streams, done, args.report.format(), out)?)
    })
}
