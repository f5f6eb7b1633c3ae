//! The token rules that hardware has not confirmed: the built-in ones, and the user's.

#[cfg(test)]
mod built_in;
mod file;
#[cfg(test)]
mod tests;
mod write;

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rgp_decoder::{Effect, Generation, Options, printable};

pub use file::Patch;
use file::parse;
pub use write::write;

const BUILT_IN: &str = include_str!("../../patches/graphics.toml");
const MAX_FILE_BYTES: u64 = 1 << 20;

/// The rules that a capture is decoded with.
#[derive(Clone, Debug, Default)]
pub struct Patches {
    built_in: Vec<Patch>,
    /// Each file's, in order.
    own: Vec<Patch>,
    /// No rule is learned, and no wave is repaired.
    strict: bool,
}

impl Patches {
    /// Learning would bring the built-in rules back, so without them it is strict.
    pub fn load(files: &[PathBuf], built_in: bool) -> Result<Self> {
        let mut patches = Self { strict: !built_in, ..Self::default() };
        if built_in {
            patches.built_in = parse(BUILT_IN.as_bytes(), "built in")?;
        }
        for path in files {
            let source = printable(path.as_os_str().as_encoded_bytes());
            let mut bytes = Vec::new();
            std::fs::File::open(path)
                .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
                .with_context(|| format!("cannot read the patch file {source}"))?;
            ensure!(
                bytes.len() as u64 <= MAX_FILE_BYTES,
                "{source} is larger than 1 MiB, the limit for a patch file; check the path after --patch"
            );
            patches.own.extend(parse(&bytes, &source)?);
        }
        Ok(patches)
    }

    pub fn strict_if(self, strict: bool) -> Self {
        Self { strict: self.strict || strict, ..self }
    }

    pub fn options(&self) -> Options {
        let rules = |patches: &[Patch]| patches.iter().map(|patch| patch.rule.clone()).collect();
        let mut options = Options::default();
        (options.rules, options.patches) = (rules(&self.built_in), rules(&self.own));
        options.strict = self.strict;
        options
    }

    /// For each of the user's rules that names a kind that no wave can get.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.own.iter().filter_map(|Patch { name, source, rule, .. }| {
            let dropped = |&generation: &Generation| {
                let kinds: Vec<_> = rule.dropped_kinds(generation).iter().map(u8::to_string).collect();
                (!kinds.is_empty()).then(|| format!("{} on {}", kinds.join(", "), generation.name()))
            };
            let generations = Generation::ALL.iter().filter(|it| rule.generations.contains(it));
            let dropped: Vec<_> = generations.filter_map(dropped).collect();
            (!dropped.is_empty()).then(|| {
                format!(
                    "{source}, {name}: kind {} reports the partner SIMD, so such tokens are dropped \
                     whatever the rule says; remove it",
                    dropped.join(" and ")
                )
            })
        })
    }

    /// The rules for a generation that no later one replaces. Learned rules apply after the built-in
    /// ones, and before the user's.
    pub fn in_force<'a>(&'a self, generation: Generation, learned: &'a [Patch]) -> Vec<&'a Patch> {
        let all = self.built_in.iter().chain(learned).chain(&self.own);
        let applying: Vec<_> = all.filter(|it| it.rule.generations.contains(&generation)).collect();
        let replaces = |later: &Patch, patch: &Patch| match (&patch.rule.effect, &later.rule.effect)
        {
            (Effect::Emits(subject, _), Effect::Emits(other, _))
            | (Effect::SecondToken { subject, .. }, Effect::SecondToken { subject: other, .. }) => {
                subject == other
            }
            _ => false,
        };
        let stands = |(index, patch): &(usize, &&Patch)| {
            !applying[index + 1..].iter().any(|later| replaces(later, patch))
        };
        applying.iter().enumerate().filter(stands).map(|(_, &patch)| patch).collect()
    }
}
