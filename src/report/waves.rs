//! One row for each traced wave.

use rgp_decoder::HwStage;
use rgp_decoder::trace::{Cause, DecidedBy, Status, Wave};

use super::table::{Cell, Column, Table};
use crate::analysis::waves::breakdown::Cycles;
use crate::analysis::waves::shaders::ShaderKey;
use crate::session::Session;

/// The columns of the text format, unless the user names others.
pub const BRIEF: &str =
    "wave,shader,api_stage,event,wave_start,lifetime,records,wait_percent,verdict,label";

struct Row<'a> {
    session: &'a Session,
    number: u32,
    wave: &'a Wave,
    shader: ShaderKey,
    cycles: Cycles,
}

pub fn table(session: &Session, waves: &[u32]) -> Table {
    let columns: &[Column<Row>] = &[
        ("wave", |r| r.number.into()),
        ("se", |r| r.session.trace.streams[r.wave.stream as usize].shader_engine.into()),
        ("simd", |r| r.wave.simd.into()),
        ("slot", |r| r.wave.slot.into()),
        ("wave_start", |r| r.wave.start.into()),
        ("lifetime", |r| r.wave.lifetime().into()),
        ("hw_stage", |r| r.wave.stage.map(HwStage::name).into()),
        ("api_stage", |r| r.shader.api_stage(&r.session.program).into()),
        ("shader", |r| r.session.shader_id(r.shader).into()),
        ("label", |r| r.session.shader(r.shader).and_then(|row| row.label.as_deref()).into()),
        ("event", |r| r.wave.event.into()),
        ("event_certain", |r| r.wave.event.map(|_| r.wave.event_is_certain).into()),
        ("wave_size", |r| r.wave.wave_size.lanes().into()),
        ("records", |r| (u64::from(r.wave.resolved) + u64::from(r.wave.unresolved)).into()),
        ("unresolved", |r| r.wave.unresolved.into()),
        ("stall", |r| r.cycles.stall.into()),
        ("duration", |r| r.cycles.duration.into()),
        ("latency", |r| r.wave.end.map(|_| r.cycles.latency).into()),
        ("wait_percent", |r| Cell::percent(r.wave.end.and(r.cycles.wait_share()))),
        ("verdict", |r| r.wave.verdict.name().into()),
        ("status", |r| {
            (r.wave.resolved > 0).then(|| Status::Resolved(r.wave.confidence).name()).into()
        }),
        ("cause", |r| r.wave.cause.map(Cause::name).into()),
        ("decided_by", |r| r.wave.decided_by.map(DecidedBy::name).into()),
        ("repairs", |r| r.wave.repairs.len().into()),
    ];
    let rows = waves.iter().map(|&number| {
        let wave = &session.trace.waves[number as usize];
        let cycles = session.breakdown().waves[number as usize];
        Row { session, number, wave, shader: ShaderKey::of(wave), cycles }
    });
    Table::from_rows(columns, rows)
}
