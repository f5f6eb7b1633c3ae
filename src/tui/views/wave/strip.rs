//! A wave's states along its life, with a lane for each other slot of its SIMD.
//!
//! ```text
//! █ executing 12%  ▒ stalled 3%  ░ waiting 80%  · idle 5%
//! wave 812  ·██░░░░░░░█▒█░░░░░██    waiting
//! slot 2    ░░░██ ·█░░░░░░░██       #815
//!           ┴0────▲────┴2k──────
//! ```

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span as Text};

use super::life::Life;
use crate::analysis::frame::clock::Span;
use crate::analysis::waves::neighbours::Neighbour;
use crate::analysis::waves::shaders::ShaderKey;
use crate::analysis::waves::single::state_share;
use crate::analysis::waves::states::State;
use crate::tui::naming;
use crate::tui::theme::Theme;
use crate::tui::view::Context;
use crate::tui::views::axis::{Axis, gutters};
use crate::tui::{pane, text};

/// The frame, the legend, the wave's own strip and the ruler.
const LEAST_ROWS: u16 = 5;

fn look(state: State, theme: &Theme) -> (char, Style) {
    match state {
        State::Executing => ('█', theme.good),
        State::Stalled => ('▒', theme.bad),
        State::Waiting => ('░', theme.warning),
        State::Idle => ('·', theme.dim),
    }
}

/// The state with the most cycles. `None` without any.
fn chief(cycles: [u32; 4]) -> Option<State> {
    let states = State::ALL.into_iter().rev().filter(|&state| cycles[state as usize] > 0);
    states.max_by_key(|&state| cycles[state as usize])
}

/// The waves among `rows`, which follow each other in one slot, that are alive in `span`.
fn alive<'a>(life: &'a Life, rows: &'a [usize], span: Span) -> impl Iterator<Item = &'a Neighbour> {
    let all = &life.neighbours.rows;
    let first = rows.partition_point(|&row| all[row].span.end <= span.start);
    rows[first..].iter().map(|&row| &all[row]).take_while(move |wave| wave.span.start < span.end)
}

fn title(life: &Life, cx: &Context) -> String {
    let wave = &cx.session.trace.waves[life.number as usize];
    let shader = naming::shader_of_wave(&cx.session, wave);
    let doubt = if wave.event_is_certain { "" } else { "~" };
    let event = wave.event.map_or(text::UNKNOWN.into(), |event| format!("{doubt}{event}"));
    let lifetime =
        wave.lifetime().map_or("unknown".into(), |cycles| cx.cycles(cycles as f64, usize::MAX));
    format!("Wave {} · lifetime {lifetime} · event {event} · {shader}", life.number)
}

/// Each state's share of the wave's latency, as in the list of waves.
fn legend(life: &Life, cx: &Context) -> Line<'static> {
    let (session, number) = (&cx.session, life.number as usize);
    let (wave, cycles) = (&session.trace.waves[number], session.wave_cycles(life.number));
    let entry = |state: State| {
        let (glyph, style) = look(state, &cx.theme);
        let share = state_share(wave, cycles, state).map_or(text::UNKNOWN.into(), text::percent);
        [Text::styled(glyph.to_string(), style), format!(" {} {share}   ", state.name()).into()]
    };
    State::ALL.into_iter().flat_map(entry).collect()
}

/// Takes as much of the top of `room` as it can use, and returns that.
pub fn draw(room: Rect, buffer: &mut Buffer, cx: &Context, life: &Life, axis: &mut Axis) -> Rect {
    let Some(spare) = room.height.checked_sub(LEAST_ROWS) else {
        return Rect { height: 0, ..room };
    };
    // A row that shows only the chief state hides short ones, so each gets a chart where there is room.
    let state_rows = match spare {
        24.. => 2,
        12.. => 1,
        _ => 0,
    };
    let mut slots: Vec<_> = life.slots.iter().take((spare - 4 * state_rows).into()).collect();
    slots.sort_by_key(|(slot, _)| slot);
    let area = Rect { height: LEAST_ROWS + 4 * state_rows + slots.len() as u16, ..room };
    let theme = &cx.theme;
    let inner = pane::frame(area, buffer, theme, &title(life, cx), false);
    let inner = Rect { x: inner.x + 1, width: inner.width - 2, ..inner };
    buffer.set_line(inner.x, inner.y, &legend(life, cx), inner.width);

    let [labels, plot, readings] = gutters(inner, 10, if inner.width >= 140 { 24 } else { 9 });
    axis.lay_out(plot.x, plot.width);
    let mut y = inner.y + 1;
    let mut label = |buffer: &mut Buffer, name: &str, reading: &str, style: Style, rows: u16| {
        buffer.set_string(labels.x, y, text::clip(name, labels.width.into()), style);
        buffer.set_string(readings.x, y, text::clip(reading, readings.width.into()), style);
        y += rows;
        y - rows
    };
    let now = Span { start: axis.cursor(), end: axis.cursor() + 1 };
    let own = |span: Span| life.timeline.between(span.start, span.end);
    let row = label(
        buffer,
        "this wave",
        chief(own(axis.cursor_cell())).map_or("", State::name),
        theme.strong,
        1,
    );
    axis.draw_strip(row, buffer, |span| chief(own(span)).map(|state| look(state, theme)));
    for state in State::ALL.into_iter().filter(|_| state_rows > 0) {
        let share = |span: Span| f64::from(own(span)[state as usize]) / span.cycles() as f64;
        let (style, reading) = (look(state, theme).1, text::percent(share(axis.cursor_cell())));
        let row = label(buffer, &format!(" {}", state.name()), &reading, style, state_rows);
        let shares: Vec<_> = axis.cells().map(share).collect();
        axis.draw_chart(Rect { y: row, height: state_rows, ..plot }, buffer, &shares, |_, _| style);
    }
    for (slot, rows) in &slots {
        let reading = alive(life, rows, now).next().map_or(String::new(), |wave| {
            let shader = ShaderKey::of(&cx.session.trace.waves[wave.number as usize]);
            let shader = if readings.width > 9 {
                naming::shader(&cx.session, shader)
            } else {
                String::new()
            };
            format!("#{} {shader}", wave.number)
        });
        let row = label(buffer, &format!("slot {slot}"), &reading, theme.dim, 1);
        axis.draw_strip(row, buffer, |span| {
            let cycles = alive(life, rows, span).fold([0; 4], |sum: [u32; 4], wave| {
                let part =
                    wave.timeline.between(span.start - wave.span.start, span.end - wave.span.start);
                std::array::from_fn(|state| sum[state].saturating_add(part[state]))
            });
            chief(cycles).map(|state| look(state, theme)).map(|(glyph, style)| (glyph, style.dim()))
        });
    }
    axis.draw_ruler(Rect { y: inner.y + 1, height: inner.height - 1, ..inner }, buffer, cx);

    let hidden = (life.slots.len() - slots.len()) as u64;
    let more = (hidden > 0).then(|| format!("{}: d lists all", text::count(hidden, "more slot")));
    let notes: Vec<_> =
        [axis.zoom_note()].into_iter().chain(more).filter(|note| !note.is_empty()).collect();
    pane::footnote(area, buffer, theme, &notes.join(" · "));
    area
}
