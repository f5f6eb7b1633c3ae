//! Totals for passes through a range of lines.
