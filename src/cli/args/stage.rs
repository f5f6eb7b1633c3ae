//! The names of shader stages, as the graphics APIs and their tools spell them.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

/// Each name that reports print, and the others that are accepted for it.
const ALIASES: [(&str, &[&str]); 9] = [
    ("vs", &["vertex", "vert"]),
    ("hs", &["hull", "tcs", "tesc"]),
    ("ds", &["domain", "tes", "tese"]),
    ("gs", &["geometry", "geom"]),
    ("task", &["amplification", "as"]),
    ("mesh", &["ms"]),
    ("ps", &["pixel", "fragment", "frag", "fs"]),
    ("cs", &["compute", "comp"]),
    ("rt", &["raytracing", "ray-tracing"]),
];

/// Parses an API stage or a hardware stage. The help lists only the names that reports print.
pub fn stage_of<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let spellings = move |&stage: &T| {
        let own = ALIASES.iter().filter(|(short, _)| *short == name(stage));
        PossibleValue::new(name(stage)).aliases(own.flat_map(|(_, aliases)| *aliases))
    };
    PossibleValuesParser::new(all.iter().map(spellings)).map(move |text| {
        let named = all.iter().find(|stage| spellings(stage).matches(&text, true));
        *named.expect("clap accepts only these names")
    })
}
