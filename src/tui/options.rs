//! The viewer's settings.

use std::path::PathBuf;

use super::theme::Background;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Viewer")]
pub struct Options {
    /// Draw without Unicode
    #[arg(long)]
    pub ascii: bool,
    /// The terminal's background, which the colours are chosen for
    #[arg(long, value_enum, default_value_t)]
    pub theme: Background,
    /// Leave the mouse to the terminal, for selecting text
    #[arg(long)]
    pub no_mouse: bool,
    /// Look here for the source files that debug information names; may be repeated
    #[arg(long, value_name = "FOLDER", value_hint = clap::ValueHint::DirPath)]
    pub source_dir: Vec<PathBuf>,
}
