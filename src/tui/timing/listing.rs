//! Draws the listing's rows.
//!
//! ```text
//!           974 waves                hits  cost stall latency
//!   12 ╭→BB3: loop, 8 trips         7,792 71.2%
//!   13 │ •image_sample v[4:7], v[…  7,792  0.9%     3       7 ▏
//! ▶ 14 │  s_waitcnt vmcnt(0)        7,792 58.3%   444     445 ██▓░
//!   15 ╰─ s_cbranch_scc1 BB3   88%  7,792  0.4%     0       3
//! ```

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use rgp_decoder::isa::Flow;

use super::columns::{self, Column};
use super::outline::{Outline, Row};
use super::position::LinkKind;
use super::scene::{self, Scene};
use crate::analysis::waves::filter::Pick;
use crate::tui::naming::instruction_at;
use crate::tui::{pane, text};

/// From this width on, rows have line numbers and all lanes of arrows.
const ROOMY: u16 = 76;

/// A row of headings, and the rows from `top` on.
pub fn draw(
    area: Rect,
    buffer: &mut Buffer,
    scene: &Scene,
    outline: &Outline,
    top: usize,
    focused: bool,
) {
    let (theme, position) = (&scene.cx.theme, scene.position);
    let is_roomy = area.width >= ROOMY;
    let digits = if is_roomy { scene.listing.len().to_string().len() + 1 } else { 0 };
    let lanes = outline.arrows.lanes.min(usize::from(area.width).saturating_sub(12) / 22);
    let gutter = 1 + digits + if lanes > 0 { lanes + 1 } else { 0 };
    let room = usize::from(area.width).saturating_sub(gutter);
    let columns = columns::fit(scene, room);
    let cells = room.saturating_sub(columns.iter().map(|(_, cells)| cells + 1).sum());
    let text_area =
        Rect { x: area.x + gutter as u16, width: cells as u16, ..area }.intersection(area);
    let figures = |y: u16,
                   buffer: &mut Buffer,
                   cell: &dyn Fn(Column, usize) -> Option<Line<'static>>| {
        let mut x = text_area.right() + 1;
        for &(column, cells) in &columns {
            if let Some(line) = cell(column, cells).filter(|_| x + cells as u16 <= area.right()) {
                buffer.set_line(x, y, &line, area.right() - x);
            }
            x += cells as u16 + 1;
        }
    };
    let (waves, style) = match scene.untimed {
        Some(_) => ("no timing".into(), theme.warning),
        None => (describe_waves(scene), theme.accent),
    };
    buffer.set_string(
        area.x + 1,
        area.y,
        text::clip(&waves, (gutter + cells).saturating_sub(1)),
        style,
    );
    figures(area.y, buffer, &|column, cells| Some(column.heading(scene, cells).into()));

    let body = Rect { y: area.y + 1, height: area.height - 1, ..area };
    let shown = top..outline.rows.len().min(top + usize::from(body.height));
    let cursor = outline.position(position.row);
    let strokes = outline.arrows.strokes(shown.clone(), lanes, cursor);
    let (related, range) = (related(scene), position.range(&scene.cx.session.program));
    for ((line, number), strokes) in body.rows().zip(shown).zip(strokes) {
        let row = outline.rows[number];
        if is_roomy && !row.is_label {
            buffer.set_string(
                line.x + 1,
                line.y,
                text::right(&row.index.to_string(), digits - 1),
                theme.dim,
            );
        }
        for (x, stroke) in (line.x + 1 + digits as u16..).zip(strokes).filter(|_| lanes > 0) {
            let style = if stroke.is_active { theme.series[3].bold() } else { theme.dim };
            buffer[(x, line.y)].set_char(stroke.glyph).set_style(style);
        }
        let place = Rect { y: line.y, height: 1, ..text_area };
        match row.is_label {
            true => _ = buffer.set_line(place.x, place.y, &label(scene, row, cells), place.width),
            false => draw_instruction(
                place,
                buffer,
                scene,
                row.index,
                related.contains(&scene.line(row.index)),
            ),
        }
        figures(line.y, buffer, &|column, cells| column.cell(scene, row, cells));
        if range.as_ref().is_some_and(|range| range.contains(&row.index)) {
            buffer[(line.x, line.y)].set_char('┃').set_style(theme.accent.bold());
        }
        if number == cursor {
            buffer[(line.x, line.y)].set_char('▶').set_style(theme.accent.bold());
            // The bar keeps its colours.
            let bar = columns.last().filter(|last| last.0 == Column::Bar).map_or(0, |last| last.1);
            let bar = Rect { width: line.width.saturating_sub(bar as u16), ..line };
            buffer.set_style(bar, if focused { theme.cursor } else { theme.strong });
        }
    }
    pane::mark_matches(text_area.intersection(body), buffer, theme, scene.cx.query.as_ref());
    pane::scrollbar(body, buffer, top, outline.rows.len());
    mark_hottest(body, buffer, scene, outline);
    if outline.rows.is_empty() {
        pane::notice(body, buffer, "No line matches. Esc shows all again.", theme.dim);
    }
}

/// Whose figures these are.
fn describe_waves(scene: &Scene) -> String {
    let (selection, trace) = (&scene.cx.selection, &scene.cx.session.trace);
    let Some(measured) = scene.measured() else { return String::new() };
    let mut parts = vec![match (measured.only_wave(), selection.pick) {
        (Some(wave), pick @ (Pick::Fastest | Pick::Median | Pick::Slowest)) => {
            format!("{pick} wave {wave}")
        }
        (Some(wave), _) => format!("wave {wave}"),
        (None, _) => text::count(measured.figures.waves.into(), "wave"),
    }];
    let verdict = measured.only_wave().map(|wave| trace.waves[wave as usize].verdict);
    parts.extend(
        verdict.filter(|verdict| !verdict.enters_statistics()).map(|verdict| verdict.name().into()),
    );
    if let Some(iteration) = &scene.position.iteration {
        return format!(
            "wave {}, trip {} of {}",
            iteration.wave,
            iteration.number + 1,
            iteration.count
        );
    }
    parts.extend((selection.filter.pick != Pick::All).then(|| selection.filter.pick.to_string()));
    parts.extend(selection.event().map(|event| format!("event {event}")));
    parts.join(", ")
}

/// The lines that get a dot: those of the cursor's source line, or those that `d` would list.
fn related(scene: &Scene) -> Vec<rgp_decoder::code::Line> {
    let program = &scene.cx.session.program;
    let source = |index| crate::analysis::code::source::line_of(program, scene.function, index);
    if scene.with_source && scene.position.links.is_none() {
        let (here, index) = (source(scene.position.row.index), scene.position.row.index);
        let near = index.saturating_sub(200)..scene.listing.len().min(index + 200);
        return near
            .filter(|&index| here.is_some() && source(index) == here)
            .map(|index| scene.line(index))
            .collect();
    }
    let kinds = scene
        .position
        .links
        .map_or(vec![LinkKind::Causes, LinkKind::Waits], |(kind, _)| vec![kind]);
    kinds.iter().flat_map(|kind| kind.entries(scene)).map(|entry| entry.line).collect()
}

fn label(scene: &Scene, row: Row, cells: usize) -> Line<'static> {
    let (theme, block) = (&scene.cx.theme, scene.listing.block_of(row.index));
    let (name, lines) = (scene.listing.block_label(block), row.lines(scene.listing).len() as u64);
    let is_folded = scene.position.folded.contains(&block) && scene.position.filter.is_none();
    let name = format!("{name}{}", if is_folded { " ▸" } else { ":" });
    let size = is_folded.then(|| text::count(lines, "line"));
    let notes = match scene.loop_at(block) {
        Some((_, it)) => {
            let share = scene.share(it.lines.clone(), scene.cx.selection.metric).unwrap_or(0.0);
            let (short, long) = (scene::trips(it), format!("loop, {}", scene::trips(it)));
            let is_iteration = scene.position.iteration.is_some();
            let full = format!("{long}, {} in all", text::percent(share));
            let brief = format!("{short}, Σ {:.0}%", 100.0 * share);
            if is_iteration { vec![long, short] } else { vec![full, brief, short] }
        }
        None => size.into_iter().collect(),
    };
    let note = notes.into_iter().find(|note| text::width(&name) + 1 + text::width(note) <= cells);
    let note = Span::styled(format!(" {}", note.unwrap_or_default()), theme.dim);
    Line::from(vec![Span::styled(name, theme.series[3].bold()), note])
}

fn draw_instruction(
    place: Rect,
    buffer: &mut Buffer,
    scene: &Scene,
    index: usize,
    is_related: bool,
) {
    let theme = &scene.cx.theme;
    let Some(cells) = usize::from(place.width).checked_sub(1) else { return };
    if is_related {
        buffer.set_string(place.x, place.y, "•", theme.warning.bold());
    }
    let (whole, notes) = (instruction_at(scene.listing, index), notes(scene, index));
    let needed = whole.len() + notes.last().map_or(0, |note| note.len() + 1);
    // A branch gives up the middle of its name rather than its target or its taken share.
    let is_squeezed = whole.starts_with("s_cbranch_") && needed > cells && whole.len() <= cells + 5;
    let mut line =
        scene.cx.highlight(&text::clip(&whole, if is_squeezed { whole.len() } else { cells }));
    if is_squeezed {
        line.spans[0].content = line.spans[0].content.replace("ranch_", "…").into();
    }
    if scene.hits(index) == Some(0) {
        line.spans.iter_mut().for_each(|span| span.style = theme.dim);
    }
    buffer.set_line(place.x + 1, place.y, &line, cells as u16);
    let spare = cells.saturating_sub(line.width());
    if let Some(note) = notes.into_iter().find(|note| text::width(note) < spare) {
        let gap = (spare - text::width(&note)).min(2);
        let x = place.x + 1 + (line.width() + gap) as u16;
        buffer.set_string(x, place.y, note, theme.dim.italic());
    }
    let registers = scene.position.highlighted(&scene.listing.instructions()[index]);
    let names: Vec<_> = registers.iter().map(ToString::to_string).collect();
    let mut x = place.x + 1;
    let mut is_marked = false;
    for span in &line.spans {
        let name = span.content.trim_end_matches(".l").trim_end_matches(".h");
        if names.iter().any(|known| known == name) {
            buffer.set_style(Rect::new(x, place.y, span.width() as u16, 1), theme.mark);
            is_marked = true;
        }
        x += span.width() as u16;
    }
    // The operand is implicit, or cut off.
    if !names.is_empty() && !is_marked {
        buffer.set_string(place.x, place.y, "*", theme.mark);
    }
}

/// Where a branch or a call went, in spellings from long to short.
fn notes(scene: &Scene, index: usize) -> Vec<String> {
    let Some((measured, figures)) = scene.measured().zip(scene.figures(index)) else {
        return Vec::new();
    };
    match scene.listing.instructions()[index].flow() {
        Flow::Branch { conditional: true, .. } => {
            let share = text::strict_percent(figures.taken, figures.measured.hits, 0);
            vec![format!("{share} taken"), share]
        }
        Flow::Call { .. } | Flow::Jump => match &measured.paths.targets(scene.line(index))[..] {
            [] => Vec::new(),
            [only] => vec![format!("→ {}", scene.owner(only.line))],
            all => vec![format!("→ {} targets", all.len())],
        },
        _ => Vec::new(),
    }
}

/// A tick on the scroll bar.
fn mark_hottest(body: Rect, buffer: &mut Buffer, scene: &Scene, outline: &Outline) {
    let ranking = scene.measured().map(|measured| measured.ranking(scene.cx.selection.metric));
    let hottest = ranking.and_then(|ranking| scene.cx.session.program.resolve(*ranking.first()?));
    let (page, len) = (usize::from(body.height), outline.rows.len());
    if let Some((_, index)) =
        hottest.filter(|hottest| hottest.0 == scene.function && len > page && page > 0)
    {
        let y = body.y + (outline.position(Row::instruction(index)) * page / len) as u16;
        buffer[(body.right(), y)].set_char('◆').set_style(scene.cx.theme.bad);
    }
}
