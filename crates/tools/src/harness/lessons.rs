//! The `lessons` tool.

use checkrein_trading::AccountRef;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::{
    Context, Failure, Server,
    journal::{Journal, Kind},
    lesson::{Lesson, latest, mistakes},
    show,
    table::{Call, Reply},
};

const LESSONS_READ: usize = 20;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Lessons {
    /// 10 by default
    #[schemars(range(min = 1, max = 1000))]
    top: Option<usize>,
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
        lessons.sort_by(Lesson::strongest_first);
        lessons.truncate(top);
        let notes = Journal::of(&context.home()?).recent()?;
        let mistakes = mistakes(&notes);
        let written: Vec<_> = latest(&notes, Kind::Lesson, LESSONS_READ.min(top)).collect();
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
