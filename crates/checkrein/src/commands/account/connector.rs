//! `checkrein connector`.

use std::path::PathBuf;

use checkrein_brokers::{Connector, ConnectorName};
use checkrein_tools::{Failure, fail, show};

use crate::{commands::owner, place::Place, print::quoted};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Pin a copy of a server by its hash. It does not run until you enable it
    Register {
        /// What to call it here
        name: ConnectorName,
        /// The folder with the server and all that it needs [default: the desk's connectors/NAME]
        #[arg(long, value_name = "DIR", requires = "command")]
        from: Option<PathBuf>,
        /// What starts it in that folder, such as: -- node dist/index.js
        #[arg(last = true, requires = "from")]
        command: Vec<String>,
    },
    /// Let the version that was last registered run, with the broker's keys and the network
    Enable {
        /// As `connector list` shows it
        name: ConnectorName,
    },
    /// Stop it from running. Its accounts then cannot be reached, even to exit
    Disable {
        /// As `connector list` shows it
        name: ConnectorName,
    },
    /// Show each connector, its hash and whether it is enabled
    List,
}

pub(super) fn run(command: Command, place: &Place) -> Result<(), Failure> {
    let mut context = place.context(None)?;
    let home = super::real_home(&mut context)?;
    match command {
        Command::Register { name, from, command } => {
            let connector = match from {
                Some(folder) => {
                    Connector::register(&home, name, &folder, command, &Connector::shelf()?)?
                }
                None => {
                    Connector::register_from_desk(&home, name, context.options().desk.as_deref())?
                }
            };
            say!("{}\nNext: {} connector enable {name}", describe(&connector), place.program());
        }
        Command::Enable { name } => {
            let connector = Connector::read(&home, name)?;
            say!("{}", describe(&connector));
            say!(
                "It will have your broker's keys and the network, and could trade past the gate. Read those files first."
            );
            if !owner::confirm("Enable it?", true, false)? {
                fail!("not enabled");
            }
            connector.enable(&home)?;
            say!(
                "Enabled. Next: {} account add NAME --broker mcp --connector {name}",
                place.program()
            );
        }
        Command::Disable { name } => {
            Connector::read(&home, name)?.disable(&home)?;
            say!(
                "{name} is disabled. Orders at the broker stay as they are, with nothing to manage them."
            );
        }
        Command::List => say!(
            "{}",
            show::lines(Connector::all(&home).iter().map(describe), "No connector is registered.")
        ),
    }
    Ok(())
}

fn describe(connector: &Connector) -> String {
    let Connector { name, registered, enabled, .. } = connector;
    let state = match enabled {
        Some(enabled) if enabled == registered => "enabled".into(),
        Some(enabled) => format!("not enabled; the earlier {} still runs", enabled.hash.short()),
        None => "disabled".into(),
    };
    let (command, files) = (show::inert(&registered.command.join(" ")), quoted(&registered.folder));
    format!(
        "{name}, hash {}: {state}\n  Command  {command}\n  Files    {files}",
        registered.hash.short()
    )
}
