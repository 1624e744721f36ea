//! What has worked and what has not. The figures come from fills, never from what an agent wrote.

use std::{cmp::Ordering, collections::BTreeMap};

use checkrein_trading::Tally;
use serde::Serialize;

use crate::{
    journal::{Kind, Note},
    show,
};

const FEWEST_TRADES: u32 = 3;
/// A mean R nearer to zero than this says nothing either way.
const NEUTRAL_R: f64 = 0.1;
const REVIEWS_READ: usize = 30;

/// What the trades of one setup in one regime suggest.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Lesson {
    account: String,
    pub verdict: &'static str,
    pub mean_r: f64,
    confidence: f64,
    #[serde(flatten)]
    pub tally: Tally,
}

impl Lesson {
    /// `None` until there are enough trades.
    pub fn of(account: &str, tally: &Tally) -> Option<Self> {
        let mean_r = tally.mean_r().filter(|_| tally.stopped >= FEWEST_TRADES)?;
        let verdict = match mean_r {
            r if r > NEUTRAL_R => "favour",
            r if r < -NEUTRAL_R => "avoid",
            _ => "neutral",
        };
        let confidence = f64::from((25 + 5 * tally.stopped.min(13)).min(90)) / 100.0;
        Some(Self {
            account: account.to_owned(),
            verdict,
            mean_r,
            confidence,
            tally: tally.clone(),
        })
    }

    pub fn strongest_first(&self, other: &Self) -> Ordering {
        let strength = |lesson: &Self| lesson.confidence * lesson.mean_r.abs();
        strength(other).total_cmp(&strength(self))
    }

    pub(crate) fn line(&self) -> String {
        let Self { account, verdict, mean_r, confidence, tally: Tally { trades, wins, net, .. } } =
            self;
        let setup = self.tally.setup.map_or("no setup".into(), |setup| setup.to_string());
        let regime = show::optional(" in ", self.tally.regime.as_ref());
        format!(
            "{verdict} {setup}{regime} ({account}): {trades} trades, {wins} won, mean {mean_r:+.2}R, net {net:+}, confidence {confidence}"
        )
    }
}

pub(crate) fn latest(notes: &[Note], kind: Kind, count: usize) -> impl Iterator<Item = &Note> {
    notes.iter().rev().filter(move |note| note.kind == kind).take(count)
}

/// How often the latest reviews among `notes` name each mistake.
pub fn mistakes(notes: &[Note]) -> BTreeMap<&str, u32> {
    let tags = latest(notes, Kind::Review, REVIEWS_READ).flat_map(|review| &review.tags);
    let mut mistakes = BTreeMap::new();
    for mistake in tags.filter_map(|tag| tag.strip_prefix("mistake:")) {
        *mistakes.entry(mistake).or_default() += 1;
    }
    mistakes
}
