//! `flame`: frame time by pass, shader, loop and line, as folded stacks or as a flame graph.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};
use std::mem::{Discriminant, discriminant};

use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap};
use inferno::flamegraph::{self, Options, TextTruncateDirection};
use rgp_decoder::code::FunctionId;

use super::frame;
use crate::analysis::bound::Profile;
use crate::analysis::code::category::Category;
use crate::analysis::frame::passes::{Pass, Scope};
use crate::analysis::lines::flow;
use crate::analysis::lines::frame_time::LineTime;
use crate::analysis::waves::shaders::ShaderKey;
use crate::session::Session;

const LEGEND: &str = "Passes are violet, shaders green and loops yellow. Lines: vector ALU orange, \
                      memory and waits blue, others pink.";

/// What a box of the graph stands for.
#[derive(Clone, Copy)]
enum Kind {
    Pass,
    Function,
    Loop,
    Line(Category),
    /// Idle time, or time that the trace does not divide further.
    Rest,
}

impl Kind {
    /// Neighbours take turns in being darker. An outline would hide the narrow ones.
    fn color(self, is_dark: bool) -> Color {
        use Category::*;
        let color: [u8; 3] = match self {
            Self::Pass => [196, 180, 232],
            Self::Function => [150, 210, 160],
            Self::Loop => [245, 222, 120],
            Self::Line(Valu) => [250, 165, 95],
            Self::Line(Vmem | Smem | Lds | Bvh | Wait) => [130, 185, 240],
            Self::Line(Salu | Export | Branch | Message | Other) => [240, 170, 190],
            Self::Rest => [205, 205, 205],
        };
        let [r, g, b] = color.map(|part| if is_dark { part - part / 8 } else { part });
        Color { r, g, b }
    }
}

/// The part of the session's frame or pass to show.
pub struct Selection {
    /// Shaders and called functions. `None` is all of them.
    pub shaders: Option<BTreeSet<ShaderKey>>,
    pub event: Option<u32>,
}

/// Stacks in the order of the frame, and within a shader in that of its code.
pub struct Flame<'a> {
    session: &'a Session,
    selection: Selection,
    /// Each is the names from the root up, and then whole cycles.
    folded: Vec<String>,
    colors: PaletteMap,
    /// The sum of all stacks, before they were rounded.
    cycles: f64,
    /// For each kind of box, whether the last new name was dark.
    shades: HashMap<Discriminant<Kind>, bool>,
}

impl<'a> Flame<'a> {
    pub fn new(session: &'a Session, selection: Selection) -> Self {
        let (folded, colors, cycles, shades) = Default::default();
        let mut flame = Self { session, selection, folded, colors, cycles, shades };
        let parts = flame.parts();
        let scope = |pass| flame.selection.event.map_or(Scope::Pass(pass), Scope::Event);
        let scopes: Vec<_> = parts.iter().map(|&(pass, key)| (key, scope(pass))).collect();
        for (&(pass, key), profile) in
            parts.iter().zip(session.profiles(&scopes, |_, profile| profile))
        {
            let pass = flame.name(Kind::Pass, &pass.name);
            flame.add_shader(&pass, key, &profile);
        }
        if flame.selection.event.is_none() && session.pass().is_none() {
            flame.add_time_of_no_pass();
        }
        flame
    }

    pub fn is_empty(&self) -> bool {
        self.folded.is_empty()
    }

    /// Each pass, with each shader that has frame time there.
    fn parts(&self) -> Vec<(&'a Pass, ShaderKey)> {
        let (session, only) = (self.session, Scope::from(self.selection.event));
        let passes = session.pass().map_or(&session.passes().all[..], std::slice::from_ref);
        let mut parts = Vec::new();
        for pass in passes {
            let events = pass.events.iter().map(|&event| Some(event)).filter(|&it| only.holds(it));
            let launched = events.flat_map(|event| session.frame_time().of_event(event));
            let mut seen = BTreeSet::new();
            let launched = launched.filter(|it| it.cycles > 0.0 && seen.insert(it.shader));
            parts.extend(launched.map(|it| (pass, it.shader)));
        }
        // Any shader may call a chosen function.
        let has_functions =
            self.selection.shaders.iter().flatten().any(|&key| session.is_called(key));
        parts.retain(|&(_, key)| has_functions || self.is_chosen(key));
        parts
    }

    fn is_chosen(&self, key: ShaderKey) -> bool {
        self.selection.shaders.as_ref().is_none_or(|chosen| chosen.contains(&key))
    }

    fn add_shader(&mut self, pass: &str, key: ShaderKey, profile: &Profile) {
        let stack = format!("{pass};{}", self.name(Kind::Function, &self.title(key)));
        for (function, lines) in profile.times.functions() {
            let own = ShaderKey::Code(function);
            if own == key && self.is_chosen(key) {
                self.add_lines(&stack, function, lines);
            } else if self.is_chosen(key) || self.is_chosen(own) {
                let callee = self.name(Kind::Function, &self.title(own));
                self.add_lines(&format!("{stack};{callee}"), function, lines);
            }
        }
        if self.is_chosen(key) {
            let why = if profile.waves.is_empty() {
                "no usable traced wave"
            } else {
                "records with no line"
            };
            self.add_rest(&stack, why, profile.times.unplaced.cycles());
        }
    }

    fn add_lines(&mut self, stack: &str, function: FunctionId, lines: &[LineTime]) {
        let listing = self.session.program.listing(function);
        let loops = flow::loops(listing);
        let timed = lines.iter().enumerate().filter(|(_, line)| line.cycles() > 0.0);
        let mut placed: Vec<_> = timed
            .map(|(index, line)| {
                let mut around: Vec<_> =
                    loops.iter().filter(|it| it.holds(listing.block_of(index))).collect();
                around.sort_by_key(|it| it.depth);
                (
                    around.iter().map(|it| (it.lines.start, it.header)).collect::<Vec<_>>(),
                    index,
                    line,
                )
            })
            .collect();
        // Other code can lie between a loop's blocks, but its lines must stay together.
        placed.sort_by_cached_key(|(around, index, _)| {
            [&around[..], &[(*index, usize::MAX)]].concat()
        });
        for (around, index, line) in placed {
            let mut stack = stack.to_owned();
            for (_, header) in around {
                stack += ";";
                stack += &self.name(Kind::Loop, &format!("loop {}", listing.block_label(header)));
            }
            let mut text = String::new();
            listing.write_text(index, &mut text);
            let kind = Kind::Line(Category::of_class(listing.instructions()[index].class()));
            // Readers of folded stacks take a last word that is a number for a second count.
            let name = self.name(kind, &format!("{text} @{}", listing.address(index)));
            self.add(format!("{stack};{name}"), line.cycles());
        }
    }

    fn add_time_of_no_pass(&mut self) {
        let session = self.session;
        if self.is_chosen(ShaderKey::UNATTRIBUTED) {
            let stack = self.name(Kind::Rest, "[no known event]");
            self.add(stack, session.frame_time().event_cycles(None));
        }
        if self.selection.shaders.is_none() {
            let idle = self.name(Kind::Rest, "[idle]");
            for gap in session.gaps() {
                self.add_rest(
                    &idle,
                    &gap.describe(&session.trace, session.passes()),
                    gap.cycles as f64,
                );
            }
        }
    }

    fn add_rest(&mut self, stack: &str, why: &str, cycles: f64) {
        let name = self.name(Kind::Rest, &format!("[{why}]"));
        self.add(format!("{stack};{name}"), cycles);
    }

    /// Rounds the running sum and not each stack, so that the stacks add up to the whole.
    fn add(&mut self, stack: String, cycles: f64) {
        let before = self.cycles.round() as u64;
        self.cycles += cycles;
        if let whole @ 1.. = self.cycles.round() as u64 - before {
            self.folded.push(format!("{stack} {whole}"));
        }
    }

    /// Such as `Lighting PS 3fa9c2d1`. A narrow box shows only its start.
    fn title(&self, key: ShaderKey) -> String {
        let label = self.session.shader(key).and_then(|row| row.label.as_deref());
        let (stage, id) = (key.stage(&self.session.program), self.session.shader_id(key));
        format!("{} {stage} {id}", label.unwrap_or_default())
    }

    /// Makes `text` one name of a stack, and gives it its colour.
    fn name(&mut self, kind: Kind, text: &str) -> String {
        let name = match xml_text(text.trim()).replace(';', ":") {
            name if name.is_empty() => "\"\"".into(),
            // A line that starts so is a comment.
            name if name.starts_with('#') => format!("\"{name}\""),
            name => name,
        };
        if self.colors.get(&name).is_none() {
            let is_dark = self.shades.entry(discriminant(&kind)).or_insert(true);
            *is_dark = !*is_dark;
            self.colors.insert(&name, kind.color(*is_dark));
        }
        name
    }

    pub fn write_folded(&self, out: &mut dyn Write) -> io::Result<()> {
        self.folded.iter().try_for_each(|line| writeln!(out, "{line}"))
    }

    /// There must be a stack.
    pub fn write_svg(mut self, out: &mut dyn Write) -> io::Result<()> {
        let session = self.session;
        let share = frame::percent(session, Some(self.cycles));
        let modelled = if session.modelled { " (modelled)" } else { "" };
        let mut options = Options::default();
        options.title = xml_text(&format!(
            "{}{modelled}: {}, {}% of the frame",
            session.name,
            frame::time(session, self.cycles),
            share.text()
        ));
        options.subtitle = Some(LEGEND.into());
        (options.count_name, options.name_type) = ("cycles".into(), "Frame time:".into());
        options.bgcolors = Some(BackgroundColor::Flat(Color { r: 255, g: 255, b: 255 }));
        options.text_truncate_direction = TextTruncateDirection::Right;
        options.frame_height = 24;
        // A chart is not sorted by name, and is drawn from its last stack to its first.
        options.flame_chart = true;
        // This is the box of the whole.
        self.colors.insert("", Kind::Rest.color(false));
        options.palette_map = Some(&mut self.colors);
        flamegraph::from_lines(&mut options, self.folded.iter().rev().map(String::as_str), out)
    }
}

/// Without control codes and the two other characters that XML cannot hold even if escaped.
fn xml_text(text: &str) -> String {
    rgp_decoder::printable(text.as_bytes()).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
