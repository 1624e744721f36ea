//! Runs a script in the sandbox and keeps it, or runs a kept one again.

use std::{collections::BTreeMap, time::Duration};

use checkrein_research::trail::{Given, Heading, Id, Input, NewCalculation, Rerun, Script};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{NUMERIC, saved, text_or_file, words::inert_lines};
use crate::{
    Context, Failure, Role, Server,
    arguments::LONGEST_DOCUMENT,
    fail, show,
    table::{Call, Reply},
};

/// It leaves time to answer within the half minute that every tool has.
const LONGEST_SECONDS: u64 = 20;
const PRINTED: usize = 2500;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct CalcSave {
    #[schemars(length(max = 200))]
    title: String,
    /// Python. load("name") gives an input, a dataset as a pandas DataFrame. Return with metric("name", 12.4, "%") and table(frame)
    #[schemars(length(max = LONGEST_DOCUMENT))]
    script: Option<String>,
    /// In place of script, a file in research/scratch
    file: Option<String>,
    /// Names for what it reads: {"bars": "dataset-ID"}. Also source ids, and files as research/private/NAME
    #[serde(default)]
    inputs: BTreeMap<String, String>,
    /// 20 by default
    #[schemars(range(min = 1, max = LONGEST_SECONDS))]
    seconds: Option<u64>,
}

impl Call for CalcSave {
    const NAME: &str = "calc_save";
    const SERVER: Server = Server::Research;
    const ABOUT: &str = "Runs a Python script on declared inputs, with no network, other files or processes, and keeps it with its metrics. An identical one is reused.";
    const ROLES: &[Role] = NUMERIC;
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let trail = context.trail()?;
        let input = |(name, given): (String, String)| match given.parse() {
            Ok(id) => Ok((name, Input::Record(id))),
            Err(_) if given.contains("research/private/") => {
                Ok((name, Input::File(Given::private(trail.desk(), &given)?)))
            }
            Err(_) => fail!(
                "{given:.100?} is neither an id nor a file in research/private/; save other files with dataset_save first"
            ),
        };
        let script = Script {
            text: text_or_file(context, &trail, ("script", self.script), self.file)?,
            inputs: self.inputs.into_iter().map(input).collect::<Result<_, _>>()?,
            time: Duration::from_secs(self.seconds.unwrap_or(LONGEST_SECONDS)),
        };
        let (calculation, printed) =
            trail.calculate(NewCalculation { heading: Heading::titled(self.title), script })?;
        let printed = Some(inert_lines(printed.trim_end())).filter(|printed| !printed.is_empty());
        let printed = printed
            .map(|printed| format!("It printed, and this is not kept:\n{printed:.PRINTED$}"));
        Ok(saved(&calculation, &printed.unwrap_or_default()))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct CalcRerun {
    #[schemars(with = "String")]
    id: Id,
}

impl Call for CalcRerun {
    const NAME: &str = "calc_rerun";
    const SERVER: Server = Server::Research;
    const ABOUT: &str = "Runs a kept script again on its exact inputs, and says whether the result has the same hash.";
    const ROLES: &[Role] = &[
        Role::MarketAnalyst,
        Role::FundamentalAnalyst,
        Role::StrategyResearcher,
        Role::RiskManager,
        Role::Reviewer,
    ];

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let Rerun { recorded, computed, python } =
            context.trail()?.rerun(self.id, Duration::from_secs(LONGEST_SECONDS))?;
        let (id, result) = (self.id, computed.hash());
        let is_same = result == recorded.result;
        let is_same_python =
            (&python.version, python.packages) == (&recorded.python, recorded.packages);
        let metrics = |metrics| format!("{:.3000}", show::listed(metrics, "no metrics"));
        let mut text = match is_same {
            true => format!("Reproduced {id}: result {result}\n{}", metrics(&computed.metrics)),
            false => format!(
                "{id} did NOT reproduce. A script must not read the clock, or draw random numbers without a seed.\n\
                 recorded {}: {}\nnow {}: {}",
                recorded.result.short(),
                metrics(&recorded.metrics),
                result.short(),
                metrics(&computed.metrics),
            ),
        };
        if !is_same_python {
            text += &format!(
                "\nPython or its packages have changed. Then: {}. Now: {}.",
                recorded.python, python.version
            );
        }
        let json = json!({
            "id": id, "reproduced": is_same, "result": result, "recorded": recorded.result,
            "metrics": computed.metrics, "samePython": is_same_python,
        });
        Ok(Reply::new(text, json).refusal_if(!is_same))
    }
}
