//! Shaders that have timing, but whose code the capture lacks.

use rgp_decoder::container::ApiKind;
use rgp_decoder::testing::Scenario;
use rgp_decoder::testing::container::{CaptureBuilder, Rdf};
use rgp_decoder::{HwStage, Target};

use crate::common::{Row, Run, corpus, run, run_with_input};

/// Two pixel shaders, and two vertex shaders behind one prolog, all as shader objects.
fn shader_objects() -> Scenario {
    Scenario::new("gfx1100").shader("blit", HwStage::Ps, "v_nop; s_endpgm").script(
        "draw ps=blit; run ps valu; drain
        draw gs=0x5000 ps=0x8000; run gs vmem jump=0x6000 valu; run ps salu +500 salu; drain
        draw gs=0x5000 ps=0x9000; run gs vmem jump=0x7000 salu
        run ps vmem +10 salu +4 export; run ps vmem +30 salu +4 export; run ps lds +90 export; drain",
    )
}

fn report(args: &[&str]) -> Run {
    run_with_input([args, &["-"]].concat(), &shader_objects().bytes())
}

fn column<'a>(rows: &'a [Row], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}

#[test]
fn each_address_is_a_row_and_the_stage_s_name_selects_them_all() {
    let rows = report(&["shaders", "--csv", "--shader", "unknown-ps"]).csv();
    assert_eq!(column(&rows, "shader"), ["unknown-ps.1", "unknown-ps.2"]);
    assert_eq!(column(&rows, "entry_pc"), ["0x8000", "0x9000"]);
    let vertex = report(&["shaders", "--csv", "--shader", "unknown-gs"]).csv();
    let mut addresses = column(&vertex, "entry_pc");
    addresses.sort_unstable();
    assert_eq!(addresses, ["0x6000", "0x7000"]);

    let waves = |shader| report(&["waves", "--csv", "--shader", shader]).csv();
    assert_eq!(waves("unknown-ps").len(), 4);
    assert_eq!(column(&waves("unknown-ps.2"), "shader"), ["unknown-ps.2"; 3]);
    let records = report(&["export", "--shader", "unknown-ps.1"]).csv();
    assert_eq!(column(&records, "shader"), ["unknown-ps.1"; 3]);
    report(&["disasm", "--shader", "unknown-ps"]).says(2, "unknown-ps stands for waves");
}

#[test]
fn only_the_records_before_the_jump_are_a_prolog_s() {
    let records = report(&["export", "--hw-stage", "gs", "--event", "1"]).csv();
    assert_eq!(
        column(&records, "status"),
        ["vertex-prolog", "vertex-prolog", "no-code", "no-code"]
    );
}

#[test]
fn annotate_lists_the_most_common_tokens() {
    let steps = report(&["annotate", "--csv", "--shader", "unknown-ps.2"]).csv();
    let tokens = ["vmem", "salu", "export", "wave end"].map(|token| format!("no code: {token}"));
    assert_eq!(column(&steps, "instruction"), tokens);
    let figures = ["pc", "hits", "latency", "min", "max", "blamed"].map(|name| &steps[0][name]);
    assert_eq!(figures, ["", "2", "40", "10", "30", ""]);
    let json = report(&["annotate", "--json", "--shader", "unknown-ps"]).json();
    assert_eq!(json["rows"].as_array().unwrap().len(), 3 + 4);

    assert!(report(&["annotate"]).text().contains("the most common tokens, from 2 of 3 waves"));
    assert!(!column(&report(&["annotate", "--csv"]).csv(), "pc").contains(&""));
}

#[test]
fn the_advice_is_for_the_capture_s_driver() {
    let advice = |capture: Vec<u8>| {
        let groups = run_with_input(["unresolved", "-", "--csv"], &capture).csv();
        groups.iter().find(|group| group["cause"] == "no-code").unwrap()["advice"].clone()
    };
    let radv = advice(shader_objects().bytes());
    assert!(radv.contains("RADV_DEBUG=noeso") && radv.contains("ZINK_DEBUG=noshobj"), "{radv}");
    let barrier_of_radeonsi = "marker 0x103 0xc000000a; marker 0x104 0";
    let script = format!("{barrier_of_radeonsi}; dispatch 0x7000; run cs valu");
    let radeonsi = advice(Scenario::new("gfx1100").script(&script).bytes());
    assert!(radeonsi.contains("another program's"), "{radeonsi}");

    let scenario = Scenario::new("gfx1100").shader("gone", HwStage::Cs, "v_nop; s_endpgm");
    let tokens = scenario.tokens("dispatch gone; run cs valu");
    let without_code =
        CaptureBuilder::new(Target::from_name("gfx1100").unwrap()).stream(0, &tokens);
    assert!(advice(without_code.b00p()).contains("pipelines alive"));
    let directx = without_code.clone().api(ApiKind::DirectX12).rdf(Rdf::PLAIN);
    assert!(advice(directx).contains("start Radeon Developer Panel"));
    assert!(advice(without_code.api(ApiKind::Hip).b00p()).contains("turn tracing on"));
}

#[test]
#[ignore = "needs the corpus"]
fn the_shader_objects_of_zink_and_ffmpeg_get_the_remedy_that_works() {
    for (name, records, in_prolog, shaders) in
        [("glmark2-zink", 5133, 156, 15), ("ffmpeg", 2157, 0, 4)]
    {
        let file = corpus(&format!("apps/{name}-gfx1100.rgp"));
        let groups = run(["unresolved", &file, "--csv"]).csv();
        let (prologs, rest): (Vec<_>, Vec<_>) =
            groups.iter().partition(|group| group["cause"] == "vertex-prolog");
        assert!(rest.iter().all(|it| it["cause"] == "no-code" && it["advice"].contains("noeso")));
        let sum = |groups: &[&Row]| -> u32 {
            groups.iter().map(|group| group["records"].parse::<u32>().unwrap()).sum()
        };
        assert_eq!((sum(&prologs), sum(&rest)), (in_prolog, records - in_prolog));
        assert_eq!(rest.len(), shaders);
    }
}
