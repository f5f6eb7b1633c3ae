use super::Liveness;
use rgp_decoder::Target;
use rgp_decoder::code::Program;
use rgp_decoder::testing::assembler::assemble;
use rgp_decoder::testing::elf::{Elf, Shader};

fn of_code(target: Target, code: &[u8]) -> Liveness {
    let elf = Elf::hsa(target).with(Shader::kernel("k", code)).build();
    let program = Program::from_elf(elf.into()).unwrap();
    Liveness::of(&program, program.iter().next().unwrap().0)
}

fn liveness(chip: &str, source: &str) -> Liveness {
    let target = Target::from_name(chip).unwrap();
    of_code(target, &assemble(target, source))
}

/// Each line is its live VGPRs, its live SGPRs and its instruction.
#[track_caller]
fn check(table: &str) -> Liveness {
    let rows: Vec<_> =
        table.trim().lines().map(|row| row.trim().split_once(" | ").unwrap()).collect();
    let source: Vec<_> = rows.iter().map(|row| row.1).collect();
    let liveness = liveness("gfx1100", &source.join("\n"));
    let counts = liveness.lines().iter().map(|live| format!("{} {}", live.vgprs, live.sgprs));
    assert_eq!(counts.collect::<Vec<_>>(), rows.iter().map(|row| row.0).collect::<Vec<_>>());
    liveness
}

#[test]
fn a_register_lives_from_its_write_to_its_last_read() {
    let liveness = check(
        "2 2 | v_mul_f32 v1, v0, v0
         2 2 | v_add_f32 v0, v0, v1
         2 2 | v_mov_b32 v5, 0
         2 2 | global_store_b32 v5, v0, s[0:1]
         0 0 | s_endpgm",
    );
    assert_eq!(liveness.why_estimated(), None);
}

#[test]
fn a_destination_that_is_also_read_is_live_from_entry() {
    check(
        "2 1 | s_nop 0
         2 1 | v_fmac_f32 v3, v0, v0
         0 1 | s_mulk_i32 s7, 3
         0 0 | s_endpgm",
    );
    check(
        "1 0 | s_nop 0
         2 0 | v_mul_f32 v3, v0, v0
         0 1 | s_movk_i32 s7, 3
         0 0 | s_endpgm",
    );
}

#[test]
fn a_run_counts_each_register_and_special_registers_do_not_count() {
    check(
        "0 4 | s_load_b128 s[0:3], s[0:1], 0
         0 1 | s_mov_b64 exec, vcc
         0 1 | s_mov_b32 m0, s3
         0 0 | s_endpgm",
    );
}

#[test]
fn what_a_loop_reads_lives_all_through_it() {
    check(
        "2 1 | v_mov_b32 v1, 0
         2 1 | top: v_add_f32 v1, v1, v0
         3 1 | v_mov_b32 v2, 0
         2 1 | s_sub_u32 s0, s0, 1
         2 1 | s_cbranch_scc0 top
         2 0 | v_mov_b32 v9, v1
         0 0 | s_endpgm",
    );
}

#[test]
fn each_arm_of_a_branch_keeps_only_what_it_needs() {
    check(
        "3 0 | s_cbranch_scc1 other
         3 0 | v_add_f32 v3, v0, v1
         1 0 | s_branch join
         2 0 | other: v_mov_b32 v3, v2
         1 0 | join: v_mul_f32 v3, v3, v3
         0 0 | s_endpgm",
    );
}

#[test]
fn a_write_under_a_partial_mask_leaves_the_old_value_live() {
    for narrow in
        ["s_and_saveexec_b64 s[0:1], vcc", "s_mov_b64 s[0:1], exec; v_cmpx_eq_u32_e64 s8, s8"]
    {
        for skip in ["s_nop 0", "s_cbranch_execz join"] {
            for restore in ["s_mov_b64 exec, s[0:1]", "s_or_b64 exec, exec, s[0:1]"] {
                let source = format!(
                    "v_mov_b32 v1, 0; {narrow}; {skip}; v_mov_b32 v1, 1; join: {restore}
                     v_mul_f32 v1, v1, v1"
                );
                let liveness = liveness("gfx1100", &source);
                assert!(liveness.lines().iter().all(|live| live.vgprs == 1), "{source}");
                let why = liveness.why_estimated().unwrap();
                assert_eq!(why, "the shader overwrites registers in only some lanes");
            }
        }
    }
}

#[test]
fn a_value_that_only_an_if_writes_and_reads_lives_only_there() {
    let liveness = check(
        "1 0 | v_mov_b32 v1, 0
         0 2 | s_and_saveexec_b64 s[0:1], vcc
         1 2 | v_mov_b32 v1, 1
         1 2 | v_mul_f32 v1, v1, v1
         0 2 | s_mov_b64 exec, s[0:1]",
    );
    assert_eq!(liveness.why_estimated(), None);
}

#[test]
fn a_register_that_nothing_has_written_yet_is_not_kept_for_waiting_lanes() {
    check(
        "0 2 | s_and_saveexec_b64 s[0:1], vcc
         0 2 | s_cbranch_execz join
         1 2 | v_mov_b32 v9, 1
         1 2 | join: s_mov_b64 exec, s[0:1]
         1 0 | v_mul_f32 v9, v9, v9",
    );
}

#[test]
fn lanes_that_left_a_loop_keep_their_result_through_its_later_iterations() {
    check(
        "0 2 | s_mov_b64 s[0:1], 0
         1 2 | top: s_nop 0
         1 2 | v_mov_b32 v9, 1
         1 2 | s_or_b64 s[0:1], vcc, s[0:1]
         1 2 | s_and_not1_b64 exec, exec, s[0:1]
         1 2 | s_cbranch_execnz top
         1 2 | s_or_b64 exec, exec, s[0:1]
         1 0 | v_mul_f32 v9, v9, v9",
    );
}

#[test]
fn leaving_whole_quad_mode_wakes_no_lane() {
    let liveness = check(
        "0 2 | s_mov_b64 s[0:1], exec
         0 2 | s_wqm_b64 exec, exec
         1 2 | v_mov_b32 v1, 0
         0 2 | s_nop 0
         1 2 | v_mov_b32 v1, 1
         1 2 | s_mov_b64 exec, s[0:1]
         1 0 | v_mul_f32 v1, v1, v1",
    );
    assert_eq!(liveness.why_estimated(), None);
}

#[test]
fn each_half_of_a_register_has_its_own_life() {
    check(
        "2 2 | v_mov_b32 v1, v0
         1 2 | s_nop 0
         2 2 | global_load_d16_b16 v1, v0, s[0:1]
         2 2 | global_load_d16_hi_b16 v1, v0, s[0:1]
         1 0 | v_mul_f32 v1, v1, v1",
    );
    // The high half is needed across a write to the low one.
    check(
        "1 0 | v_mov_b32 v1, 0
         1 0 | s_nop 0
         1 0 | v_mov_b16 v1.l, 0
         1 0 | v_mul_f32 v1, v1, v1",
    );
}

#[test]
fn the_other_half_of_a_lone_16_bit_value_is_not_live() {
    let readers = [
        "v_cvt_f32_f16 v1, v1",
        "v_pack_b32_f16 v1, v1, v1",
        "v_and_b32 v1, 0xffff, v1",
        "v_lshlrev_b32 v1, 16, v1",
        "v_perm_b32 v1, v1, v1, 0x5040100",
        "v_mov_b32 v2, v1; v_cvt_f32_f16 v2, v2",
        "ds_store_b16 v5, v1",
        "global_store_b16 v5, v1, s[0:1]",
    ];
    for chip in ["gfx1030", "gfx1100", "gfx1201"] {
        for reader in readers {
            let reader = reader.replace("_b16", if chip == "gfx1030" { "_short" } else { "_b16" });
            let reader = reader.replace("ds_store_short", "ds_write_b16");
            let source =
                format!("v_mov_b32 v1, 0; s_nop 0; v_cvt_f16_f32 v1, 0; v_mov_b32 v5, 0; {reader}");
            assert_eq!(liveness(chip, &source).lines()[1].vgprs, 0, "{chip}: {reader}");
        }
    }
}

#[test]
fn a_kernel_starts_with_nothing_in_a_register_that_it_fills_in_part() {
    for write in ["v_writelane_b32 v9, s0, 0", "v_mov_b16 v9.l, 0"] {
        let source = format!("s_nop 0; {write}; v_mul_f32 v0, v0, v9");
        assert_eq!(liveness("gfx1100", &source).lines()[0].vgprs, 1, "{write}");
    }
}

#[test]
fn a_sum_of_16_bit_differences_overwrites_its_whole_destination() {
    for chip in ["gfx900", "gfx1030", "gfx1100", "gfx1201"] {
        let source = "v_mov_b32 v1, 0; s_nop 0; v_sad_u16 v1, v0, s2, 0; v_mul_f32 v1, v1, v1";
        assert_eq!(liveness(chip, source).lines()[1].vgprs, 1, "{chip}");
    }
}

#[test]
fn a_gfx9_image_address_is_as_long_as_its_opcode_and_the_code_before_it_say() {
    let before_sample = |setup: &str, opcode: &str| {
        let source = format!("{setup}; s_nop 0; {opcode} v20, v0, s[0:7], s[8:11] dmask:0x1");
        let liveness = liveness("gfx900", &source);
        assert!(liveness.why_estimated().unwrap().contains("image addresses"));
        liveness.lines()[liveness.lines().len() - 2].vgprs
    };
    assert_eq!(before_sample("", "image_sample"), 2);
    assert_eq!(before_sample("", "image_sample_l"), 3);
    assert_eq!(before_sample("", "image_sample_c_d_o"), 8);
    assert_eq!(before_sample("v_mov_b32 v2, 0", "image_sample"), 3);
}

#[test]
fn a_long_branch_is_followed_and_makes_no_estimate() {
    let liveness = check(
        "1 0 | v_mov_b32 v1, 0
         1 2 | s_getpc_b64 s[0:1]
         1 2 | s_add_u32 s0, s0, 16
         1 2 | s_addc_u32 s1, s1, 0
         1 2 | s_setpc_b64 s[0:1]
         0 0 | s_endpgm
         1 0 | v_mul_f32 v1, v1, v1",
    );
    assert_eq!(liveness.why_estimated(), None);
}

#[test]
fn a_call_or_a_jump_reads_what_was_set_up_for_it() {
    let liveness = check(
        "2 2 | v_mov_b32 v9, 0
         3 2 | v_mul_f32 v0, v9, v9
         2 4 | s_swappc_b64 s[30:31], s[4:5]
         2 2 | v_mov_b32 v1, v40
         1 2 | s_setpc_b64 s[30:31]",
    );
    let why = liveness.why_estimated().unwrap();
    assert_eq!(why, "the shader calls other code and jumps or returns to other code");
}

#[test]
fn hidden_register_uses_make_the_counts_estimates() {
    let why = |source| liveness("gfx1100", source).why_estimated().unwrap();
    assert_eq!(why("v_movrels_b32 v0, v1; s_endpgm"), "the shader indexes registers");
    assert_eq!(why(".long 0xffffffff; s_endpgm"), "the shader has unknown instructions");
    assert!(why("s_or_saveexec_b64 s[0:1], -1; s_endpgm").contains("sets EXEC"));
}

#[test]
fn peaks_come_highest_first() {
    let liveness = check(
        "2 0 | v_mov_b32 v1, v0
         2 0 | v_mov_b32 v2, v1
         1 0 | s_nop 0
         2 0 | v_mov_b32 v3, 0
         3 0 | v_add_f32 v4, v2, v3
         0 0 | s_endpgm",
    );
    assert_eq!(liveness.peaks(), [4, 0]);
    assert_eq!(liveness.peak().vgprs, 3);
    assert!(check("0 0 | s_endpgm").peaks().is_empty());
}

/// Sweeping all blocks until nothing changes would take one sweep a block here.
#[test]
fn a_hundred_thousand_blocks_that_run_backwards_are_solved() {
    let target = Target::from_name("gfx1100").unwrap();
    let mut code = assemble(target, "v_mov_b32 v1, v0");
    code.extend(assemble(target, "s_branch -2").repeat(100_000));
    let liveness = of_code(target, &code);
    assert_eq!(liveness.lines().len(), 100_001);
    assert!(liveness.lines()[1..].iter().all(|live| live.vgprs == 1));
}

#[test]
fn no_wave_skips_both_an_if_and_its_else() {
    for flip in ["s_and_not1_b64 exec, s[0:1], exec", "s_xor_b64 exec, exec, s[0:1]"] {
        check(&format!(
            "0 2 | s_and_saveexec_b64 s[0:1], vcc
             0 2 | s_cbranch_execz other
             1 2 | v_mov_b32 v1, 1
             1 2 | other: {flip}
             1 2 | s_cbranch_execz join
             1 2 | v_mov_b32 v1, 2
             1 2 | join: s_mov_b64 exec, s[0:1]
             1 0 | v_mul_f32 v1, v1, v1"
        ));
    }
}
