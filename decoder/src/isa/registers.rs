//! Runs of registers, and their names.

use std::fmt;

/// A set of registers that are numbered together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RegisterFile {
    Vgpr,
    Sgpr,
    Agpr,
    Ttmp,
    /// Register 0 is `vcc_lo` and 1 is `vcc_hi`.
    Vcc,
    /// Register 0 is `exec_lo` and 1 is `exec_hi`.
    Exec,
    Scc,
    M0,
    /// `flat_scratch`, the apertures and so on, numbered by their operand codes.
    Other,
}

/// `count` consecutive 32-bit registers. Displays as LLVM spells it: `v[4:7]`, `vcc_lo`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Registers {
    pub file: RegisterFile,
    pub first: u16,
    pub count: u16,
}

impl fmt::Display for Registers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}
