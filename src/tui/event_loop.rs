//! Waits for something to happen, lets the screen answer, and draws once.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Context as _;
use crossterm::event as term;

use super::Options;
use super::action::Action;
use super::highlight;
use super::input::{Input, Reader};
use super::jobs::Jobs;
use super::shell::{Effect, Exit, PATIENCE, Shell, loading};
use super::terminal::{Event, Terminal};
use super::theme::Theme;
use super::view::Context;
use crate::cancel::Switch;
use crate::load::{self, Progress, Request};
use crate::session::Session;

/// Between frames while work is shown. With none, the loop sleeps until an event comes.
const TICK: Duration = Duration::from_millis(80);
/// A job that ends this soon after a key is drawn with that key, so that nothing flickers.
const GRACE: Duration = Duration::from_millis(3);
/// Keys that follow each other this closely share a frame, for up to `LONGEST_BURST`.
const BURST_GAP: Duration = Duration::from_millis(1);
const LONGEST_BURST: Duration = Duration::from_millis(40);

pub struct EventLoop {
    terminal: Terminal,
    theme: Theme,
    options: Options,
    sender: Sender<Event>,
    events: Receiver<Event>,
    reader: Reader,
    /// What was typed and not yet acted on.
    typed: VecDeque<Input>,
    started: Instant,
    /// There is a screen for Esc to return to.
    pub can_cancel_loading: bool,
    has_news: bool,
    quit: bool,
}

impl EventLoop {
    pub fn new(options: Options) -> anyhow::Result<Self> {
        let (sender, events) = mpsc::channel();
        Ok(Self {
            terminal: Terminal::take(!options.no_mouse, &sender)
                .context("the viewer cannot use this terminal; try `rgp-tui summary`")?,
            theme: Theme::from_environment(options.theme, options.ascii),
            options,
            sender,
            events,
            reader: Reader::default(),
            typed: VecDeque::new(),
            started: Instant::now(),
            can_cancel_loading: false,
            has_news: false,
            quit: false,
        })
    }

    pub fn context(&self, session: Arc<Session>) -> Context {
        Context::new(session, self.theme.clone(), self.options.clone(), self.jobs())
    }

    fn jobs(&self) -> Jobs {
        let sender = self.sender.clone();
        Jobs::in_background(move || _ = sender.send(Event::Wake))
    }

    /// Calling the result makes [`Self::show`] return [`Exit::News`], once the screen can be left.
    pub fn news_waker(&self) -> impl Fn() + Send + Sync + use<> {
        let sender = self.sender.clone();
        move || _ = sender.send(Event::News)
    }

    /// Shows the progress of `work`. `None` if the user quits first, and an error if they cancel it.
    /// Other keys are kept for later.
    pub fn load<T: Send + Sync + 'static>(
        &mut self,
        name: &str,
        work: impl FnOnce(&Progress) -> T + Send + 'static,
    ) -> anyhow::Result<Option<T>> {
        let (progress, switch) = (Arc::new(Progress::default()), Switch::default());
        self.draw_progress(name, &progress, false)?;
        let (shared, own) = (Arc::clone(&progress), switch.clone());
        let mut slot = self.jobs().run_to_end(move || own.run(|| work(&shared)));
        // An Esc among the keys that were typed ahead is meant for the next screen.
        let (began, mut typed_ahead) = (Instant::now(), None);
        loop {
            self.receive(Some(TICK))?;
            if self.quit || Input::asks_to_quit(&self.typed) {
                return Ok(None);
            }
            if let Some(result) = Arc::get_mut(&mut slot).and_then(OnceLock::take) {
                return Ok(result);
            }
            if self.can_cancel_loading && began.elapsed() >= PATIENCE {
                let later = self.typed.range(*typed_ahead.get_or_insert(self.typed.len())..);
                if later.map(|input| input.action()).any(|it| it == Some(Action::Back)) {
                    self.typed.clear();
                    switch.cancel();
                    anyhow::bail!("Cancelled");
                }
            }
            self.draw_progress(name, &progress, typed_ahead.is_some())?;
        }
    }

    fn draw_progress(
        &mut self,
        name: &str,
        progress: &Progress,
        can_cancel: bool,
    ) -> anyhow::Result<()> {
        let (tick, theme) = (self.tick(), &self.theme);
        Ok(self.terminal.draw(|it| loading::draw(it, theme, name, progress, tick, can_cancel))?)
    }

    fn tick(&self) -> usize {
        (self.started.elapsed().as_millis() / TICK.as_millis()) as usize
    }

    pub fn show(&mut self, shell: &mut Shell) -> anyhow::Result<Exit> {
        let mut woken = Instant::now();
        // The mouse may have been switched on another screen.
        shell.cx.options.no_mouse = self.options.no_mouse;
        while !self.quit {
            for effect in shell.advance(&mut self.typed) {
                match effect {
                    Effect::Copy(text) => self.terminal.copy(&text)?,
                    Effect::Mouse(on) => {
                        self.options.no_mouse = !on;
                        self.terminal.set_mouse(on)?;
                    }
                    Effect::Redraw => self.terminal.forget_screen(),
                    Effect::Exit(exit) => return Ok(exit),
                }
            }
            if shell.can_be_left() && std::mem::take(&mut self.has_news) {
                return Ok(Exit::News);
            }
            let grace = GRACE.checked_sub(woken.elapsed()).filter(|_| shell.is_busy());
            if grace.is_some() {
                self.receive(grace)?;
                continue;
            }
            let tick = self.tick();
            self.terminal.draw(|buffer| shell.draw(buffer, tick))?;
            self.receive(shell.is_busy().then_some(TICK))?;
            woken = Instant::now();
        }
        Ok(Exit::Quit)
    }

    /// Waits for one event, and takes all that follow closely.
    fn receive(&mut self, timeout: Option<Duration>) -> anyhow::Result<()> {
        let mut next = match timeout {
            Some(timeout) => self.events.recv_timeout(timeout).ok(),
            None => self.events.recv().ok(),
        };
        let began = Instant::now();
        while let Some(event) = next {
            let may_burst = matches!(event, Event::Input(_)) && began.elapsed() < LONGEST_BURST;
            self.take(event)?;
            next = match may_burst {
                true => self.events.recv_timeout(BURST_GAP).ok(),
                false => self.events.try_recv().ok(),
            };
        }
        Ok(())
    }

    fn take(&mut self, event: Event) -> anyhow::Result<()> {
        match event {
            Event::Input(term::Event::Resize(..)) => self.terminal.forget_screen(),
            Event::Input(event) => {
                for input in self.reader.read(&event) {
                    match input.action() {
                        Some(Action::Interrupt) => self.quit = true,
                        #[cfg(unix)]
                        Some(Action::Suspend) => self.terminal.suspend(true)?,
                        _ => self.typed.push_back(input),
                    }
                }
            }
            Event::Wake => {}
            Event::News => self.has_news = true,
            Event::Closed => self.quit = true,
            #[cfg(unix)]
            Event::Signal(libc::SIGTSTP) => self.terminal.suspend(false)?,
            #[cfg(unix)]
            Event::Signal(signal) => {
                super::terminal::defer_signal(signal);
                self.quit = true;
            }
        }
        Ok(())
    }
}

/// Loads behind a progress screen. `None` if the user quits first.
pub fn open(viewer: &mut EventLoop, request: Request) -> anyhow::Result<Option<Arc<Session>>> {
    let session = viewer.load(&request.name(), move |progress| {
        highlight::prepare();
        let session = load::open(
            &Request { copy: true, analyses: load::Analyses::FrameTime, ..request },
            progress,
        )?;
        Ok(Arc::new(session))
    })?;
    session.transpose()
}
