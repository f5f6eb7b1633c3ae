//! A value for each line of the functions that waves reach.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rgp_decoder::code::{FunctionId, Line, Program};

/// Made for walks along a wave: a line in the same function as the last costs one comparison.
#[derive(Clone, Debug)]
pub struct LineMap<T> {
    functions: Vec<FunctionLines<T>>,
    /// From a function's first line to its place in `functions`.
    places: BTreeMap<Line, usize>,
    last: usize,
}

#[derive(Clone, Debug)]
struct FunctionLines<T> {
    id: FunctionId,
    first: Line,
    values: Vec<T>,
}

impl<T> FunctionLines<T> {
    fn index(&self, line: Line) -> usize {
        line.raw().wrapping_sub(self.first.raw()) as usize
    }
}

impl<T> Default for LineMap<T> {
    fn default() -> Self {
        Self { functions: Vec::new(), places: BTreeMap::new(), last: 0 }
    }
}

impl<T> LineMap<T> {
    pub fn get(&self, line: Line) -> Option<&T> {
        let function = &self.functions[*self.places.range(..=line).next_back()?.1];
        function.values.get(function.index(line))
    }

    /// Each function's values by index in its listing, in address order.
    pub fn functions(&self) -> impl Iterator<Item = (FunctionId, &[T])> {
        let functions = self.places.values().map(|&place| &self.functions[place]);
        functions.map(|function| (function.id, &function.values[..]))
    }

    /// In no order.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.functions.iter_mut().flat_map(|function| &mut function.values)
    }

    pub fn map<U: Send>(self, convert: impl Fn(T) -> U + Sync) -> LineMap<U>
    where
        T: Send,
    {
        let functions =
            self.functions.into_par_iter().map(|FunctionLines { id, first, values }| {
                FunctionLines { id, first, values: values.into_iter().map(&convert).collect() }
            });
        LineMap { functions: functions.collect(), places: self.places, last: self.last }
    }

    pub fn merge(&mut self, other: Self, merge: impl Fn(&mut T, T)) {
        for function in other.functions {
            match self.places.get(&function.first) {
                Some(&place) => {
                    let pairs = self.functions[place].values.iter_mut().zip(function.values);
                    pairs.for_each(|(value, more)| merge(value, more));
                }
                None => self.insert(function),
            }
        }
    }

    fn insert(&mut self, function: FunctionLines<T>) {
        self.last = self.functions.len();
        self.places.insert(function.first, self.last);
        self.functions.push(function);
    }
}

impl<T: Default> LineMap<T> {
    /// `None` for [`Line::NONE`].
    #[inline]
    pub fn entry(&mut self, program: &Program, line: Line) -> Option<&mut T> {
        let last = self.functions.get(self.last);
        if last.is_none_or(|function| function.index(line) >= function.values.len()) {
            self.enter(program, line)?;
        }
        let function = &mut self.functions[self.last];
        let index = function.index(line);
        function.values.get_mut(index)
    }

    #[cold]
    fn enter(&mut self, program: &Program, line: Line) -> Option<()> {
        let (id, _) = program.resolve(line)?;
        let first = program.line(id, 0);
        match self.places.get(&first) {
            Some(&place) => self.last = place,
            None => {
                let values = (0..program.listing(id).len()).map(|_| T::default()).collect();
                self.insert(FunctionLines { id, first, values });
            }
        }
        Some(())
    }
}
