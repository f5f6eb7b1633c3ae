//! Pins what scripts rely on. A line may be added to these snapshots, but none may change or go.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::process::Command;

use rgp_decoder::Target;
use rgp_decoder::container::Unit;
use rgp_decoder::testing::container::CaptureBuilder;
use serde_json::Value;

use crate::common::{BINARY, DEMO, Folder, Run, run};

fn read(path: &str) -> String {
    std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// The viewer's name is empty.
fn commands() -> Vec<String> {
    let help = run(["-h"]).stdout;
    let list =
        help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let names = list.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    [""].into_iter()
        .chain(names.filter(|name| !["", "help"].contains(name)))
        .map(Into::into)
        .collect()
}

fn help(command: &str) -> String {
    run(command.split_whitespace().chain(["-h"])).text().into()
}

/// A folder with `frame.rgp`: the demo, with a counter and with one stream's middle overwritten.
pub fn sample() -> Folder {
    let mut demo = std::fs::read(DEMO).unwrap();
    let parse =
        |bytes: &[u8]| rgp_decoder::container::Capture::parse(bytes.to_vec().into()).unwrap();
    let middle = parse(&demo).streams[0].offset as usize + 30_000;
    fastrand::Rng::with_seed(1).fill(&mut demo[middle..][..2000]);
    let capture = CaptureBuilder::rewrite(&parse(&demo)).derived_counter(
        "Cache",
        "L2 cache hit",
        Unit::Percent,
        &[(1, 50.0)],
    );
    let folder = Folder::default();
    folder.file("frame.rgp", capture.b00p());
    folder.file("idle.rgp", CaptureBuilder::new(Target::from_name("gfx1100").unwrap()).b00p());
    folder
}

#[test]
fn commands_and_flags() {
    let mut pinned = String::new();
    for command in commands() {
        writeln!(pinned, "rgp-tui {command}").unwrap();
        let help = help(&command);
        let (options, _) = help.split_once("Examples:").expect("each command has examples");
        let mut flags = BTreeSet::new();
        for item in options.replace("\n      -", "\n  -").split("\n  -").skip(1) {
            let item = item.split("\n\n").next().unwrap();
            let flag = item.split("  ").next().unwrap().trim_end();
            let words = item.split_whitespace().collect::<Vec<_>>().join(" ");
            let values =
                words.split_once("[possible values: ").and_then(|(_, rest)| rest.split(']').next());
            flags.insert(
                format!("    -{flag} {}", values.unwrap_or_default()).trim_end().to_owned(),
            );
        }
        flags.iter().for_each(|flag| writeln!(pinned, "{flag}").unwrap());
    }
    insta::assert_snapshot!(pinned);
}

/// Every key under `path`, as a path of its own.
pub fn keys(value: &Value, path: &str, found: &mut BTreeSet<String>) {
    match value {
        Value::Object(object) => {
            for (key, value) in object {
                found.insert(format!("{path}.{key}"));
                keys(value, &format!("{path}.{key}"), found);
            }
        }
        Value::Array(items) => {
            items.iter().for_each(|item| keys(item, &format!("{path}[]"), found))
        }
        _ => {}
    }
}

#[test]
fn columns_and_keys() {
    let folder = sample();
    let report = |args: &str| {
        Run::of(Command::new(BINARY).args(args.split(' ')).current_dir(folder.root()), b"")
    };
    let (mut pinned, mut names) = (String::new(), BTreeSet::new());
    let mut pin = |command: &str, items: Vec<String>| {
        writeln!(pinned, "{command}\n    {}", items.join("\n    ")).unwrap();
        let own_page = ["top", "annotate", "diff"].iter().any(|name| command.starts_with(name));
        let items = if own_page { &[] } else { &items[..] };
        names.extend(items.iter().map(|item| item.rsplit('.').next().unwrap().to_owned()));
    };
    let header = |run: Run| -> Vec<String> {
        run.text().lines().next().unwrap().split(',').map(Into::into).collect()
    };
    pin("export", header(report("export frame.rgp --wave 0")));
    for command in [
        "summary frame.rgp",
        "summary idle.rgp idle.rgp --shader none",
        "findings frame.rgp",
        "shaders frame.rgp",
        "top frame.rgp",
        "annotate frame.rgp --event 27 --stage ps --live-regs",
        "waves frame.rgp",
        "events frame.rgp",
        "unresolved frame.rgp",
        "unresolved frame.rgp --evidence",
        "unresolved frame.rgp --repairs",
        "counters frame.rgp",
        "counters frame.rgp --list",
        "diff frame.rgp frame.rgp --fail-above 5%",
        "diff frame.rgp frame.rgp --stage cs --by block",
        "diff frame.rgp frame.rgp --stage cs --by line",
        "diff frame.rgp frame.rgp --by pass",
        "diff frame.rgp frame.rgp --by event",
        "tokens frame.rgp --se 0",
    ] {
        let columns = header(report(&format!("{command} --csv")));
        let (json, mut found) = (report(&format!("{command} --json")).json(), BTreeSet::new());
        assert_eq!(json["schema_version"], 1, "{command}");
        keys(&json, "", &mut found);
        // A table's JSON has the columns of its CSV, which need not be pinned twice.
        let rows: BTreeSet<_> = columns.iter().map(|column| format!(".rows[].{column}")).collect();
        if found.is_superset(&rows) {
            found.retain(|key| !rows.contains(key));
        }
        pin(&format!("{command} --csv"), columns);
        pin(&format!("{command} --json"), found.into_iter().collect());
    }
    let many = report("summary idle.rgp idle.rgp --json").json();
    assert_eq!(many["files"][1]["records"], report("summary idle.rgp --json").json()["records"]);
    insta::assert_snapshot!(pinned);

    let docs = read("docs/columns.md");
    let is_documented =
        |name: &str| docs.contains(&format!("`{name}`")) || docs.contains(&format!("\"{name}\""));
    let missing: Vec<_> = names.iter().filter(|name| !is_documented(name)).collect();
    assert!(missing.is_empty(), "the docs lack {missing:?}");
}

#[cfg(unix)]
#[test]
fn the_examples_run() {
    let manual = read("docs/commands.md");
    let helps = commands().into_iter().map(|command| help(&command));
    let helps = helps.flat_map(|help| {
        let examples =
            help.lines().filter(|line| line.contains("rgp-tui ") && line.contains(" --demo"));
        let examples = examples.filter_map(|line| line.strip_prefix("  rgp-tui"));
        examples
            .map(|rest| format!("rgp-tui{}", rest.split("  ").next().unwrap()))
            .collect::<Vec<_>>()
    });
    let examples = manual.lines().filter(|line| line.starts_with("rgp-tui ")).map(String::from);
    let (folder, examples) = (sample(), examples.chain(helps).collect::<BTreeSet<_>>());
    assert!(examples.len() > 20);
    for example in examples {
        let (script, here) = (example.replacen("rgp-tui", "\"$0\"", 1), Folder::default());
        std::fs::copy(folder.path("frame.rgp"), here.path("frame.rgp")).unwrap();
        let run =
            Run::of(Command::new("sh").args(["-c", &script, BINARY]).current_dir(here.root()), b"");
        assert!(run.code == 0 && !run.stderr.contains("error: "), "{example}: {}", run.stderr);
    }
}

#[test]
fn completions_and_the_man_page_know_every_command() {
    let man = run(["man"]);
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = run(["completions", shell]);
        assert!(commands().iter().all(|command| script.text().contains(command)), "{shell}");
        assert!(script.text().contains("fail-above"), "{shell}");
    }
    for command in &commands()[1..] {
        assert!(man.text().contains(&format!(".SH \"RGP-TUI {}\"", command.to_uppercase())));
    }
}
