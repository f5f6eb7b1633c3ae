//! Development tools, run as `cargo xtask NAME`.

mod bench;
mod bench_disasm;
mod screenshots;
mod tables;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure the release binary against its goals for speed and memory
    Bench(bench::Options),
    /// Take a picture of each view of the demo, into screenshots/
    Screenshots(screenshots::Options),
    /// Make the disassembler's tables by probing llvm-objdump-22
    Tables(tables::Options),
    /// Time the disassembler beside llvm-objdump-22
    BenchDisasm(bench_disasm::Options),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(options) => bench::run(&options),
        Task::Screenshots(options) => screenshots::run(options),
        Task::Tables(options) => tables::run(&options),
        Task::BenchDisasm(options) => bench_disasm::run(&options),
    }
}
