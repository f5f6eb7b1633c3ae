//! AMD's rocprof-trace-decoder, as a second opinion.
//!
//! The user's own copy runs in a child process, so that its crash or its hang is only an error.

mod abi;
mod child;
mod compare;
mod difference;
mod host;
mod library;
mod pair;
mod wire;

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use rgp_decoder::trace::{ForeignRecord, ForeignWave};
use rgp_decoder::{HwStage, Problem};

pub use compare::{Comparison, Counts};
pub use difference::{Example, Side};
pub use host::serve_if_asked;
pub use library::Library;

use crate::session::Session;

const WHICH_FILE: &str = "--decoder-lib takes the path of librocprof-trace-decoder.so";

/// Puts the library's waves in place of our decoder's. Events and occupancy stay ours.
pub fn replace_waves(path: &Path, session: &mut Session) -> Result<()> {
    let mut library = Library::load(path)?;
    let Some(capture) = &session.capture else { return Ok(()) };
    let mut waves = Vec::new();
    for (index, stream) in (0..).zip(&session.trace.streams) {
        let theirs = library.decode(capture, &session.program, stream)?;
        waves.extend(theirs.into_iter().map(|wave| foreign(index, &wave)));
    }
    let trace = Arc::get_mut(&mut session.trace).expect("nothing shares a trace while it loads");
    let stages = trace.waves.iter().filter_map(|wave| wave.stage);
    if let graphics @ 1.. = stages.filter(|&stage| stage != HwStage::Cs).count() {
        trace.problems.push(Problem::new(format!(
            "unless it is patched, AMD's library leaves waves of graphics stages ({graphics} here) \
             unresolved or counts them as a compute shader's; `rgp-tui verify` shows where"
        )));
    }
    trace.replace_waves(&session.program, waves);
    let remarks = library.notes.iter().map(|note| format!("the decoder library says: {note}"));
    trace.problems.extend(remarks.map(Problem::new));
    Ok(())
}

fn foreign(stream: u32, wave: &library::Wave) -> ForeignWave {
    let record = |record: &abi::Instruction| ForeignRecord {
        time: record.time,
        stall: record.stall(),
        duration: record.duration(),
        token: record.token(),
        address: record.pc.address(),
    };
    let abi::Life { simd, slot, start, end, .. } = wave.life;
    ForeignWave {
        stream,
        simd,
        slot,
        start,
        end,
        records: wave.records.iter().map(record).collect(),
    }
}
