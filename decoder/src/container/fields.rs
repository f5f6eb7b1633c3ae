use crate::printable;

/// The little-endian fields of a structure, at any alignment.
///
/// New versions of a structure only append fields, so one that lies past the end reads as zero.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    fn array<const N: usize>(self, at: usize) -> [u8; N] {
        self.skip(at).0.first_chunk().copied().unwrap_or([0; N])
    }

    pub fn u8(self, at: usize) -> u8 {
        u8::from_le_bytes(self.array(at))
    }

    pub fn u16(self, at: usize) -> u16 {
        u16::from_le_bytes(self.array(at))
    }

    pub fn u32(self, at: usize) -> u32 {
        u32::from_le_bytes(self.array(at))
    }

    pub fn u64(self, at: usize) -> u64 {
        u64::from_le_bytes(self.array(at))
    }

    pub fn u128(self, at: usize) -> u128 {
        u128::from_le_bytes(self.array(at))
    }

    /// A 32-bit length, count or offset. It is whatever the file says, and must not size anything.
    pub fn size(self, at: usize) -> usize {
        self.u32(at) as usize
    }

    /// A signed field in which only a positive value says anything.
    pub fn known32(self, at: usize) -> Option<u32> {
        Some(self.u32(at)).filter(|value| value.cast_signed() > 0)
    }

    pub fn known64(self, at: usize) -> Option<u64> {
        Some(self.u64(at)).filter(|value| value.cast_signed() > 0)
    }

    pub fn text(self, at: usize, len: usize) -> String {
        printable(self.skip(at).take(len).0).trim().to_owned()
    }

    pub fn skip(self, len: usize) -> Self {
        Self(self.0.get(len..).unwrap_or_default())
    }

    pub fn take(self, len: usize) -> Self {
        Self(self.0.get(..len).unwrap_or(self.0))
    }

    pub fn len(self) -> usize {
        self.0.len()
    }

    /// The whole records of an array. `stride` is not zero.
    pub fn records(self, stride: usize) -> impl ExactSizeIterator<Item = Fields<'a>> {
        self.0.chunks_exact(stride).map(Fields)
    }
}
