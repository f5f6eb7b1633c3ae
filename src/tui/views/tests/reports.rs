//! The viewer's figures are the reports'.

use std::collections::HashMap;
use std::sync::Arc;

use rgp_decoder::HwStage;
use rgp_decoder::testing::Scenario;
use serde_json::Value;

use super::*;
use crate::analysis::lines::hot::Wanted;
use crate::analysis::lines::{Metric, Statistic};
use crate::report::findings;
use crate::report::table::{Format, Table};
use crate::report::{annotate, events, shaders, timeline, top, waves};
use crate::source_files::SourceFiles;
use crate::tui::selection::Selection;
use crate::tui::text;

/// The rows that `E` writes after some keys.
fn exported(session: &Arc<Session>, keys: &str) -> Vec<Value> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("table.json");
    let mut viewer = Harness::new(Arc::clone(session), 80, 24);
    viewer.press(keys).press("E").press(path.to_str().unwrap()).press("<Enter>");
    rows_of(&std::fs::read(path).unwrap())
}

fn rows_of(json: &[u8]) -> Vec<Value> {
    serde_json::from_slice::<Value>(json).unwrap()["rows"].as_array().unwrap().clone()
}

fn reported(table: Table) -> Vec<Value> {
    serde_json::from_value(serde_json::to_value(table).unwrap()).unwrap()
}

/// Pairs rows by the first of `columns`, and compares the rest. Each is a name, or `E's=report's`.
#[track_caller]
fn assert_agree(exported: &[Value], reported: &[Value], columns: &str) {
    let names = columns.split_whitespace().map(|it| it.split_once('=').unwrap_or((it, it)));
    let names: Vec<_> = names.collect();
    let by_key: HashMap<_, _> = reported.iter().map(|row| (&row[names[0].1], row)).collect();
    assert!(!exported.is_empty());
    for row in exported {
        let other = by_key[&row[names[0].0]];
        for &(own, theirs) in &names {
            assert_eq!(
                row.get(own).expect(own),
                other.get(theirs).expect(theirs),
                "{own} in {row}"
            );
        }
    }
}

/// Compares every table that is a report too, and returns the rows of shaders and of events.
fn compare(session: Arc<Session>) -> [Vec<Value>; 2] {
    let shader_rows = exported(&session, "hh");
    let listed =
        Vec::from_iter(session.shaders_and_called().into_iter().chain(session.unattributed()));
    assert_agree(
        &shader_rows,
        &reported(shaders::table(&session, &listed)),
        "shader cost_percent waves waves_launched vgprs sgprs occupancy lds_bytes scratch_bytes \
         latency pipeline_hash occupancy_at_most frame_percent frame_us frame_at_least bound \
         waves_per_simd",
    );

    let shader = session.shader(Selection::first(&session).shader.unwrap()).unwrap();
    let all_waves = reported(waves::table(&session, &shader.totals.waves));
    assert_agree(
        &exported(&session, "h"),
        &all_waves,
        "wave lifetime start=wave_start event records wait_percent se simd slot verdict \
         event_certain label frame_start",
    );

    let mut event_rows = exported(&session, "4");
    event_rows.retain(|row| row["kind"] == "event");
    assert_agree(
        &event_rows,
        &reported(events::table(&session, false)),
        "event label_path=label duration work waves_traced=waves waves_launched queue draws \
         mixed_with at_least frame_percent frame_us pass",
    );

    assert_agree(
        &exported(&session, "8"),
        &reported(findings::COLUMNS.table(&session, session.findings())),
        "finding kind frame_percent shader pc event",
    );

    let ranked = |metric| {
        let lines = session.hot_lines(
            &session.breakdown().total.waves,
            Wanted { others: true, ..Wanted::all(metric) },
            Default::default(),
        );
        reported(top::table(&session, &lines, metric, Format::Json))
    };
    let names = "rank share_percent shader pc hits latency_total=latency frame_percent";
    assert_agree(&exported(&session, "2"), &ranked(Metric::Frame), names);
    assert_agree(
        &exported(&session, "2m"),
        &ranked(Metric::Latency),
        "rank share_percent shader label pc instruction copies hits latency_total=total \
         latency_per_hit=mean",
    );

    let (metric, statistic) = (Metric::Latency, Statistic::Total);
    let sources = SourceFiles::open(&[]).unwrap();
    let options = annotate::Options {
        scope: Default::default(),
        metric,
        statistic,
        live_regs: false,
        sources,
    };
    let mut json = Vec::new();
    annotate::write(
        &session,
        &[(shader, shader.totals.waves.to_vec())],
        &options,
        Format::Json,
        &mut json,
    )
    .unwrap();
    assert_agree(
        &exported(&session, "tt"),
        &rows_of(&json),
        "pc block instruction hits cost_percent latency_total=latency stall_total=stall \
         idle_total=idle uncovered_total=uncovered blamed_total=blamed ambiguous_percent",
    );
    [shader_rows, event_rows]
}

#[test]
fn exports_equal_the_reports_and_keep_their_bounds() {
    let [shaders, _] = compare(Session::demo());
    assert!(shaders.iter().any(|row| row["occupancy_at_most"] == true));
    assert!(shaders.iter().any(|row| row["pipeline_hash"].as_str().unwrap().starts_with("0x0")));
    let [_, events] = compare(damaged().into());
    assert!(events.iter().any(|row| row["at_least"] == true));
}

#[test]
fn a_loss_of_data_is_exported_as_a_bound_and_a_line_without_a_token_has_no_hits() {
    let code = "v_nop; s_delay_alu 0; s_cbranch_execz done; v_nop; done: s_endpgm";
    let script = "launch a; run queue valu +9 taken; start queue; valu; mute; end; lose
        +900 launch a; run queue valu +5 taken";
    let scenario = Scenario::new("gfx1100").shader("a", HwStage::Cs, code).script(script);
    let session = Arc::new(Session::from_bytes(scenario.bytes()));
    assert_eq!(compare(Arc::clone(&session))[1][0]["at_least"], true);
    let lines = exported(&session, "");
    assert_eq!((&lines[1]["hits"], &lines[3]["hits"]), (&Value::Null, &0.into()));
    assert!(Harness::new(session, 80, 24).row_with("s_delay_alu").contains(" ? "));
}

#[test]
#[ignore = "needs the corpus"]
fn exports_of_the_lossy_scene_equal_the_reports() {
    let [_, events] = compare(Session::corpus("modelled/scene-gfx1100-lossy").into());
    assert!(events.iter().any(|row| row["at_least"] == true));
}

#[test]
fn details_gives_the_confidence_shares_of_the_shader_list() {
    let scenario = Scenario::new("gfx1100")
        .shader("a", HwStage::Cs, "v_nop; v_nop; s_endpgm")
        .script("dispatch a; run cs valu valu; run cs vmem lds smem vmem lds smem");
    let session = Arc::new(Session::from_bytes(scenario.bytes()));
    assert!(session.shaders()[0].totals.records.unresolved > 0);
    let listed = &exported(&session, "hh")[0];
    let mut viewer = Harness::new(session, 160, 60);
    viewer.press("iw");
    for name in ["exact", "inferred", "ambiguous"] {
        let share = text::percent(listed[format!("{name}_percent")].as_f64().unwrap() / 100.0);
        let row = viewer.row_with(&format!("  {name:10} "));
        assert!(row.contains(&format!(" {share} ")), "{share}: {row}");
    }
}

#[test]
fn a_wave_starts_within_its_event_and_has_one_wait_share() {
    let session = Session::demo();
    let numbers: Vec<_> = (0..session.trace.waves.len() as u32).collect();
    let (all, events) = (waves::table(&session, &numbers), events::table(&session, false));
    let (all, events) = (reported(all), reported(events));
    assert!(all.iter().any(|wave| wave["frame_start"] != wave["wave_start"]));
    for wave in &all {
        let event = &events[wave["event"].as_u64().unwrap() as usize];
        let since = wave["frame_start"].as_i64().unwrap() - event["start"].as_i64().unwrap();
        assert!((0..=event["duration"].as_i64().unwrap()).contains(&since), "{wave}");
    }
    let share = all[336]["wait_percent"].as_f64().unwrap();
    demo(":wave 336<Enter>3").row_with(&format!("waiting {share:.1}%"));
}

#[test]
fn a_wave_has_its_own_event_s_label() {
    let script = "push near; draw ps=a; run ps valu; drain; pop
        push far; draw ps=a; start ps; valu; +90 end; drain; pop";
    let scenario =
        Scenario::new("gfx1100").shader("a", HwStage::Ps, "v_nop; s_endpgm").script(script);
    let session = Session::from_bytes(scenario.bytes());
    let wave = &reported(waves::table(&session, &[0]))[0];
    assert_eq!(
        (&wave["label"], session.shaders()[0].label.as_deref()),
        (&"near".into(), Some("far"))
    );
    let mut csv = Vec::new();
    timeline::write(&session, &[0], &mut csv).unwrap();
    assert!(csv.ends_with(format!(",complete,near,{}\n", wave["frame_start"]).as_bytes()));
    let title = Harness::new(session, 80, 24).press(":wave 0<Enter>3").row_with("· lifetime");
    assert!(title.contains(" near "), "{title}");
}

#[test]
fn a_record_is_known_by_one_number() {
    let mut viewer = demo("3gjj");
    viewer.row_with("#2 · last #");
    viewer.press("i").row_with("Record 2");
}

#[test]
fn a_copy_leaves_out_folded_rows_and_an_export_has_them() {
    let session = Session::demo();
    let copied = |keys| demo(keys).clipboard().unwrap().lines().count() - 1;
    let outermost = session.events().nodes.iter().filter(|node| node.depth <= 1).count();
    assert_eq!(copied("4Zy"), outermost);
    assert_eq!(exported(&session, "4Z").len(), session.events().nodes.len());
    let listing =
        session.program.listing(Selection::first(&session).shader.unwrap().function().unwrap());
    assert_eq!(copied("Zy"), listing.blocks().len());
    assert_eq!(exported(&session, "Z").len(), listing.len());
}

#[test]
fn hot_s_filter_finds_addresses_offsets_and_instructions() {
    let session = Session::demo();
    let all = exported(&session, "2");
    for column in ["pc", "offset", "instruction"] {
        let cell = |row: &Value, column: &str| row[column].as_str().unwrap().to_owned();
        let wanted = cell(&all[3], column);
        let has = |row: &&Value| {
            ["pc", "offset", "instruction"].iter().any(|it| cell(row, it).contains(&wanted))
        };
        let found = exported(&session, &format!("2&{wanted}<Enter>"));
        assert_eq!(found, Vec::from_iter(all.iter().filter(has).cloned()), "{wanted}");
    }
}
