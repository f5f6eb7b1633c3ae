//! `disasm`, and the static analyses in its header.

use std::process::Command;

use rgp_decoder::code::Program;
use rgp_decoder::container::Capture;
use rgp_decoder::testing::assembler::assemble;
use rgp_decoder::testing::elf::{Elf, Shader};
use rgp_decoder::{Target, WaveSize};

use crate::common::{DEMO, Folder, Run, corpus, run};

const LOOP: &str = "top: v_cmp_lt_f32 vcc, v0, v1; s_cbranch_vccnz top; s_endpgm";

const KERNELS: &str = r#"#include "lib/square.h"
__attribute__((noinline)) float callee(float x) { return square(x) < 3 ? x : 1; }
kernel void first(global float *out, int n) {
  int id = __builtin_amdgcn_workitem_id_x();
  float table[600];
  for (int i = 0; i < n; i++)
    table[i] = square(out[i + id]);
  out[id] = callee(table[id]);
}
kernel void second(global float *out) {
  out[0] = square(out[1]);
}
"#;

fn gfx1100() -> Target {
    Target::from_name("gfx1100").unwrap()
}

/// The lines that are instructions, without their comments.
fn instructions(listing: &str) -> Vec<&str> {
    let lines = listing.lines().filter(|line| line.starts_with([' ', '\t']));
    lines.map(|line| line.split([';', '/']).next().unwrap().trim()).collect()
}

fn tool(folder: &Folder, command: &str) -> String {
    let words: Vec<_> = command.split_whitespace().collect();
    Run::of(Command::new(words[0]).args(&words[1..]).current_dir(folder.root()), &[]).text().into()
}

/// Compiles `KERNELS` to `k.elf`.
fn compile(options: &str) -> Folder {
    let folder = Folder::default();
    std::fs::create_dir(folder.path("lib")).unwrap();
    folder.file("lib/square.h", "static inline float square(float x) {\n  return x * x;\n}\n");
    folder.file("k.cl", KERNELS);
    tool(
        &folder,
        &format!("clang-22 -target amdgcn-amd-amdhsa -nogpulib -O2 {options} k.cl -o k.elf"),
    );
    folder
}

#[test]
fn a_listing_has_labels_and_a_raw_one_has_nothing_but_instructions() {
    let code = assemble(gfx1100(), &LOOP.replace("vcc,", "vcc_lo,"));
    let elf =
        Elf::hsa(gfx1100()).with(Shader::kernel("_Z5scalePf", &code).wave_size(WaveSize::Wave32));
    let folder = Folder::default();
    let path = folder.file("k.elf", elf.build());

    let raw = run(["disasm", &path, "--raw"]);
    assert_eq!(raw.text(), "v_cmp_lt_f32_e32 vcc_lo, v0, v1\ns_cbranch_vccnz 65534\ns_endpgm\n");
    assert_eq!(raw.stderr, "");
    let listing = run(["disasm", &path]);
    assert_eq!(instructions(listing.text())[1], "s_cbranch_vccnz BB0");
    for part in
        ["scale(float*)", "\nBB0:\n", "at most 2 live", "no DWARF line tables", ": BFB00000\n"]
    {
        assert!(listing.stdout.contains(part), "{part}: {}", listing.stdout);
    }
}

#[test]
fn called_functions_come_in_address_order_and_in_their_kernels_wave_size() {
    let code = assemble(gfx1100(), LOOP);
    let elf = Elf::hsa(gfx1100())
        .with(Shader::function("callee", &code))
        .with(Shader::kernel("k", &assemble(gfx1100(), "s_nop 7")).wave_size(WaveSize::Wave64));
    let folder = Folder::default();
    let path = folder.file("k.elf", elf.build());
    let all = run(["disasm", &path, "--raw"]);
    assert!(
        all.text().starts_with("v_cmp_lt_f32_e32 vcc, v0, v1\n")
            && all.stdout.ends_with("s_nop 7\n")
    );
    assert_eq!(run(["disasm", &path, "--raw", "--shader", "callee"]).text().lines().count(), 3);
    run(["disasm", &path, "--stage", "ps"]).says(2, "no shader is of that stage");
}

#[test]
fn the_header_warns_of_scratch_and_calls_unknown_what_is() {
    let kernel = Shader::kernel("k", &assemble(gfx1100(), "s_endpgm")).vgprs(100).scratch_bytes(64);
    let (elf, folder) =
        (Elf::hsa(gfx1100()).with(kernel.wave_size(WaveSize::Wave32)), Folder::default());
    let known = run(["disasm", &folder.file("known.elf", elf.build())]);
    assert!(known.text().contains("; warning: uses scratch memory: 64 bytes a lane\n"));
    assert!(known.text().contains("12 of 16 waves per SIMD, limited by VGPRs; 4 fewer VGPRs"));
    let described = run(["disasm", &folder.file("described.elf", elf.without_metadata().build())]);
    assert!(described.text().contains("VGPRs: 104") && described.text().contains("12 of 16"));
    let bare = Elf::pal(gfx1100()).with(Shader::cs(&[0; 4])).without_metadata();
    let bare = run(["disasm", &folder.file("bare.elf", bare.build())]);
    assert!(bare.text().contains("VGPRs: unknown") && bare.text().contains("occupancy: unknown"));
}

#[test]
fn raw_words_get_a_warning_and_later_lines_keep_their_place() {
    let mut code = assemble(gfx1100(), ".long 0xffffffff; s_endpgm; v_mov_b32 v0, 0x12345");
    code.truncate(code.len() - 4);
    let folder = Folder::default();
    let path = folder.file("k.elf", Elf::hsa(gfx1100()).with(Shader::kernel("k", &code)).build());
    let raw = run(["disasm", &path, "--raw"]);
    raw.says(0, "raw words");
    assert_eq!(raw.stdout.to_lowercase(), ".long 0xffffffff\ns_endpgm\n.long 0x7e0002ff\n");
}

#[test]
fn a_shader_of_a_capture_is_named_by_its_label() {
    let listing = run(["disasm", DEMO, "--shader", "Lighting", "--stage", "ps"]);
    let title = listing.text().lines().next().unwrap();
    assert!(title.starts_with("; PS ") && title.ends_with(" Lighting"), "{title}");
    run(["disasm", DEMO, "--shader", "Brick"]).says(2, "2 shaders match");
}

#[test]
#[ignore = "needs LLVM 22"]
fn raw_text_of_fresh_kernels_equals_llvms() {
    for chip in ["gfx1030", "gfx1100", "gfx1151", "gfx1201"] {
        for (option, lanes) in [("-mno-wavefrontsize64", 32), ("-mwavefrontsize64", 64)] {
            let folder = compile(&format!("-mcpu={chip} {option}"));
            let llvm =
                tool(&folder, &format!("llvm-objdump-22 -d --mattr=+wavefrontsize{lanes} k.elf"));
            // LLVM also prints the padding between functions.
            let is_code = |line: &&str| !["s_code_end", "s_nop 0", "..."].contains(line);
            let ours = run(["disasm", &folder.path("k.elf"), "--raw"]);
            let ours: Vec<_> = ours.text().lines().filter(is_code).collect();
            assert!(ours.len() > 40);
            assert_eq!(
                ours,
                Vec::from_iter(instructions(&llvm).into_iter().filter(is_code)),
                "{chip} {option}"
            );
        }
    }
}

/// The corpus's files for RDNA.
fn rdna_captures() -> Vec<String> {
    let folders =
        ["radv", "tinygrad", "modelled"].map(|name| std::fs::read_dir(corpus(name)).unwrap());
    let paths =
        folders.into_iter().flatten().map(|entry| entry.unwrap().path().display().to_string());
    let paths: Vec<_> =
        paths.filter(|path| path.ends_with(".rgp") && !path.contains("gfx950")).collect();
    assert!(paths.len() >= 30);
    paths
}

#[test]
#[ignore = "needs the corpus and LLVM 22"]
fn raw_text_of_the_corpus_equals_llvms() {
    use rgp_decoder::testing::llvm::{Answer, disassemble};
    // The decoder's own tests compare the code of the two large captures.
    let is_large = |path: &String| path.contains("/frame-") || path.contains("/compute-");
    for path in rdna_captures().into_iter().filter(|path| !is_large(path)) {
        let program =
            Program::from_capture(&Capture::parse(std::fs::read(&path).unwrap().into()).unwrap());
        let ours = run(["disasm", &path, "--raw"]);
        let mut ours = ours.text().lines();
        let mut seen = std::collections::HashSet::new();
        for (id, function) in program.iter() {
            let words: Vec<_> =
                program.listing(id).instructions().iter().map(|it| it.words()).collect();
            let lines: Vec<_> = ours.by_ref().take(words.len()).collect();
            assert_eq!(lines.len(), words.len(), "{path}");
            if !seen.insert(function.code_hash) {
                continue;
            }
            for (line, answer) in
                lines.iter().zip(disassemble(function.target, function.wave_size, &words).unwrap())
            {
                if let Answer::Accepted { text, .. } = answer {
                    assert_eq!(*line, text, "{path}");
                }
            }
        }
        assert_eq!(ours.next(), None, "{path}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn no_shader_has_more_live_registers_than_its_metadata_allocates() {
    let (mut known, mut unknown) = (0, 0);
    for path in rdna_captures().into_iter().chain([corpus("rdf/graphics-pipelines.rgd")]) {
        for line in run(["disasm", &path]).text().lines() {
            let Some(counts) = line.strip_prefix("; VGPRs: ").or(line.strip_prefix("; SGPRs: "))
            else {
                continue;
            };
            let (allocated, live) =
                counts.strip_suffix(" live").unwrap().split_once(", at most ").unwrap();
            if allocated == "unknown" {
                unknown += 1;
            } else {
                assert!(
                    live.parse::<u32>().unwrap() <= allocated.parse().unwrap(),
                    "{path}: {line}"
                );
                known += u32::from(live != "0");
            }
        }
    }
    assert!(known > 500 && unknown > 0, "{known} known, {unknown} unknown");
}

/// The address of each instruction, with the last `; PATH:LINE` comment of its function before it.
fn source_lines(listing: &str) -> Vec<(u64, Option<&str>)> {
    let (mut lines, mut source) = (Vec::new(), None);
    for line in listing.lines() {
        if line.starts_with("; /") {
            source = Some(&line[2..]);
        } else if line.is_empty() || line == "; no source line" {
            source = None;
        } else if line.starts_with([' ', '\t']) {
            let Some((_, comment)) = line.split_once("; 0x").or(line.split_once("// ")) else {
                continue;
            };
            lines.push((
                u64::from_str_radix(comment.split(':').next().unwrap(), 16).unwrap(),
                source,
            ));
        }
    }
    lines
}

#[test]
#[ignore = "needs LLVM 22"]
fn source_lines_equal_llvm_objdumps() {
    for chip in ["gfx1030", "gfx1100", "gfx1201"] {
        let folder = compile(&format!("-mcpu={chip} -g"));
        let llvm = tool(&folder, "llvm-objdump-22 -d -l k.elf");
        let theirs: std::collections::HashMap<_, _> = source_lines(&llvm).into_iter().collect();
        let ours = run(["disasm", &folder.path("k.elf")]);
        let ours = source_lines(ours.text());
        // Where the compiler ties code to no line, LLVM prints nothing, so the last line seems to go on.
        let placed: Vec<_> = ours.iter().filter(|(_, source)| source.is_some()).collect();
        assert!(placed.len() * 4 > ours.len() * 3);
        placed.iter().for_each(|(address, source)| {
            assert_eq!(*source, theirs[address], "{chip} {address:#x}")
        });
        assert!(placed.iter().any(|(_, source)| source.unwrap().ends_with("lib/square.h:2")));
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn source_text_comes_only_from_the_folders_that_are_named() {
    let (folder, empty) = (compile("-mcpu=gfx1100 -g"), Folder::default());
    let elf = folder.path("k.elf");
    let found = run(["disasm", &elf, "--source-dir", empty.root(), "--source-dir", folder.root()]);
    assert!(found.text().contains("square.h:2: return x * x;\n") && found.stderr.is_empty());
    assert!(found.stdout.contains("; warning: uses scratch memory"));
    let missing = run(["disasm", &elf, "--source-dir", empty.root()]);
    assert!(!missing.says(0, "k.cl was not found under --source-dir").stdout.contains("x * x"));
    assert!(!run(["disasm", &elf]).text().contains("x * x"));
    run(["disasm", DEMO, "--source-dir", folder.root()]).says(0, "RADV puts no lines");
}

#[test]
fn every_format_marks_live_counts_that_are_estimates() {
    for (source, is_estimate) in [("v_mov_b32 v0, v1", false), ("v_movrels_b32 v0, v1", true)] {
        let elf = Elf::hsa(gfx1100()).with(Shader::kernel("k", &assemble(gfx1100(), source)));
        let folder = Folder::default();
        let args = ["annotate", &folder.file("k.elf", elf.build()), "--live-regs"];
        assert_eq!(run(args).text().contains("an estimate"), is_estimate);
        let rows = &run([&args[..], &["--json"]].concat()).json()["rows"];
        assert_eq!(rows[0]["live_is_estimate"], is_estimate);
    }
}
