//! Development tools, run as `cargo xtask NAME`.

mod tables;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Make the disassembler's tables by probing llvm-objdump-22
    Tables(tables::Options),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Tables(options) => tables::run(&options),
    }
}
