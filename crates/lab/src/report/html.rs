//! A report as one page, with no script and nothing to fetch.

use std::fmt::{self, Display, Write};

use checkrein_market::{Date, Money};

use super::{Report, Scale, tables::Table};

const WIDTH: f64 = 1000.0;
/// Room for the labels of the axes.
const LEFT: f64 = 100.0;
const MARGIN: f64 = 24.0;

/// Text as it is written into a page. All that is not markup goes through it.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(c)),
            _ => f.write_char(c),
        })
    }
}

impl Report<'_> {
    pub fn html(&self) -> impl Display {
        fmt::from_fn(|f| self.write_page(f))
    }

    fn write_page(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (title, style) = (self.title(), include_str!("page.css"));
        let (title, finding) = (Escaped(&title), self.verdict.finding);
        writeln!(
            f,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" \
             content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>Backtest of {title}</title>\n<style>\n{style}</style>\n<h1>Backtest of {title}</h1>"
        )?;
        for strategy in &self.strategies {
            writeln!(f, "<p class=\"about\">{}</p>", Escaped(&strategy.description))?;
        }
        writeln!(f, "<p class=\"verdict {finding:?}\">{}</p>", Escaped(&self.verdict.text))?;
        table(f, &self.summary())?;
        let curve = &self.workings.curve;
        let dates: Vec<_> = curve.iter().map(|day| day.0).collect();
        let equity = std::iter::once(self.starting_balance).chain(curve.iter().map(|day| day.1));
        writeln!(f, "<h2>Equity at each day's close</h2>")?;
        Chart::new("equity", 280.0, equity).write(f, &dates)?;
        let depths = curve.iter().map(|day| -day.2);
        writeln!(f, "<h2>Drawdown</h2>")?;
        Chart::new("drawdown", 160.0, std::iter::once(Money::ZERO).chain(depths))
            .write(f, &dates)?;
        writeln!(f, "<h2>Read this first</h2>\n<ul>")?;
        self.notes.iter().try_for_each(|note| writeln!(f, "<li>{}</li>", Escaped(note)))?;
        writeln!(f, "</ul>\n<div class=\"tables\">")?;
        self.details().iter().try_for_each(|one| table(f, one))?;
        writeln!(f, "</div>")?;
        table(f, &self.sources())?;
        writeln!(f, "</html>")
    }
}

fn table(f: &mut fmt::Formatter<'_>, table: &Table) -> fmt::Result {
    let (class, span) = if table.has_figures() { ("figures", 1) } else { ("facts", 2) };
    write!(f, "<div class=\"table\"><table class=\"{class}\">\n<tr>")?;
    for heading in &table.headings {
        write!(f, "<th colspan=\"{span}\">{}</th>", Escaped(heading))?;
    }
    for row in &table.rows {
        write!(f, "</tr>\n<tr>")?;
        row.iter().try_for_each(|cell| write!(f, "<td>{}</td>", Escaped(cell)))?;
    }
    writeln!(f, "</tr>\n</table></div>")
}

struct Chart {
    name: &'static str,
    height: f64,
    /// The start, and then each day's close.
    dollars: Vec<f64>,
}

impl Chart {
    fn new(name: &'static str, height: f64, amounts: impl Iterator<Item = Money>) -> Self {
        Self { name, height, dollars: amounts.map(Money::to_f64).collect() }
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, dates: &[Date]) -> fmt::Result {
        let Self { name, height, dollars } = self;
        let scale = Scale::around(dollars.iter().copied());
        let x = |day: usize| LEFT + (WIDTH - LEFT) * day as f64 / dates.len().max(1) as f64;
        let y = |value: f64| MARGIN / 2.0 + scale.depth(value) * (height - 1.5 * MARGIN);
        writeln!(f, "<svg viewBox=\"0 0 {WIDTH} {height}\" role=\"img\" aria-label=\"{name}\">")?;
        for value in scale.ticks() {
            let (y, label) = (y(value), Money::from_f64(value).unwrap_or_default());
            writeln!(f, "<line x1=\"{LEFT}\" x2=\"{WIDTH}\" y1=\"{y:.1}\" y2=\"{y:.1}\"/>")?;
            let place = format!("x=\"{LEFT}\" dx=\"-8\" y=\"{y:.1}\" dy=\"4\"");
            writeln!(f, "<text {place} text-anchor=\"end\">{label}</text>")?;
        }
        for (day, date) in dates.iter().enumerate().step_by(dates.len().div_ceil(6).max(1)) {
            writeln!(f, "<text x=\"{:.1}\" y=\"{}\">{date}</text>", x(day), height - 4.0)?;
        }
        write!(f, "<polyline class=\"{name}\" points=\"")?;
        for (day, &value) in dollars.iter().enumerate() {
            write!(f, "{:.1},{:.1} ", x(day), y(value))?;
        }
        // A drawdown is shaded up to zero, so its outline ends there.
        if dollars.iter().all(|&value| value <= 0.0) {
            write!(f, "{WIDTH},{:.1}", y(0.0))?;
        }
        writeln!(f, "\"/>\n</svg>")
    }
}
