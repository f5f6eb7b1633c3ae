//! What a pipeline needs to know of its SPIR-V, and the stages that the user left out.

mod interface;
mod layout;
mod module;
mod partner;
mod pipeline;

pub use interface::{Number, Slot};
pub use module::Module;
pub use pipeline::{Pipeline, Stage};
