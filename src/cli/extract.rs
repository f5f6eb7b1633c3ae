use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Result, bail};
use bytes::Bytes;
use rgp_decoder::code::CodeObject;

use super::args::{Input, Output, Shaders};
use super::disasm;
use crate::analysis::waves::shaders::ShaderKey;
use crate::exit::{self, wrong_call};
use crate::output::{self, file_name_part};
use crate::paths::display_path;
use crate::session::Session;

/// Save a shader's ELF, or all code objects and raw streams, for other tools
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui extract --demo --shader Lighting --stage ps -o lighting.elf
  rgp-tui extract --demo -o parts")]
#[command(mut_arg("output", |arg| arg.help("The file for one shader's ELF, or else the folder to fill")))]
pub struct Args {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    shaders: Shaders,
    #[command(flatten)]
    output: Output,
}

/// A file's name and contents.
type Part = (String, Bytes);

pub fn run(args: Args) -> Result<()> {
    let (path, one) = (args.output.file(), args.shaders.shader.is_some());
    if path.is_none() && !one {
        return Err(wrong_call("name a folder with -o, or one shader with --shader"));
    } else if path.is_none() && io::stdout().is_terminal() {
        return Err(wrong_call("an ELF is not text; name a file with -o, or redirect the output"));
    }
    let session = args.input.open()?;
    let parts = if args.shaders.is_given() || session.pass().is_some() {
        let functions = disasm::functions(session, &args.shaders)?.into_iter();
        let objects =
            functions.map(|id| session.program.object(session.program.function(id).object));
        object_parts(session, objects)
    } else {
        all_parts(session)
    };
    let Some((_, first)) = parts.first() else {
        bail!("there is nothing to extract: the capture holds no code and no stream");
    };
    match path.filter(|path| !one || path.is_dir()) {
        Some(folder) => fill(folder, &parts, args.output.force, session),
        None => args.output.write(session.files(), |out| Ok(out.write_all(first)?)),
    }
}

/// One for each ELF in the file, however often it was loaded, named after its last shader.
fn object_parts<'a>(session: &Session, objects: impl Iterator<Item = &'a CodeObject>) -> Vec<Part> {
    let mut objects: Vec<_> = objects.collect();
    objects.sort_by_key(|object| object.record);
    objects.dedup_by_key(|object| object.record);
    let part = |object: &CodeObject| {
        let named =
            object.functions.iter().max_by_key(|&&id| session.program.function(id).is_shader());
        let row = named.and_then(|&id| session.shader(ShaderKey::Code(id)));
        let label = row.and_then(|row| row.label.as_deref()).map(file_name_part);
        let label = label.filter(|label| !label.is_empty()).map(|label| format!("-{label}"));
        (format!("code-{:04}{}.elf", object.record, label.unwrap_or_default()), object.elf.clone())
    };
    objects.into_iter().map(part).collect()
}

/// Also the code objects that could not be parsed, since another tool may do better.
fn all_parts(session: &Session) -> Vec<Part> {
    let objects = session.program.objects();
    let mut parts = object_parts(session, objects.iter());
    let Some(capture) = &session.capture else { return parts };
    let parsed: std::collections::HashSet<_> = objects.iter().map(|object| object.record).collect();
    let records =
        capture.code_objects.iter().enumerate().filter(|(index, _)| !parsed.contains(index));
    let records = records.map(|(index, record)| (format!("code-{index:04}.elf"), &record.data));
    let streams = capture.streams.iter().enumerate();
    let streams = streams
        .map(|(index, s)| (format!("stream-{index:02}-se{}.sqtt", s.shader_engine), &s.data));
    for (name, blob) in records.chain(streams) {
        match blob.bytes() {
            Ok(bytes) => parts.push((name, bytes)),
            Err(problem) => exit::warn(format_args!("{name} is left out: {problem}")),
        }
    }
    parts
}

/// Writes all of the parts or none, and prints their paths.
fn fill(folder: &Path, parts: &[Part], force: bool, session: &Session) -> Result<()> {
    let _made = output::NewFolders::make(folder)?;
    let files: Vec<_> = parts.iter().map(|(name, bytes)| (folder.join(name), &bytes[..])).collect();
    output::write_files(&files, force, session.files())?;
    output::write_stdout(session.files(), |out| {
        Ok(files.iter().try_for_each(|(path, _)| writeln!(out, "{}", display_path(path)))?)
    })
}
