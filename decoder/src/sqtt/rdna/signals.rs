//! The tokens that tell of register writes and events.

use super::layout::Name;
use crate::sqtt::field;
use crate::sqtt::recorder::Recorder;
use crate::sqtt::signal::{self, At, COMPUTE_BASE, DrawSign, QueueId, Signal, TRACE_MARKER};

pub(super) fn record(name: Name, bits: u64, at: At, recorder: &mut Recorder) {
    match name {
        Name::Reg => {
            let queue = QueueId::new(field(bits, 9, 2), field(bits, 7, 2));
            let (flagged, address) = (field(bits, 15, 1) == 1, field(bits, 16, 16) as u16);
            // gfx10 can set the flag on a full address.
            let address = address + if flagged && address < 0x200 { COMPUTE_BASE } else { 0 };
            recorder.register(at, queue, address, flagged, (bits >> 32) as u32);
        }
        Name::RegInit => {
            let value = field(bits, 20, 32);
            let signal = match field(bits, 18, 2) {
                0 => Signal::of_event(value),
                1 => Some(Signal::Draw(DrawSign::Initiator)),
                2 if value & 1 == 1 => Some(Signal::Dispatch),
                _ => None,
            };
            if let Some(signal) = signal {
                recorder.signal(at, QueueId::new(field(bits, 16, 2), field(bits, 14, 2)), signal);
            }
        }
        Name::Event | Name::EventSync if field(bits, 12, 2) == 0 => {
            let is_marker = name == Name::EventSync || field(bits, 18, 6) == TRACE_MARKER;
            if let Some(stage) = signal::stage_of(field(bits, 14, 4)).filter(|_| is_marker) {
                recorder.signal(at, QueueId::GRAPHICS, Signal::Passed(stage));
            }
        }
        _ => {}
    }
}
