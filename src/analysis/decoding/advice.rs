//! What each cause of unresolved records means, and what to do about it.

use rgp_decoder::code::Program;
use rgp_decoder::trace::{Cause, Trace};

use super::driver::Driver;

/// In whole sentences. The advice on missing code depends on the driver, so it comes from
/// [`why_code_is_missing`].
pub fn advice(cause: Cause, why_code_is_missing: impl FnOnce() -> &'static str) -> String {
    if cause != Cause::NoCode {
        return for_any_driver(cause).into();
    }
    let (first, rest) = why_code_is_missing().split_at(1);
    format!("{}{rest}.", first.to_uppercase())
}

/// The cause and, after a semicolon, the remedy.
pub fn why_code_is_missing(driver: Driver, program: &Program, trace: &Trace) -> &'static str {
    match driver {
        Driver::Radv if were_pipelines_destroyed(program, trace) => {
            "RADV loses the code of a pipeline that is destroyed; keep the program's pipelines \
             alive until the capture is saved"
        }
        Driver::Radv => {
            "these are probably shader objects, which RADV does not record; capture with \
             RADV_DEBUG=noeso, or ZINK_DEBUG=noshobj for OpenGL on Zink"
        }
        Driver::Radeonsi => {
            "the driver records the shaders that it binds, so these waves may be another \
             program's; capture while nothing else uses the GPU"
        }
        Driver::Pal => {
            "the driver may leave out its own clears and copies, and code from before the Panel \
             connected; start Radeon Developer Panel before the program"
        }
        Driver::Rocprof => {
            "the kernel's code object is not beside the trace, or is damaged; copy the run's \
             *_code_object_id_*.out files into the folder of its .att files"
        }
        Driver::Other => {
            "the program may have loaded its code before tracing began; turn tracing on from its start"
        }
    }
}

/// Shader objects have no bind marker. So where the marker before a wave without code names a
/// pipeline that the capture lacks, it is that pipeline which is gone.
fn were_pipelines_destroyed(program: &Program, trace: &Trace) -> bool {
    let waves = trace.waves.iter().filter(|wave| wave.cause == Some(Cause::NoCode));
    let mut bound =
        waves.map(|wave| trace.events.get(wave.event? as usize)?.pipeline_hash).peekable();
    bound.peek().is_some()
        && bound.all(|hash| hash.is_some_and(|it| program.pipeline(it).is_empty()))
}

fn for_any_driver(cause: Cause) -> &'static str {
    match cause {
        Cause::VertexProlog => {
            "The driver's vertex-input prolog is not in the capture. Its timing is kept. To see it \
             on lines, capture a pipeline whose vertex input is static."
        }
        Cause::PixelEpilog => {
            "The driver's colour-export epilog is not in the capture. Its timing is kept. To see it \
             on lines, capture a fully linked pipeline with static blend state."
        }
        Cause::CopyShader => {
            "The copy shader after a legacy geometry shader is not in the capture. Its timing is \
             kept, and it is none of your code: there is nothing to change."
        }
        Cause::Mismatch => {
            "These tokens do not fit the recorded code. Try without --strict, if it was given. Else \
             the code may not be what ran, or this GPU emits other tokens: `rgp-tui unresolved FILE` \
             shows where they stop fitting, and its --evidence is safe to report."
        }
        Cause::UnknownEncoding => {
            "The walk reached an instruction that the disassembler does not know. Report its words, \
             which `rgp-tui disasm` shows."
        }
        Cause::UnknownToken => {
            "The wave has a token of a kind that no table knows, and no rule for it was learned. Name \
             its meaning in a --patch file, or report the output of `rgp-tui unresolved FILE --evidence`."
        }
        Cause::GivenUp => {
            "The decoder library lost its place in these waves, so none of their records is placed. \
             `rgp-tui verify` shows where; leave out --decoder-lib to use our own decoder."
        }
        Cause::SearchLimit => {
            "The trace does not name the shader, and the search of the recorded ones reached its \
             limit. Capture again with fewer pipelines loaded."
        }
        Cause::LostData => {
            "These waves were alive when trace data was lost, and stay out of the statistics. \
             Capture again with a larger buffer (RADV_THREAD_TRACE_BUFFER_SIZE) or less work."
        }
        Cause::ImpossibleTime => {
            "The times of these waves contradict those of their dispatch or of the capture, so they \
             stay out of the statistics. The file is damaged: copy it again, or capture again."
        }
        _ => "These records could not be placed. Report `rgp-tui unresolved FILE --evidence`.",
    }
}
