//! Tables.

use maud::{Markup, html};

/// A row for [`table`](crate::ui::table) or a pair for [`facts`](crate::ui::facts), from markup or
/// from anything that can be displayed.
#[macro_export]
macro_rules! cells {
    ($($cell:expr),+ $(,)?) => {
        [$(maud::html! { ($cell) }),+]
    };
}

#[derive(Debug, Clone, Copy)]
pub struct Column<'a> {
    heading: &'a str,
    kind: &'static str,
    is_minor: bool,
}

impl<'a> Column<'a> {
    /// Short, and kept on one line.
    pub const fn text(heading: &'a str) -> Self {
        Self { heading, kind: "text", is_minor: false }
    }

    /// Set to the right.
    pub const fn figure(heading: &'a str) -> Self {
        Self { kind: "figure", ..Self::text(heading) }
    }

    /// Wraps, and takes the room that is left.
    pub const fn prose(heading: &'a str) -> Self {
        Self { kind: "prose", ..Self::text(heading) }
    }

    /// Left out where the table is narrow.
    pub const fn minor(self) -> Self {
        Self { is_minor: true, ..self }
    }
}

/// `label` names it for a screen reader. The columns are an array, or a `Vec` if they vary.
pub fn table<'a, Row: IntoIterator<Item = Markup>>(
    label: &str,
    columns: impl AsRef<[Column<'a>]>,
    rows: impl IntoIterator<Item = Row>,
) -> Markup {
    let mut cells = Vec::new();
    for row in rows {
        cells.push(Vec::from_iter(row));
    }
    draw(label, columns.as_ref(), &cells)
}

/// Not generic, so that it is compiled once and not for each table.
fn draw(label: &str, columns: &[Column<'_>], rows: &[Vec<Markup>]) -> Markup {
    html! {
        div.table role="group" aria-label=(label) tabindex="0" {
            table {
                thead { tr { @for column in columns {
                    th.(column.kind).minor[column.is_minor] scope="col" { (column.heading) }
                } } }
                tbody { @for row in rows {
                    tr { @for (column, cell) in columns.iter().zip(row) {
                        td.(column.kind).minor[column.is_minor] { (cell) }
                    } }
                } }
            }
        }
    }
}
