//! Why there is no instruction timing, and what to change to get some.

use rgp_decoder::code::FunctionId;
use rgp_decoder::container::Capture;

use super::Session;
use crate::analysis::shaders::ShaderKey;

const BARE_ELF: &str = "this is a code object with no trace; capture a run of it to get timing";
const OTHER_RDF: &str = "this is another kind of RDF file, such as a crash dump, with code but no \
    thread trace; open the .rgp file of a profile to get timing";
const NO_TRACE: &str = "the capture holds no thread trace: its trigger missed the work, or the \
    file is cut short; capture again";
const UNREADABLE: &str = "the thread trace is damaged or cut short before its first timed wave; \
    copy the file again, or capture again";
const TIMING_OFF: &str = "instruction timing was off; capture again with \
    RADV_THREAD_TRACE_INSTRUCTION_TIMING=true (RADV), AMD_THREAD_TRACE_INSTRUCTION_TIMING=true \
    (radeonsi) or instruction tracing enabled in Radeon Developer Panel";
const NO_WAVE: &str = "no wave ran on the traced SIMD, of which each shader engine has one; \
    capture a larger draw or dispatch, or repeat it";
const NO_WORK: &str = "no wave ran on the traced SIMD or on any other; capture a frame or a \
    submission that draws or dispatches";
const NO_CODE: &str = "the code was not recorded, so the timing cannot be put on instructions; \
    turn tracing on before the program creates its pipelines";
const NOT_LAUNCHED: &str = "this shader is loaded, but was not launched during the capture; \
    capture a frame or a submission that uses it";
const NOT_CALLED: &str = "no traced wave called this function; capture more of the work that does";
const NO_WHOLE_WAVE: &str = "every traced wave is cut off, lost data or does not fit the code, so \
    none enters the figures; `rgp-tui unresolved` says which, and a larger trace buffer helps with \
    the first two";

impl Session {
    /// The cause and what to change, for the whole capture or for one function. `None` if it has timing.
    pub fn why_no_timing(&self, shader: Option<FunctionId>) -> Option<String> {
        let Some(capture) = &self.capture else { return Some(BARE_ELF.into()) };
        let reason = match shader {
            _ if self.trace.waves.is_empty() => return Some(self.why_no_waves(capture)),
            Some(shader) => self.why_untimed(shader)?,
            None if self.trace.waves.iter().all(|wave| wave.shader.is_none()) => NO_CODE,
            None if self.trace.waves.iter().any(|wave| wave.verdict.enters_statistics()) => {
                return None;
            }
            None => NO_WHOLE_WAVE,
        };
        Some(reason.into())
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
        let reason = if capture.streams.is_empty() {
            NO_TRACE
        } else if stated_off {
            TIMING_OFF
        } else if damaged || streams.iter().any(|stream| stream.has_instruction_tokens) {
            UNREADABLE
        } else if streams.iter().any(|stream| stream.waves_on_traced_simd > 0) {
            TIMING_OFF
        } else if streams.iter().all(|stream| stream.launches().len() == 0) {
            NO_WORK
        } else {
            NO_WAVE
        };
        reason.into()
    }

    fn why_untimed(&self, function: FunctionId) -> Option<&'static str> {
        let breakdown = self.breakdown();
        let shader = breakdown.shaders.get(&ShaderKey::Code(function));
        let runs = || shader.into_iter().chain(breakdown.called.get(&function));
        if runs().any(|totals| totals.waves_counted > 0) {
            return None;
        }
        let stage = self.program.function(function).hw_stage;
        Some(match stage.map(|stage| self.trace.waves_launched(function, stage)) {
            _ if runs().next().is_some() => NO_WHOLE_WAVE,
            None => NOT_CALLED,
            Some(Some(0)) => NOT_LAUNCHED,
            Some(_) => NO_WAVE,
        })
    }
}
