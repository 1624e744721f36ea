//! The long run of the fault simulator, and its companions.

use std::{
    error::Error,
    io::{Write, stderr, stdout},
    path::Path,
    process::ExitCode,
    sync::Arc,
};

use checkrein_faults::{Tally, run, story, write_history};
use checkrein_store::{FileSystem, Home};

const USAGE: &str = "usage:
  checkrein-faults run COUNT [FIRST_SEED]    play COUNT schedules, and tell the first that fails
  checkrein-faults story SEED                tell all that happens under one seed
  checkrein-faults history HOME RECORDS      give the paper account sim a long ledger";

/// How many schedules are played between two lines of progress.
const BATCH: u64 = 10_000;
const FAILURES_SHOWN: usize = 20;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match dispatch(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(stderr(), "{error}");
            ExitCode::FAILURE
        }
    }
}

fn dispatch(arguments: &[&str]) -> Result<(), Box<dyn Error>> {
    let number = |text: &str| text.parse().map_err(|_| format!("{text:?} is not a whole number"));
    match *arguments {
        ["run", count] => run_long(0, number(count)?),
        ["run", count, first] => run_long(number(first)?, number(count)?),
        ["story", seed] => Ok(write!(stdout(), "{}", story(number(seed)?))?),
        ["history", home, records] => write_history(
            &Home::open(Arc::new(FileSystem::default()), Path::new(home))?,
            number(records)?,
        ),
        _ => Err(USAGE.into()),
    }
}

fn run_long(first: u64, count: u64) -> Result<(), Box<dyn Error>> {
    let (mut tally, mut failed, end) = (Tally::default(), 0, first.saturating_add(count));
    for from in (first..end).step_by(BATCH as usize) {
        let until = end.min(from.saturating_add(BATCH));
        let (more, failures) = run(from..until);
        if let (0, Some(failure)) = (failed, failures.first()) {
            writeln!(stdout(), "{}", story(failure.seed))?;
        }
        for failure in failures.iter().take(FAILURES_SHOWN) {
            writeln!(stdout(), "{failure}")?;
        }
        (tally, failed) = (tally.plus(&more), failed + failures.len());
        writeln!(stdout(), "{} played, {failed} failed", until - first)?;
    }
    write!(stdout(), "\n{tally}")?;
    if failed == 0 { Ok(()) } else { Err(format!("{failed} schedules broke a promise").into()) }
}
