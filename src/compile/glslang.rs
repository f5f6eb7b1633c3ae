//! GLSL and HLSL into SPIR-V.

use std::ffi::OsString;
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
    let named = as_argument(&unit.path);
    let copy = without_byte_order_mark(&unit.path, spirv)?;
    let source = copy.as_deref().unwrap_or(named.as_ref());
    if let Some(folder) = copy.as_ref().and(Path::new(".").join(&named).parent()) {
        command.arg(OsString::from_iter(["-I".as_ref(), folder.as_os_str()]));
    }
    command.args(plan.preprocessor_arguments()).args(&plan.compiler_arguments);
    command.arg("--depfile").arg(&depfile).arg("-o").arg(spirv).arg(source);
    let mut ended = process::run(&mut command, "glslang", plan)?;
    // It starts by naming the file. `--quiet` would hide the warnings along with that.
    let heading = [source.as_os_str().as_encoded_bytes(), b"\n"].concat();
    ended.output = ended.output.strip_prefix(&*heading).unwrap_or(&ended.output).to_vec();
    let names = [source, named.as_ref()].map(Path::to_string_lossy);
    ended.output = String::from_utf8_lossy(&ended.output).replace(&*names[0], &names[1]).into();
    // For HLSL, some releases only warn of this, and make an empty shader.
    if ended.text().contains("Entry point not found") {
        let summary = format!("the source has no function {entry}; name its own with --entry");
        bail!(Rejected { diagnostics: ended.text(), summary });
    }
    build.diagnostics += &ended.accepted("glslang")?;
    let files = prerequisites(&depfile).into_iter();
    build.files.extend(files.filter(|file| Some(file) != copy.as_ref()));
    if copy.is_some() {
        std::fs::write(spirv, rename_file(&std::fs::read(spirv)?, &names[0], &names[1]))?;
    }
    Ok(())
}

/// A copy beside `spirv`, if the source starts with the mark. Editors on Windows write one, and
/// glslang takes it for code.
fn without_byte_order_mark(source: &Path, spirv: &Path) -> Result<Option<PathBuf>> {
    let (bytes, copy) = (std::fs::read(source)?, spirv.with_extension("source"));
    let Some(text) = bytes.strip_prefix("\u{feff}".as_bytes()) else { return Ok(None) };
    std::fs::write(&copy, text)?;
    Ok(Some(copy))
}

/// Replaces the `OpString` that a module's lines name their file by.
fn rename_file(module: &[u8], from: &str, to: &str) -> Vec<u8> {
    const HEADER_BYTES: usize = 20;
    let string = |id: &[u8], text: &str| {
        let words = 3 + text.len() / 4;
        let first = (words as u32) << 16 | rspirv::spirv::Op::String as u32;
        let mut bytes = [&first.to_ne_bytes(), id, text.as_bytes()].concat();
        bytes.resize(4 * words, 0);
        bytes
    };
    let renamed = (HEADER_BYTES..module.len()).step_by(4).find_map(|start| {
        let id = module.get(start + 4..start + 8)?;
        let rest = module[start..].strip_prefix(&*string(id, from))?;
        Some([&module[..start], &string(id, to), rest].concat())
    });
    renamed.unwrap_or_else(|| module.to_vec())
}

fn program(plan: &Plan) -> Result<PathBuf> {
    let rank = |name: &str| ["glslangValidator", "glslang"].iter().position(|it| *it == name);
    plan.compiler.clone().or_else(|| process::find_program(rank)).context(MISSING)
}
