use super::Liveness;
use rgp_decoder::Target;
use rgp_decoder::code::Program;
use rgp_decoder::testing::assembler::assemble;
use rgp_decoder::testing::elf::{Elf, Shader};

fn of_code(target: Target, code: &[u8]) -> Liveness {
    let elf = Elf::hsa(target).with(Shader::kernel("k", code)).build();
    let program = Program::from_elf(elf.into()).unwrap();
    Liveness::of(program.listing(program.iter().next().unwrap().0))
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
fn a_write_under_a_partial_mask_ends_a_life_unless_a_branch_can_skip_it() {
    check(
        "1 0 | v_mov_b32 v1, 0
         0 2 | s_and_saveexec_b64 s[0:1], vcc
         1 2 | v_mov_b32 v1, 1
         1 2 | s_mov_b64 exec, s[0:1]
         1 0 | v_mul_f32 v1, v1, v1",
    );
    check(
        "1 0 | v_mov_b32 v1, 0
         1 2 | s_and_saveexec_b64 s[0:1], vcc
         1 2 | s_cbranch_execz join
         1 2 | v_mov_b32 v1, 1
         1 2 | join: s_mov_b64 exec, s[0:1]
         1 0 | v_mul_f32 v1, v1, v1",
    );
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
