use anyhow::Result;

use super::args::{Input, Report, Waves};
use super::progress;
use crate::analysis::lines::Metric;
use crate::analysis::lines::hot::Wanted;
use crate::exit;
use crate::report::markdown::{Excerpt, Subject};
use crate::report::table::Format;
use crate::report::top;
use crate::session::Start;

/// Rank instructions over the whole frame
///
/// Draws and copies of the same code are pooled. Lines rank by the metric's total.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  rgp-tui top frame.rgp --stage ps -n 20 --csv
  rgp-tui top frame.rgp --metric frame       # where the frame's time went
  rgp-tui top frame.rgp --metric blamed      # the loads that waves wait for longest")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// What to rank by
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    metric: Metric,
    /// How many instructions to list; 0 lists all
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    limit: usize,
    #[command(flatten)]
    waves: Waves,
    #[command(flatten)]
    report: Report,
}

pub fn run(args: Args) -> Result<()> {
    let session = args.input.open_timed()?;
    let waves = args.waves.counted(session)?;
    // The waves of a called function also ran its callers, whose lines were not asked for.
    let function = match args.waves.shaders.rows(session)?[..] {
        [row] => row.key.called_function(&session.program),
        _ => None,
    };
    let limit = if args.limit > 0 { args.limit } else { usize::MAX };
    // The text has only the metric that it ranks by.
    let others = args.report.format() != Format::Text;
    let wanted = Wanted { metric: args.metric, limit, function, others };
    let rank = || session.hot_lines(&waves, wanted, args.waves.scope());
    let lines = progress::during(|| ("ranking", 0.0), rank);
    if lines.iter().any(|line| line.ambiguous > 0) {
        exit::warn("some hits are of waves that fit other code too, as a column shows");
    }
    let first = lines.first().map(top::shader);
    let table = top::table(session, &lines, args.metric, args.report.format());
    if !args.report.markdown {
        return args.report.write(session, &table);
    }
    let Start { shader, pc, .. } = Subject::start_of_row(&table, 0);
    let of_waves = first.map(|key| Subject::start_of_waves(session, key, &waves, args.waves.event));
    let start = Start { shader, pc, ..of_waves.unwrap_or_default() };
    let subject =
        Subject::at(session, start, "first row").over(&waves).chosen_by(args.waves.flags());
    let caption = format!("The hottest instructions by {}", args.metric.title());
    args.report.share(session, &subject, Excerpt::of_table(&table).captioned(caption))
}
