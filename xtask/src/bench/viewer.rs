//! How soon the viewer answers, in a pseudo-terminal.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::process::Program;

const SIZE: (u16, u16) = (45, 160);
/// Every view, and each key that changes the set of waves or what is worked out for it.
const KEYS: &str = "jjH\t\ttmmd\x1bffff]][}}{>><SSSiirrZZVjjV\x1bww??2jmS\r\x1b3jH]][+-\r\x1b4jjsG\r\x1b5+l+-s6j7jG8j\r4Z\r1uu";
/// The listing says this once it has its figures.
const FIRST_LISTING: &str = "· hottest";
/// The status line says this while work goes on.
const BUSY: &str = "Esc cancels";
/// Background work redraws more often than this.
const QUIET: Duration = Duration::from_millis(300);

struct Viewer {
    child: Box<dyn Child + Send + Sync>,
    terminal: Box<dyn MasterPty>,
    output: Receiver<(Instant, Vec<u8>)>,
    screen: vt100::Parser,
    started: Instant,
}

impl Viewer {
    fn start(program: &Program, file: &Path) -> Result<Self> {
        let pair = native_pty_system().openpty(PtySize {
            rows: SIZE.0,
            cols: SIZE.1,
            ..PtySize::default()
        })?;
        let (mut reader, (sender, output)) = (pair.master.try_clone_reader()?, channel());
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = reader.read(&mut buffer) {
                _ = sender.send((Instant::now(), buffer[..length].to_vec()));
            }
        });
        let mut command = CommandBuilder::new(&program.0);
        command.arg(file.canonicalize()?);
        command.env("TERM", "xterm-256color");
        let started = Instant::now();
        let child = pair.slave.spawn_command(command)?;
        Ok(Self {
            child,
            terminal: pair.master,
            output,
            screen: vt100::Parser::new(SIZE.0.try_into()?, SIZE.1.try_into()?, 0),
            started,
        })
    }

    /// When the next output came, if any did.
    fn read(&mut self, patience: Duration) -> Option<Instant> {
        let (time, bytes) = self.output.recv_timeout(patience).ok()?;
        self.screen.process(&bytes);
        Some(time)
    }

    fn wait_for(&mut self, text: &str) -> Result<Instant> {
        loop {
            let time = self
                .read(Duration::from_secs(30))
                .with_context(|| format!("`{text}` never showed"))?;
            if self.screen.screen().contents().contains(text) {
                return Ok(time);
            }
        }
    }

    /// Waits until no work is shown. Returns the time of the last output, which may still be `last`.
    fn settle(&mut self, mut last: Instant) -> Result<Instant> {
        loop {
            while let Some(time) = self.read(QUIET) {
                last = time;
            }
            if !self.screen.screen().contents().contains(BUSY) {
                return Ok(last);
            }
            last = self.read(Duration::from_secs(30)).context("the viewer hangs")?;
        }
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Seconds from the start of the process until the screen says how to quit.
pub fn first_screen(program: &Program, file: &Path) -> Result<f64> {
    let mut viewer = Viewer::start(program, file)?;
    Ok((viewer.wait_for("quit")? - viewer.started).as_secs_f64())
}

/// Seconds from the start of the process until the listing is on its hottest line.
pub fn first_listing(program: &Program, file: &Path) -> Result<f64> {
    let mut viewer = Viewer::start(program, file)?;
    Ok((viewer.wait_for(FIRST_LISTING)? - viewer.started).as_secs_f64())
}

/// Seconds from each key to its first redraw. `None` for a key that changes nothing.
pub fn keys(program: &Program, file: &Path) -> Result<Vec<(char, Option<f64>)>> {
    let mut viewer = Viewer::start(program, file)?;
    let mut keyboard = viewer.terminal.take_writer()?;
    viewer.wait_for(FIRST_LISTING)?;
    let mut times = Vec::new();
    for key in KEYS.chars() {
        while viewer.read(QUIET).is_some() {}
        let pressed = Instant::now();
        keyboard.write_all(&[key as u8])?;
        let drawn = viewer.read(Duration::from_secs(2));
        times.push((key, drawn.map(|drawn| (drawn - pressed).as_secs_f64())));
    }
    Ok(times)
}

/// Some keys, and what the screen says once their work is done.
pub type Step = (&'static str, &'static str);

/// For each step, the seconds from its keys to the last change of the screen.
pub fn steps(program: &Program, file: &Path, steps: &[Step]) -> Result<Vec<f64>> {
    let mut viewer = Viewer::start(program, file)?;
    let mut keyboard = viewer.terminal.take_writer()?;
    let shown = viewer.wait_for(FIRST_LISTING)?;
    viewer.settle(shown)?;
    let time = |&(keys, result): &Step| {
        let pressed = Instant::now();
        keyboard.write_all(keys.as_bytes())?;
        let shown = viewer.wait_for(result)?;
        Ok((viewer.settle(shown)? - pressed).as_secs_f64())
    };
    steps.iter().map(time).collect()
}
