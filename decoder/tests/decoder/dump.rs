//! RADV's shader dumps: their shaders, the lines that follow, and the code that a capture lacks.

use rgp_decoder::code::{NoSource, Program, ShaderDump};
use rgp_decoder::container::Capture;
use rgp_decoder::testing::dump::{Dumped, FUR, GLOW, GLOW_TOKENS, lines, target};
use rgp_decoder::testing::elf::{Elf, Shader};
use rgp_decoder::testing::offload::elf_of_sections;
use rgp_decoder::testing::{Decoded, Scenario, exercise};
use rgp_decoder::trace::{Cause, Confidence};
use rgp_decoder::{ApiStage, HwStage, Options, Progress, decode_with_dump};

fn parse(text: &str) -> ShaderDump {
    ShaderDump::parse(text.to_owned().into())
}

/// The name, the lines and the reason for having none, of a shader with this code.
fn attach(code: &[u8], text: &str) -> (Option<String>, Vec<String>, Option<NoSource>) {
    let elf = Elf::mesa(target()).with(Shader::ps(code)).build();
    let mut program = Program::from_elf(elf.into()).unwrap();
    program.attach_dump(&parse(text));
    let (id, function) = program.iter().next().unwrap();
    (function.display_name().map(Into::into), lines(&program, id), program.why_no_source(id))
}

fn without_lines(text: &str, drop: impl Fn(&str) -> bool) -> String {
    text.lines().filter(|line| !drop(line)).map(|line| format!("{line}\n")).collect()
}

#[test]
fn each_instruction_gets_the_line_of_its_value() {
    let [glow, fur] = [GLOW, FUR].map(Dumped::new);
    let text = format!("radv: a message\n{}loading\n{}", glow.text, fur.text);
    assert_eq!(attach(&glow.code, &text), (Some("glow.frag".into()), glow.lines, None));
    assert_eq!(attach(&fur.code, &text), (Some("fur.vert+fur.geom".into()), fur.lines, None));
    assert!(parse(&text).problems().is_empty());
}

#[test]
fn a_shader_has_its_stages_code_and_texts() {
    let [glow, fur] = [GLOW, FUR].map(Dumped::new);
    let dump = parse(&(glow.text + &fur.text));
    let [pixel, merged] = dump.shaders() else { panic!("{dump:?}") };
    assert_eq!((&pixel.api_stages[..], pixel.hw_stage), (&[ApiStage::Ps][..], Some(HwStage::Ps)));
    assert_eq!(merged.api_stages, [ApiStage::Vs, ApiStage::Gs]);
    assert_eq!(pixel.source_names, ["shaders/glow.frag"]);
    assert!(glow.code.starts_with(&pixel.code) && glow.code.ends_with(&pixel.constant_data));
    assert_eq!(pixel.code.len() + 20 + 8, glow.code.len());
    assert!(pixel.nir().starts_with("shader: ") && pixel.nir().ends_with("}\n"));
    assert!(pixel.aco_ir().starts_with("After RA:") && pixel.aco_ir().ends_with("s_endpgm\n"));
}

#[test]
fn mesa_22_prints_all_nir_first_and_names_stages_its_own_way() {
    let old = |template: &str, stage: &str| {
        let text = Dumped::new(template).text;
        let text = without_lines(&text, |it| it.trim().starts_with("//") || it.starts_with("name"));
        let (nir, rest) = text.split_once("After RA:\n").unwrap();
        let rest = rest.split_once('\n').unwrap().1;
        (nir.to_owned(), format!("After RA:\nACO shader stage: {stage}\n{rest}"))
    };
    let (merged, pixel) = (old(FUR, "vertex_geometry_ngg"), old(GLOW, "fragment_fs"));
    let text = [merged.0, pixel.0, pixel.1, merged.1].concat();
    let dump = parse(&text);
    let [pixel, merged] = dump.shaders() else { panic!("{dump:?}") };
    assert!(pixel.nir().contains("FRAGMENT") && merged.nir().contains("GEOMETRY"));
    assert_eq!((merged.api_stages.len(), merged.hw_stage), (2, Some(HwStage::Gs)));
    assert_eq!(attach(&Dumped::new(GLOW).code, &text).2, Some(NoSource::OldMesa));
}

#[test]
fn an_ir_without_registers_is_aligned_by_its_data_flow() {
    let template = "## Code size = 0x20
#### executable 0: ACO IR
After Spilling:
ACO shader stage: SW (CS), HW (COMPUTE_SHADER)
BB0
\t v1: %9 = p_startpgm
\t// 0x10 k.comp:3:0
\t v1: %1 = v_sin_f32 %9
\t// 0x20 k.comp:4:0
\t v1: %2 = v_mul_f32 (kill)%1, %9
\t// 0x30 k.comp:5:0
\t v1: %3 = v_cos_f32 %9
\t// 0x40 k.comp:6:0
\t v1: %4 = v_mul_f32 (kill)%3, %9
\t// 0x50 k.comp:7:0
\t v1: %5 = v_add_f32 %2, %9
\t// 0x60 k.comp:8:0
\t v1: %6 = v_add_f32 %2, %9
\tp_logical_end
\ts_endpgm
disasm:
BB0:
\tv_cos_f32_e32 v2, v0 # 5
\tv_sin_f32_e32 v1, v0 # 3
\tv_mul_f32_e32 v2, v2, v0 # 6
\tv_mul_f32_e32 v1, v1, v0 # 4
\tv_add_f32_e32 v3, v1, v0 # ~7
\tv_add_f32_e32 v4, v1, v0 # ~8
\ts_endpgm # -
";
    let Dumped { text, code, lines } = Dumped::new(template);
    assert_eq!(attach(&code, &text.replace("disasm:", "#### executable 0: Assembly")).1, lines);
}

#[test]
fn an_elf_brings_its_own_dump() {
    let Dumped { text, code, lines: expected } = Dumped::new(GLOW);
    let sections = [(".text", 6, &code[..]), (ShaderDump::ELF_SECTION, 0, text.as_bytes())];
    let elf = elf_of_sections(224, target().machine().into(), &sections);
    let program = Program::from_elf(elf.into()).unwrap();
    assert_eq!(lines(&program, program.iter().next().unwrap().0), expected);
}

#[test]
fn each_lack_of_lines_has_its_reason() {
    let Dumped { text, code, .. } = Dumped::new(GLOW);
    let comments = |new: &str| {
        let line =
            |it: &str| if it.starts_with("\t//") { format!("{new}\n") } else { format!("{it}\n") };
        text.lines().map(line).collect::<String>()
    };
    for (text, why) in [
        (comments("\tp_unit_test"), NoSource::NoNirDebugInfo),
        (comments("\t// :23:0"), NoSource::OldMesa),
        (comments("\t// 0x10 (null):0:0"), NoSource::NoSpirvLines),
        (Dumped::new(FUR).text, NoSource::NotInDump),
        (text.replace("40000000", "40400000"), NoSource::NotInDump),
        (without_lines(&text, |it| it.starts_with("    ")), NoSource::DamagedDump),
        (text.clone() + &text.replace("shaders/", "other/"), NoSource::SeveralSources),
    ] {
        assert_eq!(attach(&code, &text).2, Some(why));
    }
}

#[test]
fn sources_with_the_same_code_keep_only_the_lines_that_they_share() {
    let Dumped { text, code, lines } = Dumped::new(GLOW);
    assert_eq!(attach(&code, &text.repeat(40)).1, lines);
    let edited = text.clone() + &text.replace("glow.frag:12", "glow.frag:11");
    let expected = lines.iter().map(|it| if it == "12" { "-" } else { it });
    assert!(attach(&code, &edited).1.iter().eq(expected));
    let renamed = text.clone() + &text.replace("glow.frag", "haze.frag");
    assert_eq!(attach(&code, &renamed).0.unwrap(), "glow.frag or haze.frag");
}

#[test]
fn a_terminal_s_codes_are_skipped_with_a_warning() {
    let Dumped { text, code, lines } = Dumped::new(GLOW);
    let coloured = text.lines().map(|line| format!("\x1b[31m{line}\x1b[0m\n")).collect();
    for text in [text.replace('\n', "\r\n"), coloured] {
        assert_eq!(attach(&code, &text).1, lines);
        assert!(parse(&text).problems()[0].message.contains("2> FILE"));
    }
    assert!(parse(&format!("\x1b[1mthe program's own\r\n{text}")).problems().is_empty());
}

#[test]
fn a_dump_that_is_cut_anywhere_keeps_its_whole_shaders_and_says_so() {
    let [glow, fur] = [GLOW, FUR].map(Dumped::new);
    let last_word = fur.text.trim_end().len();
    for end in ("shader: MESA_SHADER_".len()..last_word).step_by(7) {
        let dump = parse(&format!("{}{}", glow.text, &fur.text[..end]));
        assert_eq!(dump.shaders().len(), 1, "{end}");
        assert!(dump.problems()[0].message.contains("cut short"), "{end}");
    }
}

/// Whatever is lost or added, a line that is called exact is right.
#[test]
fn other_output_never_makes_an_exact_line_wrong() {
    let mut random = fastrand::Rng::with_seed(19);
    let [glow, fur] = [GLOW, FUR].map(Dumped::new);
    let mut exact = 0;
    for round in 0..1500 {
        let (own, other) = if round % 3 == 0 { (&fur, &glow) } else { (&glow, &fur) };
        let mut text = own.text.clone();
        let at = random.usize(..text.len());
        let start = text[..at].rfind('\n').map_or(0, |it| it + 1);
        match random.u8(..4) {
            0 => text.insert_str(at, "frame 12 took 3 ms\n"),
            1 => text.insert_str(start, "loading... "),
            2 => text.insert_str(start, &other.text),
            _ => text.replace_range(start..=at + text[at..].find('\n').unwrap(), ""),
        }
        for (found, right) in attach(&own.code, &text).1.iter().zip(&own.lines) {
            let is_exact = !found.starts_with(['~', '-']);
            assert!(!is_exact || found == right, "{found} for {right} in\n{text}");
            exact += usize::from(is_exact);
        }
    }
    assert!(exact > 5000, "{exact}");
}

#[test]
fn a_nir_of_another_thread_gives_no_name() {
    let Dumped { text, code, .. } = Dumped::new(GLOW);
    let other = "shader: MESA_SHADER_FRAGMENT\nname: sky.frag\nimpl main {\n    @export_amd\n}\n";
    assert_eq!(attach(&code, &text.replace("After RA:", &format!("{other}After RA:"))).0, None);
    assert_eq!(attach(&code, &format!("{other}{text}")).0.unwrap(), "glow.frag");
}

fn decode(script: &str, text: &str) -> Decoded {
    let scenario = Scenario::new("gfx1100").shader("a", HwStage::Ps, "v_nop; s_endpgm");
    let script = format!("draw ps=a; run ps valu; drain; {script}");
    let capture = Capture::parse(scenario.script(&script).bytes().into()).unwrap();
    let mut program = Program::from_capture(&capture);
    program.attach_dump(&parse(text));
    let mut options = Options::default();
    options.rules = rgp_decoder::Rule::built_in();
    let trace = decode_with_dump(&capture, &mut program, &options, &Progress::default());
    let decoded = Decoded { capture, program, trace };
    exercise::check(&decoded);
    decoded
}

#[test]
fn code_that_the_capture_lacks_is_inferred_from_the_dump() {
    let [glow, fur] = [GLOW, FUR].map(Dumped::new);
    let script = format!(
        "draw gs=0x9000 gs=0x8000 ps=0x7000; run gs vmem jump=0x9000 valu lds barrier lds valu valu export
         run ps {GLOW_TOKENS}; drain; draw ps=0x6000; run ps lds lds export"
    );
    let Decoded { program, trace, .. } = decode(&script, &(glow.text + &fur.text));
    let [recorded, merged, pixel, other] = &trace.waves[..] else { panic!("{:?}", trace.waves) };
    assert_eq!(recorded.confidence, Confidence::Exact);
    assert_eq!((other.shader, other.cause), (None, Some(Cause::NoCode)));
    assert_eq!((pixel.confidence, pixel.unresolved), (Confidence::Inferred, 0));
    assert_eq!(
        (merged.confidence, merged.cause),
        (Confidence::Inferred, Some(Cause::VertexProlog))
    );
    let shader = program.function(pixel.shader.unwrap());
    assert_eq!((shader.display_name(), shader.address.get()), (Some("glow.frag"), 0x7000));
    assert!(program.object(shader.object).is_from_dump());
    assert_eq!(lines(&program, pixel.shader.unwrap()), glow.lines);
    assert_eq!(program.function(merged.shader.unwrap()).address.get(), 0x9000);
}

#[test]
fn dumped_shaders_with_the_same_tokens_are_not_told_apart() {
    let script = format!("draw ps=0x7000; run ps {GLOW_TOKENS}");
    let (glow, variant) =
        (Dumped::new(GLOW).text, Dumped::new(&GLOW.replace("v_max", "v_min")).text);
    let wave = |text: String| decode(&script, &text).trace.waves.pop().unwrap();
    assert_eq!(wave(glow.clone() + &variant).confidence, Confidence::Ambiguous);
    assert_eq!(wave(glow + &variant.replace("glow.frag", "haze.frag")).shader, None);
}

#[test]
#[ignore = "needs the corpus"]
fn mesa_26_s_dump_gives_the_lines_of_the_glsl() {
    let read = |name| {
        std::fs::read(format!("{}/../../shared/cases/dump/{name}", env!("CARGO_MANIFEST_DIR")))
    };
    let mut program =
        Program::from_capture(&Capture::parse(read("capture.rgp").unwrap().into()).unwrap());
    program.attach_dump(&ShaderDump::parse(read("shaders.log").unwrap().into()));
    // Of the last shader of each name, which has the most in it.
    let of = |name: &str, opcode: &str| {
        let (id, _) = program.iter().rfind(|it| it.1.display_name() == Some(name)).unwrap();
        let all = program.listing(id).instructions().iter().zip(lines(&program, id));
        Vec::from_iter(all.filter(|it| it.0.mnemonic().unwrap().starts_with(opcode)).map(|it| it.1))
            .join(" ")
    };
    assert_eq!(of("material.frag", "image_sample"), "20 26");
    assert_eq!(of("material.frag", "v_rsq"), "12 25 27");
    assert_eq!(of("blur.comp", "image_"), "10 10 11 14");
    assert_eq!(of("blur.comp", "v_exp"), "12");
    assert_eq!(of("particles.comp", "buffer_"), "7 7 13 15 15");
    assert_eq!(of("particles.comp", "s_cmp"), "8");
    assert_eq!(of("mesh.vert", "s_buffer_load"), "16 25");
    assert_eq!(of("mesh.vert", "v_rsq"), "27");
}
