//! The parsers that the fuzzer runs: the decoder's, and the application's for patch files.

#[path = "../../src/patches/file.rs"]
pub mod patch_file;

use rgp_decoder::testing::exercise::{self, Exercise};
use rgp_decoder::testing::{Decoded, Scenario};

pub fn all() -> impl Iterator<Item = Exercise> {
    let seeds = || {
        vec![
            include_bytes!("../../patches/graphics.toml").to_vec(),
            include_bytes!("../fixtures/patch-v1.toml").to_vec(),
            include_bytes!("../fixtures/patch-v2.toml").to_vec(),
        ]
    };
    exercise::ALL.into_iter().chain([("patch", patch as fn(&[u8]), seeds as fn() -> _)])
}

pub fn run(name: &str, bytes: &[u8]) {
    // Handing each tiny input to another thread would take longer than parsing it.
    static ONE_THREAD: std::sync::Once = std::sync::Once::new();
    ONE_THREAD.call_once(|| {
        rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    });
    all().find(|exercise| exercise.0 == name).unwrap().1(bytes);
}

/// Rules that parse must also be safe to decode with.
fn patch(bytes: &[u8]) {
    static FILE: std::sync::LazyLock<Vec<u8>> = std::sync::LazyLock::new(|| {
        let source = "top: v_nop; s_waitcnt; exp; s_barrier; s_cbranch_scc1 top; s_endpgm";
        let scenario = Scenario::new("gfx1100").shader("a", rgp_decoder::HwStage::Ps, source);
        scenario.script("draw ps=a; run ps valu imm export kind=22 barrier not-taken").bytes()
    });
    match patch_file::parse(bytes, "fuzz") {
        Ok(patches) => {
            let rules: Vec<_> = patches.into_iter().map(|patch| patch.rule).collect();
            exercise::check(&Decoded::new(FILE.clone(), &rules));
        }
        Err(error) => assert!(!error.to_string().contains(char::is_control)),
    }
}
