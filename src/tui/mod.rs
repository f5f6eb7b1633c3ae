//! The viewer.

use anyhow::Result;

use crate::load::{self, Request};
use crate::session::Start;

#[derive(clap::Args, Clone, Default)]
pub struct Options {}

pub fn run(request: Request, _: Options, start: Start) -> Result<()> {
    start.find(&load::open(&request, &load::Progress::default())?).map(drop)
}

pub fn restore_terminal() {}
