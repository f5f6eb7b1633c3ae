//! The keys that matter in each pane and mode, for the key bar.

use rgp_decoder::isa::Flow;

use super::layout::Focus;
use super::state::Timing;
use crate::tui::action::Direction::Next;
use crate::tui::action::{Action, Motion};
use crate::tui::view::Context;

impl Timing {
    pub(super) fn key_hints(&self, cx: &Context) -> Vec<(Action, &'static str)> {
        use Action::*;
        let (position, choose) = (&self.position, (Move(Motion::Down), "choose"));
        let sorts = [(Sort, "sort"), (ReverseSort, "reverse"), (Widen, "widen"), (Left, "pane")];
        let flow =
            self.scene(cx).map(|scene| scene.listing.instructions()[position.row.index].flow());
        let mut hints = match self.arrangement.focus {
            Focus::Shaders => {
                [&[(Open, "listing"), (Stage, "stage")], &sorts[..], &[(Filter, "filter")]].concat()
            }
            Focus::Waves => [
                &[choose, (Open, "timeline"), (ExportWaves, "export")],
                &sorts[..],
                &[(WaveSet, "set")],
            ]
            .concat(),
            Focus::Details => vec![
                (Move(Motion::Down), "scroll"),
                (Back, "close"),
                (ByHeat(Next), "next hot"),
                (Metric, "metric"),
            ],
            _ if self.shows_tokens(cx) => vec![
                (Hottest, "hottest"),
                (ByHeat(Next), "next"),
                (Wave(Next), "wave"),
                (Shader(Next), "shader"),
                (Left, "pane"),
                (Statistic, "statistic"),
                (Metric, "metric"),
                (ExportWaves, "export"),
            ],
            _ if position.links.is_some() => vec![choose, (Open, "go there"), (Back, "close")],
            _ if position.anchor.is_some() => {
                vec![
                    (Move(Motion::Down), "extend"),
                    (Statistic, "statistic"),
                    (Metric, "metric"),
                    (Copy, "copy"),
                    (Back, "close"),
                ]
            }
            _ if self.with_registers => {
                vec![
                    (Hottest, "peak"),
                    (ByHeat(Next), "next peak"),
                    (HighlightRegister, "register"),
                    (Registers, "hide"),
                    (Details, "details"),
                ]
            }
            _ if position.iteration.is_some() => vec![
                (Iteration(Next), "trip"),
                (Back, "whole wave"),
                (Hottest, "hottest"),
                (Metric, "metric"),
            ],
            _ if self.untimed.is_some() => {
                vec![
                    (Registers, "registers"),
                    (Details, "details"),
                    (Shader(Next), "shader"),
                    (Search, "find"),
                    (Left, "pane"),
                    (Source, "source"),
                ]
            }
            _ => vec![
                (Hottest, "hottest"),
                (ByHeat(Next), "next"),
                (Causes, "cause"),
                (Stage, "stage"),
                (Wave(Next), "wave"),
                (ExportWaves, "export"),
                (Left, "pane"),
                (Details, "details"),
                (Search, "find"),
                (Metric, "metric"),
                (Statistic, "statistic"),
                (Shader(Next), "shader"),
                (Registers, "registers"),
                (SelectRange, "range"),
                (FoldAll, "fold"),
            ],
        };
        let leads_away = matches!(flow, Some(Flow::Branch { .. } | Flow::Call { .. } | Flow::Jump));
        if leads_away && !position.row.is_label && hints[0].0 == Hottest {
            hints[2] = (Open, "follow");
        }
        hints
    }
}
