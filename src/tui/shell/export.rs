//! `e`, `E` and `y`: files and the clipboard, filled in the background.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::{Effect, Overlay, Prompt, Purpose, Shell};
use crate::analysis::waves::filter::Pick;
use crate::cancel::Switch;
use crate::output;
use crate::paths::{display_path, typed_path};
use crate::report::table::Format;
use crate::report::timeline;
use crate::tui::text;
use crate::tui::view::{Folds, Rows};

/// Terminals drop a longer copy without a word. tmux takes a megabyte of base 64.
const MAX_COPY_BYTES: usize = 700_000;
/// No more are made for a copy, since few tables have rows so short that more would fit.
const MAX_COPY_ROWS: usize = MAX_COPY_BYTES / 32;

pub enum Export {
    Waves(Vec<u32>),
    Table(Rows),
}

pub struct Task {
    pub doing: &'static str,
    pub switch: Switch,
    /// `None` in it means that the task was cancelled.
    outcome: Arc<OnceLock<Option<Result<Outcome>>>>,
}

pub(super) enum Outcome {
    /// What to say.
    Written(String),
    /// The first rows of a table, and how many it has.
    Text(String, usize),
    Markdown(String),
}

impl Shell {
    fn chosen_waves(&mut self) -> Option<Vec<u32>> {
        let waves = self.views[self.open].waves(&self.cx);
        if waves.is_empty() {
            self.cx.complain("No wave is chosen, so there is no timeline; E exports this table");
        }
        Some(waves).filter(|waves| !waves.is_empty())
    }

    pub(super) fn rows(&mut self) -> Option<Rows> {
        let rows = self.views[self.open].rows(&self.cx);
        if rows.is_none() {
            self.cx.complain("There is no table here");
        }
        rows
    }

    pub(super) fn offer_waves(&mut self) {
        let Some(waves) = self.chosen_waves() else { return };
        let (session, selection) = (&self.cx.session, &self.cx.selection);
        let name = match (&waves[..], selection.shader) {
            ([wave], _) => format!("wave{wave}"),
            (_, Some(shader)) if waves == selection.waves(session) => {
                let event = selection.event().map(|event| format!("-event{event}"));
                let is_whole = selection.filter.pick == Pick::All;
                let count = if is_whole { String::new() } else { waves.len().to_string() };
                format!("{}{}-{count}waves", session.shader_id(shader), event.unwrap_or_default())
            }
            _ => format!("{}waves", waves.len()),
        };
        self.offer("Export timeline to: ", &name, Export::Waves(waves));
    }

    pub(super) fn offer_table(&mut self) {
        if let Some(rows) = self.rows() {
            self.offer("Export table to: ", &rows.name.clone(), Export::Table(rows));
        }
    }

    fn offer(&mut self, label: &'static str, name: &str, export: Export) {
        let capture = &self.cx.session.name;
        let stem = capture.split_once(".rgp").or(capture.rsplit_once('.'));
        let stem = stem.map_or(capture.as_str(), |(stem, _)| stem);
        let [stem, name] = [stem, name].map(|text| {
            let parts = text.split('-').map(output::file_name_part).filter(|part| !part.is_empty());
            parts.collect::<Vec<_>>().join("-")
        });
        let prompt = Prompt::new(label, "a file name", format!("{stem}-{name}.csv"));
        self.overlay = Some(Overlay::Prompt(prompt, Purpose::Export(export)));
    }

    pub(super) fn export_waves_to(&mut self, typed: &str) {
        if let Some(waves) = self.chosen_waves() {
            self.export_to(Export::Waves(waves), typed);
        }
    }

    pub(super) fn export_to(&mut self, export: Export, typed: &str) {
        let path = match typed.trim() {
            "" => return self.cx.say("Nothing was written"),
            name => typed_path(name),
        };
        match output::check(&path, false, self.cx.session.files()) {
            Ok(Some(_)) => self.write(export, path, false),
            // It could be the very terminal that the viewer is drawing on.
            Ok(None) => self.cx.complain(format!("{} is no ordinary file", display_path(&path))),
            Err(error) if error.is::<output::Exists>() => {
                self.overlay = Some(Overlay::Replace(export, path));
            }
            Err(error) => self.complain(&error),
        }
    }

    pub(super) fn write(&mut self, export: Export, path: PathBuf, replace: bool) {
        let session = Arc::clone(&self.cx.session);
        self.start("exporting", move || {
            let what = match &export {
                Export::Waves(waves) => text::count(waves.len() as u64, "wave"),
                Export::Table(_) => "the table".into(),
            };
            output::write_file(&path, replace, session.files(), |out| match export {
                Export::Waves(waves) => Ok(timeline::write(&session, &waves, out)?),
                Export::Table(rows) => {
                    Ok((rows.build)(Folds::Opened).write(format_of(&path), out)?)
                }
            })?;
            let path = std::path::absolute(&path).unwrap_or(path);
            Ok(Outcome::Written(format!("Wrote {what} to {}", display_path(&path))))
        });
    }

    pub(super) fn copy(&mut self) {
        let Some(rows) = self.rows() else { return };
        self.start("copying", move || {
            let mut text = Vec::new();
            let table = (rows.build)(Folds::AsShown);
            table.first(MAX_COPY_ROWS).write(Format::Text, &mut text)?;
            Ok(Outcome::Text(String::from_utf8(text)?, table.len))
        });
    }

    pub(super) fn start(
        &mut self,
        doing: &'static str,
        work: impl FnOnce() -> Result<Outcome> + Send + 'static,
    ) {
        let switch = Switch::default();
        let own = switch.clone();
        let outcome = self.cx.jobs.run_to_end(move || own.run(work));
        self.task = Some(Task { doing, switch, outcome });
    }

    pub(super) fn finish_task(&mut self) {
        let Some(outcome) =
            self.task.as_mut().and_then(|task| Arc::get_mut(&mut task.outcome)?.take())
        else {
            return;
        };
        self.task = None;
        let Some(outcome) = outcome else { return self.cx.say("Cancelled; nothing was written") };
        match outcome {
            Ok(Outcome::Written(message)) => self.cx.say(message),
            Ok(Outcome::Text(mut text, rows)) => {
                let fitting = &text.as_bytes()[..text.len().min(MAX_COPY_BYTES)];
                text.truncate(fitting.iter().rposition(|&it| it == b'\n').map_or(0, |at| at + 1));
                let (copied, all) = (text.lines().skip(1).count(), text::count(rows as u64, "row"));
                if copied < rows {
                    let some = text::grouped(copied as u64);
                    self.cx.complain(format!(
                        "Copied only the first {some} of {all}; & narrows them, and E exports all"
                    ));
                } else {
                    self.cx.say(format!("Copied {all}, if the terminal allows it (OSC 52)"));
                }
                self.effects.push(Effect::Copy(text));
            }
            Ok(Outcome::Markdown(text)) => {
                self.cx.say("Copied this place as Markdown, if the terminal allows it (OSC 52)");
                self.effects.push(Effect::Copy(text));
            }
            Err(error) => self.complain(&error),
        }
    }
}

fn format_of(path: &Path) -> Format {
    let is_json = path.extension().is_some_and(|name| name.eq_ignore_ascii_case("json"));
    if is_json { Format::Json } else { Format::Csv }
}
