//! The format of a patch file.

use std::ops::Range;

use anyhow::{Result, anyhow};
use rgp_decoder::isa::{self, Class};
use rgp_decoder::trace::Token;
use rgp_decoder::{Effect, Emission, Generation, LearnedRule, Rule, Subject, WaveSize, printable};
use serde::Deserialize;
use toml::{Spanned, Value};

/// Version 2 added `second-token` and `wave-size`. A version 1 file means what it always meant.
pub(super) const VERSION: i64 = 2;
const MAX_RULES: usize = 1000;

pub(super) const NO_TOKEN: &str = "none";
pub(super) const SAME_TOKEN: &str = "same";

pub(super) const TOKENS: [(&str, Token); 14] = [
    ("salu", Token::Salu),
    ("smem", Token::Smem),
    ("valu", Token::Valu),
    ("vmem", Token::Vmem),
    ("flat", Token::Flat),
    ("lds", Token::Lds),
    ("bvh", Token::Bvh),
    ("export", Token::Export),
    ("taken", Token::BranchTaken),
    ("not-taken", Token::BranchNotTaken),
    ("jump", Token::Jump),
    ("message", Token::Message),
    ("barrier", Token::Barrier),
    ("immediate", Token::Immediate),
];

pub(super) const GENERATIONS: [(&str, &[Generation]); 8] = [
    ("gfx9", &[Generation::Gfx9]),
    ("gfx10", &[Generation::Gfx10_1, Generation::Gfx10_3]),
    ("gfx10.1", &[Generation::Gfx10_1]),
    ("gfx10.3", &[Generation::Gfx10_3]),
    ("gfx11", &[Generation::Gfx11, Generation::Gfx11_5]),
    ("gfx11.0", &[Generation::Gfx11]),
    ("gfx11.5", &[Generation::Gfx11_5]),
    ("gfx12", &[Generation::Gfx12]),
];

#[derive(Clone, Debug)]
pub struct Patch {
    pub name: String,
    /// `built in`, `learned`, or the file.
    pub source: String,
    /// The rule in words.
    pub summary: String,
    pub evidence: String,
    pub rule: Rule,
}

impl Patch {
    pub fn learned(
        LearnedRule { rule, waves, is_ambiguous, .. }: &LearnedRule,
        number: u32,
    ) -> Self {
        let doubt =
            if *is_ambiguous { " The same rule for another opcode fits as well." } else { "" };
        Self {
            name: format!("learned-{number}"),
            source: "learned".into(),
            summary: summary(&rule.effect),
            evidence: format!("Waves that fit only with it: {}.{doubt}", waves.len()),
            rule: rule.clone(),
        }
    }
}

/// Read first, so that a newer file is refused for its version and not for a key that we lack.
#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: i64,
    #[serde(default)]
    rule: Vec<Spanned<Entry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Entry {
    name: Option<String>,
    generations: Spanned<Vec<Spanned<String>>>,
    class: Option<Spanned<String>>,
    opcode: Option<Spanned<String>>,
    tokens: Option<Spanned<Vec<Spanned<Value>>>>,
    second_token: Option<Spanned<Vec<Spanned<Value>>>>,
    wave_size: Option<Spanned<Value>>,
    no_instruction: Option<Spanned<Vec<Spanned<Value>>>>,
    evidence: Option<String>,
}

/// Where in the text, and what is wrong.
type Mistake = (Range<usize>, String);

pub fn parse(bytes: &[u8], source: &str) -> Result<Vec<Patch>> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    parse_text(&text, source).map_err(|(span, message)| {
        let line = 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count();
        anyhow!("{source}, line {line}: {}", printable(message.as_bytes()))
    })
}

fn parse_text(text: &str, source: &str) -> Result<Vec<Patch>, Mistake> {
    let syntax =
        |error: toml::de::Error| (error.span().unwrap_or(0..0), error.message().to_owned());
    let Some(version) = toml::from_str::<Versioned>(text).map_err(syntax)?.version else {
        return Err((
            0..0,
            format!("the format version is missing; start the file with `version = {VERSION}`"),
        ));
    };
    let Some(number) = version.get_ref().as_integer() else {
        return Err((version.span(), format!("write `version = {VERSION}`, with a bare number")));
    };
    if !(1..=VERSION).contains(&number) {
        let message = format!(
            "format version {number} is unknown; this rgp-tui reads versions 1 to {VERSION}, so correct it or upgrade"
        );
        return Err((version.span(), message));
    }
    let file: File = toml::from_str(text).map_err(syntax)?;
    if let Some(excess) = file.rule.get(MAX_RULES) {
        return Err((
            excess.span(),
            format!("a file can hold {MAX_RULES} rules; use `class` to need fewer"),
        ));
    }
    let patch = |(index, entry): (usize, &Spanned<Entry>)| {
        let rule = rule(entry, number)?;
        let text = |field: &Option<String>| field.as_ref().map(|text| printable(text.as_bytes()));
        Ok(Patch {
            name: text(&entry.get_ref().name).unwrap_or_else(|| format!("rule {}", index + 1)),
            source: source.to_owned(),
            summary: summary(&rule.effect),
            evidence: text(&entry.get_ref().evidence).unwrap_or_default(),
            rule,
        })
    };
    file.rule.iter().enumerate().map(patch).collect()
}

fn rule(spanned: &Spanned<Entry>, version: i64) -> Result<Rule, Mistake> {
    let entry = spanned.get_ref();
    let generations = list(&entry.generations, generations)?.concat();
    let subject = match (&entry.class, &entry.opcode) {
        (Some(name), None) => {
            let classes = Class::ALL.iter().map(|&class| (class.name(), class));
            Some(Subject::Class(choose("class", name.get_ref(), name.span(), classes)?))
        }
        (None, Some(name)) => Some(Subject::Opcode(opcode(name, &generations)?)),
        _ => None,
    };
    if let (Some(size), None) = (&entry.wave_size, &entry.second_token) {
        return Err((size.span(), "`wave-size` goes only with `second-token`; remove it".into()));
    }
    let has_no_subject = entry.class.is_none() && entry.opcode.is_none();
    let effect = match (subject, &entry.tokens, &entry.second_token, &entry.no_instruction) {
        (Some(subject), Some(tokens), None, None) => {
            Effect::Emits(subject, list(tokens, emission)?)
        }
        (Some(_), None, Some(tokens), None) if version < 2 => {
            let message = "`second-token` is new in format version 2; write `version = 2`";
            return Err((tokens.span(), message.to_owned()));
        }
        (Some(subject), None, Some(tokens), None) => {
            let wave_size = entry.wave_size.as_ref().map(wave_size).transpose()?;
            Effect::SecondToken { subject, emissions: list(tokens, second_emission)?, wave_size }
        }
        (None, None, None, Some(kinds)) if has_no_subject => {
            Effect::NoInstruction(list(kinds, kind)?)
        }
        _ => {
            let message = "a rule needs either `class` or `opcode` with either `tokens` or \
                           `second-token`, or `no-instruction` alone";
            return Err((spanned.span(), message.to_owned()));
        }
    };
    Ok(Rule { generations, effect })
}

fn wave_size(value: &Spanned<Value>) -> Result<WaveSize, Mistake> {
    match value.get_ref().as_integer() {
        Some(32) => Ok(WaveSize::Wave32),
        Some(64) => Ok(WaveSize::Wave64),
        _ => Err((value.span(), "a wave size is 32 or 64, without quotes".to_owned())),
    }
}

fn list<T, U>(
    items: &Spanned<Vec<Spanned<T>>>,
    read: fn(&Spanned<T>) -> Result<U, Mistake>,
) -> Result<Vec<U>, Mistake> {
    if items.get_ref().is_empty() {
        return Err((items.span(), "this list is empty; name at least one value".to_owned()));
    }
    items.get_ref().iter().map(read).collect()
}

fn choose<T>(
    what: &str,
    name: &str,
    span: Range<usize>,
    choices: impl Iterator<Item = (&'static str, T)> + Clone,
) -> Result<T, Mistake> {
    let found = choices.clone().find(|(choice, _)| choice.eq_ignore_ascii_case(name.trim()));
    found.map(|(_, value)| value).ok_or_else(|| {
        let names: Vec<_> = choices.map(|(name, _)| name).collect();
        (span, format!("`{name}` is no {what}; use one of {}", names.join(", ")))
    })
}

fn generations(name: &Spanned<String>) -> Result<&'static [Generation], Mistake> {
    choose("generation", name.get_ref(), name.span(), GENERATIONS.into_iter())
}

fn opcode(name: &Spanned<String>, generations: &[Generation]) -> Result<String, Mistake> {
    let written = name.get_ref().trim().to_ascii_lowercase();
    // A listing shows the encoding after the opcode, and people copy from listings.
    let suffixes = ["_dpp", "_sdwa", "_e32", "_e64"];
    let bare = suffixes.iter().fold(&*written, |name, end| name.strip_suffix(end).unwrap_or(name));
    let exists = |&generation: &Generation| isa::mnemonics(generation).any(|known| known.0 == bare);
    if generations.iter().any(exists) {
        return Ok(bare.to_owned());
    }
    let message =
        format!("`{written}` is no opcode of these generations; copy its name from the listing");
    Err((name.span(), message))
}

fn emission(value: &Spanned<Value>) -> Result<Emission, Mistake> {
    emission_among(value, &[(NO_TOKEN, Emission::Nothing)])
}

fn second_emission(value: &Spanned<Value>) -> Result<Emission, Mistake> {
    emission_among(value, &[(NO_TOKEN, Emission::Nothing), (SAME_TOKEN, Emission::Same)])
}

fn emission_among(
    value: &Spanned<Value>,
    more: &[(&'static str, Emission)],
) -> Result<Emission, Mistake> {
    let Value::String(name) = value.get_ref() else { return kind(value).map(Emission::Kind) };
    let tokens = TOKENS.iter().map(|&(name, token)| (name, Emission::Token(token)));
    choose("token", name, value.span(), tokens.chain(more.iter().copied()))
        .map_err(|(span, message)| (span, message + ", or a kind's number without quotes"))
}

fn kind(value: &Spanned<Value>) -> Result<u8, Mistake> {
    let message = match value.get_ref().as_integer().map(u8::try_from) {
        Some(Ok(kind)) if !Rule::PARTNER_KINDS.contains(&kind) => return Ok(kind),
        Some(Ok(kind)) => {
            format!("kind {kind} reports the partner SIMD, and no rule can change that; remove it")
        }
        _ => "a token kind is a whole number from 0 to 255, without quotes".to_owned(),
    };
    Err((value.span(), message))
}

fn summary(effect: &Effect) -> String {
    let name = |subject: &Subject| match subject {
        Subject::Class(class) => class.name().to_owned(),
        Subject::Opcode(name) => name.clone(),
        _ => "?".to_owned(),
    };
    let words = |emissions: &[Emission]| {
        emissions.iter().map(Emission::to_string).collect::<Vec<_>>().join(" or ")
    };
    match effect {
        Effect::Emits(subject, emissions) => {
            format!("{} emits {}", name(subject), words(emissions))
        }
        Effect::SecondToken { subject, emissions, wave_size } => {
            let tokens: Vec<_> =
                emissions.iter().copied().filter(|&it| it != Emission::Nothing).collect();
            let follows = if tokens.len() < emissions.len() { "may follow" } else { "follows" };
            let size =
                wave_size.map(|size| format!(" in wave{}", size.lanes())).unwrap_or_default();
            match &tokens[..] {
                [] => format!("{}{size} has no second token", name(subject)),
                _ => format!("{}{size} {follows} its token with {}", name(subject), words(&tokens)),
            }
        }
        Effect::NoInstruction(kinds) => match &kinds[..] {
            [kind] => format!("kind {kind} is no instruction"),
            _ => {
                let kinds: Vec<_> = kinds.iter().map(u8::to_string).collect();
                format!("kinds {} are no instructions", kinds.join(", "))
            }
        },
        _ => String::new(),
    }
}
