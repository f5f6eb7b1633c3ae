//! All that is known of one row of the events.

use rgp_decoder::container::{QueueEvent, QueueEventKind};
use rgp_decoder::trace::{Barrier, Event};

use crate::analysis::frame::events::{EventRange, Figures, Item, Node, label_path, queue_event};
use crate::tui::naming;
use crate::tui::text;
use crate::tui::view::Context;
use crate::tui::views::facts::Facts;

const EMPTY: &str = "The GPU skipped this call: its count was 0, or its condition failed.";

pub fn of(node: &Node, cx: &Context) -> Facts {
    let (session, trace) = (&*cx.session, &cx.session.trace);
    let capture = session.capture.as_ref();
    let mut facts = Facts::new(match node.item {
        Item::Label(index) => trace.labels[index].text.clone(),
        Item::Pass(index) => session.passes().all[index].name.clone(),
        Item::Event(index) => format!("Event {index} · {}", naming::call(&trace.events[index])),
        Item::Barrier(index) => {
            format!("Barrier before event {}", trace.barriers[index].next_event)
        }
        Item::QueueEvent(index) => format!("Queue {}", queue_event(capture, index).kind.name()),
    });
    if let Some(label) = node.item.label(trace) {
        facts.title += &format!(" · {}", label_path(trace, Some(label)));
    }
    if let Some((cycles, share)) =
        node.frame.and_then(|it| Some((it, session.frame_time().share(it)?)))
    {
        let name = if node.item.has_waves() { "frame time" } else { "idle" };
        facts.add(
            name,
            format!("{} ({})", naming::frame_time(session, cycles), text::percent(share)),
        );
    }
    match node.item {
        Item::Label(_) | Item::Pass(_) => {
            let inside = &session.events().nodes[..node.end];
            let inside = inside.iter().rev().take_while(|it| it.item != node.item);
            let events = inside.filter_map(|it| it.item.number()).count();
            waves(&mut facts, node.figures, cx);
            facts.add("events", text::grouped(events as u64));
        }
        Item::Event(index) => {
            match trace.events[index].draws {
                Some(0) => _ = facts.sentence(EMPTY),
                Some(draws @ 2..) => {
                    waves(facts.add("draws", text::grouped(draws.into())), node.figures, cx);
                }
                _ => waves(&mut facts, node.figures, cx),
            }
            event(&mut facts, &trace.events[index], cx);
        }
        Item::Barrier(index) => barrier(&mut facts, &trace.barriers[index]),
        Item::QueueEvent(index) => submission(&mut facts, queue_event(capture, index)),
    }
    facts.add("issued at", node.issued.map(|time| cx.cycles(time as f64, usize::MAX)));
    if !matches!(node.item, Item::Label(_) | Item::Pass(_)) {
        facts.add("queue", node.item.queue(trace, capture));
    }
    facts
}

fn waves(facts: &mut Facts, figures: Figures, cx: &Context) {
    if figures.waves_launched == Some(0) && figures.mixed_with.is_none() {
        facts.add("waves", "none launched".to_owned());
        return;
    }
    let doubt = if figures.mixed_with.is_some() { "~" } else { "" };
    let bound = if figures.at_least && doubt.is_empty() { "at least " } else { doubt };
    let cycles = |cycles: u64| format!("{bound}{}", cx.cycles(cycles as f64, usize::MAX));
    let count = |waves| format!("{doubt}{}", text::grouped(waves));
    let launched = figures.waves_launched.map_or(text::UNKNOWN.into(), count);
    facts.add("duration", figures.duration().map(cycles)).add("work", figures.work.map(cycles));
    facts.add("waves", format!("{} traced of {launched}", count(figures.waves_traced)));
    if let Some(EventRange(first, last)) = figures.mixed_with {
        facts.sentence(format!(
            "~ Waves of events {first} to {last} may be mixed; only their sum is sure."
        ));
        facts.break_line();
    }
}

fn event(facts: &mut Facts, event: &Event, cx: &Context) {
    facts.break_line();
    let doubt = if event.mixed_with.is_some() { "~" } else { "" };
    for (stage, key) in naming::shaders_of(event) {
        let waves =
            event.waves_launched[stage as usize].map(|waves| text::count(waves.into(), "wave"));
        let waves = waves.map_or(String::new(), |waves| format!(" ({doubt}{waves})"));
        facts.add("", naming::shader(&cx.session, key) + &waves);
    }
    facts.break_line();
    if event.is_dispatch {
        facts.add("dimensions", event.dimensions.map(|[x, y, z]| format!("{x} × {y} × {z}")));
    }
    if let Some([vertices, instances]) = event.draw_size {
        facts.add("vertices", text::grouped(vertices.into()));
        facts.add("instances", text::grouped(instances.into()));
    }
    facts.add("pipeline", event.pipeline_hash.map(|hash| format!("{hash:016x}")));
}

fn barrier(facts: &mut Facts, barrier: &Barrier) {
    let list = |names: &[&str]| if names.is_empty() { "none".into() } else { names.join(", ") };
    let origin = barrier.by_driver.map(|driver| if driver { "driver" } else { "application" });
    let transitions = &barrier.layout_transitions;
    facts
        .add("reason", barrier.reason.clone())
        .add("origin", origin.map(str::to_owned))
        .line("waits for", barrier.waits.as_deref().map(list))
        .add("flushes", barrier.flushes.as_deref().map(list))
        .add("invalidates", barrier.invalidations.as_deref().map(list))
        .line(
            "layout transitions",
            if transitions.is_empty() { "none recorded".into() } else { list(transitions) },
        );
}

fn submission(facts: &mut Facts, event: &QueueEvent) {
    facts.add("frame", event.frame.to_string());
    let handle = (event.api_handle != 0).then(|| format!("{:#x}", event.api_handle));
    match event.kind {
        QueueEventKind::Submit => facts
            .add("command buffer", handle)
            .add("position in submission", event.position.to_string()),
        QueueEventKind::Signal | QueueEventKind::Wait => facts.add("semaphore", handle),
        _ => facts,
    }
    .break_line();
}
