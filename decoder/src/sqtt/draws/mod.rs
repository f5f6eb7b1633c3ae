//! Which draw or dispatch was in flight when a wave started.
//!
//! The command processor writes a draw's registers several draws before its waves start, so the
//! last address written is often wrong. Most of what is assumed here has been seen on hardware
//! only for dispatches, and so it only proposes candidates: the sequencer checks each by fit.

mod annotations;
mod commands;
mod events;
mod flight;
mod names;
mod origins;
mod registers;

pub(crate) use commands::Commands;
pub(crate) use events::{count_launches, number_events};
pub(crate) use flight::{Flight, Sighting};
pub(crate) use origins::{Origin, Origins};
pub(crate) use registers::{Entry, EntryId, Spot};
