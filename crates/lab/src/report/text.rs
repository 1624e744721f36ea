//! A report for the terminal and for agents.

use std::fmt;

use super::{Report, tables::Table};

/// A longer table shows only its end, so that the whole stays short enough to read.
const MOST_ROWS: usize = 24;

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Backtest of {}\n{}\n\n{}", self.title(), self.verdict.text, self.summary())?;
        self.details().iter().try_for_each(|table| writeln!(f, "{table}"))?;
        self.notes.iter().try_for_each(|note| writeln!(f, "- {}", printable(note)))?;
        write!(f, "\n{}", self.sources())
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let extra = self.rows.len().saturating_sub(MOST_ROWS);
        // The latest figures matter most, and the first facts.
        let shown =
            self.rows.iter().skip(if self.has_figures() { extra } else { 0 }).take(MOST_ROWS);
        let indented = |row: &Vec<String>| {
            let indent = |index| if index == 0 { "  " } else { "" };
            row.iter()
                .enumerate()
                .map(|(at, cell)| format!("{}{}", indent(at), printable(cell)))
                .collect()
        };
        let lines: Vec<Vec<String>> =
            std::iter::once(self.headings.clone()).chain(shown.map(indented)).collect();
        let width = |column: usize| {
            let cells =
                lines.iter().filter(|line| line.len() > 1).filter_map(|line| line.get(column));
            cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
        };
        for line in &lines {
            for (column, cell) in line.iter().enumerate() {
                match (column, width(column)) {
                    (0, width) if line.len() > 1 => write!(f, "{cell:width$}"),
                    (0, _) => f.write_str(cell),
                    (_, width) if self.has_figures() => write!(f, "  {cell:>width$}"),
                    _ => write!(f, "  {cell}"),
                }?;
            }
            writeln!(f)?;
        }
        if extra > 0 {
            writeln!(f, "  and {extra} more in the JSON")?;
        }
        Ok(())
    }
}

/// A file's name or contents must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "?")
}
