//! `compile`, with stand-ins for clang and for the driver.

use std::process::Command;
use std::sync::LazyLock;

use rspirv::binary::Assemble;
use rspirv::spirv::{ExecutionMode, ExecutionModel, FunctionControl};

use crate::common::compilers::{CLANG, run_in, workshop};
use crate::common::{Folder, Run};

/// The folder of a `libvulkan.so.1`.
static VULKAN: LazyLock<String> = LazyLock::new(|| {
    let folder = format!("{}/vulkan", env!("CARGO_TARGET_TMPDIR"));
    std::fs::create_dir_all(&folder).unwrap();
    let mut rustc = Command::new(std::env::var("RUSTC").unwrap_or("rustc".into()));
    rustc.args([
        "--edition=2024",
        "--crate-type=cdylib",
        "-o",
        &format!("{folder}/libvulkan.so.1"),
        "-",
    ]);
    Run::of(&mut rustc, include_bytes!("../fixtures/stand_in_vulkan.rs")).text();
    folder
});

fn with_clang(folder: &Folder, script: &str, arguments: &str) -> Run {
    folder.file("k.cl", script);
    let path = folder.path("tools");
    _ = std::fs::create_dir(&path);
    _ = std::os::unix::fs::symlink(CLANG, format!("{path}/clang-99"));
    run_in(folder, &format!("compile k.cl {arguments}"), &[("PATH", &format!("{path}:/bin"))])
}

/// A module with an empty entry point for each name. A compute shader has 512 threads.
fn spirv(entries: &[(&str, ExecutionModel)]) -> Vec<u8> {
    let mut module = rspirv::dr::Builder::new();
    let void = module.type_void();
    let signature = module.type_function(void, []);
    for &(name, model) in entries {
        let main = module.begin_function(void, None, FunctionControl::NONE, signature).unwrap();
        module.end_function().unwrap();
        module.entry_point(model, main, name, []);
        module.execution_mode(main, ExecutionMode::LocalSize, [512, 1, 1]);
    }
    module.module().assemble().into_iter().flat_map(u32::to_le_bytes).collect()
}

fn with_driver(module: &[u8], arguments: &str, variables: &[(&str, &str)]) -> Run {
    let folder = workshop();
    folder.file("a.spv", module);
    let variables = [variables, &[("LD_LIBRARY_PATH", &VULKAN)]].concat();
    run_in(&folder, &format!("compile a.spv {arguments}"), &variables)
}

fn compute(arguments: &str, variables: &[(&str, &str)]) -> Run {
    with_driver(&spirv(&[("main", ExecutionModel::GLCompute)]), arguments, variables)
}

#[test]
fn several_gpus_give_a_row_each() {
    let script = "case $arguments in *gfx1030*) cp rdna2.elf $out;; *) cp large.elf $out;; esac";
    let run = with_clang(&workshop(), script, "--gpu rx6800,gfx1100 --gpu 7900xtx --csv");
    let cells = |row: &crate::common::Row| {
        ["gpu", "vgprs", "occupancy", "instructions", "compiler"].map(|it| row[it].clone())
    };
    assert_eq!(
        Vec::from_iter(run.csv().iter().map(cells)),
        [["gfx1030", "128", "8", "1", "clang 1.2.3"], ["gfx1100", "120", "12", "3", "clang 1.2.3"]]
    );
    let columns = run.stdout.lines().next().unwrap();
    insta::assert_snapshot!(columns.replace(',', "\n"));
    let docs = include_str!("../../docs/columns.md");
    assert!(columns.split(',').all(|column| docs.contains(&format!("`{column}`"))));
    assert_eq!(
        with_clang(&workshop(), script, "--gpu navi21 --json").json()["rows"][0]["vgprs"],
        128
    );
}

#[test]
fn the_code_object_opens_and_replaces_nothing_unasked() {
    let folder = workshop();
    let compile = |arguments| with_clang(&folder, "includes=k.h; cp small.elf $out", arguments);
    folder.file("k.h", "header");
    compile("--gpu gfx1100 -o k.elf").text();
    assert_eq!(run_in(&folder, "shaders k.elf --csv", &[]).csv()[0]["vgprs"], "8");
    compile("--gpu gfx1100 -o k.elf").says(1, "--force");
    compile("--gpu gfx1100 --force -o k.cl").says(1, "one of the sources");
    compile("--gpu gfx1100 --force -o k.h").says(1, "one of the sources");
    compile("--gpu gfx1100,deck -o two.elf").says(2, "for one GPU");
}

#[test]
fn folders_macros_and_further_arguments_pass_through() {
    let script = "echo \"$arguments\"; cp small.elf $out";
    with_clang(&workshop(), script, "--gpu gfx1100 -I inc -DN=4 -- -O1")
        .says(0, "-Iinc -DN=4 -O1 k.cl");
    with_clang(&workshop(), script, "--gpu gfx1100 --entry other").says(2, "choose from k");
}

#[test]
fn each_failure_of_a_compiler_is_an_error() {
    let folder = workshop();
    let compile = |script| with_clang(&folder, script, "--gpu gfx1100");
    let errors = compile("printf 'k.cl:1:2: error: \\033[2J\\n\\t^\\n' >&2; exit 1");
    assert!(
        errors.says(1, "").stderr.starts_with("k.cl:1:2: error: \u{fffd}[2J\n\t^\nerror: clang")
    );
    compile("kill -SEGV $$").says(1, "clang crashed (signal: 11");
    compile("true").says(1, "wrote no code object");
    compile("echo text > $out").says(1, "not an ELF");
    compile("cp rdna2.elf $out").says(1, "made code for gfx1030, not for gfx1100");
    compile("echo 'Executable \"ld.lld\" doesn'\\''t exist!'; exit 1").says(1, "the package lld");
    with_clang(&folder, "touch $TMPDIR/k.o; sleep 600", "--gpu deck --timeout 1")
        .says(1, "clang hung");
    compile("kill -INT $PPID; sleep 600").says(1, "interrupted");
}

#[test]
fn what_is_missing_is_named() {
    let folder = workshop();
    for name in ["k.cl", "a.frag", "a.hlsl", "a.rgen", "a.txt"] {
        folder.file(name, "");
    }
    let compile = |arguments| run_in(&folder, &format!("compile {arguments}"), &[("PATH", "")]);
    compile("k.cl --gpu deck").says(1, "packages clang and lld");
    compile("a.frag --gpu deck").says(1, "glslang-tools");
    compile("a.frag --gpu mi300x").says(1, "RADV does not support gfx942");
    compile("k.cl --gpu gfx803").says(2, "gfx1033  vangogh, deck");
    compile("lost.cl --gpu deck").says(1, "cannot open lost.cl");
    compile("a.hlsl --gpu deck").says(2, "--stage");
    compile("a.rgen --gpu deck").says(2, "ray-tracing");
    compile("a.txt --gpu deck").says(2, "--language");
    compute("--gpu deck", &[]).says(1, "mesa-vulkan-drivers");
}

#[test]
fn the_first_route_with_the_right_gpu_is_taken() {
    let route = |devices: &[(&str, &str)]| {
        compute("--gpu gfx1030 --csv", devices).csv()[0]["compiler"].clone()
    };
    assert!(route(&[("HARDWARE", "NAVI21"), ("FORCED", "NAVI21")]).ends_with("this machine's GPU"));
    assert!(route(&[("HARDWARE", "NAVI22"), ("SHIM", "NAVI21")]).ends_with("no-op kernel driver"));
    assert!(route(&[("SHIM", "RENOIR"), ("FORCED", "NAVI21")]).ends_with("null device"));
}

#[test]
fn no_code_for_another_gpu_is_shown() {
    // Mesa 26 ignores RADV_FORCE_FAMILY, and offers the real GPU.
    compute("--gpu deck", &[("HARDWARE", "NAVI21"), ("FORCED", "NAVI21")])
        .says(1, "offers no gfx1033 (this machine has Radeon (RADV NAVI21))");
    compute("--gpu gfx1150", &[("FORCED", "GFX1150"), ("END", "bfb00000")])
        .says(1, "offers no gfx1150");
    compute("--gpu gfx1100", &[("FORCED", "NAVI31")]).says(1, "not that GPU's");
    compute("--gpu gfx1100", &[("FORCED", "NAVI31"), ("END", "bfb00000")]).text();
    compute("--gpu gfx1030", &[("FORCED", "NAVI21"), ("END", "bf800000 bf810000")])
        .says(1, "only a part");
}

#[test]
fn the_drivers_statistics_become_resources() {
    let row = |mesa| {
        compute("--gpu navi21 --csv", &[("HARDWARE", "NAVI21"), ("MESA", mesa)]).csv().remove(0)
    };
    let old = row("25.0.7");
    let columns = ["label", "vgprs", "vgpr_spills", "lds_bytes", "scratch_bytes", "occupancy"];
    assert_eq!(columns.map(|column| &old[column]), ["a.spv", "24", "3", "40960", "16", "6"]);
    assert_eq!(row("26.2.6")["occupancy"], "4", "it keeps a workgroup with LDS on one CU");
}

#[test]
fn a_crash_or_a_hang_of_the_driver_is_an_error() {
    let with = |fault, arguments| compute(arguments, &[("HARDWARE", "VANGOGH"), ("FAULT", fault)]);
    with("crash-start", "--gpu deck").says(1, "(SIGABRT)").says(1, "as it started");
    with("crash-compile", "--gpu deck").says(1, "last \u{fffd}[2J words\nerror: RADV crashed");
    for fault in ["hang-start", "hang-compile"] {
        with(fault, "--gpu deck --timeout 1").says(1, "RADV hung");
    }
}

#[test]
fn entry_points_must_make_one_pipeline() {
    use ExecutionModel::*;
    let compile = |entries: &[_], flags| {
        with_driver(&spirv(entries), &format!("--gpu deck{flags}"), &[("HARDWARE", "VANGOGH")])
    };
    let two = [("blur", GLCompute), ("sharpen", GLCompute)];
    compile(&two, "").says(1, "choose with --entry");
    compile(&two, " -e fog").says(1, "it has blur (cs), sharpen (cs)");
    assert!(compile(&two, " -e sharpen").text().contains("a.spv:sharpen"));
    compile(&[("main", TessellationControl)], "").says(1, "both of its stages");
    compile(&[("main", TaskEXT)], "").says(1, "its mesh shader");
    compile(&[("main", Kernel)], "").says(1, "OpenCL's SPIR-V");
    compile(&[], "").says(1, "no entry point");
}

#[test]
fn damaged_spirv_is_an_error() {
    let whole = spirv(&[("main", ExecutionModel::GLCompute)]);
    with_driver(b"; SPIR-V", "--gpu deck", &[]).says(1, "spirv-as");
    with_driver(&whole[..30], "--gpu deck", &[]).says(1, "damaged");
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..30 {
        let mut bytes = whole.clone();
        bytes[random.usize(20..whole.len())] = random.u8(..);
        let run = with_driver(&bytes, "--gpu deck --il", &[("HARDWARE", "VANGOGH")]);
        assert!(run.code <= 1 && !run.stderr.contains("panicked"), "{}", run.stderr);
    }
}
