//! Calls that select nothing, or too much, say why.

use crate::common::{DEMO, Folder, Run, run};
use crate::interface::sample;

fn demo(command: &str) -> Run {
    run(command.split(' ').chain(["--demo"]))
}

#[test]
fn an_empty_selection_blames_the_flag_that_emptied_it() {
    demo("top --stage mesh").says(0, "no shader is of that stage");
    demo("shaders --stage mesh").says(0, "no shader is of that stage");
    demo("top --event 0 --stage ps").says(0, "those of event 0 ran other shaders");
    demo("top --event 5").says(0, "event 5 has none");
    let slowest = &demo("waves --wave slowest --csv").csv()[0];
    demo("waves --wave 1..2").says(0, &format!(" to {} cycles", slowest["lifetime"]));
    assert_eq!(demo("summary --shader absent --csv").csv()[0]["note"], "no shader matches");
    let folder = Folder::default();
    run(["extract", DEMO, "--stage", "mesh", "-o", folder.root()]).says(2, "of that stage");
}

#[test]
fn a_mistyped_or_misplaced_command_is_explained() {
    for call in [["sumary", DEMO], [DEMO, "top"], [DEMO, DEMO], ["--demo", "top"]] {
        run(call).says(2, "a command comes first");
    }
}

#[test]
fn named_values_ignore_case() {
    demo("cfg --metric STALL").says(0, "");
    demo("export --wave 0 --format CSV").says(0, "");
    run(["diff", DEMO, DEMO, "--stage", "HS", "--by", "Block", "--metric", "Idle"]).says(0, "");
}

#[test]
fn a_source_folder_is_never_ignored() {
    run(["diff", DEMO, DEMO, "--source-dir", "."]).says(2, "--source-dir");
    run([DEMO, "--source-dir", "absent"]).says(1, "cannot open --source-dir");
}

#[test]
fn raw_disassembly_does_not_read_the_streams() {
    let folder = sample();
    let file = folder.path("frame.rgp");
    run(["disasm", &file]).says(0, "warning");
    let raw = run(["disasm", &file, "--raw"]);
    assert_eq!((raw.text(), &*raw.stderr), (demo("disasm --raw").text(), ""));
}

#[test]
fn waves_that_are_left_out_of_figures_are_counted() {
    let folder = sample();
    let file = folder.path("frame.rgp");
    let summary = run(["summary", &file, "--json"]).json();
    let [all, counted] = ["waves", "waves_counted"].map(|key| summary[key].as_u64().unwrap());
    assert!(run(["summary", &file]).text().contains(&format!("summed over {counted} waves")));
    run(["cfg", &file]).says(0, &format!("{} of {all} waves are incomplete", all - counted));
}

#[test]
fn evidence_counts_each_wave_once() {
    let rows = demo("unresolved --evidence --csv").csv();
    let waves = rows.iter().filter(|row| row["topic"].starts_with("waves"));
    let waves: u64 = waves.map(|row| row["count"].parse::<u64>().unwrap()).sum();
    assert_eq!(demo("summary --json").json()["waves"], waves);
}

#[test]
fn a_bound_is_noted_when_its_column_is_hidden() {
    let rows = demo("shaders --csv").csv();
    let bounded = rows.iter().filter(|row| row["occupancy_at_most"] == "true").count();
    demo("shaders").says(0, &format!("occupancy is an upper bound in {bounded} of these rows"));
    assert!(!demo("shaders --columns occupancy,occupancy_at_most").stderr.contains("bound"));
    run(["events", &sample().path("frame.rgp")]).says(0, "duration is a lower bound");
}

#[test]
fn other_spellings_choose_the_same() {
    for (typed, plain) in [
        ("--event #27", "--event 27"),
        ("--shader 0x80e247ef", "--shader 80e247ef"),
        ("--shader 0X80E2", "--shader 80e247ef"),
        ("--shader 0x8daf0b5", "--shader 08daf0b5"),
        ("--shader 0xb2a4cc38", "--shader b2a4cc38"),
        ("--shader Lighting", "--shader 80e247ef"),
        ("--shader light", "--shader 80e247ef"),
        ("--stage Pixel", "--stage ps"),
        ("--stage fragment,compute", "--stage cs --stage ps"),
        ("--hw-stage geometry", "--hw-stage gs"),
        ("--wave #5,5", "--wave 5"),
    ] {
        let [typed, plain] = [typed, plain].map(|flags| demo(&format!("waves --csv {flags}")));
        assert!(!plain.csv().is_empty() && typed.text() == plain.text(), "{typed:?}");
    }
    run(["diff", DEMO, DEMO, "--shader", "0x80e247ef", "--stage", "pixel,vs"]).says(0, "");
    assert_eq!(demo("summary --shader 0x80e247ef --csv").csv()[0]["waves"], "49");
}

#[test]
fn a_list_keeps_all_that_it_names() {
    let waves = |flags: &str| {
        let rows = demo(&format!("waves --csv {flags}")).csv();
        Vec::from_iter(rows.iter().map(|row| row["wave"].parse::<u32>().unwrap()))
    };
    assert_eq!(waves("--wave 3,1,#2"), [1, 2, 3]);
    let mut both = [waves("--stage ps"), waves("--stage vs")].concat();
    both.sort_unstable();
    assert_eq!(waves("--stage ps,vs"), both);
    let records = |list: &str| demo(&format!("export --wave {list}")).csv().len();
    assert_eq!(records("1,700"), records("1") + records("700"));
    demo("top --wave 1,99999").says(2, "there is no wave 99999");
    let [pixel, other] = ["--stage ps", "--stage cs"].map(|flags| waves(flags)[0]);
    demo(&format!("top --stage ps --wave {pixel},{other}"))
        .says(2, &format!("wave {other} is not"));
}

#[test]
fn a_label_is_ambiguous_if_several_of_its_shaders_have_waves() {
    demo("top --shader Brick").says(2, "2 shaders match");
    assert_eq!(demo("shaders --shader Lighting --stage vs --csv").csv()[0]["waves"], "0");
}

#[test]
fn the_viewer_takes_the_same_spellings_but_no_list() {
    let viewer = |flags: &str| run(flags.split(' ').chain([DEMO]));
    viewer("--event #27 --wave #336 --shader 0x80e247ef --stage pixel").says(0, "");
    viewer("--shader Brick --stage vertex").says(0, "");
    viewer("--wave 1,2").says(2, "one wave at a time");
    viewer("--stage ps,vs").says(2, "one stage at a time");
    viewer("--stage mesh").says(2, "is of that stage");
    viewer("--stage cs --wave 336").says(2, "name different places");
}
