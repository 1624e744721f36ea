//! The researcher's backtest.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    Context, Failure, Role, Server, fail,
    table::{Call, Reply},
};

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Backtest {}

impl Call for Backtest {
    const NAME: &str = "backtest";
    const SERVER: Server = Server::Harness;
    const ABOUT: &str = "Backtests a strategy.";
    const ROLES: &[Role] = &[Role::StrategyResearcher];

    fn run(self, _: &mut Context) -> Result<Reply, Failure> {
        fail!("this version has no backtest")
    }
}
