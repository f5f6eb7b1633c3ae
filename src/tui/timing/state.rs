//! All that the Timing view holds between two keys.

use std::collections::BTreeSet;
use std::sync::Arc;

use rgp_decoder::code::{FunctionId, Line};

use super::analyses::{Analyses, WaveSet};
use super::details::Details;
use super::layout::{Arrangement, Drawn, Focus};
use super::outline::Outline;
use super::position::Position;
use super::scene::Scene;
use super::shader_list::ShaderList;
use super::source::Source;
use super::token_list::TokenList;
use super::wave_list::WaveList;
use crate::analysis::waves::shaders::ShaderKey;
use crate::tui::query::Query;
use crate::tui::table;
use crate::tui::view::{Context, Place};

#[derive(Default)]
pub struct Timing {
    pub(super) arrangement: Arrangement,
    pub(super) position: Position,
    pub(super) with_registers: bool,
    pub(super) shaders: ShaderList,
    pub(super) waves: WaveList,
    pub(super) tokens: TokenList,
    pub(super) details: Details,
    pub(super) source: Source,
    pub(super) analyses: Analyses,
    pub(super) outline: Outline,
    /// What `outline` was made from.
    pub(super) outlined: Option<(FunctionId, Arc<BTreeSet<usize>>, Option<Query>)>,
    /// The selection as this view last left it, to tell what others changed.
    pub(super) seen: Option<(WaveSet, Option<Line>)>,
    pub(super) untimed: Option<String>,
    /// A list is searching or filtering, and the selection goes to its cursor when it is done.
    pub(super) leader: Option<(Focus, Option<usize>)>,
    pub(super) are_lists_ready: bool,
    pub(super) drawn: Drawn,
}

/// For Esc.
pub(super) struct Saved {
    pub(super) arrangement: Arrangement,
    pub(super) position: Position,
    pub(super) lists: [table::State; 2],
}

impl Timing {
    pub(super) fn scene<'a>(&'a self, cx: &'a Context) -> Option<Scene<'a>> {
        Some(Scene {
            cx,
            function: self.position.function?,
            listing: self.position.listing(&cx.session.program)?,
            position: &self.position,
            results: &self.analyses.results,
            untimed: self.untimed.as_deref(),
            with_registers: self.with_registers,
            with_source: self.arrangement.with_source,
        })
    }

    /// A shader without code may still jump to recorded functions, and then those are listed.
    pub(super) fn shows_tokens(&self, cx: &Context) -> bool {
        matches!(cx.selection.shader, Some(ShaderKey::Unknown(..)))
            && self.position.function.is_none()
    }

    pub(super) fn saved(&self) -> Place {
        let lists = [self.shaders.table.state(), self.waves.table.state()];
        Box::new(Saved { arrangement: self.arrangement, position: self.position.clone(), lists })
    }
}
