//! A file is written whole or not at all, and never over one that matters.
#![cfg(unix)]

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

use crate::common::terminal::{self, Terminal};
use crate::common::{BINARY, DEMO, Folder, Run, run};

/// Runs a shell script in which `$0` is the binary and `$1` the demo.
fn shell(folder: &Folder, script: &str) -> Run {
    Run::of(Command::new("sh").args(["-c", script, BINARY, DEMO]).current_dir(folder.root()), b"")
}

#[test]
fn a_file_is_replaced_only_with_force() {
    let folder = Folder::default();
    let path = folder.file("wave.csv", "old");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    run(["export", DEMO, "--wave", "3", "-o", &path]).says(1, "pass --force");
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");

    assert_eq!(run(["export", DEMO, "--wave", "3", "-o", &path, "--force"]).text(), "");
    assert_eq!(fs::read_to_string(&path).unwrap(), run(["export", DEMO, "--wave", "3"]).text());
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(folder.names(), ["wave.csv"]);
}

#[test]
fn a_new_file_has_the_permissions_that_the_umask_allows() {
    let folder = Folder::default();
    shell(&folder, r#"umask 027; "$0" shaders "$1" -o new"#).text();
    assert_eq!(fs::metadata(folder.path("new")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn the_capture_is_never_replaced_under_any_name() {
    let (folder, demo) = (Folder::default(), fs::read(DEMO).unwrap());
    let capture = folder.file("a.rgp", &demo);
    symlink(&capture, folder.path("soft")).unwrap();
    fs::hard_link(&capture, folder.path("hard")).unwrap();
    for script in [
        r#""$0" export a.rgp -o ./a.rgp --force"#,
        r#""$0" shaders a.rgp -o soft --force"#,
        r#""$0" waves soft -o hard --force"#,
        r#""$0" events - -o a.rgp --force < a.rgp"#,
        r#""$0" summary . -o a.rgp --force"#,
        r#""$0" diff "$1" a.rgp -o a.rgp --force"#,
        r#""$0" export a.rgp >> a.rgp"#,
    ] {
        shell(&folder, script).says(1, "the capture itself");
        assert!(fs::read(&capture).unwrap() == demo, "{script}");
    }
}

#[test]
fn a_link_is_written_through_and_a_device_is_written_to() {
    let folder = Folder::default();
    symlink("real.csv", folder.path("link.csv")).unwrap();
    run(["events", DEMO, "-o", &folder.path("link.csv")]).text();
    assert!(fs::symlink_metadata(folder.path("link.csv")).unwrap().is_symlink());
    for standard_output in ["-", "/dev/stdout"] {
        let printed = run(["events", DEMO, "-o", standard_output]);
        assert_eq!(printed.text(), fs::read_to_string(folder.path("real.csv")).unwrap());
    }
}

#[test]
fn a_write_that_fails_half_way_leaves_nothing_behind() {
    let folder = Folder::default();
    let old = folder.file("old.csv", "old");
    for name in ["new.csv", "old.csv"] {
        let script = format!(r#"ulimit -f 100; "$0" export "$1" -o {name} --force"#);
        shell(&folder, &script).says(1, &format!("cannot write {name}: File too large"));
    }
    run(["export", DEMO, "-o", &folder.path("no/such.csv")]).says(1, "cannot write");
    run(["export", DEMO, "-o", folder.root()]).says(1, "is a folder");
    assert_eq!(folder.names(), ["old.csv"]);
    assert_eq!(fs::read_to_string(old).unwrap(), "old");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    shell(&Folder::default(), r#""$0" summary "$1" > /dev/full"#).says(1, "No space left");
}

#[test]
fn a_read_only_folder_is_an_error() {
    let folder = Folder::default();
    fs::set_permissions(folder.root(), fs::Permissions::from_mode(0o555)).unwrap();
    let run = run(["shaders", DEMO, "-o", &folder.path("shaders.txt")]);
    // Permissions do not bind root.
    if tempfile::tempfile_in(folder.root()).is_ok() {
        assert_eq!((run.code, folder.names()), (0, vec!["shaders.txt".into()]));
    } else {
        run.says(1, "Permission denied");
        assert!(folder.names().is_empty());
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_kill_during_an_export_leaves_the_old_file_or_the_whole_new_one() {
    let folder = Folder::default();
    let path = folder.file("frame.json", "old");
    let args = ["export", DEMO, "--format", "perfetto", "--force", "-o", &path];
    let mut child = Command::new(BINARY).args(args).spawn().unwrap();
    let descriptors = format!("/proc/{}/fd", child.id());
    let is_writing = || {
        let mut open = fs::read_dir(&descriptors).into_iter().flatten().flatten();
        open.any(|entry| {
            fs::read_link(entry.path()).is_ok_and(|file| file.starts_with(folder.root()))
                && fs::metadata(entry.path()).is_ok_and(|file| file.len() > 0)
        })
    };
    while !is_writing() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let left = fs::read_to_string(&path).unwrap();
    assert!(left == "old" || left.ends_with("\n]}\n"));
    assert_eq!(folder.names(), ["frame.json"]);
}

#[test]
fn a_closed_pipe_ends_the_output_quietly() {
    for command in ["export", "export --format perfetto", "tokens", "tokens --json", "waves --json"]
    {
        let mut export = Command::new(BINARY);
        export.args(command.split(' ')).arg(DEMO).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = export.spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{command}");
    }
}

#[test]
fn a_capture_that_shrinks_while_it_is_read_ends_in_a_message() {
    let folder = Folder::default();
    let path = folder.file("frame.rgp", fs::read(DEMO).unwrap());
    let mut tokens = Command::new(BINARY);
    tokens.args(["tokens", &path]).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = tokens.spawn().unwrap();
    // The full pipe holds it up long before the end of the streams.
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    folder.file("frame.rgp", "");
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains("the capture shrank"));
}

#[test]
fn long_work_shows_progress_on_a_terminal_and_clears_it() {
    let folder = Folder::default();
    shell(&folder, "mkfifo slow.rgp").text();
    let command = terminal::command(BINARY, &["summary", "slow.rgp"], folder.root().as_ref());
    let mut terminal = Terminal::start(command, 120, 120);
    terminal.wait_for_row(&["reading", "0%"]);
    folder.file("slow.rgp", fs::read(DEMO).unwrap());
    assert!(terminal.wait_for_exit().success());
    assert!(terminal.text().starts_with("File"), "{}", terminal.text());
}

#[test]
fn extract_writes_objects_that_open_again() {
    let folder = Folder::default();
    let (elf, parts) = (folder.path("lighting.elf"), folder.path("all/parts"));
    let lighting = ["--shader", "Lighting", "--stage", "ps"];
    run([&["extract", DEMO, "-o", &elf][..], &lighting].concat()).text();
    let listing = run([&["disasm", DEMO, "--raw"][..], &lighting].concat());
    assert_eq!(run(["disasm", &elf, "--raw", "--stage", "ps"]).text(), listing.text());

    let written = run(["extract", DEMO, "-o", &parts]);
    let paths: Vec<_> = written.text().lines().collect();
    assert_eq!(paths.iter().filter(|path| path.ends_with(".sqtt")).count(), 6);
    assert!(paths.iter().any(|path| fs::read(path).unwrap() == fs::read(&elf).unwrap()));
    fs::remove_file(paths[0]).unwrap();
    run(["extract", DEMO, "-o", &parts]).says(1, "pass --force");
    assert!(!fs::exists(paths[0]).unwrap());
    run(["extract", DEMO]).says(2, "name a folder");
}

#[test]
fn an_extraction_that_fails_half_way_leaves_nothing_behind() {
    let folder = Folder::default();
    let whole = shell(&folder, r#""$0" extract "$1" -o whole"#);
    let size = |path: &str| fs::metadata(folder.path(path)).unwrap().len();
    let (first, largest) = (whole.text().lines().next().unwrap(), whole.text().lines().map(size));
    // The limit, in blocks of 512 bytes, lets the first file through and stops the largest.
    let blocks = size(first) / 512 + 1;
    assert!(largest.max().unwrap() > 2 * 512 * blocks);
    let old = folder.file(first.strip_prefix("whole/").unwrap(), "old");
    let before = folder.names();
    for output in ["new/parts", "."] {
        let script = format!(r#"ulimit -f {blocks}; "$0" extract "$1" -o {output} --force"#);
        shell(&folder, &script).says(1, "File too large");
        assert_eq!(folder.names(), before);
    }
    assert_eq!(fs::read_to_string(old).unwrap(), "old");
}

#[test]
fn a_name_that_promises_another_format_gets_a_warning_with_the_flag() {
    let folder = Folder::default();
    let write = |call: &str| shell(&folder, &format!(r#""$0" {call} "$1" --force"#));
    for (call, remedy) in [
        ("shaders -o x.csv", "x.csv will not hold CSV; add --csv"),
        ("summary -o x.JSON", "x.JSON will not hold JSON; add --json"),
        ("events --csv -o x.json", "--json in place of --csv"),
        ("export --wave 3 -o x.json", "add --format perfetto"),
    ] {
        write(call).says(0, remedy);
    }
    assert_eq!(fs::read_to_string(folder.path("x.csv")).unwrap(), run(["shaders", DEMO]).text());
    for call in ["shaders --csv -o x.csv", "events -o x.txt", "export --wave 3 -o x.csv"] {
        let run = write(call);
        assert_eq!((run.code, run.stderr.as_str()), (0, ""), "{call}");
    }
}
