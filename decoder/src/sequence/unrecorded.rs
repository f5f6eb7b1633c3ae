//! What the code was that a wave ran and the capture lacks.
//!
//! RADV leaves out three small programs of its own: the prolog that loads vertex attributes, the
//! epilog that exports colours, and the shader that copies a legacy geometry shader's output. Each
//! is a wave's cause only beside the recorded shader that it serves. Without that shader the wave
//! has no code, since only recording the shader will help. Its prolog's records are still told apart.

use super::tokens::WaveTokens;
use super::window::Candidate;
use crate::code::Program;
use crate::sqtt::Anchor;
use crate::sqtt::draws::Commands;
use crate::sqtt::kinds::Kinds;
use crate::trace::{Cause, Token, Wave};
use crate::{ApiStage, GpuAddress, HwStage};

/// The stretch of a wave that has no lines.
pub(super) struct Gap {
    /// The first record that has no line.
    pub first_record: usize,
    pub last_jump: Option<Anchor>,
    /// See [`prolog_length`].
    pub prolog: Option<u32>,
    /// Where the wave started, and for which draw or dispatch.
    pub start: Option<Candidate>,
}

impl Gap {
    /// Gives a wave its cause, and the address of its shader if that is what is missing. The wave must
    /// already have its stage, its shader and its mismatch.
    pub fn explain(&self, wave: &mut Wave, commands: &Commands, program: &Program) {
        let address = self.missing_shader(wave);
        wave.cause = Some(self.cause(wave, commands, program));
        if let Some(records) =
            self.prolog.filter(|_| takes_vertices(wave) && self.first_record == 0)
            && wave.cause != Some(Cause::VertexProlog)
        {
            wave.slab.set_prolog(records);
        }
        wave.mismatch.iter_mut().for_each(|mismatch| mismatch.missing_shader = address);
    }

    fn cause(&self, wave: &Wave, commands: &Commands, program: &Program) -> Cause {
        let has_geometry_shader = || {
            let draw = self.start.and_then(|start| start.command).map(|work| commands.get(work));
            let shader = draw.and_then(|draw| commands.entry(draw.entries[HwStage::Gs])?.shader());
            shader.is_some_and(|id| program.function(id).api_stages.contains(&ApiStage::Gs))
        };
        let (has_shader, jumps) = (wave.shader.is_some(), self.last_jump.is_some());
        let in_prolog = self.start.is_some_and(|start| start.entry.is_prolog);
        match wave.stage {
            Some(HwStage::Ps) if has_shader && self.first_record > 0 => Cause::PixelEpilog,
            _ if !takes_vertices(wave) || self.first_record > 0 => Cause::NoCode,
            _ if has_shader => Cause::VertexProlog,
            // The registers name the recorded shader after the prolog, and the wave did not fit it.
            _ if in_prolog && jumps => Cause::Mismatch,
            _ if in_prolog => Cause::VertexProlog,
            Some(HwStage::Vs) if !jumps && has_geometry_shader() => Cause::CopyShader,
            _ => Cause::NoCode,
        }
    }

    /// Where the wave's shader starts, if that is the code that is missing.
    ///
    /// Many vertex shaders share one prolog, so the address that tells them apart is the one that
    /// the wave jumped to. Where RADV compiled the halves of a merged shader apart, there is a second
    /// jump, to the half that the hardware stage is named after.
    fn missing_shader(&self, wave: &Wave) -> Option<GpuAddress> {
        if wave.shader.is_some() {
            return None;
        }
        if let Some(jump) = self.last_jump.filter(|_| takes_vertices(wave)) {
            return jump.address;
        }
        let entry = self.start?.entry;
        entry.address.or(entry.low_register.map(|low| GpuAddress::new(u64::from(low) << 8)))
    }
}

/// The records up to a wave's first jump, if they can be a vertex prolog's. A prolog loads attributes
/// and jumps, while the first half of a merged shader also passes its results on through LDS.
pub(super) fn prolog_length(tokens: WaveTokens, kinds: &Kinds) -> Option<u32> {
    let before_jump = tokens.before_first_jump().kinds;
    let mut first = before_jump.iter().map(|&kind| kinds.tokens[usize::from(kind)]);
    let does_more =
        |it| matches!(it, Token::Lds | Token::Export | Token::Barrier | Token::ContextSwitch);
    let is_prolog = before_jump.len() < tokens.kinds.len()
        && first.clone().any(|token| token == Token::Vmem)
        && !first.any(does_more);
    is_prolog.then_some(before_jump.len() as u32)
}

fn takes_vertices(wave: &Wave) -> bool {
    matches!(wave.stage, Some(HwStage::Vs | HwStage::Gs | HwStage::Hs))
}
