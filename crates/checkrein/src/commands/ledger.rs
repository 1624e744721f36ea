//! `checkrein ledger show`, `verify` and `repair`.

use std::ops::ControlFlow;

use checkrein_store::{Home, SetAside};
use checkrein_tools::{
    Context, Failure, Rederived, fail,
    show::{self, story},
};
use checkrein_trading::{AccountRef, Books, Entry, Ledger, Record};

use crate::{cli::Account, place::Place};

/// How many verdicts that differ are named.
const MOST_NAMED: usize = 20;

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
    /// Check every line against the hash chain, and every verdict against the kernel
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
            let verified: Vec<_> = names.iter().map(|name| verify(context, &home, name)).collect();
            let failures: Vec<_> = verified.iter().filter_map(|one| one.as_ref().err()).collect();
            if !failures.is_empty() {
                fail!(
                    "{}\nEntries are refused and exits still work. Restore the file from a backup, or run `{} ledger repair`.",
                    show::lines(failures, ""),
                    place.program()
                );
            }
            if verified.iter().flatten().any(|reading| reading.otherwise > 0) {
                fail!(
                    "the chain is whole, but this kernel does not give every verdict in it. Either the ledger was rewritten, or a release changed its behaviour without saying so. `{} explain line:N` shows a decision.",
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
pub(super) fn accounts(context: &mut Context, account: &Account) -> Result<Vec<String>, Failure> {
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
    ledger.log().read_from(ledger.log().before_last(count)?, |line| {
        if json {
            say!("{}", String::from_utf8_lossy(line.json));
        } else {
            let record @ Record { at, .. } = Record::of(line)?;
            story::record(&record)
                .iter()
                .for_each(|text| say!("{:>6} {at} {text}", line.head.lines));
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(())
}

/// What a reading of a whole ledger has found.
#[derive(Default)]
struct Reading {
    books: Books,
    notes: Vec<String>,
    /// How many verdicts the kernel gives again, gives otherwise, and cannot be asked for.
    same: usize,
    otherwise: usize,
    passed_over: usize,
}

impl Reading {
    fn take(&mut self, line: u64, record: &Record) {
        match &record.event {
            Entry::SetAside { .. } => self.notes.extend(story::record(record)),
            Entry::Decision(decision) => match Rederived::of(&self.books, decision) {
                Rederived::Same => self.same += 1,
                Rederived::OtherSemantics | Rederived::NotTheKernels => self.passed_over += 1,
                Rederived::Otherwise(ruling) => {
                    self.otherwise += 1;
                    let [recorded, derived] = [&decision.verdict, &ruling].map(story::ruling);
                    let note =
                        format!("line {line} records {recorded}, but the kernel gives {derived}");
                    self.notes.extend((self.otherwise <= MOST_NAMED).then_some(note));
                }
            },
            _ => {}
        }
        self.books.fold(record, &mut |_| {});
    }
}

fn verify(context: &mut Context, home: &Home, name: &str) -> Result<Reading, Failure> {
    let ledger = Ledger::of(home, name);
    let read = || {
        let mut reading = Reading::default();
        let verified = ledger.replay(&mut |line, record| reading.take(line.head.lines, &record));
        verified.map(|verified| (verified, reading))
    };
    let (mut verified, mut reading) = read()?;
    if verified.torn {
        // Under the lock it is either finished by its writer or set aside.
        drop(context.harness()?.turn(AccountRef::Name(name)));
        (verified, reading) = read()?;
    }
    reading.notes.iter().for_each(|note| say!("{name}: {note}"));
    let torn = if verified.torn { " A torn line follows them." } else { "" };
    say!(
        "{name}: {} verified; the last hash is {}.{torn}",
        show::count(verified.head.lines as usize, "record"),
        verified.head.hash
    );
    let rest = [
        (reading.otherwise, "came out OTHERWISE"),
        (
            reading.passed_over,
            "cannot be, having been made by another version or outside the kernel",
        ),
    ];
    let rest = rest.into_iter().filter(|&(count, _)| count > 0);
    let rest: String = rest.map(|(count, what)| format!("; {count} {what}")).collect();
    say!("{name}: {} re-derived{rest}.", show::count(reading.same, "verdict"));
    Ok(reading)
}
