use ratatui::buffer::Buffer;
use ratatui::layout::Position;

use super::*;
use crate::report::table::Format;
use crate::session::Session;
use crate::tui::harness::Harness;

/// Name, cost, depth and the row after its last descendant.
type Row = (&'static str, Option<u64>, u32, usize);

const ROWS: [Row; 6] = [
    ("shadows", Some(1009), 0, 3),
    ("near", Some(9), 1, 2),
    ("far", Some(1000), 1, 3),
    ("影のパス", Some(80), 0, 6),
    ("Blur", None, 1, 5),
    ("=sum", Some(80), 1, 6),
];

struct Fixture {
    table: Table<Row>,
    cx: Context,
}

impl Fixture {
    fn new() -> Self {
        let cx = Harness::context(Arc::new(Session::empty("test".into())));
        let columns = vec![
            Column::text("name", |_, row: &Row| Cell::text(row.0)),
            Column::figure("cost", |_, row: &Row| Cell::cycles(row.1)),
            Column::number("depth", |_, row: &Row| Cell::id(u64::from(row.2))).rank(1),
        ];
        let branch = |row: &Row| Branch { depth: row.2, end: row.3, is_leaf: row.2 == 1 };
        let sheet = Sheet::new(&cx.session, ROWS.into(), columns)
            .with_tree("name", branch)
            .with_heat("cost");
        let mut fixture = Self { table: Table::default(), cx };
        fixture.table.show(&Arc::new(sheet), |_, _| false);
        fixture.table.update(&mut fixture.cx);
        fixture
    }

    fn act(&mut self, action: Action) -> &mut Self {
        assert!(self.table.act(action));
        self.table.update(&mut self.cx);
        self
    }

    /// The rows in order, with the cursor's in brackets.
    fn names(&mut self) -> String {
        self.table.update(&mut self.cx);
        let name = |&row: &usize| match ROWS[row].0 {
            name if Some(row) == self.table.index() => format!("[{name}]"),
            name => name.to_owned(),
        };
        self.table.shown().iter().map(name).collect::<Vec<_>>().join(" ")
    }

    fn draw(&mut self, width: u16) -> Buffer {
        let mut buffer = Buffer::empty(Rect::new(0, 0, width, 7));
        self.table.draw_inside(buffer.area, &mut buffer, &self.cx, Cursor::Focused);
        buffer
    }
}

#[test]
fn sorting_goes_by_value_both_ways_and_keeps_the_cursor_on_its_row() {
    let mut fixture = Fixture::new();
    fixture.act(Action::Move(Motion::Down));
    assert_eq!(fixture.act(Action::Sort).names(), "far =sum [near] Blur");
    assert_eq!(fixture.act(Action::ReverseSort).names(), "[near] =sum far Blur");
    assert_eq!(fixture.act(Action::Sort).act(Action::Sort).names(), "=sum Blur far [near]");
    assert_eq!(fixture.act(Action::Sort).names(), "shadows [near] far 影のパス Blur =sum");
}

#[test]
fn a_filter_keeps_the_rows_around_a_match_and_finds_numbers_without_commas() {
    let mut fixture = Fixture::new();
    fixture.table.filter(Query::new("blur"));
    assert_eq!(fixture.names(), "[影のパス] Blur");
    fixture.table.filter(Query::new("1000"));
    assert_eq!(fixture.names(), "[shadows] far");
}

#[test]
fn search_and_heat_open_the_folds_that_hide_their_row() {
    let mut fixture = Fixture::new();
    assert_eq!(fixture.act(Action::FoldAll).names(), "[shadows] 影のパス");
    fixture.table.search(&Query::new("SUM").unwrap(), Direction::Previous);
    assert_eq!(fixture.names(), "shadows 影のパス Blur [=sum]");
    assert_eq!(fixture.act(Action::Hottest).names(), "shadows near [far] 影のパス Blur =sum");
    assert_eq!(fixture.act(Action::Fold).names(), "[shadows] 影のパス Blur =sum");
}

#[test]
fn an_export_has_the_shown_order_bare_numbers_and_no_formula() {
    let mut fixture = Fixture::new();
    let rows = fixture.act(Action::Sort).table.rows("test", &Fixture::new().cx).unwrap();
    let mut csv = Vec::new();
    (rows.build)(Folds::Opened).write(Format::Csv, &mut csv).unwrap();
    assert_eq!(
        str::from_utf8(&csv).unwrap(),
        "name,cost,depth\nfar,1000,1\n'=sum,80,1\nnear,9,1\nBlur,,1\n"
    );
}

#[test]
fn wide_characters_keep_the_columns_straight_at_every_width() {
    let mut fixture = Fixture::new();
    for width in 15..50 {
        let buffer = fixture.draw(width);
        let zero = |y| (0..width).find(|&x| buffer[(x, y)].symbol() == "0");
        assert!(zero(4).is_some() && zero(4) == zero(6), "{buffer:?}");
    }
}

#[test]
fn a_click_chooses_a_row_or_sorts_by_a_title() {
    let mut fixture = Fixture::new();
    fixture.draw(40);
    fixture.table.mouse(Mouse::Click(Position::new(5, 3)));
    fixture.table.mouse(Mouse::Click(Position::new(2, 0)));
    assert_eq!(fixture.names(), "=sum Blur [far] near");
    assert!(!fixture.table.mouse(Mouse::Click(Position::new(41, 3))));
}
