//! Every view but Timing, and the list of a folder's captures.

use super::action::Tab;
use super::view::View;
use crate::load::{Entry, Request};

pub fn new(_: Tab) -> Box<dyn View> {
    Box::<super::timing::Timing>::default()
}

pub fn folder(_: Vec<Entry>, _: Request) -> Box<dyn View> {
    new(Tab::Timing)
}
