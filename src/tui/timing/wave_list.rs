//! The shader's waves: a histogram of their lifetimes, a row for all of them, and a row for each.

use std::cmp::Reverse;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use rgp_decoder::trace::Verdict;

use crate::analysis::waves::filter::{Lifetimes, Pick, WaveFilter};
use crate::analysis::waves::shaders::ShaderKey;
use crate::report::waves::COLUMNS;
use crate::session::Session;
use crate::tui::action::{Action, Direction, Motion};
use crate::tui::jobs::Job;
use crate::tui::selection::{PassId, Selection};
use crate::tui::table::{Cursor, Ink, Reported, Sheet, Table};
use crate::tui::view::{Context, Mouse};
use crate::tui::{naming, pane, text};

struct Listed {
    sheet: Arc<Sheet<u32>>,
    /// Of the event's waves, before a range of lifetimes narrows them.
    lifetimes: Lifetimes,
    /// Of the rows.
    narrowed: Lifetimes,
}

#[derive(Default)]
pub struct WaveList {
    pub table: Table<u32>,
    listing: Job<(Option<ShaderKey>, WaveFilter, PassId), Listed>,
    /// The one wave of the set, which the cursor was last put on. With none it is on the row for all.
    chosen: Option<u32>,
    row_for_all: Rect,
}

impl WaveList {
    /// Returns whether the rows are there and in order. While the cursor `leads`, it is left alone.
    pub fn update(&mut self, leads: bool, cx: &mut Context) -> bool {
        let (session, selection) = (Arc::clone(&cx.session), cx.selection.clone());
        let key = (selection.shader, selection.filter, selection.pass_id());
        let Some(listed) =
            self.listing.get(&cx.jobs, "listing waves", key, move || list(&session, &selection))
        else {
            return false;
        };
        self.table.show(&listed.sheet, u32::eq);
        let chosen = match cx.selection.pick {
            Pick::All => None,
            _ => cx.selection.waves(&cx.session).pop(),
        };
        let under_cursor = self.table.cursor().and_then(|row| listed.sheet.rows.get(row));
        if chosen.is_some() && !leads && under_cursor != chosen.as_ref() {
            let row = listed.sheet.rows.iter().position(|&wave| Some(wave) == chosen);
            if let Some(row) = row {
                self.table.select(row);
            }
        }
        self.chosen = chosen;
        self.table.update(cx);
        let is_ready = self.table.is_settled();
        if is_ready && chosen.is_none() && !leads {
            self.table.act(Action::Move(Motion::First));
        }
        is_ready
    }

    /// Chooses the wave under the table's cursor.
    pub fn lead(&mut self, cx: &mut Context) {
        if let Some(&wave) = self.table.selected().filter(|&&wave| Some(wave) != self.chosen) {
            (self.chosen, cx.selection.pick) = (Some(wave), Pick::One(wave));
        }
    }

    pub fn chosen(&self) -> Option<u32> {
        self.chosen
    }

    pub fn move_cursor(&mut self, motion: Motion, cx: &mut Context) {
        let is_upward = matches!(motion, Motion::Up | Motion::PageUp | Motion::HalfPageUp);
        if motion == Motion::First
            || is_upward && (self.chosen.is_none() || self.table.position() == 0)
        {
            cx.selection.pick = Pick::All;
            return;
        }
        if self.chosen.is_some() || motion != Motion::Down {
            self.table.act(Action::Move(motion));
        }
        self.lead(cx);
    }

    /// In the order shown. False if there is no wave.
    pub fn step(&self, direction: Direction, cx: &mut Context) -> bool {
        let Some(sheet) = self.table.sheet() else { return false };
        let waves: Vec<_> = self.table.shown().iter().map(|&row| sheet.rows[row]).collect();
        let next = direction.neighbour(&waves, self.chosen);
        cx.selection.pick = next.map_or(cx.selection.pick, Pick::One);
        next.is_some()
    }

    pub fn mouse(&mut self, mouse: Mouse, cx: &mut Context) {
        match mouse {
            Mouse::Scroll(_, Direction::Previous) => self.move_cursor(Motion::Up, cx),
            Mouse::Scroll(_, Direction::Next) => self.move_cursor(Motion::Down, cx),
            Mouse::Click(at) if self.row_for_all.contains(at) => cx.selection.pick = Pick::All,
            Mouse::Click(at @ Position { y, .. }) => {
                let is_on_a_wave = y > self.row_for_all.y + 1;
                if self.table.mouse(Mouse::Click(at)) && is_on_a_wave {
                    self.lead(cx);
                }
            }
        }
    }

    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context, focused: bool) {
        let (theme, row) = (&cx.theme, cx.selection.shader.and_then(|key| cx.session.shader(key)));
        let title = row.map_or("Waves".into(), |row| {
            let cells = if area.width < 40 { 5 } else { 13 };
            let [traced, launched] = [Some(row.waves), row.waves_launched].map(|count| {
                count.map_or(text::UNKNOWN.into(), |count| text::number(count as f64, cells))
            });
            let long = format!("Waves: {traced} traced of {launched} launched");
            let spellings = [long, format!("Waves {traced} of {launched}")];
            let fitting = spellings.into_iter().find(|title| title.len() + 4 <= area.width.into());
            fitting.unwrap_or_else(|| format!("Waves {traced}/{launched}"))
        });
        let mut inner = pane::frame(area, buffer, theme, &title, focused);
        let Some(listed) = self.listing.value().filter(|_| inner.height > 0) else { return };
        if listed.sheet.rows.is_empty() {
            return pane::notice(inner, buffer, "No traced wave.", theme.dim);
        }
        let mut take = |height: u16| {
            let taken = Rect { height, ..inner };
            inner = Rect { y: inner.y + height, height: inner.height - height, ..inner };
            taken
        };
        if area.height >= 9 && listed.lifetimes.0.first() < listed.lifetimes.0.last() {
            histogram(take(2 + u16::from(area.height >= 18) * 2), buffer, cx, listed, self.chosen);
        }
        self.row_for_all = take(1);
        let count = text::count(listed.sheet.rows.len() as u64, "wave");
        let marker = if self.chosen.is_none() { '▶' } else { ' ' };
        let all = match (cx.selection.filter.pick, cx.selection.event()) {
            (Pick::All, None) => format!("{marker}all {count}"),
            (Pick::All, Some(event)) => format!("{marker}event {event}: {count}"),
            (range, _) => format!("{marker}{range}: {count}"),
        };
        let style = match (self.chosen, focused) {
            (None, true) => theme.cursor,
            (None, false) => theme.strong,
            _ => Style::new(),
        };
        buffer.set_string(inner.x, self.row_for_all.y, text::left(&all, inner.width.into()), style);
        let cursor =
            match (self.chosen.is_some() && self.table.selected() == self.chosen.as_ref(), focused)
            {
                (false, _) => Cursor::Hidden,
                (true, false) => Cursor::Marked,
                (true, true) => Cursor::Focused,
            };
        self.table.draw_inside(inner, buffer, cx, cursor);
        if self.chosen.is_some() || self.table.shown().len() < listed.sheet.rows.len() {
            pane::footnote(area, buffer, theme, &self.table.note());
        }
    }
}

/// Columns over an axis. Those that hold the chosen waves stand out.
fn histogram(area: Rect, buffer: &mut Buffer, cx: &Context, listed: &Listed, chosen: Option<u32>) {
    let (Some(&least), Some(&most)) = (listed.lifetimes.0.first(), listed.lifetimes.0.last())
    else {
        return;
    };
    let (cells, rows) = (area.width.saturating_sub(2), area.height - 1);
    let counts = listed.lifetimes.histogram(cells.into());
    let bin = |lifetime: u64| {
        (u128::from(lifetime.clamp(least, most) - least) * u128::from(cells)
            / (u128::from(most - least) + 1)) as usize
    };
    let ends = match chosen {
        Some(wave) => cx.session.trace.waves[wave as usize].lifetime().map(|it| (it, it)),
        None => listed.narrowed.0.first().copied().zip(listed.narrowed.0.last().copied()),
    };
    let inside = ends.map_or(0..0, |(from, to)| bin(from)..bin(to) + 1);
    let tallest = counts.iter().copied().max().unwrap_or(1) as f64;
    for (column, &count) in counts.iter().enumerate() {
        let (x, is_inside) = (area.x + 1 + column as u16, inside.contains(&column));
        for row in 0..rows {
            let level = text::level(count as f64 / tallest * f64::from(rows) - f64::from(row));
            let style = if is_inside { cx.theme.accent } else { cx.theme.dim };
            buffer[(x, area.y + rows - 1 - row)].set_char(level).set_style(style);
        }
    }
    let [least, most] = [least, most].map(|lifetime| cx.cycles(lifetime as f64, 6));
    let name = if cells >= 30 { "lifetime" } else { "" };
    let between = usize::from(cells).saturating_sub(text::width(&least) + text::width(&most));
    let axis = format!("{least}{name:^between$}{most}");
    buffer.set_stringn(area.x + 1, area.y + rows, axis, cells.into(), cx.theme.dim);
}

fn list(session: &Arc<Session>, selection: &Selection) -> Listed {
    let (trace, mut waves) = (&session.trace, selection.candidates(session));
    let unnarrowed = Selection {
        filter: WaveFilter { pick: Pick::All, ..selection.filter },
        ..selection.clone()
    };
    let (lifetimes, narrowed) =
        (Lifetimes::new(trace, &unnarrowed.candidates(session)), Lifetimes::new(trace, &waves));
    waves.sort_by_key(|&wave| Reverse(trace.waves[wave as usize].lifetime()));
    let report = Reported::new(&COLUMNS, |_, wave| wave);
    let verdict = |session: &Session, &wave: &u32| session.trace.waves[wave as usize].verdict;
    let number = report.id("wave").styled(move |session, wave, cell| {
        let is_counted = verdict(session, wave).enters_statistics();
        if is_counted { cell } else { cell.prefix("!").ink(Ink::Warning) }
    });
    let verdict = report.text("verdict").styled(move |session, wave, cell| {
        cell.ink(if verdict(session, wave) == Verdict::Complete { Ink::Dim } else { Ink::Warning })
    });
    let label = report.text("label");
    let is_labelled = trace.events.iter().any(|event| event.label.is_some());
    let columns = vec![
        number,
        report.cycles("lifetime"),
        report.cycles("wave_start").rising().named("start").rank(4),
        naming::event_column(&report).rank(1),
        report.count("records").titled("instr").rank(3),
        report.percent("wait_percent").ink(Ink::Plain).titled("wait").rank(2),
        report.id("se").titled("SE").rank(6),
        report.id("simd").titled("SIMD").rank(7),
        report.id("slot").rank(8),
        verdict.rank(5),
        report.exported("event_certain"),
        if is_labelled { label.rank(9) } else { label.only_exported() },
        report.exported("frame_start"),
    ];
    Listed {
        sheet: Arc::new(Sheet::new(session, waves, columns).ordered_by("lifetime")),
        lifetimes,
        narrowed,
    }
}
