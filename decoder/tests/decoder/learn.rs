//! Hardware that breaks our rules, and the rules that are learned from it.

use rgp_decoder::HwStage::{Cs, Ps};
use rgp_decoder::isa::Class;
use rgp_decoder::testing::surprise::Deviation::{After, As, Silent, Timed, Twice};
use rgp_decoder::testing::surprise::Written::{Immediate, Kind};
use rgp_decoder::testing::surprise::{Surprise, Surprised};
use rgp_decoder::testing::workload::{OPCODES, Workload};
use rgp_decoder::testing::{Decoded, Scenario, exercise};
use rgp_decoder::trace::{Confidence, Token, Verdict};
use rgp_decoder::{Effect, Emission, Generation, Options, Rule, Subject, WaveSize};

use crate::timing::RDNA;

pub fn options(strict: bool, patches: Vec<Rule>) -> Options {
    let mut options = Options::default();
    (options.rules, options.patches, options.strict) = (Rule::built_in(), patches, strict);
    options
}

/// A workload with these surprises, and what the decoder makes of it.
pub fn surprised(target: &str, seed: u64, surprises: &[Surprise]) -> (Surprised, Decoded) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut roll = |below| random.u32(..below);
    let clean = Workload::new(target, [5, 6, 6], &mut roll).scenario().decode();
    assert!(
        clean.trace.learned.is_empty() && clean.trace.waves.iter().all(|it| it.unresolved == 0)
    );
    let surprised = Surprised::new(&clean, surprises, &mut roll);
    let decoded = Decoded::new(surprised.file.clone(), &Rule::built_in());
    exercise::check(&decoded);
    (surprised, decoded)
}

fn effects(decoded: &Decoded) -> Vec<Effect> {
    decoded.trace.learned.iter().map(|learned| learned.rule.effect.clone()).collect()
}

fn opcode(name: &str) -> Subject {
    Subject::Opcode(name.into())
}

const IMMEDIATE: Emission = Emission::Token(Token::Immediate);

#[test]
fn one_or_two_wrong_rules_about_any_opcodes_leave_the_records_on_their_lines() {
    for seed in 0..48 {
        let mut random = fastrand::Rng::with_seed(seed);
        let target = RDNA[random.usize(..RDNA.len())];
        let mut surprise = || {
            let token = [Immediate, Kind(0), Kind(9), Kind(41), Kind(124)][random.usize(..5)];
            let name = format!("{}$", spelling(target, OPCODES[random.usize(..OPCODES.len())].0));
            match random.u8(..7) {
                0 | 1 => Surprise::always(&name, Silent),
                2 | 3 => Surprise::always(&name, As(token)),
                4 | 5 => Surprise::always(&name, After(token)),
                _ => Surprise::always("s_delay_alu", Timed),
            }
        };
        let mut surprises: Vec<_> = (0..=seed % 2).map(|_| surprise()).collect();
        surprises.dedup_by(|a, b| a.opcodes == b.opcodes);
        let (surprised, decoded) = surprised(target, seed, &surprises);
        let (score, learned) = (surprised.score(&decoded), effects(&decoded));
        let context = format!("seed {seed}, {target}, {surprises:?}: {score:?}, {learned:?}");
        assert!(score.percent() >= 99.0 && score.exact_and_wrong == 0, "{context}");
        assert!(learned.len() <= surprises.len(), "{context}");

        // As a user's patch, the same rules place the same records without any learning.
        let patches = decoded.trace.learned.iter().map(|it| it.rule.clone()).collect();
        let strict = Decoded::with(surprised.file, &options(true, patches));
        for (own, other) in decoded.trace.waves.iter().zip(&strict.trace.waves) {
            let same = decoded.trace.records(own).iter().eq(strict.trace.records(other).iter());
            assert!(same || !own.repairs.is_empty(), "{context}");
        }
    }
}

fn spelling(target: &str, name: &str) -> &'static str {
    let target = crate::common::target(target);
    let code = rgp_decoder::testing::assembler::assemble(target, name);
    rgp_decoder::isa::decode(target, WaveSize::Wave64, &code).mnemonic().unwrap()
}

#[test]
fn each_sort_of_surprise_is_learned_as_the_one_rule_that_says_it() {
    let sometimes =
        |opcodes, deviation| Surprise { permille: 500, ..Surprise::always(opcodes, deviation) };
    let second = |subject, emissions| Effect::SecondToken { subject, emissions, wave_size: None };
    let message = Emission::Token(Token::Message);
    for (surprise, effect) in [
        (
            Surprise::always("v_mul_f32", Silent),
            Effect::Emits(opcode("v_mul_f32"), vec![Emission::Nothing]),
        ),
        (
            Surprise::always("v_", Silent),
            Effect::Emits(Subject::Class(Class::Valu), vec![Emission::Nothing]),
        ),
        (
            Surprise::always("v_rcp", As(Kind(124))),
            Effect::Emits(opcode("v_rcp_f32"), vec![Emission::Kind(124), IMMEDIATE]),
        ),
        (
            Surprise::always("s_load", As(Kind(9))),
            Effect::Emits(opcode("s_load_b32"), vec![Emission::Kind(9), IMMEDIATE]),
        ),
        (
            Surprise::always("s_delay_alu", Timed),
            Effect::Emits(opcode("s_delay_alu"), vec![IMMEDIATE]),
        ),
        (Surprise::always("ds_", After(Immediate)), second(opcode("ds_load_b32"), vec![IMMEDIATE])),
        (
            Surprise::always("s_cbranch", After(Kind(9))),
            second(Subject::Class(Class::Branch), vec![Emission::Kind(9)]),
        ),
        (
            Surprise::always("s_cbranch_execz", Silent),
            Effect::Emits(opcode("s_cbranch_execz"), vec![Emission::Nothing]),
        ),
        (
            sometimes("s_clause", Silent),
            Effect::Emits(opcode("s_clause"), vec![IMMEDIATE, message, Emission::Nothing]),
        ),
        (
            sometimes("ds_", After(Kind(9))),
            second(opcode("ds_load_b32"), vec![Emission::Kind(9), Emission::Nothing]),
        ),
        (
            Surprise { permille: 100, ..Surprise::always("", After(Kind(7))) },
            Effect::NoInstruction(vec![7]),
        ),
        (Surprise::always("v_sub", After(Kind(124))), Effect::NoInstruction(vec![124])),
    ] {
        let (surprised, decoded) = surprised("gfx1100", 1, std::slice::from_ref(&surprise));
        assert_eq!(effects(&decoded), [effect], "{surprise:?}");
        let score = surprised.score(&decoded);
        assert!(score.percent() >= 99.0 && score.exact_and_wrong == 0, "{surprise:?}: {score:?}");
        let explained = &decoded.trace.learned[0].waves;
        let is_inferred =
            |&wave: &u32| decoded.trace.waves[wave as usize].confidence == Confidence::Inferred;
        assert!(explained.len() > 1 && explained.iter().all(is_inferred), "{surprise:?}");
    }
}

#[test]
fn an_export_may_turn_out_to_have_a_kind_that_was_taken_for_no_instruction() {
    for kind in [22, 124] {
        let (surprised, decoded) =
            surprised("gfx1100", 1, &[Surprise::always("exp", As(Kind(kind)))]);
        let tokens = vec![Emission::Kind(kind), IMMEDIATE, Emission::Nothing];
        assert_eq!(effects(&decoded), [Effect::Emits(opcode("exp"), tokens)]);
        assert_eq!(surprised.score(&decoded).percent(), 100.0);
    }
}

#[test]
fn two_tokens_for_each_vector_instruction_are_accepted_even_when_strict() {
    for (target, permille) in [("gfx1030", 1000), ("gfx1030", 500), ("gfx1100", 300)] {
        let twice =
            ["v_", "ds_", "buffer_"].map(|it| Surprise { permille, ..Surprise::always(it, Twice) });
        let (surprised, learning) = surprised(target, 2, &twice);
        for decoded in [Decoded::with(surprised.file.clone(), &options(true, Vec::new())), learning]
        {
            assert_eq!(surprised.score(&decoded).percent(), 100.0, "{:?}", effects(&decoded));
            assert!(
                decoded.trace.waves.iter().all(|it| it.unresolved == 0 && it.repairs.is_empty())
            );
        }
    }
}

#[test]
fn two_halves_make_one_record_that_issues_at_the_first_and_covers_both() {
    let decoded = Scenario::new("gfx1030")
        .shader("a", Cs, "v_mov_b32; v_nop; s_waitcnt; v_rcp_f32; v_add_f32; s_endpgm")
        .script(
            "launch a; run queue valu valu64 valu +5 valu64 +10 imm ready +4 kind=11 +4 kind64=11 \
             +4 valu valu64",
        )
        .decode();
    let records = decoded.trace.records(&decoded.trace.waves[0]);
    let spans: Vec<_> = records.iter().map(|it| (it.stall, it.duration)).collect();
    assert_eq!(
        decoded.path(0),
        "1 v_mov_b32; 3 v_nop; 9 s_waitcnt; 19 v_rcp_f32; 31 v_add_f32; 33 s_endpgm"
    );
    assert_eq!(spans, [(0, 2), (0, 6), (9, 10), (4, 12), (0, 2), (0, 3)]);
}

#[test]
fn two_instructions_that_look_like_halves_are_not_merged() {
    let decoded = Scenario::new("gfx1030")
        .shader("twice", Cs, &("v_mov_b32; s_mov_b32; ".repeat(40) + "s_endpgm"))
        .shader("once", Cs, "v_mov_b32; v_add_f32; s_mov_b32; s_endpgm")
        .script(&format!(
            "launch twice; run queue {}; launch once; run queue valu valu64 salu",
            "valu valu64 salu ".repeat(40)
        ))
        .decode();
    assert_eq!(decoded.trace.waves[0].resolved, 81);
    assert_eq!(decoded.mnemonics(1), ["v_mov_b32", "v_add_f32", "s_mov_b32", "s_endpgm"]);
}

#[test]
fn a_users_patch_outranks_a_learned_rule_and_strict_learns_none() {
    let (surprised, _) = surprised("gfx1100", 1, &[Surprise::always("s_clause", Silent)]);
    for subject in [opcode("s_clause"), Subject::Class(Class::Immediate)] {
        let patch = Rule {
            generations: vec![Generation::Gfx11],
            effect: Effect::Emits(subject, vec![IMMEDIATE]),
        };
        assert_eq!(
            effects(&Decoded::with(surprised.file.clone(), &options(false, vec![patch]))),
            []
        );
    }
    let strict = Decoded::with(surprised.file, &options(true, Vec::new())).trace;
    assert!(strict.learned.is_empty() && strict.waves.iter().all(|it| it.repairs.is_empty()));
    assert!(strict.waves.iter().any(|it| it.verdict == Verdict::Failed));
}

#[test]
fn a_rule_never_breaks_a_wave_that_fitted() {
    let shader = "s_mov_b32; s_clause; v_nop; s_load_b32; ".repeat(8) + "s_endpgm";
    let (silent, timed) = ("salu valu smem ".repeat(8), "salu imm valu smem ".repeat(8));
    let waves = format!("run ps {silent};").repeat(200) + &format!("run ps {timed}");
    let decoded = Scenario::new("gfx1100")
        .shader("a", Ps, &shader)
        .script(&format!("draw ps=a; {waves}"))
        .decode();
    assert_eq!(decoded.trace.learned.len(), 1);
    assert!(decoded.trace.waves.iter().all(|it| it.unresolved == 0 && it.repairs.is_empty()));
    assert_eq!(decoded.trace.learned[0].waves, Vec::from_iter(0..200));
}

#[test]
fn a_rule_that_could_be_about_either_of_two_opcodes_is_ambiguous() {
    let shader = "v_mov_b32; v_add_f32; s_mov_b32; ".repeat(8) + "s_endpgm";
    let waves = format!("run ps {};", "valu salu ".repeat(8)).repeat(4);
    let decoded = Scenario::new("gfx1100")
        .shader("a", Ps, &shader)
        .script(&format!("draw ps=a; {waves}"))
        .decode();
    assert!(matches!(&decoded.trace.learned[..], [rule] if rule.is_ambiguous));
    assert!(
        decoded
            .trace
            .waves
            .iter()
            .all(|it| it.confidence == Confidence::Ambiguous && it.resolved == 17)
    );
}

#[test]
fn records_are_ambiguous_where_a_rule_that_holds_sometimes_leaves_them_open() {
    let shader = "s_mov_b32; v_nop; v_nop; v_nop; s_load_b32; v_nop; ".repeat(8) + "s_endpgm";
    let mut random = fastrand::Rng::with_seed(1);
    let mut block = |_| format!("salu valu*{} smem valu*{} ", random.u8(1..4), random.u8(..2));
    let waves: String =
        (0..8).map(|_| format!("run ps {};", (0..8).map(&mut block).collect::<String>())).collect();
    let decoded = Scenario::new("gfx1100")
        .shader("a", Ps, &shader)
        .script(&format!("draw ps=a; {waves}"))
        .decode();
    assert_eq!(decoded.trace.learned.len(), 1);
    for wave in &decoded.trace.waves {
        let records: Vec<_> = decoded.trace.records(wave).iter().collect();
        for (index, record) in records.iter().enumerate() {
            let is_valu = |it: &&rgp_decoder::trace::Record| it.token == Token::Valu;
            let before = records[..index].iter().rev().take_while(is_valu).count();
            let run = before + records[index..].iter().take_while(is_valu).count();
            let is_open =
                is_valu(&record) && run < 3 && records[index - before - 1].token == Token::Salu;
            assert_eq!(wave.status(record).name(), if is_open { "ambiguous" } else { "inferred" });
        }
    }
}

#[test]
fn a_rule_is_not_stretched_over_a_class_that_has_exceptions() {
    let surprises = ["s_mov", "s_and"].map(|opcodes| Surprise::always(opcodes, Silent));
    let (surprised, decoded) = surprised("gfx1100", 1, &surprises);
    let silent =
        ["s_and_b32", "s_mov_b32"].map(|name| Effect::Emits(opcode(name), vec![Emission::Nothing]));
    assert!(effects(&decoded).len() == 2 && silent.iter().all(|it| effects(&decoded).contains(it)));
    assert_eq!(surprised.score(&decoded).percent(), 100.0);
}

#[test]
fn rules_are_learned_when_no_marker_says_which_draw_a_wave_belongs_to() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut workload = Workload::new("gfx1030", [5, 6, 6], &mut |below| random.u32(..below));
    workload.without("stage-markers");
    let twice = ["v_", "ds_", "buffer_"].map(|opcodes| Surprise::always(opcodes, Twice));
    let surprised = Surprised::new(&workload.scenario().decode(), &twice, &mut |_| 0);
    let decoded = Decoded::new(surprised.file.clone(), &Rule::built_in());
    assert_eq!(surprised.score(&decoded).percent(), 100.0, "{:?}", effects(&decoded));
}

#[test]
fn tokens_from_other_code_are_not_forced_onto_a_shader() {
    for seed in 0..24 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut roll = |below| random.u32(..below);
        let (target, size) =
            (RDNA[seed as usize % RDNA.len()], [1 + seed as u32 % 5, 2 + seed as u32 % 4, 8]);
        let mut workload = Workload::new(target, size, &mut roll);
        match seed % 3 {
            0 => workload.replace_code(Workload::new(target, size, &mut roll)),
            _ => workload.shuffle_code(&mut roll),
        }
        let decoded = workload.scenario().decode();
        assert_eq!(effects(&decoded), [], "seed {seed}");
        assert!(decoded.trace.waves.iter().all(|it| it.verdict == Verdict::Failed), "seed {seed}");
    }
}

#[test]
fn random_tokens_teach_no_rules_although_discarding_them_would_make_a_few_waves_fit() {
    let mut surprises = Vec::new();
    for opcodes in ["s_", "exp", "buffer_", "ds_", "v_rcp"] {
        // Each kind replaces the one before it so often that all are equally likely.
        for (count, kind) in (1..).zip([0, 1, 3, 4, 9, 11, 41, 47]) {
            let surprise = Surprise::always(opcodes, As(Kind(kind)));
            surprises.push(Surprise { permille: 1000 / count, ..surprise });
        }
    }
    for seed in [0, 2] {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut roll = |below| random.u32(..below);
        let clean = Workload::new("gfx1100", [30, 3, 16], &mut roll).scenario().decode();
        let file = Surprised::new(&clean, &surprises, &mut roll).file;
        assert_eq!(effects(&Decoded::new(file, &Rule::built_in())), [], "seed {seed}");
    }
}
