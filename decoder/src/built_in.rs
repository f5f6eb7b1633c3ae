//! Made from `patches/graphics.toml` by the application's tests. Edit that file, not this one.

use crate::Generation::*;
use crate::isa::Class;
use crate::trace::Token;
use crate::{Effect, Emission, Rule, Subject};

#[rustfmt::skip]
pub(crate) fn rules() -> Vec<Rule> {
    vec![
        // export
        Rule {
            generations: vec![Gfx10_1, Gfx10_3, Gfx11, Gfx11_5, Gfx12],
            effect: Effect::Emits(Subject::Class(Class::Export), vec![Emission::Kind(21), Emission::Token(Token::Immediate), Emission::Nothing]),
        },
        // gds
        Rule {
            generations: vec![Gfx10_1, Gfx10_3, Gfx11, Gfx11_5],
            effect: Effect::Emits(Subject::Class(Class::Gds), vec![Emission::Kind(20), Emission::Token(Token::Lds), Emission::Token(Token::Immediate), Emission::Nothing]),
        },
        // export-grants
        Rule {
            generations: vec![Gfx11, Gfx11_5, Gfx12],
            effect: Effect::NoInstruction(vec![22, 23, 24, 25, 26, 27]),
        },
        // export-grants-gfx10
        Rule {
            generations: vec![Gfx10_1, Gfx10_3],
            effect: Effect::NoInstruction(vec![22, 23, 24, 25, 26, 27, 28, 29]),
        },
        // depctr-gfx10
        Rule {
            generations: vec![Gfx10_1, Gfx10_3],
            effect: Effect::Emits(Subject::Opcode("s_waitcnt_depctr".into()), vec![Emission::Token(Token::Immediate), Emission::Nothing]),
        },
        // skipped-valu-gfx10
        Rule {
            generations: vec![Gfx10_1, Gfx10_3],
            effect: Effect::Emits(Subject::Class(Class::Valu), vec![Emission::Token(Token::Valu), Emission::Token(Token::Immediate)]),
        },
        // skipped-interpolation
        Rule {
            generations: vec![Gfx10_1, Gfx10_3],
            effect: Effect::Emits(Subject::Class(Class::Interp), vec![Emission::Token(Token::Valu), Emission::Token(Token::Immediate)]),
        },
        // skipped-vmem
        Rule {
            generations: vec![Gfx10_1, Gfx10_3, Gfx11, Gfx11_5, Gfx12],
            effect: Effect::Emits(Subject::Class(Class::Vmem), vec![Emission::Token(Token::Vmem), Emission::Token(Token::Flat), Emission::Token(Token::Immediate)]),
        },
        // skipped-flat
        Rule {
            generations: vec![Gfx10_1, Gfx10_3, Gfx11, Gfx11_5, Gfx12],
            effect: Effect::Emits(Subject::Class(Class::Flat), vec![Emission::Token(Token::Flat), Emission::Token(Token::Immediate)]),
        },
        // skipped-lds
        Rule {
            generations: vec![Gfx10_1, Gfx10_3, Gfx11, Gfx11_5, Gfx12],
            effect: Effect::Emits(Subject::Class(Class::Lds), vec![Emission::Token(Token::Lds), Emission::Token(Token::Immediate)]),
        },
        // skipped-parameter-load
        Rule {
            generations: vec![Gfx11, Gfx11_5, Gfx12],
            effect: Effect::Emits(Subject::Class(Class::LdsParam), vec![Emission::Token(Token::Lds), Emission::Token(Token::Immediate)]),
        },
        // skipped-smem
        Rule {
            generations: vec![Gfx10_1, Gfx10_3, Gfx11, Gfx11_5, Gfx12],
            effect: Effect::Emits(Subject::Class(Class::Smem), vec![Emission::Token(Token::Smem), Emission::Token(Token::Immediate)]),
        },
        // skipped-bvh
        Rule {
            generations: vec![Gfx10_1, Gfx10_3, Gfx11, Gfx11_5, Gfx12],
            effect: Effect::Emits(Subject::Class(Class::Bvh), vec![Emission::Token(Token::Bvh), Emission::Token(Token::Immediate)]),
        },
        // export-gfx9
        Rule {
            generations: vec![Gfx9],
            effect: Effect::Emits(Subject::Class(Class::Export), vec![Emission::Kind(9), Emission::Nothing]),
        },
        // gds-gfx9
        Rule {
            generations: vec![Gfx9],
            effect: Effect::Emits(Subject::Class(Class::Gds), vec![Emission::Kind(8), Emission::Token(Token::Lds), Emission::Nothing]),
        },
        // export-grants-gfx9
        Rule {
            generations: vec![Gfx9],
            effect: Effect::NoInstruction(vec![10, 11]),
        },
    ]
}
