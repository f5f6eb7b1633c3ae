//! `cfg`: a function's control-flow graph in Graphviz's DOT language, with counts and heat.

use std::fmt::Write as _;
use std::io::{self, Write};

use rgp_decoder::code::{Block, FunctionId, Line, Listing};
use rgp_decoder::isa::Flow;

use super::disasm;
use crate::analysis::frame::passes::Scope;
use crate::analysis::lines::flow::Paths;
use crate::analysis::lines::{Figures, Metric};
use crate::session::Session;

/// A longer block shows only its ends and its hottest lines, since Graphviz refuses huge nodes.
const MAX_LINES: usize = 200;
/// Characters of a title. Kernel names run to thousands.
const MAX_TITLE: usize = 200;

/// What the chosen waves did in one function.
struct Timing {
    figures: Figures,
    paths: Paths,
}

struct Graph<'a> {
    session: &'a Session,
    function: FunctionId,
    listing: &'a Listing,
    metric: Metric,
    timing: Option<Timing>,
}

/// `waves` may be empty, and then the graph has no figures. `brief` leaves the instructions out.
pub fn write(
    session: &Session,
    function: FunctionId,
    (waves, scope): (&[u32], Scope),
    metric: Metric,
    brief: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (program, trace) = (&session.program, &session.trace);
    let figures = session.figures(waves, &[metric], scope);
    let timing =
        (figures.waves > 0).then(|| Timing { figures, paths: Paths::new(program, trace, waves) });
    Graph { session, function, listing: program.listing(function), metric, timing }
        .write(brief, out)
}

impl Graph<'_> {
    fn write(&self, brief: bool, out: &mut dyn Write) -> io::Result<()> {
        let title: String =
            disasm::title(self.session, self.function).chars().take(MAX_TITLE).collect();
        let legend = self.timing.as_ref().map_or("no timing".into(), |timing| {
            let (waves, metric) = (timing.figures.waves, self.metric.name());
            let mut legend = format!("waves: {waves}; shares are of their {metric}");
            if !self.session.program.function(self.function).is_shader() {
                let share = timing.figures.function_share(self.function, self.metric);
                legend += &format!(", of which this function has {:.1}%", 100.0 * share);
            }
            legend
        });
        writeln!(out, "digraph \"{}\" {{", self.session.program.function(self.function).name)?;
        writeln!(
            out,
            "  graph [label={}, labelloc=t, fontname=monospace];",
            label([title, legend])
        )?;
        writeln!(
            out,
            "  node [shape=box, style=filled, fillcolor=white, fontname=monospace, fontsize=10];"
        )?;
        writeln!(out, "  edge [fontname=monospace, fontsize=10];")?;

        let blocks = self.listing.blocks();
        let totals: Vec<f64> =
            blocks.iter().map(|b| b.range.clone().map(|i| self.total(i)).sum()).collect();
        let hottest = totals.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        for (number, (block, &total)) in blocks.iter().zip(&totals).enumerate() {
            let name = self.listing.block_label(number);
            let mut lines = vec![format!("{name}  {}", self.listing.address(block.range.start))];
            let mut style = String::new();
            if let Some(Timing { figures, paths }) = &self.timing {
                let runs = paths.entries(self.function, number);
                let share = 100.0 * figures.share_of(total, self.metric);
                lines.push(format!("runs: {runs}  cycles: {total:.0}  share: {share:.1}%"));
                style = match runs {
                    0 => ", color=gray50, fontcolor=gray50".into(),
                    // Hue, saturation and value: from white to an orange under which text stays legible.
                    _ => {
                        format!(", fillcolor=\"0.04 {:.3} 1\"", 0.7 * total / hottest)
                    }
                };
            }
            if !brief {
                lines.push(String::new());
                lines.extend(self.instructions(block));
            }
            writeln!(out, "  {name} [label={}{style}];", label(lines))?;
        }
        for (number, block) in blocks.iter().enumerate() {
            for (position, &next) in block.successors.iter().enumerate() {
                let [from, to] = [number, next].map(|block| self.listing.block_label(block));
                writeln!(out, "  {from} -> {to}{};", self.edge(number, position))?;
            }
        }
        writeln!(out, "}}")
    }

    fn line(&self, index: usize) -> Line {
        self.session.program.line(self.function, index)
    }

    fn total(&self, index: usize) -> f64 {
        self.timing
            .as_ref()
            .map_or(0.0, |timing| timing.figures.total(self.line(index), self.metric))
    }

    fn instructions(&self, block: &Block) -> Vec<String> {
        let mut shown: Vec<_> = block.range.clone().collect();
        let from_end = |index: usize| (index - block.range.start).min(block.range.end - 1 - index);
        shown.sort_by(|&a, &b| {
            let ends_first = (from_end(a) > 0).cmp(&(from_end(b) > 0));
            ends_first
                .then(self.total(b).total_cmp(&self.total(a)))
                .then(from_end(a).cmp(&from_end(b)))
        });
        shown.truncate(MAX_LINES);
        shown.sort_unstable();
        let (mut lines, mut next) = (Vec::new(), block.range.start);
        for index in shown {
            lines.extend((index > next).then(|| format!("... {} left out", index - next)));
            next = index + 1;
            let mut text = String::new();
            if let Some(Timing { figures, .. }) = &self.timing {
                let measured = figures.line(self.line(index)).map(|line| &line.measured);
                let share = measured.and_then(|measured| figures.share(measured, self.metric));
                let share = share.map(|share| format!("{:.1}%", 100.0 * share));
                _ = write!(text, "{:>6} ", share.unwrap_or_default());
            }
            self.listing.write_text(index, &mut text);
            lines.push(text);
        }
        lines
    }

    /// The attributes of a block's first or second way out.
    fn edge(&self, number: usize, position: usize) -> String {
        let block = &self.listing.blocks()[number];
        let last = block.range.end - 1;
        let is_choice = block.successors.len() == 2;
        let way = if is_choice { ["(not taken)", "(taken)"][position] } else { "" };
        let Some(Timing { figures, paths }) = &self.timing else {
            return if is_choice { format!(" [label=\" {way}\"]") } else { String::new() };
        };
        let runs = paths.entries(self.function, number);
        let taken = figures.line(self.line(last)).map_or(0, |line| line.taken);
        // A branch can lead to the next block, or out of the listing, and then has one edge.
        let next = block.successors[position];
        let is_target = self.listing.branch_target(last).map(|index| self.listing.block_of(index))
            == Some(next);
        let count = match (next == number + 1, is_target) {
            _ if self.listing.instructions()[last].flow() == Flow::Jump => runs,
            (true, true) => runs,
            (false, _) => taken,
            (true, false) => runs.saturating_sub(taken),
        };
        let style = match count {
            0 => "style=dashed, color=gray50".into(),
            _ => format!("penwidth={:.2}", 1.0 + (count as f64 / f64::from(figures.waves)).ln_1p()),
        };
        format!(" [label=\"{}\", {style}]", format!(" {count} {way}").trim_end())
    }
}

/// Lines that are flush left, as a quoted string. Graphviz expands escapes and HTML entities even
/// there. The lines are joined with `+`, since older versions read at most 16 KiB at once.
fn label(lines: impl IntoIterator<Item = String>) -> String {
    let quoted = lines.into_iter().map(|line| {
        let text = line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        // XML forbids these two, so they would spoil an SVG.
        format!("\"{}\\l\"", text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
    });
    quoted.collect::<Vec<_>>().join("\n    + ")
}
