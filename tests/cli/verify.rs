//! `--decoder-lib` and `verify`, against a small library of our own with the same interface.

use std::process::{Command, Stdio};
use std::sync::LazyLock;

use rgp_decoder::HwStage;
use rgp_decoder::testing::{AttRun, Scenario};
use serde_json::{Value, json};

use crate::common::rocprofv3::write_run;
use crate::common::{BINARY, Folder, Run, run};

fn compile(name: &str, source: &str) -> String {
    let folder = env!("CARGO_TARGET_TMPDIR");
    let path = format!("{folder}/{name}.{}", std::env::consts::DLL_EXTENSION);
    let mut rustc = Command::new(std::env::var("RUSTC").unwrap_or("rustc".into()));
    rustc.args(["--edition=2024", "--crate-type=cdylib", "-Cstrip=symbols", "-o", &path, "-"]);
    Run::of(&mut rustc, source.as_bytes()).text();
    path
}

static STAND_IN: LazyLock<String> =
    LazyLock::new(|| compile("stand-in", include_str!("../fixtures/stand_in_decoder.rs")));

/// A capture of one wave, and the script that makes the stand-in agree with our decoder about it.
struct Case {
    folder: Folder,
    capture: String,
    entry: u64,
    /// Category, time, stall and duration.
    records: Vec<[u64; 4]>,
    /// SIMD, slot, start and end.
    wave: [u64; 4],
}

impl Case {
    fn new(target: &str, stage: HwStage, source: &str, tokens: &str) -> Self {
        let launch = if stage == HwStage::Cs { "dispatch a" } else { "draw ps=a" };
        let script = format!("{launch}; run {} {tokens}", stage.name());
        let scenario = Scenario::new(target).shader("a", stage, source).script(&script);
        let trace = scenario.decode().trace;
        let wave = &trace.waves[0];
        let records = trace.records(wave).iter().map(|record| {
            let category = match record.token.name() {
                "salu" => 2,
                "valu" => 6,
                "branch taken" => 7,
                "immediate" | "barrier" => 9,
                _ => 11,
            };
            [category, record.time, record.stall.into(), record.duration.into()]
        });
        let folder = Folder::default();
        Self {
            capture: folder.file("a.rgp", scenario.bytes()),
            folder,
            entry: scenario.address("a"),
            records: records.collect(),
            wave: [wave.simd.into(), wave.slot.into(), wave.start, wave.end.unwrap()],
        }
    }

    /// Takes a branch over one instruction.
    fn compute() -> Self {
        let source = "s_mov_b32 s0, s1; s_branch on; s_nop 0; on: v_mov_b32 v0, v1; s_endpgm";
        Self::new("gfx1100", HwStage::Cs, source, "salu taken +5 valu")
    }

    fn script(&self) -> String {
        let step = |name, [a, b, c, d]: [u64; 4]| format!("{name} {a} {b} {c} {d};");
        let records: String = self.records.iter().map(|&record| step("record", record)).collect();
        format!("goto {}; {records} {}", self.entry, step("wave", self.wave))
            .trim_end_matches(';')
            .into()
    }

    fn command(&self, args: &[&str], script: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(args).args([&self.capture, "--decoder-lib", &STAND_IN]);
        command.env("STAND_IN_SCRIPT", script);
        command
    }

    fn run(&self, args: &[&str], script: &str) -> Run {
        Run::of(&mut self.command(args, script), &[])
    }

    fn verify(&self) -> Value {
        self.run(&["verify", "--json"], &self.script()).json()
    }

    /// Each group's kind, count and reason.
    fn differences(&self) -> String {
        let group = |it: &Value| format!("{} {} {}", it["kind"], it["count"], it["reason"]);
        let report = self.verify();
        let groups: Vec<_> = report["differences"].as_array().unwrap().iter().map(group).collect();
        groups.join("; ").replace('"', "")
    }
}

#[test]
fn a_library_that_walks_our_disassembly_agrees() {
    let case = Case::compute();
    let all = |count| json!({"ours": count, "library": count, "both": count});
    let expected = json!({
        "schema_version": 1, "decoder_lib": *STAND_IN, "library_notes": [],
        "waves": all(1), "records": all(4), "resolved": all(4),
        "same_address": 4, "same_timing": 4, "unexplained": 0, "differences": [],
    });
    assert_eq!(case.verify(), expected);
    let text = case.run(&["verify"], &format!("info; {}", case.script()));
    assert!(
        text.text().contains("It says: Data lost") && text.stdout.ends_with("No differences.\n")
    );
    let timed = case.run(&["verify", "--json", "--time"], &case.script()).json();
    assert!(timed["library_seconds"].as_f64().unwrap() > 0.0);
}

#[test]
fn each_kind_of_difference_is_found() {
    let with = |change: fn(&mut Case)| {
        let mut case = Case::compute();
        change(&mut case);
        case.differences()
    };
    assert_eq!(with(|case| case.records[2][3] += 1), "timing 1 null");
    assert_eq!(with(|case| case.records[2][0] = 2), "category 1 null");
    assert_eq!(with(|case| case.records[1][0] = 8), "address 2 null; category 1 null");
    assert_eq!(with(|case| case.entry += 0x1000), "address-only-ours 4 null");
    assert_eq!(with(|case| case.records.truncate(3)), "record-only-ours 1 null");
    assert_eq!(with(|case| case.records.push([6, 9999, 0, 1])), "record-only-library 1 null");
    assert_eq!(with(|case| case.wave[3] += 1), "wave-end 1 null");
    assert_eq!(with(|case| case.wave[1] += 1), "wave-only-ours 1 null; wave-only-library 1 null");
}

#[test]
fn a_difference_shows_both_versions() {
    let mut case = Case::compute();
    case.records[2][3] = 77;
    let rows = case.run(&["verify", "--csv"], &case.script()).csv();
    let columns = ["kind", "reason", "wave", "seq", "pc", "duration", "library_duration"];
    let pc = format!("{:#x}", case.entry + 12);
    assert_eq!(columns.map(|name| &rows[0][name]), ["timing", "", "0", "2", &pc, "1", "77"]);
    let text = case.run(&["verify"], &case.script()).stdout;
    assert!(text.contains("timing: 1, unexplained") && text.contains("(75.00%)"), "{text}");
    assert_eq!(text.matches("v_mov_b32").count(), 2);
    let shared = case.run(&["verify", "--markdown"], &case.script()).stdout;
    assert!(shared.contains(&format!("```text\n{text}```")), "{shared}");
}

#[test]
fn a_barrier_timed_as_an_immediate_is_known_but_hides_nothing_else() {
    let source = "s_barrier; s_nop 0; v_mov_b32 v0, v1; s_endpgm";
    let mut case = Case::new("gfx1100", HwStage::Cs, source, "barrier +50 imm valu");
    let [barrier, nop] = [0, 1].map(|index| case.records[index][1]);
    let stall = nop + case.records[1][2] - barrier - 1;
    case.records[0][3] = 1;
    case.records[1] = [9, barrier + 1, stall, stall + 1];
    assert_eq!(case.differences(), "timing 2 barrier");
    case.records[2][3] += 1;
    assert_eq!(case.differences(), "timing 1 null; timing 2 barrier");
}

#[test]
fn graphics_waves_and_their_exports_differ_for_known_reasons() {
    let source = "v_mov_b32 v0, v1; exp mrt0 v0, v0, v0, v0; v_mov_b32 v0, v1; s_endpgm";
    let mut case = Case::new("gfx1100", HwStage::Ps, source, "valu export valu");
    case.records.remove(1);
    case.entry = 0;
    assert_eq!(case.differences(), "record-only-ours 1 export; address-only-ours 3 graphics");
    assert!(case.run(&["verify"], &case.script()).text().contains("all known and intended"));
    case.run(&["summary"], &case.script()).says(0, "graphics stages");
}

#[test]
fn a_gfx9_stream_gets_a_header_and_may_end_its_waves_a_step_early() {
    let mut case = Case::new("gfx950", HwStage::Cs, "v_mov_b32 v0, v1; s_endpgm", "valu");
    case.wave[3] -= 4;
    assert_eq!(case.differences(), "wave-end 1 gfx9-end");
    let script = format!("header 0xfc000; {}", case.script());
    assert_eq!(case.run(&["verify", "--json"], &script).json()["same_timing"], case.records.len());
}

#[test]
fn the_code_of_a_rocprofv3_run_is_served_by_its_objects_id() {
    let mut case = Case::new("gfx950", HwStage::Cs, "v_mov_b32 v0, v1; s_endpgm", "valu");
    let att = AttRun::new("gfx950").kernel("other", "s_endpgm").kernel("k", "v_mov_b32; s_endpgm");
    let att = att.stream(1, 0, "load other; load k; launch k; run queue valu");
    write_run(&case.folder, "382", &att);
    (case.capture, case.entry) = (case.folder.path("382_7"), 0x1000);
    // The stream keeps its own header. A search of an unknown object must end too.
    let script = format!("header 0xf8011; object 2; {}; search; object 9; search", case.script());
    let report = case.run(&["verify", "--json"], &script).json();
    assert_eq!([&report["same_address"], &report["unexplained"]], [2, 0]);
}

#[test]
fn a_library_that_does_not_double_wave64_is_known_but_hides_nothing_else() {
    let source = "v_mov_b32 v0, v1; s_nop 0; s_endpgm";
    let mut case = Case::new("gfx1100", HwStage::Cs, source, "valu64 +9 imm");
    case.records[0][3] = 1;
    let [category, time, stall, duration] = case.records[1];
    case.records[1] = [category, time - 1, stall + 1, duration + 1];
    assert_eq!(case.differences(), "timing 2 wave64");
    case.records[0][3] = 3;
    assert_eq!(case.differences(), "timing 2 null");
}

#[test]
fn the_places_where_the_library_loses_its_way_are_named() {
    for (target, instruction, token, reason) in [
        ("gfx1201", "s_prefetch_inst_pc_rel 0x0, null, 8", "imm", "prefetch"),
        ("gfx1201", "s_barrier_wait 0", "imm", "barrier-wait"),
        ("gfx1100", ".long 0xa4ea6a6a", "salu", "raw-words"),
    ] {
        let source = format!("{instruction}; v_mov_b32 v0, v1; s_endpgm");
        let mut case = Case::new(target, HwStage::Cs, &source, &format!("{token} valu"));
        case.entry = 0;
        assert_eq!(case.differences(), format!("address-only-ours 3 {reason}"));
    }
}

#[test]
fn a_library_that_steps_over_missing_code_is_stopped() {
    let case = Case::compute();
    let script = format!("{}; search; goto 0x1000; search", case.script());
    assert_eq!(case.run(&["verify", "--json"], &script).json()["same_address"], 4);
}

#[test]
fn other_commands_show_the_librarys_waves_and_say_so() {
    let mut case = Case::compute();
    case.records[2][3] = 77;
    let export = case.run(&["export", "--wave", "all"], &format!("info; {}", case.script()));
    export.says(0, &format!("the waves are those of {}", *STAND_IN)).says(0, "Data lost");
    let rows = export.csv();
    assert_eq!((rows.len(), &*rows[2]["duration"], &*rows[2]["status"]), (4, "77", "inferred"));
    assert!(rows[2]["instruction"].starts_with("v_mov_b32"));
}

#[test]
fn a_file_that_is_no_decoder_library_is_an_error() {
    let case = Case::compute();
    for (library, message) in [
        (case.folder.path("absent.so"), "cannot open it"),
        (case.folder.root().into(), "it is not a file"),
        (case.capture.clone(), "it cannot be loaded"),
        (compile("empty", ""), "it lacks the symbol rocprof_trace_decoder_parse_data"),
    ] {
        for command in ["verify", "summary"] {
            run([command, &case.capture, "--decoder-lib", &library]).says(1, message);
        }
    }
    run(["verify", &case.capture]).says(2, "--decoder-lib");
}

#[test]
fn a_bare_name_means_the_file_in_the_current_folder() {
    let case = Case::compute();
    std::fs::copy(&*STAND_IN, case.folder.path("copy.so")).unwrap();
    let mut command = Command::new(BINARY);
    command.args(["verify", "a.rgp", "--decoder-lib", "copy.so"]).current_dir(case.folder.root());
    assert!(
        Run::of(command.env("STAND_IN_SCRIPT", case.script()), &[])
            .text()
            .contains("No differences")
    );
}

#[test]
fn a_library_that_fails_is_an_error() {
    let case = Case::compute();
    for (script, message) in [
        ("abort", "after printing \"terminate called\u{fffd}[2J\""),
        ("exit", "it crashed"),
        ("refuse", "it refused the stream: Invalid shader data"),
        ("record 6 1 0 1; flood 0 0 0 9", "more records than the stream has room for"),
    ] {
        let run = case.run(&["verify"], script);
        run.says(1, message).says(1, "on shader engine 0");
        assert_eq!((&*run.stdout, run.stderr.lines().count()), ("", 1));
    }
}

#[test]
fn a_library_that_hangs_is_an_error() {
    let case = Case::compute();
    case.run(&["summary"], &format!("hang {}", case.folder.path("pid"))).says(1, "it hung");
}

#[test]
#[cfg(target_os = "linux")]
fn a_hung_library_does_not_outlive_a_killed_program() {
    fn wait_for<T>(what: &str, check: impl Fn() -> Option<T>) -> T {
        let retry = |_| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            check()
        };
        (0..3000).find_map(retry).expect(what)
    }
    let case = Case::compute();
    let file = case.folder.path("pid");
    let mut command = case.command(&["verify"], &format!("hang {file}"));
    let mut program = command.stderr(Stdio::null()).spawn().unwrap();
    let child: u32 =
        wait_for("the library runs", || std::fs::read_to_string(&file).ok()?.parse().ok());
    program.kill().unwrap();
    program.wait().unwrap();
    // A process that has ended but has not been collected has no command line.
    let has_ended =
        || std::fs::read(format!("/proc/{child}/cmdline")).unwrap_or_default().is_empty();
    wait_for("the child ends", || has_ended().then_some(()));
}

#[test]
fn a_capture_without_a_trace_has_nothing_to_compare() {
    let mut case = Case::compute();
    let untraced = Scenario::new("gfx1100").shader("a", HwStage::Cs, "s_endpgm");
    case.capture = case.folder.file("b.rgp", untraced.bytes());
    case.run(&["verify"], "").says(1, "there is no trace to compare");
}

#[test]
fn the_columns_and_keys_of_differences_are_pinned() {
    let mut case = Case::compute();
    case.records[0][3] += 1;
    let csv = case.run(&["verify", "--csv"], &case.script()).stdout;
    let json: Value = case.run(&["verify", "--json"], &case.script()).stdout.parse().unwrap();
    let mut keys = Default::default();
    crate::interface::keys(&json["differences"], ".differences", &mut keys);
    let keys = Vec::from_iter(keys).join("\n");
    insta::assert_snapshot!(format!("{}\n{keys}", csv.lines().next().unwrap()));
}
