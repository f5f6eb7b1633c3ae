//! One picture of each view, taken from the real viewer in a pseudo-terminal.

mod svg;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../../tests/common/terminal.rs"]
mod terminal;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use terminal::Terminal;

const COLUMNS: u16 = 124;
const ROWS: u16 = 36;

/// The file's name, the keys that lead to the picture, and what shows once it is there.
const PICTURES: [(&str, &str, &str); 7] = [
    ("timing", "1", "s_waitcnt"),
    ("hot", "2", "median"),
    ("wave", "3H", "records"),
    ("events", "4", "issued at"),
    ("occupancy", "5", "Events at the cursor"),
    ("unresolved", "6", "Counted apart"),
    ("capture", "7", "shader, when busy"),
];

#[derive(clap::Args)]
pub struct Options {
    /// The viewer to run, in place of building it
    #[arg(long)]
    binary: Option<PathBuf>,
}

pub fn run(options: Options) -> Result<()> {
    let root =
        Path::new(env!("CARGO_MANIFEST_DIR")).parent().context("xtask is in the workspace")?;
    let binary = match options.binary {
        Some(binary) => binary.canonicalize().context("cannot find the binary")?,
        None => build(root)?,
    };
    let folder = root.join("screenshots");
    std::fs::create_dir_all(&folder)?;
    for (name, keys, sign) in PICTURES {
        let command = terminal::command(&binary, &["--demo", "--theme", "dark"], root);
        let mut terminal = Terminal::start(command, COLUMNS, ROWS);
        terminal.wait_for("Timing");
        terminal.press(keys).wait_for(sign);
        terminal.settle().wait_for("q quit");
        let path = folder.join(format!("{name}.svg"));
        std::fs::write(&path, svg::draw(terminal.screen()))?;
        terminal.quit();
        println!("{}", path.display());
    }
    Ok(())
}

/// Builds the viewer in this program's own profile, which puts the two side by side.
fn build(root: &Path) -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root).args(["build", "--package", "rgp-tui"]);
    cargo.args((!cfg!(debug_assertions)).then_some("--release"));
    ensure!(cargo.status()?.success(), "the viewer does not build");
    Ok(std::env::current_exe()?.with_file_name(format!("rgp-tui{}", std::env::consts::EXE_SUFFIX)))
}
