//! The B00P container, which Mesa, tinygrad and older AMD drivers write.
//!
//! Offsets in this module count from the start of a chunk's header.

mod counters;
mod walk;

use super::fields::Fields;
use super::gpu::{Layout, MEMORY_TYPES};
use super::{
    Api, ApiKind, Blob, Calibration, Capture, Chunk, CodeRecord, Correlation, Cpu, Created, Format,
    Gpu, LoaderEvent, MAX_CODE_OBJECTS, MAX_STREAMS, Queue, QueueEvent, QueueEventKind, QueueKind,
    Stream,
};
use crate::GpuAddress;
use bytes::Bytes;
use walk::RawChunk;

pub(super) const MAGIC: &[u8] = b"B00P";
const FILE_HEADER_SIZE: usize = 56;

mod kind {
    pub const ASIC_INFO: u8 = 0;
    pub const SQTT_DESCRIPTOR: u8 = 1;
    pub const SQTT_DATA: u8 = 2;
    pub const API_INFO: u8 = 3;
    pub const QUEUE_EVENTS: u8 = 5;
    pub const CALIBRATION: u8 = 6;
    pub const CPU_INFO: u8 = 7;
    pub const HARDWARE_COUNTERS: u8 = 8;
    pub const CODE_OBJECTS: u8 = 9;
    pub const LOADER_EVENTS: u8 = 10;
    pub const CORRELATIONS: u8 = 11;
    /// The same chunk as [`DERIVED_COUNTERS`], under the number that older writers give it.
    pub const OLD_DERIVED_COUNTERS: u8 = 12;
    pub const DERIVED_COUNTERS: u8 = 128;

    pub fn name(kind: u8) -> String {
        let name = match kind {
            ASIC_INFO => "AsicInfo",
            SQTT_DESCRIPTOR => "SqttDescriptor",
            SQTT_DATA => "SqttData",
            API_INFO => "ApiInfo",
            QUEUE_EVENTS => "QueueEvent",
            CALIBRATION => "ClockCalibration",
            CPU_INFO => "CpuInfo",
            HARDWARE_COUNTERS => "SpmDatabase",
            CODE_OBJECTS => "CodeObject",
            LOADER_EVENTS => "COLoadEvent",
            CORRELATIONS => "PsoCorrelation",
            13 => "DataFabricSpm",
            14 => "InstrumentationTable",
            DERIVED_COUNTERS | OLD_DERIVED_COUNTERS => "DerivedSpm",
            _ => return format!("type {kind}"),
        };
        name.to_owned()
    }
}

pub(super) fn read(file: &Bytes) -> Capture {
    let mut capture = Capture::empty(Format::B00p, file.len());
    let header = Fields(file);
    if file.len() < FILE_HEADER_SIZE {
        capture.report(file.len(), "the file ends inside its header");
        return capture;
    }
    if header.u32(4) != 1 {
        capture.report(
            4,
            format!("B00P version {} is unknown; it is read as version 1", header.u32(4)),
        );
    }
    capture.created = created(header);
    // The header has never grown, so a first chunk far from it means that the field is damaged.
    let start = Some(header.size(16)).filter(|start| (FILE_HEADER_SIZE..=256).contains(start));
    let chunks = walk::chunks(header, start.unwrap_or(FILE_HEADER_SIZE), &mut capture);
    let mut descriptors = [None; 256];
    for chunk in chunks.iter().filter(|chunk| chunk.kind() == kind::SQTT_DESCRIPTOR) {
        descriptors[usize::from(chunk.index())] = Some(chunk.fields);
    }
    let mut previous = None;
    for chunk in chunks {
        let (major, minor) = chunk.version();
        capture.chunks.push(Chunk {
            name: kind::name(chunk.kind()),
            version: format!("{major}.{minor}"),
            offset: chunk.offset as u64,
            size: chunk.fields.len() as u64,
            compressed: false,
        });
        if chunk.kind() == kind::SQTT_DATA {
            let descriptor = previous.or(descriptors[usize::from(chunk.index())]);
            read_stream(file, chunk, descriptor, &mut capture);
        } else {
            read_chunk(file, chunk, &mut capture);
        }
        previous = (chunk.kind() == kind::SQTT_DESCRIPTOR).then_some(chunk.fields);
    }
    // A cut between two chunks shows only in what is absent.
    if capture.problems.is_empty() && (capture.streams.is_empty() || previous.is_some()) {
        capture.report(file.len(), "the file is cut short: it ends where a stream should follow");
    }
    capture
}

fn read_chunk(file: &Bytes, chunk: RawChunk, capture: &mut Capture) {
    let fields = chunk.fields;
    match chunk.kind() {
        kind::CPU_INFO if fields.len() >= 112 => {
            capture.cpu.get_or_insert_with(|| Cpu {
                name: fields.text(32, 48),
                timestamp_hz: fields.known64(88),
                logical_cores: fields.known32(100),
                memory_mib: fields.known32(108),
            });
        }
        kind::ASIC_INFO if fields.len() >= 100 => {
            capture.gpu.get_or_insert_with(|| gpu(fields));
        }
        kind::API_INFO if fields.len() >= 24 => {
            let kind = match fields.u32(16) {
                0 => ApiKind::DirectX12,
                1 => ApiKind::Vulkan,
                2 => ApiKind::Generic,
                3 => ApiKind::OpenCl,
                5 => ApiKind::Hip,
                _ => ApiKind::Unknown,
            };
            capture.api.get_or_insert(Api::new(kind, fields.u16(20), fields.u16(22)));
        }
        kind::CALIBRATION if fields.len() >= 32 => capture
            .calibrations
            .push(Calibration { cpu_timestamp: fields.u64(16), gpu_timestamp: fields.u64(24) }),
        kind::CODE_OBJECTS => read_code_objects(file, chunk, capture),
        kind::LOADER_EVENTS => {
            let events = table(chunk, 40, capture).map(|record| loader_event(record, 0));
            capture.loader_events.extend(events);
        }
        kind::CORRELATIONS => {
            let correlations = table(chunk, 88, capture).map(correlation);
            capture.correlations.extend(correlations);
        }
        kind::QUEUE_EVENTS => read_queues(chunk, capture),
        kind::HARDWARE_COUNTERS => counters::read_hardware(file, chunk, capture),
        kind::DERIVED_COUNTERS | kind::OLD_DERIVED_COUNTERS => {
            counters::read_derived(file, chunk, capture)
        }
        _ => {}
    }
}

/// Says what a chunk lacks, unless the walk has already reported it as cut short.
fn report_damage(chunk: RawChunk, consequence: &str, capture: &mut Capture) {
    if !chunk.cut_short {
        let name = kind::name(chunk.kind());
        capture.report(chunk.offset, format!("a {name} chunk is damaged; {consequence}"));
    }
}

fn created(header: Fields) -> Option<Created> {
    let field = |at, max| u8::try_from(header.u32(at)).ok().filter(|&value| value <= max);
    Some(Created {
        year: 1900 + u16::from(field(40, u8::MAX)?),
        month: field(36, 11)? + 1,
        day: field(32, 31).filter(|&day| day > 0)?,
        hour: field(28, 23)?,
        minute: field(24, 59)?,
        second: field(20, 60)?,
    })
}

fn gpu(info: Fields) -> Gpu {
    let layout = Layout {
        clocks: 24,
        device: 40,
        memory: 128,
        timestamp_hz: 424,
        lds_step: 456,
        caches: 748,
    };
    let mut gpu = Gpu::read(info, &layout);
    // The levels are not in order of release.
    let version = match info.u32(96) {
        1 => Some((6, 0)),
        2 => Some((7, 0)),
        3 => Some((8, 0)),
        4 => Some((8, 1)),
        5 => Some((9, 0)),
        7 => Some((10, 1)),
        9 => Some((10, 3)),
        12 => Some((11, 0)),
        13 => Some((11, 5)),
        16 => Some((12, 0)),
        17 => Some((11, 7)),
        _ => None,
    };
    match version {
        Some((major, minor)) => gpu.identify(major, minor, None),
        None => gpu.generation_name = format!("graphics IP level {}", info.u32(96)),
    }
    let memory_types = [1, 2, 3, 4, 5, 0x10, 0x11, 0x12, 0x13, 0x20, 0x21, 0x22, 0x30, 0x31];
    let memory_type = memory_types.iter().position(|&number| number == info.u32(452));
    gpu.memory_type = memory_type.map(|index| MEMORY_TYPES[index]);
    gpu
}

fn read_stream(file: &Bytes, chunk: RawChunk, descriptor: Option<Fields>, capture: &mut Capture) {
    let Some(payload) = chunk.fields.0.get(24..) else {
        return report_damage(chunk, "its stream is left out", capture);
    };
    let descriptor =
        descriptor.filter(|fields| fields.len() >= 24 && fields.size(16) < MAX_STREAMS);
    let shader_engine = descriptor.map_or(chunk.index().into(), |fields| fields.u32(16));
    if descriptor.is_none() {
        let message = format!(
            "a stream's descriptor is missing or damaged; it is taken for shader engine {shader_engine}"
        );
        capture.report(chunk.offset, message);
    }
    // The payload's size is stored twice. Where the two differ, only the smaller is sure to be tokens.
    let stated = chunk.fields.size(20);
    if stated != payload.len() {
        report_damage(chunk, "its stream may be incomplete", capture);
    }
    let has_unit = |fields: &Fields| fields.len() >= 32 && fields.u32(28).cast_signed() >= 0;
    capture.streams.push(Stream {
        shader_engine,
        detail_unit: descriptor.filter(has_unit).map(|fields| fields.u32(28)),
        instruction_timing: None,
        offset: chunk.offset as u64 + 24,
        data: Blob::plain(file.slice_ref(Fields(payload).take(stated).0)),
        cut_short: stated != payload.len(),
        dispatch: None,
        recording: None,
    });
}

/// Each record is a length and an ELF. After a damaged length the next record is found by its magic.
fn read_code_objects(file: &Bytes, chunk: RawChunk, capture: &mut Capture) {
    const ELF_MAGIC: &[u8] = b"\x7fELF";
    let fields = chunk.fields;
    let is_boundary =
        |at: usize| at == fields.len() || fields.skip(at).skip(4).0.starts_with(ELF_MAGIC);
    let step = |at: usize| at.saturating_add(4).saturating_add(fields.size(at));
    let (mut at, first) = (32, capture.code_objects.len());
    while at + 4 < fields.len() && capture.code_objects.len() <= MAX_CODE_OBJECTS {
        let stated_end = step(at);
        // If only the next record's magic is damaged, its length still leads to the one after.
        let end =
            if is_boundary(stated_end) || (stated_end > at + 4 && is_boundary(step(stated_end))) {
                stated_end
            } else {
                (at + 8..fields.len()).find(|&at| is_boundary(at)).unwrap_or(fields.len())
            };
        if chunk.cut_short && end == fields.len() && stated_end > end {
            break;
        }
        capture.code_objects.push(CodeRecord {
            hash: None,
            offset: (chunk.offset + at + 4) as u64,
            data: Blob::plain(file.slice_ref(&fields.0[at + 4..end])),
        });
        at = end;
    }
    let (read, stated) = (capture.code_objects.len() - first, fields.size(28));
    if read != stated {
        report_damage(chunk, &format!("{read} of its {stated} code objects were found"), capture);
    }
}

/// The records of a chunk that states their size and their number.
fn table<'a>(
    chunk: RawChunk<'a>,
    record_size: usize,
    capture: &mut Capture,
) -> impl Iterator<Item = Fields<'a>> + use<'a> {
    let (stride, count, body) =
        (chunk.fields.size(24), chunk.fields.size(28), chunk.fields.skip(32));
    let consistent = count.checked_mul(stride) == Some(body.len());
    if !consistent {
        report_damage(chunk, "some of its records may be missing", capture);
    }
    body.records(if consistent { stride.max(record_size) } else { record_size })
}

/// RDF has the same record, but for the place of the word that tells a load from an unload.
pub(super) fn loader_event(record: Fields, kind_at: usize) -> LoaderEvent {
    LoaderEvent {
        unload: record.u32(kind_at) == 1,
        base: GpuAddress::new(record.u64(8)),
        hash: record.u128(16),
        cpu_timestamp: record.u64(32),
    }
}

pub(super) fn correlation(record: Fields) -> Correlation {
    let name = Some(record.text(24, 64)).filter(|name| !name.is_empty());
    Correlation { api_hash: record.u64(0), hash: record.u128(8), name }
}

fn read_queues(chunk: RawChunk, capture: &mut Capture) {
    let (fields, body) = (chunk.fields, chunk.fields.skip(32));
    if fields.size(20).checked_add(fields.size(28)) != Some(body.len()) && !chunk.cut_short {
        return report_damage(chunk, "its queue events are left out", capture);
    }
    let first = capture.queues.len();
    let queues = body.take(fields.size(20)).records(24);
    capture.queues.extend(
        queues.map(|queue| Queue { id: queue.u64(0), kind: QueueKind::from_number(queue.u8(16)) }),
    );
    let count = capture.queues.len() - first;
    let events = body.skip(fields.size(20)).records(56).map(|event| QueueEvent {
        kind: QueueEventKind::from_number(event.u32(0)),
        // RADV stores the Vulkan queue family here, which can lie outside the table.
        queue: (event.size(16) < count).then(|| first + event.size(16)),
        command_buffer: event.u32(4),
        frame: event.u64(8),
        position: event.u32(20),
        api_handle: event.u64(24),
        cpu_timestamp: event.u64(32),
        gpu_start: event.known64(40),
        gpu_end: event.known64(48),
    });
    capture.queue_events.extend(events);
}
