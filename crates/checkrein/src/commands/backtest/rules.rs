//! The strategies and the mandate that a backtest runs under.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use checkrein_kernel::{Mandate, MandateFile, Preset};
use checkrein_signals::{Library, Strategy};
use checkrein_store::input;
use checkrein_tools::{Failure, Strategies};

use super::data::File;
use crate::{cli::Account, place::Place};

#[derive(Debug, clap::Args)]
#[group(id = "rules")]
pub(super) struct Args {
    /// The limits to trade under [default: those of --home if it is given, or else a preset]
    #[arg(long, value_name = "FILE")]
    mandate: Option<PathBuf>,
    /// The limits that `init` would write [default: swing for daily strategies, or else learn]
    #[arg(long, value_name = "learn|topstep|swing", conflicts_with = "mandate")]
    preset: Option<Preset>,
    #[command(flatten)]
    account: Account,
}

pub(super) struct Rules {
    pub(super) file: Arc<MandateFile>,
    pub(super) source: String,
}

impl Args {
    pub(super) fn path(&self) -> Option<&Path> {
        self.mandate.as_deref()
    }

    pub(super) fn read(
        &self,
        place: &Place,
        files: &[File],
        strategies: &[Strategy],
    ) -> Result<Rules, Failure> {
        if let Some(path) = &self.mandate {
            let (bytes, source) =
                (input::read_given(path, MandateFile::LIMIT)?, path.display().to_string());
            let file = MandateFile::parse(&bytes).map_err(Failure::about(&source))?;
            return Ok(Rules { file: file.into(), source });
        }
        if place.home.is_some() && self.preset.is_none() {
            let mut context = place.owners_context()?;
            let source = context.home()?.mandate().display().to_string();
            return match context.harness()?.mandate()? {
                (file, None) => Ok(Rules { file, source }),
                (_, Some(broken)) => Err(broken.into()),
            };
        }
        let is_daily = strategies.iter().all(|strategy| !strategy.timeframe.is_intraday());
        let preset = self.preset.unwrap_or(if is_daily { Preset::Swing } else { Preset::Learn });
        let symbols: Vec<_> = files.iter().filter(|one| one.traded).map(|one| one.symbol).collect();
        let file = MandateFile::parse(preset.text(&symbols).as_bytes())?.into();
        Ok(Rules { file, source: format!("the {preset} preset") })
    }

    pub(super) fn account<'a>(&self, file: &'a MandateFile) -> Result<&'a Mandate, Failure> {
        Ok(self.account.one().find(file)?.1)
    }
}

/// A name in the library comes before a path that is spelled the same.
pub(crate) fn strategy(library: &Library, named: &str) -> Result<Strategy, Failure> {
    let is_path = named.contains(['/', '.']) || Path::new(named).exists();
    if is_path && library.get(named).is_none() {
        return library
            .load(named.as_ref())
            .map_err(|invalid| Failure(format!("{named} cannot be used:\n{invalid}")));
    }
    Strategies::find(library, named).cloned()
}
