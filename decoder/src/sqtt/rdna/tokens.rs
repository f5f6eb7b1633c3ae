//! The tokens of gfx10 to gfx12 one by one, for people to read.

use bytes::Bytes;

use super::fields::{self, InstFields, MASK_START, Start, Timestamp, WaveSlot, misc};
use super::format::Format;
use super::header::{self, Header};
use super::layout::{Name, TokenLayout, window};
use crate::Generation;
use crate::sqtt::kind_tables::KindTable;
use crate::sqtt::{Checkpoint, Family, RawToken, after_step, field};
use crate::trace::Stream;

/// Leaves out the zeros that pad a stream.
pub(in crate::sqtt) fn tokens(
    bytes: Bytes,
    stream: &Stream,
    format: &'static Format,
    from: Checkpoint,
) -> impl Iterator<Item = RawToken> + use<> {
    let (start, generation) = (stream.bytes.start, stream.generation);
    let corrections = stream.corrections.clone();
    let Checkpoint { nibble: mut at, mut clock } = from;
    let next = move || {
        let wide = (at < 2 * bytes.len()).then(|| window(&bytes, at))?;
        // The first token is the header even when it is damaged.
        let layout = format.layouts[usize::from(if at == 0 { header::PREFIX } else { wide as u8 })];
        let (first, length) = (at, layout.length(wide as u64));
        at += length;
        clock += layout.cycles(wide as u64);
        if layout.name == Name::Timestamp
            && let Timestamp::Step { cycles, .. } = format.timestamp.read(wide as u64)
        {
            clock = after_step(clock, cycles, first / 2, &corrections);
        }
        (at <= 2 * bytes.len()).then(|| RawToken {
            offset: (start + first / 2) as u64,
            high_nibble: first % 2 == 1,
            time: clock,
            name: name(layout.name),
            bits: wide & ((1 << (4 * length)) - 1),
            slots: slots(layout, wide as u64, format, generation),
            generation,
            family: Family::Rdna(format),
        })
    };
    std::iter::from_fn(next).filter(|token| token.bits != 0)
}

fn name(name: Name) -> &'static str {
    match name {
        Name::Inst => "INST",
        Name::Valu => "VALU",
        Name::Nop => "NOP",
        Name::Time => "TIME",
        Name::Reg => "REG",
        Name::ImmedOne => "IMMED_ONE",
        Name::AluExec => "ALU_EXEC",
        Name::VmemExec => "VMEM_EXEC",
        Name::ImmedMask => "IMMED_MASK",
        Name::WaveReady => "WAVE_READY",
        Name::WaveStart => "WAVE_START",
        Name::WaveStartExt => "WAVE_START_EXT",
        Name::WaveAlloc => "WAVE_ALLOC",
        Name::WaveEnd => "WAVE_END",
        Name::ShaderData => "SHADER_DATA",
        Name::ShaderDataShort => "SHADER_DATA_SHORT",
        Name::Timestamp => "TIMESTAMP",
        Name::Header => "HEADER",
        Name::NewPc => "NEW_PC",
        Name::UtilCounter => "UTIL_COUNTER",
        Name::Misc => "MISC",
        Name::RegInit => "REG_INIT",
        Name::Event => "EVENT",
        Name::EventSync => "EVENT_SYNC",
        Name::Popcount1 => "POPCOUNT1",
        Name::Popcount3 => "POPCOUNT3",
        Name::Prefix41 => "PREFIX_41",
        Name::Unknown => "UNKNOWN",
    }
}

/// A bit for each slot that the token makes a record for.
fn slots(layout: TokenLayout, bits: u64, format: &Format, generation: Generation) -> u32 {
    match layout.name {
        Name::Inst => {
            let (_, slot, kind) = format.inst.read(bits);
            u32::from(!KindTable::of(generation).is_partners(kind)) << slot
        }
        Name::Valu | Name::ImmedOne => 1 << InstFields::VALU.read(bits).1,
        Name::ImmedMask => (bits >> MASK_START) as u32 & layout.mask_slots(),
        Name::WaveEnd => 1 << format.waves.slot(bits).slot,
        _ => 0,
    }
}

/// The fields of a token. Those that only this dump reads are named by their labels alone.
pub(in crate::sqtt) fn describe(token: &RawToken, format: &Format) -> String {
    let (bits, generation) = (token.bits as u64, token.generation);
    let f = |start, count| field(bits, start, count);
    let unit = |unit: u32| format!("sa={} wgp={} simd={}", unit & 1, unit >> 3, unit >> 1 & 3);
    let place = |place: WaveSlot| format!("{} slot={}", unit(place.unit), place.slot);
    match format.layouts[bits as usize % 256].name {
        Name::Header => format!("version={} {}", Header(bits).version(), unit(Header(bits).unit())),
        Name::Inst => {
            let (wave64, slot, kind) = format.inst.read(bits);
            let partner = if KindTable::of(generation).is_partners(kind) { " partner" } else { "" };
            format!("slot={slot} kind={kind} wave64={wave64}{partner}")
        }
        Name::Valu => {
            let (wave64, slot, _) = InstFields::VALU.read(bits);
            format!("slot={slot} wave64={wave64}")
        }
        Name::ImmedOne => format!("slot={}", InstFields::VALU.read(bits).1),
        Name::ImmedMask | Name::WaveReady => format!("slots={:#x}", bits >> MASK_START),
        Name::AluExec | Name::VmemExec => format!("unit={}", f(6, 2)),
        Name::WaveStart | Name::WaveStartExt => {
            let (at, launcher) = (format.waves.slot(bits), format.waves.launcher(bits));
            format!("{} launcher={launcher:#x} count={}", place(at), Start::COUNT.of(bits))
        }
        Name::WaveEnd => place(format.waves.slot(bits)),
        Name::NewPc => match fields::new_pc(token.bits, format.new_pc_error) {
            (slot, Some(address)) => format!("slot={slot} pc={address:#x}"),
            (slot, None) => format!("slot={slot} error"),
        },
        Name::Reg => format!(
            "me={} pipe={} context={} compute={} address={:#x} value={:#x}",
            f(9, 2),
            f(7, 2),
            f(12, 3),
            f(15, 1),
            f(16, 16),
            f(32, 32)
        ),
        Name::RegInit => {
            format!("me={} pipe={} type={} value={:#x}", f(16, 2), f(14, 2), f(18, 2), f(20, 32))
        }
        Name::Event | Name::EventSync => {
            format!("class={} stage={} event={:#x}", f(12, 2), f(14, 4), f(18, 6))
        }
        Name::Timestamp => match format.timestamp.read(bits) {
            Timestamp::Step { cycles, lost: false } => format!("step={cycles}"),
            Timestamp::Step { cycles, lost: true } => format!("step={cycles} lost"),
            Timestamp::WallClock(ticks) => format!("wall_clock={ticks}"),
            Timestamp::Nothing => String::new(),
        },
        Name::Misc => format!("flags={:#x}", misc::FLAGS.of(bits)),
        Name::Popcount1 => {
            let (slot, lanes) = fields::popcount(bits, fields::POPCOUNT1_COUNT);
            format!("slot={slot} lanes={lanes}")
        }
        _ => String::new(),
    }
}
