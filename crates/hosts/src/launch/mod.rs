//! The one way in which Checkrein starts an agent: a prompt goes in, and an [`Answer`] comes out.
//!
//! 1. The agent starts afresh on the owner's login, with nobody's conversation, no hooks, no web,
//!    and none of the owner's other tool servers. It can touch what its [`Reach`] names, and no more.
//! 2. Time, output and spend are bounded here, whatever the host promises.
//! 3. When [`launch`] returns, the host and its descendants are gone.
//! 4. An exit status of 0 proves nothing. A host has succeeded only if its events say so.

mod claude;
mod codex;
mod endpoint;
mod headless;
mod opencode;
mod relay;
mod stand_in;

use std::{
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use checkrein_market::Money;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::{endpoint::Endpoint, relay::Relay};
use crate::Host;

#[derive(Debug, Clone)]
pub struct Agent {
    pub provider: Provider,
    /// By default the provider's own choice.
    pub model: Option<String>,
    /// For a provider that reports tokens and no cost.
    pub prices: Option<Prices>,
}

#[derive(Debug, Clone)]
pub enum Provider {
    Host(Host),
    /// An OpenAI-compatible service, driven by our own tool loop.
    Endpoint(Endpoint),
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host(host) => host.fmt(f),
            Self::Endpoint(endpoint) => endpoint.address.fmt(f),
        }
    }
}

/// Dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Prices {
    pub input: Money,
    pub output: Money,
}

impl Prices {
    pub fn of(self, tokens: Tokens) -> Money {
        let cost = |price: Money, count: u64| {
            price.share(i64::try_from(count).unwrap_or(i64::MAX), 1_000_000)
        };
        cost(self.input, tokens.input) + cost(self.output, tokens.output)
    }
}

impl FromStr for Prices {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let price = |text: &str| text.trim().parse().ok().filter(|&price| price >= Money::ZERO);
        let both = text.split_once(',').and_then(|(input, output)| price(input).zip(price(output)));
        both.map(|(input, output)| Self { input, output })
            .ok_or("give dollars for a million input and output tokens, such as 1.25,10")
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// Cached ones included.
    pub input: u64,
    pub output: u64,
}

impl std::ops::AddAssign for Tokens {
    fn add_assign(&mut self, more: Self) {
        self.input = self.input.saturating_add(more.input);
        self.output = self.output.saturating_add(more.output);
    }
}

#[derive(Debug, Clone)]
pub struct Task<'a> {
    /// The system prompt. May be empty.
    pub instructions: &'a str,
    pub prompt: &'a str,
    pub time: Duration,
    /// Cost is known only after each response, so one response can overshoot it. Codex reports
    /// only at its end.
    pub budget: Option<Money>,
    /// Setting it ends the task.
    pub stop: Arc<AtomicBool>,
}

/// What an agent can touch.
pub enum Reach<'a> {
    /// No tool at all.
    Nothing,
    /// A sandboxed shell and editor with no network, which write only in `folder`, and read neither
    /// `hidden` nor the usual credentials. Only Claude Code and Codex have a sandbox.
    Folder { folder: &'a Path, hidden: &'a [PathBuf] },
    /// These tools alone. They run in this process, on the caller's thread.
    Tools {
        toolbox: &'a mut dyn Toolbox,
        /// The `checkrein` binary, which a host starts as its [`Relay`].
        program: &'a Path,
        /// Where to keep the relay's pass while the task lasts. No agent may be able to read it.
        pass: &'a Path,
    },
}

impl fmt::Debug for Reach<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nothing => f.write_str("Nothing"),
            Self::Folder { folder, .. } => write!(f, "Folder({})", folder.display()),
            Self::Tools { .. } => f.write_str("Tools"),
        }
    }
}

pub trait Toolbox {
    fn tools(&self) -> Vec<ToolSpec>;

    /// An `Err` ends the task, and says why.
    fn call(&mut self, name: &str, arguments: Value) -> Result<ToolReply, String>;
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub about: String,
    pub schema: Map<String, Value>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolReply {
    pub text: String,
    pub is_error: bool,
}

/// What came of a task. A failed one may still have cost something.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Answer {
    /// The agent's last message.
    pub text: String,
    /// As the provider reports it, or else as it was asked for.
    pub model: Option<String>,
    pub tokens: Tokens,
    /// `None` if the provider did not say and no prices were given.
    pub cost: Option<Money>,
    /// Why it did not finish.
    pub failure: Option<String>,
}

impl Answer {
    /// The cost so far. Given prices win, since opencode reports 0 for a model that it does not know.
    fn spent(&self, agent: &Agent) -> Option<Money> {
        agent.prices.map(|prices| prices.of(self.tokens)).or(self.cost)
    }

    fn check_budget(&self, agent: &Agent, task: &Task<'_>) -> Result<(), String> {
        match self.spent(agent).zip(task.budget) {
            Some((spent, budget)) if spent > budget => {
                Err(format!("spent {spent}, which is over its budget of {budget}"))
            }
            _ => Ok(()),
        }
    }
}

pub fn launch(agent: &Agent, task: &Task<'_>, reach: Reach<'_>) -> Answer {
    let mut answer = Answer { model: agent.model.clone(), ..Answer::default() };
    let needs_text = !matches!(reach, Reach::Tools { .. });
    let mut done = match &agent.provider {
        Provider::Host(host) => headless::run(*host, agent, task, reach, &mut answer),
        Provider::Endpoint(endpoint) => endpoint.run(agent, task, reach, &mut answer),
    };
    if done.is_ok() && needs_text && answer.text.trim().is_empty() {
        done = Err("ended without an answer".into());
    }
    let failure = done.err().map(|why| format!("{} {why}", agent.provider));
    Answer { cost: answer.spent(agent), failure, ..answer }
}

fn text_at<'a>(value: &'a Value, pointer: &str) -> Option<&'a str> {
    value.pointer(pointer)?.as_str()
}

/// The sum of the counts at `pointers`.
fn count_at(value: &Value, pointers: &[&str]) -> u64 {
    let counts = pointers.iter().filter_map(|pointer| value.pointer(pointer)?.as_u64());
    counts.fold(0, u64::saturating_add)
}

fn dollars_at(value: &Value, pointer: &str) -> Option<Money> {
    Money::from_f64(value.pointer(pointer)?.as_f64()?.max(0.0))
}

/// The start of a provider's own words, on one line.
fn brief(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().take(80).collect();
    words.join(" ").chars().take(600).collect()
}
