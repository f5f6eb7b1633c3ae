//! From an address to a line of source, whether DWARF or a shader dump says so.

/// The line of source that an instruction came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct SourceLine<'a> {
    /// As the compiler saw it. It comes from the capture, so it may name any file at all.
    pub path: &'a str,
    /// From 1.
    pub line: u32,
    /// The compiler gave this instruction no line, or it is not certain which of the compiler's
    /// instructions this is. Mostly the line is that of an instruction which it serves. Never so
    /// with DWARF.
    pub is_approximate: bool,
}

#[derive(Debug, Default)]
pub(super) struct LineTable {
    pub paths: Vec<String>,
    /// By `start`. Code that the compiler ties to no line has none.
    pub ranges: Vec<Range>,
    /// There are line tables, but they cannot be decompressed.
    pub is_unreadable: bool,
}

#[derive(Debug)]
pub(super) struct Range {
    pub start: u64,
    pub end: u64,
    pub path: u32,
    pub line: u32,
    pub is_approximate: bool,
}

impl LineTable {
    pub fn new(paths: Vec<String>, ranges: Vec<Range>) -> Self {
        Self { paths, ranges, is_unreadable: false }
    }

    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    pub fn at(&self, address: u64) -> Option<SourceLine<'_>> {
        let range =
            self.ranges[..self.ranges.partition_point(|range| range.start <= address)].last()?;
        let Range { path, line, is_approximate, .. } = *range;
        let path = &self.paths[path as usize];
        (address < range.end).then_some(SourceLine { path, line, is_approximate })
    }

    pub fn touches(&self, address: u64, size: u64) -> bool {
        let before_end =
            self.ranges.partition_point(|range| range.start < address.saturating_add(size));
        self.ranges[..before_end].last().is_some_and(|range| range.end > address)
    }

    /// Keeps the ranges at whose start `other` has the same line.
    pub fn intersect(mut self, other: Self) -> Self {
        self.ranges.retain_mut(|range| {
            let Some(theirs) = other.at(range.start) else { return false };
            range.is_approximate |= theirs.is_approximate;
            (theirs.path, theirs.line) == (&self.paths[range.path as usize], range.line)
        });
        self
    }
}
