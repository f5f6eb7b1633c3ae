//! The language in which a [`Scenario`](super::Scenario) writes its trace.

use std::collections::HashMap;

use super::tokens::Encoder;
use crate::Generation;

/// A shader's name to its address and its pipeline's hash.
pub(super) type Symbols = HashMap<String, (u64, u64)>;

/// The trace hardware's number for each stage. The pixel stage has three more.
const STAGES: [(&str, u8); 8] =
    [("ps", 0), ("vs", 1), ("gs", 2), ("hs", 4), ("cs", 6), ("ps7", 7), ("ps8", 8), ("ps9", 9)];
const FIRST_EXTRA_PIXEL_STAGE: u8 = 7;

pub(super) struct Script<'a> {
    generation: Generation,
    symbols: &'a Symbols,
    out: Encoder,
    /// The time before the next token, if a statement gave one.
    step: Option<u64>,
    slot: u8,
    unit: u8,
    without: Vec<&'a str>,
    /// By engine.
    events: [u32; 2],
    /// By stage number: the trace markers that have yet to pass it.
    pending: [u32; 10],
    /// A marker has passed one of the stage numbers 7 to 9, so `drain` serves those too.
    has_extra_pixel_stages: bool,
    losing: Option<(usize, u64)>,
}

fn number(word: &str) -> u64 {
    let parsed =
        word.strip_prefix("0x").map_or_else(|| word.parse(), |hex| u64::from_str_radix(hex, 16));
    parsed.unwrap_or_else(|_| panic!("`{word}` is neither a number nor a shader"))
}

fn stage(name: &str) -> u8 {
    STAGES.iter().find(|stage| stage.0 == name).unwrap_or_else(|| panic!("no stage {name}")).1
}

/// How a driver records one call.
struct Call {
    number: u32,
    draws: u64,
    /// Each draw has a trace marker of its own, in place of one after the last.
    is_indirect: bool,
    binds: bool,
    sends_trace_marker: bool,
}

impl Call {
    const DRAW: u32 = 0;
    const DRAW_INDIRECT: u32 = 2;
    const DISPATCH: u32 = 6;

    /// Returns the words that are no options too.
    fn parse<'w>(number_by_default: u32, words: &[&'w str]) -> (Self, Vec<&'w str>) {
        let mut call = Self {
            number: number_by_default,
            draws: 1,
            is_indirect: false,
            binds: true,
            sends_trace_marker: true,
        };
        let mut rest = Vec::new();
        for &word in words {
            match word.split_once('=').unwrap_or((word, "")) {
                ("call", value) => call.number = number(value) as u32,
                ("draws", value) => call.draws = number(value),
                ("indirect", value) => {
                    (call.number, call.draws) = (Self::DRAW_INDIRECT, number(value));
                    call.is_indirect = true;
                }
                ("no-bind", "") => call.binds = false,
                ("no-trace-marker", "") => call.sends_trace_marker = false,
                _ => rest.push(word),
            }
        }
        (call, rest)
    }

    /// Whether a trace marker follows the draw with this index.
    fn is_marked_after(&self, draw: u64) -> bool {
        self.sends_trace_marker && (self.is_indirect || draw + 1 == self.draws)
    }
}

impl<'a> Script<'a> {
    pub fn run(generation: Generation, symbols: &'a Symbols, text: &'a str) -> Vec<u8> {
        let out = Encoder::new(generation);
        let (without, events, pending) = (Vec::new(), [0; 2], [0; _]);
        let mut script = Self {
            generation,
            symbols,
            out,
            step: None,
            slot: 0,
            unit: 0,
            without,
            events,
            pending,
            has_extra_pixel_stages: false,
            losing: None,
        };
        for statement in text.split([';', '\n']) {
            script.statement(&statement.split_whitespace().collect::<Vec<_>>());
        }
        script.out.bytes()
    }

    /// `name`, `name+BYTES` or a number.
    fn address(&self, word: &str) -> u64 {
        let (name, offset) = word.split_once('+').unwrap_or((word, "0"));
        self.symbols.get(name).map_or_else(|| number(name), |symbol| symbol.0) + number(offset)
    }

    fn has(&self, feature: &str) -> bool {
        !self.without.contains(&feature)
    }

    fn tick(&mut self, default: u64) {
        let unit = if self.generation == Generation::Gfx9 { 4 } else { 1 };
        self.out.clock += self.step.take().unwrap_or(default * unit);
    }

    fn statement(&mut self, words: &[&'a str]) {
        let [first, rest @ ..] = words else { return };
        if let Some(cycles) = first.strip_prefix('+') {
            self.step = Some(self.step.unwrap_or(0) + number(cycles));
            return self.statement(rest);
        }
        match (*first, rest) {
            ("without", _) => self.without.extend(rest),
            ("draw", _) => self.draw(rest),
            ("dispatch", [shader, options @ ..]) => self.dispatch(0, shader, options),
            ("launch", [shader, options @ ..]) => self.dispatch(1, shader, options),
            ("pass", _) => rest.iter().for_each(|name| self.pass(stage(name))),
            ("drain", []) => {
                let has_extra = self.has_extra_pixel_stages;
                for (_, stage) in
                    STAGES.into_iter().filter(|it| has_extra || it.1 < FIRST_EXTRA_PIXEL_STAGE)
                {
                    (0..self.pending[usize::from(stage)]).for_each(|_| self.pass(stage));
                }
            }
            ("start", [origin, options @ ..]) => self.start(origin, options),
            ("run", [origin, tokens @ ..]) => {
                self.start(origin, &[]);
                self.statement(tokens);
                self.statement(&["end"]);
            }
            ("push" | "label" | "name", _) => {
                let (sort, engine) = match *first {
                    "label" => (0, 0),
                    "push" => (2, 0),
                    _ => (3, 1),
                };
                self.tick(0);
                self.out.label(engine, sort, rest.join(" ").as_bytes());
            }
            ("pop", []) => self.statement(&["marker", "0x1005"]),
            ("marker", _) => {
                self.tick(0);
                self.out
                    .marker(0, &rest.iter().map(|word| number(word) as u32).collect::<Vec<_>>());
            }
            ("register", [address, value]) => {
                let value =
                    self.symbols.get(*value).map_or_else(|| number(value), |symbol| symbol.0 >> 8);
                self.out.register(0, number(address) as u16, value as u32);
            }
            ("compute", [offset, value]) => {
                self.out.compute_register(1, number(offset) as u8, number(value) as u32);
            }
            ("wall-clock", [ticks]) => {
                self.tick(0);
                self.out.wall_clock(number(ticks));
            }
            ("raw", [bits, count]) => self.out.raw(number(bits).into(), number(count) as u32),
            ("mute", []) => {
                self.out.catch_up(0);
                self.losing = Some((self.out.position(), self.out.clock));
            }
            ("lose", []) => {
                if let Some((position, clock)) = self.losing.take() {
                    self.out.truncate(position, clock);
                }
                self.tick(1);
                self.out.loss();
            }
            _ => {
                let (word, times) = first.split_once('*').unwrap_or((first, "1"));
                (0..number(times)).for_each(|_| self.token(word));
                self.statement(rest);
            }
        }
    }

    fn announce(&mut self, engine: u8, bind: Option<&str>, compute: bool) {
        self.tick(1);
        if let Some(&(_, hash)) =
            bind.and_then(|name| self.symbols.get(name)).filter(|_| self.has("markers"))
        {
            self.out
                .marker(engine, &[12 | u32::from(compute) << 7, hash as u32, (hash >> 32) as u32]);
        }
    }

    fn event_marker(&mut self, engine: u8, first_word: u32, dimensions: &[u32]) {
        let number = self.events[usize::from(engine)];
        self.events[usize::from(engine)] += 1;
        if self.has("markers") {
            self.out.marker(engine, &[&[first_word, 2, number], dimensions].concat());
        }
    }

    fn trace_marker(&mut self) {
        if self.has("trace-markers") {
            self.out.event(0, 0x35);
        }
        self.pending.iter_mut().for_each(|pending| *pending += 1);
    }

    fn draw(&mut self, words: &[&str]) {
        let (call, writes) = Call::parse(Call::DRAW, words);
        let writes: Vec<_> =
            writes.iter().map(|write| write.split_once('=').expect("STAGE=SHADER")).collect();
        self.announce(0, writes.first().map(|write| write.1).filter(|_| call.binds), false);
        for (stage, shader) in writes {
            let register = match (stage, self.generation) {
                ("ps", _) => 0x2c08,
                ("vs", _) => 0x2c48,
                ("gs", Generation::Gfx9) => 0x2c84,
                ("gs", Generation::Gfx12) => 0x2c89,
                ("gs", _) => 0x2cc8,
                ("hs", Generation::Gfx9) => 0x2d04,
                ("hs", Generation::Gfx12) => 0x2d09,
                ("hs", _) => 0x2d48,
                _ => number(stage) as u16,
            };
            self.out.register(0, register, (self.address(shader) >> 8) as u32);
        }
        self.event_marker(0, call.number << 7, &[]);
        for draw in 0..call.draws {
            if self.has("initiator") {
                self.out.draw();
            }
            if call.is_marked_after(draw) {
                self.trace_marker();
            }
        }
    }

    fn dispatch(&mut self, engine: u8, shader: &str, options: &[&str]) {
        let (call, rest) = Call::parse(Call::DISPATCH, options);
        assert!(rest.is_empty(), "no options {rest:?}");
        self.announce(engine, call.binds.then_some(shader), true);
        let address = self.address(shader);
        for (offset, value) in [(0xd, address >> 40), (0xc, address >> 8)] {
            if engine == 0 {
                self.out.register(0, 0x2e00 + u16::from(offset), value as u32);
            }
            self.out.compute_register(engine, offset, value as u32);
        }
        self.event_marker(engine, 1 << 31 | call.number << 7, &[4, 2, 1]);
        for dispatch in 0..call.draws {
            self.out.dispatch(engine);
            if engine == 0 && call.is_marked_after(dispatch) {
                self.trace_marker();
            }
        }
    }

    fn pass(&mut self, stage: u8) {
        self.has_extra_pixel_stages |= stage >= FIRST_EXTRA_PIXEL_STAGE;
        self.pending[usize::from(stage)] -= 1;
        self.tick(0);
        if self.has("stage-markers") {
            self.out.passed(stage);
        }
    }

    fn start(&mut self, origin: &str, options: &[&str]) {
        let (graphics, compute) = match self.generation {
            Generation::Gfx9 => (0x10, 0),
            Generation::Gfx12 => (0x10, 4),
            _ => (0x40, 0x20),
        };
        let launcher = match origin {
            "queue" => compute,
            _ if origin.starts_with("0x") => number(origin) as u8,
            _ => graphics | stage(origin),
        };
        let mut count = 64;
        self.unit = 0;
        for option in options {
            match option.split_once('=').unwrap_or((option, "")) {
                ("slot", slot) => self.slot = number(slot) as u8,
                ("wave32", "") => count = 127,
                ("untraced", "") => self.unit = 1,
                _ => panic!("no option {option}"),
            }
        }
        self.tick(1);
        self.out.wave_start(self.unit, self.slot, launcher, count);
    }

    fn token(&mut self, word: &str) {
        let (name, value) = word.split_once('=').unwrap_or((word, ""));
        let (slot, gfx9) = (self.slot, self.generation == Generation::Gfx9);
        if name == "slot" {
            (self.slot, self.unit) = (number(value) as u8, 0);
            return;
        }
        if name == "end-untraced" {
            (self.slot, self.unit) = (number(value) as u8, 1);
            return self.token("end");
        }
        self.tick(if name == "end" { 4 } else { 1 });
        let is_gfx10 = self.generation < Generation::Gfx11;
        let (rdna, cdna) = match name {
            "salu" => (0, 1),
            "smem" => (1, 0),
            "taken" => (3, 12),
            "not-taken" => (4, 13),
            "jump" => (5, 7),
            "message" => (9, 15),
            "barrier" => (19, 15),
            "export" => (21, 9),
            "flat" => (if is_gfx10 { 30 } else { 28 }, 14),
            "lds" => (41, 6),
            "vmem" => (47, 2),
            "bvh" => (103, 2),
            "signal" => (122, 15),
            "kind" | "kind64" => (number(value) as u8, number(value) as u8),
            "valu" | "valu64" => return self.out.valu(slot, name == "valu64"),
            "imm" | "immediate" => return self.out.immediate(slot),
            "immediates" => return self.out.immediates(number(value) as u32),
            "ready" => return self.out.ready(slot),
            "pc" => return self.out.new_pc(slot, self.address(value)),
            "lanes" => return self.out.lanes(slot, number(value) as u8),
            "misc" => return self.out.misc(number(value) as u8),
            "save" => return self.out.wave_start(self.unit, slot, 0, 66),
            "restore" => return self.out.wave_start(self.unit, slot, 0, 68),
            "end" => {
                if gfx9 && self.unit == 0 {
                    self.out.inst(slot, 15, false);
                }
                return self.out.wave_end(self.unit, slot);
            }
            _ => panic!("no statement or token {word}"),
        };
        self.out.inst(slot, if gfx9 { cdna } else { rdna }, name == "kind64");
        if name == "jump" && !value.is_empty() {
            self.out.new_pc(slot, self.address(value));
        }
    }
}
