//! Feeds the library a capture's streams and our disassembly, and collects its waves.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytemuck::{Pod, pod_read_unaligned, try_pod_read_unaligned};
use rgp_decoder::code::{FunctionId, Program};
use rgp_decoder::container::{Capture, Format};
use rgp_decoder::isa::Instruction;
use rgp_decoder::trace::Stream;
use rgp_decoder::{Generation, GpuAddress, Target, printable};

use super::child::Child;
use super::wire::{Kind, Message};
use super::{WHICH_FILE, abi};
use crate::paths::display_path;

/// The densest token stands for 16 records in 3 bytes, so more than this is a library gone wild.
const MAX_RECORDS_PER_BYTE: usize = 8;
/// Distinct remarks that are kept. Release 0.1.6 knows three.
const MAX_NOTES: usize = 16;

/// A loaded library.
pub struct Library {
    child: Child,
    pub path: String,
    /// In the library itself, on one core: our callbacks are left out.
    pub parse_time: Duration,
    /// Its remarks, such as that data was lost.
    pub notes: BTreeSet<String>,
}

/// One of the library's waves that has records.
pub struct Wave {
    pub life: abi::Life,
    pub records: Vec<abi::Instruction>,
}

impl Library {
    pub fn load(path: &Path) -> Result<Self> {
        let name = display_path(path);
        let child = start(path).with_context(|| format!("decoder library {name}"))?;
        Ok(Self { child, path: name, parse_time: Duration::ZERO, notes: BTreeSet::new() })
    }

    /// The waves of one recording, in order of start.
    pub fn decode(
        &mut self,
        capture: &Capture,
        program: &Program,
        stream: &Stream,
    ) -> Result<Vec<Wave>> {
        let payload = &capture.streams[stream.payload];
        let bytes = payload.data.bytes().map_err(|problem| anyhow!("{problem}"))?;
        let tokens = &bytes[stream.bytes.clone()];
        if tokens.is_empty() {
            return Ok(Vec::new());
        }
        let gfx9 = program.target().filter(|target| target.generation() == Generation::Gfx9);
        let is_from_rocm = capture.format == Format::Att;
        let header = gfx9
            .filter(|_| !is_from_rocm)
            .map(|target| gfx9_header(target, stream.shader_engine, payload.detail_unit));
        self.child.allow_for(tokens.len());
        self.child.send(Kind::Stream, &[header.as_ref().map_or(&[], |header| header), tokens]);
        // The library follows ROCm's load markers, and then names code by its object's id.
        let loads = capture.loader_events.iter().filter(|_| is_from_rocm);
        let bases = loads.map(|load| (load.hash as u64, load.base)).collect();
        let mut waves = self.collect(program, &bases, tokens.len()).with_context(|| {
            format!("decoder library {}, on shader engine {}", self.path, stream.shader_engine)
        })?;
        waves.sort_by_key(|wave| (wave.life.start, wave.life.simd, wave.life.slot));
        Ok(waves)
    }

    fn collect(
        &mut self,
        program: &Program,
        bases: &HashMap<u64, GpuAddress>,
        stream_size: usize,
    ) -> Result<Vec<Wave>> {
        let (mut waves, mut room) = (Vec::new(), stream_size.saturating_mul(MAX_RECORDS_PER_BYTE));
        let mut blanks = BTreeSet::new();
        let on_gpu = |pc: abi::Pc| pc.on_gpu(|id| bases.get(&id).copied());
        loop {
            let Message { kind, body } = self.child.receive()?;
            match kind {
                Kind::Fetch => {
                    let pc = read::<abi::Pc>(&body)?;
                    let found = on_gpu(pc).address().and_then(|address| match pc.code_object() {
                        Some(id) => instruction_of_object(program, id, address),
                        None => instruction_at(program, address),
                    });
                    self.child.send(Kind::Instruction, &[&answer(found, pc, &mut blanks)]);
                }
                Kind::Wave => {
                    let (life, records) = body.split_at(size_of::<abi::Life>().min(body.len()));
                    let records = records.chunks_exact(size_of::<abi::Instruction>());
                    let mut wave = Wave {
                        life: read(life)?,
                        records: records.map(pod_read_unaligned).collect(),
                    };
                    wave.records.iter_mut().for_each(|record| record.pc = on_gpu(record.pc));
                    room = (room.checked_sub(wave.records.len()))
                        .context("it reports more records than the stream has room for")?;
                    if !wave.records.is_empty() {
                        self.child.allow_for(stream_size);
                        waves.push(wave);
                    }
                }
                Kind::Note if self.notes.len() < MAX_NOTES => {
                    _ = self.notes.insert(printable(&body))
                }
                Kind::Note => {}
                Kind::Done => {
                    self.parse_time += Duration::from_nanos(read(&body)?);
                    return Ok(waves);
                }
                _ => bail!(GARBLED),
            }
        }
    }
}

const GARBLED: &str = "it corrupted the process that holds it; try another release of it";

fn read<T: Pod>(body: &[u8]) -> Result<T> {
    try_pod_read_unaligned(body).ok().context(GARBLED)
}

fn start(path: &Path) -> Result<Child> {
    ensure!(
        !cfg!(all(unix, target_feature = "crt-static")),
        "this rgp-tui is linked statically, so it cannot load libraries; use one from `cargo install`"
    );
    let file = path.metadata().map_err(|error| anyhow!("cannot open it: {error}; {WHICH_FILE}"))?;
    ensure!(file.is_file(), "it is not a file; {WHICH_FILE}");
    // The system would look for a bare name in its own folders.
    let mut child = Child::start(&std::path::absolute(path)?)?;
    ensure!(child.receive()?.kind == Kind::Ready, GARBLED);
    Ok(child)
}

/// The body of a [`Kind::Instruction`].
///
/// Releases differ over an address with no code. The open-source ones stop at empty text, and may
/// abort on an error. 0.1.6 stops at an error, and steps over empty text for ever. So the text is
/// empty, and the address goes into `blanks`, until the library has stepped over two in a row.
fn answer(found: Option<&Instruction>, pc: abi::Pc, blanks: &mut BTreeSet<(u64, u64)>) -> Vec<u8> {
    match found {
        Some(found) => [&[found.size() as u8], found.to_string().as_bytes()].concat(),
        None if [-4, -8].iter().all(|&back| blanks.contains(&pc.key(back))) => Vec::new(),
        None => {
            blanks.insert(pc.key(0));
            vec![4]
        }
    }
}

/// The instruction that starts at an address.
pub fn instruction_at(program: &Program, address: GpuAddress) -> Option<&Instruction> {
    instruction_in(program, program.locate(address, None)?, address)
}

/// The same in one code object, since others may have had its addresses at other times.
fn instruction_of_object(program: &Program, id: u64, address: GpuAddress) -> Option<&Instruction> {
    let is_own = |&it: &_| program.object(program.function(it).object).hash == Some(id.into());
    instruction_in(program, program.covering(address).find(is_own)?, address)
}

fn instruction_in(program: &Program, id: FunctionId, address: GpuAddress) -> Option<&Instruction> {
    let offset = address.get() - program.function(id).address.get();
    let listing = program.listing(id);
    Some(&listing.instructions()[listing.index_at(offset as u32)?])
}

/// gfx9 hardware writes no header, so the library expects the one that ROCm puts in front.
fn gfx9_header(target: Target, shader_engine: u32, compute_unit: Option<u32>) -> [u8; 8] {
    const ALL_SIMDS: u32 = 0xf;
    const NO_UNIT: u32 = 31;
    let family = match target.name() {
        "gfx950" => 6,
        "gfx942" | "gfx9-4-generic" => 5,
        _ => 4,
    };
    let unit = compute_unit.unwrap_or(0).min(NO_UNIT);
    u64::from(family << 13 | ALL_SIMDS << 16 | unit << 20 | shader_engine << 26).to_le_bytes()
}
