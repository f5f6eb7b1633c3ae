//! The command line: one file for each command. They choose and write; `report` lays out.

mod annotate;
mod args;
mod cfg;
mod compile;
mod counters;
mod diff;
mod disasm;
mod events;
mod export;
mod extract;
mod findings;
mod flame;
mod manual;
mod progress;
mod record;
mod shaders;
mod shape;
mod summary;
mod tokens;
mod top;
mod unresolved;
mod verify;
mod view;
mod waves;

use anyhow::Result;
use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::exit::wrong_call;

const EXAMPLES: &str = "Examples:
  rgp-tui --demo                   # a modelled frame; ? lists the keys
  rgp-tui frame.rgp                # opens on the hottest instruction
  rgp-tui record -- ./game         # C captures a frame, D compares the last two
  rgp-tui compile a.cl --gpu deck  # ISA and registers, with no GPU
  rgp-tui /tmp                     # pick one of a folder's captures
  ssh deck 'cat /tmp/frame.rgp' | rgp-tui -
  rgp-tui top frame.rgp --stage ps -n 20
  rgp-tui export frame.rgp --wave 812 -o wave.csv

With no terminal on standard output, the viewer prints the summary.

Exit status: 0 for a result, 1 for unusable input or a failed write,
2 for a wrong call, 3 for a threshold that was crossed.";

/// See which shader instruction costs a frame most, and why, in an AMD .rgp capture
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(arg_required_else_help = true, max_term_width = 100, after_help = EXAMPLES)]
#[command(override_usage = "rgp-tui [OPTIONS] <FILE|FOLDER|--demo>\n       rgp-tui <COMMAND> ...")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    view: view::Args,
}

/// Each command's help is the doc comment of its arguments.
#[derive(Subcommand)]
enum Command {
    Record(record::Args),
    Compile(compile::Args),
    Summary(summary::Args),
    Findings(findings::Args),
    Shaders(shaders::Args),
    Top(top::Args),
    Annotate(annotate::Args),
    Waves(waves::Args),
    Events(events::Args),
    Export(export::Args),
    Unresolved(unresolved::Args),
    Counters(counters::Args),
    Diff(diff::Args),
    Flame(flame::Args),
    Disasm(disasm::Args),
    Cfg(cfg::Args),
    Tokens(tokens::Args),
    Extract(extract::Args),
    Verify(verify::Args),
    Completions(manual::Completions),
    Man(manual::ManPage),
}

/// To clap, a command that is mistyped or follows `--demo` is a FILE, and any word after a FILE is a
/// command. Its messages for these name the wrong cause.
fn parse() -> Result<Cli> {
    let matches = Cli::command().try_get_matches().map_err(|error| {
        let is_command = |word: std::ffi::OsString| word.to_str().is_some_and(Command::has_subcommand);
        let is_late = std::env::args_os().skip(1).position(is_command).is_some_and(|at| at > 0);
        let is_misplaced = is_late || error.get(ContextKind::InvalidSubcommand).is_some();
        if error.kind() != ErrorKind::ArgumentConflict || !is_misplaced {
            error.exit();
        }
        wrong_call(
            "the viewer takes one file, and a command comes first, as in `rgp-tui summary FILE...`; \
             `rgp-tui --help` lists the commands",
        )
    })?;
    if let Some((_, command)) = matches.subcommand() {
        args::warn_of_extension(command);
    }
    Ok(Cli::from_arg_matches(&matches)?)
}

pub fn run() -> Result<()> {
    let cli = parse()?;
    match cli.command {
        None => view::run(cli.view),
        Some(Command::Record(args)) => record::run(args),
        Some(Command::Compile(args)) => compile::run(args),
        Some(Command::Summary(args)) => summary::run(args),
        Some(Command::Findings(args)) => findings::run(args),
        Some(Command::Shaders(args)) => shaders::run(args),
        Some(Command::Top(args)) => top::run(args),
        Some(Command::Annotate(args)) => annotate::run(args),
        Some(Command::Waves(args)) => waves::run(args),
        Some(Command::Events(args)) => events::run(args),
        Some(Command::Export(args)) => export::run(args),
        Some(Command::Unresolved(args)) => unresolved::run(args),
        Some(Command::Counters(args)) => counters::run(args),
        Some(Command::Diff(args)) => diff::run(args),
        Some(Command::Flame(args)) => flame::run(args),
        Some(Command::Disasm(args)) => disasm::run(args),
        Some(Command::Cfg(args)) => cfg::run(args),
        Some(Command::Tokens(args)) => tokens::run(args),
        Some(Command::Extract(args)) => extract::run(args),
        Some(Command::Verify(args)) => verify::run(args),
        Some(Command::Completions(args)) => manual::completions(args, Cli::command()),
        Some(Command::Man(args)) => manual::man(args, Cli::command()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_example_in_the_help_is_a_valid_call() {
        let cli = Cli::command();
        let helps = cli.get_subcommands().chain([&cli]).filter_map(|it| it.get_after_help());
        let text = Vec::from_iter(helps.map(ToString::to_string)).join("\n");
        let examples = Vec::from_iter(text.lines().filter(|line| line.starts_with("  rgp-tui ")));
        assert!(examples.len() > 40);
        for example in examples {
            let words = shlex::split(example).unwrap().into_iter();
            let call = words.take_while(|word| !["|", ">", "&&"].contains(&word.as_str()));
            assert!(Cli::try_parse_from(call).is_ok(), "{example}");
        }
    }
}
