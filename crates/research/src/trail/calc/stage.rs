//! Runs one script in a folder that holds its inputs and the two files that it may write.

use std::{collections::BTreeMap, fs, io, path::Path, time::Duration};

use checkrein_formats::frame::{self, Frame};
use checkrein_store::{Bounds, Child, Ending, FileError, Finished, input};
use serde::Deserialize;

use super::{Computed, Metric, Python};
use crate::{Error, invalid, one_line};

const MEMORY_GB: u64 = 2;
const FILE_MB: u64 = 64;
const PRINTED_KB: usize = 256;
const MOST_METRICS: usize = 100;
const RESULT: &str = "result.json";
const TABLE: &str = "table.parquet";
/// Files with these endings are read as a dataset's file is.
const TABLES: [&str; 7] = [".csv", ".tsv", ".jsonl", ".ndjson", ".xlsx", ".xls", ".ods"];
/// One thread and no reserved arenas, so that sums repeat and the memory limit means what it says.
const ENVIRONMENT: [(&str, &str); 10] = [
    ("PYTHONHASHSEED", "0"),
    ("PYTHONUTF8", "1"),
    ("PYTHONUNBUFFERED", "1"),
    ("TZ", "UTC"),
    ("OMP_NUM_THREADS", "1"),
    ("OPENBLAS_NUM_THREADS", "1"),
    ("MKL_NUM_THREADS", "1"),
    ("POLARS_MAX_THREADS", "1"),
    ("MALLOC_ARENA_MAX", "1"),
    ("ARROW_DEFAULT_MEMORY_POOL", "system"),
];

/// An input, as the script finds it.
pub(super) struct Staged {
    name: String,
    file: String,
    bytes: Vec<u8>,
}

impl Staged {
    pub(super) fn new(name: &str, ending: &str, bytes: Vec<u8>) -> Self {
        Self { name: name.into(), file: format!("input-{name}.{ending}"), bytes }
    }

    /// Beside a table go its rows and the notes on them, or else why it cannot be read.
    fn write(&self, stage: &Path) -> io::Result<()> {
        fs::write(stage.join(&self.file), &self.bytes)?;
        if !TABLES.iter().any(|ending| self.file.ends_with(ending)) {
            return Ok(());
        }
        let beside = |ending| stage.join(format!("{}.{ending}", self.file));
        match Frame::read(&self.bytes, &frame::Options::default()).map(Frame::oldest_first) {
            Ok(frame) => {
                fs::write(beside("parquet"), frame.to_parquet()?)?;
                fs::write(beside("notes"), frame.notes.join(" "))
            }
            Err(why) => fs::write(beside("notes"), why.to_string()),
        }
    }
}

pub(super) fn is_name(name: &str) -> bool {
    (1..=60).contains(&name.len()) && name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_')
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Outcome {
    Done { metrics: Vec<Metric> },
    Failed { error: String, refusal: Option<Refusal> },
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Refusal {
    Network,
    Process,
    File,
    Size,
    Memory,
    Package,
}

impl Python {
    pub(super) fn compute(
        &self,
        under: &Path,
        script: &str,
        inputs: &[Staged],
        time: Duration,
    ) -> Result<Computed, Error> {
        let stage = tempfile::tempdir_in(under).map_err(FileError::at(under))?;
        let finished =
            self.run(stage.path(), script, inputs, time).map_err(FileError::at(under))?;
        let limit = (FILE_MB << 20) as usize;
        let read =
            |name| input::read_plain(&stage.path().join(name), limit).map_err(FileError::at(under));
        let outcome = serde_json::from_slice(&read(RESULT)?).ok();
        let metrics = match (finished.ending, outcome) {
            (Ending::Exited(_), Some(Outcome::Done { metrics })) => check(metrics)?,
            (Ending::Exited(_), Some(Outcome::Failed { error, refusal })) => {
                let why = refusal.map_or("failed".into(), |refusal| self.explain(&refusal));
                return invalid(format!("the script {why}. {:.1000}", one_line(&error)));
            }
            _ => return invalid(format!("the script {}", ended(&finished, time))),
        };
        let table = Some(read(TABLE)?).filter(|bytes| !bytes.is_empty());
        let table = table.map(|bytes| Frame::read(&bytes, &frame::Options::default())).transpose();
        let printed = String::from_utf8_lossy(&[finished.stdout, finished.stderr].concat()).into();
        Ok(Computed {
            metrics,
            table: table.or_else(|why| invalid(format!("its table: {why}")))?,
            printed,
        })
    }

    fn run(
        &self,
        stage: &Path,
        script: &str,
        inputs: &[Staged],
        time: Duration,
    ) -> io::Result<Finished> {
        for (file, text) in [("script.py", script), (RESULT, ""), (TABLE, "")] {
            fs::write(stage.join(file), text)?;
        }
        inputs.iter().try_for_each(|input| input.write(stage))?;
        let files: BTreeMap<_, _> = inputs.iter().map(|one| (&one.name, &one.file)).collect();
        let mut command = (self.sandbox.clone().reading(stage))
            .writing(stage.join(RESULT))
            .writing(stage.join(TABLE))
            .with_memory(MEMORY_GB << 30)
            .with_file_size(FILE_MB << 20)
            .with_processor_time(2 * time.as_secs() + 5)
            .command(&self.program)?;
        command.args([
            "-B",
            "-s",
            "-c",
            include_str!("driver.py"),
            &serde_json::to_string(&files)?,
        ]);
        command.current_dir(stage).env_remove("PATH").env("HOME", stage).envs(ENVIRONMENT);
        command.envs(self.user_packages.iter().map(|folder| ("PYTHONPATH", folder)));
        Child::run(&mut command, &[], Bounds::new(time, PRINTED_KB << 10))
    }

    /// Completes "the script ...".
    fn explain(&self, refusal: &Refusal) -> String {
        let why = match refusal {
            Refusal::Network => {
                "it has no network. Save the data as a dataset or source, and declare it as an input"
            }
            Refusal::Process => "it may start no other process. Compute in this one",
            Refusal::File => {
                "it may read only its declared inputs, and write only through metric() and table()"
            }
            Refusal::Size => &format!("its table may be up to {FILE_MB} MB"),
            Refusal::Memory => {
                &format!("it may use up to {MEMORY_GB} GB of memory. Load fewer columns or rows")
            }
            Refusal::Package => {
                return format!(
                    "needs a package that {} lacks. The owner installs it, or chooses another Python \
                     with `checkrein calc python PATH`",
                    self.program.display()
                );
            }
        };
        format!("was stopped: {why}")
    }
}

/// Completes "the script ...", for one that left no result.
fn ended(finished: &Finished, time: Duration) -> String {
    match finished.ending {
        Ending::TimedOut => format!("was stopped: it did not finish in {time:?}"),
        Ending::Flooded => {
            format!("was stopped: it printed over {PRINTED_KB} KB. Return rows with table()")
        }
        ending => format!(
            "{ending} before it returned a result, which a library may do when it cannot have more \
             than {MEMORY_GB} GB of memory. {}",
            finished.complaint().unwrap_or_default()
        ),
    }
}

fn check(metrics: Vec<Metric>) -> Result<Vec<Metric>, Error> {
    // A digit in a unit would become part of the figure that is filled in.
    let is_unit =
        |unit: &str| unit.len() <= 20 && !unit.contains(|c: char| c.is_numeric() || c.is_control());
    match metrics.iter().find(|metric| !is_name(&metric.name) || !is_unit(&metric.unit)) {
        Some(Metric { name, .. }) => invalid(format!(
            "metric {name:.60} needs a name of letters, digits and _, and a short unit such as % or $"
        )),
        None if metrics.len() > MOST_METRICS => invalid(format!(
            "a script returns up to {MOST_METRICS} metrics; return more with table()"
        )),
        None => Ok(metrics),
    }
}
