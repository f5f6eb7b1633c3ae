//! Shell completions and the man page, both made from the definition of the command line.

use std::io::{self, Write};

use anyhow::Result;
use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::args::Output;

/// Print completions for a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui completions bash -o rgp-tui.bash
  rgp-tui completions zsh -o _rgp-tui")]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
    #[command(flatten)]
    output: Output,
}

/// Print the man page
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui man -o rgp-tui.1")]
pub struct ManPage {
    #[command(flatten)]
    output: Output,
}

pub fn completions(args: Completions, mut command: Command) -> Result<()> {
    // The generator panics if a write fails, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, env!("CARGO_BIN_NAME"), &mut script);
    args.output.write(&[], |out| Ok(out.write_all(&script)?))
}

pub fn man(args: ManPage, command: Command) -> Result<()> {
    args.output.write(&[], |out| Ok(write_man(command, out)?))
}

/// One page for all commands, where clap_mangen would refer to a page for each.
fn write_man(command: Command, out: &mut dyn Write) -> io::Result<()> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let page = Man::new(command.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_options_section(out)?;
    write_examples(&command, out)?;
    for subcommand in command.get_subcommands() {
        let (page, mut text) = (Man::new(subcommand.clone()), Vec::new());
        page.render_description_section(&mut text)?;
        page.render_synopsis_section(&mut text)?;
        page.render_options_section(&mut text)?;
        write_examples(subcommand, &mut text)?;
        writeln!(out, ".SH \"RGP-TUI {}\"", subcommand.get_name().to_uppercase())?;
        out.write_all(String::from_utf8_lossy(&text).replace("\n.SH ", "\n.SS ").as_bytes())?;
    }
    Ok(())
}

/// Their lines must not be filled, as those of clap_mangen's own section for them are.
fn write_examples(command: &Command, out: &mut dyn Write) -> io::Result<()> {
    let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let mut roff = Roff::new();
    roff.control("SH", ["EXAMPLES"]).control("nf", []);
    for line in help.lines().skip(1) {
        roff.text([roman(line.trim_start())]);
    }
    roff.control("fi", []).to_writer(out)
}
