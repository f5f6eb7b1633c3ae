//! Prints the instruction on which a capture's waves spent the most cycles, as `rgp-tui top` ranks it.
//!
//! ```sh
//! cargo run --release -p rgp-decoder --example hottest -- frame.rgp
//! ```

use std::cmp::Reverse;
use std::collections::HashMap;
use std::error::Error;

use rgp_decoder::Opened;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: hottest FILE.rgp")?;
    let file = rgp_decoder::open(std::fs::read(path)?)?;
    file.problems().for_each(|problem| eprintln!("warning: {problem}"));
    println!("{}", hottest(&file).ok_or("the file has no instruction timing")?);
    Ok(())
}

/// Its latency in cycles, its shader, its address and its text.
pub fn hottest(Opened { program, trace, .. }: &Opened) -> Option<String> {
    // Waves that are cut off, lost data or do not fit their code would skew the sums.
    let waves = trace.waves.iter().filter(|wave| wave.verdict.enters_statistics());
    let mut latencies = HashMap::new();
    for record in waves.flat_map(|wave| trace.records(wave).iter()) {
        if let (Some(place), Some(latency)) = (program.resolve(record.line), record.latency) {
            *latencies.entry(place).or_insert(0) += u64::from(latency);
        }
    }

    // Pipelines often hold copies of one shader. They are pooled, and the hottest copy is named.
    let mut latencies = Vec::from_iter(latencies);
    latencies.sort_by_key(|&(place, latency)| (Reverse(latency), place));
    let mut pools = HashMap::new();
    for ((id, index), latency) in latencies {
        let function = program.function(id);
        let code = (function.code_hash, function.wave_size, function.hw_stage);
        pools.entry((code, index)).or_insert((0, Reverse((id, index)))).0 += latency;
    }

    let (latency, Reverse((id, index))) = pools.into_values().max()?;
    let (listing, mut text) = (program.listing(id), String::new());
    listing.write_text(index, &mut text);
    Some(format!("{latency}  {}  {}  {text}", program.function(id).name, listing.address(index)))
}
