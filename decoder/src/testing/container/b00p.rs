use super::{
    DerivedTree, PutGpu, contents, hardware_counters, ip_version, memory_type, sqtt_version, stored,
};
use crate::container::{ApiKind, Capture, Gpu};
use crate::testing::put::{Put, record};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Writer {
    Mesa,
    OldMesa,
    Pal,
}

struct File<'a> {
    bytes: Vec<u8>,
    capture: &'a Capture,
    old: bool,
}

pub(super) fn write(capture: &Capture, writer: Writer) -> Vec<u8> {
    let mut file = File { bytes: Vec::new(), capture, old: writer == Writer::OldMesa };
    file.header();
    file.machine();
    if writer == Writer::Pal {
        file.streams();
    }
    file.code();
    file.timings();
    if writer != Writer::Pal {
        file.streams();
    }
    file.hardware_counters();
    file.derived_counters();
    file.bytes
}

impl File<'_> {
    fn chunk(&mut self, kind: u8, index: usize, (major, minor): (u16, u16), body: &[u8]) {
        self.bytes.u8(kind).u8(index as u8).u16(0).u16(minor).u16(major);
        self.bytes.size(16 + body.len()).u32(0).bytes(body);
    }

    fn header(&mut self) {
        self.bytes.bytes(b"B00P").u32(1).u32(if self.old { 5 } else { 6 }).u32(1).u32(56);
        let date = self.capture.created.map_or([0; 6], |at| {
            [at.second, at.minute, at.hour, at.day, at.month - 1, (at.year - 1900) as u8]
        });
        date.into_iter().fold(&mut self.bytes, |out, field| out.u32(field.into())).zeros(12);
    }

    fn machine(&mut self) {
        if let Some(cpu) = &self.capture.cpu {
            let body = record(|out| {
                out.zeros(16).text(&cpu.name, 48).zeros(8).known64(&[cpu.timestamp_hz]);
                out.known(&[None, cpu.logical_cores, None, cpu.memory_mib])
            });
            self.chunk(7, 0, (0, 0), &body);
        }
        if let Some(gpu) = &self.capture.gpu {
            self.chunk(0, 0, (0, if self.old { 4 } else { 5 }), &asic_info(gpu, self.old));
        }
        if let Some(api) = self.capture.api {
            let kind = match api.kind {
                ApiKind::DirectX12 => 0,
                ApiKind::Vulkan | ApiKind::OpenGl => 1,
                ApiKind::OpenCl => 3,
                ApiKind::Hip => 5,
                _ => 2,
            };
            let (major, minor) = api.version.unwrap_or_default();
            let (version, rest) = if self.old { (1, 1040) } else { (2, 536) };
            self.chunk(
                3,
                0,
                (0, version),
                &record(|out| out.u32(kind).u16(major).u16(minor).zeros(rest)),
            );
        }
    }

    fn streams(&mut self) {
        let version = sqtt_version(self.capture);
        for (index, stream) in self.capture.streams.iter().enumerate() {
            let unit = stream.detail_unit.unwrap_or(u32::MAX);
            let descriptor =
                record(|out| out.u32(stream.shader_engine).u32(version).u16(1).u16(5).u32(unit));
            self.chunk(1, index, (0, 2), &descriptor);
            let (offset, tokens) = (self.bytes.len() + 24, contents(&stream.data));
            self.chunk(
                2,
                index,
                (0, 0),
                &record(|out| out.size(offset).size(tokens.len()).bytes(&tokens)),
            );
        }
    }

    /// A chunk of records. `size` is one record's, or for code objects the whole chunk's.
    fn table(&mut self, kind: u8, major: u16, size: usize, count: usize, records: &[u8]) {
        if count > 0 {
            let body = record(|out| {
                out.size(self.bytes.len()).u32(0).size(size).size(count).bytes(records)
            });
            self.chunk(kind, 0, (major, 0), &body);
        }
    }

    fn code(&mut self) {
        let Capture { code_objects, loader_events, correlations, .. } = self.capture;
        let mut records = Vec::new();
        for object in code_objects {
            let mut elf = contents(&object.data);
            elf.resize(elf.len().next_multiple_of(4), 0);
            records.size(elf.len()).bytes(&elf);
        }
        self.table(9, 0, 32 + records.len(), code_objects.len(), &records);
        records.clear();
        for event in loader_events {
            records.u32(event.unload.into()).u32(0).u64(event.base.get());
            records.u128(event.hash).u64(event.cpu_timestamp);
        }
        self.table(10, 1, 40, loader_events.len(), &records);
        records.clear();
        for known in correlations {
            records
                .u64(known.api_hash)
                .u128(known.hash)
                .text(known.name.as_deref().unwrap_or(""), 64);
        }
        self.table(11, 0, 88, correlations.len(), &records);
    }

    fn timings(&mut self) {
        let Capture { queues, queue_events: events, calibrations, .. } = self.capture;
        if !queues.is_empty() || !events.is_empty() {
            let mut body = Vec::new();
            body.size(queues.len())
                .size(24 * queues.len())
                .size(events.len())
                .size(56 * events.len());
            for queue in queues {
                body.u64(queue.id).u64(0).u8(queue.kind as u8).zeros(7);
            }
            for event in events {
                body.u32(event.kind as u32).u32(event.command_buffer).u64(event.frame);
                body.size(event.queue.unwrap_or(usize::MAX))
                    .u32(event.position)
                    .u64(event.api_handle);
                body.u64(event.cpu_timestamp).known64(&[event.gpu_start, event.gpu_end]);
            }
            self.chunk(5, 0, (1, 1), &body);
        }
        for (index, sample) in calibrations.iter().enumerate() {
            let body = record(|out| out.u64(sample.cpu_timestamp).u64(sample.gpu_timestamp).u64(0));
            self.chunk(6, index, (0, 0), &body);
        }
    }

    fn hardware_counters(&mut self) {
        let counters = hardware_counters(self.capture);
        let Some((first, _)) = counters.first() else { return };
        let timestamps = contents(&first.timestamps);
        let (samples, count) = (timestamps.len() / 8, counters.len());
        let mut body = match self.old {
            true => record(|out| out.u32(0).size(samples).size(count)),
            false => record(|out| out.u32(0).u32(40).size(samples).size(count).u32(20)),
        };
        body.u32(first.interval_cycles).bytes(&timestamps);
        let mut values = Vec::new();
        for (counter, [block, instance, event]) in counters {
            let offset = timestamps.len() + count * if self.old { 16 } else { 20 } + values.len();
            body.u32(block).u32(instance);
            match self.old {
                true => body.size(offset).u32(event),
                false => body.u32(event).size(offset).size(counter.value_size),
            };
            values.bytes(&contents(&counter.values));
        }
        self.chunk(8, 0, if self.old { (1, 3) } else { (2, 0) }, body.bytes(&values));
    }

    fn derived_counters(&mut self) {
        let DerivedTree { all, components, groups } = DerivedTree::of(self.capture);
        let Some(first) = all.first() else { return };
        let (timestamps, counters) = (contents(&first.timestamps), components.len());
        let mut body = Vec::new();
        body.u32(44).u32(0).size(timestamps.len() / 8);
        body.size(groups.len()).size(counters).size(all.len() - counters);
        body.u32(first.interval_cycles).bytes(&timestamps);
        for (name, members) in groups {
            body.size(20 + name.len() + 4 * members.len()).u32(20).size(name.len()).u32(0);
            body.size(members.len()).bytes(name.as_bytes());
            members.into_iter().fold(&mut body, Put::size);
        }
        for (counter, components) in all.iter().zip(components) {
            let (name, description, unit) = stored(counter);
            body.size(24 + name.len() + description.len() + 4 * components.len()).u32(24);
            body.size(name.len()).size(description.len()).size(components.len()).size(unit);
            body.bytes(name).bytes(description);
            components.into_iter().map(|position| position - counters).fold(&mut body, Put::size);
        }
        for component in &all[counters..] {
            let (name, _, unit) = stored(component);
            body.size(20 + name.len()).u32(20).size(name.len()).u32(0).size(unit).bytes(name);
        }
        for counter in all {
            body.bytes(&contents(&counter.values));
        }
        self.chunk(if self.old { 12 } else { 128 }, 0, (0, 0), &body);
    }
}

fn asic_info(gpu: &Gpu, old: bool) -> Vec<u8> {
    let level = match ip_version(gpu) {
        (8, _) => 3,
        (9, _) => 5,
        (10, 1) => 7,
        (10, _) => 9,
        (11, 0) => 12,
        (11, 7) => 17,
        (11, _) => 13,
        (12, _) => 16,
        _ => 32,
    };
    let memory_types = [1, 2, 3, 4, 5, 0x10, 0x11, 0x12, 0x13, 0x20, 0x21, 0x22, 0x30, 0x31];
    record(|out| {
        out.u64(0)
            .known64(&[gpu.shader_clock_hz, gpu.memory_clock_hz])
            .device(gpu)
            .u32(level)
            .zeros(28);
        out.memory(gpu).timestamp_and_highest_clocks(gpu);
        out.known(&[None, memory_type(gpu).map(|index| memory_types[index])]);
        out.lds_step_and_cu_masks(gpu).zeros(128);
        if old { out.zeros(4) } else { out.zeros(32).caches(gpu) }
    })
}
