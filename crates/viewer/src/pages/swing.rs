//! Swing: the regime, each screen, the tracker with its rolls, forward tests and the state files.

use checkrein_market::{Calendar, Date, MarketRegime};
use checkrein_signals::{MarketRead, Novelty, Screen};
use checkrein_swing::{
    Standing, Verdict,
    state::{self, Desk, Regime, StateFile},
};
use checkrein_tools::{
    Failure, fail,
    show::{OptionRow, Tracked},
};
use maud::{Markup, html};

use super::{Page, Section};
use crate::{
    Visit,
    ui::{self, Column, Icon, Tone, cells},
};

pub(super) const PAGE: Page = Page {
    path: "swing",
    title: "Swing",
    section: Section::Desk,
    icon: Icon::CALENDAR,
    live: false,
    render,
};

const TABS: [(&str, &str); 5] = [
    ("", "Screens"),
    ("regime", "Regime"),
    ("tracker", "Tracker"),
    ("forward", "Forward tests"),
    ("files", "State files"),
];
/// Of each of a screen's lists.
const ROWS: usize = 20;
/// Of a state file's text.
const LONGEST_TEXT: usize = 50_000;

fn render(visit: &Visit<'_>) -> Result<Markup, Failure> {
    if let Some(name) = visit.asked("file") {
        return file(visit, name);
    }
    let desk = || Desk::read(&visit.home);
    let body = match visit.asked("show") {
        Some("files") => files(visit),
        Some("regime") => regime(visit, desk()?.regime.as_ref())?,
        Some("tracker") => tracker(visit, &desk()?)?,
        Some("forward") => forward(visit, &desk()?.forward),
        _ => screens(visit, &desk()?),
    };
    Ok(html! { (ui::tabs(visit, "show", TABS)) (body) })
}

/// Says so if a later day has closed.
fn dated(visit: &Visit<'_>, day: Date) -> Markup {
    let is_stale = Calendar::UsStocks.last_closed(visit.now).is_some_and(|last| day < last.day);
    html! { (ui::day(day)) @if is_stale { " " (ui::badge(Tone::Warning, "Stale")) } }
}

fn regime_badges(read: &MarketRead) -> Markup {
    let tone = match read.regime {
        MarketRegime::Bull => Tone::Good,
        MarketRegime::Choppy => Tone::Neutral,
        MarketRegime::Transition => Tone::Warning,
        _ => Tone::Bad,
    };
    html! { (ui::badge(tone, ui::words(read.regime))) (flag(read)) }
}

/// What holds beside the regime.
fn flag(read: &MarketRead) -> Markup {
    html! {
        @if read.selloff { " " (ui::badge(Tone::Bad, "Selloff")) }
        @else if read.warning { " " (ui::badge(Tone::Warning, "Warning")) }
    }
}

fn market(visit: &Visit<'_>, regime: &Regime) -> Markup {
    let Some(read) = regime.current else {
        return ui::notice(
            Tone::Warning,
            "The regime is unknown",
            html! { @if let Some(why) = &regime.why { p { (ui::told(why)) } } },
        );
    };
    let over = format!("{} over {} days", read.moved.symbol, read.moved.days);
    html! {
        div.stats {
            (ui::stat("Regime", ui::words(read.regime), html! { (dated(visit, read.moved.day)) (flag(&read)) }))
            (ui::stat("Return", format!("{:+.2}%", read.moved.change.to_f64()), &over))
            (ui::stat("Volatility", format!("{:.1}%", read.moved.volatility.to_f64()), "Realised over those days, annualised"))
        }
    }
}

fn regime(visit: &Visit<'_>, regime: Option<&Regime>) -> Result<Markup, Failure> {
    let Some(regime) = regime else { return Ok(unwritten(visit, "Regime")) };
    let (shown, paging) = ui::page_of(visit, regime.history.iter().rev())?;
    let rows = shown.into_iter().map(|read| {
        let (change, volatility) = (read.moved.change.to_f64(), read.moved.volatility.to_f64());
        cells![
            ui::day(read.moved.day),
            regime_badges(read),
            format!("{change:+.2}%"),
            format!("{volatility:.1}%")
        ]
    });
    let columns = [
        Column::text("Day"),
        Column::text("Regime"),
        Column::figure("Return"),
        Column::figure("Volatility"),
    ];
    Ok(html! {
        (market(visit, regime))
        @if !paging.is_empty() {
            (ui::card("Day by day", html! { (ui::table("Regimes", columns, rows)) (paging) }))
        }
    })
}

fn unwritten(visit: &Visit<'_>, title: &str) -> Markup {
    let next = "The evening's jobs write the state files. To write them now:";
    ui::card(title, ui::empty("Nothing here yet", next, Some(visit.command("state rebuild"))))
}

fn screens(visit: &Visit<'_>, desk: &Desk) -> Markup {
    let first = Some(visit.command("pick --strategy pullback_calls"));
    html! {
        @if let Some(regime) = &desk.regime { (market(visit, regime)) }
        @if desk.screens.is_empty() {
            (ui::card("Screens", ui::empty("No screens yet", "Screen a daily strategy, and pick from it:", first)))
        }
        @for one in desk.screens.values() { (screen(visit, one)) }
    }
}

fn screen(visit: &Visit<'_>, screen: &Screen) -> Markup {
    let name = screen.strategy.as_str();
    let candidates = screen.candidates.iter().take(ROWS).map(|one| {
        let tone = if one.status == Novelty::New { Tone::Good } else { Tone::Neutral };
        cells![
            format!("{}. {}", one.rank, one.pick()),
            ui::badge(tone, ui::words(one.status)),
            ui::or_dash(one.sector.as_ref()),
            ui::or_dash(one.score.map(|score| format!("{score:.2}"))),
            format!("{:.2}", one.close),
        ]
    });
    let columns = [
        Column::text("Candidate"),
        Column::text("Signal"),
        Column::text("Sector").minor(),
        Column::figure("Score"),
        Column::figure("Close").minor(),
    ];
    let funnel = screen.funnel.iter().map(|step| {
        cells![
            format!("{}: {}", step.side, step.filter),
            ui::number(step.rejected),
            ui::number(step.passed)
        ]
    });
    let steps = [Column::prose("Step"), Column::figure("Rejected"), Column::figure("Left")];
    let near = screen.near_misses.iter().take(ROWS);
    let near = near.map(|one| cells![format!("{} {}", one.symbol, one.side), &one.miss.reason]);
    let dropped = screen.diff.since.filter(|_| !screen.diff.dropped.is_empty());
    let facts = [
        Some(cells!["Result", screen.counts()]),
        Some(cells!["Ranked by", &screen.ranked_by]),
        screen
            .episode
            .as_ref()
            .map(|episode| cells!["Episode", ui::sentence(&episode.to_string())]),
        dropped.map(|since| {
            cells![
                format!("Dropped since {}", ui::day(since)),
                Screen::some_of(&screen.diff.dropped)
            ]
        }),
    ];
    let body = html! {
        @for warning in screen.warnings() { (ui::notice(Tone::Warning, ui::told(&warning), "")) }
        (ui::facts(facts.into_iter().flatten()))
        @if !screen.candidates.is_empty() { (ui::table(&format!("Candidates of {name}"), columns, candidates)) }
        @if screen.candidates.len() > ROWS { p.muted.small { "These are the first " (ROWS) "." } }
        (ui::details("Funnel", ui::table(&format!("Funnel of {name}"), steps, funnel)))
        @if !screen.near_misses.is_empty() {
            (ui::details("Nearest misses", ui::table(&format!("Near misses of {name}"), [Column::text("Symbol"), Column::prose("Why")], near)))
        }
    };
    ui::card_with(name, dated(visit, screen.day), body)
}

fn tracker(visit: &Visit<'_>, desk: &Desk) -> Result<Markup, Failure> {
    let name: &str = &visit.account.name;
    let Some((tracker, at)) = desk.trackers.get(name).zip(desk.tracked_at) else {
        return Ok(unwritten(visit, "Tracker"));
    };
    let (shown, paging) = ui::page_of(visit, tracker.trades.iter().rev())?;
    let pnl = |pnl: Option<_>| pnl.map_or_else(|| html! { "Unpriced" }, ui::gain);
    let rows = shown.iter().map(|trade| {
        cells![
            ui::moment(trade.row.entry_time),
            ui::sentence(&trade.title()),
            trade.row.entry_price,
            format!("{:.0}", trade.days_held),
            ui::or_dash(trade.row.option.as_ref().map(|option| option.rolls.len())),
            trade
                .row
                .exit_reason
                .map_or_else(|| ui::status(Tone::Info, "Open"), |why| html! { (ui::words(why)) }),
            pnl(trade.pnl),
        ]
    });
    let [entry, days, rolls] =
        ["Entry", "Days", "Rolls"].map(|title| Column::figure(title).minor());
    let columns = [
        Column::text("Opened").minor(),
        Column::prose("Trade"),
        entry,
        days,
        rolls,
        Column::text("Exit"),
        Column::figure("P&L"),
    ];
    let options = shown.iter().filter_map(|trade| Some(option(trade, trade.row.option.as_ref()?)));
    let options: Vec<_> = options.collect();
    let throttle = desk.throttles.get(name);
    let cut = throttle.and_then(|throttle| throttle.throttled_to);
    Ok(html! {
        div.stats {
            (ui::stat("P&L", pnl(tracker.pnl), "Cash flows, and what is held"))
            (ui::stat("Win rate", ui::percent(tracker.closed.win_rate), format!("Of {} closed", tracker.closed.trades)))
            (ui::stat("Losses in a row", ui::or_dash(throttle.map(|throttle| throttle.loss_streak)), cut.map_or("Risk is not cut".into(), |share| format!("Risk is cut to {share}"))))
        }
        (ui::card_with("Trades", html! { "As of " (ui::moment(at)) }, html! {
            @if paging.is_empty() { (ui::empty("No trades yet", "A trade appears when an entry fills.", None)) }
            @else { (ui::table("Trades", columns, rows)) (paging) }
        }))
        @if !options.is_empty() { (ui::card("Options and rolls", html! { div.stack { @for one in options { (one) } } })) }
    })
}

fn option(trade: &Tracked, option: &OptionRow) -> Markup {
    let rows = option.rolls.iter().map(|roll| {
        let (sold, bought) = ((roll.from, roll.sold_at), (roll.to, roll.bought_at));
        let [sold, bought] =
            [sold, bought].map(|(contract, price)| format!("{contract} at {price}"));
        cells![ui::moment(roll.time), roll.underlying, sold, bought, roll.credit.to_string()]
    });
    let columns = [
        Column::text("Rolled"),
        Column::figure("Stock").minor(),
        Column::prose("Sold"),
        Column::prose("Bought"),
        Column::figure("Credit"),
    ];
    let title = format!("{}, opened {}", trade.title(), trade.row.entry_time);
    let body = html! {
        p { (option) "." }
        @if !option.rolls.is_empty() { (ui::table(&format!("Rolls of {title}"), columns, rows)) }
    };
    ui::details(html! { (trade.title()) ", opened " (ui::moment(trade.row.entry_time)) }, body)
}

fn forward(visit: &Visit<'_>, standings: &[Standing]) -> Markup {
    let start = Some(visit.command("forward start NAME"));
    html! {
        @if standings.is_empty() {
            (ui::card("Forward tests", ui::empty("No forward tests", "Give a strategy a paper account of its own:", start)))
        }
        div.halves { @for one in standings.iter().rev() { (standing(one)) } }
    }
}

fn standing(standing: &Standing) -> Markup {
    let Standing { test, verdict, .. } = standing;
    let tone = match verdict {
        Verdict::Passed => Tone::Good,
        Verdict::Running => Tone::Info,
        Verdict::Failed => Tone::Bad,
        Verdict::Abandoned => Tone::Neutral,
        Verdict::Changed | Verdict::Lagging | Verdict::Inconclusive => Tone::Warning,
    };
    let meter = |label, done: u32, needed: u32| {
        let share = (f64::from(done) / f64::from(needed)).min(1.0);
        ui::meter(label, format!("{done} of {needed}"), share, Some(Tone::Info))
    };
    let decimals = |value: Option<f64>| ui::or_dash(value.map(|value| format!("{value:.2}")));
    let facts = [
        cells!["Account", format!("{}, from {}", test.account, ui::day(test.start))],
        cells!["Net", ui::gain(standing.net)],
        cells!["Open trades", standing.open],
        cells!["Win rate", ui::percent(standing.win_rate)],
        cells!["Profit factor", decimals(standing.profit_factor)],
        cells!["Mean result", ui::r_multiple(standing.mean_r)],
        cells!["Mean days held", decimals(standing.mean_days_held)],
    ];
    let body = html! {
        div.stack {
            (meter("Days", standing.days, test.required_days))
            (meter("Closed trades", standing.closed, test.required_trades))
            (ui::facts(facts))
            p.muted { (test.benchmark) }
        }
    };
    ui::card_with(test.strategy.as_str(), ui::status(tone, ui::words(verdict)), body)
}

fn files(visit: &Visit<'_>) -> Markup {
    let names = state::names(&visit.home);
    if names.is_empty() {
        return unwritten(visit, "State files");
    }
    let rows = names.iter().map(|name| {
        let by = if state::DERIVED.contains(&name.as_str()) { "Checkrein" } else { "You" };
        let at = state::written_at(&visit.home, name);
        let at = at.map_or_else(|_| ui::badge(Tone::Bad, "Unreadable"), ui::moment);
        cells![html! { a href=(visit.link("swing").with("file", name)) { (name) } }, by, at]
    });
    let add = html! { "Add your own with " code { "checkrein state publish" } };
    ui::card_with(
        "State files",
        add,
        ui::table("State files", ["Name", "Written by", "When"].map(Column::text), rows),
    )
}

fn file(visit: &Visit<'_>, asked: &str) -> Result<Markup, Failure> {
    let name = state::names(&visit.home).into_iter().find(|name| name == asked);
    let found = name.map(|name| state::read(&visit.home, &name)).transpose()?.flatten();
    let Some(file): Option<StateFile> = found else { fail!("there is no such state file") };
    let text = serde_json::to_string_pretty(&file.data)?;
    let shown = text.get(..text.floor_char_boundary(LONGEST_TEXT)).unwrap_or_default();
    let back = ui::back(&visit.link("swing").with("show", "files"), "State files");
    Ok(html! {
        (ui::heading(back, asked, ui::moment(file.at)))
        (ui::card("Contents", html! {
            (ui::verbatim(shown))
            @if shown.len() < text.len() { p.muted { "The rest is cut. For all of it:" } (ui::command(visit.command(format!("state show {asked}")))) }
        }))
    })
}
