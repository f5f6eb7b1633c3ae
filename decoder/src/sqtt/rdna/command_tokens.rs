//! Reads the REG, REG_INIT, EVENT and EVENT_SYNC tokens of gfx10 and later as command tokens.
//! `docs/token-format.md` has their fields.

use super::layout::Name;
use crate::sqtt::command_token::{
    At, COMPUTE_BASE, CommandToken, DrawToken, QueueId, StageNumber, TRACE_MARKER,
};
use crate::sqtt::field;
use crate::sqtt::recorder::Recorder;

/// An address below this, in a REG token with the compute flag, counts from [`COMPUTE_BASE`].
/// gfx10 can also set the flag on a full address.
const COMPUTE_REGISTERS: u16 = 0x200;

/// The types of a REG_INIT token: which initiator register was written.
const EVENT_INITIATOR: u32 = 0;
const DRAW_INITIATOR: u32 = 1;
const DISPATCH_INITIATOR: u32 = 2;
/// A write to the dispatch initiator launches nothing without this bit.
const COMPUTE_SHADER_EN: u32 = 1;

/// The class of the event tokens that come from the graphics queue.
const GRAPHICS_EVENT: u32 = 0;

pub(super) fn record(name: Name, bits: u64, at: At, recorder: &mut Recorder) {
    match name {
        Name::Reg => {
            let (pipe, engine) = (field(bits, 7, 2), field(bits, 9, 2));
            let (flagged, address) = (field(bits, 15, 1) == 1, field(bits, 16, 16) as u16);
            let value = field(bits, 32, 32);
            let base = if flagged && address < COMPUTE_REGISTERS { COMPUTE_BASE } else { 0 };
            recorder.register(at, QueueId::new(engine, pipe), base + address, flagged, value);
        }
        Name::RegInit => {
            let (pipe, engine) = (field(bits, 14, 2), field(bits, 16, 2));
            let (initiator, value) = (field(bits, 18, 2), field(bits, 20, 32));
            let token = match initiator {
                EVENT_INITIATOR => CommandToken::of_event(value),
                DRAW_INITIATOR => Some(CommandToken::Draw(DrawToken::Initiator)),
                DISPATCH_INITIATOR if value & COMPUTE_SHADER_EN != 0 => {
                    Some(CommandToken::Dispatch)
                }
                _ => None,
            };
            if let Some(token) = token {
                recorder.command_token(at, QueueId::new(engine, pipe), token);
            }
        }
        Name::Event | Name::EventSync => {
            let (class, stage, event) =
                (field(bits, 12, 2), field(bits, 14, 4), field(bits, 18, 6));
            // gfx11 hardware reports a trace marker as EVENT_SYNC, with no event number.
            let is_trace_marker = name == Name::EventSync || event == TRACE_MARKER;
            if class == GRAPHICS_EVENT
                && is_trace_marker
                && let Some(stage) = StageNumber::new(stage)
            {
                recorder.command_token(at, QueueId::GRAPHICS, CommandToken::Passed(stage));
            }
        }
        _ => {}
    }
}
