//! The rows of a listing, whose columns are aligned once all rows are known.

use std::io::{self, Write};

use rgp_decoder::{GpuAddress, printable};

use crate::report::table::Cell;

/// Each row has some figures, an address and a text. A frame has millions of rows, so they share
/// one string.
pub(super) struct Page {
    fields: String,
    /// Where each field ends, row after row.
    ends: Vec<usize>,
    /// Of the figures, and last of the address.
    widths: Vec<usize>,
}

impl Page {
    pub fn new(figures: &[&str]) -> Self {
        let widths = vec![0; figures.len() + 1];
        let mut page = Self { fields: String::new(), ends: Vec::new(), widths };
        let headings = Vec::from_iter(figures.iter().map(|&name| name.into()));
        page.push_row(&headings, Some("pc".into()), "instruction");
        page
    }

    /// Figures that are not given are blank. `text` must be printable.
    pub fn push(&mut self, figures: &[Cell], pc: Option<GpuAddress>, text: &str) {
        self.push_row(figures, pc.map(Cell::from), text);
    }

    /// Adds a row that has only text, which may come from a capture or a source file.
    pub fn note(&mut self, text: &str) {
        self.push(&[], None, &printable(text.trim_end().as_bytes()));
    }

    fn push_row(&mut self, figures: &[Cell], pc: Option<Cell>, text: &str) {
        let cells = (0..self.widths.len() - 1).map(|column| figures.get(column));
        for (cell, width) in cells.chain([pc.as_ref()]).zip(&mut self.widths) {
            let start = self.fields.len();
            cell.inspect(|cell| cell.write_text(&mut self.fields));
            *width = (*width).max(self.fields.len() - start);
            self.ends.push(self.fields.len());
        }
        self.fields.push_str(text.trim_end());
        self.ends.push(self.fields.len());
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let (fields, pc) = (self.fields.as_bytes(), self.widths.len() - 1);
        let margin = self.widths.iter().map(|width| width + 2).sum();
        let (mut line, mut start) = (Vec::new(), 0);
        for ends in self.ends.chunks(self.widths.len() + 1) {
            line.clear();
            line.resize(margin, b' ');
            let mut left = 0;
            for (column, (&end, width)) in ends.iter().zip(&self.widths).enumerate() {
                let field = &fields[std::mem::replace(&mut start, end)..end];
                let padding = if column == pc { 0 } else { width - field.len() };
                line[left + padding..][..field.len()].copy_from_slice(field);
                left += width + 2;
            }
            let end = ends[pc + 1];
            line.extend_from_slice(&fields[std::mem::replace(&mut start, end)..end]);
            line.push(b'\n');
            out.write_all(&line)?;
        }
        Ok(())
    }
}
