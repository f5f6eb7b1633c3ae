//! `Y`: the place that the user is at, as the Markdown of `--markdown`.

use std::sync::Arc;

use anyhow::Result;

use super::export::Outcome;
use super::{Shell, Tab};
use crate::analysis::waves::filter::Pick;
use crate::report::annotate::{Annotated, Options};
use crate::report::markdown::{Block, Excerpt, MAX_RANGE, Subject};
use crate::session::{Session, Start};
use crate::source_files::SourceFiles;
use crate::tui::selection::Selection;
use crate::tui::view::{AtCursor, Folds, ListingCursor, Rows};

/// The waves that a table's figures are taken over.
enum Sample {
    All,
    /// Those of the shaders that the stage filter lets through.
    Stage,
    /// These, of the chosen shader.
    Chosen(Vec<u32>),
}

impl Shell {
    pub(super) fn share(&mut self) {
        let view = &self.views[self.open];
        let compared = view.compared();
        if self.title.is_some() && compared.is_none() {
            return self.cx.complain("Open a capture first; y copies this list");
        }
        let Some(mut rows) = self.rows() else { return };
        let (session, selection) = (Arc::clone(&self.cx.session), self.cx.selection.clone());
        let view = &self.views[self.open];
        let sample = match (self.tab(), rows.name.as_str()) {
            (Tab::Hot, _) | (Tab::Timing, "shaders") => Sample::Stage,
            (Tab::Timing, "waves") => Sample::Chosen(selection.candidates(&session)),
            (Tab::Timing | Tab::Wave, _) => Sample::Chosen(view.waves(&self.cx)),
            _ => Sample::All,
        };
        let folders = self.cx.options.source_dir.clone();
        self.start("copying", move || {
            let block = match (rows.at_cursor.take(), compared) {
                (at_cursor, Some((comparison, pair))) => {
                    let excerpt = match at_cursor {
                        Some(AtCursor::Row { excerpt, .. }) => excerpt,
                        _ => first_of(rows),
                    };
                    Block::comparing(
                        comparison.sessions(),
                        pair.map(|it| &comparison.pairs[it]),
                        excerpt,
                    )
                }
                (Some(AtCursor::Row { start, excerpt }), None) => {
                    Block::new(&subject(&session, &selection, start, sample), excerpt)
                }
                (Some(AtCursor::Line(cursor)), None) => {
                    of_listing(&session, &selection, cursor, SourceFiles::open(&folders)?)?
                }
                (None, None) => Block::new(&Subject::whole(&session), first_of(rows)),
            };
            Ok(Outcome::Markdown(block.to_string()))
        });
    }
}

/// For a table that is all selected, or that has no row for a cursor.
fn first_of(rows: Rows) -> Excerpt {
    let all = (rows.build)(Folds::AsShown);
    let table = all.first(MAX_RANGE);
    Excerpt::of_table(&table).first_of(table.len(), all.len, "rows")
}

/// The commands that would choose the same waves, where the block has no other line for them.
fn choice(selection: &Selection, with_pick: bool) -> String {
    let picks = [selection.filter.pick].into_iter().chain(with_pick.then_some(selection.pick));
    let picks = picks.filter(|pick| !matches!(pick, Pick::All | Pick::One(_)));
    Vec::from_iter(picks.map(|pick| format!(":waves {pick}"))).join(" ")
}

/// `row` is what the cursor's row says of its place.
fn subject<'a>(
    session: &'a Session,
    selection: &Selection,
    row: Start,
    sample: Sample,
) -> Subject<'a> {
    const ROLE: &str = "marked row";
    match (sample, selection.stage) {
        (Sample::Stage, Some(stage)) => {
            let rows = Vec::from_iter(session.shaders().iter().filter(|row| selection.shows(row)));
            Subject::at(session, row, ROLE)
                .over_shaders(&rows)
                .chosen_by(format!("stage {}", stage.name()))
        }
        (Sample::All | Sample::Stage, _) => Subject::at(session, row, ROLE),
        (Sample::Chosen(waves), _) => {
            let only = waves.first().copied().filter(|_| waves.len() == 1);
            let start = Start {
                shader: selection.shader.map(|key| session.shader_id(key)),
                event: selection.event(),
                wave: only.or(row.wave),
                ..row
            };
            let choice = choice(selection, only.is_some());
            Subject::at(session, start, ROLE).over(&waves).chosen_by(choice)
        }
    }
}

/// The same as `annotate --markdown`, but at the cursor.
fn of_listing(
    session: &Session,
    selection: &Selection,
    cursor: ListingCursor,
    sources: SourceFiles,
) -> Result<Block> {
    let shader = selection.shader.and_then(|key| session.shader(key));
    let Some(shader) = shader else { anyhow::bail!("No shader is chosen") };
    let (waves, event) = (selection.waves(session), selection.event());
    let Selection { metric, statistic, .. } = *selection;
    let options = Options {
        metric,
        statistic,
        live_regs: cursor.with_registers,
        sources,
        scope: event.into(),
    };
    let annotated = Annotated::new(session, shader, &waves, &options);
    let excerpt = annotated.excerpt(Some(cursor.line), cursor.range, &options)?;
    let trips =
        cursor.shows_one_trip.then(|| "the figures are those of all the wave's trips".into());
    let subject = Subject::of_shader(session, (shader.key, Some(cursor.line)), (&waves, event));
    Ok(Block::new(&subject.chosen_by(choice(selection, true)), excerpt.noting(trips)))
}

#[cfg(test)]
mod tests {
    use crate::session::Session;
    use crate::tui::harness::Harness;

    fn copied(keys: &str) -> String {
        let mut viewer = Harness::new(Session::demo(), 80, 24);
        viewer.press(keys).press("Y").row_with("Copied this place as Markdown");
        viewer.clipboard().unwrap().to_owned()
    }

    fn command(block: &str) -> &str {
        block.lines().nth_back(1).unwrap()
    }

    #[test]
    fn a_listing_gives_its_range_or_the_lines_around_the_cursor() {
        let place = ":shader 0x80e247ef<Enter>:event #27<Enter>:100<Enter>";
        let around = copied(place);
        assert!(around.contains("Lines 88 to 106 of 285"), "{around}");
        let marked = around.lines().find_map(|line| line.split_once("  > ")).unwrap().0;
        let pc = marked.rsplit(' ').next().unwrap();
        assert_eq!(
            command(&around),
            format!("rgp-tui --demo --shader 80e247ef --event 27 --pc {pc}")
        );
        assert!(copied(&format!("{place}V:102<Enter>")).contains("Lines 100 to 102 of 285"));
        assert!(
            copied(&format!("{place}gVG")).contains("Lines 0 to 99 of 285, the start of a range")
        );
        let slow = copied(&format!("{place}:waves p90..<Enter>"));
        assert!(slow.contains("**Sample:** 5 waves (`:waves p90..`), of 49 traced"), "{slow}");
    }

    #[test]
    fn a_table_gives_the_rows_around_the_cursor_and_the_place_of_its_row() {
        let hot = copied(":pass Post<Enter>2Gg<Down>");
        let marked = hot.lines().find(|line| line.starts_with('>')).unwrap();
        let words: Vec<_> = command(&hot).split(' ').collect();
        assert_eq!(words[..5], ["rgp-tui", "--demo", "--pass", "Post", "--shader"]);
        assert!(marked.contains(words[5]) && words[6] == "--pc", "{hot}");
        assert!(hot.contains("Rows 1 to 15 of ") && hot.contains("**Pass:** `Post`, "), "{hot}");
        assert!(command(&copied(":event 27<Enter>4")).ends_with("--event 27"));
        assert!(command(&copied(":wave #336<Enter>3")).contains("--wave 336 --pc 0x"));
        assert!(command(&copied(":event 27<Enter>4k")).ends_with("--pass Lighting"));
        assert!(copied("2&s_waitcnt<Enter>").contains("only the rows that hold"));
    }

    #[test]
    fn every_view_has_a_block_of_a_size_to_paste() {
        for keys in ["", "h", "hh", "2", "3", "3l", "4", "5", "6", "7", "7l", "8"] {
            let block = copied(keys);
            assert!(block.contains("modelled") && block.contains("```text\n"), "{keys}: {block}");
            assert!(block.lines().count() < 60, "{keys}: {block}");
        }
    }

    #[test]
    fn several_waves_are_refused_with_the_reason() {
        Harness::new(Session::demo(), 160, 45)
            .press(":wave 1,2<Enter>")
            .row_with("one wave at a time");
    }
}
