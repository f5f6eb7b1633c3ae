//! What is left of an instruction when addresses move and registers are renamed.

use rgp_decoder::code::Listing;
use std::cmp::Ordering;
use std::hash::{DefaultHasher, Hash, Hasher};

/// Three hashes of one instruction, each of more detail than the last. None holds a branch's target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Fingerprint {
    pub opcode: u64,
    /// With constants and modifiers, but without the numbers of registers.
    pub shape: u64,
    pub text: u64,
}

impl Fingerprint {
    pub fn of_listing(listing: &Listing) -> Vec<Self> {
        let mut text = String::new();
        (listing.instructions().iter())
            .map(|instruction| {
                text.clear();
                instruction.write_text(&mut text, Some("target"));
                Self::new(instruction.mnemonic().unwrap_or_default(), &text)
            })
            .collect()
    }

    pub fn new(mnemonic: &str, text: &str) -> Self {
        let mut shape = DefaultHasher::new();
        for word in text.split(|c: char| !c.is_ascii_alphanumeric() && !"_[:]".contains(c)) {
            let word = word.trim_start_matches('[');
            let number = word.strip_prefix(['v', 's', 'a']).filter(|number| {
                number.bytes().all(|byte| byte.is_ascii_digit() || b"[:]".contains(&byte))
            });
            word[..word.len() - number.map_or(0, str::len)].hash(&mut shape);
        }
        // A sign or an absolute value is no part of any word.
        text.matches(['-', '|']).for_each(|modifier| modifier.hash(&mut shape));
        Self { opcode: hash(mnemonic), shape: shape.finish(), text: hash(text) }
    }
}

pub(super) fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// How often a shader uses each opcode and each shape. It does not change when code is rescheduled.
#[derive(Debug)]
pub(super) struct Census {
    /// By hash.
    counts: Vec<(u64, usize)>,
    total: usize,
}

impl Census {
    pub fn of(code: &[Fingerprint]) -> Self {
        let mut hashes: Vec<_> = code.iter().flat_map(|line| [line.opcode, line.shape]).collect();
        hashes.sort_unstable();
        let counts = hashes.chunk_by(u64::eq).map(|run| (run[0], run.len())).collect();
        Self { counts, total: hashes.len() }
    }

    /// The share of both shaders' counts that they have in common, from 0 to 1.
    pub fn likeness(&self, other: &Self) -> f64 {
        let (mut ours, mut theirs, mut common) = (0, 0, 0);
        while let (Some(a), Some(b)) = (self.counts.get(ours), other.counts.get(theirs)) {
            let order = a.0.cmp(&b.0);
            common += if order == Ordering::Equal { a.1.min(b.1) } else { 0 };
            ours += usize::from(order.is_le());
            theirs += usize::from(order.is_ge());
        }
        2.0 * common as f64 / (self.total + other.total).max(1) as f64
    }
}

#[cfg(test)]
pub(super) fn parse(code: &str) -> Vec<Fingerprint> {
    let lines = code.split(';').map(str::trim).filter(|line| !line.is_empty());
    lines.map(|line| Fingerprint::new(line.split(' ').next().unwrap(), line)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same_shape(code: &str) -> bool {
        let lines = parse(code);
        lines[0].shape == lines[1].shape
    }

    #[test]
    fn a_shape_ignores_register_numbers_and_nothing_else() {
        assert!(same_shape("v_add_f32 v1, -|v2|, s3; v_add_f32 v10, -|v200|, s4"));
        assert!(same_shape("image_sample v[0:3], [v4, v9]; image_sample v[8:11], [v1, v2]"));
        assert!(!same_shape("v_add_f32 v1, v2, v3; v_add_f32 v1, -v2, v3"));
        assert!(!same_shape("v_add_f32 v1, v2, v3; v_add_f32 v1, s2, v3"));
        assert!(!same_shape("v_add_f32 v1, 1.0, v3; v_add_f32 v1, 2.0, v3"));
        assert!(!same_shape("s_waitcnt vmcnt(0); s_waitcnt vmcnt(1)"));
        assert!(!same_shape("ds_load_b32 v0, v1 offset:4; ds_load_b32 v0, v1 offset:8"));
    }

    #[test]
    fn likeness_ignores_order_and_register_numbers() {
        let likeness = |a, b| Census::of(&parse(a)).likeness(&Census::of(&parse(b)));
        assert_eq!(likeness("a v1; b v2", "b v7; a v8"), 1.0);
        assert_eq!(likeness("a 1; b v2", "a 2; b v2"), 0.75);
        assert_eq!(likeness("a v1; b v1", "c v1"), 0.0);
        assert_eq!(likeness("", ""), 0.0);
    }
}
