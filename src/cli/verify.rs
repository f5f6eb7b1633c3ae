use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result};

use super::args::{self, File, Report};
use super::progress;
use crate::amd::{Comparison, Library};
use crate::report::verify::Verification;

const EXAMPLES: &str = "\
Examples:
  rgp-tui verify frame.rgp --decoder-lib /opt/rocm/lib/librocprof-trace-decoder.so
  rgp-tui verify frame.rgp --decoder-lib librocprof-trace-decoder.so --csv -n 100";

/// Compare our decoder with AMD's library, record by record
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("decoder_lib", |arg| arg.required(true).help("Your copy of AMD's librocprof-trace-decoder.so")))]
pub struct Args {
    /// Show the first N differences of each kind; 0 shows all
    #[arg(short = 'n', long, value_name = "N", default_value_t = 3)]
    limit: usize,
    /// Add the time that the library took, on one core and without our callbacks
    #[arg(long, conflicts_with = "csv")]
    time: bool,
    #[command(flatten)]
    input: File,
    #[command(flatten)]
    report: Report,
}

pub fn run(args: Args) -> Result<()> {
    let mut request = args.input.request();
    let mut library = Library::load(&request.decoder_lib.take().expect("clap requires it"))?;
    let session = args::open(&request)?;
    let streams = &session.trace.streams;
    let capture = session.capture.as_ref().filter(|_| !streams.is_empty()).with_context(|| {
        let why = session.why_no_timing(None).unwrap_or_default();
        format!("{}: there is no trace to compare: {why}", request.source)
    })?;

    let mut comparison = Comparison::new(if args.limit == 0 { usize::MAX } else { args.limit });
    let done = AtomicUsize::new(0);
    let watch =
        || ("running the decoder library", done.load(Relaxed) as f64 / streams.len() as f64);
    progress::during(watch, || {
        for (index, stream) in (0..).zip(streams) {
            let waves = library.decode(capture, &session.program, stream)?;
            comparison.add(&session.program, &session.trace, index, &waves);
            done.fetch_add(1, Relaxed);
        }
        anyhow::Ok(())
    })?;
    let report = Verification { library: &library, comparison: &comparison, timed: args.time };
    args.report.write_with(session, |out| Ok(report.write(args.report.format(), out)?))
}
