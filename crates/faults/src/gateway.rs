//! One process's connection to the exchange, with all that a network and a busy broker do to it.

use checkrein_brokers::{Broker, BrokerError, Cursor, EndedOrder, Execution, Orders, Report};
use checkrein_kernel::{
    Admitted, Answer, BrokerPosition, Ending, ForeignOrder, Listing, Mandate, Request,
};
use checkrein_market::{Catalog, Contract, Duration, Money, Time};

use crate::{Count, Seam, World, exchange::Row, oracle::Sight, world::Shared};

const LATENCY: Duration = Duration::from_millis(20);

/// What becomes of a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reply {
    Prompt,
    RequestLost,
    ReplyLost,
    /// It is accepted and takes effect later, perhaps after a request that was sent after it.
    Queued,
    /// It times out, and takes effect later.
    TimedOut,
    /// HTTP 429, or an error in the body.
    Throttled,
    /// It is accepted, and then comes to nothing.
    RejectedLater,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outage {
    Down,
    NullPositions,
    BadRow(Contract),
    NoOrders,
}

#[derive(Debug)]
pub(crate) struct Gateway {
    pub(crate) world: Shared,
    pub(crate) sight: Sight,
}

impl Broker for Gateway {
    fn configure(&mut self, _: &Mandate, _: &Catalog) {}

    fn report(&mut self, since: Cursor) -> Result<Report, BrokerError> {
        let from = if let Cursor::Time(from) = since { from } else { Time::MIN };
        let report = self.world.pass(Seam::BeforeReport).report(from);
        if let Ok(Report { time, settled, orders, .. }) = &report {
            self.sight = Sight { time: *time, settled: *settled, has_orders: orders.is_some() };
        }
        drop(self.world.pass(Seam::AfterReport));
        report
    }

    fn send(&mut self, admitted: Admitted) -> Answer {
        let answer = self.world.pass(Seam::BeforeSend).send(admitted.request(), self.sight);
        drop(self.world.pass(Seam::AfterSend));
        answer
    }
}

impl World {
    /// Half of the lag is a request's to spend, and half a list's.
    fn delay(&mut self) -> Duration {
        let habits = self.exchange.habits;
        let most = habits.lag.millis() / 2;
        Duration::from_millis(if habits.always_late { most } else { self.dice.i64(0..=most) })
    }

    fn send(&mut self, request: &Request, sight: Sight) -> Answer {
        use Reply::{Prompt, Queued, RejectedLater, ReplyLost, RequestLost, Throttled, TimedOut};
        let bad = [RequestLost, ReplyLost, Queued, TimedOut, Throttled, RejectedLater];
        let bad = self.dice.choice(bad).filter(|_| self.chance(self.exchange.habits.bad_replies));
        let reply = self.replies.pop_front().or(bad).unwrap_or(Prompt);
        self.tell(format_args!("    send {request} ({reply:?})"));
        self.judge(request, sight);
        let mut taken = Ok(());
        match reply {
            Prompt => taken = self.exchange.take(request),
            ReplyLost => {
                self.tally.note(Count::LostReplies);
                let _ = self.exchange.take(request);
            }
            RequestLost => self.tally.note(Count::LostRequests),
            Queued | TimedOut => {
                self.tally.note(Count::LateRequests);
                let due = self.exchange.now() + self.delay();
                self.exchange.in_transit.push((due, *request));
            }
            Throttled => {
                self.tally.note(Count::Throttled);
                taken = Err("too many requests");
            }
            RejectedLater => {
                if let Request::Place(order) = request {
                    self.tally.note(Count::LateRejections);
                    self.exchange.accept(order);
                    self.exchange.end(order.id, Ending::Rejected);
                }
            }
        }
        self.wait(LATENCY);
        match (reply, taken) {
            (RequestLost | ReplyLost | TimedOut, _) => Answer::Unknown("no reply".into()),
            (_, Err(why)) => Answer::Rejected(why.into()),
            (_, Ok(())) => Answer::Accepted,
        }
    }

    fn pick_outage(&mut self) -> Option<Outage> {
        let row = self.dice.choice(&self.exchange.pits).map(|pit| Outage::BadRow(pit.contract));
        let any = [Some(Outage::Down), Some(Outage::NullPositions), Some(Outage::NoOrders), row];
        let any = self.dice.choice(any).flatten();
        self.outage.or(any.filter(|_| self.chance(self.exchange.habits.bad_reports)))
    }

    /// Each list is read at a moment of its own, so they may disagree.
    fn report(&mut self, from: Time) -> Result<Report, BrokerError> {
        self.wait(LATENCY);
        let (time, outage) = (self.exchange.now(), self.pick_outage());
        self.tally.add(Count::Outages, usize::from(outage.is_some()));
        let [positions_at, one, other, fills_at] = [(); 4].map(|()| time - self.delay());
        let (working_at, ended_at) = (one.min(other), one.max(other));
        let moments = [positions_at, working_at, ended_at, fills_at];
        let behind = moments.map(|moment| (time - moment).millis());
        self.tell(format_args!(
            "    report: positions, working, ended and fills {behind:?} ms behind; outage {outage:?}"
        ));
        if outage == Some(Outage::Down) {
            return Err(BrokerError("the broker is down".into()));
        }
        let changed = self.exchange.versions.last().map(|(_, row)| row.at);
        self.tally.add(Count::LaggingReports, usize::from(changed > moments.into_iter().min()));
        let positions = self.exchange.pits.iter().map(|pit| {
            let size = self.exchange.position_at(pit.contract, positions_at);
            let size = Some(size).filter(|_| outage != Some(Outage::BadRow(pit.contract)));
            BrokerPosition { contract: pit.contract, size }
        });
        let positions = positions.filter(|position| position.size != Some(0)).collect();
        let (settled, cash) = (time - self.exchange.habits.lag, Some(Money::new(50_000, 0)));
        Ok(Report {
            time,
            settled,
            positions: (outage != Some(Outage::NullPositions)).then_some(positions),
            orders: (outage != Some(Outage::NoOrders))
                .then(|| self.orders(from, working_at, ended_at)),
            executions: self.executions(from - self.exchange.habits.lag, fills_at),
            balance: cash,
            buying_power: cash,
            cursor: Cursor::Time(settled - self.delay()),
        })
    }

    fn orders(&self, from: Time, working_at: Time, ended_at: Time) -> Orders {
        let exchange = &self.exchange;
        let as_it_was = |(index, row): (usize, &Row)| match row.at <= working_at {
            true => Some(*row),
            false => {
                let mut versions = exchange.versions.iter();
                Some(versions.rfind(|(of, row)| *of == index && row.at <= working_at)?.1)
            }
        };
        let mut orders = Orders::default();
        for row in exchange.orders.iter().enumerate().filter_map(as_it_was) {
            let (Listing { contract, side, kind, .. }, remaining) = (row.listing, row.remaining());
            match (row.ended, row.by_hand) {
                (None, true) => orders.foreign.push(ForeignOrder {
                    contract,
                    side,
                    kind,
                    remaining,
                    other_home: false,
                }),
                (None, false) => orders.working.push(row.listing),
                (Some(_), _) => {}
            }
        }
        let ours = exchange.orders.iter().filter(|row| !row.by_hand);
        let ended = ours.filter(|row| (from..=ended_at).contains(&row.at)).filter_map(|row| {
            Some(EndedOrder { id: row.listing.id, at: row.at, how: row.ended?, filled: row.filled })
        });
        orders.ended.extend(ended);
        orders
    }

    fn executions(&mut self, from: Time, until: Time) -> Vec<Execution> {
        let all = (0..).zip(&self.exchange.fills).map(|(id, &fill)| Execution { id, fill });
        let mut executions: Vec<_> = all.filter(|e| (from..=until).contains(&e.fill.at)).collect();
        let repeat = self.dice.choice(&executions).copied();
        if let Some(repeat) = repeat.filter(|_| self.chance(self.exchange.habits.bad_reports)) {
            self.tally.note(Count::RepeatedFills);
            executions.push(repeat);
        }
        self.dice.shuffle(&mut executions);
        executions
    }
}
