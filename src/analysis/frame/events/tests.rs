use rgp_decoder::HwStage;
use rgp_decoder::testing::Scenario;

use super::*;
use crate::session::Session;

#[test]
fn duration_and_work_equal_a_count_cycle_by_cycle() {
    let session = Session::demo();
    let mut busy = vec![std::collections::BTreeSet::new(); session.trace.events.len()];
    for (stream, index) in session.trace.streams.iter().zip(0..) {
        let time = |cycle| session.clock().time(index, cycle);
        for launch in stream.launches() {
            let cycles = &mut busy[launch.event().unwrap() as usize];
            cycles.insert((time(launch.start()), time(launch.end().unwrap())));
        }
    }
    assert_eq!(busy.len(), 31);
    for (node, waves) in session.events().events().zip(busy) {
        let mut running = vec![false; session.clock().frame().end as usize];
        waves.into_iter().for_each(|(start, end)| running[start as usize..end as usize].fill(true));
        let (first, last) = (running.iter().position(|&is| is), running.iter().rposition(|&is| is));
        let work = running.iter().filter(|&&is| is).count() as u64;
        assert_eq!(
            node.figures.duration(),
            first.zip(last).map(|(first, last)| (last + 1 - first) as u64)
        );
        assert_eq!(node.figures.work.unwrap_or(0), work);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn lost_data_never_lengthens_an_event() {
    let (whole, lossy) = (Session::demo(), Session::corpus("modelled/scene-gfx1100-lossy"));
    for (number, (whole, lossy)) in whole.events().events().zip(lossy.events().events()).enumerate()
    {
        let [whole, lossy] = [whole, lossy].map(|node| node.figures);
        let excess = lossy.duration().unwrap() as i64 - whole.duration().unwrap() as i64;
        // Each engine's offset is rounded to a cycle.
        assert!(excess <= 2 && (lossy.at_least || excess >= -2), "event {number}: {excess}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn on_a_real_clock_no_event_is_shorter_than_one_of_its_waves() {
    for name in ["radv/four-wave", "radv/branch-cost", "radv/data-deps", "tinygrad/gfx1100-joined"]
    {
        let session = Session::corpus(name);
        for wave in &session.trace.waves {
            let event = session.events().events().nth(wave.event.unwrap() as usize).unwrap();
            assert!(
                event.figures.duration() >= wave.lifetime(),
                "{name}: {event:?}, {:?}",
                wave.lifetime()
            );
        }
    }
}

fn figures(script: &str) -> Figures {
    let scenario = Scenario::new("gfx1100").shader("a", HwStage::Cs, "v_nop; s_endpgm");
    let session = Session::from_bytes(scenario.script(script).bytes().to_vec());
    session.events().events().next().unwrap().figures
}

#[test]
fn work_leaves_out_the_pause_between_two_waves() {
    let figures =
        figures("launch a; start queue; valu; +9 end; +100 start queue untraced; +20 end");
    assert_eq!((figures.duration(), figures.work, figures.at_least), (Some(130), Some(30), false));
    assert_eq!((figures.waves_traced, figures.waves_launched), (1, Some(2)));
}

#[test]
fn a_wave_whose_end_was_lost_does_not_take_the_next_one_in_its_slot() {
    let script = "launch a; start queue; valu; mute; end; lose; +900 launch a; run queue valu";
    assert_eq!((figures(script).at_least, figures(script).duration()), (true, Some(0)));
}

#[test]
fn a_label_encloses_its_events_and_sums_their_waves() {
    let session = Session::demo();
    let (trace, nodes) = (&session.trace, &session.events().nodes);
    let numbers = nodes.iter().filter_map(|node| node.item.number());
    assert!(numbers.eq(0..31));
    assert!(!trace.labels.is_empty());
    for (index, node) in nodes.iter().enumerate() {
        let Item::Label(label) = node.item else { continue };
        let is_inside = |event: &Event| {
            std::iter::successors(event.label, |id| trace.labels[id.index()].parent)
                .any(|id| id.index() == label)
        };
        let inside =
            nodes[index..node.end].iter().filter(|node| matches!(node.item, Item::Event(_)));
        assert_eq!(
            inside.clone().count(),
            trace.events.iter().filter(|event| is_inside(event)).count()
        );
        assert_eq!(
            node.figures.waves_traced,
            inside.clone().map(|node| node.figures.waves_traced).sum::<u64>()
        );
        assert_eq!(
            node.figures.span,
            inside.filter_map(|node| node.figures.span).reduce(Span::join)
        );
    }
}
