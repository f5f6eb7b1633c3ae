//! What the launcher bits of a wave start mean. `docs/token-format.md` says where they lie.

use super::Commands;
use crate::sqtt::command_token::{QueueId, StageNumber};
use crate::sqtt::field;
use crate::{Generation, HwStage, PerStage};

/// What launched a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// A stage of the graphics queue.
    Stage(HwStage),
    /// A compute queue.
    Queue(QueueId),
    Unknown,
}

impl Origin {
    pub fn stage(self) -> Option<HwStage> {
        match self {
            Self::Stage(stage) => Some(stage),
            Self::Queue(_) => Some(HwStage::Cs),
            Self::Unknown => None,
        }
    }
}

/// The fields within a generation's launcher bits. Hardware has confirmed those of compute queues,
/// and on gfx11 the graphics queue's flag with the number of the compute stage.
struct LauncherLayout {
    /// The top bit. It is set for the graphics queue, and the low bits then name the stage.
    graphics_flag: u32,
    /// The first of a compute queue's two pipe bits. The low bit of its micro-engine follows them.
    pipe: u32,
    /// The micro-engine for each value of that bit.
    engines: [u32; 2],
}

/// The stage number in the launcher bits of a wave from the graphics queue. It has four bits. Where
/// they make no stage's number, the fourth is taken to mean something else.
pub(super) fn stage_number(launcher: u8) -> Option<StageNumber> {
    [4, 3].into_iter().find_map(|bits| StageNumber::new(field(launcher.into(), 0, bits)))
}

impl LauncherLayout {
    fn of(generation: Generation) -> Self {
        use Generation::*;
        match generation {
            Gfx9 => Self { graphics_flag: 4, pipe: 0, engines: [1, 2] },
            Gfx10_1 | Gfx10_3 | Gfx11 | Gfx11_5 => {
                Self { graphics_flag: 6, pipe: 3, engines: [2, 1] }
            }
            Gfx12 => Self { graphics_flag: 4, pipe: 0, engines: [2, 1] },
        }
    }
}

/// A hypothesis for one capture, which the fit of its waves can overturn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Origins {
    pub by_launcher: [Origin; 256],
    /// Whether trace markers tell the draw that each stage's waves belong to.
    pub queues_hold: PerStage<bool>,
}

impl Origins {
    /// The hypothesis to start from.
    pub fn assumed<'a>(
        generation: Generation,
        streams: impl Iterator<Item = &'a Commands>,
    ) -> Self {
        let mut has_commands = [false; QueueId::COUNT];
        for queue in streams.flat_map(Commands::queues) {
            has_commands[queue.index()] = true;
        }
        let layout = LauncherLayout::of(generation);
        let by_launcher = std::array::from_fn(|bits| {
            let bits = bits as u64;
            let (pipe, engine_bit) = (field(bits, layout.pipe, 2), field(bits, layout.pipe + 2, 1));
            let queue = QueueId::new(layout.engines[engine_bit as usize], pipe);
            match bits >> layout.graphics_flag {
                // A clear bit could also mean the graphics engine, which is number 0. So it is
                // read as a compute engine only if that queue did something.
                0 if engine_bit == 1 || has_commands[queue.index()] => Origin::Queue(queue),
                1 => {
                    stage_number(bits as u8).map_or(Origin::Unknown, |it| Origin::Stage(it.stage()))
                }
                _ => Origin::Unknown,
            }
        });
        Self { by_launcher, queues_hold: PerStage::all(true) }
    }

    pub fn of(&self, launcher: u8) -> Origin {
        self.by_launcher[usize::from(launcher)]
    }
}
