//! One wave's tokens to its timed records, as AMD's decoder times them. No code is needed.

use crate::Generation;
use crate::sqtt::kinds::{self, Kinds, Rates, pseudo};
use crate::sqtt::timeline::Timeline;
use crate::trace::{LaneChange, Timed, Token};

/// A token of one wave. From the lowest bit: kind (8), wave64 flag, lanes (7), time (48).
#[derive(Clone, Copy, Debug)]
pub(super) struct Pending(u64);

impl Pending {
    #[inline]
    pub fn new(time: u64, code: u32) -> Self {
        Self(time << 16 | u64::from(code))
    }

    pub fn lanes(time: u64, lanes: u32) -> Self {
        Self::new(time, u32::from(pseudo::LANES) | lanes << 9)
    }

    pub fn kind(self) -> u8 {
        self.0 as u8
    }

    fn time(self) -> u64 {
        self.0 >> 16
    }
}

/// What a token does to its wave's timeline.
#[derive(Clone, Copy)]
struct Rule {
    cycles: u32,
    /// 1 for an immediate.
    immediate: u32,
    /// All ones if it makes a record, and 0 for a ready token.
    records: u32,
    /// It does more than [`State::advance`].
    is_rare: bool,
}

impl Rule {
    const ISSUE: Self = Self { cycles: 1, immediate: 0, records: u32::MAX, is_rare: false };
    const IMMEDIATE: Self = Self { immediate: 1, ..Self::ISSUE };
}

/// The timing rules of one stream.
pub(super) struct Timing {
    /// By kind and wave64 flag.
    rules: [Rule; 512],
    tokens: [Token; 256],

    barriers_stay_open: bool,
}

/// Where a wave's timeline stands.
#[derive(Clone, Copy)]
struct State {
    /// The time up to which the timeline is written.
    mark: u32,
    /// `u32::MAX` unless the wave is stalled.
    stalled_since: u32,
    /// `u32::MAX` before the first record.
    last_end: u32,
}

impl State {
    /// Written without branches: the order of tokens is as good as random.
    #[inline(always)]
    fn advance(&mut self, rule: &Rule, at: u32, kind: u8) -> Timed {
        use std::hint::select_unpredictable as select;
        let time = select(rule.immediate == 1, self.last_end, self.stalled_since).min(at);
        self.mark = self.mark.max(at + rule.immediate);
        self.stalled_since = self.mark | rule.records;
        self.last_end = select(rule.records == 0, self.last_end, at + rule.cycles);
        Timed { time, stall: at - time, duration: at - time + rule.cycles, kind }
    }

    /// Goes up to the first rare token. Returns how many tokens and records that was.
    #[inline(never)]
    fn run(
        &mut self,
        rules: &[Rule; 512],
        start: u64,
        tokens: &[Pending],
        records: &mut [Timed],
    ) -> (usize, usize) {
        let (mut state, mut rest, mut len) = (*self, tokens, 0);
        while let [token, later @ ..] = rest
            && let rule = &rules[token.0 as usize % 512]
            && !rule.is_rare
        {
            records[len] = state.advance(rule, (token.time() - start) as u32, token.kind());
            (rest, len) = (later, len + (rule.records & 1) as usize);
        }
        *self = state;
        (tokens.len() - rest.len(), len)
    }
}

impl Timing {
    pub fn new(kinds: &Kinds, rates: Rates) -> Self {
        let before_gfx12 = kinds.generation < Generation::Gfx12;
        let rules = std::array::from_fn(|code| {
            let kind = code as u8;
            let cycles = kinds::describe(kinds.generation, kind, rates).map_or(1, |known| known.1);
            match (kind, kinds.tokens[usize::from(kind)]) {
                (pseudo::IMMEDIATE, _) => Rule::IMMEDIATE,
                (pseudo::READY, _) => Rule { records: 0, ..Rule::ISSUE },
                (pseudo::NEW_PC..=pseudo::DROPPED | kinds::BARRIER | kinds::BARRIER_SIGNAL, _)
                | (_, Token::Jump | Token::ContextSwitch) => Rule { is_rare: true, ..Rule::ISSUE },
                _ => Rule { cycles: cycles << (code >> 8), ..Rule::ISSUE },
            }
        });
        Self { rules, tokens: kinds.tokens, barriers_stay_open: before_gfx12 }
    }

    /// Fills `out`. `addresses` are those of the NEW_PC tokens among `tokens`.
    pub fn run(
        &self,
        (start, end): (u64, Option<u64>),
        tokens: &mut [Pending],
        addresses: &[Option<u64>],
        out: &mut Timeline,
    ) {
        let tokens = in_order(tokens, start);
        let time_of = |token: Pending| (token.time() - start) as u32;
        out.reset(tokens.len() + 1);
        let mut state = State { mark: 0, stalled_since: u32::MAX, last_end: u32::MAX };
        let mut addresses = addresses.iter().copied();
        let (mut len, mut next) = (0, 0);
        while next < tokens.len() {
            if !out.suspended {
                let (read, made) =
                    state.run(&self.rules, start, &tokens[next..], &mut out.buffer()[len..]);
                (next, len) = (next + read, len + made);
            }
            let Some(&token) = tokens.get(next) else { break };
            next += 1;
            out.len = len;
            let at = time_of(token);
            match token.kind() {
                pseudo::NEW_PC => {
                    let address = addresses.next().flatten();
                    if !out.suspended {
                        out.anchors.resolve(len, address);
                    }
                }
                pseudo::SUSPEND => out.suspended = true,
                pseudo::SAVE | kinds::TRAP => {
                    out.push(state.advance(&Rule::ISSUE, at, pseudo::CONTEXT));
                    out.suspended = true;
                }
                kind @ (pseudo::RESTORE | kinds::TRAP_RETURN) => {
                    if let Some(last) = out.last_mut().filter(|last| last.kind == pseudo::CONTEXT) {
                        last.duration = (at + 1).saturating_sub(last.time);
                        state.last_end = last.end();
                    }
                    out.suspended = kind == pseudo::RESTORE;
                    if !out.suspended {
                        out.anchors.open(len);
                    }
                }
                _ if out.suspended => {}
                pseudo::LANES => {
                    let lanes = Some((token.0 >> 9 & 127) as u8).filter(|&lanes| lanes <= 64);
                    out.lane_changes.push(LaneChange { record: len as u32, lanes });
                }
                pseudo::UNKNOWN => out.has_unknown_tokens = true,
                kinds::BARRIER => {
                    let mut record = state.advance(&Rule::IMMEDIATE, at, kinds::BARRIER);
                    let closer =
                        tokens[next..].iter().find(|token| token.kind() != pseudo::SUSPEND);
                    if let Some(&closer) = closer.filter(|_| self.barriers_stay_open) {
                        let early = u32::from(closer.kind() == pseudo::READY);
                        let until = time_of(closer).saturating_sub(early);
                        record.duration = until.saturating_sub(record.time);
                        (state.mark, state.last_end) = (state.mark.max(until + 1), record.end());
                    }
                    out.push(record);
                }
                kind => self.issue_rare(kind, state.advance(&Rule::ISSUE, at, kind), out),
            }
            len = out.len;
        }
        out.len = len;
        // `s_endpgm` has no token. It lasts from the end of the last record to that of the wave.
        if let Some(end) = end
            .map(|end| (end - start).min(Timeline::MAX_CYCLES) as u32)
            .filter(|&end| !out.suspended && state.last_end < end)
        {
            let (time, kind) = (state.last_end, pseudo::END);
            out.push(Timed { time, stall: 0, duration: end - time, kind });
        }
    }

    fn issue_rare(&self, kind: u8, mut record: Timed, out: &mut Timeline) {
        match self.tokens[usize::from(kind)] {
            Token::Jump => out.anchors.open(out.len + 1),
            Token::ContextSwitch => record.kind = pseudo::CONTEXT,
            _ => out.barrier_signals += 1,
        }
        out.push(record);
    }
}

/// A ready token that is dated a cycle back goes before the other tokens of its own cycle. Leaves
/// out what is too late for a record's time.
fn in_order(tokens: &mut [Pending], start: u64) -> &[Pending] {
    let mut at = 1;
    while let Some(found) = tokens[at.min(tokens.len()).saturating_sub(1)..]
        .windows(2)
        .position(|pair| pair[1].0 | 0xffff < pair[0].0)
    {
        at += found;
        let time = tokens[at - 1].time();
        let first = at - tokens[..at].iter().rev().take_while(|token| token.time() == time).count();
        at += tokens[at..].iter().take_while(|token| token.time() <= time).count();
        tokens[first..at].sort_by_key(|token| token.time());
    }
    for early in tokens.iter_mut().take_while(|token| token.time() < start) {
        *early = Pending::new(start, early.0 as u16 as u32);
    }
    &tokens[..tokens.partition_point(|token| token.time() - start < Timeline::MAX_CYCLES)]
}
