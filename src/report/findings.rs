//! One row or one paragraph for each finding.

use std::io::{self, Write};

use rgp_decoder::printable;

use super::columns::Columns;
use super::frame;
use crate::analysis::bound::FEWEST_WAVES;
use crate::analysis::findings::Finding;
use crate::analysis::waves::shaders::ShaderRow;
use crate::session::Session;

/// Of paragraphs.
const WIDTH: usize = 80;
/// Of the share that heads a paragraph.
const INDENT: &str = "        ";

pub static COLUMNS: Columns<Finding> = Columns(&[
    ("kind", |_, it| it.kind.name().into()),
    ("frame_percent", |s, it| frame::percent(s, Some(it.cycles))),
    ("shader", |s, it| it.shader.map(|key| s.shader_id(key)).into()),
    ("pc", |s, it| {
        let place = it.line.and_then(|line| s.program.resolve(line));
        place.map(|(function, index)| s.program.listing(function).address(index)).into()
    }),
    ("event", |_, it| it.event.into()),
    ("api_stage", |s, it| it.shader.and_then(|key| key.api_stage(&s.program)).into()),
    ("label", |s, it| it.shader.and_then(|key| s.shader(key)?.label.as_deref()).into()),
    ("frame_cycles", |_, it| it.cycles.into()),
    ("frame_us", |s, it| frame::microseconds(s, Some(it.cycles))),
    ("finding", |_, it| it.sentence().into()),
]);

/// Such as `PS 80e247ef Lighting`, or for an idle GPU `before event 7`.
pub fn place(session: &Session, finding: &Finding) -> String {
    match (finding.shader.and_then(|key| session.shader(key)), finding.event) {
        (Some(row), _) => format!("{} {} {}", row.stage, row.id, row.title().unwrap_or_default())
            .trim_end()
            .into(),
        (None, Some(event)) if finding.kind.is_idle() => format!("before event {event}"),
        (None, Some(event)) => format!("event {event}"),
        (None, None) => String::new(),
    }
}

pub fn write_text<'a>(
    session: &Session,
    findings: impl IntoIterator<Item = &'a Finding>,
    out: &mut dyn Write,
) -> io::Result<()> {
    for finding in findings {
        let percent = frame::percent(session, Some(finding.cycles));
        let (time, place) = (frame::time(session, finding.cycles), place(session, finding));
        let heading = format!("{:>5}%  {} ({time}): {place}", percent.text(), finding.kind.name());
        writeln!(out, "{}", printable(heading.trim_end_matches([' ', ':']).as_bytes()))?;
        let options =
            textwrap::Options::new(WIDTH).initial_indent(INDENT).subsequent_indent(INDENT);
        writeln!(out, "{}", textwrap::fill(&printable(finding.sentence().as_bytes()), options))?;
    }
    Ok(())
}

/// What to say in place of an empty list.
pub fn why_none(session: &Session) -> String {
    let is_judged = |row: &ShaderRow| {
        row.totals.waves_counted >= FEWEST_WAVES as u64
            && session.verdict(row.key).is_some_and(|verdict| verdict.is_sampled())
    };
    match session.why_no_timing(None) {
        Some(why) => format!("No findings without timing: {why}."),
        None if session.shaders().iter().any(is_judged) => {
            "No findings: the trace shows none of the patterns that are looked for.".into()
        }
        None => "No findings: no shader has enough traced waves to be judged.".into(),
    }
}
