//! `checkrein init`.

use std::{path::PathBuf, sync::Arc};

use checkrein_kernel::{MandateFile, Preset};
use checkrein_market::{Catalog, Symbol, Time};
use checkrein_store::{FileSystem, Home, Realm};
use checkrein_tools::{Failure, Init, Market, Seed, show};

use super::bars::Seeds;
use crate::{place::Place, print::quoted};

const GENERATED_WEEKS: usize = 4;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// learn (limits only), topstep or swing
    #[arg(long, default_value_t)]
    preset: Preset,
    /// Start from this mandate in place of a preset
    #[arg(long, value_name = "FILE", conflicts_with = "preset")]
    mandate: Option<PathBuf>,
    /// Make a simulated home, with its own clock. Its market is generated unless you give bars
    #[arg(long)]
    sim: bool,
    #[command(flatten)]
    seeds: Seeds,
    /// Where the simulated clock starts, such as 2025-03-03T14:30:00Z [default: after a warm-up]
    #[arg(long, value_name = "TIME", requires = "sim")]
    at: Option<Time>,
}

pub(crate) fn run(args: Args, place: &Place) -> Result<(), Failure> {
    if !args.sim && !args.seeds.is_empty() {
        checkrein_tools::fail!("--bars is for a simulated home; add --sim");
    }
    let realm = if args.sim { Realm::Simulated } else { Realm::Real };
    let path = Home::locate(place.home.as_deref().unwrap_or(realm.default_name().as_ref()))?;
    let given = args.mandate.as_deref().map(super::mandate::read).transpose()?;
    let catalog = given.as_ref().map_or_else(Catalog::default, |(_, file)| file.catalog.clone());
    let mut seeds = args.seeds.read(&catalog)?;
    let symbols: Vec<Symbol> = match &given {
        _ if !seeds.is_empty() => seeds.iter().map(|seed| seed.symbol).collect(),
        Some((_, file)) => traded(file),
        None => args.preset.default_symbols(),
    };
    let generated = args.sim && seeds.is_empty();
    if generated {
        seeds = self::generated(&catalog, &symbols)?;
    }
    let mandate = given.map_or_else(|| args.preset.text(&symbols).into_bytes(), |(bytes, _)| bytes);
    let init = Init { mandate, market: args.sim.then_some(Market { seeds, at: args.at }) };
    let home = init.create(Arc::new(FileSystem::default()), &path)?;
    checkrein_ops::furnish(&home, args.preset)?;
    if let Err(error) = home.list() {
        warn!(
            "`checkrein halt` reaches this home only with --home, because it could not be listed: {error}"
        );
    }
    let is_default = Home::locate_default().is_ok_and(|default| default == path);
    let program = if is_default || place.home.is_some() {
        place.program()
    } else {
        format!("checkrein --home {}", realm.default_name())
    };
    say!("Made a {} home at {}", if args.sim { "simulated" } else { "real" }, quoted(home.path()));
    say!("Your limits are in its mandate.toml. Change them with `{program} mandate edit`.");
    if args.sim {
        let now = Place::at(home.path()).owners_context()?.now()?;
        let source = if generated { "a generated market, not real prices" } else { "your bars" };
        say!("It trades {} on {source}. Its clock stands at {now}.", show::listed(symbols, ""));
        say!("Next: {program} sim step --to-signal");
    } else {
        let (file, brokers) = match args.preset {
            Preset::Swing => ("SPY-1d.csv", "alpaca (or mcp)"),
            _ => ("MNQ-1m.csv", "projectx (or alpaca, or mcp)"),
        };
        say!(
            "Its paper account takes prices from a broker that you add, or else from files such as bars/{file} in that folder."
        );
        say!("Next: {program} account add NAME --broker {brokers}");
    }
    Ok(())
}

pub(super) fn generated(catalog: &Catalog, symbols: &[Symbol]) -> Result<Vec<Seed>, Failure> {
    symbols.iter().map(|&symbol| Seed::generated(&catalog.get(symbol), GENERATED_WEEKS)).collect()
}

fn traded(file: &MandateFile) -> Vec<Symbol> {
    let symbols: std::collections::BTreeSet<_> =
        file.accounts.values().flat_map(|mandate| &mandate.instruments).collect();
    symbols.into_iter().copied().collect()
}
