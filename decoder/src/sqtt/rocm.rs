//! What ROCm's profiler writes into a stream through registers: which code objects are loaded, the
//! wall clock on gfx9, and the shape of each launch. `docs/token-format.md` has the layouts, which
//! are those of aqlprofile in `ROCm/rocm-systems`.

use std::collections::BTreeMap;

use super::Bits;
use super::command_token::{COMPUTE_BASE, QueueId};
use crate::GpuAddress;

/// The first word of a marker. Any other word by itself is skipped, such as the two that open a stream.
mod head {
    use super::Bits;

    pub const OPERATION: Bits = Bits(0, 8);
    pub const SELECTOR: Bits = Bits(8, 4);
    pub const DATA: Bits = Bits(12, 20);

    /// One word follows: the field that the selector names.
    pub const CODE_OBJECT: u32 = 4;
    /// Three words follow, in a register of their own.
    pub const WALL_CLOCK: u32 = 5;
    /// The value is in the head itself.
    pub const GPU_INFORMATION: u32 = 6;
    /// A selector of GPU information.
    pub const WALL_CLOCK_KHZ: u32 = 0;
}

/// The selectors of a code object's fields.
mod selector {
    /// The last of a marker.
    pub const COMMIT: usize = 0;
    /// The low half, and the high half.
    pub const SIZE: [usize; 2] = [1, 4];
    pub const ADDRESS: [usize; 2] = [2, 3];
    pub const ID: [usize; 2] = [5, 6];
    pub const COUNT: usize = 16;
}

const COMMIT_IS_UNLOAD: Bits = Bits(0, 1);
/// 0 if the id is too large for this field.
const COMMIT_ID: Bits = Bits(2, 30);

/// The compute registers, by their offsets from [`COMPUTE_BASE`].
mod compute {
    use super::Bits;

    pub const NUM_THREAD: [usize; 3] = [0x07, 0x08, 0x09];
    pub const PGM_LO: usize = 0x0c;
    pub const PGM_HI: usize = 0x0d;
    pub const PGM_RSRC2: usize = 0x13;
    pub const COUNT: usize = PGM_RSRC2 + 1;

    /// Of NUM_THREAD: the size of a whole workgroup.
    pub const THREADS: Bits = Bits(0, 13);
    /// Of PGM_RSRC2.
    pub const LDS_STEPS: Bits = Bits(15, 9);
}

/// A code object in the GPU's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LoadedObject {
    /// The number in its file's name.
    pub id: u64,
    /// Where address 0 of its ELF is.
    pub base: GpuAddress,
    /// In bytes of memory.
    pub size: u64,
}

impl LoadedObject {
    pub fn covers(&self, address: GpuAddress) -> bool {
        address.get().checked_sub(self.base.get()).is_some_and(|offset| offset < self.size)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LoadMarker {
    Load(LoadedObject),
    Unload { id: u64 },
}

/// The code objects that are loaded at one point of a stream.
#[derive(Debug, Default)]
pub(crate) struct LoadedObjects {
    by_base: BTreeMap<GpuAddress, LoadedObject>,
    base_by_id: BTreeMap<u64, GpuAddress>,
}

impl LoadedObjects {
    /// A second load of an object that is loaded changes nothing.
    pub fn apply(&mut self, marker: &LoadMarker) {
        match *marker {
            LoadMarker::Load(object) if !self.base_by_id.contains_key(&object.id) => {
                self.base_by_id.insert(object.id, object.base);
                self.by_base.insert(object.base, object);
            }
            LoadMarker::Load(_) => {}
            LoadMarker::Unload { id } => {
                let base = self.base_by_id.remove(&id);
                if let Some(base) =
                    base.filter(|it| self.by_base.get(it).is_some_and(|it| it.id == id))
                {
                    self.by_base.remove(&base);
                }
            }
        }
    }

    pub fn at(&self, address: GpuAddress) -> Option<LoadedObject> {
        let (_, &nearest) = self.by_base.range(..=address).next_back()?;
        nearest.covers(address).then_some(nearest)
    }
}

/// What the compute registers held at a dispatch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dispatch {
    pub entry: GpuAddress,
    /// The code object that was at `entry` then.
    pub object: Option<u64>,
    pub workgroup_size: Option<[u32; 3]>,
    pub lds_steps: Option<u32>,
}

#[derive(Debug, Default)]
struct QueueState {
    /// The selector whose value is the next word.
    awaited: Option<usize>,
    fields: [Option<u32>; selector::COUNT],
    registers: [Option<u32>; compute::COUNT],
}

/// Follows the register writes of one stream.
#[derive(Debug, Default)]
pub(crate) struct Reader {
    queues: [QueueState; QueueId::COUNT],
    /// The words of an unfinished sample, from its head on.
    clock_words: Vec<u32>,
    loaded: LoadedObjects,
    /// Every load, in the order of the stream.
    pub loads: Vec<LoadedObject>,
    pub dispatches: Vec<Dispatch>,
    pub wall_clock_hz: Option<u64>,
}

impl Reader {
    /// Takes a word of USERDATA 2, and returns the marker that it completes.
    pub(super) fn word(&mut self, queue: QueueId, word: u32) -> Option<LoadMarker> {
        let (state, bits) = (&mut self.queues[queue.index()], u64::from(word));
        match state.awaited.take() {
            Some(selector::COMMIT) => {
                let marker = commit(bits, std::mem::take(&mut state.fields))?;
                self.loaded.apply(&marker);
                if let LoadMarker::Load(object) = marker {
                    self.loads.push(object);
                }
                return Some(marker);
            }
            Some(selector) => state.fields[selector] = Some(word),
            None => match [head::OPERATION, head::SELECTOR, head::DATA].map(|it| it.of(bits)) {
                [head::CODE_OBJECT, selector, 0] => state.awaited = Some(selector as usize),
                [head::GPU_INFORMATION, head::WALL_CLOCK_KHZ, khz] if khz > 0 => {
                    self.wall_clock_hz = Some(1000 * u64::from(khz));
                }
                _ => {}
            },
        }
        None
    }

    /// Takes a word of USERDATA 3, and returns the sample of the wall clock that it completes.
    pub(super) fn clock_word(&mut self, word: u32) -> Option<u64> {
        if word == head::WALL_CLOCK || !self.clock_words.is_empty() {
            self.clock_words.push(word);
        }
        // The low half is read twice, which shows whether it wrapped meanwhile.
        let [_, earlier_low, high, low] = self.clock_words[..] else { return None };
        self.clock_words.clear();
        Some(u64::from(high.wrapping_add(u32::from(low < earlier_low))) << 32 | u64::from(low))
    }

    /// Takes a write to any register.
    pub(super) fn register(&mut self, queue: QueueId, address: u16, value: u32) {
        let offset = usize::from(address.wrapping_sub(COMPUTE_BASE));
        if let Some(register) = self.queues[queue.index()].registers.get_mut(offset) {
            *register = Some(value);
        }
    }

    pub(super) fn dispatch(&mut self, queue: QueueId) {
        let registers = self.queues[queue.index()].registers.map(|it| it.map(u64::from));
        let Some((low, high)) = registers[compute::PGM_LO].zip(registers[compute::PGM_HI]) else {
            return;
        };
        let entry = GpuAddress::new(high << 40 | low << 8);
        let threads = |register: usize| Some(compute::THREADS.of(registers[register]?));
        let workgroup_size = match compute::NUM_THREAD.map(threads) {
            [Some(x @ 1..), Some(y @ 1..), Some(z @ 1..)] => Some([x, y, z]),
            _ => None,
        };
        let lds_steps = registers[compute::PGM_RSRC2].map(|it| compute::LDS_STEPS.of(it));
        let object = self.loaded.at(entry).map(|object| object.id);
        self.dispatches.push(Dispatch { entry, object, workgroup_size, lds_steps });
    }

    /// Drops all that is unfinished or may be out of date, because words may be missing.
    pub(super) fn lose(&mut self) {
        self.queues = Default::default();
        self.clock_words.clear();
    }
}

/// `None` if a field that the marker needs was lost.
fn commit(word: u64, fields: [Option<u32>; selector::COUNT]) -> Option<LoadMarker> {
    let whole =
        |[low, high]: [usize; 2]| Some(u64::from(fields[high]?) << 32 | u64::from(fields[low]?));
    let id = match COMMIT_ID.of(word) {
        0 => whole(selector::ID)?,
        id => id.into(),
    };
    if COMMIT_IS_UNLOAD.is_set(word) {
        return Some(LoadMarker::Unload { id });
    }
    let (base, size) = (GpuAddress::new(whole(selector::ADDRESS)?), whole(selector::SIZE)?);
    Some(LoadMarker::Load(LoadedObject { id, base, size }))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The opening of a real MI355 stream.
    const OPENING: [u32; 12] =
        [0x434f_5200, 0x8_0201, 0x204, 0x69c7_0000, 0x304, 0x7943, 0x104, 0x9000, 0x404, 0, 4, 0xa];
    const OBJECT: LoadedObject =
        LoadedObject { id: 2, base: GpuAddress::new(0x7943_69c7_0000), size: 0x9000 };

    fn feed(reader: &mut Reader, words: &[u32]) -> Vec<LoadMarker> {
        words.iter().filter_map(|&word| reader.word(QueueId::new(1, 0), word)).collect()
    }

    #[test]
    fn words_become_loads_and_unloads() {
        let mut reader = Reader::default();
        assert_eq!(feed(&mut reader, &OPENING), [LoadMarker::Load(OBJECT)]);
        assert_eq!(reader.loaded.at(OBJECT.base.offset(0x8fff)), Some(OBJECT));
        assert_eq!(reader.loaded.at(OBJECT.base.offset(0x9000)), None);
        assert_eq!(feed(&mut reader, &[4, 2 << 2 | 1]), [LoadMarker::Unload { id: 2 }]);
        assert_eq!(reader.loaded.at(OBJECT.base), None);
        let large = [0x504, 4, 0x604, 1, 4, 1];
        assert_eq!(feed(&mut reader, &large), [LoadMarker::Unload { id: 1 << 32 | 4 }]);
    }

    #[test]
    fn a_load_that_lost_its_address_is_dropped() {
        let mut reader = Reader::default();
        feed(&mut reader, &OPENING[..5]);
        reader.lose();
        assert_eq!(feed(&mut reader, &OPENING[6..]), []);
    }

    #[test]
    fn the_wall_clock_may_wrap_between_its_halves() {
        let mut reader = Reader::default();
        let words = [9, 5, 5, 7, 6, 5, u32::MAX, 7, 3];
        let samples: Vec<_> = words.iter().filter_map(|&word| reader.clock_word(word)).collect();
        assert_eq!(samples, [7 << 32 | 6, 8 << 32 | 3]);
    }
}
