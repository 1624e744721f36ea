//! Registers a connector that an agent has written in the desk.

use checkrein_brokers::{Connector, ConnectorName};
use checkrein_store::Realm;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::{
    Context, Failure, Grant, NOT_GRANTED, Role, Server, fail,
    table::{Call, Reply},
};

impl Grant {
    /// The manual's page on connectors, which is all that an agent needs to write one.
    pub const CONNECTOR_GUIDE: &str = include_str!("../../../../docs/connectors.md");

    /// Unlike other grants it names no hash, since the files are yet to be written. The owner
    /// accepts those by enabling them.
    pub fn register(context: &mut Context, name: ConnectorName) -> Result<Self, Failure> {
        if context.home()?.realm() == Realm::Simulated {
            fail!("this desk's home is simulated, and only a real one has connectors");
        }
        Ok(Self::Register { name })
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct ConnectorRegister {
    #[schemars(with = "String")]
    name: ConnectorName,
}

impl Call for ConnectorRegister {
    const NAME: &str = "connector_register";
    const SERVER: Server = Server::Broker;
    const ABOUT: &str = "Pins the broker's MCP server in the desk's connectors/NAME, disabled. It works once, in a turn that the owner began with `$checkrein-build NAME`.";
    const ROLES: &[Role] = &[Role::HeadManager];
    const READ_ONLY: bool = false;

    fn run(self, context: &mut Context) -> Result<Reply, Failure> {
        let name = self.name;
        if context.grant.take() != Some(Grant::Register { name }) {
            fail!("{NOT_GRANTED}");
        }
        let home = context.home()?;
        let connector =
            Connector::register_from_desk(&home, name, context.options().desk.as_deref())?;
        let hash = connector.registered.hash;
        let text = format!(
            "Registered {name}, hash {}. It does not run until the owner has read it and run `checkrein connector enable {name}`.",
            hash.short()
        );
        Ok(Reply::new(text, json!({"name": name, "hash": hash})))
    }
}
