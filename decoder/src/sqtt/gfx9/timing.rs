//! One gfx9 wave's tokens to its timed records, as AMD's decoder times them.
//!
//! An instruction has two tokens: ISSUE gives its time, and a later INST its kind.

use std::collections::VecDeque;

use super::layout::STEP;
use crate::sqtt::kind_tables::gfx9::{JUMP, MESSAGE, REPLAYS, TRAP};
use crate::sqtt::kinds::{Kinds, pseudo};
use crate::sqtt::timeline::{SkippedToken, Timeline};
use crate::trace::{Timed, Token};

/// More issued instructions than this cannot be waiting for their kind.
const MAX_AWAITING: usize = 64;
/// Stands in for the kind of a record whose INST token has not come.
const AWAITING: u8 = pseudo::READY;
/// The value that the phase counter of a stream starts with.
pub(super) const FIRST_PHASE: u32 = 15;

/// Times one wave. Its times count from the wave's start.
#[derive(Default)]
pub(super) struct Timer {
    /// It gets its records at the end, because later tokens change earlier ones.
    pub timeline: Timeline,
    records: Vec<Timed>,
    /// Indices of the records that have no kind yet.
    awaiting: VecDeque<usize>,
    stall_starts: VecDeque<u32>,
    /// Its ISSUE and INST tokens do not pair up.
    pub contradicted: bool,
}

/// Makes a record end no later than `to`, but leaves it one step.
fn trim(record: &mut Timed, to: u32) {
    if record.end() > to {
        record.duration = to.saturating_sub(record.time).max(STEP);
        record.stall = record.stall.min(record.duration);
    }
}

impl Timer {
    pub fn stall(&mut self, at: u32) {
        self.stall_starts.push_back(at);
    }

    pub fn address(&mut self, address: Option<u64>) {
        if !self.timeline.suspended {
            self.timeline.anchors.resolve(self.records.len(), address);
        }
    }

    pub fn issue(&mut self, at: u32) {
        self.contradicted |= self.awaiting.len() == MAX_AWAITING;
        if !self.contradicted {
            self.awaiting.push_back(self.records.len());
            self.records.push(Timed { time: at, stall: 0, duration: STEP, kind: AWAITING });
        }
    }

    pub fn immediate(&mut self, at: u32) {
        if self.timeline.suspended {
            return;
        }
        let last = self.records.last_mut().filter(|last| last.kind != AWAITING);
        let time = last.map_or(at, |last| {
            trim(last, at);
            last.end().min(at)
        });
        let duration = at - time + STEP;
        self.records.push(Timed { time, stall: duration, duration, kind: pseudo::IMMEDIATE });
    }

    /// Gives the oldest issued instruction its kind. `phase` is one counter for the whole stream.
    pub fn complete(&mut self, at: u32, kind: u8, kinds: &Kinds, phase: &mut u32, simd: u32) {
        let Some(index) = self.awaiting.pop_front() else { return };
        if kinds.is_unknown(kind) && !self.timeline.suspended {
            self.timeline.skipped.push(SkippedToken { time: self.records[index].time, kind });
        }
        let kind = kinds.filter[usize::from(kind)];
        if self.timeline.suspended || REPLAYS.contains(&kind) || kind == pseudo::UNKNOWN {
            return self.discard(index, at, kind, kinds);
        }
        let records = &mut self.records;
        let issued = records[index].time;
        // The phase goes by the wave's second-newest record, even if that one still awaits its kind.
        let newer = records.iter().nth_back(1);
        let reach = newer.map(|it| if it.kind == AWAITING { it.time } else { it.end() });
        *phase = phase.wrapping_add(u32::from(reach.is_some_and(|reach| issued < reach)));
        let last_end = index.checked_sub(1).map(|before| {
            trim(&mut records[before], issued);
            records[before].end()
        });
        let token = kinds.tokens[usize::from(kind)];
        // The cycles by which each unit's INST token trails its issue, as AMD's decoder has them.
        let lag = match token {
            Token::Salu | Token::Smem => 5,
            Token::Valu => 2,
            Token::Lds | Token::BranchTaken | Token::BranchNotTaken | Token::Message => 1,
            _ => 0,
        };
        let reported_late = (phase.wrapping_add(simd) % STEP + lag) / STEP * STEP;
        let end = issued + STEP + at.saturating_sub(issued + reported_late);
        let stalls = self.stall_starts.iter().take_while(|&&start| start < issued).count();
        let stalled_since = self.stall_starts.drain(..stalls).next_back();
        let time = stalled_since.map_or(issued, |start| start.max(last_end.unwrap_or(0)));
        let (stall, duration) = (issued.saturating_sub(time), end.saturating_sub(time).max(STEP));
        let stored = if token == Token::ContextSwitch { pseudo::CONTEXT } else { kind };
        records[index] = Timed { time, stall, duration, kind: stored };
        self.timeline.suspended = kind == TRAP;
        if kind == JUMP {
            self.timeline.anchors.open(index + 1);
        }
    }

    /// The issue was a replay, in the trap handler, or of an unknown kind.
    fn discard(&mut self, index: usize, at: u32, kind: u8, kinds: &Kinds) {
        let timeline = &mut self.timeline;
        self.records.remove(index);
        self.awaiting.iter_mut().for_each(|later| *later -= 1);
        if timeline.suspended {
            if kind == JUMP {
                timeline.suspended = false;
                timeline.anchors.open(index);
            }
        } else if kind == pseudo::UNKNOWN {
            timeline.has_unknown_tokens = true;
        } else {
            let replayed = kinds.tokens[usize::from(kind)];
            let mut recent = self.records[..index].iter_mut().rev().take(MAX_AWAITING);
            if let Some(first) = recent.find(|r| kinds.tokens[usize::from(r.kind)] == replayed) {
                let extra = (at + STEP).saturating_sub(first.end());
                (first.stall, first.duration) = (first.stall + extra, first.duration + extra);
            }
        }
    }

    pub fn finish(&mut self, ended: bool) {
        if let Some(&first) = self.awaiting.front() {
            self.records.truncate(first);
            self.contradicted |= ended;
        }
        let records = &mut self.records;
        let last_end = records.iter().nth_back(1).map(Timed::end);
        // The last message is `s_endpgm`. It ends one step after its issue, whenever its INST token
        // comes, and takes up the gap before it unless it stalled.
        if let Some(last) = records.last_mut().filter(|last| ended && last.kind == MESSAGE) {
            let issued = last.time + last.stall;
            let time = last_end.filter(|_| last.stall == 0).unwrap_or(last.time).min(issued);
            *last = Timed { time, duration: issued + STEP - time, kind: pseudo::END, ..*last };
        }
        let switches = records.iter().filter(|record| record.kind == pseudo::CONTEXT);
        self.timeline.context_switches = switches.count() as u32;
        // A reset can turn the clock back by a step.
        let mut latest = 0;
        let in_order = records.iter().map(|&record| {
            latest = record.time.max(latest);
            Timed { time: latest, ..record }
        });
        self.timeline.records = in_order.collect();
    }
}
