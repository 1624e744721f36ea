//! Prints a bars file as canonical CSV, with its audit on standard error.
//!
//! `import FILE [symbol=S] [zone=ZONE] [stamp=open|close] [date-order=dmy|mdy|ymd]`

use std::{
    env,
    error::Error,
    io::{self, Write},
    process::ExitCode,
};

use checkrein_formats::{Fields, Options, read, write_csv};

fn run() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let path = arguments.next().ok_or("give a file")?;
    let mut options = Options::default();
    for argument in arguments {
        match argument.split_once('=') {
            Some(("symbol", value)) => options.symbol = Some(value.to_owned()),
            Some(("zone", value)) => options.zone = Some(value.parse()?),
            Some(("stamp", value)) => options.stamp = Some(value.parse()?),
            Some(("date-order", value)) => options.date_order = Some(value.parse()?),
            _ => return Err(format!("unknown argument {argument}").into()),
        }
    }
    let import = read(path, &options)?;
    write!(io::stderr(), "{}", import.audit())?;
    Ok(write_csv(io::stdout(), &import.bars, Fields::Omit)?)
}

fn main() -> io::Result<ExitCode> {
    let Err(error) = run() else { return Ok(ExitCode::SUCCESS) };
    writeln!(io::stderr(), "error: {error}")?;
    Ok(ExitCode::FAILURE)
}
