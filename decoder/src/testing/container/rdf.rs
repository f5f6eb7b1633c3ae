use super::{
    DerivedTree, PutGpu, contents, hardware_counters, ip_version, memory_type, sqtt_version, stored,
};
use crate::container::{ApiKind, Capture, Gpu, MarkerOperation};
use crate::testing::put::{Put, record};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

/// How to write an RDF file.
#[derive(Clone, Copy, Debug)]
pub struct Rdf {
    /// Compress every chunk.
    pub zstd: bool,
    /// Each chunk has its newest published version that is not above this.
    pub version: u32,
    pub gpu_id: u32,
}

impl Rdf {
    pub const PLAIN: Self = Self { zstd: false, version: u32::MAX, gpu_id: 0xc4_0000 };
    pub const ZSTD: Self = Self { zstd: true, ..Self::PLAIN };
}

#[derive(Clone, Debug)]
pub struct RdfChunk {
    pub name: &'static str,
    pub version: u32,
    pub header: Vec<u8>,
    pub data: Vec<u8>,
    pub zstd: bool,
}

impl RdfChunk {
    /// A whole file, with its index last.
    pub fn file(chunks: &[Self]) -> Vec<u8> {
        let (mut body, mut index) = (Vec::new(), Vec::new());
        for chunk in chunks {
            let compressed =
                chunk.zstd.then(|| compress_to_vec(&chunk.data[..], CompressionLevel::Fastest));
            let stored = compressed.as_ref().unwrap_or(&chunk.data);
            index.text(chunk.name, 16).u32(chunk.zstd.into()).u32(chunk.version);
            for part in [&chunk.header, stored] {
                index.u64(32 + body.len() as u64).u64(part.len() as u64);
                body.bytes(part);
            }
            index.u64(if chunk.zstd { chunk.data.len() as u64 } else { 0 });
        }
        record(|file| {
            file.bytes(b"AMD_RDF ")
                .u32(3)
                .u32(0)
                .u64(32 + body.len() as u64)
                .u64(index.len() as u64);
            file.bytes(&body).bytes(&index)
        })
    }
}

struct File<'a> {
    chunks: Vec<RdfChunk>,
    capture: &'a Capture,
    form: Rdf,
}

pub(super) fn chunks(capture: &Capture, form: Rdf) -> Vec<RdfChunk> {
    let mut file = File { chunks: Vec::new(), capture, form };
    file.machine();
    file.streams();
    file.code();
    file.timings();
    file.counters();
    file.derived_counters();
    file.texts();
    file.chunks
}

impl File<'_> {
    fn chunk(&mut self, name: &'static str, newest: u32, header: &[u8], data: &[u8]) {
        let version = match (name, newest.min(self.form.version)) {
            ("COLoadEvent" | "PsoCorrelation", 2) => 3,
            (_, version) => version,
        };
        self.chunks.push(RdfChunk {
            name,
            version,
            header: header.into(),
            data: data.into(),
            zstd: self.form.zstd,
        });
    }

    /// The start of a structure: the GPU's id in `size` bytes, which version 1 lacks.
    fn with_id(&self, size: usize) -> Vec<u8> {
        record(
            |out| {
                if self.form.version < 2 { out } else { out.u32(self.form.gpu_id).zeros(size - 4) }
            },
        )
    }

    fn machine(&mut self) {
        use ApiKind::*;
        if let Some(gpu) = &self.capture.gpu {
            let mut info = self.with_id(8);
            info.known64(&[gpu.shader_clock_hz, gpu.memory_clock_hz])
                .timestamp_and_highest_clocks(gpu);
            let (major, minor) = ip_version(gpu);
            info.device(gpu).u16(major).u16(minor).u16(stepping(gpu)).zeros(26).memory(gpu);
            info.known(&[None, memory_type(gpu).map(|index| index as u32 + 1)])
                .lds_step_and_cu_masks(gpu);
            match self.form.version {
                ..=2 => info.zeros(4),
                _ => info.zeros(16).caches(gpu),
            };
            self.chunk("AsicInfo", 3, &[], &info);
        }
        if let Some(api) = self.capture.api {
            let kinds =
                [Generic, DirectX9, DirectX11, DirectX12, Vulkan, OpenGl, OpenCl, Mantle, Hip];
            let number = kinds.iter().position(|&kind| kind == api.kind).unwrap_or(0);
            let number =
                if self.form.version < 2 { number.checked_sub(1).unwrap_or(7) } else { number };
            let (major, minor) = api.version.unwrap_or_default();
            self.chunk("ApiInfo", 2, &[], &record(|out| out.size(number).u16(major).u16(minor)));
        }
    }

    fn streams(&mut self) {
        for stream in &self.capture.streams {
            let mut header = self.with_id(4);
            header.u32(stream.shader_engine).u32(sqtt_version(self.capture)).u32(1).u32(5);
            header.known(&[stream.detail_unit]);
            if self.form.version >= 3 {
                header.u64(2 * stream.data.len() + 4096);
            }
            if self.form.version >= 4 {
                header.u32(stream.instruction_timing.unwrap_or(true).into()).u32(0);
            }
            self.chunk("SqttData", 5, &header, &contents(&stream.data));
        }
    }

    fn code(&mut self) {
        let Capture { code_objects, loader_events, correlations, .. } = self.capture;
        for object in code_objects {
            let mut header = self.with_id(8);
            self.chunk(
                "CodeObject",
                2,
                header.u128(object.hash.unwrap_or(0)),
                &contents(&object.data),
            );
        }
        let old = self.form.version < 2;
        let count = |count: usize| record(|out| if old { out } else { out.size(count) });
        let mut records = Vec::new();
        for event in loader_events {
            records.bytes(&self.with_id(4)).u32(event.unload.into()).zeros(if old { 4 } else { 0 });
            records.u64(event.base.get()).u128(event.hash).u64(event.cpu_timestamp);
        }
        self.chunk("COLoadEvent", 3, &count(loader_events.len()), &records);
        records.clear();
        for known in correlations {
            records.bytes(&self.with_id(8)).u64(known.api_hash).u128(known.hash);
            records.text(known.name.as_deref().unwrap_or(""), 64);
        }
        self.chunk("PsoCorrelation", 3, &count(correlations.len()), &records);
    }

    fn timings(&mut self) {
        let Capture { queues, queue_events, calibrations, .. } = self.capture;
        let id = self.form.gpu_id.into();
        for sample in calibrations {
            let mut data = self.with_id(8);
            self.chunk(
                "ClockCalibration",
                2,
                &[],
                data.u64(sample.cpu_timestamp).u64(sample.gpu_timestamp),
            );
        }
        for queue in queues {
            let data = record(|out| out.u64(id).u64(queue.id).u64(0).u8(queue.kind as u8).zeros(7));
            self.chunk("QueueInfo", 1, &[], &data);
        }
        for event in queue_events {
            let data = record(|out| {
                out.u64(id).known64(&[event.queue.map(|queue| queues[queue].id)]);
                out.u32(event.kind as u32).u32(event.command_buffer).u64(event.frame);
                out.u64(event.position.into()).u64(event.api_handle).u64(event.cpu_timestamp);
                out.known64(&[event.gpu_start, event.gpu_end])
            });
            self.chunk("QueueEvent", 1, &[], &data);
        }
    }

    fn counters(&mut self) {
        let counters = hardware_counters(self.capture);
        let Some(first) = self.capture.counters.first() else { return };
        let timestamps = contents(&first.timestamps);
        let mut header = self.with_id(4);
        header.u32(0).u32(first.interval_cycles).size(timestamps.len() / 8).size(counters.len());
        self.chunk("SpmSession", 2, &header, &timestamps);
        for (counter, [block, instance, event]) in counters {
            let mut header = self.with_id(4);
            header.u32(block).u32(instance).u32(event).size(counter.value_size);
            self.chunk("SpmCounterData", 2, &header, &contents(&counter.values));
        }
    }

    /// As the Radeon Developer Panel appends them, with 0 for the id of any GPU.
    fn derived_counters(&mut self) {
        let DerivedTree { all, components, groups } = DerivedTree::of(self.capture);
        if all.is_empty() {
            return;
        }
        let session = record(|out| out.u32(0).size(all.len()).size(groups.len()));
        self.chunk("DerivedSpmSes", 1, &[], &session);
        for (index, counter) in all.into_iter().enumerate() {
            let (name, description, unit) = stored(counter);
            let components = components.get(index).cloned().unwrap_or_default();
            let mut header = record(|out| out.u32(0).size(index).size(components.len()).size(unit));
            header.size(name.len()).size(description.len());
            let mut data = contents(&counter.values);
            components.into_iter().fold(&mut data, Put::size).bytes(name).bytes(description);
            self.chunk("DerivedSpmCtr", 1, &header, &data);
        }
        for (index, (name, members)) in groups.into_iter().enumerate() {
            let header =
                record(|out| out.u32(0).size(index).size(members.len()).size(name.len()).u32(0));
            let data =
                record(|out| members.into_iter().fold(out, Put::size).bytes(name.as_bytes()));
            self.chunk("DerivedSpmGroup", 1, &header, &data);
        }
    }

    /// Each command buffer gets a string table of its own, with its id.
    fn texts(&mut self) {
        for markers in &self.capture.user_markers {
            let (mut texts, mut operations) = (Vec::new(), Vec::new());
            for operation in &markers.operations {
                let (kind, text) = match operation {
                    MarkerOperation::Push(text) => (1, text.as_deref()),
                    MarkerOperation::Pop => (2, None),
                    MarkerOperation::Set(text) => (3, text.as_deref()),
                };
                texts.extend(text);
                operations.size(kind | text.map_or(0, |_| texts.len() << 2));
            }
            let (mut offsets, mut strings) = (Vec::new(), Vec::new());
            for text in &texts {
                offsets.size(4 * texts.len() + strings.len());
                strings.bytes(text.as_bytes()).u8(0);
            }
            let id = markers.command_buffer;
            self.chunk(
                "StringTable",
                1,
                &record(|out| out.u32(id).size(texts.len())),
                offsets.bytes(&strings),
            );
            let header = record(|out| out.u32(id).u32(id).size(markers.operations.len()));
            self.chunk("UserMarkerHist", 1, &header, &operations);
        }
        for message in &self.capture.driver_errors {
            let header =
                record(|out| out.text("SqttData", 16).u32(0).u32((-4i32).cast_unsigned()).u32(1));
            self.chunk("TraceError", 1, &header, message.as_bytes());
        }
    }
}

/// The last digit of the chip's name.
fn stepping(gpu: &Gpu) -> u16 {
    let digit = gpu.target.and_then(|target| target.name().chars().last()?.to_digit(16));
    digit.unwrap_or(0) as u16
}
