use std::fmt::Write;
use std::process::Command;

use rgp_decoder::WaveSize::{Wave32, Wave64};
use rgp_decoder::code::Program;
use rgp_decoder::testing::elf::{Elf, Shader};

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

/// The limits of the one shader in a code object.
fn of_elf(family: fn(Target) -> Elf, chip: &str, shader: Shader) -> Limits {
    let elf = family(Target::from_name(chip).unwrap()).with(shader);
    Limits::of(&Program::from_elf(elf.build().into()).unwrap().functions()[0]).unwrap()
}

fn kernel(wave_size: WaveSize) -> Shader {
    Shader::cs(&[0; 4]).wave_size(wave_size)
}

#[test]
fn lds_comes_in_steps_of_1024_bytes_from_gfx10_3() {
    let shader = kernel(Wave32).lds_bytes(10_752).workgroup_size([128, 1, 1]);
    let waves = |chip| of_elf(Elf::hsa, chip, shader.clone()).waves;
    assert_eq!(["gfx1010", "gfx1030", "gfx1100", "gfx1201"].map(waves), [12, 11, 11, 11]);
}

#[test]
fn cu_mode_counts_where_only_a_descriptor_or_a_register_states_it() {
    let shader = kernel(Wave32).lds_bytes(40_960).workgroup_size([256, 1, 1]);
    for family in [Elf::hsa, |target| Elf::pal(target).with_registers()] {
        assert_eq!(of_elf(family, "gfx1100", shader.clone()).waves, 6);
        assert_eq!(of_elf(family, "gfx1100", shader.clone().cu_mode()).waves, 4);
    }
}

#[test]
fn a_wave_size_in_pals_registers_counts() {
    let waves = |size| {
        of_elf(|target| Elf::pal(target).with_registers(), "gfx1030", kernel(size).vgprs(100)).waves
    };
    assert_eq!([Wave32, Wave64].map(waves), [9, 4]);
}

#[test]
fn dynamic_vgprs_come_in_their_own_blocks() {
    let shader = |vgprs, block| kernel(Wave32).vgprs(vgprs).dynamic_vgprs(block);
    let waves = |(vgprs, block)| of_elf(Elf::pal, "gfx1201", shader(vgprs, block)).waves;
    assert_eq!([(128, 16), (101, 16), (101, 32), (201, 32)].map(waves), [12, 13, 12, 6]);
    let text = of_elf(Elf::hsa, "gfx1201", shader(128, 16)).to_string();
    assert!(
        text.starts_with("12 of 16") && text.contains("dynamic VGPRs in blocks of 16"),
        "{text}"
    );
}

#[test]
fn a_descriptor_with_no_note_gives_the_same_limit() {
    for (chip, size) in
        [("gfx900", Wave64), ("gfx942", Wave64), ("gfx1030", Wave32), ("gfx1100", Wave64)]
    {
        for vgprs in [1, 24, 65, 100, 256] {
            let shader = kernel(size).vgprs(vgprs).sgprs(88);
            let bare = of_elf(|target| Elf::hsa(target).without_metadata(), chip, shader.clone());
            assert_eq!(bare.waves, of_elf(Elf::hsa, chip, shader).waves, "{chip} {vgprs}");
        }
    }
}

#[test]
fn registers_hold_only_whole_workgroups() {
    let says = |fill: fn(&mut Resources)| {
        let fill = |r: &mut Resources| {
            r.vgprs = Some(168);
            fill(r);
        };
        limits("gfx942", Wave64, fill).to_string()
    };
    let two = "2 of 8 waves per SIMD, limited by VGPRs; 40 fewer VGPRs would gain a wave";
    assert_eq!(says(|r| r.workgroup_size = Some([512, 1, 1])), two);
    assert_eq!(says(|r| r.max_workgroup_size = Some(512)), two);
    assert!(says(|r| r.workgroup_size = Some([256, 1, 1])).starts_with("3 of 8"));
    // A compiler's default bound says nothing of the launch.
    let unbounded =
        limits("gfx942", Wave64, |r| (r.vgprs, r.max_workgroup_size) = (Some(96), Some(1024)));
    assert_eq!((unbounded.waves, unbounded.is_upper_bound), (5, true));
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
        let lds = random.choice([4, 4, 5120, 10_240, 15_360, 25_600, 61_440]).unwrap();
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
                // clang lets registers hold a part of a workgroup.
                let ours = Limits::of(function).unwrap();
                let chip = Chip::of(target, function.wave_size);
                let groups =
                    Workgroups::of(&chip, function.wave_size, &function.resources).unwrap();
                let whole = groups.within(stated.parse().unwrap());
                let is_by_registers = matches!(ours.limiter, Limiter::Vgprs | Limiter::Sgprs);
                if is_by_registers && ours.waves == whole {
                    continue;
                }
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
