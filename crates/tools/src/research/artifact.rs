//! Opens a run, and saves what a role concluded in it.

use checkrein_market::Symbol;
use checkrein_research::{
    Name,
    trail::{Confidence, Handoff, Heading, Id, NewArtifact, NewRun, Purpose, Sealed},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Moment, WRITERS, saved, saved_new};
use crate::{
    Context, Failure, Role, Server, Strategies, fail,
    table::{Call, Reply},
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ResearchOpen {
    /// The question, with nothing private in it
    #[schemars(length(max = 200))]
    title: String,
    #[schemars(with = "Option<String>")]
    symbol: Option<Symbol>,
    /// Only one that the owner named
    #[schemars(length(max = 48))]
    strategy: Option<String>,
    /// Only an active one that the owner named
    #[schemars(with = "Option<String>")]
    brain: Option<Name>,
    /// A past date or time. Nothing known later can be cited in the run
    cutoff: Option<Moment>,
    /// Leave out the owner's Investor Context
    #[serde(default)]
    without_context: bool,
}

impl Call for ResearchOpen {
    const NAME: &str = "research_open";
    const SERVER: Server = Server::Research;
    const ABOUT: &str = "Opens a run for one question, and seals its strategy, Brain and Investor Context by hash. Give its id to each specialist.";
    const ROLES: &[Role] = &[Role::HeadManager];
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let seal = |name: &str| {
            let library = context.strategies().library()?;
            let strategy = Strategies::find(&library, name)?;
            let sealed =
                Sealed { name: strategy.name.to_string(), hash: Strategies::hash(strategy) };
            Ok::<_, Failure>((sealed, strategy.text().to_owned()))
        };
        let (strategy, now) = (self.strategy.as_deref().map(seal).transpose()?, context.now()?);
        let run = context.trail()?.open_run(NewRun {
            heading: Heading { symbol: self.symbol, ..Heading::titled(self.title) },
            cutoff: self.cutoff.map(|cutoff| cutoff.by(now)),
            strategy,
            brain: self.brain,
            with_context: !self.without_context,
        })?;
        Ok(saved_new(run, "research_read of this id gives what it sealed."))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ArtifactSave {
    /// Needed unless an input is an artifact
    #[schemars(with = "Option<String>")]
    run: Option<Id>,
    #[schemars(length(max = 200))]
    title: String,
    /// The conclusion, for its card
    #[serde(default)]
    #[schemars(length(max = 500))]
    summary: String,
    /// Markdown. {{calc-ID.metric}} and {{dataset-ID.column[last]}} are filled in. Any other percentage, sum or decimal must match a cited metric or source, or follow ~ as your own estimate
    #[schemars(length(max = 200_000))]
    body: String,
    /// Ids of what it rests on, besides those in the body
    #[serde(default)]
    #[schemars(with = "Vec<String>", length(max = 100))]
    inputs: Vec<Id>,
    #[schemars(with = "String", extend("enum" = ["low", "medium", "high"]))]
    confidence: Confidence,
    /// What is missing, and what would change the conclusion
    #[schemars(length(max = 1000))]
    uncertainty: String,
    /// accepted by default, which means complete. In a review, your verdict
    #[schemars(with = "Option<String>", extend("enum" = ["accepted", "revise", "blocked", "waiting"]))]
    handoff: Option<Handoff>,
    /// By default your role's
    #[serde(rename = "type")]
    #[schemars(with = "Option<String>", extend("enum" = ["analysis", "review", "synthesis"]))]
    purpose: Option<Purpose>,
    #[schemars(with = "Option<String>")]
    symbol: Option<Symbol>,
    /// By default the run's, or now
    cutoff: Option<Moment>,
    /// Your artifact of which this is the next version
    #[schemars(with = "Option<String>")]
    revises: Option<Id>,
}

/// What a role may write, its usual first.
fn purposes(role: Option<Role>) -> &'static [Purpose] {
    match role {
        None => &[Purpose::Analysis, Purpose::Review, Purpose::Synthesis],
        Some(Role::HeadManager) => &[Purpose::Synthesis],
        Some(Role::Reviewer) => &[Purpose::Review],
        Some(Role::RiskManager) => &[Purpose::Analysis, Purpose::Review],
        Some(_) => &[Purpose::Analysis],
    }
}

impl Call for ArtifactSave {
    const NAME: &str = "artifact_save";
    const SERVER: Server = Server::Research;
    const ABOUT: &str = "Saves a signed analysis, review or synthesis. It checks your role, the run, the cutoff and every figure against what you cite.";
    const ROLES: &[Role] = WRITERS;
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let Self {
            run,
            title,
            summary,
            body,
            inputs,
            confidence,
            uncertainty,
            symbol,
            revises,
            ..
        } = self;
        let (role, now) = (context.author(), context.now()?);
        let purpose = self.purpose.or(purposes(role).first().copied()).unwrap_or(Purpose::Analysis);
        if let Some(role) = role.filter(|_| !purposes(role).contains(&purpose)) {
            let others = WRITERS.iter().filter(|&&other| purposes(Some(other)).contains(&purpose));
            let others: Vec<_> = others.map(|other| other.name()).collect();
            fail!(
                "the {role} role may not write the type {purpose}; hand it to {}",
                others.join(" or ")
            );
        }
        let artifact = context.trail()?.save_artifact(NewArtifact {
            run,
            revises,
            purpose,
            heading: Heading { title, summary, symbol },
            body,
            inputs,
            cutoff: self.cutoff.map(|cutoff| cutoff.by(now)),
            handoff: self.handoff.unwrap_or_default(),
            confidence,
            uncertainty,
        })?;
        Ok(saved(&artifact, ""))
    }
}
