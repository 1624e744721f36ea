//! A record's lineage as a picture: evidence at the top, and each record below all that it uses.

use checkrein_research::trail::{Detail, Found, Kind, Lineage};
use maud::{Markup, html};

use super::link;
use crate::{Visit, ui};

/// The nearest are drawn, and the table under the picture has the rest.
const MOST_NODES: usize = 24;
const WIDTH: usize = 220;
const HEIGHT: usize = 50;
const ACROSS: usize = WIDTH + 20;
const DOWN: usize = HEIGHT + 34;
const MARGIN: usize = 2;
const TITLE_LETTERS: usize = 28;

/// `None` if it rests on nothing but its run, which all of a run's artifacts would point to.
pub(super) fn graph(visit: &Visit<'_>, lineage: &Lineage) -> Option<Markup> {
    let drawn = lineage
        .ancestors
        .iter()
        .filter(|found| !matches!(found.id.kind(), Kind::Run | Kind::Brain));
    let nodes: Vec<_> = [&lineage.subject].into_iter().chain(drawn).take(MOST_NODES).collect();
    let edges = edges(&nodes);
    let depths = depths(nodes.len(), &edges);
    let deepest = depths.iter().copied().max().filter(|&deepest| deepest > 0)?;
    let count = |depths: &[usize], depth| depths.iter().filter(|&&other| other == depth).count();
    let widest = depths.iter().map(|&depth| count(&depths, depth)).max()?;
    let corner = |node: usize| {
        let depth = *depths.get(node)?;
        let indent = (widest - count(&depths, depth)) * ACROSS / 2;
        Some((
            MARGIN + indent + count(depths.get(..node)?, depth) * ACROSS,
            MARGIN + (deepest - depth) * DOWN,
        ))
    };
    let path = |&(user, input): &(usize, usize)| {
        let ((x, y), (to_x, to_y)) = (corner(input)?, corner(user)?);
        let (x, y, to_x) = (x + WIDTH / 2, y + HEIGHT, to_x + WIDTH / 2);
        let bend = to_y.saturating_sub((DOWN - HEIGHT) / 2);
        Some(format!(
            "M{x} {y}C{x} {bend} {to_x} {} {to_x} {to_y}m-4 -6l4 6l4 -6",
            y.midpoint(bend).min(bend)
        ))
    };
    let (width, height) =
        ((widest - 1) * ACROSS + WIDTH + 2 * MARGIN, deepest * DOWN + HEIGHT + 2 * MARGIN);
    Some(html! {
        div.lineage {
            svg width=(width) height=(height) role="group" aria-label="What this record rests on" {
                @for line in edges.iter().filter(|edge| !is_implied(edge, &edges)).filter_map(path) { path d=(line) {} }
                @for (index, found) in nodes.iter().enumerate() {
                    @if let Some(corner) = corner(index) { (node(visit, found, corner)) }
                }
            }
        }
    })
}

/// Each is a record and one of its inputs, by their places in `nodes`.
fn edges(nodes: &[&Found]) -> Vec<(usize, usize)> {
    let inputs = |(user, found): (usize, &&Found)| {
        let links = found.record.iter().flat_map(|record| &record.inputs);
        links
            .filter_map(|link| Some((user, nodes.iter().position(|node| node.id == link.id)?)))
            .collect::<Vec<_>>()
    };
    nodes.iter().enumerate().flat_map(inputs).collect()
}

/// The longest way from the first node to each. Edited files can form a loop, so it is bounded.
fn depths(nodes: usize, edges: &[(usize, usize)]) -> Vec<usize> {
    let mut depths = vec![0; nodes];
    for &(user, input) in std::iter::repeat_n(edges, nodes).flatten() {
        let below = depths.get(user).map_or(0, |depth| (depth + 1).min(nodes - 1));
        depths.get_mut(input).into_iter().for_each(|depth| *depth = below.max(*depth));
    }
    depths
}

/// Whether a longer way leads there too, so that its own line would only cross the records between.
fn is_implied(&(user, input): &(usize, usize), edges: &[(usize, usize)]) -> bool {
    let (mut reached, mut next) = (vec![user], 0);
    while let Some(&from) = reached.get(next) {
        next += 1;
        for &(_, to) in edges.iter().filter(|&&edge| edge.0 == from && edge != (user, input)) {
            reached.extend((!reached.contains(&to)).then_some(to));
        }
    }
    reached.contains(&input)
}

fn node(visit: &Visit<'_>, found: &Found, (x, y): (usize, usize)) -> Markup {
    let title =
        found.record.as_ref().map_or_else(|| found.id.to_string(), |record| record.title.clone());
    let kind = match found.record.as_ref().map(|record| &record.detail) {
        Some(Detail::Artifact(artifact)) => artifact.purpose.to_string(),
        Some(Detail::Calc(_)) => "calculation".into(),
        _ => found.id.kind().to_string(),
    };
    let cut = if title.chars().count() > TITLE_LETTERS { "…" } else { "" };
    html! {
        a.good[found.standing.is_sound()].bad[!found.standing.is_sound()] href=(link(visit, found.id)) {
            title { (title) }
            rect x=(x) y=(y) width=(WIDTH) height=(HEIGHT) rx="8" {}
            text.kind x=(x + 12) y=(y + 19) { (ui::sentence(&kind)) " · " (found.standing.word()) }
            text x=(x + 12) y=(y + 38) { (format!("{title:.TITLE_LETTERS$}{cut}")) }
        }
    }
}
