//! How a forward test stands, from its account's ledger.

use std::fmt;

use checkrein_kernel::Trade;
use checkrein_market::{Calendar, Money, Time, display_as_stored};
use checkrein_tools::{Context, Failure, History, Performance, Strategies, show};
use serde::{Deserialize, Serialize};

use super::{Benchmark, ForwardTest, ForwardTests};

/// A mean this many standard errors away is not put down to luck.
const STANDARD_ERRORS: f64 = 2.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It lacks days or trades, however well it is doing.
    Running,
    /// Stopped before it had enough of both.
    Abandoned,
    /// The strategy's text is no longer the one under test.
    Changed,
    /// It made no money.
    Failed,
    /// It made money, but less than luck can explain against its backtest.
    Lagging,
    /// It made money, but no more than luck can explain, and no backtest with a gain supports it.
    Inconclusive,
    Passed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    #[serde(flatten)]
    pub test: ForwardTest,
    pub verdict: Verdict,
    /// Calendar days since its start.
    pub days: u32,
    pub open: usize,
    pub closed: u32,
    pub net: Money,
    pub win_rate: Option<f64>,
    pub profit_factor: Option<f64>,
    pub mean_r: Option<f64>,
    pub mean_days_held: Option<f64>,
}

/// The mean and the sample deviation of two or more results.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sample {
    pub mean: f64,
    pub deviation: f64,
    count: f64,
}

impl Sample {
    pub(super) fn of(results: Vec<f64>) -> Option<Self> {
        let count = results.len() as f64;
        let mean = results.iter().sum::<f64>() / count;
        let squares = results.iter().map(|result| (result - mean).powi(2)).sum::<f64>();
        (results.len() > 1).then(|| Self {
            mean,
            deviation: (squares / (count - 1.0)).sqrt(),
            count,
        })
    }

    /// How far a mean of this many results can stray by luck, if one strays by `deviation`.
    fn luck(self, deviation: f64) -> f64 {
        STANDARD_ERRORS * deviation / self.count.sqrt()
    }
}

impl Verdict {
    /// For a test that has its days and its trades.
    fn of(dollars: Option<Sample>, r: Option<Sample>, benchmark: &Benchmark) -> Self {
        let Some(dollars) = dollars.filter(|dollars| dollars.mean > 0.0) else {
            return Self::Failed;
        };
        match (benchmark, r) {
            (&Benchmark::Backtest { mean_r, deviation_r, .. }, Some(r)) if mean_r > 0.0 => {
                if r.mean < mean_r - r.luck(deviation_r) { Self::Lagging } else { Self::Passed }
            }
            _ if dollars.mean > dollars.luck(dollars.deviation) => Self::Passed,
            _ => Self::Inconclusive,
        }
    }
}

impl ForwardTests {
    /// Each test's standing, as far as the ledgers go.
    pub fn standings(&self, context: &mut Context) -> Result<Vec<Standing>, Failure> {
        let (home, now, library) =
            (context.home()?, context.now()?, context.strategies().library()?);
        let mut standings = Vec::new();
        for test in &self.tests {
            let history = History::read(&home, &test.account, test.begun_at..Time::MAX)?;
            let text = library.get(test.strategy.as_str()).and_then(Result::ok);
            let is_same = text.map(Strategies::hash) == Some(test.hash);
            let later = self.tests.iter().filter(|other| other.begun_at > test.begun_at);
            let next = later.filter(|other| other.account == test.account).map(|it| it.begun_at);
            standings.push(test.standing(&history, now, next.min().unwrap_or(Time::MAX), is_same));
        }
        Ok(standings)
    }
}

impl ForwardTest {
    /// Trades opened from `handed_on` belong to the account's next test.
    fn standing(&self, history: &History, now: Time, handed_on: Time, is_same: bool) -> Standing {
        let is_own = |trade: &&Trade| {
            trade.setup == Some(self.strategy)
                && (self.begun_at..handed_on).contains(&trade.opened_at)
                && self.stopped_at.is_none_or(|stopped| trade.opened_at <= stopped)
        };
        let closed: Vec<_> = history.trades.iter().map(|one| &one.trade).filter(is_own).collect();
        let open = history.books.state.positions.iter().map(|position| &position.trade);
        let sum = Performance::of(closed.iter().copied());
        let until = Calendar::UsStocks.trading_day(self.stopped_at.unwrap_or(now));
        let days = u32::try_from(until.duration_since(self.start).as_hours() / 24).unwrap_or(0);
        let sample = |value: fn(&Trade) -> Option<f64>| {
            Sample::of(closed.iter().filter_map(|trade| value(trade)).collect())
        };
        let (dollars, r) = (sample(|trade| Some(trade.net().to_f64())), sample(Trade::r_multiple));
        let held = sample(|trade| Some((trade.exit?.0 - trade.opened_at).in_days()));
        let is_complete = days >= self.required_days && sum.trades >= self.required_trades;
        let verdict = match self.stopped_at {
            None if !is_same => Verdict::Changed,
            _ if is_complete => Verdict::of(dollars, r, &self.benchmark),
            None => Verdict::Running,
            Some(_) => Verdict::Abandoned,
        };
        Standing {
            test: self.clone(),
            verdict,
            days,
            open: open.filter(is_own).count(),
            closed: sum.trades,
            net: sum.net,
            win_rate: sum.win_rate,
            profit_factor: sum.profit_factor,
            mean_r: r.map(|r| r.mean),
            mean_days_held: held.map(|held| held.mean),
        }
    }
}

/// Each that is known, after a comma.
pub(super) fn figures(win_rate: Option<f64>, factor: Option<f64>, mean_r: Option<f64>) -> String {
    let figures = [
        win_rate.map(|rate| format!("{:.0}% won", 100.0 * rate)),
        factor.map(|factor| format!("profit factor {factor:.2}")),
        mean_r.map(|r| format!("{r:+.2}R a trade")),
    ];
    figures.map(|figure| show::optional(", ", figure)).concat()
}

display_as_stored!(Verdict);

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { test, verdict, days, open, closed, net, .. } = self;
        let ForwardTest { strategy, required_days, required_trades, .. } = test;
        let figures = figures(self.win_rate, self.profit_factor, self.mean_r);
        let held = self.mean_days_held.map(|days| format!("held {days:.1} days"));
        write!(
            f,
            "{strategy}: {verdict}. Day {days} of {required_days}, {closed} of {required_trades} \
             trades closed, {open} open. Net {net:+}{figures}{}.",
            show::optional(", ", held),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Twenty trades that alternate between two results, at $100 for one R.
    fn verdict([win, loss]: [f64; 2], backtest_r: Option<f64>) -> Verdict {
        let sample = |scale: f64| Sample::of([win * scale, loss * scale].repeat(10));
        let benchmark = backtest_r.map_or(Benchmark::None { why: String::new() }, |mean_r| {
            let (from, to, win_rate, profit_factor) = Default::default();
            let (trades, deviation_r) = (100, 1.0);
            Benchmark::Backtest { from, to, trades, win_rate, profit_factor, mean_r, deviation_r }
        });
        Verdict::of(sample(100.0), sample(1.0), &benchmark)
    }

    #[test]
    fn a_test_that_made_nothing_fails_whatever_its_backtest() {
        assert_eq!(verdict([1.0, -1.0], Some(0.1)), Verdict::Failed);
        assert_eq!(verdict([0.9, -1.0], None), Verdict::Failed);
    }

    #[test]
    fn a_gain_lags_once_it_is_two_standard_errors_under_the_backtest() {
        // The mean is 0.1R, and two standard errors of twenty trades are 0.447R.
        assert_eq!(verdict([1.2, -1.0], Some(0.54)), Verdict::Passed);
        assert_eq!(verdict([1.2, -1.0], Some(0.55)), Verdict::Lagging);
    }

    #[test]
    fn without_a_backtest_that_gained_only_more_than_luck_passes() {
        assert_eq!(verdict([1.2, -1.0], None), Verdict::Inconclusive);
        assert_eq!(verdict([1.2, -1.0], Some(-0.2)), Verdict::Inconclusive);
        assert_eq!(verdict([3.0, -1.0], None), Verdict::Passed);
    }
}
