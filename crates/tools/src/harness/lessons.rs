//! What has worked and what has not. The figures come from fills, never from what an agent wrote.

use std::collections::BTreeMap;

use checkrein_trading::{AccountRef, Tally};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    Context, Failure, Server,
    journal::{Journal, Kind},
    show,
    table::{Call, Reply},
};

const FEWEST_TRADES: u32 = 3;
/// A mean R nearer to zero than this says nothing either way.
const NEUTRAL_R: f64 = 0.1;
const REVIEWS_READ: usize = 30;
const LESSONS_READ: usize = 20;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Lessons {
    /// 10 by default
    #[schemars(range(min = 1, max = 1000))]
    top: Option<usize>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Lesson {
    account: String,
    verdict: &'static str,
    mean_r: f64,
    confidence: f64,
    #[serde(flatten)]
    tally: Tally,
}

impl Lesson {
    fn of(account: &str, tally: &Tally) -> Option<Self> {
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

    fn line(&self) -> String {
        let Self { account, verdict, mean_r, confidence, tally: Tally { trades, wins, net, .. } } =
            self;
        let setup = self.tally.setup.map_or("no setup".into(), |setup| setup.to_string());
        let regime = show::optional(" in ", self.tally.regime.as_ref());
        format!(
            "{verdict} {setup}{regime} ({account}): {trades} trades, {wins} won, mean {mean_r:+.2}R, net {net:+}, confidence {confidence}"
        )
    }
}

impl Call for Lessons {
    const NAME: &str = "lessons";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Results by setup and regime, computed from fills, with the journal's recent mistakes and lessons.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let (top, mut lessons) = (self.top.unwrap_or(10), Vec::new());
        for name in context.harness()?.account_names()? {
            let turn = context.harness()?.turn(AccountRef::Name(&name))?;
            lessons.extend(
                turn.books().lessons.tallies.iter().filter_map(|tally| Lesson::of(&name, tally)),
            );
        }
        lessons.sort_by(|a, b| {
            (b.confidence * b.mean_r.abs()).total_cmp(&(a.confidence * a.mean_r.abs()))
        });
        lessons.truncate(top);
        let notes = Journal::of(&context.home()?).recent()?;
        let latest =
            |kind, count| notes.iter().rev().filter(move |note| note.kind == kind).take(count);
        let mut mistakes = BTreeMap::<&str, u32>::new();
        for mistake in latest(Kind::Review, REVIEWS_READ)
            .flat_map(|review| &review.tags)
            .filter_map(|tag| tag.strip_prefix("mistake:"))
        {
            *mistakes.entry(mistake).or_default() += 1;
        }
        let written: Vec<_> = latest(Kind::Lesson, LESSONS_READ.min(top)).collect();
        let text = format!(
            "{}\nMistakes in recent reviews: {}.\n{}",
            show::lines(lessons.iter().map(Lesson::line), "No setup has three closed trades yet."),
            show::listed(
                mistakes
                    .iter()
                    .map(|(mistake, times)| format!("{} ({times})", show::inert(mistake))),
                "none"
            ),
            show::lines(&written, ""),
        );
        Ok(Reply::new(text, json!({"setups": lessons, "mistakes": mistakes, "written": written})))
    }
}
