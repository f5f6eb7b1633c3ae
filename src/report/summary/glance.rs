//! The frame at a glance: its time, its passes, its idle time and the first findings.

use std::io::{self, Write};

use indicatif::HumanCount;
use serde::Serialize;

use crate::analysis::frame::time;
use crate::report::table::{Cell, Format, Table};
use crate::report::{findings, frame};
use crate::session::Session;

/// The rows that the text has. JSON has all passes and gaps.
const PASSES: usize = 8;
const GAPS: usize = 3;
const FINDINGS: usize = 3;

/// The fields are JSON keys of the summary.
#[derive(Serialize)]
pub struct Glance {
    frame_cycles: Option<u64>,
    frame_us: Cell,
    idle_percent: Cell,
    pass: Option<String>,
    by_pass: Table,
    idle: Table,
    findings: Table,
    #[serde(skip)]
    pub text: String,
}

impl Glance {
    pub fn new(session: &Session) -> Self {
        // The findings come first, since they count frame time beside their other work.
        let (findings, frame) = (session.findings(), session.frame_time());
        let mut glance = Self {
            frame_cycles: frame.cycles(),
            frame_us: frame::microseconds(session, frame.cycles().map(|cycles| cycles as f64)),
            idle_percent: frame::percent(session, Some(frame.idle_cycles() as f64)),
            pass: session.pass().map(|pass| pass.name.clone()),
            by_pass: frame::passes(session),
            idle: frame::gaps(session),
            findings: findings::COLUMNS.table(session, findings),
            text: String::new(),
        };
        let mut text = Vec::new();
        glance.write_text(session, &mut text).expect("memory takes all that is written");
        glance.text = String::from_utf8_lossy(&text).into_owned();
        glance
    }

    fn write_text(&self, session: &Session, out: &mut dyn Write) -> io::Result<()> {
        let Some(cycles) = self.frame_cycles else { return Ok(()) };
        let mut length = frame::time(session, cycles as f64);
        if let Some(frequency) = session.clock().frequency() {
            let source = if frequency.measured { "" } else { ", the driver's estimate" };
            length += &format!(
                " ({} cycles at {:.0} MHz{source})",
                HumanCount(cycles),
                frequency.hz / 1e6
            );
        }
        writeln!(out, "Frame      {length}, {}% idle", self.idle_percent.text())?;
        if let Some(pass) = &self.pass {
            let own = frame::time(session, time::total(session.launched()));
            writeln!(
                out,
                "Pass       {}, {own}; all below is of this pass",
                Cell::from(&**pass).text()
            )?;
        }
        writeln!(out)?;
        let columns = [("shader", "costliest"), ("api_stage", "stage"), ("verdict", "verdict")];
        write_part(session, &self.by_pass, ("pass", "pass"), &columns, PASSES, out)?;
        write_part(session, &self.idle, ("description", "idle"), &[], GAPS, out)?;

        let all = session.findings();
        if !all.is_empty() {
            let more = if all.len() > FINDINGS { "; `rgp-tui findings` lists them" } else { "" };
            writeln!(out, "Findings   {} of {}{more}", all.len().min(FINDINGS), all.len())?;
            findings::write_text(session, all.iter().take(FINDINGS), out)?;
            writeln!(out)?;
        }
        Ok(())
    }
}

/// The first `most` rows of a table of frame time, and one for the rest. Each column comes with its
/// heading.
fn write_part(
    session: &Session,
    table: &Table,
    name: (&str, &str),
    others: &[(&str, &str)],
    most: usize,
    out: &mut dyn Write,
) -> io::Result<()> {
    let cycles = Vec::from_iter(table.cells("frame_cycles").filter_map(Cell::number));
    let headings = [name.1, "time", "frame%"].into_iter().chain(others.iter().map(|it| it.1));
    let mut shown = Table::new(headings);
    let mut push = |name: Cell, cycles: f64, others: Vec<Cell>| {
        let time = [frame::time(session, cycles).into(), frame::percent(session, Some(cycles))];
        shown.push([name].into_iter().chain(time).chain(others).collect());
    };
    // One row for the rest would take the room of the last.
    let count = if cycles.len() > most + 1 { most } else { cycles.len() };
    let cell = |column, row| table.cells(column).nth(row).cloned().unwrap_or(Cell::Unknown);
    for (row, &cycles) in cycles[..count].iter().enumerate() {
        let own = Some(cell(name.0, row)).filter(|name| *name != Cell::Unknown);
        let others = others.iter().map(|it| cell(it.0, row)).collect();
        push(own.unwrap_or("(no known event)".into()), cycles, others);
    }
    if let rest @ [_, ..] = &cycles[count..] {
        push(
            format!("({} more)", rest.len()).into(),
            rest.iter().sum(),
            vec!["".into(); others.len()],
        );
    }
    if !shown.is_empty() {
        shown.write(Format::Text, out)?;
        writeln!(out)?;
    }
    Ok(())
}
