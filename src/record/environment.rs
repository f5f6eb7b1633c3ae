//! The variables that turn tracing on in RADV and radeonsi. They are in Mesa's `docs/envvars.rst`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::plan::{Mode, Plan};
use crate::exit::{self, wrong_call};

const PER_SUBMIT: &str = "MESA_VK_TRACE_PER_SUBMIT";
/// Of RADV, of RADV before Mesa 23.2, and of radeonsi, which has one variable for both uses.
const TRIGGERS: [&str; 3] =
    ["MESA_VK_TRACE_TRIGGER", "RADV_THREAD_TRACE_TRIGGER", "AMD_THREAD_TRACE_TRIGGER"];
const FRAMES: [&str; 3] = ["MESA_VK_TRACE_FRAME", "RADV_THREAD_TRACE", TRIGGERS[2]];

pub type Variables = Vec<(&'static str, OsString)>;

/// The trigger file that the user has already told a driver of.
pub fn inherited_trigger(inherited: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    let is_frame =
        |value: &OsString| value.as_encoded_bytes().first().is_some_and(u8::is_ascii_digit);
    let [radv, old_radv, radeonsi] = TRIGGERS.map(inherited);
    radv.or(old_radv).or(radeonsi.filter(|value| !is_frame(value))).map(PathBuf::from)
}

/// What to set on top of the `inherited` variables. A list that the user set is added to, and any
/// other value stands, unless a flag says otherwise.
pub fn variables(
    plan: &Plan,
    trigger: &Path,
    inherited: impl Fn(&str) -> Option<OsString>,
) -> Result<Variables> {
    let is_off = |value: &OsString| {
        ["0", "n", "no", "f", "false"].iter().any(|off| value.eq_ignore_ascii_case(off))
    };
    if plan.mode != Mode::PerSubmit && inherited(PER_SUBMIT).is_some_and(|value| !is_off(&value)) {
        return Err(wrong_call(format!(
            "{PER_SUBMIT} is set, so RADV would save every submission; unset it, or give --per-submit"
        )));
    }
    let with_items = |name: &'static str, items: &[&str]| {
        let list = inherited(name);
        let text = list.as_deref().unwrap_or_default().to_string_lossy().into_owned();
        let new = items.iter().filter(|&&item| text.split([',', ' ']).all(|it| it != item));
        (name, Vec::from_iter(list.into_iter().chain(new.map(OsString::from))).join(",".as_ref()))
    };
    let with_item = |name, item: &str| with_items(name, &[item]);
    let unless_set = |name: &'static str, value: OsString| (name, inherited(name).unwrap_or(value));
    let by_flag = |name: &'static str, value: String| {
        if inherited(name).is_some_and(|old| old != *value) {
            exit::warn(format_args!("{name} is set, but the command line makes it {value}"));
        }
        (name, value.into())
    };

    // DXVK takes one mode, not a list.
    let mut variables =
        vec![with_item("MESA_VK_TRACE", "rgp"), unless_set("DXVK_DEBUG", "markers".into())];
    match plan.mode {
        Mode::OnDemand => variables.extend(TRIGGERS.map(|name| unless_set(name, trigger.into()))),
        Mode::Frame(frame) => variables.extend(FRAMES.map(|name| by_flag(name, frame.to_string()))),
        Mode::PerSubmit => variables.push(by_flag(PER_SUBMIT, "1".into())),
    }
    // radeonsi cannot save every submission. It would save its tenth frame.
    if plan.mode != Mode::PerSubmit {
        variables.push(with_item("AMD_DEBUG", "sqtt"));
    }
    let mut radv_debug = Vec::new();
    if plan.without_shader_objects {
        radv_debug.push("noeso");
        variables.push(with_item("ZINK_DEBUG", "noshobj"));
    }
    if plan.dumps_shaders {
        // A shader from a cache is not compiled, and so not printed. `nocache` covers the program's
        // own pipeline caches too.
        radv_debug.extend(["nirdebuginfo", "shaders", "nocache"]);
        variables.push(by_flag("MESA_SHADER_CACHE_DISABLE", "true".into()));
    }
    variables.extend((!radv_debug.is_empty()).then(|| with_items("RADV_DEBUG", &radv_debug)));
    Ok(variables)
}
