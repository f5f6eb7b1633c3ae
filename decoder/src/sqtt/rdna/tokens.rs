//! The tokens of gfx10 to gfx12 one by one, for people to read.

use bytes::Bytes;

use super::layout::{self, Header, InstFields, Name, Place, Shape, Start, Timestamp};
use crate::Generation;
use crate::sqtt::{Checkpoint, RawToken, field, kinds};

/// Leaves out the zeros that pad a stream.
pub(in crate::sqtt) fn tokens(
    bytes: Bytes,
    start: usize,
    generation: Generation,
    from: Checkpoint,
) -> impl Iterator<Item = RawToken> {
    let Checkpoint { nibble: mut at, mut clock } = from;
    let next = move || {
        let wide = (at < 2 * bytes.len()).then(|| layout::window(&bytes, at))?;
        // The first token is the header even when it is damaged.
        let shape = Shape::of(generation, if at == 0 { 0x11 } else { wide as u8 });
        let (first, length) = (at, shape.length(wide as u64));
        at += length;
        clock += shape.delta(wide as u64);
        if shape.name == Name::Timestamp {
            clock = Timestamp::read(generation, wide as u64).advance(clock);
        }
        (at <= 2 * bytes.len()).then(|| RawToken {
            offset: (start + first / 2) as u64,
            high_nibble: first % 2 == 1,
            time: clock,
            name: name(shape.name),
            bits: wide & ((1 << (4 * length)) - 1),
            slots: slots(shape.name, wide as u64, generation),
            generation,
            describe,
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
        Name::Unknown => "UNKNOWN",
    }
}

/// A bit for each slot that the token makes a record for.
fn slots(name: Name, bits: u64, generation: Generation) -> u32 {
    match name {
        Name::Inst => {
            let (_, slot, kind) = InstFields::of(generation).read(bits);
            u32::from(!kinds::is_partners(generation, kind)) << slot
        }
        Name::Valu | Name::ImmedOne => 1 << InstFields::VALU.read(bits).1,
        Name::ImmedMask => field(bits, 8, 16),
        Name::WaveEnd => 1 << field(bits, 15, 5),
        _ => 0,
    }
}

fn describe(token: &RawToken) -> String {
    let (bits, generation) = (token.bits as u64, token.generation);
    let gfx12 = generation >= Generation::Gfx12;
    let f = |start, count| field(bits, start, count);
    let unit = |unit: u32| format!("sa={} wgp={} simd={}", unit & 1, unit >> 3, unit >> 1 & 3);
    let place = |place: Place| format!("{} slot={}", unit(place.unit), place.slot);
    match Shape::of(generation, bits as u8).name {
        Name::Header => format!("version={} {}", Header(bits).version(), unit(Header(bits).unit())),
        Name::Inst => {
            let (wave64, slot, kind) = InstFields::of(generation).read(bits);
            let partner = if kinds::is_partners(generation, kind) { " partner" } else { "" };
            format!("slot={slot} kind={kind} wave64={wave64}{partner}")
        }
        Name::Valu => {
            let (wave64, slot, _) = InstFields::VALU.read(bits);
            format!("slot={slot} wave64={wave64}")
        }
        Name::ImmedOne => format!("slot={}", InstFields::VALU.read(bits).1),
        Name::ImmedMask | Name::WaveReady => format!("slots={:#x}", f(8, 16)),
        Name::AluExec | Name::VmemExec => format!("unit={}", f(6, 2)),
        Name::WaveStart | Name::WaveStartExt => {
            let (at, launcher) = (Place::of_start(bits, gfx12), layout::launcher(bits, gfx12));
            format!("{} launcher={launcher:#x} count={}", place(at), Start::count(bits))
        }
        Name::WaveEnd => place(Place::of_end(bits, gfx12)),
        Name::NewPc => match layout::new_pc(token.bits, gfx12) {
            Some(address) => format!("slot={} pc={address:#x}", f(11, 5)),
            None => format!("slot={} error", f(11, 5)),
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
        Name::Timestamp => match Timestamp::read(generation, bits) {
            Timestamp::Step { cycles, lost: false } => format!("step={cycles}"),
            Timestamp::Step { cycles, lost: true } => format!("step={cycles} lost"),
            Timestamp::WallClock(ticks) => format!("wall_clock={ticks}"),
            Timestamp::Nothing => String::new(),
        },
        Name::Misc => format!("flags={:#x}", f(16, 8)),
        Name::Popcount1 => format!("slot={} lanes={}", f(10, 5), f(15, 7)),
        _ => String::new(),
    }
}
