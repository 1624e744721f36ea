//! Which home and desk a command works on.

use std::{path::PathBuf, sync::Arc};

use checkrein_store::{FileSystem, Home};
use checkrein_tools::{Context, Failure, Options, Role};

use crate::{commands::watch, print::quoted};

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Where")]
pub(crate) struct Place {
    /// A home's name, or a path with a / in it [default: main, or else practice]
    #[arg(
        long,
        global = true,
        env = "CHECKREIN_HOME",
        hide_env_values = true,
        value_name = "HOME"
    )]
    pub(crate) home: Option<PathBuf>,
    /// The desk with your strategies [default: found from this folder upward]
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) desk: Option<PathBuf>,
}

impl Place {
    pub(crate) fn at(home: &std::path::Path) -> Self {
        Self { home: Some(home.to_owned()), desk: None }
    }

    pub(crate) fn home_path(&self) -> Result<PathBuf, Failure> {
        Ok(self.home.as_deref().map_or_else(Home::locate_default, Home::locate)?)
    }

    /// For a command that reads strategies.
    pub(crate) fn context(&self, role: Option<Role>) -> Result<Context, Failure> {
        let desk = match &self.desk {
            Some(desk) => Some(desk.canonicalize().map_err(Failure::about(desk.display()))?),
            None => std::env::current_dir().ok().and_then(|folder| Context::find_desk(&folder)),
        };
        self.context_at(desk, role)
    }

    /// For the owner's commands, which mean the same from whatever folder they are run.
    pub(crate) fn owners_context(&self) -> Result<Context, Failure> {
        self.context_at(None, None)
    }

    /// A desk that has moved must not stop the guard, so its path is taken as it is given.
    pub(crate) fn hook_options(&self) -> Result<Options, Failure> {
        let desk = match &self.desk {
            Some(desk) => desk.canonicalize().or_else(|_| std::path::absolute(desk))?,
            None => {
                std::env::current_dir().map(|here| Context::find_desk(&here).unwrap_or(here))?
            }
        };
        self.options(Some(desk), None)
    }

    fn context_at(&self, desk: Option<PathBuf>, role: Option<Role>) -> Result<Context, Failure> {
        self.options(desk, role).map(Context::new)
    }

    fn options(&self, desk: Option<PathBuf>, role: Option<Role>) -> Result<Options, Failure> {
        let disk = Arc::new(FileSystem::default());
        Ok(Options { disk, home: self.home_path()?, desk, role, revive: Some(watch::revive) })
    }

    /// `checkrein`, with whatever it takes to reach this home again.
    pub(crate) fn program(&self) -> String {
        let named = self
            .home
            .as_deref()
            .filter(|home| Some(home.as_os_str()) != std::env::var_os("CHECKREIN_HOME").as_deref());
        named.map_or("checkrein".into(), |home| format!("checkrein --home {}", quoted(home)))
    }
}
