//! The warning for `-o x.csv` without `--csv`. A file's name never chooses its format.

use std::path::PathBuf;

use clap::ArgMatches;

use crate::exit;
use crate::paths::display_path;

/// Warns if a command's output is named after a format that the command has, and was not asked for.
pub fn warn_of_extension(command: &ArgMatches) {
    let Ok(Some(path)) = command.try_get_one::<PathBuf>("output") else { return };
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let flag = |name| command.try_get_one::<bool>(name).ok().flatten().copied();
    let format = command.try_get_raw("format").ok().flatten().and_then(|mut values| values.next());
    let is_format = |name: &str| format.is_some_and(|format| format.eq_ignore_ascii_case(name));
    let remedy = match (extension.as_str(), flag("csv"), flag("json")) {
        _ if flag("learned") == Some(true) => return,
        ("csv", ..) if flag("markdown") == Some(true) => "give --csv in place of --markdown",
        ("json", ..) if flag("markdown") == Some(true) => "give --json in place of --markdown",
        ("md", Some(false), Some(false)) if flag("markdown") == Some(false) => "add --markdown",
        ("csv", Some(false), Some(true)) => "give --csv in place of --json",
        ("json", Some(true), Some(false)) => "give --json in place of --csv",
        ("csv", Some(false), _) => "add --csv",
        ("json", _, Some(false)) => "add --json",
        ("csv", ..) if is_format("perfetto") => "leave out --format perfetto",
        ("json", ..) if is_format("csv") => "add --format perfetto",
        _ => return,
    };
    let promised =
        if extension == "md" { "Markdown".into() } else { extension.to_ascii_uppercase() };
    let name = display_path(path);
    exit::warn(format_args!("{name} will not hold {promised}; {remedy} for that"));
}
