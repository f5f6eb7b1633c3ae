//! One row for each traced wave.

use rgp_decoder::HwStage;
use rgp_decoder::trace::{Cause, DecidedBy, Status, Wave};

use super::columns::Columns;
use super::table::{Cell, Table};
use crate::analysis::frame::events::label_of_wave;
use crate::analysis::waves::shaders::ShaderKey;
use crate::analysis::waves::single::state_share;
use crate::analysis::waves::states::State;
use crate::session::Session;

/// The columns of the text format, unless the user names others.
pub const BRIEF: &str =
    "wave,shader,api_stage,event,wave_start,lifetime,records,wait_percent,verdict,label";

/// A row is a wave's number.
pub static COLUMNS: Columns<u32> = Columns(&[
    ("wave", |_, &n| n.into()),
    ("se", |s, &n| s.trace.streams[wave(s, n).stream as usize].shader_engine.into()),
    ("simd", |s, &n| wave(s, n).simd.into()),
    ("slot", |s, &n| wave(s, n).slot.into()),
    ("wave_start", |s, &n| wave(s, n).start.into()),
    ("lifetime", |s, &n| wave(s, n).lifetime().into()),
    ("hw_stage", |s, &n| wave(s, n).stage.map(HwStage::name).into()),
    ("api_stage", |s, &n| shader(s, n).api_stage(&s.program).into()),
    ("shader", |s, &n| s.shader_id(shader(s, n)).into()),
    ("label", |s, &n| {
        let name = wave(s, n).shader.and_then(|it| s.program.function(it).display_name());
        name.or_else(|| label_of_wave(&s.trace, wave(s, n))).into()
    }),
    ("event", |s, &n| wave(s, n).event.into()),
    ("event_certain", |s, &n| wave(s, n).event.map(|_| wave(s, n).event_is_certain).into()),
    ("wave_size", |s, &n| wave(s, n).wave_size.lanes().into()),
    ("records", |s, &n| (u64::from(wave(s, n).resolved) + u64::from(wave(s, n).unresolved)).into()),
    ("unresolved", |s, &n| wave(s, n).unresolved.into()),
    ("stall", |s, &n| s.wave_cycles(n).stall.into()),
    ("duration", |s, &n| s.wave_cycles(n).duration.into()),
    ("latency", |s, &n| wave(s, n).end.map(|_| s.wave_cycles(n).latency).into()),
    ("wait_percent", |s, &n| {
        Cell::percent(state_share(wave(s, n), s.wave_cycles(n), State::Waiting))
    }),
    ("verdict", |s, &n| wave(s, n).verdict.name().into()),
    ("status", |s, &n| {
        (wave(s, n).resolved > 0).then(|| Status::Resolved(wave(s, n).confidence).name()).into()
    }),
    ("cause", |s, &n| wave(s, n).cause.map(Cause::name).into()),
    ("decided_by", |s, &n| wave(s, n).decided_by.map(DecidedBy::name).into()),
    ("repairs", |s, &n| wave(s, n).repairs.len().into()),
    ("frame_start", |s, &n| s.clock().time(wave(s, n).stream, wave(s, n).start).into()),
]);

pub fn table(session: &Session, waves: &[u32]) -> Table {
    COLUMNS.table(session, waves)
}

fn wave(session: &Session, number: u32) -> &Wave {
    &session.trace.waves[number as usize]
}

fn shader(session: &Session, number: u32) -> ShaderKey {
    ShaderKey::of(wave(session, number))
}
