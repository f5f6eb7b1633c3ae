//! `cargo xtask tables`: makes the disassembler's tables by probing `llvm-objdump-22`.

mod fit;
mod learn;
mod sheet;
mod subject;
mod write;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rgp_decoder::Target;

/// Each table, and a chip for each instruction set in it.
const TABLES: [(&str, &[&str]); 4] = [
    ("gfx9", &["gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950"]),
    ("gfx10", &["gfx1011", "gfx1013", "gfx1030"]),
    ("gfx11", &["gfx1100", "gfx1150"]),
    ("gfx12", &["gfx1200"]),
];

#[derive(clap::Args)]
pub struct Options {
    /// Write nothing, and fail if a table differs from the committed one
    #[arg(long)]
    check: bool,
    /// Only this table
    #[arg(value_parser = TABLES.map(|table| table.0))]
    table: Option<String>,
}

pub fn run(options: &Options) -> Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../decoder/src/isa/tables");
    let is_wanted = |name: &str| options.table.as_deref().is_none_or(|only| only == name);
    for (name, chips) in TABLES.into_iter().filter(|table| is_wanted(table.0)) {
        let sheet = sheet::read(name)?;
        let mut writer = write::Writer::default();
        for (index, chip) in chips.iter().enumerate() {
            let target = Target::from_name(chip).context("an unknown chip")?;
            let subjects = subject::discover(target, &sheet)?;
            writer.add_chip(index, target, &subjects, &learn::operands(target, &sheet, &subjects)?);
        }
        let (path, text) = (folder.join(name).with_extension("txt"), writer.finish(chips));
        if options.check {
            let is_same = std::fs::read_to_string(&path)? == text;
            ensure!(is_same, "the {name} table is out of date: run `cargo xtask tables`");
            println!("{name}: reproduced");
        } else {
            std::fs::write(&path, &text)?;
            println!("{name}: {} bytes", text.len());
        }
    }
    Ok(())
}
