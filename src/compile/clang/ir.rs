//! What the text of LLVM IR says about its target, and line tables for IR that has none.

/// The quoted values that follow `key`, outside comments.
fn values<'a>(ir: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let code = ir.lines().filter(|line| !line.trim_start().starts_with(';'));
    let value = |rest: &'a str| rest.split('"').nth(1).filter(|value| !value.is_empty());
    code.filter_map(move |line| value(line.split_once(key)?.1))
}

pub fn triple(ir: &str) -> Option<&str> {
    values(ir, "target triple").next()
}

/// The chips that its functions are tied to. These override the chip that clang is given.
pub fn processors(ir: &str) -> impl Iterator<Item = &str> {
    values(ir, "\"target-cpu\"").filter(|name| *name != "generic")
}

/// The same IR, with line tables that point into its own text at `path`. `None` if it has some already.
///
/// This expects the layout that LLVM prints, with a function's header on one line.
pub fn with_line_tables(ir: &str, path: &str) -> Option<String> {
    // Far above the numbers of the module's own metadata.
    const UNIT: usize = 1 << 30;
    if ir.contains("!DICompileUnit") {
        return None;
    }
    let path = String::from_iter(path.bytes().map(|byte| format!("\\{byte:02X}")));
    let file = format!("!DIFile(filename: \"{path}\", directory: \"\")");
    let mut metadata = format!(
        "!llvm.dbg.cu = !{{!{UNIT}}}\n!{UNIT} = distinct !DICompileUnit(language: DW_LANG_C, \
         file: {file}, isOptimized: true, emissionKind: LineTablesOnly)\n"
    );
    if !ir.contains("\"Debug Info Version\"") {
        let flag = UNIT - 1;
        metadata += &format!(
            "!llvm.module.flags = !{{!{flag}}}\n!{flag} = !{{i32 2, !\"Debug Info Version\", i32 3}}\n"
        );
    }
    let (mut text, mut scope, mut is_in_switch) = (String::new(), None, false);
    for (line, code) in (1..).zip(ir.lines().map(without_comment)) {
        is_in_switch = code.ends_with('[') || (is_in_switch && !code.starts_with(']'));
        text += &match (scope, code.strip_suffix('{')) {
            (None, Some(header)) if header.starts_with("define ") => {
                let id = *scope.insert(UNIT + line);
                metadata += &format!(
                    "!{id} = distinct !DISubprogram(name: \"f\", file: {file}, line: {line}, scopeLine: {line}, \
                     type: !DISubroutineType(types: !{{}}), spFlags: DISPFlagDefinition, unit: !{UNIT})\n"
                );
                format!("{header} !dbg !{id} {{\n")
            }
            (Some(id), _)
                if !(code.is_empty() || code == "}" || code.ends_with(':') || is_in_switch) =>
            {
                format!("{code}, !dbg !DILocation(line: {line}, scope: !{id})\n")
            }
            _ => format!("{code}\n"),
        };
        scope = scope.filter(|_| code != "}");
    }
    Some(text + &metadata)
}

fn without_comment(line: &str) -> &str {
    let mut is_quoted = false;
    let starts_comment = |c| {
        is_quoted ^= c == '"';
        c == ';' && !is_quoted
    };
    line[..line.find(starts_comment).unwrap_or(line.len())].trim()
}
