//! Registers, with their operand codes and their names.

use std::fmt;

use super::digits::push_decimal;

/// The code of `v0`.
pub const VGPR: u32 = 256;
/// The code of `vcc_lo`, and of `vcc` as a pair.
pub const VCC: u32 = 106;
pub(super) const NULL: u16 = 125;
pub(super) const VCCZ: u16 = 251;
pub(super) const EXECZ: u16 = 252;
pub(super) const SCC: u16 = 253;

/// The first code of each run of codes that an operand allows or forbids together. The last six stand
/// for even and odd vector registers: below `v128`, from there on, and AGPRs.
pub const CODE_GROUPS: [u32; 25] = [
    0, 102, 104, 106, 108, 124, 125, 126, 127, 128, 230, 231, 235, 239, 240, 251, 253, 254, 255,
    256, 257, 384, 385, 512, 513,
];

/// A set of registers that are numbered together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RegisterFile {
    /// The vector registers, from `v0`.
    Vgpr,
    /// The scalar registers, from `s0`.
    Sgpr,
    /// CDNA's accumulation registers, from `a0`.
    Agpr,
    /// The trap handler's scalar registers, from `ttmp0`.
    Ttmp,
    /// Register 0 is `vcc_lo` and 1 is `vcc_hi`.
    Vcc,
    /// Register 0 is `exec_lo` and 1 is `exec_hi`.
    Exec,
    /// The scalar condition code, a single bit.
    Scc,
    /// The scalar register `m0`, which some LDS, message and indexing instructions read.
    M0,
    /// `flat_scratch`, the apertures and so on, numbered by their operand codes.
    Other,
}

/// `count` consecutive 32-bit registers. Displays as LLVM spells it: `v[4:7]`, `vcc_lo`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Registers {
    /// The set that they belong to.
    pub file: RegisterFile,
    /// The number of the first within its file: 4 for `v[4:7]`.
    pub first: u16,
    /// How many there are: 4 for `v[4:7]`.
    pub count: u16,
}

impl Registers {
    pub(super) fn push_name(self, out: &mut String) {
        let Self { file, first, count } = self;
        let (name, is_pair) = match (file, first) {
            (RegisterFile::Vgpr, _) => return self.push_numbered(out, "v"),
            (RegisterFile::Sgpr, _) => return self.push_numbered(out, "s"),
            (RegisterFile::Agpr, _) => return self.push_numbered(out, "a"),
            (RegisterFile::Ttmp, _) => return self.push_numbered(out, "ttmp"),
            (RegisterFile::Vcc, _) => ("vcc", true),
            (RegisterFile::Exec, _) => ("exec", true),
            (RegisterFile::Scc, _) => ("scc", false),
            (RegisterFile::M0, _) => ("m0", false),
            (RegisterFile::Other, 102 | 103) => ("flat_scratch", true),
            (RegisterFile::Other, 104 | 105) => ("xnack_mask", true),
            (RegisterFile::Other, code) => (special_name(code).unwrap_or("?"), false),
        };
        out.push_str(name);
        if is_pair && count == 1 {
            out.push_str(if first % 2 == 0 { "_lo" } else { "_hi" });
        }
    }

    fn push_numbered(self, out: &mut String, prefix: &str) {
        let first = u32::from(self.first);
        out.push_str(prefix);
        if self.count <= 1 {
            return push_decimal(out, first);
        }
        out.push('[');
        push_decimal(out, first);
        out.push(':');
        push_decimal(out, first + u32::from(self.count) - 1);
        out.push(']');
    }
}

pub(super) fn special_name(code: u16) -> Option<&'static str> {
    Some(match code {
        NULL => "null",
        230 => "src_flat_scratch_base_lo",
        231 => "src_flat_scratch_base_hi",
        235 => "src_shared_base",
        236 => "src_shared_limit",
        237 => "src_private_base",
        238 => "src_private_limit",
        239 => "src_pops_exiting_wave_id",
        VCCZ => "src_vccz",
        EXECZ => "src_execz",
        SCC => "src_scc",
        254 => "src_lds_direct",
        _ => return None,
    })
}

impl fmt::Display for Registers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut name = String::new();
        self.push_name(&mut name);
        f.pad(&name)
    }
}
