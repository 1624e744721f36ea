//! The state files that come from the ledgers, the bars and the last screens.

use std::{collections::BTreeMap, fmt};

use checkrein_kernel::{Mandate, View};
use checkrein_market::{MarketRule, Money, Percent, StrategyName, Time};
use checkrein_signals::{MarketRead, Screen};
use checkrein_store::{Alert, Home, Severity};
use checkrein_tools::{Context, Failure, SavedScreen, Screener, fail, show::Tracker};
use checkrein_trading::AccountRef;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;

use super::{StateFile, read, write};
use crate::{ForwardTests, Standing};

pub const DERIVED: [&str; 7] =
    ["episodes", "forward", "positions", "regime", "signals", "throttle", "tracker"];

/// About a quarter.
const REGIME_DAYS: usize = 63;

/// The market's regime at the last close.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Regime {
    /// `None` while it is unknown or stale, and `why` then says which.
    pub current: Option<MarketRead>,
    pub why: Option<String>,
    pub settings: MarketRule,
    /// Oldest first, up to the current one.
    pub history: Vec<MarketRead>,
}

/// How an account's losses bear on its next entry.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Throttle {
    pub loss_streak: u32,
    pub losses_today: u32,
    /// The share of `risk_per_trade` that is left, while the throttle applies.
    pub throttled_to: Option<Percent>,
    /// The most that the next entry may risk, under every limit.
    pub risk_budget: Money,
}

/// The derived files as they were last written, for whoever shows them.
///
/// Each is read only when asked for, since the screens and the trackers grow large. One that has not
/// been written counts as empty.
#[derive(Debug, Clone, Copy)]
pub struct Desk<'a>(pub &'a Home);

impl Desk<'_> {
    pub fn regime(self) -> Result<Option<Regime>, Failure> {
        self.data("regime")
    }

    pub fn screens(self) -> Result<BTreeMap<StrategyName, Screen>, Failure> {
        self.data("signals")
    }

    /// By account, and with the time of writing.
    pub fn trackers(self) -> Result<Option<StateFile<BTreeMap<String, Tracker>>>, Failure> {
        read(self.0, "tracker")
    }

    /// By account.
    pub fn throttles(self) -> Result<BTreeMap<String, Throttle>, Failure> {
        self.data("throttle")
    }

    pub fn forward(self) -> Result<Vec<Standing>, Failure> {
        self.data("forward")
    }

    fn data<T: DeserializeOwned + Default>(self, name: &str) -> Result<T, Failure> {
        Ok(read(self.0, name)?.map(|file| file.data).unwrap_or_default())
    }
}

impl Regime {
    /// With the last `days` of its history.
    pub fn read(screener: &Screener, days: usize) -> Self {
        let (settings, read) = (screener.market.clone(), screener.regimes(&screener.market, days));
        let (history, why) = read.map_or_else(|why| (Vec::new(), Some(why)), |all| (all, None));
        Self { current: history.last().copied(), why, settings, history }
    }
}

impl fmt::Display for Regime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.current {
            Some(current) => write!(f, "{current} on {}", current.moved.day),
            None => write!(f, "unknown, because {}", self.why.as_deref().unwrap_or_default()),
        }
    }
}

impl Throttle {
    fn of(view: &View, mandate: &Mandate) -> Self {
        Self {
            loss_streak: view.loss_streak,
            losses_today: view.losses_today,
            throttled_to: mandate.discipline.throttled(view.loss_streak),
            risk_budget: view.risk_budget,
        }
    }
}

/// Writes each of [`DERIVED`] afresh. One that fails keeps its old file, and does not stop the rest.
pub fn rebuild(context: &mut Context) -> Result<(), Failure> {
    let (home, now) = (context.home()?, context.now()?);
    let parts = [accounts, regime, screens, tracker, forward];
    let failures: Vec<_> =
        parts.iter().filter_map(|part| part(context, &home, now).err()).collect();
    if !failures.is_empty() {
        fail!("{}", failures.iter().map(|failure| &*failure.0).collect::<Vec<_>>().join("\n"));
    }
    Ok(())
}

fn accounts(context: &mut Context, home: &Home, now: Time) -> Result<(), Failure> {
    let (harness, mut throttles, mut positions) =
        (context.harness()?, BTreeMap::new(), BTreeMap::new());
    for name in harness.account_names()? {
        let turn = harness.turn(AccountRef::Name(&name))?;
        let (view, troubles) = (turn.view(), turn.troubles().collect::<Vec<_>>());
        throttles.insert(name.clone(), Throttle::of(&view, turn.mandate()));
        let View { equity, positions: held, orders, tickets, .. } = view;
        let account = json!({"equity": equity, "positions": held, "orders": orders, "tickets": tickets, "troubles": troubles});
        positions.insert(name, account);
    }
    write(home, "throttle", throttles, now).and(write(home, "positions", positions, now))
}

fn regime(context: &mut Context, home: &Home, now: Time) -> Result<(), Failure> {
    let regime = Regime::read(&Screener::of_home(context)?, REGIME_DAYS);
    let told = read::<Regime>(home, "regime").ok().flatten().and_then(|file| file.data.current);
    let kind = |read: &MarketRead| (read.regime, read.warning, read.selloff);
    if let [.., before, current] = regime.history.as_slice()
        && kind(before) != kind(current)
        && told.is_none_or(|told| told.moved.day < current.moved.day)
    {
        let severity = if current.warning { Severity::Warning } else { Severity::Info };
        let text = format!("the market is now {current}; it was {before}");
        home.alert(&Alert::new(now, severity, "market", "regime_changed", text));
    }
    write(home, "regime", regime, now)
}

fn screens(_: &mut Context, home: &Home, now: Time) -> Result<(), Failure> {
    let (mut episodes, mut signals) = (BTreeMap::new(), BTreeMap::new());
    for SavedScreen { screen, .. } in SavedScreen::all(home) {
        if let Some(episode) = &screen.episode {
            episodes.insert(screen.strategy, json!({"day": screen.day, "signalDay": episode.signal_day, "firstDays": episode.first_days, "episodes": episode.episodes}));
        }
        signals.insert(screen.strategy, screen);
    }
    write(home, "episodes", episodes, now).and(write(home, "signals", signals, now))
}

fn tracker(context: &mut Context, home: &Home, now: Time) -> Result<(), Failure> {
    let mut trackers = BTreeMap::new();
    for name in context.harness()?.account_names()? {
        trackers.insert(name.clone(), Tracker::read(context, &name, Time::MIN)?);
    }
    write(home, "tracker", trackers, now)
}

fn forward(context: &mut Context, home: &Home, now: Time) -> Result<(), Failure> {
    write(home, "forward", ForwardTests::read(home)?.standings(context)?, now)
}
