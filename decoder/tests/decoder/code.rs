//! From code objects and loader events to shaders, addresses and listings.

use rgp_decoder::ApiStage::{Cs, Ds, Gs, Hs, Mesh, Ps, Rt, Task, Vs};
use rgp_decoder::code::{Error, Family, FunctionId, Line, Program};
use rgp_decoder::container::{Capture, QueueEventKind, QueueKind};
use rgp_decoder::testing::assembler::assemble;
use rgp_decoder::testing::container::{CaptureBuilder, Rdf};
use rgp_decoder::testing::elf::{Elf, Shader};
use rgp_decoder::{ApiStage, GpuAddress, HwStage, Target, WaveSize};

fn gfx1100() -> Target {
    Target::from_name("gfx1100").unwrap()
}

/// `nops` instructions and an `s_endpgm`.
fn code(nops: usize) -> Vec<u8> {
    assemble(gfx1100(), &("s_nop 0;".repeat(nops) + "s_endpgm"))
}

fn compute(code: &[u8]) -> Elf {
    Elf::mesa(gfx1100()).with(Shader::cs(code))
}

fn traced() -> CaptureBuilder {
    CaptureBuilder::new(gfx1100()).stream(0, &[])
}

fn program(builder: &CaptureBuilder) -> Program {
    Program::from_capture(&builder.build())
}

fn bare(elf: &Elf) -> Program {
    Program::from_elf(elf.build().into()).unwrap()
}

fn first(program: &Program) -> FunctionId {
    program.iter().next().unwrap().0
}

fn pipeline_at(program: &Program, address: u64, bound: Option<u64>) -> Option<u64> {
    program.function(program.locate(GpuAddress::new(address), bound)?).pipeline_hash
}

#[test]
fn an_address_finds_the_function_that_covers_it() {
    let elf = Elf::mesa(gfx1100()).with(Shader::vs(&code(1))).with(Shader::ps(&code(2)));
    let program = program(&traced().load(0xffff_8000_0000_1000, 7, &elf));
    let stage =
        |address| program.function(program.locate(GpuAddress::new(address), None)?).hw_stage;
    let offsets = [0xfff, 0x1000, 0x1007, 0x1008, 0x1100, 0x110b, 0x110c];
    let (gs, ps) = (Some(HwStage::Gs), Some(HwStage::Ps));
    assert_eq!(
        offsets.map(|offset| stage(0x8000_0000_0000 + offset)),
        [None, gs, gs, None, ps, ps, None]
    );
    assert_eq!(stage(0x1000), None);
    assert_eq!(program.locate_low40(0x1000, None), Some(first(&program)));
    assert_eq!(program.pipeline(7).len(), 2);
}

#[test]
fn copies_of_one_code_are_numbered_in_address_order() {
    let (same, other) = (compute(&code(0)), compute(&code(1)));
    let builder = traced().load(0x3000, 1, &same).load(0x1000, 2, &same).load(0x2000, 3, &other);
    let program = program(&builder.load_again(0x1000, 0x4000));
    let [a, b, c, d] = program.functions() else { panic!() };
    assert_eq!(a.name, format!("{:016x}", a.code_hash)[..8]);
    assert_eq!([&c.name, &d.name], [&format!("{}.2", a.name), &format!("{}.3", a.name)]);
    assert_eq!([a, b, c, d].map(|shader| shader.pipeline_hash.unwrap()), [2, 3, 1, 2]);
    assert!(!b.name.contains('.'));
}

#[test]
fn without_a_trace_an_object_is_listed_once_however_often_it_was_loaded() {
    let builder = CaptureBuilder::new(gfx1100()).load(0x1000, 1, &compute(&code(0)));
    let program = program(&builder.load_again(0x1000, 0x2000).unload(0x1000));
    assert_eq!(program.functions().iter().map(|f| f.address.get()).collect::<Vec<_>>(), [0x2000]);
}

#[test]
fn a_reused_address_goes_to_the_bound_then_the_live_then_the_latest_object() {
    let builder =
        (1..=3).fold(traced(), |b, hash| b.load(0x1000, hash, &compute(&code(hash as usize))));
    assert_eq!(pipeline_at(&program(&builder), 0x1000, None), Some(3));
    let program = program(&builder.unload(0x1000));
    assert_eq!(pipeline_at(&program, 0x1000, None), Some(2));
    assert_eq!(pipeline_at(&program, 0x1000, Some(3)), Some(3));
    assert_eq!(pipeline_at(&program, 0x1000, Some(99)), Some(2));
    assert_eq!(pipeline_at(&program, 0x100c, Some(1)), Some(3), "only it reaches this far");
    assert_eq!(program.covering(GpuAddress::new(0x1000)).count(), 3);
}

#[test]
fn what_the_driver_loads_and_unloads_after_the_last_submission_does_not_count() {
    let builder = (traced().load(0x1000, 1, &compute(&code(1))).unload(0x1000))
        .load(0x1000, 2, &compute(&code(2)))
        .unload(0x1000)
        .load(0x1000, 3, &compute(&code(3)))
        .queue_event(QueueKind::Graphics, QueueEventKind::Submit, 10, 20);
    let submitted_at = |time| {
        let builder = builder.clone().edit(|capture| capture.queue_events[0].cpu_timestamp = time);
        pipeline_at(&program(&builder), 0x1000, None).unwrap()
    };
    // The loader events are at 1 to 5.
    assert_eq!([1, 3, 4, 5, 0].map(submitted_at), [1, 2, 2, 3, 3]);
}

#[test]
fn pal_uploads_its_sections_in_order_and_moves_the_base_for_compute() {
    let entry = |shader: Shader| {
        let mut elf = Elf::pal(gfx1100()).with(shader).hash(5).build();
        // Marks the string table, which comes before the code, as loaded.
        let flags = elf.len() - 5 * 64 + 8;
        elf[flags] = 2;
        program(&traced().load_bytes(0x1000, 5, 5, elf)).functions()[0].address.get()
    };
    assert_eq!([Shader::ps(&code(0)), Shader::cs(&code(0))].map(entry), [0x1100, 0x1000]);
}

#[test]
fn a_large_old_object_is_found_behind_small_new_ones() {
    let builder =
        traced().load(0x1000, 1, &compute(&code(1000))).load(0x1100, 2, &compute(&code(0)));
    assert_eq!(pipeline_at(&program(&builder), 0x1200, None), Some(1));
}

#[test]
fn hsa_objects_pair_with_their_loads_by_order_or_not_at_all() {
    let kernel = |name| Elf::hsa(gfx1100()).with(Shader::kernel(name, &code(0)));
    let builder = traced().load(0x9000, 1, &kernel("a")).load_again(0x9000, 0x7000).load(
        0x5000,
        2,
        &kernel("b"),
    );
    let places = |builder: &CaptureBuilder| -> Vec<_> {
        program(builder)
            .functions()
            .iter()
            .map(|f| (f.symbol.to_string(), f.address.get(), f.placed))
            .collect()
    };
    assert_eq!(
        places(&builder),
        [("b".into(), 0x6000, true), ("a".into(), 0x8000, true), ("a".into(), 0xa000, true)]
    );

    let lacking = builder.edit(|capture| capture.loader_events.truncate(1));
    assert_eq!(places(&lacking), [("a".into(), 0x1000, false), ("b".into(), 0x1000, false)]);
    assert_eq!(pipeline_at(&program(&lacking), 0x1000, None), None);
    assert!(program(&lacking).problems()[0].message.contains("no load address"));
}

#[test]
fn two_records_of_one_hash_each_keep_their_own_address() {
    let elf = |nops| compute(&code(nops)).hash(5).build();
    let program =
        program(&traced().load_bytes(0x1000, 5, 5, elf(1)).load_bytes(0x2000, 5, 5, elf(2)));
    let sizes: Vec<_> = program.functions().iter().map(|f| (f.address.get(), f.size)).collect();
    assert_eq!(sizes, [(0x1000, 8), (0x2000, 12)]);
}

#[test]
fn a_correlation_may_match_in_its_low_half_only() {
    let builder =
        traced().load(0x1000, 7, &Elf::hsa(gfx1100()).with(Shader::kernel("k", &code(0))));
    let program = program(&builder.edit(|capture| capture.correlations[0].hash ^= 0xff << 64));
    assert_eq!(program.pipeline(7).len(), 1);
}

#[test]
fn merged_shaders_name_all_their_api_stages() {
    let check =
        |new: fn(Target) -> Elf, listed: &[(HwStage, &[ApiStage])], expected: &[&[ApiStage]]| {
            let add = |elf: Elf, &(hw, api): &(HwStage, &[ApiStage])| {
                elf.with(Shader::new(hw, api, &code(0)))
            };
            let program = bare(&listed.iter().fold(new(gfx1100()), add));
            assert_eq!(
                program.functions().iter().map(|f| &f.api_stages[..]).collect::<Vec<_>>(),
                expected
            );
        };
    let (hs, gs) = (HwStage::Hs, HwStage::Gs);
    check(Elf::mesa, &[(HwStage::Vs, &[Vs]), (HwStage::Ps, &[Ps])], &[&[Vs], &[Ps]]);
    check(Elf::mesa, &[(gs, &[Gs])], &[&[Vs, Gs]]);
    check(Elf::mesa, &[(hs, &[Hs]), (gs, &[Ds])], &[&[Vs, Hs], &[Ds]]);
    check(Elf::mesa, &[(hs, &[Hs]), (gs, &[Gs])], &[&[Vs, Hs], &[Ds, Gs]]);
    check(Elf::mesa, &[(HwStage::Cs, &[Task]), (gs, &[Mesh])], &[&[Task], &[Mesh]]);
    check(Elf::pal, &[(hs, &[Hs, Vs]), (gs, &[Ds, Gs])], &[&[Vs, Hs], &[Ds, Gs]]);
}

#[test]
fn resources_mean_the_same_in_every_family() {
    let shader = Shader::cs(&code(0)).wave_size(WaveSize::Wave32).vgprs(96).sgprs(40);
    let shader = shader.lds_bytes(1024).scratch_bytes(48).workgroup_size([8, 8, 1]);
    for (new, family) in
        [(Elf::mesa as fn(_) -> _, Family::Mesa), (Elf::pal, Family::Pal), (Elf::hsa, Family::Hsa)]
    {
        let program = bare(&new(gfx1100()).with(shader.clone()));
        let (function, r) = (&program.functions()[0], program.functions()[0].resources);
        assert_eq!(program.object(function.object).family, family);
        assert_eq!((function.wave_size, &function.api_stages[..]), (WaveSize::Wave32, &[Cs][..]));
        assert_eq!([r.vgprs, r.sgprs, r.lds_bytes, r.scratch_bytes], [96, 40, 1024, 48].map(Some));
        assert_eq!(r.workgroup_size, (family != Family::Mesa).then_some([8, 8, 1]));
    }
}

#[test]
fn without_metadata_the_descriptor_gives_the_wave_size_of_kernels_and_their_callees() {
    for wave_size in [WaveSize::Wave32, WaveSize::Wave64] {
        let elf = Elf::hsa(gfx1100()).with(Shader::function("callee", &code(0)));
        let program =
            bare(&elf.with(Shader::kernel("k", &code(0)).wave_size(wave_size)).without_metadata());
        let facts =
            program.functions().iter().map(|f| (f.hw_stage, f.wave_size, f.resources.vgprs));
        assert!(facts.eq([(None, wave_size, None), (Some(HwStage::Cs), wave_size, Some(24))]));
    }
}

#[test]
fn a_ray_tracing_pipeline_spans_objects_and_has_one_wave_size() {
    for new in [Elf::mesa, Elf::pal] {
        let object = |shader: Shader| new(gfx1100()).with(shader.wave_size(WaveSize::Wave32));
        let builder = traced()
            .load(0x1000, 9, &object(Shader::new(HwStage::Cs, &[Rt], &code(0))))
            .load(0x2000, 9, &object(Shader::function("rgen_0", &code(1))))
            .load(0x3000, 9, &object(Shader::function("miss_1", &code(2))));
        let program =
            Program::from_capture(&Capture::parse(builder.rdf(Rdf::ZSTD).into()).unwrap());
        let functions = || program.pipeline(9).iter().map(|&id| program.function(id));
        assert!(functions().map(|f| f.display_name()).eq([None, Some("rgen_0"), Some("miss_1")]));
        assert!(functions().all(|f| f.api_stages == [Rt] && f.wave_size == WaveSize::Wave32));
        assert_eq!(program.shaders().count(), 1);
    }
}

#[test]
fn names_are_demangled_and_stay_text() {
    let name = |elf: Elf| bare(&elf).functions()[0].display_name().map(str::to_owned);
    let kernel = |symbol| name(Elf::hsa(gfx1100()).with(Shader::kernel(symbol, &code(0)))).unwrap();
    assert_eq!(kernel("_Z5saxpyifPf"), "saxpy(int, float, float*)");
    assert_eq!([kernel("f"), kernel("_Z!")], ["f", "_Z!"]);
    assert_eq!(kernel("a\x1b[2J\nb"), "a\u{fffd}[2J b");
    assert_eq!(name(Elf::pal(gfx1100()).with(Shader::ps(&code(0))).name("Sky")).unwrap(), "Sky");
    assert_eq!(name(compute(&code(0))), None);
}

#[test]
fn a_symbol_that_would_demangle_to_gigabytes_is_left_as_it_is() {
    // Each parameter is a pair of the one before it.
    let digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let doubling: String = digits.chars().map(|d| format!("S_IS{d}_S{d}_E")).collect();
    let symbol = format!("_Z1f1pIiiE{doubling}");
    let program = bare(&Elf::hsa(gfx1100()).with(Shader::kernel(&symbol, &code(0))));
    assert_eq!(program.functions()[0].display_name(), Some(symbol.as_str()));
}

#[test]
fn only_mesa_objects_take_their_chip_from_the_capture() {
    let chip = |elf: Elf| {
        let builder = CaptureBuilder::new(Target::from_name("gfx1151").unwrap());
        program(&builder.load(0, 1, &elf.with(Shader::cs(&code(0))))).target().unwrap().name()
    };
    assert_eq!([chip(Elf::mesa(gfx1100())), chip(Elf::hsa(gfx1100()))], ["gfx1151", "gfx1100"]);
}

#[test]
fn an_elf_that_cannot_be_listed_says_why() {
    let with = |at: usize, byte: u8| {
        let mut elf = compute(&code(0)).build();
        elf[at] = byte;
        Program::from_elf(elf.into()).unwrap_err()
    };
    assert_eq!(
        [with(0, 0), with(18, 62), with(48, 0x28)],
        [Error::NotElf, Error::NotAmdgpu, Error::UnsupportedGpu(0x28)]
    );
    assert_eq!(Program::from_elf(Elf::hsa(gfx1100()).build().into()).unwrap_err(), Error::NoCode);
}

#[test]
fn a_listing_has_blocks_with_labels_on_branch_targets() {
    let source = "s_nop 0; top: s_cbranch_scc0 out; s_nop 0; s_branch top; out: s_endpgm; s_endpgm";
    let program = bare(&compute(&assemble(gfx1100(), source)));
    let listing = program.listing(first(&program));
    let blocks =
        listing.blocks().iter().map(|b| (b.range.clone(), &b.successors[..], b.is_branch_target));
    let expected = [
        (0..1, &[1][..], false),
        (1..2, &[2, 3], true),
        (2..4, &[1], false),
        (4..5, &[], true),
        (5..6, &[], false),
    ];
    assert_eq!(blocks.collect::<Vec<_>>(), expected);
    let mut text = String::new();
    listing.write_text(1, &mut text);
    assert_eq!(text, "s_cbranch_scc0 BB3");
    assert_eq!((listing.branch_target(3), listing.block_of(3)), (Some(1), 2));
}

#[test]
fn a_listing_ends_at_the_first_code_end_on_an_instruction_boundary() {
    let move_of_a_literal = [0x7e00_02ff_u32, 0xbf9f_0000];
    let words = [&move_of_a_literal[..], &[0xbfb0_0000, 0xbf9f_0000, 0xffff_ffff]].concat();
    let program = bare(&compute(bytemuck::cast_slice(&words)));
    let listing = program.listing(first(&program));
    assert_eq!((listing.len(), listing.problems()), (2, &[][..]));
    assert_eq!([0, 4, 8].map(|offset| listing.index_at(offset)), [Some(0), None, Some(1)]);
}

#[test]
fn random_bytes_and_a_cut_off_literal_give_raw_words_and_a_warning() {
    let mut random = fastrand::Rng::with_seed(3);
    let noise: Vec<u8> = (0..4001).map(|_| random.u8(..)).collect();
    for bytes in [noise, 0x7e00_02ff_u32.to_le_bytes().into()] {
        let program = bare(&compute(&bytes));
        let listing = program.listing(first(&program));
        assert!(listing.instructions().last().unwrap().is_raw());
        assert!(listing.problems()[0].message.contains("raw words"));
    }
}

#[test]
fn a_line_names_one_instruction_of_one_function() {
    let program = program(&traced().unused_pipelines(gfx1100(), 0x1000, 100));
    assert_eq!(program.functions().len(), 200);
    for (id, function) in program.iter() {
        for index in [0, function.size as usize / 4 - 1] {
            assert_eq!(program.resolve(program.line(id, index)), Some((id, index)));
        }
    }
    assert_eq!(program.resolve(Line::NONE), None);
}
