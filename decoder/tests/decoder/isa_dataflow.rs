//! What instructions read, write, raise and wait on.

use rgp_decoder::WaveSize;
use rgp_decoder::isa::{self, Instruction, Registers};
use rgp_decoder::testing::assembler::assemble;

use crate::common::target;

/// Each line is `INSTRUCTION => DESCRIPTION`.
#[track_caller]
fn check(chip: &str, wave_size: WaveSize, describe: fn(&Instruction) -> String, cases: &str) {
    let wrong = cases.trim().lines().filter_map(|case| {
        let (source, expected) = case.split_once("=>").unwrap();
        let instruction = isa::decode(target(chip), wave_size, &assemble(target(chip), source));
        let found = describe(&instruction);
        (found.trim() != expected.trim()).then(|| format!("{instruction} => {found}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "on {chip}:\n{wrong}");
}

/// `READS -> WRITES`.
fn registers(instruction: &Instruction) -> String {
    let list =
        |runs: Vec<Registers>| runs.iter().map(Registers::to_string).collect::<Vec<_>>().join(" ");
    format!("{} -> {}", list(instruction.reads().collect()), list(instruction.writes().collect()))
}

/// `+COUNTER` for each that is raised, and `COUNTER(N)` for each that is waited on.
fn counters(instruction: &Instruction) -> String {
    let raised = instruction.raises().map(|(counter, _)| format!("+{} ", counter.name()));
    let waits = instruction.waits().map(|(counter, count)| format!("{}({count}) ", counter.name()));
    raised.chain(waits).collect()
}

#[test]
fn implicit_registers_count() {
    let cases = "
        s_add_u32 s0, s1, s2 => s1 s2 -> s0 scc
        s_addc_u32 s0, s1, 0 => s1 scc -> s0 scc
        s_mul_i32 s0, s1, s2 => s1 s2 -> s0
        s_cselect_b32 s0, 1, 0 => scc -> s0
        s_cmpk_eq_u32 s3, 0x10 => s3 -> scc
        s_and_saveexec_b32 s0, vcc_lo => vcc_lo exec_lo -> s0 exec_lo scc
        s_cbranch_execz 1 => exec_lo ->
        s_cbranch_vccnz 1 => vcc_lo ->
        s_swappc_b64 s[30:31], s[4:5] => s[4:5] -> s[30:31]
        s_load_b64 s[2:3], s[0:1], null => s[0:1] -> s[2:3]
        v_cmp_lt_f32 vcc_lo, v1, v2 => v1 v2 exec_lo -> vcc_lo
        v_cmpx_lt_f32 v1, v2 => v1 v2 exec_lo -> exec_lo
        v_cndmask_b32 v0, v1, v2, vcc_lo => v1 v2 vcc_lo exec_lo -> v0
        v_add_co_ci_u32 v0, vcc_lo, v1, v2, vcc_lo => vcc_lo v1 v2 exec_lo -> v0 vcc_lo
        v_div_fmas_f32 v0, v1, v2, v3 => v1 v2 v3 exec_lo vcc_lo -> v0
        v_readlane_b32 s1, v2, 3 => v2 -> s1
        v_dual_mov_b32 v0, v1 :: v_dual_cndmask_b32 v3, s0, v2 => v1 exec_lo vcc_lo s0 v2 -> v0 v3
        lds_param_load v2, attr1.y => exec_lo m0 -> v2
        exp mrt0 v4, v5, off, off done => v4 v5 exec_lo ->";
    check("gfx1100", WaveSize::Wave32, registers, cases);
    let cases = "v_add_co_u32 v0, s4, v1, v2 => v1 v2 exec -> v0 s[4:5]";
    check("gfx1100", WaveSize::Wave64, registers, cases);
    let cases = "
        v_cmpx_lt_f32 vcc, v1, v2 => v1 v2 exec -> vcc exec
        v_interp_p2_f32 v0, v1, attr0.x => v0 v1 exec m0 -> v0";
    check("gfx900", WaveSize::Wave64, registers, cases);
}

#[test]
fn a_destination_that_keeps_some_of_its_value_is_read() {
    let cases = "
        v_fmac_f32 v0, v1, v2 => v0 v1 v2 exec_lo -> v0
        s_mulk_i32 s5, 0x3 => s5 -> s5
        v_writelane_b32 v0, s1, 2 => v0 s1 -> v0
        v_swap_b32 v1, v2 => v1 v2 exec_lo -> v1 v2
        v_add_f16 v0.h, v1.l, v2.h => v0 v1 v2 exec_lo -> v0
        v_cvt_f32_f16 v0, v1.h => v1 exec_lo -> v0
        v_interp_p2_f32 v3, v2, v0, v1 => v2 v0 v1 exec_lo -> v3
        v_mov_b32_dpp v0, v1 row_shr:1 row_mask:0xf bank_mask:0xf => v0 v1 exec_lo -> v0
        v_mov_b32_dpp v0, v1 row_shr:1 row_mask:0xf bank_mask:0xf bound_ctrl:1 => v1 exec_lo -> v0
        global_load_d16_hi_b16 v0, v[2:3], off => v0 v[2:3] exec_lo -> v0";
    check("gfx1100", WaveSize::Wave32, registers, cases);
    let cases = "
        v_add_f16 v0, v1, v2 => v0 v1 v2 exec_lo -> v0
        .long 0x7f02b982 => v1 v2 exec_lo -> v1";
    check("gfx1201", WaveSize::Wave32, registers, cases);
    check("gfx900", WaveSize::Wave64, registers, "v_add_f16 v0, v1, v2 => v1 v2 exec -> v0");
}

#[test]
fn memory_data_is_read_or_written_by_the_operation() {
    let cases = "
        buffer_load_b64 v[0:1], v2, s[4:7], s8 offen => v2 s[4:7] s8 exec_lo -> v[0:1]
        buffer_store_b32 v0, off, s[4:7], 0 => v0 s[4:7] exec_lo ->
        buffer_atomic_add_u32 v0, off, s[4:7], 0 => v0 s[4:7] exec_lo ->
        buffer_atomic_cmpswap_b32 v[0:1], off, s[4:7], 0 glc => v[0:1] s[4:7] exec_lo -> v0
        global_atomic_swap_b32 v0, v[2:3], v1, off glc => v[2:3] v1 exec_lo -> v0
        ds_load_2addr_b32 v[2:3], v0 => v0 exec_lo -> v[2:3]
        image_sample v[4:5], v[0:2], s[8:15], s[16:19] dmask:0x5 dim:SQ_RSRC_IMG_3D => v[0:2] s[8:15] s[16:19] exec_lo -> v[4:5]
        image_store v4, v0, s[8:15] dmask:0x1 dim:SQ_RSRC_IMG_1D => v4 v0 s[8:15] exec_lo ->
        .long 0xdc5e0000, 0xfe7c0000 => v[0:1] exec_lo -> v[254:255]";
    check("gfx1100", WaveSize::Wave32, registers, cases);
    let cases = "v_mfma_f32_16x16x4_f32 a[0:3], v1, v2, a[4:7] => v1 v2 a[4:7] exec -> a[0:3]";
    check("gfx950", WaveSize::Wave64, registers, cases);
}

#[test]
fn each_generation_has_its_own_counters() {
    let cases = "
        global_store_dword => +vmcnt
        s_waitcnt vmcnt(33) lgkmcnt(0) => vmcnt(33) lgkmcnt(0)";
    check("gfx900", WaveSize::Wave64, counters, cases);
    for chip in ["gfx942", "gfx950"] {
        check(chip, WaveSize::Wave64, counters, "buffer_inv sc1 => +vmcnt");
    }
    let cases = "
        global_store_b32 => +vscnt
        global_atomic_add_u32 v0, v[2:3], v1, off glc => +vmcnt
        flat_load_b32 => +vmcnt +lgkmcnt
        image_sample => +vmcnt
        lds_param_load => +expcnt
        v_interp_p10_f32 v3, v2, v0, v2 wait_exp:1 => expcnt(1)
        s_waitcnt_vscnt null, 0x0 => vscnt(0)
        v_add_f32 =>";
    check("gfx1100", WaveSize::Wave32, counters, cases);
    let cases = "
        image_sample => +samplecnt
        s_load_b32 => +kmcnt
        ds_load_b32 => +dscnt
        s_wait_loadcnt_dscnt 0x203 => loadcnt(2) dscnt(3)";
    check("gfx1201", WaveSize::Wave32, counters, cases);
}
