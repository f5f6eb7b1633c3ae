//! The loose files of `rocprofv3 --att`, made into one [`Capture`].
//!
//! This is a sibling of the two containers, but it stands above the tokens: what a container would
//! hold in its tables, such as where each code object was loaded, is here in the streams themselves.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use rayon::prelude::*;

use crate::code::Program;
use crate::container::{
    Blob, Capture, CodeRecord, Error, Format, Gpu, KernelLaunch, LoaderEvent, MAX_STREAMS, Stream,
};
use crate::sqtt::kinds::Kinds;
use crate::sqtt::rocm::{Dispatch, LoadMarker, LoadedObject, LoadedObjects};
use crate::sqtt::{self, BLOCK, HEADER_BYTES, RawStream, RocmHeader};
use crate::trace::Trace;
use crate::{Generation, GpuAddress, HwStage, Problem, Progress, Target};

/// Unless a stream says otherwise.
const WALL_CLOCK_HZ: u64 = 100_000_000;
/// The compute unit that rocprofv3 traces unless it is told otherwise.
const USUAL_CU: u32 = 1;

/// One `.att` file. Only its name has the two numbers.
#[derive(Clone, Debug)]
pub struct AttStream {
    /// rocprofv3's number for the dispatch: the 6 in `382_26423_shader_engine_0_6.att`.
    pub dispatch: u64,
    /// The number after `shader_engine_` in the name. From 256 on, the stream is left out.
    pub shader_engine: u32,
    /// The whole file, with its header.
    pub bytes: Bytes,
}

impl Capture {
    /// Makes one capture of the streams that one process recorded on one GPU. Each dispatch becomes
    /// a recording, in the order of the wall clock. This passes over every token.
    ///
    /// `code_object` is called once for each object that the streams load, with its id and with
    /// whether a dispatch or a jump enters it. It returns the ELF, or `None` to leave it out. Waves
    /// keep their timing without it. `target` names the chip, in case no ELF does.
    ///
    /// ```no_run
    /// use rgp_decoder::{AttStream, code::Program, container::Capture};
    ///
    /// let bytes = std::fs::read("382_26423_shader_engine_0_6.att")?.into();
    /// let streams = vec![AttStream { dispatch: 6, shader_engine: 0, bytes }];
    /// let capture = Capture::from_att(streams, None, |id, is_entered| {
    ///     let read = || std::fs::read(format!("382_gfx950_code_object_id_{id}.out")).ok();
    ///     is_entered.then(read).flatten().map(Into::into)
    /// })?;
    /// let program = Program::from_capture(&capture);
    /// let trace = rgp_decoder::decode(&capture, &program, &[], &Default::default());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn from_att(
        streams: Vec<AttStream>,
        target: Option<Target>,
        mut code_object: impl FnMut(u64, bool) -> Option<Bytes>,
    ) -> Result<Self, Error> {
        let mut capture = with_streams(streams, target)?;
        // Decoding finds the same problems again, and reports them.
        let raw = sqtt::split(&capture, target.map(Target::generation), &mut Vec::new());
        let mut surveys = raw.map_or_else(Vec::new, |(generation, raw)| {
            let kinds = Kinds::new(generation, &[]);
            raw.par_iter().with_max_len(1).map(|raw| Survey::of(raw, &kinds)).collect()
        });
        number_recordings(&mut capture.streams, &surveys);
        surveys.sort_by_key(|survey| capture.streams[survey.payload].recording);
        capture.streams.sort_by_key(|stream| (stream.shader_engine, stream.recording));

        let stated_hz = surveys.iter().find_map(|survey| survey.wall_clock_hz);
        let gpu = capture.gpu.get_or_insert_default();
        gpu.timestamp_hz = stated_hz.or(Some(WALL_CLOCK_HZ));
        capture.loader_events = loader_events(&surveys);
        capture.launches = surveys.iter().flat_map(Survey::launches).collect();
        let mut entered = BTreeMap::new();
        for (survey, object) in surveys.iter().flat_map(|it| it.loads.iter().map(move |o| (it, o)))
        {
            *entered.entry(object.id).or_default() |=
                survey.entered.as_ref().is_none_or(|ids| ids.contains(&object.id));
        }
        for (id, is_entered) in entered {
            let Some(elf) = code_object(id, is_entered) else { continue };
            capture.file_size += elf.len() as u64;
            let record = CodeRecord { hash: Some(id.into()), offset: 0, data: Blob::plain(elf) };
            capture.code_objects.push(record);
        }
        Problem::abridge(&mut capture.problems);
        Ok(capture)
    }
}

/// A capture that has the streams in order of dispatch, and their generation.
fn with_streams(mut files: Vec<AttStream>, target: Option<Target>) -> Result<Capture, Error> {
    files.sort_by_key(|file| (file.dispatch, file.shader_engine));
    let size = files.iter().map(|file| file.bytes.len()).sum();
    let headers = || files.iter().filter_map(|file| RocmHeader::read(&file.bytes));
    let is_of_target = |header: &RocmHeader| {
        let is_gfx9 = |generation| generation == Some(Generation::Gfx9);
        is_gfx9(header.generation()) == is_gfx9(target.map(Target::generation))
    };
    let model = headers().find(|it| target.is_none() || is_of_target(it)).or(headers().next());
    let generation = match (target, model) {
        _ if size == 0 => return Err(Error::Empty),
        (None, None) => return Err(Error::NotAtt),
        (Some(target), _) => Some(target.generation()),
        (None, Some(header)) => header.generation(),
    };
    let mut capture = Capture::empty(Format::Att, size);
    capture.gpu = Some(Gpu {
        name: if generation.is_none() { "the one that was traced" } else { "" }.into(),
        generation,
        generation_name: generation.map_or("of an unknown generation", Generation::name).into(),
        target,
        ..Gpu::default()
    });
    let is_gfx9 = generation == Some(Generation::Gfx9);
    for AttStream { dispatch, shader_engine, mut bytes } in files {
        let tokens = bytes.len().saturating_sub(if is_gfx9 { HEADER_BYTES } else { 0 });
        let traced_cu = |header| match header {
            Some(RocmHeader::Gfx9 { traced_cu }) => Some(traced_cu),
            _ => None,
        };
        let own_cu = traced_cu(RocmHeader::read(&bytes));
        let lacks_header = is_gfx9 && own_cu.is_none();
        let detail_unit = is_gfx9.then(|| own_cu.or(traced_cu(model)).unwrap_or(USUAL_CU));
        if let Some(traced_cu) = detail_unit.filter(|_| lacks_header) {
            let header = RocmHeader::of_gfx9(traced_cu);
            bytes = [&header[..], &bytes[bytes.len() - tokens..]].concat().into();
        }
        let stream = Stream {
            shader_engine,
            detail_unit,
            instruction_timing: None,
            offset: 0,
            data: Blob::plain(bytes),
            cut_short: tokens % BLOCK != 0,
            dispatch: Some(dispatch),
            recording: Some(0),
        };
        let name = stream.describe();
        let mut report =
            |damage| capture.problems.push(Problem::new(format!("the trace of {name} {damage}")));
        if shader_engine as usize >= MAX_STREAMS {
            report("is left out, because no GPU has such an engine");
        } else if tokens < HEADER_BYTES {
            report("is empty; copy the file again, or record again");
        } else {
            if lacks_header {
                report("has a damaged header, so its traced compute unit is assumed");
            }
            if stream.cut_short {
                report("is cut short; copy the file again");
            }
            capture.streams.push(stream);
        }
    }
    Ok(capture)
}

/// What one pass over a stream finds without any code.
struct Survey {
    /// Index into the capture's streams, before they are sorted.
    payload: usize,
    /// The first sample of the wall clock, and the bits at which that wraps.
    began: Option<(u64, u32)>,
    wall_clock_hz: Option<u64>,
    loads: Vec<LoadedObject>,
    dispatches: Vec<Dispatch>,
    /// The ids of the objects that waves may have run. `None` if damage hides which.
    entered: Option<BTreeSet<u64>>,
}

impl Survey {
    fn of(raw: &RawStream, kinds: &Kinds) -> Self {
        let timed = sqtt::read(raw, kinds, &Default::default(), &Progress::default());
        let (stream, rocm) = (&timed.stream, timed.rocm.unwrap_or_default());
        let mut ever_loaded = LoadedObjects::default();
        rocm.loads.iter().for_each(|&object| ever_loaded.apply(&LoadMarker::Load(object)));
        let object_at = |address: GpuAddress| Some(ever_loaded.at(address)?.id);
        let jumps = timed.waves.iter().flat_map(|wave| wave.anchors());
        let launched = rocm.dispatches.iter().map(|it| it.object.or_else(|| object_at(it.entry)));
        let entered = launched.chain(jumps.map(|jump| object_at(jump.address?))).flatten();
        let hides_entries = rocm.dispatches.is_empty() && !timed.waves.is_empty();
        Self {
            payload: raw.payload,
            began: stream.clock_samples.first().map(|sample| (sample.ticks, stream.clock_bits)),
            wall_clock_hz: rocm.wall_clock_hz,
            entered: (!hides_entries).then(|| entered.collect()),
            loads: rocm.loads,
            dispatches: rocm.dispatches,
        }
    }

    fn launches(&self) -> impl Iterator<Item = KernelLaunch> {
        self.dispatches.iter().filter_map(
            |&Dispatch { entry, object, workgroup_size, lds_steps }| {
                Some(KernelLaunch { hash: object?.into(), entry, workgroup_size, lds_steps })
            },
        )
    }
}

/// Numbers the dispatches by the wall clock. One without a sample follows the number before its own.
fn number_recordings(streams: &mut [Stream], surveys: &[Survey]) {
    let mut samples: BTreeMap<_, _> = streams.iter().map(|it| (it.dispatch, None)).collect();
    for survey in surveys {
        samples.entry(streams[survey.payload].dispatch).and_modify(|it| *it = survey.began.or(*it));
    }
    // The clock wraps, so each sample is read as the one that is nearest to the last.
    let (mut order, mut last, mut time) = (Vec::new(), None, 0i64);
    for (dispatch, sample) in samples {
        if let Some((ticks, bits)) = sample {
            let (step, unused) = (ticks.wrapping_sub(last.unwrap_or(ticks)), u64::BITS - bits);
            (last, time) = (Some(ticks), time.saturating_add((step << unused) as i64 >> unused));
        }
        order.push((time, dispatch));
    }
    order.sort_unstable();
    let numbers: BTreeMap<_, _> = order.into_iter().map(|it| it.1).zip(0..).collect();
    streams.iter_mut().for_each(|stream| stream.recording = Some(numbers[&stream.dispatch]));
}

/// One load for each object. Every stream repeats those of the objects that are still loaded, so an
/// address that differs from most is damaged.
fn loader_events(surveys: &[Survey]) -> Vec<LoaderEvent> {
    let mut bases = BTreeMap::<u64, BTreeMap<GpuAddress, usize>>::new();
    for object in surveys.iter().flat_map(|survey| &survey.loads) {
        *bases.entry(object.id).or_default().entry(object.base).or_default() += 1;
    }
    let event = |(id, counts): (u64, BTreeMap<_, _>)| {
        let (base, _) = counts.into_iter().max_by_key(|&(_, count)| count)?;
        // Ids rise in the order of loading.
        Some(LoaderEvent { unload: false, base, hash: id.into(), cpu_timestamp: id })
    };
    bases.into_iter().filter_map(event).collect()
}

/// ROCm's streams have no event markers, so an event gets its kernel's name and rocprofv3's number.
pub(crate) fn name_events(capture: &Capture, program: &Program, trace: &mut Trace) {
    let mut last = None;
    for event in trace.events.iter_mut().filter(|event| event.is_dispatch) {
        let payload = event.issued.map(|issued| trace.streams[issued.stream as usize].payload);
        let Some(dispatch) = payload.and_then(|it| capture.streams[it].dispatch) else { continue };
        // Of several launches in one recording, only the first is known to have its number.
        if last.replace(dispatch) != Some(dispatch) {
            event.call = format!("dispatch {dispatch}");
        }
        let kernel = event.shaders[HwStage::Cs as usize].map(|id| program.function(id));
        event.object_name = kernel.and_then(|it| it.display_name()).map(Into::into);
    }
}
