//! The times around news in which no entry is made.

use checkrein_market::Time;
use checkrein_trading::{Blackouts, NewsBlackout};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    Context, Failure, Server, show,
    table::{Call, Reply},
};

fn line(blackout: &NewsBlackout) -> String {
    format!("{} to {}: {}", blackout.start, blackout.end, show::inert(&blackout.reason))
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct BlackoutsList {}

impl Call for BlackoutsList {
    const NAME: &str = "blackouts_list";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Lists the news blackouts that have not ended.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let (now, mut blackouts) = (context.now()?, Blackouts::read(&context.home()?)?.blackouts);
        blackouts.retain(|blackout| blackout.end > now);
        Ok(Reply::new(show::lines(blackouts.iter().map(line), "No blackouts."), &blackouts))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct BlackoutsAdd {
    /// ISO time with a zone. Usually 5 minutes before a release
    #[schemars(with = "String")]
    start: Time,
    /// Usually 10 minutes after it; at most 12 hours after start
    #[schemars(with = "String")]
    end: Time,
    #[schemars(length(min = 1, max = 120))]
    reason: String,
}

impl Call for BlackoutsAdd {
    const NAME: &str = "blackouts_add";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Adds a time in which entries are refused. It cannot be removed.";
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let blackout = NewsBlackout { start: self.start, end: self.end, reason: self.reason };
        Blackouts::add(&context.home()?, blackout.clone(), context.now()?)?;
        let (file, _) = context.harness()?.mandate()?;
        let exempt: Vec<_> = file
            .accounts
            .iter()
            .filter(|(_, mandate)| !mandate.discipline.news_blackouts)
            .map(|(name, _)| name)
            .collect();
        let exempt = (!exempt.is_empty()).then(|| {
            format!(
                "It does not bind {}, whose mandate lacks news_blackouts.",
                show::listed(exempt, "")
            )
        });
        Ok(Reply::new(
            format!("Added the blackout {}{}", line(&blackout), show::optional("\n", exempt)),
            &blackout,
        ))
    }
}
