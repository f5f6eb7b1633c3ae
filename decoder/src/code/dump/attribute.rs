//! Gives each instruction of the ACO IR its source line.

use foldhash::HashMap;

use super::aco::{Ir, Location};
use super::nir;
use super::numbering::Numbering;
use super::operation::{Kind, Space};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Origin {
    pub location: Location,
    pub is_approximate: bool,
}

impl Origin {
    fn exact(location: Location) -> Self {
        Self { location, is_approximate: false }
    }

    pub fn approximate(self) -> Self {
        Self { is_approximate: true, ..self }
    }

    /// What is known of an instruction that is one of two, or both.
    pub fn either(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        if one == other { one } else { one.or(other).map(Self::approximate) }
    }
}

/// One for each instruction of `ir`. See [`Numbering::new`] for `is_interrupted`.
pub(super) fn origins(
    ir: &Ir,
    nir: &[nir::Instruction],
    is_interrupted: bool,
) -> Vec<Option<Origin>> {
    let mut origins = if ir.is_unscheduled {
        // Nothing has been scheduled yet, so each instruction is below its own comment.
        let location = |comment: usize| ir.comments[comment].location;
        ir.instructions.iter().map(|it| it.comment.and_then(location).map(Origin::exact)).collect()
    } else {
        by_value(ir, nir, &Numbering::new(nir, ir, is_interrupted))
    };
    follow_to_users(ir, &mut origins);
    origins
}

/// The instructions of one kind in one block that no temporary has paired.
#[derive(Default)]
struct Unpaired {
    aco: Vec<usize>,
    /// The comments of those in the NIR.
    nir: Vec<usize>,
}

fn by_value(ir: &Ir, nir: &[nir::Instruction], numbering: &Numbering) -> Vec<Option<Origin>> {
    let mut origins = vec![None; ir.instructions.len()];
    let mut is_paired = vec![false; nir.len()];
    let mut unpaired = HashMap::<(u32, Kind), Unpaired>::default();
    for (index, instruction) in ir.instructions.iter().enumerate() {
        let (block, kind) = (instruction.operation.block, instruction.operation.kind);
        let source = instruction.results.iter().find_map(|it| numbering.instructions.get(it));
        let mut is_own = false;
        if let Some(&source) = source.filter(|_| !is_copy(&instruction.operation.stem)) {
            // A load or a transcendental can take over the value of the instruction that used it.
            is_own = match (kind, nir[source].kind) {
                (Kind::Other | Kind::Compare, _) | (Kind::Load(_), Kind::Load(_)) => true,
                (ours, theirs) => ours == theirs,
            };
            // A compare's result becomes a lane mask in a second instruction, which gets the value.
            is_paired[source] |=
                is_own && (kind == Kind::Compare) == (nir[source].kind == Kind::Compare);
            let is_certain = numbering.is_certain[nir[source].stage];
            let location = numbering.comments[source].and_then(|it| ir.comments[it].location);
            origins[index] = location
                .map(|location| Origin { location, is_approximate: !is_own || !is_certain });
        }
        if !is_own && kind != Kind::Other {
            unpaired.entry((block, kind)).or_default().aco.push(index);
        }
    }
    for (index, instruction) in nir.iter().enumerate().filter(|(index, _)| !is_paired[*index]) {
        if let Some(comment) = numbering.comments[index]
            && let Some(group) = unpaired.get_mut(&(ir.comments[comment].block, instruction.kind))
        {
            group.nir.push(comment);
        }
    }
    for ((_, kind), group) in unpaired {
        pair_by_order(kind, group, ir, &mut origins);
    }
    origins
}

/// A copy's value may have any line: NIR shares constants, and makes vectors where it likes.
fn is_copy(stem: &str) -> bool {
    ["p_parallelcopy", "p_create_vector", "p_split_vector", "p_extract_vector"].contains(&stem)
        || stem.ends_with("phi")
}

/// Stores have no temporary, and a load of which only a part is used has one of ACO's own. But stores
/// keep their order, and ACO numbers its own temporaries in the order of the NIR.
fn pair_by_order(
    kind: Kind,
    Unpaired { mut aco, nir }: Unpaired,
    ir: &Ir,
    origins: &mut [Option<Origin>],
) {
    if !kind.is_effect() {
        aco.sort_by_key(|&index| ir.instructions[index].results.first().copied());
    }
    let location = |&comment: &usize| ir.comments[comment].location;
    let is_one_line = nir.windows(2).all(|pair| location(&pair[0]) == location(&pair[1]));
    let is_one_each = aco.len() == nir.len();
    // ACO splits and merges other loads, so their numbers can agree by chance. It also spills, and
    // lowers some operations to compares and transcendentals.
    // A load lacks its temporary if other output has broken its line.
    let are_numbered = aco.iter().all(|&index| !ir.instructions[index].results.is_empty());
    let is_order_sure = kind.is_effect() || kind == Kind::Load(Space::Image) && are_numbered;
    let may_be_acos_own = matches!(
        kind,
        Kind::Load(Space::Scratch)
            | Kind::Store(Space::Scratch)
            | Kind::Compare
            | Kind::Transcendental(_)
    );
    let is_sure = is_one_each && (is_one_line || is_order_sure);
    for (position, &index) in aco.iter().enumerate() {
        let comment = match ir.instructions[index].comment {
            _ if is_one_each => nir.get(position),
            _ if is_one_line && !may_be_acos_own => nir.first(),
            // The scheduler seldom moves a store, so the last comment of one is likely its own.
            Some(above) if kind.is_effect() => nir[..nir.partition_point(|&it| it <= above)].last(),
            _ => None,
        };
        if let Some(location) = comment.and_then(location) {
            origins[index] = Some(Origin { location, is_approximate: !is_sure });
        }
    }
}

/// What ACO or the driver made to serve an instruction gets the line of its first user that has one.
fn follow_to_users(ir: &Ir, origins: &mut [Option<Origin>]) {
    let mut wanted_by = HashMap::<u32, (usize, Origin)>::default();
    for (index, instruction) in ir.instructions.iter().enumerate().rev() {
        let users = instruction.results.iter().filter_map(|it| wanted_by.get(it));
        let first_user = users.min_by_key(|it| it.0).map(|it| it.1.approximate());
        origins[index] = origins[index].or(first_user);
        // What is done before a loop or a branch is not done for a line inside it.
        if let Some(origin) =
            origins[index].filter(|_| !instruction.operation.stem.ends_with("phi"))
        {
            wanted_by.extend(instruction.operands.iter().map(|&it| (it, (index, origin))));
        }
    }
}
