use rgp_decoder::Generation::*;
use rgp_decoder::isa::Class;
use rgp_decoder::trace::Token;
use rgp_decoder::{Effect, Emission, Rule, Subject, WaveSize};

use super::{BUILT_IN, Patches, parse, write};

const VERSION_1: &str = include_str!("../../tests/fixtures/patch-v1.toml");
const VERSION_2: &str = include_str!("../../tests/fixtures/patch-v2.toml");

fn rules(bytes: &[u8]) -> Vec<Rule> {
    parse(bytes, "test").unwrap().into_iter().map(|patch| patch.rule).collect()
}

#[test]
fn a_version_1_file_means_what_it_always_meant() {
    let export = vec![Emission::Kind(21), Emission::Token(Token::Immediate), Emission::Nothing];
    let by_opcode = vec![Emission::Token(Token::Valu), Emission::Kind(124)];
    let expected = [
        (
            vec![Gfx10_1, Gfx10_3, Gfx11_5, Gfx12],
            Effect::Emits(Subject::Class(Class::Export), export),
        ),
        (
            vec![Gfx9, Gfx10_1, Gfx10_3, Gfx11],
            Effect::Emits(Subject::Opcode("v_mov_b32".into()), by_opcode),
        ),
        (vec![Gfx11, Gfx11_5], Effect::NoInstruction(vec![22, 23])),
    ];
    assert_eq!(
        rules(VERSION_1.as_bytes()),
        expected.map(|(generations, effect)| Rule { generations, effect })
    );
}

#[test]
fn a_file_reads_the_same_as_editors_and_people_write_it() {
    let utf16 =
        "\u{feff}".encode_utf16().chain(VERSION_1.encode_utf16()).flat_map(u16::to_le_bytes);
    for bytes in [
        format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n")).into_bytes(),
        VERSION_1.replace("v_mov_b32", "V_MOV_B32_e32").replace("gfx12", "GFX12").into_bytes(),
        [b"# caf\xe9\n", VERSION_1.as_bytes()].concat(),
        utf16.collect(),
    ] {
        assert_eq!(rules(&bytes), rules(VERSION_1.as_bytes()));
    }
}

#[test]
fn a_mistake_is_reported_with_its_line() {
    for (right, wrong, message) in [
        ("version = 1", "", "line 1: the format version is missing"),
        ("version = 1", "version = 3\nnew = 1", "line 2: format version 3 is unknown"),
        ("version = 1", "version = \"1\"", "line 2: write `version = 2`"),
        ("gfx11.5", "gfx13", "line 6: `gfx13` is no generation; use one of gfx9"),
        ("\"export\"", "\"exports\"", "line 7: `exports` is no class"),
        ("[21, ", "[\"21\", ", "line 8: `21` is no token"),
        ("[21, ", "[300, ", "line 8: a token kind is a whole number"),
        ("evidence", "evidense", "line 9: unknown field `evidense`"),
        ("v_mov_b32", "v_move", "line 13: `v_move` is no opcode"),
        ("[22, 23]", "[]", "line 18: this list is empty"),
        ("[22, 23]", "[90]", "line 18: kind 90 reports the partner SIMD"),
        ("[22, 23]", "[22", "line 18: "),
        ("no-instruction", "tokens", "line 16: a rule needs"),
    ] {
        let error = parse(VERSION_1.replace(right, wrong).as_bytes(), "my.toml").unwrap_err();
        assert!(error.to_string().starts_with(&format!("my.toml, {message}")), "{error}");
    }
}

#[test]
fn every_built_in_rule_gives_its_evidence() {
    let patches = parse(BUILT_IN.as_bytes(), "built in").unwrap();
    assert!(!patches.is_empty() && patches.iter().all(|patch| !patch.evidence.is_empty()));
}

#[test]
fn a_later_rule_replaces_one_for_the_same_instructions() {
    let mut patches = Patches::load(&[], true).unwrap();
    patches.own.extend(parse(VERSION_1.as_bytes(), "mine").unwrap());
    let names = |generation| {
        patches.in_force(generation, &[]).into_iter().map(|patch| &*patch.name).collect::<Vec<_>>()
    };
    assert!(names(Gfx12).contains(&"by class") && !names(Gfx12).contains(&"export"));
    assert!(names(Gfx11).contains(&"export"));
}

#[test]
fn a_version_2_file_can_give_an_instruction_a_second_token() {
    let second =
        |subject, emissions, wave_size| Effect::SecondToken { subject, emissions, wave_size };
    let (halves, after) = (
        vec![Emission::Nothing, Emission::Same],
        vec![Emission::Token(Token::Immediate), Emission::Kind(9)],
    );
    let expected = [
        (Gfx10_3, second(Subject::Class(Class::Valu), halves, Some(WaveSize::Wave64))),
        (Gfx11, second(Subject::Opcode("s_cbranch_scc1".into()), after, None)),
    ];
    assert_eq!(
        rules(VERSION_2.as_bytes()),
        expected.map(|(it, effect)| Rule { generations: vec![it], effect })
    );
    for (right, wrong, message) in [
        ("version = 2", "version = 1", "line 7: `second-token` is new in format version 2"),
        ("wave-size = 64", "wave-size = 48", "line 8: a wave size is 32 or 64"),
        (
            "second-token = [\"none\", \"same\"]",
            "tokens = [1]",
            "line 8: `wave-size` goes only with",
        ),
        ("second-token = [\"immediate\"", "tokens = [\"same\"", "line 13: `same` is no token"),
    ] {
        let error = parse(VERSION_2.replace(right, wrong).as_bytes(), "my.toml").unwrap_err();
        assert!(error.to_string().starts_with(&format!("my.toml, {message}")), "{error}");
    }
}

#[test]
fn every_rule_is_read_back_as_it_was_written() {
    for file in [BUILT_IN, VERSION_1, VERSION_2] {
        let mut written = Vec::new();
        write(&parse(file.as_bytes(), "test").unwrap(), &mut written).unwrap();
        assert_eq!(rules(&written), rules(file.as_bytes()));
    }
}
