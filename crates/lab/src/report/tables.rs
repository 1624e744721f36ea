//! A report as tables of plain text, which the terminal and the page each lay out.

use std::collections::BTreeMap;

use checkrein_market::Ratio;
use serde::{Deserialize, Serialize};

use super::{Report, splits::Group};
use crate::{Prop, walk::Fold};

/// Of a sweep's variants.
const MOST_SHOWN: usize = 10;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    /// The first heading is its title. Any others head columns of figures.
    pub headings: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    fn new(headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        let headings = headings.iter().map(|&heading| heading.to_owned()).collect();
        Self { headings, rows: rows.into_iter().collect() }
    }

    fn of_facts<N: ToString>(title: &str, facts: impl IntoIterator<Item = (N, String)>) -> Self {
        Self::new(&[title], facts.into_iter().map(|(name, value)| vec![name.to_string(), value]))
    }

    pub(super) fn has_figures(&self) -> bool {
        self.headings.len() > 1
    }
}

fn figure(value: Option<f64>) -> String {
    value.map_or("-".into(), |value| format!("{value:.2}"))
}

fn excursion(value: Option<f64>) -> String {
    value.map_or("-".into(), |value| format!("{value:.2}R"))
}

fn in_r(value: Option<f64>) -> String {
    value.map_or("-".into(), |value| format!("{value:+.3}R"))
}

fn percent(share: impl Into<Option<f64>>) -> String {
    share.into().map_or("-".into(), |share| format!("{:.1}%", share * 100.0))
}

fn spelled(params: &BTreeMap<String, Ratio>) -> String {
    params.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}

impl Report<'_> {
    pub(super) fn title(&self) -> String {
        let names: Vec<_> = self.strategies.iter().map(|one| one.name.as_str()).collect();
        let traded = self.workings.backtest.tapes.iter().filter(|tape| tape.traded);
        let symbols: Vec<_> = traded.map(|tape| tape.instrument.symbol.as_str()).collect();
        let symbols = if symbols.len() > 4 {
            format!("{} symbols", symbols.len())
        } else {
            symbols.join(", ")
        };
        let best = self.sweep.iter().filter(|_| self.walk_forward.is_none());
        let best = best.filter_map(|sweep| sweep.variants.first());
        let params: String = best.map(|best| format!(" ({})", spelled(&best.params))).collect();
        format!("{}{params} on {symbols}, {} to {}", names.join(", "), self.from, self.to)
    }

    pub(super) fn summary(&self) -> Table {
        let interval = self.mean_r_interval.map_or(String::new(), |[low, high]| {
            format!(" (95%: {} to {})", in_r(Some(low)), in_r(Some(high)))
        });
        let Self { trades, days, net_pnl, fees, .. } = self;
        let (deflated, trials) = (percent(self.verdict.deflated_sharpe), self.verdict.trials);
        let facts = [
            ("Trades", format!("{trades} in {days} trading days")),
            (
                "Net result",
                format!("{net_pnl:+} on {}, after {fees} of fees", self.starting_balance),
            ),
            ("Mean trade", in_r(self.mean_r) + &interval),
            ("Win rate", percent(self.win_rate)),
            ("Profit factor", figure(self.profit_factor)),
            ("Sharpe ratio", figure(self.sharpe)),
            ("Deflated Sharpe", format!("{deflated}, with variants tried: {trials}")),
            ("Largest drawdown", self.max_drawdown.to_string()),
            ("Longest losing streak", self.longest_losing_streak.to_string()),
            ("Mean MAE, MFE", [self.mean_mae_r, self.mean_mfe_r].map(excursion).join(", ")),
            ("Entries", format!("{} admitted, {} refused", self.gate.admitted, self.gate.refused)),
        ];
        Table::of_facts("Result", facts)
    }

    /// All but the summary and the sources. None is empty.
    pub(super) fn details(&self) -> Vec<Table> {
        let mut refusals: Vec<_> = self.gate.refusals.iter().collect();
        refusals.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let refusals =
            refusals.iter().map(|(code, count)| vec![(**code).into(), count.to_string()]);
        let mut tables: Vec<_> = self.prop.iter().map(attempts).collect();
        tables.push(Table::new(&["Refused by the gate", "Entries"], refusals));
        tables.extend(self.walk_forward.as_deref().map(folds));
        tables.extend(self.sweep.iter().map(|sweep| {
            let rows = sweep.variants.iter().take(MOST_SHOWN).map(|one| {
                let (trades, net) = (one.trades.to_string(), format!("{:+}", one.net_pnl));
                vec![spelled(&one.params), trades, net, figure(one.sharpe)]
            });
            let title = format!("Best of {} variants, in hindsight", sweep.variants.len());
            Table::new(&[&title, "Trades", "Net", "Sharpe"], rows)
        }));
        let splits = &self.splits;
        let groups = [
            ("Strategy", &splits.strategy, 1),
            ("Symbol", &splits.symbol, 2),
            ("Side", &splits.side, 2),
            ("Exit", &splits.exit, 1),
            ("Regime", &splits.regime, 1),
            ("Weekday", &splits.weekday, 1),
            ("Hour, New York", &splits.hour, 2),
            ("Year", &splits.year, 2),
            ("Month", &splits.month, 1),
        ];
        let telling = groups.into_iter().filter(|(_, groups, fewest)| groups.len() >= *fewest);
        tables.extend(telling.map(|(title, groups, _)| split(title, groups)));
        tables.retain(|table| !table.rows.is_empty());
        tables
    }

    pub(super) fn sources(&self) -> Table {
        let harness = [("Harness", self.identity.to_string()), ("Mandate", self.mandate.clone())];
        let strategies =
            self.strategies.iter().map(|one| (one.name.as_str(), one.hash.to_string()));
        let data = self.data.iter().map(|data| {
            let super::Data { source, timeframe, bars, hash, .. } = data;
            (data.symbol.as_str(), format!("{hash}, {bars} bars of {timeframe} from {source}"))
        });
        Table::of_facts("Made from", harness.into_iter().chain(strategies).chain(data))
    }
}

fn split(title: &str, groups: &[Group]) -> Table {
    let row = |group: &Group| {
        let (name, trades) = (group.name.clone(), group.trades.to_string());
        let (net, wins) = (format!("{:+}", group.net_pnl), percent(group.win_rate));
        vec![name, trades, net, wins, in_r(group.mean_r), figure(group.profit_factor)]
    };
    Table::new(&[title, "Trades", "Net", "Wins", "Mean", "Factor"], groups.iter().map(row))
}

fn folds(folds: &[Fold]) -> Table {
    let row = |fold: &Fold| {
        let (days, net) = (format!("{} to {}", fold.from, fold.to), format!("{:+}", fold.net_pnl));
        vec![days, spelled(&fold.params), figure(fold.trained_sharpe), net]
    };
    Table::new(&["Walk forward", "Chosen", "Trained Sharpe", "Net"], folds.iter().map(row))
}

fn attempts(prop: &Prop) -> Table {
    let Prop { profile, days, attempts, independent_attempts, .. } = prop;
    let [low, high] = prop.pass_interval.map(percent);
    let median = prop.median_days_to_pass.map_or("-".into(), |days| days.to_string());
    let facts = [
        ("Attempts", format!("{attempts}, of which {independent_attempts} fit end to end")),
        ("Passed", format!("{} (95%: {low} to {high})", percent(prop.pass_rate))),
        ("Failed", percent(prop.fail_rate)),
        ("Timed out", format!("{} after {days} trading days", percent(prop.timeout_rate))),
        ("Median days to pass", median),
    ];
    Table::of_facts(&format!("Evaluation under {profile}"), facts)
}
