//! The rows around a table's cursor, for `Y`.

use std::sync::Arc;

use super::column::Kind;
use super::{Table, draw};
use crate::report::markdown::{Excerpt, Subject};
use crate::report::table::{Cell, Format, Layout, write_rows};
use crate::tui::text;
use crate::tui::view::{AtCursor, Context};

const ROWS: usize = 15;
/// The columns are those that a screen this wide would show, whatever the terminal's size.
const WIDTH: usize = 140;

impl<R: Send + Sync + 'static> Table<R> {
    /// Figures are spelled as on the screen, so that bounds and doubts keep their marks.
    pub fn at_cursor(&self, cx: &Context) -> Option<AtCursor> {
        let (sheet, cursor) = (self.sheet.as_ref()?, *self.order.get(self.position)?);
        let first =
            self.position.saturating_sub(ROWS / 2).min(self.order.len().saturating_sub(ROWS));
        let shown = &self.order[first..self.order.len().min(first + ROWS)];
        let (mut columns, _) =
            draw::fit(&sheet.columns, WIDTH, self.sort().map(|sort| sort.column));
        columns.retain(|&(column, _)| sheet.columns[column].kind != Kind::Bar);

        let tree = sheet.tree.filter(|_| self.state.arrangement.sort.is_none()).map(|tree| tree.0);
        let cells = |&row: &usize| {
            let cells = columns.iter().map(|&(column, _)| {
                let depth = sheet.branch(row).filter(|_| tree == Some(column)).map(|it| it.depth);
                let indent = "  ".repeat(depth.unwrap_or(0).min(8) as usize);
                Cell::from(indent + &sheet.cell(row, column).show(cx.selection.unit, usize::MAX))
            });
            let mark = Cell::from(if row == cursor { ">" } else { "" });
            Vec::from_iter([mark].into_iter().chain(cells))
        };
        let rows: Vec<_> = shown.iter().map(cells).collect();
        let mut layout = vec![Layout::left("", 1)];
        for (place, &(column, _)) in (1..).zip(&columns) {
            let width = rows.iter().map(|row| text::width(&row[place].text())).max().unwrap_or(0);
            let column = &sheet.columns[column];
            let right = column.kind != Kind::Text;
            layout.push(Layout { name: &column.title, width: width.min(WIDTH), right });
        }
        let [from, to, all] =
            [first + 1, first + shown.len(), self.order.len()].map(|it| text::grouped(it as u64));
        let filter = self.state.arrangement.filter.as_ref();
        let excerpt = Excerpt::of(usize::MAX, |out| write_rows(&layout, &rows, Format::Text, out))
            .ok()?
            .captioned(format!("Rows {from} to {to} of {all}"))
            .noting(filter.map(|query| format!("only the rows that hold \"{}\"", query.text())));
        Some(AtCursor::Row {
            start: Subject::start_of_row(
                &Arc::clone(sheet).export(vec![cursor].into()).first(1),
                0,
            ),
            excerpt,
        })
    }
}
