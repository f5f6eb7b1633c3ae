//! The figures of the reports, checked against the records that `export` writes.

use std::collections::BTreeMap;
use std::process::Command;

use rgp_decoder::HwStage;
use rgp_decoder::testing::Scenario;

use crate::common::{BINARY, DEMO, Folder, Row, Run, corpus, run};

/// An empty cell counts as 0.
fn number(row: &Row, column: &str) -> f64 {
    if row[column].is_empty() { 0.0 } else { row[column].parse().unwrap() }
}

fn sum(rows: &[Row], column: &str) -> f64 {
    rows.iter().map(|row| number(row, column)).sum()
}

/// Four waves run a loop ten times, and a fifth is cut off.
fn looping(folder: &Folder) -> String {
    let source = "s_cbranch_execz rare; top: image_sample; s_delay_alu; v_nop; s_waitcnt vmcnt(0)
        s_cbranch_scc1 top; s_endpgm; rare: v_nop; s_endpgm";
    let body = "vmem +9 valu +101 imm";
    let wave = format!("run ps not-taken {}{body} not-taken;", format!("{body} taken ").repeat(9));
    let script =
        format!("push =cmd\u{1b}[2J; draw ps=a; {} start ps; not-taken vmem", wave.repeat(4));
    let scenario = Scenario::new("gfx1100").shader("a", HwStage::Ps, source).script(&script);
    folder.file("loop.rgp", scenario.bytes())
}

#[test]
fn damaged_times_and_slots_do_not_stretch_an_event() {
    let folder = Folder::default();
    let event = |slot: u8, step: u64| {
        let script = format!(
            "wall-clock 100; launch a; run queue valu; start queue slot={slot}; +{step} valu
             slot=0 end; run queue valu; +400 wall-clock 150; +9000 launch a; run queue valu"
        );
        let scenario = Scenario::new("gfx1100").shader("a", HwStage::Cs, "v_nop; s_endpgm");
        let file = folder.file("events.rgp", scenario.script(&script).bytes());
        let run = run(["events", &file, "--csv"]);
        (run.csv().swap_remove(0), run.stderr.contains("warning:"))
    };
    let (sound, has_warning) = event(0, 600);
    assert_eq!((sound["at_least"].as_str(), has_warning), ("false", false));
    for (damaged, has_warning) in [event(8, 600), event(0, 600 + (1 << 26))] {
        assert!(has_warning && damaged["at_least"] == "true");
        assert!(number(&damaged, "duration") < 2.0 * number(&sound, "duration"));
        assert!(number(&damaged, "work") < 100.0);
    }
}

#[test]
fn summary_and_shaders_count_a_wave_once_however_often_it_was_switched_out() {
    let scenario = Scenario::new("gfx1100").shader("a", HwStage::Cs, "v_nop; v_nop; s_endpgm");
    let script = "launch a; run queue valu save +900 restore kind=117 pc=a+4 valu";
    let folder = Folder::default();
    let file = folder.file("switch.rgp", scenario.script(script).bytes());
    assert_eq!(run(["summary", &file, "--json"]).json()["waves_launched"], 1);
    assert_eq!(run(["shaders", &file, "--csv"]).csv()[0]["waves_launched"], "1");
}

#[test]
fn annotate_shows_loops_branches_and_causes() {
    let folder = Folder::default();
    let file = looping(&folder);
    let text = run(["annotate", &file]);
    text.says(0, "1 of 5 waves are incomplete");
    for part in [
        "4 counted, 5 traced",
        "loop, trips 10",
        "90.0% taken",
        "image_sample: 100.0%, distance 10",
    ] {
        assert!(text.text().contains(part), "{part}:\n{}", text.text());
    }
    assert!(!text.text().contains('\u{1b}'));

    let rows = run(["annotate", &file, "--csv"]).csv();
    let column = |name: &str| rows.iter().map(|row| &*row[name]).collect::<Vec<_>>();
    assert_eq!(column("hits"), ["4", "40", "", "40", "40", "40", "4", "0", "0"]);
    assert_eq!(column("blamed"), ["0", "4000", "", "0", "0", "0", "0", "0", "0"]);
    assert_eq!((&rows[4]["waits_for"], &*rows[4]["waited"]), (&rows[1]["pc"], "4000"));

    let json = run(["annotate", &file, "--json"]).json();
    let cause = &json["rows"][4]["causes"][0];
    assert_eq!((&cause["operation"], &cause["uncertain"]), (&"image-sample".into(), &false.into()));
    assert_eq!((&json["schema_version"], &json["shaders"][0]["waves"]), (&1.into(), &4.into()));
}

#[test]
fn an_incomplete_wave_is_shown_only_if_it_is_named() {
    let folder = Folder::default();
    let alone = run(["annotate", &looping(&folder), "--wave", "4", "--csv"]);
    let rows = alone.says(0, "wave 4 is incomplete: truncated").csv();
    assert_eq!((&*rows[1]["hits"], &*rows[1]["latency"]), ("1", ""));
}

#[test]
fn top_ranks_by_the_metric_and_keeps_a_label_as_text() {
    let folder = Folder::default();
    let file = looping(&folder);
    for (metric, hottest) in
        [("latency", "s_waitcnt"), ("blamed", "image_sample"), ("idle", "v_nop")]
    {
        let rows = run(["top", &file, "--metric", metric, "-n", "1", "--csv"]).csv();
        assert!(rows.len() == 1 && rows[0]["instruction"].starts_with(hottest), "{rows:?}");
        assert!(rows[0]["label"].starts_with("'=cmd\u{fffd}"));
    }
}

#[test]
fn top_lists_one_stage_hottest_first() {
    let rows = run(["top", DEMO, "--stage", "ps", "-n", "20", "--csv"]).csv();
    assert_eq!(rows.len(), 20);
    assert!(rows.iter().all(|row| row["api_stage"] == "ps"));
    assert!(rows.is_sorted_by(|a, b| number(a, "total") >= number(b, "total")));
    assert_eq!(rows[0]["label"], "Lighting");
    run(["top", DEMO, "--stage", "mesh"]).says(0, "no traced wave matches");
    run(["top", DEMO, "--metric", "speed"]).says(2, "uncovered");
}

#[test]
fn the_columns_are_those_that_the_docs_promise() {
    let docs = include_str!("../../docs/figures.md");
    let header = |args: &[&str]| run(args).text().lines().next().unwrap().to_owned();
    let top = header(&["top", DEMO, "--csv"]);
    let annotate = header(&["annotate", DEMO, "--wave", "0", "--csv", "--live-regs"]);
    for column in top.split(',').chain(annotate.split(',')) {
        assert!(docs.contains(&format!("`{column}`")), "{column}");
    }
    let frame = "frame_percent,frame_cycles,frame_us";
    let spread = "total,mean,per_wave,min,median,p95,max";
    assert_eq!(
        top,
        format!(
            "rank,shader,hw_stage,api_stage,label,pc,instruction,category,copies,waves,hits,\
             ambiguous_percent,cost_percent,latency,stall,metric,share_percent,{spread},{frame}"
        )
    );
    assert_eq!(
        annotate,
        format!(
            "shader,function,block,pc,instruction,category,source_file,source_line,waves,hits,\
             ambiguous_percent,cost_percent,taken_percent,trips,lanes,latency,stall,idle,uncovered,\
             blamed,metric,{spread},waited,waits_for,uncertain,live_vgprs,live_agprs,live_sgprs,\
             {frame},source_approximate,live_is_estimate"
        )
    );
}

#[test]
fn the_number_of_threads_changes_nothing() {
    for command in ["top", "annotate"] {
        let [one, five] = ["1", "5"].map(|threads| {
            let mut rgp_tui = Command::new(BINARY);
            Run::of(rgp_tui.args([command, DEMO, "--json"]).env("RAYON_NUM_THREADS", threads), &[])
        });
        assert!(one.text() == five.text(), "{command}");
    }
}

/// Every line's totals are those of its records, and all waiting is charged to something.
fn check_against_export(file: &str, waves: &str) {
    const FIGURES: [&str; 3] = ["latency", "stall", "idle"];
    let mut records = run(["export", file, "--wave", waves]).csv();
    records
        .retain(|row| ["complete", "partial"].contains(&&*row["verdict"]) && !row["pc"].is_empty());
    let mut expected = BTreeMap::<_, Vec<Row>>::new();
    records.iter().for_each(|row| {
        expected.entry((&row["shader"], &row["pc"])).or_default().push(row.clone())
    });

    let lines = run(["annotate", file, "--wave", waves, "--csv"]).csv();
    for line in &lines {
        let own = expected.remove(&(&line["shader"], &line["pc"])).unwrap_or_default();
        assert_eq!(number(line, "hits"), own.len() as f64, "{file}: {line:?}");
        assert_eq!(
            FIGURES.map(|it| number(line, it)),
            FIGURES.map(|it| sum(&own, it)),
            "{file}: {line:?}"
        );
        assert!(number(line, "uncovered") <= number(line, "latency"), "{file}: {line:?}");
    }
    assert!(expected.is_empty(), "{file}: {:?}", expected.keys());
    if !lines.iter().any(|line| line["waits_for"].contains('?')) {
        assert_eq!(sum(&lines, "blamed"), sum(&lines, "waited"), "{file}");
    }
    let hot = run(["top", file, "--wave", waves, "-n", "0", "--csv"]).csv();
    assert_eq!(sum(&hot, "latency"), sum(&records, "latency"), "{file}");
}

#[test]
fn the_demos_lines_add_up() {
    check_against_export(DEMO, "p90..");
}

#[test]
#[ignore = "needs the corpus"]
fn every_captures_lines_add_up_and_latencies_fill_each_lifetime() {
    for scene in ["gfx1030-nongg", "gfx1100-lossy", "gfx1201"] {
        check_against_export(&corpus(&format!("modelled/scene-{scene}.rgp")), "p95..");
    }
    let folders = ["radv", "tinygrad"].map(|name| std::fs::read_dir(corpus(name)).unwrap());
    let files = folders.into_iter().flatten().map(Result::unwrap);
    for file in
        files.map(|file| file.path().display().to_string()).filter(|it| it.ends_with(".rgp"))
    {
        check_against_export(&file, "all");
        let mut reached = BTreeMap::new();
        for record in run(["export", &file, "--wave", "all"]).csv() {
            let gap = number(&record, "time") - number(&record, "wave_start");
            *reached.entry(record["wave"].clone()).or_insert(gap) += number(&record, "latency");
        }
        for wave in
            run(["waves", &file, "--csv"]).csv().iter().filter(|it| it["verdict"] == "complete")
        {
            assert_eq!(reached[&wave["wave"]], number(wave, "lifetime"), "{file}: {wave:?}");
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn the_hottest_line_of_a_real_capture_is_a_wait_for_its_load() {
    let file = corpus("radv/branch-cost.rgp");
    let [wait, load] = ["latency", "blamed"]
        .map(|metric| run(["top", &file, "--metric", metric, "--csv"]).csv().remove(0));
    assert_eq!(format!("{:.1} {}", number(&wait, "cost_percent"), wait["category"]), "56.6 wait");
    assert_eq!((&*load["category"], &load["total"]), ("vmem", &wait["stall"]));
}

#[test]
#[ignore = "needs clang-22 and ld.lld-22"]
fn a_bare_elf_is_annotated_with_its_source_and_no_timing() {
    let folder = Folder::default();
    folder.file("k.cl", "kernel void scale(global float *data) {\n    data[3] *= 7.5f;\n}\n");
    let compile = "--target=amdgcn-amd-amdhsa -mcpu=gfx1100 -nogpulib -O2 -g -c k.cl -o k.o";
    for (program, args) in [("clang-22", compile), ("ld.lld-22", "-shared k.o -o k.elf")] {
        Run::of(Command::new(program).args(args.split(' ')).current_dir(folder.root()), &[]).text();
    }
    let elf = folder.path("k.elf");
    let text = run(["annotate", &elf, "--live-regs", "--source-dir", folder.root()]);
    for part in ["no timing", "k.cl:2  data[3] *= 7.5f;", "most live: 2 VGPRs"] {
        assert!(text.text().contains(part), "{part}:\n{}", text.text());
    }
    let rows = run(["annotate", &elf, "--csv"]).csv();
    assert!(rows.iter().all(|row| row["hits"].is_empty()));
    assert!(rows.iter().any(|row| row["source_line"] == "2"));
}
