//! Runs a program in a pseudo-terminal and reads its screen. `xtask screenshots` includes this
//! file too. Every failure is a panic that prints the screen.

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, ExitStatus, MasterPty, PtySize, native_pty_system};

/// Only a hang takes this long, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(60);
/// A frame that has begun to arrive is whole after this much silence.
const END_OF_FRAME: Duration = Duration::from_millis(30);

pub const ENTER: &str = "\r";
pub const ESC: &str = "\x1b";
pub const TAB: &str = "\t";
pub const BACK_TAB: &str = "\x1b[Z";
pub const UP: &str = "\x1b[A";
pub const DOWN: &str = "\x1b[B";
pub const RIGHT: &str = "\x1b[C";
pub const LEFT: &str = "\x1b[D";
pub const PAGE_UP: &str = "\x1b[5~";
pub const PAGE_DOWN: &str = "\x1b[6~";
pub const CTRL_C: &str = "\x03";
pub const CTRL_U: &str = "\x15";
pub const CTRL_Z: &str = "\x1a";

/// A command that runs in `folder`, on a true-colour terminal whatever the caller's own is.
pub fn command(
    program: impl AsRef<OsStr>,
    arguments: &[impl AsRef<OsStr>],
    folder: &Path,
) -> CommandBuilder {
    let mut command = CommandBuilder::new(program);
    command.args(arguments);
    command.cwd(folder);
    for name in ["NO_COLOR", "COLORFGBG", "TMUX", "LC_ALL", "LC_CTYPE"] {
        command.env_remove(name);
    }
    command.env("TERM", "xterm-256color");
    command.env("COLORTERM", "truecolor");
    command.env("LANG", "C.UTF-8");
    command
}

/// What the program last copied with OSC 52, still in base 64.
#[derive(Default)]
struct Clipboard(Option<Vec<u8>>);

impl vt100::Callbacks for Clipboard {
    fn copy_to_clipboard(&mut self, _: &mut vt100::Screen, _: &[u8], data: &[u8]) {
        self.0 = Some(data.to_vec());
    }
}

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    /// `None` after a hang-up.
    line: Option<(Box<dyn MasterPty + Send>, Box<dyn Write + Send>)>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser<Clipboard>,
    written: Vec<u8>,
    original_modes: String,
}

impl Terminal {
    pub fn start(command: CommandBuilder, columns: u16, rows: u16) -> Self {
        let pair = native_pty_system().openpty(size(columns, rows)).expect("a pseudo-terminal");
        let original_modes = modes(&*pair.master);
        let child = pair.slave.spawn_command(command).expect("the program starts");
        let mut reader = pair.master.try_clone_reader().unwrap();
        let writer = pair.master.take_writer().unwrap();
        let (sender, output) = channel();
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                if sender.send(buffer[..count].to_vec()).is_err() {
                    break;
                }
            }
        });
        let (rows, columns) = (positive(rows), positive(columns));
        let parser = vt100::Parser::new_with_callbacks(rows, columns, 0, Clipboard::default());
        let line = Some((pair.master, writer));
        Self { child, line, output, parser, written: Vec::new(), original_modes }
    }

    /// Types `keys` in one burst. [`ESC`] must be sent alone, or it joins the next key as Alt.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        if keys == ESC {
            self.settle();
        }
        let (_, writer) = self.line.as_mut().expect("the terminal is connected");
        writer.write_all(keys.as_bytes()).and_then(|()| writer.flush()).unwrap();
        if keys == ESC {
            // Its redraw shows that it was read. A key that changes nothing has none.
            self.receive(Duration::from_secs(2));
        }
        self
    }

    /// As a terminal does it: in brackets if the program asked for them, and else as keys.
    pub fn paste(&mut self, text: &str) -> &mut Self {
        match self.screen().bracketed_paste() {
            true => self.press(&format!("\x1b[200~{text}\x1b[201~")),
            false => self.press(text),
        }
    }

    /// Clicks a cell, counted from 0.
    pub fn click(&mut self, column: u16, row: u16) -> &mut Self {
        let cell = format!("{};{}", column + 1, row + 1);
        self.press(&format!("\x1b[<0;{cell}M\x1b[<0;{cell}m"))
    }

    pub fn wheel_down(&mut self, column: u16, row: u16) -> &mut Self {
        self.press(&format!("\x1b[<65;{};{}M", column + 1, row + 1))
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.parser.screen_mut().set_size(positive(rows), positive(columns));
        self.master().resize(size(columns, rows)).unwrap();
        self
    }

    /// Waits until the screen shows `text`, and returns the first row that does.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> String {
        self.wait_for_row(&[text])
    }

    /// Waits until one row holds all of `parts`, and returns it.
    #[track_caller]
    pub fn wait_for_row(&mut self, parts: &[&str]) -> String {
        self.wait_until(&format!("{parts:?}"), |terminal| terminal.row_with(parts).is_some());
        self.row_with(parts).unwrap()
    }

    #[track_caller]
    pub fn wait_until_gone(&mut self, text: &str) {
        self.wait_until(&format!("{text:?} to go"), |terminal| !terminal.text().contains(text));
    }

    /// Waits until `condition` holds between two frames.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, condition: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let received = self.receive(END_OF_FRAME);
            if received != Some(true) && condition(self) {
                return;
            }
            assert!(received.is_some(), "ended while waiting for {what}:\n{}", self.text());
            assert!(Instant::now() < deadline, "gave up waiting for {what}:\n{}", self.text());
        }
    }

    /// Reads until the program has been silent for a moment. Prefer waiting for something.
    pub fn settle(&mut self) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while self.receive(Duration::from_millis(200)) == Some(true) {
            assert!(Instant::now() < deadline, "the program never falls silent:\n{}", self.text());
        }
        self
    }

    /// Waits for the next OSC 52 copy and returns its text.
    #[track_caller]
    pub fn wait_for_clipboard(&mut self) -> String {
        self.wait_until("a copy", |terminal| terminal.parser.callbacks().0.is_some());
        let encoded = self.parser.callbacks_mut().0.take().unwrap();
        String::from_utf8(from_base64(&encoded)).unwrap()
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(status) = self.child.try_wait().unwrap() {
                self.settle();
                return status;
            }
            if self.receive(END_OF_FRAME).is_none() {
                std::thread::sleep(END_OF_FRAME);
            }
            assert!(Instant::now() < deadline, "the program does not end:\n{}", self.text());
        }
    }

    /// Presses `q`, and checks that the program succeeds and restores the terminal.
    #[track_caller]
    pub fn quit(mut self) {
        let status = self.press("q").wait_for_exit();
        assert!(status.success(), "{status}:\n{}", self.text());
        self.assert_restored();
    }

    #[track_caller]
    pub fn assert_restored(&self) {
        let screen = self.screen();
        assert!(!screen.alternate_screen(), "still on the alternate screen");
        assert!(!screen.hide_cursor(), "the cursor is still hidden");
        assert!(!screen.bracketed_paste(), "bracketed paste is still on");
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert_eq!(modes(self.master()), self.original_modes, "still in raw mode");
    }

    pub fn process_id(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    /// Sends a signal by name, such as `TERM`, to the program.
    pub fn signal(&mut self, name: &str) -> &mut Self {
        let kill = format!("kill -s {name} {}", self.process_id());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        self
    }

    /// Closes the terminal, as a dropped connection does.
    #[cfg(unix)]
    pub fn hang_up(&mut self) -> &mut Self {
        // The reading thread holds the terminal open too. It ends at the first byte that it can
        // no longer deliver.
        self.output = channel().1;
        let device = self.master().tty_name().unwrap();
        std::fs::write(device, " ").unwrap();
        self.line = None;
        self
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.parser.screen()
    }

    pub fn rows(&self) -> Vec<String> {
        let rows = self.screen().rows(0, self.screen().size().1.get());
        rows.map(|row| row.trim_end().to_owned()).collect()
    }

    pub fn text(&self) -> String {
        self.rows().join("\n")
    }

    /// The first row that holds all of `parts`.
    pub fn row_with(&self, parts: &[&str]) -> Option<String> {
        self.rows().into_iter().find(|row| parts.iter().all(|part| row.contains(part)))
    }

    /// The column and row at which `text` starts, if only narrow characters come before it.
    pub fn position_of(&self, text: &str) -> Option<(u16, u16)> {
        self.rows()
            .iter()
            .zip(0..)
            .find_map(|(row, number)| Some((row[..row.find(text)?].chars().count() as u16, number)))
    }

    /// Every byte that the program has written, as far as it has been read.
    pub fn written(&self) -> &[u8] {
        &self.written
    }

    fn master(&self) -> &dyn MasterPty {
        &*self.line.as_ref().expect("the terminal is connected").0
    }

    /// Whether anything arrived in time. `None` once the program has closed the terminal.
    fn receive(&mut self, timeout: Duration) -> Option<bool> {
        match self.output.recv_timeout(timeout) {
            Ok(bytes) => {
                self.parser.process(&bytes);
                self.written.extend(bytes);
                Some(true)
            }
            Err(RecvTimeoutError::Timeout) => Some(false),
            Err(RecvTimeoutError::Disconnected) => None,
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            _ = self.child.kill();
            _ = self.child.wait();
        }
    }
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, pixel_width: 0, pixel_height: 0 }
}

fn positive(cells: u16) -> NonZeroU16 {
    NonZeroU16::new(cells).expect("a screen has cells")
}

/// The line discipline's settings, which raw mode changes.
#[cfg(unix)]
fn modes(master: &dyn MasterPty) -> String {
    let termios = master.get_termios().expect("the terminal's settings");
    format!("{:?}", (termios.input_flags, termios.output_flags, termios.local_flags))
}

#[cfg(not(unix))]
fn modes(_: &dyn MasterPty) -> String {
    String::new()
}

fn from_base64(encoded: &[u8]) -> Vec<u8> {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let digits: Vec<_> =
        encoded.iter().filter_map(|byte| DIGITS.iter().position(|digit| digit == byte)).collect();
    let group = |digits: &[usize]| {
        let bits = digits.iter().fold(0, |bits, &digit| bits << 6 | digit as u32);
        (bits << (6 * (4 - digits.len()))).to_be_bytes().into_iter().take(digits.len()).skip(1)
    };
    digits.chunks(4).flat_map(group).collect()
}
