//! Options with exits on their underlying, and rolls.

use checkrein_kernel::{
    Action, Answer, Bracket, Change, Duty, Ending, Event, ExitReason, ExitRules, Fill, Level,
    OptionChange, OptionTrade, OrderKind, Progress, Proposal, Replacement, Request, RiskLimit,
    RollRules, Ticket, Trade, Trail, Trip, Verdict, apply, duties,
};
use checkrein_market::{Duration, Money, OptionFilter, Ratio, Side, Timeframe};

use crate::account::{Account, bare, contract, dollars, price};

const PUTS: [&str; 4] =
    ["AAPL270319P00260000", "AAPL270319P00230000", "AAPL270319P00220000", "AAPL270319P00210000"];

/// An account whose duties are carried out, with a broker that fills at the quote while `fills`.
struct Desk {
    account: Account,
    fills: bool,
    closed: Vec<Trade>,
}

fn put(stop: f64, target: f64) -> Proposal {
    let [stop, target] = [stop, target].map(|at| Some(Level::Underlying(price(at))));
    Proposal { bracket: Bracket { stop, target }, ..bare(PUTS[0], Side::Buy, 1) }
}

/// Leaves `account` with its put sold for a roll, whose purchase has yet to be sent.
pub(crate) fn half_roll(account: &mut Account) {
    let mut desk = Desk::new(&[]);
    desk.offer(196.0, 0, 75.0, 46.0);
    while let Some(duty) = desk.due().filter(|duty| !matches!(duty, Duty::Act(Action::Roll { .. })))
    {
        desk.carry_out(duty);
    }
    *account = desk.account;
}

impl Desk {
    /// Holding one put bought at 67.60 with the stock at 200, rolling at 196, 192, 188 and 184.
    fn new(changes: &[&str]) -> Self {
        let mut account = Account::new(changes);
        account.mandate.limits.risk_per_trade = RiskLimit::Dollars(dollars(7000.0));
        account.quote(PUTS[0], 67.60);
        let at = [2, 4, 6, 8].map(|tenths| Ratio::new(tenths, 1)).into();
        let into = OptionFilter::around(Ratio::new(8, 1));
        account.facts.options.rolls = Some(RollRules { at, into, max_risk: None, activated: true });
        if account.mandate.needs_approval() {
            account.record(Change::Armed { until: account.facts.now + Duration::minutes(2) });
        }
        let mut desk = Self { account, fills: true, closed: Vec::new() };
        desk.act(Action::Place(put(220.0, 170.0)));
        desk
    }

    fn record(&mut self, change: Change) {
        let event = Event { at: self.account.facts.now, change: change.clone() };
        self.closed.extend(apply(&mut self.account.state.clone(), &event));
        self.account.record(change);
    }

    fn act(&mut self, action: Action) {
        let verdict = self.account.admit(action);
        if let Verdict::NeedsApproval(ticket) = verdict {
            return self.record(Change::Ticketed(ticket));
        }
        let Verdict::Admitted(admitted) = verdict else { panic!("{action}: {verdict:?}") };
        let (intent, order) = (*admitted.intent(), admitted.request().order());
        self.record(Change::Intended(intent));
        if let Some(option) = OptionTrade::begun_by(&intent, &self.account.facts) {
            self.record(OptionChange::Began(option).into());
        }
        self.record(Change::Answered { order, answer: Answer::Accepted });
        let Request::Place(new) = intent.request else {
            return self.record(Change::Ended { order, how: Ending::Cancelled });
        };
        assert!(new.bracket.is_empty(), "no broker is sent a price of the underlying");
        new.listings(new.reference).for_each(|listing| self.record(Change::Listed(listing)));
        if self.fills || new.kind == OrderKind::Market {
            let market = *self.account.facts.market(new.contract).unwrap();
            self.record(Change::Filled(Fill {
                at: self.account.facts.now,
                order: Some(order),
                contract: new.contract,
                point_value: market.instrument.point_value,
                side: new.side,
                size: new.size,
                price: market.quote.unwrap().bid,
                fee: Money::ZERO,
            }));
        }
    }

    fn due(&self) -> Option<Duty> {
        duties(&self.account.state, &self.account.facts, &self.account.mandate).into_iter().next()
    }

    fn carry_out(&mut self, duty: Duty) {
        match duty {
            Duty::Record(change) => self.record(change),
            Duty::Act(action) => self.act(action),
        }
    }

    fn settle(&mut self) {
        while let Some(duty) = self.due() {
            self.carry_out(duty);
        }
    }

    /// The stock moves, and the chain offers the next put at `costs` for one that `fetches`.
    fn offer(&mut self, stock: f64, step: usize, fetches: f64, costs: f64) {
        self.account.facts.options.replacements.clear();
        for (name, at) in [(PUTS[step], fetches), (PUTS[step + 1], costs), ("AAPL", stock)] {
            self.account.quote(name, at);
        }
        let (from, to) = (contract(PUTS[step]), contract(PUTS[step + 1]));
        self.account.facts.options.replacements.push(Replacement { from, to, delta: None });
    }

    /// Past the end of its arm, with the ticket of a roll from 75 to 46.
    fn asking() -> (Self, Ticket) {
        let mut desk = Self::new(&["approval = 'each'"]);
        desk.account.wait(Duration::minutes(2));
        desk.offer(196.0, 0, 75.0, 46.0);
        desk.settle();
        let ticket = desk.account.state.tickets[0];
        (desk, ticket)
    }

    fn held(&self) -> Vec<String> {
        self.account.state.lots().map(|lot| lot.contract.to_string()).collect()
    }

    fn exits(&self) -> Vec<(ExitReason, Money)> {
        self.closed.iter().map(|trade| (trade.exit.unwrap().1, trade.net())).collect()
    }
}

#[test]
fn three_rolls_are_one_trade_whose_result_is_its_cash_flows() {
    let mut desk = Desk::new(&["discipline.entries_per_day = 1"]);
    for (step, stock, fetches, costs) in
        [(0, 196.0, 75.0, 46.0), (1, 192.0, 50.0, 41.35), (2, 188.0, 45.0, 37.05)]
    {
        desk.offer(stock, step, fetches, costs);
        desk.settle();
        assert_eq!(desk.held(), [PUTS[step + 1]]);
    }
    desk.account.quote(PUTS[3], 39.95);

    let rolls = &desk.account.state.options[0].rolls;
    let credits: Vec<_> = rolls.iter().map(|roll| roll.credit()).collect();
    assert_eq!(credits, [2900.0, 865.0, 795.0].map(dollars));
    assert_eq!((desk.closed.len(), desk.account.view().pnl_today), (0, dollars(1795.0)));

    desk.account.quote("AAPL", 170.0);
    desk.settle();

    assert_eq!(desk.exits(), [(ExitReason::Target, dollars(1795.0))]);
    let trade = desk.closed[0];
    assert_eq!((trade.entry_price(), trade.size), (price(67.60), 1));
    assert_eq!((trade.exit_price(), trade.roll_credits), (price(39.95), dollars(4560.0)));
    assert_eq!(trade.exit_value - trade.entry_value, trade.gross);
    assert_eq!(trade.planned_risk, dollars(6760.0));
    let state = &desk.account.state;
    assert_eq!((state.day.entries, state.day.unreviewed, state.options.len()), (1, 1, 0));
}

#[test]
fn a_put_is_closed_when_the_stock_rises_to_its_stop() {
    let mut desk = Desk::new(&[]);
    desk.account.quote(PUTS[0], 50.0);
    desk.account.quote("AAPL", 219.99);
    assert_eq!(desk.due(), None);

    desk.account.quote("AAPL", 220.0);
    desk.settle();

    assert_eq!(desk.exits(), [(ExitReason::Stop, dollars(-1760.0))]);
}

#[test]
fn a_trail_and_a_breakeven_follow_the_underlying() {
    let half = Ratio::new(5, 1);
    let trail = Trail { activate: half, giveback: half };
    for (trail, breakeven, level, reason) in [
        (Some(trail), None, 195.0, ExitReason::Trail),
        (None, Some(half), 200.0, ExitReason::Breakeven),
    ] {
        let mut desk = Desk::new(&[]);
        let (timeframe, max_bars, entry_bars) = (Timeframe::Day, None, None);
        desk.account.state.positions[0].exit_rules =
            Some(ExitRules { timeframe, trail, breakeven, max_bars, entry_bars, overnight: true });
        // One R is 20, and the stock has been as low as 185.
        let progress = Progress { bars: 3, best: price(185.0), last_worst: price(190.0) };
        let mut markets = desk.account.facts.markets.iter_mut();
        markets.find(|it| it.contract == contract(PUTS[0])).unwrap().progress = Some(progress);
        desk.account.quote("AAPL", level - 0.02);
        assert_eq!(desk.due(), None);

        desk.account.quote("AAPL", level);
        desk.settle();

        assert_eq!(desk.exits(), [(reason, Money::ZERO)]);
    }
}

#[test]
fn a_stale_price_of_the_underlying_sets_nothing_off() {
    let mut desk = Desk::new(&[]);
    desk.account.quote("AAPL", 230.0);
    desk.account.facts.now = desk.account.facts.now + Duration::hours(1);

    assert_eq!(desk.due(), None);
}

#[test]
fn nothing_is_sold_for_a_roll_that_is_no_credit_or_could_not_be_bought() {
    let mut desk = Desk::new(&[]);
    desk.offer(196.0, 0, 70.0, 70.0);
    assert_eq!(desk.due(), None);

    desk.offer(196.0, 0, 70.0, 50.0);
    desk.account.facts.halted = true;
    assert_eq!(desk.due(), None);

    desk.account.facts.halted = false;
    desk.account.mandate.options_on.clear();
    assert_eq!(desk.due(), None);
}

#[test]
fn a_move_past_several_rungs_rolls_once() {
    let mut desk = Desk::new(&[]);

    desk.offer(187.0, 0, 80.0, 50.0);
    desk.settle();
    desk.offer(187.0, 1, 50.0, 40.0);

    assert_eq!(desk.due(), None);
    assert_eq!(desk.account.state.options[0].next_rung(), Some(price(184.0)));
}

#[test]
fn a_roll_whose_purchase_never_fills_ends_the_trade_with_what_the_sale_brought() {
    let mut desk = Desk::new(&[]);
    desk.fills = false;
    desk.offer(196.0, 0, 75.0, 46.0);
    desk.settle();
    assert_eq!((desk.held().len(), desk.closed.len(), desk.account.state.orders.len()), (0, 0, 1));

    desk.account.wait(Duration::minutes(5));
    desk.settle();

    assert_eq!(desk.exits(), [(ExitReason::Roll, dollars(740.0))]);
    assert!(!desk.account.state.has_exposure());
}

#[test]
fn a_halt_a_trip_a_disarm_or_the_stop_cancels_the_purchase_of_a_roll() {
    let causes: [fn(&mut Account); 4] = [
        |account| account.facts.halted = true,
        |account| account.record(Change::Tripped(Trip::DailyLoss)),
        |account| account.record(Change::Disarmed),
        |account| account.quote("AAPL", 220.0),
    ];
    for cause in causes {
        let mut desk = Desk::new(&["approval = 'each'"]);
        desk.fills = false;
        desk.offer(196.0, 0, 75.0, 46.0);
        desk.settle();
        assert_eq!(desk.account.state.orders.len(), 1);

        cause(&mut desk.account);
        desk.settle();

        assert_eq!((desk.closed.len(), desk.account.state.has_exposure()), (1, false));
    }
}

#[test]
fn a_trade_that_an_arm_let_in_rolls_only_while_armed() {
    let mut desk = Desk::new(&["approval = 'each'"]);
    desk.account.wait(Duration::minutes(2));

    desk.offer(196.0, 0, 75.0, 46.0);
    desk.settle();
    assert_eq!(desk.held(), [PUTS[0]]);

    desk.record(Change::Armed { until: desk.account.facts.now + Duration::hours(1) });
    desk.settle();
    assert_eq!(desk.held(), [PUTS[1]]);
}

#[test]
fn a_roll_without_an_arm_sells_nothing_until_its_ticket_is_approved() {
    let (mut desk, ticket) = Desk::asking();
    assert_eq!((desk.held(), ticket.proposal.contract), (vec![PUTS[0].into()], contract(PUTS[1])));

    // The stock has slipped back from the rung by the time that the owner reads it.
    desk.offer(196.5, 0, 75.0, 46.1);
    desk.record(Change::Approved { ticket: ticket.id });
    desk.settle();

    assert_eq!((desk.held(), desk.account.state.tickets.len()), (vec![PUTS[1].into()], 0));
    desk.offer(192.0, 1, 50.0, 41.35);
    desk.settle();
    assert_eq!((desk.held(), desk.account.state.tickets.len()), (vec![PUTS[1].into()], 1));
}

#[test]
fn an_approved_roll_pays_no_more_than_its_ticket_and_one_that_lapses_is_asked_for_once_a_day() {
    let (mut desk, ticket) = Desk::asking();
    let redeem = Action::Redeem { ticket: ticket.id };
    desk.offer(196.0, 0, 75.0, ticket.proposal.kind.price().unwrap().to_f64() + 0.01);
    desk.record(Change::Approved { ticket: ticket.id });
    assert_eq!(desk.due(), Some(Duty::Act(redeem)));
    assert_eq!(desk.account.refusals(redeem)[0].code(), "price_moved");

    for (hours, tickets) in [(2, 0), (22, 1)] {
        desk.account.wait(Duration::hours(hours));
        desk.settle();
        assert_eq!(
            (desk.held(), desk.account.state.tickets.len()),
            (vec![PUTS[0].into()], tickets)
        );
    }
}

#[test]
fn nothing_is_sold_for_a_roll_whose_purchase_would_break_a_limit() {
    let caps: [fn(&mut Account); 4] = [
        |account| account.mandate.limits.risk_per_trade = RiskLimit::Dollars(dollars(7000.0)),
        |account| account.mandate.limits.daily_loss = dollars(7000.0),
        |account| account.mandate.limits.order_notional = Some(dollars(7000.0)),
        |account| account.state.options[0].rules.as_mut().unwrap().max_risk = Some(dollars(7000.0)),
    ];
    for cap in caps {
        let mut desk = Desk::new(&["limits.open_symbols = 1"]);
        desk.account.mandate.limits.risk_per_trade = RiskLimit::Dollars(dollars(9000.0));
        cap(&mut desk.account);

        desk.offer(196.0, 0, 90.0, 70.01);
        assert_eq!(desk.due(), None);

        desk.offer(196.0, 0, 90.0, 69.0);
        desk.settle();
        assert_eq!(desk.held(), [PUTS[1]]);
    }
}

#[test]
fn a_purchase_that_breaks_a_limit_only_after_the_sale_is_not_sent() {
    let mut account = Account::new(&[]);
    half_roll(&mut account);
    account.quote(PUTS[1], 72.0);

    let refusals = account.refusals(Action::Roll { contract: contract(PUTS[1]) });

    assert_eq!(refusals.iter().map(|it| it.code()).collect::<Vec<_>>(), ["risk_per_trade"]);
}

#[test]
fn no_entry_takes_the_room_or_the_contract_that_a_roll_has_just_left() {
    let mut desk = Desk::new(&[]);
    half_roll(&mut desk.account);
    desk.account.quote(PUTS[0], 10.0);
    assert_eq!(desk.account.codes(put(220.0, 170.0)), ["rolling"]);

    desk.settle();

    assert_eq!(desk.held(), [PUTS[1]]);
    assert!(matches!(desk.account.admit(Action::Place(put(220.0, 170.0))), Verdict::Admitted(_)));
}

#[test]
fn a_credit_that_the_fees_would_eat_is_no_credit() {
    let mut desk = Desk::new(&[]);
    desk.offer(196.0, 0, 70.0, 69.99);
    let markets = desk.account.facts.markets.iter_mut();
    markets.for_each(|market| market.instrument.fee_per_side = dollars(0.65));

    assert_eq!(desk.due(), None);
}

#[test]
fn exits_on_the_wrong_side_of_the_underlying_are_refused() {
    let mut account = Account::new(&[]);
    account.quote(PUTS[0], 10.0);

    assert_eq!(account.codes(put(190.0, 170.0)), ["stop_misplaced"]);
    assert_eq!(account.codes(put(220.0, 210.0)), ["target_misplaced"]);
    account.facts.markets.retain(|market| market.contract != contract("AAPL"));
    assert_eq!(account.codes(put(220.0, 170.0)), ["no_quote"]);
}

#[test]
fn an_approved_limit_for_an_option_outlasts_a_small_move_of_its_underlying() {
    let mut account = Account::new(&["approval = 'each'", "limits.price_band = '5%'"]);
    account.quote(PUTS[0], 2.0);
    let proposal = Proposal { kind: OrderKind::Limit(price(2.0)), ..put(220.0, 170.0) };
    let Verdict::NeedsApproval(ticket) = account.admit(Action::Place(proposal)) else { panic!() };
    let redeem = Action::Redeem { ticket: ticket.id };
    let approved = Change::Approved { ticket: ticket.id };
    [Change::Ticketed(ticket), approved].into_iter().for_each(|change| account.record(change));

    account.quote(PUTS[0], 1.7);
    assert!(matches!(account.admit(redeem), Verdict::Admitted(_)));

    account.quote(PUTS[0], 1.5);
    assert_eq!(account.refusals(redeem)[0].code(), "price_moved");
}
