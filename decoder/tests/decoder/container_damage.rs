//! Cut and corrupted files show what is still readable, and say what is not.

use rgp_decoder::code::Program;
use rgp_decoder::container::{Capture, Chunk, MarkerOperation, QueueEventKind, QueueKind, Unit};
use rgp_decoder::testing::assembler::assemble;
use rgp_decoder::testing::container::{CaptureBuilder, Rdf, RdfChunk};
use rgp_decoder::testing::elf::{Elf, Shader};
use rgp_decoder::{Problem, Target};

fn objects() -> [Elf; 3] {
    let target = Target::from_name("gfx1100").unwrap();
    let code = assemble(target, "top: s_nop 0; s_cbranch_scc1 top; s_endpgm");
    [
        Elf::mesa(target).with(Shader::vs(&code)).with(Shader::ps(&code)),
        Elf::pal(target).with(Shader::cs(&code)).with(Shader::function("miss", &code)).name("Rays"),
        Elf::hsa(target).with(Shader::kernel("_Z3addPf", &code)),
    ]
}

fn sample() -> CaptureBuilder {
    let [mesa, pal, hsa] = objects();
    CaptureBuilder::new(Target::from_name("gfx1100").unwrap())
        .load(0x1_0000, 1, &mesa)
        .load(0x2_0000, 2, &pal)
        .load(0x3_0000, 3, &hsa)
        .stream(0, &[0x11; 96])
        .stream(1, &[0x22; 96])
        .queue_event(QueueKind::Graphics, QueueEventKind::Submit, 1, 2)
        .calibration(1, 2)
        .hardware_counter(6, 0, 4, &[(1, 2), (3, 4)])
        .derived_counter("Cache", "Hits", Unit::Items, &[(1, 2.0), (3, 4.0)])
        .user_markers(1, &[MarkerOperation::Push(Some("Pass".into())), MarkerOperation::Pop])
}

fn parse(file: &[u8]) -> Capture {
    Capture::parse(file.to_vec().into()).unwrap()
}

fn chunk(file: &[u8], name: &str) -> Chunk {
    parse(file).chunks.into_iter().find(|chunk| chunk.name == name).unwrap()
}

fn streams(capture: &Capture) -> Vec<Vec<u8>> {
    capture.streams.iter().map(|stream| stream.data.bytes().unwrap().into()).collect()
}

fn addresses(program: &Program) -> Vec<u64> {
    program.shaders().map(|(_, shader)| shader.address.get()).collect()
}

fn mentions(problems: &[Problem], words: &str) -> bool {
    problems.iter().any(|problem| problem.message.contains(words) && problem.offset.is_some())
}

/// Does everything that is otherwise put off until first use, and checks what must hold for any input.
fn exercise(program: &Program) {
    for (id, function) in program.iter() {
        let listing = program.listing(id);
        let text = [&function.symbol, function.display_name().unwrap_or("")].concat();
        assert!(!text.contains(char::is_control));
        assert_eq!(
            listing.blocks().iter().map(|block| block.range.len()).sum::<usize>(),
            listing.len()
        );
        for index in 0..listing.len() {
            assert_eq!(program.resolve(program.line(id, index)), Some((id, index)));
            listing.write_text(index, &mut String::new());
        }
        program.has_source(id);
        program.locate(function.address, function.pipeline_hash);
    }
}

fn open(file: Vec<u8>) -> Option<Capture> {
    let capture = Capture::parse(file.into()).ok()?;
    capture.streams.iter().for_each(|stream| drop(stream.data.bytes()));
    capture.counters.iter().for_each(|counter| drop(counter.samples()));
    exercise(&Program::from_capture(&capture));
    Some(capture)
}

/// Overwrites a few fields with values at which arithmetic goes wrong.
fn corrupt(file: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut file = file.to_vec();
    for _ in 0..random.usize(1..4) {
        let values = [0, u64::MAX, i64::MAX as u64, 0x7fff_ffff, random.u64(..), random.u64(..64)];
        let value = values[random.usize(..values.len())].to_le_bytes();
        let (at, size) = (random.usize(..file.len() - 8), 1 << random.usize(..4));
        file[at..][..size].copy_from_slice(&value[..size]);
    }
    file
}

#[test]
fn a_b00p_file_cut_at_any_byte_keeps_what_came_before() {
    for file in [sample().b00p(), sample().pal_b00p()] {
        let whole = parse(&file);
        let gpu_known = chunk(&file, "AsicInfo").offset as usize + 100;
        for size in gpu_known..file.len() {
            let capture = parse(&file[..size]);
            let between_chunks = whole.chunks.iter().any(|chunk| chunk.offset == size as u64);
            assert!(between_chunks || mentions(&capture.problems, "cut short"), "at {size}");
            let end = |offset: u64, length: u64| offset + length <= size as u64;
            let whole_objects = whole.code_objects.iter().filter(|o| end(o.offset, o.data.len()));
            assert_eq!(capture.code_objects.len(), whole_objects.count(), "at {size}");
            let begun = whole.streams.iter().filter(|stream| end(stream.offset, 0));
            let prefixes: Vec<_> =
                begun.map(|s| &file[s.offset as usize..size.min(s.offset as usize + 96)]).collect();
            assert_eq!(streams(&capture), prefixes, "at {size}");
            assert!(
                capture.streams.iter().all(|stream| stream.cut_short == (stream.data.len() < 96))
            );
        }
    }
}

#[test]
fn a_b00p_file_cut_between_chunks_is_noticed_when_it_lacks_its_streams() {
    let file = sample().b00p();
    let capture = parse(&file[..chunk(&file, "SqttDescriptor").offset as usize]);
    assert!(mentions(&capture.problems, "cut short"));
}

#[test]
fn a_damaged_chunk_header_costs_no_more_than_that_chunk() {
    let file = sample().b00p();
    let at = chunk(&file, "QueueEvent").offset as usize;
    for size in [0, 17, 200, u32::MAX] {
        let mut file = file.clone();
        file[at + 8..][..4].copy_from_slice(&size.to_le_bytes());
        let capture = parse(&file);
        assert!(mentions(&capture.problems, "damaged"), "size {size}");
        assert_eq!(streams(&capture), [[0x11; 96], [0x22; 96]], "size {size}");
        assert_eq!(addresses(&Program::from_capture(&capture)).len(), 4);
    }
}

#[test]
fn a_damaged_record_length_loses_no_code_object() {
    let mut file = sample().b00p();
    let at = parse(&file).code_objects[1].offset as usize - 4;
    file[at..][..4].copy_from_slice(&12345u32.to_le_bytes());
    assert_eq!(
        addresses(&Program::from_capture(&parse(&file))),
        [0x1_0000, 0x1_0100, 0x2_0000, 0x3_1000]
    );
}

#[test]
fn one_bad_code_object_affects_no_other() {
    for mut file in [sample().b00p(), sample().rdf(Rdf::PLAIN)] {
        let at = parse(&file).code_objects[1].offset;
        file[at as usize + 4..][..60].fill(0x55);
        let program = Program::from_capture(&parse(&file));
        assert_eq!(addresses(&program), [0x1_0000, 0x1_0100, 0x3_1000]);
        assert_eq!(program.problems()[0].offset, Some(at));
    }
}

#[test]
fn a_code_object_that_has_lost_its_magic_shifts_no_other() {
    let mut file = sample().b00p();
    let at = parse(&file).code_objects[1].offset;
    file[at as usize] = 0;
    let program = Program::from_capture(&parse(&file));
    assert_eq!(addresses(&program), [0x1_0000, 0x1_0100, 0x3_1000]);
    assert_eq!(program.problems()[0].offset, Some(at));
}

#[test]
fn an_object_with_damaged_metadata_is_still_placed() {
    let mut file = sample().b00p();
    let note = file.windows(8).position(|bytes| bytes == b"AMDGPU\0\0").unwrap();
    file[note + 8] = 0xc1;
    let program = Program::from_capture(&parse(&file));
    assert_eq!(addresses(&program), [0x1_0000, 0x1_0100, 0x2_0000, 0x3_1000]);
    assert!(mentions(program.problems(), "metadata is damaged"));
    let shader = &program.functions()[0];
    assert_eq!((shader.resources.vgprs, shader.wave_size_assumed), (None, true));
}

#[test]
fn an_rdf_file_without_its_index_still_lists_its_code() {
    let file = sample().rdf(Rdf::PLAIN);
    let capture = parse(&file[..chunk(&file, "COLoadEvent").offset as usize]);
    assert!(mentions(&capture.problems, "index is missing") && !capture.is_other_rdf());
    assert_eq!(Program::from_capture(&capture).shaders().count(), 4);
}

#[test]
fn an_rdf_file_with_part_of_its_index_keeps_those_chunks() {
    let file = sample().rdf(Rdf::ZSTD);
    let index = file.len() - 64 * parse(&file).chunks.len();
    let capture = parse(&file[..index + 3 * 64 + 10]);
    assert!(mentions(&capture.problems, "its index has 3 of"));
    assert_eq!(streams(&capture), [[0x11; 96]]);
}

#[test]
fn a_stated_decompressed_size_is_not_trusted() {
    let stream = sample()
        .rdf_chunks(Rdf::ZSTD)
        .into_iter()
        .filter(|c| ["AsicInfo", "SqttData"].contains(&c.name));
    let file = RdfChunk::file(&stream.take(2).collect::<Vec<_>>());
    let claiming = |size: u64| parse(&[&file[..file.len() - 8], &size.to_le_bytes()].concat());
    for size in [95, 97, 4 << 30] {
        assert!(
            claiming(size).streams[0].data.bytes().unwrap_err().message.contains("stated size")
        );
    }
    assert!(mentions(&claiming((4 << 30) + 1).problems, "limit of 4096 MiB"));
}

#[test]
fn small_chunks_cannot_add_up_to_gigabytes() {
    let mut chunks = sample().rdf_chunks(Rdf::ZSTD);
    let event = chunks.iter().find(|chunk| chunk.name == "QueueEvent").unwrap().clone();
    chunks.extend(std::iter::repeat_n(event, 3));
    let mut file = RdfChunk::file(&chunks);
    for entry in file.rchunks_mut(64).take(3) {
        entry[56..].copy_from_slice(&(60u64 << 20).to_le_bytes());
    }
    let capture = parse(&file);
    assert!(mentions(&capture.problems, "tables decompress to more than the limit of 128 MiB"));
    assert_eq!(streams(&capture).len(), 2);
}

#[test]
fn a_changed_byte_in_a_compressed_stream_is_never_passed_on() {
    let tokens: Vec<u8> = (0..=255).collect();
    let file = sample().stream(2, &tokens).rdf(Rdf::ZSTD);
    let start = parse(&file).streams[2].offset as usize;
    for at in start..start + 256 {
        let mut file = file.clone();
        file[at] ^= 0x10;
        let read = parse(&file).streams[2].data.bytes();
        assert!(read.is_err() || read.unwrap() == tokens, "at {at}");
    }
}

#[test]
fn counts_and_problems_are_bounded() {
    let many_streams = (0..300).fold(sample(), |builder, number| builder.stream(number % 8, &[]));
    let capture = many_streams.build();
    assert_eq!(capture.streams.len(), 256);
    assert!(capture.problems[0].message.contains("more than 256 streams"));

    let junk = (0..150).fold(sample(), |builder, n| builder.load_bytes(0, 0, n, b"\x7fELF".into()));
    let problems = Program::from_capture(&junk.build()).problems().to_vec();
    assert_eq!(problems[100].message, "50 more problems are not listed");
}

#[test]
fn corrupted_captures_never_panic_and_mostly_open() {
    let mut random = fastrand::Rng::with_seed(1);
    let old_rdf = Rdf { version: 1, ..Rdf::PLAIN };
    let rdf_files = [Rdf::PLAIN, Rdf::ZSTD, old_rdf].map(|form| sample().rdf(form));
    for file in [sample().b00p(), sample().old_b00p()].iter().chain(&rdf_files) {
        let opened = (0..1000).filter_map(|_| open(corrupt(file, &mut random))).count();
        assert!(opened > 950, "{opened}");
        (0..100).for_each(|_| drop(open(file[..random.usize(..file.len())].to_vec())));
    }
}

#[test]
fn corrupted_code_objects_never_panic_and_mostly_open() {
    let mut random = fastrand::Rng::with_seed(2);
    for elf in objects().map(|elf| elf.build()) {
        let programs =
            (0..3000).filter_map(|_| Program::from_elf(corrupt(&elf, &mut random).into()).ok());
        assert!(programs.inspect(exercise).count() > 2400);
        assert!((0..elf.len()).all(|size| Program::from_elf(elf[..size].to_vec().into()).is_err()));
    }
}
