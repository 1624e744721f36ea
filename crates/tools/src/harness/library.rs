//! Lists, shows and checks strategies.

use checkrein_market::Kind;
use checkrein_signals::{Status, Strategy};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::{
    Context, Failure, Server, Strategies, show,
    table::{Call, Reply},
};

impl Context {
    /// `active` only while the owner's acceptance matches the text, whatever the file says of itself.
    pub fn standing(&self) -> impl Fn(&Strategy) -> Status + use<> {
        let activated = self.strategies().activated().unwrap_or_default();
        move |strategy| match strategy.status {
            Status::Disabled => Status::Disabled,
            _ if activated
                .get(&strategy.name)
                .is_some_and(|hash| *hash == Strategies::hash(strategy)) =>
            {
                Status::Active
            }
            _ => Status::Paper,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct StrategiesList {}

impl Call for StrategiesList {
    const NAME: &str = "strategies_list";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Lists the strategies. Only one that the owner has activated is `active` and may trade real money.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let (library, standing) = (context.strategies().library()?, context.standing());
        let (lines, rows): (Vec<_>, Vec<_>) = library
            .all()
            .map(|(name, strategy)| match strategy {
                Err(invalid) => (format!("{name} | invalid | {}", invalid.summary()), json!({"name": name, "status": "invalid", "error": invalid.summary()})),
                Ok(strategy @ Strategy { signal, timeframe, description, .. }) => {
                    let kinds = strategy.kinds.iter().map(|kind: &Kind| format!("{kind}s"));
                    let instruments: Vec<_> = strategy.instruments.iter().map(ToString::to_string).chain(kinds).collect();
                    let status = standing(strategy);
                    let line = format!("{name} | {status} | {signal} | {timeframe} | {} | {}", instruments.join(" "), show::inert(description));
                    (line, json!({"name": name, "status": status, "signal": signal, "timeframe": timeframe, "instruments": instruments, "description": description}))
                }
            })
            .unzip();
        Ok(Reply::new(
            format!(
                "name | status | signal | timeframe | instruments | description\n{}",
                lines.join("\n")
            ),
            rows,
        ))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct StrategiesShow {
    #[schemars(length(max = 48))]
    name: String,
}

impl Call for StrategiesShow {
    const NAME: &str = "strategies_show";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Returns a strategy's STRATEGY.md.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let library = context.strategies().library()?;
        let strategy = Strategies::find(&library, &self.name)?;
        Ok(Reply::new(
            strategy.text(),
            json!({"strategy": strategy, "hash": Strategies::hash(strategy), "text": strategy.text()}),
        ))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct StrategiesValidate {}

impl Call for StrategiesValidate {
    const NAME: &str = "strategies_validate";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Checks every strategy, and gives each problem with its file and line.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let library = context.strategies().library()?;
        let (mut problems, mut rows) = (Vec::new(), Vec::new());
        for (name, strategy) in library.all() {
            let found =
                strategy.map_or_else(|invalid| &invalid.errors, |strategy| &strategy.warnings);
            problems.extend(found.iter().map(|problem| format!("{problem}\n\n")));
            rows.push(json!({"name": name, "valid": strategy.is_ok(), "problems": found}));
        }
        let broken: Vec<_> =
            library.all().filter(|(_, strategy)| strategy.is_err()).map(|(name, _)| name).collect();
        let valid = show::count(rows.len() - broken.len(), "valid strategy");
        let summary = format!("{valid}; with errors: {}", show::listed(&broken, "none"));
        Ok(Reply::new(format!("{summary}\n\n{}", problems.concat()), rows)
            .refusal_if(!broken.is_empty()))
    }
}
