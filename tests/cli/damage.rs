//! Seeded cuts and corruptions: each ends with a result or an error, and most still open.
#![cfg(unix)]

use std::ops::Range;
use std::process::Command;
use std::time::{Duration, Instant};

use rgp_decoder::container::Capture;
use rgp_decoder::testing::container::{CaptureBuilder, Rdf};

use crate::common::{BINARY, DEMO, Folder, corpus};

/// Only a hang takes this long, even unoptimised on a busy machine.
const PATIENCE: Duration = Duration::from_secs(120);

const COMMANDS: [&str; 12] = [
    "summary --json",
    "export --wave all",
    "shaders --csv --functions",
    "events --all",
    "unresolved",
    "export --format perfetto --wave slowest",
    "waves",
    "top --metric blamed",
    "annotate --live-regs",
    "counters --list",
    "disasm",
    "tokens --csv",
];

struct Original {
    name: String,
    bytes: Vec<u8>,
    /// Of the streams and the code objects.
    payloads: Vec<Range<usize>>,
}

impl Original {
    fn new(name: &str, bytes: Vec<u8>) -> Self {
        let capture = Capture::parse(bytes.clone().into()).unwrap();
        let streams = capture.streams.iter().map(|stream| (stream.offset, stream.data.len()));
        let objects = capture.code_objects.iter().map(|code| (code.offset, code.data.len()));
        let payloads = streams.chain(objects).map(|(at, size)| at as usize..(at + size) as usize);
        // The size of a compressed chunk is not that in the file.
        let is_plain = !capture.chunks.iter().any(|chunk| chunk.compressed);
        Self {
            name: name.into(),
            bytes,
            payloads: payloads.filter(|p| is_plain && !p.is_empty()).collect(),
        }
    }

    /// Also says whether the damage lies only inside a stream or a code object.
    fn damaged(&self, random: &mut fastrand::Rng) -> (Vec<u8>, bool) {
        let mut bytes = self.bytes.clone();
        let (range, inside) = match (random.u8(..5), random.choice(&self.payloads)) {
            (0, _) => return (bytes[..random.usize(..bytes.len())].to_vec(), false),
            (1 | 2, Some(payload)) => (payload.clone(), true),
            // Headers are small and matter most.
            (3, Some(payload)) => {
                (payload.start.saturating_sub(128)..payload.end.min(payload.start + 128), false)
            }
            _ => (0..bytes.len(), false),
        };
        for _ in 0..1 << random.u8(..5) {
            let start = random.usize(range.clone());
            let run = &mut bytes[start..range.end.min(start + (1 << random.u8(..9)))];
            match random.u8(..4) {
                0 => run[0] ^= 1 << random.u8(..8),
                1 => run.fill(0),
                2 => run.fill(0xff),
                _ => random.fill(run),
            }
        }
        (bytes, inside)
    }
}

fn sweep(originals: &[Original], cases: u64) {
    let folder = Folder::default();
    let (mut inside, mut opened, mut slowest) = (0, 0, Duration::ZERO);
    for seed in 0..cases {
        let mut random = fastrand::Rng::with_seed(seed);
        let original = random.choice(originals).unwrap();
        let (bytes, is_inside) = original.damaged(&mut random);
        let (path, command) =
            (folder.file("damaged", bytes), COMMANDS[seed as usize % COMMANDS.len()]);
        let script =
            format!(r#"ulimit -v 2000000; exec "$0" {command} "$1" > /dev/null 2> "$1.log""#);
        let started = Instant::now();
        let mut child = Command::new("sh").args(["-c", &script, BINARY, &path]).spawn().unwrap();
        while child.try_wait().unwrap().is_none() && started.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(2));
        }
        child.kill().unwrap();
        let status = child.wait().unwrap();
        let log = std::fs::read_to_string(folder.path("damaged.log")).unwrap();
        let case = format!("seed {seed}, {command} on {}", original.name);
        assert!(matches!(status.code(), Some(0 | 1)), "{case}: {status}\n{log}");
        assert!(status.success() || log.contains("error: "), "{case}: no message");
        inside += u64::from(is_inside);
        opened += u64::from(is_inside && status.success());
        slowest = slowest.max(started.elapsed());
    }
    println!("{opened} of {inside} damaged inside a payload opened; the slowest took {slowest:?}");
    assert!(inside > 0 && opened * 10 >= inside * 9);
}

fn demo_in_both_containers() -> Vec<Original> {
    let demo = std::fs::read(DEMO).unwrap();
    let rewritten = CaptureBuilder::rewrite(&Capture::parse(demo.clone().into()).unwrap());
    vec![
        Original::new("the demo", demo),
        Original::new("the demo as RDF", rewritten.rdf(Rdf::PLAIN)),
        Original::new("the demo as RDF with zstd", rewritten.rdf(Rdf::ZSTD)),
    ]
}

#[test]
fn the_damaged_demo_ends_in_a_result_or_an_error() {
    sweep(&demo_in_both_containers(), 24);
}

#[test]
#[ignore = "needs the corpus"]
fn a_thousand_damaged_captures_end_in_a_result_or_an_error() {
    let folders = ["radv", "tinygrad", "modelled", "rdf"].map(corpus);
    let files = folders.iter().flat_map(|folder| std::fs::read_dir(folder).unwrap());
    let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "rgp" || ending == "rgd"));
    // Reports on the two captures of 8 million records take minutes unoptimised.
    paths.retain(|path| path.metadata().unwrap().len() < 8 << 20);
    paths.sort();
    let mut originals = demo_in_both_containers();
    for path in paths {
        originals.push(Original::new(path.to_str().unwrap(), std::fs::read(&path).unwrap()));
    }
    sweep(&originals, 1000);
}
