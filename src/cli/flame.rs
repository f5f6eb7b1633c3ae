use std::io::IsTerminal;

use anyhow::{Result, bail};

use super::args::{Input, NO_SUCH_STAGE, Output, Shaders};
use super::progress;
use crate::exit::wrong_call;
use crate::report::flame::{Flame, Selection};

/// Draw frame time by pass, shader, loop and line as a flame graph
///
/// With no flag under Selection the stacks add up to the whole frame, idle time included.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui flame --demo -o frame.svg          # a browser zooms and searches it
  rgp-tui flame --demo --pass Lighting -o lighting.svg
  rgp-tui flame --demo --stage ps --format folded")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    shaders: Shaders,
    /// Only this draw or dispatch
    #[arg(long, value_name = "N", help_heading = "Selection")]
    event: Option<u32>,
    /// What to write [default: folded if the output is named *.folded or *.txt, and else svg]
    #[arg(long, value_enum, ignore_case = true, help_heading = "Output")]
    format: Option<Format>,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// A flame graph
    Svg,
    /// A line for each stack, with its cycles, for speedscope and other tools
    Folded,
}

pub fn run(args: Args) -> Result<()> {
    let extension = args.output.file().and_then(|path| path.extension());
    let is_text = extension.is_some_and(|it| it == "folded" || it == "txt");
    let format = args.format.unwrap_or(if is_text { Format::Folded } else { Format::Svg });
    if format == Format::Svg && args.output.file().is_none() && std::io::stdout().is_terminal() {
        return Err(wrong_call("a terminal cannot show SVG; add -o frame.svg, or --format folded"));
    }
    let session = args.input.open()?;
    if session.frame_time().cycles().is_none() {
        let why = session.why_no_timing(None).unwrap_or_else(|| "no wave ran".into());
        bail!("{} has no frame time to draw: {why}", session.name);
    }
    let rows = args.shaders.is_given().then(|| args.shaders.rows(session)).transpose()?;
    if rows.as_ref().is_some_and(Vec::is_empty) {
        return Err(wrong_call(NO_SUCH_STAGE));
    }
    let selection = Selection {
        shaders: rows.map(|rows| rows.iter().map(|row| row.key).collect()),
        event: args.event.map(|event| session.find_event(event)).transpose()?,
    };
    let flame = progress::during(|| ("measuring", 0.0), || Flame::new(session, selection));
    if flame.is_empty() {
        return Err(wrong_call(
            "that selection has no frame time; `rgp-tui shaders` shows what has",
        ));
    }
    args.output.write(session.files(), |out| {
        Ok(if format == Format::Svg { flame.write_svg(out) } else { flame.write_folded(out) }?)
    })
}
