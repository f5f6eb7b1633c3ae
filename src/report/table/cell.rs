//! One value of a table, and how each format spells it.

use std::borrow::Cow;
use std::cmp::Ordering;

use serde::{Serialize, Serializer};

/// Made with `.into()` from numbers, booleans, strings and `Option`s of them.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Cell {
    /// Or not applicable: `-` in text, empty in CSV, `null` in JSON.
    Unknown,
    Bool(bool),
    Integer(i128),
    /// Rounded to three decimals, or to one in text.
    Float(f64),
    /// Lower-case with `0x`, and a string in JSON.
    Hex(u64),
    Text(String),
}

macro_rules! cells_from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Cell {
            fn from(value: $integer) -> Self {
                Self::Integer(value as i128)
            }
        }
    )*};
}
cells_from_integers!(u8, u16, u32, u64, usize, i32, i64);

impl From<f64> for Cell {
    fn from(value: f64) -> Self {
        if value.is_finite() { Self::Float(value) } else { Self::Unknown }
    }
}

impl From<bool> for Cell {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(rgp_decoder::printable(text.as_bytes()))
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<rgp_decoder::GpuAddress> for Cell {
    fn from(address: rgp_decoder::GpuAddress) -> Self {
        Self::Hex(address.get())
    }
}

impl<T: Into<Self>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Unknown, Into::into)
    }
}

impl Cell {
    /// A share from 0 to 1, as reports give it: from 0 to 100.
    pub fn percent(share: impl Into<Option<f64>>) -> Self {
        share.into().map(|share| 100.0 * share).into()
    }

    /// With all 16 digits, as the drivers' tools print it.
    pub fn hash(hash: u64) -> Self {
        Self::Text(format!("{hash:#018x}"))
    }

    /// Unknown if there are no items.
    pub fn list(items: impl IntoIterator<Item = impl AsRef<str>>, separator: &str) -> Self {
        let items: Vec<_> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
        (!items.is_empty()).then(|| items.join(separator)).into()
    }

    /// As the text format shows it.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Unknown => "-".into(),
            Self::Bool(value) => if *value { "yes" } else { "no" }.into(),
            Self::Integer(value) => value.to_string().into(),
            Self::Float(value) if value.abs() < 0.05 => "0.0".into(),
            Self::Float(value) => format!("{value:.1}").into(),
            Self::Hex(value) => format!("{value:#x}").into(),
            Self::Text(text) => text.into(),
        }
    }

    /// As a CSV field. Text that a spreadsheet would run as a formula gets an apostrophe in front.
    pub fn csv(&self) -> Cow<'_, str> {
        match self {
            Self::Unknown => "".into(),
            Self::Bool(value) => value.to_string().into(),
            Self::Float(value) => rounded(*value).to_string().into(),
            Self::Integer(_) | Self::Hex(_) => self.text(),
            Self::Text(text) => {
                let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
                let text: Cow<_> = if is_formula { format!("'{text}").into() } else { text.into() };
                // Spreadsheets in some languages split fields at semicolons.
                let quoted = text.contains([',', '"', ';']);
                if quoted { format!("\"{}\"", text.replace('"', "\"\"")).into() } else { text }
            }
        }
    }

    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Integer(value) => Some(value as f64),
            Self::Float(value) => Some(value),
            _ => None,
        }
    }

    pub(super) fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Integer(a), Self::Float(b)) => (*a as f64).total_cmp(b),
            (Self::Float(a), Self::Integer(b)) => a.total_cmp(&(*b as f64)),
            _ => self.partial_cmp(other).unwrap_or(Ordering::Equal),
        }
    }
}

/// Adding zero turns -0 into 0.
fn rounded(value: f64) -> f64 {
    if value.abs() < 1e12 { (value * 1000.0).round() / 1000.0 + 0.0 } else { value }
}

impl Serialize for Cell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Unknown => serializer.serialize_none(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Integer(value) => serializer.serialize_i128(*value),
            Self::Float(value) => serializer.serialize_f64(rounded(*value)),
            Self::Hex(_) | Self::Text(_) => serializer.serialize_str(&self.text()),
        }
    }
}
