//! How records are stored: 8 bytes for the times of each, and 5 more for its kind and its line
//! unless an earlier wave took the same path.

use super::pool::Pool;
use super::{Buffer, LaneChange, OutOfMemory, Records, Token, Wave};
use crate::code::Line;

/// A record before it is stored. `time` counts from the wave's start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Timed {
    pub time: u32,
    pub stall: u32,
    pub duration: u32,
    pub kind: u8,
}

impl Timed {
    pub fn end(&self) -> u32 {
        self.time.saturating_add(self.duration)
    }
}

/// A record's stall and duration.
pub(crate) type Span = [u16; 2];
/// As a duration: look this record up in the wave's list of long ones.
pub(crate) const LONG: u16 = u16::MAX;

/// One wave's columns before they are stored. They may be longer than `len`.
#[derive(Default)]
pub(crate) struct Draft {
    pub times: Vec<u32>,
    pub spans: Vec<Span>,
    pub kinds: Vec<u8>,
    pub len: usize,
    long: Vec<[u32; 3]>,
}

impl Draft {
    /// Starts over, with columns for at least this many records.
    pub fn reset(&mut self, room: usize) {
        self.len = 0;
        self.long.clear();
        self.make_room(room);
    }

    fn make_room(&mut self, room: usize) {
        if room > self.times.len() {
            self.times.resize(room, 0);
            self.spans.resize(room, [0; 2]);
            self.kinds.resize(room, 0);
        }
    }

    pub fn push(&mut self, Timed { time, stall, duration, kind }: Timed) {
        self.make_room(self.len + 1);
        let span = if stall.max(duration) < LONG.into() {
            [stall as u16, duration as u16]
        } else {
            self.long.push([self.len as u32, stall, duration]);
            [0, LONG]
        };
        (self.times[self.len], self.spans[self.len], self.kinds[self.len]) = (time, span, kind);
        self.len += 1;
    }

    pub fn last(&self) -> Option<Timed> {
        let index = self.len.checked_sub(1)?;
        let [stall, duration] = widen(self.spans[index], index, || &self.long);
        Some(Timed { time: self.times[index], stall, duration, kind: self.kinds[index] })
    }

    pub fn replace_last(&mut self, record: Timed) {
        self.len -= 1;
        self.long.pop_if(|entry| entry[0] as usize == self.len);
        self.push(record);
    }

    pub fn kinds(&self) -> &[u8] {
        &self.kinds[..self.len]
    }
}

impl FromIterator<Timed> for Draft {
    fn from_iter<I: IntoIterator<Item = Timed>>(records: I) -> Self {
        let (records, mut draft) = (records.into_iter(), Self::default());
        draft.reset(records.size_hint().0);
        records.for_each(|record| draft.push(record));
        draft
    }
}

/// The stall and duration of the record with this index.
#[inline]
pub(super) fn widen<'a>(span: Span, index: usize, long: impl Fn() -> &'a [[u32; 3]]) -> [u32; 2] {
    #[cold]
    fn look_up(long: &[[u32; 3]], index: usize) -> [u32; 2] {
        let [_, stall, duration] = long[long.partition_point(|entry| (entry[0] as usize) < index)];
        [stall, duration]
    }
    if span[1] == LONG { look_up(long(), index) } else { span.map(u32::from) }
}

/// Equal for two waves of a stream only if their records have the same kinds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct KindsId(u32);

/// A column of lines in a stream's [`Store`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct LinesId {
    pool: u16,
    start: u32,
}

/// The lines that one thread has found. They become part of a [`Store`] when it is done.
pub(crate) struct LinePool {
    number: u16,
    pool: Pool<Line>,
}

impl LinePool {
    pub fn add(&mut self, lines: &[Line]) -> Result<LinesId, OutOfMemory> {
        Ok(LinesId { pool: self.number, start: self.pool.add(lines)? })
    }
}

/// Where one wave's columns lie in its stream's [`Store`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Slab {
    first: u32,
    len: u32,
    capacity: u32,
    pub kinds: KindsId,
    /// `None` while no record is resolved.
    pub lines: Option<LinesId>,
    extras: Option<Box<Extras>>,
}

/// What few waves have.
#[derive(Clone, Debug, Default)]
struct Extras {
    /// Record index, stall and duration, where those do not fit their column.
    long: Box<[[u32; 3]]>,
    lane_changes: Box<[LaneChange]>,
    /// The indices of the records that equally good repairs put on different lines.
    ambiguous: Box<[u32]>,
    /// How many of the first records ran in a vertex prolog, if the wave's cause is another.
    prolog: u32,
}

impl Slab {
    pub fn len(&self) -> usize {
        self.len as usize
    }

    pub(super) fn long(&self) -> &[[u32; 3]] {
        self.extras.as_ref().map_or(&[], |extras| &extras.long)
    }

    pub fn lane_changes(&self) -> &[LaneChange] {
        self.extras.as_ref().map_or(&[], |extras| &extras.lane_changes)
    }

    pub fn set_lane_changes(&mut self, changes: &[LaneChange]) {
        if !changes.is_empty() {
            self.extras.get_or_insert_default().lane_changes = changes.into();
        }
    }

    pub(super) fn ambiguous(&self) -> &[u32] {
        self.extras.as_ref().map_or(&[], |extras| &extras.ambiguous)
    }

    /// `records` must rise, and have lines.
    pub fn set_ambiguous(&mut self, records: &[u32]) {
        if !records.is_empty() {
            self.extras.get_or_insert_default().ambiguous = records.into();
        }
    }

    pub(super) fn prolog(&self) -> u32 {
        self.extras.as_ref().map_or(0, |extras| extras.prolog)
    }

    pub fn set_prolog(&mut self, records: u32) {
        self.extras.get_or_insert_default().prolog = records;
    }

    /// Times, and then spans.
    fn words(&self) -> std::ops::Range<usize> {
        2 * self.first as usize..2 * (self.first as usize + self.capacity as usize)
    }
}

/// The records of one stream.
#[derive(Debug)]
pub(crate) struct Store {
    words: Buffer<u32>,
    kinds: Pool<u8>,
    lines: Vec<Pool<Line>>,
    /// As long as the longest wave.
    no_lines: Vec<Line>,
    tokens: [Token; 256],
}

impl Store {
    /// `tokens` gives the meaning of each kind.
    pub fn new(tokens: [Token; 256]) -> Self {
        let (words, kinds, lines, no_lines) = Default::default();
        Self { words, kinds, lines, no_lines, tokens }
    }

    /// Gives back the room that is left after the times.
    pub fn trim_times(&mut self) {
        self.words.trim();
    }

    /// Gives back what only writing needs.
    pub fn trim(&mut self) {
        self.words.trim();
        self.kinds.trim();
    }

    /// Replaces a slab's records, all unresolved. A new slab gets room for `spare` more.
    pub fn write(&mut self, slab: &mut Slab, draft: &Draft, spare: u32) -> Result<(), OutOfMemory> {
        let (len, kinds) = (draft.len, KindsId(self.kinds.add(draft.kinds())?));
        if len > slab.capacity as usize {
            let (first, capacity) = (self.words.len() / 2, len + spare as usize);
            u32::try_from(first + capacity).or(Err(OutOfMemory))?;
            self.words.resize(2 * (first + capacity))?;
            (slab.first, slab.capacity) = (first as u32, capacity as u32);
        }
        (slab.len, slab.kinds, slab.lines) = (len as u32, kinds, None);
        let (times, spans) = self.words.as_mut_slice()[slab.words()].split_at_mut(len);
        times.copy_from_slice(&draft.times[..len]);
        spans[..len].copy_from_slice(bytemuck::cast_slice(&draft.spans[..len]));
        self.no_lines.resize(len.max(self.no_lines.len()), Line::NONE);
        if !draft.long.is_empty() {
            slab.extras.get_or_insert_default().long = draft.long[..].into();
        }
        Ok(())
    }

    /// No wave that has lines in it may be read until [`Self::keep_lines`].
    pub fn new_line_pool(&mut self) -> LinePool {
        self.lines.push(Pool::default());
        LinePool { number: (self.lines.len() - 1) as u16, pool: Pool::default() }
    }

    pub fn keep_lines(&mut self, LinePool { number, mut pool }: LinePool) {
        pool.trim();
        self.lines[usize::from(number)] = pool;
    }

    #[inline]
    pub fn kinds(&self, slab: &Slab) -> &[u8] {
        self.kinds.get(slab.kinds.0, slab.len())
    }

    #[inline]
    pub fn records<'a>(&'a self, wave: &'a Wave) -> Records<'a> {
        let (slab, len) = (&wave.slab, wave.slab.len());
        let (times, spans) = self.words.as_slice()[slab.words()].split_at(len);
        let placed = slab.lines.map(|id| self.lines[usize::from(id.pool)].get(id.start, len));
        Records {
            wave,
            times,
            lines: placed.unwrap_or(&self.no_lines[..len]),
            spans: bytemuck::cast_slice(&spans[..len]),
            kinds: self.kinds(slab),
            tokens: &self.tokens,
        }
    }
}
