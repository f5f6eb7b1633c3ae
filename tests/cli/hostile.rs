//! Text from a capture stays text: no control code, no formula and no path.

use rgp_decoder::testing::Scenario;
use rgp_decoder::testing::assembler::assemble;
use rgp_decoder::testing::elf::{Elf, Shader};
use rgp_decoder::{HwStage, Target};

use crate::common::{Folder, run};

const LABEL: &str = "=cmd|'/C calc'!A0,\"\x1b]0,x\x07\u{9b}2J\u{202e}../../up";
const SYMBOL: &[u8; 24] = b"@../../\x1b[2J\n\r\xff\xfe\"\\,=1+2/x";
/// The builder takes only UTF-8, so this is overwritten in the file.
const STAND_IN: &str = "XXXXXXXXXXXXXXXXXXXXXXXX";

fn capture() -> Vec<u8> {
    const KERNEL_BASE: u64 = 0x7700_0000;
    let target = Target::from_name("gfx1100").unwrap();
    let kernel =
        Elf::hsa(target).with(Shader::kernel(STAND_IN, &assemble(target, "s_nop 0; s_endpgm")));
    let entry = KERNEL_BASE + kernel.entry(0);
    let mut bytes = Scenario::new("gfx1100")
        .shader("p", HwStage::Ps, "v_nop; s_endpgm")
        .script(&format!(
            "push {LABEL}; draw ps=p; run ps valu; drain; dispatch {entry:#x}; run cs imm; pop"
        ))
        .builder()
        .load(KERNEL_BASE, 1, &kernel)
        .derived_counter(LABEL, LABEL, rgp_decoder::container::Unit::Items, &[(1, 1.0)])
        .b00p();
    while let Some(at) = bytes.windows(SYMBOL.len()).position(|text| text == STAND_IN.as_bytes()) {
        bytes[at..][..SYMBOL.len()].copy_from_slice(SYMBOL);
    }
    bytes
}

fn assert_printable(text: &str, command: &str) {
    let is_harmful = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
    assert!(!text.contains(is_harmful), "{command}: {text:?}");
}

#[test]
fn no_report_holds_a_control_code_or_a_formula() {
    let folder = Folder::default();
    let path = folder.file(if cfg!(unix) { "=a\x1b[2J\n.rgp" } else { "=a.rgp" }, capture());
    let report = |command: &str| {
        let copies = if command.starts_with("diff") { 2 } else { 1 };
        let run = run(command.split(' ').chain(std::iter::repeat_n(&*path, copies)));
        assert_printable(&format!("{}{}", run.text(), run.stderr), command);
        run
    };
    let tables = [
        "summary",
        "findings",
        "shaders",
        "top",
        "annotate",
        "waves",
        "events --all",
        "unresolved",
    ];
    let mut named = 0;
    for command in tables.into_iter().chain(["counters", "counters --list", "tokens", "diff"]) {
        report(command);
        let json = report(&format!("{command} --json")).json().to_string();
        assert!(!json.contains("\\u00") && !json.contains("\\n"), "{command}: {json}");
        for cell in report(&format!("{command} --csv")).csv().iter().flat_map(|row| row.values()) {
            let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']);
            assert!(!is_formula || cell.parse::<f64>().is_ok(), "{command}: {cell}");
            named +=
                usize::from(cell.starts_with("'=cmd")) + usize::from(cell.starts_with("'@../"));
        }
    }
    assert!(named > 10, "the names reach the reports");
    for command in ["export", "disasm", "cfg --stage ps", "cfg --stage cs"] {
        report(command);
    }
    report("export --format perfetto").json();
    assert_printable(
        &run(["export", &path, "--shader", "../"]).says(2, "2 shaders").stderr,
        "an error",
    );
}

#[test]
fn extracted_files_stay_in_their_folder() {
    let folder = Folder::default();
    let path = folder.file("hostile.rgp", capture());
    let written = run(["extract", &path, "-o", &folder.path("parts")]);
    let names: Vec<_> =
        written.text().lines().map(|path| &path[folder.path("parts/").len()..]).collect();
    let label = "code-0000-cmd_C_calc_A0_0_x_2J_up.elf";
    assert_eq!(names, [label, "code-0001-2J_1_2_x.elf", "stream-00-se0.sqtt"]);
    assert_eq!(folder.names(), ["hostile.rgp", "parts"]);
}
