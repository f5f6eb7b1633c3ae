//! OpenCL, HIP, LLVM IR and assembly into a code object.

mod ir;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use super::gpu::Gpu;
use super::plan::{Build, Plan, as_argument, prerequisites};
use super::process::{self, Rejected};
use super::unit::{Language, Unit};

const MISSING: &str = "clang, which compiles OpenCL, HIP, LLVM IR and assembly, is not on PATH; \
    install the packages clang and lld (or clang-22 and lld-22), or name it with --compiler";
const HSA: &str = "amdgcn-amd-amdhsa";
const OPENCL_BUILT_INS: &str = include_str!("built_ins.cl");
const HIP_RUNTIME: &str = include_str!("hip_runtime.h");

const WITHOUT_ROCM: &str = "clang found no ROCm for this GPU, so built-in functions come from \
    rgp-tui's own small library; ROCm's may compile a little differently";
const NEEDS_ROCM: &str = "if what is missing is a part of OpenCL or HIP, install ROCm's device \
    libraries and headers (rocm-device-libs, and hip-dev or libamdhip64-dev), or set ROCM_PATH; \
    without them there are only the simplest built-in functions";

/// What clang says, and the next step.
const ADVICE: [(&str, &str); 5] = [
    (
        "ld.lld\" doesn't exist",
        "it needs its linker: install the package lld, or lld-22 for clang-22",
    ),
    ("invalid target ID", TOO_OLD),
    ("unsupported HIP gpu architecture", TOO_OLD),
    ("unknown target CPU", TOO_OLD),
    ("No available targets are compatible", "this clang was built without the AMDGPU target"),
];
const TOO_OLD: &str = "it is older than this GPU: install a newer one, or name it with --compiler";

struct Clang<'a> {
    program: PathBuf,
    plan: &'a Plan,
    gpu: Gpu,
    /// For temporary files.
    folder: &'a Path,
}

pub fn compile(plan: &Plan, gpu: Gpu, folder: &Path, build: &mut Build) -> Result<()> {
    let program = plan.compiler.clone().or_else(|| process::find_program(rank)).context(MISSING)?;
    let (clang, unit) = (Clang { program, plan, gpu, folder }, &plan.units[0]);
    let (object, depfile) = (folder.join("code.o"), folder.join("code.d"));
    let mut arguments = clang.arguments(unit)?;
    let make = |arguments: &[OsString]| {
        let mut command = clang.command(arguments);
        if unit.language != Language::Llvm {
            command.args(["-MMD", "-MF"]).arg(&depfile);
        }
        clang.run(command.arg("-o").arg(&object))
    };
    let mut made = make(&arguments);
    if said(&made, "cannot find ROCm device library") || said(&made, "cannot find HIP runtime") {
        arguments.splice(..0, clang.without_rocm(unit.language)?);
        build.notes.push(WITHOUT_ROCM.into());
        made = make(&arguments);
        // OpenCL's functions are all declared, so only the linker misses one.
        let undeclared = ["undeclared", "unknown type", "to __host__ function", "'hip/"];
        let is_undeclared =
            unit.language == Language::Hip && undeclared.iter().any(|it| said(&made, it));
        if is_undeclared || said(&made, "lld: error: undefined") {
            made = made.map_err(|error| advise(error, NEEDS_ROCM));
        }
    }
    build.diagnostics += &made?;
    build.elf = fs::read(&object).context("clang wrote no code object")?;
    if unit.language == Language::Llvm
        && let Some(copy) = clang.copy_with_line_tables(&unit.path)?
    {
        // If the copy does not compile, the IR is laid out unusually, and its code goes without lines.
        if make(&[&arguments[..arguments.len() - 1], &[copy.into()]].concat()).is_ok() {
            build.elf = fs::read(&object)?;
        }
    }
    build.files.extend(prerequisites(&depfile).into_iter().filter(|it| !it.starts_with(folder)));
    build.compiler = clang.version()?;
    if plan.with_intermediate_code {
        build.intermediate_code.push(("LLVM IR".into(), clang.llvm_ir(&arguments)?));
    }
    Ok(())
}

/// ROCm's own comes first. Debian's plain `clang` is often older than one with a number.
fn rank(name: &str) -> Option<u32> {
    match name {
        "amdclang" => Some(u32::MAX),
        "clang" => Some(0),
        _ => name.strip_prefix("clang-")?.parse().ok(),
    }
}

fn said(result: &Result<String>, words: &str) -> bool {
    let rejected = result.as_ref().err().and_then(|error| error.downcast_ref::<Rejected>());
    rejected.is_some_and(|rejected| rejected.diagnostics.contains(words))
}

fn advise(mut error: anyhow::Error, advice: &str) -> anyhow::Error {
    if let Some(rejected) = error.downcast_mut::<Rejected>() {
        rejected.summary += &format!("; {advice}");
    }
    error
}

fn words(text: &str) -> Vec<OsString> {
    text.split_whitespace().map(Into::into).collect()
}

impl Clang<'_> {
    fn command(&self, arguments: &[OsString]) -> Command {
        let mut command = Command::new(&self.program);
        // Its own temporary files go with ours, even if it is killed.
        command.env("TMPDIR", self.folder).args(arguments);
        command
    }

    fn run(&self, command: &mut Command) -> Result<String> {
        let ran = process::run(command, "clang", self.plan)?.accepted("clang").map_err(Into::into);
        match ADVICE.iter().find(|(words, _)| said(&ran, words)) {
            Some((_, advice)) => ran.map_err(|error| advise(error, advice)),
            None => ran,
        }
    }

    /// All but the names of the outputs. The source comes last.
    fn arguments(&self, unit: &Unit) -> Result<Vec<OsString>> {
        let (gpu, source) = (self.gpu, as_argument(&unit.path));
        let target = format!("--target={HSA} -mcpu={gpu}");
        let is_preprocessed =
            !self.plan.defines.is_empty() || unit.path.extension().is_some_and(|it| it == "S");
        let mut arguments = words(&match unit.language {
            // Without the last, every kernel is there a second time, as a function to be called.
            Language::Opencl => format!(
                "-x cl {target} -cl-std=CL2.0 -cl-uniform-work-group-size -O3 \
                 -gline-tables-only -mllvm -amdgpu-internalize-symbols"
            ),
            Language::Hip => format!(
                "-x hip --offload-arch={gpu} --cuda-device-only --no-gpu-bundle-output -O3 \
                 -gline-tables-only"
            ),
            Language::Llvm => {
                let triple = self.triple_of_ir(&source)?;
                // Only HSA's code objects are linked.
                let link = if triple.contains("amdhsa") { "" } else { "-c" };
                format!(
                    "-x ir --target={triple} -mcpu={gpu} -nogpulib -O3 -Wno-override-module {link}"
                )
            }
            _ if is_preprocessed => format!("-x assembler-with-cpp {target} -nogpulib -g"),
            _ => format!("-x assembler {target} -nogpulib -g"),
        });
        arguments.push("-Qunused-arguments".into());
        arguments.extend(self.plan.preprocessor_arguments());
        arguments.extend(self.plan.compiler_arguments.iter().cloned().chain([source.into()]));
        Ok(arguments)
    }

    /// Fails if the IR is bound to another GPU than ours.
    fn triple_of_ir(&self, source: &Path) -> Result<String> {
        let text = match String::from_utf8(fs::read(source)?) {
            Ok(text) => text,
            // Bitcode. With a GPU named, clang would add it to each function that names none.
            Err(bitcode) => {
                let is_pal = bitcode.as_bytes().windows(6).any(|it| it == b"amdpal");
                let triple = if is_pal { "amdgcn--amdpal" } else { HSA };
                let mut arguments = words(&format!("-x ir --target={triple} -nogpulib -O0"));
                arguments.push(source.into());
                self.llvm_ir(&arguments)?
            }
        };
        if let Some(other) = ir::processors(&text).find(|name| *name != self.gpu.target.name()) {
            bail!(
                "the IR ties its functions to {other}, so their code would not be for {}; remove \
                 the attributes \"target-cpu\" and \"target-features\", or give --gpu {other}",
                self.gpu
            );
        }
        match ir::triple(&text).unwrap_or(HSA) {
            triple if triple.starts_with("amdgcn") => Ok(triple.into()),
            triple => bail!("the IR is for {triple}; make it again with --target={HSA}"),
        }
    }

    /// `None` for bitcode, and for IR that has line tables.
    fn copy_with_line_tables(&self, source: &Path) -> Result<Option<PathBuf>> {
        let (path, copy) = (std::path::absolute(source)?, self.folder.join("lines.ll"));
        let text = fs::read_to_string(source).ok();
        let text = text.and_then(|text| ir::with_line_tables(&text, &path.to_string_lossy()));
        Ok(text.map(|text| fs::write(&copy, text)).transpose()?.map(|()| copy))
    }

    /// The arguments that put our own built-in functions in the place of ROCm's.
    fn without_rocm(&self, language: Language) -> Result<Vec<OsString>> {
        let (arguments, paths) = if language == Language::Hip {
            let header = self.folder.join("hip/hip_runtime.h");
            fs::create_dir(self.folder.join("hip"))?;
            fs::write(&header, HIP_RUNTIME)?;
            ("-nogpulib -nogpuinc", [("-isystem", self.folder.into()), ("-include", header)])
        } else {
            let (source, library) = (self.folder.join("lib.cl"), self.folder.join("lib.bc"));
            fs::write(&source, OPENCL_BUILT_INS)?;
            // The few functions that the kernel uses are optimised along with it.
            let arguments = words(&format!(
                "--target={HSA} -nogpulib -cl-std=CL2.0 -cl-no-stdinc -O1 -c -emit-llvm \
                 -Xclang -disable-llvm-passes"
            ));
            self.run(self.command(&arguments).arg(source).arg("-o").arg(&library))?;
            ("-nogpulib", [("-Xclang", "-mlink-builtin-bitcode".into()), ("-Xclang", library)])
        };
        let paths = paths.into_iter().flat_map(|(flag, path)| [flag.into(), path.into_os_string()]);
        Ok(words(arguments).into_iter().chain(paths).collect())
    }

    fn llvm_ir(&self, arguments: &[OsString]) -> Result<String> {
        let path = self.folder.join("code.ll");
        self.run(self.command(arguments).args(["-S", "-emit-llvm", "-o"]).arg(&path))?;
        Ok(process::printable_lines(&fs::read(path).context("clang wrote no LLVM IR")?))
    }

    /// Such as `clang 22.1.8`.
    fn version(&self) -> Result<String> {
        let version = self.run(&mut self.command(&words("-dumpversion")))?;
        Ok(format!("clang {}", version.lines().next().unwrap_or_default()))
    }
}
