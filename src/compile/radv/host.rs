//! The child process. It reads the SPIR-V and loads the driver, either of which may crash.

use std::path::Path;

use anyhow::{Context, Result};

use super::protocol::{Message, Reply, Request, VARIABLE};
use super::vulkan::Vulkan;
use crate::compile::spirv::{Module, Pipeline, Stage};

/// Returns only if this process is not such a child.
pub fn serve_if_asked() {
    let Some(folder) = std::env::var_os(VARIABLE) else { return };
    let (folder, mut reply) = (Path::new(&folder), Reply::default());
    reply.failure = serve(folder, &mut reply).err().map(|error| format!("{error:#}"));
    let status = reply.write(folder).is_err().into();
    // The driver's destructors could hang.
    #[cfg(unix)]
    signal_hook::low_level::exit(status);
    #[cfg(not(unix))]
    std::process::exit(status)
}

fn serve(folder: &Path, reply: &mut Reply) -> Result<()> {
    let request = Request::read(folder)?;
    let mut stages = Vec::new();
    for it in &request.modules {
        let mut read = || {
            let module = Module::parse(&std::fs::read(folder.join(&it.file))?)?;
            reply.disassembly.extend(request.with_disassembly.then(|| module.disassemble()));
            Stage::all_of(module, &it.source, it.stage.as_deref(), it.entry.as_deref())
        };
        stages.extend(read().context(it.source.clone())?);
    }
    let pipeline = Pipeline::new(stages)?;
    (reply.has_read_spirv, reply.assumptions) = (true, pipeline.assumptions());
    reply.write(folder)?;

    let vulkan = Vulkan::load()?;
    let (ours, others): (Vec<_>, _) = (vulkan.radv_devices()?.into_iter()).partition(|device| {
        request.families.iter().any(|family| is_of_family(&device.name, family))
    });
    reply.other_devices = others.into_iter().map(|device| device.name).collect();
    let Some(device) = ours.first() else { return Ok(()) };
    reply.driver = device.driver.split(" (").next().map(Into::into);
    reply.write(folder)?;
    reply.executables = Some(vulkan.compile(device, &pipeline)?);
    Ok(())
}

/// RADV ends a device's name with its family, as in `AMD Radeon RX 6800 (RADV NAVI21)`.
fn is_of_family(device: &str, family: &str) -> bool {
    let named = device.rsplit_once("RADV ").and_then(|(_, rest)| rest.split([')', ' ']).next());
    named.is_some_and(|named| named.eq_ignore_ascii_case(family))
}

#[cfg(test)]
mod tests {
    use super::is_of_family;

    #[test]
    fn a_family_is_matched_whole() {
        assert!(is_of_family("AMD Custom GPU 0405 (RADV VANGOGH)", "vangogh"));
        assert!(is_of_family("AMD RADV NAVI21 (LLVM 15.0.6)", "navi21"));
        assert!(!is_of_family("AMD Radeon Vega 3 (RADV RAVEN2)", "raven"));
        assert!(!is_of_family("navi21", "navi21"));
    }
}
