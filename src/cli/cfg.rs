use anyhow::Result;
use rgp_decoder::code::FunctionId;

use super::args::{Input, Output, Waves};
use super::disasm;
use crate::analysis::lines::Metric;
use crate::analysis::waves::shaders::ShaderKey;
use crate::exit;
use crate::report;

/// Print a shader's control-flow graph for Graphviz, with measured counts and heat
///
/// Without --shader it draws the costliest shader.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui cfg frame.rgp --shader 3fa9 | dot -Tsvg -o shader.svg
  rgp-tui cfg frame.rgp --wave slowest --metric stall --brief -o slowest.dot")]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// What the shares and the heat measure
    #[arg(long, ignore_case = true, default_value = "latency")]
    metric: Metric,
    /// Leave the instructions out of the blocks
    #[arg(long)]
    brief: bool,
    #[command(flatten)]
    waves: Waves,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<()> {
    let session = args.input.open()?;
    let candidates = disasm::functions(session, &args.waves.shaders)?;
    let chosen = args.waves.counted(session)?;
    let waves_of = |id| {
        let waves = session.waves_of(ShaderKey::Code(id)).iter().copied();
        waves.filter(|wave| chosen.binary_search(wave).is_ok())
    };
    let cost = |&id: &FunctionId| {
        let latencies = waves_of(id).map(|wave| session.wave_cycles(wave).latency);
        (session.program.function(id).is_shader(), latencies.sum::<u64>())
    };
    let function = candidates.iter().copied().rev().max_by_key(cost).expect("there is a candidate");
    if candidates.len() > 1 {
        let title = report::disasm::title(session, function);
        exit::say("note", format_args!("this is the graph of {title}; --shader picks another"));
    }
    session.program.listing(function).problems().iter().for_each(exit::warn);
    let waves: Vec<_> = waves_of(function).collect();
    args.output.write(session.files(), |out| {
        Ok(report::cfg::write(
            session,
            function,
            (&waves, args.waves.scope()),
            args.metric,
            args.brief,
            out,
        )?)
    })
}
