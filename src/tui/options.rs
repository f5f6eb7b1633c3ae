//! The viewer's settings.

use std::path::PathBuf;

use rgp_decoder::ApiStage;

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
    /// A flag of `rgp-tui FILE` alone, since a comparison shows no source.
    #[arg(skip)]
    pub source_dir: Vec<PathBuf>,
    /// The source files of code that has just been compiled, each with its stage if that is known.
    #[arg(skip)]
    pub compiled_from: Vec<(Option<ApiStage>, String)>,
}
