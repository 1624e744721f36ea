//! What can stand on either side of a comparison, and `checkrein kernel`, which stands on another's.

use std::{
    io,
    path::{Path, PathBuf},
};

use checkrein_kernel::{Attempt, MandateFile, SEMANTICS};
use checkrein_lab::compare::{Native, Program, Runtime, Terms, reply};
use checkrein_store::input;
use checkrein_tools::{Context, Failure, fail};
use checkrein_trading::{Description, Identities};

use super::read_mandate;
use crate::{cli::Account, place::Place};

const LONGEST_REQUEST: usize = 1 << 20;

#[derive(Debug, clap::Args)]
pub(crate) struct ServeArgs {
    /// The mandate to decide by [default: the home's]
    #[arg(long, value_name = "FILE")]
    mandate: Option<PathBuf>,
    #[command(flatten)]
    account: Account,
}

pub(super) struct Side {
    /// `None` for an identity whose code is not this release's.
    pub(super) runtime: Option<Box<dyn Runtime>>,
    pub(super) description: Option<Description>,
}

impl Side {
    pub(super) fn open(
        context: &mut Context,
        name: &str,
        account: &Account,
    ) -> Result<Self, Failure> {
        if let Some(command) = name.strip_prefix("exec:") {
            return Ok(Self {
                runtime: Some(Box::new(Program::start(command)?)),
                description: None,
            });
        }
        let path = Path::new(name);
        if path.exists() {
            // A folder is taken for a home.
            let file = if path.is_dir() { path.join("mandate.toml") } else { path.into() };
            return Self::of_file(context, &read_mandate(&file)?, account);
        }
        if !Identities::could_be(name) {
            fail!(
                "there is no file {name}; a side is a mandate file, an identity's hash or exec:COMMAND"
            );
        }
        Ok(Self::of_identity(Identities::of(&context.home()?).find(name)?))
    }

    fn of_file(
        context: &mut Context,
        file: &MandateFile,
        account: &Account,
    ) -> Result<Self, Failure> {
        let (_, mandate) = account.one().find(file)?;
        Ok(Self::of_identity(context.describe(mandate, file)))
    }

    fn of_identity(description: Description) -> Self {
        let Some(rules) =
            description.rules().filter(|rules| rules.semantics.decides_like(SEMANTICS))
        else {
            return Self { runtime: None, description: Some(description) };
        };
        let prop = rules.mandate.prop.as_deref().zip(rules.profile.clone());
        let terms = Terms {
            attempt: prop.map(|(name, profile)| Attempt::new(name, profile)),
            mandate: rules.effective(),
            catalog: rules.instruments,
            identity: description.identity.hash,
            observation: description.identity.observation,
        };
        Self { runtime: Some(Box::new(Native::new(terms))), description: Some(description) }
    }
}

/// It decides in memory alone, and reaches neither a ledger nor a broker.
pub(super) fn serve(args: &ServeArgs, place: &Place) -> Result<(), Failure> {
    let context = &mut place.owners_context()?;
    let path = match &args.mandate {
        Some(path) => path.clone(),
        None => {
            context.home().map_err(Failure::about("without --mandate a home is needed"))?.mandate()
        }
    };
    let side = Side::of_file(context, &read_mandate(&path)?, &args.account)?;
    let Some(mut runtime) = side.runtime else { fail!("{} cannot be run", path.display()) };
    loop {
        let line = input::read_line(io::stdin().lock(), LONGEST_REQUEST);
        match line.map_err(Failure::about("a request"))? {
            line if line.is_empty() => return Ok(()),
            line if line.trim_ascii().is_empty() => {}
            line => say!("{}", reply(&mut *runtime, &line)),
        }
    }
}
