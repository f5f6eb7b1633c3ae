//! Joins what Vulkan says of each shader to its machine code in the dump, and checks that code.

use anyhow::{Context, Result, ensure};
use rgp_decoder::code::{DumpedShader, ShaderDump};
use rgp_decoder::{HwStage, WaveSize, isa};

use super::protocol::Executable;
use super::route::Outcome;
use crate::compile::gpu::Gpu;

const NO_CODE: &str = "RADV printed no machine code; it needs ACO as its compiler, and a build \
    with an LLVM that can disassemble for this GPU";

pub struct Shader {
    pub executable: Executable,
    pub dumped: DumpedShader,
    pub hw_stage: HwStage,
    /// Whether a compute shader's workgroup may spread over both CUs of a WGP.
    pub wgp_mode: Option<bool>,
}

impl Shader {
    /// Those that hold one of the user's stages.
    pub fn all(outcome: &Outcome, gpu: Gpu) -> Result<Vec<Self>> {
        let dump = ShaderDump::parse(outcome.dump.clone().into());
        let shader = |executable: &Executable| {
            let has_stages = |dumped: &&DumpedShader| {
                dumped.api_stages.last().map(|it| it.name())
                    == executable.stages.last().map(String::as_str)
            };
            let is_whole = |dumped: &&DumpedShader| {
                executable.statistic("Code size") == Some(dumped.code.len() as u64)
            };
            let mut candidates = dump.shaders().iter().filter(has_stages).peekable();
            candidates.peek().context(NO_CODE)?;
            let dumped = candidates.find(is_whole).with_context(|| {
                format!(
                    "RADV printed only a part of the code of {}; try another release of Mesa",
                    executable.name
                )
            })?;
            let hw_stage = dumped.hw_stage.context(NO_CODE)?;
            // Vulkan does not tell. Since 25.3, `radv_should_use_wgp_mode` keeps LDS on one CU.
            let has_lds = executable.statistic("LDS size") > Some(0);
            let wgp_mode =
                (hw_stage == HwStage::Cs).then(|| !(has_lds && outcome.is_at_least([25, 3])));
            let shader =
                Self { executable: executable.clone(), dumped: dumped.clone(), hw_stage, wgp_mode };
            ensure!(
                shader.is_code_of(gpu),
                "RADV named its device {gpu}, but made code that is not that GPU's; try another release of Mesa"
            );
            Ok(shader)
        };
        outcome.executables.iter().filter(|it| !it.is_generated).map(shader).collect()
    }

    /// Generations encode even the end of a program, or any access to memory, differently.
    fn is_code_of(&self, gpu: Gpu) -> bool {
        let wave_size =
            if self.executable.wave_size == 32 { WaveSize::Wave32 } else { WaveSize::Wave64 };
        let mut rest = &self.dumped.code[..];
        let code = Vec::from_iter(std::iter::from_fn(|| {
            let instruction =
                isa::decode(gpu.target, wave_size, Some(rest).filter(|it| !it.is_empty())?);
            rest = rest.get(instruction.size() as usize..).unwrap_or_default();
            Some(instruction)
        }));
        code.iter().all(|it| !it.is_raw())
            && code.iter().any(|it| it.mnemonic() == Some("s_endpgm"))
    }
}
