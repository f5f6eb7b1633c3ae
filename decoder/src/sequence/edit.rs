//! Changes to a wave's records that only its code can tell.
//!
//! The token pass makes one record for each token. That is wrong where an instruction has two
//! tokens, as a gfx9 barrier does, and where a gfx12 barrier wait has none. And the token of a
//! `v_mfma_scale_*` times only its second half.

use super::emissions::{Role, Silence};
use super::steps::Code;
use super::walk::{Alignment, Reading};
use crate::Generation;
use crate::code::Line;
use crate::isa::{Class, Instruction};
use crate::sqtt::GFX9_STEP;
use crate::sqtt::kinds::{BARRIER_TOKENS, Kinds, pseudo};
use crate::trace::{Draft, LaneChange, OutOfMemory, Store, Timed, Token, Wave};

#[derive(Clone, Copy, Debug)]
enum Change {
    /// The record is an instruction's second token, and becomes part of the one before it.
    Merge,
    /// This barrier wait came just before the record.
    Wait(Line),
    /// The record is the wave leaving a gfx9 barrier, and the one before it is its arrival.
    LeaveBarrier,
    /// The record is of a `v_mfma_scale_*`.
    LoadScales,
}

impl Change {
    /// The records that it adds.
    fn growth(self) -> i32 {
        match self {
            Self::Merge | Self::LeaveBarrier => -1,
            Self::LoadScales => 0,
            Self::Wait(_) => 1,
        }
    }

    /// What a record of a gfx9 wave needs, unless it is the first.
    fn on_gfx9(record: usize, lines: &[Line], kinds: &[u8], code: &Code) -> Option<Self> {
        let is_valu = code.kinds.tokens[usize::from(kinds[record])] == Token::Valu;
        let instruction = || code.instruction(lines[record]);
        if kinds[record - 1..=record] == BARRIER_TOKENS && lines[record - 1] == lines[record] {
            (instruction()?.class() == Class::Barrier).then_some(Self::LeaveBarrier)
        } else {
            (is_valu && instruction().is_some_and(Instruction::is_scaled_matrix))
                .then_some(Self::LoadScales)
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Edit {
    /// Before any edit.
    record: u32,
    change: Change,
    /// How far this edit and the earlier ones move the later records.
    shift: i32,
}

/// In order of record.
#[derive(Debug, Default)]
pub(super) struct Edits(Vec<Edit>);

impl Edits {
    /// `kinds` are the records', and `ends` says whether the wave's end can follow a last wait.
    pub fn of(alignment: &Alignment, code: &Code, kinds: &[u8], ends: bool) -> Self {
        let (mut edits, records) = (Vec::<Edit>::new(), kinds.len());
        for note in alignment.notes.iter().filter(|note| note.record > 0) {
            let (set, record) = (code.emissions.set(note.set), note.record as u32);
            let change = match (set.role, note.reading) {
                (Role::Second(_), Reading::Took)
                    if alignment.lines[note.record - 1] == note.line =>
                {
                    Change::Merge
                }
                (Role::First, Reading::Silent)
                    if set.class == Class::BarrierWait
                        && set.silence != Silence::Never
                        && (note.record < records || ends)
                        && edits.last().is_none_or(|last| last.record < record) =>
                {
                    Change::Wait(note.line)
                }
                _ => continue,
            };
            edits.push(Edit { record, change, shift: 0 });
        }
        if code.kinds.generation == Generation::Gfx9 {
            edits.extend((1..records).filter_map(|record| {
                let change = Change::on_gfx9(record, &alignment.lines, kinds, code)?;
                Some(Edit { record: record as u32, change, shift: 0 })
            }));
            // A rule for a second token may already have claimed a record.
            edits.sort_by_key(|edit| edit.record);
            edits.dedup_by_key(|edit| edit.record);
        }
        let mut shift = 0;
        for edit in &mut edits {
            shift += edit.change.growth();
            edit.shift = shift;
        }
        Self(edits)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The index that a record has after the edits.
    pub fn moved(&self, record: usize) -> u32 {
        let earlier = &self.0[..self.0.partition_point(|edit| edit.record as usize <= record)];
        (record as u32).saturating_add_signed(earlier.last().map_or(0, |edit| edit.shift))
    }

    pub fn apply_to_lines(&self, old: &[Line], new: &mut Vec<Line>) {
        let mut done = 0;
        new.clear();
        for edit in &self.0 {
            new.extend(&old[done..edit.record as usize]);
            done = edit.record as usize;
            match edit.change {
                Change::Merge | Change::LeaveBarrier => done += 1,
                Change::LoadScales => {}
                Change::Wait(line) => new.push(line),
            }
        }
        new.extend(&old[done..]);
    }

    /// Stores the wave's records anew, all unresolved. `draft` is only room to work in.
    pub fn apply_to_records(
        &self,
        wave: &mut Wave,
        (store, kinds): (&mut Store, &Kinds),
        draft: &mut Draft,
    ) -> Result<(), OutOfMemory> {
        let (old, lifetime) = (store.records(wave), wave.lifetime().map(|cycles| cycles as u32));
        draft.reset(old.len() + self.len());
        let (mut edits, mut follows_merge) = (self.0.iter().peekable(), false);
        for index in 0..=old.len() {
            let mut next = (index < old.len()).then(|| old.timed(index));
            let after = || old.offsets().get(index + 1).copied().or(lifetime);
            if let (true, Some(next), Some(last)) = (follows_merge, &mut next, draft.last()) {
                start_at_end_of(last, next, after(), kinds);
            }
            follows_merge = false;
            while let Some(edit) = edits.next_if(|edit| edit.record as usize == index) {
                let last = draft.last().expect("no edit is at the first record");
                match edit.change {
                    Change::Merge => {
                        draft.replace_last(merged(last, old.timed(index)));
                        (next, follows_merge) = (None, true);
                    }
                    Change::Wait(_) => draft.push(wait_between(last, &mut next, after(), lifetime)),
                    Change::LeaveBarrier => {
                        draft.replace_last(whole_barrier(last, old.timed(index)));
                        next = None;
                    }
                    Change::LoadScales => next = next.map(|it| with_scales(last, it, after())),
                }
            }
            next.into_iter().for_each(|next| draft.push(next));
        }
        let moved = |it: &LaneChange| LaneChange { record: self.moved(it.record as usize), ..*it };
        let lane_changes: Vec<_> = old.lane_changes().iter().map(moved).collect();
        store.write(&mut wave.slab, draft, 0)?;
        wave.slab.set_lane_changes(&lane_changes);
        Ok(())
    }
}

/// One record that issues at the first token and covers both.
fn merged(first: Timed, second: Timed) -> Timed {
    let cycles = |it: Timed| it.duration.saturating_sub(it.stall);
    // The wave64 flag doubles a token's cycles, since it normally stands for both halves of the
    // wave. If only the second has it, each token is one half.
    let end = if first.kind == second.kind && cycles(second) == cycles(first).saturating_mul(2) {
        first.end().max(second.time.saturating_add(second.stall)).saturating_add(cycles(first))
    } else {
        first.end().max(second.end())
    };
    Timed { duration: end - first.time, ..first }
}

/// A gfx9 barrier stalls from the issue of its message until its immediate ends, as in rocprofv3's
/// results. A stall before the message becomes idle time.
fn whole_barrier(arrival: Timed, departure: Timed) -> Timed {
    let time = arrival.time.saturating_add(arrival.stall).min(departure.time);
    let duration = departure.end() - time;
    Timed { time, stall: duration, duration, kind: pseudo::BARRIER }
}

/// Makes room for the half of a `v_mfma_scale_*` that loads the scales, as AMD's open-source decoder
/// does. It takes a step from the gap before the record and one from the gap after, if there are any.
fn with_scales(last: Timed, record: Timed, after: Option<u32>) -> Timed {
    let step_if = |has_room: bool| if has_room { GFX9_STEP } else { 0 };
    let earlier = step_if(record.time.saturating_sub(last.end()) >= GFX9_STEP);
    let later = step_if(after.is_none_or(|after| after.saturating_sub(record.end()) >= GFX9_STEP));
    let duration = record.duration.saturating_add(earlier + later);
    Timed { time: record.time - earlier, duration, ..record }
}

/// An immediate and `s_endpgm` start where the record before them ends, which a merge has moved.
fn start_at_end_of(last: Timed, next: &mut Timed, after: Option<u32>, kinds: &Kinds) {
    let (issue, end) = (next.time.saturating_add(next.stall), next.end());
    match kinds.tokens[usize::from(next.kind)] {
        Token::Immediate | Token::Barrier => {
            next.time = last.end().min(issue).min(after.unwrap_or(issue)).max(last.time);
            next.stall = issue.saturating_sub(next.time);
        }
        Token::End => next.time = last.end().min(end.saturating_sub(1)).max(last.time),
        _ => {}
    }
    next.duration = end.saturating_sub(next.time);
}

/// A barrier wait without a token lasts from the end of the record before it to the next record, or
/// to the wave's end. As in AMD's decoder, it takes a cycle from the next record if it would have none.
fn wait_between(
    last: Timed,
    next: &mut Option<Timed>,
    after: Option<u32>,
    lifetime: Option<u32>,
) -> Timed {
    let mut until = next.map(|next| next.time).or(lifetime).unwrap_or(last.end());
    let time = last.end().min(until).max(last.time);
    let has_room = after.is_none_or(|after| after > time);
    if let Some(next) = next.as_mut().filter(|it| it.time == time && it.duration > 1 && has_room) {
        (next.time, next.duration, until) = (time + 1, next.duration - 1, time + 1);
    }
    Timed { time, stall: 0, duration: until.saturating_sub(time), kind: pseudo::IMMEDIATE }
}
