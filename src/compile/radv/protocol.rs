//! What we and the child process tell each other. It goes through files in one folder, so that
//! whatever the driver prints stays apart from it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Holds the folder, and makes this program the child.
pub const VARIABLE: &str = "RGP_TUI_INTERNAL_VULKAN_HOST";

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub modules: Vec<Module>,
    /// The device must be of one of these.
    pub families: Vec<String>,
    pub with_disassembly: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Module {
    /// Within the folder.
    pub file: String,
    /// The name of the user's file.
    pub source: String,
    pub stage: Option<String>,
    pub entry: Option<String>,
}

/// The child writes it again after each step, so that it tells how far a child that crashed came.
#[derive(Default, Serialize, Deserialize)]
pub struct Reply {
    /// The SPIR-V has been read, and the driver comes next.
    pub has_read_spirv: bool,
    /// Of each module, if it was asked for.
    pub disassembly: Vec<String>,
    pub assumptions: String,
    /// The names of RADV's devices that are of other families.
    pub other_devices: Vec<String>,
    /// Such as `Mesa 25.0.7`, once a device of the right family is found.
    pub driver: Option<String>,
    pub executables: Option<Vec<Executable>>,
    pub failure: Option<String>,
}

/// A program that the hardware runs, as `VK_KHR_pipeline_executable_properties` describes it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Executable {
    /// Its sources, such as `mesh.vert+fur.geom` or `lit.hlsl:PSMain`. No other has the same.
    pub name: String,
    /// The names of its API stages, in pipeline order.
    pub stages: Vec<String>,
    /// It holds none of the user's stages.
    pub is_generated: bool,
    pub wave_size: u32,
    pub workgroup_size: Option<[u32; 3]>,
    pub statistics: Vec<(String, u64)>,
}

impl Executable {
    pub fn statistic(&self, name: &str) -> Option<u64> {
        self.statistics.iter().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1)
    }
}

pub trait Message: Serialize + DeserializeOwned {
    const FILE: &str;

    fn path(folder: &Path) -> PathBuf {
        folder.join(Self::FILE)
    }

    fn write(&self, folder: &Path) -> Result<()> {
        Ok(std::fs::write(Self::path(folder), serde_json::to_vec(self)?)?)
    }

    fn read(folder: &Path) -> Result<Self> {
        Ok(serde_json::from_slice(&std::fs::read(Self::path(folder))?)?)
    }
}

impl Message for Request {
    const FILE: &str = "request.json";
}

impl Message for Reply {
    const FILE: &str = "reply.json";
}
