use std::fmt::Write;
use std::process::Command;

use rgp_decoder::WaveSize::{Wave32, Wave64};
use rgp_decoder::code::Program;

use super::*;

fn limits(chip: &str, wave_size: WaveSize, fill: impl Fn(&mut Resources)) -> Limits {
    let mut resources = Resources::default();
    resources.vgprs = Some(8);
    fill(&mut resources);
    Limits::new(Target::from_name(chip).unwrap(), wave_size, &resources).unwrap()
}

#[test]
fn equal_vgprs_in_wave32_and_wave64_give_each_chips_own_limits() {
    let waves =
        |chip| [Wave32, Wave64].map(|size| limits(chip, size, |r| r.vgprs = Some(100)).waves);
    assert_eq!(waves("gfx1010"), [9, 5]);
    assert_eq!(waves("gfx1033"), [9, 4]);
    assert_eq!(waves("gfx1100"), [12, 7]);
    assert_eq!(waves("gfx1102"), [9, 4]);
    assert_eq!(waves("gfx1201"), [12, 7]);
}

#[test]
fn shedding_the_stated_registers_gains_a_wave_and_one_fewer_does_not() {
    for (chip, size) in
        [("gfx900", Wave64), ("gfx942", Wave64), ("gfx1030", Wave32), ("gfx1100", Wave64)]
    {
        let with = |vgprs| limits(chip, size, |r| r.vgprs = Some(vgprs));
        for vgprs in 1..=256 {
            let now = with(vgprs);
            assert_eq!(now.shed_vgprs.is_some(), now.waves < now.max_waves);
            if let Some(shed) = now.shed_vgprs {
                assert!(with(vgprs - shed).waves > now.waves, "{chip} {vgprs}");
                assert_eq!(with(vgprs - shed + 1).waves, now.waves, "{chip} {vgprs}");
            }
        }
    }
}

#[test]
fn the_limiter_is_named() {
    let says = |chip, fill: fn(&mut Resources)| limits(chip, Wave64, fill).to_string();
    assert_eq!(says("gfx1100", |_| ()), "16 of 16 waves per SIMD");
    assert_eq!(
        says("gfx900", |r| r.sgprs = Some(90)),
        "8 of 10 waves per SIMD, limited by SGPRs; 2 fewer SGPRs would gain a wave"
    );
    assert_eq!(
        says("gfx1100", |r| {
            (r.vgprs, r.lds_bytes, r.workgroup_size) = (Some(128), Some(32768), Some([16, 16, 1]));
        }),
        "4 of 16 waves per SIMD, limited by LDS"
    );
    assert_eq!(
        says("gfx900", |r| r.max_workgroup_size = Some(1024)),
        "8 of 10 waves per SIMD, limited by workgroup size"
    );
    assert_eq!(says("gfx1100", |r| r.lds_bytes = Some(1024)), "at most 16 of 16 waves per SIMD");
}

#[test]
fn absurd_metadata_gives_a_limit_within_the_slots() {
    let absurd = limits("gfx1100", Wave32, |r| {
        (r.vgprs, r.sgprs, r.lds_bytes) = (Some(1 << 30), Some(u32::MAX), Some(u32::MAX));
        r.workgroup_size = Some([u32::MAX; 3]);
    });
    assert_eq!(absurd.waves, 1);
}

/// Kernels that claim so many registers, threads and bytes of LDS, in LLVM's IR.
fn kernels() -> String {
    let mut random = fastrand::Rng::with_seed(5);
    let mut source = String::new();
    for number in 0..48 {
        let (vgpr, sgpr) =
            (random.u32(2..if number % 2 == 0 { 256 } else { 48 }), random.u32(60..100));
        let threads =
            if vgpr < 48 { random.choice([32, 64, 128, 192, 320, 1024]).unwrap() } else { 64 };
        // The hardware rounds LDS up to its step and clang does not, so these are whole steps.
        let lds = random.choice([4, 4, 2560, 5120, 12_800, 23_040, 64_000]).unwrap();
        writeln!(
            source,
            r#"@lds{number} = internal addrspace(3) global [{lds} x i8] poison
            define amdgpu_kernel void @k{number}() "amdgpu-flat-work-group-size"="{threads},{threads}" {{
                store volatile i8 1, ptr addrspace(3) @lds{number}
                call void asm sideeffect "", "~{{v{vgpr}}},~{{s{sgpr}}}"()
                ret void
            }}"#
        )
        .unwrap();
    }
    source
}

#[test]
#[ignore = "needs clang-22 and ld.lld-22"]
fn every_chip_agrees_with_the_occupancy_that_clang_states() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("k.ll"), kernels()).unwrap();
    let run = |program: &str, args: &[&str]| {
        let status = Command::new(program).args(args).current_dir(&folder).status().expect(program);
        assert!(status.success(), "{program} {args:?}");
    };
    let mut differences = Vec::new();
    for target in (0..=u8::MAX).filter_map(Target::from_machine) {
        let is_rdna = Chip::of(target, Wave64).is_rdna;
        let modes: &[&[&str]] =
            if is_rdna { &[&[], &["-mwavefrontsize64", "-mcumode"]] } else { &[&[]] };
        for mode in modes {
            let cpu = format!("-mcpu={}", target.name());
            let common = [&["--target=amdgcn-amd-amdhsa", "-nogpulib", "-w", &cpu], *mode].concat();
            run("clang-22", &[&common[..], &["-O1", "-S", "k.ll", "-o", "k.s"]].concat());
            run("clang-22", &[&common[..], &["-c", "k.s", "-o", "k.o"]].concat());
            run("ld.lld-22", &["-shared", "k.o", "-o", "k.elf"]);
            let assembly = std::fs::read_to_string(folder.path().join("k.s")).unwrap();
            let stated = assembly.lines().filter_map(|line| line.strip_prefix("; Occupancy: "));
            let program =
                Program::from_elf(std::fs::read(folder.path().join("k.elf")).unwrap().into())
                    .unwrap();
            let functions = program.functions().iter().zip(stated);
            assert_eq!(functions.clone().count(), 48);
            for (function, stated) in functions {
                let ours = Limits::of(function).unwrap();
                if ours.waves.to_string() != stated {
                    differences.push(format!(
                        "{cpu} {mode:?}: {stated}, not {ours}: {:?}",
                        function.resources
                    ));
                }
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
