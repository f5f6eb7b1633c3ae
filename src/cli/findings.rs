use anyhow::Result;

use super::args::{Input, Report, Shaders};
use crate::load::Analyses;
use crate::report::findings;
use crate::report::markdown::{Excerpt, Subject};
use crate::report::table::Format;

/// The findings of Markdown, unless `-n` is given.
const IN_MARKDOWN: usize = 5;

/// Say what is worth a look, with the evidence and the frame time that it concerns
///
/// The time is no saving: findings overlap, and a change moves work elsewhere.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui findings --demo -n 5
  rgp-tui findings --demo --pass G-buffer --csv")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Print only the first N findings; 0 prints all [default: all, but 5 in Markdown]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    shaders: Shaders,
    #[command(flatten)]
    report: Report,
}

pub fn run(args: Args) -> Result<()> {
    let session = args.input.open_timed_with(Analyses::FrameTime)?;
    let rows = args.shaders.rows(session)?;
    let mut chosen: Vec<_> = session.findings().iter().collect();
    if args.shaders.is_given() {
        chosen.retain(|finding| rows.iter().any(|row| Some(row.key) == finding.shader));
    }
    let (all, limit) = (chosen.len(), args.limit.or(args.report.markdown.then_some(IN_MARKDOWN)));
    chosen.truncate(limit.filter(|&count| count > 0).unwrap_or(usize::MAX));
    if args.report.format() != Format::Text {
        return args.report.write(session, &findings::COLUMNS.table(session, chosen));
    }
    let write = |out: &mut dyn std::io::Write| {
        if chosen.is_empty() {
            writeln!(out, "{}", findings::why_none(session))?;
        }
        Ok(findings::write_text(session, chosen.iter().copied(), out)?)
    };
    if !args.report.markdown {
        return args.report.output.write(session.files(), write);
    }
    let first = findings::COLUMNS.table(session, chosen.first().copied());
    let subject = Subject::at(session, Subject::start_of_row(&first, 0), "first finding");
    let excerpt = Excerpt::of(usize::MAX, write)?.first_of(chosen.len(), all, "findings");
    args.report.share(session, &args.shaders.narrow(subject, &rows), excerpt)
}
