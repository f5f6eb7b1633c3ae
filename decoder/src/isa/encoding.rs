//! The encoding families of each generation: how to tell them apart, where their opcode is, and
//! how long the hardware takes them to be when nothing else is known.

use super::field::{Field, Words};
use crate::Generation;

/// Source codes that stand for a further word of the instruction.
pub const LITERAL: u32 = 0xff;
const DPP16: u32 = 0xfa;
const DPP8: u32 = 0xe9;
const DPP8_FETCH_INACTIVE: u32 = 0xea;
/// The code in [`SRC0`] that says that an SDWA word follows, on gfx9 and gfx10.
pub const SDWA: u32 = 0xf9;

/// An encoding family, by the name that AMD's instruction set manuals give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    /// Scalar ALU, with one source.
    Sop1,
    /// Scalar ALU, with two sources.
    Sop2,
    /// Scalar compares, which write SCC.
    Sopc,
    /// Scalar instructions with a register and a 16-bit constant.
    Sopk,
    /// Program control with a 16-bit constant: branches, waits, messages and so on.
    Sopp,
    /// Scalar memory.
    Smem,
    /// Vector ALU in one word, with one source.
    Vop1,
    /// Vector ALU in one word, with two sources.
    Vop2,
    /// Vector compares in one word.
    Vopc,
    /// Vector ALU in two words, with up to three sources and with modifiers.
    Vop3,
    /// Packed, mixed-precision, dot-product and matrix arithmetic.
    Vop3p,
    /// gfx950's `v_mfma_scale_*`: a VOP3P with another in front that holds the scales.
    Vop3px2,
    /// The first half of a VOPD pair, and the pair as a whole.
    VopdX,
    /// The second half of a VOPD pair, from gfx11.
    VopdY,
    /// Interpolation on gfx9 and gfx10, which reads its parameters from LDS.
    Vintrp,
    /// Interpolation from gfx11, which takes its parameters in VGPRs.
    Vinterp,
    /// Parameter loads and direct loads from LDS, from gfx11.
    Ldsdir,
    /// The data shares, LDS and GDS.
    Ds,
    /// `flat_*`: by an address that can be in memory or in LDS.
    Flat,
    /// `global_*`: by an address in global memory.
    Global,
    /// `scratch_*`: by an offset into the lane's private memory.
    Scratch,
    /// On gfx12 also the typed buffer instructions.
    Mubuf,
    /// Typed buffer instructions, `tbuffer_*`, before gfx12.
    Mtbuf,
    /// Image instructions. On gfx12, only those that are not [`Family::Vsample`].
    Mimg,
    /// gfx12's image instructions that take a sampler.
    Vsample,
    /// Exports. The family has no opcode field.
    Exp,
}

impl Family {
    pub(super) const COUNT: usize = Self::Exp as usize + 1;
}

/// A field whose listed values each give an opcode another form.
pub type Selector = (Field, &'static [u32]);

/// One family as one generation encodes it.
#[derive(Clone, Copy, Debug)]
pub struct Encoding {
    /// The family that it encodes.
    pub family: Family,
    /// The family's first words are those with `word & mask == prefix`.
    pub prefix: u32,
    /// The bits of the first word that identify the family.
    pub mask: u32,
    /// Where the opcode's number is. [`Field::NONE`] for exports.
    pub opcode: Field,
    /// The fields that choose among an opcode's forms: see [`Encoding::variant`].
    pub selectors: &'static [Selector],
    /// Without literal, DPP, SDWA or further addresses.
    pub words: u8,
    /// The fields in which [`LITERAL`] adds a word.
    pub sources: &'static [Field],
    /// The number of further words of image addresses.
    pub address_words: Field,
}

const fn bits(low: u8, width: u8) -> Field {
    Field::new(low, width)
}

/// A family that the top `length` bits of the first word identify.
const fn family(family: Family, prefix: u32, length: u32, opcode: Field, words: u8) -> Encoding {
    let mask = !(u32::MAX >> length);
    let address_words = Field::NONE;
    Encoding { family, prefix, mask, opcode, selectors: &[], words, sources: &[], address_words }
}

impl Encoding {
    const fn sources(mut self, sources: &'static [Field]) -> Self {
        self.sources = sources;
        self
    }

    const fn forms(mut self, selectors: &'static [Selector]) -> Self {
        self.selectors = selectors;
        self
    }

    const fn addresses(mut self, selector: &'static [Selector; 1]) -> Self {
        self.address_words = selector[0].0;
        self.forms(selector)
    }

    /// Flat, scratch and global share a prefix before gfx12, and differ in two bits from `low`.
    const fn segment(mut self, family: Family, low: u32, segment: u32) -> Self {
        self.family = family;
        self.mask |= 3 << low;
        self.prefix |= segment << low;
        self
    }

    /// Whether the words have this family's prefix. Several families can match, and the first in
    /// [`encodings`] holds.
    pub fn matches(&self, words: &Words) -> bool {
        words[0] & self.mask == self.prefix && (self.family != Vop3px2 || takes_scales(words[2]))
    }

    /// Which of its opcode's forms an instruction has. The first selector counts fastest.
    pub fn variant(&self, words: &Words) -> usize {
        self.selectors.iter().rev().fold(0, |variant, (field, values)| {
            let value = field.get(words);
            let choice = values.iter().position(|&listed| listed == value);
            variant * (values.len() + 1) + choice.map_or(0, |index| index + 1)
        })
    }

    /// The variants to try, best first, if an opcode lacks the instruction's own. A selector that the
    /// opcode does not use is ignored, unless it calls for a further word.
    pub(super) fn fallbacks(&self, words: &Words) -> impl Iterator<Item = usize> + use<> {
        let variant = self.variant(words);
        let is_binding = self.has_lane_controls(words) || self.address_words.is_set(words);
        let selectors = if is_binding { &[] } else { self.selectors };
        let counts = selectors.iter().rev().map(|(_, values)| values.len() + 1);
        let mut stride: usize = counts.clone().product();
        counts.map(move |count| {
            stride /= count;
            variant % stride
        })
    }

    /// The first words of an opcode in each variant, with every other field zero.
    #[cfg(feature = "testing")]
    pub fn variants(&self, opcode: u32) -> Vec<Words> {
        let mut plain = Words::default();
        plain[0] = self.prefix;
        if self.family == Vop3px2 {
            plain[2] = 0xd380_0000 | TAKES_SCALES << 11;
        }
        self.opcode.set(&mut plain, opcode);
        let mut variants = vec![plain];
        for (field, values) in self.selectors {
            let earlier = variants.clone();
            for &value in *values {
                variants.extend(earlier.iter().copied().map(|mut words| {
                    field.set(&mut words, value);
                    words
                }));
            }
        }
        variants
    }

    /// The length in words by the family's rules alone.
    pub fn length(&self, words: &Words) -> usize {
        let has_literal = self.sources.iter().any(|source| source.get(words) == LITERAL);
        let has_controls = self.has_lane_controls(words);
        usize::from(self.words)
            + usize::from(has_literal || has_controls)
            + self.address_words.get(words) as usize
    }

    /// Whether a DPP or SDWA word follows.
    pub(super) fn has_lane_controls(&self, words: &Words) -> bool {
        matches!(self.family, Vop1 | Vop2 | Vopc | Vop3 | Vop3p) && self.variant(words) != 0
    }
}

/// The value of a matrix instruction's `abid` field that makes it use the scales in front of it.
const TAKES_SCALES: u32 = 1;

/// Whether a word starts a `v_mfma_f32_*_f8f6f4` that is the second half of a `v_mfma_scale_*`.
fn takes_scales(word: u32) -> bool {
    matches!(word >> 16, 0xd3ad | 0xd3ae) && word >> 11 & 15 == TAKES_SCALES
}

/// The encodings of a generation. Where prefixes overlap, the earlier one holds.
pub fn encodings(generation: Generation) -> &'static [Encoding] {
    match generation {
        Generation::Gfx9 => GFX9,
        Generation::Gfx10_1 | Generation::Gfx10_3 => GFX10,
        Generation::Gfx11 | Generation::Gfx11_5 => GFX11,
        Generation::Gfx12 => GFX12,
    }
}

use Family::*;

const SET: &[u32] = &[1];
/// The first source of a VOP1, VOP2, VOPC or VOPD instruction, as an operand code.
pub const SRC0: Field = bits(0, 9);
const VOP3_SOURCES: &[Field] = &[bits(32, 9), bits(41, 9), bits(50, 9)];

const SOPP: Encoding = family(Sopp, 0xbf80_0000, 9, bits(16, 7), 1);
const SOPC: Encoding = family(Sopc, 0xbf00_0000, 9, bits(16, 7), 1).sources(SOP2.sources);
const SOP1: Encoding = family(Sop1, 0xbe80_0000, 9, bits(8, 8), 1).sources(&[bits(0, 8)]);
const SOPK: Encoding = family(Sopk, 0xb000_0000, 4, bits(23, 5), 1);
const SOP2: Encoding =
    family(Sop2, 0x8000_0000, 2, bits(23, 7), 1).sources(&[bits(0, 8), bits(8, 8)]);
const VOP1: Encoding = family(Vop1, 0x7e00_0000, 7, bits(9, 8), 1).sources(&[SRC0]);
const VOPC: Encoding = family(Vopc, 0x7c00_0000, 7, bits(17, 8), 1).sources(&[SRC0]);
const VOP2: Encoding = family(Vop2, 0, 1, bits(25, 6), 1).sources(&[SRC0]);
const FLAT: Encoding = family(Flat, 0xdc00_0000, 6, bits(18, 7), 2);

const GFX9_VOP: &[Selector] = &[(SRC0, &[DPP16, SDWA])];
/// No scalar address; `glc`, which makes an atomic return; `lds`, which is `sve` from gfx940.
const GFX9_FLAT: &[Selector] = &[(bits(48, 7), &[0x7f]), (bits(16, 1), SET), (bits(13, 1), SET)];
/// `offen` and `idxen`; `lds`; `tfe`, which is `acc` from gfx90a.
const GFX9_BUFFER: &[Selector] =
    &[(bits(12, 2), &[1, 2, 3]), (bits(16, 1), SET), (bits(55, 1), SET)];

const GFX9: &[Encoding] = &[
    VOP1.forms(GFX9_VOP),
    VOPC.forms(GFX9_VOP),
    VOP2.forms(GFX9_VOP),
    SOPP,
    SOPC,
    SOP1,
    SOPK,
    SOP2,
    // `soe` and `imm`: a register offset, an immediate one, or both.
    family(Smem, 0xc000_0000, 6, bits(18, 8), 2).forms(&[(bits(14, 1).and(17, 1), &[1, 2, 3])]),
    family(Exp, 0xc400_0000, 6, Field::NONE, 2),
    family(Vop3px2, 0xd3ac_0000, 16, bits(80, 7), 4),
    family(Vop3p, 0xd380_0000, 9, bits(16, 7), 2),
    family(Vop3, 0xd000_0000, 6, bits(16, 10), 2),
    family(Vintrp, 0xd400_0000, 6, bits(16, 2), 1),
    family(Ds, 0xd800_0000, 6, bits(17, 8), 2),
    FLAT.segment(Scratch, 14, 1).forms(GFX9_FLAT),
    FLAT.segment(Global, 14, 2).forms(GFX9_FLAT),
    FLAT.forms(&[(bits(16, 1), SET)]),
    family(Mubuf, 0xe000_0000, 6, bits(18, 7), 2).forms(GFX9_BUFFER),
    family(Mtbuf, 0xe800_0000, 6, bits(15, 4), 2).forms(&[(bits(12, 2), &[1, 2, 3])]),
    family(Mimg, 0xf000_0000, 6, bits(18, 7).and(0, 1), 2),
];

const GFX10_VOP: &[Selector] = &[(SRC0, &[DPP16, DPP8, DPP8_FETCH_INACTIVE, SDWA])];
/// No scalar address, or no address at all; `glc`; `lds`.
const GFX10_FLAT: &[Selector] =
    &[(bits(48, 7), &[0x7d, 0x7f]), (bits(16, 1), SET), (bits(13, 1), SET)];
const GFX10_SMEM: Encoding = family(Smem, 0xf400_0000, 6, bits(18, 8), 2);
const GFX10_VOP3: Encoding = family(Vop3, 0xd400_0000, 6, bits(16, 10), 2).sources(VOP3_SOURCES);
const GFX10_DS: Encoding = family(Ds, 0xd800_0000, 6, bits(18, 8), 2);
const GFX10_EXP: Encoding = family(Exp, 0xf800_0000, 6, Field::NONE, 2);

const GFX10: &[Encoding] = &[
    VOP1.forms(GFX10_VOP),
    VOPC.forms(GFX10_VOP),
    VOP2.forms(GFX10_VOP),
    SOPP,
    SOPC,
    SOP1,
    SOPK,
    SOP2,
    GFX10_VOP3,
    GFX10_SMEM.forms(&[(bits(57, 7), &[0x7d])]),
    family(Vop3p, 0xcc00_0000, 6, bits(16, 7), 2).sources(VOP3_SOURCES),
    family(Vintrp, 0xc800_0000, 6, bits(16, 2), 1),
    GFX10_DS,
    FLAT.segment(Scratch, 14, 1).forms(GFX10_FLAT),
    FLAT.segment(Global, 14, 2).forms(GFX10_FLAT),
    FLAT.forms(&[(bits(16, 1), SET)]),
    family(Mubuf, 0xe000_0000, 6, bits(18, 8), 2).forms(GFX9_BUFFER),
    family(Mtbuf, 0xe800_0000, 6, bits(16, 3).and(53, 1), 2).forms(&[(bits(12, 2), &[1, 2, 3])]),
    family(Mimg, 0xf000_0000, 6, bits(18, 7).and(0, 1), 2).addresses(&[(bits(1, 2), &[1, 2, 3])]),
    GFX10_EXP,
];

const DPP: &[u32] = &[DPP16, DPP8, DPP8_FETCH_INACTIVE];
const GFX11_VOP: &[Selector] = &[(SRC0, DPP)];
const GFX11_VOP3: Encoding = GFX10_VOP3.forms(&[(bits(32, 9), DPP)]);
const GFX11_VOP3P: Encoding =
    family(Vop3p, 0xcc00_0000, 8, bits(16, 7), 2).sources(VOP3_SOURCES).forms(GFX11_VOP3.selectors);
const VOPD_X: Encoding =
    family(VopdX, 0xc800_0000, 6, bits(22, 4), 2).sources(&[SRC0, bits(32, 9)]);
const VOPD_Y: Encoding = Encoding { family: VopdY, opcode: bits(17, 5), ..VOPD_X };
const VINTERP: Encoding = family(Vinterp, 0xcd00_0000, 8, bits(16, 7), 2);
const LDSDIR: Encoding = family(Ldsdir, 0xce00_0000, 8, bits(20, 2), 1);
const GFX11_SMEM: Encoding = GFX10_SMEM.forms(&[(bits(57, 7), &[0x7c])]);
/// No scalar address; `glc`; `sve`, which gives scratch a vector address.
const GFX11_FLAT: &[Selector] = &[(bits(48, 7), &[0x7c]), (bits(14, 1), SET), (bits(55, 1), SET)];
/// `offen` and `idxen`; `tfe`.
const GFX11_BUFFER: &[Selector] = &[(bits(54, 2), &[1, 2, 3]), (bits(53, 1), SET)];

const GFX11: &[Encoding] = &[
    VOP1.forms(GFX11_VOP),
    VOPC.forms(GFX11_VOP),
    VOP2.forms(GFX11_VOP),
    SOPP,
    SOPC,
    SOP1,
    SOPK,
    SOP2,
    GFX11_VOP3,
    GFX11_VOP3P,
    VOPD_X,
    VOPD_Y,
    GFX11_SMEM,
    VINTERP,
    LDSDIR,
    GFX10_DS,
    FLAT.segment(Scratch, 16, 1).forms(GFX11_FLAT),
    FLAT.segment(Global, 16, 2).forms(GFX11_FLAT),
    FLAT.forms(&[(bits(14, 1), SET)]),
    family(Mubuf, 0xe000_0000, 6, bits(18, 8), 2).forms(GFX11_BUFFER),
    family(Mtbuf, 0xe800_0000, 6, bits(15, 4), 2).forms(GFX11_BUFFER),
    family(Mimg, 0xf000_0000, 6, bits(18, 8), 2).addresses(&[(bits(0, 1), SET)]),
    GFX10_EXP,
];

/// No scalar address; the bit of `th` that makes an atomic return; `sve`.
const GFX12_FLAT: &[Selector] = &[(bits(0, 7), &[0x7c]), (bits(52, 1), SET), (bits(49, 1), SET)];
/// `offen` and `idxen`; `tfe`.
const GFX12_BUFFER: &[Selector] = &[(bits(62, 2), &[1, 2, 3]), (bits(22, 1), SET)];

const GFX12: &[Encoding] = &[
    VOP1.forms(GFX11_VOP),
    VOPC.forms(GFX11_VOP),
    VOP2.forms(GFX11_VOP),
    SOPP,
    SOPC,
    SOP1,
    SOPK,
    SOP2,
    GFX11_VOP3,
    GFX11_VOP3P,
    VOPD_X,
    VOPD_Y,
    Encoding { opcode: bits(13, 6), ..GFX11_SMEM },
    VINTERP,
    LDSDIR,
    GFX10_DS,
    family(Scratch, 0xed00_0000, 8, bits(14, 8), 3).forms(GFX12_FLAT),
    family(Global, 0xee00_0000, 8, bits(14, 8), 3).forms(GFX12_FLAT),
    family(Flat, 0xec00_0000, 6, bits(14, 8), 3).forms(&[(bits(52, 1), SET)]),
    family(Mubuf, 0xc400_0000, 6, bits(14, 8), 3).forms(GFX12_BUFFER),
    family(Mimg, 0xd000_0000, 6, bits(14, 8), 3),
    family(Vsample, 0xe400_0000, 6, bits(14, 8), 3),
    GFX10_EXP,
];
