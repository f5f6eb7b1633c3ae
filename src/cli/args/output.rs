//! Where a command writes, and in which format.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::cli::progress;
use crate::output;
use crate::paths::FileId;
use crate::report::markdown::{Block, Excerpt, MAX_LINES, Subject};
use crate::report::table::{Format, Table};
use crate::session::Session;

/// Where a report goes.
#[derive(Args, Default)]
pub struct Output {
    /// Write to this file, whole or not at all, in place of standard output
    #[arg(short = 'o', long = "output", id = "output", value_name = "PATH")]
    #[arg(help_heading = "Output")]
    pub path: Option<PathBuf>,
    /// Replace the output file if it exists
    #[arg(long, help_heading = "Output")]
    pub force: bool,
}

impl Output {
    /// `captures` are the files that it must not replace: [`Session::files`].
    pub fn write(
        &self,
        captures: &[FileId],
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        match self.file() {
            Some(path) => output::write_file(path, self.force, captures, fill),
            None => output::write_stdout(captures, fill),
        }
    }

    /// As [`Self::write`], with a progress bar: `fill` says how many of `total` steps are done.
    /// A pipe gets no bar, since a pager at its other end owns the terminal.
    pub fn write_long(
        &self,
        captures: &[FileId],
        total: u64,
        fill: impl FnOnce(&dyn Fn(u64), &mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let write = |done: &dyn Fn(u64)| self.write(captures, |out| fill(done, out));
        if self.file().is_some() || FileId::of_stdout().is_some() {
            progress::counting("writing", total, write)
        } else {
            write(&|_| {})
        }
    }

    /// `None` for standard output.
    pub fn file(&self) -> Option<&std::path::Path> {
        self.path.as_deref().filter(|path| path.as_os_str() != "-")
    }
}

/// The format of a report, and where it goes.
#[derive(Args, Default)]
pub struct Report {
    /// Print CSV
    #[arg(long, conflicts_with = "json", help_heading = "Output")]
    csv: bool,
    /// Print JSON
    #[arg(long, help_heading = "Output")]
    json: bool,
    /// Print an excerpt for a merge request, with its context and the command that opens it
    #[arg(long, conflicts_with_all = ["csv", "json"], help_heading = "Output")]
    pub markdown: bool,
    #[command(flatten)]
    pub output: Output,
}

impl Report {
    pub fn new(format: Format, output: Output) -> Self {
        Self { csv: format == Format::Csv, json: format == Format::Json, markdown: false, output }
    }

    /// Markdown quotes the text.
    pub fn format(&self) -> Format {
        match (self.csv, self.json) {
            (true, _) => Format::Csv,
            (_, true) => Format::Json,
            _ => Format::Text,
        }
    }

    /// For a table that is about the whole capture.
    pub fn write(&self, session: &Session, table: &Table) -> Result<()> {
        self.write_with(session, |out| Ok(table.write(self.format(), out)?))
    }

    /// For any other report on the whole capture. Markdown has its first lines.
    pub fn write_with(
        &self,
        session: &Session,
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        match self.markdown {
            true => self.share(session, &Subject::whole(session), Excerpt::of(MAX_LINES, fill)?),
            false => self.output.write(session.files(), fill),
        }
    }

    /// As [`Self::write_with`], with the progress bar of [`Output::write_long`].
    pub fn write_long(
        &self,
        session: &Session,
        total: u64,
        fill: impl FnOnce(&dyn Fn(u64), &mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        match self.markdown {
            true => self.write_with(session, |out| fill(&|_| {}, out)),
            false => self.output.write_long(session.files(), total, fill),
        }
    }

    /// Writes Markdown.
    pub fn share(&self, session: &Session, subject: &Subject, excerpt: Excerpt) -> Result<()> {
        let block = Block::new(subject, excerpt);
        self.output.write(session.files(), |out| Ok(write!(out, "{block}")?))
    }
}
