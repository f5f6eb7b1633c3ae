//! A capture with no timing opens, and says why and what to change.

use rgp_decoder::testing::Scenario;
use rgp_decoder::testing::container::Rdf;
use rgp_decoder::testing::elf::{Elf, Shader};
use rgp_decoder::{HwStage, Target};

use crate::common::{Folder, run, run_with_input};

/// How each message starts, and its advice.
const MESSAGES: [[&str; 2]; 5] = [
    ["instruction timing was off", "RADV_THREAD_TRACE_INSTRUCTION_TIMING=true"],
    ["no wave ran on the traced SIMD", "a larger draw or dispatch"],
    ["the code was not recorded", "RADV_DEBUG=noeso"],
    ["the GPU is not supported", "gfx9 to gfx12"],
    ["this is another kind of RDF file", "open the .rgp file of a profile"],
];

fn scenario(script: &str) -> Scenario {
    Scenario::new("gfx1100")
        .shader("a", HwStage::Cs, "v_nop; s_endpgm")
        .script(&format!("{script}; drain"))
}

/// Also checks that the code is listed, and how many events and launches there still are.
fn check(capture: &[u8], expected: usize, events: usize) {
    let shaders = run_with_input(["shaders", "-", "--csv"], capture);
    assert!(
        shaders.csv().iter().any(|row| !row["code_bytes"].is_empty() && row["latency"].is_empty())
    );
    let summary = run_with_input(["summary", "-", "--json"], capture).json();
    for text in [&shaders.stderr, summary["no_timing"].as_str().unwrap()] {
        for (index, [cause, advice]) in MESSAGES.into_iter().enumerate() {
            assert_eq!(text.contains(cause) && text.contains(advice), index == expected, "{text}");
        }
    }
    let listed = run_with_input(["events", "-", "--csv"], capture).csv();
    assert_eq!(listed.len(), events);
    assert!(
        listed.iter().all(|row| row["waves_launched"] == "1" && !row["duration"].is_empty()),
        "{listed:?}"
    );
}

#[test]
fn instruction_timing_was_off() {
    let scenario = scenario("dispatch a; start cs; +100 end");
    check(&scenario.bytes(), 0, 1);
    check(&scenario.builder().rdf(Rdf::PLAIN), 0, 1);
}

#[test]
fn no_wave_ran_on_the_traced_simd() {
    check(&scenario("dispatch a; start cs untraced; +100 end").bytes(), 1, 1);
}

/// As Radeon Developer Panel writes it: of two shader engines, only the first is timed.
fn panel_capture(first_engine: &str) -> Vec<u8> {
    let builder = scenario(first_engine).script("dispatch a; start cs; +100 end; drain").builder();
    builder.edit(|capture| capture.streams[1].instruction_timing = Some(false)).rdf(Rdf::PLAIN)
}

#[test]
fn the_summary_says_how_many_engines_were_timed() {
    let capture = panel_capture("dispatch a; run cs valu");
    let text = run_with_input(["summary", "-"], &capture).text().to_owned();
    assert!(text.contains("one SIMD in 1 of 2 shader engines"), "{text}");
    assert!(text.contains("RDP_INST_TRACE_SE_MASK=all"), "{text}");
    let summary = run_with_input(["summary", "-", "--json"], &capture).json();
    assert_eq!([&summary["shader_engines_timed"], &summary["shader_engines"]], [1, 2]);

    // A B00P file does not say, and an engine whose SIMD had no wave cannot show it.
    let idle = scenario("dispatch a; run cs valu").script("dispatch a; drain").bytes();
    assert!(run_with_input(["summary", "-"], &idle).text().contains("at least 1 of 2"));
}

#[test]
fn waves_on_an_engine_that_the_panel_did_not_time_do_not_mean_that_timing_was_off() {
    let capture = panel_capture("dispatch a; start cs untraced; +100 end");
    let shaders = run_with_input(["shaders", "-"], &capture);
    shaders.says(0, "no wave ran on the traced SIMD").says(0, "RDP_INST_TRACE_SE_MASK=all");
}

#[test]
fn the_code_was_not_recorded() {
    let capture = scenario("dispatch 0x7700000; run cs salu salu vmem").bytes();
    check(&capture, 2, 1);
    let records = run_with_input(["export", "-"], &capture).csv();
    let first = ["shader", "pc", "category", "status"].map(|column| &*records[0][column]);
    assert_eq!(first, ["unknown-cs", "", "salu", "no-code"]);
}

#[test]
fn the_gpu_is_not_supported() {
    for generation in ["gfx8", "gfx13"] {
        let capture = scenario("dispatch a; run cs valu").builder().unsupported_gpu(generation);
        check(&capture.rdf(Rdf::PLAIN), 3, 0);
    }
}

#[test]
fn an_elf_for_an_unsupported_gpu_opens_and_says_so() {
    const MACHINE: usize = 48;
    let target = Target::from_name("gfx1201").unwrap();
    let mut elf = Elf::hsa(target).with(Shader::kernel("k", &[0; 4])).build();
    for (machine, name) in [(0x49, "(gfx1250)"), (0x2a, "(gfx8)"), (0xf0, "(machine 0xf0)")] {
        elf[MACHINE] = machine;
        let summary = run_with_input(["summary", "-", "--json"], &elf);
        let why = summary.says(0, name).json()["no_timing"].to_string();
        assert!(why.contains("the GPU is not supported"), "{why}");
        run_with_input(["shaders", "-"], &elf).says(0, name);
        run_with_input(["disasm", "-"], &elf).says(1, "llvm-objdump");
    }
}

#[test]
fn the_file_is_another_kind_of_rdf() {
    let code_alone = Scenario::new("gfx1100").shader("a", HwStage::Cs, "s_endpgm").builder();
    check(&code_alone.rdf(Rdf::ZSTD), 4, 0);
}

#[test]
fn a_wave_that_never_ends_has_unknown_figures_and_no_zeros() {
    let capture = scenario("dispatch a; start cs; valu").bytes();
    let first = |command| {
        let run = run_with_input([command, "-", "--csv"], &capture);
        run.says(0, "every traced wave is cut off").csv().remove(0)
    };
    let (wave, shader) = (first("waves"), first("shaders"));
    assert_eq!(["verdict", "lifetime", "latency"].map(|c| &*wave[c]), ["truncated", "", ""]);
    assert_eq!(["waves", "waves_counted", "stall"].map(|c| &*shader[c]), ["1", "0", ""]);
    assert_eq!(run_with_input(["export", "-"], &capture).csv()[0]["latency"], "");
}

#[test]
fn a_list_of_captures_gives_the_whole_cause_without_its_advice() {
    let folder = Folder::default();
    let file = folder.file("cut.rgp", scenario("dispatch a; start cs; valu").bytes());
    let note = &run(["summary", &file, &file, "--csv"]).csv()[0]["note"];
    assert!(note.contains("or does not fit the code") && !note.contains("rgp-tui"), "{note}");
}
