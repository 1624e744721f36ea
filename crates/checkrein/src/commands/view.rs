//! `checkrein view`.

use checkrein_tools::Failure;
use checkrein_viewer::{Settings, Viewer};

use crate::place::Place;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The port to listen on [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

pub(crate) fn run(args: &Args, place: &Place) -> Result<(), Failure> {
    let options = place.context(None)?.options().clone();
    let viewer = Viewer::bind(Settings {
        // Commands on the pages are pasted in other folders than this one.
        program: if place.home.is_some() {
            Place::at(&options.home).program()
        } else {
            place.program()
        },
        home: options.home,
        desk: options.desk,
        port: args.port.unwrap_or(0),
    })?;
    say!("{}", viewer.url());
    warn!("Open that address in a browser. It is read-only, and only this machine can reach it.");
    warn!("Whoever has it can see your account, so keep it from your agents. Ctrl-C ends it.");
    viewer.serve();
    Ok(())
}
