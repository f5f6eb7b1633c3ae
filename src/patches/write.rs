//! Learned rules as a patch file.

use std::io::{self, Write};

use rgp_decoder::{Effect, Emission, Generation, Subject};
use toml::Value;

use super::file::{GENERATIONS, NO_TOKEN, Patch, SAME_TOKEN, TOKENS, VERSION};

/// The file holds opcodes and counts, and none of the capture's code, addresses or names.
pub fn write(patches: &[Patch], out: &mut dyn Write) -> io::Result<()> {
    let about = match patches {
        [] => "rgp-tui learned no rule from this capture.",
        _ => "Rules that rgp-tui learned from a capture. Pass this file with --patch.",
    };
    writeln!(out, "# {about}\nversion = {VERSION}")?;
    for Patch { name, rule, evidence, .. } in patches {
        let generations: Vec<_> = rule.generations.iter().filter_map(generation).collect();
        let mut keys = vec![("name", Value::from(&**name)), ("generations", generations.into())];
        match &rule.effect {
            Effect::Emits(of, emissions) => keys.extend([subject(of), ("tokens", list(emissions))]),
            Effect::SecondToken { subject: of, emissions, wave_size } => {
                keys.extend([subject(of), ("second-token", list(emissions))]);
                keys.extend(wave_size.map(|size| ("wave-size", size.lanes().into())));
            }
            Effect::NoInstruction(kinds) => keys.push(("no-instruction", kinds.clone().into())),
            _ => {}
        }
        keys.push(("evidence", Value::from(&**evidence)));
        writeln!(out, "\n[[rule]]")?;
        keys.iter().try_for_each(|(key, value)| writeln!(out, "{key} = {value}"))?;
    }
    Ok(())
}

fn generation(generation: &Generation) -> Option<&'static str> {
    GENERATIONS.iter().find(|(_, generations)| *generations == [*generation]).map(|it| it.0)
}

fn subject(subject: &Subject) -> (&'static str, Value) {
    match subject {
        Subject::Opcode(name) => ("opcode", Value::from(&**name)),
        Subject::Class(class) => ("class", class.name().into()),
        _ => ("class", "unknown".into()),
    }
}

fn list(emissions: &[Emission]) -> Value {
    let value = |emission: &Emission| match *emission {
        Emission::Token(token) => TOKENS.iter().find(|it| it.1 == token).map(|it| it.0.into()),
        Emission::Kind(kind) => Some(kind.into()),
        Emission::Same => Some(SAME_TOKEN.into()),
        _ => Some(NO_TOKEN.into()),
    };
    Value::Array(emissions.iter().filter_map(value).collect())
}
