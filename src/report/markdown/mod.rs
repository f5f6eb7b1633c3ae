//! What belongs in a merge request, as `--markdown` prints it and the viewer's `Y` copies it: a list
//! of facts, a fenced excerpt, and the command that opens that place.

mod excerpt;
mod subject;
mod syntax;

use std::fmt;

pub use excerpt::{Excerpt, MAX_LINES, MAX_RANGE};
pub use subject::Subject;
use subject::{Facts, MODELLED};
use syntax::{code, fenced};

use super::command::{diff_command, viewer_command};
use crate::analysis::diff::{AFTER, BEFORE, Pair};
use crate::analysis::waves::shaders::ShaderKey;
use crate::session::{Session, comparison_warnings};

/// The captures that the block of a list names. Its excerpt has the others.
const MAX_NAMED: usize = 3;

pub struct Block {
    facts: Facts,
    excerpt: Excerpt,
    command: Option<String>,
}

impl Block {
    pub fn new(subject: &Subject, excerpt: Excerpt) -> Self {
        let command = Some(viewer_command(subject.session, &subject.start));
        Self { facts: subject.facts(), excerpt, command }
    }

    /// For a bug report that must hold no name: it has neither the capture's nor a command.
    pub fn anonymous(session: &Session, excerpt: Excerpt) -> Self {
        let mut facts = vec![("GPU", Subject::whole(session).gpu())];
        facts.extend(session.modelled.then(|| ("Capture", MODELLED.into())));
        Self { facts, excerpt, command: None }
    }

    /// Of BEFORE and AFTER, and perhaps of one pair of shaders. A fact that they share is
    /// given once.
    pub fn comparing(sessions: [&Session; 2], pair: Option<&Pair>, excerpt: Excerpt) -> Self {
        let shaders = [BEFORE, AFTER]
            .map(|side| Some(ShaderKey::Code(pair?.versions[side].as_ref()?.function)));
        let excerpt = excerpt.noting(comparison_warnings(sessions));
        let [before, after] = [BEFORE, AFTER].map(|side| {
            let session = sessions[side];
            let of_shader =
                |key| Subject::of_shader(session, (key, None), (session.waves_of(key), None));
            shaders[side].map_or_else(|| Subject::whole(session), of_shader).facts()
        });
        let mut facts = Facts::new();
        for (name, own) in &before {
            let other = after.iter().find(|fact| fact.0 == *name).map(|fact| &fact.1);
            facts.push(match other {
                Some(other) if other == own => (name, own.clone()),
                Some(other) => (name, format!("{own} → {other}")),
                None => (name, format!("before: {own}")),
            });
        }
        let new = after.iter().filter(|fact| before.iter().all(|known| known.0 != fact.0));
        facts.extend(new.map(|(name, own)| (*name, format!("after: {own}"))));
        let id = |side: usize| Some(sessions[side].shader_id(shaders[side]?));
        let command = Some(diff_command(sessions, id(AFTER).or(id(BEFORE)).as_deref()));
        Self { facts, excerpt, command }
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Excerpt { text, caption, notes } = &self.excerpt;
        for (name, value) in &self.facts {
            writeln!(f, "- **{name}:** {value}")?;
        }
        for note in notes {
            writeln!(f, "- **Note:** {}", code(note))?;
        }
        if !caption.is_empty() {
            write!(f, "\n{caption}:\n")?;
        }
        if !text.is_empty() {
            write!(f, "\n{}", fenced("text", text))?;
        }
        self.command.iter().try_for_each(|command| write!(f, "\n{}", fenced("sh", command)))
    }
}

/// Gathers the block of a list of captures, which are read one at a time.
#[derive(Default)]
pub struct Captures {
    names: Vec<String>,
    gpus: Vec<String>,
    /// Opens the first capture that has traced waves, or else the first of all.
    command: Option<(bool, String)>,
}

impl Captures {
    pub fn add(&mut self, subject: &Subject) {
        let session = subject.session;
        // The modelled one comes first, so that it is always among those that are named.
        self.names.insert(if session.modelled { 0 } else { self.names.len() }, subject.capture());
        self.gpus.extend(Some(subject.gpu()).filter(|gpu| !self.gpus.contains(gpu)));
        let has_waves = subject.shader().is_some_and(|row| row.waves > 0);
        if self.command.as_ref().is_none_or(|(had_waves, _)| has_waves && !had_waves) {
            self.command = Some((has_waves, viewer_command(session, &subject.start)));
        }
    }

    /// `filters` are the names and values of the flags that narrowed each row.
    pub fn block(self, filters: &[(&'static str, Option<&str>)], excerpt: Excerpt) -> Block {
        let some = |all: &[String]| match all.split_at_checked(MAX_NAMED) {
            Some((named, more @ [_, ..])) => {
                format!("{}; and {} more", named.join("; "), more.len())
            }
            _ if all.is_empty() => "none".into(),
            _ => all.join("; "),
        };
        let mut facts = vec![("Captures", some(&self.names)), ("GPU", some(&self.gpus))];
        facts.extend(filters.iter().filter_map(|&(name, value)| Some((name, code(value?)))));
        Block { facts, excerpt, command: self.command.map(|(_, command)| command) }
    }
}
