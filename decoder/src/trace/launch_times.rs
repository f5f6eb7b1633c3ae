//! When each wave of a shader engine started and ended, in 8 bytes.

use std::hint::select_unpredictable as select;

use bytemuck::{Pod, Zeroable};

use super::{Buffer, OutOfMemory};

/// A stream is divided into epochs of about this many cycles, so that a time within one fits 32
/// bits. Few traces are long enough to have a second.
const EPOCH_CYCLES: u64 = 1 << 31;
/// The time of an epoch's first cycle. It leaves room for an end just before, and for [`NO_END`].
const FIRST_CYCLE: u32 = 2;
const NO_END: u32 = 0;
/// In the [`SlotTable`], this bit says that the slot's last launch has ended.
const ENDED: u32 = 1 << 31;
const NEVER_USED: u32 = u32::MAX;
/// The wave slots of a shader engine have numbers below this.
pub(crate) const WAVE_SLOTS: usize = 4096;

/// The start and the end of one wave. Both count within the epoch of the start.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Interval {
    start: u32,
    end: u32,
}

#[derive(Clone, Copy, Debug)]
struct Epoch {
    /// The index of its first launch.
    first: u32,
    /// The stream's clock at [`FIRST_CYCLE`].
    clock: u64,
}

/// What the wave slots of a shader engine hold while its stream is read.
pub(crate) struct SlotTable {
    /// The index of each slot's last launch.
    last: [u32; WAVE_SLOTS],
    has_switched: [bool; WAVE_SLOTS],
    /// In the order of the stream.
    pub unpaired: Vec<Unpaired>,
}

impl Default for SlotTable {
    fn default() -> Self {
        Self { last: [NEVER_USED; _], has_switched: [false; _], unpaired: Vec::new() }
    }
}

impl SlotTable {
    /// The launches that have not ended.
    pub fn running(&self) -> impl Iterator<Item = u32> {
        self.last.iter().copied().filter(|&launch| launch & ENDED == 0)
    }

    /// Whether the slot has seen a context switch. No capture has shown how the tokens of one pair
    /// with starts and ends.
    pub fn has_switched(&self, slot: usize) -> bool {
        self.has_switched[slot]
    }

    #[cold]
    #[inline(never)]
    fn note_unpaired(&mut self, slot: usize, cycle: u64, next: u32) {
        let entry = self.last[slot];
        let (starts, last) = (entry & ENDED == 0, (entry != NEVER_USED).then_some(entry & !ENDED));
        self.unpaired.push(Unpaired { cycle, slot, starts, last, next, offset: 0 });
    }
}

/// A start in a slot that has a wave, or an end in one that has none.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unpaired {
    pub cycle: u64,
    pub slot: usize,
    pub starts: bool,
    /// The slot's last launch, if it has had one.
    pub last: Option<u32>,
    /// The stream's next launch, which for a start is its own.
    pub next: u32,
    /// Of its token, in the stream. The scan fills this in.
    pub offset: usize,
}

/// The start and the end of each launch, in order of start.
#[derive(Debug)]
pub(crate) struct LaunchTimes {
    intervals: Buffer<Interval>,
    len: u32,
    /// Never empty.
    epochs: Vec<Epoch>,
    /// The ends that lie in a later epoch than their starts, by launch.
    late_ends: foldhash::HashMap<u32, u64>,
}

impl Default for LaunchTimes {
    fn default() -> Self {
        let epochs = vec![Epoch { first: 0, clock: 0 }];
        Self { intervals: Buffer::default(), len: 0, epochs, late_ends: Default::default() }
    }
}

impl LaunchTimes {
    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// The start and the end.
    #[inline]
    pub fn get(&self, index: usize) -> (u64, Option<u64>) {
        let Interval { start, end } = self.intervals.as_slice()[index];
        let epoch =
            self.epochs[self.epochs[1..].partition_point(|epoch| epoch.first as usize <= index)];
        let clock = |cycle: u32| epoch.clock + u64::from(cycle.saturating_sub(FIRST_CYCLE));
        let end = match end {
            NO_END => self.late_ends.get(&(index as u32)).copied(),
            _ => Some(clock(end)),
        };
        (clock(start), end.map(|end| end.max(clock(start))))
    }

    /// Makes room for up to `most` more starts, soon after `clock`. Only an end can lie before an
    /// earlier start.
    #[inline]
    pub fn writer<'a>(
        &'a mut self,
        slots: &'a mut SlotTable,
        clock: u64,
        most: usize,
    ) -> Result<TimesWriter<'a>, OutOfMemory> {
        let room =
            Some(self.len() + most).filter(|&room| room < ENDED as usize).ok_or(OutOfMemory)?;
        let mut epoch = self.epochs[self.epochs.len() - 1];
        if clock.saturating_sub(epoch.clock) >= EPOCH_CYCLES {
            epoch = Epoch { first: self.len, clock };
            self.epochs.push(epoch);
        }
        Ok(TimesWriter {
            intervals: self.intervals.resize(room)?,
            slots,
            late_ends: &mut self.late_ends,
            clock,
            cycle: FIRST_CYCLE + clock.saturating_sub(epoch.clock) as u32,
            first: epoch.first,
            next: self.len,
            len: &mut self.len,
        })
    }

    pub fn trim(&mut self) {
        self.intervals.trim();
    }
}

/// Adds the starts and ends of one batch of tokens.
pub(crate) struct TimesWriter<'a> {
    intervals: &'a mut [Interval],
    slots: &'a mut SlotTable,
    late_ends: &'a mut foldhash::HashMap<u32, u64>,
    /// The time that pushed cycles count from, by the stream's clock.
    clock: u64,
    /// The same time within the epoch.
    cycle: u32,
    /// The epoch's first launch.
    first: u32,
    next: u32,
    len: &'a mut u32,
}

impl TimesWriter<'_> {
    /// The stream's launches so far.
    #[inline]
    pub fn len(&self) -> u32 {
        self.next
    }

    /// Starts and ends alternate at random, so a branch on them would often be mispredicted.
    /// Instead both write the interval after the last one, and only a start keeps it. An end in an
    /// empty slot is written to that spare interval too, where it does no harm.
    #[inline]
    pub fn push(&mut self, cycles: u16, slot: usize, starts: bool) {
        let slot = slot % WAVE_SLOTS;
        let last = self.slots.last[slot];
        if (last & ENDED == 0) == starts {
            self.slots.note_unpaired(slot, self.clock + u64::from(cycles), self.next);
        }
        let (old, now) = (last.min(self.next), self.cycle + u32::from(cycles));
        // A start ends the slot's last wave, if the token for that was lost.
        if old >= self.first {
            self.intervals[old as usize].end = now - u32::from(starts);
        } else {
            end_late(self.late_ends, old, self.clock + u64::from(cycles) - u64::from(starts));
        }
        self.intervals[self.next as usize] = Interval { start: now, end: NO_END };
        self.slots.last[slot] = select(starts, self.next, last | ENDED);
        self.next += u32::from(starts);
    }

    pub fn switch(&mut self, slot: usize) {
        self.slots.has_switched[slot] = true;
    }

    /// Keeps what was pushed, and returns the stream's launches so far.
    #[inline]
    pub fn finish(self) -> u32 {
        *self.len = self.next;
        self.next
    }
}

#[cold]
#[inline(never)]
fn end_late(ends: &mut foldhash::HashMap<u32, u64>, launch: u32, clock: u64) {
    ends.insert(launch, clock);
}

#[cfg(test)]
mod tests {
    use super::{EPOCH_CYCLES, LaunchTimes, SlotTable};

    #[test]
    fn launches_keep_their_times_across_epochs_and_lost_ends() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut times, mut table) = (LaunchTimes::default(), SlotTable::default());
            let (mut expected, mut slots) = (Vec::<(u64, Option<u64>)>::new(), [None; 6]);
            let mut clock = 0;
            for _ in 0..200 {
                let steps =
                    [0, 0, 0, 1, 70_000, EPOCH_CYCLES - 1, EPOCH_CYCLES, 2 * EPOCH_CYCLES, 1 << 38];
                clock += steps[random.usize(..steps.len())];
                let (slot, starts) = (random.usize(..slots.len()), random.bool());
                let cycles = [0, 0, 1, u16::MAX][random.usize(..4)];
                // A reset can put an end at any earlier time.
                let is_reset = !starts && cycles == 0 && random.bool();
                let at = if is_reset { random.u64(..=clock) } else { clock };
                let mut writer = times.writer(&mut table, at, 1).unwrap();
                writer.push(cycles, slot, starts);
                writer.finish();
                clock += u64::from(cycles);

                let now = at + u64::from(cycles);
                if let Some(old) = slots[slot].take() {
                    let (start, end): &mut (u64, _) = &mut expected[old];
                    *end = Some(now.saturating_sub(starts.into()).max(*start));
                }
                slots[slot] = starts.then_some(expected.len());
                expected.extend(starts.then_some((now, None)));
            }
            let found: Vec<_> = (0..times.len()).map(|index| times.get(index)).collect();
            assert_eq!(found, expected, "seed {seed}");
        }
    }
}
