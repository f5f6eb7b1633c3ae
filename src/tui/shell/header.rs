//! The top of the screen: what is open, the frame's time, and whatever is amiss.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use crate::analysis::frame::time;
use crate::session::Session;
use crate::tui::theme::Theme;
use crate::tui::view::Context;
use crate::tui::{naming, text};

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
pub fn draw(row: Rect, buffer: &mut Buffer, cx: &Context) {
    let (session, theme, cells) = (&*cx.whole, &cx.theme, usize::from(row.width));
    let spellings = (0..=5).map(|brevity| (source(session, brevity, theme), state(cx, brevity)));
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

/// The chosen pass, the frame's time, the decoder's shares if they are poor, and the warnings.
fn state(cx: &Context, brevity: u8) -> Line<'static> {
    let (session, theme) = (&*cx.whole, &cx.theme);
    let frame = session.frame_time();
    let pass = cx.selection.pass.as_ref().and_then(|pass| {
        let share = text::percent(frame.share(time::total(pass.session.launched()))?);
        let name = text::clip(&pass.session.pass()?.name, 30 - 4 * usize::from(brevity));
        Some(Line::from(Span::styled(format!("{name} {share} of"), theme.accent.bold())))
    });
    let length = frame.cycles().map(|cycles| {
        let mut line = Line::from(Span::styled("frame ", theme.dim));
        line.push_span(Span::styled(naming::frame_time(session, cycles as f64), theme.strong));
        if let Some(idle) = frame.share(frame.idle_cycles() as f64).filter(|_| brevity < 3) {
            line.push_span(Span::styled(format!(", {} idle", text::percent(idle)), theme.dim));
        }
        line
    });
    let warnings = match (cx.warnings as u64, brevity) {
        (0, _) => None,
        (count, ..3) => Some(format!("! {}", text::count(count, "warning"))),
        (count, _) => Some(format!("!{count}")),
    };
    let mut line = pass.unwrap_or_default();
    let warnings = warnings.map(|note| Span::styled(note, theme.warning.bold()).into());
    for (gap, part) in [(" ", length), ("  ", trust(session, brevity, theme)), ("  ", warnings)] {
        if let Some(part) = part {
            line.push_span(if line.spans.is_empty() { "" } else { gap });
            line.extend(part.spans);
        }
    }
    line
}

/// The share of records that are resolved if it is below 99%, and the ambiguous share if there is one.
fn trust(session: &Session, brevity: u8, theme: &Theme) -> Option<Line<'static>> {
    let total = session.wave_counts().records;
    let (records, resolved) = (total.all(), total.resolved());
    if records == 0 {
        return Some(Span::styled("no timing", theme.warning).into());
    }
    let (decimals, [.., ambiguous]) = (usize::from(brevity < 3), total.by_confidence);
    let parts = [
        (resolved * 100 < records * 99)
            .then(|| format!("{} resolved", text::strict_percent(resolved, records, 2 * decimals))),
        (ambiguous > 0)
            .then(|| format!("{} ambiguous", text::strict_percent(ambiguous, resolved, decimals))),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| Span::styled(parts.join(", "), theme.warning.bold()).into())
}
