//! Modelled waves for the tests of the per-line analyses.

use rgp_decoder::HwStage;
use rgp_decoder::code::{FunctionId, Line, Program};
use rgp_decoder::testing::Scenario;
use rgp_decoder::trace::Trace;

use crate::analysis::lines::{Figures, Metric};
use crate::session::Session;

pub struct Run {
    pub program: Program,
    pub trace: Trace,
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
        Figures::new(&self.program, &self.trace, &self.waves, &Metric::ALL)
    }
}
