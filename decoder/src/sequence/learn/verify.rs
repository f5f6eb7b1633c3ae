//! Tests the chosen hypotheses as rules, on whole waves.

use std::collections::BTreeSet;

use super::hypothesis::{self, Change, Hypothesis, Rate};
use super::sample::{self, Case};
use super::segments::Data;
use super::shortlist::MIN_RATE;
use crate::Rule;
use crate::code::Line;
use crate::sequence::rules::{Lesson, Rules};
use crate::sequence::steps::Code;
use crate::sequence::streams::Streams;
use crate::sequence::walk::Walker;

/// One wave's oddity is a repair. Only what others have reported from hardware needs no second wave.
const MIN_WAVES: usize = 2;
/// Enough rules make any tokens fit a short program, so each must stand on this many lines of code.
const MIN_LINES_PER_RULE: usize = 6;
/// Of the troubled waves that a rule is about, this share must fit once all rules are in force.
/// Rules that discard most tokens make a few waves fit by chance, and leave the others as they were.
const MIN_SHARE_THAT_FITS: f64 = 1.0 / 3.0;

/// The waves of the sample that needed a rule, and the lines at which they did.
#[derive(Clone, Default)]
struct Support {
    waves: BTreeSet<sample::WaveId>,
    lines: BTreeSet<Line>,
}

/// What the troubled waves of the sample do under a set of rules.
#[derive(Default)]
struct Outcome {
    /// For each rule.
    support: Vec<Support>,
    fitting: BTreeSet<sample::WaveId>,
    /// The lines that those waves ran.
    lines: foldhash::HashSet<Line>,
}

pub(super) fn lessons(
    mut hypotheses: Vec<Hypothesis>,
    data: &Data,
    cases: &[Case],
    streams: &Streams,
    code: &Code,
) -> Vec<Lesson> {
    if hypotheses.is_empty() {
        return Vec::new();
    }
    let fitted: Vec<_> = sample::fitted(streams, code).collect();
    let generation = code.kinds.generation;
    loop {
        loosen_what_breaks(&mut hypotheses, &fitted, data, code);
        let (groups, mut lessons) = (groups(&hypotheses), as_lessons(&hypotheses, data));
        let Outcome { support, fitting, lines } = try_out(&lessons, cases, code);
        let is_reported =
            |group: &[&Hypothesis]| group.iter().all(|it| it.change.is_reported(generation));
        let is_weak = |(group, support): &(&Vec<&Hypothesis>, &Support)| {
            if is_reported(group) {
                return support.waves.is_empty();
            }
            let concerned = waves_concerned(group[0].change, cases, data);
            let fit = concerned.intersection(&fitting).count();
            support.waves.len() < MIN_WAVES
                || (fit as f64) < MIN_SHARE_THAT_FITS * concerned.len() as f64
        };
        let weak: Vec<_> =
            groups.iter().zip(&support).filter(is_weak).map(|it| it.0[0].change).collect();
        if !weak.is_empty() {
            hypotheses.retain(|it| !weak.iter().any(|change| change.shares_rule(it.change)));
            continue;
        }
        let is_about_code = |group: &[&Hypothesis]| {
            !is_reported(group)
                && !group
                    .iter()
                    .all(|it| it.change.kind().is_some_and(|kind| data.is_skipped(kind)))
        };
        let rules_about_code = groups.iter().filter(|group| is_about_code(group)).count();
        if MIN_LINES_PER_RULE * rules_about_code > lines.len() {
            return Vec::new();
        }
        for ((lesson, group), support) in lessons.iter_mut().zip(&groups).zip(support) {
            let is_alone = support.lines.len() == 1 && is_about_code(group);
            lesson.only_line = support.lines.first().copied().filter(|_| is_alone);
        }
        return lessons;
    }
}

/// The hypotheses of each rule.
fn groups(hypotheses: &[Hypothesis]) -> Vec<Vec<&Hypothesis>> {
    let mut groups = Vec::<Vec<&Hypothesis>>::new();
    for hypothesis in hypotheses {
        match groups.iter_mut().find(|group| group[0].change.shares_rule(hypothesis.change)) {
            Some(group) => group.push(hypothesis),
            None => groups.push(vec![hypothesis]),
        }
    }
    groups
}

fn as_lessons(hypotheses: &[Hypothesis], data: &Data) -> Vec<Lesson> {
    let lesson = |group: Vec<&Hypothesis>| Lesson {
        rule: Rule {
            generations: vec![data.code.kinds.generation],
            effect: hypothesis::effect(&group, data),
        },
        is_ambiguous: group.iter().any(|it| it.is_ambiguous),
        only_line: None,
    };
    groups(hypotheses).into_iter().map(lesson).collect()
}

/// Runs `test` with a walker that has these rules too.
fn under<T>(learned: &[Lesson], code: &Code, test: impl FnOnce(&mut Walker) -> T) -> T {
    let rules = Rules { learned, ..code.rules };
    let kinds = rules.kinds(code.kinds.generation);
    test(&mut Walker::new(&Code::new(code.program, &kinds, rules, code.hides_barrier_waits)))
}

fn fits(case: &Case, walker: &mut Walker) -> bool {
    let records = case.records(walker.code.kinds);
    walker.follow(&case.start, case.wave_tokens(&records)).is_ok_and(|fit| !fit.misses_main)
}

/// Makes a rule hold only sometimes if a wave that fitted without it would fail with it.
fn loosen_what_breaks(hypotheses: &mut Vec<Hypothesis>, fitted: &[Case], data: &Data, code: &Code) {
    let loosened = |hypotheses: &[Hypothesis], is_chosen: &dyn Fn(usize) -> bool| -> Vec<_> {
        let loosen = |(index, it): (usize, &Hypothesis)| match it.change {
            _ if !is_chosen(index) || it.rate == Rate::ByFlag => Some(*it),
            Change::NoInstruction(_) => None,
            _ => {
                let sharing = hypotheses.iter().filter(|other| other.change.shares_rule(it.change));
                let most = (1.0 - MIN_RATE) / sharing.count() as f64;
                Some(Hypothesis { rate: Rate::Sometimes(it.probability().min(most)), ..*it })
            }
        };
        hypotheses.iter().enumerate().filter_map(loosen).collect()
    };
    let (mut given, mut rest) = (Walker::new(code), fitted);
    while let Some(broken) = under(&as_lessons(hypotheses, data), code, |walker| {
        rest.iter().position(|case| !fits(case, walker) && fits(case, &mut given))
    }) {
        let case = &rest[broken];
        let mends =
            |it: &Vec<Hypothesis>| under(&as_lessons(it, data), code, |walker| fits(case, walker));
        let singly =
            (0..hypotheses.len()).map(|chosen| loosened(hypotheses, &|index| index == chosen));
        let mended = singly.chain([loosened(hypotheses, &|_| true)]).find(mends);
        (*hypotheses, rest) = (mended.unwrap_or_default(), &rest[broken + 1..]);
    }
}

/// The troubled waves that have a token of the change's kind, or whose shader runs its opcodes.
fn waves_concerned(change: Change, cases: &[Case], data: &Data) -> BTreeSet<sample::WaveId> {
    let is_covered = |opcode: u16| {
        change.scope().is_some_and(|scope| scope.covers(&data.opcodes[usize::from(opcode)]))
    };
    let sites = data.sites.iter().filter(|site| site.counts.iter().any(|it| is_covered(it.0)));
    let functions: BTreeSet<_> = sites.filter_map(|site| site.function).collect();
    let is_concerned = |case: &&Case| match change {
        Change::NoInstruction(kind) => case.tokens.iter().any(|token| token.0 == kind),
        _ => case.start.entry.shader().is_some_and(|shader| functions.contains(&shader)),
    };
    cases.iter().filter(|case| case.is_troubled).filter(is_concerned).map(|it| it.wave).collect()
}

fn try_out(lessons: &[Lesson], cases: &[Case], code: &Code) -> Outcome {
    let mut outcome =
        Outcome { support: vec![Support::default(); lessons.len()], ..Outcome::default() };
    let Outcome { support, fitting, lines } = &mut outcome;
    under(lessons, code, |walker| {
        let code = walker.code;
        for case in cases.iter().filter(|case| case.is_troubled) {
            let records = case.records(code.kinds);
            let tokens = case.wave_tokens(&records);
            let fit = match code.rules.options.strict {
                true => walker.follow(&case.start, tokens).ok(),
                false => walker.repair(&case.start, tokens),
            };
            let Some(fit) = fit.filter(|fit| !fit.misses_main) else { continue };
            let alignment = walker.alignment_of(&fit);
            let by_notes = alignment
                .notes
                .iter()
                .map(|it| (it.needed_rule(tokens.kinds, code), Some(it.line)));
            let by_kinds =
                case.tokens.iter().map(|&(kind, _)| (code.rules.that_ignore(kind), None));
            for (rule, line) in by_notes.chain(by_kinds).filter(|it| it.0 != 0) {
                let support = &mut support[rule.trailing_zeros() as usize];
                support.waves.insert(case.wave);
                support.lines.extend(line);
            }
            fitting.insert(case.wave);
            lines.extend(alignment.lines[..tokens.kinds.len()].iter().copied());
            lines.extend(alignment.notes.iter().map(|note| note.line));
        }
    });
    outcome
}
