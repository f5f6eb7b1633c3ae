use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::ValueHint;

use super::args::{self, Decoding, Shaders, one_of};
use crate::analysis::diff::{Outcome, Threshold};
use crate::analysis::lines::{Metric, Statistic};
use crate::exit::{self, threshold_crossed, wrong_call};
use crate::load::{Request, Source};
use crate::paths::display_path;
use crate::report::diff::{By, Report};
use crate::report::table::Format;
use crate::session::{self, Session};
use crate::tui;

/// Shaders that the message of a failure names. The report has them all.
const MAX_NAMED: usize = 5;

/// Compare two captures, shader by shader and line by line
///
/// On a terminal this opens the viewer, unless a flag under Report or Output asks for a report.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui diff before.rgp after.rgp
  rgp-tui diff before.rgp after.rgp --shader 3fa9 --by line | less
  rgp-tui diff base.rgp new.rgp --json --fail-above 5%")]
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
    /// What a row of the report is [default: shader]
    #[arg(long, value_name = "ROW", help_heading = "Report")]
    #[arg(ignore_case = true, value_parser = one_of(&By::ALL, By::name))]
    by: Option<By>,
    /// What the figures of blocks and lines measure
    #[arg(long, ignore_case = true, default_value = "latency", help_heading = "Figures")]
    metric: Metric,
    /// How the figures of blocks and lines sum up their executions
    #[arg(long, ignore_case = true, default_value = "per-wave", help_heading = "Figures")]
    statistic: Statistic,
    #[command(flatten)]
    shaders: Shaders,
    #[command(flatten)]
    report: args::Report,
    #[command(flatten)]
    viewer: tui::Options,
    #[command(flatten)]
    decoding: Decoding,
}

pub fn run(args: Args) -> Result<()> {
    let requests =
        [&args.before, &args.after].map(|path| args.decoding.request(path.clone().into()));
    if requests.iter().all(|request| request.source == Source::Stdin) {
        return Err(wrong_call(
            "only one capture can come from standard input; name a file for the other",
        ));
    }
    let wants_report = args.fail_above.is_some()
        || args.by.is_some()
        || args.report.format() != Format::Text
        || args.report.output.path.is_some();
    if !wants_report && std::io::stdout().is_terminal() {
        let Args { viewer, metric, statistic, shaders, .. } = args;
        return tui::diff::run(requests, viewer, (metric, statistic), move |sessions| {
            session::compare(sessions, shaders.shader.as_deref(), |row| shaders.has_stage(row))
        });
    }
    let [before, after] = &requests;
    let sessions = [args::open(before)?, args::open(after)?];
    session::comparison_warnings(sessions).iter().for_each(exit::warn);
    let query = args.shaders.shader.as_deref();
    let report = Report {
        sessions,
        pairs: &session::compare(sessions, query, |row| args.shaders.has_stage(row))?,
        files: [&args.before, &args.after].map(|path| display_path(path)),
        viewer: viewer_command(after),
        fail_above: args.fail_above,
        metric: args.metric,
        statistic: args.statistic,
    };
    let (by, format) = (args.by.unwrap_or(By::Shader), args.report.format());
    let files = sessions.map(Session::files).concat();
    args.report.output.write(&files, |out| Ok(report.write(by, format, out)?))?;
    args.fail_above.map_or(Ok(()), |threshold| judge(&report, threshold))
}

fn judge(report: &Report, threshold: Threshold) -> Result<()> {
    // A job that guards against regressions must not pass because its capture came out empty.
    if let Some(session) = report.sessions.iter().find(|it| it.why_no_timing(None).is_some()) {
        bail!("--fail-above needs timing, and {} has none", session.name);
    }
    let failures = report.failures();
    if failures.is_empty() {
        let mut outcomes = report.pairs.iter().map(|pair| pair.outcome(threshold));
        if !outcomes
            .any(|outcome| matches!(outcome, Outcome::Steady | Outcome::InNoise | Outcome::Faster))
        {
            exit::warn(
                "no shader has enough waves in both captures to be judged; capture more work",
            );
        }
        return Ok(());
    }
    let mut message = format!("slower by more than {}%:", threshold.percent());
    for pair in failures.iter().take(MAX_NAMED) {
        let share = pair.change().and_then(|change| change.share).unwrap_or(f64::INFINITY);
        message += &format!("\n  {} {:+.1}%", report.name(pair), 100.0 * share);
    }
    if let Some(more @ 1..) = failures.len().checked_sub(MAX_NAMED) {
        message += &format!("\n  and {more} more");
    }
    Err(threshold_crossed(message))
}

/// For a POSIX shell. It repeats the flags that decide how the capture is decoded.
fn viewer_command(request: &Request) -> String {
    let word = |path: &Path| {
        let path = display_path(path);
        // With a folder in front, a name is taken for neither a flag nor a command.
        let is_plain = path.contains(['/', '.']) && !path.starts_with('-');
        let path = if is_plain { path } else { format!("./{path}") };
        shlex::try_quote(&path).expect("printable text has no NUL").into_owned()
    };
    let mut words = vec!["rgp-tui".into(), request.source.path().map_or("-".into(), word)];
    words.extend(request.patch_files.iter().map(|path| format!("--patch {}", word(path))));
    words.extend((!request.built_in_patches).then(|| "--no-patches".into()));
    words.extend(request.decoder_lib.iter().map(|path| format!("--decoder-lib {}", word(path))));
    words.join(" ")
}
