//! Frame time and passes, from the trace to the lines.

use std::sync::Arc;

use rgp_decoder::HwStage;
use rgp_decoder::testing::Scenario;

use super::idle::Gap;
use super::passes::{Pass, Scope};
use super::time;
use crate::analysis::waves::shaders::ShaderKey;
use crate::session::Session;

fn session(source: &str, script: &str) -> Session {
    let source = format!("{source}; s_endpgm");
    let scenario = Scenario::new("gfx1100").shader("a", HwStage::Cs, &source);
    Session::from_bytes(
        scenario
            .shader("b", HwStage::Cs, "s_mov_b32; s_endpgm")
            .script(&format!("{script}; drain"))
            .bytes(),
    )
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-6 * expected.max(1.0), "{found} is not {expected}");
}

/// Lines add up to shaders, shaders to passes, and passes with idle to the frame.
fn assert_adds_up(session: &Arc<Session>) {
    let frame = session.frame_time();
    let rows = session.shaders().iter().chain(session.unattributed());
    let mut shaders = 0.0;
    for row in rows {
        let cycles = session.shader_cycles(row.key, Scope::All);
        if row.totals.waves_counted > 0 {
            let lines = session.line_times(&row.totals.waves, 0..usize::MAX, Scope::All);
            assert_close(lines.total().cycles(), cycles);
        }
        shaders += cycles;
    }
    assert_close(shaders + frame.idle_cycles() as f64, frame.span.cycles() as f64);
    assert_eq!(session.gaps().iter().map(|gap| gap.cycles).sum::<u64>(), frame.idle_cycles());

    let of_pass = |pass: &Pass| {
        let narrowed = session.narrow(pass.clone());
        let rows = narrowed.shaders().iter().chain(narrowed.unattributed());
        let cycles: f64 = rows.map(|row| narrowed.shader_cycles(row.key, Scope::All)).sum();
        assert_close(cycles, time::total(narrowed.launched()));
        cycles
    };
    let passes: f64 = session.passes().all.iter().map(of_pass).sum();
    assert_close(passes + frame.event_cycles(None), shaders);
}

#[test]
fn the_demo_adds_up_and_a_dispatch_that_runs_alone_has_its_whole_duration() {
    let session = Session::demo();
    assert_adds_up(&session);
    assert_close(session.frame_time().event_cycles(Some(0)), 16_189.0);
    assert_eq!(session.frame_time().cycles(), Some(77_161));
    let describe = |gap: &Gap| gap.describe(&session.trace, session.passes());
    assert_eq!(
        session.gaps()[..3].iter().map(describe).collect::<Vec<_>>(),
        [
            "gap in Depth pre-pass, before event 2",
            "pipeline barrier in Post, before event 30",
            "pipeline barrier before Depth pre-pass (event 1)"
        ]
    );
}

#[test]
#[ignore = "needs the corpus"]
fn every_capture_of_the_corpus_adds_up() {
    let corpus = format!("{}/../shared/corpus", env!("CARGO_MANIFEST_DIR"));
    let folders = std::fs::read_dir(corpus).unwrap().flatten();
    let files = folders.flat_map(|folder| folder.path().read_dir()).flatten().flatten();
    let mut timed = 0;
    for path in files.map(|file| file.path()).filter(|it| it.extension() == Some("rgp".as_ref())) {
        let session = Arc::new(Session::from_bytes(std::fs::read(&path).unwrap()));
        println!("{}", path.display());
        assert_adds_up(&session);
        timed += usize::from(session.frame_time().cycles().is_some());
    }
    assert!(timed >= 50, "{timed}");
}

#[test]
fn waves_in_flight_share_a_cycle_whether_or_not_they_are_traced() {
    let script = "launch a; start queue slot=0 untraced; dispatch b; +99 start cs slot=1; salu
        +99 end; +100 end-untraced=0; +50 start cs; salu; +9 end";
    let session = session("v_nop", script);
    let frame = session.frame_time();
    assert_eq!((frame.cycles(), frame.idle_cycles()), (Some(360), 50));
    assert_eq!([0, 1].map(|event| frame.event_cycles(Some(event))), [250.0, 60.0]);
}

#[test]
fn a_busy_cycle_is_its_instructions_and_an_unused_one_is_shared_among_the_waves() {
    // The second wave issues its scalar instruction under the first one's vector work.
    let source = "v_rcp_f32 v0, v0; s_waitcnt vmcnt(0)";
    let script = "dispatch a; launch b; start cs slot=0; +0 kind=11; +0 start queue slot=1; +1 salu
        +43 end; slot=0; +20 imm; +0 end";
    let session = session(source, script);
    let lines = |name: usize| {
        let row = session.shaders().iter().find(|row| row.events == [name as u32]).unwrap();
        let times = session.line_times(&row.totals.waves, 0..usize::MAX, Scope::All);
        let total = times.total().cycles();
        times.iter().map(|(.., line)| line.cycles() / total).collect::<Vec<_>>()
    };
    // 4 cycles of arithmetic; then half of 40 unused cycles, and all of 20.
    assert_close(lines(0)[0], 4.0 / 44.0);
    assert_close(lines(0)[1], 40.0 / 44.0);
    assert_eq!(lines(1)[0], 0.0);
}

#[test]
fn launches_of_no_known_event_keep_their_share_in_a_row_of_their_own() {
    let session = session("v_nop", "start cs untraced; +100 end; dispatch a; run cs valu +99");
    assert_eq!(session.unattributed().map(|row| &*row.id), Some("unknown"));
    assert_eq!(session.shader_cycles(ShaderKey::UNATTRIBUTED, Scope::All), 100.0);
    assert!(session.frame_time().is_incomplete(Some(HwStage::Cs)));
    assert!(!session.frame_time().is_incomplete(Some(HwStage::Ps)));
}

fn passes(script: &str) -> Vec<(String, Vec<u32>)> {
    let session = session("v_nop", &script.replace("work", "dispatch a; run cs valu; drain"));
    session.passes().all.iter().map(|pass| (pass.name.clone(), pass.events.clone())).collect()
}

#[test]
fn passes_are_the_outermost_labels_below_any_that_encloses_every_event() {
    let script =
        "push Frame; push Shadow; work; pop; work; work; push Main; push Walls; work; pop; work
        pop; push Shadow; work; pop; pop";
    let expected = [("Shadow", vec![0, 5]), ("events 1-2", vec![1, 2]), ("Main", vec![3, 4])];
    assert_eq!(passes(script), expected.map(|(name, events)| (name.to_owned(), events)));
}

#[test]
fn without_labels_barriers_divide_the_passes() {
    let expected = [("events 0-1", vec![0, 1]), ("event 2", vec![2])];
    let found = passes("push Frame; work; work; marker 3 0; marker 4 0; work; pop");
    assert_eq!(found, expected.map(|(name, events)| (name.to_owned(), events)));
}

#[test]
fn a_narrowed_session_has_only_the_waves_of_its_pass() {
    let whole = Session::demo();
    let brick = whole.narrow(Pass::labelled(&whole.trace, "Brick").unwrap());
    assert_eq!(brick.pass().unwrap().events, [7, 9, 11]);
    assert_eq!(brick.breakdown().total.waves.len(), 23 + 31 + 17);
    let launched = brick.shaders().iter().map(|row| row.waves_launched.unwrap());
    assert_eq!(launched.sum::<u64>(), 737 + 1063 + 714);
    assert!(Pass::labelled(&whole.trace, "Bric").is_none());
}
