//! Colours for ISA and for source, from syntect's scopes and the theme's roles.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{
    ParseState, Scope, ScopeStack, SyntaxDefinition, SyntaxReference, SyntaxSet, SyntaxSetBuilder,
};

use super::theme::Theme;

/// Instructions whose colours are remembered.
const MAX_REMEMBERED: usize = 1 << 14;
/// A longer line of source is left plain, as the time to parse one is unbounded.
const MAX_SOURCE_LINE: usize = 500;

static ISA: LazyLock<SyntaxSet> = LazyLock::new(|| {
    let grammar = include_str!("../../assets/amdgpu.sublime-syntax");
    let mut set = SyntaxSetBuilder::new();
    set.add(SyntaxDefinition::load_from_str(grammar, false, None).expect("a test loads it"));
    set.build()
});

static LANGUAGES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_nonewlines);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    Faint,
    Vector,
    Scalar,
    Memory,
    Wait,
    Flow,
    Constant,
}

/// The first prefix that fits the innermost scope decides.
static ROLES: LazyLock<Vec<(Scope, Role)>> = LazyLock::new(|| {
    let roles = [
        ("comment", Role::Faint),
        ("keyword.other.hint", Role::Faint),
        ("variable.parameter.modifier", Role::Faint),
        ("keyword.other.memory", Role::Memory),
        ("keyword.other.wait", Role::Wait),
        ("keyword.control", Role::Flow),
        ("entity.name.label", Role::Flow),
        ("variable.other.vector", Role::Vector),
        ("variable.other.scalar", Role::Scalar),
        ("storage", Role::Vector),
        ("entity.name.function", Role::Memory),
        ("string", Role::Scalar),
        ("constant", Role::Constant),
    ];
    roles.map(|(scope, role)| (Scope::new(scope).expect("a short scope"), role)).into()
});

impl Role {
    fn style(self, theme: &Theme) -> Style {
        let [blue, green, amber, purple, teal, _] = theme.series;
        match self {
            Self::Plain | Self::Constant => Style::new(),
            Self::Faint => theme.dim,
            Self::Vector => blue,
            Self::Scalar => green,
            Self::Memory => teal,
            Self::Wait => amber,
            Self::Flow => purple,
        }
    }
}

/// The bytes of a line that each role covers, in order and without gaps.
pub type Roles = Vec<(Range<usize>, Role)>;

struct Parser<'a> {
    set: &'a SyntaxSet,
    state: ParseState,
    scopes: ScopeStack,
}

impl<'a> Parser<'a> {
    fn new(set: &'a SyntaxSet, syntax: &SyntaxReference) -> Self {
        Self { set, state: ParseState::new(syntax), scopes: ScopeStack::new() }
    }

    fn roles(&mut self, line: &str) -> Roles {
        let parsed = (line.len() <= MAX_SOURCE_LINE).then(|| self.state.parse_line(line, self.set));
        let Some(Ok(changes)) = parsed else { return vec![(0..line.len(), Role::Plain)] };
        let role_of = |scope: &Scope| ROLES.iter().find(|(known, _)| known.is_prefix_of(*scope));
        let parts = ScopeRangeIterator::new(&changes, line).map(|(bytes, change)| {
            _ = self.scopes.apply(change);
            let known = self.scopes.as_slice().iter().rev().find_map(role_of);
            (bytes, known.map_or(Role::Plain, |known| known.1))
        });
        parts.filter(|(bytes, _)| !bytes.is_empty()).collect()
    }
}

fn parse_instruction(text: &str) -> Roles {
    Parser::new(&ISA, &ISA.syntaxes()[0]).roles(text)
}

/// Compiles the grammar on another thread, so that the first frame does not have to.
pub fn prepare() {
    std::thread::spawn(|| parse_instruction("s_nop 0"));
}

/// One instruction, or the start of one.
pub fn instruction(text: &str, theme: &Theme) -> Line<'static> {
    thread_local!(static KNOWN: RefCell<HashMap<String, Roles>> = RefCell::default());
    KNOWN.with_borrow_mut(|known| {
        if known.len() > MAX_REMEMBERED {
            known.clear();
        }
        paint(text, known.entry(text.to_owned()).or_insert_with(|| parse_instruction(text)), theme)
    })
}

/// The lines of a source file, from its first. Shading languages pass for C++.
pub fn source<'a>(path: &str, lines: impl Iterator<Item = &'a str>) -> Vec<Roles> {
    let extension = Path::new(path).extension().and_then(|name| name.to_str());
    let syntax = [extension.unwrap_or_default(), "cpp"]
        .into_iter()
        .find_map(|extension| LANGUAGES.find_syntax_by_extension(extension))
        .unwrap_or_else(|| LANGUAGES.find_syntax_plain_text());
    let mut parser = Parser::new(&LANGUAGES, syntax);
    lines.map(|line| parser.roles(line)).collect()
}

pub fn paint(text: &str, roles: &Roles, theme: &Theme) -> Line<'static> {
    let span = |(bytes, role): &(Range<usize>, Role)| {
        Span::styled(text[bytes.clone()].to_owned(), role.style(theme))
    };
    roles.iter().map(span).collect()
}

#[cfg(test)]
mod tests {
    use super::Role::*;
    use super::*;

    fn marked<'a>(text: &'a str, roles: &Roles) -> Vec<(&'a str, Role)> {
        let whole: String = roles.iter().map(|(bytes, _)| &text[bytes.clone()]).collect();
        assert_eq!(whole, text);
        let parts = roles.iter().map(|(bytes, role)| (&text[bytes.clone()], *role));
        parts.filter(|(_, role)| *role != Plain).collect()
    }

    #[test]
    fn opcodes_are_coloured_by_class_and_registers_by_file() {
        let check = |text, expected: &[_]| {
            assert_eq!(marked(text, &parse_instruction(text)), expected);
        };
        check(
            "global_load_b32 v[4:7], s2 glc",
            &[("global_load_b32", Memory), ("v[4:7]", Vector), ("s2", Scalar), ("glc", Faint)],
        );
        check("s_waitcnt vmcnt(0)", &[("s_waitcnt", Wait), ("vmcnt", Wait), ("0", Constant)]);
        check("s_cbranch_scc1 BB3", &[("s_cbranch_scc1", Flow), ("BB3", Flow)]);
        check("v_cndmask_b32 v1.l, vcc_lo, 影…", &[("v1.l", Vector), ("vcc_lo", Scalar)]);
    }

    #[test]
    fn a_comment_in_source_carries_over_to_the_next_line() {
        let roles = source("a.hlsl", ["/* one", "two */"].into_iter());
        assert!(marked("two */", &roles[1]).contains(&("two ", Faint)));
    }
}
