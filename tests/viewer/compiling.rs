//! The viewer of `compile`, with a stand-in for clang.

use std::path::Path;

use crate::common::compilers::{CLANG, workshop};
use crate::common::terminal::{Terminal, command};
use crate::common::{BINARY, Folder};

fn start(folder: &Folder) -> Terminal {
    let arguments = ["compile", "k.cl", "--gpu", "gfx1100", "--compiler", CLANG];
    let mut command = command(BINARY, &arguments, Path::new(folder.root()));
    command.env("TMPDIR", folder.path("tmp"));
    let mut terminal = Terminal::start(command, 80, 24);
    terminal.wait_for("k: 8 VGPRs, 16 of 16 waves per SIMD");
    terminal
}

/// As editors do: a new file takes the place of the old one.
fn save(folder: &Folder, name: &str, text: &str) {
    std::fs::rename(folder.file("swap", text), folder.path(name)).unwrap();
}

#[test]
fn saving_the_source_shows_what_changed() {
    let folder = workshop();
    folder.file("k.cl", "cp small.elf $out");
    let mut terminal = start(&folder);
    terminal.wait_for_row(&["cp small.elf"]);
    terminal.press("D").wait_for("has not changed yet");

    save(&folder, "k.cl", "cp large.elf $out");
    terminal.wait_for("k: VGPRs 8 → 120, occupancy 16 → 12, instructions 2 → 3; D compares");
    terminal.wait_for("cp large.elf");
    save(&folder, "k.cl", "cp large.elf $out # a comment");
    terminal.wait_for("to the same code");
    terminal.press("D").wait_for_row(&["+", "v_sqrt_f32"]);

    save(&folder, "k.cl", "cp small.elf $out");
    terminal.wait_for("VGPRs 120 → 8");
    terminal.wait_for_row(&["-", "v_sqrt_f32"]);
    terminal.quit();
}

#[test]
fn an_error_leaves_the_last_code_until_an_include_mends_it() {
    let folder = workshop();
    std::fs::create_dir(folder.path("lib")).unwrap();
    folder.file("k.cl", "includes=lib/k.h; . lib/k.h");
    folder.file("lib/k.h", "cp small.elf $out");
    let mut terminal = start(&folder);

    save(
        &folder,
        "lib/k.h",
        "[ -e lib/new.h ] && . lib/new.h || { echo \"error: 'new.h' not found\"; exit 1; }",
    );
    terminal.wait_for("error: 'new.h' not found");
    terminal.wait_for("v_mov_b32");
    terminal.press("j").wait_for("R errors: this code is old");
    terminal.press("R").wait_for("error: 'new.h' not found");

    save(&folder, "lib/new.h", "cp large.elf $out");
    terminal.wait_for("VGPRs 8 → 120");
    terminal.quit();
}

#[test]
fn quitting_ends_a_compiler_that_hangs() {
    let folder = workshop();
    folder.file("k.cl", "cp small.elf $out");
    let mut terminal = start(&folder);
    save(&folder, "k.cl", "sleep 600");
    terminal.wait_for("compiling…");
    terminal.quit();
    assert_eq!(std::fs::read_dir(folder.path("tmp")).unwrap().count(), 0);
}
