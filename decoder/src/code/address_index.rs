use super::FunctionId;

/// A trace may never show the register that holds an address's upper bits, so they are no part of a key.
const KEY_MASK: u64 = (1 << 40) - 1;

/// Finds the functions that cover an address. They overlap where a driver reused memory.
#[derive(Debug, Default)]
pub(super) struct AddressIndex {
    /// By `start`.
    spans: Vec<Span>,
}

#[derive(Debug)]
struct Span {
    start: u64,
    end: u64,
    /// The greatest `end` up to and including this span, which tells a search when to stop.
    reach: u64,
    function: FunctionId,
}

impl AddressIndex {
    /// Takes each function's address and size.
    pub fn new(functions: impl Iterator<Item = (FunctionId, u64, u32)>) -> Self {
        let span = |(function, address, size): (_, u64, u32)| {
            let start = address & KEY_MASK;
            Span { start, end: start + u64::from(size), reach: 0, function }
        };
        let mut spans: Vec<Span> = functions.map(span).collect();
        spans.sort_by_key(|span| span.start);
        let mut reach = 0;
        for span in &mut spans {
            reach = span.end.max(reach);
            span.reach = reach;
        }
        Self { spans }
    }

    /// Compares only the low 40 bits.
    pub fn covering(&self, address: u64) -> impl Iterator<Item = FunctionId> {
        let key = address & KEY_MASK;
        let before = &self.spans[..self.spans.partition_point(|span| span.start <= key)];
        let candidates = before.iter().rev().take_while(move |span| span.reach > key);
        candidates.filter(move |span| span.end > key).map(|span| span.function)
    }
}
