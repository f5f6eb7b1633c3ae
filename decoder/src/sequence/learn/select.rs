//! Chooses the hypotheses that describe the sample in the fewest bits, their own price included.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::hypothesis::{Change, Hypothesis, Rate, Scope};
use super::likelihood::Model;
use super::segments::{Data, Segment};
use super::shortlist::{MIN_RATE, shortlist};
use crate::sequence::rules::MAX_LEARNED;

/// The cells of alignments that the selection may work out. Each takes a few nanoseconds.
const MAX_CELLS: u64 = 600_000_000;
/// The rates that a hypothesis is tried with once it is chosen.
const RATES: [f64; 7] = [MIN_RATE, 0.1, 0.25, 0.5, 0.75, 0.9, 1.0 - MIN_RATE];
/// A hypothesis that always holds is chosen before a looser one, unless it saves less than this
/// share of what that one saves. Or else "some vector instructions are silent" would hide which.
const FIRM_SHARE: f64 = 0.25;
/// Two sets of hypotheses are equally good if they differ by fewer bits than this.
const TIE_BITS: f64 = 1.0;
/// The most other opcodes that a chosen hypothesis is tried on.
const MAX_SWAPS: usize = 6;

/// Some hypotheses, with what the sample costs under them.
struct State {
    hypotheses: Vec<Hypothesis>,
    model: Model,
    /// By segment.
    bits: Vec<f64>,
    /// Those bits by their weights, and the hypotheses' prices.
    total: f64,
    /// What it took to work this out.
    cells: u64,
}

struct Selection<'a> {
    data: &'a Data<'a>,
    bits_without_code: Vec<f64>,
    best: State,
    cells: u64,
}

pub(super) fn select(data: &Data) -> Vec<Hypothesis> {
    let (model, hypotheses, bits) = (Model::new(&[], data), Vec::new(), Vec::new());
    let best = State { hypotheses, model, bits, total: 0.0, cells: 0 };
    let mut selection =
        Selection { data, bits_without_code: data.bits_without_code(), best, cells: 0 };
    selection.best = selection.evaluate(Vec::new(), Model::new(&[], data), |_| true);
    while selection.best.hypotheses.len() < MAX_LEARNED
        && selection.cells < MAX_CELLS
        && selection.add_one()
    {
        selection.narrow_last();
        selection.adjust_rates();
        while selection.drop_one() {}
    }
    (0..selection.best.hypotheses.len()).for_each(|index| selection.try_other_opcodes(index));
    selection.best.hypotheses
}

impl Selection<'_> {
    /// Returns false if no hypothesis is worth its price.
    fn add_one(&mut self) -> bool {
        let with = |new: &Hypothesis| {
            let others = self.best.hypotheses.iter().filter(|it| it.change != new.change);
            others.chain([new]).copied().collect()
        };
        let candidates = shortlist(&self.best.model, self.data);
        let states = self.try_all(candidates.iter().map(with).collect());
        let is_loose =
            |state: &State| state.hypotheses.last().is_some_and(|new| new.is_loose(self.data));
        let saving = |state: &State| {
            let saving = self.best.total - state.total;
            if is_loose(state) { saving - self.saving_in_one_place(state) } else { saving }
        };
        let mut worthwhile: Vec<_> = states
            .into_iter()
            .map(|state| (saving(&state), state))
            .filter(|it| it.0 > 0.0)
            .collect();
        worthwhile.sort_by(|a, b| b.0.total_cmp(&a.0));
        let Some(most) = worthwhile.first().map(|it| it.0) else { return false };
        let firm = worthwhile.iter().position(|it| !is_loose(&it.1) && it.0 >= FIRM_SHARE * most);
        self.best = worthwhile.swap_remove(firm.unwrap_or(0)).1;
        true
    }

    /// An instruction that always differs in one shader, while its opcode behaves elsewhere, is stale
    /// code. So the most that a loose hypothesis saves in such a place does not count.
    fn saving_in_one_place(&self, state: &State) -> f64 {
        let data = self.data;
        let function = |segment: &Segment| data.sites[segment.site].function;
        let has_several =
            data.segments.iter().any(|it| function(it) != function(&data.segments[0]));
        let mut places = BTreeMap::<_, f64>::new();
        for (segment, (before, after)) in
            data.segments.iter().zip(self.best.bits.iter().zip(&state.bits))
        {
            if data.sites[segment.site].is_steady {
                let place = (function(segment), (!has_several).then_some(segment.site));
                *places.entry(place).or_default() += segment.weight * (before - after).max(0.0);
            }
        }
        places.into_values().fold(0.0, f64::max)
    }

    /// Replaces a new hypothesis about a class by one for each opcode that it helps, if that is better.
    fn narrow_last(&mut self) {
        let (data, mut others) = (self.data, self.best.hypotheses.clone());
        let Some(last) = others.pop().filter(|last| !last.is_loose(data)) else { return };
        let Some(class @ Scope::Class(_)) = last.change.scope() else { return };
        let mut narrow = Vec::new();
        for name in data.opcodes.iter().filter(|it| class.covers(it)).filter_map(|it| it.name) {
            let hypothesis =
                Hypothesis { change: last.change.with_scope(Scope::Opcode(name)), ..last };
            let is_new = !narrow.contains(&hypothesis)
                && others.iter().all(|it| it.change != hypothesis.change);
            narrow.extend((is_new && data.allows(hypothesis.change)).then_some(hypothesis));
        }
        // This state gives the same odds as the present one, and each opcode is then left out in turn.
        let all = self.try_one([&others[..], &narrow].concat());
        let whole_class = std::mem::replace(&mut self.best, all);
        let without = |it: &Hypothesis| {
            self.best.hypotheses.iter().filter(|own| *own != it).copied().collect()
        };
        let states = self.try_all(narrow.iter().map(without).collect());
        let helpful =
            narrow.iter().zip(states).filter(|(_, without)| without.total > self.best.total);
        others.extend(helpful.map(|it| it.0));
        self.best = whole_class;
        if others.len() <= MAX_LEARNED {
            self.improve(vec![others]);
        }
    }

    fn adjust_rates(&mut self) {
        for index in 0..self.best.hypotheses.len() {
            let Rate::Sometimes(now) = self.best.hypotheses[index].rate else { continue };
            let lower = RATES.into_iter().rfind(|&it| it < now).map(Rate::Sometimes);
            let higher =
                RATES.into_iter().find(|&it| it > now).map_or(Rate::Always, Rate::Sometimes);
            let at = |rate| {
                let mut hypotheses = self.best.hypotheses.clone();
                hypotheses[index].rate = rate;
                hypotheses
            };
            let sets = lower.into_iter().chain([higher]).map(at).collect();
            self.improve(sets);
        }
    }

    /// A later hypothesis can make an earlier one needless. Returns whether one was.
    fn drop_one(&mut self) -> bool {
        let without = |index| {
            let mut hypotheses = self.best.hypotheses.clone();
            hypotheses.remove(index);
            hypotheses
        };
        let sets = (0..self.best.hypotheses.len().saturating_sub(1)).map(without).collect();
        self.improve(sets)
    }

    /// Moves a hypothesis to another opcode if that is better, and marks it if that is as good.
    fn try_other_opcodes(&mut self, index: usize) {
        let (data, change) = (self.data, self.best.hypotheses[index].change);
        let Some(scope @ Scope::Opcode(_)) = change.scope() else { return };
        let count = |scope: Scope, site: &super::segments::Site| -> u32 {
            site.counts
                .iter()
                .filter(|it| scope.covers(&data.opcodes[usize::from(it.0)]))
                .map(|it| it.1)
                .sum()
        };
        // Only an opcode that occurs about as often in the same places can be mistaken for it.
        let own: u32 = data.sites.iter().map(|site| count(scope, site)).sum();
        let distance = |other| -> u32 {
            data.sites.iter().map(|site| count(scope, site).abs_diff(count(other, site))).sum()
        };
        let others = data.opcodes.iter().filter_map(|opcode| opcode.name.map(Scope::Opcode));
        let mut others: Vec<_> =
            others.filter(|&it| it != scope).map(|it| (distance(it), it)).collect();
        others.sort_by_key(|it| it.0);
        let moved =
            others.into_iter().filter(|it| 2 * it.0 <= own).map(|it| change.with_scope(it.1));
        let is_free = |&it: &Change| {
            data.allows(it) && self.best.hypotheses.iter().all(|old| old.change != it)
        };
        let with = |change| {
            let mut hypotheses = self.best.hypotheses.clone();
            hypotheses[index].change = change;
            hypotheses
        };
        let sets = moved.filter(is_free).take(MAX_SWAPS).map(with).collect();
        let mut states = self.try_all(sets);
        states.sort_by(|a, b| a.total.total_cmp(&b.total));
        let mut totals: Vec<_> =
            states.iter().map(|it| it.total).chain([self.best.total]).collect();
        totals.sort_by(f64::total_cmp);
        if let Some(better) =
            states.into_iter().next().filter(|it| it.total < self.best.total - TIE_BITS)
        {
            self.best = better;
        }
        self.best.hypotheses[index].is_ambiguous =
            totals.get(1).is_some_and(|it| it - totals[0] < TIE_BITS);
    }

    /// Takes the best of these sets of hypotheses if it is better than the present one.
    fn improve(&mut self, sets: Vec<Vec<Hypothesis>>) -> bool {
        let best = self.try_all(sets).into_iter().min_by(|a, b| a.total.total_cmp(&b.total));
        best.filter(|state| state.total < self.best.total).map(|state| self.best = state).is_some()
    }

    fn try_all(&mut self, sets: Vec<Vec<Hypothesis>>) -> Vec<State> {
        let states: Vec<_> =
            sets.into_par_iter().with_max_len(1).map(|it| self.try_one(it)).collect();
        self.cells += states.iter().map(|state| state.cells).sum::<u64>();
        states
    }

    /// Works out only the segments in which these hypotheses differ from the present ones.
    fn try_one(&self, hypotheses: Vec<Hypothesis>) -> State {
        let (data, old) = (self.data, &self.best);
        let differing = (hypotheses.iter().filter(|it| !old.hypotheses.contains(it)))
            .chain(old.hypotheses.iter().filter(|it| !hypotheses.contains(it)));
        // A kind that is no instruction has no scope, and changes the odds of all.
        let scopes: Vec<_> = differing.map(|it| it.change.scope()).collect();
        let is_changed: Vec<_> = data
            .opcodes
            .iter()
            .map(|opcode| scopes.iter().any(|scope| scope.is_none_or(|it| it.covers(opcode))))
            .collect();
        let model = old.model.changed(&is_changed, &hypotheses, data);
        let kind_is_changed: Vec<_> =
            model.loose.iter().zip(&old.model.loose).map(|(a, b)| a != b).collect();
        self.evaluate(hypotheses, model, |segment| {
            data.sites[segment.site].counts.iter().any(|it| is_changed[usize::from(it.0)])
                || segment.tokens.iter().any(|it| kind_is_changed[usize::from(it.kind)])
        })
    }

    fn evaluate(
        &self,
        hypotheses: Vec<Hypothesis>,
        model: Model,
        is_changed: impl Fn(&Segment) -> bool,
    ) -> State {
        let mut total = hypotheses.iter().map(|it| it.price(self.data)).sum();
        let (mut bits, mut cells) = (self.best.bits.clone(), 0);
        bits.resize(self.data.segments.len(), 0.0);
        for ((segment, bits), &most) in
            self.data.segments.iter().zip(&mut bits).zip(&self.bits_without_code)
        {
            if is_changed(segment) {
                let (by_code, work) = model.bits(segment, self.data);
                (*bits, cells) = (by_code.min(most), cells + work);
            }
            total += segment.weight * *bits;
        }
        State { hypotheses, model, bits, total, cells }
    }
}
