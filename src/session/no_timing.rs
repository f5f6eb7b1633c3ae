//! Why instruction timing is missing or has no lines, and what to change to get it.

use rgp_decoder::code::FunctionId;
use rgp_decoder::container::{Capture, Format};
use rgp_decoder::trace::{Cause, Stream};

use super::Session;
use crate::analysis::decoding::advice;
use crate::analysis::decoding::driver::{Driver, TimedEngines};
use crate::analysis::waves::shaders::ShaderKey;

const BARE_ELF: &str = "this is a code object with no trace; capture a run of it to get timing";
const UNSUPPORTED_ELF: &str = "the GPU is not supported: only code for gfx9 to gfx12, up to gfx1201, \
    can be decoded; use llvm-objdump -d";
const OTHER_RDF: &str = "this is another kind of RDF file, such as a crash dump, with code but no \
    thread trace; open the .rgp file of a profile to get timing";
const NO_TRACE: &str = "the capture holds no thread trace: its trigger missed the work, or the \
    file is cut short; capture again";
const UNREADABLE: &str = "the thread trace is damaged or cut short before its first timed wave; \
    copy the file again, or capture again";
const TIMING_OFF: &str = "instruction timing was off; capture again with \
    RADV_THREAD_TRACE_INSTRUCTION_TIMING=true (RADV), AMD_THREAD_TRACE_INSTRUCTION_TIMING=true \
    (radeonsi) or instruction tracing enabled in Radeon Developer Panel";
const NO_WORK: &str = "no wave ran on the traced SIMD or on any other; capture a frame or a \
    submission that draws or dispatches";
const NO_CODE: &str = "the code was not recorded, so the timing cannot be put on instructions";
const NOT_LAUNCHED: &str = "this shader is loaded, but was not launched during the capture; \
    capture a frame or a submission that uses it";
const NOT_CALLED: &str = "no traced wave called this function; capture more of the work that does";
const NO_WHOLE_WAVE: &str = "every traced wave is cut off, lost data or does not fit the code, so \
    none enters the figures; `rgp-tui unresolved` says which, and a larger trace buffer helps with \
    the first two";
const ROCPROF_NO_WAVE: &str = "no wave ran on the traced compute unit, which a small kernel can \
    miss; launch more workgroups, or record with another --att-target-cu or a wider \
    --att-shader-engine-mask";
const ROCPROF_NO_TOKENS: &str = "waves ran on the traced compute unit, but gave no instruction \
    tokens; record without --att-simd-select";
const ROCPROF_NOT_LAUNCHED: &str = "this kernel is loaded, but no launch of it was traced; name it \
    in rocprofv3's --kernel-include-regex";

impl Session {
    /// The cause and what to change, for the whole capture or for one function. `None` if it has timing.
    pub fn why_no_timing(&self, shader: Option<FunctionId>) -> Option<String> {
        let Some(capture) = &self.capture else {
            return Some(if self.is_unsupported_elf() { UNSUPPORTED_ELF } else { BARE_ELF }.into());
        };
        let reason = match shader {
            _ if self.trace.waves.is_empty() => return Some(self.why_no_waves(capture)),
            Some(shader) => return self.why_untimed(shader),
            None if self.trace.waves.iter().all(|wave| wave.shader.is_none()) => {
                return Some(format!("{NO_CODE}: {}", self.why_code_is_missing()));
            }
            None if self.trace.waves.iter().any(|wave| wave.verdict.enters_statistics()) => {
                return None;
            }
            None => NO_WHOLE_WAVE,
        };
        Some(reason.into())
    }

    /// What a cause of unresolved records means in this capture, and what to do about it.
    pub fn advice(&self, cause: Cause) -> String {
        let advice = advice::advice(cause, || self.why_code_is_missing());
        match self.driver() {
            Driver::Rocprof => advice.replace("RADV_THREAD_TRACE_BUFFER_SIZE", "--att-buffer-size"),
            _ => advice,
        }
    }

    /// Why this capture's driver leaves code out, and what to do about it.
    pub fn why_code_is_missing(&self) -> &'static str {
        if self.is_unsupported_elf() {
            return UNSUPPORTED_ELF;
        }
        let find = || advice::why_code_is_missing(self.driver(), &self.program, &self.trace);
        self.why_code_is_missing.get_or_init(find)
    }

    pub fn timed_engines(&self) -> TimedEngines {
        self.capture.as_ref().map(|it| TimedEngines::of(it, &self.trace)).unwrap_or_default()
    }

    /// The setting that has all shader engines timed, if this capture left some out.
    pub fn setting_to_time_all_engines(&self) -> Option<&'static str> {
        let capture = self.capture.as_ref().filter(|_| self.timed_engines().leaves_some_out())?;
        match (capture.format, self.driver()) {
            (Format::Rdf, _) | (_, Driver::Pal) => {
                Some("RDP_INST_TRACE_SE_MASK=all in Radeon Developer Panel's environment")
            }
            (_, Driver::Radv) => Some("RADV_THREAD_TRACE_INSTRUCTION_TIMING_SE_MASK unset"),
            _ => None,
        }
    }

    /// Any other bare ELF with no function is refused.
    fn is_unsupported_elf(&self) -> bool {
        self.capture.is_none()
            && self.program.target().is_none()
            && !self.program.problems().is_empty()
    }

    fn driver(&self) -> Driver {
        let of = |capture| Driver::of(capture, &self.program, &self.trace);
        self.capture.as_ref().map_or(Driver::Other, of)
    }

    fn no_wave(&self) -> String {
        if self.driver() == Driver::Rocprof {
            return ROCPROF_NO_WAVE.into();
        }
        let engines = self.timed_engines();
        let more = self.setting_to_time_all_engines().map(|it| format!(", or capture with {it}"));
        format!(
            "no wave ran on the traced SIMD: this capture timed {engines}; \
             capture a larger draw or dispatch, or repeat it{}",
            more.unwrap_or_default()
        )
    }

    fn why_no_waves(&self, capture: &Capture) -> String {
        if capture.is_other_rdf() {
            return OTHER_RDF.into();
        }
        let unsupported = capture.gpu.as_ref().filter(|gpu| gpu.generation.is_none());
        if let Some(gpu) = unsupported {
            return format!(
                "the GPU is not supported: {} is {}, and only gfx9 to gfx12 can be decoded; \
                 capture on one of those, or use Radeon GPU Profiler",
                gpu.name, gpu.generation_name
            );
        }
        let streams = &self.trace.streams;
        let stated_off = capture.streams.iter().all(|s| s.instruction_timing == Some(false));
        let damaged =
            !self.trace.problems.is_empty() || capture.streams.iter().any(|s| s.cut_short);
        // Radeon Developer Panel times one engine. Waves on the others say nothing of that setting.
        let shows_timing_off = |stream: &Stream| {
            let stated = capture.streams.get(stream.payload).and_then(|it| it.instruction_timing);
            stream.waves_on_traced_simd > 0 && stated != Some(false)
        };
        let is_rocprof = self.driver() == Driver::Rocprof;
        let reason = if capture.streams.is_empty() {
            NO_TRACE
        } else if stated_off {
            TIMING_OFF
        } else if damaged || streams.iter().any(|stream| stream.has_instruction_tokens) {
            UNREADABLE
        } else if streams.iter().any(shows_timing_off) {
            if is_rocprof { ROCPROF_NO_TOKENS } else { TIMING_OFF }
        } else if !is_rocprof && streams.iter().all(|stream| stream.launches().len() == 0) {
            NO_WORK
        } else {
            return self.no_wave();
        };
        reason.into()
    }

    fn why_untimed(&self, function: FunctionId) -> Option<String> {
        let breakdown = self.breakdown();
        let shader = breakdown.shaders.get(&ShaderKey::Code(function));
        let runs = || shader.into_iter().chain(breakdown.called.get(&function));
        if runs().any(|totals| totals.waves_counted > 0) {
            return None;
        }
        let stage = self.program.function(function).hw_stage;
        Some(match stage.map(|stage| self.trace.waves_launched(function, stage)) {
            _ if runs().next().is_some() => NO_WHOLE_WAVE.into(),
            None => NOT_CALLED.into(),
            Some(Some(0)) if self.driver() == Driver::Rocprof => ROCPROF_NOT_LAUNCHED.into(),
            Some(Some(0)) => NOT_LAUNCHED.into(),
            Some(_) => self.no_wave(),
        })
    }
}
