//! Operands that pack several named fields into one number: waits, delays, messages and so on.

use std::fmt::Write;

use super::counters::waitcnt_fields;
use super::digits::{push_decimal, push_hex};
use super::field::Words;
use crate::Generation;

/// Prints the (name, value, largest value) that wait for something, or all if none does.
fn push_waits(out: &mut String, waits: impl Iterator<Item = (&'static str, u32, u32)> + Clone) {
    let print_all = waits.clone().all(|(_, value, largest)| value == largest);
    let printed = waits.filter(|(_, value, largest)| print_all || value != largest);
    for (index, (name, value, _)) in printed.enumerate() {
        out.extend((index > 0).then_some(' '));
        out.push_str(name);
        out.push('(');
        push_decimal(out, value);
        out.push(')');
    }
}

pub(super) fn waitcnt(out: &mut String, words: &Words, generation: Generation) {
    let waits = waitcnt_fields(generation)
        .map(|(counter, field)| (counter.name(), field.get(words), (1 << field.width()) - 1));
    push_waits(out, waits.into_iter());
}

pub(super) fn depctr(out: &mut String, value: u32, generation: Generation) {
    /// Name, lowest bit, largest value. gfx10.1 lacks the first.
    const FIELDS: [(&str, u32, u32); 7] = [
        ("depctr_hold_cnt", 7, 1),
        ("depctr_sa_sdst", 0, 1),
        ("depctr_va_vdst", 12, 15),
        ("depctr_va_sdst", 9, 7),
        ("depctr_va_ssrc", 8, 1),
        ("depctr_va_vcc", 1, 1),
        ("depctr_vm_vsrc", 2, 7),
    ];
    let fields = FIELDS[usize::from(generation == Generation::Gfx10_1)..].iter();
    let used: u32 = fields.clone().map(|(_, low, largest)| largest << low).sum();
    if value & !used != 0 {
        return push_hex(out, value);
    }
    push_waits(out, fields.map(|&(name, low, largest)| (name, value >> low & largest, largest)));
}

pub(super) fn delay(out: &mut String, value: u32) {
    const DEPENDENCIES: &[&str] = &[
        "VALU_DEP_1",
        "VALU_DEP_2",
        "VALU_DEP_3",
        "VALU_DEP_4",
        "TRANS32_DEP_1",
        "TRANS32_DEP_2",
        "TRANS32_DEP_3",
        "FMA_ACCUM_CYCLE_1",
        "SALU_CYCLE_1",
        "SALU_CYCLE_2",
        "SALU_CYCLE_3",
    ];
    const SKIPS: &[&str] = &["NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"];
    let fields = [
        ("instid0(", value & 15, DEPENDENCIES, "/* invalid instid value */"),
        ("instskip(", value >> 4 & 7, SKIPS, "/* invalid instskip value */"),
        ("instid1(", value >> 7 & 15, DEPENDENCIES, "/* invalid instid value */"),
    ];
    let start = out.len();
    for (name, value, names, invalid) in fields.into_iter().filter(|field| field.1 != 0) {
        out.extend((out.len() > start).then_some(" | "));
        out.extend([name, names.get(value as usize - 1).unwrap_or(&invalid), ")"]);
    }
    out.extend((out.len() == start).then_some('0'));
}

fn name_of(number: u32, names: &[&'static str]) -> Option<&'static str> {
    names.get(number as usize).copied().filter(|name| !name.is_empty())
}

pub(super) fn hardware_register(out: &mut String, value: u32, names: &[&'static str]) {
    let (register, offset, width) = (value & 63, value >> 6 & 31, (value >> 11) + 1);
    out.push_str("hwreg(");
    match name_of(register, names) {
        Some(name) => out.push_str(name),
        None => push_decimal(out, register),
    }
    if (offset, width) != (0, 32) {
        _ = write!(out, ", {offset}, {width}");
    }
    out.push(')');
}

pub(super) fn message(
    out: &mut String,
    value: u32,
    names: &[&'static str],
    generation: Generation,
) {
    let (message, operation, stream) = match generation {
        Generation::Gfx11 | Generation::Gfx11_5 | Generation::Gfx12 => (value & 255, 0, 0),
        _ => (value & 15, value >> 4 & 7, value >> 8 & 3),
    };
    let used = message | operation << 4 | stream << 8;
    match name_of(used, names) {
        Some(name) => out.extend(["sendmsg(", name, ")"]),
        None if used == value => _ = write!(out, "sendmsg({message}, {operation}, {stream})"),
        None => push_decimal(out, value),
    }
}

pub(super) fn swizzle(out: &mut String, value: u32) {
    let (and, or, xor) = (value & 31, value >> 5 & 31, value >> 10 & 31);
    let only_flips = and == 31 && or == 0;
    let group = 32 - and;
    _ = match value {
        0xe000.. => write!(out, "swizzle(FFT,{and})"),
        0xc000.. => write!(out, "swizzle(ROTATE,{},{or})", xor & 1),
        0x8100.. => write!(out, "{value}"),
        0x8000.. => {
            let [a, b, c, d] = [0, 2, 4, 6].map(|low| value >> low & 3);
            write!(out, "swizzle(QUAD_PERM,{a},{b},{c},{d})")
        }
        _ if only_flips && xor.is_power_of_two() => write!(out, "swizzle(SWAP,{xor})"),
        _ if only_flips && xor > 0 && (xor + 1).is_power_of_two() => {
            write!(out, "swizzle(REVERSE,{})", xor + 1)
        }
        _ if group > 1 && group.is_power_of_two() && or < group && xor == 0 => {
            write!(out, "swizzle(BROADCAST,{group},{or})")
        }
        _ => {
            // What becomes of each bit of a lane's number: cleared, preserved, inverted or set.
            let (if_clear, if_set) = (or ^ xor, (and | or) ^ xor);
            let fate = |bit: u32| {
                ['0', 'p', 'i', '1'][((if_clear >> bit & 1) * 2 + (if_set >> bit & 1)) as usize]
            };
            write!(out, "swizzle(BITMASK_PERM,\"{}\")", (0..5).rev().map(fate).collect::<String>())
        }
    };
}

pub(super) fn gpr_index(out: &mut String, value: u32) {
    if value > 15 {
        return push_hex(out, value);
    }
    let modes = ["SRC0", "SRC1", "SRC2", "DST"].into_iter().zip(0..);
    let enabled: Vec<_> =
        modes.filter(|(_, bit)| value >> bit & 1 == 1).map(|mode| mode.0).collect();
    _ = write!(out, "gpr_idx({})", enabled.join(","));
}

pub(super) fn version(out: &mut String, value: u32) {
    if value & 0x1f00 != 0 {
        return push_hex(out, value);
    }
    let flags = [(13, "W64"), (14, "W32"), (15, "MDP")].into_iter();
    let flags = flags.filter(|(bit, _)| value >> bit & 1 == 1);
    out.extend(flags.clone().skip(1).map(|_| '('));
    match value & 255 {
        0 => out.push_str("UC_VERSION_GFX7"),
        4 => out.push_str("UC_VERSION_GFX10"),
        6 => out.push_str("UC_VERSION_GFX11"),
        9 => out.push_str("UC_VERSION_GFX12"),
        other => push_decimal(out, other),
    }
    for (index, (_, flag)) in flags.enumerate() {
        out.extend([if index > 0 { ")" } else { "" }, "|UC_VERSION_", flag, "_BIT"]);
    }
}

/// The lane that each of eight reads.
pub(super) fn lanes(out: &mut String, value: u32) {
    for lane in 0..8 {
        out.push(if lane == 0 { '[' } else { ',' });
        push_decimal(out, value >> (3 * lane) & 7);
    }
    out.push(']');
}

pub(super) fn parameter(out: &mut String, value: u32) {
    match ["p10", "p20", "p0"].get(value as usize) {
        Some(name) => out.push_str(name),
        None => _ = write!(out, "invalid_param_{value}"),
    }
}
