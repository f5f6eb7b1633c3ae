//! One value of a table, and how each format spells it.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt::Write;

use serde::{Serialize, Serializer};

/// Larger numbers have no three decimals to round to.
const ROUNDED_BELOW: f64 = 1e12;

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
        let is_printable = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        if is_printable { Self::Text(text) } else { text.as_str().into() }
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
        let Self::Text(text) = self else {
            let mut text = String::new();
            self.write_text(&mut text);
            return text.into();
        };
        text.into()
    }

    /// Appends [`Self::text`].
    pub fn write_text(&self, out: &mut String) {
        match *self {
            Self::Unknown => out.push('-'),
            Self::Bool(value) => out.push_str(if value { "yes" } else { "no" }),
            Self::Integer(value) => out.push_str(itoa::Buffer::new().format(value)),
            Self::Float(value) => match (10.0 * value).abs() {
                // Only the exact value tells which way a half is rounded.
                tenths @ 0.0..1e13 if tenths.fract() != 0.5 => {
                    write_decimal::<1>((10.0 * value).round() as i64, out)
                }
                _ => _ = write!(out, "{value:.1}"),
            },
            Self::Hex(value) => out.push_str(hex(value, &mut [0; _])),
            Self::Text(ref text) => out.push_str(text),
        }
    }

    /// Appends a CSV field. Text that a spreadsheet would run as a formula gets an apostrophe in front.
    pub fn write_csv(&self, out: &mut String) {
        match *self {
            Self::Unknown => {}
            Self::Bool(value) => _ = write!(out, "{value}"),
            Self::Float(value) if value.abs() < ROUNDED_BELOW => {
                write_decimal::<3>((1000.0 * value).round() as i64, out);
                let zeros = out.len() - out.trim_end_matches('0').len();
                out.truncate(out.len() - zeros - usize::from(zeros == 3));
            }
            Self::Float(value) => _ = write!(out, "{value}"),
            Self::Integer(_) | Self::Hex(_) => self.write_text(out),
            Self::Text(ref text) => {
                let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
                // Spreadsheets in some languages split fields at semicolons.
                let quote = if text.contains([',', '"', ';']) { "\"" } else { "" };
                out.extend([quote, if is_formula { "'" } else { "" }]);
                for part in text.split_inclusive('"') {
                    out.extend([part, if part.ends_with('"') { "\"" } else { "" }]);
                }
                out.push_str(quote);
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

/// Appends `units / 10^DECIMALS`. A listing of a whole frame has millions of these, and `{:.1}`
/// would take most of its time.
fn write_decimal<const DECIMALS: u32>(units: i64, out: &mut String) {
    let (mut digits, one) = (itoa::Buffer::new(), 10_u64.pow(DECIMALS));
    out.extend([if units < 0 { "-" } else { "" }, digits.format(units.unsigned_abs() / one), "."]);
    out.push_str(&digits.format(one + units.unsigned_abs() % one)[1..]);
}

/// What `{:#x}` gives, but faster.
pub fn hex(value: u64, buffer: &mut [u8; 18]) -> &str {
    let end = 3 + value.checked_ilog(16).unwrap_or(0) as usize;
    buffer[..2].copy_from_slice(b"0x");
    for (place, digit) in buffer[2..end].iter_mut().rev().enumerate() {
        *digit = b"0123456789abcdef"[(value >> (4 * place)) as usize % 16];
    }
    str::from_utf8(&buffer[..end]).expect("they are ASCII")
}

/// Adding zero turns -0 into 0.
fn rounded(value: f64) -> f64 {
    if value.abs() < ROUNDED_BELOW { (value * 1000.0).round() / 1000.0 + 0.0 } else { value }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_spelled_as_the_standard_library_does() {
        for value in (0..64).flat_map(|shift| [0, 1 << shift, 0xfedc_ba98_7654_3210 >> shift]) {
            assert_eq!(Cell::Hex(value).text(), format!("{value:#x}"));
        }
    }

    #[test]
    fn floats_are_spelled_as_the_standard_library_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let divisor = [1.0, 7.0, 20.0, 1000.0, 2000.0, 1e-9][random.usize(..6)];
            let value = f64::from(random.i32(-30_000..30_000)) / divisor;
            let mut csv = String::from("10");
            Cell::Float(value).write_csv(&mut csv);
            assert_eq!(csv, format!("10{}", rounded(value)));
            let text = if value.abs() < 0.05 { "0.0".into() } else { format!("{value:.1}") };
            assert_eq!(Cell::Float(value).text(), text);
        }
    }
}
