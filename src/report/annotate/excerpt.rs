//! A few lines of a timed listing, for Markdown.

use std::io;
use std::ops::Range;

use rgp_decoder::code::{FunctionId, Line};

use super::{Annotated, Options, text};
use crate::report::markdown::{Excerpt, MAX_LINES, MAX_RANGE};

/// The lines that come with the one in question. What a wait waits for lies before it.
const BEFORE: usize = 12;
const AFTER: usize = 6;

impl Annotated<'_> {
    /// The line with most of the metric, in the shader or in a function that it called.
    pub fn hottest(&self, options: &Options) -> Option<Line> {
        let is_listed = |function| self.functions.iter().any(|own| own.0 == function);
        let lines = self.figures.iter().filter(|line| is_listed(line.0));
        let totals =
            lines.map(|(id, index, line)| (line.measured.total(options.metric), id, index));
        let hottest = totals.reduce(|best, next| if next.0 > best.0 { next } else { best });
        hottest.map(|(_, function, index)| self.session.program.line(function, index))
    }

    /// The lines in `range`, or else some around `line`, which is marked. Without a line it is the
    /// start of the listing.
    pub fn excerpt(
        &self,
        line: Option<Line>,
        range: Option<Range<usize>>,
        options: &Options,
    ) -> io::Result<Excerpt> {
        let place = line.and_then(|line| self.session.program.resolve(line));
        let start = self.shader.key.function().map(|function| (function, 0));
        let excerpt = match (place.or(start), &self.tokens) {
            (Some((function, index)), _) => {
                let around = index.saturating_sub(BEFORE)..index.max(BEFORE) + AFTER + 1;
                self.lines(function, range.unwrap_or(around), place.map(|it| it.1), options)?
            }
            (None, Some(tokens)) => {
                Excerpt::of(MAX_LINES, |out| text::write_tokens(self, tokens, options, out))?
            }
            (None, None) => Excerpt::default(),
        };
        Ok(excerpt.noting(text::doubts(self)))
    }

    fn lines(
        &self,
        function: FunctionId,
        wanted: Range<usize>,
        marked: Option<usize>,
        options: &Options,
    ) -> io::Result<Excerpt> {
        let program = &self.session.program;
        let count = program.listing(function).len();
        let lines = wanted.start..wanted.end.min(count).min(wanted.start + MAX_RANGE);
        if lines.is_empty() {
            return Ok(Excerpt::default());
        }
        let mut caption = format!("Lines {} to {} of {count}", lines.start, lines.end - 1);
        if wanted.len() > MAX_RANGE {
            caption += &format!(", the start of a range of {}", wanted.len());
        }
        if Some(function) != self.shader.key.function() {
            caption += &format!(" in the called function {}", program.function(function).name);
        }
        if self.figures.waves > 0 {
            let (first, metric) = (program.line(function, 0), options.metric);
            let total = self.figures.range_total(first, lines.clone(), metric);
            let share = 100.0 * self.figures.share_of(total, metric);
            let (metric, statistic) = (metric.title(), options.statistic.name());
            caption +=
                &format!(", with {share:.1}% of the sample's {metric} (cycles: {statistic})");
        }
        let own = self.functions.iter().find(|own| own.0 == function);
        let liveness = own.and_then(|own| own.1.as_ref());
        let part = text::Part { function, lines, marked };
        let write =
            |out: &mut dyn io::Write| text::write_listing(self, &part, liveness, options, out);
        Ok(Excerpt::of(usize::MAX, write)?.captioned(caption))
    }
}
