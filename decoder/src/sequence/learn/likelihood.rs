//! How many bits it takes to describe a segment's tokens, given its instructions and some hypotheses.
//!
//! The probability of the tokens is summed over every way of aligning them with the instructions, in
//! which a missing, surplus or replaced token is possible but costly. Summing matters: a token that
//! is missing from a run of twenty like instructions says little about any one of them.
//!
//! Tokens can also be described without the code, by how common each is. A segment never costs more
//! than that, so tokens from other code do not reward rules that are loose enough to fit anything.

use super::hypothesis::{Change, Hypothesis, Outcome, Rate, about, first_outcomes};
use super::segments::{Data, Opcode, Segment};
use crate::sequence::emissions::Role;
use crate::sqtt::kinds::pseudo;
use crate::trace::Token;
use crate::{Emission, WaveSize};

/// The odds of what no rule allows.
const MISSING: f64 = 1.0 / 256.0;
const SURPLUS: f64 = 1.0 / 1024.0;
const REPLACED: f64 = 1.0 / 2048.0;
/// The odds of a token of an unknown kind, which does not stop a wave but is still a surprise.
const UNKNOWN: f64 = 1.0 / 64.0;
/// The odds of a token of a known kind, if a hypothesis says that it is no instruction.
const STRAY: f64 = 1.0 / 16.0;
/// The odds that two tokens that look like the halves of an instruction are not, under [`Rate::ByFlag`].
const FALSE_HALVES: f64 = 1.0 / 64.0;
/// The bits that it takes to say that a segment's tokens are not from its code.
const WRONG_CODE_BITS: f64 = 12.0;
/// An alignment may stray this many tokens from an even spread, and more if the counts differ.
const MIN_BAND: f64 = 6.0;
const MAX_BAND: f64 = 40.0;

/// Tokens that one sort of instruction can give alike, such as the kinds of vector memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Category {
    Known(Token),
    Kind(u8),
}

impl Data<'_> {
    pub fn category(&self, emission: Emission) -> Option<Category> {
        let token = match emission {
            Emission::Token(token) => token,
            Emission::Kind(kind) if self.token(kind) == Token::Other => {
                return Some(Category::Kind(kind));
            }
            Emission::Kind(kind) => self.token(kind),
            Emission::Nothing | Emission::Same => return None,
        };
        Some(Category::Known(match token {
            Token::Flat => Token::Vmem,
            Token::BranchNotTaken => Token::BranchTaken,
            _ => token,
        }))
    }

    /// For each segment, the bits of its tokens without its code.
    pub fn bits_without_code(&self) -> Vec<f64> {
        let category = |&kind: &u8| self.category(Emission::Kind(kind));
        let categories: Vec<_> = self.kinds.iter().map(category).collect();
        let mut counts = vec![0.0; self.kinds.len()];
        for segment in &self.segments {
            segment.tokens.iter().for_each(|it| counts[usize::from(it.kind)] += segment.weight);
        }
        let all: f64 = counts.iter().sum();
        let alike = |own| -> f64 {
            categories.iter().zip(&counts).filter(|(other, _)| *other == own).map(|it| it.1).sum()
        };
        let bits: Vec<_> = categories.iter().map(|own| (all / alike(own)).log2()).collect();
        let of = |segment: &Segment| {
            let tokens: f64 = segment.tokens.iter().map(|it| bits[usize::from(it.kind)]).sum();
            WRONG_CODE_BITS + tokens + (segment.tokens.len() as f64 + 1.0).log2()
        };
        self.segments.iter().map(of).collect()
    }
}

/// The odds of an opcode's tokens in waves of one size. The lists are by [`Data::kinds`].
#[derive(Clone, PartialEq)]
pub(super) struct Odds {
    first: Vec<f64>,
    silent: f64,
    second: Vec<f64>,
    /// Of a second token of any other kind than the first's, and of one of that kind.
    other_second: f64,
    same: f64,
    pub repeats_by_flag: bool,
    /// How many tokens of each category it gives on average, apart from those by flag.
    pub expected: Vec<(Category, f64)>,
}

/// The odds of all tokens under some hypotheses.
pub(super) struct Model {
    /// By opcode, for wave32 and for wave64.
    odds: Vec<[Odds; 2]>,
    /// By [`Data::kinds`], the odds of a token that belongs to no instruction.
    pub loose: Vec<f64>,
    immediate: Option<u8>,
}

impl Odds {
    fn new(opcode: &Opcode, size: WaveSize, hypotheses: &[Hypothesis], data: &Data) -> Self {
        let emissions = &data.code.emissions;
        let outcomes = first_outcomes(
            &emissions.set(opcode.first).emissions,
            &about(opcode, false, hypotheses, data),
        );
        let odds_of = |outcomes: &[Outcome], named: &[Emission]| {
            outcomes
                .iter()
                .filter(|it| named.contains(&it.emission))
                .map(|it| it.odds)
                .fold(0.0, f64::max)
        };
        let by_kind = |outcomes: &[Outcome], least: f64| -> Vec<f64> {
            let names = |kind| [Emission::Kind(kind), Emission::Token(data.token(kind))];
            let is_dropped =
                |kind| hypotheses.iter().any(|it| it.change == Change::NoInstruction(kind));
            let odds = |&kind: &u8| {
                if is_dropped(kind) { 0.0 } else { odds_of(outcomes, &names(kind)).max(least) }
            };
            data.kinds.iter().map(odds).collect()
        };
        let (mut seconds, mut repeats_by_flag) = (Vec::new(), false);
        for it in about(opcode, true, hypotheses, data) {
            if let Change::Second(_, emission, only) = it.change
                && only.is_none_or(|only| only == size)
            {
                seconds.push(Outcome { emission, odds: it.probability(), is_main: true });
                repeats_by_flag |= it.rate == Rate::ByFlag;
            }
        }
        // Waves that fitted a given rule for a second token have had their two records merged.
        let given = opcode.second.map(|set| emissions.set(set));
        let given = given
            .filter(|set| set.role == Role::Second(None) || set.role == Role::Second(Some(size)));
        for &emission in given.into_iter().flat_map(|set| &set.emissions) {
            seconds.extend((emission != Emission::Nothing).then_some(Outcome {
                emission,
                odds: 0.5,
                is_main: true,
            }));
        }
        let same = odds_of(&seconds, &[Emission::Same]);
        let mut expected = Vec::<(Category, f64)>::new();
        for it in outcomes.iter().filter(|it| it.is_main) {
            // The two directions of a branch are one category, and count once.
            let category =
                data.category(it.emission).filter(|own| expected.iter().all(|it| it.0 != *own));
            expected.extend(category.map(|category| (category, it.odds * (1.0 + same))));
        }
        expected
            .extend(seconds.iter().filter_map(|it| Some((data.category(it.emission)?, it.odds))));
        let has_token = outcomes.iter().any(|it| it.emission != Emission::Nothing);
        Self {
            first: by_kind(&outcomes, if has_token { REPLACED } else { 0.0 }),
            silent: odds_of(&outcomes, &[Emission::Nothing]).max(MISSING),
            second: by_kind(&seconds, 0.0),
            other_second: seconds.iter().map(|it| it.odds).sum::<f64>() - same,
            same,
            repeats_by_flag,
            expected,
        }
    }
}

impl Model {
    pub fn new(hypotheses: &[Hypothesis], data: &Data) -> Self {
        let odds = data.opcodes.iter().map(|opcode| Self::odds_of(opcode, hypotheses, data));
        let immediate = data.kinds.iter().position(|&kind| kind == pseudo::IMMEDIATE);
        let (loose, immediate) = (Self::loose(hypotheses, data), immediate.map(|at| at as u8));
        Self { odds: odds.collect(), loose, immediate }
    }

    /// The model of hypotheses that differ from this one's only about these opcodes.
    pub fn changed(&self, is_changed: &[bool], hypotheses: &[Hypothesis], data: &Data) -> Self {
        let odds = data.opcodes.iter().zip(&self.odds).zip(is_changed).map(
            |((opcode, odds), &is_changed)| {
                if is_changed { Self::odds_of(opcode, hypotheses, data) } else { odds.clone() }
            },
        );
        Self { odds: odds.collect(), loose: Self::loose(hypotheses, data), ..*self }
    }

    fn odds_of(opcode: &Opcode, hypotheses: &[Hypothesis], data: &Data) -> [Odds; 2] {
        [WaveSize::Wave32, WaveSize::Wave64].map(|size| Odds::new(opcode, size, hypotheses, data))
    }

    fn loose(hypotheses: &[Hypothesis], data: &Data) -> Vec<f64> {
        let odds = |&kind: &u8| match hypotheses.iter().rfind(|it| it.change.kind() == Some(kind)) {
            Some(it) if it.change != Change::NoInstruction(kind) => SURPLUS,
            Some(_) if data.is_skipped(kind) => 1.0,
            Some(_) => STRAY,
            None if data.code.kinds.is_ignored(kind) => 1.0,
            None if data.code.kinds.is_unknown(kind) => UNKNOWN,
            None => SURPLUS,
        };
        data.kinds.iter().map(odds).collect()
    }

    pub fn odds(&self, opcode: u16, size: WaveSize) -> &Odds {
        &self.odds[usize::from(opcode)][usize::from(size == WaveSize::Wave64)]
    }

    /// Whether tokens of this index into [`Data::kinds`] are expected to belong to no instruction.
    pub fn expects_loose(&self, kind: u8) -> bool {
        self.loose[usize::from(kind)] >= STRAY
    }

    /// The bits of a segment by its code, and how many cells it took to work them out.
    pub fn bits(&self, segment: &Segment, data: &Data) -> (f64, u64) {
        let (site, tokens) = (&data.sites[segment.site], &segment.tokens[..]);
        let odds = || site.opcodes.iter().map(|&opcode| self.odds(opcode, site.wave_size));
        let count = |odds: &Odds| odds.expected.iter().map(|it| it.1).sum::<f64>();
        let (expected, found) = (odds().map(count).sum::<f64>(), tokens.len() as f64);
        let band = (MIN_BAND + (found - expected).abs() + found.sqrt() / 2.0).min(MAX_BAND);
        let per_expected = if expected > 0.0 { found / expected } else { 0.0 };

        // `row[n]` is the probability that the instructions so far gave the first `n` tokens. It is
        // 0 outside `low..=high`, and scaled by 2 to the power of `scale`.
        let mut row = vec![0.0; tokens.len() + 1];
        let (mut low, mut high, mut scale, mut so_far, mut cells) = (0, 0, 0.0, 0.0, 0);
        row[0] = 1.0;
        for (index, token) in tokens.iter().enumerate().take(band as usize) {
            (row[index + 1], high) = (row[index] * self.loose[usize::from(token.kind)], index + 1);
        }
        for (done, odds) in (1..).zip(odds()) {
            so_far += count(odds);
            let (first, centre) = (low, so_far * per_expected);
            low = ((centre - band).max(0.0) as usize).clamp(low, high);
            high = if done == site.opcodes.len() {
                tokens.len()
            } else {
                ((centre + band) as usize).clamp(high, tokens.len())
            };
            let largest = self.advance(&mut row[first..=high], &tokens[first..], odds);
            row[first..low].fill(0.0);
            cells += (high - first + 1) as u64;
            if largest == 0.0 {
                return (f64::INFINITY, cells);
            } else if largest < 1e-30 {
                row[low..=high].iter_mut().for_each(|cell| *cell /= largest);
                scale += largest.log2();
            }
        }
        (-(row[tokens.len()].log2() + scale), cells)
    }

    /// Takes one instruction into a row. `tokens` start at the row's start. Returns the largest cell.
    #[inline]
    fn advance(&self, row: &mut [f64], tokens: &[super::segments::Symbol], odds: &Odds) -> f64 {
        /// Smaller cells are dropped, before they become so small that arithmetic on them is slow.
        const NEGLIGIBLE: f64 = 1e-200;
        let has_second = odds.same + odds.other_second > 0.0 || odds.repeats_by_flag;
        // The last cell before this instruction and after it, and the part of the latter in which
        // the instruction has just taken a first token.
        let (mut before, mut took) = (row[0], 0.0);
        row[0] *= odds.silent;
        let (mut after, mut largest) = (row[0], row[0]);
        for (index, (cell, token)) in row[1..].iter_mut().zip(tokens).enumerate() {
            let kind = usize::from(token.kind);
            let takes = before * odds.first[kind];
            let mut ends_here = takes;
            if has_second {
                let by_flag =
                    |it: &super::segments::Symbol| odds.repeats_by_flag && it.is_second_half;
                let same = if Some(token.kind) == self.immediate { 0.0 } else { odds.same };
                let alone = match tokens.get(index + 1) {
                    Some(next) if by_flag(next) => FALSE_HALVES,
                    _ => (1.0 - same - odds.other_second).max(MISSING),
                };
                let repeat = if by_flag(token) {
                    1.0 - FALSE_HALVES
                } else {
                    f64::from(token.repeats) * odds.same
                };
                ends_here = takes * alone + took * (odds.second[kind] + repeat);
            }
            (before, took) = (*cell, takes);
            after = before * odds.silent + ends_here + after * self.loose[kind];
            *cell = if after > NEGLIGIBLE { after } else { 0.0 };
            (after, largest) = (*cell, largest.max(*cell));
        }
        largest
    }
}
