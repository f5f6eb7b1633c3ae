//! Findings about a GPU with too few waves. They come from all launches, and need no traced wave.

use std::collections::BTreeMap;
use std::mem::discriminant;

use rgp_decoder::trace::Trace;

use super::finding::{Finding, Kind, count, percent};
use crate::analysis::frame::idle::{Gap, Reason};
use crate::analysis::frame::passes::Passes;
use crate::analysis::frame::time::{FrameTime, Launched};
use crate::analysis::waves::shaders::ShaderKey;

/// A tail is long if it lasts for this part of its dispatch.
const LONG_TAIL: f64 = 0.25;
/// The least share of the frame for one gap, or for the smaller gaps of one reason together.
const NOTABLE_IDLE: f64 = 0.01;

/// Underfilled dispatches and long tails among `launched`, pooled by shader.
pub fn launches<'a>(
    trace: &Trace,
    frame: &FrameTime,
    launched: impl Iterator<Item = &'a Launched>,
) -> Vec<Finding> {
    let mut found = BTreeMap::<(Kind, ShaderKey), Vec<(&Launched, f64)>>::new();
    let is_dispatch =
        |it: &&Launched| it.event.is_some_and(|it| trace.events[it as usize].is_dispatch);
    for dispatch in launched.filter(is_dispatch).filter(|it| it.is_complete) {
        let (kind, cycles) = match tail(frame, dispatch) {
            _ if dispatch.underfills(frame.capacity) => (Kind::Underfilled, dispatch.cycles),
            Some(cycles) => (Kind::LongTail, cycles),
            None => continue,
        };
        found.entry((kind, dispatch.shader)).or_default().push((dispatch, cycles));
    }
    let finding = |((kind, shader), all): ((Kind, ShaderKey), Vec<(&Launched, f64)>)| {
        let &(worst, cycles) = all.iter().rev().max_by(|a, b| a.1.total_cmp(&b.1))?;
        let (event, capacity) = (worst.event?, frame.capacity);
        let (evidence, remedy) = if kind == Kind::Underfilled {
            let waves = count(worst.waves, "wave");
            (
                format!(
                    "Event {event} launches {waves} for {capacity}, and no other work fills them"
                ),
                "split the work into more waves, merge dispatches, or overlap it with other work",
            )
        } else {
            let part = percent(cycles / worst.span.cycles() as f64);
            (
                format!(
                    "For the last {part} of event {event}, its slowest waves leave most SIMDs empty"
                ),
                "even out the work between waves, start the longest first, or overlap it with other work",
            )
        };
        let others = match all.len() as u64 - 1 {
            0 => String::new(),
            more => format!(", as in {} of this shader", count(more, "more dispatch")),
        };
        Some(Finding {
            kind,
            cycles: all.iter().map(|(_, cycles)| cycles).sum(),
            shader: Some(shader).filter(|&key| key != ShaderKey::UNATTRIBUTED),
            line: None,
            event: Some(event),
            evidence: evidence + &others,
            remedy: remedy.into(),
        })
    };
    found.into_iter().filter_map(finding).collect()
}

/// The cycles at a dispatch's end in which it launched nothing and most SIMDs had no
/// wave, if that is long. Of several that end in one such stretch, only the last has a tail.
fn tail(frame: &FrameTime, dispatch: &Launched) -> Option<f64> {
    let end = dispatch.span.end;
    let sparse = frame.sparse.get(frame.sparse.partition_point(|it| it.end < end))?;
    let cycles = (end - sparse.start.max(dispatch.last_start)) as f64;
    let once_filled = sparse.start > dispatch.span.start;
    let is_long = cycles >= LONG_TAIL * dispatch.span.cycles() as f64;
    (sparse.end == end && once_filled && is_long).then_some(cycles.min(dispatch.cycles))
}

/// The GPU's pauses at barriers, between command buffers and between passes. `gaps` are longest first.
pub fn idle(trace: &Trace, passes: &Passes, frame: &FrameTime, gaps: &[Gap]) -> Vec<Finding> {
    let is_notable = |cycles: u64| frame.share(cycles as f64) >= Some(NOTABLE_IDLE);
    let starts_pass = |event| passes.of_event(event).is_some_and(|it| it.events[0] == event);
    let remedy = |gap: &Gap| match gap.reason {
        Reason::Barrier(_) => Some(
            "merge or narrow barriers, or to put independent work between producer and consumer",
        ),
        Reason::CommandBuffer => Some("submit earlier, in fewer command buffers, with fewer waits"),
        Reason::BetweenEvents if gap.next_event.is_some_and(starts_pass) => {
            Some("look there for copies, clears, state changes and draws that need no shader")
        }
        _ => None,
    };
    // Each notable gap by itself, and then the rest of each reason together.
    let mut pools: Vec<Vec<&Gap>> = Vec::new();
    for gap in gaps.iter().filter(|gap| remedy(gap).is_some()) {
        let takes_it = |pool: &&mut Vec<&Gap>| {
            !is_notable(pool[0].cycles)
                && discriminant(&pool[0].reason) == discriminant(&gap.reason)
        };
        match pools.iter_mut().find(takes_it) {
            Some(pool) => pool.push(gap),
            None => pools.push(vec![gap]),
        }
    }
    let finding = |pool: Vec<&Gap>| {
        let cycles = Some(pool.iter().map(|gap| gap.cycles).sum()).filter(|&it| is_notable(it))?;
        let (length, place) = (count(cycles, "cycle"), pool[0].describe(trace, passes));
        let evidence = match pool.len() {
            1 => format!("No wave runs for {length} at the {place}"),
            gaps => format!(
                "No wave runs for {length} in {gaps} short pauses, the longest at the {place}"
            ),
        };
        Some(Finding {
            kind: Kind::IdleGpu,
            cycles: cycles as f64,
            shader: None,
            line: None,
            event: pool[0].next_event,
            evidence,
            remedy: remedy(pool[0])?.into(),
        })
    };
    pools.into_iter().filter_map(finding).collect()
}
