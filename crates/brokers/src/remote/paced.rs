//! An account at an outside broker, read no more often than its rate budget can bear.
//!
//! The last report is kept in the home, and any request or socket event discards it. While it
//! stands, the watcher takes most of its turns on it, and so does everybody once half the budget is
//! used. A report that is used again settles nothing, so it never counts as a second list, and no
//! order is placed on it.

use std::{path::PathBuf, sync::Arc};

use checkrein_kernel::{
    Admitted, Answer, ForeignOrder, Intent, Listing, Mandate, OrderKind, Request,
};
use checkrein_market::{Catalog, Duration, Time};
use checkrein_store::{Durability, Home};
use serde::{Deserialize, Serialize};

use super::{CallError, Connection, Line, Link, Tags, budget::Share};
use crate::{Broker, BrokerError, Clock, Cursor, Report, Urgency};

const FORMAT: u32 = 1;
/// How long the watcher goes by a report: with orders on the move, at rest, and with nothing at all.
const WHILE_BUSY: Duration = Duration::seconds(1);
const WHILE_CALM: Duration = Duration::seconds(5);
const WHILE_EMPTY: Duration = Duration::seconds(15);
/// How long anybody does when the budget is short.
const WHILE_SHORT: Duration = Duration::seconds(10);
/// How long the watcher leaves a failing broker alone.
const AFTER_FAILURE: Duration = Duration::seconds(2);

#[derive(Debug)]
pub struct Remote {
    home: Home,
    clock: Arc<dyn Clock>,
    name: String,
    is_watcher: bool,
    opened: Result<Opened, CallError>,
    /// Our orders, as last reported.
    working: Vec<Listing>,
    has_just_sent: bool,
    /// Whether the last report was an earlier one, and whether the next may not be.
    has_reused: bool,
    must_read: bool,
    failure: Option<(Time, BrokerError)>,
}

#[derive(Debug)]
struct Opened {
    connection: Connection,
    line: Line,
    broker: Box<dyn Broker>,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    format: u32,
    asked: Time,
    since: Cursor,
    is_busy: bool,
    report: Report,
}

impl Remote {
    /// The account `name`, through the connection of that name.
    pub fn new(home: Home, clock: Arc<dyn Clock>, name: &str, is_watcher: bool) -> Self {
        let opened = Err(CallError::NotSent("the account has not been set up".into()));
        Self {
            home,
            clock,
            name: name.into(),
            is_watcher,
            opened,
            working: Vec::new(),
            has_just_sent: false,
            has_reused: false,
            must_read: false,
            failure: None,
        }
    }

    /// The orders that Checkrein did not send, as the account was last read by any process.
    pub fn foreign_orders(home: &Home, name: &str) -> Option<Vec<ForeignOrder>> {
        let kept: Kept = home.disk().read_json(&path(home, name)).ok()??;
        kept.report.orders.filter(|_| kept.format == FORMAT).map(|orders| orders.foreign)
    }

    /// Discards the account's last report, which needs no free space.
    pub(super) fn forget(home: &Home, name: &str) {
        let _ = home.disk().remove(&path(home, name));
    }

    fn open(&self, link: Link, mandate: &Mandate) -> Result<Opened, CallError> {
        let (connection, name) = (link.connection.clone(), &self.name);
        if connection.broker != mandate.broker {
            let (keys, stated) = (connection.broker, mandate.broker);
            let why = format!("the keys of {name} are for {keys}, but its mandate says {stated}");
            return Err(CallError::NotSent(why));
        }
        let adapter = link.open()?;
        let line = adapter.line().clone();
        Ok(Opened { connection, line, broker: adapter.broker(Tags::new(&self.home, name)) })
    }

    fn read(&mut self, since: Cursor) -> Result<Report, BrokerError> {
        let (line, now) = (&self.opened.as_ref().map_err(Clone::clone)?.line, self.clock.now());
        let may_skip = !std::mem::take(&mut self.must_read);
        let kept = if may_skip { self.kept(since, line, now) } else { None };
        self.has_reused = kept.is_some();
        if let Some(report) = kept {
            return Ok(report);
        }
        if let Some((at, error)) = self.failure.as_ref().filter(|_| self.is_watcher && may_skip)
            && (*at..*at + AFTER_FAILURE).contains(&now)
        {
            return Err(error.clone());
        }
        let report = self.opened.as_mut().map_err(|error| error.clone())?.broker.report(since);
        self.failure = report.as_ref().err().map(|error| (self.clock.now(), error.clone()));
        match &report {
            Ok(report) => self.keep(now, since, report),
            Err(_) => Self::forget(&self.home, &self.name),
        }
        report
    }

    fn kept(&self, since: Cursor, line: &Line, now: Time) -> Option<Report> {
        let is_short = !line.budget.has_room(Share::Idle);
        if !is_short && !self.is_watcher {
            return None;
        }
        let kept: Kept = self.home.disk().read_json(&path(&self.home, &self.name)).ok()??;
        let is_empty = kept.report.positions.iter().all(Vec::is_empty)
            && kept.report.orders.iter().all(|orders| orders.working.is_empty());
        let life = match (self.is_watcher && is_empty, kept.is_busy, is_short) {
            (true, false, _) => WHILE_EMPTY,
            (_, _, true) => WHILE_SHORT,
            (_, true, false) => WHILE_BUSY,
            (false, false, false) => WHILE_CALM,
        };
        let covers = match (kept.since, since) {
            (Cursor::Time(from), Cursor::Time(wanted)) => from <= wanted,
            (from, _) => from == Cursor::Start,
        };
        let Kept { format, asked, report, .. } = kept;
        (format == FORMAT && covers && (asked..asked + life).contains(&now)).then(|| Report {
            time: report.time + (now - asked),
            settled: Time::MIN,
            cursor: since,
            ..report
        })
    }

    fn keep(&mut self, asked: Time, since: Cursor, report: &Report) {
        let mut working = report.orders.iter().flat_map(|orders| &orders.working);
        let is_busy = std::mem::take(&mut self.has_just_sent)
            || report.positions.is_none()
            || report.orders.is_none()
            || report.executions.iter().any(|execution| execution.fill.at > report.settled)
            || working.any(|listing| listing.kind == OrderKind::Market);
        let kept = Kept { format: FORMAT, asked, since, is_busy, report: report.clone() };
        let path = path(&self.home, &self.name);
        if self.home.disk().write_json(&path, &kept, Durability::Cache).is_err() {
            Self::forget(&self.home, &self.name);
        }
    }
}

impl Broker for Remote {
    /// New keys apply at once. If their file cannot be read, the last good ones stay.
    fn configure(&mut self, mandate: &Mandate, catalog: &Catalog) {
        match (Link::named(&self.home, &self.clock, &self.name), &self.opened) {
            (Ok(link), Ok(opened)) if link.connection == opened.connection => {}
            (Err(_), Ok(_)) => {}
            (link, _) => self.opened = link.and_then(|link| self.open(link, mandate)),
        }
        self.opened.iter_mut().for_each(|opened| opened.broker.configure(mandate, catalog));
    }

    fn report(&mut self, since: Cursor) -> Result<Report, BrokerError> {
        let report = self.read(since)?;
        self.working = report.orders.iter().flat_map(|orders| &orders.working).copied().collect();
        Ok(report)
    }

    fn renew(&mut self, urgency: Urgency) -> bool {
        let share = match urgency {
            Urgency::Ordinary => Share::Ordinary,
            Urgency::Exit => Share::Exits,
            Urgency::Owner => Share::Whole,
        };
        let has_room = |opened: &Opened| opened.line.budget.has_room(share);
        self.must_read = self.has_reused && self.opened.as_ref().is_ok_and(has_room);
        self.must_read
    }

    fn send(&mut self, admitted: Admitted) -> Answer {
        let (opened, intent) = match &mut self.opened {
            Ok(opened) => (opened, admitted.intent()),
            Err(error) => return Answer::Rejected(error.to_string()),
        };
        // This comes first, so that a request that is held back costs no new report either.
        if can_wait(intent, &self.working) && !opened.line.budget.has_room(Share::Ordinary) {
            let why =
                "the calls that the broker still allows are kept for exits; try again in a minute";
            // A duty that was not sent is tried again at once, and one that was rejected is not.
            return if intent.terms.is_some() {
                Answer::Unsent(why.into())
            } else {
                Answer::Rejected(why.into())
            };
        }
        Self::forget(&self.home, &self.name);
        self.must_read = true;
        // What it would sell may have gone since. It is decided again on the next report.
        if self.has_reused
            && (intent.terms.is_some() || matches!(intent.request, Request::Place(_)))
        {
            return Answer::Unsent("the account had not been read afresh".into());
        }
        self.has_just_sent = true;
        opened.broker.send(admitted)
    }
}

/// Whether it is something that an agent could ask for without end: an entry, a target or a new price.
fn can_wait(intent: &Intent, working: &[Listing]) -> bool {
    match intent.request {
        _ if intent.terms.is_some() => true,
        _ if intent.closing.is_some() => false,
        Request::Place(order) => matches!(order.kind, OrderKind::Limit(_)),
        Request::Amend { order, size, .. } => {
            working.iter().any(|one| (one.id, one.size) == (order, size))
        }
        Request::Cancel { .. } => false,
    }
}

fn path(home: &Home, name: &str) -> PathBuf {
    home.account(name).join("last-report.json")
}
