//! The panel that `i` opens: what bounds the shader, all about the cursor's line, and the shader's resources.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use rgp_decoder::code::FunctionId;
use rgp_decoder::trace::{Confidence, Status};

use super::scene::Scene;
use super::{columns, verdict};
use crate::analysis::code::limits::{Limiter, Limits};
use crate::analysis::code::resources;
use crate::analysis::lines::{LineFigures, Metric, Statistic};
use crate::analysis::waves::shaders::ShaderKey;
use crate::tui::naming::instruction_at;
use crate::tui::{pane, text};

const COLUMN_CELLS: u16 = 38;
const NAME_CELLS: usize = 10;
const FIGURE_CELLS: usize = 7;
/// Causes with a smaller share are not listed.
const LEAST_CAUSE: f64 = 0.005;
const MAX_FUNCTIONS: usize = 30;

#[derive(Clone, Copy, Default)]
pub struct Details {
    pub scroll: pane::Scroll,
}

impl Details {
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, scene: &Scene, focused: bool) {
        let inner = pane::frame(area, buffer, &scene.cx.theme, "Details", focused);
        let count = usize::from(inner.width / COLUMN_CELLS).clamp(1, 3);
        let mut widths = vec![Constraint::Fill(1); count];
        widths[1 % count] = Constraint::Min(COLUMN_CELLS - 1);
        let layout = Layout::horizontal(widths).spacing(2);
        let areas = inner.inner(Margin::new(1, 0)).layout_vec(&layout);
        let page = |area: &Rect| Page { scene, cells: area.width.into(), lines: Vec::new() };
        let mut pages: Vec<_> = areas.iter().map(page).collect();
        pages[0].verdict();
        pages[1 % count].line();
        pages[0].causes();
        pages[2 % count].resources();
        pages[0].functions();
        pages[1 % count].mix();
        pages[2 % count].identifiers();
        if self.scroll.draw(inner, buffer, pages.into_iter().map(|page| page.lines).zip(areas)) {
            pane::footnote(
                area,
                buffer,
                &scene.cx.theme,
                if focused { "j for more" } else { "i for more" },
            );
        }
    }
}

/// One column of the panel.
struct Page<'a> {
    scene: &'a Scene<'a>,
    cells: usize,
    lines: Vec<Line<'static>>,
}

impl Page<'_> {
    fn heading(&mut self, heading: &str) {
        if !self.lines.is_empty() {
            self.lines.push(Line::default());
        }
        self.sentence(heading, self.scene.cx.theme.strong);
    }

    fn sentence(&mut self, sentence: &str, style: Style) {
        self.lines.extend(
            text::wrap(sentence, self.cells).into_iter().map(|part| Line::styled(part, style)),
        );
    }

    /// `None` is shown as unknown.
    fn fact(&mut self, mut name: &str, value: impl Into<Option<String>>) {
        let (value, dim) = (value.into(), self.scene.cx.theme.dim);
        let style = if value.is_some() { Style::new() } else { dim.italic() };
        for part in
            text::wrap(value.as_deref().unwrap_or("unknown"), self.cells.saturating_sub(NAME_CELLS))
        {
            let name = Span::styled(text::left(std::mem::take(&mut name), NAME_CELLS), dim);
            self.lines.push(Line::from(vec![name, Span::styled(part, style)]));
        }
    }

    /// A name, a figure, a share and its bar.
    fn gauge(&mut self, name: &str, figure: &str, share: f64, style: Style) {
        let named = NAME_CELLS + FIGURE_CELLS - text::width(figure).min(FIGURE_CELLS);
        let figures = format!("{figure} {} ", text::right(&text::percent(share), 6));
        let bar = text::bar(share, self.cells.saturating_sub(named + text::width(&figures)));
        let name = Span::styled(text::left(name, named), self.scene.cx.theme.dim);
        self.lines.push(Line::from(vec![name, figures.into(), Span::styled(bar, style)]));
    }

    fn verdict(&mut self) {
        let (scene, theme) = (self.scene, &self.scene.cx.theme);
        if let Some(verdict) = &scene.results.verdict {
            self.sentence(&verdict.to_string(), theme.strong);
            for fact in
                [verdict::frame_time(scene), verdict::waves_per_simd(scene)].into_iter().flatten()
            {
                self.sentence(&fact, Style::new());
            }
        }
        let Some(measured) = scene.measured().filter(|it| !it.mix.utilisation.is_empty()) else {
            return;
        };
        self.heading("Unit utilisation by these waves");
        for &(unit, share) in &measured.mix.utilisation {
            self.gauge(unit, "", share, theme.good);
        }
    }

    fn causes(&mut self) {
        let Some(verdict) = self.scene.results.verdict.as_ref().filter(|it| it.is_sampled()) else {
            return;
        };
        self.heading("The shader's frame time by cause");
        let shares = verdict.causes.ranked().map(|cause| (cause, verdict.causes.share(cause)));
        for (cause, share) in shares.into_iter().filter(|&(_, share)| share >= LEAST_CAUSE) {
            self.gauge(cause.name(), "", share, self.scene.cx.theme.accent);
        }
        if verdict.starting >= LEAST_CAUSE {
            let share = text::percent(verdict.starting);
            let note = format!("Spread over these: {share} before a wave's first instruction");
            self.sentence(&note, self.scene.cx.theme.dim);
        }
    }

    fn line(&mut self) {
        if !self.lines.is_empty() {
            self.lines.push(Line::default());
        }
        let (scene, index) = (self.scene, self.scene.position.row.index);
        let instruction = text::wrap(&instruction_at(scene.listing, index), self.cells);
        self.lines.extend(
            instruction.iter().map(|part| scene.cx.highlight(part).style(scene.cx.theme.strong)),
        );
        let figures = scene.figures(index);
        if let Some(figures) = figures {
            self.distribution(figures);
        }
        let words =
            scene.listing.instructions()[index].words().iter().map(|word| format!("{word:08X}"));
        self.fact(
            "address",
            format!("{} ({})", scene.listing.address(index), scene.place(scene.line(index))),
        );
        self.fact("words", words.collect::<Vec<_>>().join(" "));
        if let Some(source) = scene.cx.session.program.source_line(scene.function, index) {
            let doubt = if source.is_approximate { ", approximately" } else { "" };
            self.fact("source", format!("{}:{}{doubt}", source.path, source.line));
        }
        let Some(figures) = figures else { return };
        let doubt = (figures.ambiguous > 0)
            .then(|| format!(", {} ambiguous", text::grouped(figures.ambiguous)));
        self.fact("hits", text::grouped(figures.measured.hits) + &doubt.unwrap_or_default());
        if let Some(lanes) = figures.lanes() {
            self.fact("lanes", format!("{lanes:.1} active on average"));
        }
        let parts = columns::parts(figures.cover);
        let total: u64 = parts.iter().sum();
        if total > 0 {
            self.heading("Exposed, or hidden by other waves' work");
            for (part, (glyph, name, style)) in
                parts.into_iter().zip(columns::segments(&scene.cx.theme))
            {
                self.gauge(name, glyph, part as f64 / total as f64, style);
            }
        }
    }

    fn distribution(&mut self, figures: &LineFigures) {
        use Statistic::*;
        let (scene, theme) = (self.scene, &self.scene.cx.theme);
        let chosen = scene.cx.selection.metric.per_record();
        let values = figures.measured.distribution(chosen);
        if let Some((least, most)) =
            values.min().zip(values.max()).filter(|(least, most)| least < most)
        {
            let [least, most] = [least, most].map(|value| scene.cx.cycles(value.into(), 6));
            let bins = values
                .histogram(self.cells.saturating_sub(text::width(&least) + text::width(&most) + 2));
            let tallest = bins.iter().copied().max().unwrap_or(1) as f64;
            let chart: String =
                bins.iter().map(|&count| text::level(count as f64 / tallest)).collect();
            let [least, most] =
                [least + " ", format!(" {most}")].map(|end| Span::styled(end, theme.dim));
            self.lines.push(Line::from(vec![least, Span::styled(chart, theme.accent), most]));
        }
        let statistics = [
            ("min", Minimum),
            ("median", Median),
            ("p95", P95),
            ("max", Maximum),
            ("mean", PerHit),
        ];
        let shown = &statistics[..(self.cells.saturating_sub(9) / 7).clamp(1, statistics.len())];
        let row = |name: &str, cell: &dyn Fn(&(&str, Statistic)) -> String| {
            text::left(name, 9)
                + &shown.iter().map(|it| text::right(&cell(it), 7)).collect::<String>()
        };
        self.lines.push(Line::styled(row("", &|(name, _)| name.to_string()), theme.dim));
        for metric in Metric::PER_RECORD {
            let cells = row(metric.name(), &|&(_, statistic)| {
                scene.cycles(figures.measured.value(metric, statistic), 6)
            });
            self.lines.push(Line::styled(
                cells,
                if metric == chosen { theme.accent } else { Style::new() },
            ));
        }
    }

    /// The shader, even while the cursor is in a function that it called.
    fn shader(&self) -> FunctionId {
        self.scene.cx.selection.shader.and_then(ShaderKey::function).unwrap_or(self.scene.function)
    }

    fn resources(&mut self) {
        let (scene, session) = (self.scene, &self.scene.cx.session);
        let (id, function) = (self.shader(), session.program.function(self.shader()));
        let (used, limits, row) =
            (function.resources, Limits::of(function), session.shader(ShaderKey::Code(id)));
        self.heading(&format!(
            "{} {}",
            ShaderKey::Code(id).stage(&session.program),
            scene.name(id)
        ));
        if let Some(row) = row.filter(|_| session.capture.is_some()) {
            let launched = row.waves_launched.map_or(text::UNKNOWN.into(), text::grouped);
            self.fact("waves", format!("{} traced, {launched} launched", text::grouped(row.waves)));
        }
        let assumed = if function.wave_size_assumed { " (assumed)" } else { "" };
        self.fact("wave size", format!("{}{assumed}", function.wave_size.lanes()));
        // Mesa and descriptors record the allocation, which can be more than the code needs.
        let is_rounded = used.registers_are_rounded;
        let (most, sgprs_are) = if is_rounded { ("≤", "allocated") } else { ("", "used") };
        let allocated = limits
            .map_or(String::new(), |limits| format!(", {} allocated", limits.allocated_vgprs));
        self.fact("VGPRs", used.vgprs.map(|vgprs| format!("{most}{vgprs} used{allocated}")));
        if let Some(block) = used.dynamic_vgpr_block {
            self.fact("VGPR mode", format!("dynamic, in blocks of {block}"));
        }
        self.fact("SGPRs", used.sgprs.map(|sgprs| format!("{sgprs} {sgprs_are}")));

        if let Some(liveness) = scene.results.liveness.as_ref().filter(|_| id == scene.function) {
            let doubt = liveness.why_estimated().map(|why| format!("; an estimate, as {why}"));
            let (vgprs, sgprs) = (scene.results.peak_registers, liveness.peak().sgprs);
            self.fact(
                "live peak",
                format!("{vgprs} VGPRs, {sgprs} SGPRs{}", doubt.unwrap_or_default()),
            );
        }
        self.fact("LDS", used.lds_bytes.map(|bytes| text::count(bytes.into(), "byte")));
        self.fact(
            "scratch",
            used.scratch_bytes.map(|bytes| text::count(bytes.into(), "byte") + " a lane"),
        );
        let bound = |limits: Limits| if limits.is_upper_bound { "at most " } else { "" };
        self.fact(
            "occupancy",
            limits.map(|it| format!("{}{} of {} waves a SIMD", bound(it), it.waves, it.max_waves)),
        );
        if let Some(limits) = limits {
            let is_full = limits.limiter == Limiter::WaveSlots;
            self.fact(
                "limiter",
                if is_full { "none: every slot can fill" } else { limits.limiter.name() }
                    .to_owned(),
            );
            let shed = [(limits.shed_vgprs, "VGPR"), (limits.shed_sgprs, "SGPR")];
            for shed in
                shed.into_iter().filter_map(|(count, noun)| Some(text::count(count?.into(), noun)))
            {
                self.fact("+1 wave", format!("{most}{shed} must go"));
            }
        }
        let cache = session.gpu().and_then(|gpu| gpu.instruction_cache_bytes);
        for warning in resources::warnings(function, session.program.listing(id), cache) {
            self.sentence(&format!("! {warning}"), scene.cx.theme.warning);
        }
    }

    fn identifiers(&mut self) {
        let session = &self.scene.cx.session;
        let (id, function) = (self.shader(), session.program.function(self.shader()));
        self.heading("Identifiers");
        self.fact("shader", function.name.clone());
        self.fact("code hash", format!("{:016x}", function.code_hash));
        self.fact("pipeline", function.pipeline_hash.map(|hash| format!("{hash:016x}")));
        self.fact(
            "object",
            session.program.object(function.object).hash.map(|hash| format!("{hash:032x}")),
        );
        self.fact("symbol", function.symbol.to_string());
        self.fact("entry", function.address.to_string());
        self.fact("size", text::count(session.program.listing(id).len() as u64, "instruction"));
        if let Some(size) = function.resources.workgroup_size {
            self.fact("workgroup", size.map(|threads| threads.to_string()).join(" × "));
        }
        let Some(row) =
            session.shader(ShaderKey::Code(id)).filter(|row| row.totals.records.all() > 0)
        else {
            return;
        };
        let totals = &row.totals;
        self.heading("Resolved records of all its waves");
        for confidence in [Confidence::Exact, Confidence::Inferred, Confidence::Ambiguous] {
            let Some(share) = row.confidence_share(confidence) else { continue };
            let count = text::number(totals.records.by_confidence[confidence as usize] as f64, 7);
            let name = Status::Resolved(confidence).name();
            self.gauge(name, &count, share, self.scene.cx.theme.accent);
        }
        let (count, share) = (
            text::grouped(totals.records.unresolved),
            text::strict_percent(totals.records.unresolved, totals.records.all(), 1),
        );
        self.sentence(&format!("Unresolved: {count}, {share} of all"), self.scene.cx.theme.dim);
    }

    fn functions(&mut self) {
        let scene = self.scene;
        let functions =
            scene.measured().map(|measured| measured.figures.functions()).unwrap_or_default();
        if functions.len() < 2 {
            return;
        }
        self.heading("Cost by function, without callees");
        for function in functions.iter().take(MAX_FUNCTIONS) {
            let cost = Span::styled(
                text::right(&text::percent(function.cost), 6),
                scene.cx.theme.heat(function.cost),
            );
            let name = text::clip(scene.name(function.function), self.cells.saturating_sub(7));
            self.lines.push(Line::from(vec![cost, " ".into(), name.into()]));
        }
        if functions.len() > MAX_FUNCTIONS {
            self.sentence("The shader list has them all.", scene.cx.theme.dim);
        }
    }

    fn mix(&mut self) {
        let Some(measured) = self.scene.measured().filter(|measured| measured.mix.total > 0) else {
            return;
        };
        let (mix, theme) = (&measured.mix, &self.scene.cx.theme);
        let scope = if measured.is_iteration { " by the wave" } else { "" };
        self.heading(&format!("{} instructions run{scope}", text::grouped(mix.total)));
        for &(category, count) in &mix.counts {
            self.gauge(
                category.name(),
                &text::number(count as f64, 7),
                count as f64 / mix.total as f64,
                theme.accent,
            );
        }
    }
}
