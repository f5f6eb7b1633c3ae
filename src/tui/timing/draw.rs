//! Puts the panes on screen.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::layout::{Drawn, Focus, Panes};
use super::scene::Scene;
use super::state::Timing;
use super::{columns, footer, links, listing, verdict};
use crate::analysis::lines::{Metric, Statistic};
use crate::analysis::waves::shaders::ShaderKey;
use crate::tui::selection::Unit;
use crate::tui::view::Context;
use crate::tui::{pane, text};

impl Timing {
    pub(super) fn draw_panes(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let (focus, session) = (self.arrangement.focus, &cx.session);
        let shaders = session.shaders().len() + session.called().len();
        if shaders == 0 {
            let reason = session.why_no_timing(None).unwrap_or_default();
            let inner = pane::frame(area, buffer, &cx.theme, "No shaders", true);
            return pane::notice(inner, buffer, &format!("No timing: {reason}."), cx.theme.warning);
        }
        let panes = Panes::new(area, self.arrangement, shaders, !session.trace.waves.is_empty());
        self.drawn = Drawn { area, panes, ..self.drawn };
        if panes.is_stacked {
            self.shaders.draw_strip(panes.shaders, buffer, cx);
        } else if !panes.shaders.is_empty() {
            self.shaders.draw(panes.shaders, buffer, cx, focus == Focus::Shaders);
        }
        if !panes.waves.is_empty() {
            self.waves.draw(panes.waves, buffer, cx, focus == Focus::Waves);
        }
        let (mut source, mut details) = (std::mem::take(&mut self.source), self.details);
        let (mut drawn, mut top) = (self.drawn, None);
        if let Some(scene) = self.scene(cx) {
            if !panes.listing.is_empty() {
                top = Some(self.draw_listing(buffer, &scene, &mut drawn));
            }
            if !panes.source.is_empty() {
                source.draw(panes.source, buffer, &scene);
            }
            if !panes.details.is_empty() {
                details.draw(panes.details, buffer, &scene, focus == Focus::Details);
            }
        } else {
            let areas = [panes.source, panes.listing, panes.details]
                .into_iter()
                .filter(|it| !it.is_empty());
            if let Some(area) = areas.reduce(Rect::union) {
                self.draw_no_code(area, buffer, cx);
            }
        }
        if panes.is_stacked {
            buffer[(area.x, panes.listing.y)].set_char('├');
            buffer[(area.right() - 1, panes.listing.y)].set_char('┤');
        }
        (self.source, self.details, self.drawn) = (source, details, drawn);
        if let Some(top) = top {
            (self.position.top, self.position.has_leapt) = (top, false);
        }
    }

    fn draw_no_code(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let focused = matches!(self.arrangement.focus, Focus::Listing | Focus::Details);
        if self.shows_tokens(cx) {
            return self.tokens.draw(area, buffer, cx, focused);
        }
        let name = cx.selection.shader.map(|key| cx.session.shader_id(key)).unwrap_or_default();
        let inner = pane::frame(area, buffer, &cx.theme, &name, focused);
        pane::notice(inner, buffer, "This function has no instructions.", cx.theme.warning);
    }

    /// Returns the first row that it shows.
    fn draw_listing(&self, buffer: &mut Buffer, scene: &Scene, drawn: &mut Drawn) -> usize {
        let (area, theme, position) = (drawn.panes.listing, &scene.cx.theme, &self.position);
        let focused = self.arrangement.focus == Focus::Listing;
        let mut inner = draw_frame(area, buffer, scene, focused);
        let is_judged =
            scene.cx.selection.shader.is_some_and(|key| !scene.cx.session.is_called(key));
        if is_judged && scene.cx.session.frame_time().cycles().is_some() && inner.height >= 10 {
            let line = verdict::line(scene, usize::from(inner.width) - 2);
            buffer.set_line(inner.x + 1, inner.y, &line, inner.width - 2);
            inner = Rect { y: inner.y + 1, height: inner.height - 1, ..inner };
        }
        let entries = position.links.map(|(kind, _)| kind.entries(scene)).unwrap_or_default();
        let footer = footer::footer(scene, usize::from(inner.width) - 2);
        let (title, wanted) = match position.links {
            Some((kind, _)) => {
                (kind.title(scene), (entries.len() + 1).clamp(footer::USUAL_ROWS, 10))
            }
            None => (footer.title, footer.lines.len()),
        };
        let height = (wanted as u16).min(inner.height / 2);
        let below = Rect { y: inner.bottom() - height, height, ..inner };
        let above = Rect { height: inner.height - height - 1, ..inner };
        pane::divider(area, above.bottom(), buffer, theme, &title, focused);
        if position.links.is_some() {
            drawn.first_link = links::draw(below, buffer, scene, &entries);
            (drawn.links, drawn.link_count) =
                (Rect { y: below.y + 1, height: height - 1, ..below }, entries.len());
        } else {
            for (row, line) in below.rows().zip(&footer.lines) {
                buffer.set_line(row.x + 1, row.y, line, row.width - 2);
            }
        }

        drawn.rows = Rect { y: above.y + 1, height: above.height - 1, ..above };
        let (cursor, page) = (self.outline.position(position.row), usize::from(drawn.rows.height));
        let is_in_sight = (position.top..position.top + page).contains(&cursor);
        let top = if position.has_leapt && !is_in_sight {
            cursor.saturating_sub(page * 3 / 5)
        } else {
            position.top
        };
        let top = pane::scrolled(top, cursor, self.outline.rows.len(), page);
        listing::draw(
            above,
            buffer,
            scene,
            &self.outline,
            top,
            focused && position.links.is_none(),
        );
        top
    }
}

/// The shader and what the figures are along the top, and what qualifies them along the bottom.
fn draw_frame(area: Rect, buffer: &mut Buffer, scene: &Scene, focused: bool) -> Rect {
    let (cx, program) = (scene.cx, &scene.cx.session.program);
    let unit = if cx.selection.unit == Unit::Cycles { "cycles" } else { "time" };
    let statistic = match (cx.selection.statistic, area.width >= 56) {
        _ if scene.untimed.is_some() => String::new(),
        (statistic, false) => format!(" {} ", statistic.name()),
        (statistic @ (Statistic::PerHit | Statistic::PerWave), _) => {
            format!(" {unit} {} ", statistic.name())
        }
        (statistic, _) => format!(" {} {unit} ", statistic.name()),
    };
    let (key, function) = (ShaderKey::Code(scene.function), program.function(scene.function));
    let room = usize::from(area.width).saturating_sub(statistic.len() + 6);
    let mut title = format!("{} {}", key.stage(program), function.name);
    if let Some(name) = cx.session.shader(key).and_then(|row| row.title()) {
        title = format!("{title} · {name}");
    }
    let caller = cx.selection.shader.filter(|&shader| shader != key).and_then(ShaderKey::function);
    let facts = [
        caller.map(|caller| format!("called by {}", scene.name(caller))),
        Some(format!("wave{}", function.wave_size.lanes())),
        function.resources.vgprs.map(|vgprs| text::count(vgprs.into(), "VGPR")),
    ];
    for fact in facts.into_iter().flatten() {
        if text::width(&title) + 3 + text::width(&fact) <= room {
            title = format!("{title} · {fact}");
        }
    }
    let inner = pane::frame(area, buffer, &cx.theme, &text::clip(&title, room), focused);
    buffer.set_string(
        inner.right() - 1 - statistic.len() as u16,
        area.y,
        statistic,
        cx.theme.accent,
    );

    let caveats = caveats(scene).join(" · ");
    let mut used = 0;
    if !caveats.is_empty() {
        let caveats = format!(" {} ", text::clip(&caveats, usize::from(inner.width) - 2));
        buffer.set_string(inner.x, area.bottom() - 1, &caveats, cx.theme.warning);
        used = text::width(&caveats);
    }
    let mut legends = columns::legends(cx.selection.metric, &cx.theme).into_iter();
    let fitting = legends.find(|legend| used + legend.width() < inner.width.into());
    if let Some(legend) = fitting.filter(|_| scene.untimed.is_none()) {
        buffer.set_line(
            inner.right() - 1 - legend.width() as u16,
            area.bottom() - 1,
            &legend,
            inner.width,
        );
    }
    inner
}

/// What the listing leaves out, and what in it is less than certain.
fn caveats(scene: &Scene) -> Vec<String> {
    let mut caveats =
        Vec::from_iter(scene.position.filter.as_ref().map(|filter| format!("&{}", filter.text())));
    let Some(measured) = scene.measured() else { return caveats };
    let [exact, inferred, ambiguous] = measured.by_confidence;
    for (count, name) in [(ambiguous, "ambiguous"), (inferred, "inferred")] {
        let share = text::strict_percent(count, exact + inferred + ambiguous, 0);
        caveats.extend((count > 0).then(|| format!("{share} {name}")));
    }
    let (unplaced, all) = (
        measured.figures.unplaced.total(Metric::Latency) as u64,
        measured.figures.sum(Metric::Latency) as u64,
    );
    let unresolved = measured.unresolved_latency;
    let switched = unplaced.saturating_sub(unresolved);
    for (cycles, name) in [(unresolved, "unresolved"), (switched, "in context switches")] {
        let share = text::strict_percent(cycles, all, 1);
        caveats.extend((cycles > 0).then(|| format!("{share} of cost {name}")));
    }

    let left_out = measured.waves.len() as u64 - u64::from(measured.figures.waves);
    caveats.extend(
        (left_out > 0).then(|| format!("{} left out", text::count(left_out, "incomplete wave"))),
    );
    caveats
}
