//! The means and gaps of sampled counters.

use rgp_decoder::container::Unit;
use rgp_decoder::testing::Scenario;
use rgp_decoder::testing::container::Rdf;

use crate::common::{Run, corpus, run, run_with_input};

const HIT_RATE: [&str; 3] = ["--counter", "L2 cache hit", "--csv"];

/// The samples of the rate itself, without those of its components.
fn samples(run: &Run) -> Vec<String> {
    let rows = run.csv().into_iter().filter(|row| row["kind"] == "derived");
    rows.map(|row| row["value"].clone()).collect()
}

#[test]
fn a_hit_rate_is_all_hits_over_all_requests_in_both_containers() {
    let builder = (Scenario::new("gfx1100").script("").builder())
        .derived_counter("Cache", "L2 cache hit", Unit::Percent, &[(1, 100.0), (2, 0.0), (3, 50.0)])
        .component("Requests", &[90.0, 0.0, 10.0]);
    for file in [builder.b00p(), builder.rdf(Rdf::PLAIN)] {
        let counters =
            |more: &[&str]| run_with_input([&["counters", "-"], more, &HIT_RATE].concat(), &file);
        assert_eq!(samples(&counters(&[])), ["100", "", "50"]);
        let rate = &counters(&["--list"]).csv()[0];
        assert_eq!(["min", "mean", "max"].map(|column| &rate[column]), ["50", "95", "100"]);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn a_real_hit_rate_agrees_with_its_own_counts() {
    let file = corpus("radv/cmp-chain.rgp");
    let rate = &run([&["counters", &file, "--list"], &HIT_RATE[..]].concat()).csv()[0];
    assert_eq!(rate["mean"], format!("{:.3}", 100.0 * 1245.0 / 1268.0));
}

#[test]
#[ignore = "needs the corpus"]
fn a_file_in_the_panel_s_shape_has_its_named_counter_and_one_timed_engine() {
    let file = corpus("../cases/frames/developer-panel.rgp");
    assert_eq!(samples(&run([&["counters", &file], &HIT_RATE[..]].concat())), ["50", "60", "70"]);
    assert!(run(["summary", &file]).text().contains("one SIMD in 1 of 6 shader engines"));
}
