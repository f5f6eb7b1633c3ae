//! The named counters, as Mesa writes them in B00P and Radeon Developer Panel in RDF.

use rgp_decoder::container::{Capture, CounterKind, Unit};
use rgp_decoder::testing::container::{CaptureBuilder, Rdf, RdfChunk};

use crate::common::target;

fn sample() -> CaptureBuilder {
    CaptureBuilder::new(target("gfx1100"))
        .stream(0, &[0; 32])
        .derived_counter("Cache", "L2 cache hit", Unit::Percent, &[(5, 50.0), (9, 0.0)])
        .component("Hits", &[4.0, 0.0])
        .component("Requests", &[8.0, 0.0])
        .derived_counter("Time", "Busy", Unit::Nanoseconds, &[(5, 3.0), (9, 4.0)])
        .component("Gpu Busy Cycles", &[6.0, 8.0])
}

fn parse(file: Vec<u8>) -> Capture {
    Capture::parse(file.into()).unwrap()
}

fn names(capture: &Capture) -> Vec<&str> {
    capture.counters.iter().map(|counter| counter.name.as_str()).collect()
}

#[test]
fn every_writer_s_counters_have_their_components_and_denominators() {
    let rewritten = CaptureBuilder::rewrite(&sample().build()).rdf(Rdf::ZSTD);
    // The old B00P file has them in chunk type 12.
    for file in [sample().b00p(), sample().old_b00p(), sample().rdf(Rdf::PLAIN), rewritten] {
        let capture = parse(file);
        assert_eq!(capture.problems, []);
        let [hit, busy, hits, _, _] = &capture.counters[..] else {
            panic!("{:?}", names(&capture))
        };
        assert_eq!((&*hit.name, &*hit.group, hit.unit), ("L2 cache hit", "Cache", Unit::Percent));
        assert_eq!(hit.samples().unwrap(), [(5, 50.0), (9, 0.0)]);
        assert_eq!(hit.denominators().unwrap(), Some(vec![8.0, 0.0]));
        assert_eq!((busy.unit, busy.denominators().unwrap()), (Unit::Nanoseconds, None));
        assert_eq!(
            (&*hits.name, &*hits.group, hits.kind),
            ("L2 cache hit: Hits", "Cache", CounterKind::Component)
        );
    }
}

#[test]
fn the_panel_s_counters_are_read_although_their_gpu_id_is_another_gpu_s() {
    let mut chunks = sample().rdf_chunks(Rdf::PLAIN);
    let other = CaptureBuilder::new(target("gfx1036")).rdf_chunks(Rdf { gpu_id: 0, ..Rdf::PLAIN });
    chunks.extend(other.into_iter().filter(|chunk| chunk.name == "AsicInfo"));
    chunks.reverse();
    let capture = parse(RdfChunk::file(&chunks));
    let hit = capture.counters.iter().find(|counter| counter.name == "L2 cache hit").unwrap();
    assert_eq!((&*hit.group, hit.denominators().unwrap()), ("Cache", Some(vec![8.0, 0.0])));
}

#[test]
fn a_damaged_counter_of_the_panel_s_is_left_out_alone() {
    let damages: [fn(&mut RdfChunk); 4] = [
        |chunk| chunk.data.truncate(9),
        |chunk| _ = chunk.data.drain(..8),
        |chunk| chunk.header.truncate(20),
        |chunk| chunk.header[8..12].fill(0xff),
    ];
    for damage in damages {
        let mut chunks = sample().rdf_chunks(Rdf::PLAIN);
        damage(chunks.iter_mut().find(|chunk| chunk.name == "DerivedSpmCtr").unwrap());
        let capture = parse(RdfChunk::file(&chunks));
        assert_eq!(names(&capture), ["Busy", "Hits", "Requests", "Busy: Gpu Busy Cycles"]);
        let [problem] = &capture.problems[..] else { panic!("{:?}", capture.problems) };
        assert!(problem.to_string().contains("DerivedSpmCtr chunk is damaged"));
    }
}
