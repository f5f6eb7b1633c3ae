//! Modelled waves for the tests of the per-line analyses.

use std::sync::Arc;

use rgp_decoder::HwStage;
use rgp_decoder::code::{FunctionId, Line, Program};
use rgp_decoder::testing::Scenario;
use rgp_decoder::testing::elf::Shader;
use rgp_decoder::trace::Trace;

use crate::analysis::lines::{Figures, Metric};
use crate::session::Session;

/// Of the GPU that a [`Scenario`] describes.
pub const SIMDS: usize = 16;

/// One dispatch of a compute shader. An `s_endpgm` is added.
pub fn dispatch_of(chip: &str, source: &str, shader: fn(&[u8]) -> Shader, script: &str) -> Session {
    let scenario = Scenario::new(chip).custom("a", &format!("{source}; s_endpgm"), shader);
    Session::from_bytes(scenario.script(&format!("dispatch a; {script}; drain")).bytes())
}

/// A dispatch of enough waves for a verdict. They give the same tokens, one wave after another.
#[track_caller]
pub fn repeated(source: &str, tokens: &str) -> Session {
    let script = format!("run cs {tokens};").repeat(SIMDS);
    let session = dispatch_of("gfx1100", source, Shader::cs, &script);
    session.trace.waves.iter().for_each(|wave| assert_eq!(wave.unresolved, 0, "{wave:?}"));
    session
}

pub struct Run {
    pub program: Arc<Program>,
    pub trace: Arc<Trace>,
    /// All of them.
    pub waves: Vec<u32>,
    /// The first wave's.
    pub shader: FunctionId,
}

impl Run {
    /// One draw of a pixel shader, in which every wave must be placed. An `s_endpgm` is added.
    #[track_caller]
    pub fn new(chip: &str, source: &str, script: &str) -> Self {
        let scenario = Scenario::new(chip).shader("a", HwStage::Ps, &format!("{source}; s_endpgm"));
        let run = Self::of(&scenario.script(&format!("draw ps=a; {script}")));
        run.trace.waves.iter().for_each(|wave| assert_eq!(wave.unresolved, 0, "{wave:?}"));
        run
    }

    pub fn of(scenario: &Scenario) -> Self {
        let Session { program, trace, .. } = Session::from_bytes(scenario.bytes());
        let shader = trace.waves[0].shader.expect("the first wave has a shader");
        Self { waves: (0..trace.waves.len() as u32).collect(), program, trace, shader }
    }

    pub fn line(&self, index: usize) -> Line {
        self.program.line(self.shader, index)
    }

    pub fn index(&self, line: Line) -> Option<usize> {
        self.program.resolve(line).map(|(_, index)| index)
    }

    pub fn figures(&self) -> Figures {
        Figures::new(&self.program, &self.trace, &self.waves, &Metric::PER_RECORD)
    }
}
