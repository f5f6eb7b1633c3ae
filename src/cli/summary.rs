use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Serialize;

use super::args::{self, Decoding, InPass, Report};
use super::progress;
use crate::exit;
use crate::load::{self, Analyses, Request, Source};
use crate::patches::Patches;
use crate::report::markdown::{Captures, Excerpt, MAX_LINES, Subject};
use crate::report::summary::{self, Summary};
use crate::report::table::{Format, Table, write_json};
use crate::session::Session;

/// Say where a frame's time went, or which of many captures hold traced waves
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui summary --demo
  rgp-tui summary --demo --json
  rgp-tui summary captures/ --shader matmul")]
pub struct Args {
    /// Captures, or folders of them; - reads standard input
    #[arg(value_name = "FILE", required_unless_present = "demo")]
    files: Vec<PathBuf>,
    /// Use the built-in modelled capture in place of FILE
    #[arg(long, conflicts_with = "files")]
    demo: bool,
    /// List the files, counting only the shaders with this id, label or pipeline hash
    #[arg(long, value_name = "ID")]
    shader: Option<String>,
    #[command(flatten)]
    pass: InPass,
    #[command(flatten)]
    decoding: Decoding,
    #[command(flatten)]
    report: Report,
}

/// One element of `files` in JSON.
#[derive(Serialize)]
#[serde(untagged)]
enum Outcome {
    Read(Box<Summary>),
    Failed { file: String, error: String },
}

pub fn run(args: Args) -> Result<()> {
    let sources = args.files.into_iter().map(Source::from).chain(args.demo.then_some(Source::Demo));
    let request = |it| Request { analyses: Analyses::FrameTime, ..args.decoding.request(it) };
    let requests: Vec<_> = sources.map(request).collect();
    let (shader, report) = (args.shader.as_deref(), &args.report);
    match &requests[..] {
        [one] if one.folder().is_none() && shader.is_none() && report.format() != Format::Csv => {
            page(args.pass.open(one)?, &one.source, report)
        }
        _ => list(&requests, (shader, &args.pass), report),
    }
}

pub fn page(session: &Session, source: &Source, report: &Report) -> Result<()> {
    let summary = Summary::new(session, source.to_string());
    if report.markdown {
        let subject = Subject::of_costliest(session, &Vec::from_iter(session.shaders()));
        return report.share(
            session,
            &subject,
            Excerpt::of(usize::MAX, |out| summary.write_glance(out))?,
        );
    }
    report.output.write(session.files(), |out| {
        let json = report.format() == Format::Json;
        Ok(if json { write_json(&summary, out) } else { summary.write_text(out) }?)
    })
}

/// One row for each capture, and for each capture in a folder. It goes on past a bad one.
pub fn list(
    named: &[Request],
    (shader, pass): (Option<&str>, &InPass),
    report: &Report,
) -> Result<()> {
    // A faulty patch file is one error, and not one for each capture.
    Patches::load(&named[0].patch_files, false)?;
    let (mut requests, mut errors) = (Vec::new(), Vec::new());
    for request in named {
        match request.folder().map(load::list_folder) {
            None => requests.push(request.clone()),
            Some(Ok(mut entries)) => {
                entries.sort_by(|a, b| a.path.cmp(&b.path));
                requests.extend(entries.into_iter().map(|entry| request.with_path(entry.path)));
            }
            Some(Err(error)) if named.len() == 1 => return Err(error),
            Some(Err(error)) => errors.push(format!("{error:#}")),
        }
    }
    let in_full = report.format() == Format::Json && shader.is_none();
    let (mut table, mut files) = (Table::new(summary::LIST_COLUMNS), Vec::new());
    let (mut warnings, mut notes) = (Vec::new(), Vec::new());
    let mut shared = Captures::default();
    progress::counting("reading captures", requests.len() as u64, |done| {
        for (count, request) in (1..).zip(&requests) {
            let file = request.source.to_string();
            let session = load::open(request, &load::Progress::default());
            let session = session.and_then(|session| pass.narrow(session));
            if let Ok(session) = &session {
                warnings.extend(session.shortfall().map(|warning| format!("{file}: {warning}")));
                notes.extend(session.note().map(|note| format!("{file}: {note}")));
                if report.markdown {
                    shared
                        .add(&Subject::of_costliest(session, &summary::matching(session, shader)));
                }
            }
            match session {
                Ok(session) if in_full => {
                    files.push(Outcome::Read(Summary::new(&session, file).into()))
                }
                Ok(session) => table.push(summary::list_row(&session, &file, shader)),
                Err(error) => {
                    table.push(summary::failed_row(&file));
                    files.push(Outcome::Failed { file, error: format!("{error:#}") });
                    errors.push(format!("{error:#}"));
                }
            }
            done(count);
        }
    });
    args::say_many("note", notes);
    args::warn_of_many(warnings);
    let captures: Vec<_> = requests.iter().flat_map(|request| request.source.files()).collect();
    let written = report.output.write(&captures, |out| {
        if report.markdown {
            let excerpt = Excerpt::of(MAX_LINES, |out| table.write(Format::Text, out))?;
            let filters = [("Pass", pass.label.as_deref()), ("Shader", shader)];
            return Ok(write!(out, "{}", shared.block(&filters, excerpt))?);
        }
        let files = std::collections::BTreeMap::from([("files", files)]);
        Ok(if in_full { write_json(&files, out) } else { table.write(report.format(), out) }?)
    });
    let last = errors.pop();
    errors.iter().for_each(|error| exit::say("error", error));
    written?;
    last.map_or(Ok(()), |error| bail!(error))
}
