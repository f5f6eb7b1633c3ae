//! Aligns a wave with code that it does not quite fit, at the fewest missing and surplus tokens.
//!
//! This is a shortest-path search. A node is a step of the code at some record. Its edges are the
//! moves that the rules allow, which cost little, and the repairs:
//!
//! ```text
//! missing    on to the next step, at the same record
//! surplus    on to the next record, at the same step
//! replaced   on to both, although the step cannot emit the token
//! ```
//!
//! The search goes record by record, and keeps only the nodes that cost little more than the best.
//! So it follows loops and branches as the walk does, in time that grows with the records alone.

use super::emissions::{Role, Silence};
use super::path::{Fit, Start};
use super::steps::{Position, Step};
use super::tokens::WaveTokens;
use super::walk::{Leg, Note, Reading, Stop, Walker};
use crate::Emission;
use crate::code::Line;
use crate::isa::Class;
use crate::sqtt::kinds::pseudo;
use crate::trace::{RepairKind, Token};

/// A wave may need one repair for this many records. Code that needs more is taken to be wrong code.
const RECORDS_PER_REPAIR: usize = 16;
/// Repairs may bunch, but the search gives up once they are this far ahead of twice that rate.
const HEAD_START: u32 = 6;
/// The cost of a reading that the rules allow, but not as the likeliest.
const UNLIKELY: u32 = 1;
/// The cost of a missing or a surplus token.
const REPAIR: u32 = 8;
/// A replaced token costs more than either, and less than both.
const REPLACEMENT: u32 = 12;
/// Nodes that cost this much more than the best at their record are dropped.
const BEAM: u32 = 4 * REPAIR + REPAIR / 2;
/// The most nodes that are kept at one record.
const MAX_WIDTH: usize = 96;
/// After this many records, the search settles on its best path at the next branch, to save memory.
const SETTLE_AFTER: usize = 1 << 10;

/// How much a repair counts towards a wave's limit: a replaced token is one missing and one surplus.
pub(super) fn weight(reading: Reading) -> u32 {
    match reading {
        Reading::Took | Reading::Silent => 0,
        Reading::Repaired(RepairKind::Replaced) => 2,
        Reading::Repaired(_) => 1,
    }
}

#[derive(Clone, Copy)]
struct Node<'a> {
    /// `None` once the leg's last instruction has run.
    position: Option<Position<'a>>,
    cost: u32,
    /// The summed [`weight`] of the wave's repairs so far.
    repairs: u32,
}

struct Edge {
    from: usize,
    to: usize,
    /// Of the path through it, at `to`.
    cost: u32,
    note: Note,
}

/// The part of the search since it last settled. Node 0 is where that part began.
#[derive(Default)]
struct Graph<'a> {
    nodes: Vec<Node<'a>>,
    /// The cheapest edges into a node come before any edge out of it.
    edges: Vec<Edge>,
    /// The nodes at this record, and at the next.
    rows: [Vec<usize>; 2],
    /// Those at this record whose edges are not made yet.
    open: Vec<usize>,
    /// No path may exceed this cost, or this many repairs.
    max_cost: u32,
    max_repairs: u32,
}

impl Walker<'_> {
    /// Places a wave with as few repairs as it can. Fails if it needs too many for its length.
    pub fn repair(&mut self, start: &Start, tokens: WaveTokens) -> Option<Fit> {
        let limit = ((tokens.kinds.len() + RECORDS_PER_REPAIR / 2) / RECORDS_PER_REPAIR) as u32;
        let mut repairs = 0;
        let leg = |walker: &mut Self, leg: Leg| {
            let notes = walker.alignment.notes.len();
            walker.walk(leg).or_else(|stop: Stop| {
                walker.alignment.notes.truncate(notes);
                repairs = walker.align(leg, repairs, limit).ok_or(stop)?;
                Ok(())
            })
        };
        self.follow_by(start, tokens, leg).ok()
    }

    /// Takes and returns the weight of the wave's repairs so far.
    fn align(&mut self, Leg { from, first, tokens }: Leg, repairs: u32, limit: u32) -> Option<u32> {
        let (code, mut graph, mut settled) = (self.code, Graph::default(), first);
        graph.restart(Node { position: Some(code.enter(from)?), cost: 0, repairs });
        let token = |record: usize| code.kinds.tokens[usize::from(tokens.kinds[record])];
        for record in first..=tokens.kinds.len() {
            if tokens.kinds.get(record) == Some(&pseudo::CONTEXT) {
                self.alignment.lines[record] = Line::NONE;
                continue;
            }
            let best = graph.cheapest(|_| true)?;
            if record > settled + SETTLE_AFTER
                && matches!(token(record - 1), Token::BranchTaken | Token::BranchNotTaken)
            {
                self.settle(&graph, best, &tokens);
                graph.restart(graph.nodes[best]);
                settled = record;
            }
            graph.max_cost = graph.nodes[graph.cheapest(|_| true)?].cost + BEAM;
            graph.max_repairs = limit.min(HEAD_START + (2 * record / RECORDS_PER_REPAIR) as u32);
            graph.open.clone_from(&graph.rows[0]);
            for _ in 0..MAX_WIDTH {
                let Some(node) = graph.next_open() else { break };
                self.expand(&mut graph, node, &tokens, record);
            }
            if record < tokens.kinds.len() {
                graph.rows.swap(0, 1);
                graph.rows[1].clear();
            }
        }
        let is_end = |at: Position| code.emissions.set(at.step().set).class == Class::End;
        let end = graph.cheapest(|node| !tokens.ends || node.position.is_none_or(is_end))?;
        self.settle(&graph, end, &tokens);
        Some(graph.nodes[end].repairs)
    }

    /// Makes the edges out of a node.
    fn expand<'a>(&self, graph: &mut Graph<'a>, node: usize, tokens: &WaveTokens, record: usize)
    where
        Self: 'a,
    {
        let (code, Some(from)) = (self.code, graph.nodes[node].position) else { return };
        let Step { line, set: id, .. } = from.step();
        let (set, kind) = (code.emissions.set(id), tokens.kinds.get(record));
        let token = kind.map(|&kind| code.kinds.tokens[usize::from(kind)]);
        let mut link = |to, reading, is_guess, cost| {
            graph.link(node, to, Note { record, line, set: id, reading, is_guess }, cost);
        };
        let moves = code.moves(from, tokens, record);
        // An immediate can stand for nearly any instruction, so it is the weakest match.
        let was_skipped = token == Some(Token::Immediate)
            && set.silence == Silence::Never
            && set.emissions.first() != Some(&Emission::Token(Token::Immediate));
        for it in &moves {
            // For a repeat, the order of the moves says what the wave64 flags suggest.
            let is_second_best = if set.repeats { it.takes != moves[0].takes } else { it.is_guess };
            let is_unlikely = is_second_best || it.takes && was_skipped;
            let reading = if it.takes { Reading::Took } else { Reading::Silent };
            link(it.to, reading, it.is_guess, UNLIKELY * u32::from(is_unlikely));
        }
        // The trace itself says where jumps and the end are, so neither they nor their tokens are in doubt.
        let is_doubtful = token.is_some_and(|token| !matches!(token, Token::Jump | Token::End));
        if is_doubtful && set.role == Role::First {
            link(Some(from), Reading::Repaired(RepairKind::Surplus), false, REPAIR);
        }
        if line.is_none() || matches!(set.class, Class::Jump | Class::End) {
            return;
        }
        let can_replace = is_doubtful
            && set.role == Role::First
            && set.emissions != [Emission::Nothing]
            && moves.iter().all(|it| !it.takes);
        for to in code.successors(from, None) {
            if moves.iter().all(|it| it.takes) {
                link(Some(to), Reading::Repaired(RepairKind::Missing), false, REPAIR);
            }
            if can_replace {
                link(Some(to), Reading::Repaired(RepairKind::Replaced), false, REPLACEMENT);
            }
        }
    }

    /// Adds one cheapest path to `end` to the alignment, and marks where the others differ from it.
    fn settle(&mut self, graph: &Graph, end: usize, tokens: &WaveTokens) {
        let cheapest = graph.cheapest_edges(end);
        for edge in central_path(&cheapest, graph.nodes.len(), end) {
            self.take(edge.note, tokens);
        }
        let lines = &self.alignment.lines;
        let differs = |note: &&Note| {
            let is_surplus = note.reading == Reading::Repaired(RepairKind::Surplus);
            note.reading.takes_record()
                && !lines[note.record].is_none()
                && (is_surplus || lines[note.record] != note.line)
        };
        let notes = cheapest.iter().map(|edge| &edge.note);
        let mut records: Vec<_> = notes.filter(differs).map(|note| note.record as u32).collect();
        records.dedup();
        self.alignment.ambiguous.extend(records);
    }
}

impl<'a> Graph<'a> {
    fn restart(&mut self, node: Node<'a>) {
        (self.nodes, self.rows) = (vec![node], [vec![0], Vec::new()]);
        self.edges.clear();
    }

    /// Among the nodes at this record.
    fn cheapest(&self, is_wanted: impl Fn(&Node<'a>) -> bool) -> Option<usize> {
        let wanted = self.rows[0].iter().copied().filter(|&node| is_wanted(&self.nodes[node]));
        wanted.min_by_key(|&node| self.nodes[node].cost)
    }

    /// The cheapest open node. Of equally cheap ones it is the earliest in the code, because a step
    /// that has no token leads on to later ones at no cost.
    fn next_open(&mut self) -> Option<usize> {
        let order = |index: &usize| {
            let Node { cost, position, .. } = self.nodes[self.open[*index]];
            (cost, position.map(|position| position.index))
        };
        let node = self.open.swap_remove((0..self.open.len()).min_by_key(order)?);
        (self.nodes[node].cost <= self.max_cost).then_some(node)
    }

    fn link(&mut self, from: usize, position: Option<Position<'a>>, note: Note, cost: u32) {
        let Node { cost: before, repairs, .. } = self.nodes[from];
        let node = Node { position, cost: before + cost, repairs: repairs + weight(note.reading) };
        let is_next = note.reading.takes_record();
        let max_cost = self.max_cost + if is_next { REPLACEMENT } else { 0 };
        if node.cost > max_cost || node.repairs > self.max_repairs {
            return;
        }
        let (row, id) = (&mut self.rows[usize::from(is_next)], position.map(Position::id));
        let to = match row.iter().find(|&&other| self.nodes[other].position.map(Position::id) == id)
        {
            // An edge into a node that already has its own would break the order of the edges.
            Some(to) if !is_next && !self.open.contains(to) => return,
            Some(&to) if node.cost > self.nodes[to].cost => return,
            Some(&to) if node.cost == self.nodes[to].cost => to,
            Some(&to) => {
                self.nodes[to] = node;
                to
            }
            None => {
                let to = self.nodes.len();
                self.nodes.push(node);
                row.push(to);
                self.open.extend((!is_next).then_some(to));
                to
            }
        };
        self.edges.push(Edge { from, to, cost: node.cost, note });
    }

    /// The edges of all the cheapest paths from node 0 to `end`, in order.
    fn cheapest_edges(&self, end: usize) -> Vec<&Edge> {
        let mut leads_to_end = vec![false; self.nodes.len()];
        leads_to_end[end] = true;
        let mut edges: Vec<_> = (self.edges.iter().rev())
            .filter(|edge| {
                let counts = leads_to_end[edge.to] && edge.cost == self.nodes[edge.to].cost;
                leads_to_end[edge.from] |= counts;
                counts
            })
            .collect();
        edges.reverse();
        edges
    }
}

/// Of equally cheap paths, the one that agrees most with the others. If a token is missing from a
/// run of like instructions, that puts the gap in the middle, where the fewest records are wrong.
fn central_path<'a>(edges: &[&'a Edge], nodes: usize, end: usize) -> Vec<&'a Edge> {
    // The number of paths from node 0 to each node, and from each node to the end.
    let (mut before, mut after) = (vec![0.0_f64; nodes], vec![0.0_f64; nodes]);
    (before[0], after[end]) = (1.0, 1.0);
    edges.iter().for_each(|edge| before[edge.to] += before[edge.from]);
    edges.iter().rev().for_each(|edge| after[edge.from] += after[edge.to]);
    let mut best: Vec<Option<(f64, &Edge)>> = vec![None; nodes];
    for &edge in edges {
        let share = before[edge.from] / before[end] * after[edge.to];
        let share = if edge.note.reading.takes_record() { share } else { 0.0 };
        let agreement = best[edge.from].map_or(0.0, |(agreement, _)| agreement) + share;
        if best[edge.to].is_none_or(|(other, _)| agreement > other) {
            best[edge.to] = Some((agreement, edge));
        }
    }
    let back = std::iter::successors(best[end], |(_, edge)| best[edge.from]);
    let mut path: Vec<_> = back.map(|(_, edge)| edge).collect();
    path.reverse();
    path
}
