//! The flags that say who trades, what, and within which bounds.

use std::{env, path::PathBuf, str::FromStr};

use checkrein_hosts::{
    Host,
    launch::{Agent, Endpoint, Prices, Provider},
};
use checkrein_market::{Duration, Money, Symbol};
use checkrein_runner::{Bounds, Decider, Settings, Trigger};
use checkrein_store::find_program;
use checkrein_tools::{Failure, fail};

use crate::cli::Account;

/// Holds an endpoint's key, which a command line would show to every process.
const KEY_VARIABLE: &str = "CHECKREIN_MODEL_KEY";
const AGENTS: &str =
    "claude, codex, opencode, rules, or an address such as http://127.0.0.1:8080/v1";

#[derive(Debug, clap::Args)]
#[group(id = "who")]
pub(super) struct Args {
    /// claude, codex, opencode, rules, or the address of an OpenAI-compatible endpoint
    #[arg(long)]
    agent: Option<Choice>,
    /// The model to ask for [default: the agent's own]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Dollars for a million input and output tokens, where the agent reports no cost
    #[arg(long, value_name = "IN,OUT")]
    prices: Option<Prices>,
    /// Your own words for the model [default: the desk's .checkrein/run.md]
    #[arg(long, value_name = "FILE")]
    instructions: Option<PathBuf>,
    #[command(flatten)]
    pub(super) account: Account,
    /// Trade only this strategy. It can be repeated, best first [default: the desk's, or else the bundled]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    strategy: Vec<String>,
    /// Trade only this symbol. It can be repeated [default: all of the account's]
    #[arg(long, value_delimiter = ',')]
    symbol: Vec<Symbol>,
    /// Call the model only when a strategy fires or a position is open, or after every bar
    #[arg(long, value_name = "signal|bar", default_value = "signal")]
    trigger: Trigger,
    /// Time for one cycle [default: two bars, from 3m to 30m]
    #[arg(long, value_name = "TIME", value_parser = time)]
    timeout: Option<Duration>,
    /// Tool calls in one cycle
    #[arg(long, value_name = "N", default_value_t = Bounds::USUAL.calls)]
    max_calls: u32,
    /// New or changed orders in one cycle
    #[arg(long, value_name = "N", default_value_t = Bounds::USUAL.orders)]
    max_orders: u32,
    /// A model's cycles in one trading day
    #[arg(long, value_name = "N", default_value_t = Bounds::USUAL.cycles, value_parser = clap::value_parser!(u32).range(1..))]
    max_cycles: u32,
    /// Dollars for a model in one trading day [default: 20]
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    max_spend: Option<Money>,
}

/// `None` is the rule follower.
#[derive(Debug, Clone)]
struct Choice(Option<Provider>);

impl FromStr for Choice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains("://") {
            let address = text.parse().map_err(|error| format!("{error}"))?;
            let key = env::var(KEY_VARIABLE).ok().map(|key| key.trim().to_owned());
            let key = key.filter(|key| !key.is_empty());
            return Ok(Self(Some(Provider::Endpoint(Endpoint { address, key }))));
        }
        match text.parse() {
            Ok(host) => Ok(Self(Some(Provider::Host(host)))),
            Err(_) if text.trim().eq_ignore_ascii_case("rules") => Ok(Self(None)),
            Err(_) => Err(format!("it is {AGENTS}")),
        }
    }
}

fn time(text: &str) -> Result<Duration, String> {
    let time: Duration = text.parse().map_err(|error| format!("{error}"))?;
    let is_sound = Duration::ZERO < time && time <= Duration::hours(24);
    is_sound
        .then_some(time)
        .ok_or_else(|| "give more than nothing and at most 24h, such as 90s".into())
}

pub(super) fn dollars(text: &str) -> Result<Money, String> {
    let amount: Money = text.trim_start_matches('$').parse().map_err(|error| format!("{error}"))?;
    (amount > Money::ZERO).then_some(amount).ok_or_else(|| "it must be more than 0".into())
}

impl Args {
    pub(super) fn settings(self) -> Result<Settings, Failure> {
        let decider = match self.agent {
            None => fail!("say who trades with --agent: {AGENTS}"),
            Some(Choice(None)) if self.model.is_some() || self.instructions.is_some() => {
                fail!(
                    "the rule follower has no model, so it takes neither --model nor --instructions"
                )
            }
            Some(Choice(None)) => Decider::Rules,
            Some(Choice(Some(Provider::Host(host)))) if find_program(host.name()).is_none() => {
                fail!("{host} is not on the PATH; install it and log in, or try --agent rules")
            }
            Some(Choice(Some(provider))) => {
                let is_unpriced = match &provider {
                    Provider::Host(host) => *host == Host::Codex,
                    Provider::Endpoint(endpoint) => !endpoint.address.is_loopback(),
                };
                if is_unpriced && self.prices.is_none() {
                    warn!(
                        "warning: {provider} may report no cost, and then only --max-cycles bounds it; --prices sets one"
                    );
                }
                let agent = Box::new(Agent { provider, model: self.model, prices: self.prices });
                Decider::Model { agent, program: env::current_exe()? }
            }
        };
        let bounds = Bounds {
            time: self.timeout,
            calls: self.max_calls,
            orders: self.max_orders,
            cycles: self.max_cycles,
            spend: self.max_spend.unwrap_or(Bounds::USUAL.spend),
        };
        Ok(Settings {
            decider,
            account: self.account.name,
            symbols: self.symbol,
            strategies: self.strategy,
            trigger: self.trigger,
            bounds,
            instructions: self.instructions,
        })
    }
}
