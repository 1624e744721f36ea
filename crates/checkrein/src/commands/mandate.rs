//! `checkrein mandate edit` and `check`.

use std::{
    fs,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use checkrein_kernel::MandateFile;
use checkrein_store::{Durability, input};
use checkrein_tools::{Failure, fail, show};
use checkrein_trading::{AccountRef, Harness, Ledger};

use super::{files::open_editor, owner};
use crate::place::Place;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Open it in $VISUAL or $EDITOR, and save it only if it is valid
    Edit,
    /// Say whether a mandate is valid
    Check {
        /// A mandate file [default: the home's own]
        file: Option<PathBuf>,
    },
}

fn bytes_of(path: &Path) -> Result<Vec<u8>, Failure> {
    Ok(input::read_given(path, MandateFile::LIMIT)?)
}

/// A mandate file's bytes, and what they say.
pub(crate) fn read(path: &Path) -> Result<(Vec<u8>, MandateFile), Failure> {
    let bytes = bytes_of(path)?;
    let file = MandateFile::parse(&bytes).map_err(Failure::about(path.display()))?;
    Ok((bytes, file))
}

pub(crate) fn run(command: Command, place: &Place) -> Result<(), Failure> {
    let mut context = place.owners_context()?;
    let file = match command {
        Command::Edit => return edit(context.harness()?),
        Command::Check { file: Some(path) } => read(&path)?.1,
        Command::Check { file: None } => {
            let path = context.home()?.mandate();
            context.harness()?.check_mandate(&bytes_of(&path)?, &path)?
        }
    };
    say!("The mandate is valid. Its accounts: {}.", show::listed(file.accounts.keys(), ""));
    Ok(())
}

/// The editor works on a draft, so that no turn ever reads a half-written mandate.
fn edit(harness: &mut Harness) -> Result<(), Failure> {
    let home = harness.home().clone();
    let (path, draft) = (home.mandate(), home.path().join("mandate.draft.toml"));
    let before = bytes_of(&path).ok();
    let start = before.clone().map_or_else(|| bytes_of(&home.last_good_mandate()), Ok)?;
    home.disk().write(&draft, &start, Durability::Synced)?;
    let after = loop {
        open_editor(&draft)?;
        let after = bytes_of(&draft)?;
        let Err(error) = check_edit(harness, &after, &draft) else { break after };
        warn!("{error}");
        if !(io::stdin().is_terminal() && owner::confirm("Edit it again?", false, false)?) {
            let kept = home.path().join("mandate.rejected.toml");
            fs::rename(&draft, &kept)?;
            fail!("the mandate is unchanged; your edit is kept in {}", kept.display());
        }
    };
    if bytes_of(&path).ok() != before {
        fail!(
            "the mandate changed while you were editing, and is left so; your edit is in {}",
            draft.display()
        );
    }
    home.disk().write(&path, &after, Durability::Synced)?;
    fs::remove_file(&draft)?;
    say!("{}", if Some(after) == before { "Nothing changed." } else { "Saved." });
    for name in harness.account_names()? {
        if harness.turn(AccountRef::Name(&name)).is_ok_and(|turn| turn.view().earlier_limits_apply)
        {
            say!(
                "{name} has traded real money today, so whatever you loosened waits for the next trading day."
            );
        }
    }
    Ok(())
}

fn check_edit(harness: &Harness, bytes: &[u8], path: &Path) -> Result<(), Failure> {
    let file = harness.check_mandate(bytes, path)?;
    match Ledger::abandoned_by(harness.home(), &file).first() {
        Some(name) => fail!(
            "account {name} has something open, so it cannot be renamed or removed; flatten it first"
        ),
        None => Ok(()),
    }
}
