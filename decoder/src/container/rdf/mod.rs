//! The RDF container, which AMD's current drivers and the Radeon Developer Panel write.
//!
//! Most structures start with the id of a GPU, which their first version lacks.

mod counters;
mod index;
mod salvage;
mod user_markers;

use super::fields::Fields;
use super::gpu::{Layout, MEMORY_TYPES};
use super::{
    Api, ApiKind, Calibration, Capture, CodeRecord, Correlation, Format, Gpu, MAX_STREAMS, Queue,
    QueueEvent, QueueEventKind, QueueKind, Stream, b00p,
};
use bytes::Bytes;
use index::Entry;
use std::collections::HashMap;

pub(super) const MAGICS: [&[u8]; 2] = [b"AMD_RDF ", b"RTA_DATA"];

/// The longest error message of a driver's that is kept, in bytes.
const MAX_MESSAGE: usize = 4096;

pub(super) fn read(file: &Bytes) -> Capture {
    let mut capture = Capture::empty(Format::Rdf, file.len());
    let Some(entries) = index::read(file, &mut capture) else {
        capture.code_objects = salvage::code_objects(file);
        return capture;
    };
    let mut reader = Reader { entries: &entries, capture, gpu_id: None, other_gpus: Vec::new() };
    reader.read_gpu();
    reader.read_api();
    reader.read_streams();
    reader.read_code_objects();
    reader.read_correlations();
    reader.read_timings();
    reader.read_counters();
    reader.read_user_markers();
    reader.read_driver_errors();
    reader.capture
}

struct Reader<'a> {
    entries: &'a [Entry<'a>],
    capture: Capture,
    /// The GPU that was traced.
    gpu_id: Option<u32>,
    /// The machine's other GPUs, sorted. Their chunks are passed over.
    other_gpus: Vec<u32>,
}

/// Splits off the GPU id that version 2 put in front of a structure, `size` bytes with its padding.
fn split_gpu_id<'a>(entry: &Entry, fields: Fields<'a>, size: usize) -> (Option<u32>, Fields<'a>) {
    if entry.version < 2 { (None, fields) } else { (Some(fields.u32(0)), fields.skip(size)) }
}

impl<'a> Reader<'a> {
    fn named(&self, name: &'static str) -> impl Iterator<Item = &'a Entry<'a>> + use<'a> {
        self.entries.iter().filter(move |entry| entry.name == name)
    }

    fn is_traced(&self, gpu_id: Option<u32>) -> bool {
        gpu_id.is_none_or(|id| self.other_gpus.binary_search(&id).is_err())
    }

    fn leave_out(&mut self, entry: &Entry) {
        let message = format!("a {} chunk is damaged and is left out", entry.name);
        self.capture.report(entry.offset, message);
    }

    /// A chunk's data, if it has at least `size` bytes. Otherwise the loss is reported.
    fn data(&mut self, entry: &Entry, size: usize) -> Option<Bytes> {
        match entry.data.bytes() {
            Ok(data) if data.len() >= size => return Some(data),
            Ok(_) => self.leave_out(entry),
            Err(problem) => self.capture.problems.push(problem),
        }
        None
    }

    /// Calls `read` with each record of a chunk whose header counts them. Those of a newer version
    /// may be longer than `size`.
    fn records(&mut self, entry: &Entry, size: usize, mut read: impl FnMut(&mut Self, Fields)) {
        let Some(data) = self.data(entry, 0) else { return };
        let count = entry.header.size(0);
        let stride = data.len().checked_div(count).filter(|stride| stride * count == data.len());
        let stride =
            stride.filter(|&stride| stride >= size && entry.version > 3 && !entry.cut_short);
        let records = Fields(&data).records(stride.unwrap_or(size));
        if entry.header.len() >= 4 && records.len() != count && !entry.cut_short {
            let message =
                format!("a {} chunk holds {} records, not {count}", entry.name, records.len());
            self.capture.report(entry.offset, message);
        }
        records.for_each(|record| read(self, record));
    }

    /// Chooses among the machine's GPUs the one that the trace, or else the code, belongs to.
    fn read_gpu(&mut self) {
        let mut users = self.named("SqttData").chain(self.named("CodeObject"));
        self.gpu_id = users.find_map(|entry| split_gpu_id(entry, entry.header, 0).0);
        let mut gpus = Vec::new();
        for entry in self.named("AsicInfo") {
            let Some(data) = self.data(entry, 112) else { continue };
            let (id, info) = split_gpu_id(entry, Fields(&data), 8);
            gpus.push((id, gpu(info)));
        }
        let matching = gpus.iter().position(|(id, _)| *id == self.gpu_id);
        if matching.is_none() && gpus.len() > 1 {
            let message =
                "the file does not say which of its GPUs was traced; the first is assumed";
            self.capture.problems.push(crate::Problem::new(message));
        }
        if let Some(chosen) = matching.or((!gpus.is_empty()).then_some(0)) {
            let (chosen_id, gpu) = gpus.remove(chosen);
            self.capture.gpu = Some(gpu);
            let others = gpus.iter().map(|gpu| gpu.0).filter(|&id| id != chosen_id);
            self.other_gpus = others.flatten().collect();
            self.other_gpus.sort_unstable();
        }
    }

    fn read_api(&mut self) {
        use ApiKind::*;
        let Some(entry) = self.named("ApiInfo").next() else { return };
        let Some(data) = self.data(entry, 8) else { return };
        let kinds: &[ApiKind] = match entry.version {
            ..=1 => &[DirectX9, DirectX11, DirectX12, Vulkan, OpenGl, OpenCl, Mantle, Generic],
            _ => &[Generic, DirectX9, DirectX11, DirectX12, Vulkan, OpenGl, OpenCl, Mantle, Hip],
        };
        let info = Fields(&data);
        let kind = kinds.get(info.size(0)).copied().unwrap_or(Unknown);
        self.capture.api = Some(Api::new(kind, info.u16(4), info.u16(6)));
    }

    fn read_streams(&mut self) {
        for entry in self.named("SqttData") {
            let (gpu_id, header) = split_gpu_id(entry, entry.header, 4);
            if header.len() < 20 || header.size(0) >= MAX_STREAMS {
                self.leave_out(entry);
                continue;
            }
            if !self.is_traced(gpu_id) {
                self.capture.report(entry.offset, "a stream from a second GPU is left out");
                continue;
            }
            let shader_engine = header.u32(0);
            // The hardware writes 32 bytes at a time, and stops when no more fit.
            if header.known64(20).is_some_and(|buffer| entry.data.len().abs_diff(buffer) <= 32) {
                let message = format!(
                    "the trace of shader engine {shader_engine} filled its buffer, so its end is \
                     probably missing; capture again with a larger buffer"
                );
                self.capture.report(entry.offset, message);
            }
            self.capture.streams.push(Stream {
                shader_engine,
                detail_unit: Some(header.u32(16)),
                instruction_timing: (header.len() >= 32).then(|| header.u32(28) & 1 != 0),
                offset: entry.offset as u64,
                data: entry.data.clone(),
                cut_short: entry.cut_short,
                dispatch: None,
                recording: None,
            });
        }
    }

    fn read_code_objects(&mut self) {
        for entry in self.named("CodeObject").filter(|entry| !entry.cut_short) {
            let (gpu_id, header) = split_gpu_id(entry, entry.header, 8);
            if self.is_traced(gpu_id) {
                self.capture.code_objects.push(CodeRecord {
                    hash: (header.len() >= 16).then(|| header.u128(0)),
                    offset: entry.offset as u64,
                    data: entry.data.clone(),
                });
            }
        }
        for entry in self.named("COLoadEvent") {
            self.records(entry, 40, |reader, record| {
                let (gpu_id, _) = split_gpu_id(entry, record, 0);
                if reader.is_traced(gpu_id) {
                    let kind_at = if gpu_id.is_some() { 4 } else { 0 };
                    reader.capture.loader_events.push(b00p::loader_event(record, kind_at));
                }
            });
        }
    }

    fn read_correlations(&mut self) {
        for entry in self.named("PsoCorrelation") {
            self.records(entry, if entry.version < 2 { 88 } else { 96 }, |reader, record| {
                let (gpu_id, record) = split_gpu_id(entry, record, 8);
                if reader.is_traced(gpu_id) {
                    reader.capture.correlations.push(b00p::correlation(record));
                }
            });
        }
        // These records name the code objects of a pipeline that has several.
        let pipelines: HashMap<u128, u64> =
            self.capture.correlations.iter().map(|known| (known.hash, known.api_hash)).collect();
        for entry in self.named("COCorrelation") {
            self.records(entry, 40, |reader, record| {
                if let Some(&api_hash) = pipelines.get(&record.u128(0)) {
                    let correlation = Correlation { api_hash, hash: record.u128(16), name: None };
                    reader.capture.correlations.push(correlation);
                }
            });
        }
    }

    fn read_timings(&mut self) {
        for entry in self.named("ClockCalibration") {
            let Some(data) = self.data(entry, 16) else { continue };
            let (gpu_id, sample) = split_gpu_id(entry, Fields(&data), 8);
            // ROCm's writer has no GPU timestamp, and stores zero.
            if let Some(gpu_timestamp) = sample.known64(8).filter(|_| self.is_traced(gpu_id)) {
                let calibration = Calibration { cpu_timestamp: sample.u64(0), gpu_timestamp };
                self.capture.calibrations.push(calibration);
            }
        }
        let mut queues = HashMap::new();
        for entry in self.named("QueueInfo") {
            let Some(data) = self.data(entry, 26) else { continue };
            let info = Fields(&data);
            if self.is_traced(Some(info.u32(0))) {
                queues.insert(info.u64(8), self.capture.queues.len());
                let kind = QueueKind::from_number(info.u8(24));
                self.capture.queues.push(Queue { id: info.u64(8), kind });
            }
        }
        for entry in self.named("QueueEvent") {
            let Some(data) = self.data(entry, 72) else { continue };
            let event = Fields(&data);
            if self.is_traced(Some(event.u32(0))) {
                self.capture.queue_events.push(QueueEvent {
                    kind: QueueEventKind::from_number(event.u32(16)),
                    queue: queues.get(&event.u64(8)).copied(),
                    command_buffer: event.u32(20),
                    frame: event.u64(24),
                    position: event.u32(32),
                    api_handle: event.u64(40),
                    cpu_timestamp: event.u64(48),
                    gpu_start: event.known64(56),
                    gpu_end: event.known64(64),
                });
            }
        }
    }

    fn read_driver_errors(&mut self) {
        for entry in self.named("TraceError").take(crate::problem::MAX_PROBLEMS) {
            let (chunk, code) = (entry.header.text(0, 16), entry.header.u32(20).cast_signed());
            let mut error = format!("{chunk} failed with result {code}");
            let text = (entry.header.u32(24) == 1).then(|| self.data(entry, 0)).flatten();
            if let Some(text) = text.filter(|text| !text.is_empty()) {
                error = format!("{} ({error})", Fields(&text).text(0, MAX_MESSAGE));
            }
            self.capture.driver_errors.push(error);
        }
    }
}

/// `info` starts after the GPU id, 8 bytes into the current version.
fn gpu(info: Fields) -> Gpu {
    let layout =
        Layout { clocks: 0, timestamp_hz: 16, device: 40, memory: 128, lds_step: 432, caches: 580 };
    let mut gpu = Gpu::read(info, &layout);
    gpu.identify(info.u16(96), info.u16(98), Some(info.u16(100)));
    gpu.memory_type = MEMORY_TYPES.get(info.size(428).wrapping_sub(1)).copied();
    gpu
}
