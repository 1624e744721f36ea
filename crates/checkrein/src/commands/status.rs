//! `checkrein status`.

use checkrein_store::{Alert, Realm};
use checkrein_tools::{Failure, show};
use checkrein_trading::{AccountRef, Watcher};
use serde_json::json;

use crate::{cli::Account, place::Place};

const ALERTS_SHOWN: usize = 5;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    account: Account,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: &Args, place: &Place) -> Result<(), Failure> {
    let mut context = place.owners_context()?;
    let (home, now) = (context.home()?, context.now()?);
    let harness = context.harness()?;
    let (mut texts, mut rows) = (Vec::new(), Vec::new());
    for name in args.account.each(harness)? {
        let (text, row) = match harness.turn(AccountRef::Name(&name)) {
            Ok(turn) => (
                format!("{}\nHarness {}", show::account(&turn), turn.books().identity.short()),
                show::account_json(&turn),
            ),
            Err(error) => (
                format!("Account {name} cannot be reached: {error}"),
                json!({"name": name, "error": error.to_string()}),
            ),
        };
        texts.push(text);
        rows.push(row);
    }
    super::flatten::abandoned(harness)?.iter().for_each(|warning| warn!("{warning}"));
    let watcher = (home.realm() == Realm::Real).then(|| Watcher::is_alive(harness.wiring()));
    let mut alerts = home.recent_alerts()?;
    alerts.drain(..alerts.len().saturating_sub(ALERTS_SHOWN));
    if args.json {
        let halted = home.is_halted();
        say!(
            "{}",
            json!({"home": home.path(), "realm": home.realm(), "now": now, "halted": halted, "watcher": watcher, "accounts": rows, "alerts": alerts})
        );
        return Ok(());
    }
    let realm = match watcher {
        None => "simulated",
        Some(true) => "real, watcher running",
        Some(false) => "real, WATCHER NOT RUNNING",
    };
    say!("Home {} ({realm})\n\n{}", home.path().display(), texts.join("\n\n"));
    if !alerts.is_empty() {
        let line = |Alert { at, account, text, .. }: &Alert| {
            format!("  {at} {account}: {}", show::inert(text))
        };
        say!("\nLatest alerts:\n{}", show::lines(alerts.iter().map(line), ""));
    }
    Ok(())
}
