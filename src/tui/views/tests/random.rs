use std::sync::Arc;

use super::*;
use crate::tui::action::Direction;
use crate::tui::theme::Depth;

/// Every key but `q` and the two that write a file.
const KEYS: &str = "1234567123456723456HHdimtrouS<>{}[]()fVjjjkkgGhhll nN*ssIzZ++-0cwyM?";
const NAMED: [&str; 9] = [
    "<Enter>",
    "<Enter>",
    "<Enter>",
    "<Esc>",
    "<Esc>",
    "<Tab>",
    "<BackTab>",
    "<PageUp>",
    "<PageDown>",
];
const PROMPTS: [&str; 11] = [
    "/v_<Enter>",
    "/影<Enter>",
    "&s_<Enter>",
    "&nothing<Enter>",
    "&<Enter>",
    "&<Enter>",
    ":sort share<Enter>",
    ":waves p95..<Enter>",
    ":event 5<Enter>",
    "e<Esc>",
    "E<Esc>",
];

fn survive(session: impl Into<Arc<Session>>, steps: usize, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut harness = Harness::new(session, 80, 24).themed(Depth::Ansi16, seed.is_multiple_of(2));
    for _ in 0..steps {
        let (x, y) = (random.u16(..90), random.u16(..30));
        match random.u8(..100) {
            0 => harness.resize(random.u16(..230), random.u16(..70)),
            1..5 => harness.resize(random.u16(38..90), random.u16(10..26)),
            5..9 => harness.click(x, y),
            9..11 => harness.scroll(
                x,
                y,
                if random.bool() { Direction::Next } else { Direction::Previous },
            ),
            11..15 => harness.press(random.choice(PROMPTS).unwrap()),
            15..33 => harness.press(random.choice(NAMED).unwrap()),
            _ => harness.press(&KEYS[random.usize(..KEYS.len())..][..1]),
        };
    }
    assert!(harness.resize(80, 24).press("<Esc>2").screen().contains("[2 Hot]"));
}

#[test]
fn random_keys_on_a_full_capture() {
    survive(Session::demo(), 4000, 1);
}

#[test]
fn random_keys_on_a_damaged_capture() {
    let session = damaged();
    assert!(!session.warnings().is_empty() && !session.trace.waves.is_empty());
    survive(session, 3000, 2);
}

#[test]
fn random_keys_on_a_traceless_capture() {
    let session = traceless();
    assert!(session.trace.waves.is_empty());
    survive(session, 2000, 3);
}

#[test]
fn random_keys_on_a_bare_code_object() {
    survive(Session::from_bytes(Session::demo().program.objects()[0].elf.to_vec()), 1000, 4);
}

#[test]
#[ignore = "needs the corpus"]
fn random_keys_on_real_captures() {
    let names = [
        "radv/four-wave",
        "tinygrad/gfx1100-joined",
        "tinygrad/gfx950-gemm",
        "modelled/scene-gfx1100-lossy",
    ];
    for (name, seed) in names.into_iter().zip(5..) {
        survive(Session::corpus(name), 400, seed);
    }
}
