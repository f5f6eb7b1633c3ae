//! Both containers, read back from files that the test kit writes.

use crate::common::target;
use rgp_decoder::container::{
    ApiKind, Capture, CounterKind, Error, Format, MarkerOperation, QueueEventKind, QueueKind, Unit,
};
use rgp_decoder::testing::assembler::assemble;
use rgp_decoder::testing::container::{CaptureBuilder, Rdf, RdfChunk};
use rgp_decoder::testing::elf::{Elf, Shader};
use rgp_decoder::{Generation, GpuAddress, Target};

fn parse(file: Vec<u8>) -> Capture {
    Capture::parse(file.into()).unwrap()
}

/// A capture with something of everything that both containers hold.
fn sample() -> CaptureBuilder {
    let gfx1102 = target("gfx1102");
    let elf = Elf::pal(gfx1102).with(Shader::cs(&assemble(gfx1102, "s_endpgm")));
    CaptureBuilder::new(gfx1102)
        .api(ApiKind::DirectX12)
        .stream_from_unit(3, 2, &[3; 64])
        .stream_from_unit(1, 0, &[1; 32])
        .load(0xffff_8000_0000_1000, 0xabc, &elf)
        .unload(0x8000_0000_1000)
        .calibration(11, 22)
        .queue_event(QueueKind::Graphics, QueueEventKind::Submit, 100, 200)
        .queue_event(QueueKind::Compute, QueueEventKind::Signal, 0, 0)
        .hardware_counter(10, 3, 9, &[(100, 7), (200, 65535)])
        .hardware_counter(99, 0, 1, &[(100, 1), (200, 2)])
}

fn assert_is_sample(capture: &Capture) {
    assert_eq!(capture.problems, []);
    let gpu = capture.gpu.as_ref().unwrap();
    assert_eq!((gpu.name.as_str(), gpu.target), ("GFX1102", Some(target("gfx1102"))));
    assert_eq!((gpu.shader_engines, gpu.active_cus), (Some(4), Some(8)));
    assert_eq!((gpu.timestamp_hz, gpu.memory_bytes), (Some(100_000_000), None));
    assert_eq!(capture.api.unwrap().kind, ApiKind::DirectX12);

    let streams = capture.streams.iter();
    let streams: Vec<_> =
        streams.map(|s| (s.shader_engine, s.detail_unit, s.data.bytes().unwrap())).collect();
    assert_eq!(streams, [(1, Some(0), vec![1; 32].into()), (3, Some(2), vec![3; 64].into())]);

    assert!(capture.code_objects[0].data.bytes().unwrap().starts_with(b"\x7fELF"));
    let loads: Vec<_> = capture.loader_events.iter().map(|e| (e.unload, e.base, e.hash)).collect();
    let (base, hash) = (GpuAddress::new(0x8000_0000_1000), capture.correlations[0].hash);
    assert_eq!(loads, [(false, base, hash), (true, base, hash)]);
    assert_eq!(capture.correlations[0].api_hash, 0xabc);

    assert_eq!(capture.calibrations[0].gpu_timestamp, 22);
    let events = capture.queue_events.iter();
    let events: Vec<_> =
        events.map(|e| (e.kind, capture.queues[e.queue.unwrap()].kind, e.gpu_end)).collect();
    let submit = (QueueEventKind::Submit, QueueKind::Graphics, Some(200));
    assert_eq!(events, [submit, (QueueEventKind::Signal, QueueKind::Compute, None)]);

    let names: Vec<_> = capture.counters.iter().map(|counter| counter.name.as_str()).collect();
    assert_eq!(names, ["TCP[3] event 9", "block 99[0] event 1"]);
    assert_eq!(capture.counters[0].samples().unwrap(), [(100, 7.0), (200, 65535.0)]);
}

#[test]
fn every_b00p_writer_reads_the_same() {
    for file in [sample().b00p(), sample().old_b00p(), sample().pal_b00p()] {
        let capture = parse(file);
        assert_eq!(capture.format, Format::B00p);
        assert_is_sample(&capture);
    }
}

#[test]
fn every_rdf_version_reads_the_same_with_and_without_zstd() {
    for (version, zstd) in (1..=5).flat_map(|version| [(version, false), (version, true)]) {
        let capture = parse(sample().rdf(Rdf { version, zstd, ..Rdf::PLAIN }));
        assert_eq!(capture.format, Format::Rdf);
        assert_eq!(capture.streams[0].instruction_timing, (version >= 4).then_some(true));
        assert_is_sample(&capture);
    }
}

#[test]
fn structures_have_the_sizes_that_the_drivers_write() {
    let sizes = |version| {
        let chunks = sample().rdf_chunks(Rdf { version, ..Rdf::PLAIN });
        let named = |name| chunks.iter().find(|chunk| chunk.name == name).unwrap();
        (
            named("AsicInfo").data.len(),
            named("SqttData").header.len(),
            named("QueueEvent").data.len(),
        )
    };
    assert_eq!(
        [1, 2, 3, 4].map(sizes),
        [(568, 20, 72), (576, 24, 72), (608, 32, 72), (608, 40, 72)]
    );
    let first_two =
        |file| parse(file).chunks[..2].iter().map(|chunk| chunk.size).collect::<Vec<_>>();
    assert_eq!(first_two(sample().b00p()), [768, 560]);
    assert_eq!(first_two(sample().old_b00p()), [720, 1064]);
}

#[test]
fn the_old_rdf_magic_is_accepted() {
    let mut file = sample().rdf(Rdf::PLAIN);
    file[..8].copy_from_slice(b"RTA_DATA");
    assert_is_sample(&parse(file));
}

#[test]
fn newer_rdf_versions_are_read_by_their_known_prefix() {
    let mut chunks = sample().rdf_chunks(Rdf::PLAIN);
    for chunk in &mut chunks {
        chunk.version += 1;
        chunk.header.extend([0xee; 8]);
        let record_size = match chunk.name {
            "COLoadEvent" => 40,
            "SqttData" | "CodeObject" | "SpmSession" | "SpmCounterData" => continue,
            _ => chunk.data.len(),
        };
        chunk.data = chunk
            .data
            .chunks(record_size)
            .flat_map(|record| [record, &[0xee; 8]].concat())
            .collect();
    }
    let mut capture = parse(RdfChunk::file(&chunks));
    let warnings = std::mem::take(&mut capture.problems);
    assert_eq!(warnings.len(), 11, "one for each kind of chunk");
    assert!(warnings[0].message.starts_with("AsicInfo version 4 is newer"));
    assert_is_sample(&capture);
}

#[test]
fn the_traced_gpu_is_chosen_among_several() {
    let integrated = target("gfx1036");
    let other = CaptureBuilder::new(integrated).calibration(1, 2).load(0, 1, &Elf::pal(integrated));
    let mut chunks = other.rdf_chunks(Rdf { gpu_id: 7, ..Rdf::PLAIN });
    chunks.retain(|chunk| chunk.name != "ApiInfo");
    chunks.extend(sample().rdf_chunks(Rdf::PLAIN));
    let capture = parse(RdfChunk::file(&chunks));
    assert_eq!(capture.code_objects.len(), 1);
    assert_is_sample(&capture);
}

#[test]
fn a_pipeline_of_several_objects_is_joined_through_co_correlation() {
    let mut chunks = sample().rdf_chunks(Rdf::PLAIN);
    let pipeline = sample().build().correlations[0].hash;
    let data = [&pipeline.to_le_bytes()[..], &77u128.to_le_bytes(), &[0; 8]].concat();
    chunks.push(RdfChunk {
        name: "COCorrelation",
        version: 4,
        header: vec![1, 0, 0, 0],
        data,
        zstd: false,
    });
    let added = &parse(RdfChunk::file(&chunks)).correlations[1];
    assert_eq!((added.api_hash, added.hash), (0xabc, 77));
}

#[test]
fn unknown_chunks_are_listed_and_skipped() {
    let mut b00p = sample().b00p();
    b00p.extend([200, 0, 0, 0, 1, 0, 2, 0, 19, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3]);
    let mut chunks = sample().rdf_chunks(Rdf::PLAIN);
    chunks.push(RdfChunk {
        name: "SixteenCharsLong",
        version: 9,
        header: vec![],
        data: vec![1; 3],
        zstd: false,
    });
    for (file, listed) in
        [(b00p, ("type 200", "2.1", 19)), (RdfChunk::file(&chunks), ("SixteenCharsLong", "9", 3))]
    {
        let capture = parse(file);
        let last = capture.chunks.last().unwrap();
        assert_eq!((last.name.as_str(), last.version.as_str(), last.size), listed);
        assert_is_sample(&capture);
    }
}

#[test]
fn counter_values_that_look_like_a_chunk_header_are_not_taken_for_one() {
    let descriptor = [1, 0, 2, 0, 32, 0, 0, 0].into_iter().chain([0; 8]);
    let samples: Vec<(u64, u16)> = (1..).zip(descriptor).collect();
    let builder = CaptureBuilder::new(target("gfx1100")).stream(0, &[]);
    let mut file = builder.hardware_counter(6, 0, 4, &samples).b00p();
    for _ in ["as the last chunk", "before one of an unknown kind"] {
        let capture = parse(file.clone());
        assert_eq!(capture.problems, []);
        assert_eq!(capture.counters[0].samples().unwrap()[4], (5, 32.0));
        file.extend([13, 0, 0, 0, 0, 0, 0, 0, 16, 0, 0, 0, 0, 0, 0, 0]);
    }
}

#[test]
fn derived_counters_keep_their_names_groups_and_units() {
    let capture = sample()
        .derived_counter("Cache", "L2 hit\x1b[2J", Unit::Percent, &[(5, 12.5), (9, 100.0)])
        .derived_counter("Memory", "Fetch size", Unit::Bytes, &[(5, 64.0), (9, 0.0)])
        .build();
    let [.., hit, fetch] = &capture.counters[..] else { panic!() };
    assert_eq!((hit.group.as_str(), hit.name.as_str()), ("Cache", "L2 hit\u{fffd}[2J"));
    assert_eq!(
        (fetch.group.as_str(), fetch.unit, fetch.kind),
        ("Memory", Unit::Bytes, CounterKind::Derived)
    );
    assert_eq!(hit.samples().unwrap(), [(5, 12.5), (9, 100.0)]);
    assert_eq!(fetch.samples().unwrap(), [(5, 64.0), (9, 0.0)]);
}

#[test]
fn user_markers_get_their_text_from_the_string_table() {
    use MarkerOperation::{Pop, Push, Set};
    let operations = [Push(Some("Shadows".into())), Set(Some("影".into())), Pop, Push(None)];
    let capture = parse(sample().user_markers(5, &operations).rdf(Rdf::ZSTD));
    assert_eq!(capture.user_markers[0].command_buffer, 5);
    assert_eq!(capture.user_markers[0].operations, operations);
}

#[test]
fn the_drivers_own_error_is_shown() {
    let failed = CaptureBuilder::new(target("gfx1100")).driver_error("out of GPU memory");
    let capture = parse(failed.rdf(Rdf::PLAIN));
    assert_eq!(capture.driver_errors, ["out of GPU memory (SqttData failed with result -4)"]);
    assert!(!capture.is_other_rdf());
    let nothing_else = failed.edit(|capture| capture.gpu = None).rdf(Rdf::PLAIN);
    assert!(
        matches!(Capture::parse(nothing_else.into()), Err(Error::Driver(text)) if text.contains("GPU memory"))
    );
}

#[test]
fn a_full_trace_buffer_is_a_warning() {
    let mut chunks = sample().rdf_chunks(Rdf::PLAIN);
    let stream = chunks.iter_mut().find(|chunk| chunk.name == "SqttData").unwrap();
    stream.data = vec![1; 2 * 64 + 4096];
    let problems = parse(RdfChunk::file(&chunks)).problems;
    assert!(problems[0].message.contains("shader engine 3 filled its buffer"));
}

#[test]
fn every_generation_is_recognised_in_both_containers() {
    for &generation in Generation::ALL {
        let builder = CaptureBuilder::new(Target::typical(generation)).stream(0, &[]);
        for file in [builder.b00p(), builder.rdf(Rdf::PLAIN)] {
            assert_eq!(parse(file).gpu.unwrap().generation, Some(generation));
        }
    }
}

#[test]
fn an_unsupported_gpu_is_named() {
    let with = |name| sample().unsupported_gpu(name);
    for (file, name) in [
        (with("gfx8").b00p(), "gfx8"),
        (with("gfx13").b00p(), "graphics IP level 32"),
        (with("gfx12.5").rdf(Rdf::PLAIN), "gfx12.5"),
    ] {
        let gpu = parse(file).gpu.unwrap();
        assert_eq!((gpu.generation, gpu.generation_name.as_str()), (None, name));
    }
}

#[test]
fn a_chip_name_counts_only_within_the_stated_generation() {
    let described = |level: &str, name: &str| {
        let builder = CaptureBuilder::new(target(level)).stream(0, &[]);
        let gpu =
            builder.edit(|capture| capture.gpu.as_mut().unwrap().name = name.into()).build().gpu;
        gpu.map(|gpu| (gpu.generation.unwrap(), gpu.target.map(Target::name))).unwrap()
    };
    assert_eq!(described("gfx1030", "VANGOGH"), (Generation::Gfx10_3, Some("gfx1033")));
    assert_eq!(described("gfx1201", "NAVI31"), (Generation::Gfx12, None), "tinygrad's constant");
    assert_eq!(
        described("gfx1100", "GFX1151"),
        (Generation::Gfx11_5, Some("gfx1151")),
        "Mesa 25.0"
    );
}

#[test]
fn files_with_nothing_to_show_say_why() {
    let error = |file: &[u8]| Capture::parse(file.to_vec().into()).unwrap_err();
    assert_eq!(error(b""), Error::Empty);
    assert_eq!(error(b"\x89PNG\r\n"), Error::Foreign);
    for start in [&b"B0"[..], b"B00P", b"AMD_RDF \x03", &sample().b00p()[..60]] {
        assert!(matches!(error(start), Error::Unreadable(_)));
    }
    let chunk = RdfChunk {
        name: "RawAccelStruct",
        version: 1,
        header: vec![],
        data: vec![0; 9],
        zstd: false,
    };
    assert!(error(&RdfChunk::file(&[chunk])).to_string().contains("another kind of RDF file"));
}

/// The file is a mapping that is never touched between its chunks, so it takes no memory.
#[test]
#[cfg(target_pointer_width = "64")]
fn b00p_offsets_may_wrap_past_4_gib() {
    const STREAM_SIZE: usize = 0x9000_0000;
    let small = CaptureBuilder::new(target("gfx1100"))
        .stream(0, &[])
        .stream(1, &[])
        .stream(2, &[9; 32])
        .b00p();
    let length = small.len() + 2 * STREAM_SIZE;
    let mut file = memmap2::MmapOptions::new().len(length).no_reserve_swap().map_anon().unwrap();
    file[..56].copy_from_slice(&small[..56]);
    let mut at = 56;
    for chunk in parse(small.clone()).chunks {
        let mut bytes = small[chunk.offset as usize..][..chunk.size as usize].to_vec();
        let size = bytes.len() + if chunk.size == 24 { STREAM_SIZE } else { 0 };
        if chunk.name == "SqttData" {
            for (field, value) in [(8, size), (16, at + 24), (20, size - 24)] {
                bytes[field..][..4].copy_from_slice(&(value as u32).to_le_bytes());
            }
        }
        file[at..][..bytes.len()].copy_from_slice(&bytes);
        at += size;
    }
    let capture = Capture::parse(bytes::Bytes::from_owner(file)).unwrap();
    assert_eq!(capture.problems, []);
    assert_eq!(capture.streams[1].data.len(), STREAM_SIZE as u64);
    assert_eq!(capture.streams[2].offset, length as u64 - 32);
    assert_eq!(capture.streams[2].data.bytes().unwrap(), [9; 32][..]);
}
