//! The one table of keys. Dispatch, the help and the key bar all read it.

use crossterm::event::KeyCode::{self, Char};
use crossterm::event::{KeyEvent, KeyModifiers};

use super::action::Direction::{Next, Previous};
use super::action::{Action, Motion, Tab};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Plain(KeyCode),
    Ctrl(char),
}
use Key::{Ctrl, Plain};

const fn key(c: char) -> Key {
    Plain(Char(c))
}

impl From<KeyEvent> for Key {
    fn from(event: KeyEvent) -> Self {
        match event.code {
            // Some terminals send Ctrl-H for Backspace, and a script sends Ctrl-J for Enter.
            Char('h') if event.modifiers == KeyModifiers::CONTROL => Plain(KeyCode::Backspace),
            Char('j') if event.modifiers == KeyModifiers::CONTROL => Plain(KeyCode::Enter),
            Char(c) if event.modifiers == KeyModifiers::CONTROL => Ctrl(c),
            code => Plain(code),
        }
    }
}

impl Key {
    pub fn letter(self) -> Option<char> {
        if let Plain(code) = self { code.as_char() } else { None }
    }

    pub fn action(self) -> Option<Action> {
        all().find(|(key, _)| *key == self).map(|(_, action)| action)
    }
}

/// One line of the help: keys that belong together.
pub struct Binding {
    /// How the help spells the keys.
    pub label: &'static str,
    pub help: &'static str,
    keys: &'static [(Key, Action)],
}

const fn bind(label: &'static str, help: &'static str, keys: &'static [(Key, Action)]) -> Binding {
    Binding { label, help, keys }
}

#[rustfmt::skip]
pub const GROUPS: &[(&str, &[Binding])] = &[
    ("Find what is slow", &[
        bind("H", "hottest line; in Wave, the longest gap", &[(key('H'), Action::Hottest)]),
        bind("Tab Shift+Tab", "next, previous line by heat", &[
            (Plain(KeyCode::Tab), Action::ByHeat(Next)),
            (Plain(KeyCode::BackTab), Action::ByHeat(Previous)),
        ]),
        bind("d", "what this line waited or stalled for, or the waits on this load", &[(key('d'), Action::Causes)]),
        bind("i", "details of the line and of the shader", &[(key('i'), Action::Details)]),
        bind("m", "next metric: frame time, latency, stall, idle, uncovered, blamed; then the arrows choose", &[(key('m'), Action::Metric)]),
        bind("t", "next statistic: per hit, per wave, total, minimum, median, p95, maximum; then the arrows choose", &[(key('t'), Action::Statistic)]),
        bind("r", "live registers; H and Tab then visit their peaks", &[(key('r'), Action::Registers)]),
        bind("o", "source beside the ISA", &[(key('o'), Action::Source)]),
        bind("u", "cycles or time", &[(key('u'), Action::Unit)]),
    ]),
    ("Choose what is measured", &[
        bind("S", "API stage, PS first", &[(key('S'), Action::Stage)]),
        bind("< >", "previous, next shader", &[(key('<'), Action::Shader(Previous)), (key('>'), Action::Shader(Next))]),
        bind("{ }", "previous, next event", &[(key('{'), Action::Event(Previous)), (key('}'), Action::Event(Next))]),
        bind("[ ]", "previous, next wave", &[(key('['), Action::Wave(Previous)), (key(']'), Action::Wave(Next))]),
        bind("( )", "previous, next loop iteration of one wave", &[
            (key('('), Action::Iteration(Previous)),
            (key(')'), Action::Iteration(Next)),
        ]),
        bind("f", "waves: all, fastest, median, slowest", &[(key('f'), Action::WaveSet)]),
        bind("V", "select a range of lines and show its totals", &[(key('V'), Action::SelectRange)]),
    ]),
    ("Move", &[
        bind("1 to 8", "Timing, Hot, Wave, Events, Occupancy, Unresolved, Capture, Findings", &[
            (key('1'), Action::Show(Tab::Timing)),
            (key('2'), Action::Show(Tab::Hot)),
            (key('3'), Action::Show(Tab::Wave)),
            (key('4'), Action::Show(Tab::Events)),
            (key('5'), Action::Show(Tab::Occupancy)),
            (key('6'), Action::Show(Tab::Unresolved)),
            (key('7'), Action::Show(Tab::Capture)),
            (key('8'), Action::Show(Tab::Findings)),
        ]),
        bind("Up Down k j", "one row", &[
            (key('k'), Action::Move(Motion::Up)),
            (key('j'), Action::Move(Motion::Down)),
            (Plain(KeyCode::Up), Action::Move(Motion::Up)),
            (Plain(KeyCode::Down), Action::Move(Motion::Down)),
        ]),
        bind("PgUp PgDn", "one page; also Ctrl-B, Ctrl-F and Space", &[
            (Plain(KeyCode::PageUp), Action::Move(Motion::PageUp)),
            (Plain(KeyCode::PageDown), Action::Move(Motion::PageDown)),
            (Ctrl('b'), Action::Move(Motion::PageUp)),
            (Ctrl('f'), Action::Move(Motion::PageDown)),
            (key(' '), Action::Move(Motion::PageDown)),
        ]),
        bind("Ctrl-U Ctrl-D", "half a page", &[
            (Ctrl('u'), Action::Move(Motion::HalfPageUp)),
            (Ctrl('d'), Action::Move(Motion::HalfPageDown)),
        ]),
        bind("g G Home End", "first, last row", &[
            (key('g'), Action::Move(Motion::First)),
            (key('G'), Action::Move(Motion::Last)),
            (Plain(KeyCode::Home), Action::Move(Motion::First)),
            (Plain(KeyCode::End), Action::Move(Motion::Last)),
        ]),
        bind("Left Right h l", "between panes, or along a time axis", &[
            (key('h'), Action::Left),
            (key('l'), Action::Right),
            (Plain(KeyCode::Left), Action::Left),
            (Plain(KeyCode::Right), Action::Right),
        ]),
        bind("Enter", "open the row, or follow a branch, a call or a cause", &[(Plain(KeyCode::Enter), Action::Open)]),
        bind("Esc Backspace", "close, cancel slow work, or go back to the earlier place", &[
            (Plain(KeyCode::Esc), Action::Back),
            (Plain(KeyCode::Backspace), Action::Back),
        ]),
        bind("/", "search", &[(key('/'), Action::Search)]),
        bind("n N", "next, previous match", &[(key('n'), Action::Match(Next)), (key('N'), Action::Match(Previous))]),
        bind(":", "go to a line or address, or run a command", &[(key(':'), Action::Command)]),
    ]),
    ("Arrange", &[
        bind("&", "show only matching rows; an empty filter shows all", &[(key('&'), Action::Filter)]),
        bind("*", "highlight each register of this line in turn", &[(key('*'), Action::HighlightRegister)]),
        bind("s", "sort by the next column", &[(key('s'), Action::Sort)]),
        bind("I", "reverse the order", &[(key('I'), Action::ReverseSort)]),
        bind("z", "fold or unfold this block", &[(key('z'), Action::Fold)]),
        bind("Z", "fold or unfold all; in Events, fold to the passes", &[(key('Z'), Action::FoldAll)]),
        bind("+ -", "zoom in, out", &[(key('+'), Action::ZoomIn), (key('='), Action::ZoomIn), (key('-'), Action::ZoomOut)]),
        bind("0", "zoom out to the whole", &[(key('0'), Action::ZoomReset)]),
        bind("c", "next counter, in Occupancy", &[(key('c'), Action::Counter)]),
        bind("w", "give this pane the whole screen", &[(key('w'), Action::Widen)]),
    ]),
    ("Capture again", &[
        bind("C", "capture a frame and open it, under record or --trigger", &[(key('C'), Action::Capture)]),
        bind("R", "open the folder's newest capture, at this place", &[(key('R'), Action::Newest)]),
        bind("D", "compare the newest capture with the one before", &[(key('D'), Action::Compare)]),
    ]),
    ("Take away", &[
        bind("e", "export the chosen waves' timeline as CSV", &[(key('e'), Action::ExportWaves)]),
        bind("E", "export this table as CSV, or as JSON if so named", &[(key('E'), Action::ExportTable)]),
        bind("y", "copy this table or the range through the terminal", &[(key('y'), Action::Copy)]),
        bind("Y", "copy this place as Markdown, for a merge request", &[(key('Y'), Action::CopyMarkdown)]),
    ]),
    ("Terminal", &[
        bind("M", "mouse off or on; off lets the terminal select text", &[(key('M'), Action::ToggleMouse)]),
        bind("? F1", "this help", &[(key('?'), Action::Help), (Plain(KeyCode::F(1)), Action::Help)]),
        bind("Ctrl-L", "redraw", &[(Ctrl('l'), Action::Redraw)]),
        bind("Ctrl-Z", "suspend", &[(Ctrl('z'), Action::Suspend)]),
        bind("q Ctrl-C", "quit", &[(key('q'), Action::Quit), (Ctrl('c'), Action::Interrupt)]),
    ]),
];

fn all() -> impl Iterator<Item = (Key, Action)> {
    GROUPS.iter().flat_map(|(_, group)| *group).flat_map(|binding| binding.keys).copied()
}

/// The key bar's spelling of an action's key. One half of a pair, such as `]`, brings the other.
pub fn label(action: Action) -> String {
    let pair = match action {
        Action::Shader(_) => [Action::Shader(Previous), Action::Shader(Next)],
        Action::Event(_) => [Action::Event(Previous), Action::Event(Next)],
        Action::Wave(_) => [Action::Wave(Previous), Action::Wave(Next)],
        Action::Iteration(_) => [Action::Iteration(Previous), Action::Iteration(Next)],
        Action::ZoomIn | Action::ZoomOut => [Action::ZoomIn, Action::ZoomOut],
        Action::Left | Action::Right => [Action::Left, Action::Right],
        Action::Move(Motion::Up | Motion::Down) => [Motion::Down, Motion::Up].map(Action::Move),
        _ => return first_key(action),
    };
    pair.map(first_key).join(" ")
}

pub fn first_key(action: Action) -> String {
    match all().find(|(_, bound)| *bound == action) {
        Some((Plain(Char(c)), _)) => c.into(),
        Some((Plain(KeyCode::Enter), _)) => "Enter".into(),
        Some((Plain(code), _)) => code.to_string(),
        Some((Ctrl(c), _)) => format!("Ctrl-{}", c.to_ascii_uppercase()),
        None => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_key_has_two_meanings() {
        for (key, action) in all() {
            assert_eq!(key.action(), Some(action), "{key:?}");
        }
    }

    #[test]
    fn the_manual_lists_exactly_these_keys() {
        let table = |(title, bindings): &(&str, &[Binding])| {
            let row = |binding: &Binding| format!("| `{}` | {} |\n", binding.label, binding.help);
            let rows: String = bindings.iter().map(row).collect();
            format!("### {title}\n\n| Keys | Action |\n|---|---|\n{rows}\n")
        };
        let expected = format!("## Keys\n\n{}## ", GROUPS.iter().map(table).collect::<String>());
        let manual = include_str!("../../docs/keys.md").replace('\r', "");
        assert!(manual.contains(&expected), "docs/keys.md should hold:\n{expected}");
    }

    #[test]
    fn the_key_bar_spells_pairs_together() {
        assert_eq!(label(Action::Wave(Next)), "[ ]");
        assert_eq!(label(Action::ByHeat(Next)), "Tab");
        assert_eq!(label(Action::Back), "Esc");
    }
}
