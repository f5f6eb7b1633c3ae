//! A fact about each instruction, worked out once and found again at the cost of one comparison.

use elsa::sync::FrozenMap;

use rgp_decoder::code::{FunctionId, Line, Listing, Program};

/// Only the functions that are reached cost anything. Threads share it, each with its own [`Cursor`].
pub struct PerLine<'a, T> {
    program: &'a Program,
    fact: fn(&Listing, usize) -> T,
    functions: FrozenMap<FunctionId, Vec<T>>,
}

impl<'a, T> PerLine<'a, T> {
    pub fn new(program: &'a Program, fact: fn(&Listing, usize) -> T) -> Self {
        Self { program, fact, functions: FrozenMap::new() }
    }

    pub fn cursor(&self) -> Cursor<'_, T> {
        Cursor { all: self, function: None, first: 0, facts: &[] }
    }
}

/// Remembers the function of the last line, which is nearly always that of the next.
pub struct Cursor<'a, T> {
    all: &'a PerLine<'a, T>,
    function: Option<FunctionId>,
    first: u32,
    facts: &'a [T],
}

impl<'a, T> Cursor<'a, T> {
    /// `None` for [`Line::NONE`].
    #[inline]
    pub fn get(&mut self, line: Line) -> Option<&'a T> {
        self.here(line).or_else(|| self.enter(line))
    }

    /// `None` if the line is not in the cursor's function.
    #[inline]
    pub fn here(&self, line: Line) -> Option<&'a T> {
        self.facts.get(line.raw().wrapping_sub(self.first) as usize)
    }

    /// The function of the last line that was asked for.
    pub fn function(&self) -> Option<FunctionId> {
        self.function
    }

    #[cold]
    fn enter(&mut self, line: Line) -> Option<&'a T> {
        (self.function, self.facts) = (None, &[]);
        let PerLine { program, fact, functions } = self.all;
        let (function, index) = program.resolve(line)?;
        self.facts = functions.get(&function).unwrap_or_else(|| {
            let listing = program.listing(function);
            functions
                .insert(function, (0..listing.len()).map(|index| fact(listing, index)).collect())
        });
        (self.function, self.first) = (Some(function), line.raw() - index as u32);
        self.facts.get(index)
    }
}
