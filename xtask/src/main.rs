//! Development tools, run as `cargo xtask NAME`.

mod bench;
mod tables;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure the release binary against its goals for speed and memory
    Bench(bench::Options),
    /// Make the disassembler's tables by probing llvm-objdump-22
    Tables(tables::Options),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(options) => bench::run(&options),
        Task::Tables(options) => tables::run(&options),
    }
}
