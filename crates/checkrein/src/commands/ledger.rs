//! `checkrein ledger show`, `verify` and `repair`.

use std::ops::ControlFlow;

use checkrein_store::{Home, SetAside};
use checkrein_tools::{
    Context, Failure, fail,
    show::{self, story},
};
use checkrein_trading::{AccountRef, Entry, Ledger, Record};

use crate::{cli::Account, place::Place};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Print the latest records
    Show {
        /// How many
        #[arg(long, short = 'n', default_value_t = 50)]
        last: u64,
        /// Print every record
        #[arg(long, conflicts_with = "last")]
        all: bool,
        /// Print each record as it is stored, one JSON object to a line
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        account: Account,
    },
    /// Check every line against the hash chain, and name the first that fails
    Verify(Account),
    /// Set a damaged ledger aside from its first bad line on, recover its fills, and halt
    Repair(Account),
}

pub(crate) fn run(command: Command, place: &Place) -> Result<(), Failure> {
    let context = &mut place.owners_context()?;
    let home = context.home()?;
    match command {
        Command::Show { last, all, json, account } => {
            let names = accounts(context, &account)?;
            for name in &names {
                if names.len() > 1 && !json {
                    say!("Account {name}");
                }
                print(&Ledger::of(&home, name), if all { u64::MAX } else { last }, json)?;
            }
        }
        Command::Verify(account) => {
            let names = accounts(context, &account)?;
            let failures: Vec<_> =
                names.iter().filter_map(|name| verify(context, &home, name).err()).collect();
            if !failures.is_empty() {
                fail!(
                    "{}\nEntries are refused and exits still work. Restore the file from a backup, or run `{} ledger repair`.",
                    show::lines(failures, ""),
                    place.program()
                );
            }
        }
        Command::Repair(account) => {
            for name in accounts(context, &account)? {
                match context.harness()?.repair(&name)? {
                    None => say!("{name}: nothing to repair."),
                    Some(SetAside { line, bytes, kept_in }) => {
                        say!(
                            "{name}: line {line} and all after it, {bytes} bytes, are now in {}",
                            kept_in.display()
                        );
                        say!(
                            "Fills were read again from the broker. Arms, tickets, adoptions and attempts begun there are lost."
                        );
                        say!(
                            "The home is halted. Check `{0} status`, then run `{0} resume`.",
                            place.program()
                        );
                    }
                }
            }
        }
    }
    Ok(())
}

/// Those of the mandate, and any other that has a ledger. A broken mandate hides none.
fn accounts(context: &mut Context, account: &Account) -> Result<Vec<String>, Failure> {
    let mut names = Ledger::names(&context.home()?);
    names.retain(|name| account.name.as_ref().is_none_or(|asked| asked == name));
    match account.each(context.harness()?) {
        Ok(listed) => names.extend(listed),
        Err(error) if names.is_empty() => return Err(error.into()),
        Err(_) => {}
    }
    names.sort();
    names.dedup();
    Ok(names)
}

fn print(ledger: &Ledger, count: u64, json: bool) -> Result<(), Failure> {
    let skipped = ledger.log().seek(|_, _| true)?.lines.saturating_sub(count);
    ledger.log().read_from(ledger.log().seek(|line, _| line <= skipped)?, |line| {
        if json {
            say!("{}", String::from_utf8_lossy(line.json));
        } else {
            let record @ Record { at, .. } = line.record()?;
            story::record(&record)
                .iter()
                .for_each(|text| say!("{:>6} {at} {text}", line.head.lines));
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(())
}

fn verify(context: &mut Context, home: &Home, name: &str) -> Result<(), Failure> {
    let ledger = Ledger::of(home, name);
    let read = || {
        let mut notes = Vec::new();
        let note = |_: checkrein_store::Line<'_>, record: Record| {
            notes.extend(
                matches!(record.event, Entry::SetAside { .. })
                    .then(|| story::entry(&record.event))
                    .into_iter()
                    .flatten(),
            );
        };
        ledger.log().replay(note).map(|verified| (verified, notes))
    };
    let (mut verified, mut notes) = read()?;
    if verified.torn {
        // Under the lock it is either finished by its writer or set aside.
        drop(context.harness()?.turn(AccountRef::Name(name)));
        (verified, notes) = read()?;
    }
    notes.iter().for_each(|note| say!("{name}: {note}"));
    let torn = if verified.torn { " A torn line follows them." } else { "" };
    say!(
        "{name}: {} verified; the last hash is {}.{torn}",
        show::count(verified.head.lines as usize, "record"),
        verified.head.hash
    );
    Ok(())
}
