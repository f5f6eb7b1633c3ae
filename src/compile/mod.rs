//! Source into a code object, by the compilers that the user has. Nothing else needs them.
//!
//! ```text
//! OpenCL, HIP, LLVM IR, assembly ── clang ───────────────────────────────────▶ ELF
//! GLSL, HLSL ── glslang ──▶ SPIR-V ── RADV, in a child process ──▶ its dump ──▶ ELF
//! ```

mod clang;
mod compiled;
mod glslang;
mod gpu;
mod plan;
mod process;
mod radv;
mod spirv;
mod unit;
mod watch;

pub use compiled::{Compiled, compile};
pub use gpu::Gpu;
pub use plan::Plan;
pub use process::Rejected;
pub use radv::serve_if_asked;
pub use unit::{Language, Unit};
pub use watch::Recompiler;
