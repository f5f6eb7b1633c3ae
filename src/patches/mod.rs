//! The token rules that hardware has not confirmed: the built-in ones, and the user's.

mod file;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rgp_decoder::{Effect, Generation, Rule, printable};

pub use file::Patch;
use file::parse;

const BUILT_IN: &str = include_str!("../../patches/graphics.toml");
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Rules in the order in which they apply: the built-in ones, then each file's.
#[derive(Clone, Debug, Default)]
pub struct Patches(Vec<Patch>);

impl Patches {
    pub fn load(files: &[PathBuf], built_in: bool) -> Result<Self> {
        let mut patches = if built_in { parse(BUILT_IN.as_bytes(), "built in")? } else { vec![] };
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
            patches.extend(parse(&bytes, &source)?);
        }
        Ok(Self(patches))
    }

    pub fn rules(&self) -> Vec<Rule> {
        self.0.iter().map(|patch| patch.rule.clone()).collect()
    }

    /// The rules for a generation that no later one replaces.
    pub fn in_force(&self, generation: Generation) -> impl Iterator<Item = &Patch> {
        let applying = self.0.iter().filter(move |p| p.rule.generations.contains(&generation));
        applying.clone().enumerate().filter_map(move |(index, patch)| {
            let mut later = applying.clone().skip(index + 1);
            let replaced = later.any(|other| match (&patch.rule.effect, &other.rule.effect) {
                (Effect::Emits(subject, _), Effect::Emits(other, _)) => subject == other,
                _ => false,
            });
            (!replaced).then_some(patch)
        })
    }
}
