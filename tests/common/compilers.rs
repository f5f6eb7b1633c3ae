//! Stand-ins for the compilers, so that `compile` is tested where there are none.

use std::process::Command;

use rgp_decoder::testing::assembler::assemble;
use rgp_decoder::testing::elf::{Elf, Shader};
use rgp_decoder::{Target, WaveSize};

use super::{BINARY, Folder, Run};

/// It runs the source as a shell script, such as `cp small.elf $out`.
pub const CLANG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/stand_in_clang.sh");

/// A folder with code objects of the kernel `k`: `small.elf` and `large.elf` for gfx1100, and
/// `rdna2.elf` for gfx1030. Temporary files go to its folder `tmp`.
pub fn workshop() -> Folder {
    let folder = Folder::default();
    std::fs::create_dir(folder.path("tmp")).unwrap();
    for (name, gpu, vgprs, code) in [
        ("small.elf", "gfx1100", 8, "v_mov_b32 v0, 1; s_endpgm"),
        ("large.elf", "gfx1100", 120, "v_mov_b32 v0, 1; v_sqrt_f32 v1, v0; s_endpgm"),
        ("rdna2.elf", "gfx1030", 128, "s_endpgm"),
    ] {
        let target = Target::from_name(gpu).unwrap();
        let kernel =
            Shader::kernel("k", &assemble(target, code)).wave_size(WaveSize::Wave32).vgprs(vgprs);
        folder.file(name, Elf::hsa(target).with(kernel).build());
    }
    folder
}

/// Runs `rgp-tui` in a [`workshop`], and checks that it leaves no temporary file.
pub fn run_in(folder: &Folder, arguments: &str, variables: &[(&str, &str)]) -> Run {
    let mut command = Command::new(BINARY);
    command.args(arguments.split(' ')).current_dir(folder.root());
    let run =
        Run::of(command.env("TMPDIR", folder.path("tmp")).envs(variables.iter().copied()), b"");
    assert_eq!(std::fs::read_dir(folder.path("tmp")).unwrap().count(), 0, "{arguments}");
    run
}
