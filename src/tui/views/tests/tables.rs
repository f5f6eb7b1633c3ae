use super::*;
use crate::load::{Entry, Request, Source};
use crate::tui::shell::{Effect, Exit, Shell};

/// The keys that lead to each table with more than one row, and a word in some of its rows.
const TABLES: [(&str, &str); 12] = [
    ("2", "image_sample"),
    ("3", "s_waitcnt"),
    (">3d", "Lighting"),
    ("4", "Dispatch"),
    ("5i", "1"),
    ("6", "stray"),
    ("8", "scalar"),
    ("7", "cache"),
    ("7ll", "5"),
    ("7lll", "Lighting"),
    ("7llll", "exp"),
    ("7lllll", "Sqtt"),
];

#[test]
fn every_table_sorts_by_every_column_with_the_cursor_on_its_row() {
    for (keys, _) in TABLES {
        let mut harness = demo(keys);
        let unsorted = harness.resize(200, 30).press("Gy").clipboard().unwrap().to_owned();
        let words = |harness: &Harness| {
            let row = cursor_row(harness);
            let cells = row.split('▶').nth(1).unwrap().split(['│', '▐']).next().unwrap().to_owned();
            cells.split_whitespace().map(str::to_owned).collect::<Vec<_>>()
        };
        let row = words(&harness);
        let mut orders = std::collections::BTreeSet::from([unsorted]);
        for _ in 0..14 {
            orders.insert(harness.press("sIy").clipboard().unwrap().to_owned());
            assert!(words(&harness).contains(&row[0]), "{keys}: {row:?}\n{}", harness.screen());
        }
        assert!(orders.len() > 1, "{keys}");
    }
}

#[test]
fn every_table_searches_filters_and_copies() {
    for (keys, word) in TABLES {
        let mut harness = demo(keys);
        let all = harness.resize(200, 30).press("y").clipboard().unwrap().lines().count();
        let row = cursor_row(harness.press(&format!("/{word}<Enter>")));
        assert!(row.contains(word), "{keys}: {row}");
        let some = harness.press(&format!("&{word}<Enter>y")).clipboard().unwrap().lines().count();
        assert!(1 < some && some <= all, "{keys}: {some} of {all}");
        assert_eq!(harness.press("&?!<Enter>y").clipboard().unwrap().lines().count(), 1, "{keys}");
    }
}

#[test]
fn sorting_events_gives_the_longest_first() {
    let session = Session::demo();
    let durations = session.events().events().map(|node| node.figures.duration());
    let (longest, _) = durations.enumerate().max_by_key(|&(_, duration)| duration).unwrap();
    demo("4sg").row_with(&format!("Event {longest} "));
}

#[test]
fn u_shows_time_but_exports_keep_cycles() {
    let mut harness = demo("4y");
    let cycles = harness.clipboard().unwrap().to_owned();
    assert!(cursor_row(harness.press("u")).contains("µs"));
    assert_eq!(harness.press("y").clipboard().unwrap(), cycles);
}

#[test]
fn a_folder_shows_each_capture_s_waves_or_its_fault() {
    let folder = tempfile::tempdir().unwrap();
    let entry = |(name, bytes): (&str, &[u8])| {
        std::fs::write(folder.path().join(name), bytes).unwrap();
        Entry {
            path: folder.path().join(name),
            size: bytes.len() as u64,
            modified: None,
            is_run: false,
        }
    };
    let entries = [("empty.rgp", &[][..]), ("scene.rgp", DEMO)].map(entry).into();
    let view = crate::tui::views::folder(entries, Request::new(Source::Demo));
    let shell = Shell::single(
        Harness::context(Session::empty("folder".into()).into()),
        "folder".into(),
        view,
    );
    let mut harness = Harness::around(shell, 80, 24);
    assert!(harness.row_with("empty.rgp").contains(" ? "));
    let waves = crate::tui::text::grouped(Session::demo().trace.waves.len() as u64);
    assert!(harness.row_with("scene.rgp").contains(&waves));
    harness.press("H<Enter>");
    assert_eq!(harness.effects, [Effect::Exit(Exit::Open(folder.path().join("scene.rgp")))]);
}
