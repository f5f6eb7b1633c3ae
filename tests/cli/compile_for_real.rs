//! `compile`, with the real clang, glslang and RADV.

use crate::common::compilers::{run_in, workshop};
use crate::common::{Folder, Row, Run};

const GPUS: [&str; 2] = ["gfx1030", "gfx1100"];

fn sources() -> Folder {
    let folder = workshop();
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/sources");
    std::fs::create_dir(folder.path("include")).unwrap();
    for entry in std::fs::read_dir(fixtures).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        let name = if name == "include" { "include/scale.h" } else { &name };
        std::fs::copy(format!("{fixtures}/{name}"), folder.path(name)).unwrap();
    }
    folder
}

fn compile(folder: &Folder, arguments: &str) -> Run {
    run_in(folder, &format!("compile -I include {arguments}"), &[])
}

/// Compiles to a file, and returns what `shaders` and `disasm` make of that.
fn open(folder: &Folder, arguments: &str, gpu: &str) -> (Vec<Row>, String) {
    compile(folder, &format!("{arguments} --gpu {gpu} -o out.elf --force")).text();
    let listing = run_in(folder, "disasm out.elf --source-dir .", &[]).text().to_owned();
    assert!(listing.contains(&format!("; {gpu}, wave")), "{listing}");
    (run_in(folder, "shaders out.elf --csv", &[]).csv(), listing)
}

/// The source line that a listing has above the first instruction with this text.
fn line_of<'a>(listing: &'a str, instruction: &str) -> &'a str {
    let above = listing[..listing.find(instruction).expect(listing)].lines();
    above.rev().find(|line| line.starts_with("; ")).unwrap()
}

fn column(rows: &[Row], name: &str) -> Vec<String> {
    let mut cells = Vec::from_iter(rows.iter().map(|row| row[name].clone()));
    cells.sort();
    cells
}

#[test]
#[ignore = "needs clang and lld"]
fn every_language_of_clangs_compiles_with_its_lines() {
    let folder = sources();
    folder.file("bare.s", "s_nop 0\nv_mov_b32 v0, VALUE\ns_endpgm\n");
    for gpu in GPUS {
        for (arguments, instruction, line, lds) in [
            ("reduce.cl", "v_sqrt_f32", "reduce.cl:7:", "1024"),
            ("saxpy.hip", "ds_bpermute_b32", "saxpy.hip:8:", "1024"),
            ("square.ll", "v_mul_f32", "square.ll:9:", "0"),
            ("bare.s -DVALUE=42", "v0, 42", "bare.s:2:", ""),
        ] {
            let (shaders, listing) = open(&folder, arguments, gpu);
            assert_eq!(column(&shaders, "lds_bytes"), [lds], "{arguments}");
            assert!(line_of(&listing, instruction).contains(line), "{listing}");
        }
    }
    let ir = compile(&folder, "reduce.cl --gpu deck --il -DSCALE=7.0f");
    assert!(ir.text().contains("amdgpu_kernel void @reduce") && ir.text().contains("7.000000e+00"));
    assert_eq!(compile(&folder, "reduce.cl --gpu mi300x,9070xt --csv").csv().len(), 2);
}

#[test]
#[ignore = "needs clang and lld"]
fn clang_refuses_with_the_next_step() {
    let folder = sources();
    folder.file("typo.cl", "kernel void k(global int *a) { *a = b; }");
    let typo = compile(&folder, "typo.cl --gpu deck");
    assert!(!typo.says(1, "typo.cl:1:37: error: use of undeclared").stderr.contains("ROCm"));
    folder.file("sine.cl", "kernel void k(global float *a) { *a = sin(*a); }");
    compile(&folder, "sine.cl --gpu deck -- --rocm-path=/nowhere").says(1, "rocm-device-libs");
    folder.file("helper.cl", "int f(int x) { return x; }");
    compile(&folder, "helper.cl --gpu deck").says(1, "it needs a kernel");
    folder.file("tied.ll", "define amdgpu_kernel void @k() \"target-cpu\"=\"gfx900\" { ret void }");
    compile(&folder, "tied.ll --gpu deck").says(1, "ties its functions to gfx900");
    compile(&folder, "square.ll --gpu deck -- -mcpu=gfx1100").says(1, "not for gfx1033");
}

#[test]
#[ignore = "needs glslang and RADV"]
fn a_lone_stage_compiles_and_keeps_its_work() {
    let folder = sources();
    for gpu in GPUS {
        for (source, stage, instructions) in [
            ("blur.comp", "cs", ["image_sample_lz", "image_store"]),
            ("lit.frag", "ps", ["v_interp_p2_f32", "exp mrt1"]),
            ("mesh.vert", "vs", ["v_sin_f32", "exp pos0"]),
        ] {
            let (shaders, listing) = open(&folder, source, gpu);
            assert_eq!(
                [column(&shaders, "label"), column(&shaders, "api_stage")],
                [[source], [stage]]
            );
            // Whether RADV closes the gap between the targets 0 and 2 depends on its release.
            let listing = listing.replace("exp mrt2", "exp mrt1");
            assert!(instructions.iter().all(|it| listing.contains(it)), "{listing}");
        }
    }
    let rows = compile(&folder, "blur.comp --gpu deck --csv").csv();
    let figures = ["lds_bytes", "occupancy", "limiter", "occupancy_at_most"].map(|it| &rows[0][it]);
    assert_eq!(figures, ["16384", "2", "lds", "false"]);
}

#[test]
#[ignore = "needs clang, glslang and RADV"]
fn a_source_that_windows_saved_compiles_to_the_same_code() {
    let folder = sources();
    std::fs::copy(folder.path("include/scale.h"), folder.path("scale.h")).unwrap();
    for (source, flags) in
        [("blur.comp", ""), ("lit.hlsl", " --stage ps -e PSMain"), ("reduce.cl", "")]
    {
        let arguments = format!("compile {source}{flags} --gpu deck");
        let run = |flag: &str| run_in(&folder, &format!("{arguments} {flag}"), &[]);
        let (clean, text) = (run("--csv"), std::fs::read_to_string(folder.path(source)).unwrap());
        folder.file(source, format!("\u{feff}{}", text.replace('\n', "\r\n")));
        assert_eq!(run("--csv").text(), clean.text());
        assert!(run("--il").text().contains(&format!("{source}\"")));
        folder.file(source, format!("\u{feff}{text}wrong wrong;"));
        run("--csv").says(1, &format!("{source}:"));
    }
}

#[test]
#[ignore = "needs glslang and RADV"]
fn several_stages_make_one_pipeline() {
    let folder = sources();
    for (arguments, gpu, labels) in [
        ("lit.frag mesh.vert", "gfx1100", &["lit.frag", "mesh.vert"][..]),
        ("mesh.vert patch.tesc patch.tese", "gfx1030", &["mesh.vert+patch.tesc", "patch.tese"]),
        ("fur.geom", "gfx900", &["fur.geom"]),
        (
            "lit.hlsl --stage vs,ps -e VSMain,PSMain",
            "gfx1030",
            &["lit.hlsl:PSMain", "lit.hlsl:VSMain"],
        ),
    ] {
        assert_eq!(column(&open(&folder, arguments, gpu).0, "label"), labels);
    }
    let forms = compile(&folder, "lit.frag --gpu deck --il");
    forms.says(0, "a generated vertex shader, a triangle list");
    for text in ["OpImageSampleImplicitLod", "MESA_SHADER_FRAGMENT", "= image_sample"] {
        assert!(forms.text().contains(text), "{text}");
    }
}

#[test]
#[ignore = "needs glslang"]
fn glslang_refuses_in_its_own_words() {
    let folder = sources();
    compile(&folder, "blur.comp --gpu deck -DSCALE=oops")
        .says(1, "blur.comp:14: 'oops' : undeclared");
    compile(&folder, "lit.hlsl --stage ps --gpu deck").says(1, "no function main");
}
