//! Which draw or dispatch was in flight when a wave started.
//!
//! The command processor writes a draw's registers several draws before its waves start, so the
//! last address written is often wrong. Most of what is assumed here has been seen on hardware
//! only for dispatches, and so it only proposes candidates: the sequencer checks each by fit.
//!
//! A *command* is a draw call or a dispatch as one stream saw it. Every shader engine's stream sees the
//! same commands, and an *event* is what those copies have in common. The steps are:
//!
//! 1. [`Commands::replay`] turns a stream's command tokens into its commands, each with the
//!    addresses of its shaders.
//! 2. [`number_events`] matches the commands of all streams, and lists the capture's events.
//! 3. [`Attributions::follow`] follows the commands down the pipeline, and ties each wave launch to
//!    one. It runs again if the fit of the waves overturns a guess in [`Origins`].
//! 4. [`count_launches`] adds up the streams' launches for each event and each shader.

mod annotations;
mod attributions;
mod boundaries;
mod commands;
mod events;
mod mixing;
mod names;
mod origins;
mod registers;
mod replay;
mod stage_queues;
mod totals;

pub(crate) use attributions::{Attributions, LaunchContext};
pub(crate) use commands::Commands;
pub(crate) use events::number_events;
pub(crate) use origins::{Origin, Origins};
pub(crate) use registers::{CodeOffset, EntryPoint, EntryPointId};
pub(crate) use totals::count_launches;
