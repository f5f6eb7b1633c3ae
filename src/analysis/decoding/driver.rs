//! Which driver wrote a capture, and on how much of the GPU it timed instructions.

use std::collections::BTreeMap;
use std::fmt;

use rgp_decoder::Generation;
use rgp_decoder::code::{Family, Program};
use rgp_decoder::container::{ApiKind, Capture, Format};
use rgp_decoder::trace::Trace;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    /// Also under Zink and DXVK, of which a capture shows no sign.
    Radv,
    Radeonsi,
    /// AMD's own drivers, which Radeon Developer Panel controls.
    Pal,
    Rocprof,
    /// Such as tinygrad.
    Other,
}

impl Driver {
    /// No field names the driver, so this goes by the layout of its code objects and by its markers.
    pub fn of(capture: &Capture, program: &Program, trace: &Trace) -> Self {
        let family = program.objects().first().map(|object| object.family);
        let api = trace.api(capture).map(|api| api.kind);
        // A program that uses only shader objects leaves RADV no code to write.
        let lacks_all_code = family.is_none() && capture.format == Format::B00p;
        if capture.format == Format::Att {
            Self::Rocprof
        } else if family == Some(Family::Mesa)
            || lacks_all_code && matches!(api, Some(ApiKind::Vulkan | ApiKind::OpenGl))
        {
            if api == Some(ApiKind::OpenGl) { Self::Radeonsi } else { Self::Radv }
        } else if family == Some(Family::Pal) || capture.format == Format::Rdf {
            Self::Pal
        } else {
            Self::Other
        }
    }
}

/// The shader engines whose traced SIMD gave instruction tokens. It displays as, for example,
/// `one SIMD in 1 of 6 shader engines`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TimedEngines {
    pub timed: usize,
    /// Those whose traced SIMD had no wave, in a file that does not say which were timed.
    pub unknown: usize,
    pub all: usize,
    /// gfx9 times all four SIMDs of a compute unit.
    whole_unit: bool,
    /// `all` counts only those that were traced, as rocprofv3 does not say how many there are.
    is_of_traced: bool,
}

impl TimedEngines {
    pub fn of(capture: &Capture, trace: &Trace) -> Self {
        let mut engines = BTreeMap::<u32, Option<bool>>::new();
        for stream in &trace.streams {
            let stated = capture.streams.get(stream.payload).and_then(|it| it.instruction_timing);
            let seen = stream.has_instruction_tokens.then_some(true);
            let is_timed = seen.or(stated).or((stream.waves_on_traced_simd > 0).then_some(false));
            let engine = engines.entry(stream.shader_engine).or_default();
            *engine = is_timed.max(*engine);
        }
        let count = |wanted| engines.values().filter(|&&is_timed| is_timed == wanted).count();
        let described = capture.gpu.as_ref().and_then(|gpu| gpu.shader_engines).unwrap_or(0);
        Self {
            timed: count(Some(true)),
            unknown: count(None),
            all: engines.len().max(described as usize),
            whole_unit: trace.generation == Some(Generation::Gfx9),
            is_of_traced: capture.format == Format::Att,
        }
    }

    /// Whether some were timed, and others are known not to have been.
    pub fn leaves_some_out(&self) -> bool {
        self.timed > 0 && self.timed + self.unknown < self.all
    }
}

impl fmt::Display for TimedEngines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { timed, unknown, all, whole_unit, is_of_traced } = *self;
        let unit = if whole_unit { "one compute unit" } else { "one SIMD" };
        match (timed, unknown) {
            (0, 0) => write!(f, "no shader engine"),
            (0, _) => write!(f, "at most {unit} in each shader engine"),
            _ if is_of_traced && all == 1 => write!(f, "{unit} in the one traced shader engine"),
            _ if is_of_traced => write!(f, "{unit} in {timed} of {all} traced shader engines"),
            _ if all == 1 => write!(f, "{unit} in the only shader engine"),
            _ if timed == all => write!(f, "{unit} in each of {all} shader engines"),
            (_, 0) => write!(f, "{unit} in {timed} of {all} shader engines"),
            _ => write!(f, "{unit} in at least {timed} of {all} shader engines"),
        }
    }
}
