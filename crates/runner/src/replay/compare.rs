//! Sets two replays side by side: what differed between them, where they decided otherwise, and
//! whether the difference in their results is more than chance.

use std::collections::BTreeMap;

use checkrein_market::{Date, Money, Time, display_as_stored};
use checkrein_tools::{Failure, fail, show};
use serde::{Deserialize, Serialize};

use super::{Decision, Figures, Outcome};

/// With fewer trading days than this, resampling them says nothing.
const FEWEST_DAYS: usize = 10;
const DISAGREEMENTS_KEPT: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Factor {
    Model,
    Prompt,
    /// The tools, the strategies, the trigger and the blinding.
    Observation,
    /// The gate's rules and the run's bounds.
    Admission,
    /// Fills and accounting.
    Transition,
    /// The bars or the period.
    Market,
}

display_as_stored!(Factor);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Contender {
    pub name: String,
    pub figures: Figures,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Disagreement {
    pub at: Time,
    pub a: Decision,
    pub b: Decision,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    pub a: Contender,
    pub b: Contender,
    pub differ: Vec<Factor>,
    /// Whether exactly one thing differs.
    pub attributable: bool,
    /// The bars on which both had a cycle, and those of them on which both asked for the same.
    pub paired: usize,
    pub agreed: usize,
    /// The bars on which only one had a cycle.
    pub unpaired: usize,
    /// The first of them.
    pub disagreements: Vec<Disagreement>,
    /// The bars on which B stood aside and A opened a trade, and what those made for A.
    pub passed_by_b: (usize, Money),
    /// Each shared day's results, A's and then B's, after fees and cost.
    pub days: BTreeMap<Date, [Money; 2]>,
    /// B less A, over those days.
    pub difference: Money,
    /// A 95% interval for the mean difference of a day, from resampling whole days.
    pub interval_per_day: Option<[f64; 2]>,
}

impl Comparison {
    pub fn of(
        (a_name, a): (&str, &Outcome),
        (b_name, b): (&str, &Outcome),
    ) -> Result<Self, Failure> {
        let shared = |(&day, &ours): (&Date, &Money)| Some((day, [ours, *b.days.get(&day)?]));
        let days: BTreeMap<_, _> = a.days.iter().filter_map(shared).collect();
        if days.is_empty() && (a.start, a.end) != (b.start, b.end) {
            fail!("{a_name} and {b_name} have no trading day in common, so nothing can be paired");
        }
        let pair = |(&at, ours): (&Time, &Decision)| {
            Some(Disagreement { at, a: ours.clone(), b: b.decisions.get(&at)?.clone() })
        };
        let mut pairs: Vec<_> = a.decisions.iter().filter_map(pair).collect();
        let paired = pairs.len();
        pairs.retain(|pair| pair.a.action != pair.b.action);
        let passed = pairs
            .iter()
            .filter(|pair| pair.b.action == Decision::ASIDE)
            .filter_map(|pair| pair.a.net);
        let gains: Vec<_> = days.values().map(|&[a, b]| ((b - a).to_f64(), 1.0)).collect();
        let differ = factors(a, b);
        Ok(Self {
            a: Contender { name: a_name.into(), figures: a.figures.clone() },
            b: Contender { name: b_name.into(), figures: b.figures.clone() },
            attributable: differ.len() == 1,
            differ,
            paired,
            agreed: paired - pairs.len(),
            unpaired: a.decisions.len() + b.decisions.len() - 2 * paired,
            passed_by_b: (passed.clone().count(), passed.sum()),
            disagreements: pairs.into_iter().take(DISAGREEMENTS_KEPT).collect(),
            difference: days.values().map(|&[a, b]| b - a).sum(),
            interval_per_day: checkrein_lab::interval_by_day(&gains)
                .filter(|_| days.len() >= FEWEST_DAYS),
            days,
        })
    }

    /// What the difference in results may be put down to.
    pub fn attribution(&self) -> String {
        match self.differ.as_slice() {
            [] => "Nothing differs between them, so any difference in results is the model's own randomness.".into(),
            [only] => format!("Only the {only} differs."),
            several => format!(
                "They differ in {}, so the result cannot be attributed to any one of these.",
                show::listed(several, "")
            ),
        }
    }

    /// Whether either did better.
    pub fn verdict(&self) -> String {
        let (a, b, days) =
            (&self.a.name, &self.b.name, show::count(self.days.len(), "trading day"));
        let total =
            format!("After fees and cost, {b} made {:+} against {a} over {days}.", self.difference);
        let Some([low, high]) = self.interval_per_day else {
            return format!("{total} That is too few days for an interval, so it shows nothing.");
        };
        let meaning = match (low > 0.0, high < 0.0) {
            (true, _) => format!("so {b} did better on these bars"),
            (_, true) => format!("so {b} did worse on these bars"),
            _ => "which includes zero, so no difference is shown".into(),
        };
        let [low, high] = [low, high].map(|end| Money::from_f64(end).unwrap_or_default());
        format!("{total} The 95% interval for a day is {low:+} to {high:+}, {meaning}.")
    }

    /// How alike their decisions were.
    pub fn pairing(&self) -> String {
        let Self { paired, agreed, unpaired, passed_by_b: (passed, net), .. } = *self;
        let mut text =
            format!("Both decided on {}, and agreed on {agreed}.", show::count(paired, "bar"));
        if unpaired > 0 {
            text += &format!(" On {unpaired} more, only one had a cycle.");
        }
        if passed > 0 {
            let (trades, a, b) = (show::count(passed, "trade"), &self.a.name, &self.b.name);
            text += &format!(" Where {b} stood aside, {a} took {trades} that made {net:+}.");
        }
        text
    }
}

/// A host wraps a model in words and tools of its own. An endpoint's address changes nothing.
fn host(outcome: &Outcome) -> Option<&str> {
    outcome.setup.agent.split(' ').next().filter(|name| !name.contains("://"))
}

fn factors(a: &Outcome, b: &Outcome) -> Vec<Factor> {
    let (ours, theirs) = (&a.identity, &b.identity);
    let seen = |one: &Outcome| {
        (one.identity.observation, one.strategies, one.setup.trigger, one.setup.blind.is_some())
    };
    // The rule follower has no prompt, which is part of its being another model.
    let prompts = ours.agent.prompt.zip(theirs.agent.prompt);
    let differences = [
        (Factor::Model, (&ours.agent.model, host(a)) != (&theirs.agent.model, host(b))),
        (Factor::Prompt, prompts.is_some_and(|(ours, theirs)| ours != theirs)),
        (Factor::Observation, seen(a) != seen(b)),
        (Factor::Admission, (ours.admission, a.setup.bounds) != (theirs.admission, b.setup.bounds)),
        (Factor::Transition, ours.transition != theirs.transition),
        (Factor::Market, (&a.setup.bars, a.start) != (&b.setup.bars, b.start)),
    ];
    differences.into_iter().filter_map(|(factor, differs)| differs.then_some(factor)).collect()
}
