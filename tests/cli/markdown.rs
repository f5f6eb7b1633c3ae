//! `--markdown`, as a CommonMark parser and a shell read it.

use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use rgp_decoder::HwStage;
use rgp_decoder::testing::Scenario;

use crate::common::{BINARY, DEMO, Folder, Run, run};
use crate::interface::sample;

/// What a reader sees of a block.
#[derive(Debug, Default)]
struct Block {
    facts: Vec<String>,
    /// All that is neither a code span nor a code block.
    prose: String,
    excerpt: String,
    command: String,
}

impl Block {
    /// Fails on any element that a block is not made of, such as a link, a table or HTML.
    #[track_caller]
    fn of(run: &Run) -> Self {
        let (mut block, mut language, mut in_item) = (Self::default(), None, false);
        for event in Parser::new_ext(run.text(), Options::all() - Options::ENABLE_SMART_PUNCTUATION)
        {
            match event {
                Event::Start(Tag::Item) => {
                    block.facts.push(String::new());
                    in_item = true;
                }
                Event::End(TagEnd::Item) => in_item = false,
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => language = Some(name),
                Event::End(TagEnd::CodeBlock) => language = None,
                Event::Text(text) if language.as_deref() == Some("text") => block.excerpt += &text,
                Event::Text(text) if language.as_deref() == Some("sh") => {
                    block.command += text.trim()
                }
                Event::Text(ref text) | Event::Code(ref text) => {
                    block
                        .facts
                        .last_mut()
                        .filter(|_| in_item)
                        .into_iter()
                        .for_each(|it| *it += text);
                    block.prose += if matches!(event, Event::Text(_)) { text } else { "" };
                }
                Event::Start(Tag::List(None) | Tag::Strong | Tag::Paragraph) | Event::End(_) => {}
                other => panic!("{other:?} in\n{}", run.stdout),
            }
        }
        block
    }

    #[track_caller]
    fn fact(&self, name: &str) -> &str {
        let value = self.facts.iter().find_map(|fact| fact.strip_prefix(&format!("{name}: ")));
        value.unwrap_or_else(|| panic!("no {name} in {self:?}"))
    }

    /// Runs the command in a shell, as a reader would.
    #[cfg(unix)]
    fn open(&self, folder: &Folder) -> crate::common::terminal::Terminal {
        use crate::common::terminal::{Terminal, command};
        let script = self.command.replacen("rgp-tui", "exec \"$0\"", 1);
        Terminal::start(command("sh", &["-c", &script, BINARY], Path::new(folder.root())), 160, 45)
    }
}

fn demo(command: &str) -> Block {
    Block::of(&run(command.split(' ').chain(["--demo", "--markdown"])))
}

#[test]
fn every_report_gives_its_context_and_a_short_excerpt() {
    let reports =
        "summary,findings,shaders,top,annotate,waves,events --all,unresolved,counters,tokens";
    for report in reports.split(',').chain(["unresolved --repairs", "counters --list"]) {
        let block = demo(report);
        assert_eq!(block.fact("Capture"), "demo (modelled: no GPU ran this)");
        assert_eq!(block.fact("GPU"), "NAVI31, gfx1100, Vulkan");
        assert!(block.fact("Sample").contains(" traced and ") && !block.fact("Pass").is_empty());
        assert!((1..=45).contains(&block.excerpt.lines().count()), "{report}: {block:?}");
        assert!(block.command.starts_with("rgp-tui --demo"), "{report}");
    }
    assert_eq!(demo("waves -n 50").excerpt.lines().count(), 51);
    assert!(demo("waves").prose.contains("The first 20 of 723 rows"));
    assert!(demo("tokens").prose.contains("The first 30 lines"));
    assert!(demo("summary --shader Lighting").fact("Captures").contains("modelled"));
    run(["top", DEMO, "--markdown", "--csv"]).says(2, "cannot be used with");
    run(["top", DEMO, "-o", &Folder::default().path("a.md")]).says(0, "add --markdown");
}

#[test]
fn the_facts_are_those_of_the_other_reports() {
    let row = &run(["shaders", DEMO, "--shader", "Bloom", "--csv"]).csv()[0];
    let (block, text) =
        (demo("annotate --shader Bloom"), run(["annotate", DEMO, "--shader", "Bloom"]));
    let line = |name: &str| text.text().lines().find_map(|line| line.strip_prefix(name)).unwrap();
    assert_eq!(
        block.fact("Shader"),
        format!("CS {} Bloom, {}", row["shader"], line("frame time: "))
    );
    assert_eq!(block.fact("Verdict"), line("verdict: "));
    assert_eq!(block.fact("Pass"), "Post");
    let (waves, launched) = (&row["waves"], &row["waves_launched"]);
    assert_eq!(
        block.fact("Sample"),
        format!("{waves} waves, of {waves} traced and {launched} launched")
    );
    let words =
        |line: &str| Vec::from_iter(line.split_whitespace().filter(|it| *it != ">")).join(" ");
    let listing: Vec<_> = text.text().lines().map(words).collect();
    assert!(block.excerpt.lines().all(|line| listing.contains(&words(line))), "{block:?}");

    let one = demo("annotate --shader Bloom --wave slowest");
    assert!(one.fact("Verdict").ends_with(&format!("(over this shader's {waves} waves)")));
    assert!(one.fact("Sample").starts_with("wave ") && one.fact("Sample").contains("slowest"));
}

#[test]
fn doubts_travel_with_the_figures() {
    let folder = sample();
    let block = Block::of(&run(["events", &folder.path("frame.rgp"), "--markdown"]));
    assert!(block.fact("Note").contains("is a lower bound"), "{block:?}");
    assert!(!block.fact("Warnings").is_empty() && !block.fact("Capture").contains("modelled"));
    assert!(
        demo("annotate --shader Props --stage vs").fact("Note").contains("85 records with no line")
    );
    let idle = Block::of(&run(["top", &folder.path("idle.rgp"), "--markdown"]));
    assert!(idle.fact("Sample").starts_with("no timing"));
}

#[test]
fn evidence_still_holds_no_name() {
    let evidence = run(["unresolved", &sample().path("frame.rgp"), "--evidence", "--markdown"]);
    assert!(!evidence.text().contains("frame.rgp") && !Block::of(&evidence).excerpt.is_empty());
}

#[cfg(unix)]
#[test]
fn the_command_opens_that_place() {
    for flags in
        ["--shader Bloom", "--pass G-buffer --wave median", "--event 24 --stage ps --strict"]
    {
        let block = demo(&format!("annotate {flags}"));
        let marked = block.excerpt.lines().find_map(|line| line.split_once("  > ")).unwrap();
        let first: usize =
            block.prose.split("Lines ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
        let before = block.excerpt.lines().take_while(|line| !line.contains("  > "));
        let number = first + before.filter(|line| line.contains("  0x")).count();
        let sample = block.fact("Sample").split([',', '(']).next().unwrap().trim();

        let folder = Folder::default();
        let mut viewer = block.open(&folder);
        viewer.wait_for_row(&["▶", &format!("{number} "), marked.1.split(' ').next().unwrap()]);
        viewer.wait_for(block.fact("Shader").split(' ').nth(1).unwrap());
        viewer.wait_for_row(&[sample, "hits"]);
        viewer.quit();
        assert_eq!(block.command.contains("--strict"), flags.contains("--strict"));
    }
    let hottest = &run(["top", DEMO, "--stage", "cs", "--csv"]).csv()[0];
    let place = format!("--shader {} --pc {}", hottest["shader"], hottest["pc"]);
    assert_eq!(demo("top --stage cs").command, format!("rgp-tui --demo {place}"));
}

#[cfg(unix)]
#[test]
fn text_from_a_capture_stays_text_for_markdown_and_for_the_shell() {
    const LABEL: &str = "-x ```` | <b>@all #1 *a* [l](u) $(touch made) 'q' \"d\" \\ `";
    let folder = Folder::default();
    let capture = Scenario::new("gfx1100")
        .shader("p", HwStage::Ps, "v_nop; s_endpgm")
        .script(&format!(
            "push {LABEL}; draw ps=p; run ps valu; drain; pop; draw ps=p; run ps valu"
        ))
        .builder()
        .b00p();
    for name in ["top", "-a `b` @c $HOME's <i>.rgp", "a\x1b[2J\n```\n%s\\.rgp"] {
        folder.file(name, &capture);
        let report = |command: &str| {
            let mut call = std::process::Command::new(BINARY);
            call.args([command, "--markdown", &format!("--pass={LABEL}"), "--", name]);
            let run = Run::of(call.current_dir(folder.root()), b"");
            assert!(!run.text().contains(|c: char| c.is_control() && c != '\n'));
            Block::of(&run)
        };
        for block in ["summary", "events", "shaders", "top", "annotate", "findings"].map(report) {
            assert!(block.fact("Pass").starts_with(LABEL), "{block:?}");
            assert!(!block.prose.contains(['@', '#', '<', '`', '|', '$']), "{block:?}");
        }
        let top = report("top");
        assert!(top.excerpt.contains(LABEL));
        let mut viewer = top.open(&folder);
        viewer.wait_for_row(&["▶", "s_endpgm"]);
        viewer.wait_for_row(&["wave 0", "hits"]);
        viewer.quit();
    }
    assert!(!folder.names().contains(&"made".into()));
}

#[cfg(unix)]
#[test]
fn the_viewer_copies_the_same_block_at_the_place_that_the_command_opens() {
    let report = run(["annotate", DEMO, "--pass", "Post", "--metric", "frame", "--markdown"]);
    let folder = Folder::default();
    let mut viewer = Block::of(&report).open(&folder);
    viewer.wait_for("hits");
    assert_eq!(viewer.press("Y").wait_for_clipboard(), report.text());
    viewer.quit();
}

#[cfg(unix)]
#[test]
fn a_comparison_has_both_captures_and_opens_again() {
    let folder = sample();
    let after = folder.path("frame.rgp");
    let whole = Block::of(&run(["diff", DEMO, &after, "--markdown"]));
    assert!(whole.fact("Capture").ends_with("(modelled: no GPU ran this) → frame.rgp"));
    assert!(whole.fact("Warnings").starts_with("after: ") && !whole.fact("GPU").contains('→'));
    assert!(run(["diff", DEMO, &after]).text().starts_with(&whole.excerpt));

    let one = Block::of(&run([
        "diff",
        DEMO,
        &after,
        "--shader",
        "Bloom",
        "--pass",
        "Post",
        "--markdown",
    ]));
    assert!(one.fact("Shader").contains(" Bloom, ") && one.fact("Verdict").contains("bound"));
    let mut viewer = one.open(&folder);
    viewer.wait_for_row(&["→ frame.rgp", "Post"]);
    viewer.wait_for("Bloom");
    for keys in ["Y", "VjjY"] {
        let stdout = viewer.press(keys).wait_for_clipboard();
        let copied = Block::of(&Run { code: 0, stdout, stderr: String::new() });
        assert_eq!((&copied.facts, &copied.command), (&one.facts, &one.command));
        assert!(copied.excerpt.lines().count() > 3, "{copied:?}");
    }
    viewer.quit();
}
