//! How an account stands, from its ledger and the latest prices, without asking its broker.

use std::ops::ControlFlow;

use checkrein_brokers::remote::Remote;
use checkrein_kernel::{
    BrokerFacts, BrokerKind, Event, Facts, Mandate, MandateFile, Market, Usage, Used, View, apply,
    new_day, observe, usage,
};
use checkrein_market::{Money, Time};
use checkrein_store::Home;
use checkrein_tools::Failure;
use checkrein_trading::{AccountRef, Books, Ledger, Rules, Wiring};

use crate::index::{Index, Progress, READ_AT_ONCE};

#[derive(Debug)]
pub(crate) struct Account {
    pub(crate) name: String,
    /// As the last turn applied it.
    pub(crate) mandate: Mandate,
    /// Whether the file has changed since that turn.
    pub(crate) is_edited: bool,
    pub(crate) books: Books,
    pub(crate) facts: Facts,
    pub(crate) view: View,
}

impl Account {
    pub(crate) fn read(
        wiring: &Wiring,
        mandates: &MandateFile,
        name: &str,
        index: Result<&Index, Progress>,
        now: Time,
    ) -> Result<Self, Failure> {
        let written = AccountRef::Name(name).find(mandates)?.1;
        let mut books = match index {
            Ok(index) => index.books.clone(),
            Err(Progress { percent }) => latest_books(&wiring.home, name).ok_or_else(|| {
                Failure(format!("Reading the ledger: {percent}%. This fills in by itself."))
            })?,
        };
        let mandate = books.rules.as_ref().map_or_else(|| written.clone(), Rules::effective);
        let is_edited = books.rules.as_ref().is_some_and(|rules| rules.mandate != *written);
        let now = now.max(books.state.now);
        // Until a turn records it, yesterday's figures would pass for today's.
        if let Some(change) = new_day(&books.state, &mandate, now) {
            apply(&mut books.state, &Event { at: now, change });
        }
        let balance =
            opening_balance(&mandate, index.ok()).map(|start| start + books.state.realised);
        let is_outside = mandate.broker != BrokerKind::Paper;
        let foreign_orders = Remote::foreign_orders(&wiring.home, name).filter(|_| is_outside);
        let ordered: Vec<_> = foreign_orders.iter().flatten().map(|order| order.contract).collect();
        let mut facts = Facts {
            now,
            halted: wiring.home.is_halted(),
            broker: BrokerFacts { balance, foreign_orders, ..BrokerFacts::default() },
            ..Facts::default()
        };
        for contract in books.state.contracts().chain(ordered) {
            if facts.market(contract).is_none() {
                let instrument = mandates.catalog.get(contract.symbol);
                let quote = wiring.feed.quote(&instrument, contract, now);
                facts.markets.push(Market { quote, ..Market::new(contract, instrument, now) });
            }
        }
        let mut view = observe(&books.state, &facts, &mandate);
        // Concerns rest on the broker's lists, which only a turn has.
        view.concerns.clone_from(&books.concerns);
        view.real |= written.is_real();
        Ok(Self { name: name.to_owned(), mandate, is_edited, books, facts, view })
    }

    /// A daily limit that has no room left for another entry.
    pub(crate) fn spent_limit(&self) -> Option<&'static str> {
        let is_spent = |usage: &Usage| match usage.used {
            Used::Count(used, most) => usage.limit.ends_with("_per_day") && used >= most,
            Used::Money(..) => false,
        };
        usage(&self.books.state, &self.facts, &self.mandate)
            .into_iter()
            .find(is_spent)
            .map(|usage| usage.limit)
    }

    /// What money is at stake, in a word or two.
    pub(crate) fn stakes(&self) -> &'static str {
        match (self.view.real, self.mandate.broker) {
            (true, _) => "Real money",
            (false, BrokerKind::Paper) => "Paper",
            (false, _) => "Practice",
        }
    }
}

/// From the ledger's last milestone, for while the index is being made. `None` if that is too far
/// back to wait for, as it is between an upgrade and the next turn.
fn latest_books(home: &Home, account: &str) -> Option<Books> {
    let ledger = Ledger::of(home, account);
    let (head, mut books) = ledger.log().milestone(|_, _| true);
    let file = home.disk().stat(ledger.log().path()).ok()?.unwrap_or_default();
    if file.len.saturating_sub(head.offset) > READ_AT_ONCE {
        return None;
    }
    // The index reports any damage.
    let _ = ledger.after(head, |_, record| {
        books.fold(&record, &mut |_| {});
        ControlFlow::Continue(())
    });
    Some(books)
}

/// The balance before all of the ledger's fills.
fn opening_balance(mandate: &Mandate, index: Option<&Index>) -> Option<Money> {
    let on_paper = mandate.starting_balance.filter(|_| mandate.broker == BrokerKind::Paper);
    index.and_then(|index| index.opening_balance).or(on_paper)
}
