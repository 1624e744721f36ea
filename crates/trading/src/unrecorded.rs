//! Exits that were sent, and closes that were begun, while the ledger could not be written.
//!
//! A broker's lists lag, so a second process that knew nothing of such an exit would send it again.
//! They are therefore noted in a file of fixed size, which is made in good times and overwritten in
//! place, and so needs no free space. A turn that can write the ledger records them from there.

use std::{io, path::PathBuf, sync::Arc, time::Duration};

use checkrein_brokers::Report;
use checkrein_kernel::{
    Answer, CLOSE_PAUSE, Change, Closing, INTENT_LIFE, Intent, OrderId, Position, Request, State,
};
use checkrein_market::{Contract, Time};
use checkrein_store::{Disk, Lock};
use serde::{Deserialize, Serialize};

use crate::{Entry, Turn};

/// Room for every close, and for a score of exits besides.
const SIZE: usize = 8192;
const MOST_CLOSES: usize = 20;
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Exit {
    at: Time,
    intent: Intent,
    answer: Answer,
}

impl Exit {
    fn order(&self) -> OrderId {
        self.intent.request.order()
    }

    /// Whether it was refused long ago, or `report` is late enough to show it and does not.
    fn never_arrived(&self, report: &Report) -> bool {
        let order = self.order();
        if matches!(self.answer, Answer::Rejected(_)) {
            return self.at + CLOSE_PAUSE <= report.time;
        }
        self.at + INTENT_LIFE <= report.settled
            && report.orders.as_ref().is_some_and(|orders| {
                orders.working.iter().all(|listing| listing.id != order)
                    && orders.ended.iter().all(|ended| ended.id != order)
            })
    }
}

/// A close that has begun. Unless it is known, the next turn puts back the stop that it took away.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Close {
    at: Time,
    contract: Contract,
    closing: Closing,
}

impl Close {
    /// Whether it was meant for `position`, which knows nothing of it yet.
    fn is_news_to(&self, position: &Position) -> bool {
        let keep = self.closing.keep;
        let since = if keep == 0 { position.trade.opened_at } else { position.last_added };
        since <= self.at
            && keep < position.lot.units()
            && position.closing.is_none_or(|known| keep < known.keep)
    }
}

/// The latest comes last.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Page {
    exits: Vec<Exit>,
    closes: Vec<Close>,
}

impl Page {
    fn add_exit(&mut self, exit: Exit) {
        self.exits.retain(|known| known.order() != exit.order());
        self.exits.push(exit);
        self.exits.sort_by_key(Exit::order);
    }

    fn add_close(&mut self, close: Close) {
        let is_replaced = |known: &Close| known.contract == close.contract && known.at <= close.at;
        self.closes.retain(|known| !is_replaced(known));
        if self.closes.iter().all(|known| known.contract != close.contract) {
            self.closes.insert(self.closes.partition_point(|known| known.at <= close.at), close);
        }
        self.closes.drain(..self.closes.len().saturating_sub(MOST_CLOSES));
    }
}

#[derive(Debug)]
pub(crate) struct Unrecorded {
    disk: Arc<dyn Disk>,
    path: PathBuf,
    /// Should even the file fail, this process still remembers its own.
    page: Page,
}

impl Unrecorded {
    pub(crate) fn new(disk: Arc<dyn Disk>, account: PathBuf) -> Self {
        Self { disk, path: account.join("unrecorded.v1.json"), page: Page::default() }
    }

    /// Keeps two turns that have both given up on the ledger's lock from running at once.
    pub(crate) fn lock(&self) -> Option<Lock> {
        self.disk.lock(&self.path.with_extension("lock"), PATIENCE).ok().flatten()
    }

    /// Notes what the next turn must know of `intent`. A change or a cancel is not among that,
    /// since sending it twice does no harm. A failure here never keeps an exit from being sent.
    pub(crate) fn note(&mut self, state: &State, intent: Intent, answer: &Answer) {
        self.read();
        let at = state.now;
        if let (Some(order), Some(closing)) = (state.order(intent.request.order()), intent.closing)
        {
            self.page.add_close(Close { at, contract: order.contract, closing });
        }
        if matches!(intent.request, Request::Place(_)) {
            let intent = Intent { closing: None, ..intent };
            self.page.add_exit(Exit { at, intent, answer: answer.clone() });
        }
        let _ = self.write();
    }

    /// Adds what other processes have noted.
    fn read(&mut self) {
        let bytes = self.disk.read_at(&self.path, 0, SIZE).unwrap_or_default();
        // Reading one value, and no further, skips the padding.
        let noted = Page::deserialize(&mut serde_json::Deserializer::from_slice(&bytes));
        let noted = noted.unwrap_or_default();
        noted.exits.into_iter().for_each(|exit| self.page.add_exit(exit));
        noted.closes.into_iter().for_each(|close| self.page.add_close(close));
        if bytes.len() < SIZE {
            let _ = self.write();
        }
    }

    fn write(&mut self) -> io::Result<()> {
        let mut bytes = serde_json::to_vec(&self.page)?;
        while bytes.len() > SIZE && !self.page.exits.is_empty() {
            self.page.exits.remove(0);
            bytes = serde_json::to_vec(&self.page)?;
        }
        bytes.resize(SIZE, b' ');
        self.disk.overwrite(&self.path, &bytes)?;
        // After a power cut, and with the broker's order list down, nothing else tells of the exit.
        self.disk.sync(&self.path)
    }
}

impl Turn<'_> {
    /// Counts the exits that the ledger has not heard of. This comes before their fills.
    pub(crate) fn recall_exits(&mut self, report: &Report) {
        self.account.unrecorded.read();
        for exit in self.account.unrecorded.page.exits.clone() {
            let order = exit.order();
            if !self.state().has_issued(order) && !exit.never_arrived(report) {
                self.push(Entry::Change(Change::Intended(exit.intent)));
                self.push(Entry::Change(Change::Answered { order, answer: exit.answer }));
            }
        }
    }

    /// Takes up the closes that the ledger has not heard of. This comes after all fills.
    pub(crate) fn recall_closes(&mut self) {
        for close in self.account.unrecorded.page.closes.clone() {
            let Close { contract, closing, .. } = close;
            if self.state().position(contract).is_some_and(|held| close.is_news_to(held)) {
                self.push(Entry::Change(Change::CloseResumed { contract, closing }));
            }
        }
    }
}
