//! What went wrong with a recording, and what to do about it.

use std::process::ExitStatus;

use rgp_decoder::trace::Cause;

use super::log::Signs;
use super::plan::{Mode, Plan};
use crate::session::Session;

pub const CLOCK_STATE: &str = "the driver refused to capture, because the GPU's clock state is not \
    one for profiling; as root, write profile_peak to \
    /sys/class/drm/card0/device/power_dpm_force_performance_level (with your card's number), and \
    auto there afterwards";
pub const LARGER_BUFFER: &str = "raise RADV_THREAD_TRACE_BUFFER_SIZE, which is in bytes";

/// `status` is `None` unless the program has ended by itself.
pub fn why_no_capture(plan: &Plan, signs: &Signs, status: Option<ExitStatus>) -> String {
    let name = plan.name();
    let failure = status.filter(|status| !status.success());
    if signs.cancelled > 0 {
        return CLOCK_STATE.into();
    } else if signs.is_gpu_unsupported {
        return "this Mesa cannot trace this GPU; gfx11 takes Mesa 23.1, gfx11.5 takes 24.2 and \
                gfx12 takes 25.1"
            .into();
    } else if let Some(status) = failure {
        let advice = match signs.failed_to_set_clocks {
            true => "the driver could not set the clock state, so close any other profiler",
            false => "see whether it runs without rgp-tui",
        };
        return format!("{} before a capture was saved; {advice}", ending(plan, status));
    } else if !signs.is_tracing {
        return format!(
            "neither RADV nor radeonsi has started tracing in {name}, so it uses another driver, \
             or has not used the GPU; choose RADV with VK_LOADER_DRIVERS_SELECT='*radeon*'. If a \
             launcher such as Steam starts the real program, or its output is hidden, attach with \
             `rgp-tui /tmp --trigger FILE`"
        );
    }
    let no_window = "a program that never presents needs --per-submit";
    match (plan.mode, status) {
        _ if signs.overflows > 0 => format!("the trace did not fit its buffer; {LARGER_BUFFER}"),
        (Mode::PerSubmit, None) => format!("{name} has made no submission with traced waves yet"),
        (Mode::PerSubmit, Some(_)) => format!(
            "the driver has saved no submission of {name}; --per-submit needs RADV from Mesa 25.0, \
             so for older ones and for OpenGL use --frame N"
        ),
        (Mode::Frame(frame), Some(_)) => format!(
            "{name} ended and never presented the end of frame {frame}; give a lower --frame, or \
             --per-submit if it has no window"
        ),
        (Mode::Frame(frame), None) => {
            format!("{name} has not yet presented the end of frame {frame}; {no_window}")
        }
        (Mode::OnDemand, Some(_)) => format!(
            "{name} ended before a frame was captured; a short run needs --frame N, and {no_window}"
        ),
        (Mode::OnDemand, None) => format!(
            "{name} has not presented a frame to capture; its window may be hidden, and {no_window}"
        ),
    }
}

/// Such as `game failed with exit status 2`.
pub fn ending(plan: &Plan, status: ExitStatus) -> String {
    let name = plan.name();
    match status.code() {
        Some(0) => format!("{name} has ended"),
        Some(code) => format!("{name} failed with exit status {code}"),
        None => format!("{name} crashed or was killed, by {}", status.to_string().replace(':', "")),
    }
}

/// Suggests our flag wherever the capture's own advice names the variable that the flag sets.
pub fn advice(plan: &Plan, session: &Session) -> Option<&'static str> {
    let lacks_code = session.trace.waves.iter().any(|wave| wave.cause == Some(Cause::NoCode));
    let is_worth_trying = !plan.without_shader_objects
        && lacks_code
        && session.why_code_is_missing().contains("RADV_DEBUG=noeso");
    is_worth_trying.then_some(
        "code is missing, probably that of shader objects; record again with --no-shader-objects",
    )
}
