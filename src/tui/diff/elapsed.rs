//! The table of elapsed times: the frame, its passes, and folded under each its events.

use std::sync::Arc;

use super::Comparison;
use super::pairs::signed;
use crate::analysis::diff::{AFTER, BEFORE, Elapsed};
use crate::report::diff::event_name;
use crate::tui::table::{Branch, Cell, Column, Ink, Sheet, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    Frame,
    /// A place in the comparison's passes.
    Pass(usize),
    /// A place in its events.
    Event(usize),
    /// The heading of this many passes.
    Unchanged(usize),
}

pub struct Row {
    pub item: Item,
    branch: Branch,
}

impl Item {
    pub fn elapsed(self, comparison: &Comparison) -> Option<&Elapsed> {
        let all = &comparison.elapsed;
        match self {
            Self::Frame => Some(&all.frame),
            Self::Pass(pass) => Some(&all.passes[pass]),
            Self::Event(event) => Some(&all.events[event].0),
            Self::Unchanged(_) => None,
        }
    }

    fn name(self, comparison: &Comparison) -> Cell {
        let all = &comparison.elapsed;
        match self {
            Self::Frame => Cell::text("frame").ink(Ink::Strong),
            Self::Pass(pass) => Cell::text(all.passes[pass].label.clone().unwrap_or_default()),
            Self::Event(event) => {
                Cell::text(event_name(comparison.sessions(), &all.events[event].0))
            }
            Self::Unchanged(count) => Cell::text(format!("{count} unchanged passes")).ink(Ink::Dim),
        }
    }
}

fn rows(comparison: &Comparison) -> Vec<Row> {
    let all = &comparison.elapsed;
    let mut events = vec![Vec::new(); all.passes.len()];
    all.events.iter().enumerate().for_each(|(event, &(_, pass))| events[pass].push(event));
    let (mut folded, mut shown): (Vec<_>, Vec<_>) =
        (0..all.passes.len()).partition(|&pass| all.is_unchanged(&all.passes[pass]));
    if folded.len() == 1 {
        shown.append(&mut folded);
        shown.sort_unstable();
    }
    let mut rows = Vec::new();
    let mut push = |item, depth, descendants: usize| {
        let (end, is_leaf) = (rows.len() + 1 + descendants, matches!(item, Item::Event(_)));
        rows.push(Row { item, branch: Branch { depth, end, is_leaf } });
    };
    push(Item::Frame, 0, 0);
    for (depth, passes) in [(0, shown), (1, folded)] {
        if depth == 1 && !passes.is_empty() {
            let descendants = passes.iter().map(|&pass| 1 + events[pass].len()).sum();
            push(Item::Unchanged(passes.len()), 0, descendants);
        }
        for pass in passes {
            push(Item::Pass(pass), depth, events[pass].len());
            events[pass].iter().for_each(|&event| push(Item::Event(event), depth + 1, 0));
        }
    }
    rows
}

pub fn sheet(comparison: &Arc<Comparison>) -> Sheet<Row> {
    let of = |get: fn(&Comparison, &Elapsed) -> Cell| {
        let comparison = Arc::clone(comparison);
        move |_: &_, row: &Row| {
            row.item.elapsed(&comparison).map(|it| get(&comparison, it)).unwrap_or_default()
        }
    };
    let shared = Arc::clone(comparison);
    let columns = vec![
        Column::text("name", move |_, row: &Row| row.item.name(&shared)).at_least(24),
        Column::figure("before", of(|_, elapsed| cycles(elapsed, BEFORE))),
        Column::figure("after", of(|_, elapsed| cycles(elapsed, AFTER))),
        Column::figure("change", of(|all, it| change(all, it, it.change().map(Value::Cycles)))),
        Column::figure(
            "change_percent",
            of(|all, it| match it.edit() {
                Some(_) => Cell::blank(),
                None => change(all, it, it.share().map(Value::Share)),
            }),
        )
        .titled("%"),
        Column::text(
            "note",
            of(|_, it| Cell::text(it.note().unwrap_or_default()).ink(Ink::Warning)),
        )
        .titled(""),
    ];
    Sheet::new(&comparison.sessions[AFTER], rows(comparison), columns)
        .with_tree("name", |row| row.branch)
}

fn cycles(elapsed: &Elapsed, side: usize) -> Cell {
    elapsed.sides[side].as_ref().map_or(Cell::blank(), |work| Cell::cycles(work.cycles))
}

fn change(comparison: &Comparison, elapsed: &Elapsed, value: Option<Value>) -> Cell {
    let cell = signed(value);
    if comparison.elapsed.is_unchanged(elapsed) { cell.ink(Ink::Dim) } else { cell }
}
