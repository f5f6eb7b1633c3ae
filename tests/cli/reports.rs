//! The reports agree with each other and with what is known of the demo.

use std::collections::BTreeMap;

use rgp_decoder::Target;
use rgp_decoder::container::Unit;
use rgp_decoder::testing::container::CaptureBuilder;
use serde_json::Value;

use crate::common::{BINARY, DEMO, Row, Run, corpus, run, run_with_input};

fn demo(command: &str) -> Run {
    run(command.split(' ').chain([DEMO]))
}

fn number(row: &Row, column: &str) -> u64 {
    row[column].parse().unwrap_or_else(|_| panic!("{column} of {row:?}"))
}

fn sums(rows: &[Row], key: &str, column: &str) -> BTreeMap<String, u64> {
    let mut sums = BTreeMap::new();
    for row in rows.iter().filter(|row| !["", "0"].contains(&row[column].as_str())) {
        *sums.entry(row[key].clone()).or_default() += number(row, column);
    }
    sums
}

fn assert_records_add_up(summary: &Value) {
    let sum = |keys: &[&str]| keys.iter().map(|&key| summary[key].as_u64().unwrap()).sum::<u64>();
    assert_eq!(sum(&["resolved", "unresolved"]), sum(&["records"]), "{}", summary["file"]);
    assert_eq!(sum(&["exact", "inferred", "ambiguous"]), sum(&["resolved"]), "{}", summary["file"]);
    for parts in ["by_stage", "by_category", "by_state"] {
        let latencies =
            summary[parts].as_array().unwrap().iter().map(|part| part["latency"].as_u64());
        assert_eq!(
            latencies.sum::<Option<u64>>(),
            summary["latency"].as_u64().or(Some(0)),
            "{parts}"
        );
    }
}

#[test]
fn only_the_demos_vertex_prologs_are_unresolved() {
    let summary = demo("summary --json").json();
    assert_eq!(
        [&summary["records"], &summary["unresolved"], &summary["ambiguous"]],
        [94_725, 85, 0]
    );
    assert!(summary["exact"].as_u64().unwrap() > 94_725 / 2);
    assert_records_add_up(&summary);

    let unresolved = demo("unresolved --json").json();
    for key in ["records", "resolved", "unresolved", "exact", "inferred", "ambiguous"] {
        assert_eq!(unresolved[key], summary[key], "{key}");
    }
    assert_eq!(unresolved["by_cause"].as_array().unwrap().len(), 1);
    assert_eq!(unresolved["by_cause"][0]["cause"], "vertex-prolog");
    assert!(demo("unresolved").text().contains("99.91%), 85 unresolved"));
}

#[test]
#[ignore = "needs the corpus"]
fn resolved_and_unresolved_add_up_on_every_capture() {
    let folders = ["radv", "tinygrad", "modelled"].map(corpus);
    let all = run(["summary", &folders[0], &folders[1], &folders[2], "--json"]).json();
    let files = all["files"].as_array().unwrap();
    assert!(files.len() >= 32);
    files.iter().for_each(assert_records_add_up);
    let joined = run(["summary", &corpus("tinygrad/gfx1100-joined.rgp"), "--json"]).json();
    assert_eq!([&joined["records"], &joined["resolved"]], [6188, 6188]);
}

#[test]
fn every_total_is_a_sum_of_exported_rows() {
    let records = demo("export").csv();
    for (command, key) in [("shaders --csv", "shader"), ("waves --csv", "wave")] {
        let rows = demo(command).csv();
        for column in ["stall", "duration", "latency"] {
            assert_eq!(sums(&rows, key, column), sums(&records, key, column), "{column} by {key}");
        }
    }
    let by_event = sums(&demo("events --csv").csv(), "event", "latency");
    assert_eq!(by_event, sums(&records, "event", "latency"));
    let summary = demo("summary --json").json();
    for (parts, key) in [("by_category", "category"), ("by_stage", "api_stage")] {
        let part =
            |part: &Value| (part[key].as_str().unwrap().into(), part["latency"].as_u64().unwrap());
        let parts: BTreeMap<_, _> = summary[parts].as_array().unwrap().iter().map(part).collect();
        assert_eq!(parts, sums(&records, key, "latency"));
    }
}

#[test]
fn output_is_the_same_for_any_number_of_threads() {
    for command in ["summary", "shaders", "waves", "events", "unresolved"] {
        let [one, many] = ["1", "7"].map(|threads| {
            let mut process = std::process::Command::new(BINARY);
            Run::of(process.args([command, DEMO, "--json"]).env("RAYON_NUM_THREADS", threads), b"")
        });
        assert_eq!(one.text(), many.text());
    }
}

#[test]
fn waves_are_narrowed_by_stage_event_and_lifetime() {
    let all = demo("waves --csv --stage ps --event 27 --sort lifetime").csv();
    assert!(
        all.len() > 20 && all.iter().all(|row| row["event"] == "27" && row["hw_stage"] == "ps")
    );
    assert!(all.is_sorted_by(|a, b| number(a, "lifetime") >= number(b, "lifetime")));
    let picked =
        |pick: &str| demo(&format!("waves --csv --stage ps --event 27 --wave {pick}")).csv();
    assert_eq!(picked("slowest"), all[..1]);
    assert_eq!(picked("fastest"), all[all.len() - 1..]);
    assert_eq!(picked("p95..").len(), all.len() / 20 + 1);
    assert_eq!(picked(&format!("{}..", all[2]["lifetime"])).len(), 3);

    let (shader, wave) = (&all[0]["shader"], &all[0]["wave"]);
    let exported = demo(&format!("export --shader {} --wave slowest", &shader[..6]));
    assert_eq!(exported.text(), demo(&format!("export --wave {wave}")).text());
    assert_eq!(exported.csv().len() as u64, number(&all[0], "records"));
}

#[test]
fn a_shader_is_named_by_id_label_or_pipeline_hash() {
    let rows = demo("shaders --csv --shader lighting --stage ps").csv();
    for column in ["shader", "label", "pipeline_hash"] {
        assert_eq!(
            demo(&format!("shaders --csv --hw-stage ps --shader {}", rows[0][column])).csv(),
            rows
        );
    }
    demo("export --shader Brick").says(2, "2 shaders match").says(2, "e044be83");
}

#[test]
fn a_wrong_call_exits_2_and_says_what_there_is() {
    for (command, message) in [
        ("export --wave 99999", "they run from 0 to"),
        ("export --wave some", "fastest, median, slowest"),
        ("export --event 31", "they run from 0 to 30"),
        ("export --wave 0 --event 27", "wave 0 is not of that"),
        ("shaders --shader nothing", "no shader matches"),
        ("shaders --sort colour", "choose from shader, hw_stage"),
        ("shaders --csv --json", "cannot be used with"),
        ("tokens --se 9", "choose from 0, 1, 2, 3, 4, 5"),
        ("--pc 0x10", "no instruction starts at 0x10"),
        ("--wave 99999", "there is no wave 99999"),
    ] {
        assert_eq!(demo(command).says(2, message).stdout, "");
    }
    demo("export --event 5").says(0, "no traced wave matches");
}

#[test]
fn events_come_under_their_labels() {
    let events = demo("events --csv").csv();
    assert_eq!(events.len(), 31);
    assert!(events[27]["label"].ends_with("Lighting") && events[27]["kind"] == "draw");
    assert!(events[15]["label"].contains(',') && events[15]["label"].contains('"'));
    assert_eq!((&*events[5]["waves"], &*events[5]["latency"]), ("0", ""));
    let all = demo("events --csv --all").csv();
    assert!(
        ["label", "barrier", "queue"].iter().all(|kind| all.iter().any(|r| r["kind"] == *kind))
    );
    assert!(all.iter().filter(|row| !row["event"].is_empty()).eq(&events));
}

#[test]
fn tokens_follow_each_other_in_the_stream() {
    let tokens = demo("tokens --se 1 --csv").csv();
    let place = |row: &Row| (number(row, "offset"), number(row, "nibble"));
    assert!(tokens.len() > 10_000 && tokens.is_sorted_by(|a, b| place(a) < place(b)));
    assert!(tokens.iter().all(|row| row["se"] == "1"));
}

#[test]
fn evidence_holds_no_code_address_or_name() {
    let evidence = demo("unresolved --evidence");
    assert!(evidence.text().lines().count() > 10);
    for shader in demo("shaders --csv").csv() {
        for column in ["shader", "label", "entry_pc", "pipeline_hash"].map(|column| &shader[column])
        {
            assert!(column.is_empty() || !evidence.text().contains(column), "{column}");
        }
    }
}

#[test]
fn counters_come_as_samples_or_as_a_list() {
    let samples = [(100, 25.0), (200, f64::NAN), (300, 75.0)];
    let capture = CaptureBuilder::new(Target::from_name("gfx1100").unwrap())
        .derived_counter("Cache", "L2 hit", Unit::Percent, &samples)
        .b00p();
    let counters =
        |args: &[&str]| run_with_input([&["counters", "-", "--csv"], args].concat(), &capture);
    let rows = "counter,group,kind,unit,timestamp,time,value\nL2 hit,Cache,derived,percent,100,,25\n\
        L2 hit,Cache,derived,percent,200,,\nL2 hit,Cache,derived,percent,300,,75\n";
    assert_eq!(counters(&["--counter", "l2"]).text(), rows);
    let list = counters(&["--list"]).csv();
    assert_eq!(["min", "mean", "max"].map(|column| &*list[0][column]), ["25", "50", "75"]);
    counters(&["--counter", "L3"]).says(2, "no counter matches");
    demo("counters").says(0, "there are no counters");
}

/// Returns how many slices there are of each category.
fn assert_slices_nest(trace: &Value) -> BTreeMap<&str, usize> {
    let (mut tracks, mut counts) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
    for slice in trace["traceEvents"].as_array().unwrap().iter().filter(|slice| slice["ph"] == "X")
    {
        let [start, length] =
            ["ts", "dur"].map(|key| (slice[key].as_f64().unwrap() * 1e3).round() as i64);
        assert!(start >= 0 && length >= 0);
        tracks
            .entry(["pid", "tid"].map(|key| slice[key].as_u64()))
            .or_default()
            .push((start, -length));
        *counts.entry(slice["cat"].as_str().unwrap()).or_default() += 1;
    }
    for (track, mut slices) in tracks {
        slices.sort_unstable();
        let mut ends = Vec::new();
        for (start, length) in slices {
            ends.retain(|&end| end > start);
            assert!(ends.iter().all(|&end| end >= start - length), "{track:?} at {start} ns");
            ends.push(start - length);
        }
    }
    counts
}

#[test]
fn the_slices_of_each_perfetto_track_nest_or_are_disjoint() {
    let trace = demo("export --format perfetto --event 26").json();
    let mut counts = assert_slices_nest(&trace);
    assert_eq!(counts.remove("wave"), Some(demo("waves --csv").csv().len()));
    for kind in ["draw", "dispatch", "label", "barrier", "queue"] {
        assert!(counts.remove(kind).is_some(), "{kind}");
    }
    assert_eq!(counts.values().sum::<usize>(), demo("export --event 26").csv().len());
}

#[test]
#[ignore = "needs the corpus"]
fn perfetto_slices_nest_in_real_and_damaged_captures() {
    for name in [
        "radv/four-wave.rgp",
        "tinygrad/gfx1100-joined.rgp",
        "tinygrad/gfx950-gemm.rgp",
        "modelled/scene-gfx1100-lossy.rgp",
    ] {
        let trace = run(["export", &corpus(name), "--format", "perfetto"]).json();
        assert!(assert_slices_nest(&trace)["wave"] > 0, "{name}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn a_real_captures_counters_lie_on_the_frames_time_axis() {
    let path = corpus("radv/four-wave.rgp");
    let samples = run(["counters", &path, "--counter", "Fetch size", "--csv"]).csv();
    let times: Vec<i64> = samples.iter().map(|row| row["time"].parse().unwrap()).collect();
    let start = number(&run(["events", &path, "--csv"]).csv()[0], "issued") as i64;
    assert!(times.len() == 122 && times.is_sorted() && start < times[121], "{start} {times:?}");
}
