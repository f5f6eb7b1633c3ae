use anyhow::Result;

use super::args::{Input, Report, Sources, Waves};
use crate::analysis::code::source::why_none_has_source;
use crate::analysis::lines::{Metric, Statistic};
use crate::analysis::waves::shaders::ShaderRow;
use crate::exit;
use crate::load::Analyses;
use crate::report::annotate::{self, Annotated, Options};
use crate::report::markdown::{Excerpt, Subject};
use crate::report::table::Format;
use crate::session::Session;
use crate::source_files::SourceFiles;

/// Print listings with their timing and the causes of each wait
///
/// Without --shader it prints every shader that has a traced wave, costliest first. For a shader
/// whose code the capture lacks, it prints the tokens that most of its waves gave.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  rgp-tui annotate frame.rgp --shader 3fa9 | less
  rgp-tui annotate frame.rgp --shader Lighting --wave slowest --live-regs
  rgp-tui annotate --demo --shader Lighting --markdown
  rgp-tui annotate frame.rgp --metric stall --csv -o lines.csv")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// The text shows this beside stall and latency; CSV and JSON give its mean and quantiles
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    metric: Metric,
    /// What the text shows for each line; CSV and JSON have them all
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    #[arg(conflicts_with_all = ["csv", "json"])]
    statistic: Statistic,
    /// Add the number of live registers at each line
    #[arg(long)]
    live_regs: bool,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    waves: Waves,
    #[command(flatten)]
    report: Report,
}

pub fn run(args: Args) -> Result<()> {
    let sources = SourceFiles::open(&args.sources.source_dir)?;
    let session = args.input.open_timed_with(Analyses::FrameTime)?;
    let shaders = shaders(session, &args.waves, args.report.format())?;
    let functions = shaders.iter().filter_map(|(row, _)| row.key.function());
    if !sources.is_empty()
        && let Some(why) = why_none_has_source(&session.program, functions)
    {
        exit::warn(format_args!("no shader has source lines: {why}"));
    }
    let Args { metric, statistic, live_regs, .. } = args;
    let options = Options { metric, statistic, live_regs, sources, scope: args.waves.scope() };
    if args.report.markdown {
        return share(session, &shaders, &options, &args.waves, &args.report);
    }
    let write = |out: &mut dyn std::io::Write| {
        Ok(annotate::write(session, &shaders, &options, args.report.format(), out)?)
    };
    args.report.output.write(session.files(), write)
}

/// Markdown has one shader: the one in which the chosen waves had most latency.
fn share(
    session: &Session,
    shaders: &[(&ShaderRow, Vec<u32>)],
    options: &Options,
    flags: &Waves,
    report: &Report,
) -> Result<()> {
    let latency = |waves: &[u32]| -> u64 {
        waves.iter().map(|&wave| session.wave_cycles(wave).latency).sum()
    };
    let Some((row, waves)) = shaders.iter().rev().max_by_key(|(_, waves)| latency(waves)) else {
        let subject = Subject::whole(session).over(&[]).chosen_by(flags.flags());
        return report.share(session, &subject, Excerpt::default());
    };
    if shaders.len() > 1 {
        exit::say("note", format_args!("this is shader {}; --shader picks another", row.id));
    }
    let annotated = Annotated::new(session, row, waves, options);
    let line = annotated.hottest(options);
    let subject = Subject::of_shader(session, (row.key, line), (waves, flags.event));
    report.share(
        session,
        &subject.chosen_by(flags.flags()),
        annotated.excerpt(line, None, options)?,
    )
}

/// Each with its part of the chosen waves. With no trace at all, every shader is listed.
///
/// Scripts expect an address in every row, so CSV and JSON have a shader without code only if it is
/// named.
fn shaders<'a>(
    session: &'a Session,
    waves: &Waves,
    format: Format,
) -> Result<Vec<(&'a ShaderRow, Vec<u32>)>> {
    let (is_named, chosen) = (waves.shaders.shader.is_some(), waves.counted(session)?);
    let with_waves = |row: &'a ShaderRow| {
        let own = row.totals.waves.iter().filter(|wave| chosen.binary_search(wave).is_ok());
        (row, own.copied().collect::<Vec<_>>())
    };
    let mut rows = waves.shaders.rows(session)?;
    rows.retain(|row| row.key.function().is_some() || is_named || format == Format::Text);
    let lists_all = is_named && rows.len() == 1 || session.trace.waves.is_empty();
    Ok(rows
        .into_iter()
        .map(with_waves)
        .filter(|(_, waves)| lists_all || !waves.is_empty())
        .collect())
}
