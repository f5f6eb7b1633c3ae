//! A builder of whole captures, and writers for B00P and RDF files.
//!
//! ```
//! use rgp_decoder::testing::container::{CaptureBuilder, Rdf};
//! use rgp_decoder::testing::{assembler::assemble, elf::{Elf, Shader}};
//! # use rgp_decoder::{GpuAddress, Target, code::Program, container::Capture};
//! # let target = Target::from_name("gfx1100").unwrap();
//! let elf = Elf::mesa(target).with(Shader::cs(&assemble(target, "s_endpgm")));
//! let builder = CaptureBuilder::new(target).load(0x1000, 0xabc, &elf).stream(0, &[0; 32]);
//! let capture = Capture::parse(builder.rdf(Rdf::ZSTD).into()).unwrap();
//! assert!(Program::from_capture(&capture).locate(GpuAddress::new(0x1000), None).is_some());
//! ```

mod b00p;
mod rdf;

pub use rdf::{Rdf, RdfChunk};

use super::elf::{Elf, Shader};
use super::put::Put;
use crate::code::Program;
use crate::container::{
    Api, ApiKind, Blob, Calibration, Capture, CodeRecord, Correlation, Counter, CounterKind,
    Format, Gpu, LoaderEvent, MarkerOperation, Queue, QueueEvent, QueueEventKind, QueueKind,
    Stream, Unit, UserMarkers,
};
use crate::{Generation, GpuAddress, Target};

/// Describes a capture, and writes it in either container. What a container has no place for is left out:
/// user markers and driver errors in B00P.
#[derive(Clone, Debug)]
pub struct CaptureBuilder {
    capture: Capture,
}

impl CaptureBuilder {
    /// A Vulkan capture with nothing in it, whose timestamps tick at 100 MHz.
    pub fn new(target: Target) -> Self {
        let is_gfx9 = target.generation() == Generation::Gfx9;
        let mut capture = Capture::empty(Format::B00p, 0);
        capture.api = Some(Api { kind: ApiKind::Vulkan, version: None });
        capture.gpu = Some(Gpu {
            name: target.name().to_ascii_uppercase(),
            generation: Some(target.generation()),
            generation_name: target.generation().name().into(),
            target: Some(target),
            shader_engines: Some(1),
            cus_per_engine: Some(8),
            active_cus: Some(8),
            simds_per_cu: Some(if is_gfx9 { 4 } else { 2 }),
            wave_slots_per_simd: Some(if is_gfx9 { 10 } else { 16 }),
            lds_bytes_per_cu: Some(65536),
            shader_clock_hz: Some(2_000_000_000),
            timestamp_hz: Some(100_000_000),
            ..Gpu::default()
        });
        Self { capture }
    }

    /// Starts from a parsed capture, to add to it or to write it in the other container.
    pub fn rewrite(capture: &Capture) -> Self {
        let mut capture = capture.clone();
        for object in Program::from_capture(&capture).objects() {
            capture.code_objects[object.record].hash = object.hash;
        }
        Self { capture }
    }

    /// Changes anything that has no method of its own.
    pub fn edit(mut self, change: impl FnOnce(&mut Capture)) -> Self {
        change(&mut self.capture);
        self
    }

    pub fn api(self, kind: ApiKind) -> Self {
        self.edit(|capture| capture.api = Some(Api { kind, version: None }))
    }

    /// Claims a generation that cannot be decoded, such as `gfx8` or `gfx13`.
    pub fn unsupported_gpu(mut self, generation_name: &str) -> Self {
        let generation_name = generation_name.into();
        self.capture.gpu =
            Some(Gpu { name: "UNSUPPORTED".into(), generation_name, ..Gpu::default() });
        self
    }

    /// Adds a shader engine's tokens, whose instruction timing comes from unit 0.
    pub fn stream(self, shader_engine: u32, tokens: &[u8]) -> Self {
        self.stream_from_unit(shader_engine, 0, tokens)
    }

    pub fn stream_from_unit(mut self, shader_engine: u32, detail_unit: u32, tokens: &[u8]) -> Self {
        if let Some(gpu) = &mut self.capture.gpu {
            gpu.shader_engines = gpu.shader_engines.max(Some(shader_engine + 1));
        }
        self.capture.streams.push(Stream {
            shader_engine,
            detail_unit: Some(detail_unit),
            instruction_timing: Some(true),
            offset: 0,
            data: blob(tokens.into()),
            cut_short: false,
            dispatch: None,
            recording: None,
        });
        self
    }

    /// Loads an object at `base`, later than all before it, for the pipeline whose bind markers carry
    /// `pipeline_hash`. Several objects may share that hash.
    pub fn load(self, base: u64, pipeline_hash: u64, elf: &Elf) -> Self {
        let hash = (self.capture.code_objects.len() as u128 + 1) << 64 | u128::from(pipeline_hash);
        self.load_bytes(base, pipeline_hash, hash, elf.clone().hash(hash).build())
    }

    /// As [`CaptureBuilder::load`], for any bytes under a given internal hash.
    pub fn load_bytes(mut self, base: u64, pipeline_hash: u64, hash: u128, elf: Vec<u8>) -> Self {
        self.capture.code_objects.push(CodeRecord { hash: Some(hash), offset: 0, data: blob(elf) });
        self.capture.correlations.push(Correlation { api_hash: pipeline_hash, hash, name: None });
        self.loader_event(false, base, hash)
    }

    /// Loads the object that was last loaded at `from` again, at `base`.
    pub fn load_again(self, from: u64, base: u64) -> Self {
        let hash = self.hash_at(from);
        self.loader_event(false, base, hash)
    }

    /// Unloads the object that was last loaded at `base`.
    pub fn unload(self, base: u64) -> Self {
        let hash = self.hash_at(base);
        self.loader_event(true, base, hash)
    }

    fn hash_at(&self, base: u64) -> u128 {
        let mut events = self.capture.loader_events.iter();
        events.rfind(|event| event.base == GpuAddress::new(base)).expect("an object is there").hash
    }

    fn loader_event(mut self, unload: bool, base: u64, hash: u128) -> Self {
        let events = &mut self.capture.loader_events;
        let cpu_timestamp = events.last().map_or(1, |last| last.cpu_timestamp + 1);
        events.push(LoaderEvent { unload, base: GpuAddress::new(base), hash, cpu_timestamp });
        self
    }

    /// Adds pipelines that nothing runs, each a vertex and a pixel shader of its own with about a
    /// kilobyte of code, from address `base` up.
    pub fn unused_pipelines(mut self, target: Target, base: u64, count: u32) -> Self {
        let body =
            super::assembler::assemble(target, &("v_mov_b32_e32 v0, v1;".repeat(255) + "s_endpgm"));
        for number in 0..count {
            let shader = |stage: u32| {
                // `v_mov_b32 v0, LITERAL` has these bits in every generation.
                super::put::record(|code| {
                    code.u32(0x7e00_02ff).u32(2 * number + stage).bytes(&body)
                })
            };
            let elf = Elf::mesa(target).with(Shader::vs(&shader(0))).with(Shader::ps(&shader(1)));
            self = self.load(
                base + u64::from(number) * 0x1000,
                0x5eed_0000_0000 + u64::from(number),
                &elf,
            );
        }
        self
    }

    /// Adds a named counter. All counters share the first one's timestamps.
    pub fn derived_counter(
        self,
        group: &str,
        name: &str,
        unit: Unit,
        samples: &[(u64, f64)],
    ) -> Self {
        let values = samples.iter().flat_map(|sample| sample.1.to_le_bytes()).collect();
        let timestamps = samples.iter().map(|sample| sample.0);
        let counter = counter(CounterKind::Derived, timestamps, values, 8);
        self.edit(|capture| {
            capture.counters.push(Counter {
                group: group.into(),
                name: name.into(),
                unit,
                ..counter
            })
        })
    }

    /// Adds a component of the last named counter, such as a cache's `Requests`.
    pub fn component(self, name: &str, values: &[f64]) -> Self {
        let values = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.edit(|capture| {
            let last = capture.counters.last().expect("a named counter comes first").clone();
            let (kind, unit, values) = (CounterKind::Component, Unit::Items, blob(values));
            capture.counters.push(Counter { name: name.into(), kind, unit, values, ..last })
        })
    }

    pub fn hardware_counter(
        self,
        block: u32,
        instance: u32,
        event: u32,
        samples: &[(u64, u16)],
    ) -> Self {
        let values = samples.iter().flat_map(|sample| sample.1.to_le_bytes()).collect();
        let kind = CounterKind::Hardware { block, instance, event };
        let counter = counter(kind, samples.iter().map(|sample| sample.0), values, 2);
        self.edit(|capture| capture.counters.push(counter))
    }

    /// Adds an event between two GPU timestamps, on the queue of that kind. Zero stands for no timestamp.
    pub fn queue_event(
        mut self,
        queue: QueueKind,
        kind: QueueEventKind,
        start: u64,
        end: u64,
    ) -> Self {
        let Capture { queues, queue_events, .. } = &mut self.capture;
        if !queues.iter().any(|known| known.kind == queue) {
            queues.push(Queue { id: 0x100 + queues.len() as u64, kind: queue });
        }
        queue_events.push(QueueEvent {
            kind,
            queue: queues.iter().position(|known| known.kind == queue),
            command_buffer: queue_events.len() as u32,
            frame: 1,
            position: 0,
            api_handle: 0x7000 + queue_events.len() as u64,
            cpu_timestamp: 1000 + queue_events.len() as u64,
            gpu_start: (start > 0).then_some(start),
            gpu_end: (end > 0).then_some(end),
        });
        self
    }

    pub fn calibration(self, cpu_timestamp: u64, gpu_timestamp: u64) -> Self {
        self.edit(|capture| capture.calibrations.push(Calibration { cpu_timestamp, gpu_timestamp }))
    }

    pub fn user_markers(self, command_buffer: u32, operations: &[MarkerOperation]) -> Self {
        let markers = UserMarkers { command_buffer, operations: operations.into() };
        self.edit(|capture| capture.user_markers.push(markers))
    }

    pub fn driver_error(self, message: &str) -> Self {
        self.edit(|capture| capture.driver_errors.push(message.into()))
    }

    /// A B00P file as Mesa 26 writes it.
    pub fn b00p(&self) -> Vec<u8> {
        b00p::write(&self.capture, b00p::Writer::Mesa)
    }

    /// A B00P file in the chunk versions of Mesa 22.3.
    pub fn old_b00p(&self) -> Vec<u8> {
        b00p::write(&self.capture, b00p::Writer::OldMesa)
    }

    /// A B00P file in the order of AMDVLK and tinygrad, with the streams before the code.
    pub fn pal_b00p(&self) -> Vec<u8> {
        b00p::write(&self.capture, b00p::Writer::Pal)
    }

    pub fn rdf(&self, form: Rdf) -> Vec<u8> {
        RdfChunk::file(&self.rdf_chunks(form))
    }

    /// The chunks of [`CaptureBuilder::rdf`], for a test to change before [`RdfChunk::file`] joins them.
    pub fn rdf_chunks(&self, form: Rdf) -> Vec<RdfChunk> {
        rdf::chunks(&self.capture, form)
    }

    /// The capture as it reads back from B00P.
    pub fn build(&self) -> Capture {
        Capture::parse(self.b00p().into()).expect("the builder writes a readable file")
    }
}

fn blob(bytes: Vec<u8>) -> Blob {
    Blob::plain(bytes.into())
}

fn contents(blob: &Blob) -> Vec<u8> {
    blob.bytes().expect("the capture to be written is intact").into()
}

fn counter(
    kind: CounterKind,
    timestamps: impl Iterator<Item = u64>,
    values: Vec<u8>,
    value_size: usize,
) -> Counter {
    Counter {
        name: String::new(),
        group: String::new(),
        description: String::new(),
        kind,
        unit: Unit::Items,
        interval_cycles: 4096,
        timestamps: blob(timestamps.flat_map(u64::to_le_bytes).collect()),
        values: blob(values),
        value_size,
        denominators: None,
    }
}

/// The named counters of a capture, as the tree that both containers store.
struct DerivedTree<'a> {
    /// The counters, and then the components.
    all: Vec<&'a Counter>,
    /// For each of the counters, the positions of its components in `all`.
    components: Vec<Vec<usize>>,
    /// Each group's name, and the positions of its counters.
    groups: Vec<(&'a str, Vec<usize>)>,
}

impl<'a> DerivedTree<'a> {
    /// A component belongs to the counter before it, or, in a capture that was parsed, to the one
    /// whose name it starts with.
    fn of(capture: &'a Capture) -> Self {
        let is_derived = |counter: &&Counter| counter.kind == CounterKind::Derived;
        let mut all: Vec<_> = capture.counters.iter().filter(is_derived).collect();
        let (mut components, mut groups) = (vec![Vec::new(); all.len()], Vec::new());
        for group in
            (0..all.len()).collect::<Vec<_>>().chunk_by(|&a, &b| all[a].group == all[b].group)
        {
            groups.push((all[group[0]].group.as_str(), group.to_vec()));
        }
        let mut seen = 0;
        for counter in &capture.counters {
            seen += usize::from(is_derived(&counter));
            if counter.kind == CounterKind::Component {
                let prefix = counter.name.split_once(": ").map(|(prefix, _)| prefix);
                let named = all[..seen].iter().position(|user| Some(&*user.name) == prefix);
                components[named.unwrap_or(seen - 1)].push(all.len());
                all.push(counter);
            }
        }
        Self { all, components, groups }
    }
}

/// A counter's name and description as a file has them, and the number of its unit.
fn stored(counter: &Counter) -> (&[u8], &[u8], usize) {
    let is_component = counter.kind == CounterKind::Component;
    let own_name = counter.name.split_once(": ").filter(|_| is_component).map(|(_, name)| name);
    let unit = Unit::NUMBERED.iter().position(|&unit| unit == counter.unit).unwrap_or(0xff);
    (own_name.unwrap_or(&counter.name).as_bytes(), counter.description.as_bytes(), unit)
}

/// Each hardware counter with its block, instance and event.
fn hardware_counters(capture: &Capture) -> Vec<(&Counter, [u32; 3])> {
    let source = |kind| match kind {
        CounterKind::Hardware { block, instance, event } => Some([block, instance, event]),
        _ => None,
    };
    capture.counters.iter().filter_map(|counter| Some((counter, source(counter.kind)?))).collect()
}

/// The graphics IP's major and minor version.
fn ip_version(gpu: &Gpu) -> (u16, u16) {
    let version = gpu.generation_name.trim_start_matches("gfx");
    let (major, minor) = version.split_once('.').unwrap_or((version, "0"));
    (major.parse().unwrap_or(0), minor.parse().unwrap_or(0))
}

/// The version of the token format that a stream's header claims.
fn sqtt_version(capture: &Capture) -> u32 {
    match capture.gpu.as_ref().map_or(0, |gpu| ip_version(gpu).0) {
        9 => 6,
        10 => 7,
        major => major.into(),
    }
}

/// The runs of fields that the two containers' descriptions of a GPU share.
trait PutGpu: Put {
    fn known(&mut self, values: &[Option<u32>]) -> &mut Self {
        values.iter().fold(self, |out, value| out.u32(value.unwrap_or(0)))
    }

    fn known64(&mut self, values: &[Option<u64>]) -> &mut Self {
        values.iter().fold(self, |out, value| out.u64(value.unwrap_or(0)))
    }

    /// From the PCI device id to the kind of GPU.
    fn device(&mut self, gpu: &Gpu) -> &mut Self {
        self.known(&[gpu.device_id, Some(gpu.revision), gpu.vgprs_per_simd, gpu.sgprs_per_simd]);
        self.known(&[
            gpu.shader_engines,
            gpu.cus_per_engine,
            gpu.simds_per_cu,
            gpu.wave_slots_per_simd,
        ]);
        self.known(&[None, gpu.vgpr_step, None, gpu.sgpr_step, Some(8), Some(2)])
    }

    /// From the size of video memory to the pixels per clock.
    fn memory(&mut self, gpu: &Gpu) -> &mut Self {
        self.known64(&[gpu.memory_bytes]);
        self.known(&[
            gpu.memory_bus_bits,
            gpu.l2_bytes,
            gpu.vector_cache_bytes,
            gpu.lds_bytes_per_cu,
        ]);
        self.text(&gpu.name, 256).zeros(16)
    }

    fn timestamp_and_highest_clocks(&mut self, gpu: &Gpu) -> &mut Self {
        self.known64(&[gpu.timestamp_hz, gpu.max_shader_clock_hz, gpu.max_memory_clock_hz])
    }

    fn lds_step_and_cu_masks(&mut self, gpu: &Gpu) -> &mut Self {
        let active = gpu.active_cus.unwrap_or(0);
        let mask = |byte: u32| ((1u16 << active.saturating_sub(8 * byte).min(8)) - 1) as u8;
        (0..128).fold(self.known(&[gpu.lds_step_bytes]), |out, byte| out.u8(mask(byte)))
    }

    fn caches(&mut self, gpu: &Gpu) -> &mut Self {
        self.known(&[
            gpu.gl1_bytes,
            gpu.instruction_cache_bytes,
            gpu.scalar_cache_bytes,
            gpu.infinity_cache_bytes,
            None,
        ])
    }
}

impl PutGpu for Vec<u8> {}

/// The memory type's place among those that both containers list.
fn memory_type(gpu: &Gpu) -> Option<usize> {
    crate::container::gpu::MEMORY_TYPES.iter().position(|&name| Some(name) == gpu.memory_type)
}
