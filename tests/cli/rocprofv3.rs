//! The folders and files of `rocprofv3 --att`. All runs but the last test's are encoded.

use std::fs;

use rgp_decoder::testing::{AttRun, Scenario};

use crate::common::rocprofv3::{two_dispatches, write_run};
use crate::common::{Folder, run};

fn column(args: &[&str], name: &str) -> Vec<String> {
    run(args.iter().chain(&["--csv"])).csv().into_iter().map(|row| row[name].clone()).collect()
}

#[test]
fn a_run_of_two_engines_and_two_dispatches_is_one_capture() {
    for target in ["gfx950", "gfx1030", "gfx1100", "gfx1201"] {
        let out = Folder::default();
        write_run(&out, "host/382", &two_dispatches(target));
        let opened = run(["summary", out.root()]);
        assert_eq!(opened.stderr, "");
        assert!(opened.text().contains("in 2 of 2 traced shader engines"), "{}", opened.stdout);
        let events = ["events", out.root()];
        assert_eq!(column(&events, "name"), ["fill", "gemm"]);
        assert_eq!(column(&events, "waves"), ["2", "2"]);
        // The second that lies between the two is left out.
        let [starts, durations] = ["start", "duration"].map(|name| {
            Vec::from_iter(column(&events, name).iter().map(|it| it.parse::<u64>().unwrap()))
        });
        assert_eq!(starts[1], starts[0] + durations[0]);
        let rows = run(["export", out.root(), "--wave", "all"]).csv();
        assert!(rows.len() == 10 && rows.iter().all(|row| row["status"] == "exact"), "{rows:?}");
    }
}

#[test]
fn every_command_takes_the_folder_the_run_or_one_stream() {
    let out = Folder::default();
    write_run(&out, "host/382", &two_dispatches("gfx1100"));
    let stream = out.path("host/382_7_shader_engine_1_12.att");
    for path in [out.root(), &out.path("host"), &out.path("host/382_7"), &stream] {
        for command in [
            "summary",
            "shaders",
            "events",
            "waves",
            "top",
            "annotate",
            "findings",
            "unresolved",
            "tokens",
        ] {
            run([command, path]).text();
        }
        for command in ["disasm", "cfg"] {
            assert!(run([command, path, "--shader", "gemm"]).text().contains("s_mov_b32"));
        }
        run(["diff", path, path]).text();
    }
    assert_eq!(column(&["events", &stream], "name"), ["gemm"]);
    assert_eq!(column(&["waves", &stream], "se"), ["0", "1"]);
    run(["export", out.root(), "--force", "-o", &stream]).says(1, "");
    assert_eq!(column(&["waves", &stream], "se"), ["0", "1"]);
}

#[test]
fn several_runs_are_listed_and_none_takes_the_code_of_another() {
    let out = Folder::default();
    for prefix in ["host/382", "host/my_run_1"] {
        write_run(&out, prefix, &two_dispatches("gfx950"));
    }
    fs::remove_file(out.path("host/382_gfx950_code_object_id_1.out")).unwrap();
    let list = ["summary", out.root()];
    assert_eq!(column(&list, "file"), ["host/382_7", "host/my_run_1_7"].map(|it| out.path(it)));
    assert_eq!(column(&list, "resolved"), ["6", "10"]);
    run(["export", out.root()]).says(1, "2 runs").says(1, &out.path("host/my_run_1_7"));
}

#[test]
fn a_folder_with_an_rgp_file_lists_only_those() {
    let out = Folder::default();
    write_run(&out, "host/382", &two_dispatches("gfx950"));
    let capture = out.file("a.rgp", Scenario::new("gfx1100").script("").bytes());
    assert_eq!(column(&["summary", out.root()], "file"), [capture]);
    run(["export", out.root()]).says(1, "it is a folder");
}

#[test]
fn a_code_object_is_read_only_if_a_wave_or_the_user_reaches_it() {
    let out = Folder::default();
    write_run(&out, "382", &two_dispatches("gfx950"));
    assert_eq!(column(&["shaders", out.root()], "label").len(), 2);
    assert!(run(["disasm", out.root(), "--shader", "unused"]).text().contains("s_endpgm"));
    let unused = out.file("382_gfx950_code_object_id_3.out", "no ELF");
    assert_eq!(run(["shaders", out.root()]).stderr, "");
    fs::remove_file(unused).unwrap();
    assert_eq!(run(["shaders", out.root()]).stderr, "");
}

#[test]
fn a_missing_or_damaged_code_object_keeps_its_timing_and_is_named() {
    let out = Folder::default();
    write_run(&out, "382", &two_dispatches("gfx950"));
    let file = out.file("382_gfx950_code_object_id_2.out", "no ELF");
    run(["summary", out.root()]).says(0, "code object 2 is left out");
    fs::remove_file(&file).unwrap();
    let export = run(["export", out.root(), "--wave", "all"]);
    let rows = export.says(0, &format!("look for {file}")).csv();
    assert_eq!(rows.iter().filter(|row| row["status"] == "no-code").count(), 6);

    for id in [1, 3] {
        fs::remove_file(out.path(&format!("382_gfx950_code_object_id_{id}.out"))).unwrap();
    }
    let summary = run(["summary", out.root(), "--json"]);
    assert_eq!(
        summary.says(0, "382_gfx*_code_object_id_1.out").json()["target"],
        serde_json::Value::Null
    );
}

#[test]
fn a_folder_of_decoded_json_names_the_files_to_keep() {
    let out = Folder::default();
    let json = out.path("ui_output_agent_7_dispatch_1");
    fs::create_dir(&json).unwrap();
    out.file("ui_output_agent_7_dispatch_1/filenames.json", "{}");
    for args in [&["summary", out.root()][..], &["export", &json], &[out.root()]] {
        run(args).says(1, "*_shader_engine_*.att and *_code_object_id_*.out");
    }
}

#[test]
fn damaged_streams_get_a_warning_or_an_error() {
    let out = Folder::default();
    write_run(&out, "382", &two_dispatches("gfx950"));
    let name = "382_7_shader_engine_1_3.att";
    let bytes = fs::read(out.path(name)).unwrap();
    out.file(name, &bytes[..bytes.len() - 40]);
    out.file("382_7_shader_engine_0_12.att", &bytes[..101]);
    run(["summary", out.root()]).says(0, "shader engine 0 of dispatch 12 is cut short");

    let other = Folder::default();
    run(["summary", &other.file("a.att", "")]).says(1, "empty");
    run(["summary", &other.file("a.att", "some other file")]).says(1, "not a thread trace");
}

#[test]
fn a_kernel_that_missed_the_traced_unit_gets_rocprofv3s_options() {
    let out = Folder::default();
    let missed = AttRun::new("gfx950").kernel("k", "s_endpgm");
    write_run(&out, "382", &missed.stream(1, 0, "load k; launch k; start queue untraced; end"));
    run(["top", out.root()]).says(0, "--att-target-cu");
}

#[test]
fn a_kernel_name_of_pages_is_cut_as_text_and_whole_in_csv() {
    let (out, name) = (Folder::default(), "k".repeat(1000));
    let long = AttRun::new("gfx950").kernel(&name, "s_endpgm");
    write_run(&out, "382", &long.stream(1, 0, &format!("load {name}; launch {name}; run queue")));
    assert_eq!(column(&["shaders", out.root()], "label"), [name]);
    let text = run(["shaders", out.root()]).stdout;
    assert!(text.contains("kkk...") && text.len() < 500, "{text}");
}

#[test]
#[ignore = "needs the corpus"]
fn the_hits_and_cycles_of_each_line_are_those_of_rocprofv3s_csv() {
    let case = crate::common::corpus("../cases/rocprofv3/raw-gfx950-barrier");
    let theirs =
        csv::Reader::from_path(format!("{case}/stats_ui_output_agent_26423_dispatch_1.csv"));
    let theirs: Vec<crate::common::Row> =
        theirs.unwrap().deserialize().map(Result::unwrap).collect();
    let ours = run(["annotate", &case, "--csv"]).csv();
    let figures = |rows: &[crate::common::Row], names: [&str; 3]| {
        let ran = rows.iter().filter(|row| row[names[0]] != "0" && !row[names[0]].is_empty());
        Vec::from_iter(ran.map(|row| names.map(|name| row[name].parse::<f64>().unwrap())))
    };
    let expected = figures(&theirs, ["Hitcount", "Stall", "Idle"]);
    assert!(expected.len() > 100);
    assert_eq!(figures(&ours, ["hits", "stall", "idle"]), expected);
}
