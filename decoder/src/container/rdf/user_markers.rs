//! Labels that are stored beside the trace: tables of strings, and each command buffer's use of them.

use super::Reader;
use crate::container::fields::Fields;
use crate::container::{MarkerOperation, UserMarkers};
use crate::printable;
use std::collections::HashMap;
use std::sync::Arc;

/// Strings in one table, and operations in one command buffer.
const MAX_MARKERS: usize = 1 << 20;

impl Reader<'_> {
    pub(super) fn read_user_markers(&mut self) {
        let mut tables = HashMap::new();
        for entry in self.named("StringTable") {
            let Some(data) = self.data(entry, 0) else { continue };
            match strings(Fields(&data), entry.header.size(4)) {
                Some(strings) => drop(tables.insert(entry.header.u32(0), strings)),
                None => self.leave_out(entry),
            }
        }
        for entry in self.named("UserMarkerHist") {
            let count = entry.header.size(8);
            if count > MAX_MARKERS {
                self.leave_out(entry);
                continue;
            }
            let Some(data) = self.data(entry, count * 4) else { continue };
            let table = tables.get(&entry.header.u32(4));
            let operations = Fields(&data).records(4).take(count).filter_map(|word| {
                // Strings are numbered from 1.
                let text = || table?.get((word.size(0) >> 2).checked_sub(1)?).cloned();
                match word.u32(0) & 3 {
                    1 => Some(MarkerOperation::Push(text())),
                    2 => Some(MarkerOperation::Pop),
                    3 => Some(MarkerOperation::Set(text())),
                    _ => None,
                }
            });
            let command_buffer = entry.header.u32(0);
            let markers = UserMarkers { command_buffer, operations: operations.collect() };
            self.capture.user_markers.push(markers);
        }
    }
}

/// A table is `count` offsets and then the strings. `None` if it is damaged.
fn strings(table: Fields, count: usize) -> Option<Vec<Arc<str>>> {
    if count > MAX_MARKERS.min(table.len() / 4) {
        return None;
    }
    // Strings that overlapped could make a small table stand for any amount of text.
    let mut unclaimed = table.len();
    let string = |offset: Fields| {
        let text = table.0.get(offset.size(0)..)?.split(|&byte| byte == 0).next()?;
        unclaimed = unclaimed.checked_sub(text.len())?;
        Some(printable(text).into())
    };
    table.records(4).take(count).map(string).collect()
}
