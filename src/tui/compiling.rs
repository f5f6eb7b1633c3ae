//! Source that is compiled again when it is saved: its last two results, and what to say of them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use rgp_decoder::ApiStage;

use super::versions::Loaded;
use super::view::Tone;
use crate::compile::{Compiled, Plan, Recompiler, Rejected};
use crate::report::compiled::{changes, overview};
use crate::session::{self, Session};

/// Of what a compiler prints, the status line shows this many lines. Its first error is among them.
const MAX_LINES: usize = 8;

pub struct Compiling {
    recompiler: Recompiler,
    /// See [`Options::compiled_from`](super::Options::compiled_from).
    pub sources: Vec<(Option<ApiStage>, String)>,
    /// The last that compiled.
    pub latest: Compiled,
    /// The last before it that had other code.
    pub before: Option<Arc<Session>>,
    /// Why `latest` is not what the source now says.
    pub failure: Option<String>,
    /// How `latest` differs from the compilation before it. `None` for the first.
    changes: Option<Vec<String>>,
    /// Those that the compilation before did not have.
    new_notes: Vec<String>,
}

impl Compiling {
    pub fn start(plan: Plan, first: Compiled, wake: impl Fn() + Send + 'static) -> Result<Self> {
        let texts = plan.units.iter().filter(|unit| unit.is_text());
        let sources = texts.map(|unit| (unit.stage, unit.path.to_string_lossy().into())).collect();
        let (recompiler, new_notes) =
            (Recompiler::start(plan, &first, wake)?, first.build.notes.clone());
        Ok(Self {
            recompiler,
            sources,
            latest: first,
            before: None,
            failure: None,
            changes: None,
            new_notes,
        })
    }

    pub fn compile_now(&self) {
        self.recompiler.compile_now();
    }

    pub fn is_busy(&self) -> bool {
        self.recompiler.is_busy()
    }

    pub fn loaded(&self) -> Loaded {
        Loaded { session: Arc::clone(&self.latest.session), entry: None }
    }

    /// The ids of those that a comparison leaves out, so that it opens on the one that was edited.
    pub fn unchanged_shaders(&self) -> HashSet<String> {
        let described = |session: &Session| -> Vec<_> {
            session.program.functions().iter().map(|it| (it.name.clone(), it.resources)).collect()
        };
        let before = HashMap::<_, _>::from_iter(self.before.iter().flat_map(|it| described(it)));
        let after = described(&self.latest.session).into_iter();
        after.filter(|(id, resources)| before.get(id) == Some(resources)).map(|it| it.0).collect()
    }

    /// Takes the next result, if there is one, and returns whether it compiled.
    pub fn receive(&mut self) -> Option<bool> {
        match self.recompiler.result()? {
            Ok(compiled) => self.replace(compiled),
            Err(error) => {
                let diagnostics = error.downcast_ref::<Rejected>().map(|it| &*it.diagnostics);
                let lines = excerpt(diagnostics.unwrap_or_default());
                self.failure =
                    Some(format!("{lines}{error:#}\nThis is the last code that compiled"));
            }
        }
        Some(self.failure.is_none())
    }

    fn replace(&mut self, compiled: Compiled) {
        let old = std::mem::replace(&mut self.latest, compiled);
        let sessions = [&*old.session, &*self.latest.session];
        let changes =
            changes(sessions, &session::compare(sessions, None, |_| true).unwrap_or_default());
        let notes = self.latest.build.notes.iter().filter(|note| !old.build.notes.contains(note));
        self.new_notes = notes.cloned().collect();
        // Saving a comment must not take away the change that D shows.
        if !changes.is_empty() {
            self.before = Some(old.session);
        }
        (self.changes, self.failure) = (Some(changes), None);
    }

    /// What to say of the last result.
    pub fn message(&self) -> (Tone, String) {
        if let Some(failure) = &self.failure {
            return (Tone::Problem, failure.clone());
        }
        let build = &self.latest.build;
        let mut text = excerpt(&build.diagnostics);
        text += &match self.changes.as_deref() {
            None => {
                overview(&self.latest.session).join("\n") + "\nSaving the source compiles it again"
            }
            Some([]) => "Compiled again, to the same code".into(),
            Some(changes) => changes.join("\n") + "; D compares",
        };
        self.new_notes.iter().for_each(|note| text += &format!("\nNote: {note}"));
        (if build.diagnostics.is_empty() { Tone::Plain } else { Tone::Problem }, text)
    }
}

/// Each line ends in a line feed.
fn excerpt(diagnostics: &str) -> String {
    let lines = Vec::from_iter(diagnostics.lines().filter(|line| !line.trim().is_empty()));
    let is_error = |line: &&str| line.to_ascii_lowercase().contains("error:");
    let first =
        lines.iter().position(is_error).unwrap_or(0).min(lines.len().saturating_sub(MAX_LINES));
    lines[first..].iter().take(MAX_LINES).map(|line| line.replace('\t', " ") + "\n").collect()
}
