//! What the code alone tells, and tables that hold a value for each of its lines.

pub mod category;
pub mod limits;
pub mod line_map;
pub mod liveness;
pub mod per_line;
pub mod resources;
pub mod source;
