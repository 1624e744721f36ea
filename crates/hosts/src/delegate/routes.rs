//! `delegate.toml`: the providers, and the order in which each kind of task tries them.

use std::{
    collections::BTreeMap,
    num::NonZeroUsize,
    path::{Path, PathBuf},
};

use checkrein_market::{FirstFormat, Money, from_toml, suggestion};
use checkrein_store::Home;
use serde::{Deserialize, Serialize};

use super::{
    Attempt, Error, Question, Response, changes::Survey, one_line, provider::Provider, untrusted,
};

const LIMIT: usize = 256 << 10;
const WORKER: &str = "You have been handed one task, and nobody can answer a question about it. \
    Your last message is the whole of your answer.";

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Routes {
    #[serde(rename = "format")]
    _format: FirstFormat,
    pub(super) at_once: NonZeroUsize,
    pub(super) tasks_per_day: usize,
    pub(super) spend_per_day: Money,
    providers: BTreeMap<String, Provider>,
    routes: BTreeMap<String, Vec<String>>,
}

impl Default for Routes {
    fn default() -> Self {
        let (_format, providers, routes) = Default::default();
        let at_once = NonZeroUsize::MIN.saturating_add(3);
        Self {
            _format,
            at_once,
            tasks_per_day: 50,
            spend_per_day: Money::new(10, 0),
            providers,
            routes,
        }
    }
}

/// Whom to ask.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Choice {
    Kind(String),
    Provider(String),
}

impl Routes {
    /// The file that a new home is given.
    pub const FIRST: &str = include_str!("first.toml");
    /// The route that outside text passes through.
    pub const SUMMARY: &str = "summary";
    /// The route that ranks the problems of a health check.
    pub const TRIAGE: &str = "triage";

    pub fn path(home: &Home) -> PathBuf {
        home.path().join("delegate.toml")
    }

    /// A home without the file has no routes.
    pub fn load(home: &Home) -> Result<Self, Error> {
        let path = Self::path(home);
        let parsed = Self::parse(&home.disk().read(&path, LIMIT)?.unwrap_or_default());
        parsed.map_err(|why| Error::Refused(format!("{}: {why}", path.display())))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let file: Self = from_toml(bytes)?;
        for (kind, names) in &file.routes {
            let fault = |why: String| Err(format!("the route {kind} {why}"));
            if names.is_empty() {
                return fault("names no provider".into());
            }
            for (index, name) in names.iter().enumerate() {
                match file.providers.get(name) {
                    None => {
                        let meant = suggestion(name, file.providers.keys().map(String::as_str));
                        return fault(format!(
                            "names {name}, and there is no [providers.{name}]{meant}"
                        ));
                    }
                    Some(_) if names.iter().take(index).any(|earlier| earlier == name) => {
                        return fault(format!("names {name} twice"));
                    }
                    Some(Provider::Openai { .. }) => {}
                    Some(_) if kind == Self::SUMMARY => {
                        return fault(format!(
                            "takes only providers of kind openai, which have no tools, and {name} is not one"
                        ));
                    }
                    Some(_) => {}
                }
            }
        }
        Ok(file)
    }

    /// The providers to try, in order.
    pub fn chain(&self, choice: &Choice) -> Result<Vec<&str>, Error> {
        let missing = |what: &str, name: &str, known: Vec<&str>| {
            let there = if known.is_empty() { "none".into() } else { known.join(", ") };
            let meant = suggestion(name, known);
            Error::Refused(format!(
                "there is no {what} {:?}; the owner's delegate.toml has {there}{meant}",
                one_line(name, 60)
            ))
        };
        match choice {
            Choice::Kind(kind) => (self.routes.get(kind))
                .map(|names| names.iter().map(String::as_str).collect())
                .ok_or_else(|| missing("kind", kind, self.kinds().collect())),
            Choice::Provider(name) => (self.providers.get_key_value(name))
                .map(|(name, _)| vec![name.as_str()])
                .ok_or_else(|| {
                    missing("provider", name, self.providers.keys().map(String::as_str).collect())
                }),
        }
    }

    pub fn kinds(&self) -> impl Iterator<Item = &str> {
        self.routes.keys().map(String::as_str)
    }

    /// Asks each of `chain` until one gives an answer that `is_usable`.
    pub fn ask(
        &self,
        chain: &[&str],
        question: &Question<'_>,
        is_usable: impl Fn(&str) -> bool,
    ) -> Response {
        let mut response = Response::default();
        for (name, provider) in chain.iter().filter_map(|&name| self.providers.get_key_value(name))
        {
            let (answer, cited) = provider.ask(question);
            let presumed = provider.presumed_cost(&answer);
            let failure = match answer.failure {
                Some(why) => Some(one_line(&why, 400)),
                None if answer.text.trim().is_empty() => Some("it ended without an answer".into()),
                None => (!is_usable(&answer.text))
                    .then(|| "its answer was not of the form asked for".into()),
            };
            let model = answer.model.map(|model| one_line(&model, 80));
            response.attempts.push(Attempt {
                provider: name.clone(),
                model,
                cost: answer.cost,
                presumed,
                failure,
            });
            if response.answered_by().is_some() {
                let untrusted = provider.reaches_outside();
                let citations =
                    if untrusted { untrusted::citations(&cited, &answer.text) } else { cited };
                return Response { text: answer.text, citations, untrusted, ..response };
            }
        }
        response
    }

    /// Has a task done in `folder`. If its answer was summarised, the full text comes with it.
    pub(super) fn work(
        &self,
        home: &Home,
        choice: &Choice,
        prompt: &str,
        folder: &Path,
    ) -> Result<(Response, Option<String>), Error> {
        let (chain, before) = (self.chain(choice)?, Survey::of(folder)?);
        let mut response = self.ask(
            &chain,
            &Question { home, instructions: WORKER, prompt, folder: Some(folder), patience: None },
            |_| true,
        );
        response.changes = Survey::of(folder)
            .map_or_else(|why| vec![why.to_string()], |after| before.changes_by(&after));
        let Some(chain) =
            self.chain(&Choice::Kind(Self::SUMMARY.into())).ok().filter(|_| response.untrusted)
        else {
            return Ok((response, None));
        };
        let prompt = &format!("The question:\n{prompt}\n\n{}", untrusted::mark(&response.text));
        let summary = self.ask(
            &chain,
            &Question {
                home,
                instructions: untrusted::SUMMARISE,
                prompt,
                folder: None,
                patience: None,
            },
            |_| true,
        );
        let full = summary
            .answered_by()
            .map(|_| std::mem::replace(&mut response.text, summary.text.clone()));
        Ok((Response { summaries: summary.attempts, ..response }, full))
    }
}
