use ratatui::style::Color;
use rgp_decoder::HwStage;
use rgp_decoder::testing::Scenario;

use super::*;
use crate::tui::theme::Depth;

const VIEWS: [(&str, &str); 6] = [
    ("hot", "2"),
    ("wave", "3H"),
    ("events", "4"),
    ("occupancy", "5"),
    ("unresolved", "6"),
    ("capture", "7"),
];

/// The screen, and then a letter for each cell's style, with their key.
fn with_styles(harness: &Harness) -> String {
    let (buffer, mut styles) = (harness.buffer(), Vec::new());
    let mut letter = |x, y| {
        let cell = &buffer[(x, y)];
        let style = (cell.fg, cell.bg, cell.modifier);
        if cell.symbol() == " " && cell.bg == Color::Reset {
            return ' ';
        }
        let known = styles.iter().position(|&known| known == style).unwrap_or(styles.len());
        styles.extend((known == styles.len()).then_some(style));
        char::from(b'a' + known as u8)
    };
    let mut text = harness.screen();
    for y in 0..buffer.area.height {
        text += (0..buffer.area.width).map(|x| letter(x, y)).collect::<String>().trim_end();
        text.push('\n');
    }
    for (letter, (ink, paper, modifier)) in ('a'..).zip(styles) {
        text += &format!("{letter}: {ink} on {paper}, {modifier:?}\n");
    }
    text
}

#[test]
fn in_colour_at_80x24() {
    for (name, keys) in VIEWS {
        insta::assert_snapshot!(format!("{name}-80x24"), with_styles(&demo(keys)));
    }
}

#[test]
fn in_ascii_without_colour() {
    for (name, keys) in VIEWS {
        let harness = demo(keys).themed(Depth::NoColour, true);
        let is_plain =
            |cell: &ratatui::buffer::Cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset);
        assert!(
            harness.buffer().content.iter().all(is_plain) && harness.screen().is_ascii(),
            "{name}"
        );
        insta::assert_snapshot!(format!("{name}-plain"), harness.screen());
    }
}

#[test]
fn at_200x60() {
    for (name, keys) in VIEWS {
        insta::assert_snapshot!(
            format!("{name}-200x60"),
            demo("").resize(200, 60).press(keys).screen()
        );
    }
}

#[test]
fn without_a_trace_every_view_says_why() {
    let mut harness = Harness::new(traceless(), 80, 24);
    for (_, keys) in VIEWS {
        harness.press(keys).row_with("thread trace");
    }
}

#[test]
fn a_barrier_shows_what_was_not_recorded_as_unknown() {
    let harness = demo("4/barrier<Enter>");
    assert!(harness.row_with("waits for").contains("waits for unknown"), "{}", harness.screen());
    harness.row_with("origin");
}

#[test]
fn the_events_at_the_cursor_follow_a_resize_at_once() {
    for event in [7, 12, 21, 28] {
        let mut harness = demo(&format!(":event {event}<Enter>5"));
        let first = harness.resize(230, 60).screen();
        assert_eq!(harness.resize(230, 60).screen(), first);
    }
}

#[test]
fn a_dispatch_shows_its_dimensions() {
    let [x, y, z] = Session::demo().trace.events[28].dimensions.unwrap();
    demo(">4}").row_with(&format!("dimensions {x} × {y} × {z}"));
}

#[test]
fn damage_is_listed_with_its_place() {
    let mut harness = Harness::new(damaged(), 80, 24);
    harness.press("7l").row_with("[Warnings");
    harness.row_with("offset");
    assert!(!harness.press("6").screen().contains("Nothing is unresolved"));
}

#[test]
#[ignore = "needs the corpus"]
fn a_real_capture_shows_its_counters_and_queue_events() {
    let mut harness = Harness::new(Session::corpus("radv/four-wave"), 80, 24);
    harness.press("4").row_with("queue submit");
    harness.press("5").row_with("counter 1 of");
    harness.press("c").row_with("counter 2 of");
}

#[test]
fn without_timing_events_and_occupancy_still_show() {
    let scenario = Scenario::new("gfx1100").shader("a", HwStage::Cs, "v_nop; s_endpgm");
    let bytes = scenario.script("launch a; start queue untraced; +500 end").bytes();
    let mut harness = Harness::new(Session::from_bytes(bytes.to_vec()), 80, 24);
    assert!(harness.press("4").row_with("waves 0 traced of 1").contains("duration 500"));
    harness.press("5").row_with("1 launched");
    for key in ["2", "3", "6"] {
        harness.press(key).row_with("no wave ran on the traced SIMD");
    }
}

#[test]
fn events_show_their_draws_and_mark_a_split_that_binning_may_have_changed() {
    let script = "push Walls; draw ps=a gs=b draws=3; draw; draw indirect=0; pop
                  run gs salu; pass gs; run gs salu; run ps valu; pass ps; run ps valu; drain
                  marker 0x102 0 0";
    let scenario = Scenario::new("gfx1100").shader("a", HwStage::Ps, "v_nop; s_endpgm");
    let scenario = scenario.shader("b", HwStage::Gs, "s_mov_b32; s_endpgm").script(script);
    let mut harness = Harness::new(Session::from_bytes(scenario.bytes()), 80, 24);
    harness.press("4");
    insta::assert_snapshot!("events-mixed-80x24", harness.screen());
    harness.press("G");
    assert!(harness.screen().contains("The GPU skipped this call"), "{}", harness.screen());
}
