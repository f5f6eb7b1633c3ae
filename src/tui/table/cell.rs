//! One value of a table: how it sorts, reads and exports.

use ratatui::style::Style;
use smallvec::SmallVec;

use crate::report::table as report;
use crate::tui::selection::Unit;
use crate::tui::text;
use crate::tui::theme::Theme;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// The column does not apply to this row.
    #[default]
    Blank,
    Unknown,
    Text(String),
    /// A number that names something, and so has no thousands separators.
    Id(u64),
    Hex(u64),
    Count(u64),
    /// Shown as time when the user asks for that. Always exported as cycles.
    Cycles(f64),
    Real(f64),
    Seconds(f64),
    Bytes(u64),
    /// Seconds ago.
    Age(u64),
    /// From 0 to 1.
    Share(f64),
    /// A bar that fills this share of its column.
    Bar(f64),
    /// A bar between two cycles, on its table's timeline. It sorts by its start.
    Span(f64, f64),
}

/// Numbers come before text.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SortKey {
    /// As a float, and then exactly if it is too large for one.
    Number(u64, u64),
    /// Short text lies in the key itself, so that comparing millions reads no other memory.
    Text(SmallVec<[u8; 32]>),
}

impl Value {
    pub fn is_missing(&self) -> bool {
        matches!(self, Self::Blank | Self::Unknown)
    }

    /// `None` for a missing value.
    pub(super) fn sort_key(self) -> Option<SortKey> {
        let bits = self.number().map(f64::to_bits);
        // Flipped like this, floats order as their bits do.
        let ordered = bits.map(|bits| if bits >> 63 == 1 { !bits } else { bits | 1 << 63 });
        match self {
            Self::Text(mut text) => {
                text.make_ascii_lowercase();
                Some(SortKey::Text(SmallVec::from_slice(text.as_bytes())))
            }
            Self::Id(exact) | Self::Hex(exact) => Some(SortKey::Number(ordered?, exact)),
            _ => Some(SortKey::Number(ordered?, 0)),
        }
    }

    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Id(value) | Self::Hex(value) | Self::Count(value) => Some(value as f64),
            Self::Bytes(value) | Self::Age(value) => Some(value as f64),
            Self::Real(value)
            | Self::Seconds(value)
            | Self::Cycles(value)
            | Self::Share(value)
            | Self::Bar(value)
            | Self::Span(value, _) => Some(value),
            Self::Blank | Self::Unknown | Self::Text(_) => None,
        }
    }

    pub fn export(self) -> report::Cell {
        match self {
            Self::Blank | Self::Unknown | Self::Bar(_) | Self::Span(..) => report::Cell::Unknown,
            Self::Text(text) => text.into(),
            Self::Hex(value) => format!("{value:#x}").into(),
            Self::Id(value) | Self::Count(value) | Self::Bytes(value) | Self::Age(value) => {
                value.into()
            }
            Self::Cycles(cycles) if cycles.fract() == 0.0 => (cycles as i64).into(),
            Self::Cycles(value) | Self::Real(value) | Self::Seconds(value) => value.into(),
            Self::Share(share) => (100.0 * share).into(),
        }
    }
}

/// A colour by its role.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Ink {
    #[default]
    Plain,
    Dim,
    Strong,
    Accent,
    Warning,
    Bad,
    /// By a share of some total.
    Heat(f64),
    Series(usize),
    /// An instruction, highlighted as in a listing.
    Code,
}

impl Ink {
    pub fn style(self, theme: &Theme) -> Style {
        match self {
            Self::Plain | Self::Code => Style::new(),
            Self::Dim => theme.dim,
            Self::Strong => theme.strong,
            Self::Accent => theme.accent,
            Self::Warning => theme.warning,
            Self::Bad => theme.bad,
            Self::Heat(share) => theme.heat(share),
            Self::Series(index) => theme.series[index % theme.series.len()],
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cell {
    pub value: Value,
    pub ink: Ink,
    /// Shown before the value, such as `≥`.
    pub prefix: &'static str,
}

impl Cell {
    pub fn blank() -> Self {
        Self::default()
    }

    pub fn text(text: impl Into<String>) -> Self {
        let text = text.into();
        if text.is_empty() { Self::blank() } else { Value::Text(text).into() }
    }

    pub fn id(id: impl Into<Option<u64>>) -> Self {
        id.into().map(Value::Id).into()
    }

    pub fn hex(value: impl Into<Option<u64>>) -> Self {
        value.into().map(Value::Hex).into()
    }

    pub fn count(count: impl Into<Option<u64>>) -> Self {
        count.into().map(Value::Count).into()
    }

    pub fn cycles(cycles: impl Into<Option<u64>>) -> Self {
        cycles.into().map(|cycles| Value::Cycles(cycles as f64)).into()
    }

    /// Inked by its heat.
    pub fn share(share: f64) -> Self {
        Self::from(Value::Share(share)).ink(Ink::Heat(share))
    }

    pub fn bar(share: f64) -> Self {
        Value::Bar(share).into()
    }

    pub fn ink(self, ink: Ink) -> Self {
        Self { ink, ..self }
    }

    pub fn prefix(self, prefix: &'static str) -> Self {
        if self.value.is_missing() { self } else { Self { prefix, ..self } }
    }

    /// Zeros recede, so that the eye finds the rest.
    pub fn dim_if_zero(self) -> Self {
        if self.value.number() == Some(0.0) { self.ink(Ink::Dim) } else { self }
    }

    /// Numbers shrink to fit in `cells`. Text is left whole.
    pub fn show(&self, unit: Unit, cells: usize) -> String {
        let cells = cells.saturating_sub(text::width(self.prefix));
        let shown = match (&self.value, unit) {
            (Value::Blank | Value::Bar(_) | Value::Span(..), _) => String::new(),
            (Value::Unknown, _) => text::UNKNOWN.into(),
            (Value::Text(text), _) => text.clone(),
            (Value::Id(id), _) => id.to_string(),
            (Value::Hex(value), _) => format!("{value:#x}"),
            (&Value::Count(count), _) => text::number(count as f64, cells),
            (&Value::Cycles(cycles), Unit::Cycles) => text::number(cycles, cells),
            (Value::Cycles(cycles), Unit::Time { hz }) => text::duration_within(cycles / hz, cells),
            (&Value::Real(value), _) => text::number(value, cells),
            (&Value::Seconds(seconds), _) => text::duration_within(seconds, cells),
            (&Value::Bytes(bytes), _) => size(bytes),
            (&Value::Age(seconds), _) => age(seconds),
            (&Value::Share(1e-12..0.0005), _) => "<0.1%".into(),
            (&Value::Share(share), _) => text::percent(share),
        };
        if self.prefix.is_empty() { shown } else { format!("{}{shown}", self.prefix) }
    }
}

/// `512 B`, `4.25 MiB`.
pub fn size(bytes: u64) -> String {
    indicatif::HumanBytes(bytes).to_string().replace(".00 ", " ")
}

fn age(seconds: u64) -> String {
    format!("{} ago", indicatif::HumanDuration(std::time::Duration::from_secs(seconds)))
}

impl From<Value> for Cell {
    fn from(value: Value) -> Self {
        Self { value, ..Self::default() }
    }
}

impl From<Option<Value>> for Cell {
    fn from(value: Option<Value>) -> Self {
        value.map_or_else(|| Self::from(Value::Unknown).ink(Ink::Dim), Self::from)
    }
}
