//! The counters that a driver or the Radeon Developer Panel worked out and named.
//!
//! Both containers describe them as a tree: a group lists its counters, and a counter lists the
//! components that it was made from. Several counters can share a component.

use super::counter::Sampling;
use super::{Blob, Counter, CounterKind, Unit};

/// The longest name or description that is kept, in bytes.
pub(super) const MAX_TEXT: usize = 1024;

/// What Mesa's `ac_spm.c` and the Panel's `rgp_spm_counter_handler.cpp` call the component that a
/// ratio is divided by. The files mark it in no other way.
const DENOMINATORS: [&str; 2] = ["Requests", "GPU Busy Cycles"];

pub(super) struct Group {
    pub name: String,
    /// Positions among the [`Derived`].
    pub members: Vec<usize>,
}

/// A counter or a component, as the file has it.
pub(super) struct Derived {
    pub kind: CounterKind,
    pub name: String,
    pub description: String,
    pub unit: Unit,
    /// Positions among the [`Derived`].
    pub components: Vec<usize>,
    /// One 64-bit float for each timestamp.
    pub values: Blob,
}

/// For each of `count` members, the position of the first list that has it.
pub(super) fn first_listed_by<'a>(
    count: usize,
    lists: impl Iterator<Item = &'a Vec<usize>>,
) -> Vec<Option<usize>> {
    let mut found = vec![None; count];
    for (position, list) in lists.enumerate() {
        for &member in list.iter().filter(|&&member| member < count) {
            found[member].get_or_insert(position);
        }
    }
    found
}

/// Gives each its group and its denominators. A component with no group takes its counter's.
pub(super) fn counters(groups: &[Group], all: &[Derived], sampling: &Sampling) -> Vec<Counter> {
    let group_of = first_listed_by(all.len(), groups.iter().map(|group| &group.members));
    let user_of = first_listed_by(all.len(), all.iter().map(|derived| &derived.components));
    let counter = |(position, derived): (usize, &Derived)| {
        let user = user_of[position].filter(|_| derived.kind == CounterKind::Component);
        // Components have names such as "Hits", which mean something only beside their counter's.
        let prefix = user.map(|user| format!("{}: ", all[user].name)).unwrap_or_default();
        let group = group_of[position].or(user.and_then(|user| group_of[user]));
        Counter {
            name: prefix + &derived.name,
            group: group.map(|group| groups[group].name.clone()).unwrap_or_default(),
            description: derived.description.clone(),
            kind: derived.kind,
            unit: derived.unit,
            interval_cycles: sampling.interval_cycles,
            timestamps: sampling.timestamps.clone(),
            values: derived.values.clone(),
            value_size: 8,
            denominators: denominator(derived, all).map(|component| component.values.clone()),
        }
    };
    all.iter().enumerate().map(counter).collect()
}

fn denominator<'a>(ratio: &Derived, all: &'a [Derived]) -> Option<&'a Derived> {
    let divides = |component: &&Derived| {
        DENOMINATORS.iter().any(|name| name.eq_ignore_ascii_case(&component.name))
    };
    let mut components = ratio.components.iter().filter_map(|&position| all.get(position));
    components.find(divides).filter(|_| matches!(ratio.unit, Unit::Percent | Unit::Ratio))
}
