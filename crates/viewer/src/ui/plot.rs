//! Line charts of dollars, drawn as SVG that stretches to its card. Their labels are plain text.

use std::fmt::Write;

use checkrein_lab::Scale;
use checkrein_market::Money;
use maud::{Markup, html};

use super::Tone;

/// The side of the square in which lines are drawn.
const SIDE: f64 = 1000.0;
/// More points than twice this are thinned.
const SLICES: usize = 500;
const LABELS: usize = 4;

#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    pub name: &'a str,
    pub tone: Tone,
    /// Evenly spaced, from the left edge to the right.
    pub dollars: &'a [f64],
}

/// The first line is shaded. `label` gives the words for a point of it, such as its date.
pub fn plot(lines: &[Line<'_>], label: impl Fn(usize) -> String) -> Markup {
    let Some(first) = lines.first().filter(|line| !line.dollars.is_empty()) else {
        return html! {};
    };
    let scale = Scale::around(lines.iter().flat_map(|line| line.dollars).copied());
    let last = first.dollars.len() - 1;
    let ends = [first.dollars.first(), first.dollars.last()];
    let [start, end] = ends.map(|value| dollars(value.copied().unwrap_or_default()));
    let count = LABELS.min(last + 1);
    // The shading reaches toward zero, so a drawdown hangs from the top.
    let base = SIDE * scale.depth(0.0).clamp(0.0, 1.0);
    let drawn: Vec<_> = lines.iter().map(|line| points(line, scale)).collect();
    let shaded = drawn.first().map_or("", String::as_str);
    html! {
        figure.plot {
            svg viewBox="0 0 1000 1000" preserveAspectRatio="none" role="img"
                aria-label=(format!("{}, from {start} to {end}", first.name)) {
                @for value in scale.ticks().rev() { path.rule d=(format!("M0 {:.1}H{SIDE}", SIDE * scale.depth(value))) {} }
                polygon.(first.tone.class()) points=(format!("0,{base:.1} {shaded}{SIDE},{base:.1}")) {}
                @for (line, points) in lines.iter().zip(&drawn) { polyline.(line.tone.class()) points=(points) {} }
            }
            div.y aria-hidden="true" { @for value in scale.ticks().rev() { span { (dollars(value)) } } }
            div.x aria-hidden="true" { @for nth in 0..count { span { (label(last * nth / (count - 1).max(1))) } } }
            @if lines.len() > 1 {
                figcaption { @for line in lines { span.key.(line.tone.class()) { (line.name) } } }
            }
        }
    }
}

fn dollars(value: f64) -> String {
    let text = Money::from_f64(value).unwrap_or_default().to_string();
    text.trim_end_matches(".00").to_owned()
}

/// Keeps the lowest and the highest point of each slice, so that thinning hides no extreme.
fn points(line: &Line<'_>, scale: Scale) -> String {
    let (values, mut points) = (line.dollars, String::new());
    let (slice, last) = (values.len().div_ceil(SLICES).max(1), values.len().saturating_sub(1));
    let mut kept = vec![0, last];
    for (nth, values) in values.chunks(slice).enumerate() {
        let numbered = || (nth * slice..).zip(values);
        let extremes = [
            numbered().min_by(|a, b| a.1.total_cmp(b.1)),
            numbered().max_by(|a, b| a.1.total_cmp(b.1)),
        ];
        kept.extend(extremes.into_iter().flatten().map(|(place, _)| place));
    }
    kept.sort_unstable();
    kept.dedup();
    for (place, value) in kept.into_iter().filter_map(|place| Some((place, *values.get(place)?))) {
        let x = SIDE * place as f64 / last.max(1) as f64;
        let _ = write!(points, "{x:.1},{:.1} ", SIDE * scale.depth(value));
    }
    points
}
