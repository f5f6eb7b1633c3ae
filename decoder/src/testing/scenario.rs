//! A whole capture from a few lines of assembly and a script of its tokens.

use super::assembler::assemble;
use super::container::CaptureBuilder;
use super::elf::{Elf, Shader};
use super::script::{Script, Symbols};
use crate::code::Program;
use crate::container::Capture;
use crate::trace::Trace;
use crate::{ApiStage, HwStage, Options, Progress, Rule, Target};

/// A modelled capture.
///
/// ```
/// # use rgp_decoder::{HwStage, testing::Scenario};
/// let decoded = Scenario::new("gfx1100")
///     .shader("a", HwStage::Ps, "s_cbranch_scc1 done; v_nop; done: s_endpgm")
///     .script("draw ps=a; start ps; +4 taken; +9 end")
///     .decode();
/// assert_eq!(decoded.path(0), "4 s_cbranch_scc1; 5 s_endpgm");
/// ```
///
/// Statements end with `;` or a newline. `+N` before a statement or a token puts it N cycles after
/// the last; the default is one step of the clock (4 cycles on gfx9), and four before `end`. A
/// SHADER is a name, `name+BYTES` or an address.
///
/// | Statement | Writes |
/// |---|---|
/// | `draw ps=SHADER gs=SHADER …` | A bind of the first, each register, the marker, the draw and a trace marker |
/// | `dispatch SHADER`, `launch SHADER` | The same for a dispatch on the graphics queue, on a compute queue |
/// | `pass STAGE…`, `drain` | The oldest trace marker passes these stages; all pass all. The pixel stage's other numbers are `ps7`, `ps8` and `ps9` |
/// | `start ORIGIN [slot=N] [wave32] [untraced]` | A wave of a stage, of `queue` (after `launch`), or with these launcher bits |
/// | `run ORIGIN TOKEN…` | `start`, the tokens, `end` |
/// | `TOKEN…` | For the current slot. `valu*3` repeats one |
/// | `push TEXT`, `pop`, `label TEXT`, `name TEXT`, `marker WORD…` | The driver's markers |
/// | `mute`, `lose` | A loss, of everything since `mute` |
/// | `without initiator markers trace-markers stage-markers` | None of these from here on |
/// | `wall-clock TICKS`, `register ADDRESS VALUE`, `raw BITS COUNT` | That token |
/// | `compute OFFSET VALUE` | A write to a register of the compute queue |
///
/// `draw`, `dispatch` and `launch` take options: `draws=N` for N draws under one trace marker, or
/// with 0 the driver's marker alone; `indirect=N` for N draws with a trace marker each; `call=N` for
/// the marker's call number; `no-bind`; and `no-trace-marker`.
///
/// Tokens: `salu smem valu valu64 vmem flat lds bvh export taken not-taken message barrier signal
/// imm ready end save restore`, `jump[=SHADER]`, `pc=SHADER`, `kind=N`, `kind64=N`, `lanes=N`,
/// `immediates=MASK`, `misc=FLAGS`, `end-untraced=SLOT`, and `slot=N`, which only changes the
/// current slot.
#[derive(Clone, Debug)]
pub struct Scenario {
    target: Target,
    builder: CaptureBuilder,
    symbols: Symbols,
    engines: u32,
}

/// Where the first shader is loaded. Each of the others follows a mebibyte later.
const BASE: u64 = 0x8000_0010_0000;

impl Scenario {
    pub fn new(target: &str) -> Self {
        let target = Target::from_name(target).expect("a target such as gfx1100");
        Self { target, builder: CaptureBuilder::new(target), symbols: Symbols::new(), engines: 0 }
    }

    /// A pipeline of one wave64 shader.
    pub fn shader(self, name: &str, stage: HwStage, source: &str) -> Self {
        let api_stage =
            [ApiStage::Ps, ApiStage::Vs, ApiStage::Vs, ApiStage::Hs, ApiStage::Cs][stage as usize];
        self.custom(name, source, |code| Shader::new(stage, &[api_stage], code))
    }

    /// A function in a code object of its own, as a ray-tracing stage is.
    pub fn function(self, name: &str, source: &str) -> Self {
        self.custom(name, source, |code| Shader::function(name, code))
    }

    /// For a shader with its own stages, wave size or registers.
    pub fn custom(self, name: &str, source: &str, shader: impl FnOnce(&[u8]) -> Shader) -> Self {
        let address = BASE + ((self.symbols.len() as u64) << 20);
        self.custom_at(name, address, source, shader)
    }

    pub fn custom_at(
        mut self,
        name: &str,
        address: u64,
        source: &str,
        shader: impl FnOnce(&[u8]) -> Shader,
    ) -> Self {
        let (code, hash) = (assemble(self.target, source), 0xabc000 + self.symbols.len() as u64);
        self.builder =
            self.builder.load(address, hash, &Elf::mesa(self.target).with(shader(&code)));
        self.symbols.insert(name.to_owned(), (address, hash));
        self
    }

    pub fn address(&self, name: &str) -> u64 {
        self.symbols[name].0
    }

    /// Adds the stream of one more shader engine.
    pub fn script(mut self, script: &str) -> Self {
        self.builder = self.builder.clone().stream(self.engines, &self.tokens(script));
        self.engines += 1;
        self
    }

    pub fn tokens(&self, script: &str) -> Vec<u8> {
        Script::run(self.target.generation(), &self.symbols, script)
    }

    pub fn builder(&self) -> CaptureBuilder {
        self.builder.clone()
    }

    /// A B00P file.
    pub fn bytes(&self) -> Vec<u8> {
        self.builder.b00p()
    }

    /// With the built-in rules.
    pub fn decode(&self) -> Decoded {
        Decoded::new(self.bytes(), &Rule::built_in())
    }
}

#[derive(Debug)]
pub struct Decoded {
    pub capture: Capture,
    pub program: Program,
    pub trace: Trace,
}

impl Decoded {
    pub fn new(file: Vec<u8>, rules: &[Rule]) -> Self {
        Self::with(file, &Options { rules: rules.into(), ..Options::default() })
    }

    pub fn with(file: Vec<u8>, options: &Options) -> Self {
        let capture = Capture::parse(file.into()).expect("a readable capture");
        let program = Program::from_capture(&capture);
        let trace = crate::decode_with(&capture, &program, options, &Progress::default());
        Self { capture, program, trace }
    }

    /// Each record's mnemonic, or `?` if it has no line.
    pub fn mnemonics(&self, wave: usize) -> Vec<&'static str> {
        let mnemonic = |line| {
            let (function, index) = self.program.resolve(line)?;
            self.program.listing(function).instructions()[index].mnemonic()
        };
        let lines = self.trace.records(&self.trace.waves[wave]).lines();
        lines.iter().map(|&line| mnemonic(line).unwrap_or("?")).collect()
    }

    /// Each record's time from the wave's start, and its mnemonic.
    pub fn path(&self, wave: usize) -> String {
        let times = self.trace.records(&self.trace.waves[wave]).offsets();
        let steps =
            times.iter().zip(self.mnemonics(wave)).map(|(time, name)| format!("{time} {name}"));
        steps.collect::<Vec<_>>().join("; ")
    }
}
