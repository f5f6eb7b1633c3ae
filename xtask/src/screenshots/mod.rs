//! One picture of each view, taken from the real viewer in a pseudo-terminal.

mod svg;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../../tests/common/terminal.rs"]
mod terminal;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use terminal::Terminal;

const NORMAL: (u16, u16) = (124, 36);
/// For the views that show more panes on a large screen.
const LARGE: (u16, u16) = (156, 46);

/// The file's name, the screen's size, the keys that lead to the picture, and what then shows.
const PICTURES: [(&str, (u16, u16), &str, &str); 8] = [
    ("timing", LARGE, "1", "mixed"),
    ("hot", NORMAL, "2", "Hottest instructions"),
    ("wave", NORMAL, "3H", "records"),
    ("events", NORMAL, "4Z", "G-buffer · Frame"),
    ("occupancy", NORMAL, "5", "Events at the cursor"),
    ("unresolved", LARGE, "6\r", "last good line"),
    ("capture", LARGE, "7", "shader, when busy"),
    ("findings", NORMAL, "8", "That is no saving"),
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
    for (name, (columns, rows), keys, sign) in PICTURES {
        let command = terminal::command(&binary, &["--demo", "--theme", "dark"], root);
        let mut terminal = Terminal::start(command, columns, rows);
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
