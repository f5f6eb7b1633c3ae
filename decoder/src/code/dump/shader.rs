use bytes::Bytes;

use super::text;
use crate::{ApiStage, HwStage, WaveSize, printable};

/// One program that a hardware stage runs, as RADV printed it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DumpedShader {
    /// In pipeline order. A merged shader has several, and a prolog or an epilog has none.
    pub api_stages: Vec<ApiStage>,
    /// `None` for a prolog or an epilog.
    pub hw_stage: Option<HwStage>,
    /// The source file of each stage that names one, as the SPIR-V spells it. Mesa 25.0 names none.
    pub source_names: Vec<String>,
    /// The instructions, without the `s_code_end` that the driver puts after them.
    pub code: Bytes,
    /// What the driver puts after that padding.
    pub constant_data: Bytes,
    /// One for each stage.
    pub(super) nir: Vec<Bytes>,
    pub(super) aco_ir: Bytes,
    pub(super) assembly: Bytes,
    pub(in crate::code) debug_info: DebugInfo,
}

/// What the comments in a shader's ACO IR hold, from the least to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::code) enum DebugInfo {
    /// There are none.
    #[default]
    Off,
    /// This Mesa cannot write source lines. 25.0 writes the line numbers of the NIR.
    OldMesa,
    /// The SPIR-V had no `OpLine`.
    NoLines,
    Lines,
}

impl DumpedShader {
    /// The NIR of each of its stages, as printable text. Empty if the dump lacks it.
    pub fn nir(&self) -> String {
        self.nir.iter().map(|nir| shown(nir)).collect::<Vec<_>>().join("\n")
    }

    /// The ACO compiler's IR, as printable text. Empty if the dump lacks it.
    pub fn aco_ir(&self) -> String {
        shown(&self.aco_ir)
    }

    /// Nothing states it, but the assembly spells a lane mask by its width.
    pub(in crate::code) fn wave_size(&self) -> Option<WaveSize> {
        let has = |words: &[&str]| {
            words.iter().any(|word| memchr::memmem::find(&self.assembly, word.as_bytes()).is_some())
        };
        if has(&[" exec,", " exec ", " vcc,", " vcc "]) {
            Some(WaveSize::Wave64)
        } else {
            has(&["exec_lo", "vcc_lo", "v_dual_"]).then_some(WaveSize::Wave32)
        }
    }
}

fn shown(section: &[u8]) -> String {
    let show = |line: std::borrow::Cow<str>| printable(line.replace('\t', "    ").as_bytes());
    text::lines(section).map(|line| show(line) + "\n").collect()
}
