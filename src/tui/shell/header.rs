//! The top of the screen: what is open, and how far it can be trusted.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use crate::session::Session;

use crate::tui::text;
use crate::tui::theme::Theme;
use crate::tui::view::Context;

/// The file's name gives way to nothing once it is this short.
const LEAST_NAME: usize = 12;

/// Says the first warning, so that damage is not found only by those who look for it. With no
/// warning, it says what was learned and repaired.
pub fn greet(cx: &mut Context) {
    let warnings = cx.session.warnings();
    match &warnings[..] {
        [] => {
            if let Some(note) = cx.session.note() {
                cx.say(format!("Note: {note}; 6 has the details"));
            }
        }
        [only] => cx.complain(format!("Warning: {only}")),
        [first, rest @ ..] => {
            cx.complain(format!("Warning: {first} (7 shows {} more)", rest.len()))
        }
    }
    cx.warnings = warnings.len();
}

pub fn draw_title(row: Rect, buffer: &mut Buffer, title: &str, theme: &Theme) {
    let title = text::clip(title, usize::from(row.width) - 2);
    buffer.set_string(row.x + 1, row.y, title, theme.strong);
}

/// Of each side's spellings, from the fullest to the barest, the first pair that fits is drawn.
pub fn draw(row: Rect, tabs: Rect, buffer: &mut Buffer, cx: &Context) {
    let (session, theme, cells) = (&*cx.session, &cx.theme, usize::from(row.width));
    let spellings =
        (0..=5).map(|brevity| (source(session, brevity, theme), trust(session, brevity, theme)));
    let spare =
        |(source, trust): &(Line, Line)| cells.saturating_sub(source.width() + trust.width() + 5);
    let name = text::width(&session.name).min(LEAST_NAME.max(cells / 4));
    let fitting = spellings.clone().find(|pair| spare(pair) >= name);
    let Some(pair) = fitting.or(spellings.last()) else { return };
    let name = Span::styled(format!(" {}", text::clip(&session.name, spare(&pair))), theme.strong);
    let (mut source, trust) = pair;
    source.spans.insert(0, name);
    source.render(row, buffer);
    trust.right_aligned().render(Rect { width: row.width - 1, ..row }, buffer);
    if cx.warnings > 0 {
        let long = format!("! {} ", text::count(cx.warnings as u64, "warning"));
        let note = if cells >= 90 { long } else { format!("!{} ", cx.warnings) };
        Line::from(Span::styled(note, theme.warning.bold())).right_aligned().render(tabs, buffer);
    }
}

/// The GPU, the API, and whatever makes the figures something other than ours from hardware.
fn source(session: &Session, brevity: u8, theme: &Theme) -> Line<'static> {
    let capture = session.capture.as_ref();
    let gpu = capture.and_then(|capture| capture.gpu.as_ref());
    let target = session.program.target().map(|target| target.name());
    let target = target.or(gpu.map(|gpu| gpu.generation_name.as_str()));
    let api = capture.and_then(|capture| session.trace.api(capture)).map(|api| api.kind.name());
    let facts = [
        (
            session
                .gpu()
                .map(|gpu| gpu.name.as_str())
                .filter(|name| brevity < 2 && !name.is_empty()),
            theme.dim,
        ),
        (target.filter(|_| brevity < 5), theme.dim),
        (api.filter(|_| brevity < 4), theme.dim),
        (session.modelled.then_some("modelled"), theme.warning),
        (session.library.as_ref().map(|_| "AMD's decoder"), theme.warning),
    ];
    let span = |(fact, style): (Option<&str>, _)| Some(Span::styled(format!("  {}", fact?), style));
    facts.into_iter().filter_map(span).collect()
}

/// The share of records resolved, and how they divide. An ambiguous share is never left out.
fn trust(session: &Session, brevity: u8, theme: &Theme) -> Line<'static> {
    let total = &session.breakdown().total;
    let (records, resolved) = (total.records(), total.resolved());
    if records == 0 {
        return Span::styled("no timing", theme.warning).into();
    }
    let mut line = Line::default();
    if brevity < 3 {
        let count = text::number(records as f64, 6);
        line.push_span(Span::styled(format!("{count} instructions, "), theme.dim));
    }
    let style = if resolved * 100 >= records * 99 { theme.good } else { theme.warning.bold() };
    let share = text::strict_percent(resolved, records, 2);
    line.push_span(Span::styled(format!("{share} resolved"), style));
    let [exact, inferred, ambiguous] = total.by_confidence;
    let parts = [
        (exact, "exact", brevity < 1 || brevity < 4 && exact > 0, theme.dim),
        (inferred, "inferred", brevity < 1 || brevity < 5 && inferred > 0, theme.dim),
        (
            ambiguous,
            "ambiguous",
            brevity < 1 || ambiguous > 0,
            if ambiguous > 0 { theme.warning } else { theme.dim },
        ),
    ];
    let shown = parts.into_iter().filter(|part| part.2 && resolved > 0);
    for (position, (count, name, _, style)) in shown.enumerate() {
        let share = text::strict_percent(count, resolved, usize::from(brevity < 3));
        let separator = if position == 0 { ": " } else { ", " };
        line.extend([
            Span::styled(separator, theme.dim),
            Span::styled(format!("{share} {name}"), style),
        ]);
    }
    line
}
