//! How far the figures can be trusted: what has no line, what was guessed and what was lost.

mod groups;
mod stops;

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use rgp_decoder::trace::{Confidence, Status};

use self::groups::{Account, Group};
use super::facts::{Facts, Room};
use crate::tui::action::Action;
use crate::tui::jobs::Job;
use crate::tui::naming;
use crate::tui::table::{Pane, Queried, Sheet, State, Table};
use crate::tui::view::{Context, Jump, Mouse, Place, Rows, View};
use crate::tui::{pane, text};

/// From this width the waves of the cursor's group are listed beside the groups.
const WIDE: u16 = 150;

#[derive(Default)]
pub struct Unresolved {
    account: Job<(), Account>,
    groups: Table<Group>,
    listing: Job<usize, Sheet<stops::Row>>,
    waves: Table<stops::Row>,
    on_waves: bool,
    room: Room,
    /// The state of the waves' table, until its rows are there.
    returning: Option<State>,
}

impl Unresolved {
    fn table(&mut self) -> &mut dyn Queried {
        if self.on_waves { &mut self.waves } else { &mut self.groups }
    }

    fn open(&mut self, cx: &mut Context) {
        if self.on_waves {
            if let Some(row) = self.waves.selected() {
                row.open(cx);
            }
            return;
        }
        match self.groups.selected() {
            Some(group) if !group.waves.is_empty() => self.on_waves = true,
            Some(&Group { shader: Some(shader), .. }) => cx.jump(Jump::Shader(shader)),
            _ => _ = self.groups.act(Action::Fold),
        }
    }

    fn facts(&self, cx: &Context) -> Option<Facts> {
        if self.on_waves {
            return Some(self.waves.selected()?.facts(&cx.session));
        }
        let group = self.groups.selected()?;
        let mut facts = Facts::new(group.path());
        facts.sentence(group.advice.clone());
        Some(facts)
    }
}

fn totals(account: &Account, cx: &Context) -> Facts {
    let counts = cx.session.wave_counts().records;
    let (all, resolved) = (counts.all(), counts.resolved());

    let mut facts = Facts::new(format!(
        "{} = {} resolved + {} unresolved",
        text::count(all, "record"),
        text::grouped(resolved),
        text::grouped(account.unresolved.total.records),
    ));
    if all == 0 {
        facts.sentence(naming::no_trace(&cx.session));
        return facts;
    }
    let mut whole = " of resolved";
    for confidence in [Confidence::Exact, Confidence::Inferred, Confidence::Ambiguous] {
        let records = counts.by_confidence[confidence as usize];
        let mut part = text::grouped(records);
        if records > 0 {
            let share = text::strict_percent(records, resolved, 1);
            part += &format!(" ({share}{})", std::mem::take(&mut whole));
        }
        facts.add(Status::Resolved(confidence).name(), part);
    }

    use rgp_decoder::trace::DecidedBy::*;
    let deciders = [Register, Queue, Cursor, Search, Library].into_iter().filter_map(|by| {
        let waves = cx.session.wave_counts().deciders[by as usize];
        (waves > 0).then(|| format!("{} {}", by.name(), text::grouped(waves)))
    });
    let deciders: Vec<_> = deciders.collect();
    if !deciders.is_empty() {
        facts.line("waves whose shader was found by", deciders.join(", "));
    }
    facts
}

impl View for Unresolved {
    fn update(&mut self, cx: &mut Context) {
        let session = Arc::clone(&cx.session);
        let count = move || Account::new(&session);
        let Some(account) = self.account.get(&cx.jobs, "accounting for records", (), count) else {
            return;
        };
        if self.groups.sheet().is_none() {
            self.groups.show(&account.groups, |_, _| false);
            self.groups.select(usize::from(account.unresolved.total.records > 0));
        }
        self.groups.update(cx);
        let Some(row) = self.groups.index() else { return self.on_waves = false };
        let session = Arc::clone(&cx.session);
        let list = move || stops::sheet(&session, &account.groups.rows[row].waves);
        if let Some(sheet) = self.listing.get(&cx.jobs, "listing waves", row, list) {
            self.waves.show(&sheet, |_, _| false);
            if let Some(state) = self.returning.take() {
                self.waves.restore(state);
            }
            self.waves.update(cx);
        }
    }

    fn acts_while_busy(&self, action: Action) -> bool {
        let moves = matches!(action, Action::Move(_)) && !self.on_waves && self.groups.is_settled();
        moves || matches!(action, Action::Show(_) | Action::Help)
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        match action {
            _ if self.room.act(action) => {}
            Action::Open => self.open(cx),
            Action::Right => self.on_waves = self.waves.selected().is_some(),
            Action::Left | Action::Back if self.on_waves => self.on_waves = false,
            _ if self.on_waves => return self.waves.act(action),
            _ => return self.groups.act(action),
        }
        true
    }

    fn mouse(&mut self, mouse: Mouse, _: &mut Context) {
        if self.groups.mouse(mouse) {
            self.on_waves = false;
        } else if self.waves.mouse(mouse) {
            self.on_waves = self.waves.selected().is_some();
        }
    }

    fn draw(&mut self, mut area: Rect, buffer: &mut Buffer, cx: &Context) {
        let Some(account) = self.account.value().cloned() else {
            pane::frame(area, buffer, &cx.theme, "Unresolved", true);
            return;
        };
        if self.room == Room::Shared && area.height >= 16 {
            let totals = totals(&account, cx);
            let height = totals.height(area.width, &cx.theme).min(area.height / 3);
            totals.draw(Rect { height, ..area }, buffer, &cx.theme);
            area = Rect { y: area.y + height, height: area.height - height, ..area };
        }
        if let Some(facts) = self.facts(cx) {
            area = facts.draw_below(area, buffer, &cx.theme, 5, self.room);
        }
        let left = match self.on_waves {
            // A rule in words is longer than a shader's name.
            _ if area.width >= WIDE && !cx.session.trace.learned.is_empty() => area.width * 3 / 5,
            _ if area.width >= WIDE => area.width * 2 / 5,
            true => 0,
            false => area.width,
        };
        let pane = Pane { title: "Account", focused: !self.on_waves, if_empty: "" };
        self.groups.draw(Rect { width: left, ..area }, buffer, cx, pane);
        let title = &self
            .groups
            .selected()
            .map_or(String::new(), |group| format!("Waves · {}", group.path()));
        let pane =
            Pane { title, focused: self.on_waves, if_empty: "This row holds no traced wave." };
        self.waves.draw(
            Rect { x: area.x + left, width: area.width - left, ..area },
            buffer,
            cx,
            pane,
        );
    }

    fn hints(&self, _: &Context) -> Vec<(Action, &'static str)> {
        let mut hints = match self.on_waves {
            true => vec![(Action::Open, "go to the line"), (Action::Back, "groups")],
            false => vec![(Action::Open, "where it stopped"), (Action::Fold, "fold")],
        };
        hints.extend([
            (Action::Sort, "sort"),
            (Action::Search, "find"),
            (Action::ExportTable, "export"),
            (Action::Filter, "filter"),
            (Action::Copy, "copy"),
        ]);
        hints
    }

    ask_table!(|view| view.table());

    fn rows(&self, cx: &Context) -> Option<Rows> {
        if self.on_waves {
            self.waves.rows("unresolved-waves", cx)
        } else {
            self.groups.rows("unresolved", cx)
        }
    }

    fn waves(&self, cx: &Context) -> Vec<u32> {
        match self.waves.selected().filter(|_| self.on_waves) {
            Some(row) => vec![row.number],
            None => cx.selection.waves(&cx.session),
        }
    }

    fn place(&self) -> Place {
        Box::new((self.groups.state(), self.waves.state(), self.on_waves))
    }

    fn restore(&mut self, place: Place, _: &mut Context) {
        if let Ok(place) = place.downcast::<(State, State, bool)>() {
            self.groups.restore(place.0);
            (self.returning, self.on_waves) = (Some(place.1), place.2);
        }
    }
}
