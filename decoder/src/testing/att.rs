//! The files of a modelled `rocprofv3 --att` run.

use super::Decoded;
use super::assembler::assemble;
use super::elf::{Elf, Shader};
use super::script::{Script, Symbols};
use crate::code::Program;
use crate::container::Capture;
use crate::{AttStream, Generation, Progress, Rule, Target};

/// Where the first code object is loaded. Each of the others follows a mebibyte later.
const BASE: u64 = 0x7943_6900_0000;
const OBJECT_SIZE: u64 = 1 << 16;
/// All SIMDs of compute unit 0 are traced.
const GFX9_HEADER: u64 = 0xf_8011;

/// Each kernel is a code object of its own, with ids from 1.
///
/// ```
/// # use rgp_decoder::testing::AttRun;
/// let decoded = AttRun::new("gfx950")
///     .kernel("fill", "v_nop; s_endpgm")
///     .stream(6, 0, "load fill; clock 500; launch fill; run queue valu")
///     .decode();
/// assert_eq!(decoded.mnemonics(0), ["v_nop", "s_endpgm"]);
/// ```
///
/// A stream's script is a [`Scenario`](super::Scenario)'s, with these statements too:
///
/// | Statement | Writes |
/// |---|---|
/// | `load KERNEL`, `unload KERNEL` | The marker of its code object |
/// | `clock TICKS` | A sample of the wall clock, in the generation's own way |
#[derive(Clone, Debug)]
pub struct AttRun {
    target: Target,
    symbols: Symbols,
    /// By id less one: the kernel's name, the load address and the ELF.
    objects: Vec<(String, u64, Vec<u8>)>,
    pub streams: Vec<AttStream>,
}

impl AttRun {
    pub fn new(target: &str) -> Self {
        let target = Target::from_name(target).expect("a target such as gfx950");
        Self { target, symbols: Symbols::new(), objects: Vec::new(), streams: Vec::new() }
    }

    pub fn kernel(self, name: &str, source: &str) -> Self {
        let base = BASE + ((self.objects.len() as u64) << 20);
        self.kernel_at(name, base, source)
    }

    /// `base` is the load address of its code object.
    pub fn kernel_at(mut self, name: &str, base: u64, source: &str) -> Self {
        let elf = Elf::hsa(self.target).with(Shader::kernel(name, &assemble(self.target, source)));
        self.symbols.insert(name.into(), (base + elf.entry(0), 0));
        self.objects.push((name.into(), base, elf.build()));
        self
    }

    pub fn stream(mut self, dispatch: u64, shader_engine: u32, script: &str) -> Self {
        let statements = script.split([';', '\n']).map(|statement| self.expand(statement.trim()));
        let opening = ["without markers".into(), writes(0xc342, &[0x434f_5200, 0x8_0201])];
        let script = opening.into_iter().chain(statements).collect::<Vec<_>>().join(";");
        let mut bytes = Script::run(self.target.generation(), &self.symbols, &script);
        if self.target.generation() == Generation::Gfx9 {
            bytes.splice(..0, GFX9_HEADER.to_le_bytes());
        }
        self.streams.push(AttStream { dispatch, shader_engine, bytes: bytes.into() });
        self
    }

    fn expand(&self, statement: &str) -> String {
        let object = |name| {
            let index = self.objects.iter().position(|it| it.0 == name).expect("a kernel's name");
            (index as u64 + 1, self.objects[index].1)
        };
        match statement.split_once(' ') {
            Some(("load", name)) => {
                let (id, base) = object(name);
                let fields = [0x204, base, 0x304, base >> 32, 0x104, OBJECT_SIZE, 0x404, 0];
                writes(0xc342, &[&fields[..], &[4, id << 2 | 2]].concat())
            }
            Some(("unload", name)) => writes(0xc342, &[4, object(name).0 << 2 | 1]),
            Some(("clock", ticks)) if self.target.generation() == Generation::Gfx9 => {
                let ticks: u64 = ticks.parse().expect("a number of ticks");
                writes(0xc343, &[5, ticks, ticks >> 32, ticks])
            }
            Some(("clock", ticks)) => format!("wall-clock {ticks}"),
            _ => statement.into(),
        }
    }

    pub fn code_object(&self, id: u64) -> Option<Vec<u8>> {
        Some(self.objects.get((id as usize).checked_sub(1)?)?.2.clone())
    }

    /// Each file's name and contents, as rocprofv3 writes them for the agent 7.
    pub fn files(&self, prefix: &str) -> Vec<(String, Vec<u8>)> {
        let streams = self.streams.iter().map(|AttStream { dispatch, shader_engine, bytes }| {
            (format!("{prefix}_7_shader_engine_{shader_engine}_{dispatch}.att"), bytes.to_vec())
        });
        let objects = self.objects.iter().zip(1..).map(|((.., elf), id)| {
            (format!("{prefix}_{}_code_object_id_{id}.out", self.target.name()), elf.clone())
        });
        streams.chain(objects).collect()
    }

    /// With only the code objects that are entered. `None` if there is nothing to show.
    pub fn try_decode(&self) -> Option<Decoded> {
        let elf = |id, is_entered| self.code_object(id).filter(|_| is_entered).map(Into::into);
        let capture = Capture::from_att(self.streams.clone(), Some(self.target), elf).ok()?;
        let program = Program::from_capture(&capture);
        let trace = crate::decode(&capture, &program, &Rule::built_in(), &Progress::default());
        Some(Decoded { capture, program, trace })
    }

    pub fn decode(&self) -> Decoded {
        self.try_decode().expect("a readable run")
    }
}

/// The statements that write the low half of each word to a register.
fn writes(register: u16, words: &[u64]) -> String {
    words.iter().map(|&word| format!("register {register} {};", word as u32)).collect()
}
