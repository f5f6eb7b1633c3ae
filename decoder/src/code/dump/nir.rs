//! The instructions of Mesa's IR: `32  %3 = fmul %2, %2`.

use super::aco::spirv_offset;
use super::operation::{Kind, Space, TRANSCENDENTALS};
use super::text;

pub(super) struct Instruction {
    /// Such as `fmul` or `@load_ubo`.
    pub name: String,
    pub kind: Kind,
    pub has_value: bool,
    /// The SPIR-V offset in the comment above it. One without a comment has either the offset of
    /// the instruction before it, or none: the NIR does not say which.
    pub offset: Option<u32>,
    /// Which of a merged shader's stages it belongs to.
    pub stage: usize,
    /// It leaves a loop, follows one or is a phi. ACO adds instructions at such places.
    pub is_at_join: bool,
}

/// Those of all stages, in order.
pub(super) fn parse(stages: &[bytes::Bytes]) -> Vec<Instruction> {
    let mut instructions: Vec<Instruction> = Vec::new();
    for (stage, section) in stages.iter().enumerate() {
        let (mut offset, mut is_after_loop) = (None, false);
        // For each open brace, whether it is a loop's.
        let mut nesting = Vec::new();
        for line in text::lines(section).skip_while(|line| !line.starts_with("impl ")) {
            let (is_indented, line) = (line.starts_with(char::is_whitespace), line.trim_start());
            if let Some(comment) = line.strip_prefix("// ") {
                offset = spirv_offset(comment).map(|it| it.0).or(offset);
                continue;
            }
            let code = line.split(" //").next().unwrap_or_default().trim_end();
            if code.starts_with('}') && nesting.pop() == Some(true) {
                is_after_loop = true;
                instructions.last_mut().into_iter().for_each(|last| last.is_at_join = true);
            }
            if code.ends_with('{') {
                nesting.push(code.contains("loop") || code.contains("continue"));
            } else if let Some((name, has_value)) = name_of(code).filter(|_| is_indented) {
                instructions.push(Instruction {
                    name: name.to_owned(),
                    kind: kind(name, code),
                    has_value,
                    offset: offset.take(),
                    stage,
                    is_at_join: std::mem::take(&mut is_after_loop)
                        || matches!(name, "phi" | "break"),
                });
            }
        }
    }
    instructions
}

/// An instruction's name, and whether it has a value.
fn name_of(code: &str) -> Option<(&str, bool)> {
    let first = code.split(' ').next()?;
    if first.starts_with('@') || matches!(first, "break" | "continue" | "return" | "halt" | "call")
    {
        return Some((first, false));
    }
    let (value, rest) = code.split_once(" = ")?;
    let is_value = value.contains('%') || value.contains("ssa_");
    is_value.then(|| (rest.split(' ').next().unwrap_or(rest), true))
}

fn kind(name: &str, code: &str) -> Kind {
    const SPACES: [(Space, &[&str]); 5] = [
        (Space::Image, &["image"]),
        (Space::Buffer, &["ssbo", "ubo", "buffer_amd", "load_constant"]),
        (Space::Global, &["global", "smem_amd", "push_constant"]),
        (Space::Shared, &["shared"]),
        (Space::Scratch, &["scratch"]),
    ];
    // A texture instruction starts with its type, as in `(float32)txl`.
    if name.starts_with('(') {
        return Kind::Load(Space::Image);
    }
    let Some(intrinsic) = name.strip_prefix('@') else {
        let compared = name.strip_prefix(['f', 'i', 'u']).unwrap_or(name);
        if matches!(
            compared,
            "eq" | "equ" | "ne" | "neu" | "neo" | "lt" | "ltu" | "ge" | "geu" | "bitz" | "bitnz"
        ) {
            return Kind::Compare;
        }
        let is_named = |it: &&str| name.strip_prefix('f').is_some_and(|name| name.starts_with(it));
        return TRANSCENDENTALS
            .into_iter()
            .find(is_named)
            .map_or(Kind::Other, Kind::Transcendental);
    };
    let space = SPACES.iter().find(|it| it.1.iter().any(|word| intrinsic.contains(word)));
    match space.map(|it| it.0) {
        _ if intrinsic.starts_with("export") => Kind::Export,
        _ if intrinsic == "barrier" && code.contains("execution_scope=WORKGROUP") => Kind::Barrier,
        Some(space) if intrinsic.contains("atomic") => Kind::Atomic(space),
        Some(space) if intrinsic.contains("store") => Kind::Store(space),
        Some(space) if intrinsic.contains("load") => Kind::Load(space),
        _ => Kind::Other,
    }
}
