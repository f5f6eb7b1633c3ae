//! Encoded runs of `rocprofv3 --att`.

use std::path::Path;

use rgp_decoder::testing::AttRun;

use super::Folder;

/// The kernel `fill` is dispatch 3, and `gemm` is dispatch 12, a second later. Each has one traced
/// wave on each of two engines. A third code object is loaded, and never runs.
pub fn two_dispatches(target: &str) -> AttRun {
    let mut run = AttRun::new(target)
        .kernel("fill", "v_nop; s_endpgm")
        .kernel("gemm", "s_mov_b32; v_nop; s_endpgm")
        .kernel("unused", "s_endpgm");
    for (dispatch, ticks, kernel, tokens) in
        [(3, 1000, "fill", "valu"), (12, 100_001_000, "gemm", "salu valu")]
    {
        let script = format!(
            "load fill; load gemm; load unused; clock {ticks}; launch {kernel}; \
             +1000 start queue; {tokens} +1000 end; clock {}",
            ticks + 100
        );
        run = run.stream(dispatch, 0, &script).stream(dispatch, 1, &script);
    }
    run
}

/// `prefix` may start with folders.
pub fn write_run(out: &Folder, prefix: &str, run: &AttRun) {
    std::fs::create_dir_all(Path::new(&out.path(prefix)).parent().unwrap()).unwrap();
    for (name, contents) in run.files(prefix) {
        out.file(&name, contents);
    }
}
