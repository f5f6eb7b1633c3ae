//! One wave's tokens to its timed records, as AMD's decoder times them. No code is needed.

use std::hint::select_unpredictable as select;

use crate::Generation;
use crate::sqtt::kinds::{self, Kinds, Rates, pseudo};
use crate::sqtt::timeline::Timeline;
use crate::trace::{Draft, LONG, LaneChange, Timed, Token};

/// A token of one wave. From the lowest bit: lanes (7), wave64 flag, kind (8), and time (48), which
/// counts from cycle -1.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pending(u64);

impl Pending {
    pub fn new(time: u64, kind: u8) -> Self {
        Self::early(kind).at(time + 1, 0)
    }

    /// At cycle -1.
    pub fn early(kind: u8) -> Self {
        Self(u64::from(kind) << 8)
    }

    /// This many cycles later, with bit 7 of `flags` as its wave64 flag.
    #[inline]
    pub fn at(self, cycles: u64, flags: u32) -> Self {
        Self((self.0 + (cycles << 16)) | u64::from(flags & 0x80))
    }

    pub fn lanes(time: u64, lanes: u32) -> Self {
        Self(Self::new(time, pseudo::LANES).0 | u64::from(lanes))
    }

    pub fn kind(self) -> u8 {
        (self.0 >> 8) as u8
    }

    /// The kind and the wave64 flag.
    fn code(self) -> usize {
        (self.0 >> 7) as usize % 512
    }

    fn tick(self) -> u64 {
        self.0 >> 16
    }
}

/// What a token does to its wave's timeline.
#[derive(Clone, Copy)]
#[repr(align(16))]
struct Rule {
    cycles: u32,
    /// 1 for an immediate.
    immediate: u32,
    /// All ones if it makes a record, and 0 for a ready token.
    records: u32,
}

impl Rule {
    const ISSUE: Self = Self { cycles: 1, immediate: 0, records: u32::MAX };
    const IMMEDIATE: Self = Self { immediate: 1, ..Self::ISSUE };
    /// For tokens that do more than [`State::advance`]. It stops [`State::run`].
    const RARE: Self = Self { cycles: LONG as u32, ..Self::ISSUE };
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
        let since = select(rule.immediate == 1, self.last_end, self.stalled_since);
        let time = select(since < at, since, at);
        self.mark = select(self.mark > at, self.mark, at + rule.immediate);
        self.stalled_since = self.mark | rule.records;
        self.last_end = select(rule.records == 0, self.last_end, at + rule.cycles);
        Timed { time, stall: at - time, duration: at - time + rule.cycles, kind }
    }

    /// Goes up to the first token that is rare or takes long, and returns the tokens from there.
    #[inline(never)]
    fn run<'a>(
        &mut self,
        rules: &[Rule; 512],
        start: u64,
        mut tokens: &'a [Pending],
        out: &mut Draft,
    ) -> &'a [Pending] {
        let room = out.times.len();
        let (times, spans, kinds) =
            (&mut out.times[..], &mut out.spans[..room], &mut out.kinds[..room]);
        let (mut state, mut len) = (*self, out.len);
        while let [token, later @ ..] = tokens {
            let (rule, mut next) = (&rules[token.code()], state);
            let Timed { time, stall, duration, kind } =
                next.advance(rule, (token.tick() - start) as u32, token.kind());
            if duration >= LONG.into() {
                break;
            }
            (times[len], spans[len], kinds[len]) = (time, [stall as u16, duration as u16], kind);
            (state, tokens, len) = (next, later, len + (rule.records & 1) as usize);
        }
        (*self, out.len) = (state, len);
        tokens
    }
}

impl Timing {
    pub fn new(kinds: &Kinds, rates: Rates) -> Self {
        let before_gfx12 = kinds.generation < Generation::Gfx12;
        let rules = std::array::from_fn(|code| {
            let kind = (code >> 1) as u8;
            let cycles = kinds::describe(kinds.generation, kind, rates).map_or(1, |known| known.1);
            match (kind, kinds.tokens[usize::from(kind)]) {
                (pseudo::IMMEDIATE, _) => Rule::IMMEDIATE,
                (pseudo::READY, _) => Rule { records: 0, ..Rule::ISSUE },
                (pseudo::NEW_PC..=pseudo::DROPPED | kinds::BARRIER | kinds::BARRIER_SIGNAL, _)
                | (_, Token::Jump | Token::ContextSwitch) => Rule::RARE,
                _ => Rule { cycles: cycles << (code & 1), ..Rule::ISSUE },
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
        let first_tick = Pending::new(start, 0).tick();
        let mut tokens = in_order(tokens, first_tick);
        let time_of = |token: Pending| (token.tick() - first_tick) as u32;
        out.reset(tokens.len() + 1);
        let mut state = State { mark: 0, stalled_since: u32::MAX, last_end: u32::MAX };
        let mut addresses = addresses.iter().copied();
        loop {
            if !out.suspended {
                tokens = state.run(&self.rules, first_tick, tokens, &mut out.records);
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
                pseudo::SAVE | kinds::TRAP => {
                    out.records.push(state.advance(&Rule::ISSUE, at, pseudo::CONTEXT));
                    out.context_switches += 1;
                    out.suspended = true;
                }
                kind @ (pseudo::RESTORE | kinds::TRAP_RETURN) => {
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
                    let lanes = Some((token.0 & 127) as u8).filter(|&lanes| lanes <= 64);
                    out.lane_changes.push(LaneChange { record: len as u32, lanes });
                }
                pseudo::UNKNOWN => out.has_unknown_tokens = true,
                kinds::BARRIER => {
                    let mut record = state.advance(&Rule::IMMEDIATE, at, kinds::BARRIER);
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

    fn issue(&self, token: Pending, at: u32, state: &mut State, out: &mut Timeline) {
        let (mut kind, mut rule) = (token.kind(), &Rule::ISSUE);
        match self.tokens[usize::from(kind)] {
            Token::Jump => out.anchors.open(out.records.len + 1),
            Token::ContextSwitch => {
                kind = pseudo::CONTEXT;
                out.context_switches += 1;
            }
            _ if kind == kinds::BARRIER_SIGNAL => out.barrier_signals += 1,
            _ => rule = &self.rules[token.code()],
        }
        let record = state.advance(rule, at, kind);
        if rule.records != 0 {
            out.records.push(record);
        }
    }
}

/// A ready token that is dated a cycle back goes before the other tokens of its own cycle. Leaves
/// out what is too late for a record's time.
fn in_order(tokens: &mut [Pending], start: u64) -> &[Pending] {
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
        *early = Pending(early.0 & 0xffff | start << 16);
    }
    let is_in_time = |token: &Pending| token.tick() - start < Timeline::MAX_CYCLES;
    if tokens.last().is_none_or(is_in_time) {
        tokens
    } else {
        &tokens[..tokens.partition_point(is_in_time)]
    }
}

/// The first token that is later than the next.
fn first_step_back(tokens: &[Pending]) -> Option<usize> {
    const CHUNK: usize = 32;
    // Negative for such a pair. Vector instructions can subtract 64 bits, but not all can compare.
    let step = |(token, next): (&Pending, &Pending)| next.tick() as i64 - token.tick() as i64;
    let chunks = tokens.chunks(CHUNK).zip(tokens.get(1..)?.chunks(CHUNK));
    let steps = chunks.map(|(tokens, next)| tokens.iter().zip(next).map(step));
    let (chunk, mut steps) =
        steps.enumerate().find(|(_, steps)| steps.clone().fold(0, |all, step| all | step) < 0)?;
    Some(chunk * CHUNK + steps.position(|step| step < 0)?)
}
