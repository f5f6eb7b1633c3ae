//! The modelled frame of the corpus, with recorded code that is not what ran. These are slow.

use std::collections::BTreeSet;

use rgp_decoder::code::{FunctionId, Program};
use rgp_decoder::container::Capture;
use rgp_decoder::testing::Decoded;
use rgp_decoder::testing::container::CaptureBuilder;
use rgp_decoder::trace::{Confidence, Wave};
use rgp_decoder::{ProblemKind, Rule};

use crate::common::corpus;

fn scene() -> (Vec<u8>, Decoded) {
    let file = std::fs::read(corpus("modelled/scene-gfx1100.rgp")).unwrap();
    (file.clone(), Decoded::new(file, &Rule::built_in()))
}

fn shaders_that_ran(decoded: &Decoded) -> BTreeSet<FunctionId> {
    decoded.trace.waves.iter().filter_map(|wave| wave.shader).collect()
}

fn names_a_shader(decoded: &Decoded, is_it: impl Fn(FunctionId) -> bool) -> bool {
    decoded
        .trace
        .problems
        .iter()
        .any(|it| matches!(it.kind, ProblemKind::ShaderMisfit(id) if is_it(id)))
}

#[test]
#[ignore = "needs the corpus"]
fn no_wave_of_a_stale_shader_is_exact() {
    const V_MOV_B32: [u8; 4] = 0x7e00_0280_u32.to_le_bytes();
    let (file, clean) = scene();
    for shader in shaders_that_ran(&clean) {
        let (function, listing) = (clean.program.function(shader), clean.program.listing(shader));
        let is_scalar = |it: &rgp_decoder::isa::Instruction| {
            it.size() == 4 && it.class() == rgp_decoder::isa::Class::Salu
        };
        let first =
            listing.instructions()[listing.blocks()[0].range.clone()].iter().position(is_scalar);
        let Some(offset) = first.map(|index| listing.offset(index) as usize) else { continue };
        let (code, mut stale) = (function.code(), file.clone());
        for start in (0..file.len()).filter(|&start| file[start..].starts_with(code)) {
            stale[start + offset..][..4].copy_from_slice(&V_MOV_B32);
        }
        let decoded = Decoded::new(stale, &Rule::built_in());
        let is_it = |id| decoded.program.function(id).address == function.address;
        let own = clean
            .trace
            .waves
            .iter()
            .zip(&decoded.trace.waves)
            .filter(|it| it.0.shader == Some(shader));
        for (before, after) in own {
            assert!(
                after.confidence != Confidence::Exact && after.shader.is_none_or(is_it),
                "{after:?}"
            );
            assert!(before.unresolved > 0 || names_a_shader(&decoded, is_it), "{}", function.name);
        }
        assert!(decoded.trace.learned.is_empty(), "{}: {:?}", function.name, decoded.trace.learned);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn no_wave_is_exact_on_other_code_when_two_load_addresses_are_swapped() {
    let (_, clean) = scene();
    let code =
        |program: &Program, wave: &Wave| wave.shader.map(|id| program.function(id).code_hash);
    let loads = clean.capture.loader_events.len();
    for (first, second) in
        (0..loads).flat_map(|first| (0..first).map(move |second| (first, second)))
    {
        let swap = |capture: &mut Capture| {
            let events = &mut capture.loader_events;
            (events[first].base, events[second].base) = (events[second].base, events[first].base);
        };
        let decoded = Decoded::new(
            CaptureBuilder::rewrite(&clean.capture).edit(swap).b00p(),
            &Rule::built_in(),
        );
        for (before, after) in clean.trace.waves.iter().zip(&decoded.trace.waves) {
            let is_right = code(&clean.program, before) == code(&decoded.program, after);
            assert!(
                is_right || after.confidence != Confidence::Exact,
                "{first} and {second}: {after:?}"
            );
        }
        assert!(
            decoded.trace.learned.is_empty(),
            "{first} and {second}: {:?}",
            decoded.trace.learned
        );
    }
}
