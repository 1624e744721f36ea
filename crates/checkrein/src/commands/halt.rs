//! `checkrein halt` and `resume`.

use std::sync::Arc;

use checkrein_store::{FileSystem, Home, HomeError, Realm};
use checkrein_tools::{Failure, fail};
use checkrein_trading::AccountRef;

use crate::place::Place;

/// Takes no lock and writes nothing. Whoever takes the next turn cancels the working entries.
pub(super) fn halt(place: &Place) -> Result<(), Failure> {
    let homes = if place.home.is_some() { vec![place.home_path()?] } else { Home::locate_all()? };
    if homes.is_empty() {
        fail!("there is no home to halt; name one with --home");
    }
    let (disk, mut failures) = (Arc::new(FileSystem::default()), Vec::new());
    for path in homes {
        // A home that cannot be opened is halted all the same.
        let home = Home::open(disk.clone(), &path);
        match (home, Home::halt(&*disk, &path)) {
            (Err(missing @ HomeError::Missing(_)), _) => failures.push(missing.to_string()),
            (_, Err(error)) => failures.push(format!("NOT HALTED: {error}")),
            (home, Ok(())) => {
                say!("Halted {}", path.display());
                home.iter()
                    .filter(|home| home.realm() == Realm::Real)
                    .for_each(|home| super::watch::revive(home.path()));
            }
        }
    }
    if !failures.is_empty() {
        fail!("{}", failures.join("\n"));
    }
    say!(
        "Entries are refused and working ones cancelled. Positions keep their stops; `{} flatten` closes them.",
        place.program()
    );
    Ok(())
}

pub(super) fn resume(place: &Place) -> Result<(), Failure> {
    let mut context = place.owners_context()?;
    let (home, harness) = (context.home()?, context.harness()?);
    if !home.is_halted() {
        say!("{} was not halted.", home.path().display());
        return Ok(());
    }
    let names = harness.account_names()?;
    // A halt that no turn has seen yet must still cancel its entries and end its arm.
    let mut take_turns =
        || names.iter().for_each(|name| drop(harness.turn(AccountRef::Name(name))));
    take_turns();
    home.resume()?;
    take_turns();
    say!("Resumed {}", home.path().display());
    Ok(())
}
