//! What a function's code is made of, whether or not it ran.

use rgp_decoder::code::{FunctionId, Program};

use crate::analysis::code::category::Category;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Composition {
    pub bytes: u32,
    /// Instructions, by `Category as usize`.
    pub by_category: [usize; Category::ALL.len()],
}

impl Composition {
    pub fn of(program: &Program, function: FunctionId) -> Self {
        let mut by_category = [0; Category::ALL.len()];
        for instruction in program.listing(function).instructions() {
            by_category[Category::of_class(instruction.class()) as usize] += 1;
        }
        Self { bytes: program.function(function).size, by_category }
    }

    pub fn instructions(&self) -> usize {
        self.by_category.iter().sum()
    }

    /// Such as `valu -20, wait +3`, with the largest change first. `None` if no count changed.
    pub fn changes_since(&self, before: &Self) -> Option<String> {
        let change =
            |index: usize| self.by_category[index] as i64 - before.by_category[index] as i64;
        let mut changes = Category::ALL.map(|category| (category, change(category as usize)));
        changes.sort_by_key(|(_, change)| -change.abs());
        let changes = changes.iter().filter(|(_, change)| *change != 0);
        let changes = changes.map(|(category, change)| format!("{} {change:+}", category.name()));
        changes.reduce(|all, more| format!("{all}, {more}"))
    }
}
