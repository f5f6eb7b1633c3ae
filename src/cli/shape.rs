//! Sorting a table, and choosing its rows and columns.

use anyhow::Result;

use crate::exit::wrong_call;
use crate::report::table::{Format, Table};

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
    /// `brief` lists the columns that the text format has by default.
    pub fn apply(&self, mut table: Table, brief: &str, format: Format) -> Result<Table> {
        if let Some(column) = &self.sort {
            table.sort(position(&table, column)?, self.reverse);
        }
        table.truncate(self.limit.filter(|&rows| rows > 0).unwrap_or(usize::MAX));
        let default = if format == Format::Text { brief } else { "all" };
        match self.columns.as_deref().unwrap_or(default) {
            "all" => Ok(table),
            names => {
                let columns = names.split(',').map(|name| position(&table, name));
                Ok(table.select(&columns.collect::<Result<Vec<_>>>()?))
            }
        }
    }
}

fn position(table: &Table, name: &str) -> Result<usize> {
    table.position(&name.trim().to_lowercase().replace('-', "_")).ok_or_else(|| {
        wrong_call(format!(
            "there is no column \"{name}\"; choose from {}",
            table.columns().join(", ")
        ))
    })
}
