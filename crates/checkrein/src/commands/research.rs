//! The research commands that are not tools. The tools join these groups from the tool table.

use std::{io::Write, path::PathBuf, time::Duration};

use checkrein_research::{
    Name,
    trail::{self, BrainAction, Given, Id, Input, Kind, Python, Script},
};
use checkrein_tools::{
    Failure, fail,
    research::{brain_changed, words},
    show,
};
use clap::Subcommand;

use super::owner::confirm;
use crate::place::Place;

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Run, keep and rerun Python calculations, in a sandbox
    #[command(subcommand)]
    Calc(Calc),
    /// Save, read or withdraw the data that research rests on
    #[command(subcommand)]
    Dataset(Dataset),
    /// Freeze, adopt and review judgments, and keep their lessons
    #[command(subcommand)]
    Decision(Decision),
    /// Install, activate or roll back your investing principles
    #[command(subcommand)]
    Brain(Brain),
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum Calc {
    /// Run a script in the sandbox, and record nothing
    Run {
        /// A Python file
        script: PathBuf,
        /// What load(NAME) gives the script: a dataset's or source's id, or a file
        #[arg(long = "input", value_name = "NAME=ID|FILE")]
        inputs: Vec<String>,
        /// When to stop it
        #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u64).range(1..=3600))]
        seconds: u64,
    },
    /// Show the Python that this desk's calculations use, or choose it
    Python {
        /// An interpreter, or the folder of a virtual environment
        path: Option<PathBuf>,
    },
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum Dataset {
    /// Delete a dataset's rows for good, and record why
    Withdraw {
        /// The dataset's id
        id: Id,
        /// Why, for the record
        #[arg(long)]
        reason: String,
        /// Do not ask
        #[arg(long)]
        yes: bool,
    },
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum Decision {
    /// Record that you act on a judgment. It approves no order
    Adopt {
        /// The judgment's id
        judgment: Id,
        /// What you did about it
        #[arg(long, default_value = "", hide_default_value = true)]
        note: String,
    },
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub(crate) enum Brain {
    /// List every installed version
    List,
    /// Keep the desk's brains/NAME as a new version
    Install {
        /// The Brain's folder under brains/
        name: Name,
    },
    /// Let runs use the latest version
    Activate {
        /// The Brain's folder under brains/
        name: Name,
    },
    /// Go back to the version before the active one
    Rollback {
        /// The Brain's folder under brains/
        name: Name,
    },
    /// Let no new run use it
    Deactivate {
        /// The Brain's folder under brains/
        name: Name,
    },
}

pub(crate) fn run(command: Command, place: &Place) -> Result<(), Failure> {
    let trail = || place.context(None)?.trail();
    match command {
        Command::Calc(Calc::Run { script, inputs, seconds }) => {
            try_out(&script, &inputs, seconds, place)?
        }
        Command::Calc(Calc::Python { path }) => python(path, place)?,
        Command::Dataset(Dataset::Withdraw { id, reason, yes }) => {
            withdraw(&trail()?, id, &reason, yes)?
        }
        Command::Decision(Decision::Adopt { judgment, note }) => {
            let adoption = trail()?.adopt(judgment, &note)?;
            say!("Recorded as {}: you adopt {judgment}. This approves no order.", adoption.id);
        }
        Command::Brain(command) => brain(&trail()?, command)?,
    }
    Ok(())
}

fn try_out(
    script: &std::path::Path,
    inputs: &[String],
    seconds: u64,
    place: &Place,
) -> Result<(), Failure> {
    let input = |pair: &String| match pair.split_once('=') {
        Some((name, given)) if let Ok(id) = given.parse() => {
            Ok((name.to_owned(), Input::Record(id)))
        }
        Some((name, file)) => Ok((name.to_owned(), Input::File(Given::open(file.as_ref())?))),
        None => fail!("--input takes NAME=ID or NAME=FILE, such as bars=prices.csv"),
    };
    let script = Script {
        text: Given::open(script)?.text()?,
        inputs: inputs.iter().map(input).collect::<Result<_, _>>()?,
        time: Duration::from_secs(seconds),
    };
    let context = place.context(None)?;
    let computed =
        trail::try_out(context.options().desk.as_deref(), &context.options().home, &script)?;
    let _ = write!(std::io::stdout(), "{}", words::inert_lines(&computed.printed));
    computed.metrics.iter().for_each(|metric| say!("{metric}"));
    if let Some(table) = &computed.table {
        say!("a table of {}", show::count(table.rows(), "row"));
    }
    warn!("Nothing was recorded, so this cannot be cited. Result {}.", computed.hash().short());
    Ok(())
}

fn python(path: Option<PathBuf>, place: &Place) -> Result<(), Failure> {
    let context = place.context(None)?;
    let (desk, home) = (context.options().desk.as_deref(), &context.options().home);
    let python = match (path, desk) {
        (None, _) => Python::of(desk, home)?,
        (Some(path), Some(desk)) => Python::choose(&path, desk, home)?,
        (Some(_), None) => fail!("each desk has its own Python; run this in the desk"),
    };
    say!("{}\n{}", python.program.display(), python.version);
    if !["pandas", "pyarrow"].iter().all(|name| python.version.contains(name)) {
        warn!("Install pandas and pyarrow in it, or scripts cannot load datasets.");
    }
    Ok(())
}

fn withdraw(trail: &trail::Trail, id: Id, reason: &str, yes: bool) -> Result<(), Failure> {
    let found = trail.find(id);
    if id.kind() != Kind::Dataset || found.sound().is_none() {
        trail.require_a(Kind::Dataset, id)?;
    }
    say!("{}", words::card(&found));
    if !confirm("Delete its rows? Calculations that read them can no longer be rerun.", false, yes)?
    {
        fail!("nothing was withdrawn");
    }
    match trail.withdraw(id, reason)? {
        Some(other) => say!("Withdrawn. Its file stays, because {other} has the same rows."),
        None => say!("Withdrawn, and its rows are deleted. Its manifest stays."),
    }
    Ok(())
}

fn brain(trail: &trail::Trail, command: Brain) -> Result<(), Failure> {
    let (action, name) = match command {
        Brain::Install { name } => (BrainAction::Install, name),
        Brain::Activate { name } => (BrainAction::Activate, name),
        Brain::Rollback { name } => (BrainAction::Rollback, name),
        Brain::Deactivate { name } => (BrainAction::Deactivate, name),
        Brain::List => {
            let (active, mut ids) = (trail.active_brains()?, trail.ids(Kind::Brain)?);
            ids.sort();
            let line = |id| {
                let mark = if active.values().any(|link| link.id == id) { "active" } else { "" };
                format!("{mark:<7}{}", words::card(&trail.find(id)))
            };
            let none = "No Brain is installed. Write brains/NAME/BRAIN.md, then `checkrein brain install NAME`.";
            say!("{}", show::lines(ids.into_iter().map(line), none));
            return Ok(());
        }
    };
    say!("{}", brain_changed(action, &trail.change_brain(&trail.plan_brain(action, &name)?)?));
    Ok(())
}
