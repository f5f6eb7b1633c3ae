//! What RADV prints of each shader that it compiles, and the source lines that follow from it.
//!
//! A dump has three forms of a shader. Only the last has the machine code, and it has no lines:
//!
//! ```text
//! NIR       // 0x10d8 material.frag:20:0
//!           32x4 %22 = (float32)tex %17, %18, %21
//! ACO IR    v4: %23:v[8-11] = image_sample %18:s[16-23], %19:s[12-15], %21:v[4], %20:v[5]
//! Assembly  image_sample v[8:11], v[4:5], s[16:23], s[12:15]   ; f06c0f04 0c040804
//! ```
//!
//! `scan` finds the shaders. When a shader's lines are first needed, `numbering` ties NIR's values
//! to ACO's temporaries, `attribute` gives each ACO instruction a line, and `align` carries those
//! over to the assembly.

mod aco;
mod align;
mod assembly;
mod attribute;
mod index;
mod lines;
mod nir;
mod numbering;
mod operation;
mod scan;
mod shader;
mod text;

use bytes::Bytes;
use std::sync::Arc;

use crate::Problem;
pub(super) use index::{Index, Sources};
pub(super) use shader::DebugInfo;
pub use shader::DumpedShader;

/// The shaders in what RADV prints under `RADV_DEBUG=shaders`.
///
/// It also reads the same three texts as `VK_KHR_pipeline_executable_properties` gives them, if each
/// has a heading that ends in its name (`NIR Shader(s)`, `ACO IR`, `Assembly`). Other output between
/// the lines is skipped. A clone is cheap.
#[derive(Clone, Debug, Default)]
pub struct ShaderDump {
    shaders: Arc<[DumpedShader]>,
    problems: Vec<Problem>,
}

impl ShaderDump {
    /// The section in which an ELF carries the dump of its own code.
    /// [`Program::from_elf`](super::Program::from_elf) attaches it.
    pub const ELF_SECTION: &str = ".radv.dump";

    /// Text that is no dump gives no shaders.
    pub fn parse(text: Bytes) -> Self {
        let (shaders, problems) = scan::shaders(&text);
        Self { shaders: shaders.into(), problems }
    }

    /// In the order of their assembly, which for one pipeline runs from its last stage to its first.
    pub fn shaders(&self) -> &[DumpedShader] {
        &self.shaders
    }

    /// What is wrong with the text, each with what to do about it.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }
}
