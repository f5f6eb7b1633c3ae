//! The code of a session that does not come from a capture: a compiler's output, or a shader dump.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use rgp_decoder::code::{Error, NoSource, Program, ShaderDump};
use rgp_decoder::decode_with_dump;

use super::{Phase, Progress, source};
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
        if let Some(capture) = session.capture.as_ref().filter(|_| with_trace) {
            progress.enter(Phase::Decoding);
            let options = session.patches.options();
            session.trace = decode_with_dump(capture, program, &options, &progress.decoder).into();
        }
        session.run_files = session.files().iter().chain(&self.file).cloned().collect();
        session.file_warnings.extend(self.warnings(&session.program));
    }

    fn warnings(&self, program: &Program) -> Vec<String> {
        let problems = self.shaders.problems().iter().map(ToString::to_string);
        let all = self.damage.iter().cloned().chain(problems).chain(self.shortfall(program));
        all.map(|warning| format!("{}: {warning}", self.name)).collect()
    }

    /// Why it gives no lines at all. It always lacks some shaders, since RADV does not print its own.
    fn shortfall(&self, program: &Program) -> Option<String> {
        let reasons: Option<Vec<_>> =
            program.shaders().map(|it| program.why_dump_lacks(it.0)).collect();
        Some(match (self.shaders.shaders().len(), reasons?.into_iter().max()) {
            (0, _) => format!("it holds no shader; {DUMP_STEPS}"),
            (count, None | Some(NoSource::NotInDump)) => format!(
                "none of its {count} shaders is in the capture; it must come from the run that was \
                 captured, since RADV_DEBUG=nirdebuginfo changes the code"
            ),
            (_, Some(nearest)) => format!("no shader gets source lines: {}", advice(nearest)),
        })
    }
}
