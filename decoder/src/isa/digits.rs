//! Appends integers to a text, in decimal or hex.
//!
//! Most of a listing is small numbers, which these write several times as fast as `write!`.

pub(super) fn push_decimal(out: &mut String, value: u32) {
    if value >= 10 {
        push_decimal(out, value / 10);
    }
    out.push(char::from(b'0' + (value % 10) as u8));
}

pub(super) fn push_signed(out: &mut String, value: i32) {
    out.extend((value < 0).then_some('-'));
    push_decimal(out, value.unsigned_abs());
}

pub(super) fn push_hex(out: &mut String, value: u32) {
    out.push_str("0x");
    let digits = (0..=value.max(1).ilog(16)).rev().map(|digit| value >> (4 * digit) & 15);
    out.extend(digits.filter_map(|digit| char::from_digit(digit, 16)));
}
