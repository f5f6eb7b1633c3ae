//! Bit fields of an instruction.

/// The longest instruction: a gfx10 image instruction with three words of addresses.
pub const MAX_WORDS: usize = 5;

/// An instruction's words, padded with zeros.
pub type Words = [u32; MAX_WORDS];

/// Up to two runs of bits, joined with the first as the low part. Bits are numbered from the first
/// word's lowest, and no run crosses a word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Field {
    /// (lowest bit, width)
    runs: [(u8, u8); 2],
    /// For a register number that is stored without its low bits.
    shift: u8,
    /// Bits of the value that are inverted.
    flip: u16,
}

impl Field {
    /// No bits: always reads as 0.
    pub const NONE: Self = Self::new(0, 0);

    /// One run of `width` bits, from bit `low` upwards.
    pub const fn new(low: u8, width: u8) -> Self {
        Self { runs: [(low, width), (0, 0)], shift: 0, flip: 0 }
    }

    /// The single bit with this number.
    pub const fn bit(bit: u8) -> Self {
        Self::new(bit, 1)
    }

    /// Adds a second run above the first.
    pub const fn and(mut self, low: u8, width: u8) -> Self {
        self.runs[1] = (low, width);
        self
    }

    /// Inverts these bits of the value. On [`Field::NONE`] it makes a constant.
    #[cfg(feature = "testing")]
    pub const fn flipped(mut self, flip: u16) -> Self {
        self.flip ^= flip;
        self
    }

    /// The bits in both runs together.
    pub const fn width(self) -> u8 {
        self.runs[0].1 + self.runs[1].1
    }

    /// Its value in these words, with its shift and its inverted bits applied.
    #[inline]
    pub fn get(self, words: &Words) -> u32 {
        // Most of an operand's fields are absent.
        if self.runs[0].1 == 0 {
            return self.flip.into();
        }
        let run = |(low, width): (u8, u8)| {
            u64::from(words[usize::from(low / 32)] >> (low % 32)) & ((1 << width) - 1)
        };
        let joined = run(self.runs[0]) | run(self.runs[1]) << self.runs[0].1;
        (joined << self.shift) as u32 ^ u32::from(self.flip)
    }

    /// Whether its value in these words is other than 0.
    #[inline]
    pub fn is_set(self, words: &Words) -> bool {
        self.get(words) != 0
    }

    /// Stores as much of `value` as fits.
    #[cfg(feature = "testing")]
    pub fn set(self, words: &mut Words, value: u32) {
        let mut value = u64::from((value ^ u32::from(self.flip)) >> self.shift);
        for (low, width) in self.runs {
            let mask = (1u64 << width) - 1;
            let word = &mut words[usize::from(low / 32)];
            *word &= !((mask as u32) << (low % 32));
            *word |= ((value & mask) as u32) << (low % 32);
            value >>= width;
        }
    }

    /// The bits that the field covers in the first four words.
    pub fn mask(self) -> u128 {
        self.runs.iter().map(|&(low, width)| ((1u128 << width) - 1) << low).sum()
    }

    /// Whether `other` has bits, and all are this field's too.
    pub(super) fn contains(self, other: Self) -> bool {
        other.width() > 0 && other.mask() & !self.mask() == 0
    }

    /// Reads `LOW:WIDTH[+LOW:WIDTH][<SHIFT][^FLIP]`, as the tables spell a field.
    pub fn parse(text: &str) -> Option<Self> {
        let run = |text: &str| {
            let (low, width) = text.split_once(':')?;
            Some((low.parse().ok()?, width.parse().ok()?))
        };
        let (text, flip) = text.split_once('^').unwrap_or((text, "0"));
        let (text, shift) = text.split_once('<').unwrap_or((text, "0"));
        let (first, second) = text.split_once('+').unwrap_or((text, "0:0"));
        let runs = [run(first)?, run(second)?];
        Some(Self { runs, shift: shift.parse().ok()?, flip: flip.parse().ok()? })
    }
}

#[cfg(feature = "testing")]
impl std::fmt::Display for Field {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [first, second] = self.runs;
        write!(f, "{}:{}", first.0, first.1)?;
        if second.1 != 0 {
            write!(f, "+{}:{}", second.0, second.1)?;
        }
        if self.shift != 0 {
            write!(f, "<{}", self.shift)?;
        }
        if self.flip != 0 {
            write!(f, "^{}", self.flip)?;
        }
        Ok(())
    }
}
