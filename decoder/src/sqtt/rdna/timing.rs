//! One wave's tokens to its timed records, as AMD's decoder times them. No code is needed.

use std::hint::select_unpredictable as select;

use super::format::Format;
use crate::sqtt::kind_tables::{BARRIER, BARRIER_SIGNAL, KindTable, Rates, TRAP, TRAP_RETURN};
use crate::sqtt::kinds::{Kinds, pseudo};
use crate::sqtt::timeline::Timeline;
use crate::trace::{Draft, LONG, LaneChange, Timed, Token};

// The positions of a `WaveToken`'s fields. A count of lanes lies below them.
pub(super) const WAVE64_FLAG: u32 = 7;
const KIND: u32 = WAVE64_FLAG + 1;
const TICK: u32 = KIND + u8::BITS;
const _: () = assert!(crate::sqtt::MAX_CLOCK < u64::MAX >> TICK);
/// The combinations of a kind and a wave64 flag.
const CODES: usize = 1 << (TICK - WAVE64_FLAG);

/// A token of one wave, in 8 bytes. Its time is a tick, which is its cycle plus 1, because a ready
/// token can be dated a cycle before 0.
#[derive(Clone, Copy, Debug)]
pub(super) struct WaveToken(u64);

impl WaveToken {
    pub fn new(time: u64, kind: u8) -> Self {
        Self::early(kind).at(time + 1, 0)
    }

    /// At cycle -1.
    pub fn early(kind: u8) -> Self {
        Self(u64::from(kind) << KIND)
    }

    /// This many cycles later, with the bit [`WAVE64_FLAG`] of `flags`.
    #[inline]
    pub fn at(self, cycles: u64, flags: u32) -> Self {
        Self((self.0 + (cycles << TICK)) | u64::from(flags & 1 << WAVE64_FLAG))
    }

    pub fn lanes(time: u64, lanes: u32) -> Self {
        Self(Self::new(time, pseudo::LANES).0 | u64::from(lanes))
    }

    pub fn kind(self) -> u8 {
        (self.0 >> KIND) as u8
    }

    /// The kind and the wave64 flag.
    fn code(self) -> usize {
        (self.0 >> WAVE64_FLAG) as usize % CODES
    }

    fn tick(self) -> u64 {
        self.0 >> TICK
    }
}

/// What a token does to its wave's timeline.
#[derive(Clone, Copy)]
#[repr(align(16))]
struct Cost {
    cycles: u32,
    /// 1 for an immediate.
    immediate: u32,
    /// All ones if it makes a record, and 0 for a ready token.
    records: u32,
}

impl Cost {
    const ISSUE: Self = Self { cycles: 1, immediate: 0, records: u32::MAX };
    const IMMEDIATE: Self = Self { immediate: 1, ..Self::ISSUE };
    /// The cost of the tokens that need more than [`State::advance`]. It is too long for a record's
    /// column, which makes [`State::run`] stop at them.
    const RARE: Self = Self { cycles: LONG as u32, ..Self::ISSUE };
}

/// The timing rules of one stream.
pub(super) struct Timing {
    /// By kind and wave64 flag.
    costs: [Cost; CODES],
    tokens: [Token; 256],
    barriers_stay_open: bool,
}

/// Where a wave's timeline stands.
#[derive(Clone, Copy)]
struct State {
    /// The time up to which the wave is accounted for. A stall cannot start before it.
    mark: u32,
    /// `u32::MAX` unless the wave is stalled.
    stalled_since: u32,
    /// `u32::MAX` before the first record.
    last_end: u32,
}

impl State {
    /// Written without branches: the order of tokens is as good as random.
    #[inline(always)]
    fn advance(&mut self, cost: &Cost, at: u32, kind: u8) -> Timed {
        let since = select(cost.immediate == 1, self.last_end, self.stalled_since);
        let time = select(since < at, since, at);
        self.mark = select(self.mark > at, self.mark, at + cost.immediate);
        self.stalled_since = self.mark | cost.records;
        self.last_end = select(cost.records == 0, self.last_end, at + cost.cycles);
        Timed { time, stall: at - time, duration: at - time + cost.cycles, kind }
    }

    /// Goes up to the first token that is rare or takes long, and returns the tokens from there.
    #[inline(never)]
    fn run<'a>(
        &mut self,
        costs: &[Cost; CODES],
        start: u64,
        mut tokens: &'a [WaveToken],
        out: &mut Draft,
    ) -> &'a [WaveToken] {
        let room = out.times.len();
        let (times, spans, kinds) =
            (&mut out.times[..], &mut out.spans[..room], &mut out.kinds[..room]);
        let (mut state, mut len) = (*self, out.len);
        while let [token, later @ ..] = tokens {
            let (cost, mut next) = (&costs[token.code()], state);
            let Timed { time, stall, duration, kind } =
                next.advance(cost, (token.tick() - start) as u32, token.kind());
            if duration >= LONG.into() {
                break;
            }
            (times[len], spans[len], kinds[len]) = (time, [stall as u16, duration as u16], kind);
            (state, tokens, len) = (next, later, len + (cost.records & 1) as usize);
        }
        (*self, out.len) = (state, len);
        tokens
    }
}

impl Timing {
    pub fn new(format: &Format, kinds: &Kinds, rates: Rates) -> Self {
        let table = KindTable::of(kinds.generation);
        let costs = std::array::from_fn(|code| {
            let kind = (code >> 1) as u8;
            let cycles = table.describe(kind, rates).map_or(1, |known| known.1);
            match (kind, kinds.tokens[usize::from(kind)]) {
                (pseudo::IMMEDIATE, _) => Cost::IMMEDIATE,
                (pseudo::READY, _) => Cost { records: 0, ..Cost::ISSUE },
                (pseudo::NEW_PC..=pseudo::DROPPED | BARRIER | BARRIER_SIGNAL, _)
                | (_, Token::Jump | Token::ContextSwitch) => Cost::RARE,
                _ => Cost { cycles: cycles << (code & 1), ..Cost::ISSUE },
            }
        });
        Self { costs, tokens: kinds.tokens, barriers_stay_open: format.barriers_stay_open }
    }

    /// See [`TimedStream::unflagged_cycles`](crate::sqtt::TimedStream::unflagged_cycles).
    pub fn unflagged_cycles(&self) -> [u32; 256] {
        std::array::from_fn(|kind| {
            let [plain, flagged] = [0, 1].map(|flag| self.costs[kind << 1 | flag].cycles);
            if flagged > plain && kind != usize::from(pseudo::END) { plain } else { u32::MAX }
        })
    }

    /// Fills `out`. `addresses` are those of the NEW_PC tokens among `tokens`.
    pub fn run(
        &self,
        (start, end): (u64, Option<u64>),
        tokens: &mut [WaveToken],
        addresses: &[Option<u64>],
        out: &mut Timeline,
    ) {
        let first_tick = WaveToken::new(start, 0).tick();
        let mut tokens = in_order(tokens, first_tick);
        let time_of = |token: WaveToken| (token.tick() - first_tick) as u32;
        out.reset(tokens.len() + 1);
        let mut state = State { mark: 0, stalled_since: u32::MAX, last_end: u32::MAX };
        let mut addresses = addresses.iter().copied();
        loop {
            if !out.suspended {
                tokens = state.run(&self.costs, first_tick, tokens, &mut out.records);
            }
            let Some(&token) = tokens.split_off_first() else { break };
            let (at, len) = (time_of(token), out.records.len);
            match token.kind() {
                pseudo::NEW_PC => {
                    let address = addresses.next().flatten();
                    if !out.suspended {
                        out.anchors.resolve(len, address);
                    }
                }
                pseudo::SUSPEND => out.suspended = true,
                pseudo::SAVE | TRAP => {
                    out.records.push(state.advance(&Cost::ISSUE, at, pseudo::CONTEXT));
                    out.context_switches += 1;
                    out.suspended = true;
                }
                kind @ (pseudo::RESTORE | TRAP_RETURN) => {
                    if let Some(mut last) =
                        out.records.last().filter(|it| it.kind == pseudo::CONTEXT)
                    {
                        last.duration = (at + 1).saturating_sub(last.time);
                        out.records.replace_last(last);
                        state.last_end = last.end();
                    }
                    out.suspended = kind == pseudo::RESTORE;
                    if !out.suspended {
                        out.anchors.open(len);
                    }
                }
                _ if out.suspended => {}
                pseudo::LANES => {
                    let lanes =
                        Some((token.0 % (1 << WAVE64_FLAG)) as u8).filter(|&lanes| lanes <= 64);
                    out.lane_changes.push(LaneChange { record: len as u32, lanes });
                }
                pseudo::UNKNOWN => out.has_unknown_tokens = true,
                BARRIER => {
                    let mut record = state.advance(&Cost::IMMEDIATE, at, BARRIER);
                    let closer = tokens.iter().find(|token| token.kind() != pseudo::SUSPEND);
                    if let Some(&closer) = closer.filter(|_| self.barriers_stay_open) {
                        let early = u32::from(closer.kind() == pseudo::READY);
                        let until = time_of(closer).saturating_sub(early);
                        record.duration = until.saturating_sub(record.time);
                        (state.mark, state.last_end) = (state.mark.max(until + 1), record.end());
                    }
                    out.records.push(record);
                }
                _ => self.issue(token, at, &mut state, out),
            }
        }
        // `s_endpgm` has no token. It lasts from the end of the last record to that of the wave.
        if let Some(end) = end
            .map(|end| (end - start).min(Timeline::MAX_CYCLES) as u32)
            .filter(|&end| !out.suspended && state.last_end < end)
        {
            let (time, kind) = (state.last_end, pseudo::END);
            out.records.push(Timed { time, stall: 0, duration: end - time, kind });
        }
    }

    /// Times an instruction that the fast loop left out.
    fn issue(&self, token: WaveToken, at: u32, state: &mut State, out: &mut Timeline) {
        let (mut kind, mut cost) = (token.kind(), &Cost::ISSUE);
        match self.tokens[usize::from(kind)] {
            Token::Jump => out.anchors.open(out.records.len + 1),
            Token::ContextSwitch => {
                kind = pseudo::CONTEXT;
                out.context_switches += 1;
            }
            _ if kind == BARRIER_SIGNAL => out.barrier_signals += 1,
            _ => cost = &self.costs[token.code()],
        }
        let record = state.advance(cost, at, kind);
        if cost.records != 0 {
            out.records.push(record);
        }
    }
}

/// Sorts a wave's tokens by time. Only ready tokens that were dated a cycle back are out of order.
/// Leaves out the tokens that come too long after `start` for a record's time.
fn in_order(tokens: &mut [WaveToken], start: u64) -> &[WaveToken] {
    let mut at = 0;
    while let Some(found) = first_step_back(&tokens[at..]) {
        let tick = tokens[at + found].tick();
        at += found + 1;
        let first = at - tokens[..at].iter().rev().take_while(|token| token.tick() == tick).count();
        at += tokens[at..].iter().take_while(|token| token.tick() <= tick).count();
        tokens[first..at].sort_by_key(|token| token.tick());
        at -= 1;
    }
    for early in tokens.iter_mut().take_while(|token| token.tick() < start) {
        *early = WaveToken((early.0 % (1 << TICK)) | start << TICK);
    }
    let is_in_time = |token: &WaveToken| token.tick() - start < Timeline::MAX_CYCLES;
    if tokens.last().is_none_or(is_in_time) {
        tokens
    } else {
        &tokens[..tokens.partition_point(is_in_time)]
    }
}

/// The first token that is later than the next.
fn first_step_back(tokens: &[WaveToken]) -> Option<usize> {
    const CHUNK: usize = 32;
    // Negative for such a pair. Vector instructions can subtract 64 bits, but not all can compare.
    let step = |(token, next): (&WaveToken, &WaveToken)| next.tick() as i64 - token.tick() as i64;
    let chunks = tokens.chunks(CHUNK).zip(tokens.get(1..)?.chunks(CHUNK));
    let steps = chunks.map(|(tokens, next)| tokens.iter().zip(next).map(step));
    let (chunk, mut steps) =
        steps.enumerate().find(|(_, steps)| steps.clone().fold(0, |all, step| all | step) < 0)?;
    Some(chunk * CHUNK + steps.position(|step| step < 0)?)
}
