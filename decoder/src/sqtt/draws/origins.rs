//! What the launcher bits of a wave start mean.

use super::Commands;
use crate::sqtt::signal::{QueueId, stage_of};
use crate::{Generation, HwStage};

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

/// A hypothesis for one capture, which the fit of its waves can overturn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Origins {
    pub by_launcher: [Origin; 256],
    /// By stage: whether trace markers tell the draw that a wave belongs to.
    pub queues_hold: [bool; 5],
}

impl Origins {
    /// Hardware has shown compute queues, and on gfx11 stage 6 of the graphics queue.
    pub fn assumed<'a>(
        generation: Generation,
        streams: impl Iterator<Item = &'a Commands>,
    ) -> Self {
        let mut used = [false; QueueId::COUNT];
        streams
            .flat_map(|commands| &commands.works)
            .for_each(|work| used[work.queue.index()] = true);
        let by_launcher = std::array::from_fn(|bits| {
            let bits = bits as u32;
            let (width, pipe_start) = match generation {
                Generation::Gfx9 | Generation::Gfx12 => (5, 0),
                _ => (7, 3),
            };
            let (pipe, engine) = (bits >> pipe_start & 3, bits >> (pipe_start + 2));
            let queue = match generation {
                Generation::Gfx9 => QueueId::new((engine & 1) + 1, pipe),
                // One bit cannot tell the second compute engine from the graphics engine.
                _ if engine & 1 == 0 => QueueId::new(2, pipe),
                _ => QueueId::new(1, pipe),
            };
            match bits >> (width - 1) {
                0 if used[queue.index()] || engine & 1 == 1 => Origin::Queue(queue),
                1 => stage_of(bits & 7).map_or(Origin::Unknown, Origin::Stage),
                _ => Origin::Unknown,
            }
        });
        Self { by_launcher, queues_hold: [true; 5] }
    }

    pub fn of(&self, launcher: u8) -> Origin {
        self.by_launcher[usize::from(launcher)]
    }
}
