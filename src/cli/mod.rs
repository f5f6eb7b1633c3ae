//! The command line: one file for each command. They choose and write; `report` lays out.

mod annotate;
mod args;
mod cfg;
mod diff;
mod disasm;
mod export;
mod progress;
mod top;
mod verify;
mod view;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// See which shader instruction costs a frame most, and why, in an AMD .rgp capture
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(arg_required_else_help = true, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    view: view::Args,
}

/// Each command's help is the doc comment of its arguments.
#[derive(Subcommand)]
enum Command {
    Top(top::Args),
    Annotate(annotate::Args),
    Export(export::Args),
    Diff(diff::Args),
    Disasm(disasm::Args),
    Cfg(cfg::Args),
    Verify(verify::Args),
}

pub fn run() -> Result<()> {
    let cli = Cli::parse();
    match cli.command {
        None => view::run(cli.view),
        Some(Command::Top(args)) => top::run(args),
        Some(Command::Annotate(args)) => annotate::run(args),
        Some(Command::Export(args)) => export::run(args),
        Some(Command::Diff(args)) => diff::run(args),
        Some(Command::Disasm(args)) => disasm::run(args),
        Some(Command::Cfg(args)) => cfg::run(args),
        Some(Command::Verify(args)) => verify::run(args),
    }
}
