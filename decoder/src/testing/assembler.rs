//! A small assembler for test programs.

use std::collections::HashMap;

use crate::isa::{self, Flow};
use crate::{Target, WaveSize};

/// Assembles statements in LLVM's syntax, split by `;` or newlines. Panics on a mistake.
pub fn assemble(target: Target, source: &str) -> Vec<u8> {
    let generation = target.generation();
    let number = |text: &str| match text.strip_prefix("0x") {
        Some(hex) => u32::from_str_radix(hex, 16).ok(),
        None => text.parse::<i32>().ok().map(|n| n as u32),
    };
    let (mut code, mut labels, mut branches) = (Vec::<u32>::new(), HashMap::new(), Vec::new());
    for mut statement in source.split([';', '\n']).map(str::trim) {
        while let Some((label, rest)) = statement.split_once(':').filter(|(l, _)| !l.contains(' '))
        {
            labels.insert(label, code.len());
            statement = rest.trim();
        }
        let mut parts = statement.split([' ', ',']).filter(|part| !part.is_empty());
        let Some(name) = parts.next() else { continue };
        let operands: Vec<&str> = parts.collect();
        if name == ".long" {
            code.extend(operands.iter().map(|word| number(word).expect("a number")));
            continue;
        }
        let name = name.trim_end_matches("_e32").trim_end_matches("_e64");
        let names = [
            name.to_owned(),
            name.replace("_b32", "_dword"),
            name.replace("ds_load", "ds_read").replace("ds_store", "ds_write"),
            format!("{name}ort"),
            name.replace("lds_", "ds_"),
        ];
        let find = |name: &String| {
            isa::table(generation).values().filter(|o| o.name == name).map(|o| o.words).min()
        };
        let mut words =
            names.iter().find_map(find).unwrap_or_else(|| panic!("no {name} on {}", target.name()));
        let blank = isa::decode(target, WaveSize::Wave32, bytemuck::cast_slice(&words));
        let last = operands.last().copied().unwrap_or("0");
        if name == "s_waitcnt" && number(last).is_none() {
            for (counter, field) in isa::waitcnt_fields(generation) {
                let given = operands.iter().find_map(|o| o.strip_prefix(counter.name()));
                field.set(
                    &mut words,
                    given.and_then(|n| number(n.trim_matches(['(', ')']))).unwrap_or(u32::MAX),
                );
            }
        } else if name.starts_with("exp") {
            let (base, kind) = [(12, "pos"), (32, "param"), (20, "prim"), (0, "mrt")]
                .into_iter()
                .find(|(_, kind)| operands.first().is_some_and(|o| o.starts_with(kind)))
                .unwrap_or((0, ""));
            words[0] |=
                (base + operands.first().and_then(|o| number(&o[kind.len()..])).unwrap_or(0)) << 4;
        } else if let (Some(_), Some(value)) = (blank.simm16(), number(last)) {
            words[0] |= value & 0xffff;
        } else if matches!(blank.flow(), Flow::Branch { .. } | Flow::Call { offset: Some(_) }) {
            branches.push((code.len(), last));
        }
        code.extend(&words[..blank.words().len()]);
    }
    for (at, label) in branches {
        code[at] |= labels[label].wrapping_sub(at + 1) as u32 & 0xffff;
    }
    code.iter().flat_map(|word| word.to_le_bytes()).collect()
}
