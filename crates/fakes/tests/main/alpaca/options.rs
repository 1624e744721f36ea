//! Long options at Alpaca, and on paper with its prices.

use std::sync::Arc;

use checkrein_brokers::{Clock, Feed, Tapes, remote::Need};
use checkrein_fakes::{
    Alpaca, Fault,
    suite::{Outside, Rig, Venue, price},
};
use checkrein_kernel::{
    Action, Bracket, ExitReason, ExitRules, Level, OrderKind, Proposal, RollRules, Setup, Trade,
};
use checkrein_market::{
    Duration, Instrument, Money, OptionFilter, OptionQuote, Price, Ratio, Right, Side,
    StrategyName, Timeframe,
};
use checkrein_trading::{Harness, Outcome, Setups, Wiring};

use super::{PLACE, amend, go_to, rejection};

fn filter() -> OptionFilter {
    OptionFilter::around(Ratio::new(7, 1))
}

/// One strategy, which rolls at each half R and gives up after twenty days.
#[derive(Debug)]
struct Rolling {
    /// Whether its rolls come from the text that the owner accepted, as the rest of it does.
    activated: bool,
}

impl Setups for Rolling {
    fn setup(
        &self,
        name: StrategyName,
        instrument: &Instrument,
    ) -> Option<(Setup, Option<String>)> {
        let (timeframe, max_bars) = (Timeframe::Day, Some(20));
        let rules = ExitRules {
            timeframe,
            trail: None,
            breakeven: None,
            max_bars,
            entry_bars: None,
            overnight: true,
        };
        let setup = Setup {
            name,
            timeframe,
            disabled: false,
            activated: true,
            covers_symbol: instrument.symbol.as_str() == "AAPL",
            manual: true,
            reversal: false,
            regime_gate: false,
            max_risk: None,
            exit_rules: Some(rules),
            signal: None,
            trend: None,
            episode_days: None,
            signal_day: None,
        };
        Some((setup, None))
    }

    fn rolls(&self, _: StrategyName) -> Option<RollRules> {
        Some(RollRules {
            at: [5, 10, 15].map(|tenths| Ratio::new(tenths, 1)).into(),
            into: filter(),
            max_risk: None,
            activated: self.activated,
        })
    }
}

fn rig() -> Rig<Alpaca> {
    let mut rig = super::rig();
    amend(
        &mut rig,
        &[("instruments =", "options_on = ['AAPL']\ninstruments ="), ("= 500\n", "= 4000\n")],
    );
    use_strategy(&mut rig, Rolling { activated: true });
    rig
}

fn use_strategy(rig: &mut Rig<Alpaca>, strategy: Rolling) {
    rig.agent = Harness::new(Wiring { setups: Arc::new(strategy), ..rig.agent.wiring().clone() });
}

fn chain(rig: &Rig<Alpaca>, right: Right) -> Vec<OptionQuote> {
    let query = filter().query(rig.contract().symbol, right, rig.clock.now().utc_date());
    Tapes::with_clock(rig.home.clone(), rig.clock.clone()).chain(&query, Need::patient()).unwrap()
}

/// Two puts, with the stock's stop at 220 and its target at 160.
fn puts(rig: &Rig<Alpaca>) -> Action {
    let put = filter().select(&chain(rig, Right::Put), rig.clock.now().utc_date(), |_| 2).unwrap();
    let [stop, target] = [220, 160].map(|at| Some(Level::Underlying(price(at))));
    let plain =
        Proposal::new(put.symbol.into(), Side::Buy, 2, OrderKind::Limit(put.ask + price(1)));
    Action::Place(Proposal {
        bracket: Bracket { stop, target },
        setup: "rolling".parse().ok(),
        ..plain
    })
}

/// A roll needs a fresh heartbeat, so it waits for a pass that follows no jump of the clock.
fn move_to(rig: &mut Rig<Alpaca>, stock: i64) {
    rig.trade_at(stock);
    rig.watch();
    rig.settle();
}

fn last_trade(rig: &mut Rig<Alpaca>) -> (Trade, ExitReason) {
    let trade = rig.turn().books().lessons.latest.clone().unwrap().trade;
    (trade, trade.exit.unwrap().1)
}

#[test]
fn a_chain_is_read_across_its_pages_and_a_thin_contract_gives_way_to_its_neighbour() {
    let rig = rig();
    let today = rig.clock.now().utc_date();
    let best =
        || filter().select(&chain(&rig, Right::Call), today, |_| 2).unwrap().symbol.to_string();
    let query =
        OptionFilter { days: (0, 200), ..filter() }.query(rig.contract().symbol, Right::Put, today);
    let all = Tapes::with_clock(rig.home.clone(), rig.clock.clone()).chain(&query, Need::patient());
    assert_eq!((all.unwrap().len(), best().as_str()), (12 * 41, "AAPL270219C00190000"));

    rig.venue.set_open_interest(&best(), 9);

    assert_eq!(best(), "AAPL270219C00195000");
}

#[test]
fn each_roll_with_real_money_waits_for_its_own_approval_and_the_result_is_the_brokers_cash() {
    let mut rig = rig();
    rig.turn().disarm().unwrap();
    let Outcome::Ticket { ticket, .. } = rig.act(puts(&rig)) else { panic!("it made no ticket") };
    assert!(rig.turn().approve(ticket).unwrap().unwrap().is_accepted());
    let mut held = vec![rig.venue.positions()];

    for (day, stock) in [("06", 189), ("07", 188), ("08", 179)] {
        rig.restart();
        go_to(&mut rig, &format!("2027-01-{day}T15:00:00Z"));
        rig.venue.trade_at(price(stock));
        rig.clock.advance(Duration::seconds(6));
        rig.watch();
        assert_eq!(held.last(), Some(&rig.venue.positions()));
        for ticket in rig.state().tickets {
            assert!(rig.turn().approve(ticket.id).unwrap().unwrap().is_accepted());
        }
        rig.settle();
        held.push(rig.venue.positions());
    }

    let names: Vec<_> = held.iter().map(|held| format!("{} {}", held[0].1, held[0].0)).collect();
    assert_eq!(
        names,
        ["215", "200", "200", "190"].map(|strike| format!("2 AAPL270219P00{strike}000"))
    );
    let option = rig.state().options.remove(0);
    assert!(option.rolls.len() == 2 && option.rolls.iter().all(|roll| roll.credit() > Money::ZERO));
    assert!(option.delta < Some(Ratio::new(-6, 1)));

    rig.trade_at(159);

    rig.assert_flat();
    let (trade, reason) = last_trade(&mut rig);
    assert_eq!((trade.net(), reason, trade.size), (rig.venue.gain(), ExitReason::Target, 2));
    let trades = rig.turn().books().lessons.tallies[0].trades;
    assert_eq!((trades, rig.placements()), (1, 6));
    assert_eq!(rig.alerts(), ["roll_ticket"; 2]);
}

#[test]
fn rolls_that_were_swapped_into_an_activated_strategy_are_left_out() {
    let mut rig = rig();
    use_strategy(&mut rig, Rolling { activated: false });
    rig.accepted(puts(&rig));

    move_to(&mut rig, 189);

    assert_eq!((rig.placements(), rig.state().options.remove(0).rules), (1, None));
}

#[test]
fn a_roll_whose_replies_are_lost_sells_once_and_buys_once() {
    let mut rig = rig();
    rig.accepted(puts(&rig));
    rig.settle();
    rig.fail(PLACE, Fault::ReplyLost, 2);

    move_to(&mut rig, 189);

    assert_eq!(rig.venue.positions(), [("AAPL270219P00200000".into(), 2)]);
    assert_eq!((rig.placements(), rig.state().options[0].rolls.len()), (3, 1));
}

#[test]
fn flattening_in_the_middle_of_a_roll_buys_nothing_back() {
    let mut rig = rig();
    rig.accepted(puts(&rig));
    rig.settle();
    rig.venue.limit_fills(2);
    rig.venue.set_price("AAPL", price(189));
    rig.clock.advance(Duration::seconds(6));
    rig.watch();
    assert_eq!((rig.venue.positions(), rig.venue.working()), (Vec::new(), 1));

    rig.turn().flatten(false);
    move_to(&mut rig, 189);

    rig.assert_flat();
    assert_eq!((last_trade(&mut rig).1, rig.venue.positions()), (ExitReason::Roll, Vec::new()));
}

#[test]
fn the_stop_and_the_time_stop_go_by_the_underlying() {
    for (time, stock, reason) in [
        ("2027-01-06T15:00:00Z", 221, ExitReason::Stop),
        ("2027-02-03T15:00:00Z", 201, ExitReason::MaxBars),
    ] {
        let mut rig = rig();
        rig.accepted(puts(&rig));
        rig.settle();
        go_to(&mut rig, if reason == ExitReason::Stop { time } else { "2027-02-02T15:00:00Z" });
        assert_eq!(rig.venue.positions().len(), 1);

        go_to(&mut rig, time);
        move_to(&mut rig, stock);

        rig.assert_flat();
        assert_eq!(last_trade(&mut rig).1, reason);
    }
}

#[test]
fn a_call_in_the_money_is_closed_the_session_before_it_would_become_shares() {
    let mut rig = rig();
    let call = "AAPL270115C00190000".parse().unwrap();
    rig.accepted(Action::Place(Proposal::new(call, Side::Buy, 1, OrderKind::Market)));
    go_to(&mut rig, "2027-01-14T20:00:00Z");
    assert_eq!(rig.venue.positions().len(), 1);

    go_to(&mut rig, "2027-01-14T20:31:00Z");
    go_to(&mut rig, "2027-01-19T15:00:00Z");

    rig.assert_flat();
    assert_eq!(last_trade(&mut rig).1, ExitReason::Expiry);
}

#[test]
fn shares_from_an_exercise_that_nobody_was_awake_for_are_alerted_on() {
    let mut rig = rig();
    let call = "AAPL270115C00190000".parse().unwrap();
    rig.accepted(Action::Place(Proposal::new(call, Side::Buy, 1, OrderKind::Market)));

    go_to(&mut rig, "2027-01-19T15:00:00Z");

    assert_eq!((rig.venue.positions(), rig.placements()), (vec![("AAPL".into(), 100)], 1));
    rig.assert_alerted("position_mismatch");
}

#[test]
fn a_stop_on_the_premium_is_turned_down_before_any_call() {
    let mut rig = rig();
    let bracket = Bracket { stop: Some(Level::Distance(price(1))), target: None };
    let plain =
        Proposal::new("AAPL270219C00190000".parse().unwrap(), Side::Buy, 1, OrderKind::Market);

    let why = rejection(rig.act(Action::Place(Proposal { bracket, ..plain })));

    assert!(why.contains("prices of the underlying") && rig.placements() == 0, "{why}");
}

#[test]
fn a_paper_account_buys_at_the_ask_rolls_and_sells_at_the_bid() {
    let mut rig = rig();
    amend(&mut rig, &[("broker = 'alpaca'", "broker = 'paper'")]);
    let Action::Place(entry) = puts(&rig) else { panic!() };
    let quoted = chain(&rig, Right::Put).into_iter().find(|it| it.symbol == entry.contract.symbol);

    rig.accepted(Action::Place(entry));
    rig.settle();
    move_to(&mut rig, 189);
    assert_eq!(rig.state().options[0].rolls.len(), 1);
    rig.trade_at(221);

    let (trade, reason) = last_trade(&mut rig);
    assert!((trade.entry_price() - quoted.unwrap().ask).abs() <= Price::new(1, 2));
    assert_eq!(
        (reason, rig.placements(), rig.state().realised),
        (ExitReason::Stop, 0, trade.net())
    );
}
