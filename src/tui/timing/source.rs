//! The source beside the ISA, with each line's cost.

use std::ops::Range;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use rgp_decoder::code::FunctionId;

use super::analyses::{WaveSet, wave_set};
use super::position::Iteration;
use super::scene::Scene;
use crate::analysis::code::source::{APPROXIMATE, why_no_source};
use crate::analysis::lines::Metric;
use crate::analysis::lines::source_costs::{self, Costs};
use crate::source_files::{SourceFile, SourceFiles};
use crate::tui::highlight::{self, Roles};
use crate::tui::jobs::Job;
use crate::tui::{pane, text};

/// Lines are highlighted this many at a time, with as many again on each side.
const STRETCH: u32 = 150;

struct Excerpt {
    file: Arc<SourceFile>,
    /// Line numbers.
    highlighted: Range<u32>,
    roles: Vec<Roles>,
}

#[derive(Default)]
pub struct Source {
    summing: Job<(WaveSet, Option<Iteration>, FunctionId, Metric), Costs>,
    reading: Job<(String, u32), Result<Excerpt, String>>,
    costs: Option<Arc<Costs>>,
    /// The source line of the cursor, or of the nearest instruction that has one.
    place: Option<(String, u32)>,
    /// No instruction has a line, so `place` is the top of the file that was just compiled.
    is_untied: bool,
    /// The line numbers that were drawn, and where.
    drawn: Vec<(Rect, u32)>,
}

impl Source {
    pub fn update(&mut self, scene: &Scene) {
        let (cx, function, index) = (scene.cx, scene.function, scene.position.row.index);
        let mut nearest = (0..=index).rev().chain(index..scene.listing.len());
        let place = nearest.find_map(|index| cx.session.program.source_line(function, index));
        self.place = place.map(|place| (place.path.to_owned(), place.line));
        self.is_untied = self.place.is_none();
        self.place = self.place.take().or_else(|| compiled_file(scene).map(|path| (path, 1)));
        self.costs = scene.results.measurements.clone().and_then(|measured| {
            let (session, metric) = (Arc::clone(&cx.session), cx.selection.metric);
            let key = (wave_set(&cx.selection), scene.position.iteration.clone(), function, metric);
            self.summing.get(&cx.jobs, "summing source lines", key, move || {
                source_costs::of(&session.program, function, &measured.figures, metric)
            })
        });
        let Some((path, line)) = self.place.clone() else { return };
        let (folders, stretch) = (cx.options.source_dir.clone(), line / STRETCH);
        self.reading.get(&cx.jobs, "reading source", (path.clone(), stretch), move || {
            let file =
                SourceFiles::open(&folders).map_err(|error| format!("{error:#}"))?.get(&path)?;
            let first = (stretch.saturating_sub(1) * STRETCH).max(1);
            let highlighted = first..first.saturating_add(3 * STRETCH);
            let roles =
                highlight::source(&path, highlighted.clone().map_while(|line| file.line(line)));
            Ok(Excerpt { file, highlighted, roles })
        });
    }

    /// The hottest instruction of the source line that is drawn at a cell.
    pub fn instruction_at(&self, at: ratatui::layout::Position) -> Option<usize> {
        let (_, line) = self.drawn.iter().find(|(row, _)| row.contains(at))?;
        Some(self.costs.as_ref()?.get(&self.place.as_ref()?.0)?.get(line)?.hottest)
    }

    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, scene: &Scene) {
        let theme = &scene.cx.theme;
        self.drawn.clear();
        let Some((path, here)) = &self.place else {
            let inner = pane::frame(area, buffer, theme, "Source", false);
            let why = why_no_source(&scene.cx.session.program, scene.function);
            return pane::notice(inner, buffer, &why.unwrap_or_default(), theme.dim);
        };
        let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
        let title = match self.is_untied {
            true => format!("{name} · not tied to the ISA"),
            false => format!("{name} · share of {}", scene.cx.selection.metric.name()),
        };
        let mut inner = pane::frame(
            area,
            buffer,
            theme,
            if scene.untimed.is_some() && !self.is_untied { name } else { &title },
            false,
        );
        let costs = self.costs.as_ref().and_then(|costs| costs.get(path));
        let Some(read) = self.reading.value() else { return };
        let excerpt = match &**read {
            Ok(excerpt) if excerpt.file.line(*here).is_some() => Ok(excerpt),
            Ok(_) => {
                Err(format!("{name} has no line {here}, so it is not the file that was compiled"))
            }
            Err(reason) => Err(reason.clone()),
        };
        // Without the text, the lines that have code still have their cost.
        let numbers: Vec<u32> = match &excerpt {
            Ok(excerpt) => excerpt.highlighted.clone().take(excerpt.roles.len()).collect(),
            Err(reason) => {
                for part in text::wrap(reason, inner.width.into())
                    .iter()
                    .take(usize::from(inner.height / 2))
                {
                    buffer.set_string(inner.x, inner.y, part, theme.warning);
                    inner = Rect { y: inner.y + 1, height: inner.height - 1, ..inner };
                }
                costs.iter().flat_map(|costs| costs.keys()).copied().collect()
            }
        };
        let page = usize::from(inner.height);
        let top = match self.is_untied {
            // The text scrolls along with the listing, so that it can be read to its end.
            true => {
                numbers.len().saturating_sub(page - page.min(1)) * scene.position.row.index
                    / scene.listing.len().max(1)
            }
            false => numbers.partition_point(|number| number < here).saturating_sub(page / 2),
        };
        let digits = numbers.last().map_or(1, |last| last.to_string().len());
        let own = scene.cx.session.program.source_line(scene.function, scene.position.row.index);
        for (row, &number) in
            inner.rows().zip(&numbers[top.min(numbers.len().saturating_sub(page))..])
        {
            let cost = costs.and_then(|costs| costs.get(&number));
            let share = cost.and_then(|cost| cost.share);
            let marker = match own.filter(|_| number == *here) {
                Some(own) if own.is_approximate => APPROXIMATE,
                Some(_) => '•',
                None => ' ',
            };
            let mut line = Line::default();
            line.push_span(Span::styled(marker.to_string(), theme.warning.bold()));
            if scene.untimed.is_none() {
                let doubt =
                    if cost.is_some_and(|it| it.is_approximate) { APPROXIMATE } else { ' ' };
                let cost = text::right(&share.map(text::percent).unwrap_or_default(), 5);
                let cost = format!("{cost}{doubt}");
                line.push_span(Span::styled(cost, theme.heat(share.unwrap_or(0.0))));
            }
            line.push_span(Span::styled(format!("{number:digits$} "), theme.dim));
            if let Ok(excerpt) = excerpt {
                let roles = &excerpt.roles[(number - excerpt.highlighted.start) as usize];
                line.extend(highlight::paint(
                    excerpt.file.line(number).unwrap_or_default(),
                    roles,
                    theme,
                ));
            }
            buffer.set_line(row.x, row.y, &line, row.width);
            if marker != ' ' {
                buffer.set_style(row, theme.strong);
            }
            self.drawn.push((row, number));
        }
    }
}

/// The file of the function's last stage that has one, if `rgp-tui compile` has just compiled it.
fn compiled_file(scene: &Scene) -> Option<String> {
    let stages = &scene.cx.session.program.function(scene.function).api_stages;
    let files = scene.cx.options.compiled_from.iter();
    let own = files.filter(|(stage, _)| stage.is_none_or(|stage| stages.contains(&stage)));
    own.max_by_key(|(stage, _)| *stage).map(|(_, path)| path.clone())
}
