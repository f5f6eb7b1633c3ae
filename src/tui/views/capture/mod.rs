//! What the file holds, and what is wrong with it: one table for each section.

mod overview;
mod sections;

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};

use self::sections::{Row, SECTIONS};
use super::facts::{Facts, Room};
use crate::tui::action::{Action, Direction};
use crate::tui::jobs::Job;
use crate::tui::table::{Pane, Sheet, State, Table};
use crate::tui::text;
use crate::tui::view::{Context, Jump, Mouse, Place, Rows, View};

/// From this size all sections show at once.
const ROOMY: (u16, u16) = (150, 40);
const OVERVIEW_CELLS: u16 = 66;

#[derive(Default)]
pub struct Capture {
    sheets: Job<(), Vec<Arc<Sheet<Row>>>>,
    tables: [Table<Row>; SECTIONS.len()],
    open: usize,
    room: Room,
    /// Where each section's name or pane was last drawn.
    places: [Rect; SECTIONS.len()],
}

impl Capture {
    fn len(&self, section: usize) -> usize {
        self.tables[section].sheet().map_or(0, |sheet| sheet.rows.len())
    }

    /// How many there are to go through.
    fn sections(&self) -> usize {
        sections::MARKERS + usize::from(self.len(sections::MARKERS) > 0)
    }

    fn title(&self, section: usize) -> String {
        match section {
            0 => SECTIONS[0].name.into(),
            _ => format!("{} {}", SECTIONS[section].name, text::compact(self.len(section) as f64)),
        }
    }

    fn facts(&self, cx: &Context) -> Option<Facts> {
        let table = &self.tables[self.open];
        let mut facts = Facts::new("In full");
        for (name, value) in table.sheet()?.fields(table.index()?, cx.selection.unit) {
            facts.add(if self.open == 0 { "" } else { name }, value);
        }
        Some(facts)
    }

    fn draw_section(
        &mut self,
        section: usize,
        title: &str,
        area: Rect,
        buffer: &mut Buffer,
        cx: &Context,
    ) {
        let pane =
            Pane { title, focused: section == self.open, if_empty: SECTIONS[section].if_empty };
        self.tables[section].draw(area, buffer, cx, pane);
    }

    /// The open section, with the names of all in its frame.
    fn draw_one(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        for section in (0..self.sections()).filter(|&section| section != self.open) {
            self.tables[section].hide();
        }
        self.draw_section(self.open, "", area, buffer, cx);
        let names: Vec<_> = (0..self.sections())
            .map(|section| match section {
                _ if section == self.open => format!("[{}]", self.title(section)),
                sections::WARNINGS => format!(" {} ", self.title(section)),
                _ => format!(" {} ", SECTIONS[section].name),
            })
            .collect();
        let room = usize::from(area.width) - 2;
        let reaches = |&first: &usize| {
            names[first..=self.open].iter().map(String::len).sum::<usize>() <= room
        };
        let mut rest = Rect { x: area.x + 1, width: area.width - 2, height: 1, ..area };
        self.places = Default::default();
        let first = (0..self.open).find(reaches).unwrap_or(self.open);
        for (section, name) in names.iter().enumerate().skip(first) {
            let style = match section {
                _ if section == self.open => cx.theme.accent.bold(),
                sections::WARNINGS if self.len(section) > 0 => cx.theme.warning,
                _ => ratatui::style::Style::reset(),
            };
            let (x, _) = buffer.set_stringn(rest.x, rest.y, name, rest.width.into(), style);
            self.places[section] = Rect { width: x - rest.x, ..rest };
            rest = Rect { x, width: rest.right() - x, ..rest };
        }
    }

    /// The overview on the left. On the right each section gets the rows it needs, or an equal share.
    fn draw_all(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let [left, right] = area
            .layout(&Layout::horizontal([Constraint::Length(OVERVIEW_CELLS), Constraint::Fill(1)]));
        let mut heights = [3; SECTIONS.len()];
        for _ in 0..right.height.saturating_sub(3 * (self.sections() as u16 - 1)) {
            let wanting = (1..self.sections())
                .filter(|&section| usize::from(heights[section]) < self.len(section) + 3);
            let fullest = (1..self.sections()).max_by_key(|&section| self.len(section));
            let section = wanting.min_by_key(|&section| heights[section]).or(fullest);
            heights[section.unwrap_or(1)] += 1;
        }
        let mut y = right.y;
        for (section, height) in heights.into_iter().enumerate().take(self.sections()) {
            self.places[section] =
                if section == 0 { left } else { Rect { y, height, ..right }.intersection(right) };
            y += if section == 0 { 0 } else { height };
            self.draw_section(section, &self.title(section), self.places[section], buffer, cx);
        }
    }
}

impl View for Capture {
    fn update(&mut self, cx: &mut Context) {
        let session = Arc::clone(&cx.session);
        let build =
            move || SECTIONS.iter().map(|section| Arc::new((section.sheet)(&session))).collect();
        let Some(sheets) = self.sheets.get(&cx.jobs, "listing the file", (), build) else { return };
        for (table, sheet) in self.tables.iter_mut().zip(sheets.iter()) {
            table.show(sheet, |_, _| false);
            table.update(cx);
        }
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        let step =
            |direction: Direction| direction.wrap(Some(self.open), self.sections()).unwrap_or(0);
        match action {
            Action::Left => self.open = step(Direction::Previous),
            Action::Right => self.open = step(Direction::Next),
            Action::ByHeat(direction) => self.open = step(direction),
            Action::Open => match self.tables[self.open].selected() {
                Some(&Row { shader: Some(shader), .. }) => cx.jump(Jump::Shader(shader)),
                Some(&Row { section: Some(section), .. }) => self.open = section,
                _ => {
                    return self.tables[self.open].act(Action::Fold)
                        || self.room.act(Action::Details);
                }
            },
            _ => return self.room.act(action) || self.tables[self.open].act(action),
        }
        true
    }

    fn mouse(&mut self, mouse: Mouse, _: &mut Context) {
        let (Mouse::Click(at) | Mouse::Scroll(at, _)) = mouse;
        self.open = self.places.iter().position(|place| place.contains(at)).unwrap_or(self.open);
        self.tables[self.open].mouse(mouse);
    }

    fn draw(&mut self, mut area: Rect, buffer: &mut Buffer, cx: &Context) {
        let is_roomy = area.width >= ROOMY.0 && area.height >= ROOMY.1 && self.room == Room::Shared;
        // The overview's rows are whole as they stand.
        if let Some(facts) =
            self.facts(cx).filter(|_| is_roomy || self.open > 0 || self.room == Room::All)
        {
            area =
                facts.draw_below(area, buffer, &cx.theme, if is_roomy { 4 } else { 5 }, self.room);
        }
        match area.height {
            0 => {}
            _ if is_roomy => self.draw_all(area, buffer, cx),
            _ => self.draw_one(area, buffer, cx),
        }
    }

    fn hints(&self, _: &Context) -> Vec<(Action, &'static str)> {
        let mut hints = vec![(Action::Right, "section")];
        let has_shader = self.tables[self.open].selected().is_some_and(|row| row.shader.is_some());
        hints.extend(has_shader.then_some((Action::Open, "listing")));
        hints.extend([
            (Action::Sort, "sort"),
            (Action::Search, "find"),
            (Action::Filter, "filter"),
            (Action::ExportTable, "export"),
            (Action::Copy, "copy"),
            (Action::Details, "details"),
            (Action::Widen, "widen"),
        ]);
        hints
    }

    ask_table!(|view| &mut view.tables[view.open]);

    fn rows(&self, cx: &Context) -> Option<Rows> {
        self.tables[self.open].rows(SECTIONS[self.open].name.to_lowercase(), cx)
    }

    fn place(&self) -> Place {
        Box::new((self.open, self.tables[self.open].state()))
    }

    fn restore(&mut self, place: Place, _: &mut Context) {
        if let Ok(place) = place.downcast::<(usize, State)>() {
            self.open = place.0;
            self.tables[self.open].restore(place.1);
        }
    }
}
