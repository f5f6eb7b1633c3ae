//! The listing as a table, for `E` and `y`.

use std::sync::Arc;

use super::scene::Scene;
use crate::analysis::lines::{Measured, Metric};
use crate::report::table::{Cell, Table};
use crate::tui::naming::instruction_at;
use crate::tui::view::Rows;

/// The range with its totals, or else every line that passes the filter. The figures are those of
/// the chosen statistic, and each heading says which.
pub fn of_listing(scene: &Scene) -> Rows {
    let (session, function) = (Arc::clone(&scene.cx.session), scene.function);
    let (chosen, statistic) = (scene.cx.selection.metric, scene.cx.selection.statistic);
    let (range, filter) = (scene.position.range(&session.program), scene.position.filter.clone());
    let measured = scene.measured().and(scene.results.measurements.clone());
    let (passes, has_lanes) = (scene.results.range.clone(), scene.has_lanes());
    let liveness = scene.results.liveness.clone().filter(|_| scene.with_registers);
    Rows::new(format!("{}-listing", session.program.function(function).name), move || {
        let (program, listing) = (&session.program, session.program.listing(function));
        let is_shown = |metric: &Metric| {
            (*metric as usize) <= Metric::Idle as usize || *metric == chosen || range.is_none()
        };
        let metrics: Vec<_> = Metric::ALL.into_iter().filter(is_shown).collect();
        let mut names = ["line", "block", "pc", "instruction"].map(String::from).to_vec();
        if measured.is_some() {
            names.extend(["hits", "cost_percent"].map(String::from));
            names.extend(
                metrics
                    .iter()
                    .map(|it| format!("{} {}", it.name(), statistic.name()).replace(' ', "_")),
            );
            names.extend(has_lanes.then(|| "active_lanes".into()));
        }
        names.extend(liveness.iter().flat_map(|_| ["live_vgprs", "live_sgprs"].map(String::from)));
        let figures = |hits: u64, line: Option<&Measured>| {
            let cost = measured
                .as_ref()
                .zip(line)
                .and_then(|(all, line)| all.figures.share(line, Metric::Latency));
            let values = metrics
                .iter()
                .map(|&metric| line.and_then(|line| line.value(metric, statistic)).into());
            [hits.into(), Cell::percent(cost)].into_iter().chain(values).collect::<Vec<Cell>>()
        };
        let (columns, mut table) = (names.len(), Table::new(names));
        for index in range.clone().unwrap_or(0..listing.len()) {
            let text = instruction_at(listing, index);
            if range.is_none() && filter.as_ref().is_some_and(|filter| !filter.matches(&text)) {
                continue;
            }
            let block = listing.block_label(listing.block_of(index));
            let mut row =
                vec![index.into(), block.into(), listing.address(index).into(), text.into()];
            if let Some(measured) = &measured {
                let line = measured.figures.line(program.line(function, index));
                row.extend(figures(
                    measured.hits(&session, function, index),
                    line.map(|line| &line.measured),
                ));
                row.extend(has_lanes.then(|| line.and_then(|line| line.lanes()).into()));
            }
            let live = liveness.iter().map(|liveness| liveness.lines()[index]);
            row.extend(live.flat_map(|live| [live.vgprs, live.sgprs].map(Cell::from)));
            table.push(row);
        }
        if let Some(passes) = passes.filter(|_| measured.is_some()) {
            let mut row = vec![
                Cell::Unknown,
                Cell::Unknown,
                Cell::Unknown,
                "passes through the range".into(),
            ];
            row.extend(figures(passes.hits, Some(&passes)));
            row.resize(columns, Cell::Unknown);
            table.push(row);
        }
        table
    })
}
