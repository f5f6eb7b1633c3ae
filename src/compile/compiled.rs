//! Takes a plan through its compilers, and opens what they made.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use rgp_decoder::code::{self, Program};

use super::gpu::Gpu;
use super::plan::{Build, Plan};
use super::{clang, radv};
use crate::paths::{display_path, folder_of};
use crate::session::Session;

pub struct Compiled {
    pub gpu: Gpu,
    pub build: Build,
    pub session: Arc<Session>,
    /// A file that is newer than this may not be what was compiled.
    pub started: SystemTime,
}

pub fn compile(plan: &Plan, gpu: Gpu) -> Result<Compiled> {
    let started = SystemTime::now();
    let mut build = Build::default();
    for path in plan.units.iter().map(|unit| &unit.path) {
        let name = display_path(path);
        let file = path.metadata().with_context(|| format!("cannot open {name}"))?;
        // A pipe could be read only once.
        ensure!(file.is_file(), "{name} is no ordinary file; name a source file");
        if !build.files.contains(path) {
            build.files.push(path.clone());
        }
    }
    let name = Vec::from_iter(build.files.iter().map(|path| file_name(path))).join(" + ");
    let folder = tempfile::Builder::new().prefix("rgp-tui-compile-").tempdir();
    let folder = folder.context("cannot make a temporary folder; set TMPDIR to one with room")?;
    match plan.units[0].language.is_vulkan() {
        true => radv::compile(plan, gpu, folder.path(), &mut build)?,
        false => clang::compile(plan, gpu, folder.path(), &mut build)?,
    }
    let program = match Program::from_elf(build.elf.clone().into()) {
        Err(code::Error::NoCode) => {
            bail!("{name} compiles to no code; it needs a kernel, and a template needs an instance")
        }
        read => read.with_context(|| format!("cannot read what {} made", build.compiler))?,
    };
    let made_for = program.target().context("the code object names no GPU")?;
    ensure!(
        made_for == gpu.target,
        "{} made code for {}, not for {gpu}; name the GPU only with --gpu",
        build.compiler,
        made_for.name()
    );
    let mut session = Session::empty(name);
    session.program = program.into();
    Ok(Compiled { gpu, build, session: session.into(), started })
}

fn file_name(path: &Path) -> String {
    display_path(path.file_name().map_or(path, Path::new))
}

impl Compiled {
    /// Where the files that the line tables name are: their own folders, and then the one that
    /// holds them all, which tells two files of one name apart.
    pub fn source_folders(&self) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for folder in self.build.files.iter().filter_map(|it| folder_of(it).canonicalize().ok()) {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        let holds_all = |top: &&Path| folders.iter().all(|folder| folder.starts_with(top));
        let top = folders.first().and_then(|first| first.ancestors().find(holds_all));
        let top = top.map(Path::to_owned);
        folders.extend(top);
        folders
    }
}
