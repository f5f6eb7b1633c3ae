//! `cargo xtask bench-disasm`: instructions decoded and printed a second, on one core.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rgp_decoder::code::Program;
use rgp_decoder::container::Capture;
use rgp_decoder::testing::llvm;
use rgp_decoder::{Target, WaveSize, isa};

const INSTRUCTIONS: usize = 1_000_000;
const RUNS: usize = 3;

#[derive(clap::Args)]
pub struct Options {
    /// The capture whose code is repeated to a million instructions [default: the demo]
    capture: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let demo = Path::new(env!("CARGO_MANIFEST_DIR")).join("../assets/scene-gfx1100.rgp");
    let path = options.capture.as_ref().unwrap_or(&demo);
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let program = Program::from_capture(&Capture::parse(bytes.into())?);
    let (target, wave_size) =
        (program.target().context("the capture has no code")?, WaveSize::Wave32);

    let instructions = program.iter().flat_map(|(id, _)| program.listing(id).instructions());
    let known: Vec<_> = instructions.filter(|instruction| !instruction.is_raw()).collect();
    ensure!(!known.is_empty(), "the capture has no code");
    let repeated = known.iter().cycle().take(INSTRUCTIONS);
    let words: Vec<u32> = repeated.flat_map(|instruction| instruction.words()).copied().collect();
    let code: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let object = llvm::object(target, &[&words]);

    let (mut ours, mut theirs) = (Duration::MAX, Duration::MAX);
    for _ in 0..RUNS {
        let start = Instant::now();
        black_box(listing(target, wave_size, &code));
        ours = ours.min(start.elapsed());
        let start = Instant::now();
        let (_, has_finished) = llvm::objdump(target, wave_size, &object)?;
        theirs = theirs.min(start.elapsed());
        ensure!(has_finished, "llvm-objdump-22 crashed on this code");
    }
    let millions = |time: Duration| INSTRUCTIONS as f64 / time.as_secs_f64() / 1e6;
    println!("{INSTRUCTIONS} instructions for {}, best of {RUNS} runs", target.name());
    println!("rgp-decoder      {:6.2} million a second", millions(ours));
    println!("llvm-objdump-22  {:6.2} million a second", millions(theirs));
    println!("ratio            {:6.1}", theirs.div_duration_f64(ours));
    Ok(())
}

fn listing(target: Target, wave_size: WaveSize, mut code: &[u8]) -> String {
    let mut text = String::new();
    while !code.is_empty() {
        let instruction = isa::decode(target, wave_size, code);
        instruction.write_text(&mut text, None);
        text.push('\n');
        code = &code[instruction.size() as usize..];
    }
    text
}
