//! The waves that the learner looks at.

use std::collections::BTreeMap;

use crate::WaveSize;
use crate::code::FunctionId;
use crate::sequence::choose::Chooser;
use crate::sequence::path::Start;
use crate::sequence::propose::Proposer;
use crate::sequence::search::Search;
use crate::sequence::steps::Code;
use crate::sequence::streams::Streams;
use crate::sequence::tokens::WaveTokens;
use crate::sequence::window::Draws;
use crate::sqtt::Anchor;
use crate::sqtt::kinds::{BARRIER_TOKENS, Kinds, pseudo};
use crate::trace::{DecidedBy, Token};

/// The most shaders with troubled waves that are sampled, and the most others.
const MAX_TROUBLED_SHADERS: usize = 192;
const MAX_OTHER_SHADERS: usize = 64;
/// The most troubled waves of one shader, and the most others.
const MAX_WAVES_OF_A_SHADER: usize = 32;
/// The sample ends once it has this many waves, or this many records.
const MAX_WAVES: usize = 1024;
const MAX_RECORDS: usize = 1 << 17;
/// A longer wave is cut at its next branch.
const LONG_WAVE: usize = 1 << 11;
/// If the trace names no shader for a wave, it is paired with this many of those in flight.
const MAX_SUSPECTS: usize = 8;
/// The most waves, and records, on which new rules are tested for breaking what fitted.
const MAX_TESTED_WAVES: usize = 1 << 13;
const MAX_TESTED_RECORDS: usize = 1 << 22;

/// A stream's index, and a wave's among that stream's.
pub(super) type WaveId = (usize, usize);

/// A wave with the code that it should fit. It has all its tokens, also those that made no record.
pub(super) struct Case {
    pub wave: WaveId,
    pub start: Start,
    /// Each token's kind and wave64 flag.
    pub tokens: Vec<(u8, bool)>,
    /// Here `record` is an index into `tokens`.
    anchors: Vec<Anchor>,
    ends: bool,
    pub wave_size: WaveSize,
    /// It does not fit, or it has tokens that made no record and perhaps should have.
    pub is_troubled: bool,
    /// How many of the capture's waves it stands for.
    pub weight: f64,
}

/// The tokens of a case that make records under some rules.
pub(super) struct Records {
    pub kinds: Vec<u8>,
    flags: Vec<bool>,
    anchors: Vec<Anchor>,
    /// Each one's index among the case's tokens.
    pub origins: Vec<usize>,
}

impl Case {
    fn new(streams: &Streams, id: WaveId, start: Start, longest: usize, kinds: &Kinds) -> Self {
        let (stream, mut flags) = (&streams.timed[id.0], Vec::new());
        let all = WaveTokens::of(stream, id.1, Some(&mut flags));
        let is_branch = |&kind: &u8| {
            matches!(kinds.tokens[usize::from(kind)], Token::BranchTaken | Token::BranchNotTaken)
        };
        let cut = all.kinds.iter().skip(longest).position(is_branch);
        let wave = cut.map_or(all, |cut| all.prefix(longest + cut + 1));
        let records = stream.stream.store.records(&stream.waves[id.1].wave);
        let mut skipped = stream.waves[id.1].skipped().iter().peekable();
        let (mut tokens, mut after) = (Vec::new(), vec![0]);
        for (index, &kind) in wave.kinds.iter().enumerate() {
            let record = records.timed(index);
            let is_end = kinds.tokens[usize::from(kind)] == Token::End;
            let issue = if is_end { u32::MAX } else { record.time.saturating_add(record.stall) };
            let earlier = std::iter::from_fn(|| skipped.next_if(|token| token.time < issue));
            tokens.extend(earlier.map(|token| (token.kind, false)));
            match kind {
                pseudo::BARRIER => tokens.extend(BARRIER_TOKENS.map(|kind| (kind, false))),
                _ => tokens.push((kind, wave.is_flagged(index))),
            }
            after.push(tokens.len() as u32);
        }
        tokens.extend(skipped.filter(|_| wave.ends).map(|token| (token.kind, false)));
        let moved = |it: &Anchor| Anchor {
            record: after[(it.record as usize).min(after.len() - 1)],
            ..*it
        };
        let anchors = wave.anchors.iter().map(moved).collect();
        let WaveTokens { ends, wave_size, .. } = wave;
        Self { wave: id, start, tokens, anchors, ends, wave_size, is_troubled: false, weight: 1.0 }
    }

    pub fn records(&self, kinds: &Kinds) -> Records {
        let makes_record = |&index: &usize| !is_skipped(self.tokens[index].0, kinds);
        let origins: Vec<_> = (0..self.tokens.len()).filter(makes_record).collect();
        let (kinds, flags) = origins.iter().map(|&index| self.tokens[index]).unzip();
        let moved = |anchor: &Anchor| {
            let record = origins.partition_point(|&index| index < anchor.record as usize) as u32;
            Anchor { record, ..*anchor }
        };
        Records { kinds, flags, anchors: self.anchors.iter().map(moved).collect(), origins }
    }

    pub fn wave_tokens<'a>(
        &self,
        Records { kinds, flags, anchors, .. }: &'a Records,
    ) -> WaveTokens<'a> {
        WaveTokens { kinds, flags, wave_size: self.wave_size, anchors, ends: self.ends, id: None }
    }
}

pub(super) fn is_skipped(kind: u8, kinds: &Kinds) -> bool {
    kinds.is_unknown(kind) || kinds.is_ignored(kind)
}

/// The troubled waves of one shader, or its others. A deferred wave comes with its draws in flight.
type Stratum = Vec<(WaveId, Option<Draws>)>;

/// Some waves of each shader, spread over the capture. None if no wave is troubled.
pub(super) fn cases(streams: &Streams, code: &Code) -> Vec<Case> {
    let strata = strata(streams, code);
    let mut choosers: Vec<Option<Chooser>> = streams.timed.iter().map(|_| None).collect();
    let mut picks: Vec<(usize, Vec<Case>)> = strata.iter().map(|_| Default::default()).collect();
    let (mut waves, mut records) = (0, 0);
    // One wave of each stratum in turn, so that a few long shaders cannot crowd out the others.
    for rank in 0..MAX_WAVES_OF_A_SHADER {
        for ((is_troubled, stratum), (picked, cases)) in strata.iter().zip(&mut picks) {
            let Some(index) = spread(rank, stratum.len()) else { continue };
            // A rule needs two waves, so the budget must not end the sample at one of each.
            if waves >= MAX_WAVES || records >= MAX_RECORDS * if rank < 2 { 4 } else { 1 } {
                break;
            }
            let (id, deferred) = stratum[index];
            let starts = match deferred {
                None => Vec::from_iter(start_of_placed(streams, id, code)),
                Some(draws) => {
                    let search = || Search::new(streams.timed.len(), 0);
                    let new = || Chooser::new(code, &streams.commands[id.0], search());
                    suspects(choosers[id.0].get_or_insert_with(new), streams, id, draws)
                }
            };
            (*picked, waves) = (*picked + 1, waves + 1);
            for &start in &starts {
                let case = Case::new(streams, id, start, LONG_WAVE, code.kinds);
                records += case.tokens.len();
                cases.push(Case { is_troubled: *is_troubled, ..case });
            }
        }
    }
    let weighted = strata.iter().zip(picks).flat_map(|((_, stratum), (picked, cases))| {
        let weight = stratum.len() as f64 / picked as f64;
        cases.into_iter().map(move |case| Case { weight, ..case })
    });
    weighted.collect()
}

/// One wave for each path that fitted, or as many as are worth testing, spread over the capture.
pub(super) fn fitted<'a>(streams: &'a Streams, code: &'a Code) -> impl Iterator<Item = Case> {
    let mut seen = foldhash::HashSet::default();
    let distinct = placed(streams).filter(|&(stream, index)| {
        let timed = &streams.timed[stream].waves[index];
        let has_more = !timed.anchors().is_empty() || !timed.skipped().is_empty();
        seen.insert((stream, timed.wave.shader, timed.wave.slab.kinds)) || has_more
    });
    let distinct: Vec<_> = distinct.collect();
    let len = |&(stream, index): &WaveId| streams.timed[stream].waves[index].wave.slab.len();
    let step = (distinct.len().div_ceil(MAX_TESTED_WAVES))
        .max(distinct.iter().map(len).sum::<usize>().div_ceil(MAX_TESTED_RECORDS));
    distinct.into_iter().step_by(step.max(1)).filter_map(move |id| {
        Some(Case::new(streams, id, start_of_placed(streams, id, code)?, usize::MAX, code.kinds))
    })
}

/// The whole waves that fit a shader by the rules as they were given.
fn placed(streams: &Streams) -> impl Iterator<Item = WaveId> {
    streams.timed.iter().enumerate().flat_map(|(stream, timed)| {
        let waves = timed.waves.iter().map(|timed| &timed.wave).enumerate();
        let placed = waves.filter(|(_, it)| it.resolved > 0 && it.verdict.enters_statistics());
        placed.map(move |(index, _)| (stream, index))
    })
}

/// Each with whether its waves are troubled.
fn strata(streams: &Streams, code: &Code) -> Vec<(bool, Stratum)> {
    let timed = |(stream, index): WaveId| &streams.timed[stream].waves[index];
    // A token that made no record is suspect if its kind is unknown, or an instruction lacks one.
    let has_suspect_token = |id: WaveId| {
        let doubts = &streams.findings[id.0].doubts[id.1];
        (doubts.incomplete || doubts.guessed_path)
            && !timed(id).skipped().is_empty()
            && !code.rules.options.strict
    };
    let mut troubled = BTreeMap::<Option<FunctionId>, Stratum>::new();
    for (stream, findings) in streams.findings.iter().enumerate() {
        let proposer =
            std::cell::LazyCell::new(|| Proposer::new(&streams.commands[stream], code.program));
        for &(index, draws) in &findings.deferred {
            if timed((stream, index)).wave.verdict.enters_statistics() {
                let proposals = proposer.proposals(&streams.attributions[stream].contexts[index]);
                let shader = proposals.first().and_then(|(own, _)| own.entry.shader());
                troubled.entry(shader).or_default().push(((stream, index), Some(draws)));
            }
        }
    }
    let ids = |(stream, findings): (usize, &crate::sequence::place::Findings)| {
        (0..findings.doubts.len()).map(move |index| (stream, index))
    };
    if troubled.is_empty()
        && !streams.findings.iter().enumerate().flat_map(ids).any(has_suspect_token)
    {
        return Vec::new();
    }
    let mut fitting = BTreeMap::<_, Stratum>::new();
    for id in placed(streams) {
        let strata = if has_suspect_token(id) { &mut troubled } else { &mut fitting };
        strata.entry(timed(id).wave.shader).or_default().push((id, None));
    }
    let (mut strata, step) = (Vec::new(), troubled.len().div_ceil(MAX_TROUBLED_SHADERS).max(1));
    fitting.retain(|shader, _| step == 1 || !troubled.contains_key(shader));
    for (shader, waves) in troubled.into_iter().step_by(step) {
        strata.push((true, waves));
        strata.extend(fitting.remove(&shader).map(|waves| (false, waves)));
    }
    let step = fitting.len().div_ceil(MAX_OTHER_SHADERS).max(1);
    strata.extend(fitting.into_values().step_by(step).map(|waves| (false, waves)));
    strata
}

/// The index of the `rank`th pick among `len` waves, such that the first few picks lie far apart.
fn spread(rank: usize, len: usize) -> Option<usize> {
    const _: () = assert!(MAX_WAVES_OF_A_SHADER.is_power_of_two());
    let shuffled = rank.reverse_bits() >> (usize::BITS - MAX_WAVES_OF_A_SHADER.ilog2());
    if len > MAX_WAVES_OF_A_SHADER {
        Some(shuffled * len / MAX_WAVES_OF_A_SHADER)
    } else {
        (rank < len).then_some(rank)
    }
}

fn start_of_placed(streams: &Streams, (stream, index): WaveId, code: &Code) -> Option<Start> {
    let (commands, wave) = (&streams.commands[stream], &streams.timed[stream].waves[index].wave);
    let shader = wave.shader?;
    if wave.decided_by == Some(DecidedBy::Cursor) {
        return Some(Start::of(code, shader));
    }
    // The trace named it, so its first proposal is recorded code or a prolog that was believed.
    let context = &streams.attributions[stream].contexts[index];
    let proposals = Proposer::trusting(commands).proposals(context);
    Some(proposals.first()?.0.start(commands))
}

fn suspects(
    chooser: &mut Chooser,
    streams: &Streams,
    (stream, index): WaveId,
    draws: Draws,
) -> Vec<Start> {
    let mut flags = Vec::new();
    let flags = chooser.walker.code.emissions.has_second_tokens().then_some(&mut flags);
    let tokens = WaveTokens::of(&streams.timed[stream], index, flags);
    let suspects = chooser.suspects(&streams.attributions[stream].contexts[index], draws, tokens);
    suspects.iter().take(MAX_SUSPECTS).map(|it| it.start(&streams.commands[stream])).collect()
}
