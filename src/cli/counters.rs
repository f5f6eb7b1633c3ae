use anyhow::{Result, bail};

use super::args::{Input, Report};
use crate::analysis::frame::clock::Span;
use crate::analysis::frame::counters::samples;
use crate::exit::{self, wrong_call};
use crate::report::counters;

/// Print the samples of the cache and hardware counters
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui counters frame.rgp --list
  rgp-tui counters frame.rgp --counter 'L2 cache hit' --csv")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Print one row for each counter, with its minimum, mean and maximum
    #[arg(long)]
    list: bool,
    /// Only the counters with this in their name; may be repeated
    #[arg(long, value_name = "NAME")]
    counter: Vec<String>,
    #[command(flatten)]
    report: Report,
}

pub fn run(args: Args) -> Result<()> {
    let session = args.input.open()?;
    let mut chosen: Vec<_> = session.capture.iter().flat_map(|capture| &capture.counters).collect();
    let matches = |name: &str, query: &str| name.to_lowercase().contains(&query.to_lowercase());
    let is_absent = |query: &&String| !chosen.iter().any(|counter| matches(&counter.name, query));
    if chosen.is_empty() {
        exit::warn(
            "there are no counters; capture with RADV_THREAD_TRACE_CACHE_COUNTERS=true (RADV), \
             AMD_THREAD_TRACE_SPM=true (radeonsi) or counters enabled in Radeon Developer Panel",
        );
    } else if let Some(query) = args.counter.iter().find(is_absent) {
        return Err(wrong_call(format!("no counter matches \"{query}\"; --list names them")));
    } else if !args.counter.is_empty() {
        chosen.retain(|counter| args.counter.iter().any(|query| matches(&counter.name, query)));
    }
    let clock = session.clock();
    if session.pass().is_some() && !chosen.is_empty() && clock.time_of_timestamp(0).is_none() {
        bail!("the trace has no wall clock to find a pass's samples by; leave --pass out");
    }
    let spans = session.pass().map(|_| Span::union(session.launched().map(|it| it.span).collect()));
    let is_in_pass = |timestamp| {
        spans.as_ref().zip(clock.time_of_timestamp(timestamp)).is_none_or(|(spans, time)| {
            spans.get(spans.partition_point(|it| it.end < time)).is_some_and(|it| it.start < time)
        })
    };
    let mut damaged = Vec::new();
    let format = args.report.format();
    args.report.write_long(session, chosen.len() as u64, |done, out| {
        let sampled = (1..).zip(chosen).filter_map(|(count, counter)| {
            done(count);
            let samples = samples(counter).map_err(|problem| damaged.push((counter, problem)));
            let mut samples = samples.ok()?;
            samples.retain(|sample| is_in_pass(sample.timestamp));
            Some((counter, samples))
        });
        if args.list {
            return Ok(counters::list(sampled).write(format, out)?);
        }
        Ok(counters::write_samples(sampled, session.clock(), format, out)?)
    })?;
    if let Some((first, problem)) = damaged.first() {
        let count = damaged.len();
        exit::warn(format_args!("{count} counters are left out; {}: {problem}", first.name));
    }
    Ok(())
}
