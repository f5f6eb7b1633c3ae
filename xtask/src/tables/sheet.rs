//! Reads `fields.txt`, the list of what to probe.

use anyhow::{Context, Result, bail};
use rgp_decoder::isa::internals::{Family, Field, Role};

/// What a field may turn out to be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shape {
    Register(Role),
    Image,
    Choice,
    Number,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Candidate {
    pub shape: Shape,
    pub field: Field,
    /// The fields that may modify a register, or that hold a number's high bits.
    pub flags: Vec<Field>,
}

/// Values for some fields.
pub type Setting = Vec<(Field, u32)>;

#[derive(Default)]
pub struct Section {
    families: Vec<&'static str>,
    texts: Vec<&'static str>,
    pub candidates: Vec<Candidate>,
    pub presets: Setting,
    pub seeds: Vec<Setting>,
}

impl Section {
    pub fn is_for(&self, family: Family) -> bool {
        self.families.contains(&format!("{family:?}").as_str())
    }

    pub fn applies_to(&self, text: &str) -> bool {
        self.texts.is_empty() || self.texts.iter().any(|wanted| text.contains(wanted))
    }

    fn add(&mut self, entry: &str) -> Result<()> {
        let parts: Vec<&str> = entry.split_whitespace().collect();
        let field = |text: &str| Field::parse(text).context("a bad field");
        let setting = || -> Result<Setting> {
            parts[1..].chunks_exact(2).map(|pair| Ok((field(pair[0])?, pair[1].parse()?))).collect()
        };
        let shape = match parts[0] {
            "preset" => return setting().map(|setting| self.presets.extend(setting)),
            "seed" => return setting().map(|setting| self.seeds.push(setting)),
            "source" => Shape::Register(Role::Source),
            "destination" => Shape::Register(Role::Destination),
            "data" => Shape::Register(Role::Data),
            "image" => Shape::Image,
            "choice" => Shape::Choice,
            "number" => Shape::Number,
            other => bail!("no such word as {other}"),
        };
        let fields = parts[1..].iter().map(|text| field(text)).collect::<Result<Vec<_>>>()?;
        if shape == Shape::Choice {
            let choice = |field| Candidate { shape, field, flags: Vec::new() };
            self.candidates.extend(fields.into_iter().map(choice));
        } else {
            let (&field, flags) = fields.split_first().context("no field")?;
            self.candidates.push(Candidate { shape, field, flags: flags.to_vec() });
        }
        Ok(())
    }
}

/// The sections for a table, such as `gfx11`.
pub fn read(table: &str) -> Result<Vec<Section>> {
    let (mut sections, mut is_wanted) = (Vec::<Section>::new(), false);
    let lines = include_str!("fields.txt").lines();
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if !line.starts_with(' ') {
            let mut parts = line.splitn(3, ": ").map(|part| part.split(' ').collect::<Vec<_>>());
            let [families, generations, texts] = [(); 3].map(|()| parts.next().unwrap_or_default());
            is_wanted = generations.contains(&table.trim_start_matches("gfx"));
            sections.extend(is_wanted.then(|| Section { families, texts, ..Section::default() }));
        } else if let Some(section) = sections.last_mut().filter(|_| is_wanted) {
            let added = line.split(';').try_for_each(|entry| section.add(entry));
            added.with_context(|| format!("in fields.txt, at `{}`", line.trim()))?;
        }
    }
    Ok(sections)
}
