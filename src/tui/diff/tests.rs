use rgp_decoder::testing::Scenario;
use rgp_decoder::testing::elf::Shader;
use rgp_decoder::{ApiStage, HwStage};

use super::*;
use crate::tui::harness::Harness;
use crate::tui::shell::Effect;

/// A modelled frame. The capture after loads earlier, renames a register, has one more instruction
/// and fewer VGPRs, and has a shader that the one before lacks.
fn capture(is_after: bool) -> Arc<Session> {
    let (load, work) = (
        "image_sample v[4:7], v[0:1], s[8:15], s[16:19] dmask:0xf dim:SQ_RSRC_IMG_2D",
        "v_mul_f32 v2, v2, v9; v_rcp_f32 v3, v2",
    );
    let (body, tokens, wait, vgprs) = match is_after {
        false => (
            format!("{work}; {load}; s_waitcnt vmcnt(0); v_add_f32 v8, v4, v3"),
            "valu valu +4 vmem",
            400,
            120,
        ),
        true => (
            format!("{load}; {work}; s_waitcnt vmcnt(0); v_add_f32 v1, v4, v3; s_nop 0"),
            "vmem +4 valu valu",
            250,
            96,
        ),
    };
    let source = format!("s_mov_b32 s0, 3; top: {body}; s_cbranch_scc1 top; exp; s_endpgm");
    let mut script = "push Lighting; draw ps=lit;".to_owned();
    for wave in 0..12 + usize::from(is_after) {
        let trip = format!(
            "{tokens} +{} imm valu {}",
            wait + 10 * wave,
            if is_after { "imm" } else { "" }
        );
        script += &format!("run ps salu {trip} taken {trip} not-taken export;");
    }
    script += "drain; pop; push Sky; draw ps=sky; run ps valu; drain; pop;";
    let mut scenario = Scenario::new("gfx1100")
        .custom("lit", &source, |code| Shader::new(HwStage::Ps, &[ApiStage::Ps], code).vgprs(vgprs))
        .shader("sky", HwStage::Ps, "v_mov_b32 v0, 1; s_endpgm");
    if is_after {
        scenario = scenario.shader("bloom", HwStage::Cs, "s_mov_b32 s0, 0; s_endpgm");
        script += "push Bloom; dispatch bloom; run cs salu";
    }
    let mut session = Session::from_bytes(scenario.script(&script).bytes());
    session.name = if is_after { "after.rgp" } else { "before.rgp" }.into();
    session.into()
}

fn compare(sessions: [Arc<Session>; 2], width: u16, height: u16) -> Harness {
    let mut cx = Harness::context(Arc::clone(&sessions[AFTER]));
    cx.selection.metric = Metric::Latency;
    cx.selection.statistic = Statistic::PerWave;
    Harness::around(shell(cx, Comparison::new(sessions, None, |_| true).unwrap()), width, height)
}

fn patched(width: u16, height: u16) -> Harness {
    compare([false, true].map(capture), width, height)
}

fn words(row: String) -> String {
    row.split([' ', '│', '▶', '█']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

#[test]
fn screens() {
    for (width, height) in [(80, 24), (160, 45)] {
        let mut viewer = patched(width, height);
        insta::assert_snapshot!(format!("pairs-{width}"), viewer.screen());
        insta::assert_snapshot!(format!("lines-{width}"), viewer.press("<Enter>").screen());
        insta::assert_snapshot!(format!("range-{width}"), viewer.press("tttVkkk").screen());
    }
}

#[test]
fn it_opens_on_the_largest_change_and_tab_visits_the_next() {
    let mut viewer = patched(80, 24);
    assert!(viewer.row_with("▶").contains("Lighting"));
    assert!(viewer.press("<Enter>").row_with("▶").contains("s_waitcnt"));
    let second = viewer.press("<Tab>").row_with("▶");
    assert!(!second.contains("s_waitcnt"));
    assert_eq!(viewer.press("gH<Tab>").row_with("▶"), second);
    assert!(viewer.press("<BackTab>m").row_with("▶").contains("s_waitcnt"));
    assert!(viewer.press("mmmH").row_with("▶").contains("image_sample"));
    assert!(viewer.press("<Esc>").row_with("▶").contains("Lighting"));
}

#[test]
fn a_range_is_copied_with_its_totals_and_both_samples() {
    let mut viewer = patched(80, 24);
    viewer.press("<Enter>tttVjjy");
    let copied: Vec<_> =
        viewer.clipboard().unwrap().lines().map(|line| words(line.into())).collect();
    insta::assert_snapshot!("excerpt", copied.join("\n"));
    assert!(viewer.press("<Esc>").row_with("▶").contains("s_nop"), "Esc ends only the range");
}

#[test]
fn a_capture_against_itself_has_no_change() {
    let mut viewer = compare([Session::demo(), Session::demo()], 80, 24);
    viewer.row_with("steady: 0 per wave (0.0%)");
    viewer.press("<Enter>").row_with("same code");
    viewer.press("<Tab>").row_with("No line has changed");
}

#[test]
fn a_shader_that_one_side_lacks_is_flagged_and_can_be_opened() {
    let mut viewer = patched(80, 24);
    assert!(viewer.press("/Bloom<Enter>").row_with("▶").contains("added"));
    viewer.press("<Enter>").row_with("2 added");
    viewer.row_with("before        not there");
}

/// Four passes of one draw each. Only "Fog" depends on `wait`.
fn passes(wait: u32) -> Arc<Session> {
    let (mut scenario, mut script) = (Scenario::new("gfx1100"), String::new());
    for (number, name) in ["Sky", "Fog", "Rain", "Text"].into_iter().enumerate() {
        scenario = scenario.shader(name, HwStage::Ps, &format!("s_mov_b32 s0, {number}; s_endpgm"));
        let waves = format!("start ps; salu; +{} end;", if name == "Fog" { wait } else { 100 });
        script += &format!("push {name}; draw ps={name}; {} drain; pop;", waves.repeat(10));
    }
    Session::from_bytes(scenario.script(&script).bytes()).into()
}

#[test]
fn it_leads_with_elapsed_time_and_folds_what_did_not_change() {
    let mut viewer = compare([passes(100), passes(50)], 80, 24);
    assert!(viewer.row_with("frame").contains("-500") && viewer.row_with("▸ Fog").contains("-500"));
    viewer.row_with("▸ 3 unchanged passes");
    assert!(!viewer.screen().contains("Rain") && viewer.row_with("▶").contains("faster"));
    let copied = viewer.press("y").clipboard().unwrap().to_owned();
    assert!(copied.contains("Rain") && !copied.contains("unchanged"), "{copied}");

    assert!(viewer.press("j").row_with("▶").contains("3 unchanged"));
    viewer.press("<Enter>").row_with("Rain");
    assert!(viewer.press("zk<Enter>>").row_with("PS · ").contains("Sky"));
    assert!(viewer.press("<").row_with("PS · ").contains("Fog"));
    assert!(viewer.press("<Esc>kkzj").row_with("▶").contains("#1 Draw"));
}

#[test]
fn enter_asks_for_a_side_only_if_both_have_the_line() {
    let side = |viewer: &mut Harness| match viewer.effects.pop() {
        Some(Effect::Exit(Exit::Compared(side))) => Some(side.index),
        _ => None,
    };
    let mut viewer = patched(80, 24);
    viewer.press("<Enter><Enter>").row_with("▶after   after.rgp");
    assert_eq!(side(viewer.press("<Esc>")), None);
    assert_eq!(side(viewer.press("<Enter>k<Enter>")), Some(BEFORE));
    assert_eq!(side(viewer.press("/s_nop<Enter><Enter>")), Some(AFTER));
}

#[test]
fn a_change_that_rounds_to_nothing_has_no_sign() {
    use crate::tui::table::Value;
    for value in [Value::Cycles(-0.04), Value::Cycles(0.04), Value::Share(-0.0004)] {
        let shown = pairs::signed(Some(value)).show(Default::default(), 9);
        assert!(shown.starts_with('0'), "{shown}");
    }
}

#[test]
fn random_keys_and_sizes_cause_no_panic() {
    let keys = "j k g G h l H < > z Z s I S t m u w V y n <Tab> <BackTab> <Enter> <Esc> /v_<Enter> &s_<Enter> &<Enter>";
    let keys: Vec<_> = keys.split(' ').collect();
    let mut random = fastrand::Rng::with_seed(8);
    let empty = Arc::new(Session::empty("empty.rgp".into()));
    let folded = compare([passes(100), passes(50)], 80, 24);
    for mut viewer in [patched(80, 24), folded, compare([capture(false), empty], 80, 24)] {
        for step in 0..1000 {
            viewer.press(random.choice(&keys).unwrap());
            if step % 20 == 0 {
                viewer.resize(random.u16(30..130), random.u16(8..30));
                viewer.click(random.u16(..80), random.u16(..24));
            }
        }
        viewer.resize(80, 24).row_with(".rgp →");
    }
}
