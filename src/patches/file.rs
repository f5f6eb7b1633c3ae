//! The format of a patch file.

use std::ops::Range;

use anyhow::{Result, anyhow};
use rgp_decoder::isa::{self, Class};
use rgp_decoder::trace::Token;
use rgp_decoder::{Effect, Emission, Generation, Rule, Subject, printable};
use serde::Deserialize;
use toml::{Spanned, Value};

const VERSION: i64 = 1;
const MAX_RULES: usize = 1000;

const TOKENS: [(&str, Token); 14] = [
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

#[derive(Clone, Debug)]
pub struct Patch {
    pub name: String,
    /// `built in`, or the file.
    pub source: String,
    /// The rule in words.
    pub summary: String,
    pub evidence: String,
    pub rule: Rule,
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
    if number != VERSION {
        let message = format!(
            "format version {number} is unknown; this rgp-tui reads version {VERSION}, so correct it or upgrade"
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
        let rule = rule(entry)?;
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

fn rule(spanned: &Spanned<Entry>) -> Result<Rule, Mistake> {
    let entry = spanned.get_ref();
    let generations = list(&entry.generations, generations)?.concat();
    let effect = match (&entry.class, &entry.opcode, &entry.tokens, &entry.no_instruction) {
        (Some(name), None, Some(tokens), None) => {
            let classes = Class::ALL.iter().map(|&class| (class.name(), class));
            let class = choose("class", name.get_ref(), name.span(), classes)?;
            Effect::Emits(Subject::Class(class), list(tokens, emission)?)
        }
        (None, Some(name), Some(tokens), None) => {
            Effect::Emits(Subject::Opcode(opcode(name, &generations)?), list(tokens, emission)?)
        }
        (None, None, None, Some(kinds)) => Effect::NoInstruction(list(kinds, kind)?),
        _ => {
            let message =
                "a rule needs `tokens` with either `class` or `opcode`, or `no-instruction` alone";
            return Err((spanned.span(), message.to_owned()));
        }
    };
    Ok(Rule { generations, effect })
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
    use Generation::*;
    let choices: [(_, &[_]); 8] = [
        ("gfx9", &[Gfx9]),
        ("gfx10", &[Gfx10_1, Gfx10_3]),
        ("gfx10.1", &[Gfx10_1]),
        ("gfx10.3", &[Gfx10_3]),
        ("gfx11", &[Gfx11, Gfx11_5]),
        ("gfx11.0", &[Gfx11]),
        ("gfx11.5", &[Gfx11_5]),
        ("gfx12", &[Gfx12]),
    ];
    choose("generation", name.get_ref(), name.span(), choices.into_iter())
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
    let Value::String(name) = value.get_ref() else { return kind(value).map(Emission::Kind) };
    let tokens = TOKENS.iter().map(|&(name, token)| (name, Emission::Token(token)));
    choose("token", name, value.span(), tokens.chain([("none", Emission::Nothing)]))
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
    match effect {
        Effect::Emits(subject, emissions) => {
            let word = |emission: &Emission| match emission {
                Emission::Token(token) => token.name().to_owned(),
                Emission::Kind(kind) => format!("kind {kind}"),
                _ => "no token".to_owned(),
            };
            let subject = match subject {
                Subject::Class(class) => class.name(),
                Subject::Opcode(name) => name,
                _ => "?",
            };
            format!(
                "{subject} emits {}",
                emissions.iter().map(word).collect::<Vec<_>>().join(" or ")
            )
        }
        Effect::NoInstruction(kinds) => {
            let kinds: Vec<_> = kinds.iter().map(u8::to_string).collect();
            format!("kinds {} are no instructions", kinds.join(", "))
        }
        _ => String::new(),
    }
}
