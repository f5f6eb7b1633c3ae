//! How many waves the GPU can run at once.

use std::collections::{BTreeMap, BTreeSet};

use rgp_decoder::Generation;
use rgp_decoder::container::Gpu;
use rgp_decoder::trace::Trace;

/// No supported GPU with several shader engines has fewer compute units in each.
const FEWEST_CUS_PER_ENGINE: u32 = 6;
/// The smallest integrated GPU has one engine with this many.
const FEWEST_CUS: u32 = 2;

/// The size of the shader engines that the capture has streams of, since only their waves are seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capacity {
    pub simds: u32,
    /// The capture does not describe its GPU, so `simds` is that of the smallest that it can be.
    pub at_least: bool,
    /// On all those SIMDs. `None` unless the capture describes its GPU.
    pub wave_slots: Option<u32>,
}

impl Capacity {
    pub fn new(trace: &Trace, gpu: Option<&Gpu>) -> Self {
        let engines: BTreeSet<_> = trace.streams.iter().map(|it| it.shader_engine).collect();
        let engines = engines.len() as u32;
        let described = gpu.and_then(|gpu| {
            let recorded = gpu.cus_per_engine.map(|cus| cus.saturating_mul(engines));
            let cus = recorded.into_iter().chain(gpu.active_cus).min()?;
            cus.checked_mul(gpu.simds_per_cu?)
        });
        // A recording may lack an engine's stream, and then its launches too.
        let mut streams = BTreeMap::<u32, u32>::new();
        trace.streams.iter().for_each(|it| *streams.entry(it.recording).or_default() += 1);
        let always_seen = streams.into_values().min().unwrap_or(0).min(engines);
        let fewest_cus = if engines > 1 { FEWEST_CUS_PER_ENGINE } else { FEWEST_CUS } * always_seen;
        let simds_per_cu = if trace.generation == Some(Generation::Gfx9) { 4 } else { 2 };
        Self {
            simds: described.unwrap_or(fewest_cus * simds_per_cu),
            at_least: described.is_none(),
            wave_slots: described.and_then(|simds| simds.checked_mul(gpu?.wave_slots_per_simd?)),
        }
    }
}

/// Such as `192 SIMDs` or `at least 72 SIMDs`.
impl std::fmt::Display for Capacity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{} SIMDs", if self.at_least { "at least " } else { "" }, self.simds)
    }
}
