use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use clap::ValueHint;

use super::args::{self, Decoding, InPass, Shaders, one_of};
use super::progress;
use crate::analysis::diff::{Outcome, Pair, Reason, Threshold};
use crate::analysis::lines::{Metric, Statistic};
use crate::exit::{self, threshold_crossed, wrong_call};
use crate::load::{Request, Source};
use crate::paths::display_path;
use crate::report::command::viewer_command;
use crate::report::diff::{self, By, Gates, Report};
use crate::report::markdown::{Block, Excerpt};
use crate::report::table::Format;
use crate::session::{self, Comparison, Session, Start};
use crate::tui;

/// The lines of the text that Markdown quotes.
const MARKDOWN_LINES: usize = 60;

/// Compare two captures: their frames, passes, shaders and lines
///
/// On a terminal this opens the viewer, unless a flag under Report or Output asks for a report.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui diff before.rgp after.rgp
  rgp-tui diff before.rgp after.rgp --shader 3fa9 --by line | less
  rgp-tui diff before.rgp after.rgp --pass Lighting --by event
  rgp-tui diff base.rgp new.rgp --json --fail-above 5% --require-judged 80%")]
pub struct Args {
    /// The capture or AMDGPU ELF to compare against
    #[arg(value_hint = ValueHint::FilePath)]
    before: PathBuf,
    /// The one with the change
    #[arg(value_hint = ValueHint::FilePath)]
    after: PathBuf,
    /// Exit with 3 if a shader's cycles per wave grew by more than this, such as 5%, and by more
    /// than chance explains
    #[arg(long, value_name = "PERCENT", help_heading = "Report")]
    fail_above: Option<Threshold>,
    /// Exit with 3 if the elapsed time of the frame, or of the --pass, grew by more than this
    #[arg(long, value_name = "PERCENT", help_heading = "Report")]
    fail_elapsed_above: Option<Threshold>,
    /// Exit with 3 if less than this share of the shaders' frame time could be judged
    #[arg(long, value_name = "PERCENT", value_parser = share, help_heading = "Report")]
    require_judged: Option<f64>,
    /// What a row of the report is [default: shader]
    #[arg(long, value_name = "ROW", help_heading = "Report")]
    #[arg(ignore_case = true, value_parser = one_of(&By::ALL, By::name))]
    by: Option<By>,
    /// What the figures of blocks and lines measure
    #[arg(long, ignore_case = true, default_value = "latency", help_heading = "Figures")]
    metric: Metric,
    /// How the figures of blocks and lines sum up their executions [default: per-wave, and for
    /// frame time total]
    #[arg(long, ignore_case = true, help_heading = "Figures")]
    statistic: Option<Statistic>,
    #[command(flatten)]
    pass: InPass,
    #[command(flatten)]
    shaders: Shaders,
    #[command(flatten)]
    report: args::Report,
    #[command(flatten)]
    viewer: tui::Options,
    #[command(flatten)]
    decoding: Decoding,
    /// The --shader-dump of BEFORE alone
    #[arg(long, value_name = "FILE", conflicts_with = "shader_dump", help_heading = "Decoding")]
    before_dump: Option<PathBuf>,
    /// The --shader-dump of AFTER alone
    #[arg(long, value_name = "FILE", conflicts_with = "shader_dump", help_heading = "Decoding")]
    after_dump: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let sides = [(&args.before, &args.before_dump), (&args.after, &args.after_dump)];
    let requests = sides.map(|(path, dump)| {
        let request = args.decoding.request(path.clone().into());
        Request { shader_dump: dump.clone().or(request.shader_dump), ..request }
    });
    if requests.iter().all(|request| request.source == Source::Stdin) {
        return Err(wrong_call(
            "only one capture can come from standard input; name a file for the other",
        ));
    }
    let Args { fail_above, fail_elapsed_above, require_judged, metric, .. } = args;
    let gates = Gates { fail_above, fail_elapsed_above, require_judged };
    let statistic = statistic(metric, args.statistic)?;
    let wants_report = gates.first_flag().is_some()
        || args.by.is_some()
        || args.report.format() != Format::Text
        || args.report.markdown
        || args.report.output.path.is_some();
    if !wants_report && std::io::stdout().is_terminal() {
        let Args { viewer, shaders, pass, .. } = args;
        return tui::diff::run(requests, viewer, (metric, statistic), move |[before, after]| {
            let narrow = |session: Arc<Session>| match &pass.label {
                Some(label) => session.find_pass(label).map(|pass| Arc::new(session.narrow(pass))),
                None => Ok(session),
            };
            let sessions = [narrow(before)?, narrow(after)?];
            Comparison::new(sessions, shaders.shader.as_deref(), |row| shaders.has_stage(row))
                .map(Comparison::examined)
        });
    }
    let [before, after] = &requests;
    let sessions = [args.pass.open(before)?, args.pass.open(after)?];
    session::comparison_warnings(sessions).iter().for_each(exit::warn);
    let query = args.shaders.shader.as_deref();
    let compare = || Comparison::new(sessions, query, |row| args.shaders.has_stage(row));
    let comparison = &progress::during(|| ("comparing", 0.0), compare)?;
    let report = Report {
        comparison,
        files: [&args.before, &args.after].map(|path| display_path(path)),
        viewer: viewer_command(sessions[1], &Start::default()),
        gates,
        metric,
        statistic,
    };
    let (by, format) = (args.by.unwrap_or(By::Shader), args.report.format());
    let files = sessions.map(Session::files).concat();
    args.report.output.write(&files, |out| {
        if !args.report.markdown {
            return Ok(report.write(by, format, out)?);
        }
        let excerpt = Excerpt::of(MARKDOWN_LINES, |out| report.write(by, format, out))?;
        // A named shader comes with the functions that it called.
        let is_shader = |pair: &&Pair| {
            comparison.function(pair, pair.latest().0).is_some_and(|it| it.is_shader())
        };
        let named = query.and(comparison.pairs.iter().find(is_shader).or(comparison.pairs.first()));
        Ok(write!(out, "{}", Block::comparing(sessions, named, excerpt))?)
    })?;

    // A job's log must say what the gate did not see, and CSV has no place for it.
    let judges_shaders = fail_above.is_some() || require_judged.is_some();
    let unjudged = &comparison.unjudged.parts;
    if (judges_shaders || (by, format) == (By::Shader, Format::Csv))
        && comparison.is_timed()
        && !unjudged.is_empty()
    {
        let is_usual = unjudged.iter().all(|part| part.reason == Reason::FewWaves);
        exit::say(if is_usual { "note" } else { "warning" }, diff::coverage(comparison));
    }
    gates.first_flag().map_or(Ok(()), |flag| judge(comparison, gates, flag))
}

/// `flag` is one of the gates that were asked for.
fn judge(comparison: &Comparison<&Session>, gates: Gates, flag: &str) -> Result<()> {
    // A job that guards against regressions must not pass because its capture came out empty.
    if let Some(session) = comparison.sessions.iter().find(|it| it.why_no_timing(None).is_some()) {
        bail!("{flag} needs timing, and {} has none", session.name);
    }
    if gates.fail_elapsed_above.is_some() {
        let mut sides = comparison.sessions.iter().zip(comparison.overall.cycles());
        if let Some((session, _)) = sides.find(|(_, cycles)| cycles.is_none()) {
            let advice = "`rgp-tui events` shows what is known";
            bail!(
                "--fail-elapsed-above needs an elapsed time, and {} has none; {advice}",
                session.name
            );
        }
        if comparison.overall.is_uncertain() {
            exit::warn(
                "the elapsed time is uncertain: some waves are missing, or may be a neighbour's",
            );
        }
    }
    let mut outcomes = comparison.pairs.iter().map(|pair| pair.outcome(Threshold::default()));
    if gates.fail_above.is_some() && !outcomes.any(Outcome::is_judged) {
        exit::warn(
            "no shader has enough waves of one size in both captures to be judged; capture more work",
        );
    }
    match gates.failures(comparison) {
        failures if failures.is_empty() => Ok(()),
        failures => Err(threshold_crossed(failures.join("\n"))),
    }
}

/// Frame time per traced wave would change with the number of waves that happened to be traced.
fn statistic(metric: Metric, chosen: Option<Statistic>) -> Result<Statistic> {
    match (metric, chosen) {
        (Metric::Frame, None) => Ok(Statistic::Total),
        (_, None) => Ok(Statistic::PerWave),
        (_, Some(sum @ (Statistic::PerHit | Statistic::PerWave | Statistic::Total))) => Ok(sum),
        (Metric::Frame, _) => {
            Err(wrong_call("frame time has only sums; give --statistic total, per-wave or per-hit"))
        }
        (_, Some(statistic)) => Ok(statistic),
    }
}

/// A percentage from 0 to 100. It may lack its sign unless it could be a fraction, as `0.9` could.
fn share(text: &str) -> Result<f64, &'static str> {
    let bare = || text.trim().parse().ok().filter(|&number| number == 0.0 || number > 1.0);
    let percent = text.parse().ok().map(Threshold::percent).or_else(bare);
    percent
        .filter(|&percent| percent <= 100.0)
        .ok_or("expected a percentage up to 100%, such as 80%")
}
