//! Finds the instructions that two versions of a shader have in common.
//!
//! Only instructions with one opcode can match, and a match counts for more the more of their
//! operands agree. The best such matching takes quadratic time, so long code is first cut at runs of
//! opcodes that occur once on each side, and each piece is searched only near its diagonal. No clock
//! bounds the work, so the result is the same on every run.

use super::fingerprint::{Fingerprint, hash};
use std::collections::HashMap;
use std::ops::Range;

/// Code with at most this many pairs of instructions is not cut.
const SMALL: usize = 1 << 20;
/// Opcodes in a run at which code is cut.
const ANCHOR: usize = 12;
/// How often a piece is cut again.
const MAX_DEPTH: usize = 3;
/// How far from the diagonal a piece is searched, unless that would take more than `MAX_CELLS`.
const MAX_REACH: usize = 512;
const MAX_CELLS: usize = 1 << 25;

/// The indices of the instructions that correspond. Both ascend.
pub(super) fn align(before: &[Fingerprint], after: &[Fingerprint]) -> Vec<[usize; 2]> {
    let mut aligner = Aligner { before, after, matches: Vec::new() };
    aligner.piece(0..before.len(), 0..after.len(), 0);
    aligner.matches
}

struct Aligner<'a> {
    before: &'a [Fingerprint],
    after: &'a [Fingerprint],
    matches: Vec<[usize; 2]>,
}

impl Aligner<'_> {
    fn piece(&mut self, a: Range<usize>, b: Range<usize>, depth: usize) {
        let same = |&(i, j): &(usize, usize)| self.before[i] == self.after[j];
        let head = a.clone().zip(b.clone()).take_while(same).count();
        let rest = |range: &Range<usize>| range.start + head..range.end;
        let tail = rest(&a).rev().zip(rest(&b).rev()).take_while(same).count();
        self.matches.extend((0..head).map(|step| [a.start + step, b.start + step]));
        self.middle(a.start + head..a.end - tail, b.start + head..b.end - tail, depth);
        self.matches.extend((1..=tail).rev().map(|step| [a.end - step, b.end - step]));
    }

    fn middle(&mut self, a: Range<usize>, b: Range<usize>, depth: usize) {
        let (before, after) = (&self.before[a.clone()], &self.after[b.clone()]);
        let cut = depth < MAX_DEPTH && a.len().saturating_mul(b.len()) > SMALL;
        let anchors = if cut { anchors(before, after) } else { Vec::new() };
        let absolute = |[i, j]: [usize; 2]| [a.start + i, b.start + j];
        if anchors.is_empty() {
            self.matches.extend(best_matching(before, after).into_iter().map(absolute));
            return;
        }
        let mut from = [a.start, b.start];
        for [i, j] in anchors.into_iter().map(absolute).chain([[a.end, b.end]]) {
            self.piece(from[0]..i, from[1]..j, depth + 1);
            from = [i, j];
        }
    }
}

/// The middles of runs of opcodes that occur once on each side: as many as are in order on both.
fn anchors(before: &[Fingerprint], after: &[Fingerprint]) -> Vec<[usize; 2]> {
    let runs = |code: &[Fingerprint]| -> Vec<u64> {
        let opcodes: Vec<_> = code.iter().map(|line| line.opcode).collect();
        opcodes.windows(ANCHOR).map(hash).collect()
    };
    let unique = |runs: &[u64]| {
        let mut places = HashMap::new();
        for (index, &run) in runs.iter().enumerate() {
            places.entry(run).and_modify(|place| *place = None).or_insert(Some(index + ANCHOR / 2));
        }
        places
    };
    let before = runs(before);
    let (ours, theirs) = (unique(&before), unique(&runs(after)));
    let common = before.iter().filter_map(|run| Some([ours[run]?, (*theirs.get(run)?)?]));
    let chain = longest_ascending(&common.collect::<Vec<_>>());
    // Leaving room between cuts lets operands decide where in a run of one opcode a line was added.
    chain.into_iter().step_by(2 * ANCHOR).collect()
}

/// The longest subsequence that ascends in its second index.
fn longest_ascending(points: &[[usize; 2]]) -> Vec<[usize; 2]> {
    // The lowest last point of a chain of each length, and the point before each point.
    let (mut ends, mut previous) = (Vec::<usize>::new(), Vec::new());
    for (index, point) in points.iter().enumerate() {
        let length = ends.partition_point(|&end| points[end][1] < point[1]);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let chain = std::iter::successors(ends.last().copied(), |&index| previous[index]);
    let mut chain: Vec<_> = chain.map(|index| points[index]).collect();
    chain.reverse();
    chain
}

fn weight(a: &Fingerprint, b: &Fingerprint) -> Option<u64> {
    (a.opcode == b.opcode)
        .then(|| 4 + 2 * u64::from(a.shape == b.shape) + u64::from(a.text == b.text))
}

#[derive(Clone, Copy)]
enum Step {
    Match,
    SkipRow,
    SkipColumn,
}

/// The heaviest matching within a band around the diagonal.
fn best_matching(rows: &[Fingerprint], columns: &[Fingerprint]) -> Vec<[usize; 2]> {
    if rows.len() < columns.len() {
        return best_matching(columns, rows).into_iter().map(|[j, i]| [i, j]).collect();
    }
    if columns.is_empty() {
        return Vec::new();
    }
    let width = (MAX_CELLS / rows.len()).clamp(8, 2 * MAX_REACH).min(columns.len());
    // With no more columns than rows, the band moves on by at most one column a row.
    let first_column = |row: usize| {
        let diagonal = (row as u64 * columns.len() as u64 / rows.len() as u64) as usize;
        diagonal.saturating_sub(width / 2).min(columns.len() - width)
    };
    // `best[j]` is the score of the rows so far against the first `j` columns.
    let mut best = vec![0; columns.len() + 1];
    let mut steps = Vec::with_capacity(rows.len() * width);
    for (i, row) in rows.iter().enumerate() {
        let first = first_column(i);
        best[first + width] = best[first + width].max(best[first + width - 1]);
        let mut diagonal = best[first];
        for j in first..first + width {
            let (above, left) = (best[j + 1], best[j]);
            let skip =
                if above >= left { (above, Step::SkipRow) } else { (left, Step::SkipColumn) };
            let matched = weight(row, &columns[j]).map(|weight| (diagonal + weight, Step::Match));
            let (score, step) = matched.filter(|matched| matched.0 > skip.0).unwrap_or(skip);
            (diagonal, best[j + 1]) = (above, score);
            steps.push(step);
        }
    }
    let (mut i, mut j, mut matches) = (rows.len(), columns.len(), Vec::new());
    while i > 0 && j > 0 {
        let step = match (j - 1).checked_sub(first_column(i - 1)) {
            None => Step::SkipRow,
            Some(column) if column >= width => Step::SkipColumn,
            Some(column) => steps[(i - 1) * width + column],
        };
        match step {
            Step::SkipRow => i -= 1,
            Step::SkipColumn => j -= 1,
            Step::Match => {
                (i, j) = (i - 1, j - 1);
                matches.push([i, j]);
            }
        }
    }
    matches.reverse();
    matches
}

#[cfg(test)]
mod tests {
    use super::super::fingerprint::parse;
    use super::*;

    fn matches(before: &str, after: &str) -> Vec<[usize; 2]> {
        align(&parse(before), &parse(after))
    }

    /// Random code of `opcodes` different opcodes, and the same with every register renamed.
    fn renamed(length: usize, opcodes: u64) -> [Vec<Fingerprint>; 2] {
        let mut random = fastrand::Rng::with_seed(7);
        let code: Vec<_> = (0..length).map(|_| random.u64(..opcodes)).collect();
        [1, 2].map(|text| {
            code.iter().map(|&opcode| Fingerprint { opcode, shape: opcode, text }).collect()
        })
    }

    const NEW: Fingerprint = Fingerprint { opcode: u64::MAX, shape: 0, text: 0 };

    #[test]
    fn renamed_registers_still_match() {
        assert_eq!(matches("a v0; b v1; c v2", "a v5; x v0; b v6; c v7"), [[0, 0], [1, 2], [2, 3]]);
    }

    #[test]
    fn operands_decide_which_of_a_run_of_one_opcode_is_new() {
        assert_eq!(matches("a v0, 1; a v0, 2", "a v1, 1; a v1, 9; a v1, 2"), [[0, 0], [1, 2]]);
        assert_eq!(matches("x; a v1; a v2; x", "y; a v0; a v1; a v2; y"), [[1, 2], [2, 3]]);
    }

    #[test]
    fn empty_and_unrelated_code_has_no_matches() {
        assert!(matches("", "a").is_empty() && matches("a", "").is_empty());
        assert!(matches("a; b", "c; d; e").is_empty());
    }

    #[test]
    fn a_long_insertion_in_a_huge_shader_loses_no_match() {
        let [before, mut after] = renamed(100_000, 30);
        after.splice(70_000..70_000, [NEW; 5000]);
        after.insert(10, NEW);
        let expected = (0..100_000).map(|i| [i, i + usize::from(i >= 10) + i / 70_000 * 5000]);
        assert!(align(&before, &after).into_iter().eq(expected));
    }

    #[test]
    fn code_with_no_unique_run_is_matched_near_its_diagonal() {
        let [before, mut after] = renamed(3000, 1);
        after.insert(1500, NEW);
        assert!(align(&before, &after).into_iter().eq((0..3000).map(|i| [i, i + i / 1500])));
    }

    #[test]
    fn matches_ascend_and_share_their_opcode() {
        let mut random = fastrand::Rng::with_seed(1);
        for longest in [5, 40, 40, 40, 2500].repeat(3) {
            let [before, after] = [(); 2].map(|()| {
                let length = random.usize(..longest);
                let mut line =
                    || Fingerprint { opcode: random.u64(..3), shape: 0, text: random.u64(..2) };
                (0..length).map(|_| line()).collect::<Vec<_>>()
            });
            let matches = align(&before, &after);
            assert!(matches.is_sorted_by(|a, b| a[0] < b[0] && a[1] < b[1]));
            assert!(matches.iter().all(|&[i, j]| before[i].opcode == after[j].opcode));
        }
    }
}
