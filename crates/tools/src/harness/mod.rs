//! The tools of the `harness` server. None places, changes or cancels an order.

mod account;
pub(crate) mod backtest;
mod bars;
mod blackouts;
mod delegate;
mod journal;
mod lessons;
mod library;
mod memory;
mod option_plan;
mod options;
mod plan;
mod reads;
mod reconcile;
mod scan;
mod screen;

pub(crate) use self::{
    account::CombineStatus,
    backtest::Backtest,
    bars::{BarSize, BarsFetch},
    blackouts::{BlackoutsAdd, BlackoutsList},
    delegate::Delegate,
    journal::{JournalAdd, JournalRead},
    lessons::Lessons,
    library::{StrategiesList, StrategiesShow, StrategiesValidate},
    memory::{MemoryForget, MemoryRead, MemorySearch, MemoryWrite, ThreadsRead, ThreadsWrite},
    options::OptionsChain,
    plan::{OrderPlan, planned, sized},
    reads::{MarketSnapshot, MtfRead},
    reconcile::Reconcile,
    scan::{StrategiesRecent, StrategiesScan},
    screen::Screen,
};
