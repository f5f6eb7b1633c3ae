//! The registers that an instruction reads and writes, named in its text or not.
//!
//! The tables say which operands are sources and destinations. What the text does not show is here,
//! by opcode name: `exec`, `vcc`, `scc` and `m0`, and destinations that are sources too.

use super::class::Class;
use super::encoding::Family;
use super::halves::{BOTH, Halves, NEITHER, has_any};
use super::instruction::Instruction;
use super::operand::{Kind, Operand, Role};
use super::registers::{EXECZ, NULL, RegisterFile, Registers, SCC, VCCZ};
use super::value::Value;
use crate::{Generation, WaveSize};

/// What an instruction does to a run of registers. Pairs are for the low and the high 16 bits of
/// each register, which differ only for VGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// The run.
    pub registers: Registers,
    /// The halves that the instruction computes with. One that it merely keeps is not among them.
    pub read: [bool; 2],
    /// Whether any bit of any lane may change.
    pub is_written: bool,
    /// The halves whose old value is lost in every active lane.
    pub overwritten: [bool; 2],
    /// False for an address that a gfx9 image instruction reads only if the image is a volume.
    pub is_certain: bool,
}

impl Access {
    fn reading(registers: Registers, read: Halves) -> Self {
        Self { registers, read, is_written: false, overwritten: NEITHER, is_certain: true }
    }

    fn writing(registers: Registers, overwritten: Halves) -> Self {
        Self { is_written: true, overwritten, ..Self::reading(registers, NEITHER) }
    }
}

/// Opcodes that compute with their destination, or may leave it as it was. A pattern matches
/// anywhere in a name.
const READS_DESTINATION: &[&str] = &[
    "mac_",
    "_dot2c_",
    "_dot4c_",
    "_dot8c_",
    "_dot2acc_",
    "v_interp_p2_f32",
    "s_addk_",
    "s_mulk_",
    "s_cmov",
    "s_bitset",
    "s_subvector_",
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

fn starts_with_any(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

impl Instruction {
    /// Every register whose value matters, a destination that is only partly overwritten included.
    /// Lanes that `exec` turns off do not make a destination count. Nothing if the instruction is raw.
    pub fn reads(&self) -> impl Iterator<Item = Registers> + use<> {
        let matters = |it: &Access| it.read != NEITHER || it.is_written && it.overwritten != BOTH;
        self.accesses().filter(move |it| it.is_certain && matters(it)).map(|it| it.registers)
    }

    /// Every register that may change. Nothing if the instruction is raw.
    pub fn writes(&self) -> impl Iterator<Item = Registers> + use<> {
        self.accesses().filter(|access| access.is_written).map(|access| access.registers)
    }

    /// [`reads`](Self::reads) and [`writes`](Self::writes) by halves of registers. Each run comes
    /// once, in the order of the text and then the implicit ones.
    pub fn accesses(&self) -> impl Iterator<Item = Access> + use<> {
        let mut accesses: Vec<Access> = Vec::new();
        let mut add = |mut new: Access| {
            // A run can be encoded to reach past the last vector register.
            let Registers { first, count, .. } = &mut new.registers;
            *count = (*count).min(256_u16.saturating_sub(*first));
            let either = |a: Halves, b: Halves| [a[0] || b[0], a[1] || b[1]];
            match accesses.iter_mut().find(|old| old.registers == new.registers) {
                Some(old) => {
                    old.read = either(old.read, new.read);
                    old.overwritten = either(old.overwritten, new.overwritten);
                    old.is_written |= new.is_written;
                    old.is_certain |= new.is_certain;
                }
                None if new.registers.count == 0 => {}
                None => accesses.push(new),
            }
        };
        for (opcode, form) in [self.opcode, self.partner].into_iter().zip(self.forms) {
            let (Some(opcode), Some(form)) = (opcode, form) else { break };
            for operand in &form.operands {
                if operand.kind == Kind::ImageAddress {
                    self.address_accesses(operand, &mut add);
                } else if let Some(registers) = self.registers(operand) {
                    let (read, written) =
                        self.access(opcode.name, &form.operands, operand, registers);
                    add(Access::reading(registers, read));
                    let returned = self.returned_part(operand, registers);
                    written.into_iter().for_each(|it| add(Access::writing(returned, it)));
                }
            }
            for (registers, (is_read, is_written)) in self.implicit(opcode.name) {
                let (read, overwritten) = ([is_read; 2], [is_written; 2]);
                add(Access { is_written, overwritten, ..Access::reading(registers, read) });
            }
        }
        accesses.into_iter().filter(|access| access.is_written || access.read != NEITHER)
    }

    fn address_accesses(&self, operand: &Operand, add: &mut impl FnMut(Access)) {
        // These two hand back the ray's origin and direction, transformed.
        let moves_ray = has_any(self.name(), &["_bvh_dual_", "_bvh8_"]);
        for run in self.image_addresses(operand) {
            if self.generation == Generation::Gfx9 {
                let [flat, volume] = [2, 3].map(|dimensions| self.gfx9_address_length(dimensions));
                add(Access::reading(Registers { count: flat, ..run }, BOTH));
                let more = Registers { first: run.first + flat, count: volume - flat, ..run };
                return add(Access { is_certain: false, ..Access::reading(more, BOTH) });
            }
            add(Access::reading(run, BOTH));
            if moves_ray && run.count == 3 {
                add(Access::writing(run, BOTH));
            }
        }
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

    /// The halves that are read, and those that are overwritten if the operand is written at all.
    fn access(
        &self,
        name: &str,
        operands: &[&Operand],
        operand: &Operand,
        registers: Registers,
    ) -> (Halves, Option<Halves>) {
        let is_vector = matches!(registers.file, RegisterFile::Vgpr | RegisterFile::Agpr);
        let is_half_sized = is_vector && registers.count == 1;
        let read = || if is_half_sized { self.read_halves(name, operands, operand) } else { BOTH };
        let written = || if is_vector { self.overwritten_halves(name, operand) } else { BOTH };
        match operand.role {
            Role::Source => {
                // A ray-tracing stack instruction moves its own stack pointer.
                let is_stack =
                    name.starts_with("ds_bvh_stack") && operand.field.mask() >> 32 & 1 == 1;
                let read = read();
                (read, (is_stack || starts_with_any(name, SWAPS)).then_some(read))
            }
            Role::Destination if starts_with_any(name, NO_DESTINATION) => (BOTH, None),
            Role::Data if !self.loads() => (read(), None),
            Role::Data if name.contains("_atomic_") => (BOTH, Some(BOTH)),
            _ => {
                let written = written();
                let accumulates = (has_any(name, READS_DESTINATION)
                    || starts_with_any(name, SWAPS))
                    && self.family != Some(Family::Vinterp);
                let read = match written {
                    _ if !accumulates => NEITHER,
                    NEITHER => BOTH,
                    // gfx9's `v_mac_f16` clears the high half.
                    _ if name == "v_mac_f16" => [true, false],
                    _ => written,
                };
                (read, Some(written))
            }
        }
    }

    /// A compare-and-swap sends two values and gets one back.
    fn returned_part(&self, operand: &Operand, registers: Registers) -> Registers {
        let is_halved = operand.role == Role::Data && self.name().contains("cmpswap");
        Registers { count: registers.count.div_ceil(if is_halved { 2 } else { 1 }), ..registers }
    }

    /// Each with whether it is read and whether it is written.
    fn implicit(&self, name: &str) -> [(Registers, (bool, bool)); 4] {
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
