//! Whole tasks in the Timing pane, at 80x24.

use std::process::Command;

use rgp_decoder::HwStage;
use rgp_decoder::testing::Scenario;
use rgp_decoder::testing::elf::Shader;

use crate::common::terminal::{ENTER, ESC, TAB, Terminal};
use crate::common::{DEMO, Folder, Row, corpus, run};
use crate::open;

fn hottest(arguments: &[&str]) -> Vec<Row> {
    run([&["top", "--csv"], arguments].concat()).csv()
}

fn percent(share: &str) -> String {
    format!("{:.1}%", share.parse::<f64>().unwrap())
}

/// Waits until the footer names an address.
fn wait_for_cursor(terminal: &mut Terminal, pc: &str) {
    terminal.wait_for_row(&["├ line", pc]);
}

#[test]
fn the_hottest_line_is_read_and_its_waves_are_exported_as_the_command_would() {
    let (folder, line) =
        (Folder::default(), &hottest(&[DEMO, "--shader", "Particles", "--metric", "frame"])[0]);
    let mut terminal = open(&[DEMO], &folder);
    terminal.press("g").wait_for("Block BB0");
    wait_for_cursor(terminal.press("H"), &line["pc"]);
    terminal.wait_for_row(&[
        "▶",
        &line["instruction"],
        &line["hits"],
        &percent(&line["share_percent"]),
    ]);

    let name = format!("scene-gfx1100-{}-waves.csv", line["shader"]);
    terminal.press("e").wait_for(&name);
    terminal.press(ENTER).wait_for("Wrote");
    let expected = run(["export", DEMO, "--shader", &line["shader"], "--wave", "all"]);
    assert_eq!(std::fs::read_to_string(folder.path(&name)).unwrap(), expected.text());
    terminal.quit();
}

#[test]
fn the_capture_is_never_exported_over() {
    let (folder, bytes) = (Folder::default(), std::fs::read(DEMO).unwrap());
    let capture = folder.file("a.rgp", &bytes);
    let mut terminal = open(&["a.rgp"], &folder);
    terminal.press("e./a.rgp\r").wait_for("capture");
    terminal.quit();
    assert!(std::fs::read(capture).unwrap() == bytes);
}

#[test]
#[ignore = "needs the corpus"]
fn a_hardware_capture_opens_on_its_hottest_wait() {
    let mut terminal = open(&[&corpus("radv/branch-cost.rgp")], &Folder::default());
    terminal.wait_for_row(&["▶", "s_waitcnt", "56.2%"]);
    // From its share of frame time to that of latency.
    terminal.press("m");
    terminal.wait_for_row(&["▶", "s_waitcnt", "56.6%"]);
    terminal.quit();
}

#[test]
fn flags_open_the_viewer_on_a_shader_an_event_a_wave_or_a_line() {
    let cold = hottest(&[DEMO, "-n", "40"]).pop().unwrap();
    let places: [(&[&str], &str); 4] = [
        (&["--shader", "bloom"], "· Bloom"),
        (&["--event", "8"], "waves, event 8"),
        (&["--wave", "12"], "wave 12 "),
        (&["--pc", &cold["pc"]], &cold["pc"]),
    ];
    for (flags, sign) in places {
        open(&[&["--demo"], flags].concat(), &Folder::default()).wait_for(sign);
    }
}

/// Why is this frame slow?
#[test]
fn the_slowest_pixel_shader_leads_to_the_texture_read_behind_its_wait() {
    let lines = hottest(&[DEMO, "--shader", "80e247ef", "--metric", "frame", "-n", "3"]);
    let mut terminal = open(&["--demo"], &Folder::default());
    terminal.wait_for_row(&["▶CS", "Particles", "21.0%"]);
    terminal.press("S").wait_for("Shaders: PS");
    terminal.wait_for_row(&["▶PS", "Lighting", "14.6%", "mixed", "49", "1,560"]);
    for (key, line) in ["H", TAB, TAB].into_iter().zip(&lines) {
        wait_for_cursor(terminal.press(key), &line["pc"]);
    }
    terminal.press("Hd").wait_for_row(&["▶+0x", "image_sample", "100%"]);
    terminal.quit();
}

/// What does this sequence cost undisturbed?
#[test]
fn an_alu_sequence_is_measured_without_the_waves_that_were_disturbed() {
    let code = "v_rcp_f32_e32 v1, v0; s_delay_alu instid0(TRANS32_DEP_1); v_mul_f32_e32 v2, v1, v1
        s_cbranch_execz done; v_sqrt_f32_e32 v2, v2; done: s_endpgm";
    let script = "draw ps=a; run ps valu +9 valu +2 taken; run ps valu +10 valu +2 taken
        run ps valu +300 valu +2 not-taken valu";
    let folder = Folder::default();
    folder.file(
        "a.rgp",
        Scenario::new("gfx1100").shader("a", HwStage::Ps, code).script(script).bytes(),
    );
    let id = &run(["shaders", &folder.path("a.rgp"), "--csv"]).csv()[0]["shader"];
    let mut terminal = open(&["a.rgp", "--shader", &id[..4]], &folder);

    terminal.press("G/v_rcp\rttt").wait_for("minimum cycles");
    terminal.wait_for_row(&["▶", "v_rcp_f32", " 9 "]);
    terminal.press("t").wait_for_row(&["▶", "v_rcp_f32", " 10 "]);
    terminal.wait_for_row(&["s_delay_alu", " ? "]);
    terminal.wait_for_row(&["v_sqrt_f32", " 1 "]);
    terminal.press("i").wait_for("latency        9     10    300    300");
    terminal.press(ESC).press("mm").wait_for_row(&["stall", "idle", "latency"]);
    terminal.press("mmmmVjj").wait_for("median: latency 12 ");
    terminal.wait_for("runs 3");
    terminal.quit();
}

/// Which load starves my inner loop?
#[test]
fn the_load_behind_a_loops_wait_is_named_with_its_distance() {
    let code = "s_load_b32 s4, s[0:1], 0x8; s_load_b32 s5, s[0:1], 0x4; s_waitcnt lgkmcnt(0)
        again: global_load_b32 v1, v0, s[2:3]; v_nop; s_waitcnt vmcnt(0); s_cbranch_scc1 again; s_endpgm";
    let script = "dispatch a; start cs; smem smem +31 imm
        vmem +7 valu +500 imm taken; vmem +7 valu +80 imm taken; vmem +7 valu +80 imm not-taken; end";
    let (folder, kernel) =
        (Folder::default(), Scenario::new("gfx1100").shader("a", HwStage::Cs, code));
    let files = [
        folder.file("0.rgp", kernel.clone().script("drain").bytes()),
        folder.file("1.rgp", kernel.script(script).bytes()),
    ];
    let waves = run(["summary", &files[0], &files[1], "--csv"])
        .csv()
        .into_iter()
        .map(|row| row["waves"].clone());
    assert_eq!(waves.collect::<Vec<_>>(), ["0", "1"]);

    let mut terminal = open(&["1.rgp"], &folder);
    terminal.press("Z").wait_for_row(&["BB1 ▸", "3 trips"]);
    terminal.press("Hd").wait_for_row(&["▶+0x14", "global_load_b32 v1", " 8 ", "100%"]);
    terminal.press(ENTER).wait_for("line 3 ");
    terminal.press(ESC).wait_for("Waits for");
    terminal.press(ESC).press(")").wait_for("trip 1 of 3");
    terminal.wait_for_row(&["▶", "s_waitcnt", " 500 "]);
    terminal.press(")").wait_for_row(&["▶", "s_waitcnt", " 80 "]);
    terminal.press("mmm").wait_for("uncovered 80");
    terminal.press(ESC).press("/lgkm\rd").wait_for("uncertain");
    terminal.wait_for_row(&["s_load_b32 s5", "~50.0%"]);
    terminal.quit();
}

/// What holds occupancy down?
#[test]
fn the_register_peak_and_the_spills_of_the_fullest_shader_are_found() {
    let full =
        "v_mov_b32_e32 v1, 0; scratch_store_b32 off, v1, off; global_load_b128 v[4:7], v0, s[0:1]
        s_waitcnt vmcnt(0); v_add3_u32 v4, v4, v5, v6; v_add_f32_e32 v4, v4, v7
        scratch_load_b32 v1, off, off; s_waitcnt vmcnt(0); v_add_f32_e32 v4, v4, v1; s_endpgm";
    let scenario = Scenario::new("gfx1100")
        .custom("lean", "v_nop; s_endpgm", |code| Shader::ps(code).vgprs(12))
        .custom("full", full, |code| Shader::cs(code).vgprs(100).scratch_bytes(16))
        .script("draw ps=lean; run ps valu +900 end; dispatch full; run cs valu vmem vmem +99 imm valu valu vmem +40 imm valu");
    let folder = Folder::default();
    let capture = folder.file("a.rgp", scenario.bytes());
    let mut terminal = open(&["a.rgp"], &folder);
    terminal.press("hh");
    terminal.press("ssssssg").wait_for("occup▴");
    terminal.press(ENTER).press("i").wait_for("≤100 used, 108 allocated");
    terminal.press("jjjj");
    for fact in
        ["wave size 64", "16 bytes a lane", "7 of 16 waves", "limiter   VGPRs", "4 VGPRs must go"]
    {
        terminal.wait_for(fact);
    }
    terminal.press("rH").wait_for("(the peak)");
    terminal.wait_for_row(&["▶", "global_load"]);
    terminal.press("*").wait_for("v[4:7] is marked");
    terminal.press("n").wait_for("line 4 ");
    terminal.press("r&scratch_\r").wait_until_gone("v_add");
    terminal.wait_for_row(&["scratch_store", "%"]);
    terminal.quit();

    let id = &run(["shaders", &capture, "--stage", "cs", "--csv"]).csv()[0]["shader"];
    run(["extract", &capture, "--shader", id, "-o", &folder.path("shader.elf")]).text();
    assert!(run(["disasm", &folder.path("shader.elf")]).text().contains("scratch_load_b32"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_kernels_source_stands_beside_its_isa() {
    let folder = Folder::default();
    folder.file("k.cl", "kernel void scale(global float *values) {\n    float first = values[1];\n    values[0] = first * 3.0f;\n}\n");
    let flags = "-target amdgcn-amd-amdhsa -mcpu=gfx1100 -nogpulib -O1 -g k.cl -o k.elf";
    assert!(
        Command::new("clang-22")
            .args(flags.split(' '))
            .current_dir(folder.root())
            .status()
            .unwrap()
            .success()
    );

    let mut terminal = open(&["k.elf", "--source-dir", "."], &folder);
    terminal.press("/mul_f32\r").wait_for_row(&["•3", "values[0] = first"]);
    terminal.wait_for("from k.cl:3");
    terminal.quit();
    open(&["k.elf"], &folder).press("o").wait_for("--source-dir");
}
