//! `checkrein backtest`.

use checkrein_tools::{Failure, fail};

use crate::place::Place;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: Args, _: &Place) -> Result<(), Failure> {
    fail!("this version has no backtest")
}
