//! `record` without a terminal, against a stand-in for a program on RADV.
#![cfg(target_os = "linux")]

use std::fs;
use std::process::{Command, Stdio};

use rgp_decoder::HwStage;
use rgp_decoder::testing::Scenario;

use crate::common::recording::{Machine, frame};
use crate::common::{BINARY, Run, corpus};

fn record(machine: &Machine, flags: &str, program: &[impl AsRef<str>]) -> Command {
    let mut command = Command::new(BINARY);
    command.arg("record").args(flags.split_whitespace()).arg("--");
    command.args(program.iter().map(AsRef::as_ref)).current_dir(machine.home.root());
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("TMPDIR", machine.tmp.root());
    command
}

fn run(machine: &Machine, flags: &str, captures: &[Vec<u8>]) -> Run {
    Run::of(&mut record(machine, flags, &machine.program(captures)), b"")
}

fn without_waves() -> Vec<u8> {
    Scenario::new("gfx1100").shader("a", HwStage::Ps, "s_endpgm").script("draw ps=a").bytes()
}

#[test]
fn a_frame_is_moved_whole_to_its_name_and_the_program_is_ended() {
    let machine = Machine::default();
    let mut bystander = Command::new("sleep").arg("600").spawn().unwrap();
    let run = run(&machine, "--frame 3 -o before.rgp", &[frame(false)]);
    let has_survived = bystander.try_wait().unwrap().is_none();
    bystander.kill().and_then(|()| bystander.wait()).unwrap();
    assert_eq!(run.text(), "before.rgp\n");
    assert!(fs::read(machine.home.path("before.rgp")).unwrap() == frame(false));
    assert_eq!((machine.home.names().len(), machine.captures_in_tmp().len()), (1, 0));
    machine.assert_program_ends();
    assert!(has_survived);

    let log = run.stderr.trim_end().strip_prefix("note: the output of game is in ").unwrap();
    assert!(fs::read_to_string(log).unwrap().starts_with("loading \x1b[31mlevel\n"));
}

#[test]
fn captures_are_numbered_on_and_a_file_is_replaced_only_with_force() {
    let machine = Machine::default();
    let mine = machine.home.file("game-007.rgp", "mine");
    run(&machine, "--frame 1 -o game-007.rgp", &[]).says(1, "pass --force");
    run(&machine, "--frame 1 --log game-007.rgp", &[]).says(1, "pass --force");
    run(&machine, "--frame 1 -o no/such.rgp", &[]).says(1, "cannot write");
    assert_eq!(machine.tmp.names(), [""; 0], "the program was started");
    assert_eq!(run(&machine, "--frame 1", &[frame(false)]).text(), "game-008.rgp\n");
    assert_eq!(fs::read(&mine).unwrap(), b"mine");
    run(&machine, "--frame 1 -o game-007.rgp --force", &[frame(true)]).text();
    assert!(fs::read(&mine).unwrap() == frame(true));
}

#[test]
fn only_submissions_with_traced_waves_are_kept() {
    let machine = Machine::default();
    let captures = [without_waves(), frame(false), without_waves(), without_waves(), frame(true)];
    let run = run(&machine, "--per-submit -o runs", &captures);
    assert_eq!(run.text(), "runs/game-001.rgp\nruns/game-002.rgp\n");
    run.says(0, "kept 2 of 5 submissions, and deleted 3 without traced waves");
    assert!(fs::read(machine.home.path("runs/game-002.rgp")).unwrap() == frame(true));
    assert_eq!(machine.captures_in_tmp(), [""; 0]);
    machine.assert_program_ends();

    self::run(&machine, "--per-submit", &[without_waves()])
        .says(1, "no submission has a traced wave");
    assert_eq!(machine.home.names(), ["runs"]);
}

#[test]
fn the_user_s_variables_are_kept_and_arguments_meet_no_shell() {
    let machine = Machine::default();
    let mut program = machine.program(&[frame(false)]);
    program.extend(["$(touch x); *", "--frame", "a  b"].map(String::from));
    let environment = |flags, variables: &[(&str, &str)]| {
        Run::of(record(&machine, flags, &program).envs(variables.iter().copied()), b"").text();
        let all = fs::read_to_string(machine.tmp.path("environment")).unwrap();
        let is_a_driver_s = |line: &&str| line.contains("_DEBUG=") || line.contains("_TRACE");
        let mut lines: Vec<_> = all.lines().filter(is_a_driver_s).collect();
        lines.sort_unstable();
        lines.join(" ")
    };
    assert_eq!(
        environment("--frame 9", &[]),
        "AMD_DEBUG=sqtt AMD_THREAD_TRACE_TRIGGER=9 DXVK_DEBUG=markers MESA_VK_TRACE=rgp \
         MESA_VK_TRACE_FRAME=9 RADV_THREAD_TRACE=9"
    );
    let own = [
        ("AMD_DEBUG", "sqtt,info"),
        ("DXVK_DEBUG", "hang"),
        ("MESA_VK_TRACE", "rra"),
        ("RADV_DEBUG", "nocache"),
        ("RADV_THREAD_TRACE_BUFFER_SIZE", "4096"),
    ];
    assert_eq!(
        environment("--frame 9 --no-shader-objects", &own),
        "AMD_DEBUG=sqtt,info AMD_THREAD_TRACE_TRIGGER=9 DXVK_DEBUG=hang MESA_VK_TRACE=rra,rgp \
         MESA_VK_TRACE_FRAME=9 RADV_DEBUG=nocache,noeso RADV_THREAD_TRACE=9 \
         RADV_THREAD_TRACE_BUFFER_SIZE=4096 ZINK_DEBUG=noshobj"
    );
    let arguments = fs::read_to_string(machine.tmp.path("arguments")).unwrap();
    assert!(arguments.lines().eq(&program[1..]), "{arguments}");
    assert_eq!(machine.home.names(), ["game-001.rgp", "game-002.rgp"]);
}

#[test]
fn each_failure_names_its_cause_and_the_next_step() {
    for (fault, cause, remedy) in [
        ("no-window", "never presented", "--per-submit"),
        ("other-driver", "uses another driver", "VK_LOADER_DRIVERS_SELECT"),
        ("crash", "crashed or was killed, by signal 11 (SIGSEGV)", "\n  out of luck"),
        ("clocks", "clock state", "profile_peak"),
    ] {
        let machine = Machine::default();
        let mut command = record(&machine, "--frame 5 -o new/", &machine.program(&[frame(false)]));
        let run = Run::of(command.env("FAULT", fault), b"");
        run.says(1, cause).says(1, remedy);
        assert!(!run.stderr.contains('\x1b') && !machine.home.names().contains(&"new".into()));
    }
}

#[test]
fn a_wrong_call_starts_nothing_and_leaves_nothing() {
    let machine = Machine::default();
    run(&machine, "", &[]).says(2, "give --frame N or --per-submit");
    run(&machine, "--frame 0", &[]).says(2, "0 is not in 1..");
    run(&machine, "--frame 1 -o -", &[]).says(2, "name a file or a folder");
    let mut command = record(&machine, "--frame 1", &machine.program(&[]));
    Run::of(command.env("MESA_VK_TRACE_PER_SUBMIT", "1"), b"").says(2, "unset it");
    Run::of(&mut record(&machine, "--per-submit", &["./game -x"]), b"").says(1, "no shell is used");
    assert_eq!([machine.home.names(), machine.tmp.names()].concat(), [""; 0]);
    crate::common::run([machine.home.root(), "--trigger", "t"]).says(2, "needs a terminal");
}

#[test]
fn a_file_that_the_program_only_mentions_stays_where_it_is() {
    let machine = Machine::default();
    let notes = machine.home.file("notes.txt", "mine");
    let program = ["echo".into(), format!("RGP capture saved to '{notes}'")];
    Run::of(&mut record(&machine, "--frame 1", &program), b"").says(1, "no capture of this run");
    assert_eq!(machine.home.names(), ["notes.txt"]);
}

#[test]
fn a_capture_that_cannot_be_moved_is_not_lost() {
    let machine = Machine::default();
    let script = ["sh", "-c", r#"rmdir out && exec "$@""#, "sh"].map(String::from);
    let program = [&script[..], &machine.program(&[frame(false)])].concat();
    let run = Run::of(&mut record(&machine, "--frame 1 -o out/", &program), b"");
    let (_, path) = run.says(1, "cannot write").stderr.split_once("the capture stays at ").unwrap();
    assert!(fs::read(path.trim_end()).unwrap() == frame(false));
}

#[test]
fn a_program_that_a_launcher_leaves_behind_is_recorded_and_ended() {
    let machine = Machine::default();
    // It starts once the launcher has ended and `record` has had time to notice.
    let script =
        r#"(until grep -q ') Z ' /proc/$$/stat; do sleep 0.1; done; sleep 1; exec "$@") &"#;
    let launcher = ["sh", "-c", script, "sh"].map(String::from);
    let program = [&launcher[..], &machine.program(&[frame(false)])].concat();
    let run = Run::of(&mut record(&machine, "--frame 1 -o a.rgp", &program), b"");
    assert_eq!(run.text(), "a.rgp\n");
    machine.assert_program_ends();
}

#[test]
fn an_interrupt_ends_the_program_too() {
    let machine = Machine::default();
    let mut command = record(&machine, "--frame 1", &machine.program(&[]));
    let child = command.env("FAULT", "hidden").stderr(Stdio::piped()).spawn().unwrap();
    machine.process("helper");
    Run::of(Command::new("sh").args(["-c", &format!("kill -s INT {}", child.id())]), b"").text();
    let stderr = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert!(stderr.contains("has not yet presented"), "{stderr}");
    machine.assert_program_ends();
}

#[test]
#[ignore = "needs the corpus"]
fn missing_shader_objects_bring_the_flag_up_until_it_is_given() {
    let machine = Machine::default();
    let capture = [fs::read(corpus("apps/ffmpeg-gfx1100.rgp")).unwrap()];
    for flags in ["--frame 1", "--per-submit"] {
        run(&machine, flags, &capture).says(0, "record again with --no-shader-objects");
    }
    let run = run(&machine, "--frame 1 --no-shader-objects", &capture);
    assert!(run.code == 0 && !run.stderr.contains("--no-shader-objects"), "{}", run.stderr);
}

#[test]
fn dumped_shaders_are_kept_beside_the_capture_in_whole_lines() {
    use rgp_decoder::testing::dump::{Dumped, GLOW};
    let machine = Machine::default();
    let mut command = record(
        &machine,
        "--frame 1 --dump-shaders --no-shader-objects -o a.rgp",
        &machine.program(&[crate::shader_dump::capture()]),
    );
    command.env("SHADERS", machine.game.file("shaders", Dumped::new(GLOW).text));
    let run = Run::of(command.env("RADV_DEBUG", "shaders,nodcc"), b"");
    assert!(!run.stderr.contains("warning"), "{}", run.stderr);
    let environment = fs::read_to_string(machine.tmp.path("environment")).unwrap();
    assert!(environment.contains("RADV_DEBUG=shaders,nodcc,noeso,nirdebuginfo,nocache\n"));

    let [capture, log] = &machine.home.names()[..] else { panic!("{:?}", machine.home.names()) };
    run.says(0, &format!("rgp-tui a.rgp --shader-dump ./{log}"));
    let [capture, log] = [capture, log].map(|name| machine.home.path(name));
    let rows = crate::common::run(["annotate", &capture, "--shader-dump", &log, "--csv"]).csv();
    assert_eq!(rows[4]["source_line"], "6");
}
