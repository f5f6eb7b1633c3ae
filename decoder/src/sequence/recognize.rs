//! Which of a dump's shaders is at an address that the capture has no code for.
//!
//! A dump has no addresses, so only the tokens can tell. The waves that started at one address, or
//! jumped to it from a prolog, are tried on every dumped shader of their stage.

use std::collections::BTreeMap;

use super::steps::Code;
use super::tokens::WaveTokens;
use super::walk::{Leg, Walker};
use crate::code::{FunctionId, Program};
use crate::sqtt::TimedStream;
use crate::sqtt::draws::CodeOffset;
use crate::trace::{Cause, Verdict};
use crate::{GpuAddress, HwStage, PerStage, Problem};

/// The different paths through the code at one address that are tried.
const MAX_PATHS: usize = 16;
/// A shader is a candidate if it fits one of this many paths. The order of draws can be wrong about
/// a wave, so no single path decides.
const FIRST_PATHS: usize = 3;
/// A shader must fit at least this share of the tried paths' waves.
const MIN_PERCENT: usize = 75;
/// The steps that all walks may take together.
const MAX_STEPS: u64 = 400_000_000;

/// A dumped shader that fits the waves at an address.
#[derive(Debug)]
pub(crate) struct Recognized {
    pub address: GpuAddress,
    /// See [`Program::position_in_dump`].
    pub position: usize,
    /// Other code from the same source file fits as well.
    pub is_ambiguous: bool,
    /// By their numbers.
    pub waves: Vec<usize>,
}

/// What ran at one address.
#[derive(Default)]
struct Unknown<'a> {
    /// Each with the number of waves that took it.
    paths: Vec<(WaveTokens<'a>, usize)>,
    waves: Vec<usize>,
}

/// `streams` have been placed.
pub(crate) fn recognize(
    streams: &[TimedStream],
    recorded: &Code,
    problems: &mut Vec<Problem>,
) -> Vec<Recognized> {
    let unknown = unknown_addresses(streams, recorded.program);
    let Some(program) = (!unknown.is_empty()).then(|| recorded.program.dumped_shaders()).flatten()
    else {
        return Vec::new();
    };
    let code = Code::new(&program, recorded.kinds, recorded.rules, recorded.hides_barrier_waits);
    let mut by_stage = PerStage::<Vec<FunctionId>>::default();
    for (id, function) in program.shaders() {
        by_stage[function.hw_stage.unwrap_or(HwStage::Ps)].push(id);
    }
    let (mut walker, mut found, mut undecided) = (Walker::new(&code), Vec::new(), 0);
    let mut taken = foldhash::HashSet::default();
    for ((address, stage), Unknown { mut paths, waves }) in unknown {
        if walker.spent > MAX_STEPS {
            let message = "the search for missing code in the shader dump reached its limit; make a \
                           dump with fewer shaders, or capture with RADV_DEBUG=noeso";
            problems.push(Problem::new(message));
            break;
        }
        paths.sort_by_key(|path| std::cmp::Reverse(path.1));
        let best = best_fits(&mut walker, &by_stage[stage], &paths);
        let name = |id: &FunctionId| program.function(*id).display_name();
        match &best[..] {
            [first, rest @ ..] if rest.iter().any(|other| name(other) != name(first)) => {
                undecided += 1
            }
            [first, rest @ ..] if taken.insert(address) => {
                let (position, is_ambiguous) = (program.position_in_dump(*first), !rest.is_empty());
                found.push(Recognized { address, position, is_ambiguous, waves });
            }
            _ => {}
        }
    }
    if undecided > 0 {
        problems.push(Problem::new(format!(
            "{undecided} of the shaders that the capture lacks fit several sources in the shader dump, \
             and stay without code; capture with RADV_DEBUG=noeso"
        )));
    }
    found
}

fn unknown_addresses<'a>(
    streams: &'a [TimedStream],
    program: &Program,
) -> BTreeMap<(GpuAddress, HwStage), Unknown<'a>> {
    let mut unknown = BTreeMap::<_, Unknown>::new();
    let waves = streams.iter().flat_map(|it| (0..it.waves.len()).map(move |index| (it, index)));
    for (number, (stream, index)) in waves.enumerate() {
        let wave = &stream.waves[index].wave;
        let lacks_code = matches!(wave.cause, Some(Cause::NoCode | Cause::VertexProlog));
        let Some(stage) = wave.stage.filter(|_| lacks_code && wave.shader.is_none()) else {
            continue;
        };
        if wave.verdict == Verdict::Lost {
            continue;
        }
        let tokens = WaveTokens::of(stream, index, None);
        let missing = || wave.mismatch.as_ref()?.missing_shader;
        // Where a pixel shader jumps is its epilog, and a vertex stage has a prolog or two halves.
        let jumps = if matches!(stage, HwStage::Ps | HwStage::Cs) { &[] } else { tokens.anchors };
        let entry = wave.entry.or_else(|| missing().filter(|_| jumps.is_empty()));
        let starts = jumps.iter().map(|jump| (jump.address, jump.record as usize));
        for (leg, (address, first)) in [(entry, 0)].into_iter().chain(starts).enumerate() {
            let Some(address) = address.filter(|&it| program.locate(it, None).is_none()) else {
                continue;
            };
            let end = tokens.anchors.get(leg).map(|jump| jump.record as usize);
            let place = unknown.entry((address, stage)).or_default();
            place.waves.push(number);
            // A wave that is cut off fits too many shaders.
            let kinds = tokens.kinds.get(first..end.unwrap_or(tokens.kinds.len()));
            let Some(kinds) = kinds.filter(|_| end.is_some() || tokens.ends) else { continue };
            let path = WaveTokens { kinds, anchors: &[], ends: end.is_none(), id: None, ..tokens };
            let is_same = |other: &WaveTokens| (other.kinds, other.ends) == (kinds, path.ends);
            match place.paths.iter().position(|known| is_same(&known.0)) {
                Some(known) => place.paths[known].1 += 1,
                None if place.paths.len() < MAX_PATHS => place.paths.push((path, 1)),
                None => {}
            }
        }
    }
    unknown
}

/// The shaders that fit the most waves, if that is enough of them. `paths` has the commonest first.
fn best_fits(
    walker: &mut Walker,
    shaders: &[FunctionId],
    paths: &[(WaveTokens, usize)],
) -> Vec<FunctionId> {
    let mut fits = |shader: FunctionId, tokens: WaveTokens| {
        let from = CodeOffset::start(shader);
        walker.spent += super::steps::OPENING as u64;
        !walker.fails_at_once(from, tokens) && {
            walker.reset(tokens.kinds.len());
            walker.walk(Leg { from, first: 0, tokens }).is_ok()
        }
    };
    let all: usize = paths.iter().map(|path| path.1).sum();
    let (mut best, mut most) = (Vec::new(), (MIN_PERCENT * all).div_ceil(100));
    for &shader in shaders {
        if !paths.iter().take(FIRST_PATHS).any(|path| fits(shader, path.0)) {
            continue;
        }
        let waves = paths.iter().filter(|path| fits(shader, path.0)).map(|path| path.1).sum();
        if waves > most {
            (best, most) = (Vec::new(), waves);
        }
        best.extend((waves == most).then_some(shader));
    }
    best
}
