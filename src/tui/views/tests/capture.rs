use rgp_decoder::HwStage;
use rgp_decoder::container::{ApiKind, MarkerOperation};
use rgp_decoder::testing::Scenario;
use rgp_decoder::testing::container::{CaptureBuilder, Rdf};

use super::*;

fn builder() -> CaptureBuilder {
    let scenario = Scenario::new("gfx1201").shader("a", HwStage::Cs, "v_nop; s_endpgm");
    scenario.script("launch a; run queue valu").builder()
}

#[test]
fn user_marker_tables_are_listed_where_there_are_any() {
    use MarkerOperation::*;
    let label = |text: &str| Some(text.into());
    let operations = [Push(label("Frame")), Set(label("Sky")), Pop, Push(label("Menu"))];
    let file = builder().user_markers(5, &operations).rdf(Rdf::ZSTD);
    let mut viewer = Harness::new(Session::from_bytes(file), 80, 24);
    viewer.press("7h").row_with("[Markers 3]");
    let copied = viewer.press("y").clipboard().unwrap().lines().skip(1);
    let rows: Vec<_> = copied.map(|row| Vec::from_iter(row.split_whitespace()).join(" ")).collect();
    assert_eq!(rows, ["5 0 push Frame", "5 1 set Sky", "5 0 push Menu"]);
    viewer.resize(160, 45).row_with("Menu");
    demo("7h").row_with("[Counters");
}

#[test]
fn tinygrads_constants_are_not_shown_as_the_gpus() {
    let open = |api| {
        let builder = builder().api(api).edit(|capture| {
            let gpu = capture.gpu.as_mut().unwrap();
            (gpu.name, gpu.revision) = ("NAVI31".into(), 0xc8);
            capture.api.as_mut().unwrap().version = Some((12, 0));
        });
        Harness::new(Session::from_bytes(builder.b00p()), 160, 45)
    };
    let mut viewer = open(ApiKind::Hip);
    assert!(!viewer.screen().contains("NAVI31"));
    viewer.press("u").row_with("no shader clock");
    assert!(viewer.press("7").row_with("shader, stated").contains("unknown"));

    let mut viewer = open(ApiKind::Vulkan);
    viewer.row_with("NAVI31");
    viewer.press("u").row_with("MHz, the driver's estimate");
    assert!(viewer.press("7").row_with("shader, stated").contains("2,000 MHz"));
}

#[test]
fn unresolved_divides_the_resolved_records_as_the_header_does() {
    let mut viewer = Harness::new(damaged(), 200, 40);
    let header = viewer.row_with("% resolved");
    let ambiguous = header.split(" ambiguous").next().unwrap().rsplit(' ').next().unwrap();
    assert!(viewer.press("6").row_with("of resolved)").contains(&format!("({ambiguous})")));
}

#[test]
fn patches_are_listed_for_code_without_a_trace() {
    let count = |mut viewer: Harness| viewer.press("7lllly").clipboard().unwrap().lines().count();
    assert_eq!(count(Harness::new(traceless(), 80, 24)), count(demo("")));
}
