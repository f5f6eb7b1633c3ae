//! Neither the caches nor the number of threads may change a result.

use super::cache::DISABLED;
use crate::Rule;
use crate::testing::Decoded;
use crate::testing::surprise::{Deviation, Surprise, Surprised, Written};
use crate::testing::workload::Workload;
use crate::trace::{Record, Slab, Wave};

/// Everything about each wave but where it is stored.
fn waves(Decoded { trace, .. }: &Decoded) -> Vec<(String, Vec<Record>, Vec<u32>)> {
    let describe = |wave: &Wave| {
        let text = format!("{:?}", Wave { slab: Slab::default(), ..wave.clone() });
        (text, trace.records(wave).iter().collect(), wave.ambiguous_records().to_vec())
    };
    trace.waves.iter().map(describe).collect()
}

#[test]
fn random_streams_are_placed_alike_by_many_threads_with_caches_and_by_one_without() {
    let disable = |_| DISABLED.set(true);
    let uncached =
        rayon::ThreadPoolBuilder::new().num_threads(1).start_handler(disable).build().unwrap();
    let many = rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
    for seed in 0..24 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut roll = |below| random.u32(..below);
        // Short shaders often fit each other's waves, and their waves often take the same path.
        let target = ["gfx1030", "gfx1100", "gfx1201"][seed as usize % 3];
        let mut workload = Workload::new(target, [12, 1 + roll(2), 6], &mut roll);
        workload.repeat_shaders();
        if seed % 4 == 0 {
            workload.without("stage-markers");
        }
        let mut sometimes = |opcodes, deviation| Surprise {
            permille: [0, 0, 20, 500, 1000][roll(5) as usize],
            ..Surprise::always(opcodes, deviation)
        };
        let surprises = [
            sometimes("v_", Deviation::Twice),
            sometimes("s_waitcnt", Deviation::Silent),
            sometimes("s_mov", Deviation::After(Written::Kind(9))),
        ];
        let file = Surprised::new(&workload.scenario().decode(), &surprises, &mut roll).file;
        let cached = many.install(|| Decoded::new(file.clone(), &Rule::built_in()));
        let plain = uncached.install(|| Decoded::new(file, &Rule::built_in()));
        assert_eq!(waves(&cached), waves(&plain), "seed {seed}");
        assert!(cached.trace.evidence.counts().eq(plain.trace.evidence.counts()), "seed {seed}");
    }
}
