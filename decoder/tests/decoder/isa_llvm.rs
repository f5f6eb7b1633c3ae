//! Real code against `llvm-objdump-22`: the corpus, and kernels that `clang-22` has just compiled.

use std::collections::HashSet;
use std::path::Path;

use rgp_decoder::code::Program;
use rgp_decoder::container::Capture;
use rgp_decoder::testing::llvm::{self, Answer};

use crate::common::{corpus, run};

/// Compares at each of our instruction boundaries. Returns how many LLVM accepted and rejected.
fn compare(program: &Program, name: &str) -> (usize, usize) {
    let kinds: HashSet<_> = program.functions().iter().map(|f| (f.target, f.wave_size)).collect();
    let (mut accepted, mut rejected, mut differences) = (0, 0, Vec::new());
    for (target, wave_size) in kinds {
        let functions =
            program.iter().filter(|(_, f)| (f.target, f.wave_size) == (target, wave_size));
        let ours: Vec<_> =
            functions.flat_map(|(id, _)| program.listing(id).instructions()).collect();
        let words: Vec<_> = ours.iter().map(|instruction| instruction.words()).collect();
        for (ours, answer) in ours.iter().zip(llvm::disassemble(target, wave_size, &words).unwrap())
        {
            let Answer::Accepted { text, words } = answer else {
                rejected += 1;
                continue;
            };
            accepted += 1;
            if text != ours.to_string() || words != ours.words().len() {
                differences.push(format!("ours {ours:?}\nLLVM {text}"));
            }
        }
    }
    println!("{name}: {accepted} accepted, {rejected} rejected");
    let count = differences.len();
    differences.truncate(20);
    assert!(count == 0, "{name}: {count} differ:\n{}", differences.join("\n"));
    (accepted, rejected)
}

fn open(path: &Path) -> Program {
    Program::from_capture(&Capture::parse(std::fs::read(path).unwrap().into()).unwrap())
}

#[test]
#[ignore = "needs the corpus and LLVM 22"]
fn every_capture_reads_as_in_llvm() {
    let folders =
        ["radv", "tinygrad", "more", "modelled"].map(|folder| corpus(folder).read_dir().unwrap());
    let paths = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let captures: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|end| end == "rgp")).collect();
    assert!(captures.len() >= 30);
    for path in captures {
        let (accepted, rejected) =
            compare(&open(&path), &path.file_name().unwrap().to_string_lossy());
        assert!(accepted > rejected, "{}", path.display());
    }
}

/// Agreeing with LLVM is not enough here. If it is asked in the wrong way, it rejects what we reject
/// and makes the remarks that we make, and a compiler writes neither.
#[test]
#[ignore = "needs the corpus and LLVM 22"]
fn every_instruction_of_real_programs_is_named_and_reads_as_in_llvm() {
    let paths = corpus("apps").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let captures: Vec<_> = paths.filter(|path| path.extension() == Some("rgp".as_ref())).collect();
    assert!(captures.len() >= 15);
    for path in captures {
        let (program, name) = (open(&path), path.file_name().unwrap().to_string_lossy());
        let (accepted, rejected) = compare(&program, &name);
        // ACO loads sixteen registers that end in `vcc`, which LLVM has no name for.
        assert!(accepted > 1000 * rejected, "{name}");
        for instruction in program.iter().flat_map(|(id, _)| program.listing(id).instructions()) {
            let is_named = !instruction.is_raw() && !instruction.to_string().contains("/*Invalid");
            assert!(is_named, "{name}: {instruction:?}");
        }
    }
}

#[test]
#[ignore = "needs the corpus and LLVM 22"]
fn a_drivers_graphics_shaders_read_as_in_llvm() {
    let program = open(&corpus("rdf/graphics-pipelines.rgd"));
    assert_eq!(program.shaders().count(), 74);
    assert_eq!(compare(&program, "graphics-pipelines.rgd").1, 0);
    assert!(program.iter().all(|(id, _)| program.listing(id).problems().is_empty()));
}

#[test]
#[ignore = "needs LLVM 22"]
fn fresh_kernels_read_as_in_llvm() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.cl"), include_str!("kernels.cl")).unwrap();
    let builds = [
        "gfx900 -O2",
        "gfx90a -O2",
        "gfx950 -O2",
        "gfx1010 -O2",
        "gfx1030 -O2",
        "gfx1030 -O1 -mwavefrontsize64 -DWAVE64",
        "gfx1100 -O2",
        "gfx1100 -O0 -mwavefrontsize64 -DWAVE64",
        "gfx1151 -O2",
        "gfx1201 -O2",
        "gfx1201 -O1 -mwavefrontsize64 -DWAVE64",
    ];
    for build in builds {
        let compiler = "clang-22 -target amdgcn-amd-amdhsa -nogpulib -cl-std=CL2.0";
        run(folder.path(), &format!("{compiler} -mcpu={build} k.cl -o k.elf"));
        let elf = std::fs::read(folder.path().join("k.elf")).unwrap();
        let (accepted, rejected) = compare(&Program::from_elf(elf.into()).unwrap(), build);
        assert!(accepted > 1000 && rejected == 0, "{build}");
    }
}
