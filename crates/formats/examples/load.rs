//! Times the loading of a bars file: `load FILE`.
//!
//! Prints one JSON line with the median of seven loads after a warm one.

use std::{
    env,
    error::Error,
    io::{self, Write},
    time::Instant,
};

use checkrein_formats::{Options, read};

/// As in the `checkrein` binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const RUNS: usize = 7;

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args().nth(1).ok_or("give a file")?;
    let load = || {
        let start = Instant::now();
        let import = read(&path, &Options::default());
        import.map(|import| (start.elapsed().as_secs_f64(), import.bars.len()))
    };
    let (first_s, bars) = load()?;
    let mut walls = (0..RUNS).map(|_| Ok(load()?.0)).collect::<Result<Vec<_>, Box<dyn Error>>>()?;
    walls.sort_by(f64::total_cmp);
    let line =
        serde_json::json!({ "wall_s": walls.get(RUNS / 2), "first_s": first_s, "bars": bars });
    Ok(writeln!(io::stdout(), "{line}")?)
}
