//! The few hypotheses that are worth an exact test, out of the thousands that could be made.
//!
//! This looks only at counts. If a segment has three immediates too many and three `s_clause`, then
//! `s_clause` may be the cause, and the more segments agree, the likelier that is.

use super::hypothesis::{Change, Hypothesis, Rate, Scope, emission_of};
use super::likelihood::{Category, Model};
use super::segments::{Data, Segment};
use crate::isa::Class;
use crate::trace::Token;
use crate::{Emission, WaveSize};

/// How many changes are listed for holding always, and how many for holding sometimes.
const LISTED: usize = 6;
/// A rule that holds less often is no better than repairing the few waves that need it.
pub(super) const MIN_RATE: f64 = 0.05;
/// The most kinds of one category that a change is tried with.
const MAX_KINDS: usize = 3;

/// For each category, how many more tokens a segment has than the model expects.
type Excess = Vec<f64>;

/// A change as counts see it, which is without the kind of its token.
struct Shift {
    scope: Scope,
    /// The index of the category that each instruction in scope takes a token from, and of the one
    /// that it adds a token to.
    from: Option<usize>,
    to: Option<usize>,
    is_second: bool,
    only: Option<WaveSize>,
    /// How much it lowers the summed excess if it always holds.
    always: f64,
    /// The same by least squares, if it holds at the best `rate`.
    sometimes: f64,
    rate: f64,
}

struct Counts<'a> {
    data: &'a Data<'a>,
    categories: Vec<Category>,
    /// By segment.
    excess: Vec<Excess>,
}

pub(super) fn shortlist(model: &Model, data: &Data) -> Vec<Hypothesis> {
    let counts = Counts::new(model, data);
    let in_excess: Vec<_> = (0..counts.categories.len())
        .filter(|&category| counts.excess.iter().any(|excess| excess[category] > 0.0))
        .collect();
    let mut shifts = Vec::new();
    for scope in scopes(data) {
        let hits = counts.hits(scope);
        if hits.iter().all(|&(segment, _)| counts.excess[segment].iter().all(|&it| it == 0.0)) {
            continue;
        }
        let opcode = data.opcodes.iter().position(|it| scope.covers(it)).unwrap_or(0) as u16;
        let usual = model.odds(opcode, WaveSize::Wave64).expected.first();
        let from = usual.and_then(|usual| counts.categories.iter().position(|it| *it == usual.0));
        let mut add = |from, to, is_second, only| {
            let (always, sometimes, rate) = (0.0, 0.0, 0.0);
            let shift = Shift { scope, from, to, is_second, only, always, sometimes, rate };
            shifts.push(counts.score(shift, &hits));
        };
        add(from, None, false, None);
        for &to in &in_excess {
            add(from, Some(to), false, None);
            add(None, Some(to), true, None);
            if from == Some(to) {
                add(None, from, true, Some(WaveSize::Wave64));
            }
        }
    }
    let mut list = Vec::new();
    for score in [|it: &Shift| it.always, |it: &Shift| it.sometimes] {
        shifts.sort_by(|a, b| score(b).total_cmp(&score(a)));
        let promising = shifts.iter().take_while(|it| score(it) > 0.0);
        let hypotheses =
            promising.map(|shift| counts.hypotheses(shift)).filter(|it| !it.is_empty());
        for hypothesis in hypotheses.take(LISTED).flatten() {
            list.extend((!list.contains(&hypothesis)).then_some(hypothesis));
        }
    }
    let strays = counts.stray_kinds().into_iter().map(Change::NoInstruction);
    let strays = strays.filter(|&change| data.allows(change)).take(LISTED);
    list.extend(strays.map(|change| Hypothesis::new(change, Rate::Always)));
    list
}

/// Each opcode of the sample, and each class. The trace itself says where jumps and ends are.
fn scopes(data: &Data) -> Vec<Scope> {
    let mut scopes = Vec::new();
    for opcode in &data.opcodes {
        if !matches!(opcode.class, Class::Jump | Class::End | Class::Unknown) {
            for scope in
                opcode.name.map(Scope::Opcode).into_iter().chain([Scope::Class(opcode.class)])
            {
                scopes.extend((!scopes.contains(&scope)).then_some(scope));
            }
        }
    }
    scopes
}

impl<'a> Counts<'a> {
    fn new(model: &Model, data: &'a Data<'a>) -> Self {
        let mut categories = vec![Category::Known(Token::Immediate)];
        let given = data.kinds.iter().filter_map(|&kind| data.category(Emission::Kind(kind)));
        let opcodes = (0..data.opcodes.len() as u16).map(|it| model.odds(it, WaveSize::Wave64));
        for category in given.chain(opcodes.flat_map(|odds| odds.expected.iter().map(|it| it.0))) {
            categories.extend((!categories.contains(&category)).then_some(category));
        }
        let mut counts = Self { data, categories, excess: Vec::new() };
        counts.excess = data.segments.iter().map(|it| counts.excess_of(it, model)).collect();
        counts
    }

    fn index(&self, category: Option<Category>) -> usize {
        self.categories.iter().position(|&it| Some(it) == category).unwrap_or(0)
    }

    fn category_of(&self, symbol: u8) -> usize {
        self.index(self.data.category(Emission::Kind(self.data.kinds[usize::from(symbol)])))
    }

    fn excess_of(&self, segment: &Segment, model: &Model) -> Excess {
        const IMMEDIATE: usize = 0;
        let (data, site) = (self.data, &self.data.sites[segment.site]);
        let none = || vec![0.0; self.categories.len()];
        let (mut excess, mut loose, mut skippable) = (none(), none(), none());
        let mut by_flag = vec![false; self.categories.len()];
        for &(opcode, count) in &site.counts {
            let odds = model.odds(opcode, site.wave_size);
            let set = data.code.emissions.set(data.opcodes[usize::from(opcode)].first);
            for &(category, tokens) in &odds.expected {
                let (index, tokens) = (self.index(Some(category)), tokens * f64::from(count));
                excess[index] -= tokens;
                by_flag[index] |= odds.repeats_by_flag;
                skippable[index] +=
                    tokens * f64::from(set.emissions.contains(&Emission::Token(Token::Immediate)));
            }
        }
        for token in &segment.tokens {
            let index = self.category_of(token.kind);
            if model.expects_loose(token.kind) {
                loose[index] += 1.0;
            } else if !(token.is_second_half && by_flag[index]) {
                excess[index] += 1.0;
            }
        }
        // Immediates that just make up for other tokens are instructions that were skipped.
        let is_skipped = |(index, (&excess, &most)): (usize, (&f64, &f64))| {
            index == IMMEDIATE || (-most..=0.0).contains(&excess)
        };
        if excess.iter().sum::<f64>() == 0.0
            && excess.iter().zip(&skippable).enumerate().all(is_skipped)
        {
            return none();
        }
        // Tokens that are taken for no instruction come into question only where others are missing.
        if excess.iter().any(|&it| it < 0.0) {
            excess.iter_mut().zip(loose).for_each(|(excess, loose)| *excess += loose);
        }
        excess
    }

    /// Each segment that has instructions in scope, with their count.
    fn hits(&self, scope: Scope) -> Vec<(usize, f64)> {
        let data = self.data;
        let covered: Vec<_> = data.opcodes.iter().map(|opcode| scope.covers(opcode)).collect();
        let count = |site: &super::segments::Site| -> u32 {
            site.counts.iter().filter(|it| covered[usize::from(it.0)]).map(|it| it.1).sum()
        };
        let by_site: Vec<_> = data.sites.iter().map(count).collect();
        let all = data.segments.iter().map(|segment| f64::from(by_site[segment.site])).enumerate();
        all.filter(|it| it.1 > 0.0).collect()
    }

    fn score(&self, mut shift: Shift, hits: &[(usize, f64)]) -> Shift {
        // Sums of excess times shift, and of the shift squared: plain, and damped for the segments
        // that are far off, which may be from other code.
        let (mut plain, mut damped) = ([0.0; 2], [0.0; 2]);
        for &(index, count) in hits {
            let (segment, excess) = (&self.data.segments[index], &self.excess[index]);
            if shift.only.is_some_and(|only| only != self.data.sites[segment.site].wave_size) {
                continue;
            }
            let damping = 1.0 + excess.iter().map(|it| it.abs()).sum::<f64>();
            for (category, change) in [(shift.from, -count), (shift.to, count)] {
                let Some(excess) = category.map(|it| excess[it]) else { continue };
                shift.always += segment.weight * (excess.abs() - (excess - change).abs());
                for (sum, product) in [excess * change, change * change].into_iter().enumerate() {
                    plain[sum] += segment.weight * product;
                    damped[sum] += segment.weight * product / damping;
                }
            }
        }
        if damped[0] > 0.0 && shift.from != shift.to {
            shift.sometimes = damped[0] * damped[0] / damped[1];
            shift.rate = (plain[0] / plain[1]).clamp(MIN_RATE, 1.0 - MIN_RATE);
        }
        shift
    }

    fn hypotheses(&self, shift: &Shift) -> Vec<Hypothesis> {
        let Shift { scope, only, .. } = *shift;
        let kinds = shift.to.map(|to| self.likely_kinds(scope, to)).unwrap_or_default();
        let emissions = kinds.into_iter().map(emission_of);
        let changes: Vec<_> = match (shift.is_second, shift.to) {
            (false, None) => vec![Change::First(scope, Emission::Nothing)],
            (false, Some(_)) => emissions.map(|it| Change::First(scope, it)).collect(),
            (true, _) if only.is_some() => vec![Change::Second(scope, Emission::Same, only)],
            (true, to) => {
                let opcode = self.data.opcodes.iter().find(|it| scope.covers(it));
                let set = opcode.map(|opcode| self.data.code.emissions.set(opcode.first));
                let usual = set.and_then(|set| self.data.category(*set.emissions.first()?));
                let repeats = to != Some(0) && usual.is_some() && Some(self.index(usual)) == to;
                let same = repeats.then_some(Emission::Same);
                same.into_iter()
                    .chain(emissions)
                    .map(|it| Change::Second(scope, it, None))
                    .collect()
            }
        };
        let rates = |change: Change| {
            let by_flag = matches!(change, Change::Second(_, Emission::Same, Some(_)));
            let always = (shift.always > 0.0).then_some(Rate::Always);
            let sometimes = (shift.sometimes > 0.0).then_some(Rate::Sometimes(shift.rate));
            let rates = [always, sometimes, by_flag.then_some(Rate::ByFlag)];
            rates.into_iter().flatten().map(move |rate| Hypothesis::new(change, rate))
        };
        changes.into_iter().filter(|&change| self.data.allows(change)).flat_map(rates).collect()
    }

    /// The kinds of a category that are most often there when it is in excess beside these instructions.
    fn likely_kinds(&self, scope: Scope, category: usize) -> Vec<u8> {
        let hits = self.hits(scope);
        let presence = |symbol: u8| -> f64 {
            let of_segment = |&(index, count): &(usize, f64)| {
                let segment = &self.data.segments[index];
                let tokens = segment.tokens.iter().filter(|it| it.kind == symbol).count() as f64;
                segment.weight * tokens.min(count).min(self.excess[index][category].max(0.0))
            };
            hits.iter().map(of_segment).sum()
        };
        let symbols = self.symbols().filter(|&symbol| self.category_of(symbol) == category);
        self.ranked(symbols, presence).into_iter().take(MAX_KINDS).collect()
    }

    /// The kinds whose tokens are mostly in excess.
    fn stray_kinds(&self) -> Vec<u8> {
        let saving = |symbol: u8| -> f64 {
            let category = self.category_of(symbol);
            let of_segment = |(segment, excess): (&Segment, &Excess)| {
                let tokens = segment.tokens.iter().filter(|it| it.kind == symbol).count() as f64;
                segment.weight * (excess[category].abs() - (excess[category] - tokens).abs())
            };
            self.data.segments.iter().zip(&self.excess).map(of_segment).sum()
        };
        self.ranked(self.symbols(), saving)
    }

    /// The indices into [`Data::kinds`] that a rule can be about.
    fn symbols(&self) -> impl Iterator<Item = u8> {
        let is_free = |kind| {
            !matches!(self.data.token(kind), Token::Jump | Token::End | Token::ContextSwitch)
        };
        (0..=u8::MAX).zip(&self.data.kinds).filter(move |(_, kind)| is_free(**kind)).map(|it| it.0)
    }

    /// The kinds of the symbols with a positive score, the highest first.
    fn ranked(&self, symbols: impl Iterator<Item = u8>, score: impl Fn(u8) -> f64) -> Vec<u8> {
        let mut scored: Vec<_> =
            symbols.map(|it| (it, score(it))).filter(|it| it.1 > 0.0).collect();
        scored.sort_by(|a, b| b.1.total_cmp(&a.1));
        scored.into_iter().map(|(symbol, _)| self.data.kinds[usize::from(symbol)]).collect()
    }
}
