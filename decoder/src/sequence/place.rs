//! Puts the lines on one stream's waves, and gives each its verdict.

use super::choose::{Choice, Chooser};
use super::emissions::Silence;
use super::memo::{Pairing, Placement};
use super::path::Trail;
use super::search::Search;
use super::steps::Code;
use super::walk::{Note, Stop};
use crate::code::Line;
use crate::isa::Class;
use crate::sqtt::draws::{Commands, Sighting};
use crate::sqtt::kinds::pseudo;
use crate::sqtt::{Recording, TimedWave};
use crate::trace::{
    Cause, Confidence, Draft, Evidence, Mismatch, OutOfMemory, Store, Timed, Verdict, Wave,
};
use crate::{HwStage, Progress};

/// How the queues of draws fared against the fit.
#[derive(Debug, Default)]
pub(super) struct QueueRecord {
    /// By stage: waves that fit their queue's head, and waves that fit another shader instead.
    pub agreed: [u64; 5],
    pub contradicted: [u64; 5],
    /// The waves for which only the queue chose between shaders.
    pub contested: Vec<usize>,
}

pub(super) fn trail<'a>(timed: &'a TimedWave, kinds: &'a [u8]) -> Trail<'a> {
    let ends = timed.wave.verdict == Verdict::Complete || kinds.last() == Some(&pseudo::END);
    let anchors = timed.anchors();
    Trail { kinds, anchors, ends, pattern: anchors.is_empty().then_some(timed.wave.slab.kinds) }
}

struct Placer<'a> {
    chooser: Chooser<'a>,
    commands: &'a Commands,
    queues: QueueRecord,
    /// Instructions at open points, by their set and the kind that they took. The last is none.
    pairings: Vec<[u64; 257]>,
}

/// `streams` is how many share the budget for searches.
pub(super) fn place(
    recording: &mut Recording,
    (commands, sightings): (&Commands, &[Sighting]),
    code: &Code,
    streams: usize,
    progress: &Progress,
) -> QueueRecord {
    let Recording { waves, stream, evidence, .. } = recording;
    let records = waves.iter().map(|timed| timed.wave.slab.len() as u64).sum();
    let chooser = Chooser::new(code, commands, Search::new(streams, records));
    let mut placer = Placer {
        chooser,
        commands,
        queues: QueueRecord::default(),
        pairings: vec![[0; 257]; code.emissions.sets.len()],
    };
    for (index, (timed, sighting)) in waves.iter_mut().zip(sightings).enumerate() {
        placer.place(index, timed, sighting, &mut stream.store, evidence);
        if index % 64 == 63 {
            progress.placed(64);
        }
    }
    progress.placed(waves.len() % 64);
    stream.store.trim();
    for (set, counts) in code.emissions.sets.iter().zip(&placer.pairings) {
        for (kind, &count) in counts.iter().enumerate().filter(|entry| *entry.1 > 0) {
            let token =
                u8::try_from(kind).map_or("no token".to_owned(), |kind| code.kinds.name(kind));
            evidence.add(
                "tokens of instructions",
                format!("{} with {token}", set.class.name()),
                count,
            );
        }
    }
    placer.queues
}

impl Placer<'_> {
    fn place(
        &mut self,
        index: usize,
        timed: &mut TimedWave,
        sighting: &Sighting,
        store: &mut Store,
        evidence: &mut Evidence,
    ) {
        timed.wave.stage = sighting.origin.stage();
        if timed.wave.verdict == Verdict::Lost {
            if let Some((candidate, _)) = self.chooser.proposals(sighting).first() {
                let wave = &mut timed.wave;
                (wave.shader, wave.entry) =
                    (candidate.entry.spot.map(|spot| spot.function), candidate.entry.address);
                wave.event = candidate.work.and_then(|work| self.commands.work(work).event);
            }
            return;
        }
        let kinds = store.kinds(&timed.wave.slab);
        let trail = trail(timed, kinds);
        let choice = self.chooser.choose(sighting, trail);
        let way = choice.candidate.and_then(|candidate| trail.way(&candidate.entry));
        self.judge_queue(index, &choice, sighting);
        let jumps = !timed.anchors().is_empty();
        let (wave, code) = (&mut timed.wave, self.chooser.walker.code);
        if let Some(candidate) = choice.candidate {
            (wave.stage, wave.entry) = (Some(candidate.stage), candidate.entry.address);
            wave.shader = candidate.entry.spot.map(|spot| spot.function);
            wave.event = candidate.work.and_then(|work| self.commands.work(work).event);
        }
        wave.event_is_certain = choice.event_is_certain && wave.event.is_some();
        wave.decided_by = choice.decided_by;
        let path = match choice.outcome {
            Ok(path) => path,
            Err(stop) => return fail(wave, stop, timed.has_unknown_tokens, kinds, code, evidence),
        };
        wave.shader = path.shader;
        let doubtful =
            path.guessed || timed.has_unknown_tokens || wave.verdict == Verdict::Truncated;
        wave.confidence =
            choice.confidence.max(if doubtful { Confidence::Inferred } else { Confidence::Exact });
        let (known, walker) = (self.chooser.placed.get(way), &self.chooser.walker);

        let instructions = std::mem::take(&mut wave.unresolved);
        // Only a wave without a way leaves the recorded code, so the walker has its lines.
        if let Some(gap) = path.gap {
            let lines = &walker.lines[..kinds.len()];
            let missing = lines.iter().filter(|line| line.is_none()).count() as u32;
            wave.unresolved = missing - wave.context_switches;
            wave.verdict = wave.verdict.max(Verdict::Partial);
            wave.cause = Some(cause_of_gap(wave, gap, jumps));
            let last_good =
                gap.checked_sub(1).map(|last| lines[last]).filter(|line| !line.is_none());
            let (expected, arrived) = ("recorded code".to_owned(), code.kinds.name(kinds[gap]));
            let mismatch = Mismatch {
                record: gap as u32,
                last_good,
                line: None,
                expected,
                arrived,
                offset: None,
            };
            wave.mismatch = Some(Box::new(mismatch));
        }
        wave.resolved = instructions - wave.unresolved;

        let mut count = |pairings: &[Pairing]| {
            for it in pairings {
                self.pairings[usize::from(it.set)][usize::from(it.kind)] += u64::from(it.count);
            }
        };
        if let Some(known) = known {
            wave.slab.lines = Some(known.lines);
            return count(&known.pairings);
        }
        let (notes, pairings) = (&walker.notes, pairings(&walker.notes, kinds, code));
        count(&pairings);
        let is_silent_wait = |note: &&Note| {
            let set = code.emissions.set(note.set);
            set.class == Class::BarrierWait && set.silence != Silence::Never && !note.took_record
        };
        let mut waits: Vec<_> =
            notes.iter().filter(is_silent_wait).filter(|note| note.record > 0).collect();
        waits.dedup_by_key(|note| note.record);
        let lines = &walker.lines[..kinds.len()];
        if waits.is_empty() || insert_waits(wave, lines, &waits, store).is_err() {
            // Without memory for its waits, a wave keeps the records that it has.
            let lines = *wave.slab.lines.insert(store.add_lines(lines));
            let (size, placement) = (pairings.len(), Placement { path, lines, pairings });
            let way = way.filter(|_| waits.is_empty());
            self.chooser.placed.insert(way, placement, size);
        }
    }

    fn judge_queue(&mut self, index: usize, choice: &Choice, sighting: &Sighting) {
        let (Some(stage), Some(head), Ok(path)) =
            (sighting.origin.stage(), sighting.head, choice.outcome)
        else {
            return;
        };
        let proposed = self.commands.entry(self.commands.work(head).entries[stage as usize]);
        if path.shader.is_none()
            || sighting.position.is_none()
            || proposed.is_some_and(|it| it.stale)
        {
            return;
        }
        if choice
            .candidate
            .is_some_and(|candidate| candidate.work == Some(head) && candidate.stage == stage)
        {
            self.queues.agreed[stage as usize] += 1;
            self.queues.contested.extend(choice.contested.then_some(index));
        } else {
            self.queues.contradicted[stage as usize] += 1;
        }
    }
}

fn pairings(notes: &[Note], kinds: &[u8], code: &Code) -> Box<[Pairing]> {
    let mut pairings = Vec::<Pairing>::new();
    for note in notes.iter().filter(|note| code.emissions.set(note.set).class != Class::BarrierWait)
    {
        let (set, kind) =
            (note.set, if note.took_record { kinds[note.record].into() } else { 256 });
        match pairings.iter_mut().find(|it| (it.set, it.kind) == (set, kind)) {
            Some(pairing) => pairing.count += 1,
            None => pairings.push(Pairing { set, kind, count: 1 }),
        }
    }
    pairings.into()
}

fn cause_of_gap(wave: &Wave, first_record: usize, jumps: bool) -> Cause {
    match (wave.stage, first_record, jumps) {
        (Some(HwStage::Vs | HwStage::Gs | HwStage::Hs), 0, true) => Cause::VertexProlog,
        (Some(HwStage::Vs), 0, false) => Cause::CopyShader,
        (Some(HwStage::Ps), 1.., _) => Cause::PixelEpilog,
        _ => Cause::NoCode,
    }
}

fn fail(
    wave: &mut Wave,
    stop: Stop,
    unknown_tokens: bool,
    kinds: &[u8],
    code: &Code,
    evidence: &mut Evidence,
) {
    let step = stop.step.filter(|step| !step.line.is_none());
    let instruction = |line: Line| {
        let (function, index) = code.program.resolve(line)?;
        code.program.listing(function).instructions().get(index)
    };
    let here = step.and_then(|step| instruction(step.line));
    let is_raw = here.into_iter().chain(stop.last_good.and_then(instruction)).any(|it| it.is_raw());
    wave.verdict = Verdict::Failed;
    wave.cause = Some(match () {
        () if stop.out_of_steps => Cause::SearchLimit,
        () if unknown_tokens => Cause::UnknownToken,
        () if is_raw => Cause::UnknownEncoding,
        () => Cause::Mismatch,
    });
    let expected = match step {
        Some(step) => code.emissions.set(step.set).in_words(),
        None if stop.out_of_steps => "a shader within the search's limit".to_owned(),
        None => "nothing, since no instruction is there".to_owned(),
    };
    let arrived = code.kinds.name(kinds.get(stop.record).copied().unwrap_or(pseudo::END));
    let opcode = here.map_or("no instruction", |it| it.mnemonic().unwrap_or("an unknown opcode"));
    evidence.add("first mismatches", format!("{opcode} met {arrived}"), 1);
    let (record, line) = (stop.record as u32, step.map(|step| step.line));
    let mismatch =
        Mismatch { record, last_good: stop.last_good, line, expected, arrived, offset: None };
    wave.mismatch = Some(Box::new(mismatch));
}

/// A gfx12 barrier wait has no token, and lasts from the end of the record before it to the next.
fn insert_waits(
    wave: &mut Wave,
    old_lines: &[Line],
    waits: &[&Note],
    store: &mut Store,
) -> Result<(), OutOfMemory> {
    let old = store.records(wave);
    let lifetime = wave.lifetime().map(|cycles| cycles as u32);
    let (mut records, mut lines) = (Draft::default(), Vec::new());
    records.reset(old.len() + waits.len());
    let mut waits = waits.iter().peekable();
    for index in 0..=old.len() {
        let mut next = (index < old.len()).then(|| old.timed(index));
        if let Some(wait) = waits.next_if(|wait| wait.record == index)
            && let Some(last) = records.last()
            && let Some(mut until) = next.map(|next| next.time).or(lifetime)
        {
            let time = last.end().min(until).max(last.time);
            let after = old.offsets().get(index + 1).copied().or(lifetime);
            let has_room = after.is_none_or(|after| after > time);
            if let Some(next) =
                next.as_mut().filter(|it| it.time == time && it.duration > 1 && has_room)
            {
                (next.time, next.duration, until) = (time + 1, next.duration - 1, time + 1);
            }
            records.push(Timed {
                time,
                stall: 0,
                duration: until.saturating_sub(time),
                kind: pseudo::IMMEDIATE,
            });
            lines.push(wait.line);
        }
        next.into_iter().for_each(|next| records.push(next));
        lines.extend(old_lines.get(index));
    }
    let added = (records.len - old.len()) as u32;
    store.write(&mut wave.slab, &records, 0)?;
    wave.slab.lines = Some(store.add_lines(&lines));
    wave.resolved += added;
    Ok(())
}
