use rgp_decoder::code::Line;

use super::*;
use crate::analysis::decoding::unresolved::{Stop, Unresolved};
use crate::analysis::lines::Metric;
use crate::analysis::lines::hot::Wanted;
use crate::tui::naming;

/// Enter must put Timing's cursor on `line`, folded or not, and Esc must bring the screen back.
#[track_caller]
fn enter_lands_on(harness: &mut Harness, line: Line) {
    let text = naming::instruction(&harness.cx().session, line).unwrap();
    let before = harness.screen();
    harness.press("<Enter>").row_with("[1 Timing]");
    assert_eq!(harness.cx().selection.line, Some(line));
    let row = cursor_row(harness);
    let start = &text[..text.len().min(12)];
    assert!(row.replace("s_cb…", "s_cbranch_").contains(start), "{text}:\n{}", harness.screen());
    assert_eq!(harness.press("<Esc>").screen(), before);
}

#[test]
fn from_hot() {
    let session = Session::demo();
    let lines = session.hot_lines(
        &session.breakdown().total.waves,
        Wanted::all(Metric::Frame),
        Default::default(),
    );
    for start in ["2", "Z2"] {
        let mut harness = demo(start);
        for line in &lines[..12] {
            enter_lands_on(&mut harness, line.line(&session.program));
            harness.press("j");
        }
        enter_lands_on(harness.press("G"), lines.last().unwrap().line(&session.program));
    }
}

#[test]
fn from_a_wave_to_its_first_last_and_longest_records() {
    let session = Session::demo();
    let wave = &session.trace.waves[session.waves_of(session.shaders()[0].key)[3] as usize];
    let number = session.waves_of(session.shaders()[0].key)[3];
    let records: Vec<_> = session.trace.records(wave).iter().collect();
    let longest = records.iter().rev().max_by_key(|record| record.latency).unwrap();
    for fold in ["", "Z"] {
        let mut harness = demo(&format!(":wave {number}<Enter>{fold}3"));
        harness.row_with(&format!("Wave {number} "));
        enter_lands_on(harness.press("g"), records[0].line);
        enter_lands_on(harness.press("G"), records.last().unwrap().line);
        enter_lands_on(harness.press("H"), longest.line);
        harness.press("1");
        assert_eq!(
            (harness.cx().selection.line, harness.cx().selection.wave()),
            (Some(longest.line), Some(number))
        );
    }
}

#[test]
fn from_a_prolog_to_the_first_line_after_it() {
    let session = Session::demo();
    let wave = &session.trace.waves[Unresolved::new(&session.trace).total.waves[0] as usize];
    let first = session.program.line(wave.shader.unwrap(), 0);
    enter_lands_on(&mut demo("6<Enter>"), first);
    enter_lands_on(&mut demo("Z6<Enter>"), first);
}

/// The demo, with one instruction of its costliest shader changed.
fn stale_demo() -> Vec<u8> {
    let session = Session::from_bytes(DEMO.to_vec());
    let lighting = &Session::demo().shaders()[0].clone();
    let code = session.program.function(lighting.key.function().unwrap()).code().to_vec();
    let listing = session.program.listing(lighting.key.function().unwrap());
    // A vector instruction becomes a scalar one, which cannot emit the token that arrives.
    let is_short_valu =
        |i: &rgp_decoder::isa::Instruction| i.size() == 4 && i.mnemonic() == Some("v_mul_f32");
    let offset =
        listing.offset(listing.instructions().iter().position(is_short_valu).unwrap()) as usize;
    let mut bytes = DEMO.to_vec();
    let at = bytes.windows(code.len()).position(|window| window == code).unwrap() + offset;
    bytes[at..at + 4].copy_from_slice(&0xbe80_0001_u32.to_le_bytes());
    bytes
}

#[test]
fn from_a_repair_to_its_line() {
    let session = Session::from_bytes(stale_demo());
    let line = session.trace.waves.iter().find_map(|wave| wave.repairs.first()).unwrap().line;
    let repaired = session.trace.waves.iter().filter(|wave| !wave.repairs.is_empty()).count();
    let mut harness = Harness::new(session, 80, 24);
    harness.row_with("Warning: Lighting: shader");
    let row = cursor_row(harness.press("6/Repaired<Enter>"));
    assert!(row.contains("Repaired waves") && row.contains(&format!(" {repaired} ")), "{row}");
    assert!(harness.press("<Enter>").row_with("replaced token of").contains("s_mov_b32 s0, s1"));
    enter_lands_on(&mut harness, line);
}

#[test]
fn views_6_and_7_list_a_learned_rule_with_its_waves() {
    let waves = format!("run ps {};", "salu valu ".repeat(4)).repeat(3);
    let scenario = rgp_decoder::testing::Scenario::new("gfx1100")
        .shader(
            "a",
            rgp_decoder::HwStage::Ps,
            &("s_mov_b32; s_clause; v_nop; ".repeat(4) + "s_endpgm"),
        )
        .script(&format!("draw ps=a; {waves}"));
    let mut harness = Harness::new(Session::from_bytes(scenario.bytes()), 160, 45);
    harness.row_with("Note: learned 1 rule");
    assert!(harness.press("6").row_with("s_clause emits no token").contains(" 3 "));
    assert!(harness.press("7").row_with("s_clause emits no token").contains(" 3 "));
}

#[test]
fn from_a_mismatch_to_the_last_good_line() {
    let strict = crate::patches::Patches::load(&[], true).unwrap().strict_if(true);
    let session = Session::with_patches(stale_demo(), strict);
    let wave = Unresolved::new(&session.trace).by_cause[0].1.waves[0];
    let stop = Stop::of(&session.trace, &session.trace.waves[wave as usize]).unwrap();
    let mut harness = Harness::new(session, 80, 24);
    assert!(cursor_row(harness.press("6")).contains("mismatch"));
    assert!(harness.press("<Enter>").row_with("stopped at").contains("s_mov_b32 s0, s1"));
    assert!(harness.row_with("arrived").contains(&stop.arrived));
    assert!(harness.row_with("stream offset").contains(&format!("{:#x}", stop.offset.unwrap())));
    enter_lands_on(&mut harness, stop.last_good.unwrap());
}

#[test]
fn with_no_wave_chosen_the_slowest_opens_and_the_selection_stays() {
    let session = Session::demo();
    let waves = session.waves_of(session.shaders()[0].key).iter().rev();
    let slowest = waves.max_by_key(|&&wave| session.trace.waves[wave as usize].lifetime()).unwrap();
    let mut harness = demo(">3");
    harness.row_with(&format!("Wave {slowest} "));
    assert_eq!(harness.cx().selection.wave(), None);
    assert!(!harness.press("]").screen().contains(&format!("Wave {slowest} ")));
    harness.press("[").row_with(&format!("Wave {slowest} "));
}

#[test]
fn a_neighbour_opens_and_esc_returns() {
    let mut harness = demo("3Hdj");
    let (before, row) = (harness.screen(), cursor_row(&harness));
    let number = row.split(|c: char| !c.is_ascii_digit()).find(|word| !word.is_empty()).unwrap();
    harness.press("<Enter>").row_with(&format!("Wave {number} "));
    assert_eq!(harness.press("<Esc>").screen(), before);
}

#[test]
fn events_and_occupancy_share_the_event_with_timing() {
    let mut harness = demo(">4");
    assert!(cursor_row(&harness).contains("27"));
    harness.press("{{5");
    assert_eq!(harness.cx().selection.event(), Some(25));
    assert!(cursor_row(&harness).contains("25"));
    harness.press("}<Enter>").row_with("[1 Timing]");
    assert_eq!(harness.cx().selection.event(), Some(26));
    harness.press("4").row_with("Event 26");
}
