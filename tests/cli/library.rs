//! The library's `open` and its example give what the application gives.

use std::io::Write;

use rgp_decoder::testing::elf::{Elf, Shader};
use rgp_decoder::{OpenError, Target, open};

use crate::common::{DEMO, corpus, run};

#[path = "../../decoder/examples/hottest.rs"]
#[expect(dead_code, reason = "only its `main` goes unused")]
mod example;

fn check(path: &str) {
    let opened = open(std::fs::read(path).unwrap()).unwrap();
    let top = run(["top", path, "-n", "1", "--csv"]).csv().remove(0);
    let expected = ["latency", "shader", "pc", "instruction"].map(|column| &*top[column]);
    assert_eq!(example::hottest(&opened).unwrap(), expected.join("  "), "{path}");
    let resolved: u64 = opened.trace.waves.iter().map(|wave| u64::from(wave.resolved)).sum();
    assert_eq!(run(["summary", path, "--json"]).json()["resolved"], resolved, "{path}");
}

#[test]
fn the_example_prints_the_first_line_of_top() {
    check(DEMO);
}

#[test]
#[ignore = "needs the corpus"]
fn the_example_prints_the_first_line_of_top_for_the_scenes() {
    for scene in ["gfx1030", "gfx1100-lossy", "gfx1201"] {
        check(&corpus(&format!("modelled/scene-{scene}.rgp")));
    }
}

#[test]
fn open_reads_a_packed_code_object_and_reports_damage_to_the_packing() {
    let elf = Elf::hsa(Target::from_name("gfx1100").unwrap()).with(Shader::kernel("k", &[0; 4]));
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&elf.build()).unwrap();
    let packed = encoder.finish().unwrap();
    for (cut, problems) in [(0, 0), (4, 1)] {
        let opened = open(packed[..packed.len() - cut].to_vec()).unwrap();
        assert_eq!((opened.program.functions().len(), opened.problems().count()), (1, problems));
    }
    assert!(matches!(open(packed[..4].to_vec()), Err(OpenError::Packing(_))));
}
