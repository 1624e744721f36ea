//! Each check of a decision, with its figures.
//!
//! The gate gives figures only when it refuses. So it is asked again under limits that nothing can
//! meet, and the figures of those refusals are set beside the true limits. No rule is repeated here.

use checkrein_kernel::{Mandate, Refusal, RiskLimit, SizeLimit, State, Verdict, View, admit};
use checkrein_market::{Duration, Money, Percent};
use checkrein_trading::{Decision, Ruling};
use serde::Serialize;
use serde_json::{Value, json};

/// The codes with which each key of the mandate's `discipline` refuses.
const DISCIPLINE: &[(&str, &[&str])] = &[
    (
        "fresh_signal",
        &["setup_required", "no_signal", "stale_signal", "not_fired", "opposing_signal"],
    ),
    ("trend_rule", &["setup_required", "no_trend_read", "against_trend"]),
    ("regime", &["setup_required", "no_signal", "wrong_regime"]),
    ("plan_first", &["plan_required"]),
    ("review_first", &["review_required"]),
    ("one_position", &["position_open"]),
    ("entry_windows", &["outside_window"]),
    ("no_entry_windows", &["outside_window"]),
    ("news_blackouts", &["blackout"]),
    ("loss_streak", &["loss_streak"]),
    ("losses_per_day", &["losses_per_day"]),
    ("entries_per_day", &["entries_per_day"]),
    ("market", &["market_unknown", "market_regime"]),
    ("flat_by", &["past_flat_by"]),
];

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Check {
    /// The code with which it refuses, or for a rule of discipline that passed, its key.
    pub name: String,
    pub passed: bool,
    pub figures: String,
}

/// The checks that failed, and then those that passed and have figures or a setting to show.
pub(super) fn of(
    state: &State,
    mandate: &Mandate,
    shown: &View,
    decision: &Decision,
) -> Vec<Check> {
    let refusals = match &decision.verdict {
        Ruling::Refused(refusals) => refusals.as_slice(),
        _ => &[],
    };
    let has_failed = |code: &str| refusals.iter().any(|refusal| refusal.code() == code);
    let check = |name: &str, passed, figures| Check { name: name.into(), passed, figures };
    let mut checks: Vec<_> =
        refusals.iter().map(|refusal| check(refusal.code(), false, refusal.to_string())).collect();
    let measured = measure(state, mandate, decision);
    for refusal in measured.iter().filter(|refusal| !has_failed(refusal.code())) {
        let figures = beside_its_limit(refusal, mandate, shown, decision);
        checks.extend(figures.map(|figures| check(refusal.code(), true, figures)));
    }
    // Only an entry is measured for its size, and only an entry meets the rules of discipline.
    if measured.iter().any(|refusal| matches!(refusal, Refusal::OrderSize { .. })) {
        let settings = json!(mandate.discipline);
        for (key, _) in DISCIPLINE.iter().filter(|(_, codes)| !codes.iter().any(|c| has_failed(c)))
        {
            let figures = settings.get(key).and_then(|setting| discipline(key, setting, shown));
            checks.extend(figures.map(|figures| check(key, true, figures)));
        }
    }
    checks
}

fn measure(state: &State, mandate: &Mandate, decision: &Decision) -> Vec<Refusal> {
    let (mut unmeetable, mut facts) = (mandate.clone(), decision.facts.clone());
    let (limits, below_nothing) = (&mut unmeetable.limits, -Money::new(1, 2));
    (limits.order_size, limits.position_size) = (SizeLimit::All(0), SizeLimit::All(0));
    (limits.open_symbols, limits.quote_age) = (0, Duration::from_millis(-1));
    (limits.risk_per_trade, limits.daily_loss) = (RiskLimit::Dollars(below_nothing), below_nothing);
    let notionals =
        [&mut limits.order_notional, &mut limits.total_notional, &mut limits.rolling_notional];
    for limit in notionals.into_iter().flatten().chain(&mut facts.broker.buying_power) {
        *limit = Money::ZERO;
    }
    limits.price_band = limits.price_band.and(Some(Percent::ZERO));
    limits.orders_per_minute = limits.orders_per_minute.and(Some(0));
    limits.cushion_share = Some(Percent::ZERO);
    unmeetable.superseded.clear();
    match admit(state, &facts, &unmeetable, &decision.action) {
        Verdict::Refused(refusals) => refusals,
        _ => Vec::new(),
    }
}

fn beside_its_limit(
    measured: &Refusal,
    mandate: &Mandate,
    shown: &View,
    Decision { facts, .. }: &Decision,
) -> Option<String> {
    let limits = &mandate.limits;
    let cap = |limit: &SizeLimit| match limit {
        SizeLimit::All(limit) => limit.to_string(),
        table => super::words::inline(&json!(table)),
    };
    Some(match *measured {
        Refusal::OrderSize { size, .. } => {
            format!("{size}; the limit is {}", cap(&limits.order_size))
        }
        Refusal::PositionSize { symbol, size, .. } => {
            format!("{symbol} could reach {size}; the limit is {}", cap(&limits.position_size))
        }
        Refusal::TooManySymbols { symbol, count, .. } => {
            Refusal::TooManySymbols { symbol, count, limit: shown.open_symbols_limit }.to_string()
        }
        Refusal::RiskPerTrade { risk, .. } => {
            let limit = super::words::inline(&json!(limits.risk_per_trade));
            format!(
                "the trade risks {risk}; the limit is {limit}, and all limits left {}",
                shown.risk_budget
            )
        }
        Refusal::DailyLoss { risk, used, .. } => {
            Refusal::DailyLoss { risk, used, limit: shown.daily_loss_limit }.to_string()
        }
        Refusal::OrderNotional { notional, .. } => {
            Refusal::OrderNotional { notional, limit: limits.order_notional? }.to_string()
        }
        Refusal::TotalNotional { notional, .. } => {
            Refusal::TotalNotional { notional, limit: limits.total_notional? }.to_string()
        }
        Refusal::RollingNotional { notional, .. } => {
            Refusal::RollingNotional { notional, limit: limits.rolling_notional? }.to_string()
        }
        Refusal::BuyingPower { notional, .. } => {
            let power = facts.broker.buying_power?;
            format!("the order needs {notional}; the broker allows {power}, less working orders")
        }
        Refusal::StaleQuote { contract, at, .. } => {
            Refusal::StaleQuote { contract, at, limit: limits.quote_age }.to_string()
        }
        Refusal::PriceBand { price, quote, .. } => {
            format!("{price} is within {} of the quote, {quote}", limits.price_band?)
        }
        Refusal::OrderRate { .. } => {
            format!("fewer than {} entries in the last minute", limits.orders_per_minute?)
        }
        Refusal::PropCushion { risk, .. } => {
            format!("the trade risks {risk}; the cushion is {}", shown.prop.as_ref()?.cushion)
        }
        _ => return None,
    })
}

/// `None` for a rule that is not listed.
fn discipline(key: &str, setting: &Value, shown: &View) -> Option<String> {
    let so_far = match key {
        "loss_streak" => format!("{} in a row; ", shown.loss_streak),
        "losses_per_day" => format!("{} so far; ", shown.losses_today),
        "entries_per_day" => format!("{} so far; ", shown.entries_today),
        _ => String::new(),
    };
    match setting {
        Value::Null | Value::Bool(false) => None,
        Value::Array(items) if items.is_empty() => None,
        Value::Bool(true) => Some("the rule is on".into()),
        setting => Some(format!("{so_far}the rule is {}", super::words::inline(setting))),
    }
}
