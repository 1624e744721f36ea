//! The commands that set up a desk and check it.

mod attach;
mod doctor;
mod practice;

use std::{
    collections::BTreeSet,
    env,
    path::{Path, PathBuf},
    sync::Arc,
};

use checkrein_hosts::{Desk, Host, resolve};
use checkrein_store::{FileSystem, Home, Realm};
use checkrein_tools::{Failure, Role, Server, fail};

use crate::{place::Place, print::quoted};

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub(crate) enum Command {
    /// Prepare a folder for Claude Code, Codex and opencode, or bring it up to date
    Attach(attach::Args),
    /// Take out of a folder all that attach put in
    Detach(attach::Common),
    /// Check a desk's hosts, trust, hooks and sandboxes
    Doctor(doctor::Args),
}

pub(crate) fn run(command: Command, place: &Place) -> Result<(), Failure> {
    match command {
        Command::Attach(args) => attach::attach(args, place),
        Command::Detach(args) => attach::detach(args, place),
        Command::Doctor(args) => doctor::run(args, place),
    }
}

#[derive(Debug, clap::Args)]
struct Folder {
    /// The desk [default: the one that you are in]
    dir: Option<PathBuf>,
}

impl Folder {
    fn path(&self, place: &Place) -> Result<PathBuf, Failure> {
        let here = env::current_dir().unwrap_or_default();
        let around = || here.ancestors().find(|folder| folder.join(".checkrein").is_dir());
        let Some(folder) = self.dir.as_deref().or(place.desk.as_deref()).or_else(around) else {
            fail!("you are not in a desk; name its folder, as in `checkrein attach ~/desk`")
        };
        if folder.exists() && !folder.is_dir() {
            fail!("{} is a file, and a desk is a folder", quoted(folder));
        }
        Ok(resolve(folder)?)
    }
}

fn open(home: &Path) -> Result<Home, Failure> {
    Ok(Home::open(Arc::new(FileSystem::default()), home)?)
}

pub(super) fn describe(
    folder: PathBuf,
    hosts: BTreeSet<Host>,
    home: PathBuf,
    realm: Realm,
) -> Result<Desk, Failure> {
    let root = resolve(&Home::root()?)?;
    let all = Home::locate_all()?.into_iter().chain([home.clone()]);
    // Denying the root also covers the named homes that are made later.
    let homes = all.filter(|home| !home.starts_with(&root)).chain([root.clone()]).collect();
    let name = home.file_name().map(Path::new).filter(|_| home.parent() == Some(&root));
    let withheld = |&role: &Role| {
        let tools = Server::ALL.into_iter().flat_map(|server| server.tools(None));
        let tools = tools.filter(|tool| !tool.allows(Some(role)));
        (role.name(), tools.map(|tool| (tool.server.name(), tool.name)).collect())
    };
    Ok(Desk {
        owners_command: format!("checkrein --home {}", quoted(name.unwrap_or(&home))),
        program: env::current_exe()?,
        simulated: realm == Realm::Simulated,
        withheld: Role::ALL.iter().map(withheld).collect(),
        folder,
        hosts,
        home,
        homes,
    })
}
