//! The line above the listing that says what bounds the shader.

use ratatui::text::{Line, Span};

use super::scene::Scene;
use crate::analysis::code::limits::Limits;
use crate::tui::{naming, text};

/// The verdict, and as much of the rest as fits in `cells`. Empty while it is worked out.
pub fn line(scene: &Scene, cells: usize) -> Line<'static> {
    let (Some(verdict), theme) = (&scene.results.verdict, &scene.cx.theme) else {
        return Line::default();
    };
    let style = if verdict.bound.is_some() { theme.strong } else { theme.dim };
    let mut line = Line::from(Span::styled(text::clip(&verdict.to_string(), cells), style));
    for fact in [waves_per_simd(scene), frame_time(scene)].into_iter().flatten() {
        if line.width() + 3 + text::width(&fact) <= cells {
            line.extend([Span::styled(" · ", theme.dim), fact.into()]);
        }
    }
    line
}

/// Such as `15.6 of 16 waves per SIMD`: those that it achieved, of those that fit.
pub fn waves_per_simd(scene: &Scene) -> Option<String> {
    let achieved = scene.results.verdict.as_ref()?.load.waves_per_simd()?;
    let function = scene.cx.session.program.function(scene.cx.selection.shader?.function()?);
    let room = Limits::of(function).map(|limits| {
        format!(" of {}{}", if limits.is_upper_bound { "≤" } else { "" }, limits.waves)
    });
    Some(format!("{achieved:.1}{} waves per SIMD", room.unwrap_or_default()))
}

/// Such as `126µs, 11.3% of the frame`. It is of the chosen event or pass, if there is one.
pub fn frame_time(scene: &Scene) -> Option<String> {
    let (session, selection) = (&scene.cx.session, &scene.cx.selection);
    let row = session.shader(selection.shader?)?;
    let cycles = session.shader_cycles(row.key, selection.event().into());
    let share = session.frame_time().share(cycles).filter(|_| cycles > 0.0)?;
    let bound = if session.is_lower_bound(row) { "≥" } else { "" };
    Some(format!(
        "{bound}{}, {} of the frame",
        naming::frame_time(session, cycles),
        text::percent(share)
    ))
}
