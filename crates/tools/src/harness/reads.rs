//! Indicator numbers and the higher timeframes.

use std::{collections::BTreeMap, path::PathBuf};

use checkrein_market::Symbol;
use checkrein_signals::Params;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    Context, Failure, Server,
    bars_file::Chart,
    show,
    table::{Call, Reply},
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct MarketSnapshot {
    /// A path from bars_fetch
    bars: PathBuf,
    /// By default the file's own
    #[schemars(with = "Option<String>")]
    symbol: Option<Symbol>,
    /// Other values for indicator settings, such as {"emaFast": 12}
    params: Option<BTreeMap<String, f64>>,
}

impl Call for MarketSnapshot {
    const NAME: &str = "market_snapshot";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Indicators, session levels, volume profiles, unfilled gaps and the regime at the last closed bar.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let mut params = Params::default();
        self.params
            .iter()
            .flatten()
            .try_for_each(|(name, &value)| params.set(name, value))
            .map_err(Failure::about("params"))?;
        let snapshot =
            Chart::read(context, &self.bars, None, self.symbol)?.evaluator().snapshot(&params)?;
        Ok(Reply::new(snapshot.to_string(), &snapshot))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct MtfRead {
    /// A path from bars_fetch
    bars: PathBuf,
    /// Minutes that divide 1440; by default 15, 60 and 240
    #[schemars(length(min = 1, max = 6))]
    timeframes: Option<Vec<u32>>,
    /// Daily bars, for context
    daily: Option<PathBuf>,
    /// By default the file's own
    #[schemars(with = "Option<String>")]
    symbol: Option<Symbol>,
    /// Save a scan of the last bar, trend included, for the order gate
    #[serde(default)]
    record: bool,
}

impl Call for MtfRead {
    const NAME: &str = "mtf_read";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "The bias of each higher timeframe, and which side the trend rule allows.";

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let chart = Chart::read(context, &self.bars, self.daily.as_deref(), self.symbol)?;
        let read = chart.evaluator().mtf_read(&self.timeframes.unwrap_or_default())?;
        let library = context.strategies().library()?;
        let recorded = self.record.then(|| chart.record(context, &library, None)).transpose()?;
        Ok(Reply::new(
            read.to_string().trim_end().to_owned() + &show::optional("\n", recorded),
            &read,
        ))
    }
}
