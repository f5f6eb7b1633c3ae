//! The file, the GPU, its clocks and the trace, as named values.

use std::sync::Arc;

use rgp_decoder::container::Gpu;

use super::sections::{self, Kind, Row};
use crate::session::Session;
use crate::tui::table::{Cell, Ink, Sheet, size};
use crate::tui::text;

#[derive(Default)]
struct Overview {
    rows: Vec<Row>,
    topic: &'static str,
    /// The topic of the last row.
    named: &'static str,
}

impl Overview {
    fn topic(&mut self, topic: &'static str) -> &mut Self {
        self.topic = topic;
        self
    }

    /// `None` shows as unknown.
    fn add(&mut self, name: &str, value: impl Into<Option<String>>) -> &mut Self {
        let ink = if std::mem::replace(&mut self.named, self.topic) == self.topic {
            Ink::Dim
        } else {
            Ink::Accent
        };
        let value = value.into().map_or(Cell::text("unknown").ink(Ink::Dim), Cell::text);
        self.rows.push([Cell::text(self.topic).ink(ink), Cell::text(name), value].into());
        self
    }

    fn file(&mut self, session: &Session) {
        let modelled = if session.modelled { " (modelled: no GPU ran it)" } else { "" };
        self.topic("File").add("name", format!("{}{modelled}", session.name));
        match &session.capture {
            Some(capture) => {
                let api = session.trace.api(capture).map(|api| match api.version {
                    Some((major, minor)) => format!("{} {major}.{minor}", api.kind.name()),
                    None => api.kind.name().into(),
                });
                self.add(
                    "format",
                    format!("{}, {}", capture.format.name(), size(capture.file_size)),
                )
                .add("written", capture.created.map(|created| created.to_string()))
                .add("API", api)
            }
            None => self.add("format", "an ELF code object, with no trace".to_owned()),
        };
        let warnings = session.warnings().len() as u64;
        self.add(
            "warnings",
            if warnings == 0 {
                "none".into()
            } else {
                format!("{}; Enter lists them", text::grouped(warnings))
            },
        );
        if let Some(row) = self.rows.last_mut().filter(|_| warnings > 0) {
            (row.section, row.cells[2].ink) = (Some(sections::WARNINGS), Ink::Warning);
        }
    }

    fn trace(&mut self, session: &Session) {
        let trace = &session.trace;
        let launched = trace.streams.iter().map(|stream| stream.waves_launched()).sum();
        let totals = &session.breakdown().total;
        self.topic("Trace");
        if let Some(note) = session.note() {
            self.add("adapted", format!("{note}; 6 has the details"));
        }
        if let Some(why) = session.why_no_timing(None) {
            self.add("no timing", why);
        }
        if !trace.streams.is_empty() {
            let cycles = session.clock().frame().cycles();
            let time = session
                .clock()
                .frequency()
                .map(|it| format!(", {}", text::duration(cycles as f64 / it.hz)));
            self.add("length", text::count(cycles, "cycle") + &time.unwrap_or_default())
                .add(
                    "events",
                    format!(
                        "{}, and {}",
                        text::grouped(trace.events.len() as u64),
                        text::count(trace.barriers.len() as u64, "barrier")
                    ),
                )
                .add(
                    "waves",
                    format!(
                        "{} traced of {} launched",
                        text::grouped(trace.waves.len() as u64),
                        text::grouped(launched)
                    ),
                )
                .add("timed", session.timed_engines().to_string())
                .add(
                    "records",
                    format!(
                        "{}, {} unresolved",
                        text::grouped(totals.records.all()),
                        text::grouped(totals.records.unresolved)
                    ),
                );
        }
        if let Some(library) = &session.library {
            self.add("decoded by", library.clone());
        }
    }

    fn clocks(&mut self, session: &Session, gpu: &Gpu) {
        let megahertz = |hz: f64| format!("{} MHz", text::number(hz / 1e6, usize::MAX));
        let stated = |now: Option<u64>, most: Option<u64>| {
            let most = most.map(|hz| format!("at most {}", megahertz(hz as f64)));
            now.map(|hz| megahertz(hz as f64))
                .into_iter()
                .chain(most)
                .reduce(|now, most| format!("{now}, {most}"))
        };
        let measured = session.clock().frequency().filter(|frequency| frequency.measured);
        self.topic("Clocks")
            .add("shader, when busy", measured.map(|frequency| megahertz(frequency.hz)))
            .add("shader, stated", stated(gpu.shader_clock_hz, gpu.max_shader_clock_hz))
            .add("memory, stated", stated(gpu.memory_clock_hz, gpu.max_memory_clock_hz))
            .add("timestamps", stated(gpu.timestamp_hz, None));
    }

    fn hardware(&mut self, gpu: &Gpu) {
        let count = |count: Option<u32>| count.map(|count| text::grouped(count.into()));
        let bytes = |bytes: Option<u32>| bytes.map(|bytes| size(bytes.into()));
        let memory = [
            gpu.memory_bytes.map(size),
            gpu.memory_type.map(str::to_owned),
            gpu.memory_bus_bits.map(|bits| format!("{bits} bits wide")),
        ];
        self.topic("Units")
            .add("shader engines", count(gpu.shader_engines))
            .add("SIMDs per CU", count(gpu.simds_per_cu))
            .add("slots per SIMD", count(gpu.wave_slots_per_simd))
            .add("LDS per CU", bytes(gpu.lds_bytes_per_cu))
            .add("compute units", count(gpu.active_cus))
            .add("VGPRs per SIMD", count(gpu.vgprs_per_simd))
            .topic("Memory")
            .add(
                "video memory",
                memory.into_iter().flatten().reduce(|all, more| format!("{all}, {more}")),
            )
            .add("instruction cache", bytes(gpu.instruction_cache_bytes))
            .add("scalar cache", bytes(gpu.scalar_cache_bytes))
            .add("vector cache", bytes(gpu.vector_cache_bytes))
            .add("GL1 cache", bytes(gpu.gl1_bytes))
            .add("L2 cache", bytes(gpu.l2_bytes))
            .add("Infinity Cache", bytes(gpu.infinity_cache_bytes));
    }
}

pub fn sheet(session: &Arc<Session>) -> Sheet<Row> {
    let mut overview = Overview::default();
    let gpu = session.capture.as_ref().and_then(|capture| capture.gpu.as_ref());
    overview.file(session);
    let target = session.program.target().map(|target| target.name().to_owned());
    let name = gpu.map(|gpu| gpu.name.clone()).filter(|name| !name.is_empty());
    overview.topic("GPU").add("name", name);
    overview.add("target", target.or(gpu.map(|gpu| gpu.generation_name.clone())));
    overview.add(
        "device",
        gpu.and_then(|gpu| Some(format!("{:#06x}, revision {:#x}", gpu.device_id?, gpu.revision))),
    );
    overview.trace(session);
    if let Some(gpu) = gpu {
        overview.clocks(session, gpu);
        overview.hardware(gpu);
    }
    if let Some(capture) = &session.capture {
        let queues = capture.queues.iter().map(|queue| queue.kind.name().to_owned());
        overview.topic("Host").add(
            "CPU",
            capture.cpu.as_ref().map(|cpu| cpu.name.clone()).filter(|name| !name.is_empty()),
        );
        overview.add("queues", queues.reduce(|all, more| format!("{all}, {more}")));
    }
    let columns =
        [("topic", Kind::Text(6), 0), ("name", Kind::Text(17), 0), ("value", Kind::Text(20), 0)];
    sections::sheet(session, &columns, overview.rows.into_iter())
}
