//! Carries lines from the ACO IR over to the assembly.
//!
//! After the IR is printed, ACO turns pseudo-instructions into moves, adds waits, and schedules each
//! block again. So the instructions of a block are grouped by a key on both sides, and paired where a
//! group has as many in the one as in the other. What is left is grouped by the next key.

use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::aco::Ir;
use super::attribute::Origin;
use super::operation::{FIRST_VGPR, Kind, Operation, Register, VCC};

/// With a smaller share of the IR found in the assembly, the two are not of one shader.
const MIN_FOUND_PERCENT: usize = 70;
/// How many producers back an instruction's signature reaches at most.
const MAX_DEPTH: usize = 6;
/// The most producers that are kept for a value that was put together from several.
const MAX_PRODUCERS: usize = 16;

/// One for each operation of the assembly. `origins` has one for each instruction of `ir`.
pub(super) fn origins(
    assembly: &[&Operation],
    ir: &Ir,
    origins: &[Option<Origin>],
) -> Vec<Option<Origin>> {
    let aco: Vec<_> = ir.instructions.iter().map(|it| &it.operation).collect();
    let mut pairing = Pairing {
        sides: [&aco, assembly],
        is_paired: [vec![false; aco.len()], vec![false; assembly.len()]],
        from: origins,
        to: vec![None; assembly.len()],
    };
    if ir.is_unscheduled {
        pairing.by_data_flow([producers_in_ir(ir), producers_in_assembly(assembly)]);
    } else {
        pairing.by_registers();
    }
    let real = aco.iter().zip(&pairing.is_paired[0]).filter(|it| !it.0.is_pseudo());
    let (found, all) = real.fold((0, 0), |(found, all), it| (found + usize::from(*it.1), all + 1));
    if 100 * found < MIN_FOUND_PERCENT * all {
        return vec![None; assembly.len()];
    }
    pairing.fill_from_neighbours();
    pairing.to
}

/// In each pair of values, the ACO IR's comes first and the assembly's second.
struct Pairing<'a> {
    sides: [&'a [&'a Operation]; 2],
    is_paired: [Vec<bool>; 2],
    from: &'a [Option<Origin>],
    to: Vec<Option<Origin>>,
}

/// What a group of equal size on both sides proves.
#[derive(Clone, Copy, PartialEq)]
enum Proof {
    /// Its instructions cannot have changed places.
    Order,
    /// They may have, so it is paired only if they all have one line.
    Membership,
    /// Nothing, but its order is the best guess.
    Nothing,
}

impl Pairing<'_> {
    /// `key` gets a side and an index, and returns `None` for what takes no part.
    fn pair<K: Hash + Eq>(&mut self, proof: Proof, key: impl Fn(usize, usize) -> Option<K>) {
        let mut groups = HashMap::<(u32, K), [Vec<usize>; 2]>::default();
        for (side, operations) in self.sides.into_iter().enumerate() {
            for index in (0..operations.len()).filter(|&index| !self.is_paired[side][index]) {
                if let Some(key) = key(side, index) {
                    groups.entry((operations[index].block, key)).or_default()[side].push(index);
                }
            }
        }
        for [aco, assembly] in groups.into_values().filter(|it| it[0].len() == it[1].len()) {
            let is_one_line = aco.iter().all(|&index| self.from[index] == self.from[aco[0]]);
            if proof == Proof::Membership && !is_one_line {
                continue;
            }
            for (from, to) in aco.into_iter().zip(assembly) {
                (self.is_paired[0][from], self.is_paired[1][to]) = (true, true);
                let doubt =
                    |it: Origin| if proof == Proof::Nothing { it.approximate() } else { it };
                self.to[to] = self.from[from].map(doubt);
            }
        }
    }

    /// No scheduler swaps two writes of one register, or two stores.
    fn by_registers(&mut self) {
        let sides = self.sides;
        let real = |side: usize, index: usize| {
            Some(sides[side][index]).filter(|it| !it.is_pseudo() && !it.is_prefix())
        };
        let keeps_order = |it: &&Operation| !it.writes.is_empty() || it.kind.is_effect();
        let ordered = |side, index| real(side, index).filter(keeps_order);
        let result = |it: &Operation| it.writes.first().copied();
        // VCC is left out, since the assembly lists a carry among the sources.
        let reads = |it: &Operation, first: Register| {
            let mut reads: Vec<_> =
                it.reads.iter().copied().filter(|&it| it >= first && it != VCC).collect();
            reads.sort_unstable();
            reads.dedup();
            reads
        };
        let no_move = |side, index| ordered(side, index).filter(|it| !it.is_move());
        self.pair(Proof::Order, |s, i| {
            ordered(s, i).map(|it| (&it.stem, result(it), reads(it, 0)))
        });
        // The IR gives a sample or a store the SGPRs that hold EXEC as well.
        self.pair(Proof::Order, |s, i| {
            no_move(s, i).map(|it| (&it.stem, result(it), reads(it, FIRST_VGPR)))
        });
        self.pair(Proof::Order, |s, i| no_move(s, i).map(|it| (&it.stem, result(it))));
        // An instruction that the two name differently.
        self.pair(Proof::Order, |s, i| {
            no_move(s, i).map(|it| (it.stem.get(..2), it.kind, result(it), reads(it, 0)))
        });
        // A compare has no result, or has come to write EXEC.
        for proof in [Proof::Membership, Proof::Nothing] {
            self.pair(proof, |s, i| {
                real(s, i).filter(|it| !it.is_move()).map(|it| (&it.stem, reads(it, 0)))
            });
        }
        // The last instruction that a pseudo-instruction became.
        self.pair(Proof::Nothing, |s, i| result(sides[s][i]));
    }

    /// Without registers, an instruction is known by its opcode and those of its producers.
    fn by_data_flow(&mut self, producers: [Vec<Vec<usize>>; 2]) {
        let sides = self.sides;
        let takes_part = |it: &Operation| !it.is_pseudo() && !it.is_prefix() && !it.is_move();
        let hasher = FixedState::default();
        let own = |it: &Operation| hasher.hash_one((&it.stem, it.selector));
        let mut signatures = sides.map(|side| Vec::from_iter(side.iter().map(|it| own(it))));
        self.pair(Proof::Order, |s, i| {
            Some(sides[s][i]).filter(|it| it.kind.is_effect()).map(|it| it.kind)
        });
        for _ in 0..=MAX_DEPTH {
            self.pair(Proof::Membership, |s, i| takes_part(sides[s][i]).then(|| signatures[s][i]));
            signatures = [0, 1].map(|side| {
                let deeper = |(operation, producers): (&&Operation, &Vec<usize>)| {
                    let inputs = producers.iter().map(|&it| signatures[side][it]);
                    hasher.hash_one((own(operation), inputs.fold(0, u64::wrapping_add)))
                };
                sides[side].iter().zip(&producers[side]).map(deeper).collect()
            });
        }
        self.pair(Proof::Nothing, |s, i| takes_part(sides[s][i]).then(|| signatures[s][i]));
        self.pair(Proof::Nothing, |s, i| takes_part(sides[s][i]).then(|| own(sides[s][i])));
    }

    /// What the IR lacks gets the line of the instruction that it serves.
    fn fill_from_neighbours(&mut self) {
        let assembly = self.sides[1];
        let (mut wanted_by, mut next) = (HashMap::<Register, (usize, Origin)>::default(), None);
        for (index, operation) in assembly.iter().enumerate().rev() {
            if assembly.get(index + 1).is_some_and(|next| next.block != operation.block) {
                (wanted_by, next) = Default::default();
            }
            let users = operation.writes.iter().filter_map(|it| wanted_by.remove(it));
            let first_user = users.min_by_key(|it| it.0).map(|it| it.1);
            let before = index.checked_sub(1).filter(|&it| assembly[it].block == operation.block);
            let compare = before.filter(|&it| assembly[it].stem.ends_with("_cmp"));
            let served = match &*operation.stem {
                _ if operation.is_prefix() => next,
                "s_cbranch" => compare.and_then(|it| self.to[it]),
                _ => first_user,
            };
            if !self.is_paired[1][index] {
                self.to[index] = served.map(Origin::approximate);
            }
            // A sample can be preceded by a change of EXEC, with the wait for it before that.
            let is_exec_move = operation.is_move() && operation.writes.is_empty();
            next = if is_exec_move { next } else { self.to[index] };
            if let Some(origin) = self.to[index] {
                wanted_by.extend(operation.reads.iter().map(|&it| (it, (index, origin))));
            }
        }
    }
}

/// For each instruction, those of its block whose results it reads, through any copies.
fn producers_in_ir(ir: &Ir) -> Vec<Vec<usize>> {
    producers(ir.instructions.iter().map(|it| (&it.operation, &it.operands[..], &it.results[..])))
}

fn producers_in_assembly(assembly: &[&Operation]) -> Vec<Vec<usize>> {
    producers(assembly.iter().map(|&it| (it, &it.reads[..], &it.writes[..])))
}

fn producers<'a, Name: Copy + Hash + Eq + 'a>(
    instructions: impl Iterator<Item = (&'a Operation, &'a [Name], &'a [Name])>,
) -> Vec<Vec<usize>> {
    let (mut made_by, mut block) = (HashMap::<Name, Vec<usize>>::default(), 0);
    let of = |(index, (operation, reads, writes)): (usize, (&Operation, &[Name], &[Name]))| {
        if std::mem::replace(&mut block, operation.block) != operation.block {
            made_by = HashMap::default();
        }
        let mut producers: Vec<usize> =
            reads.iter().filter_map(|it| made_by.get(it)).flatten().copied().collect();
        producers.sort_unstable();
        producers.dedup();
        producers.truncate(MAX_PRODUCERS);
        let is_copy =
            operation.kind == Kind::Other && (operation.is_pseudo() || operation.is_move());
        let result = if is_copy { producers.clone() } else { vec![index] };
        made_by.extend(writes.iter().map(|&name| (name, result.clone())));
        producers
    };
    instructions.enumerate().map(of).collect()
}
