//! What a code object states only indirectly: functions with no symbol, the targets of long
//! branches, wave sizes in registers, and names that C++20 mangles.

use rgp_decoder::code::Program;
use rgp_decoder::testing::assembler::assemble;
use rgp_decoder::testing::elf::{Elf, Shader};
use rgp_decoder::{HwStage, WaveSize};

use crate::common::target;

fn open(elf: Elf) -> Program {
    Program::from_elf(elf.build().into()).unwrap()
}

/// Where the last `s_setpc_b64` leads.
fn jump_target(chip: &str, source: &str) -> Option<usize> {
    let code = assemble(target(chip), source);
    let program = open(Elf::hsa(target(chip)).with(Shader::kernel("k", &code)));
    let listing = program.listing(program.iter().next().unwrap().0);
    let jump =
        listing.instructions().iter().rposition(|it| it.mnemonic() == Some("s_setpc_b64"))?;
    let to = listing.branch_target(jump);
    let edges = &listing.blocks()[listing.block_of(jump)].successors;
    assert_eq!(*edges, Vec::from_iter(to.map(|index| listing.block_of(index))));
    to
}

#[test]
fn a_jump_by_a_constant_has_an_edge_however_the_sum_is_done() {
    let sums = [
        "s_add_u32 s4, s4, -8; s_addc_u32 s5, s5, -1",
        "s_sub_u32 s4, s4, 8; s_subb_u32 s5, s5, 0",
        "s_addc_u32 s4, s4, -8; s_bitcmp1_b32 s4, 0; s_bitset0_b32 s4, 0",
        "s_add_i32 s6, -12, 4; s_abs_i32 s6, s6; s_sub_u32 s4, s4, s6; s_subb_u32 s5, s5, 0",
        "s_sext_i32_i16 s5, s5; s_add_u32 s4, s4, -8; s_nop 0; s_addc_u32 s5, s5, -1",
    ];
    for chip in ["gfx900", "gfx1030", "gfx1100", "gfx1201"] {
        for sum in sums {
            let source = format!("s_nop 0; s_nop 1; s_getpc_b64 s[4:5]; {sum}; s_setpc_b64 s[4:5]");
            assert_eq!(jump_target(chip, &source), Some(1), "{chip}: {sum}");
        }
    }
}

#[test]
fn a_jump_that_is_not_constant_or_leaves_the_function_has_no_edge() {
    for sum in [
        "s_add_u32 s4, s4, s9",
        "s_add_u32 s4, s4, -8; s_mov_b32 s5, s9",
        "s_add_u32 s4, s4, -8; s_load_b64 s[4:5], s[4:5], 0",
        "s_add_u32 s4, s4, 0x1000",
        "s_add_u32 s4, s4, -8; in: s_nop 0",
        // A tail call before it is linked.
        "s_add_u32 s4, s4, 0; s_addc_u32 s5, s5, 0",
    ] {
        let first = if sum.contains("in:") { "s_cbranch_scc0 in" } else { "s_nop 0" };
        let source = format!("{first}; s_nop 1; s_getpc_b64 s[4:5]; {sum}; s_setpc_b64 s[4:5]");
        assert_eq!(jump_target("gfx1100", &source), None, "{sum}");
    }
}

#[test]
fn a_stripped_file_has_the_same_functions_without_their_names() {
    let chip = target("gfx1100");
    let returns_early = "s_cbranch_scc0 on; s_setpc_b64 s[30:31]; on: v_nop; s_setpc_b64 s[30:31]";
    let elf = Elf::hsa(chip)
        .with(Shader::function("f", &assemble(chip, returns_early)))
        .with(Shader::function("g", &assemble(chip, "v_sin_f32 v0, v0; s_setpc_b64 s[30:31]")))
        .with(Shader::kernel("k", &assemble(chip, "s_endpgm")).wave_size(WaveSize::Wave32))
        .with(Shader::function("h", &assemble(chip, "v_nop; s_trap 2")));
    let describe = |elf: Elf| {
        let program = open(elf);
        let functions = program.functions().iter();
        Vec::from_iter(functions.map(|f| (f.address, f.code_hash, f.hw_stage, f.wave_size)))
    };
    assert_eq!(describe(elf.clone().stripped()), describe(elf.clone()));
    assert_eq!(open(elf.stripped()).functions()[0].display_name(), None);
}

#[test]
fn each_stage_has_its_own_wave_size_in_pals_registers() {
    for narrow in HwStage::ALL {
        let size = |stage| if stage == narrow { WaveSize::Wave32 } else { WaveSize::Wave64 };
        let stages =
            HwStage::ALL.map(|stage| Shader::new(stage, &[], &[0; 4]).wave_size(size(stage)));
        let elf = stages.into_iter().fold(Elf::pal(target("gfx1030")).with_registers(), Elf::with);
        for function in open(elf).functions() {
            let stated = (function.wave_size, function.wave_size_assumed);
            assert_eq!(stated, (size(function.hw_stage.unwrap()), false));
        }
    }
}

#[test]
fn a_descriptor_with_no_note_gives_rounded_resources() {
    let kernel = Shader::kernel("k", &[0; 4]).vgprs(41).sgprs(17).lds_bytes(100).scratch_bytes(8);
    let program = open(Elf::hsa(target("gfx900")).with(kernel).without_metadata());
    let it = program.functions()[0].resources;
    assert_eq!([it.vgprs, it.sgprs, it.lds_bytes, it.scratch_bytes], [44, 24, 100, 8].map(Some));
    assert!(it.registers_are_rounded);
}

/// The symbols are clang 22's.
#[test]
fn constraints_and_declarations_of_template_parameters_are_left_out_of_a_name() {
    let cases = "
        _Z5clearITk5SmalliEvPT_ void clear<int>(int*)
        _Z1bITkN2ns1CENS0_1SEEvPT_S3_S1_S1_ void b<ns::S>(ns::S*, ns::S*, ns::S, ns::S)
        _Z1cITk4SameIiEiEvPT_S2_ void c<int>(int*, int*)
        _Z1dITkN2ns1DILi3EEENS0_1VIiEETk5SmallcEvPT_PT0_S5_ void d<ns::V<int>, char>(ns::V<int>*, char*, ns::V<int>*)
        _Z1eIiQ5SmallIT_EEvPS0_S1_ void e<int>(int*, int*)
        _Z1fIiEvPT_S1_QaaeqstS0_Li4Esr2nsE1CIS0_E void f<int>(int*, int*)
        _Z1iITnDaLi3EEvPi void i<3>(int*)
        _Z1jITnDk5SmallLi3EEvPi void j<3>(int*)
        _Z1kIiQrQT__XplfL0p_Li1EXmlfL0p_fL0p_R4SameIS0_ETN2ns1VIS0_EEQsr2nsE2trIS0_EEEvPS0_S4_S5_ void k<int>(int*, ns::V<int>, int*)
        _Z1sIiTnN2enIXsr2nsE2trIT_EEiE4typeELi0EEvPS1_S4_ void s<int, 0>(int*, int*)
        _Z1wIiQaaoo5SmallIT_Esr2nsE1DIS0_Li2EEoontsr2nsE2trIPS0_ELb1EEvS1_N2ns1VIS1_EE void w<int>(int*, ns::V<int*>)
        _ZN1KIiE1vITk5SmallcEEvPT_Pi void K<int>::v<char>(char*, int*)
        _Z3TkQITk _Z3TkQITk";
    for (symbol, name) in cases.lines().filter_map(|case| case.trim().split_once(' ')) {
        let shown = |symbol: &str| {
            let program = open(Elf::hsa(target("gfx1100")).with(Shader::kernel(symbol, &[0; 4])));
            program.functions()[0].display_name().unwrap().to_owned()
        };
        assert_eq!(shown(symbol), name);
        // A name that is cut short is still shown as something.
        assert!((1..symbol.len()).all(|end| !shown(&symbol[..end]).is_empty()));
    }
}
