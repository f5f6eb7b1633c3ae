//! Captures as they travel, and files that are none.

use std::io::Write;

use rgp_decoder::Target;
use rgp_decoder::container::Capture;
use rgp_decoder::testing::assembler::assemble;
use rgp_decoder::testing::container::{CaptureBuilder, Rdf};
use rgp_decoder::testing::elf::{Elf, Shader};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use crate::common::{DEMO, Folder, corpus, run, run_with_input};

fn demo() -> Vec<u8> {
    std::fs::read(DEMO).unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    compress_to_vec(bytes, CompressionLevel::Fastest)
}

#[test]
fn an_unusable_file_gets_one_line_that_names_the_cause() {
    let folder = Folder::default();
    for (path, cause) in [
        (folder.path("missing.rgp"), "cannot open it"),
        (folder.file("empty.rgp", ""), "the file is empty"),
        (folder.file("notes.rgp", "some notes"), "not an .rgp capture"),
        (folder.file("notes.gz", gzip(b"some notes")), "not an .rgp capture"),
        (folder.file("cut.rgp", "B00P\0\0"), "nothing in it is readable"),
        (folder.file("cut.gz", &gzip(&demo())[..12]), "gzip data is cut short"),
        (folder.file("cut.elf", "\x7fELF\x02"), "cut short"),
        (folder.root().into(), "it is a folder"),
    ] {
        let run = run(["export", &path]);
        run.says(1, cause).says(1, &path);
        assert_eq!((run.stderr.lines().count(), run.stdout.as_str()), (1, ""));
    }
    run_with_input(["shaders", "-"], b"").says(1, "stdin: the file is empty");
}

#[test]
fn the_demo_exports_the_same_bytes_however_it_travels() {
    let expected = run(["export", "--demo", "--wave", "all"]);
    assert_eq!(expected.text().lines().count(), 1 + 94_725);
    let (folder, demo) = (Folder::default(), demo());
    let rewritten = CaptureBuilder::rewrite(&Capture::parse(demo.clone().into()).unwrap());
    let (first, second) = demo.split_at(300_000);
    for (name, bytes, piped) in [
        ("B00P", demo.clone(), true),
        ("RDF", rewritten.rdf(Rdf::PLAIN), false),
        ("RDF with zstd chunks", rewritten.rdf(Rdf::ZSTD), false),
        ("gzip", gzip(&demo), true),
        ("gzip in two members", [gzip(first), gzip(second)].concat(), false),
        ("zstd in two frames", [zstd(first), zstd(second)].concat(), true),
    ] {
        let path = folder.file(name, &bytes);
        let from_pipe = piped.then(|| run_with_input(["export", "-", "--wave", "all"], &bytes));
        for run in from_pipe.into_iter().chain([run(["export", &path, "--wave", "all"])]) {
            assert!(run.text() == expected.text(), "{name} differs");
            assert_eq!(run.stderr, expected.stderr, "{name}");
        }
    }
}

#[cfg(unix)]
#[test]
fn a_named_pipe_is_read_to_its_end() {
    let folder = Folder::default();
    let path = folder.path("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    let piped = std::thread::scope(|scope| {
        scope.spawn(|| folder.file("pipe", gzip(&demo())));
        run(["shaders", &path, "--csv"])
    });
    assert_eq!(piped.csv(), run(["shaders", DEMO, "--csv"]).csv());
}

#[test]
fn a_file_that_is_only_cut_short_opens_with_a_warning() {
    let folder = Folder::default();
    let cut = |bytes: Vec<u8>| bytes[..bytes.len() * 3 / 4].to_vec();
    for bytes in [demo(), gzip(&demo()), zstd(&demo())].map(cut) {
        let run = run(["summary", &folder.file("cut.rgp", bytes), "--json"]);
        let records = run.says(0, "warning: ").json()["records"].as_u64().unwrap();
        assert!((1..94_725).contains(&records), "{records}");
    }
}

#[test]
fn a_bare_elf_lists_its_kernels_untimed() {
    let target = Target::from_name("gfx1100").unwrap();
    let code = assemble(target, "s_endpgm");
    let kernel = Shader::kernel("_Z5scalePfi", &code).vgprs(200).scratch_bytes(64);
    let elf = Elf::hsa(target).with(kernel).with(Shader::function("helper", &code)).build();
    let listed = run_with_input(["shaders", "-", "--functions", "--csv"], &elf);
    let rows = listed.says(0, "a code object with no trace").csv();
    let cells = |row: usize, columns: [&str; 4]| columns.map(|column| rows[row][column].as_str());
    assert_eq!(
        cells(0, ["label", "vgprs", "limiter", "latency"]),
        ["scale(float*, int)", "200", "vgprs", ""]
    );
    assert_eq!(
        cells(1, ["label", "hw_stage", "waves_launched", "occupancy"]),
        ["helper", "", "", ""]
    );
    run_with_input(["shaders", "-"], &elf).says(0, "uses scratch memory: 64 bytes a lane");
}

#[test]
fn summary_goes_on_past_a_bad_file_and_names_it() {
    let folder = Folder::default();
    let idle = CaptureBuilder::new(Target::from_name("gfx1100").unwrap()).b00p();
    folder.file("a.rgp", idle);
    let bad = folder.file("b.rgp", "");
    folder.file("c", gzip(&demo()));
    folder.file("notes.txt", "no capture");

    let listed = run(["summary", folder.root(), "--csv"]);
    listed.says(1, &format!("{bad}: the file is empty"));
    let rows: Vec<Vec<_>> = listed.stdout.lines().map(|row| row.split(',').collect()).collect();
    let column = |index: usize| rows.iter().map(|row| row[index]).collect::<Vec<_>>();
    assert_eq!(column(3), ["records", "0", "", "94725"]);
    assert_eq!(column(8), ["note", "the capture holds no thread trace", "cannot be read", ""]);

    let both = run(["summary", &bad, DEMO, "--json"]);
    let files = &both.says(1, &bad).stdout.parse::<serde_json::Value>().unwrap()["files"];
    assert!(files[0]["error"].is_string() && files[1]["records"] == 94_725, "{files}");
    run(["summary", Folder::default().root()]).says(1, "the folder holds no captures");
}

#[test]
fn summary_tells_which_file_ran_a_shader() {
    let waves =
        |query| run(["summary", DEMO, "--shader", query, "--csv"]).csv()[0]["waves"].clone();
    assert_eq!(waves("no such kernel"), "0");
    assert_eq!(
        waves("lighting"),
        run(["waves", DEMO, "--event", "27", "--csv"]).csv().len().to_string()
    );
}

#[test]
fn without_a_terminal_the_viewer_prints_the_summary() {
    assert_eq!(run([DEMO]).text(), run(["summary", DEMO]).text());
    assert!(run(["--demo", "--event", "27"]).text().contains("modelled: no GPU ran this"));
    let folder = Folder::default();
    folder.file("frame.rgp", demo());
    assert_eq!(run([folder.root()]).text(), run(["summary", folder.root()]).text());
}

#[test]
#[ignore = "needs the corpus"]
fn a_crash_dump_lists_its_shaders() {
    let (dump, folder) = (corpus("rdf/graphics-pipelines.rgd"), Folder::default());
    let listed = run(["shaders", &dump, "--csv"]);
    assert_eq!(listed.says(0, "no timing: this is another kind of RDF file").csv().len(), 74);
    assert_eq!(run(["extract", &dump, "-o", folder.root()]).text().lines().count(), 47);
}
