//! The views on the demo, driven by keys.

mod capture;
mod frame;
mod jumps;
mod random;
mod reports;
mod screens;
mod tables;

use crate::session::Session;
use crate::tui::harness::Harness;

const DEMO: &[u8] = include_bytes!("../../../../assets/scene-gfx1100.rgp");

fn demo(keys: &str) -> Harness {
    let mut harness = Harness::new(Session::demo(), 80, 24);
    harness.press(keys);
    harness
}

/// The demo with noise in its streams and without its end.
fn damaged() -> Session {
    let (mut bytes, mut random) = (DEMO.to_vec(), fastrand::Rng::with_seed(6));
    for stream in Session::demo().capture.iter().flat_map(|capture| &capture.streams).step_by(2) {
        let middle = (stream.offset + stream.data.len() / 2) as usize;
        bytes[middle..middle + 24].fill_with(|| random.u8(..));
    }
    bytes.truncate(bytes.len() - 20_000);
    Session::from_bytes(bytes)
}

/// The demo up to its first stream.
fn traceless() -> Session {
    let end = Session::demo().capture.as_ref().unwrap().streams[0].offset;
    Session::from_bytes(DEMO[..end as usize].to_vec())
}

/// The row with the focused cursor.
#[track_caller]
fn cursor_row(harness: &Harness) -> String {
    let (buffer, cursor) = (harness.buffer(), harness.cx().theme.cursor.bg);
    let is_cursor = |y| (0..buffer.area.width).any(|x| Some(buffer[(x, y)].bg) == cursor);
    let screen = harness.screen();
    let row = screen.lines().zip(0..).skip(2).find(|&(_, y)| is_cursor(y));
    row.unwrap_or_else(|| panic!("no cursor:\n{screen}")).0.to_owned()
}
