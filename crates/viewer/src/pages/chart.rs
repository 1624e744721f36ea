//! Chart: a symbol's closed bars, with what the strategies, the agent and the gate did on them.

mod marks;
mod window;

use checkrein_market::{Symbol, Time};
use checkrein_tools::Failure;
use maud::{Markup, html};
use serde_json::json;

use self::{
    marks::{Kind, MOST_MARKS, Mark},
    window::{Choices, Window, ZONES},
};
use super::{Page, Section, with_index};
use crate::{
    Visit,
    index::Index,
    ui::{self, Column, Icon, cells},
};

pub(super) const PAGE: Page = Page {
    path: "chart",
    title: "Chart",
    section: Section::Account,
    icon: Icon::CANDLES,
    live: true,
    render: |visit| with_index(visit, render),
};

fn render(visit: &Visit<'_>, index: &Index) -> Result<Markup, Failure> {
    let mut context = visit.context();
    let library = context.strategies().library()?;
    let Some(choices) =
        Choices::asked(visit, &mut context, index, &library, visit.parsed("symbol")?)?
    else {
        return Ok(ui::card("Chart", no_bars(visit)));
    };
    let controls = controls(visit, &choices);
    let Some(window) = Window::read(visit, &mut context, &choices, visit.parsed("at")?)? else {
        return Ok(
            html! { (controls) (ui::card(choices.instrument.symbol.as_str(), no_bars(visit))) },
        );
    };
    let marks = marks::within(visit, &mut context, index, &library, &window)?;
    Ok(html! {
        (controls)
        (ui::card_with(window.title(), steps(visit, &window), picture(index, &window, &marks, "tall")))
        (listing(visit, &marks)?)
    })
}

/// A small chart of the bars on either side of `at`, if the home has those.
pub(super) fn around(
    visit: &Visit<'_>,
    index: &Index,
    symbol: Symbol,
    at: Time,
) -> Result<Markup, Failure> {
    let mut context = visit.context();
    let library = context.strategies().library()?;
    let choices = Choices::asked(visit, &mut context, index, &library, Some(symbol))?;
    let window = choices.map(|choices| Window::read(visit, &mut context, &choices, Some(at)));
    let Some(window) = window.transpose()?.flatten().filter(|window| window.span.contains(&at))
    else {
        return Ok(html! {});
    };
    let marks = marks::within(visit, &mut context, index, &library, &window)?;
    let whole = html! { a href=(visit.link("chart").with("symbol", symbol).with("at", at)) { "Open the chart" } };
    Ok(ui::card_with(window.title(), whole, picture(index, &window, &marks, "short")))
}

fn picture(index: &Index, window: &Window, marks: &[Mark], height: &str) -> Markup {
    html! {
        div #chart.(height) data-keep data-chart=(data(index, window, marks)) {}
        div.legend {
            @for kind in Kind::ALL { span.(kind.class()) { (kind.title()) } }
            span.level { "Stop level" }
        }
        @if marks.len() == MOST_MARKS {
            p.muted.small { "Only the latest " (MOST_MARKS) " marks are drawn. Choose shorter bars to see all." }
        }
        p.muted.small {
            (window.zone_name) " time. A mark opens its decision. "
            "TradingView Lightweight Charts™ © 2026 "
            a href="https://www.tradingview.com/" rel="noreferrer" { "TradingView, Inc." }
        }
    }
}

fn no_bars(visit: &Visit<'_>) -> Markup {
    let usual = visit.account.mandate.instruments.first().copied();
    let symbol = visit
        .parsed::<Symbol>("symbol")
        .ok()
        .flatten()
        .or(usual)
        .map_or("MNQ".into(), |symbol| symbol.to_string());
    let next = "The chart draws the bars that this home has stored, and never asks a broker. \
                Choose another symbol or time, or fetch some.";
    ui::empty(
        "No bars here",
        next,
        Some(visit.command(format!("bars fetch --symbol {symbol} --timeframe 5"))),
    )
}

fn controls(visit: &Visit<'_>, choices: &Choices) -> Markup {
    let [(usual_zone, _), other_zones @ ..] = ZONES;
    ui::filters(
        visit,
        &[],
        html! {
            (ui::select(visit, ("symbol", "Symbol"), choices.usual_symbol, choices.symbols.iter().filter(|&&one| one != choices.usual_symbol)))
            (ui::select(visit, ("bars", "Bars"), choices.usual_timeframe, choices.timeframes.iter().filter(|&&one| one != choices.usual_timeframe)))
            (ui::select(visit, ("zone", "Time zone"), usual_zone, other_zones.map(|(name, _)| name)))
            (ui::search(visit, ("day", "Day"), "date"))
        },
    )
}

fn steps(visit: &Visit<'_>, window: &Window) -> Markup {
    let latest = visit.here().without("day").without("at").without("until");
    let until = |time: Time| latest.clone().with("until", time);
    html! {
        div.tabs role="group" aria-label="Period" {
            @if window.has_earlier { a href=(until(window.span.start)) { "Earlier" } }
            @if window.span.end <= visit.now {
                a href=(until(window.span.end + (window.span.end - window.span.start))) { "Later" }
            }
            a href=(latest) aria-current=[(window.span.end > visit.now).then_some("true")] { "Latest" }
        }
    }
}

/// What `chart.js` draws. Marks and stops name their bars by row.
fn data(index: &Index, window: &Window, marks: &[Mark]) -> String {
    let bars = window.bars.iter().zip(window.clock_times());
    let bars = bars.map(|(bar, time)| (time, bar.open, bar.high, bar.low, bar.close, bar.volume));
    let marks = marks.iter().rev().map(|mark| {
        json!({
            "row": window.row(mark.drawn_at()), "kind": mark.kind.class(), "side": mark.side,
            "price": mark.price.map(|price| price.to_f64()), "text": mark.text, "href": mark.link.to_string(),
        })
    });
    let stops = index.stops.iter().rev().filter(|stop| {
        stop.contract.symbol == window.instrument.symbol
            && stop.from < window.span.end
            && stop.until >= window.span.start
    });
    let stops = stops
        .take(MOST_MARKS)
        .map(|stop| (window.row(stop.from), window.row(stop.until), stop.price.to_f64()));
    json!({
        "intraday": window.bars.timeframe().is_intraday(),
        "tick": window.instrument.tick.to_f64(),
        "focus": window.focus.map(|at| window.row(at)),
        "bars": bars.collect::<Vec<_>>(),
        "marks": marks.collect::<Vec<_>>(),
        "stops": stops.collect::<Vec<_>>(),
    })
    .to_string()
}

/// The same marks, for the keyboard and for screen readers.
fn listing(visit: &Visit<'_>, marks: &[Mark]) -> Result<Markup, Failure> {
    let (shown, paging) = ui::page_of(visit, marks)?;
    if paging.is_empty() {
        let next =
            "No strategy fired and no order was asked for on these bars. Try an earlier period.";
        return Ok(ui::card("Marks", ui::empty("Nothing is marked", next, None)));
    }
    let columns = [Column::text("Time"), Column::text("Mark"), Column::prose("What happened")];
    let rows = shown.iter().map(|mark| {
        let what = html! { a href=(mark.link) { (mark.text) } };
        cells![ui::moment(mark.at), ui::badge(mark.kind.tone(), mark.kind.title()), what]
    });
    Ok(ui::card("Marks", html! { (ui::table("Marks", columns, rows)) (paging) }))
}
