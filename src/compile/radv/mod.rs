//! SPIR-V into a code object, by the user's RADV.
//!
//! The driver runs in a child process, so that its crash or its hang is only an error. Vulkan gives
//! the resources of each shader, and the machine code comes from the driver's own dump.

mod debug_info;
mod elf;
mod host;
mod protocol;
mod route;
mod shader;
mod state;
mod vulkan;

use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;

use anyhow::{Context, Result, ensure};
use rgp_decoder::code::Program;

pub use host::serve_if_asked;

use super::glslang;
use super::gpu::Gpu;
use super::plan::{Build, Plan};
use super::process::printable_lines;
use super::unit::Language;
use crate::paths::display_path;
use protocol::{Message, Module, Request};
use route::{Outcome, Route};
use shader::Shader;

pub fn compile(plan: &Plan, gpu: Gpu, folder: &Path, build: &mut Build) -> Result<()> {
    ensure!(
        !gpu.families.is_empty(),
        "RADV does not support {gpu}, so only OpenCL, HIP, LLVM IR and assembly compile for it"
    );
    let request = Request {
        modules: write_modules(plan, folder, build)?,
        families: gpu.families.iter().map(|&family| family.into()).collect(),
        with_disassembly: plan.with_intermediate_code,
    };
    request.write(folder)?;
    let (route, plain) = Route::find(plan, gpu, folder)?;
    build.compiler = format!("RADV of {}, on {}", plain.driver, route.name());
    build.notes.push(format!("the pipeline has {}", plain.assumptions));
    for (module, text) in request.modules.iter().zip(&plain.disassembly) {
        let title = format!("SPIR-V of {}", module.source);
        build.intermediate_code.push((title, printable_lines(text.as_bytes())));
    }

    let mut shaders = Shader::all(&plain, gpu)?;
    match with_lines(plan, route, &plain, gpu, folder) {
        Ok(lined) => (shaders, build.elf) = lined,
        Err(why) if plan.is_cancelled.load(SeqCst) => return Err(why),
        Err(why) => {
            build.notes.push(format!("no instruction has a source line: {why:#}"));
            build.elf = elf::write(gpu, &shaders, &plain.dump)?;
        }
    }
    for shader in shaders.iter().filter(|_| plan.with_intermediate_code) {
        let forms = [("NIR", shader.dumped.nir()), ("ACO IR", shader.dumped.aco_ir())];
        let titled = |(form, text)| (format!("{form} of {}", shader.executable.name), text);
        build.intermediate_code.extend(forms.map(titled));
    }
    Ok(())
}

/// Puts each unit's SPIR-V into `folder`.
fn write_modules(plan: &Plan, folder: &Path, build: &mut Build) -> Result<Vec<Module>> {
    let mut modules = Vec::new();
    for (index, unit) in plan.units.iter().enumerate() {
        let (file, source) = (format!("{index}.spv"), display_path(&unit.path));
        if unit.language == Language::Spirv {
            let bytes =
                std::fs::read(&unit.path).with_context(|| format!("cannot read {source}"))?;
            std::fs::write(folder.join(&file), bytes)?;
        } else {
            glslang::compile(plan, unit, &folder.join(&file), build)?;
        }
        let stage = unit.stage.map(|stage| stage.name().into());
        modules.push(Module { file, source, stage, entry: unit.entry.clone() });
    }
    Ok(modules)
}

/// Compiles once more, for the source lines. Returns the shaders of `plain`, and their code object.
fn with_lines(
    plan: &Plan,
    route: Route,
    plain: &Outcome,
    gpu: Gpu,
    folder: &Path,
) -> Result<(Vec<Shader>, Vec<u8>)> {
    ensure!(plain.is_at_least([25, 1]), "that takes a Mesa newer than 25.0");
    let annotated = route.run(plan, folder, "nirdebuginfo,shaders")?.ok().context("RADV failed")?;
    let [plain_text, annotated] = [plain, &annotated].map(|it| String::from_utf8_lossy(&it.dump));
    let dump = debug_info::transfer(&plain_text, &annotated)
        .context("this Mesa compiles the shader differently when it records them")?;
    let lined = Outcome { dump: dump.into(), ..plain.clone() };
    let shaders = Shader::all(&lined, gpu)?;
    let elf = elf::write(gpu, &shaders, &lined.dump)?;
    let program = Program::from_elf(elf.clone().into())?;
    ensure!(
        program.iter().any(|(id, _)| program.has_source(id)),
        "RADV found none; SPIR-V has them if it is made with `glslang -g`"
    );
    Ok((shaders, elf))
}
