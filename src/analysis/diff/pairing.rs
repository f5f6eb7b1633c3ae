//! Decides which shader of one capture is which of the other.

use rayon::prelude::*;
use rgp_decoder::{ApiStage, HwStage};
use std::collections::BTreeMap;

/// A changed shader is compared with this many others, those nearest to it in size.
const NEIGHBOURS: usize = 32;
/// Code that is less alike makes a pair doubtful, and without a common label makes no pair.
const ALIKE: f64 = 0.5;
/// Code that is this much alike makes a pair certain even without a label.
const NEARLY_SAME: f64 = 0.9;
/// Another candidate that comes this close in likeness makes a pair doubtful.
const MARGIN: f64 = 0.02;

/// What pairing knows of a shader.
#[derive(Clone, Debug)]
pub(super) struct Identity<'a> {
    pub stage: (Option<HwStage>, &'a [ApiStage]),
    pub code_hash: u64,
    pub label: Option<&'a str>,
    pub pipeline_hash: Option<u64>,
    pub size: u32,
    /// Whether it is to be reported. Two that are not are never compared, so unused pipelines cost nothing.
    pub wanted: bool,
}

/// What two shaders were paired by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    Hash,
    Label,
    Pipeline,
    Likeness,
}

impl Basis {
    pub fn name(self) -> &'static str {
        ["hash", "label", "pipeline", "likeness"][self as usize]
    }
}

/// Why two shaders may not be versions of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    Copies,
    Rival,
    Unlike,
    OnlyCode,
}

impl Doubt {
    pub fn name(self) -> &'static str {
        ["copies", "rival", "unlike", "only-code"][self as usize]
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::Copies => "copies of this code were paired by their order alone",
            Self::Rival => "another shader may fit as well",
            Self::Unlike => "the code is less than half alike",
            Self::OnlyCode => "only the stage and some likeness of code tie them",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pairing {
    pub basis: Basis,
    /// Of the code, from 0 to 1.
    pub likeness: f64,
    pub doubt: Option<Doubt>,
}

/// Pairs shaders one to one, by their indices in `sides`. Each side is in address order.
pub(super) fn pair(
    sides: [&[Identity]; 2],
    likeness: impl Fn([usize; 2]) -> f64 + Sync,
) -> Vec<([usize; 2], Pairing)> {
    let taken = sides.map(|side| vec![false; side.len()]);
    let mut pairer = Pairer { sides, taken, pairs: Vec::new(), only_wanted: true };
    // A shader's old code can still be loaded beside its new code, and must not take its partner.
    for only_wanted in [true, false] {
        pairer.only_wanted = only_wanted;
        pairer.in_order(|shader| (shader.label, shader.pipeline_hash));
        pairer.in_order(|shader| (shader.label, None));
        pairer.in_order(|_| (None, None));
        pairer.by_code(Basis::Label, &likeness, |s| Some((s.label?, s.pipeline_hash?)));
        pairer.by_code(Basis::Label, &likeness, |s| s.label);
        pairer.by_code(Basis::Pipeline, &likeness, |s| s.pipeline_hash);
        pairer.by_code(Basis::Likeness, &likeness, |s| s.wanted.then_some(()));
    }
    pairer.pairs
}

struct Pairer<'a> {
    sides: [&'a [Identity<'a>]; 2],
    taken: [Vec<bool>; 2],
    pairs: Vec<([usize; 2], Pairing)>,
    only_wanted: bool,
}

impl<'a> Pairer<'a> {
    /// The unpaired shaders of each side that share a stage and a key.
    fn groups<K: Ord>(&self, key: impl Fn(&Identity<'a>) -> Option<K>) -> Vec<[Vec<usize>; 2]> {
        let mut groups: BTreeMap<_, [Vec<usize>; 2]> = BTreeMap::new();
        for (side, shaders) in self.sides.iter().enumerate() {
            for (index, shader) in shaders.iter().enumerate() {
                let is_free = !self.taken[side][index] && (shader.wanted || !self.only_wanted);
                if let Some(key) = key(shader).filter(|_| is_free) {
                    groups.entry((shader.stage, key)).or_default()[side].push(index);
                }
            }
        }
        groups.into_values().filter(|group| group.iter().all(|side| !side.is_empty())).collect()
    }

    fn take(&mut self, [before, after]: [usize; 2], pairing: Pairing) {
        (self.taken[0][before], self.taken[1][after]) = (true, true);
        self.pairs.push(([before, after], pairing));
    }

    /// Pairs the copies of each code that share a key.
    fn in_order(&mut self, key: impl Fn(&Identity<'a>) -> (Option<&'a str>, Option<u64>)) {
        for [before, after] in self.groups(|shader| Some((shader.code_hash, key(shader)))) {
            for (&i, &j) in before.iter().zip(&after) {
                let relabelled = self.sides[0][i].label != self.sides[1][j].label;
                let unsure = before.len() != after.len() || before.len() > 1 && relabelled;
                let doubt = unsure.then_some(Doubt::Copies);
                self.take([i, j], Pairing { basis: Basis::Hash, likeness: 1.0, doubt });
            }
        }
    }

    /// Pairs the shaders that share a key, those most alike first.
    fn by_code<K: Ord>(
        &mut self,
        basis: Basis,
        likeness: &(impl Fn([usize; 2]) -> f64 + Sync),
        key: impl Fn(&Identity<'a>) -> Option<K>,
    ) {
        let groups = self.groups(key);
        let candidates: Vec<_> =
            groups.into_iter().flat_map(|group| self.candidates(group)).collect();
        let mut scored: Vec<_> = candidates
            .into_par_iter()
            .map(|(pair, crowded)| (pair, crowded, likeness(pair)))
            .collect();
        scored.retain(|&(.., likeness)| basis != Basis::Likeness || likeness >= ALIKE);
        scored.sort_by(|a, b| b.2.total_cmp(&a.2).then(a.0.cmp(&b.0)));

        // How many candidates of each shader come within the margin of the pair in hand, or pass it.
        let mut close = self.sides.map(|side| vec![0; side.len()]);
        let mut ahead = scored.iter().peekable();
        for &([i, j], crowded, likeness) in &scored {
            while let Some(([i, j], ..)) = ahead.next_if(|next| next.2 >= likeness - MARGIN) {
                close[0][*i] += 1;
                close[1][*j] += 1;
            }
            if self.taken[0][i] || self.taken[1][j] {
                continue;
            }
            let labels_differ = self.sides[0][i].label != self.sides[1][j].label;
            let doubt = if likeness < ALIKE {
                Some(Doubt::Unlike)
            } else if crowded || close[0][i] > 1 || close[1][j] > 1 {
                Some(Doubt::Rival)
            } else {
                let weak = basis == Basis::Likeness && (labels_differ || likeness < NEARLY_SAME);
                weak.then_some(Doubt::OnlyCode)
            };
            self.take([i, j], Pairing { basis, likeness, doubt });
        }
    }

    /// The pairs of a group that are worth comparing, each with whether others had to be left out.
    fn candidates(
        &self,
        mut group: [Vec<usize>; 2],
    ) -> impl Iterator<Item = ([usize; 2], bool)> + use<> {
        let size = |side: usize, index: usize| self.sides[side][index].size;
        for (side, members) in group.iter_mut().enumerate() {
            members.sort_by_key(|&index| size(side, index));
        }
        let mut pairs = Vec::new();
        for (side, other) in [(0, 1), (1, 0)] {
            let (ours, theirs) = (&group[side], &group[other]);
            for equals in ours.chunk_by(|&a, &b| size(side, a) == size(side, b)) {
                let smaller =
                    theirs.partition_point(|&index| size(other, index) < size(side, equals[0]));
                let wanted =
                    equals.iter().enumerate().filter(|(_, index)| self.sides[side][**index].wanted);
                for (rank, &index) in wanted {
                    let first = (smaller + rank).saturating_sub(NEIGHBOURS / 2);
                    let near = theirs[first.min(theirs.len().saturating_sub(NEIGHBOURS))..].iter();
                    pairs.extend(
                        near.take(NEIGHBOURS)
                            .map(|&to| if side == 0 { [index, to] } else { [to, index] }),
                    );
                }
            }
        }
        pairs.sort_unstable();
        pairs.dedup();
        let crowded = group.iter().any(|side| side.len() > NEIGHBOURS);
        pairs.into_iter().map(move |pair| (pair, crowded))
    }
}

#[cfg(test)]
mod tests {
    use super::super::fingerprint::{Census, hash, parse};
    use super::*;
    use std::sync::atomic::{AtomicUsize, Ordering};

    /// A label and code, in which each letter is an instruction.
    type Shader = (&'static str, &'static str);

    fn identity(&(label, code): &Shader) -> Identity<'static> {
        Identity {
            stage: (Some(HwStage::Ps), &[ApiStage::Ps]),
            code_hash: hash(code),
            label: Some(label).filter(|label| !label.is_empty()),
            pipeline_hash: None,
            size: code.len() as u32,
            wanted: true,
        }
    }

    fn check(before: &[Shader], after: &[Shader], expected: &[([usize; 2], Basis, Option<Doubt>)]) {
        let census = |(_, code): Shader| Census::of(&parse(&code.replace("", ";")));
        let sides = [before, after].map(|side| side.iter().map(identity).collect::<Vec<_>>());
        let mut pairs =
            pair([&sides[0], &sides[1]], |[i, j]| census(before[i]).likeness(&census(after[j])));
        pairs.sort_by_key(|pair| pair.0);
        let found: Vec<_> =
            pairs.iter().map(|(at, pairing)| (*at, pairing.basis, pairing.doubt)).collect();
        assert_eq!(found, expected);
    }

    #[test]
    fn copies_pair_by_label_and_then_by_order() {
        check(
            &[("Sky", "ab"), ("Fog", "ab"), ("Fog", "ab")],
            &[("Fog", "ab"), ("Fog", "ab"), ("Sky", "ab")],
            &[
                ([0, 2], Basis::Hash, None),
                ([1, 0], Basis::Hash, None),
                ([2, 1], Basis::Hash, None),
            ],
        );
        check(
            &[("Fog", "ab"), ("Fog", "ab")],
            &[("Fog", "ab")],
            &[([0, 0], Basis::Hash, Some(Doubt::Copies))],
        );
    }

    #[test]
    fn changed_shaders_pair_by_label_and_then_by_likeness() {
        check(
            &[("Fog", "abcd"), ("Fog", "wxyz"), ("Sky", "abce")],
            &[("Sky", "abcdd"), ("Fog", "wxyzz"), ("Fog", "abcee")],
            &[
                ([0, 2], Basis::Label, None),
                ([1, 1], Basis::Label, None),
                ([2, 0], Basis::Label, None),
            ],
        );
        check(
            &[("", "abcdef"), ("", "mn")],
            &[("", "xy"), ("", "abcdeff")],
            &[([0, 1], Basis::Likeness, None)],
        );
    }

    #[test]
    fn weak_pairs_are_doubtful() {
        check(&[("Fog", "abc")], &[("Fog", "axy")], &[([0, 0], Basis::Label, Some(Doubt::Unlike))]);
        check(
            &[("Fog", "abc")],
            &[("Fog", "abx"), ("Fog", "aby")],
            &[([0, 0], Basis::Label, Some(Doubt::Rival))],
        );
        check(
            &[("Fog", "abcdef")],
            &[("Sky", "abcdeff")],
            &[([0, 0], Basis::Likeness, Some(Doubt::OnlyCode))],
        );
    }

    #[test]
    fn old_code_that_is_still_loaded_is_not_preferred_to_the_new_code_that_ran() {
        let (old, new) = (identity(&("Fog", "abc")), identity(&("Fog", "abcc")));
        let unused = Identity { label: None, wanted: false, ..old };
        assert_eq!(pair([&[old], &[unused, new]], |_| 0.9)[0].0, [0, 1]);
    }

    #[test]
    fn stages_never_mix() {
        let pixel = identity(&("Fog", "ab"));
        let compute = Identity { stage: (Some(HwStage::Cs), &[ApiStage::Cs]), ..pixel };
        assert_eq!(pair([&[pixel], &[compute]], |_| 1.0), []);
    }

    #[test]
    fn thousands_of_changed_shaders_take_linear_work_and_unused_ones_none() {
        for (wanted, most) in [(true, 5000 * 2 * NEIGHBOURS), (false, 0)] {
            let [before, after] =
                ["a", "b"].map(|code| vec![Identity { wanted, ..identity(&("", code)) }; 5000]);
            let compared = AtomicUsize::new(0);
            let pairs = pair([&before, &after], |[i, j]| {
                compared.fetch_add(1, Ordering::Relaxed);
                f64::from(i == j)
            });
            assert!(compared.into_inner() <= most);
            assert_eq!(pairs.len(), if wanted { 5000 } else { 0 });
        }
    }
}
