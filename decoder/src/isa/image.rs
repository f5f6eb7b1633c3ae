//! The data and address operands of image instructions, whose lengths follow from other fields.
//!
//! Both operands have the same `texts`: a data length for each [`ImageFields::data_case`], an address
//! shape for each [`ImageFields::address_case`], and a last length and shape. A shape has a base-36
//! digit for each address field, the number of registers that start there. An empty text marks a case
//! that the opcode does not have. LLVM prints the last length and shape then, and when the
//! registers would run past `v255`, or the data starts at an odd one where `select` forbids it.

use super::class::Class;
use super::encoding::Family;
use super::field::{Field, Words};
use super::instruction::Instruction;
use super::operand::Operand;
use super::registers::{RegisterFile, Registers};
use crate::Generation;

/// The fields that decide how many registers an image instruction takes.
pub struct ImageFields {
    /// Four bits, one for each channel that is read or written.
    pub dmask: Field,
    /// Set if the data's channels have 16 bits.
    pub d16: Field,
    /// Set if a further register receives the fetch's status (texture fail enable).
    pub tfe: Field,
    /// The image's dimensionality. [`Field::NONE`] on gfx9, where the descriptor has it.
    pub dim: Field,
    /// Set if the addresses have 16 bits. [`Field::NONE`] on gfx9.
    pub a16: Field,
}

impl ImageFields {
    /// The number of values of [`Self::data_case`].
    pub const DATA_CASES: usize = 20;
    /// The number of values of [`Self::address_case`].
    pub const ADDRESS_CASES: usize = 16;

    /// Where a generation has the fields. `family` matters only on gfx12, where it moves `tfe`.
    pub fn of(generation: Generation, family: Option<Family>) -> Self {
        let (dmask, d16, tfe, dim, a16) = match generation {
            Generation::Gfx9 => (8, 63, 16, Field::NONE, Field::NONE),
            Generation::Gfx10_1 | Generation::Gfx10_3 => {
                (8, 63, 16, Field::new(3, 3), Field::bit(62))
            }
            Generation::Gfx11 | Generation::Gfx11_5 => {
                (8, 17, 53, Field::new(2, 3), Field::bit(16))
            }
            Generation::Gfx12 => {
                let tfe = if family == Some(Family::Vsample) { 3 } else { 55 };
                (22, 5, tfe, Field::new(0, 3), Field::bit(6))
            }
        };
        Self { dmask: Field::new(dmask, 4), d16: Field::bit(d16), tfe: Field::bit(tfe), dim, a16 }
    }

    /// The field of an address, counted from 0.
    pub fn address(generation: Generation, index: u8) -> Field {
        let low = match (generation, index) {
            (Generation::Gfx12, 4) => 56,
            (Generation::Gfx12, _) => 64 + 8 * index,
            (_, 0) => 32,
            _ => 56 + 8 * index,
        };
        Field::new(low, 8)
    }

    /// Four times the number of channels in `dmask`, plus twice `d16`, plus `tfe`.
    pub fn data_case(&self, words: &Words) -> usize {
        (self.dmask.get(words).count_ones() * 4 + self.d16.get(words) * 2 + self.tfe.get(words))
            as usize
    }

    /// Twice `dim`, plus `a16`.
    pub fn address_case(&self, words: &Words) -> usize {
        (self.dim.get(words) * 2 + self.a16.get(words)) as usize
    }
}

impl Instruction {
    /// With `dmask:0xe`, some gfx12 image instructions start as gfx9's `v_fma_mix` does. LLVM reads
    /// them so if their descriptor's registers do not exist, in which case no GPU can run them.
    pub(super) fn is_image_that_llvm_cuts_short(&self) -> bool {
        let descriptor = Field::new(41, 9).get(&self.words);
        self.generation == Generation::Gfx12
            && matches!(self.words[0] >> 16, 0xd3a0..=0xd3a2)
            && matches!(descriptor, 100..=107 | 120..=123 | 125..=127 | 209..=239 | 249..=254)
    }

    /// The data's length and the addresses' shape.
    fn image_shape(&self, operand: &Operand) -> (&'static str, &'static str) {
        let fields = ImageFields::of(self.generation, self.family);
        let (data, rest) = operand.texts.split_at(ImageFields::DATA_CASES);
        let (addresses, last) = rest.split_at(ImageFields::ADDRESS_CASES);
        match (data[fields.data_case(&self.words)], addresses[fields.address_case(&self.words)]) {
            ("", _) | (_, "") => (last[0], last[1]),
            (data, addresses) => {
                // Both operands decide this, so it reads the fields itself.
                let low = if self.generation == Generation::Gfx12 { 32 } else { 40 };
                let fits = |run: Registers| run.first + run.count <= 256;
                let data_fits =
                    data == last[0] || fits(self.run(Field::new(low, 8), lengths(data).sum()));
                let addresses_fit = addresses == last[1] || self.runs(addresses).all(fits);
                let is_aligned = data == "1" || !operand.select.is_set(&self.words);
                if data_fits && addresses_fit && is_aligned || self.class() == Class::Bvh {
                    (data, addresses)
                } else {
                    (last[0], last[1])
                }
            }
        }
    }

    pub(super) fn image_data_length(&self, operand: &Operand) -> u16 {
        lengths(self.image_shape(operand).0).sum()
    }

    pub(super) fn image_addresses(&self, operand: &Operand) -> impl Iterator<Item = Registers> {
        self.runs(self.image_shape(operand).1)
    }

    /// How many registers a gfx9 instruction's address takes for an image of so many dimensions.
    /// Only the image's descriptor has that number, so the text names the fewest.
    pub(super) fn gfx9_address_length(&self, dimensions: u16) -> u16 {
        const ARRAY: Field = Field::bit(14);
        const A16: Field = Field::bit(15);
        let has = |part| u16::from(self.name().split('_').any(|it| it == part));
        if has("resinfo") == 1 {
            return 1;
        }
        // An array or a cube map has two dimensions and a layer.
        let (dimensions, layers) = if ARRAY.is_set(&self.words) { (2, 1) } else { (dimensions, 0) };
        let packed = |values: u16| values.div_ceil(if A16.is_set(&self.words) { 2 } else { 1 });
        let offset_bias_and_depth = has("o") + has("b") + has("c");
        let derivatives = (has("d") + has("cd")) * 2 * packed(dimensions);
        let level = has("l") + has("cl") + has("mip");
        offset_bias_and_depth + derivatives + packed(dimensions + layers + level)
    }

    fn runs(&self, shape: &'static str) -> impl Iterator<Item = Registers> {
        let field = |index| ImageFields::address(self.generation, index);
        lengths(shape).zip(0..).map(move |(count, index)| self.run(field(index), count))
    }

    fn run(&self, field: Field, count: u16) -> Registers {
        Registers { file: RegisterFile::Vgpr, first: field.get(&self.words) as u16, count }
    }
}

fn lengths(shape: &str) -> impl Iterator<Item = u16> {
    shape.chars().filter_map(|digit| Some(digit.to_digit(36)? as u16))
}
