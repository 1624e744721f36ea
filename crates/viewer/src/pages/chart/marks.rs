//! What is marked on the chart.

use std::cmp::Reverse;

use checkrein_market::{Duration, Price, Side, Symbol, Time};
use checkrein_signals::{Library, Status, Strategy};
use checkrein_tools::{Context, Failure, fired, show};

use super::window::Window;
use crate::{
    Link, Visit,
    index::{Decided, Filled, Index, Outcome, Purpose},
    pages::runs,
    ui::Tone,
};

/// More than this cannot be told apart on a screen.
pub(super) const MOST_MARKS: usize = 600;
const MOST_STRATEGIES: usize = 8;

/// In the order in which they follow from each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Signal,
    Refusal,
    Entry,
    Exit,
    Stopped,
}

impl Kind {
    pub(super) const ALL: [Self; 5] =
        [Self::Signal, Self::Entry, Self::Exit, Self::Stopped, Self::Refusal];

    pub(super) fn class(self) -> String {
        self.title().to_lowercase()
    }

    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Signal => "Signal",
            Self::Refusal => "Refused",
            Self::Entry => "Entry",
            Self::Exit => "Exit",
            Self::Stopped => "Stopped",
        }
    }

    pub(super) fn tone(self) -> Tone {
        match self {
            Self::Signal => Tone::Neutral,
            Self::Refusal => Tone::Bad,
            Self::Entry => Tone::Info,
            Self::Exit => Tone::Good,
            Self::Stopped => Tone::Warning,
        }
    }
}

pub(super) struct Mark {
    pub(super) at: Time,
    pub(super) kind: Kind,
    pub(super) side: Option<Side>,
    /// `None` where it has no price on this chart's scale.
    pub(super) price: Option<Price>,
    pub(super) text: String,
    pub(super) link: Link,
}

impl Mark {
    /// A time within the bar that it belongs on. A signal comes at the very end of its bar.
    pub(super) fn drawn_at(&self) -> Time {
        self.at - Duration::from_millis((self.kind == Kind::Signal).into())
    }
}

/// The latest, newest first.
pub(super) fn within(
    visit: &Visit<'_>,
    context: &mut Context,
    index: &Index,
    library: &Library,
    window: &Window,
) -> Result<Vec<Mark>, Failure> {
    let symbol = window.instrument.symbol;
    let is_here = |at: Time, traded: Option<Symbol>| {
        window.span.contains(&at) && traded.map(Symbol::underlying) == Some(symbol)
    };
    let fills =
        index.fills.iter().rev().filter(|fill| is_here(fill.at, Some(fill.contract.symbol)));
    let mut marks: Vec<_> = fills.take(MOST_MARKS).map(|one| fill(visit, one, symbol)).collect();
    let refused = index.decisions.iter().rev().filter(|decision| {
        decision.outcome == Outcome::Refused && is_here(decision.place.at, decision.symbol)
    });
    marks.extend(refused.take(MOST_MARKS).map(|one| refusal(visit, one)));
    let strategies = followed(index, library, window);
    let until = window.span.end.min(visit.now);
    for signal in fired(context, window.instrument, &strategies, window.span.start..until)? {
        // An order for it comes before the strategy's next bar has closed.
        let acting = signal.at..signal.at + signal.timeframe.duration();
        let first = index.decisions.partition_point(|decision| decision.place.at < acting.start);
        let soon = index.decisions.get(first..).unwrap_or_default().iter();
        let decision = soon.take_while(|one| acting.contains(&one.place.at)).find(|one| {
            one.setup == Some(signal.strategy)
                && one.symbol.map(Symbol::underlying) == Some(symbol)
                && one.is_entry
        });
        let first = index.asides.list.partition_point(|aside| aside.at < acting.start);
        let aside = index.asides.list.get(first).filter(|aside| acting.contains(&aside.at));
        let (link, ending) = match (decision, aside) {
            (Some(decision), _) => (visit.decision_link(decision.place.line), ""),
            (_, Some(aside)) => {
                (runs::link(visit, aside.at, aside.cycle), "; the agent stood aside")
            }
            _ => (visit.link("strategies").with("name", signal.strategy), "; no order followed"),
        };
        let text = format!("{} fired {}{ending}", signal.strategy, signal.side.direction());
        let (at, side) = (signal.closed, Some(signal.side));
        marks.push(Mark { at, kind: Kind::Signal, side, price: None, text, link });
    }
    marks.sort_by_key(|mark| Reverse((mark.at, mark.kind)));
    marks.truncate(MOST_MARKS);
    Ok(marks)
}

/// Those that this account has traded, and then the desk's own.
fn followed<'a>(index: &Index, library: &'a Library, window: &Window) -> Vec<&'a Strategy> {
    let traded = index.setups.iter().map(|setup| setup.as_str());
    let own = library.names().filter(|name| !library.is_bundled(name));
    let own = own.filter(|name| index.setups.iter().all(|setup| setup.as_str() != *name));
    let valid = traded.chain(own).filter_map(|name| library.get(name)?.ok());
    let apt = valid.filter(|one| one.status != Status::Disabled && one.covers(&window.instrument));
    apt.take(MOST_STRATEGIES).collect()
}

fn fill(visit: &Visit<'_>, fill: &Filled, charted: Symbol) -> Mark {
    let Filled { at, contract, purpose, side, size, price, decision } = *fill;
    let verb = if side == Side::Buy { "Bought" } else { "Sold" };
    let (kind, ending) = match purpose {
        Purpose::Entry => (Kind::Entry, ""),
        Purpose::Stop => (Kind::Stopped, ", at the stop"),
        Purpose::Exit => (Kind::Exit, ", to close"),
        Purpose::Manual => (Kind::Entry, ", outside Checkrein"),
    };
    Mark {
        at,
        kind,
        side: Some(side),
        price: (contract.symbol == charted).then_some(price),
        text: format!("{verb} {size} {contract} at {price}{ending}"),
        link: decision.map_or_else(|| visit.link("decisions"), |line| visit.decision_link(line)),
    }
}

fn refusal(visit: &Visit<'_>, decision: &Decided) -> Mark {
    let checks = show::listed(&decision.codes, "");
    Mark {
        at: decision.place.at,
        kind: Kind::Refusal,
        side: None,
        price: None,
        text: format!("Refused: {checks}"),
        link: visit.decision_link(decision.place.line),
    }
}
