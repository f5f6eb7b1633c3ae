//! Takes the terminal over, and gives it back on every way out.

mod paint;
#[cfg(unix)]
mod unix;

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::Sender;

use crossterm::clipboard::CopyToClipboard;
use crossterm::{event, execute, terminal};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

#[cfg(unix)]
pub use unix::{defer_signal, raise_deferred_signal};

/// The alternate screen, no cursor, no wrap at the right edge, and bracketed paste.
const ENTER: &[u8] = b"\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h";
const LEAVE: &[u8] = b"\x1b[0m\x1b[?2004l\x1b[?1006l\x1b[?1000l\x1b[?7h\x1b[?25h\x1b[?1049l";
/// Of a terminal that reports none, as a serial line does.
const USUAL_SIZE: (u16, u16) = (80, 24);

static TAKEN: AtomicBool = AtomicBool::new(false);

/// Whatever wakes the event loop.
pub enum Event {
    Input(event::Event),
    /// Background work has ended.
    Wake,
    /// Something has happened to the folder or the program.
    News,
    /// The terminal is gone.
    Closed,
    #[cfg(unix)]
    Signal(i32),
}

pub struct Terminal {
    shown: Buffer,
    mouse: bool,
    #[cfg(unix)]
    signals: unix::Signals,
}

impl Terminal {
    /// Keys come from the controlling terminal, so standard input is free to carry a capture.
    pub fn take(mouse: bool, events: &Sender<Event>) -> io::Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            crate::record::kill_program();
            // Without the thread that panicked, the viewer would wait for ever.
            std::process::exit(101);
        }));
        let mut terminal = Self {
            shown: Buffer::default(),
            mouse,
            #[cfg(unix)]
            signals: unix::Signals::watch(events)?,
        };
        terminal.enter()?;
        // Starts listening for resizes before the first frame is measured.
        event::poll(std::time::Duration::ZERO)?;
        let events = events.clone();
        std::thread::spawn(move || {
            while let Ok(input) = event::read() {
                _ = events.send(Event::Input(input));
            }
            _ = events.send(Event::Closed);
        });
        Ok(terminal)
    }

    fn enter(&mut self) -> io::Result<()> {
        TAKEN.store(true, SeqCst);
        terminal::enable_raw_mode()?;
        #[cfg(windows)]
        crossterm::ansi_support::supports_ansi();
        send(ENTER)?;
        self.forget_screen();
        self.set_mouse(self.mouse)
    }

    /// Reports buttons and the wheel only. Reports of motion would keep a slow link busy.
    pub fn set_mouse(&mut self, on: bool) -> io::Result<()> {
        let was_on = std::mem::replace(&mut self.mouse, on);
        match (on, cfg!(windows)) {
            (false, _) if !was_on => Ok(()),
            (true, false) => send(b"\x1b[?1000h\x1b[?1006h"),
            (false, false) => send(b"\x1b[?1006l\x1b[?1000l"),
            (true, true) => execute!(io::stdout(), event::EnableMouseCapture),
            (false, true) => execute!(io::stdout(), event::DisableMouseCapture),
        }
    }

    /// Makes the next frame a whole one.
    pub fn forget_screen(&mut self) {
        self.shown = Buffer::default();
    }

    /// Writes the cells that changed, in one piece, and nothing at all if none did.
    pub fn draw(&mut self, draw: impl FnOnce(&mut Buffer)) -> io::Result<()> {
        let size = terminal::size().ok().filter(|&(width, height)| width > 0 && height > 0);
        let (width, height) = size.unwrap_or(USUAL_SIZE);
        let mut next = Buffer::empty(Rect::new(0, 0, width.min(1000), height.min(500)));
        draw(&mut next);
        let bytes = paint::changes(&self.shown, &next);
        self.shown = next;
        send(bytes.as_bytes())
    }

    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))
    }

    /// Returns when the shell brings the job back. Ctrl-Z stops the `whole_job`, as it would
    /// have if the terminal were not raw.
    #[cfg(unix)]
    pub fn suspend(&mut self, whole_job: bool) -> io::Result<()> {
        self.leave();
        self.signals.stop(whole_job);
        let entered = self.enter();
        self.signals.resume();
        entered
    }

    fn leave(&mut self) {
        if cfg!(windows) {
            _ = self.set_mouse(false);
        }
        restore();
        _ = terminal::disable_raw_mode();
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.leave();
    }
}

fn send(bytes: &[u8]) -> io::Result<()> {
    if bytes.is_empty() || !TAKEN.load(SeqCst) {
        return Ok(());
    }
    let mut out = io::stdout().lock();
    out.write_all(bytes).and_then(|()| out.flush())
}

/// Gives the terminal back, if the viewer has it. Any thread may call this, and so may a signal handler.
pub fn restore() {
    if TAKEN.swap(false, SeqCst) {
        #[cfg(unix)]
        unix::reset(LEAVE);
        #[cfg(not(unix))]
        {
            _ = io::stdout().write_all(LEAVE).and_then(|()| io::stdout().flush());
            _ = terminal::disable_raw_mode();
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Read;

    use portable_pty::{CommandBuilder, PtySize, native_pty_system};

    use super::*;

    /// Runs itself again on a pseudo-terminal, where it panics.
    #[test]
    fn a_panic_on_any_thread_restores_the_terminal_and_ends_the_process() {
        const IS_CHILD: &str = "RGP_TUI_TEST_PANICS";
        if std::env::var_os(IS_CHILD).is_some() {
            let _terminal = Terminal::take(true, &std::sync::mpsc::channel().0).unwrap();
            _ = std::thread::spawn(|| panic!("on purpose")).join();
            return;
        }
        let pty = native_pty_system().openpty(PtySize::default()).unwrap();
        let modes = || pty.master.get_termios().unwrap().local_flags;
        let before = modes();
        let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
        command.args(["--nocapture", "--exact", std::thread::current().name().unwrap()]);
        command.env(IS_CHILD, "1");
        let mut child = { pty.slave }.spawn_command(command).unwrap();
        let mut written = Vec::new();
        _ = pty.master.try_clone_reader().unwrap().read_to_end(&mut written);

        assert_eq!(child.wait().unwrap().exit_code(), 101);
        assert_eq!(modes(), before);
        let written = String::from_utf8(written).unwrap();
        let (taken, restored) = written.split_once(str::from_utf8(LEAVE).unwrap()).unwrap();
        assert!(taken.contains(str::from_utf8(ENTER).unwrap()) && restored.contains("on purpose"));
    }
}
