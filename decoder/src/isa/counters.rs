//! The counters of outstanding operations: which an instruction raises, and which it waits on.

use super::class::Class;
use super::encoding::Family;
use super::field::Field;
use super::instruction::Instruction;
use crate::Generation;

/// A hardware counter of a wave's outstanding operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Counter {
    /// `vmcnt`, before gfx12: vector loads, samples and ray intersections, and on gfx9 stores.
    Vm,
    /// `vscnt`, on gfx10 and gfx11: vector stores, and atomics that return nothing.
    Vs,
    /// `lgkmcnt`, before gfx12: LDS, GDS, flat accesses, scalar memory and messages.
    Lgkm,
    /// `expcnt`, on every generation: exports, GDS and parameter loads.
    Exp,
    /// gfx12's `loadcnt`: vector loads, and atomics that return a value.
    Load,
    /// gfx12's `storecnt`: vector stores, and atomics that return nothing.
    Store,
    /// gfx12's `samplecnt`: image samples and gathers.
    Sample,
    /// gfx12's `bvhcnt`: ray intersections.
    Bvh,
    /// gfx12's `dscnt`: LDS and flat accesses.
    Ds,
    /// gfx12's `kmcnt`: scalar memory and messages.
    Km,
}

impl Counter {
    /// In the order of `counter as usize`.
    pub const ALL: &[Self] = &[
        Self::Vm,
        Self::Vs,
        Self::Lgkm,
        Self::Exp,
        Self::Load,
        Self::Store,
        Self::Sample,
        Self::Bvh,
        Self::Ds,
        Self::Km,
    ];

    /// As assembly spells it, such as `vmcnt` or `loadcnt`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vm => "vmcnt",
            Self::Vs => "vscnt",
            Self::Lgkm => "lgkmcnt",
            Self::Exp => "expcnt",
            Self::Load => "loadcnt",
            Self::Store => "storecnt",
            Self::Sample => "samplecnt",
            Self::Bvh => "bvhcnt",
            Self::Ds => "dscnt",
            Self::Km => "kmcnt",
        }
    }

    /// The counter that does this gfx12 counter's work on `generation`.
    fn on(self, generation: Generation) -> Self {
        match self {
            _ if generation >= Generation::Gfx12 => self,
            Self::Store if generation > Generation::Gfx9 => Self::Vs,
            Self::Load | Self::Store | Self::Sample | Self::Bvh => Self::Vm,
            Self::Ds | Self::Km => Self::Lgkm,
            _ => self,
        }
    }

    /// The largest count, which in a wait means "do not wait".
    fn limit(self, generation: Generation) -> u32 {
        match self {
            Self::Exp | Self::Bvh => 7,
            Self::Lgkm if generation == Generation::Gfx9 => 15,
            Self::Km => 31,
            _ => 63,
        }
    }
}

/// What raised a counter. Operations of different kinds finish in no fixed order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operation {
    /// A scalar load, or any other scalar memory instruction that does not count as a store.
    ScalarLoad,
    /// A scalar store, a scalar atomic that returns nothing, or `s_dcache_wb*`.
    ScalarStore,
    /// A load, or an atomic that returns a value.
    VectorLoad,
    /// A store, or an atomic that returns nothing.
    VectorStore,
    /// `image_sample*`, `image_gather*`, `image_get_lod` or `image_msaa_load`.
    ImageSample,
    /// A ray intersection, `image_bvh*`.
    Bvh,
    /// A `flat_*` access. It raises two counters: vector memory's and LDS's.
    Flat,
    /// A `ds_*` instruction on the local data share, the ray-tracing stack's among them.
    Lds,
    /// A `ds_*` instruction on the global data share. It raises `lgkmcnt` and `expcnt`.
    Gds,
    /// `s_sendmsg*`, or gfx12's `s_barrier_signal_isfirst` or `s_get_barrier_state`.
    Message,
    /// To one of the targets `pos0` to `pos4`.
    PositionExport,
    /// To one of the `param` targets, which hold a vertex's attributes.
    ParameterExport,
    /// To a colour or depth target.
    ColourExport,
    /// To the target `prim`, from an NGG shader.
    PrimitiveExport,
    /// `lds_param_load` or `lds_direct_load`, or their gfx12 spellings.
    ParameterLoad,
}

impl Operation {
    /// In words, such as `scalar load` or `ray intersection`.
    pub fn name(self) -> &'static str {
        match self {
            Self::ScalarLoad => "scalar load",
            Self::ScalarStore => "scalar store",
            Self::VectorLoad => "vector load",
            Self::VectorStore => "vector store",
            Self::ImageSample => "image sample",
            Self::Bvh => "ray intersection",
            Self::Flat => "flat access",
            Self::Lds => "LDS access",
            Self::Gds => "GDS access",
            Self::Message => "message",
            Self::PositionExport => "position export",
            Self::ParameterExport => "parameter export",
            Self::ColourExport => "colour export",
            Self::PrimitiveExport => "primitive export",
            Self::ParameterLoad => "parameter load",
        }
    }
}

/// The fields of `s_waitcnt`, in the order that they are printed.
pub fn waitcnt_fields(generation: Generation) -> [(Counter, Field); 3] {
    let (vm, exp, lgkm) = match generation {
        Generation::Gfx9 => (Field::new(0, 4).and(14, 2), Field::new(4, 3), Field::new(8, 4)),
        Generation::Gfx10_1 | Generation::Gfx10_3 => {
            (Field::new(0, 4).and(14, 2), Field::new(4, 3), Field::new(8, 6))
        }
        _ => (Field::new(10, 6), Field::new(0, 3), Field::new(4, 6)),
    };
    [(Counter::Vm, vm), (Counter::Exp, exp), (Counter::Lgkm, lgkm)]
}

impl Instruction {
    /// The counters that go up by one when this issues, each with the reason.
    pub fn raises(&self) -> impl Iterator<Item = (Counter, Operation)> + use<> {
        let name = self.name();
        let one = |counter, operation| [Some((counter, operation)), None];
        let two = |first, second, operation| [Some((first, operation)), Some((second, operation))];
        let raised = match self.class() {
            Class::Smem if self.loads() => one(Counter::Km, Operation::ScalarLoad),
            Class::Smem => one(Counter::Km, Operation::ScalarStore),
            Class::Vmem if self.uses_sampler() => one(Counter::Sample, Operation::ImageSample),
            Class::Vmem if self.loads() => one(Counter::Load, Operation::VectorLoad),
            Class::Vmem => one(Counter::Store, Operation::VectorStore),
            Class::CacheControl => match name {
                "global_inv" | "buffer_inv" => one(Counter::Load, Operation::VectorLoad),
                "global_wb" | "global_wbinv" | "buffer_wbl2" => {
                    one(Counter::Store, Operation::VectorStore)
                }
                _ => [None; 2],
            },
            Class::Flat if self.loads() => two(Counter::Load, Counter::Ds, Operation::Flat),
            Class::Flat => two(Counter::Store, Counter::Ds, Operation::Flat),
            Class::Bvh if self.family != Some(Family::Ds) => one(Counter::Bvh, Operation::Bvh),
            Class::Lds | Class::Bvh => one(Counter::Ds, Operation::Lds),
            Class::Gds => two(Counter::Ds, Counter::Exp, Operation::Gds),
            Class::LdsParam => one(Counter::Exp, Operation::ParameterLoad),
            Class::Export => one(Counter::Exp, self.export()),
            Class::Message if name.contains("_rtn_") => {
                two(Counter::Km, Counter::Km, Operation::Message)
            }
            Class::Message => one(Counter::Km, Operation::Message),
            _ if matches!(name, "s_barrier_signal_isfirst" | "s_get_barrier_state") => {
                one(Counter::Km, Operation::Message)
            }
            _ => [None; 2],
        };
        let generation = self.generation;
        raised.into_iter().flatten().map(move |(counter, why)| (counter.on(generation), why))
    }

    /// The counters that this waits on, each with how many operations may stay outstanding.
    pub fn waits(&self) -> impl Iterator<Item = (Counter, u8)> + use<> {
        use Counter::*;
        let generation = self.generation;
        let simm16 = self.words[0] & 0xffff;
        let mut counts = [None; Counter::ALL.len()];
        let mut wait = |counter: Counter, count: u32| {
            let counter = counter.on(generation);
            counts[counter as usize] = (count < counter.limit(generation)).then_some(count as u8);
        };
        match self.name() {
            _ if self.family == Some(Family::Vinterp) => wait(Exp, self.words[0] >> 8 & 7),
            // The waits built into a parameter load are for ALU results, which no counter tracks.
            _ if self.class() != Class::Wait => {}
            "s_waitcnt" if generation < Generation::Gfx12 => {
                for (counter, field) in waitcnt_fields(generation) {
                    wait(counter, field.get(&self.words));
                }
            }
            "s_waitcnt" | "s_wait_idle" => {
                [Exp, Load, Store, Sample, Bvh, Ds, Km].into_iter().for_each(|all| wait(all, 0));
            }
            name @ ("s_wait_loadcnt_dscnt" | "s_wait_storecnt_dscnt") => {
                wait(if name.contains("load") { Load } else { Store }, simm16 >> 8 & 63);
                wait(Ds, simm16 & 63);
            }
            name => {
                let named = Counter::ALL.iter().find(|counter| name.ends_with(counter.name()));
                named.into_iter().for_each(|&counter| wait(counter, simm16));
            }
        }
        Counter::ALL.iter().zip(counts).filter_map(|(&counter, count)| Some((counter, count?)))
    }

    fn uses_sampler(&self) -> bool {
        let prefixes = ["image_sample", "image_gather", "image_get_lod", "image_msaa_load"];
        prefixes.iter().any(|prefix| self.name().starts_with(prefix))
    }

    /// Whether a memory instruction brings data back. An unknown opcode counts as a load.
    pub(super) fn loads(&self) -> bool {
        let name = self.name();
        if name.contains("_atomic_") {
            self.atomic_returns()
        } else {
            !name.contains("_store") && !name.starts_with("s_dcache_wb")
        }
    }

    /// `glc`, or on gfx12 the lowest bit of `th`.
    fn atomic_returns(&self) -> bool {
        use Family::*;
        let before_gfx11 = self.generation < Generation::Gfx11;
        let bit = match self.family {
            _ if self.generation >= Generation::Gfx12 => 52,
            Some(Smem | Flat | Global | Scratch) if before_gfx11 => 16,
            Some(Mimg) if before_gfx11 => 13,
            _ => 14,
        };
        Field::bit(bit).is_set(&self.words)
    }

    fn export(&self) -> Operation {
        match self.words[0] >> 4 & 63 {
            12..=16 => Operation::PositionExport,
            20 => Operation::PrimitiveExport,
            32.. => Operation::ParameterExport,
            _ => Operation::ColourExport,
        }
    }
}
