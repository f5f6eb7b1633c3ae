//! The registers that an instruction reads and writes, named in its text or not.
//!
//! The tables say which operands are sources and destinations. What the text does not show is here,
//! by opcode name: `exec`, `vcc`, `scc` and `m0`, and destinations that keep part of their old value.

use super::class::Class;
use super::encoding::Family;
use super::field::Field;
use super::instruction::Instruction;
use super::operand::{Kind, Operand, Role};
use super::registers::{EXECZ, NULL, RegisterFile, Registers, SCC, VCCZ};
use super::value::Value;
use crate::{Generation, WaveSize};

/// Whether something is (read, written).
type Access = (bool, bool);

/// Opcodes that accumulate into their destination, or may leave it or a part of it as it was.
/// A pattern matches anywhere in a name.
const READS_DESTINATION: &[&str] = &[
    "mac_",
    "_dot2c_",
    "_dot4c_",
    "_dot8c_",
    "_dot2acc_",
    "pkaccum",
    "v_writelane",
    "v_swap",
    "v_permlane32_swap",
    "v_permlane16",
    "v_permlanex16",
    "_mixlo_",
    "_mixhi_",
    "v_interp_p2_f32",
    "v_cvt_sr_",
    "v_cvt_pk_fp8",
    "v_cvt_pk_bf8",
    "v_cvt_scalef32_pk_fp",
    "v_cvt_scalef32_pk_bf8",
    "v_cvt_scalef32_sr_",
    "v_cvt_scalef32_f16_",
    "s_addk_",
    "s_mulk_",
    "s_cmov",
    "s_bitset",
    "s_subvector_",
    "v_swmmac_",
];
/// SOPK opcodes whose "destination" field is a source.
const NO_DESTINATION: &[&str] = &["s_cmpk_", "s_setreg_", "s_waitcnt_", "s_cbranch_i_fork"];
/// Opcodes that exchange their two operands.
const SWAPS: &[&str] = &["v_swap", "v_permlane16_swap", "v_permlane32_swap"];
const IGNORES_EXEC: &[&str] = &["v_readlane", "v_writelane", "v_nop"];
const READS_SCC: &[&str] =
    &["s_addc_", "s_subb_", "s_add_co_ci", "s_sub_co_ci", "s_cselect_", "s_cmov", "s_cbranch_scc"];
const WRITES_SCC: &[&str] = &[
    "s_add_i",
    "s_add_u",
    "s_add_co",
    "s_addc",
    "s_addk",
    "s_sub_i",
    "s_sub_u",
    "s_sub_co",
    "s_subb",
    "s_min_i",
    "s_min_u",
    "s_max_i",
    "s_max_u",
    "s_and",
    "s_or",
    "s_xor",
    "s_nand",
    "s_nor",
    "s_xnor",
    "s_not",
    "s_lshl",
    "s_lshr",
    "s_ashr",
    "s_bfe",
    "s_abs",
    "s_wqm",
    "s_bcnt",
    "s_quadmask",
    "s_cmp",
    "s_bitcmp",
    "s_alloc_vgpr",
    "s_barrier_signal_isfirst",
    "s_barrier_leave",
];
const READS_M0: &[&str] = &[
    "movrel",
    "v_swaprel",
    "s_sendmsg",
    "s_set_gpr_idx",
    "ds_append",
    "ds_consume",
    "ds_gws",
    "ds_ordered",
    "_load_lds_",
    "_store_lds_",
    "_load_block",
    "_store_block",
];

fn has_any(name: &str, patterns: &[&str]) -> bool {
    patterns.iter().any(|pattern| name.contains(pattern))
}

fn starts_with_any(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

impl Instruction {
    /// Every register whose value matters, a destination that is only partly overwritten included.
    /// Lanes that `exec` turns off do not make a destination count. Nothing if the instruction is raw.
    pub fn reads(&self) -> impl Iterator<Item = Registers> + use<> {
        self.accesses().into_iter().filter_map(|(registers, (read, _))| read.then_some(registers))
    }

    /// Every register that may change. Nothing if the instruction is raw.
    pub fn writes(&self) -> impl Iterator<Item = Registers> + use<> {
        self.accesses()
            .into_iter()
            .filter_map(|(registers, (_, written))| written.then_some(registers))
    }

    /// Each run of registers once, in the order of the text and then the implicit ones.
    fn accesses(&self) -> Vec<(Registers, Access)> {
        let mut accesses: Vec<(Registers, Access)> = Vec::new();
        if self.is_raw() {
            return accesses;
        }
        let mut add = |mut registers: Registers, (read, written): Access| {
            // A run can be encoded to reach past the last vector register.
            registers.count = registers.count.min(256 - registers.first);
            match accesses.iter_mut().find(|access| access.0 == registers) {
                Some((_, access)) => *access = (access.0 || read, access.1 || written),
                None => accesses.push((registers, (read, written))),
            }
        };
        for (opcode, form) in [self.opcode, self.partner].into_iter().zip(self.forms) {
            let (Some(opcode), Some(form)) = (opcode, form) else { break };
            for operand in &form.operands {
                if operand.kind == Kind::ImageAddress {
                    // These two hand back the ray's origin and direction, transformed.
                    let moves_ray = has_any(opcode.name, &["_bvh_dual_", "_bvh8_"]);
                    for address in self.image_addresses(operand) {
                        add(address, (true, moves_ray && address.count == 3));
                    }
                } else if let Some(registers) = self.registers(operand) {
                    let (read, written) = self.access(opcode.name, operand, registers);
                    add(registers, (read, false));
                    add(self.returned_part(operand, registers), (false, written));
                }
            }
            self.implicit(opcode.name)
                .into_iter()
                .for_each(|(registers, access)| add(registers, access));
        }
        accesses
    }

    fn lane_mask(&self, file: RegisterFile) -> Registers {
        let is_wave32 = self.wave_size == WaveSize::Wave32 && self.generation > Generation::Gfx9;
        Registers { file, first: 0, count: if is_wave32 { 1 } else { 2 } }
    }

    fn registers(&self, operand: &Operand) -> Option<Registers> {
        if !matches!(operand.kind, Kind::Code | Kind::ExportSource | Kind::ImageData) {
            return None;
        }
        match self.value(operand) {
            Value::Half { register, .. } => Some(single(RegisterFile::Vgpr, register)),
            Value::Registers(registers) => match (registers.file, registers.first) {
                (RegisterFile::Vgpr, first) if operand.has_high_half_in_field() => {
                    Some(single(RegisterFile::Vgpr, first & 127))
                }
                (RegisterFile::Other, NULL) => None,
                (RegisterFile::Other, VCCZ) => Some(self.lane_mask(RegisterFile::Vcc)),
                (RegisterFile::Other, EXECZ) => Some(self.lane_mask(RegisterFile::Exec)),
                (RegisterFile::Other, SCC) => Some(single(RegisterFile::Scc, 0)),
                _ => Some(registers),
            },
            _ => None,
        }
    }

    fn access(&self, name: &str, operand: &Operand, registers: Registers) -> Access {
        let is_read = match operand.role {
            Role::Source => {
                // A ray-tracing stack instruction moves its own stack pointer.
                let is_stack =
                    name.starts_with("ds_bvh_stack") && operand.field.mask() >> 32 & 1 == 1;
                return (true, is_stack || starts_with_any(name, SWAPS));
            }
            Role::Destination if starts_with_any(name, NO_DESTINATION) => return (true, false),
            Role::Data if !self.loads() => return (true, false),
            Role::Data if name.contains("_atomic_") => true,
            _ if self.family == Some(Family::Vinterp) => self.writes_16_bits(),
            _ if matches!(self.class(), Class::Valu | Class::Interp) => {
                let is_vector = matches!(registers.file, RegisterFile::Vgpr | RegisterFile::Agpr);
                is_vector
                    && (operand.half || has_any(name, READS_DESTINATION) || self.merges_result())
            }
            _ => has_any(name, READS_DESTINATION) || self.loads_half(name),
        };
        (is_read, true)
    }

    /// A compare-and-swap sends two values and gets one back.
    fn returned_part(&self, operand: &Operand, registers: Registers) -> Registers {
        let is_halved = operand.role == Role::Data && self.name().contains("cmpswap");
        Registers { count: registers.count.div_ceil(if is_halved { 2 } else { 1 }), ..registers }
    }

    /// Whether a load leaves half of a destination register as it was.
    fn loads_half(&self, name: &str) -> bool {
        name.contains("_d16") && !name.ends_with("_xy") && !name.ends_with("_xyzw")
    }

    /// Whether SDWA, DPP or `op_sel` lets parts or lanes of the destination keep their value.
    fn merges_result(&self) -> bool {
        let field = |low, width| Field::new(low, width).get(&self.words);
        let controls =
            if matches!(self.family, Some(Family::Vop3 | Family::Vop3p)) { 64 } else { 32 };
        match field(controls - 32, 9) {
            _ if matches!(self.family, Some(Family::VopdX | Family::Vintrp)) => false,
            // SDWA that preserves what lies outside a byte or a word.
            0xf9 if controls == 32 => field(40, 3) != 6 && field(43, 2) == 2,
            // DPP that masks rows or banks, or whose shift leaves lanes without a source or a zero.
            0xfa => {
                let is_shift =
                    matches!(field(controls + 8, 9), 0x101..=0x11f | 0x130 | 0x138 | 0x142 | 0x143);
                field(controls + 24, 8) != 0xff || is_shift && field(controls + 19, 1) == 0
            }
            _ => self.writes_16_bits(),
        }
    }

    /// From gfx10, a 16-bit result leaves the other half as it was, whether or not the text names halves.
    /// gfx9 clears it, except in the opcodes that can pick a half with `op_sel`.
    fn writes_16_bits(&self) -> bool {
        let name = self.name();
        let mut types = name.split('_').filter(|part| {
            part.len() <= 4
                && part.starts_with(['f', 'i', 'u', 'b'])
                && part.ends_with(char::is_numeric)
        });
        let is_16_bit = types.next().is_some_and(|result| result.ends_with("16"))
            && !has_any(name, &["_pk", "pack", "mfma", "wmma", "v_interp_p1"]);
        let has_op_sel = || self.operands().any(|operand| operand.field == Field::new(11, 4));
        is_16_bit && (self.generation > Generation::Gfx9 || has_op_sel())
    }

    fn implicit(&self, name: &str) -> [(Registers, Access); 4] {
        use Class::*;
        let class = self.class();
        let is_vector =
            matches!(class, Valu | Interp | Vmem | Flat | Lds | LdsParam | Gds | Bvh | Export);
        let saves_exec =
            has_any(name, &["_saveexec_", "_wrexec_", "s_subvector_", "_fork", "s_cbranch_join"]);
        let mut exec = self.lane_mask(RegisterFile::Exec);
        if saves_exec {
            exec.count = if name.ends_with("_b32") { 1 } else { 2 };
        }
        let reads_exec = saves_exec
            || name.starts_with("s_cbranch_exec")
            || is_vector && !starts_with_any(name, IGNORES_EXEC);
        let reads_vcc = starts_with_any(name, &["s_cbranch_vcc", "v_div_fmas", "v_dual_cndmask"]);
        let reads_m0 = matches!(class, LdsParam | Gds)
            || class == Interp && self.generation < Generation::Gfx11
            || class == Lds && name.contains("addtid")
            || name == "s_ttracedata"
            || has_any(name, READS_M0) && !name.starts_with("s_sendmsg_rtn")
            || self.operands().any(|operand| operand.texts == ["lds"]);
        [
            (exec, (reads_exec, saves_exec || name.starts_with("v_cmpx_"))),
            (self.lane_mask(RegisterFile::Vcc), (reads_vcc, false)),
            (
                single(RegisterFile::Scc, 0),
                (starts_with_any(name, READS_SCC), starts_with_any(name, WRITES_SCC)),
            ),
            (
                single(RegisterFile::M0, 0),
                (reads_m0, name.starts_with("s_set_gpr_idx") && !name.ends_with("off")),
            ),
        ]
    }
}

fn single(file: RegisterFile, first: u16) -> Registers {
    Registers { file, first, count: 1 }
}
