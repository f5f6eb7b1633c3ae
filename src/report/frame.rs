//! Frame time as cells, and the tables that divide the frame: its passes and its idle time.

use super::table::{Cell, Table, keyword};
use crate::analysis::bound::Verdict;
use crate::analysis::frame::idle::Reason;
use crate::session::{PassTime, Session};

/// The columns that give an amount of frame time, in the order of [`cells`].
pub const AMOUNTS: [&str; 3] = ["frame_percent", "frame_cycles", "frame_us"];

pub fn cells(session: &Session, cycles: Option<f64>) -> [Cell; AMOUNTS.len()] {
    [percent(session, cycles), cycles.into(), microseconds(session, cycles)]
}

/// Of the whole frame, with its idle time.
pub fn percent(session: &Session, cycles: Option<f64>) -> Cell {
    Cell::percent(cycles.and_then(|cycles| session.frame_time().share(cycles)))
}

/// The same as text with two decimals, since one line has little of a frame.
pub fn fine_percent(session: &Session, cycles: Option<f64>) -> Cell {
    percent(session, cycles).number().map(|percent| format!("{percent:6.2}")).into()
}

/// Unknown if the capture gives no clock.
pub fn microseconds(session: &Session, cycles: Option<f64>) -> Cell {
    cycles.and_then(|cycles| session.clock().nanoseconds(cycles)).map(|ns| ns / 1000.0).into()
}

/// For people: such as `3.71 ms` or `412 µs`, or cycles if the capture gives no clock.
pub fn time(session: &Session, cycles: f64) -> String {
    let Some(nanoseconds) = session.clock().nanoseconds(cycles) else {
        return format!("{} cycles", indicatif::HumanCount(cycles.round() as u64));
    };
    let (value, unit) = match nanoseconds / 1000.0 {
        microseconds @ ..999.5 => (microseconds, "µs"),
        microseconds => (microseconds / 1000.0, "ms"),
    };
    let decimals = [99.95, 9.995, 0.9995].into_iter().filter(|&limit| value < limit).count();
    format!("{value:.decimals$} {unit}")
}

/// Costliest first. A last row with no name has the time of waves that are tied to no event.
pub fn passes(session: &Session) -> Table {
    let names = ["events", "shader", "api_stage", "shader_percent", "bound", "verdict"];
    let mut table = Table::new(["pass"].into_iter().chain(AMOUNTS).chain(names));
    let times = session.pass_times();
    for (time, verdict) in times.iter().zip(session.pass_verdicts(&times)) {
        let PassTime { pass, cycles, costliest } = *time;
        let (shader, shader_cycles) = costliest.unzip();
        let mut row = vec![pass.map(|pass| pass.name.as_str()).into()];
        row.extend(cells(session, Some(cycles)));
        row.extend([
            pass.map(|pass| pass.events.len()).into(),
            shader.map(|key| session.shader_id(key)).into(),
            shader.and_then(|key| key.api_stage(&session.program)).into(),
            percent(session, shader_cycles),
            bound(verdict.as_ref()),
            verdict.map(|verdict| verdict.to_string()).into(),
        ]);
        table.push(row);
    }
    table
}

pub fn bound(verdict: Option<&Verdict>) -> Cell {
    verdict.and_then(|verdict| verdict.bound).map(|bound| bound.name()).into()
}

/// Longest first.
pub fn gaps(session: &Session) -> Table {
    let mut table =
        Table::new(["reason"].into_iter().chain(AMOUNTS).chain(["next_event", "description"]));
    for gap in session.gaps() {
        let reason = match gap.reason {
            Reason::Barrier(_) => "barrier",
            Reason::CommandBuffer => "command buffer",
            Reason::BetweenEvents => "between events",
            Reason::WithinEvents => "within events",
            Reason::NotRecorded => "not recorded",
        };
        let mut row = vec![keyword(reason).into()];
        row.extend(cells(session, Some(gap.cycles as f64)));
        row.extend([gap.next_event.into(), gap.describe(&session.trace, session.passes()).into()]);
        table.push(row);
    }
    table
}
