//! The frame's draws, dispatches, barriers and submissions, in a tree under their labels.

mod details;
mod sheet;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

pub use sheet::columns;

use super::facts::Room;
use crate::analysis::frame::events::{Item, Node};
use crate::analysis::frame::passes::Pass;
use crate::analysis::waves::shaders::ShaderKey;
use crate::report::events;
use crate::session::Session;
use crate::tui::action::{Action, Direction};
use crate::tui::jobs::Job;
use crate::tui::naming;
use crate::tui::selection::Selection;
use crate::tui::table::{Pane, Sheet, State, Table};
use crate::tui::text;
use crate::tui::view::{Context, Jump, Mouse, Place, Rows, View};

#[derive(Default)]
pub struct Events {
    sheet: Job<(), Sheet<Node>>,
    table: Table<Node>,
    room: Room,
    /// The selection and the cursor's row when they last agreed.
    agreed: Option<(Choice, Option<usize>)>,
}

/// The parts of the selection that point at an event: shader, event and wave.
pub type Choice = (Option<ShaderKey>, Option<u32>, Option<u32>);

pub fn choice(selection: &Selection) -> Choice {
    (selection.shader, selection.event(), selection.wave())
}

impl Events {
    fn item(&self) -> Option<Item> {
        self.table.selected().map(|row| row.item)
    }

    fn step(&mut self, direction: Direction) {
        let (Some(sheet), Some(here)) = (self.table.sheet(), self.table.index()) else { return };
        let is_event = |row: usize| matches!(sheet.rows[row].item, Item::Event(_));
        if let Some(row) = direction.find(here, sheet.rows.len(), is_event) {
            self.table.select(row);
        }
    }

    /// Leaves the passes and what encloses them, with the cursor on the costliest. Or unfolds all.
    fn fold_to_passes(&mut self, session: &Session) {
        let depth = session.passes().depth as u32;
        let passes = session.events().nodes.iter().enumerate().rev();
        let passes = passes.filter(|(_, node)| node.depth == depth && node.item.has_waves());
        let costliest =
            passes.max_by(|a, b| a.1.frame.unwrap_or(0.0).total_cmp(&b.1.frame.unwrap_or(0.0)));
        if self.table.fold_from(depth)
            && let Some((row, _)) = costliest
        {
            self.table.select(row);
        }
    }

    /// Goes to Timing, narrowed to the events under the cursor's label.
    fn narrow(&self, cx: &mut Context) {
        let Some((row, node)) = self.table.index().zip(self.table.selected()) else { return };
        let (name, events) = (events::name(&cx.session, node), cx.session.events().numbers_in(row));
        if events.is_empty() {
            return cx.complain("No draw or dispatch is under this label");
        }
        let is_label = matches!(node.item, Item::Label(_));
        cx.jump(Jump::Pass(Pass { name: name.into(), is_label, events }));
    }

    fn title(&self, session: &Session) -> String {
        let trace = &session.trace;
        if trace.streams.is_empty() {
            return "No thread trace, so no draws or dispatches".into();
        }
        let dispatches = trace.events.iter().filter(|event| event.is_dispatch).count() as u64;
        format!(
            "{} · {} dispatch{} · {}{}",
            text::count(trace.events.len() as u64 - dispatches, "draw"),
            text::grouped(dispatches),
            if dispatches == 1 { "" } else { "es" },
            text::count(trace.barriers.len() as u64, "barrier"),
            naming::approximation(session),
        )
    }
}

impl View for Events {
    fn update(&mut self, cx: &mut Context) {
        let session = cx.session.clone();
        let build = move || sheet::tree(&session);
        let Some(sheet) = self.sheet.get(&cx.jobs, "measuring events", (), build) else { return };
        self.table.show(&sheet, |_, _| false);
        let chosen = choice(&cx.selection);
        let follows = self.agreed.is_none_or(|(agreed, _)| agreed != chosen);
        if follows
            && let Some(event) = cx.selection.nearest_event(&cx.session)
            && let Some(row) = cx.session.events().position(event)
        {
            self.table.select(row);
        }
        self.table.update(cx);
        let cursor = self.table.cursor();
        if let Some(Item::Event(event)) = self.item()
            && !follows
            && self.agreed.is_some_and(|(_, row)| row != cursor)
        {
            _ = cx.selection.choose_event(&cx.session, event as u32);
        }
        self.agreed = Some((choice(&cx.selection), cursor));
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        match (action, self.item()) {
            (Action::Open, Some(Item::Event(event))) => cx.jump(Jump::Event(event as u32)),
            (Action::Open, Some(Item::Label(_) | Item::Pass(_))) => self.narrow(cx),
            (Action::FoldAll, _) => self.fold_to_passes(&cx.session),
            (Action::Open, Some(_)) => return self.room.act(Action::Details),
            (Action::Event(direction), _) => self.step(direction),
            _ => return self.room.act(action) || self.table.act(action),
        }
        true
    }

    fn mouse(&mut self, mouse: Mouse, _: &mut Context) {
        self.table.mouse(mouse);
    }

    fn draw(&mut self, mut area: Rect, buffer: &mut Buffer, cx: &Context) {
        if let Some(row) = self.table.selected() {
            area = details::of(row, cx).draw_below(area, buffer, &cx.theme, 6, self.room);
        }
        let if_empty = match cx.session.trace.streams.is_empty() {
            true => naming::no_trace(&cx.session),
            false => "The trace holds no draw, dispatch or marker.".into(),
        };
        let title = self.title(&cx.session);
        self.table.draw(
            area,
            buffer,
            cx,
            Pane { title: &title, focused: true, if_empty: &if_empty },
        );
    }

    fn hints(&self, _: &Context) -> Vec<(Action, &'static str)> {
        let is_pass = matches!(self.item(), Some(Item::Label(_) | Item::Pass(_)));
        vec![
            (Action::Open, if is_pass { "its shaders" } else { "listing" }),
            (Action::FoldAll, "passes"),
            (Action::Hottest, "longest"),
            (Action::Sort, "sort"),
            (Action::Fold, "fold"),
            (Action::Unit, "unit"),
            (Action::Filter, "filter"),
            (Action::Search, "find"),
            (Action::Event(Direction::Next), "event"),
            (Action::Details, "details"),
            (Action::ExportTable, "export"),
            (Action::Copy, "copy"),
        ]
    }

    ask_table!(|view| &mut view.table);

    fn rows(&self, cx: &Context) -> Option<Rows> {
        self.table.rows("events", cx)
    }

    fn place(&self) -> Place {
        Box::new(self.table.state())
    }

    fn restore(&mut self, place: Place, cx: &mut Context) {
        if let Ok(state) = place.downcast::<State>() {
            self.table.restore(*state);
            self.agreed = Some((choice(&cx.selection), self.table.cursor()));
        }
    }
}
