//! Captures that are shaped as a game's are: many pipelines, and waves that all differ.

use std::process::Command;

use rgp_decoder::HwStage;
use rgp_decoder::testing::Branching;

use crate::common::{BINARY, Folder, Run};

fn capture(folder: &Folder, seed: u64) -> String {
    let size = Branching { stage: HwStage::Ps, pipelines: 30, commands: 60, waves: 12 };
    let mut random = fastrand::Rng::with_seed(seed);
    let bytes = size.scenario(&mut |below| random.u32(..below)).builder().b00p();
    folder.file(&format!("{seed}.rgp"), bytes)
}

#[test]
fn reports_are_the_same_for_any_number_of_threads() {
    let folder = Folder::default();
    let (first, second) = (capture(&folder, 1), capture(&folder, 2));
    for arguments in [
        &["summary"][..],
        &["top", "--metric", "frame", "--csv"],
        &["findings", "--json"],
        &["events", "--csv"],
        &["shaders", "--csv"],
        &["annotate"],
        &["diff", &second, "--csv"],
    ] {
        let [one, five] = ["1", "5"].map(|threads| {
            let mut command = Command::new(BINARY);
            Run::of(command.args(arguments).arg(&first).env("RAYON_NUM_THREADS", threads), &[])
        });
        assert!(!one.text().is_empty() && one.text() == five.text(), "{arguments:?}");
    }
}

/// The limit is on data, since that on address space also counts the program and its libraries.
#[cfg(target_os = "linux")]
#[test]
fn running_out_of_memory_is_an_error_wherever_it_happens() {
    let folder = Folder::default();
    let path = capture(&folder, 1);
    let (mut failures, mut megabytes) = (0, 8);
    loop {
        let script = format!("ulimit -d {}; exec \"$0\" top \"$1\"", megabytes << 10);
        let mut command = Command::new("sh");
        let run = Run::of(
            command.args(["-c", &script, BINARY, &path]).env("RAYON_NUM_THREADS", "1"),
            &[],
        );
        if run.code == 0 {
            break;
        }
        run.says(1, "memory ran out");
        (failures, megabytes) = (failures + 1, megabytes + 1);
        assert!(megabytes < 200);
    }
    assert!(failures > 0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_cannot_be_mapped_for_lack_of_memory_is_not_taken_for_a_compressed_one() {
    let folder = Folder::default();
    let path = capture(&folder, 1);
    std::fs::File::options().write(true).open(&path).unwrap().set_len(4 << 30).unwrap();
    let script = "ulimit -v 2000000; exec \"$0\" top \"$1\"";
    let mut command = Command::new("sh");
    command.args(["-c", script, BINARY, &path]).env("RAYON_NUM_THREADS", "1");
    Run::of(&mut command, &[]).says(1, "memory ran out");
}
