//! Keeps the decoder's `Rule::built_in()` equal to `patches/graphics.toml`.
//!
//! The decoder is packaged by itself and reads no TOML, so it holds the rules as Rust. After a
//! change to the file, `INSTA_UPDATE=always cargo test` writes them again.

use rgp_decoder::{Effect, Emission, Rule, Subject};

use super::{BUILT_IN, Patch, parse};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/decoder/src/built_in.rs");
const HEAD: &str = "\
//! Made from `patches/graphics.toml` by the application's tests. Edit that file, not this one.

use crate::Generation::*;
use crate::isa::Class;
use crate::trace::Token;
use crate::{Effect, Emission, Rule, Subject};

#[rustfmt::skip]
pub(crate) fn rules() -> Vec<Rule> {
    vec![
";

fn rust(Patch { name, rule, .. }: &Patch) -> String {
    let effect = match &rule.effect {
        Effect::NoInstruction(kinds) => format!("NoInstruction(vec!{kinds:?})"),
        Effect::Emits(of, emissions) => format!("Emits({}, {})", subject(of), list(emissions)),
        other => panic!("write the Rust for {other:?} here"),
    };
    let generations = &rule.generations;
    format!(
        "        // {name}
        Rule {{
            generations: vec!{generations:?},
            effect: Effect::{effect},
        }},\n"
    )
}

fn subject(subject: &Subject) -> String {
    match subject {
        Subject::Class(class) => format!("Subject::Class(Class::{class:?})"),
        Subject::Opcode(name) => format!("Subject::Opcode({name:?}.into())"),
        other => panic!("write the Rust for {other:?} here"),
    }
}

fn list(emissions: &[Emission]) -> String {
    let emissions = emissions.iter().map(|emission| match emission {
        Emission::Token(token) => format!("Emission::Token(Token::{token:?})"),
        other => format!("Emission::{other:?}"),
    });
    format!("vec![{}]", emissions.collect::<Vec<_>>().join(", "))
}

#[test]
fn the_decoders_rules_are_those_of_the_patch_file() {
    let patches = parse(BUILT_IN.as_bytes(), "built in").unwrap();
    let source = format!("{HEAD}{}    ]\n}}\n", patches.iter().map(rust).collect::<String>());
    let is_current = std::fs::read_to_string(SOURCE).unwrap().replace('\r', "") == source;
    if !is_current && std::env::var("INSTA_UPDATE").is_ok_and(|it| it == "always") {
        return std::fs::write(SOURCE, source).unwrap();
    }
    assert!(is_current, "{SOURCE} is out of date; run INSTA_UPDATE=always cargo test");
    assert!(patches.into_iter().map(|patch| patch.rule).eq(Rule::built_in()));
}
