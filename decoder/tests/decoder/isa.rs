//! Lengths and text without LLVM at hand, and the test kit's assembler.

use rayon::prelude::*;
use rgp_decoder::code::Program;
use rgp_decoder::isa::{self, Class, Flow, Instruction, RegisterFile};
use rgp_decoder::testing::assembler::assemble;
use rgp_decoder::testing::container::CaptureBuilder;
use rgp_decoder::testing::elf::{Elf, Shader};
use rgp_decoder::{Generation, Target, WaveSize};

use crate::common::target;

fn decode(chip: &str, words: &[u32]) -> Instruction {
    let code: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    isa::decode(target(chip), WaveSize::Wave32, &code)
}

#[track_caller]
fn check(chip: &str, words: &[u32], text: &str) {
    let instruction = decode(chip, &[words, &[0xbf80_0000; 4]].concat());
    assert_eq!((instruction.to_string().as_str(), instruction.words()), (text, words));
}

#[test]
fn one_compare_names_vcc_by_each_shaders_wave_size() {
    let chip = target("gfx1100");
    let code = assemble(chip, "v_cmp_eq_u32 vcc_lo, 0, v1; s_endpgm");
    let elf = Elf::mesa(chip)
        .with(Shader::vs(&code).wave_size(WaveSize::Wave32))
        .with(Shader::ps(&code).wave_size(WaveSize::Wave64));
    let program = Program::from_capture(&CaptureBuilder::new(chip).load(0x1000, 1, &elf).build());
    let texts: Vec<_> =
        program.iter().map(|(id, _)| program.listing(id).instructions()[0].to_string()).collect();
    assert_eq!(texts, ["v_cmp_eq_u32_e32 vcc_lo, 0, v1", "v_cmp_eq_u32_e32 vcc, 0, v1"]);
}

#[test]
fn a_scalar_load_shows_both_its_offsets() {
    for chip in ["gfx1010", "gfx1030"] {
        check(
            chip,
            &[0xf40c_0c0f, 0x0200_04a0],
            "s_load_dwordx8 s[48:55], s[30:31], s1 offset:0x4a0",
        );
    }
}

#[test]
fn an_unused_field_changes_neither_name_nor_length() {
    for chip in ["gfx1010", "gfx1030"] {
        check(chip, &[0xd761_000b, 0x042d_4001], "v_writelane_b32 v11, s1, 32");
    }
    check("gfx1100", &[0xd8d8_0000, 0x0103_0200], "ds_load_b32 v1, v0");
    check("gfx1100", &[0xe0ac_0000, 0x0040_0000], "buffer_gl0_inv");
}

#[test]
fn a_literal_that_is_cut_off_leaves_raw_words() {
    check("gfx1100", &[0x7e00_02ff, 0x1234], "v_mov_b32_e32 v0, 0x1234");
    let cut = decode("gfx1100", &[0x7e00_02ff]);
    assert_eq!(
        (cut.to_string().as_str(), cut.size(), cut.class()),
        (".long 0x7e0002ff", 4, Class::Valu)
    );
    assert_eq!((cut.mnemonic(), cut.reads().count()), (None, 0));
}

#[test]
fn an_unknown_opcode_has_the_length_and_class_of_its_family() {
    let cases: [(&[u32], Class); 5] = [
        (&[0xd7ff_0000, 0], Class::Valu),
        (&[0xd7ff_0000, 0x1fe00, 7], Class::Valu),
        (&[0x7e01_fefa, 0], Class::Valu),
        (&[0xdb30_0000, 0], Class::Lds),
        (&[0xbe80_ffff, 9], Class::Salu),
    ];
    for (words, class) in cases {
        let instruction = decode("gfx1100", &[words, &[0; 3]].concat());
        assert!(instruction.is_raw(), "{instruction:?}");
        assert_eq!((instruction.words(), instruction.class()), (words, class));
    }
    check("gfx1100", &[0xd7ff_0000, 1], ".long 0xd7ff0000, 0x00000001");
}

#[test]
fn a_dpp8_pattern_that_looks_like_a_literal_code_adds_no_word() {
    check("gfx1030", &[0x7e00_10e9, 0xfff0], "v_cvt_i32_f32_dpp v0, v240 dpp8:[7,7,3,0,0,0,0,0]");
}

#[test]
fn halves_are_named_on_gfx12_as_on_gfx11() {
    for chip in ["gfx1100", "gfx1201"] {
        check(chip, &[0x7f02_b902], "v_ceil_f16_e32 v1.h, v2.l");
        check(chip, &[0x7e5c_39ac], "v_mov_b16_e32 v46.l, v44.h");
        check(chip, &[0x7e10_cd89], "v_swap_b16 v8.l, v9.h");
        check(chip, &[0xd532_5000, 0x0002_0501], "v_add_f16_e64 v0.h, v1.l, v2.h op_sel:[0,1,1]");
    }
}

#[test]
fn a_comparison_that_writes_exec_has_an_sdwa_form_on_gfx10() {
    let text = "v_cmpx_ne_i32_sdwa s7, v15 src0_sel:DWORD src1_sel:WORD_1";
    for chip in ["gfx1010", "gfx1030"] {
        check(chip, &[0x7d2a_1ef9, 0x0586_0007], text);
    }
}

#[test]
fn a_scaled_matrix_instruction_has_four_words() {
    let text = "v_mfma_scale_f32_16x16x128_f8f6f4 a[0:3], v[82:89], v[78:81], a[0:3], v14, v12 \
                op_sel_hi:[0,0,0] cbsz:1 blgp:4";
    check("gfx950", &[0xd3ac_0000, 0x0002_190e, 0xd3ad_8900, 0x8402_9d52], text);
}

#[test]
fn gfx908_has_its_matrix_instructions() {
    check("gfx908", &[0xd3c2_0000, 0x0402_0300], "v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]");
}

#[test]
fn a_branch_has_its_offset_and_takes_a_label() {
    let branch = decode("gfx1100", &[0xbfa2_fff0]);
    assert_eq!(branch.flow(), Flow::Branch { offset: -60, conditional: true });
    let mut labelled = String::new();
    branch.write_text(&mut labelled, Some("BB2"));
    assert_eq!([branch.to_string(), labelled], ["s_cbranch_scc1 65520", "s_cbranch_scc1 BB2"]);
}

#[test]
fn a_generation_knows_its_own_mnemonics() {
    let class = |generation, name| isa::mnemonics(generation).find(|m| m.0 == name).map(|m| m.1);
    assert_eq!(class(Generation::Gfx11, "lds_param_load"), Some(Class::LdsParam));
    assert_eq!(class(Generation::Gfx12, "lds_param_load"), None);
    assert_eq!(class(Generation::Gfx9, "v_mfma_f32_16x16x32_f16"), Some(Class::Valu));
    assert_eq!(class(Generation::Gfx11, "s_add_f32"), None);
    assert_eq!(class(Generation::Gfx11_5, "s_add_f32"), Some(Class::Salu));
}

#[test]
fn each_family_assembles_and_prints_back() {
    let lines = [
        (
            "gfx900",
            "v_add_f32_sdwa v1, -v2, s3 dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:BYTE_2 src1_sel:DWORD",
        ),
        ("gfx900", "v_cmp_lt_u64_e32 vcc, 0x3ff00000, v[2:3]"),
        ("gfx900", "v_interp_p1_f32_e32 v0, v1, attr3.z"),
        ("gfx950", "v_mfma_f32_16x16x4_f32 a[0:3], v1, v2, a[4:7]"),
        ("gfx950", "v_mov_b64_dpp v[0:1], v[2:3] row_newbcast:1 row_mask:0xf bank_mask:0xf"),
        ("gfx950", "v_accvgpr_mov_b32 a8, a9"),
        ("gfx950", "global_load_dword a5, v[2:3], off offset:-16 sc1"),
        ("gfx1030", "s_waitcnt vmcnt(2) lgkmcnt(0)"),
        ("gfx1030", "s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)"),
        ("gfx1030", "s_getreg_b32 s4, hwreg(HW_REG_MODE)"),
        (
            "gfx1030",
            "tbuffer_load_format_xy v[0:1], v2, s[4:7], 0 format:[BUF_FMT_32_32_FLOAT] idxen offset:8",
        ),
        ("gfx1100", "s_and_b32 s0, exec_lo, 0xffff"),
        ("gfx1100", "s_delay_alu instid0(VALU_DEP_1) | instskip(NEXT) | instid1(SALU_CYCLE_1)"),
        ("gfx1100", "v_fma_f32 v0, -|v1|, 0.5, s2 clamp mul:2"),
        ("gfx1100", "v_add_f16_e32 v0.h, v1.l, v2.h"),
        ("gfx1100", "v_pk_fma_f16 v0, v1, v2, v3 op_sel_hi:[0,1,1] neg_lo:[1,0,0]"),
        ("gfx1100", "v_dual_mov_b32 v0, v1 :: v_dual_add_f32 v3, s0, v2"),
        ("gfx1100", "v_mov_b32_dpp v0, v1 row_shr:1 row_mask:0xf bank_mask:0xf bound_ctrl:1"),
        ("gfx1100", "lds_param_load v2, attr1.y wait_vdst:15"),
        ("gfx1100", "v_interp_p10_f32 v3, v2, v0, v2 wait_exp:1"),
        ("gfx1100", "ds_store_2addr_b32 v0, v1, v2 offset0:4 offset1:5"),
        ("gfx1100", "image_sample v[4:7], v[0:1], s[8:15], s[16:19] dmask:0xf dim:SQ_RSRC_IMG_2D"),
        ("gfx1100", "exp mrt0 v0, v1, off, off done"),
        ("gfx1201", "v_swmmac_f32_16x16x32_fp8_fp8 v[0:7], v[8:9], v[10:13], v14 index_key:3"),
        ("gfx1201", "scratch_store_b32 off, v1, s2 offset:12 scope:SCOPE_DEV"),
        ("gfx1201", "buffer_load_b64 v[0:1], v2, s[4:7], null offen offset:4 th:TH_LOAD_NT"),
        (
            "gfx1201",
            "image_sample v[4:7], [v9, v2], s[8:15], s[16:19] dmask:0xf dim:SQ_RSRC_IMG_2D",
        ),
    ];
    let printed = lines.map(|(chip, line)| {
        let code = assemble(target(chip), line);
        (chip, isa::decode(target(chip), WaveSize::Wave32, &code).to_string())
    });
    let wrong: Vec<_> =
        lines.iter().zip(&printed).filter(|(line, printed)| line.1 != printed.1).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// A million words a generation, shared among its chips and wave sizes.
#[test]
fn random_words_cause_no_panic() {
    Generation::ALL.par_iter().for_each(|&generation| {
        let chips = (0..=u8::MAX).filter_map(Target::from_machine);
        let chips: Vec<_> = chips.filter(|chip| chip.generation() == generation).collect();
        let mut random = fastrand::Rng::with_seed(generation as u64);
        let mut code = vec![0; 4_000_002];
        random.fill(&mut code);
        let (mut offset, mut text) = (0, String::new());
        while offset < code.len() {
            let wave_size = if random.bool() { WaveSize::Wave32 } else { WaveSize::Wave64 };
            let instruction =
                isa::decode(chips[random.usize(..chips.len())], wave_size, &code[offset..]);
            offset += instruction.size() as usize;
            text.clear();
            instruction.write_text(&mut text, Some("BB1"));
            assert_eq!(text.starts_with(".long"), instruction.is_raw());
            if random.u8(..32) == 0 {
                assert!(instruction.raises().count() <= 2 && instruction.waits().count() <= 7);
                for run in instruction.reads().chain(instruction.writes()) {
                    let is_vector = matches!(run.file, RegisterFile::Vgpr | RegisterFile::Agpr);
                    assert!(
                        run.count > 0 && (!is_vector || run.first + run.count <= 256),
                        "{instruction:?}"
                    );
                }
            }
        }
        assert_eq!(offset, code.len().next_multiple_of(4));
    });
}

#[test]
fn the_widest_operands_keep_their_length_in_wave64() {
    let line = "v_mfma_f32_32x32x1_2b_f32 a[0:31], v1, v2, a[32:63]";
    let code = assemble(target("gfx950"), line);
    assert_eq!(isa::decode(target("gfx950"), WaveSize::Wave64, &code).to_string(), line);
}
