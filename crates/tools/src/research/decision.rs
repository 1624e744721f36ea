//! Decision Memory's tools. Adoption has none, since it is the owner's alone.

use checkrein_research::trail::{Id, NewJudgment, Process, Stage};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Moment, saved_new};
use crate::{
    Context, Failure, Role, Server, show,
    table::{Call, Reply},
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DecisionFreeze {
    #[schemars(with = "String")]
    synthesis: Id,
    /// What you expect, in words that the outcome can settle
    #[schemars(length(min = 1, max = 500))]
    claim: String,
    #[schemars(length(min = 1, max = 500))]
    wrong_if: String,
    /// The date or time at which it can be judged
    horizon: Moment,
}

impl Call for DecisionFreeze {
    const NAME: &str = "decision_freeze";
    const SERVER: Server = Server::Research;
    const ABOUT: &str = "Freezes a run's synthesis as a judgment, which can never be changed.";
    const ROLES: &[Role] = &[Role::HeadManager];
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let Self { synthesis, claim, wrong_if, horizon: Moment { end: horizon, .. } } = self;
        let judgment =
            context.trail()?.freeze(NewJudgment { synthesis, claim, wrong_if, horizon })?;
        let next = format!(
            "Have the reviewer call decision_review now, before the outcome. Only the owner adopts it: `checkrein decision adopt {}`.",
            judgment.id
        );
        Ok(saved_new(judgment, &next))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct DecisionReview {
    #[schemars(with = "String")]
    judgment: Id,
    #[schemars(with = "String", extend("enum" = ["sound", "mixed", "flawed"]))]
    process: Process,
    #[schemars(length(min = 1, max = 20_000))]
    findings: String,
}

impl Call for DecisionReview {
    const NAME: &str = "decision_review";
    const SERVER: Server = Server::Research;
    const ABOUT: &str = "Locks a review of how a judgment was reached, from what was known then. It comes before the outcome.";
    const ROLES: &[Role] = &[Role::Reviewer];
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        Ok(saved_new(
            context.trail()?.review_process(self.judgment, self.process, self.findings)?,
            "",
        ))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct DecisionPostmortem {
    #[schemars(with = "String")]
    judgment: Id,
    outcome: Outcome,
    /// What happened and why. Figures are checked as in an artifact
    #[schemars(length(min = 1, max = 20_000))]
    body: String,
    /// Ids of the evidence for the outcome
    #[serde(default)]
    #[schemars(with = "Vec<String>", length(max = 100))]
    inputs: Vec<Id>,
    /// Each becomes a candidate
    #[serde(default)]
    #[schemars(length(max = 5), inner(length(max = 200)))]
    lessons: Vec<String>,
}

#[derive(PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Held,
    Failed,
}

impl Call for DecisionPostmortem {
    const NAME: &str = "decision_postmortem";
    const SERVER: Server = Server::Research;
    const ABOUT: &str = "Records a reviewed judgment's outcome, once, and proposes lessons.";
    const ROLES: &[Role] = &[Role::HeadManager, Role::Reviewer];
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let outcome = (self.outcome == Outcome::Held, self.body);
        let (postmortem, lessons) =
            context.trail()?.postmortem(self.judgment, outcome, &self.inputs, &self.lessons)?;
        Ok(saved_new(postmortem, &format!("lessons: {}", show::listed(lessons, "none"))))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct DecisionLesson {
    #[schemars(with = "String")]
    lesson: Id,
    #[schemars(with = "String", extend("enum" = ["candidate", "corroborated", "validated", "retired"]))]
    stage: Stage,
    #[schemars(length(min = 1, max = 500))]
    why: String,
    /// More that bear it out. Corroborated takes two runs, and validated three
    #[serde(default)]
    #[schemars(with = "Vec<String>", length(max = 20))]
    postmortems: Vec<Id>,
}

impl Call for DecisionLesson {
    const NAME: &str = "decision_lesson";
    const SERVER: Server = Server::Research;
    const ABOUT: &str = "Moves a lesson to another stage. A lesson changes no rule.";
    const ROLES: &[Role] = &[Role::Reviewer];
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let Self { lesson, stage, why, postmortems } = self;
        Ok(saved_new(context.trail()?.move_lesson(lesson, stage, &why, &postmortems)?, ""))
    }
}
