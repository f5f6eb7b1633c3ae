//! The code of a session that does not come from a capture: a compiler's output, or a shader dump.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use rgp_decoder::code::{Error, NoSource, Program, ShaderDump};

use super::{Progress, source};
use crate::analysis::code::source::{DUMP_STEPS, advice};
use crate::paths::{FileId, display_path};
use crate::session::Session;

/// The program in an ELF, an offload bundle or a HIP program, and a warning if that is not all of it.
pub(super) fn program(bytes: Bytes, gpu: Option<&str>) -> Result<(Program, Option<String>)> {
    let program = Program::from_binary(bytes, gpu).map_err(|error| match error {
        Error::OtherGpus(gpus) if gpu.is_some() => {
            anyhow!("it has no code for that GPU, or that is not supported; it has code for {gpus}")
        }
        error => error.into(),
    })?;
    let others = program.other_gpus().join(", ");
    let warning = program.target().filter(|_| gpu.is_none() && !others.is_empty()).map(|shown| {
        format!(
            "this is its code for {}, and it also has code for {others}; choose with --offload-arch \
             GPU, or --offload-arch all",
            shown.name()
        )
    });
    Ok((program, warning))
}

/// The file of `--shader-dump`.
pub(super) struct Dump {
    shaders: ShaderDump,
    file: Option<FileId>,
    name: String,
    damage: Option<String>,
}

impl Dump {
    pub fn read(path: &Path, copy: bool, progress: &Progress) -> Result<Self> {
        let name = format!("the shader dump {}", display_path(path));
        let contents = source::read_text(path, copy, progress).with_context(|| name.clone())?;
        let shaders = ShaderDump::parse(contents.bytes);
        Ok(Self { shaders, file: FileId::of_path(path), name, damage: contents.damage })
    }

    /// Gives a session's shaders their names and lines, and then the session its trace.
    pub fn attach(&self, session: &mut Session, with_trace: bool, progress: &Progress) {
        let program = Arc::get_mut(&mut session.program).expect("a loading session is not shared");
        program.attach_dump(&self.shaders);
        if with_trace {
            super::add_trace(session, progress);
        }
        session.run_files = session.files().iter().chain(&self.file).cloned().collect();
        session.file_warnings.extend(self.warnings(&session.program));
    }

    fn warnings(&self, program: &Program) -> Vec<String> {
        let problems = self.shaders.problems().iter().map(ToString::to_string);
        let all = self.damage.iter().cloned().chain(problems).chain(self.shortfall(program));
        all.map(|warning| format!("{}: {warning}", self.name)).collect()
    }

    /// Why it gives no lines at all, or lacks some of the shaders.
    fn shortfall(&self, program: &Program) -> Option<String> {
        let mut counts = BTreeMap::<_, usize>::new();
        program
            .shaders()
            .for_each(|(id, _)| *counts.entry(program.why_dump_lacks(id)).or_default() += 1);
        let (all, dumped) = (counts.values().sum::<usize>(), self.shaders.shaders().len());
        let lacking = counts.remove(&Some(NoSource::NotInDump)).unwrap_or(0);
        if dumped == 0 {
            Some(format!("it holds no shader; {DUMP_STEPS}"))
        } else if counts.is_empty() {
            Some(format!(
                "none of its {dumped} shaders is in the capture; it must come from the run that was \
                 captured, since RADV_DEBUG=nirdebuginfo changes the code"
            ))
        } else if !counts.contains_key(&None) {
            // The driver's own shaders never have lines, so the furthest that any came is the reason.
            Some(format!("no shader gets source lines: {}", advice((*counts.last_key_value()?.0)?)))
        } else {
            (lacking > 0).then(|| {
                format!(
                    "it lacks {lacking} of the {all} shaders, which get no source lines; RADV prints \
                     neither its own shaders nor those that come from a cache"
                )
            })
        }
    }
}
