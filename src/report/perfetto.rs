//! Events, waves and instructions in Chrome's trace format, which Perfetto reads.
//!
//! The slices of one track must nest or be disjoint. Draws overlap, so they are dealt onto as many
//! tracks as that takes. Each wave slot is a track, with a wave's instructions inside the wave.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::io::{self, Write};

use rgp_decoder::code::Listing;
use rgp_decoder::trace::Wave;
use serde_json::{Value, json};

use super::events;
use super::table::SCHEMA_VERSION;
use crate::analysis::code::category::Category;
use crate::analysis::code::per_line::{Cursor, PerLine};
use crate::analysis::frame::clock::{Clock, Span};
use crate::analysis::frame::events::{Item, label_path};
use crate::analysis::waves::shaders::ShaderKey;
use crate::session::Session;

/// The format's "processes", which group tracks. Those of the streams follow.
const GROUPS: [&str; 4] = ["Queue events", "Labels", "Draws and dispatches", "Barriers"];

/// A "process" and a "thread". No two tracks share a thread's number.
#[derive(Clone, Copy)]
struct Track(usize, usize);

struct Writer<'a> {
    session: &'a Session,
    clock: &'a Clock,
    out: &'a mut dyn Write,
    tracks: usize,
}

/// Every traced wave gets a slice, and those of `chosen` their instructions too.
pub fn write<'a>(
    session: &Session,
    chosen: impl IntoIterator<Item = &'a u32>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let clock = session.clock();
    let about = json!({
        "file": session.name,
        "modelled": session.modelled,
        "shader_clock_hz": clock.frequency().map(|frequency| frequency.hz.round()),
        "shader_clock_measured": clock.frequency().map(|frequency| frequency.measured),
        "engines_aligned": !clock.is_approximate(),
    });
    write!(out, "{{\"schema_version\":{SCHEMA_VERSION},\"displayTimeUnit\":\"ns\",")?;
    write!(out, "\"otherData\":{about},\"traceEvents\":[")?;
    let mut writer =
        Writer { session, clock, out, tracks: GROUPS.len() + session.trace.streams.len() };
    writer.name_groups()?;
    writer.events()?;
    let places = writer.waves()?;
    let lines = PerLine::new(&session.program, line_fields);
    let mut lines = lines.cursor();
    for &number in chosen {
        writer.instructions(number, places[number as usize], &mut lines)?;
    }
    writer.out.write_all(b"\n]}\n")
}

impl Writer<'_> {
    fn name_groups(&mut self) -> io::Result<()> {
        let streams = self.session.trace.streams.iter().map(|stream| match stream.recording {
            0 => format!("SE {}", stream.shader_engine),
            recording => format!("SE {}, recording {recording}", stream.shader_engine),
        });
        let unit = if self.clock.frequency().is_some() { "" } else { " (1 ns stands for 1 cycle)" };
        for (index, name) in GROUPS.map(String::from).into_iter().chain(streams).enumerate() {
            let args = json!({"name": name + unit});
            let name = json!({"ph": "M", "name": "process_name", "pid": index + 1, "args": args});
            write!(self.out, "{}\n{name}", if index == 0 { "" } else { "," })?;
        }
        Ok(())
    }

    fn track(&mut self, group: usize, name: &str) -> io::Result<Track> {
        self.tracks += 1;
        let (pid, tid, args) = (group + 1, self.tracks, json!({"name": name}));
        let name = json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": args});
        write!(self.out, ",\n{name}").map(|()| Track(pid, tid))
    }

    /// Leaves the object open for its name and arguments. Both ends are rounded, not the length,
    /// so slices that touch still do.
    fn open_slice(&mut self, Track(pid, tid): Track, span: Span) -> io::Result<()> {
        let [start, end] = [span.start, span.end.max(span.start)].map(|time| {
            // A submission can begin before the frame, and Perfetto drops negative times.
            let cycles = time.max(0) as f64;
            self.clock.nanoseconds(cycles).unwrap_or(cycles).round() as u64
        });
        let length = end - start;
        write!(self.out, ",\n{{\"ph\":\"X\",\"pid\":{pid},\"tid\":{tid},")?;
        write!(self.out, "\"ts\":{}.{:03},", start / 1000, start % 1000)?;
        write!(self.out, "\"dur\":{}.{:03},", length / 1000, length % 1000)
    }

    fn slice(
        &mut self,
        track: Track,
        span: Span,
        name: &str,
        kind: &str,
        args: Value,
    ) -> io::Result<()> {
        self.open_slice(track, span)?;
        write!(self.out, "\"name\":{},\"cat\":\"{kind}\",\"args\":{args}}}", json!(name))
    }

    fn events(&mut self) -> io::Result<()> {
        let session = self.session;
        let nodes = session.events().nodes.iter();
        let mut timed: Vec<_> = nodes.filter_map(|node| Some((node.figures.span?, node))).collect();
        timed.sort_by_key(|(span, _)| (span.start, Reverse(span.end)));
        // For each group and depth of label, its tracks by the time at which they are free.
        let mut lanes = BTreeMap::<_, BinaryHeap<_>>::new();
        for (span, node) in timed {
            let (group, name) = match node.item {
                Item::Pass(_) => continue,
                Item::QueueEvent(_) => (0, "queue".into()),
                Item::Label(_) => (1, format!("depth {}", node.depth)),
                Item::Event(_) => (2, "events".into()),
                Item::Barrier(_) => (3, "barriers".into()),
            };
            let lanes = lanes.entry((group, name.clone())).or_default();
            let track = match lanes.peek() {
                Some(&Reverse((free, tid))) if free <= span.start => {
                    lanes.pop();
                    Track(group + 1, tid)
                }
                _ => self.track(group, &name)?,
            };
            lanes.push(Reverse((span.end.max(span.start), track.1)));
            let (number, name) = (node.item.number(), events::name(session, node));
            let name = number.map_or(name.into(), |number| format!("{number} {name}"));
            let label = label_path(&session.trace, node.item.label(&session.trace));
            let mut args = json!({"event": number, "label": label, "duration": span.cycles()});
            if let Some(range) = node.figures.mixed_with {
                args["mixed_with"] = range.to_string().into();
            }
            self.slice(track, span, &name, events::kind(session, node), args)?;
        }
        Ok(())
    }

    /// Returns each wave's track, and its end in its stream's clock.
    fn waves(&mut self) -> io::Result<Vec<(Track, u64)>> {
        let Session { trace, program, .. } = self.session;
        let slot = |wave: &Wave| (wave.stream, wave.simd, wave.slot);
        let mut slots = BTreeMap::<_, Vec<_>>::new();
        for (number, wave) in trace.waves.iter().enumerate() {
            slots.entry(slot(wave)).or_default().push((number, wave));
        }
        let mut places = vec![(Track(0, 0), 0); trace.waves.len()];
        for ((stream, simd, slot), waves) in slots {
            let name = format!("SIMD {simd} slot {slot:02}");
            let track = self.track(GROUPS.len() + stream as usize, &name)?;
            for (index, &(number, wave)) in waves.iter().enumerate() {
                let last_seen =
                    || trace.records(wave).iter().last().map(|r| r.time + u64::from(r.duration));
                let next = waves.get(index + 1).map_or(u64::MAX, |(_, next)| next.start);
                let end = wave.end.or_else(last_seen).unwrap_or(0).min(next).max(wave.start);
                places[number] = (track, end);
                let key = ShaderKey::of(wave);
                let (shader, verdict) = (self.session.shader_id(key), wave.verdict.name());
                let label = self.session.shader(key).and_then(|row| row.label.as_deref());
                let name = format!("{} {}", key.stage(program), label.unwrap_or(&shader));
                let args = json!({
                    "wave": number, "shader": shader, "event": wave.event,
                    "lifetime": wave.lifetime(), "verdict": verdict,
                });
                self.slice(track, self.span(wave, wave.start, end), &name, "wave", args)?;
            }
        }
        Ok(places)
    }

    /// Each lasts for its latency.
    fn instructions(
        &mut self,
        number: u32,
        (track, wave_end): (Track, u64),
        lines: &mut Cursor<String>,
    ) -> io::Result<()> {
        let trace = &self.session.trace;
        let wave = &trace.waves[number as usize];
        for record in trace.records(wave).iter() {
            let end = record.time + u64::from(record.latency.unwrap_or(record.duration));
            self.open_slice(track, self.span(wave, record.time.min(wave_end), end.min(wave_end)))?;
            match lines.get(record.line) {
                Some(fields) => self.out.write_all(fields.as_bytes())?,
                None => {
                    let (name, kind) =
                        (record.token.name(), Category::of(None, record.token).name());
                    write!(self.out, "\"name\":\"({name})\",\"cat\":\"{kind}\",\"args\":{{")?;
                }
            }
            let (stall, latency, status) =
                (record.stall, json!(record.latency), wave.status(&record));
            let status = status.name();
            write!(
                self.out,
                "\"stall\":{stall},\"latency\":{latency},\"status\":\"{status}\"}}}}"
            )?;
        }
        Ok(())
    }

    fn span(&self, wave: &Wave, start: u64, end: u64) -> Span {
        Span { start: self.clock.time(wave.stream, start), end: self.clock.time(wave.stream, end) }
    }
}

/// An instruction's name and category, and the start of its arguments.
fn line_fields(listing: &Listing, index: usize) -> String {
    let mut text = String::new();
    listing.write_text(index, &mut text);
    let kind = Category::of_class(listing.instructions()[index].class()).name();
    let pc = listing.address(index);
    format!("\"name\":{},\"cat\":\"{kind}\",\"args\":{{\"pc\":\"{pc}\",", json!(text))
}
