//! One row for each shader: its name, its cost and its metadata.

use rgp_decoder::HwStage;
use rgp_decoder::code::{Function, Resources};

use super::table::{Cell, Column, Table, keyword};
use crate::analysis::code::limits::Limits;
use crate::analysis::code::resources;
use crate::analysis::waves::breakdown::Cycles;
use crate::analysis::waves::shaders::ShaderRow;
use crate::session::Session;

/// The columns of the text format, unless the user names others.
pub const BRIEF: &str = "shader,api_stage,hw_stage,waves,waves_launched,latency,cost_percent,\
    vgprs,sgprs,lds_bytes,scratch_bytes,occupancy,label";

struct Row<'a> {
    session: &'a Session,
    shader: &'a ShaderRow,
    function: Option<&'a Function>,
    resources: Resources,
    cycles: Option<Cycles>,
    limits: Option<Limits>,
}

pub fn table(session: &Session, shaders: &[&ShaderRow]) -> Table {
    let columns: &[Column<Row>] = &[
        ("shader", |r| r.shader.id.as_str().into()),
        ("hw_stage", |r| r.shader.hw_stage.map(HwStage::name).into()),
        ("api_stage", |r| r.shader.key.api_stage(&r.session.program).into()),
        ("label", |r| r.shader.label.as_deref().into()),
        ("pipeline_hash", |r| r.shader.pipeline_hash.map(Cell::hash).into()),
        ("code_hash", |r| r.function.and_then(|f| f.name.split('.').next()).into()),
        ("entry_pc", |r| r.shader.key.address(&r.session.program).into()),
        ("waves", |r| r.shader.waves.into()),
        ("waves_counted", |r| r.shader.totals.waves_counted.into()),
        ("waves_launched", |r| r.shader.waves_launched.into()),
        ("records", |r| r.shader.totals.records().into()),
        ("exact", |r| r.shader.totals.by_confidence[0].into()),
        ("inferred", |r| r.shader.totals.by_confidence[1].into()),
        ("ambiguous", |r| r.shader.totals.by_confidence[2].into()),
        ("unresolved", |r| r.shader.totals.unresolved.into()),
        ("stall", |r| r.cycles.map(|cycles| cycles.stall).into()),
        ("duration", |r| r.cycles.map(|cycles| cycles.duration).into()),
        ("latency", |r| r.cycles.map(|cycles| cycles.latency).into()),
        ("latency_per_wave", |r| {
            let waves = r.shader.totals.waves_counted as f64;
            r.cycles.map(|cycles| cycles.latency as f64 / waves).into()
        }),
        ("cost_percent", |r| Cell::percent(r.shader.share)),
        ("wait_percent", |r| Cell::percent(r.cycles.and_then(|cycles| cycles.wait_share()))),
        ("wave_size", |r| {
            r.function.filter(|f| !f.wave_size_assumed).map(|f| f.wave_size.lanes()).into()
        }),
        ("vgprs", |r| r.resources.vgprs.into()),
        ("sgprs", |r| r.resources.sgprs.into()),
        ("lds_bytes", |r| r.resources.lds_bytes.into()),
        ("scratch_bytes", |r| r.resources.scratch_bytes.into()),
        ("vgpr_spills", |r| r.resources.vgpr_spills.into()),
        ("sgpr_spills", |r| r.resources.sgpr_spills.into()),
        ("occupancy", |r| r.limits.as_ref().map(|limits| limits.waves).into()),
        ("occupancy_at_most", |r| r.limits.as_ref().map(|limits| limits.is_upper_bound).into()),
        ("wave_slots", |r| r.limits.as_ref().map(|limits| limits.max_waves).into()),
        ("limiter", |r| r.limits.as_ref().map(|limits| keyword(limits.limiter.name())).into()),
        ("vgprs_to_shed", |r| r.limits.as_ref().and_then(|limits| limits.shed_vgprs).into()),
        ("code_bytes", |r| r.function.map(|f| f.size).into()),
        ("symbol", |r| r.function.map(|f| &*f.symbol).into()),
        ("warnings", |r| Cell::list(warnings(r.session, r.shader), "; ")),
    ];
    let rows = shaders.iter().map(|&shader| {
        let function = shader.key.function().map(|id| session.program.function(id));
        Row {
            session,
            shader,
            function,
            resources: function.map(|function| function.resources).unwrap_or_default(),
            cycles: shader.totals.known_cycles(),
            limits: function.filter(|function| function.is_shader()).and_then(Limits::of),
        }
    });
    Table::from_rows(columns, rows)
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
