//! Sorting a table, and choosing its rows and columns.

use anyhow::Result;

use super::args::Report;
use crate::exit::{self, wrong_call};
use crate::report::markdown::{Excerpt, Subject};
use crate::report::table::{Format, Table};
use crate::session::Session;

/// The rows of Markdown, unless `-n` is given.
const MARKDOWN_ROWS: usize = 20;

/// A figure, the column that casts doubt on it, the value with which it does, and what that means.
const DOUBTS: [(&str, &str, bool, &str); 5] = [
    ("frame_percent", "frame_at_least", true, "a lower bound"),
    ("duration", "at_least", true, "a lower bound"),
    ("work", "at_least", true, "a lower bound"),
    ("occupancy", "occupancy_at_most", true, "an upper bound"),
    ("event", "event_certain", false, "uncertain"),
];

/// The figures of an event that are uncertain if its waves may be mixed with another's.
const SPLIT_FIGURES: [&str; 6] =
    ["frame_percent", "duration", "work", "waves", "waves_launched", "latency"];

#[derive(clap::Args)]
pub struct Shape {
    /// Sort by this column: numbers from the largest down, text from A to Z
    #[arg(long, value_name = "COLUMN", help_heading = "Table")]
    sort: Option<String>,
    /// Sort the other way round
    #[arg(long, requires = "sort", help_heading = "Table")]
    reverse: bool,
    /// Print only the first N rows; 0 prints all
    #[arg(short = 'n', long, value_name = "N", help_heading = "Table")]
    limit: Option<usize>,
    /// Print these columns, separated by commas, or all [default: all, but fewer in text]
    #[arg(long, value_name = "COLUMNS", help_heading = "Table")]
    columns: Option<String>,
}

impl Shape {
    pub fn is_given(&self) -> bool {
        self.sort.is_some() || self.limit.is_some() || self.columns.is_some()
    }

    /// `brief` lists the columns that the text format has by default. For Markdown, `narrow` says
    /// which waves the table is about. Returns the table as it was written.
    pub fn write<'a>(
        &self,
        (mut table, brief): (Table, &str),
        (session, report): (&'a Session, &Report),
        narrow: impl FnOnce(Subject<'a>) -> Subject<'a>,
    ) -> Result<Table> {
        if let Some(column) = &self.sort {
            table.sort(position(&table, column)?, self.reverse);
        }
        let (all, limit) = (table.len(), self.limit.or(report.markdown.then_some(MARKDOWN_ROWS)));
        table.truncate(limit.filter(|&rows| rows > 0).unwrap_or(usize::MAX));
        let subject = report.markdown.then(|| narrow(Subject::of_first_row(session, &table)));
        let default = if report.format() == Format::Text { brief } else { "all" };
        let (doubts, shown) = match self.columns.as_deref().unwrap_or(default) {
            "all" => (Vec::new(), table),
            names => {
                let columns = names.split(',').map(|name| position(&table, name));
                let shown = table.select(&columns.collect::<Result<Vec<_>>>()?);
                (hidden_doubts(&table, &shown), shown)
            }
        };
        if let Some(subject) = subject {
            let excerpt = Excerpt::of_table(&shown).first_of(shown.len(), all, "rows");
            report.share(session, &subject, excerpt.noting(doubts))?;
        } else {
            doubts.iter().for_each(|doubt| exit::say("note", doubt));
            report.write(session, &shown)?;
        }
        Ok(shown)
    }
}

/// A bound must not pass for a measurement because the column that marks it is left out.
fn hidden_doubts(whole: &Table, shown: &Table) -> Vec<String> {
    let mut notes = Vec::new();
    for (figure, mark, value, meaning) in DOUBTS {
        let is_hidden = shown.position(figure).is_some() && shown.position(mark).is_none();
        let column = whole.position(mark).filter(|_| is_hidden);
        if let Some(rows @ 1..) = column.map(|column| whole.count(column, &value.into())) {
            let note = format!("{figure} is {meaning} in {rows} of these rows");
            notes.push(format!("{note}; the column {mark} says which"));
        }
    }
    let shows = |column| shown.position(column).is_some();
    if let Some(column) = whole.position("mixed_with")
        && !shows("mixed_with")
        && SPLIT_FIGURES.into_iter().any(shows)
        && let rows @ 1.. = whole.count_known(column)
    {
        let note = format!("{rows} of these rows may hold waves of a neighbouring event");
        notes.push(format!("{note}; the column mixed_with says which"));
    }
    notes
}

fn position(table: &Table, name: &str) -> Result<usize> {
    table.position(&name.trim().to_lowercase().replace('-', "_")).ok_or_else(|| {
        wrong_call(format!(
            "there is no column \"{name}\"; choose from {}",
            table.columns().join(", ")
        ))
    })
}
