//! GLSL and HLSL into SPIR-V.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use super::plan::{Build, Plan, as_argument, prerequisites};
use super::process::{self, Rejected};
use super::unit::{Language, STAGES, Unit};

const MISSING: &str = "glslang, which compiles GLSL and HLSL, is not on PATH; install the package \
    glslang-tools (glslang on Arch and Fedora), or name it with --compiler";

/// HLSL numbers its `b`, `t`, `s` and `u` registers apart, where Vulkan has one row of bindings.
const HLSL_ARGUMENTS: &str = "-D --hlsl-iomap --auto-map-bindings --auto-map-locations \
    --shift-texture-binding 128 --shift-sampler-binding 256 --shift-uav-binding 384 \
    --shift-image-binding 384 --shift-ssbo-binding 128";

/// Writes the module to `spirv`.
pub fn compile(plan: &Plan, unit: &Unit, spirv: &Path, build: &mut Build) -> Result<()> {
    let stage = STAGES.iter().find(|stage| Some(stage.1) == unit.stage).context("no stage")?.0;
    let depfile = spirv.with_extension("d");
    let mut command = Command::new(program(plan)?);
    command.args(["-V", "-g", "--target-env", "vulkan1.2", "-S", stage]);
    let entry = unit.entry.as_deref().unwrap_or("main");
    if unit.language == Language::Hlsl {
        command.args(HLSL_ARGUMENTS.split_whitespace()).args(["-e", entry]);
    }
    let source = as_argument(&unit.path);
    command.args(plan.preprocessor_arguments()).args(&plan.compiler_arguments);
    command.arg("--depfile").arg(&depfile).arg("-o").arg(spirv).arg(&source);
    let mut ended = process::run(&mut command, "glslang", plan)?;
    // It starts by naming the file. `--quiet` would hide the warnings along with that.
    let heading = [source.as_os_str().as_encoded_bytes(), b"\n"].concat();
    ended.output = ended.output.strip_prefix(&*heading).unwrap_or(&ended.output).to_vec();
    // For HLSL, some releases only warn of this, and make an empty shader.
    if ended.text().contains("Entry point not found") {
        let summary = format!("the source has no function {entry}; name its own with --entry");
        bail!(Rejected { diagnostics: ended.text(), summary });
    }
    build.diagnostics += &ended.accepted("glslang")?;
    build.files.extend(prerequisites(&depfile));
    Ok(())
}

fn program(plan: &Plan) -> Result<PathBuf> {
    let rank = |name: &str| ["glslangValidator", "glslang"].iter().position(|it| *it == name);
    plan.compiler.clone().or_else(|| process::find_program(rank)).context(MISSING)
}
