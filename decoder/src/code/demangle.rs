//! C++ symbols as their authors wrote them.

use std::fmt;

use super::mangling;

/// The longest demangled name, in bytes. A short symbol can stand for an enormous one.
const MAX_DEMANGLED: usize = 1 << 14;

/// `None` if the symbol is not a C++ one.
pub(super) fn demangle(symbol: &str) -> Option<String> {
    // Without the prefix, a kernel named `f` would be read as the type `float`.
    symbol.strip_prefix("_Z")?;
    let simpler = mangling::without_constraints(symbol);
    let mut name = Bounded(String::new());
    let options = cpp_demangle::DemangleOptions::new();
    let symbol = cpp_demangle::Symbol::new(simpler.as_deref().unwrap_or(symbol)).ok()?;
    symbol.structured_demangle(&mut name, &options).ok()?;
    Some(crate::printable(name.0.as_bytes()))
}

struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_DEMANGLED { Err(fmt::Error) } else { Ok(()) }
    }
}
