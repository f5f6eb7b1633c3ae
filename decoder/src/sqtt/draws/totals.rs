//! Adds up what the streams launched, for each event and each shader.

use foldhash::{HashMap, HashMapExt};

use super::attributions::Attributions;
use super::commands::Commands;
use super::mixing::mark_mixed;
use super::names;
use crate::code::{FunctionId, Program};
use crate::trace::{Event, Trace};
use crate::{HwStage, PerStage};

/// What the streams have said about one event so far.
#[derive(Clone)]
struct EventTotals {
    draws: Option<u32>,
    launches: PerStage<Option<u32>>,
    /// What the registers pointed at.
    shaders: PerStage<Option<FunctionId>>,
    /// The stages that are known to have run.
    used: PerStage<bool>,
    /// The streams with launches that have not shown the event. `None` until one stream has.
    missing_streams: Option<usize>,
}

/// Gives the events their counts and shaders, and the trace each shader's launch count.
/// The trace must have its streams and waves.
pub(crate) fn count_launches(
    commands: &[Commands],
    attributions: &[Attributions],
    program: &Program,
    trace: &mut Trace,
) {
    let totals = event_totals(commands, attributions, trace);
    for (event, totals) in trace.events.iter_mut().zip(&totals) {
        event.draws = totals.draws;
        if totals.draws == Some(0) {
            event.waves_launched = [Some(0); _];
        } else if totals.missing_streams == Some(0) {
            event.waves_launched = totals.launches.0;
        }
        set_shaders(event, totals, program);
    }
    if trace.api.is_some_and(names::has_vulkan_numbers) {
        name_unwrapped_calls(program, trace);
    }
    mark_mixed(commands, attributions, trace);
    for stream in attributions {
        for (&shader, count) in &stream.by_shader {
            let total = trace.launched.entry(shader).or_insert(Some(0));
            *total = total.zip(*count).map(|(total, count)| total + count);
        }
        for (stage, &is_unattributed) in stream.unattributed.iter() {
            trace.unattributed[stage] |= is_unattributed;
        }
    }
}

fn event_totals(
    commands: &[Commands],
    attributions: &[Attributions],
    trace: &Trace,
) -> Vec<EventTotals> {
    // By recording: how many streams have launches. An idle shader engine cannot hide any.
    let mut active_streams = HashMap::new();
    for stream in &trace.streams {
        *active_streams.entry(stream.recording).or_insert(0) +=
            usize::from(stream.launches.len() > 0);
    }
    let nothing = EventTotals {
        draws: None,
        launches: PerStage::all(Some(0)),
        shaders: PerStage::all(None),
        used: PerStage::all(false),
        missing_streams: None,
    };
    let mut events = vec![nothing; trace.events.len()];
    for ((commands, attributions), stream) in commands.iter().zip(attributions).zip(&trace.streams)
    {
        for (command, counts) in commands.list.iter().zip(&attributions.by_command) {
            let Some(totals) = command.event.map(|event| &mut events[event as usize]) else {
                continue;
            };
            totals.draws = totals.draws.max(command.draws);
            let missing = totals.missing_streams.get_or_insert(active_streams[&stream.recording]);
            *missing = missing.saturating_sub(usize::from(stream.launches.len() > 0));
            for stage in HwStage::ALL.into_iter().filter(|&stage| command.can_use(stage)) {
                let sum = totals.launches[stage].zip(counts[stage]);
                totals.launches[stage] = sum.map(|(sum, count)| sum.saturating_add(count));
                totals.used[stage] |= command.is_dispatch || counts[stage] > Some(0);
                let entry = commands.entry(command.entries[stage]).filter(|entry| !entry.stale);
                totals.shaders[stage] = totals.shaders[stage].or(entry.and_then(|it| it.shader()));
            }
        }
    }
    for (event, stage) in trace.waves.iter().filter_map(|wave| wave.event.zip(wave.stage)) {
        events[event as usize].used[stage] = true;
    }
    events
}

/// The registers of unused stages still hold earlier draws' shaders, so an event gets only those
/// that ran or that belong to its pipeline. A driver runs its own shaders with no bind marker, so
/// an event that ran a shader from outside the bound pipeline did not use that pipeline.
fn set_shaders(event: &mut Event, totals: &EventTotals, program: &Program) {
    let pipeline = event.pipeline_hash.map_or(&[][..], |hash| program.pipeline(hash));
    let is_bound = |shader: FunctionId| pipeline.binary_search(&shader).is_ok();
    let ran = |stage: HwStage| totals.shaders[stage].filter(|_| totals.used[stage]);
    let uses_pipeline =
        pipeline.is_empty() || HwStage::ALL.into_iter().filter_map(ran).all(is_bound);
    if !uses_pipeline {
        event.pipeline_hash = None;
    }
    let of_pipeline = |stage| totals.shaders[stage].filter(|&it| uses_pipeline && is_bound(it));
    event.shaders = PerStage::from_fn(|stage| ran(stage).or(of_pipeline(stage))).0;
}

/// RADV marks the calls that its tracing layer does not wrap, such as `vkCmdDrawMultiEXT` and
/// `vkCmdDispatchBase`, as it marks its own work. The shaders tell the two apart.
fn name_unwrapped_calls(program: &Program, trace: &mut Trace) {
    for number in 0..trace.events.len() {
        let event = &trace.events[number];
        if event.call != names::INTERNAL {
            continue;
        }
        let pipeline = event.pipeline_hash.map_or(&[][..], |hash| program.pipeline(hash));
        let is_bound = |shader: &FunctionId| pipeline.binary_search(shader).is_ok();
        let is_of_application = if event.is_dispatch {
            // RADV binds pipelines of its own to build acceleration structures, under such a label.
            let mut labels = event.label.into_iter().flat_map(|label| trace.label_path(label));
            event.shaders.iter().flatten().any(is_bound)
                && !labels.any(|label| label.text.starts_with("vkCmd"))
        } else {
            // A draw with shader objects has no pipeline, and no recorded shader either.
            event.shaders.iter().flatten().all(is_bound)
        };
        if is_of_application {
            trace.events[number].call = if event.is_dispatch { "Dispatch" } else { "Draw" }.into();
        }
    }
}
