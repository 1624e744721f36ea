//! The home that `attach` makes when there is none.

use std::{path::Path, sync::Arc};

use checkrein_hosts::resolve;
use checkrein_kernel::Preset;
use checkrein_market::Catalog;
use checkrein_store::{FileSystem, Home, Realm};
use checkrein_tools::{Failure, Init, Market, show};

use crate::{
    commands::{init, sim},
    place::Place,
};

/// It waits out the first minutes of the session, in which a stop is often hit on the entry's bar.
const FIRST_SETUP: &str = "orb";

/// Of the named homes only `practice` is made unasked. Another name may be a slip, or meant to be real.
pub(super) fn may_be_made_at(path: &Path) -> Result<bool, Failure> {
    let is_vacant = path.read_dir().map_or(!path.exists(), |mut entries| entries.next().is_none());
    let is_named = path.parent() == Some(&resolve(&Home::root()?)?);
    Ok(is_vacant && (!is_named || path.ends_with(Realm::Simulated.default_name())))
}

/// Its clock stands at a signal, so that the first scan finds a trade.
pub(super) fn make(path: &Path) -> Result<Home, Failure> {
    let symbols = Preset::Learn.default_symbols();
    let market = Market { seeds: init::generated(&Catalog::default(), &symbols)?, at: None };
    let init = Init { mandate: Preset::Learn.text(&symbols).into_bytes(), market: Some(market) };
    let disk = Arc::new(FileSystem::with_checkpoints());
    let home = init.create(disk.clone(), path)?;
    disk.checkpoint().map_err(Failure::about(path.display()))?;
    let context = &mut Place::at(path).owners_context()?;
    say!(
        "Made a practice home. It trades {} on a generated market, not real prices.",
        show::listed(symbols, "")
    );
    if let Some(signal) = sim::next_signals(context, &[FIRST_SETUP.into()])?.first() {
        // A new home has no order to fill on the way.
        context.simulation()?.clock.store(signal.at)?;
        say!(
            "Its clock stands at {}, on a signal in {} {} bars.",
            signal.at,
            signal.symbol,
            signal.timeframe
        );
    }
    Ok(home)
}
