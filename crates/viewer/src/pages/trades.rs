//! Trades: the tracker, the curve that the trades drew, and which setups and regimes earned it.

use std::{cmp::Reverse, collections::BTreeMap, fmt::Display};

use checkrein_kernel::Trade;
use checkrein_market::{Duration, Money, Time, new_york};
use checkrein_tools::{Failure, Performance};
use maud::{Markup, html};

use super::{Page, Section, with_index};
use crate::{
    Visit,
    index::{Closed, Index},
    ui::{self, Column, Icon, Line, Tone, cells},
};

pub(super) const PAGE: Page = Page {
    path: "trades",
    title: "Trades",
    section: Section::Account,
    icon: Icon::TREND,
    live: false,
    render: |visit| with_index(visit, render),
};

const PERIODS: [(&str, &str); 4] =
    [("", "All"), ("90", "90 days"), ("30", "30 days"), ("7", "7 days")];
/// Setups are names that agents choose, so there may be any number.
const MOST_GROUPS: usize = 20;

fn render(visit: &Visit<'_>, index: &Index) -> Result<Markup, Failure> {
    let days = visit.parsed::<u16>("days")?;
    let from = days.map_or(Time::MIN, |days| visit.now - Duration::hours(24 * i64::from(days)));
    let first = index.trades.partition_point(|closed| closed_at(&closed.result.trade) < from);
    let trades = index.trades.get(first..).unwrap_or_default();
    let (curve, tracker) = (Curve::of(visit, trades), tracker(visit, index, trades)?);
    Ok(html! {
        @if !index.trades.is_empty() { (ui::tabs(visit, "days", PERIODS)) }
        @if !trades.is_empty() {
            (headline(trades, &curve))
            div.halves {
                (ui::card_with("Equity", "After each closed trade", curve.equity()))
                (ui::card_with("Drawdown", "Below the highest equity", curve.drawdown()))
                (results(trades))
            }
        }
        (tracker)
    })
}

fn closed_at(trade: &Trade) -> Time {
    trade.exit.map_or(trade.opened_at, |(at, _)| at)
}

/// Equity before the first of some trades, and after each.
pub(super) struct Curve<'a> {
    trades: &'a [Closed],
    equity: Vec<f64>,
}

impl<'a> Curve<'a> {
    /// `trades` must run up to the latest, since the curve is counted back from today's balance.
    pub(super) fn of(visit: &Visit<'_>, trades: &'a [Closed]) -> Self {
        let nets = || trades.iter().map(|closed| closed.result.trade.net());
        let account = &visit.account;
        // An open trade's fees and partial exits are in the balance already.
        let open: Money = account.books.state.positions.iter().map(|held| held.trade.net()).sum();
        let start = account.view.balance.map_or(Money::ZERO, |now| now - open - nets().sum());
        let after = nets().scan(start, |equity, net| {
            *equity += net;
            Some(*equity)
        });
        Self { trades, equity: std::iter::once(start).chain(after).map(Money::to_f64).collect() }
    }

    fn depths(&self) -> impl Iterator<Item = f64> {
        self.equity.iter().scan(f64::MIN, |peak, &equity| {
            *peak = peak.max(equity);
            Some(equity - *peak)
        })
    }

    pub(super) fn equity(&self) -> Markup {
        self.plot(Line { name: "Equity", tone: Tone::Info, dollars: &self.equity })
    }

    fn drawdown(&self) -> Markup {
        self.plot(Line {
            name: "Drawdown",
            tone: Tone::Bad,
            dollars: &self.depths().collect::<Vec<_>>(),
        })
    }

    fn plot(&self, line: Line<'_>) -> Markup {
        ui::plot(&[line], |point| {
            let closed = self.trades.get(point.saturating_sub(1));
            let time = closed.map(|closed| closed_at(&closed.result.trade)).unwrap_or_default();
            ui::day(time.local(new_york()).date())
        })
    }
}

fn headline(trades: &[Closed], curve: &Curve<'_>) -> Markup {
    let sum = Performance::of(trades.iter().map(|closed| &closed.result.trade));
    let deepest = Money::from_f64(-curve.depths().fold(0.0, f64::min)).unwrap_or_default();
    let [all, wins, losses] =
        [sum.trades, sum.wins, sum.losses].map(|count| ui::number(count as usize));
    let factor = ui::or_dash(sum.profit_factor.map(|factor| format!("{factor:.2}")));
    html! {
        div.stats {
            (ui::stat("Net P&L", ui::gain(sum.net), format!("After {} in fees", sum.fees)))
            (ui::stat("Win rate", ui::percent(sum.win_rate), format!("{wins} won, {losses} lost of {all}")))
            (ui::stat("Profit factor", factor, "Won for each dollar lost"))
            (ui::stat("Deepest drawdown", deepest.to_string(), "From closed trades"))
        }
    }
}

#[derive(Debug, Clone, Copy, Default)]
struct Group {
    trades: usize,
    wins: usize,
    net: Money,
    total_r: f64,
    /// How many had a stop to measure R by.
    stopped: usize,
}

impl Group {
    fn take(&mut self, trade: &Trade) {
        let r = trade.r_multiple();
        self.trades += 1;
        self.wins += usize::from(trade.net() > Money::ZERO);
        self.net += trade.net();
        self.total_r += r.unwrap_or_default();
        self.stopped += usize::from(r.is_some());
    }
}

fn results(trades: &[Closed]) -> Markup {
    let (mut setups, mut regimes) = (BTreeMap::<_, Group>::new(), BTreeMap::<_, Group>::new());
    for Closed { result, .. } in trades {
        setups.entry(result.trade.setup).or_default().take(&result.trade);
        regimes.entry(result.regime.as_deref()).or_default().take(&result.trade);
    }
    html! { (groups("Setup", setups)) (groups("Regime", regimes)) }
}

fn groups(by: &str, groups: BTreeMap<Option<impl Display>, Group>) -> Markup {
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, group)| Reverse(group.trades));
    let rows = groups.iter().take(MOST_GROUPS).map(|(name, group)| {
        cells![
            name.as_ref().map_or_else(|| html! { span.muted { "None" } }, |name| html! { (name) }),
            ui::number(group.trades),
            ui::percent(Some(group.wins as f64 / group.trades as f64)),
            ui::r_multiple((group.stopped > 0).then(|| group.total_r / group.stopped as f64)),
            ui::gain(group.net),
        ]
    });
    let figures = ["Trades", "Won", "Mean R", "Net"].map(Column::figure);
    let (title, columns) =
        (format!("By {}", by.to_lowercase()), [&[Column::text(by)], &figures[..]].concat());
    let cut = (groups.len() > MOST_GROUPS)
        .then(|| format!("The {MOST_GROUPS} most traded of {}", groups.len()));
    ui::card_with(&title, cut.unwrap_or_default(), ui::table(&title, columns, rows))
}

fn tracker(visit: &Visit<'_>, index: &Index, trades: &[Closed]) -> Result<Markup, Failure> {
    let open = visit.account.books.state.positions.iter().map(|held| {
        (&held.trade, held.trade.order.and_then(|order| index.decision_of(order)), true)
    });
    let closed = trades.iter().rev().map(|closed| (&closed.result.trade, closed.decision, false));
    let (shown, paging) = ui::page_of(visit, open.chain(closed))?;
    if paging.is_empty() {
        let what =
            if index.trades.is_empty() { "No trades yet" } else { "No trades in this period" };
        let next = html! {
            "A trade appears when an entry fills. "
            a href=(visit.link("decisions")) { "Decisions" } " shows what was asked for, and what was refused."
        };
        return Ok(ui::card("Tracker", ui::empty(what, next, None)));
    }
    let columns = [
        Column::text("Opened"),
        Column::text("Trade"),
        Column::text("Setup").minor(),
        Column::figure("Entry").minor(),
        Column::figure("Exit").minor(),
        Column::text("Closed by").minor(),
        Column::figure("Held").minor(),
        Column::figure("R").minor(),
        Column::figure("Net"),
    ];
    let rows =
        shown.into_iter().map(|(trade, decision, is_open)| row(visit, trade, decision, is_open));
    let command = visit.command(format!("trades --csv{}", visit.naming_the_account()));
    let export = html! { "Export with " code { (command) } };
    Ok(ui::card_with("Tracker", export, html! { (ui::table("Trades", columns, rows)) (paging) }))
}

fn row(visit: &Visit<'_>, trade: &Trade, decision: Option<u64>, is_open: bool) -> [Markup; 9] {
    let what =
        format!("{} {} {}", ui::sentence(trade.side.direction()), trade.size, trade.contract);
    let exit = trade.exit.filter(|_| !is_open);
    cells![
        ui::moment(trade.opened_at),
        match decision {
            Some(line) => html! { a href=(visit.decision_link(line)) { (what) } },
            None => html! { (what) },
        },
        ui::or_dash(trade.setup),
        trade.entry_price(),
        ui::or_dash(exit.map(|_| trade.exit_price())),
        ui::or_dash(exit.map(|(_, reason)| ui::words(reason))),
        ui::span(exit.map_or(visit.now, |(at, _)| at) - trade.opened_at),
        ui::r_multiple(exit.and(trade.r_multiple())),
        if is_open { ui::status(Tone::Info, "Open") } else { ui::gain(trade.net()) },
    ]
}
