//! Bytes to instructions: length, class, operands and text, for gfx9 to gfx12.
//!
//! `encoding` knows the families of each generation. All else about an opcode is data in `tables/`,
//! which `cargo xtask tables` learns from LLVM's disassembler: its name and its *forms*, each a list
//! of operands that say which bits they come from and how they print.
//!
//! Each file uses only those before it in this order:
//!
//! 1. Bits and text: `field`, `digits`.
//! 2. The instruction set: `encoding`, `class`, `constants`, `registers`, `operand`, `table`.
//! 3. One instruction: `instruction`, `image`, `value`, `counters`, `halves`, `dataflow`.
//! 4. Its text: `symbolic`, `print`.
//! 5. `decode`, which makes an instruction and checks that its operands can be printed.
//! 6. Several instructions: `constant_jump`.

mod class;
mod constant_jump;
mod constants;
mod counters;
mod dataflow;
mod decode;
mod digits;
mod encoding;
mod field;
mod halves;
mod image;
mod instruction;
mod operand;
mod print;
mod registers;
mod symbolic;
mod table;
mod value;

pub use class::{Class, Flow};
pub(crate) use constant_jump::constant_jump;
pub use counters::{Counter, Operation};
pub use dataflow::Access;
pub use decode::decode;
pub use instruction::Instruction;
pub use registers::{RegisterFile, Registers};
pub use table::mnemonics;

/// What the table generator and the test kit need. Not a stable interface.
#[cfg(feature = "testing")]
pub mod internals {
    pub use super::constants::Precision;
    pub use super::counters::waitcnt_fields;
    pub use super::encoding::{Encoding, Family, LITERAL, SDWA, SRC0, encodings};
    pub use super::field::{Field, Words};
    pub use super::image::ImageFields;
    pub use super::operand::{Format, Kind, Operand, Role, Texts};
    pub use super::print::operand_text;
    pub use super::registers::{CODE_GROUPS, VCC, VGPR};
    pub use super::table::{Form, Opcode, Table};
}
