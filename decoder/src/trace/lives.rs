//! When each wave of a shader engine started and ended, in 8 bytes.

use std::hint::select_unpredictable as select;

use bytemuck::{Pod, Zeroable};

use super::{Buffer, OutOfMemory};

/// Cycles after which a new era begins. Few traces are so long.
const ERA: u64 = 1 << 31;
/// An era's first cycle. It leaves room for an end just before it, and for [`NO_END`].
const DAWN: u32 = 2;
const NO_END: u32 = 0;
const EMPTY: u32 = u32::MAX;

/// Both count within the era of the start.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct Life {
    start: u32,
    end: u32,
}

#[derive(Clone, Copy, Debug)]
struct Era {
    /// Its first launch.
    first: u32,
    /// The clock at [`DAWN`].
    clock: u64,
}

/// For each wave slot of a shader engine, the index of its wave.
pub(crate) struct Residents([u32; 4096]);

impl Default for Residents {
    fn default() -> Self {
        Self([EMPTY; _])
    }
}

/// In order of start.
#[derive(Debug)]
pub(crate) struct Lives {
    lives: Buffer<Life>,
    len: u32,
    /// Never empty.
    eras: Vec<Era>,
    /// Of the waves that ended in a later era than their own.
    late_ends: foldhash::HashMap<u32, u64>,
}

impl Lives {
    pub fn expecting(launches: usize) -> Self {
        let (lives, eras) = (Buffer::expecting(launches), vec![Era { first: 0, clock: 0 }]);
        Self { lives, len: 0, eras, late_ends: Default::default() }
    }

    pub fn len(&self) -> usize {
        self.len as usize
    }

    /// The start and the end.
    #[inline]
    pub fn get(&self, index: usize) -> (u64, Option<u64>) {
        let Life { start, end } = self.lives.as_slice()[index];
        let era = self.eras[self.eras[1..].partition_point(|era| era.first as usize <= index)];
        let clock = |cycle: u32| era.clock + u64::from(cycle.saturating_sub(DAWN));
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
        residents: &'a mut Residents,
        clock: u64,
        most: usize,
    ) -> Result<LifeWriter<'a>, OutOfMemory> {
        let room = u32::try_from(self.len() + most).or(Err(OutOfMemory))? as usize;
        let mut era = self.eras[self.eras.len() - 1];
        if clock.saturating_sub(era.clock) >= ERA {
            era = Era { first: self.len, clock };
            self.eras.push(era);
        }
        Ok(LifeWriter {
            lives: self.lives.resize(room)?,
            residents: &mut residents.0,
            late_ends: &mut self.late_ends,
            clock,
            cycle: DAWN + clock.saturating_sub(era.clock) as u32,
            first: era.first,
            next: self.len,
            len: &mut self.len,
        })
    }

    pub fn trim(&mut self) {
        self.lives.trim();
    }
}

pub(crate) struct LifeWriter<'a> {
    lives: &'a mut [Life],
    residents: &'a mut [u32; 4096],
    late_ends: &'a mut foldhash::HashMap<u32, u64>,
    /// One moment, by the stream's clock and within the era.
    clock: u64,
    cycle: u32,
    /// The era's first launch.
    first: u32,
    next: u32,
    len: &'a mut u32,
}

impl LifeWriter<'_> {
    /// The stream's launches so far.
    #[inline]
    pub fn len(&self) -> u32 {
        self.next
    }

    /// Starts and ends alternate at random. So each writes a life, which only a start keeps. That
    /// life also takes the ends in empty slots.
    #[inline]
    pub fn push(&mut self, cycles: u16, place: usize, starts: bool) {
        let resident = &mut self.residents[place % 4096];
        let (old, now) = ((*resident).min(self.next), self.cycle + u32::from(cycles));
        // A start ends the slot's last wave, if the token for that was lost.
        if old >= self.first {
            self.lives[old as usize].end = now - u32::from(starts);
        } else {
            end_late(self.late_ends, old, self.clock + u64::from(cycles) - u64::from(starts));
        }
        self.lives[self.next as usize] = Life { start: now, end: NO_END };
        *resident = select(starts, self.next, EMPTY);
        self.next += u32::from(starts);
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
    use super::{ERA, Lives, Residents};

    #[test]
    fn lives_keep_their_times_across_eras_and_lost_ends() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut lives, mut residents) = (Lives::expecting(4), Residents::default());
            let (mut expected, mut slots) = (Vec::<(u64, Option<u64>)>::new(), [None; 6]);
            let mut clock = 0;
            for _ in 0..200 {
                let steps = [0, 0, 0, 1, 70_000, ERA - 1, ERA, 2 * ERA, 1 << 38];
                clock += steps[random.usize(..steps.len())];
                let (place, starts) = (random.usize(..slots.len()), random.bool());
                let cycles = [0, 0, 1, u16::MAX][random.usize(..4)];
                // A reset can put an end at any earlier time.
                let is_reset = !starts && cycles == 0 && random.bool();
                let at = if is_reset { random.u64(..=clock) } else { clock };
                let mut writer = lives.writer(&mut residents, at, 1).unwrap();
                writer.push(cycles, place, starts);
                writer.finish();
                clock += u64::from(cycles);

                let now = at + u64::from(cycles);
                if let Some(old) = slots[place].take() {
                    let (start, end): &mut (u64, _) = &mut expected[old];
                    *end = Some(now.saturating_sub(starts.into()).max(*start));
                }
                slots[place] = starts.then_some(expected.len());
                expected.extend(starts.then_some((now, None)));
            }
            let found: Vec<_> = (0..lives.len()).map(|index| lives.get(index)).collect();
            assert_eq!(found, expected, "seed {seed}");
        }
    }
}
