//! `cfg`: graphs that add up, and that Graphviz renders.

use std::collections::BTreeMap;
use std::process::Command;

use rgp_decoder::Target;
use rgp_decoder::testing::assembler::assemble;
use rgp_decoder::testing::elf::{Elf, Shader};

use crate::common::{DEMO, Folder, Run, run};

const HOSTILE: &str = "a\"]; evil [label=\"\\N &lt; <b>\x1b[2J\n\u{ffff}\\";

fn graph_of(symbol: &str, source: &str) -> String {
    let target = Target::from_name("gfx1100").unwrap();
    let (elf, folder) = (
        Elf::hsa(target).with(Shader::kernel(symbol, &assemble(target, source))),
        Folder::default(),
    );
    run(["cfg", &folder.file("k.elf", elf.build())]).text().into()
}

fn render(graph: &str) -> String {
    let svg = Run::of(Command::new("dot").arg("-Tsvg"), graph.as_bytes());
    assert_eq!(svg.stderr, "");
    svg.text().into()
}

fn edges(graph: &str) -> impl Iterator<Item = &str> {
    graph.lines().map(str::trim).filter(|line| line.starts_with("BB") && line.contains(" -> "))
}

#[test]
fn an_untimed_graph_has_blocks_and_edges_and_no_figures() {
    let graph = graph_of("k", "s_nop 0; top: s_nop 1; s_cbranch_scc1 top; s_endpgm");
    let expected =
        ["BB0 -> BB1;", "BB1 -> BB2 [label=\" (not taken)\"];", "BB1 -> BB1 [label=\" (taken)\"];"];
    assert_eq!(edges(&graph).collect::<Vec<_>>(), expected);
    assert!(
        graph.contains("no timing")
            && !graph.contains("runs")
            && graph.contains("s_cbranch_scc1 BB1")
    );
}

#[test]
fn what_enters_a_block_is_what_ran_it_and_the_shares_add_up() {
    let graph = run(["cfg", DEMO, "--shader", "Lighting", "--stage", "ps", "--brief"]);
    let graph = graph.text();
    let after = |text: &str, key: &str| -> f64 {
        let rest = text.split_once(key).unwrap().1;
        rest.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap().parse().unwrap()
    };
    let mut entered = BTreeMap::from([(0, after(graph, "waves: "))]);
    for edge in edges(graph) {
        *entered.entry(after(edge, "-> BB") as usize).or_default() += after(edge, "label=\" ");
    }
    let blocks: Vec<_> = graph.lines().filter(|line| line.contains("runs: ")).collect();
    let runs: Vec<_> = blocks.iter().map(|block| after(block, "runs: ")).collect();
    assert_eq!(runs, entered.into_values().collect::<Vec<_>>());
    assert!(runs.iter().any(|&count| count > runs[0]), "the shader has a loop");
    let shares: f64 = blocks.iter().map(|block| after(block, "share: ")).sum();
    assert!((shares - 100.0).abs() < 0.5 && graph.contains("fillcolor=\"0.04 0.700 1\""));
}

#[test]
fn without_a_shader_the_costliest_or_the_waves_own_is_drawn() {
    let costliest = &run(["shaders", DEMO, "--csv"]).csv()[0]["shader"];
    run(["cfg", DEMO]).says(0, costliest);
    let of_wave = &run(["export", DEMO, "--wave", "0"]).csv()[0]["shader"];
    let graph = run(["cfg", DEMO, "--wave", "0"]);
    assert!(
        graph.text().starts_with(&format!("digraph \"{of_wave}\""))
            && graph.stdout.contains("waves: 1;")
    );
}

#[test]
#[ignore = "needs dot"]
fn dot_renders_every_shader_of_the_demo() {
    for row in
        run(["shaders", DEMO, "--csv"]).csv().iter().filter(|row| !row["entry_pc"].is_empty())
    {
        assert!(render(run(["cfg", DEMO, "--shader", &row["shader"]]).text()).contains("s_endpgm"));
    }
}

#[test]
#[ignore = "needs dot"]
fn a_hostile_name_stays_text() {
    let svg = render(&graph_of(HOSTILE, "s_endpgm"));
    assert_eq!(svg.matches("class=\"node\"").count(), 1);
    assert!(
        svg.contains("a&quot;]; evil [label=&quot;\\N &amp;lt; &lt;b&gt;\u{fffd}[2J \u{fffd}\\<"),
        "{svg}"
    );
}

#[test]
#[ignore = "needs dot"]
fn dot_renders_a_huge_block_and_a_huge_name() {
    let svg = render(&graph_of(&"k".repeat(20_000), &"s_nop 0;".repeat(3000)));
    assert!(svg.contains("2800 left out"));
}
