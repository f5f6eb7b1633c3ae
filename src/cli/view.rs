//! `rgp-tui FILE`: the viewer.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Result;
use rgp_decoder::{ApiStage, GpuAddress};

use super::args::{Input, Report, Sources, stage_of};
use super::summary;
use crate::analysis::waves::filter::{Pick, parse_number};
use crate::exit::wrong_call;
use crate::session::Start;
use crate::source_files::SourceFiles;
use crate::tui;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Open on this shader: an id, a unique prefix of one, a label or a pipeline hash
    #[arg(long, value_name = "ID", help_heading = "Viewer")]
    shader: Option<String>,
    /// Open on the shaders of this API stage
    #[arg(long, ignore_case = true, value_delimiter = ',', help_heading = "Viewer")]
    #[arg(value_parser = stage_of(ApiStage::ALL, ApiStage::name))]
    stage: Vec<ApiStage>,
    /// Open on the waves of this draw or dispatch
    #[arg(long, value_name = "N", value_parser = parse_number, help_heading = "Viewer")]
    event: Option<u32>,
    /// Open on this wave
    #[arg(long, value_name = "N", value_parser = wave, help_heading = "Viewer")]
    wave: Option<u32>,
    /// Open on the instruction at this GPU address, in hex
    #[arg(long, value_name = "ADDRESS", value_parser = address, help_heading = "Viewer")]
    pc: Option<GpuAddress>,
    /// Make C create this file, which a running program's driver takes as the order to capture
    #[arg(long, value_name = "FILE", conflicts_with = "demo", help_heading = "Viewer")]
    trigger: Option<PathBuf>,
    #[command(flatten)]
    options: tui::Options,
    #[command(flatten)]
    sources: Sources,
}

fn wave(text: &str) -> Result<u32, String> {
    match text.parse()? {
        Pick::One(number) => Ok(number),
        pick => Err(format!("give a wave's number, or type `:waves {pick}` in the viewer")),
    }
}

fn address(text: &str) -> Result<GpuAddress, &'static str> {
    let digits = text.trim_start_matches("0x").trim_start_matches("0X");
    u64::from_str_radix(digits, 16).map(GpuAddress::new).or(Err("give it in hex, as 0x8000400c"))
}

pub fn run(args: Args) -> Result<()> {
    let Args { input, shader, stage, event, wave, pc, trigger, mut options, sources } = args;
    if stage.iter().any(|other| *other != stage[0]) {
        return Err(wrong_call(
            "the viewer shows one stage at a time; give one, and S goes to the next",
        ));
    }
    let stage = stage.first().copied();
    // A mistyped folder is refused before the screen is taken.
    SourceFiles::open(&sources.source_dir)?;
    options.source_dir = sources.source_dir;
    let start = Start { pass: input.pass.label.clone(), shader, stage, event, wave, pc };
    let request = input.request();
    if trigger.is_some() && !(request.folder().is_some() && io::stdout().is_terminal()) {
        Err(wrong_call(
            "--trigger needs a terminal and the folder that the driver saves to, as in \
             `rgp-tui /tmp --trigger /tmp/trigger`",
        ))
    } else if io::stdout().is_terminal() {
        tui::run(request, options, start, trigger.map(tui::Capturing::attached))
    } else if request.folder().is_some() {
        summary::list(&[request], (start.shader.as_deref(), &input.pass), &Report::default())
    } else {
        let session = input.open()?;
        start.find(session)?;
        summary::page(session, &request.source, &Report::default())
    }
}
