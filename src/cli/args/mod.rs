//! The groups of arguments that commands share, so that a flag means the same everywhere.

mod extension;
mod input;
mod output;
mod selection;
mod stage;

use clap::builder::{PossibleValuesParser, TypedValueParser};

pub use extension::warn_of_extension;
pub use input::{Decoding, File, InPass, Input, Sources, open};
pub use output::{Output, Report};
pub use selection::{NO_SUCH_STAGE, Shaders, Waves};
pub use stage::stage_of;

use crate::exit;

/// Warnings that a command prints. `summary --json` and the Capture view have them all.
const MAX_WARNINGS: usize = 10;

/// Parses one of a few named values, which the help and the completions then list.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(|&value| name(value))).map(move |text| {
        let named = all.iter().find(|&&value| name(value).eq_ignore_ascii_case(&text));
        *named.expect("clap accepts only these names")
    })
}

/// Prints the first few warnings, and counts the rest.
pub fn warn_of_many(warnings: impl IntoIterator<Item = impl std::fmt::Display>) {
    say_many("warning", warnings);
}

/// The same for messages of any kind.
pub fn say_many(kind: &str, messages: impl IntoIterator<Item = impl std::fmt::Display>) {
    let mut messages = messages.into_iter();
    messages.by_ref().take(MAX_WARNINGS).for_each(|message| exit::say(kind, message));
    if let more @ 1.. = messages.count() {
        exit::say(kind, format_args!("{more} more of that kind"));
    }
}
