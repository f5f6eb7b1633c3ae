//! The three ways to a device of RADV's, and a run of the child process by one of them.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail};
use rgp_decoder::Generation;

use super::protocol::{Executable, Message, Reply, VARIABLE};
use crate::compile::gpu::Gpu;
use crate::compile::plan::Plan;
use crate::compile::process::{self, Ended, Rejected, printable_lines};

const SHIM: &str = "libamdgpu_noop_drm_shim.so";
/// Lines of a driver that failed that are shown.
const LAST_LINES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// A GPU of this machine.
    Hardware,
    /// Mesa's no-op kernel driver, which answers as the real one did for a GPU of this family.
    Shim(&'static str),
    /// RADV's own null device, which Mesa 26 removed. It knows less about each GPU.
    Forced(&'static str),
}

/// A pipeline that the driver compiled.
#[derive(Clone)]
pub struct Outcome {
    /// What `RADV_DEBUG=shaders` printed.
    pub dump: Vec<u8>,
    pub executables: Vec<Executable>,
    pub driver: String,
    pub assumptions: String,
    /// Of each module of SPIR-V, if it was asked for.
    pub disassembly: Vec<String>,
}

impl Outcome {
    /// Whether the driver is this release of Mesa, or a later one.
    pub fn is_at_least(&self, release: [u32; 2]) -> bool {
        let numbers = self.driver.split([' ', '.']).filter_map(|word| word.parse::<u32>().ok());
        numbers.take(2).ge(release)
    }
}

/// Why a route gave no device of the right family.
#[derive(Default)]
pub struct Missed {
    other_devices: Vec<String>,
    lacks_shim: bool,
    /// The driver knew of the route, but not of the family.
    is_unknown_family: bool,
    crash: Option<Rejected>,
}

impl Route {
    /// The most faithful comes first.
    fn all(gpu: Gpu) -> impl Iterator<Item = Self> {
        let families = gpu.families.iter().copied();
        // The null device takes gfx11.5 for gfx11, and would make that generation's code.
        let forced =
            families.clone().filter(move |_| gpu.target.generation() != Generation::Gfx11_5);
        [Self::Hardware].into_iter().chain(families.map(Self::Shim)).chain(forced.map(Self::Forced))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Hardware => "this machine's GPU",
            Self::Shim(_) => "Mesa's no-op kernel driver",
            Self::Forced(_) => "its null device",
        }
    }

    /// Compiles the request in `folder` by the first route that leads to `gpu`.
    pub fn find(plan: &Plan, gpu: Gpu, folder: &Path) -> Result<(Self, Outcome)> {
        let mut misses: Vec<Missed> = Vec::new();
        for route in Self::all(gpu) {
            if matches!(route, Self::Shim(_)) && misses.iter().any(|missed| missed.lacks_shim) {
                continue;
            }
            match route.run(plan, folder, "shaders")? {
                Ok(outcome) => return Ok((route, outcome)),
                Err(missed) => misses.push(missed),
            }
        }
        Err(why_no_device(gpu, misses))
    }

    /// `debug` is added to `RADV_DEBUG`.
    pub fn run(self, plan: &Plan, folder: &Path, debug: &str) -> Result<Result<Outcome, Missed>> {
        Reply::default().write(folder)?;
        let ended = process::run(&mut self.command(folder, debug)?, "RADV", plan)?;
        let reply = Reply::read(folder).unwrap_or_default();
        let says = |words: &str| String::from_utf8_lossy(&ended.output).contains(words);
        match reply {
            Reply { failure: Some(summary), has_read_spirv, .. } => {
                let diagnostics = if has_read_spirv { last_lines(&ended) } else { String::new() };
                bail!(Rejected { diagnostics, summary })
            }
            // The shim ends a process before it starts, if it does not know the family.
            Reply { has_read_spirv: false, .. } if self == Self::Hardware => bail!(
                "the SPIR-V could not be read ({}); `spirv-val` tells whether it is valid",
                ended.status
            ),
            Reply { driver: Some(driver), executables: Some(executables), .. } => {
                let Reply { assumptions, disassembly, .. } = reply;
                Ok(Ok(Outcome {
                    dump: ended.output,
                    executables,
                    driver,
                    assumptions,
                    disassembly,
                }))
            }
            Reply { driver: Some(driver), .. } => bail!(crash(
                &ended,
                &format!(
                    "while it compiled; the shader may be invalid, which `spirv-val` tells, or use \
                     something that {driver} or this GPU lacks"
                )
            )),
            Reply { other_devices, .. } => {
                let is_unknown_family = says("Unknown family") || says("Failed to find amdgpu GPU");
                Ok(Err(Missed {
                    other_devices: if self == Self::Hardware { other_devices } else { Vec::new() },
                    lacks_shim: says(&format!("'{SHIM}' from LD_PRELOAD")),
                    is_unknown_family,
                    crash: (!ended.status.success() && !is_unknown_family)
                        .then(|| crash(&ended, "as it started; try another release of Mesa")),
                }))
            }
        }
    }

    fn command(self, folder: &Path, debug: &str) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command.env(VARIABLE, folder).env("RADV_DEBUG", added_to("RADV_DEBUG", ",", debug));
        // A cached shader is not compiled, and so not printed.
        command.env("MESA_SHADER_CACHE_DISABLE", "true");
        command.env("VK_LOADER_DRIVERS_SELECT", "*radeon*").env("VK_LOADER_LAYERS_DISABLE", "*");
        for variable in ["RADV_FORCE_FAMILY", "AMDGPU_GPU_ID", "MESA_VK_TRACE", "RADV_THREAD_TRACE"]
        {
            command.env_remove(variable);
        }
        match self {
            Self::Hardware => &mut command,
            Self::Shim(family) => command
                .env("LD_PRELOAD", added_to("LD_PRELOAD", ":", SHIM))
                .env("AMDGPU_GPU_ID", family),
            Self::Forced(family) => command.env("RADV_FORCE_FAMILY", family),
        };
        Ok(command)
    }
}

/// The user's own value of a list stays, since their game would run with it too.
fn added_to(variable: &str, separator: &str, item: &str) -> OsString {
    let own = std::env::var_os(variable).filter(|own| !own.is_empty());
    own.into_iter().flat_map(|own| [own, separator.into()]).chain([item.into()]).collect()
}

fn last_lines(ended: &Ended) -> String {
    let lines = Vec::from_iter(ended.output.split_inclusive(|&byte| byte == b'\n'));
    printable_lines(&lines[lines.len().saturating_sub(LAST_LINES)..].concat())
}

fn crash(ended: &Ended, when: &str) -> Rejected {
    Rejected {
        diagnostics: last_lines(ended),
        summary: format!("RADV crashed ({}) {when}", ended.status),
    }
}

fn why_no_device(gpu: Gpu, misses: Vec<Missed>) -> anyhow::Error {
    let lacks_shim = misses.iter().any(|missed| missed.lacks_shim);
    let is_unknown = misses.iter().any(|missed| missed.is_unknown_family);
    let present = Vec::from_iter(misses.iter().flat_map(|missed| missed.other_devices.clone()));
    if let Some(crash) = misses.into_iter().find_map(|missed| missed.crash) {
        return crash.into();
    }
    let present = match &present[..] {
        [] => String::new(),
        names => format!(" (this machine has {})", names.join(" and ")),
    };
    let shim =
        "Mesa's no-op kernel driver (the package mesa-drm-shim, or its library in LD_PRELOAD)";
    let step = match (is_unknown, lacks_shim) {
        (true, true) => format!("this Mesa does not know it; install a newer one, with {shim}"),
        (true, false) => {
            "this Mesa cannot stand in for it; choose a related GPU, or install a newer Mesa".into()
        }
        (false, true) => format!("that takes RADV (the package mesa-vulkan-drivers) with {shim}"),
        (false, false) => {
            "install RADV (the package mesa-vulkan-drivers, or vulkan-radeon on Arch)".into()
        }
    };
    anyhow::anyhow!("RADV offers no {gpu}{present}: {step}")
}
