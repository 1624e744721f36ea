//! Where a backtest's report goes.

use std::path::{Path, PathBuf};

use checkrein_lab::Report;
use checkrein_tools::{Failure, fail};

use crate::commands::files::replace;

#[derive(Debug, clap::Args)]
#[group(id = "output")]
pub(super) struct Args {
    /// Write every closed trade to this CSV file
    #[arg(long, value_name = "FILE")]
    trades: Option<PathBuf>,
    /// Write the report, with charts, as one web page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    /// Refuses, before a long run, what could not be written or would overwrite one of `inputs`.
    pub(super) fn check<'a>(&self, inputs: impl Iterator<Item = &'a Path>) -> Result<(), Failure> {
        let inputs: Vec<_> = inputs.filter_map(|input| input.canonicalize().ok()).collect();
        if self.trades.is_some() && self.trades == self.html {
            fail!("--trades and --html name the same file");
        }
        for out in self.trades.iter().chain(&self.html) {
            if out.canonicalize().is_ok_and(|out| inputs.contains(&out)) {
                fail!("{} is being read; name another file, so that it is kept", out.display());
            }
            if out.is_dir() || !std::path::absolute(out)?.with_file_name("").is_dir() {
                fail!("{} cannot be written; name a file in a folder that exists", out.display());
            }
        }
        Ok(())
    }

    pub(super) fn write(&self, report: &Report) -> Result<(), Failure> {
        if let Some(path) = &self.trades {
            replace(path, |file| report.write_trades(file))?;
        }
        if let Some(path) = &self.html {
            replace(path, |file| write!(file, "{}", report.html()))?;
        }
        let text = if self.json { serde_json::to_string(report)? } else { report.to_string() };
        say!("{}", text.trim_end());
        Ok(())
    }
}
