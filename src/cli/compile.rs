use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::ValueHint;
use rgp_decoder::ApiStage;

use super::args::{self, Decoding, Output, Report};
use super::shape::Shape;
use crate::analysis::waves::shaders::ShaderRow;
use crate::compile::{self, Compiled, Gpu, Language, Plan, Rejected, Unit};
use crate::exit::wrong_call;
use crate::load::Source;
use crate::paths::{FileId, display_path};
use crate::report::compiled::{self, Build};
use crate::report::shaders;
use crate::report::table::Format;
use crate::session::Start;
use crate::{output, tui};

/// Compile a kernel or a pipeline's shaders for a GPU that need not be there
///
/// OpenCL, HIP, LLVM IR and assembly go through your clang. GLSL and HLSL go through your glslang,
/// and SPIR-V through your RADV. On a terminal this opens the viewer, which compiles again when a
/// source is saved. For several GPUs, or with no terminal, it prints a table of resources.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui compile blur.comp --gpu deck             # save it in your editor; D shows the change
  rgp-tui compile mesh.vert lit.frag --gpu rx7900xtx -D SHADOWS -I include
  rgp-tui compile lit.hlsl --stage vs,ps --entry VSMain,PSMain --gpu gfx1030 --il
  rgp-tui compile matmul.cl --gpu gfx1030,gfx1100,mi300x --csv
  rgp-tui compile matmul.hip --gpu gfx1100 -o matmul.elf -- -ffast-math")]
pub struct Args {
    /// One .cl, .hip, .ll or .s, or a pipeline's stages: .comp, .vert, .frag and so on, .hlsl or .spv
    #[arg(value_name = "SOURCE", required = true, value_hint = ValueHint::FilePath)]
    sources: Vec<PathBuf>,
    /// A chip or a product, such as gfx1100, navi21, rx9070xt or deck; may be a list, or repeated
    #[arg(long, value_name = "GPU", required = true, value_delimiter = ',')]
    gpu: Vec<String>,
    /// Look for included files here; may be repeated
    #[arg(short = 'I', long, value_name = "FOLDER", help_heading = "Compiling")]
    #[arg(value_hint = ValueHint::DirPath)]
    include: Vec<PathBuf>,
    /// Define a macro; may be repeated
    #[arg(short = 'D', long, value_name = "NAME[=VALUE]", help_heading = "Compiling")]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    define: Vec<String>,
    /// The entry point of each stage, or the kernel to show
    #[arg(short, long, value_name = "NAME", value_delimiter = ',', help_heading = "Compiling")]
    entry: Vec<String>,
    /// The API stage of each source, if its name does not tell
    #[arg(long, ignore_case = true, value_delimiter = ',', help_heading = "Compiling")]
    #[arg(value_parser = args::stage_of(ApiStage::ALL, ApiStage::name))]
    stage: Vec<ApiStage>,
    /// The language, if the file's name does not tell
    #[arg(long, value_enum, ignore_case = true, help_heading = "Compiling")]
    language: Option<Language>,
    /// Use this clang or glslang, and not the one found on PATH
    #[arg(long, value_name = "PROGRAM", help_heading = "Compiling")]
    #[arg(value_hint = ValueHint::CommandName)]
    compiler: Option<PathBuf>,
    /// Give up on a compiler or a driver after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 60, help_heading = "Compiling")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Further arguments for clang or glslang
    #[arg(last = true, value_name = "ARGUMENT")]
    compiler_arguments: Vec<OsString>,
    /// Write the code object to this file, or else what --il, --csv or --json prints
    #[arg(short, long, value_name = "PATH", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Replace the output file if it exists
    #[arg(long, help_heading = "Output")]
    force: bool,
    /// Print the intermediate code: LLVM IR, or SPIR-V, NIR and ACO's IR
    #[arg(long, conflicts_with_all = ["csv", "json", "Shape"], help_heading = "Output")]
    il: bool,
    /// Print the table as CSV
    #[arg(long, conflicts_with = "json", help_heading = "Output")]
    csv: bool,
    /// Print the table as JSON
    #[arg(long, help_heading = "Output")]
    json: bool,
    #[command(flatten)]
    shape: Shape,
    #[command(flatten)]
    viewer: tui::Options,
}

/// What the command makes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Product {
    Viewer,
    CodeObject,
    IntermediateCode,
    Table(Format),
}

pub fn run(args: Args) -> Result<()> {
    let mut gpus = Vec::new();
    for name in &args.gpu {
        gpus.extend(Some(Gpu::named(name)?).filter(|gpu| !gpus.contains(gpu)));
    }
    let (plan, product) = (args.plan()?, args.product(gpus.len())?);
    let output = Output { path: args.output, force: args.force };
    check_output(&output, &args.sources)?;
    // A compiler that is interrupted must still leave no temporary files.
    #[cfg(unix)]
    crate::signals::set_when_interrupted(&plan.is_cancelled)?;
    let mut all = compile_all(&plan, &gpus)?;
    all.iter().try_for_each(|compiled| check_output(&output, &compiled.build.files))?;
    let kernel = args.entry.first().filter(|_| !plan.units[0].language.is_vulkan());
    let builds = all.iter().map(|it| build(it, kernel)).collect::<Result<Vec<_>>>()?;
    let sources = Vec::from_iter(all[0].build.files.iter().filter_map(|it| FileId::of_path(it)));
    match product {
        Product::CodeObject => output.write(&sources, |out| Ok(out.write_all(&all[0].build.elf)?)),
        Product::IntermediateCode => {
            output.write(&sources, |out| write_intermediate_code(&all, out))
        }
        Product::Table(format) => {
            let (table, report) = (compiled::table(&builds), Report::new(format, output));
            let table =
                args.shape.write((table, compiled::BRIEF), (&all[0].session, &report), |it| it)?;
            if format == Format::Text && table.position("warnings").is_none() {
                args::warn_of_many(
                    all.iter().zip(&builds).flat_map(|(it, build)| warnings(it.gpu, build)),
                );
            }
            Ok(())
        }
        Product::Viewer => {
            let start = Start {
                shader: kernel.map(|_| builds[0].shaders[0].id.clone()),
                ..Start::default()
            };
            let request = Decoding::default().request(Source::Demo);
            tui::run_compiled(plan, all.remove(0), request, args.viewer, start)
        }
    }
}

impl Args {
    fn plan(&self) -> Result<Plan> {
        let units = Unit::all(&self.sources, self.language, &self.stage, &self.entry)?;
        if self.il && units[0].language == Language::Asm {
            return Err(wrong_call("assembly has no intermediate code; leave --il out"));
        }
        Ok(Plan {
            units,
            include_folders: self.include.clone(),
            defines: self.define.clone(),
            compiler: self.compiler.clone(),
            compiler_arguments: self.compiler_arguments.clone(),
            with_intermediate_code: self.il,
            timeout: Duration::from_secs(self.timeout.into()),
            is_cancelled: Arc::default(),
        })
    }

    fn product(&self, gpus: usize) -> Result<Product> {
        let is_terminal = io::stdout().is_terminal();
        Ok(match &self.output {
            _ if self.il => Product::IntermediateCode,
            _ if self.csv => Product::Table(Format::Csv),
            _ if self.json => Product::Table(Format::Json),
            _ if self.shape.is_given() => Product::Table(Format::Text),
            Some(_) if gpus > 1 => {
                return Err(wrong_call(
                    "a code object is for one GPU; give one, or add --csv or --json to write the table",
                ));
            }
            Some(path) if path.as_os_str() == "-" && is_terminal => {
                return Err(wrong_call("a code object is not text; name a file, or redirect it"));
            }
            Some(_) => Product::CodeObject,
            None if gpus == 1 && is_terminal => Product::Viewer,
            None => Product::Table(Format::Text),
        })
    }
}

fn check_output(output: &Output, sources: &[PathBuf]) -> Result<()> {
    let Some(path) = output.file() else { return Ok(()) };
    let id = FileId::of_path(path);
    let is_source = id.is_some() && sources.iter().any(|source| FileId::of_path(source) == id);
    anyhow::ensure!(
        !is_source,
        "{} is one of the sources; choose another name",
        display_path(path)
    );
    output::check(path, output.force, &[]).map(drop)
}

/// Prints what the compilers say, and then our notes. Nothing is said twice for two GPUs.
fn compile_all(plan: &Plan, gpus: &[Gpu]) -> Result<Vec<Compiled>> {
    let print = |diagnostics: &str| _ = io::stderr().write_all(diagnostics.as_bytes());
    let (mut all, mut notes) = (Vec::<Compiled>::new(), Vec::new());
    for &gpu in gpus {
        let compiled = compile::compile(plan, gpu).map_err(|error| {
            error.downcast_ref::<Rejected>().inspect(|it| print(&it.diagnostics));
            if gpus.len() > 1 { error.context(gpu) } else { error }
        })?;
        let build = &compiled.build;
        if all.iter().all(|earlier| earlier.build.diagnostics != build.diagnostics) {
            print(&build.diagnostics);
        }
        for note in [&format!("compiled by {}", build.compiler)].into_iter().chain(&build.notes) {
            if !notes.contains(note) {
                notes.push(note.clone());
            }
        }
        all.push(compiled);
    }
    args::say_many("note", notes);
    Ok(all)
}

/// Its shaders and functions, or only `kernel`.
fn build<'a>(compiled: &'a Compiled, kernel: Option<&String>) -> Result<Build<'a>> {
    let session = &*compiled.session;
    let mut shaders = session.shaders_and_called();
    shaders.sort_by_key(|row| row.key.function());
    if let Some(kernel) = kernel {
        let label = |row: &&ShaderRow| row.label.clone().unwrap_or_default();
        let all = Vec::from_iter(shaders.iter().map(label)).join(", ");
        // A C++ kernel may be named without its return type and its arguments.
        shaders.retain(|row| {
            let symbol = row.key.function().map(|id| &*session.program.function(id).symbol);
            let label = label(row);
            let name = label.strip_prefix("void ").unwrap_or(&label).strip_prefix(kernel);
            symbol == Some(kernel)
                || name.is_some_and(|rest| rest.is_empty() || rest.starts_with(['(', '<']))
        });
        if shaders.is_empty() {
            return Err(wrong_call(format!("there is no kernel {kernel}; choose from {all}")));
        }
    }
    Ok(Build { session, shaders, compiler: &compiled.build.compiler })
}

fn warnings(gpu: Gpu, build: &Build) -> Vec<String> {
    let warning = |row: &&ShaderRow| {
        let warnings = Some(shaders::warnings(build.session, row)).filter(|it| !it.is_empty())?;
        Some(format!("{} on {gpu}: {}", row.label.as_ref().unwrap_or(&row.id), warnings.join("; ")))
    };
    build.shaders.iter().filter_map(warning).collect()
}

/// Each heading is a comment in LLVM IR and in SPIR-V.
fn write_intermediate_code(all: &[Compiled], out: &mut dyn Write) -> Result<()> {
    for compiled in all {
        for (title, text) in &compiled.build.intermediate_code {
            writeln!(out, "; ==== {title}, for {} ====\n{}\n", compiled.gpu, text.trim_end())?;
        }
    }
    Ok(())
}
