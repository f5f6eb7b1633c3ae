//! `--shader-dump` and `--offload-arch`.

use rgp_decoder::testing::dump::{Dumped, FUR, GLOW, GLOW_TOKENS, target};
use rgp_decoder::testing::elf::{Elf, Shader};
use rgp_decoder::testing::offload::{bundle, compressed_bundle, hip_program};
use rgp_decoder::testing::{Scenario, assembler::assemble};
use rgp_decoder::{HwStage, Target};

use crate::common::{Folder, run, run_with_input};

/// A modelled capture with one wave of `glow.frag`.
pub fn capture() -> Vec<u8> {
    let scenario =
        Scenario::new("gfx1100").custom("glow", "", |_| Shader::ps(&Dumped::new(GLOW).code));
    scenario.script(&format!("draw ps=glow; run ps {GLOW_TOKENS}")).bytes()
}

#[test]
fn reports_have_the_lines_and_mark_the_approximate_ones() {
    let (folder, glow) = (Folder::default(), Dumped::new(GLOW));
    let (file, dump) = (folder.file("a.rgp", capture()), folder.file("a.log", &glow.text));
    folder.file("glow.frag", "1\n2\n3\n4\n5\n6\n7\nsum = a.x * b.y;\n");
    let report = |words: &[&str]| run([words, &[&file, "--shader-dump", &dump]].concat());
    let rows = report(&["annotate", "--shader", "glow.frag", "--csv"]).csv();
    let lines = rows.iter().map(|row| match &*row["source_approximate"] {
        "" => "-".to_owned(),
        doubt => format!("{}{}", if doubt == "true" { "~" } else { "" }, row["source_line"]),
    });
    assert_eq!(Vec::from_iter(lines), glow.lines);

    let text = report(&["annotate", "--source-dir", folder.root()]);
    assert_eq!(text.stderr, "");
    for part in [" ~s_waitcnt", "~ marks an approximate", "approximate  source", "sum = a.x * b.y;"]
    {
        assert!(text.text().contains(part), "{part} in {}", text.text());
    }
    assert_eq!(report(&["disasm"]).text().lines().filter(|it| it.ends_with(" ~")).count(), 5);
    report(&["shaders", "--force", "-o", &dump]).says(1, "a.log");
    assert_eq!(std::fs::read_to_string(&dump).unwrap(), glow.text);
}

#[test]
fn a_dump_that_gives_no_lines_names_the_next_step() {
    let (folder, text) = (Folder::default(), Dumped::new(GLOW).text);
    let file = folder.file("a.rgp", capture());
    let fur = Dumped::new(FUR).text;
    for (text, advice) in [
        (String::new(), "holds no shader; compile with `glslangValidator -g`"),
        (fur.clone(), "must come from the run that was captured"),
        (text.replace("\t// ", "\tp_"), "RADV_DEBUG=nirdebuginfo,shaders"),
        (text.replace("\t// ", "\t// :"), "Mesa 25.0 or older"),
        (text.clone() + &fur[..500], "cut short"),
        (text.replace('\n', "\r\n"), "save it with `2> FILE`"),
    ] {
        run(["shaders", &file, "--shader-dump", &folder.file("a.log", text)]).says(0, advice);
    }
    run(["shaders", &file, "--shader-dump", "no.log"])
        .says(1, "the shader dump no.log: cannot open");
    run(["disasm", &file, "--source-dir", "."]).says(0, "rgp-tui record --dump-shaders");
}

#[test]
fn a_shader_object_gets_its_code_from_the_dump() {
    let folder = Folder::default();
    let scenario = Scenario::new("gfx1100").shader("a", HwStage::Ps, "s_endpgm");
    let file = folder
        .file("a.rgp", scenario.script(&format!("draw ps=0x7000; run ps {GLOW_TOKENS}")).bytes());
    let dump = folder.file("a.log", Dumped::new(GLOW).text);
    let row = &run(["shaders", &file, "--shader-dump", &dump, "--csv"]).csv()[0];
    assert_eq!(
        [&row["label"], &row["inferred"], &row["exact"]],
        ["glow.frag", &row["records"], "0"]
    );
    let elf = folder.path("glow.elf");
    run(["extract", &file, "--shader-dump", &dump, "--shader", "glow", "-o", &elf]).text();
    assert!(run(["disasm", &elf]).text().contains("v_rsq_f32"));
}

#[test]
fn a_diff_takes_a_dump_for_each_side() {
    let (folder, text) = (Folder::default(), Dumped::new(GLOW).text);
    let file = folder.file("a.rgp", capture());
    let dumps = [folder.file("a.log", ""), folder.file("b.log", text)];
    let diff = run([
        "diff",
        &file,
        &file,
        "--before-dump",
        &dumps[0],
        "--after-dump",
        &dumps[1],
        "--markdown",
    ]);
    diff.says(0, "a.log: it holds no shader");
    for part in ["glow.frag", &format!("--before-dump {} --after-dump {}", dumps[0], dumps[1])] {
        assert!(diff.text().contains(part), "{part} in {}", diff.text());
    }
}

#[test]
fn a_hip_program_shows_its_first_gpu_and_names_the_others() {
    let elf =
        |target| Elf::hsa(target).with(Shader::kernel("k", &assemble(target, "s_endpgm"))).build();
    let elves = [elf(target()), elf(Target::from_name("gfx942").unwrap())];
    let bundle =
        bundle(&[("hipv4-amdgcn-amd-amdhsa--gfx1100", &elves[0]), ("hip--gfx942", &elves[1])]);
    for file in [compressed_bundle(&bundle, 3, true), hip_program(&[bundle])] {
        let disasm = |flags: &[&str]| run_with_input([&["disasm", "-"], flags].concat(), &file);
        assert!(disasm(&[]).says(0, "also has code for gfx942").text().contains("; gfx1100"));
        assert!(disasm(&["--offload-arch", "gfx942"]).text().contains("; gfx942"));
        disasm(&["--offload-arch", "gfx90a"]).says(1, "has code for gfx1100, gfx942");
        let rows = run_with_input(["shaders", "-", "--csv", "--offload-arch", "all"], &file).csv();
        assert!(rows.iter().map(|row| &row["label"]).eq(["k (gfx1100)", "k (gfx942)"]));
    }
}
