//! One way of reaching a model, as `delegate.toml` describes it.

use std::{fmt, sync::Arc, time::Duration as Wait};

use checkrein_market::{Duration, Money};
use checkrein_net::Address;
use checkrein_store::{Bounds, Child, Ending, Home, Surroundings, Words};
use serde::Deserialize;

use super::{Question, grok::Grok};
use crate::{
    Host,
    launch::{self, Agent, Answer, Endpoint, Prices, Reach, Task, launch},
};

const TIMEOUT: Duration = Duration::minutes(10);
const BUDGET: Money = Money::new(2, 0);
const OUTPUT_BYTES: usize = 1 << 20;

#[derive(Clone, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub(super) enum Provider {
    Claude(Worker),
    Codex(Worker),
    Openai {
        url: Address,
        model: Option<String>,
        key: Option<String>,
        prices: Option<Prices>,
        timeout: Option<Duration>,
    },
    Grok {
        url: Option<Address>,
        model: String,
        key: String,
        timeout: Option<Duration>,
    },
    Command {
        command: Words,
        trusted: Option<bool>,
        timeout: Option<Duration>,
    },
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Worker {
    model: Option<String>,
    prices: Option<Prices>,
    budget: Option<Money>,
    timeout: Option<Duration>,
}

/// Its kind alone, since the rest may be secret.
impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Claude(_) => "claude",
            Self::Codex(_) => "codex",
            Self::Openai { .. } => "openai",
            Self::Grok { .. } => "grok",
            Self::Command { .. } => "command",
        })
    }
}

impl Provider {
    /// Whether its answer to a task may hold what strangers wrote.
    pub(super) fn reaches_outside(&self) -> bool {
        matches!(self, Self::Grok { .. } | Self::Command { trusted: None | Some(false), .. })
    }

    /// A worker reports its use at its end, so one that ran out of time counts as its whole budget.
    pub(super) fn presumed_cost(&self, answer: &Answer) -> Option<Money> {
        let (Self::Claude(worker) | Self::Codex(worker @ Worker { prices: Some(_), .. })) = self
        else {
            return None;
        };
        let was_cut_off = answer.failure.as_ref()?.contains(&Ending::TimedOut.to_string());
        was_cut_off.then(|| worker.budget.unwrap_or(BUDGET))
    }

    /// The answer, and the addresses that it cites.
    pub(super) fn ask(&self, question: &Question<'_>) -> (Answer, Vec<String>) {
        let (Self::Claude(Worker { timeout, .. })
        | Self::Codex(Worker { timeout, .. })
        | Self::Openai { timeout, .. }
        | Self::Grok { timeout, .. }
        | Self::Command { timeout, .. }) = self;
        let time = question.patience.into_iter().fold(timeout.unwrap_or(TIMEOUT), Duration::min);
        let time = Wait::from(time);
        let Question { instructions, prompt, .. } = *question;
        let task = Task { instructions, prompt, time, budget: None, stop: Arc::default() };
        let uncited = |answer| (answer, Vec::new());
        let asked = match self {
            Self::Claude(worker) => Ok(uncited(worker.ask(Host::Claude, question, task))),
            Self::Codex(worker) => Ok(uncited(worker.ask(Host::Codex, question, task))),
            Self::Openai { url, model, key, prices, .. } => {
                let provider =
                    launch::Provider::Endpoint(Endpoint { address: url.clone(), key: key.clone() });
                let agent = Agent { provider, model: model.clone(), prices: *prices };
                Ok(uncited(launch(&agent, &task, Reach::Nothing)))
            }
            Self::Grok { url, model, key, .. } => {
                let grok = Grok { address: url.as_ref(), key: key.trim(), model };
                grok.ask(question, question.folder.is_some(), time)
            }
            Self::Command { command, .. } => run(command, question, time).map(uncited),
        };
        asked.unwrap_or_else(|why| uncited(Answer { failure: Some(why), ..Answer::default() }))
    }
}

impl Worker {
    fn ask(&self, host: Host, question: &Question<'_>, task: Task<'_>) -> Answer {
        let agent = Agent {
            provider: launch::Provider::Host(host),
            model: self.model.clone(),
            prices: self.prices,
        };

        let mut hidden: Vec<_> = Home::all_hidden(question.home.path())
            .filter_map(|home| home.canonicalize().ok())
            .collect();
        hidden.sort();
        hidden.dedup_by(|home, above| home.starts_with(above));
        if let Some(home) = hidden
            .iter()
            .find(|home| question.folder.is_some_and(|folder| folder.starts_with(home)))
        {
            let failure = Some(format!(
                "a worker is kept out of {}, so its folder cannot be there",
                home.display()
            ));
            return Answer { failure, ..Answer::default() };
        }
        let reach = question
            .folder
            .map_or(Reach::Nothing, |folder| Reach::Folder { folder, hidden: &hidden });
        launch(&agent, &Task { budget: Some(self.budget.unwrap_or(BUDGET)), ..task }, reach)
    }
}

/// The prompt is its input and the answer its output. It starts in an empty folder, where an agent
/// host finds no desk's hooks.
fn run(words: &Words, question: &Question<'_>, time: Wait) -> Result<Answer, String> {
    let start = || {
        let empty = tempfile::tempdir()?;
        let variables = [("CHECKREIN_INSTRUCTIONS".into(), question.instructions.into())].into();
        let around = Surroundings {
            home: question.home,
            folder: empty.path(),
            variables,
            joins_outputs: false,
        };
        Child::run(
            &mut words.command(&around)?,
            question.prompt.as_bytes(),
            Bounds::new(time, OUTPUT_BYTES),
        )
    };
    let finished =
        start().map_err(|why| format!("{} could not be started: {why}", words.program))?;
    if !finished.ending.is_success() {
        let complaint = finished.complaint().map(|text| format!(": {text}"));
        return Err(format!("it {}{}", finished.ending, complaint.unwrap_or_default()));
    }
    Ok(Answer { text: String::from_utf8_lossy(&finished.stdout).into_owned(), ..Answer::default() })
}
