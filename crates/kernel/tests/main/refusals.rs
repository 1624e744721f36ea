//! For each refusal, a situation that earns it.

use checkrein_kernel::{
    Action, Attempt, Blackout, Bracket, Change, ExitReason, Level, OrderId, OrderKind, Profile,
    Proposal, Refusal, Setup, Signal, Standing, TicketId, Trend, Trip, Verdict,
};
use checkrein_market::{Calendar, Date, Duration, MarketMove, Ratio, Side, Timeframe};

use crate::account::*;

/// The code, the changes to the mandate, and what leads up to the action that is refused.
type Case = (&'static str, &'static [&'static str], fn(&mut Account) -> Action);

const HOUR: Duration = Duration::hours(1);
const SIGNAL: &[&str] = &["discipline.fresh_signal = '10m'"];
const TREND: &[&str] = &["discipline.trend_rule = true"];
const MARKET: &[&str] = &["discipline.market = { allow = ['bull'] }"];
const EACH: &[&str] = &["approval = 'each'"];
const STOP: OrderId = OrderId(2);

fn one() -> Proposal {
    buy(MNQ, 1, 10.0)
}

fn plain(_: &mut Account) -> Action {
    Action::Place(one())
}

/// The usual entry, once `change` has been made.
fn after<T>(account: &mut Account, change: impl FnOnce(&mut Account) -> T) -> Action {
    change(account);
    Action::Place(one())
}

/// `action`, with two contracts held and their stop working.
fn holding(account: &mut Account, action: Action) -> Action {
    account.enter(buy(MNQ, 2, 10.0));
    action
}

fn with_levels(stop: f64, target: f64) -> Action {
    let [stop, target] = [stop, target].map(|at| Some(Level::Price(price(at))));
    Action::Place(Proposal { bracket: Bracket { stop, target }, ..one() })
}

fn close() -> Action {
    Action::Close { contract: contract(MNQ), keep: 0, reason: ExitReason::Agent }
}

/// An entry for a strategy that has just fired and suits the market, but for `change`.
fn strategy(account: &mut Account, change: fn(&mut Setup, &mut Signal)) -> Action {
    let (name, at, timeframe) = ("orb".parse().unwrap(), account.facts.now, Timeframe::MINUTE);
    let fired = Some(Side::Buy);
    let mut signal =
        Signal { timeframe, at, fired, opposed: false, in_session: true, in_regime: true };
    let mut setup = Setup {
        name,
        timeframe,
        disabled: false,
        activated: true,
        covers_symbol: true,
        manual: false,
        reversal: false,
        regime_gate: true,
        max_risk: None,
        exit_rules: None,
        signal: None,
        episode_days: None,
        signal_day: None,
        trend: Some(Trend { at, allows_long: true, allows_short: false }),
    };
    change(&mut setup, &mut signal);
    account.facts.setup = Some(Setup { signal: Some(signal), ..setup });
    Action::Place(Proposal { setup: Some(name), ..one() })
}

/// The day of the last stock close, or with `stale` of the one before.
fn last_close(account: &Account, stale: bool) -> Date {
    let before = |time| Calendar::UsStocks.last_closed(time).unwrap();
    let last = before(account.facts.now);
    if stale { before(last.open).day } else { last.day }
}

/// The usual entry, with SPY having gained `percent` in its last 20 days.
fn in_market(account: &mut Account, percent: i64, stale: bool) -> Action {
    let (symbol, day) = (contract("SPY").symbol, last_close(account, stale));
    let (change, volatility) = (Ratio::new(percent, 0), Ratio::new(10, 0));
    account.facts.market_move = Some(MarketMove { symbol, days: 20, day, change, volatility });
    Action::Place(one())
}

/// An entry on signal day `number` of an episode whose first two allow one.
fn in_episode(account: &mut Account, number: u16, stale: bool) -> Action {
    let (action, day) = (strategy(account, |_, _| ()), last_close(account, stale));
    let setup = account.facts.setup.as_mut().unwrap();
    (setup.episode_days, setup.signal_day) = (Some(2), Some((day, number)));
    action
}

fn attempt(account: &mut Account, change: fn(&mut Attempt), entry: Proposal) -> Action {
    let mut attempt = Attempt::new("topstep-50k", Profile::built_in()["topstep-50k"].clone());
    change(&mut attempt);
    account.record(Change::AttemptBegan(Box::new(attempt)));
    Action::Place(entry)
}

fn ticket(account: &mut Account) -> TicketId {
    let Verdict::NeedsApproval(ticket) = account.admit(Action::Place(one())) else {
        panic!("no ticket")
    };
    let id = ticket.id;
    account.record(Change::Ticketed(ticket));
    id
}

#[rustfmt::skip]
const CASES: &[Case] = &[
    ("halted", &[], |a| after(a, |a| a.facts.halted = true)),
    ("unreadable", &[], |a| after(a, |a| a.facts.broker.positions = None)),
    ("unreadable", &[], |a| after(a, |a| a.facts.broker.foreign_orders = None)),
    ("unreadable", &["limits.risk_per_trade = '1%'"], |a| after(a, |a| a.facts.broker.balance = None)),
    ("no_watcher", &[], |a| after(a, |a| a.facts.watched = false)),
    ("clock_wrong", &[], |a| after(a, |a| a.facts.clock_error = HOUR)),
    ("day_not_begun", &[], |a| after(a, |a| a.state.day.span = None)),
    ("order_unknown", &[], |a| after(a, |a| a.intend(buy(MES, 1, 10.0)))),
    ("position_mismatch", &[], |a| after(a, |a| { a.enter(one()); a.facts.broker.positions = Some(Vec::new()) })),
    ("other_home", &[], |a| after(a, |a| a.facts.broker.foreign_orders = Some(vec![checkrein_kernel::ForeignOrder { contract: contract(MES), side: Side::Buy, kind: OrderKind::Market, remaining: 1, other_home: true }]))),
    ("no_quote", &[], |a| after(a, |a| a.facts.markets.clear())),
    ("stale_quote", &[], |a| after(a, |a| a.facts.now = a.facts.now + Duration::seconds(121))),
    ("market_closed", &[], |a| after(a, |a| a.wait(Duration::hours(7)))),
    ("limit_tripped", &[], |a| after(a, |a| a.record(Change::Tripped(Trip::DailyLoss)))),

    ("symbol_not_allowed", &["instruments = ['MES']"], plain),
    ("restricted_symbol", &["limits.restricted = ['MNQ']"], plain),
    ("restricted_symbol", &["limits.restricted = ['AAPL']"], |_| Action::Place(buy(CALL, 1, 1.0))),
    ("expiring", &[], |a| after(a, |a| a.wait(Duration::hours(70 * 24)))),
    ("short_option", &[], |_| Action::Place(bare(CALL, Side::Sell, 1))),
    ("zero_size", &[], |_| Action::Place(buy(MNQ, 0, 10.0))),
    ("off_tick", &[], |_| Action::Place(buy(MNQ, 1, 10.1))),
    ("price_not_positive", &[], |_| Action::Place(Proposal { kind: OrderKind::Limit(Default::default()), ..bare("AAPL", Side::Buy, 1) })),
    ("stop_required", &[], |_| Action::Place(bare(MNQ, Side::Buy, 1))),
    ("stop_required", &[], |_| Action::Place(bare("AAPL", Side::Sell, 1))),
    ("stop_misplaced", &[], |_| with_levels(20_000.0, 20_010.0)),
    ("stop_misplaced", &[], |a| holding(a, Action::Modify { order: STOP, size: None, price: Some(price(20_001.0)) })),
    ("target_misplaced", &[], |_| with_levels(19_990.0, 20_000.0)),
    ("price_band", &["limits.price_band = '1%'"], |_| Action::Place(Proposal { kind: OrderKind::Limit(price(19_799.75)), ..one() })),
    ("crosses_own_order", &[], |a| after(a, |a| a.send(Proposal { side: Side::Sell, ..one() }))),
    ("owners_position", &[], |a| { a.fill(None, contract(MNQ), 1); close() }),
    ("position_closing", &[], |a| { let stop = a.enter(one()).stop_leg(); a.fill(None, contract(MNQ), -1); assert!(a.state.order(stop).is_some()); plain(a) }),

    ("order_size", &["limits.order_size = { MNQ = 0, future = 5, stock = 5 }"], plain),
    ("position_size", &["limits.position_size = 1"], |a| after(a, |a| a.send(one()))),
    ("too_many_symbols", &["limits.open_symbols = 1"], |a| after(a, |a| a.send(buy(MES, 1, 10.0)))),
    ("risk_per_trade", &["limits.risk_per_trade = '0.04%'"], plain),
    ("daily_loss", &["limits.daily_loss = 100"], |a| after(a, |a| a.make(-80.0))),
    ("unbounded_risk", &[], |a| after(a, |a| a.fill(None, contract(MES), 1))),
    ("order_notional", &["limits.order_notional = 39999"], plain),
    ("total_notional", &["limits.total_notional = 69999"], |a| after(a, |a| a.send(buy(MES, 1, 10.0)))),
    ("rolling_notional", &["limits.rolling_notional = 40199"], |a| after(a, |a| a.make(1.0))),
    ("buying_power", &[], |a| { a.facts.broker.buying_power = Some(dollars(399.0)); a.send(buy("AAPL", 1, 1.0)); Action::Place(buy("AAPL", 1, 1.0)) }),
    ("order_rate", &["limits.orders_per_minute = 1"], |a| after(a, |a| a.make(1.0))),

    ("setup_required", SIGNAL, plain),
    ("unknown_strategy", SIGNAL, |a| strategy(a, |setup, _| setup.disabled = true)),
    ("strategy_not_active", &["broker = 'alpaca'"], |a| strategy(a, |setup, _| setup.activated = false)),
    ("strategy_symbol", SIGNAL, |a| strategy(a, |setup, _| setup.covers_symbol = false)),
    ("strategy_risk", &[], |a| strategy(a, |setup, _| setup.max_risk = Some(dollars(21.0)))),
    ("no_signal", SIGNAL, |a| strategy(a, |_, signal| signal.timeframe = Timeframe::Day)),
    ("stale_signal", SIGNAL, |a| strategy(a, |_, signal| signal.at = signal.at - Duration::seconds(601))),
    ("stale_signal", SIGNAL, |a| strategy(a, |_, signal| signal.at = signal.at + Duration::seconds(61))),
    ("not_fired", SIGNAL, |a| strategy(a, |_, signal| signal.fired = Some(Side::Sell))),
    ("not_fired", SIGNAL, |a| strategy(a, |_, signal| signal.fired = None)),
    ("opposing_signal", SIGNAL, |a| strategy(a, |_, signal| signal.opposed = true)),
    ("no_trend_read", TREND, |a| strategy(a, |setup, _| setup.trend = None)),
    ("against_trend", TREND, |a| strategy(a, |setup, _| setup.trend.as_mut().unwrap().allows_long = false)),
    ("wrong_regime", &["discipline.regime = true"], |a| strategy(a, |_, signal| signal.in_regime = false)),
    ("market_unknown", MARKET, plain),
    ("market_unknown", MARKET, |a| in_market(a, 3, true)),
    ("market_unknown", &["discipline.market = { symbol = 'QQQ' }"], |a| in_market(a, 3, false)),
    ("market_regime", MARKET, |a| in_market(a, 2, false)),
    ("no_episode", &[], |a| strategy(a, |setup, _| setup.episode_days = Some(2))),
    ("no_episode", &[], |a| in_episode(a, 1, true)),
    ("episode_over", &[], |a| in_episode(a, 3, false)),
    ("plan_required", &["discipline.plan_first = '30m'"], |a| after(a, |a| { a.record(Change::Planned { symbol: contract(MNQ).symbol }); a.wait(HOUR) })),
    ("review_required", &["discipline.review_first = true"], |a| after(a, |a| a.make(1.0))),
    ("position_open", &["discipline.one_position = true"], |a| after(a, |a| a.send(buy(MES, 1, 10.0)))),
    ("outside_window", &["discipline.entry_windows = ['10:01-11:00@America/New_York']"], plain),
    ("outside_window", &["discipline.no_entry_windows = ['09:00-09:05@America/Chicago']"], plain),
    ("blackout", &["discipline.news_blackouts = true"], |a| after(a, |a| a.facts.blackouts.push(Blackout { start: a.facts.now, end: a.facts.now + HOUR }))),
    ("past_flat_by", &["discipline.flat_by = '10:00@America/New_York'"], plain),
    ("loss_streak", &["discipline.loss_streak = { losses = 2, pause = '30m' }"], |a| after(a, |a| [-1.0, 0.0, -1.0].map(|loss| a.make(loss)))),
    ("losses_per_day", &["discipline.losses_per_day = 1"], |a| after(a, |a| a.make(-1.0))),
    ("entries_per_day", &["discipline.entries_per_day = 2"], |a| after(a, |a| { a.make(1.0); a.send(one()) })),

    ("no_attempt", &["broker = 'projectx'", "prop = 'topstep-50k'"], plain),
    ("attempt_over", &[], |a| attempt(a, |attempt| attempt.standing = Standing::Passed, one())),
    ("target_reached", &[], |a| attempt(a, |attempt| attempt.balance = dollars(53_000.0), one())),
    ("prop_cushion", &["limits.cushion_share = '1%'"], |a| attempt(a, |_| (), one())),
    ("prop_daily_loss", &[], |a| attempt(a, |_| (), buy(MNQ, 1, 500.0))),
    ("prop_contracts", &[], |a| attempt(a, |_| (), buy(NQ, 6, 1.0))),

    ("too_many_tickets", EACH, |a| after(a, |a| [(); 20].map(|()| ticket(a)))),
    ("no_such_ticket", EACH, |a| { let ticket = ticket(a); a.facts.now = a.facts.now + HOUR; Action::Redeem { ticket } }),
    ("ticket_not_approved", EACH, |a| Action::Redeem { ticket: ticket(a) }),
    ("price_moved", EACH, |a| { let ticket = ticket(a); a.record(Change::Approved { ticket }); a.quote(MNQ, 20_040.25); Action::Redeem { ticket } }),
    ("needs_new_ticket", EACH, |a| {
        a.record(Change::Armed { until: a.facts.now + HOUR });
        let order = a.send(Proposal { kind: OrderKind::Limit(price(19_990.0)), ..one() })[0].id;
        a.record(Change::Disarmed);
        Action::Modify { order, size: Some(2), price: None }
    }),

    ("no_position", &[], |_| close()),
    ("position_unconfirmed", &[], |a| { a.enter(one()); a.facts.broker.positions = Some(Vec::new()); close() }),
    ("rolling", &[], |a| after(a, crate::options::half_roll)),
    ("no_roll", &[], |_| Action::Roll { contract: contract(MNQ) }),
    ("no_underlying", &[], |_| Action::Place(Proposal { bracket: Bracket { stop: Some(Level::Underlying(price(190.0))), target: None }, ..bare("AAPL", Side::Buy, 1) })),
    ("exit_too_large", &[], |a| holding(a, Action::Place(bare(MNQ, Side::Sell, 3)))),
    ("exit_with_bracket", &[], |a| holding(a, Action::Place(Proposal { side: Side::Sell, ..one() }))),
    ("stop_needed", &[], |a| holding(a, Action::Cancel { order: STOP })),
    ("stop_widened", &[], |a| holding(a, Action::Modify { order: STOP, size: None, price: Some(price(19_980.0)) })),
    ("no_such_order", &[], |_| Action::Cancel { order: STOP }),
    ("order_not_changeable", &[], |a| Action::Modify { order: a.send(one())[0].id, size: Some(2), price: None }),
];

#[test]
fn each_situation_earns_its_own_refusal_and_no_other() {
    for (code, changes, lead_up) in CASES {
        let mut account = Account::new(changes);
        let action = lead_up(&mut account);

        let refusals = account.refusals(action);

        assert_eq!(refusals.iter().map(Refusal::code).collect::<Vec<_>>(), [*code]);
        let stored = serde_json::to_string(&refusals).unwrap();
        assert_eq!(serde_json::from_str::<Vec<Refusal>>(&stored).unwrap(), refusals);
    }
}

#[test]
fn every_refusal_that_the_kernel_gives_has_a_situation() {
    let codes = Refusal::KINDS.iter().map(|kind| kind.code);

    let untested: Vec<_> = codes.filter(|code| CASES.iter().all(|case| case.0 != *code)).collect();

    // Only the turn knows request ids.
    assert_eq!(untested, ["request_id_reused"]);
}

#[test]
fn a_fresh_signal_with_a_plan_passes_every_rule_of_discipline() {
    let rules = [
        SIGNAL[0],
        TREND[0],
        "discipline.regime = true",
        "discipline.plan_first = '30m'",
        "discipline.review_first = true",
    ];
    let mut account = Account::new(&rules);
    account.record(Change::Planned { symbol: contract(MNQ).symbol });

    let action = strategy(&mut account, |_, _| ());

    assert!(matches!(account.admit(action), Verdict::Admitted(_)));
}

#[test]
fn an_allowed_regime_and_an_early_signal_day_admit_an_entry() {
    let mut account = Account::new(MARKET);
    in_market(&mut account, 3, false);

    let action = in_episode(&mut account, 2, false);

    assert!(matches!(account.admit(action), Verdict::Admitted(_)));
}
