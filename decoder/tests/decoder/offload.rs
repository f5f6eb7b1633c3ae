//! Offload bundles, HIP programs and compressed DWARF.

use rgp_decoder::Target;
use rgp_decoder::code::{Error, NoSource, Program};
use rgp_decoder::testing::assembler::assemble;
use rgp_decoder::testing::elf::{Elf, Shader};
use rgp_decoder::testing::offload::{
    bundle, compress, compressed_bundle, elf_of_sections, hip_program,
};

use crate::common::run;

/// With a kernel of this name for each of these GPUs.
fn bundle_for(kernel: &str, gpus: &[&str]) -> Vec<u8> {
    let entry = |gpu: &&str| {
        let target = Target::from_name(gpu.split(':').next().unwrap()).unwrap();
        let elf = Elf::hsa(target).with(Shader::kernel(kernel, &assemble(target, "s_endpgm")));
        (format!("hipv4-amdgcn-amd-amdhsa--{gpu}"), elf.build())
    };
    let entries = Vec::from_iter(gpus.iter().map(entry));
    bundle(&Vec::from_iter(entries.iter().map(|(id, elf)| (&**id, &**elf))))
}

fn kernels(file: &[u8], gpu: Option<&str>) -> Result<String, Error> {
    let program = Program::from_binary(file.to_vec().into(), gpu)?;
    let names = program.shaders().map(|(_, it)| format!("{} {}", it.symbol, it.target.name()));
    let mut names = Vec::from_iter(names);
    names.sort();
    Ok(names.join(", "))
}

#[test]
fn every_form_of_bundle_is_read_and_may_follow_any_other() {
    let forms = |kernel| {
        let plain = bundle_for(kernel, &["gfx1100"]);
        let packed = (1..=3)
            .flat_map(|version| [false, true].map(|zstd| compressed_bundle(&plain, version, zstd)));
        packed.chain([plain.clone()]).collect::<Vec<_>>()
    };
    for first in forms("a") {
        assert_eq!(kernels(&first, None).unwrap(), "a gfx1100");
        for second in forms("b") {
            let program = hip_program(&[first.clone(), second]);
            assert_eq!(kernels(&program, None).unwrap(), "a gfx1100, b gfx1100");
        }
    }
}

#[test]
fn one_gpu_is_chosen_or_all_are() {
    let gpus = ["gfx1030", "gfx90a:xnack+", "gfx90a:xnack-"];
    let file = hip_program(&[bundle_for("a", &gpus), bundle_for("b", &gpus[..2])]);
    assert_eq!(kernels(&file, None).unwrap(), "a gfx1030, b gfx1030");
    assert_eq!(Program::from_binary(file.clone().into(), None).unwrap().other_gpus(), &gpus[1..]);
    assert_eq!(kernels(&file, Some("GFX90A")).unwrap(), "a gfx90a, b gfx90a");
    assert_eq!(kernels(&file, Some("gfx90a:xnack-")).unwrap(), "a gfx90a");
    assert_eq!(kernels(&file, Some("all")).unwrap().split(", ").count(), 5);
    assert_eq!(kernels(&file, Some("gfx942")), Err(Error::OtherGpus(gpus.join(", "))));
}

#[test]
fn what_cannot_be_read_says_why_and_spares_its_neighbours() {
    let plain = bundle_for("a", &["gfx1100"]);
    let bitcode = bundle(&[("hip-amdgcn-amd-amdhsa--gfx1100", b"BC\xc0\xde")]);
    assert_eq!(kernels(&bitcode, None), Err(Error::NotLinked));
    assert_eq!(kernels(&bundle(&[]), None), Err(Error::NoGpuCode));
    assert_eq!(kernels(&hip_program(&[]), None), Err(Error::NotAmdgpu));
    assert_eq!(
        kernels(&hip_program(std::slice::from_ref(&plain))[..500], None),
        Err(Error::NotElf)
    );
    let (packed, mut huge) =
        (compressed_bundle(&plain, 3, true), compressed_bundle(&plain, 3, true));
    huge[21] = 1;
    for (file, why) in [
        (&plain[..plain.len() - 1], "cut short"),
        (&packed[..packed.len() - 9], "cut short"),
        (&compressed_bundle(&plain, 4, true), "version"),
        (&huge, "too large"),
    ] {
        assert!(kernels(file, None).unwrap_err().to_string().contains(why), "{why}");
    }
    let program = Program::from_binary(hip_program(&[huge, plain]).into(), None).unwrap();
    assert_eq!((program.functions().len(), program.problems().len()), (1, 1));
}

/// One unit of DWARF 4, whose line table puts the first four bytes on line 7 of `k.cl`.
fn dwarf() -> [(&'static str, Vec<u8>); 3] {
    let sized = |body: &[u8]| [&(body.len() as u32).to_le_bytes(), body].concat();
    let header = sized(b"\x01\x01\x01\xfb\x0e\x04\0\x01\x01\0k.cl\0\0\0\0\0");
    let rows = b"\0\x09\x02\0\0\0\0\0\0\0\0\x03\x06\x01\x02\x04\0\x01\x01";
    [
        ("abbrev", b"\x01\x11\0\x10\x17\0\0\0".to_vec()),
        ("info", sized(b"\x04\0\0\0\0\0\x08\x01\0\0\0\0")),
        ("line", sized(&[b"\x04\0", &header[..], rows].concat())),
    ]
}

#[test]
fn compressed_line_tables_are_read_up_to_a_limit() {
    let line = |prefix: &str, flags: u64, pack: &dyn Fn(&[u8]) -> Vec<u8>| {
        let packed = dwarf().map(|(name, data)| (format!("{prefix}{name}"), pack(&data)));
        let mut sections = vec![(".text", 6, &b"\0\0\xb0\xbf"[..])];
        sections.extend(packed.iter().map(|(name, data)| (&**name, flags, &**data)));
        let machine = Target::from_name("gfx1100").unwrap().machine().into();
        let program = Program::from_elf(elf_of_sections(224, machine, &sections).into()).unwrap();
        let id = program.iter().next().unwrap().0;
        program.source_line(id, 0).map(|at| at.line).ok_or_else(|| program.why_no_source(id))
    };
    let headed = |kind: u64, size: usize, stream: Vec<u8>| {
        [[kind, size as u64, 1].map(u64::to_le_bytes).concat(), stream].concat()
    };
    let in_two_frames =
        |data: &[u8]| [compress(&data[..4], true), compress(&data[4..], true)].concat();
    assert_eq!(line(".debug_", 0, &|data| data.to_vec()), Ok(7));
    assert_eq!(line(".debug_", 0x800, &|data| headed(1, data.len(), compress(data, false))), Ok(7));
    assert_eq!(line(".debug_", 0x800, &|data| headed(2, data.len(), in_two_frames(data))), Ok(7));
    let gnu = |data: &[u8]| {
        [&b"ZLIB"[..], &(data.len() as u64).to_be_bytes(), &compress(data, false)].concat()
    };
    assert_eq!(line(".zdebug_", 0, &gnu), Ok(7));
    for (kind, size) in [(1, 1 << 31), (1, 3), (2, 8), (3, 8)] {
        let pack = |data: &[u8]| headed(kind, size, compress(data, false));
        assert_eq!(line(".debug_", 0x800, &pack), Err(Some(NoSource::UnreadableLineTables)));
    }
}

#[test]
#[ignore = "needs LLVM 22 with clang-tools"]
fn what_clang_builds_for_hip_is_read() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["a", "b"] {
        let source = format!(
            "extern \"C\" int hipLaunchKernel(...), __hipPopCallConfiguration(...);\n\
             extern \"C\" __attribute__((global)) void {name}(float *x) {{ *x *= 2; }}\n"
        );
        let types = "struct dim3 { unsigned x, y, z; };\n";
        let launch = "hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *)";
        let source = types.to_owned() + &source.replace("hipLaunchKernel(...)", launch);
        std::fs::write(folder.path().join(format!("{name}.hip")), source).unwrap();
    }
    let clang =
        "clang-22 -x hip -nogpulib -nogpuinc -O2 --offload-arch=gfx1030,gfx1100 -fPIC -o out";
    for (options, expected) in [
        ("--cuda-device-only -g a.hip", "a gfx1100"),
        ("--cuda-device-only --offload-compress -g a.hip", "a gfx1100"),
        ("-c -g -gz=zstd a.hip", "a gfx1100"),
        ("-c -g --offload-new-driver a.hip", "a gfx1100"),
        ("-shared -nostdlib -no-hip-rt -g --offload-compress a.hip b.hip", "a gfx1100, b gfx1100"),
    ] {
        run(folder.path(), &format!("{clang} {options}"));
        let file = std::fs::read(folder.path().join("out")).unwrap();
        assert_eq!(kernels(&file, Some("gfx1100")).unwrap(), expected, "{options}");
        let program = Program::from_binary(file.into(), None).unwrap();
        assert!(program.shaders().all(|(id, _)| program.has_source(id)), "{options}");
    }
}
