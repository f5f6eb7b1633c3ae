//! Everything around the open view: header, tabs, prompts, help, exports and the way back.
//!
//! ```text
//! header     file, GPU, API          the pass, the frame's time, and what is amiss
//! tab bar    1 Timing  2 Hot ...
//! view       (or the help)
//! key bar    (or a prompt, a message, or what is running)
//! ```

mod bars;
mod cancelling;
mod chooser;
mod commands;
mod errands;
mod export;
mod glossary;
mod header;
mod help;
mod history;
pub mod loading;
mod prompt;
mod share;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use crossterm::event::KeyCode;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Style;

use super::action::{Action, Direction, Motion, Tab};
use super::input::Input;
use super::keys::Key;
use super::query::Query;
use super::selection::Unit;
use super::view::{Context, Mouse, Side, Tone, View};
use super::{keys, pane, text, views};
use crate::analysis::frame::clock::Frequency;
pub use cancelling::PATIENCE;
use chooser::Chooser;
pub use errands::{Errand, Errands};
use export::{Export, Task};
use help::Help;
use history::Visit;
use prompt::{Prompt, Reply};

const LEAST_WIDTH: u16 = 40;
const LEAST_HEIGHT: u16 = 11;

/// What the shell asks of the terminal.
#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    Copy(String),
    Mouse(bool),
    Redraw,
    Exit(Exit),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Exit {
    Quit,
    /// To the screen that it was opened from.
    Back,
    Open(PathBuf),
    Compared(Side),
    Errand(Errand),
    /// Something has happened to the folder or the program.
    News,
}

/// What takes the keys in place of the view.
enum Overlay {
    Help(Help),
    Prompt(Prompt, Purpose),
    /// Asks before a file is replaced.
    Replace(Export, PathBuf),
}

enum Purpose {
    Search,
    Filter,
    Command,
    Export(Export),
}

pub struct Shell {
    pub(super) cx: Context,
    pub(super) errands: Errands,
    /// One for each [`Tab`], or a single one that has a `title`.
    views: Vec<Box<dyn View>>,
    title: Option<String>,
    open: usize,
    from_list: bool,
    history: VecDeque<Visit>,
    overlay: Option<Overlay>,
    /// Shown from `m` or `t` until another key than those and the arrows.
    chooser: Option<Chooser>,
    task: Option<Task>,
    waiting: cancelling::Waiting,
    effects: Vec<Effect>,
    buttons: bars::Buttons,
}

impl Shell {
    /// The views of one capture. If it was picked `from_list`, the last Esc returns there.
    pub fn tabbed(mut cx: Context, from_list: bool) -> Self {
        header::greet(&mut cx);
        Self { from_list, ..Self::new(cx, Tab::ALL.map(views::new).into(), None) }
    }

    /// One view under a title, with no tab bar.
    pub fn single(cx: Context, title: String, view: Box<dyn View>) -> Self {
        Self::new(cx, vec![view], Some(title))
    }

    fn new(cx: Context, views: Vec<Box<dyn View>>, title: Option<String>) -> Self {
        Self {
            cx,
            errands: Errands::default(),
            views,
            title,
            open: 0,
            from_list: false,
            history: VecDeque::new(),
            overlay: None,
            chooser: None,
            task: None,
            waiting: Default::default(),
            effects: Vec::new(),
            buttons: Vec::new(),
        }
    }

    pub fn complain(&mut self, error: &anyhow::Error) {
        self.cx.complain(format!("{error:#}"));
    }

    fn doing(&self) -> Option<&'static str> {
        let frame = self.errands.awaits_frame.then_some("waiting for a frame");
        let frame = frame.or(self.errands.is_compiling.then_some("compiling"));
        frame.or(self.cx.jobs.awaited()).or(self.task.as_ref().map(|task| task.doing))
    }

    pub fn is_busy(&self) -> bool {
        self.doing().is_some()
    }

    /// Acts on what was typed, up to the first key that must wait for work in the background.
    pub fn advance(&mut self, typed: &mut VecDeque<Input>) -> Vec<Effect> {
        loop {
            self.catch_up();
            if matches!(self.effects.last(), Some(Effect::Exit(_))) {
                break;
            }
            if self.overtake(typed, Instant::now()) {
                continue;
            }
            let Some(input) = typed.pop_front_if(|input| self.can_take(*input)) else {
                if self.task.is_none() && self.overlay.is_none() && Input::asks_to_quit(typed) {
                    self.effects.push(Effect::Exit(Exit::Quit));
                }
                break;
            };
            self.cx.message = None;
            self.note_place();
            self.take(input);
        }
        std::mem::take(&mut self.effects)
    }

    fn catch_up(&mut self) {
        self.finish_task();
        loop {
            if let Some((selection, place)) = self.cx.departure.take() {
                self.remember(selection, place);
            }
            if let Some(jump) = self.cx.jump.take() {
                self.follow(jump);
            }
            self.cx.selection.leave_pass_if_outside();
            let pass =
                self.cx.selection.pass.as_ref().filter(|_| self.views[self.open].follows_pass());
            self.cx.session = Arc::clone(pass.map_or(&self.cx.whole, |pass| &pass.session));
            self.cx.jobs.forget_awaited();
            self.views[self.open].update(&mut self.cx);
            if self.cx.jump.is_none() {
                return;
            }
        }
    }

    fn can_take(&self, input: Input) -> bool {
        use Action::*;
        let is_ready = self.cx.jobs.awaited().is_none();
        match input.action() {
            _ if self.overlay.is_some() => true,
            Some(Quit) => self.task.is_none(),
            Some(Capture | Newest | Compare)
                if self.errands.awaits_frame || self.task.is_some() =>
            {
                false
            }
            Some(Capture | Redraw | ToggleMouse) => true,
            Some(ExportWaves | ExportTable | Copy | CopyMarkdown | Command) => {
                is_ready && self.task.is_none()
            }
            Some(action) => is_ready || self.views[self.open].acts_while_busy(action),
            None => is_ready,
        }
    }

    fn take(&mut self, input: Input) {
        let arrow = match input {
            Input::Key(Key::Plain(KeyCode::Left)) => Some(Direction::Previous),
            Input::Key(Key::Plain(KeyCode::Right)) => Some(Direction::Next),
            _ => None,
        };
        if let Some((chooser, direction)) = self.chooser.take().zip(arrow) {
            return self.step_choice(chooser, direction);
        }
        if let Input::Mouse(Mouse::Click(at)) | Input::DoubleClick(at) = input
            && let Some(&(_, action)) = self.buttons.iter().find(|(area, _)| area.contains(at))
        {
            let was_open = self.overlay.take().is_some();
            if !(was_open && action == Action::Back) {
                self.act(action);
            }
            return;
        }
        match (self.overlay.take(), input) {
            (Some(Overlay::Help(help)), _) => self.take_in_help(help, input),
            (Some(Overlay::Prompt(prompt, purpose)), Input::Key(key)) => {
                self.take_in_prompt(prompt, purpose, key);
            }
            (Some(Overlay::Prompt(prompt, purpose)), Input::Pasted(c)) => {
                self.take_in_prompt(prompt, purpose, Key::Plain(KeyCode::Char(c)));
            }
            (Some(Overlay::Replace(export, path)), Input::Key(key)) => match key.letter() {
                Some('y' | 'Y') => self.write(export, path, true),
                _ => self.cx.say("Nothing was written"),
            },
            (Some(overlay), _) => self.overlay = Some(overlay),
            (None, Input::Key(key)) => {
                if let Some(action) = key.action() {
                    self.act(action);
                }
            }
            (None, Input::Mouse(mouse)) => self.views[self.open].mouse(mouse, &mut self.cx),
            (None, Input::DoubleClick(_)) => self.act(Action::Open),
            (None, Input::Pasted(_)) => {
                self.cx.say("Text is pasted at a prompt: press / or : first")
            }
        }
    }

    fn take_in_help(&mut self, mut help: Help, input: Input) {
        match (input, input.action()) {
            (_, Some(Action::Back | Action::Help | Action::Quit | Action::Open)) => return,
            (_, Some(action @ Action::Show(_))) => return self.act(action),
            (_, Some(Action::Move(motion))) => help.scroll.apply(motion),
            (Input::Mouse(Mouse::Scroll(_, direction)), _) => help.scroll.apply(match direction {
                Direction::Previous => Motion::HalfPageUp,
                Direction::Next => Motion::HalfPageDown,
            }),
            _ => {}
        }
        self.overlay = Some(Overlay::Help(help));
    }

    fn take_in_prompt(&mut self, mut prompt: Prompt, purpose: Purpose, key: Key) {
        match (prompt.press(key), purpose) {
            (Reply::Editing, purpose) => self.overlay = Some(Overlay::Prompt(prompt, purpose)),
            (Reply::Cancelled, _) => {}
            (Reply::Entered(text), Purpose::Search) => {
                self.cx.query = Query::new(&text);
                if self.cx.query.is_some() {
                    self.search(Direction::Next);
                }
            }
            (Reply::Entered(text), Purpose::Filter) => {
                if !self.views[self.open].filter(Query::new(&text), &mut self.cx) {
                    self.cx.complain("There is nothing to filter here");
                }
            }
            (Reply::Entered(text), Purpose::Command) => self.command(text.trim()),
            (Reply::Entered(text), Purpose::Export(export)) => self.export_to(export, &text),
        }
    }

    fn act(&mut self, action: Action) {
        if self.views[self.open].act(action, &mut self.cx) {
            return;
        }
        let has_line_figures = self.views[self.open].has_line_figures();
        let Context { session, selection, .. } = &mut self.cx;
        match action {
            Action::Show(tab) => self.show(tab),
            Action::Back => self.back(),
            Action::Stage | Action::Metric | Action::Statistic if !has_line_figures => {
                self.decline(action)
            }
            Action::Stage => {
                if !selection.next_stage(session) {
                    self.cx.complain("No shader here has a known API stage");
                }
            }
            Action::Metric | Action::Statistic | Action::Unit
                if self.title.is_none() && session.trace.streams.is_empty() =>
            {
                self.cx.complain("There is no timing to show another way");
            }
            Action::Metric => self.step_choice(Chooser::Metric, Direction::Next),
            Action::Statistic => self.step_choice(Chooser::Statistic, Direction::Next),
            Action::Unit => self.toggle_unit(),

            Action::Search => self.ask("/", "text to find", Purpose::Search),
            Action::Match(direction) => self.search(direction),
            Action::Filter => self.ask("&", "text that rows must hold, or none", Purpose::Filter),
            Action::Command => self.ask(":", commands::HINT, Purpose::Command),
            Action::ExportWaves => self.offer_waves(),
            Action::ExportTable => self.offer_table(),
            Action::Copy => self.copy(),
            Action::CopyMarkdown => self.share(),
            Action::Capture => self.ask_for(Errand::Capture),
            Action::Newest => self.ask_for(Errand::Newest),
            Action::Compare => self.ask_for(Errand::Compare(None)),
            Action::ToggleMouse => self.toggle_mouse(),
            Action::Help => self.overlay = Some(Overlay::Help(Help::default())),
            Action::Redraw => self.effects.push(Effect::Redraw),
            Action::Quit | Action::Interrupt => self.effects.push(Effect::Exit(Exit::Quit)),
            Action::Move(_) | Action::Suspend => {}
            _ => self.decline(action),
        }
    }

    fn step_choice(&mut self, chooser: Chooser, direction: Direction) {
        chooser.step(&mut self.cx.selection, direction);
        self.chooser = Some(chooser);
    }

    fn decline(&mut self, action: Action) {
        self.cx
            .say(format!("Nothing for {} to do here; ? lists the keys", keys::first_key(action)));
    }

    fn toggle_unit(&mut self) {
        let (unit, note) = match (self.cx.selection.unit, self.cx.session.clock().frequency()) {
            (Unit::Cycles, Some(Frequency { hz, measured })) => {
                let source =
                    if measured { "as measured while waves ran" } else { "the driver's estimate" };
                (
                    Unit::Time { hz },
                    format!("Time at {} MHz, {source}", text::number(hz / 1e6, usize::MAX)),
                )
            }
            (Unit::Cycles, None) => {
                return self
                    .cx
                    .complain("The capture gives no shader clock, so figures stay in cycles");
            }
            (Unit::Time { .. }, _) => (Unit::Cycles, "Shader clock cycles".into()),
        };
        self.cx.selection.unit = unit;
        self.cx.say(note);
    }

    fn ask(&mut self, label: &'static str, hint: &'static str, purpose: Purpose) {
        self.overlay = Some(Overlay::Prompt(Prompt::new(label, hint, String::new()), purpose));
    }

    fn search(&mut self, direction: Direction) {
        let Some(query) = self.cx.query.clone() else {
            return self.cx.complain("Search with / first");
        };
        if !self.views[self.open].search(&query, direction, &mut self.cx) {
            self.cx.complain(format!("No match for \"{}\"", query.text()));
        }
    }

    fn toggle_mouse(&mut self) {
        let on = self.cx.options.no_mouse;
        self.cx.options.no_mouse = !on;
        self.cx.say(if on { "Mouse on" } else { "Mouse off: the terminal selects text" });
        self.effects.push(Effect::Mouse(on));
    }

    pub fn draw(&mut self, buffer: &mut Buffer, tick: usize) {
        let screen = buffer.area;
        self.buttons.clear();
        if screen.width < LEAST_WIDTH || screen.height < LEAST_HEIGHT {
            let message =
                format!("Too small: rgp-tui needs {LEAST_WIDTH}x{LEAST_HEIGHT}. q quits.");
            return pane::notice(screen, buffer, &message, Style::new());
        }
        let tab_rows = u16::from(self.title.is_none());
        // A long message takes its rows from the view, so that it hides nothing.
        let message = self.cx.message.as_ref().filter(|_| self.overlay.is_none());
        let message_rows = message.map_or(1, |(_, text)| bars::status_lines(screen, text).len());
        let last_rows = (message_rows as u16).clamp(1, screen.height - LEAST_HEIGHT + 1);
        let [top, tabs, last] = [1, tab_rows, last_rows].map(Constraint::Length);
        let [top, tabs, body, _] =
            screen.layout(&Layout::vertical([top, tabs, Constraint::Fill(1), last]));
        let bottom = Rect { y: screen.bottom() - 1, height: 1, ..screen };
        match &self.title {
            Some(title) => header::draw_title(top, buffer, title, &self.cx.theme),
            None => {
                header::draw(top, buffer, &self.cx);
                self.buttons = bars::tabs(tabs, buffer, &self.cx.theme, Tab::ALL[self.open]);
            }
        }
        match &mut self.overlay {
            Some(Overlay::Help(help)) => help.draw(body, buffer, &self.cx.theme),
            _ => self.views[self.open].draw(body, buffer, &self.cx),
        }
        self.draw_last_row(bottom, buffer, tick);
        self.cx.theme.finish(buffer);
    }

    fn draw_last_row(&mut self, row: Rect, buffer: &mut Buffer, tick: usize) {
        let (theme, screen) = (&self.cx.theme, buffer.area);
        match (&self.overlay, &self.cx.message, self.doing()) {
            (Some(Overlay::Prompt(prompt, _)), ..) => prompt.draw(row, buffer, theme),
            (Some(Overlay::Replace(_, path)), ..) => {
                let path = crate::paths::display_path(path);
                let question = format!("{path} exists. Replace it? y/N");
                bars::status(screen, buffer, &question, theme.warning.bold());
            }
            (Some(Overlay::Help(_)), ..) => {
                let hints = [(Action::Move(Motion::Down), "scroll"), (Action::Back, "close")];
                self.buttons.extend(bars::keys(row, buffer, theme, &[], &hints).pop());
            }
            (None, Some((Tone::Problem, text)), _) => {
                bars::status(screen, buffer, text, theme.warning.bold());
            }
            (None, None, doing) if let Some(chooser) = self.chooser => {
                let busy = doing.map(|_| format!(" {} Esc cancels", bars::spinner(tick)));
                chooser.draw(row, buffer, &self.cx.selection, theme, busy);
            }
            (None, _, Some(doing)) => {
                let is_outside = self.errands.awaits_frame || self.errands.is_compiling;
                let cancel = if is_outside { "" } else { "  Esc cancels" };
                let text = format!("{} {doing}…{cancel}", bars::spinner(tick));
                bars::status(screen, buffer, &text, theme.accent);
            }
            (None, Some((Tone::Plain, text)), _) => {
                bars::status(screen, buffer, text, Style::new())
            }
            (None, None, None) => {
                let hints = self.views[self.open].hints(&self.cx);
                let always = [(Action::Help, "help"), (Action::Quit, "quit")];
                let always = [self.errand_hints(), &always].concat();
                self.buttons.extend(bars::keys(row, buffer, theme, &hints, &always));
            }
        }
    }
}
