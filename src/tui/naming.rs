//! How the views speak of shaders, lines and events.

use rgp_decoder::code::{Line, Listing};
use rgp_decoder::trace::{Event, Repair, Wave};
use rgp_decoder::{ApiStage, HwStage};

use crate::analysis::frame::events::label_of_wave;
use crate::analysis::waves::shaders::ShaderKey;
use crate::session::Session;
use crate::tui::table::{Cell, Column, Ink, Reported, Value};
use crate::tui::text;

/// Such as `PS 3fa9c2`.
pub fn shader(session: &Session, key: ShaderKey) -> String {
    match (session.shader(key), key) {
        (Some(row), _) => format!("{} {}", row.stage, row.id),
        (None, ShaderKey::Code(id)) => session.program.function(id).name.clone(),
        (None, _) => "unknown".into(),
    }
}

/// Such as `PS 3fa9c2 Lighting`.
pub fn labelled_shader(session: &Session, key: ShaderKey) -> String {
    match session.shader(key).and_then(|row| row.title()) {
        Some(label) => format!("{} {label}", shader(session, key)),
        None => shader(session, key),
    }
}

/// A wave's shader with its pipeline's name, and the label of the wave's own event.
pub fn shader_of_wave(session: &Session, wave: &Wave) -> String {
    let name = wave.shader.and_then(|id| session.program.function(id).display_name());
    let label = label_of_wave(&session.trace, wave).filter(|&label| Some(label) != name);
    let names: Vec<_> = name.into_iter().chain(label).collect();
    format!("{} {}", shader(session, ShaderKey::of(wave)), names.join(" · ")).trim_end().into()
}

/// A wave's event, marked `~` if a neighbouring one is possible too.
pub fn event_column<R>(waves: &Reported<R, u32>) -> Column<R> {
    waves.id("event").marked("~", waves.is("event_certain", false))
}

/// Such as `missing token of 0x1c s_clause 0x1`.
pub fn repair(session: &Session, repair: &Repair) -> String {
    let place = if repair.is_surplus() { "before" } else { "of" };
    let line = placed_instruction(session, repair.line).unwrap_or("the end of the code".into());
    format!("{} token {place} {line}", repair.kind.name())
}

/// Cycles of frame time, as time wherever the capture gives a clock.
pub fn frame_time(session: &Session, cycles: f64) -> String {
    match session.clock().nanoseconds(cycles) {
        Some(nanoseconds) => text::duration(nanoseconds / 1e9),
        None => format!("{} cycles", text::number(cycles, 7)),
    }
}

/// The same as a column, which an export leaves to the report's own.
pub fn time_column<R: 'static>(cycles: fn(&R) -> Option<f64>) -> Column<R> {
    let cell = move |session: &Session, row: &R| match cycles(row) {
        Some(cycles) => {
            let seconds = session.clock().nanoseconds(cycles).map(|it| Value::Seconds(it / 1e9));
            seconds.unwrap_or(Value::Cycles(cycles)).into()
        }
        None => Cell::blank(),
    };
    Column::figure("time", cell).only_shown()
}

/// For the end of a title, such as ` · G-buffer`. Empty for the whole frame.
pub fn in_pass(session: &Session) -> String {
    session.pass().map(|pass| format!(" · {}", pass.name)).unwrap_or_default()
}

/// A stage filter, such as `PS`.
pub fn stage_filter(stage: Option<ApiStage>) -> String {
    stage.map_or("all".into(), |stage| stage.name().to_uppercase())
}

/// Each hardware stage has one colour in all views.
pub fn stage_ink(stage: Option<HwStage>) -> Ink {
    stage.map_or(Ink::Dim, |stage| Ink::Series([0, 4, 1, 3, 2][stage as usize]))
}

pub fn address(session: &Session, line: Line) -> Option<u64> {
    let (id, index) = session.program.resolve(line)?;
    Some(session.program.listing(id).address(index).get())
}

/// From the entry of its function.
pub fn offset(session: &Session, line: Line) -> Option<u64> {
    let (id, index) = session.program.resolve(line)?;
    Some(session.program.listing(id).offset(index).into())
}

pub fn instruction(session: &Session, line: Line) -> Option<String> {
    let (id, index) = session.program.resolve(line)?;
    Some(instruction_at(session.program.listing(id), index))
}

pub fn instruction_at(listing: &Listing, index: usize) -> String {
    let mut text = String::new();
    listing.write_text(index, &mut text);
    text
}

pub fn instruction_cell(session: &Session, line: Line) -> Option<Cell> {
    instruction(session, line).map(|text| Cell::text(text).ink(Ink::Code))
}

/// Such as `0x1a40  s_waitcnt vmcnt(0)`.
pub fn placed_instruction(session: &Session, line: Line) -> Option<String> {
    Some(format!("{:#x}  {}", address(session, line)?, instruction(session, line)?))
}

/// The API call, and the kernel if the runtime named it.
pub fn call(event: &Event) -> String {
    match &event.object_name {
        Some(name) => format!("{} {name}", event.call),
        None => event.call.clone(),
    }
}

/// An event's shaders in the order of the pipeline.
pub fn shaders_of(event: &Event) -> impl DoubleEndedIterator<Item = (HwStage, ShaderKey)> {
    let stages = [HwStage::Hs, HwStage::Gs, HwStage::Vs, HwStage::Ps, HwStage::Cs].into_iter();
    stages.filter_map(|stage| Some((stage, ShaderKey::Code(event.shaders[stage as usize]?))))
}

/// Says so if times across shader engines rest on an assumption.
pub fn approximation(session: &Session) -> &'static str {
    let matters = session.clock().is_approximate() && session.trace.streams.len() > 1;
    if matters { " · approximate: no wall clock" } else { "" }
}

/// Why there is no timing and what to change, as a sentence.
pub fn no_trace(session: &Session) -> String {
    match session.why_no_timing(None) {
        Some(reason) => format!("No timing: {reason}."),
        None => "No timing.".into(),
    }
}
