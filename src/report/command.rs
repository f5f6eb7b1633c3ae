//! The commands that open a capture or a comparison again, for a POSIX shell.

use std::ffi::OsStr;
use std::path::Path;

use crate::session::{Session, Start};

/// Opens the viewer at `start`, with the session's decoding flags, and in its pass unless `start`
/// has one.
pub fn viewer_command(session: &Session, start: &Start) -> String {
    let is_built_in = session.modelled && session.path.is_none();
    let capture = if is_built_in { "--demo".into() } else { file(session) };
    let mut words = vec!["rgp-tui".into(), capture];
    words.extend(flags(session, start.pass.as_deref(), start.shader.as_deref()));
    words.extend(start.event.map(|event| format!("--event {event}")));
    words.extend(start.wave.map(|wave| format!("--wave {wave}")));
    words.extend(start.pc.map(|pc| format!("--pc {pc}")));
    words.join(" ")
}

/// Opens the comparison of BEFORE and AFTER, on one shader if that is given.
pub fn diff_command([before, after]: [&Session; 2], shader: Option<&str>) -> String {
    const DUMP: &str = "--shader-dump";
    let words = ["rgp-tui diff".into(), file(before), file(after)];
    let [ours, theirs] = [before, after].map(|side| flags(side, None, shader));
    let dump = |flags: &[String]| flags.iter().find(|it| it.starts_with(DUMP)).cloned();
    let mut words = Vec::from(words);
    if dump(&ours) != dump(&theirs) {
        words.extend(dump(&ours).map(|flag| flag.replacen(DUMP, "--before-dump", 1)));
        words.extend(theirs.into_iter().map(|flag| match flag.strip_prefix(DUMP) {
            Some(path) => format!("--after-dump{path}"),
            None => flag,
        }));
    } else {
        words.extend(theirs);
    }
    words.join(" ")
}

/// Opens a capture with its shader dump.
pub fn dump_command(capture: &Path, dump: &Path) -> String {
    format!("rgp-tui {} --shader-dump {}", path(capture), path(dump))
}

fn flags(session: &Session, pass: Option<&str>, shader: Option<&str>) -> Vec<String> {
    let decoding = session.decoding_flags.iter().map(|(flag, value)| match value {
        Some(value) => format!("{flag} {}", path(value)),
        None => (*flag).into(),
    });
    let named = |flag: &str, name: &str| {
        // After a space, a name that starts with a dash would be taken for a flag.
        let joint = if name.starts_with('-') { '=' } else { ' ' };
        format!("{flag}{joint}{}", word(name.as_ref()))
    };
    let pass = pass.or(session.pass().map(|pass| &*pass.name)).map(|name| named("--pass", name));
    let gpu = session.offload_arch.as_deref().map(|gpu| named("--offload-arch", gpu));
    decoding.chain(gpu).chain(pass).chain(shader.map(|id| named("--shader", id))).collect()
}

fn file(session: &Session) -> String {
    session.path.as_deref().map_or("-".into(), path)
}

/// With a folder in front, a name is taken for neither a flag nor a command.
fn path(path: &Path) -> String {
    let text = path.to_string_lossy();
    let is_plain = text.contains(['/', '.']) && !text.starts_with('-');
    word(Path::new(if is_plain { "" } else { "." }).join(path).as_os_str())
}

/// A name with control codes, or that is no UTF-8, is spelled in octal for `printf`.
fn word(text: &OsStr) -> String {
    let bytes = text.as_encoded_bytes();
    let shown = rgp_decoder::printable(bytes);
    if shown.as_bytes() == bytes {
        return shlex::try_quote(&shown).expect("printable text has no NUL").into_owned();
    }
    let spell = |&byte: &u8| match byte.is_ascii_alphanumeric() || b"/._".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("\\{byte:03o}"),
    };
    format!("\"$(printf '{}')\"", String::from_iter(bytes.iter().map(spell)))
}
