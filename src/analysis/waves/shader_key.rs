//! What identifies a shader in a capture, whether or not its code is known.

use rgp_decoder::code::{FunctionId, Program};
use rgp_decoder::trace::Wave;
use rgp_decoder::{ApiStage, GpuAddress, HwStage};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ShaderKey {
    Code(FunctionId),
    /// The waves of one stage whose code is not known. Those with an address ran the shader there,
    /// which the capture lacks.
    Unknown(Option<HwStage>, Option<GpuAddress>),
}

impl ShaderKey {
    /// The row for the frame time of launches whose shader the trace does not tell.
    pub const UNATTRIBUTED: Self = Self::Unknown(None, None);

    pub fn of(wave: &Wave) -> Self {
        let missing = || wave.mismatch.as_ref()?.missing_shader;
        wave.shader.map_or_else(|| Self::Unknown(wave.stage, missing()), Self::Code)
    }

    pub fn function(self) -> Option<FunctionId> {
        if let Self::Code(function) = self { Some(function) } else { None }
    }

    /// The function, if it is no shader but is called or jumped to.
    pub fn called_function(self, program: &Program) -> Option<FunctionId> {
        self.function().filter(|&id| !program.function(id).is_shader())
    }

    /// Where the GPU had its first instruction.
    pub fn address(self, program: &Program) -> Option<GpuAddress> {
        match self {
            Self::Code(id) => {
                Some(program.function(id)).filter(|it| it.placed).map(|it| it.address)
            }
            Self::Unknown(_, address) => address,
        }
    }

    /// Such as `3fa9c2d1.2`, which is unique in a capture, or `unknown-ps`, which all the unknown
    /// shaders of a stage share. [`ShaderRow::id`](super::shaders::ShaderRow::id) tells those apart.
    pub fn id(self, program: &Program) -> String {
        match self {
            Self::Code(function) => program.function(function).name.clone(),
            Self::Unknown(Some(stage), _) => format!("unknown-{}", stage.name()),
            Self::Unknown(None, _) => "unknown".into(),
        }
    }

    pub fn hw_stage(self, program: &Program) -> Option<HwStage> {
        match self {
            Self::Code(function) => program.function(function).hw_stage,
            Self::Unknown(stage, _) => stage,
        }
    }

    /// Without code, only a pixel wave tells its API stage.
    pub fn api_stages(self, program: &Program) -> &[ApiStage] {
        match self {
            Self::Code(function) => &program.function(function).api_stages,
            Self::Unknown(Some(HwStage::Ps), _) => &[ApiStage::Ps],
            Self::Unknown(..) => &[],
        }
    }

    /// As reports spell it, such as `vs+gs`.
    pub fn api_stage(self, program: &Program) -> Option<String> {
        let names: Vec<_> = self.api_stages(program).iter().map(|stage| stage.name()).collect();
        (!names.is_empty()).then(|| names.join("+"))
    }

    /// As people read it: the API stage, then the hardware stage where that differs, such as `VS/GS`.
    pub fn stage(self, program: &Program) -> String {
        match (self.api_stage(program), self.hw_stage(program).map(HwStage::name)) {
            (Some(api), Some(hardware)) if api != hardware => format!("{api}/{hardware}"),
            (Some(api), _) => api,
            (None, Some(hardware)) => hardware.into(),
            (None, None) => if self.function().is_some() { "fn" } else { "?" }.into(),
        }
        .to_uppercase()
    }
}
