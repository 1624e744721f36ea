//! A finished replay as it is kept in its home, and its figures as rows for text and pages alike.

use std::{fs, path::PathBuf};

use checkrein_market::Money;
use checkrein_store::{Digest, Durability, FileError, Home};
use checkrein_tools::{Failure, show};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Comparison, Figures, Outcome};

const FORMAT: u32 = 1;
const LARGEST_REPORT: usize = 256 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    format: u32,
    pub outcome: Outcome,
    /// With the rule follower as A and the agent as B. `None` if the agent is the follower.
    pub against_rules: Option<Comparison>,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    format: u32,
    comparison: Comparison,
}

impl Report {
    pub(super) fn new(outcome: Outcome, follower: Option<&Outcome>) -> Result<Self, Failure> {
        let compare =
            |follower| Comparison::of(("the rule follower", follower), ("the agent", &outcome));
        Ok(Self { format: FORMAT, against_rules: follower.map(compare).transpose()?, outcome })
    }

    fn path(home: &Home) -> PathBuf {
        home.path().join("replay/report.json")
    }

    /// `None` unless a replay has finished in this home.
    pub fn of(home: &Home) -> Result<Option<Self>, Failure> {
        let path = Self::path(home);
        let bytes = home.disk().read(&path, LARGEST_REPORT)?;
        bytes
            .map(|bytes| serde_json::from_slice(&bytes))
            .transpose()
            .map_err(Failure::about(path.display()))
    }

    pub(super) fn keep(&self, home: &Home) -> Result<(), FileError> {
        home.disk().write_json(&Self::path(home), self, Durability::Synced)
    }

    /// What `--json` prints: the figures at the top, and no list of decisions.
    pub fn summary(&self) -> Value {
        let Outcome { setup, start, end, identity, figures, months, refusals, attempt, .. } =
            &self.outcome;
        let mut summary = json!(figures);
        let rest = json!({
            "net_of_cost": figures.net_of_cost(), "agent": setup.agent, "account": setup.account,
            "start": start, "end": end, "blind": setup.blind, "identity": identity, "months": months,
            "refusals": refusals, "attempt": attempt, "against_rules": self.against_rules,
        });
        if let (Some(summary), Value::Object(rest)) = (summary.as_object_mut(), rest) {
            summary.extend(rest);
        }
        summary
    }

    /// What a reader must know before trusting the figures.
    pub fn cautions(&self) -> Vec<String> {
        let Outcome { setup, figures, exhausted_days, .. } = &self.outcome;
        let odd_days = setup.blind.as_ref().map_or(0, |blind| blind.odd_days);
        let cautions = [
            (self.against_rules.is_some() && setup.blind.is_none())
                .then(|| "A model may remember these prices; --blind shifts the dates and prices.".into()),
            (odd_days > 0).then(|| {
                format!("On {} the shifted calendar's holidays or rolls differ from the real ones.", show::count(odd_days, "day"))
            }),
            (figures.unpriced_cycles > 0).then(|| {
                let cycles = show::count(figures.unpriced_cycles as usize, "cycle");
                format!("The cost of {cycles} is unknown, and is counted as nothing; --prices gives one.")
            }),
            (*exhausted_days > 0).then(|| {
                let days = show::count(*exhausted_days as usize, "day");
                format!("On {days} it reached --max-cycles or --max-spend, and saw no later signal.")
            }),
            (figures.trades < 30).then(|| "Fewer than 30 trades are an anecdote.".into()),
        ];
        cautions.into_iter().flatten().collect()
    }
}

impl Comparison {
    /// Stores it in a replay's home, for the viewer. It replaces an earlier one of the same two.
    pub fn keep(&self, home: &Home) -> Result<(), FileError> {
        let name = Digest::of_json(&[&self.a.name, &self.b.name]);
        let path = home.path().join(format!("replay/comparisons/{}.json", name.short()));
        home.disk().write_json(
            &path,
            &Kept { format: FORMAT, comparison: self.clone() },
            Durability::Synced,
        )
    }

    /// Those that are stored in a home and can be read.
    pub fn all(home: &Home) -> Vec<Self> {
        let files =
            fs::read_dir(home.path().join("replay/comparisons")).into_iter().flatten().flatten();
        let kept = files.filter_map(|file| home.disk().read_json::<Kept>(&file.path()).ok()?);
        let mut all: Vec<_> = kept.map(|kept| kept.comparison).collect();
        all.sort_by(|one, other| (&one.a.name, &one.b.name).cmp(&(&other.a.name, &other.b.name)));
        all
    }
}

impl Figures {
    /// Each figure with its name.
    pub fn rows(&self) -> [(&'static str, String); 10] {
        let share = |part: u64, whole: u64| match whole {
            0 => "-".into(),
            _ => format!("{:.0}%", 100.0 * part as f64 / whole as f64),
        };
        let is_unknown = self.unpriced_cycles > 0 && self.cost == Money::ZERO;
        [
            ("Cycles", self.cycles.to_string()),
            ("Failed", self.failed_cycles.to_string()),
            ("Signals passed", share(self.stood_aside, self.signal_cycles)),
            ("Trades", self.trades.to_string()),
            ("Won", share(self.wins, self.trades)),
            ("Mean R", self.mean_r().map_or("-".into(), |r| format!("{r:+.2}"))),
            ("Net P&L", format!("{:+}", self.net_pnl)),
            ("Tokens", self.tokens.input.saturating_add(self.tokens.output).to_string()),
            ("Model cost", if is_unknown { "unknown".into() } else { self.cost.to_string() }),
            ("Net of cost", format!("{:+}", self.net_of_cost())),
        ]
    }
}
