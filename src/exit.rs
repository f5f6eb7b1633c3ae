//! Exit statuses, and the messages on standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

/// The input is unusable, or the output could not be written.
pub const FAILED: u8 = 1;
/// The same status that clap gives a command line that it cannot parse.
const WRONG_CALL: u8 = 2;
/// A figure is past a threshold that the caller set.
const THRESHOLD_CROSSED: u8 = 3;

pub const OUT_OF_MEMORY: &str = "memory ran out; a capture needs 4 to 20 times its size, so raise \
                                 any limit such as `ulimit -v`, or use a machine with more";

/// An error with another status than [`FAILED`].
#[derive(Debug)]
struct WithStatus(u8, String);

impl Display for WithStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.1)
    }
}

impl std::error::Error for WithStatus {}

/// An error that lies in the command line and not in the input, such as a wave that does not exist.
pub fn wrong_call(message: impl Into<String>) -> anyhow::Error {
    WithStatus(WRONG_CALL, message.into()).into()
}

/// For a command to return once it has written its report.
pub fn threshold_crossed(message: impl Into<String>) -> anyhow::Error {
    WithStatus(THRESHOLD_CROSSED, message.into()).into()
}

/// Prints why the program failed.
pub fn report(error: &anyhow::Error) -> ExitCode {
    say("error", format_args!("{error:#}"));
    error.downcast_ref::<WithStatus>().map_or(FAILED, |error| error.0).into()
}

pub fn warn(message: impl Display) {
    say("warning", message);
}

/// Unlike `eprintln!`, this does not panic when standard error is closed.
pub fn say(kind: &str, message: impl Display) {
    let message = message.to_string();
    let lines: Vec<_> =
        message.lines().map(|line| rgp_decoder::printable(line.as_bytes())).collect();
    _ = io::stderr().write_all(format!("{kind}: {}\n", lines.join("\n")).as_bytes());
}
