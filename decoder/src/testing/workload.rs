//! Made-up shaders with loops and branches, and the tokens of waves that run them.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use super::Scenario;
use super::assembler::assemble;
use crate::{HwStage, Target};

/// The instructions of a made-up shader, each with its token in a script and how common it is.
pub const OPCODES: [(&str, &str, u32); 20] = [
    ("v_mov_b32", "valu", 6),
    ("v_add_f32", "valu", 6),
    ("v_mul_f32", "valu", 6),
    ("v_sub_f32", "valu", 2),
    ("v_and_b32", "valu", 2),
    ("v_cvt_f32_i32", "valu", 2),
    ("v_rcp_f32", "kind=11", 2),
    ("v_mul_lo_u32", "kind=14", 1),
    ("s_mov_b32", "salu", 3),
    ("s_and_b32", "salu", 2),
    ("s_lshl_b32", "salu", 1),
    ("s_load_b32", "smem", 2),
    ("buffer_load_b32", "vmem", 3),
    ("buffer_store_b32", "kind=49", 1),
    ("ds_load_b32", "lds", 2),
    ("s_waitcnt", "imm", 4),
    ("s_clause", "imm", 1),
    ("s_nop", "imm", 1),
    ("s_sendmsg", "message", 1),
    ("exp", "export", 1),
];

/// Gives a number below its argument.
pub type Roll<'a> = &'a mut dyn FnMut(u32) -> u32;

#[derive(Clone)]
enum Statement {
    /// Index into [`OPCODES`].
    Instruction(usize),
    /// `s_delay_alu`, on the GPUs that have it.
    Delay,
    /// A forward branch over its body.
    If(Vec<Statement>),
    Loop(Vec<Statement>),
}

/// A modelled frame of pixel shaders, one for each draw.
pub struct Workload {
    target: Target,
    shaders: Vec<Vec<Statement>>,
    script: String,
}

impl Workload {
    /// For gfx10 or later. Each shader gets this many blocks and waves.
    pub fn new(target: &str, [shaders, blocks, waves]: [u32; 3], roll: Roll) -> Self {
        let target = Target::from_name(target).expect("a target such as gfx1100");
        let has_delays = target.generation() >= crate::Generation::Gfx11;
        let shader =
            |roll: Roll| (0..blocks).flat_map(|_| block(2, has_delays, roll)).collect::<Vec<_>>();
        let shaders: Vec<_> = (0..shaders).map(|_| shader(roll)).collect();
        let mut script: String =
            (0..shaders.len()).map(|index| format!("draw ps=s{index};")).collect();
        for shader in &shaders {
            for _ in 0..waves {
                script += "start ps;";
                run(shader, roll, &mut script);
                script += "end;";
            }
            script += "pass ps;";
        }
        Self { target, shaders, script }
    }

    /// Leaves tokens out, as the script statement `without` does.
    pub fn without(&mut self, tokens: &str) {
        self.script.insert_str(0, &format!("without {tokens};"));
    }

    /// Draws everything again from copies of the shaders, so that each has a rival in flight.
    pub fn repeat_shaders(&mut self) {
        let count = self.shaders.len();
        let waves = self.script.find("start").map_or("", |first| &self.script[first..]);
        let draws: String = (count..2 * count).map(|index| format!("draw ps=s{index};")).collect();
        self.script += &(draws + waves);
        self.shaders.extend_from_within(..);
    }

    /// Puts the instructions of each shader in another order, and leaves the tokens as they were.
    pub fn shuffle_code(&mut self, roll: Roll) {
        for shader in &mut self.shaders {
            let mut all = Vec::new();
            instructions(shader, &mut all);
            for last in (1..all.len()).rev() {
                let (rest, tail) = all.split_at_mut(last);
                if let Some(other) = rest.get_mut(roll(last as u32 + 1) as usize) {
                    std::mem::swap(*other, tail[0]);
                }
            }
        }
    }

    /// Records other shaders in the place of the ones that ran.
    pub fn replace_code(&mut self, other: Self) {
        self.shaders = other.shaders;
    }

    pub fn scenario(&self) -> Scenario {
        let add = |scenario: Scenario, (index, shader): (usize, &Vec<Statement>)| {
            let source = self.source(shader, &mut 0) + &words(self.target, "s_endpgm");
            scenario.shader(&format!("s{index}"), HwStage::Ps, &source)
        };
        let empty = Scenario::new(self.target.name());
        self.shaders.iter().enumerate().fold(empty, add).script(&self.script)
    }

    fn source(&self, statements: &[Statement], labels: &mut u32) -> String {
        let text = |statement: &Statement| {
            *labels += 1;
            let label = format!("l{labels}");
            match statement {
                Statement::Instruction(index) => words(self.target, OPCODES[*index].0),
                Statement::Delay => words(self.target, "s_delay_alu"),
                Statement::If(body) => {
                    format!("s_cbranch_execz {label}; {} {label}: ", self.source(body, labels))
                }
                Statement::Loop(body) => {
                    format!("{label}: {} s_cbranch_scc1 {label};", self.source(body, labels))
                }
            }
        };
        statements.iter().map(text).collect()
    }
}

/// A statement as raw words. The assembler searches its tables for each, which would take most of the time.
fn words(target: Target, statement: &'static str) -> String {
    static KNOWN: LazyLock<Mutex<HashMap<(Target, &str), String>>> =
        LazyLock::new(Default::default);
    let spell = || {
        let bytes = assemble(target, statement);
        bytes
            .as_chunks()
            .0
            .iter()
            .map(|word| format!(".long {:#x};", u32::from_le_bytes(*word)))
            .collect()
    };
    KNOWN
        .lock()
        .expect("nothing panics with it")
        .entry((target, statement))
        .or_insert_with(spell)
        .clone()
}

/// Some instructions, and then perhaps a branch over more of them or a loop.
fn block(depth: u32, has_delays: bool, roll: Roll) -> Vec<Statement> {
    let mut statements = Vec::new();
    for _ in 0..2 + roll(14) {
        let mut left = roll(OPCODES.iter().map(|it| it.2).sum());
        let is_chosen = |it: &(_, _, u32)| left.checked_sub(it.2).map(|rest| left = rest).is_none();
        statements.extend((has_delays && roll(6) == 5).then_some(Statement::Delay));
        statements.extend(OPCODES.iter().position(is_chosen).map(Statement::Instruction));
    }
    match if depth > 0 { roll(4) } else { 0 } {
        0 | 1 => {}
        2 => statements.push(Statement::If(block(depth - 1, has_delays, roll))),
        _ => statements.push(Statement::Loop(block(depth - 1, has_delays, roll))),
    }
    statements
}

fn run(statements: &[Statement], roll: Roll, script: &mut String) {
    for statement in statements {
        match statement {
            Statement::Instruction(index) => *script += &format!("{};", OPCODES[*index].1),
            Statement::Delay => {}
            Statement::If(_) if roll(3) == 2 => *script += "taken;",
            Statement::If(body) => {
                *script += "not-taken;";
                run(body, roll, script);
            }
            Statement::Loop(body) => {
                for trips_left in (0..=roll(3)).rev() {
                    run(body, roll, script);
                    *script += if trips_left > 0 { "taken;" } else { "not-taken;" };
                }
            }
        }
    }
}

fn instructions<'a>(statements: &'a mut [Statement], all: &mut Vec<&'a mut usize>) {
    for statement in statements {
        match statement {
            Statement::Instruction(index) => all.push(index),
            Statement::Delay => {}
            Statement::If(body) | Statement::Loop(body) => instructions(body, all),
        }
    }
}
