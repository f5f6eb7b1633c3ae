//! Code objects that LLVM has just compiled.

use crate::common::run;
use rgp_decoder::code::Program;
use rgp_decoder::{ApiStage, HwStage, WaveSize};
use std::collections::BTreeMap;

const HEADER: &str = "static inline float square(float x) {\n  return x * x;\n}\n";

const KERNELS: &str = r#"#include "include/square.h"
__attribute__((noinline)) float callee(float x) {
  return square(x) + 1;
}
__attribute__((reqd_work_group_size(64, 2, 1)))
kernel void first(global float *out, int n) {
  local float shared[128];
  int id = __builtin_amdgcn_workitem_id_x();
  for (int i = 0; i < n; i++)
    shared[id] += square(out[i]);
  __builtin_amdgcn_s_barrier();
  out[id] = callee(shared[127 - id]);
}
kernel void second(global float *out) {
  out[0] = square(out[1]);
}
"#;

/// Compiles the kernels to `k.elf` in a new folder.
fn compile(options: &str) -> (tempfile::TempDir, Program) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("include")).unwrap();
    std::fs::write(folder.path().join("include/square.h"), HEADER).unwrap();
    std::fs::write(folder.path().join("k.cl"), KERNELS).unwrap();
    run(
        folder.path(),
        &format!("clang-22 -target amdgcn-amd-amdhsa -nogpulib -O2 {options} k.cl -o k.elf"),
    );
    let elf = std::fs::read(folder.path().join("k.elf")).unwrap();
    (folder, Program::from_elf(elf.into()).unwrap())
}

#[test]
#[ignore = "needs LLVM 22"]
fn source_lines_equal_llvms() {
    for options in
        ["-mcpu=gfx1100 -g", "-mcpu=gfx1201 -gdwarf-4", "-mcpu=gfx1030 -g -c", "-mcpu=gfx950 -g"]
    {
        let (folder, program) = compile(options);
        let mut ours = BTreeMap::new();
        for (id, _) in program.iter() {
            assert!(program.has_source(id));
            let listing = program.listing(id);
            for index in 0..listing.len() {
                let source =
                    program.source_line(id, index).map(|at| format!("{}:{}", at.path, at.line));
                ours.insert(listing.address(index).get(), source);
            }
        }
        // The symbolizer answers for every address, where `llvm-objdump -l` is silent about code with no line.
        let addresses: String = ours.keys().map(|address| format!(" {address:#x}")).collect();
        let command = format!(
            "llvm-symbolizer-22 -e k.elf --no-inlines -f=none --output-style=GNU {addresses}"
        );
        let answers = run(folder.path(), &command);
        let places =
            answers.lines().map(|line| line.split(" (").next().filter(|at| !at.ends_with(":0")));
        assert_eq!(
            ours.values().map(Option::as_deref).collect::<Vec<_>>(),
            places.collect::<Vec<_>>(),
            "{options}"
        );
        assert!(ours.values().flatten().any(|place| place.ends_with("include/square.h:2")));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn kernels_are_told_from_callees_linked_or_not() {
    for options in ["", "-c", "-c -ffunction-sections"] {
        let (_folder, program) = compile(&format!("-mcpu=gfx1100 -mwavefrontsize64 {options}"));
        let named = |name| program.iter().find(|(_, function)| &*function.symbol == name).unwrap();
        let ((id, first), (_, callee)) = (named("first"), named("callee"));
        assert_eq!(program.shaders().count(), 2, "{options}");
        assert_eq!((callee.hw_stage, callee.wave_size), (None, WaveSize::Wave64));
        assert_eq!(first.resources.workgroup_size, Some([64, 2, 1]));
        assert_eq!(first.resources.lds_bytes, Some(512));
        assert_eq!(program.locate(first.address, None), Some(id));
        assert!(!program.has_source(id) && program.source_line(id, 0).is_none());
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_stripped_object_keeps_its_kernels() {
    let (_folder, program) = compile("-mcpu=gfx1201 -Wl,--strip-all");
    assert!(program.shaders().map(|(_, kernel)| &*kernel.symbol).eq(["first", "second"]));
}

#[test]
#[ignore = "needs LLVM 22"]
fn hand_written_assembly_needs_no_symbol_types() {
    for (source, sizes) in [
        (".globl a, b\na: s_nop 0\nloop: s_branch loop\nb: s_endpgm", &[8, 4][..]),
        ("s_endpgm", &[4]),
    ] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("k.s"), source).unwrap();
        run(folder.path(), "llvm-mc-22 -triple amdgcn -mcpu gfx1100 -filetype obj k.s -o k.elf");
        let program =
            Program::from_elf(std::fs::read(folder.path().join("k.elf")).unwrap().into()).unwrap();
        assert_eq!(program.shaders().map(|(_, shader)| shader.size).collect::<Vec<_>>(), sizes);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn a_pal_shader_may_have_any_name() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("k.ll"),
        "define amdgpu_ps float @shade(float %x) {\n%y = fadd float %x, 1.0\nret float %y }",
    )
    .unwrap();
    run(
        folder.path(),
        "llc-22 -mtriple amdgcn-amd-amdpal -mcpu gfx1100 -filetype obj k.ll -o k.elf",
    );
    let program =
        Program::from_elf(std::fs::read(folder.path().join("k.elf")).unwrap().into()).unwrap();
    let shader = &program.functions()[0];
    assert_eq!((shader.hw_stage, &shader.api_stages[..]), (Some(HwStage::Ps), &[ApiStage::Ps][..]));
    assert_eq!(shader.display_name(), Some("shade"));
}
