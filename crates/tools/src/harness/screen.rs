//! One strategy over the home's whole universe.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::{
    Context, Failure, SavedScreen, Screener, Server, Strategies,
    table::{Call, Reply},
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Screen {
    #[schemars(length(max = 48))]
    strategy: String,
    /// Rows of each list; 10 by default
    #[schemars(range(min = 1, max = 200))]
    limit: Option<usize>,
}

impl Call for Screen {
    const NAME: &str = "screen";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Scans the owner's universe with a daily strategy: ranked candidates, what is new, the funnel, near misses and symbols that lack data.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let library = context.strategies().library()?;
        let strategy = Strategies::find(&library, &self.strategy)?;
        let mut screen = Screener::of_home(context)?.screen(strategy)?;
        SavedScreen::renew(&context.home()?, strategy, None, &mut screen)?;
        let limit = self.limit.unwrap_or(10);
        let (text, is_blind) = (screen.text(limit).to_string(), screen.is_blind());
        let totals = json!({
            "candidates": screen.candidates.len(), "nearMisses": screen.near_misses.len(),
            "skipped": screen.skipped.len(), "new": screen.diff.new.len(),
            "repeat": screen.diff.repeat.len(), "dropped": screen.diff.dropped.len(),
        });
        screen.truncate(limit);
        let mut json = json!(screen);
        json.as_object_mut().map(|object| object.insert("totals".into(), totals));
        Ok(Reply::new(text, json).refusal_if(is_blind))
    }
}
