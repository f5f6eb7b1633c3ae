//! Finds the shaders in a program's standard error, in one pass.
//!
//! Mesa 22.3 prints the NIR of all stages of a pipeline first, and later versions print each before
//! its own ACO IR. So a NIR waits until an ACO IR names its stage.

use std::collections::HashMap;
use std::ops::Range;

use bytes::Bytes;
use rayon::prelude::*;

use super::shader::{DebugInfo, DumpedShader};
use super::{assembly, lines, text};
use crate::{ApiStage, HwStage, Problem, printable};

/// The longest name of a source file that is kept, in bytes.
const MAX_NAME: usize = 4096;

pub(super) fn shaders(text: &Bytes) -> (Vec<DumpedShader>, Vec<Problem>) {
    let mut scanner = Scanner { text: text.clone(), ..Scanner::default() };
    for line in text::line_ranges(text) {
        scanner.read(text, line);
    }
    scanner.finish()
}

#[derive(Default)]
struct Scanner {
    text: Bytes,
    section: Section,
    waiting_nir: HashMap<ApiStage, Nir>,
    waiting_aco: Option<Aco>,
    /// The last line that was not indented, which is the title of an ACO IR or of an assembly.
    title: Range<usize>,
    shaders: Vec<DumpedShader>,
    /// Shaders whose assembly stops in the middle.
    broken: usize,
    /// Sections came in an order that one thread cannot print.
    is_mixed: bool,
    is_from_terminal: bool,
}

#[derive(Default)]
enum Section {
    #[default]
    Other,
    Nir(ApiStage, Nir),
    Aco(Aco),
    Assembly(Assembly),
}

#[derive(Default)]
struct Nir {
    /// Empty until the end of a function has been seen.
    text: Range<usize>,
    name: Option<String>,
    has_body: bool,
}

struct Aco {
    text: Range<usize>,
    api_stages: Vec<ApiStage>,
    hw_stage: Option<HwStage>,
    debug_info: DebugInfo,
}

#[derive(Default)]
struct Assembly {
    text: Range<usize>,
    code: assembly::Code,
    /// It is a prolog or an epilog, which have no NIR.
    is_part: bool,
}

impl Scanner {
    fn read(&mut self, text: &[u8], place: Range<usize>) {
        let line = text::plain(&text[place.clone()]);
        let is_indented = line.first().is_none_or(u8::is_ascii_whitespace);
        if !is_indented && let Some(section) = self.heading(&line, &place) {
            self.is_from_terminal |= text::is_from_terminal(&text[place.clone()]);
            self.close();
            self.section = section;
            return;
        }
        match &mut self.section {
            Section::Nir(_, nir) if !is_indented => nir.read(&line, place.end),
            Section::Aco(aco) => aco.read(&line, place.end),
            Section::Assembly(assembly) => {
                let is_code = assembly.code.read(&line);
                if is_code {
                    assembly.text.end = place.end;
                    self.is_from_terminal |= text::is_from_terminal(&text[place.clone()]);
                }
            }
            _ => {}
        }
        if !is_indented {
            self.title = place;
        }
    }

    /// The section that a line starts. It may follow an unfinished line of the program's.
    fn heading(&self, line: &[u8], place: &Range<usize>) -> Option<Section> {
        const NIR: &str = "shader: MESA_SHADER_";
        let line = str::from_utf8(line).ok().filter(|line| line.contains(':'))?;
        let title = || String::from_utf8_lossy(&self.text[self.title.clone()]);
        if let Some((_, stage)) = line.split_once(NIR) {
            let nir = Nir { text: place.start..place.start, ..Nir::default() };
            Some(Section::Nir(nir_stage(stage), nir))
        } else if let Some((_, stages)) = line.split_once("ACO shader stage: ") {
            let has_title = self.title.end == place.start && title().contains("After ");
            Some(Section::Aco(Aco::new(
                if has_title { self.title.start } else { place.start }..place.end,
                stages,
            )))
        } else if line.ends_with("disasm:") || line.ends_with(": Assembly") {
            let is_part = self.title.end == place.start
                && ["prolog", "epilog"].iter().any(|part| title().contains(part));
            let text = place.end..place.end;
            Some(Section::Assembly(Assembly { text, is_part, ..Assembly::default() }))
        } else {
            None
        }
    }

    fn close(&mut self) {
        match std::mem::take(&mut self.section) {
            Section::Other => {}
            Section::Nir(_, nir) if nir.text.is_empty() => self.is_mixed = true,
            Section::Nir(stage, nir) => {
                self.is_mixed |= self.waiting_nir.insert(stage, nir).is_some()
            }
            Section::Aco(aco) => self.is_mixed |= self.waiting_aco.replace(aco).is_some(),
            Section::Assembly(assembly) => self.add(assembly),
        }
    }

    fn add(&mut self, assembly: Assembly) {
        let mut shader =
            DumpedShader { assembly: self.text.slice(assembly.text), ..DumpedShader::default() };
        if let Some(aco) = self.waiting_aco.take() {
            (shader.aco_ir, shader.debug_info) = (self.text.slice(aco.text), aco.debug_info);
            if !assembly.is_part {
                (shader.api_stages, shader.hw_stage) = (aco.api_stages, aco.hw_stage);
            }
        } else if !assembly.is_part {
            // With LLVM as its compiler, RADV prints no ACO IR.
            let last = self.waiting_nir.iter().max_by_key(|(_, nir)| nir.text.start);
            shader.api_stages.extend(last.map(|(&stage, _)| stage));
        }
        for nir in shader.api_stages.iter().filter_map(|stage| self.waiting_nir.remove(stage)) {
            shader.nir.push(self.text.slice(nir.text));
            shader.source_names.extend(nir.name);
        }
        shader.source_names.dedup();
        match assembly.code.finish() {
            Some((code, data)) => {
                (shader.code, shader.constant_data) = (code.into(), data.into());
                self.shaders.push(shader);
            }
            None => self.broken += 1,
        }
    }

    fn finish(mut self) -> (Vec<DumpedShader>, Vec<Problem>) {
        let (was_mixed, broken) = (self.is_mixed, self.broken);
        let is_in_ir = matches!(self.section, Section::Nir(..) | Section::Aco(_));
        self.close();
        let mut problems = Vec::new();
        if self.broken > broken || is_in_ir {
            problems.push(Problem::new(
                "it is cut short, so its last shader is left out; copy it again once the program \
                 has ended",
            ));
        }
        if broken > 0 {
            problems.push(Problem::new(format!(
                "other output breaks up the assembly of {broken} of its shaders, which are left \
                 out; let only one process write to the file, and none of its standard output"
            )));
        }
        if self.is_from_terminal {
            problems.push(Problem::new(
                "it has carriage returns or colour codes, which are skipped, but a terminal may also \
                 have wrapped its lines; save it with `2> FILE`",
            ));
        }
        if was_mixed {
            // A NIR may have gone to another thread's shader. Only lines prove that it has not.
            let named = self.shaders.par_iter_mut().filter(|it| !it.source_names.is_empty());
            named.filter(|it| lines::of(it).is_empty()).for_each(|it| it.source_names.clear());
        }
        (self.shaders, problems)
    }
}

impl Nir {
    fn read(&mut self, line: &[u8], end: usize) {
        if line == b"}" && self.has_body {
            self.text.end = end;
        } else if line.starts_with(b"impl ") {
            self.has_body = true;
        } else if let Some(name) = line.strip_prefix(b"name: ").filter(|_| !self.has_body) {
            self.name.get_or_insert_with(|| printable(&name[..name.len().min(MAX_NAME)]));
        }
    }
}

impl Aco {
    /// `stages` is `SW (VS+GS), HW (NEXT_GEN_GEOMETRY_SHADER)`, or in Mesa 22.3 `vertex_geometry_ngg`.
    fn new(text: Range<usize>, stages: &str) -> Self {
        use ApiStage::*;
        const API: [(ApiStage, &str, &str); 9] = [
            (Vs, "VS", "vertex_"),
            (Hs, "TCS", "tess_control_"),
            (Ds, "TES", "tess_eval_"),
            (Gs, "GS", "geometry_"),
            (Task, "TS", "task_"),
            (Mesh, "MS", "mesh_"),
            (Ps, "FS", "fragment_"),
            (Cs, "CS", "compute_"),
            (Rt, "RT", "raytracing_"),
        ];
        const HARDWARE: [(HwStage, &[&str]); 5] = [
            (HwStage::Vs, &["(VERTEX_SHADER)", "_vs"]),
            (HwStage::Hs, &["(HULL_SHADER)", "_hs"]),
            (HwStage::Gs, &["GEOMETRY_SHADER)", "_gs", "_ngg"]),
            (HwStage::Ps, &["(PIXEL_SHADER)", "_fs"]),
            (HwStage::Cs, &["(COMPUTE_SHADER)", "_cs"]),
        ];
        let listed = stages.strip_prefix("SW (").and_then(|rest| rest.split(')').next());
        let is_named = |&(_, new, old): &(_, &str, &str)| match listed {
            Some(list) => list.split('+').any(|name| name == new),
            None => stages.contains(old),
        };
        let hardware = HARDWARE.iter().find(|it| it.1.iter().any(|name| stages.ends_with(name)));
        Self {
            text,
            api_stages: API.into_iter().filter(is_named).map(|it| it.0).collect(),
            hw_stage: hardware.map(|it| it.0),
            debug_info: if listed.is_some() { DebugInfo::Off } else { DebugInfo::OldMesa },
        }
    }

    fn read(&mut self, line: &[u8], end: usize) {
        if !line.first().is_some_and(u8::is_ascii_whitespace) {
            return;
        }
        self.text.end = end;
        if self.debug_info < DebugInfo::Lines
            && let Some(comment) = line.trim_ascii_start().strip_prefix(b"// ")
        {
            self.debug_info = self.debug_info.max(match comment {
                [b':', ..] => DebugInfo::OldMesa,
                [b'0', b'x', ..] if !comment.ends_with(b":0:0") => DebugInfo::Lines,
                _ => DebugInfo::NoLines,
            });
        }
    }
}

fn nir_stage(name: &str) -> ApiStage {
    match name {
        "VERTEX" => ApiStage::Vs,
        "TESS_CTRL" => ApiStage::Hs,
        "TESS_EVAL" => ApiStage::Ds,
        "GEOMETRY" => ApiStage::Gs,
        "TASK" => ApiStage::Task,
        "MESH" => ApiStage::Mesh,
        "FRAGMENT" => ApiStage::Ps,
        "COMPUTE" | "KERNEL" => ApiStage::Cs,
        _ => ApiStage::Rt,
    }
}
