//! A whole wave's way through the code, from an entry and over its jumps.

use super::walk::{Stop, Walker};
use crate::code::{FunctionId, Line};
use crate::isa::Class;
use crate::sqtt::Anchor;
use crate::sqtt::draws::{Entry, Spot};
use crate::sqtt::kinds::pseudo;
use crate::trace::KindsId;

/// What the tokens say about a wave's way.
#[derive(Clone, Copy)]
pub(super) struct Trail<'a> {
    pub kinds: &'a [u8],
    pub anchors: &'a [Anchor],
    /// Whether the trace has the wave's end.
    pub ends: bool,
    /// `None` if the wave jumps, because its way then depends on more than its kinds.
    pub pattern: Option<KindsId>,
}

/// All waves of a stream that agree in this take the same way, or stop at the same place.
pub(super) type Way = (Spot, KindsId, bool);

impl Trail<'_> {
    pub fn way(&self, entry: &Entry) -> Option<Way> {
        Some((entry.spot?, self.pattern?, self.ends))
    }
}

/// A wave fits. Its lines are in the walker.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Path {
    pub shader: Option<FunctionId>,
    /// Something unconfirmed chose part of the way.
    pub guessed: bool,
    /// The first record in code that was not recorded.
    pub gap: Option<usize>,
}

impl Walker<'_> {
    /// `pipeline` chooses among code objects that were loaded at one address.
    pub fn follow(
        &mut self,
        entry: &Entry,
        pipeline: Option<u64>,
        trail: Trail,
    ) -> Result<Path, Stop> {
        let Trail { kinds, anchors, ends, .. } = trail;
        let mut path = Path { shader: entry.spot.map(|spot| spot.function), ..Path::default() };
        self.reset(kinds.len());
        let mut start = 0;
        for leg in 0..=anchors.len() {
            let end = anchors.get(leg).map_or(kinds.len(), |next| next.record as usize);
            let (range, ends) =
                (start..end.clamp(start, kinds.len()), ends && leg == anchors.len());
            start = range.end;
            let spot = match leg.checked_sub(1) {
                None => entry.spot,
                Some(anchor) => self.land(anchors[anchor], range.start, pipeline, &mut path),
            };
            if let Some(spot) = spot {
                self.stretch(spot, kinds, range, ends)?;
                let is_shader = leg == 1 && self.code.program.function(spot.function).is_shader();
                path.shader = path.shader.or(is_shader.then_some(spot.function));
                continue;
            }
            // A prolog jumps to its shader's first address, and the capture has only a copy.
            let (main, notes) = (entry.main.filter(|_| leg == 1), self.notes.len());
            if main.is_some_and(|main| {
                self.stretch(Spot::start(main), kinds, range.clone(), ends).is_ok()
            }) {
                (path.shader, path.guessed) = (main, true);
            } else {
                self.notes.truncate(notes);
                self.lines[range.clone()].fill(Line::NONE);
                let is_instruction = |&record: &usize| kinds[record] != pseudo::CONTEXT;
                path.gap = path.gap.or(range.into_iter().find(is_instruction));
            }
        }
        path.guessed |= self.guessed();
        Ok(path)
    }

    fn land(
        &self,
        anchor: Anchor,
        record: usize,
        pipeline: Option<u64>,
        path: &mut Path,
    ) -> Option<Spot> {
        let program = self.code.program;
        let Some(address) = anchor.address else {
            let call = self.lines[record.checked_sub(1)?];
            let (function, index) = program.resolve(call)?;
            let class = program.listing(function).instructions()[index].class();
            return self.direct_target(call).filter(|_| class == Class::Jump);
        };
        let function = program.locate(address, pipeline)?;
        let spot = Spot::at(program, function, address.get());
        path.guessed |= self.other_tenants(spot, pipeline).next().is_some();
        Some(spot)
    }

    /// Different code at the same address, unless the bound pipeline settles which was there.
    pub fn other_tenants(&self, spot: Spot, pipeline: Option<u64>) -> impl Iterator<Item = Spot> {
        let program = self.code.program;
        let (own, address) = (program.function(spot.function), spot.address(program));
        let api_hashes = &program.object(own.object).api_hashes;
        let is_bound = pipeline.is_some_and(|hash| api_hashes.binary_search(&hash).is_ok());
        let others = (!is_bound).then(|| program.covering(address).take(64)).into_iter().flatten();
        others
            .filter(move |&id| program.function(id).code_hash != own.code_hash)
            .map(move |id| Spot::at(program, id, address.get()))
    }
}
