//! Files that drivers wrote.

use crate::common::corpus;
use rgp_decoder::code::{Family, Program};
use rgp_decoder::container::{Capture, CounterKind, Error, QueueKind, Unit};
use rgp_decoder::testing::container::{CaptureBuilder, Rdf};
use std::collections::HashSet;
use std::path::{Path, PathBuf};

fn open(path: &Path) -> Result<Capture, Error> {
    Capture::parse(std::fs::read(path).unwrap().into())
}

/// Everything that an export depends on.
fn essence(capture: &Capture) -> String {
    let program = Program::from_capture(capture);
    assert_eq!((&capture.problems[..], program.problems()), (&[][..], &[][..]));
    let functions = program.functions().iter();
    let functions: Vec<_> =
        functions.map(|f| (&f.name, f.address, f.target, f.pipeline_hash, f.resources)).collect();
    let hash = |bytes: bytes::Bytes| xxhash_rust::xxh3::xxh3_64(&bytes);
    let streams = capture.streams.iter();
    let streams: Vec<_> =
        streams.map(|s| (s.shader_engine, s.detail_unit, hash(s.data.bytes().unwrap()))).collect();
    format!("{functions:?} {streams:?} {:?} {:?}", capture.api, capture.queue_events)
}

#[test]
#[ignore = "needs the corpus"]
fn every_capture_reads_cleanly_and_survives_being_rewritten() {
    let folders = ["radv", "tinygrad", "modelled"].map(|name| corpus(name).read_dir().unwrap());
    let paths = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let paths: Vec<PathBuf> = paths.filter(|path| path.extension().unwrap() == "rgp").collect();
    assert!(paths.len() >= 32);
    for path in paths {
        let capture = open(&path).unwrap();
        assert!(Program::from_capture(&capture).functions().iter().all(|function| function.placed));
        let builder = CaptureBuilder::rewrite(&capture);
        let form = Rdf { zstd: capture.file_size < 1 << 20, ..Rdf::PLAIN };
        for file in [builder.b00p(), builder.rdf(form)] {
            assert_eq!(
                essence(&Capture::parse(file.into()).unwrap()),
                essence(&capture),
                "{path:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn radv_describes_its_machine_queue_and_counters() {
    let capture = open(&corpus("radv/branch-cost.rgp")).unwrap();
    let gpu = capture.gpu.as_ref().unwrap();
    assert_eq!(
        (gpu.name.as_str(), gpu.active_cus, gpu.vgprs_per_simd),
        ("NAVI31", Some(96), Some(1536))
    );
    assert_eq!((gpu.memory_type, gpu.infinity_cache_bytes), (Some("GDDR6"), Some(96 << 20)));
    assert_eq!(capture.created.unwrap().to_string(), "2026-04-18 12:48:25");
    assert_eq!(capture.queues[0].kind, QueueKind::Graphics);

    let derived = capture.counters.iter().filter(|counter| counter.kind == CounterKind::Derived);
    assert_eq!((derived.count(), capture.counters.len()), (14, 33));
    let named = |name| capture.counters.iter().find(|counter| counter.name == name).unwrap();
    let busy = named("LDS Bank Conflict: Gpu Busy Cycles");
    assert_eq!((busy.group.as_str(), busy.unit, busy.interval_cycles), ("LDS", Unit::Cycles, 4096));
    assert_eq!(named("Fetch size").samples().unwrap()[0], (284_412_912_344, 2016.0));

    let as_rdf = Capture::parse(CaptureBuilder::rewrite(&capture).rdf(Rdf::PLAIN).into()).unwrap();
    assert_eq!(as_rdf.gpu, capture.gpu);
}

#[test]
#[ignore = "needs the corpus"]
fn the_modelled_frame_has_126_shaders_of_82_codes() {
    let program = Program::from_capture(&open(&corpus("modelled/frame-gfx1100.rgp")).unwrap());
    let names: HashSet<_> = program.shaders().map(|(_, shader)| &shader.name).collect();
    let codes: HashSet<_> = program.shaders().map(|(_, shader)| shader.code_hash).collect();
    assert_eq!((names.len(), codes.len()), (126, 82));
}

#[test]
#[ignore = "needs the corpus"]
fn a_crash_dump_lists_the_windows_drivers_shaders() {
    let capture = open(&corpus("rdf/graphics-pipelines.rgd")).unwrap();
    let program = Program::from_capture(&capture);
    assert!(capture.is_other_rdf());
    assert_eq!((program.objects().len(), program.shaders().count()), (47, 74));
    assert_eq!(program.target().unwrap().name(), "gfx1034");
    assert!(program.objects().iter().all(|object| object.family == Family::Pal));
    assert!(
        program
            .functions()
            .iter()
            .all(|f| f.placed && f.pipeline_hash.is_some() && !f.api_stages.is_empty())
    );
}

#[test]
#[ignore = "needs the corpus"]
fn the_rdf_librarys_own_files_are_another_kind() {
    for name in ["rdf/test.rdf", "rdf/empty-chunk.rdf", "rdf/empty-header.rdf"] {
        assert!(matches!(open(&corpus(name)), Err(Error::OtherRdf { .. })));
    }
}
