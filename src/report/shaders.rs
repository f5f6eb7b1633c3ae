//! One row for each shader: its name, its cost and its metadata.

use rgp_decoder::HwStage;
use rgp_decoder::code::{Function, Resources};

use super::columns::Columns;
use super::frame;
use super::table::{Cell, Table, keyword};
use crate::analysis::bound::Cause;
use crate::analysis::code::limits::Limits;
use crate::analysis::code::resources;
use crate::analysis::waves::shaders::ShaderRow;
use crate::session::Session;

/// The columns of the text format, unless the user names others.
pub const BRIEF: &str = "shader,api_stage,hw_stage,waves,waves_launched,latency,cost_percent,\
    vgprs,sgprs,lds_bytes,scratch_bytes,occupancy,frame_percent,bound,label";

pub static COLUMNS: Columns<ShaderRow> = Columns(&[
    ("shader", |_, row| row.id.as_str().into()),
    ("hw_stage", |_, row| row.hw_stage.map(HwStage::name).into()),
    ("api_stage", |s, row| row.key.api_stage(&s.program).into()),
    ("label", |_, row| row.label.as_deref().into()),
    ("pipeline_hash", |_, row| row.pipeline_hash.map(Cell::hash).into()),
    ("code_hash", |s, row| function(s, row).and_then(|f| f.name.split('.').next()).into()),
    ("entry_pc", |s, row| row.key.address(&s.program).into()),
    ("waves", |_, row| row.waves.into()),
    ("waves_counted", |_, row| row.totals.waves_counted.into()),
    ("waves_launched", |_, row| row.waves_launched.into()),
    ("records", |_, row| row.totals.records.all().into()),
    ("exact", |_, row| row.totals.records.by_confidence[0].into()),
    ("inferred", |_, row| row.totals.records.by_confidence[1].into()),
    ("ambiguous", |_, row| row.totals.records.by_confidence[2].into()),
    ("unresolved", |_, row| row.totals.records.unresolved.into()),
    ("stall", |_, row| row.totals.known_cycles().map(|cycles| cycles.stall).into()),
    ("duration", |_, row| row.totals.known_cycles().map(|cycles| cycles.duration).into()),
    ("latency", |_, row| row.totals.known_cycles().map(|cycles| cycles.latency).into()),
    ("latency_per_wave", |_, row| {
        let waves = row.totals.waves_counted as f64;
        row.totals.known_cycles().map(|cycles| cycles.latency as f64 / waves).into()
    }),
    ("cost_percent", |_, row| Cell::percent(row.share)),
    ("wait_percent", |_, row| {
        Cell::percent(row.totals.known_cycles().and_then(|cycles| cycles.wait_share()))
    }),
    ("wave_size", |s, row| {
        function(s, row).filter(|f| !f.wave_size_assumed).map(|f| f.wave_size.lanes()).into()
    }),
    ("vgprs", |s, row| used(s, row).vgprs.into()),
    ("sgprs", |s, row| used(s, row).sgprs.into()),
    ("lds_bytes", |s, row| used(s, row).lds_bytes.into()),
    ("scratch_bytes", |s, row| used(s, row).scratch_bytes.into()),
    ("vgpr_spills", |s, row| used(s, row).vgpr_spills.into()),
    ("sgpr_spills", |s, row| used(s, row).sgpr_spills.into()),
    ("occupancy", |s, row| limits(s, row).map(|limits| limits.waves).into()),
    ("occupancy_at_most", |s, row| limits(s, row).map(|limits| limits.is_upper_bound).into()),
    ("wave_slots", |s, row| limits(s, row).map(|limits| limits.max_waves).into()),
    ("limiter", |s, row| limits(s, row).map(|limits| keyword(limits.limiter.name())).into()),
    ("vgprs_to_shed", |s, row| limits(s, row).and_then(|limits| limits.shed_vgprs).into()),
    ("code_bytes", |s, row| function(s, row).map(|f| f.size).into()),
    ("symbol", |s, row| function(s, row).map(|f| &*f.symbol).into()),
    ("warnings", |s, row| Cell::list(warnings(s, row), "; ")),
    ("frame_percent", |s, row| frame::percent(s, s.frame_cycles(row))),
    ("frame_cycles", |s, row| s.frame_cycles(row).into()),
    ("frame_us", |s, row| frame::microseconds(s, s.frame_cycles(row))),
    ("frame_at_least", |s, row| s.frame_cycles(row).map(|_| s.is_lower_bound(row)).into()),
    ("frame_unplaced_percent", |s, row| {
        let unplaced = s.verdict(row.key).map_or(0.0, |it| it.causes.share(Cause::Unknown));
        let unplaced = if row.totals.waves_counted == 0 { 1.0 } else { unplaced };
        frame::percent(s, s.frame_cycles(row).map(|cycles| cycles * unplaced))
    }),
    ("bound", |s, row| frame::bound(s.verdict(row.key))),
    ("waves_per_simd", |s, row| s.verdict(row.key).and_then(|it| it.load.waves_per_simd()).into()),
    ("verdict", |s, row| s.verdict(row.key).map(ToString::to_string).into()),
]);

pub fn table(session: &Session, shaders: &[&ShaderRow]) -> Table {
    COLUMNS.table(session, shaders.iter().copied())
}

fn function<'a>(session: &'a Session, row: &ShaderRow) -> Option<&'a Function> {
    row.key.function().map(|id| session.program.function(id))
}

fn used(session: &Session, row: &ShaderRow) -> Resources {
    function(session, row).map(|function| function.resources).unwrap_or_default()
}

/// A called function has none: its caller's registers decide how many waves there are.
fn limits(session: &Session, row: &ShaderRow) -> Option<Limits> {
    function(session, row).filter(|function| function.is_shader()).and_then(Limits::of)
}

/// Of spills, scratch memory and size. A game has thousands of unused shaders, which are not
/// decoded if their metadata rules all three out.
pub fn warnings(session: &Session, shader: &ShaderRow) -> Vec<String> {
    let Some(id) = shader.key.function() else { return Vec::new() };
    let function = session.program.function(id);
    let gpu = session.capture.as_ref().and_then(|capture| capture.gpu.as_ref());
    let cache_bytes = gpu.and_then(|gpu| gpu.instruction_cache_bytes);
    let Resources { scratch_bytes, vgpr_spills, sgpr_spills, .. } = function.resources;
    let is_clean = scratch_bytes == Some(0)
        && vgpr_spills.max(sgpr_spills).unwrap_or(0) == 0
        && cache_bytes.is_none_or(|cache| function.size <= cache);
    if is_clean && shader.waves == 0 {
        return Vec::new();
    }
    resources::warnings(function, session.program.listing(id), cache_bytes)
}
