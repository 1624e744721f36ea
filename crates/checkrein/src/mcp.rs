//! `checkrein mcp`: one server's part of the tool table.

pub(crate) mod relay;
mod transport;

use std::{
    process::ExitCode,
    sync::{Mutex, PoisonError},
};

use checkrein_store::Digest;
use checkrein_tools::{Context, Failure, Output, Role, Server, Tool, show};
use checkrein_trading::Agent;
use rmcp::{
    ErrorData,
    model::{self, ToolAnnotations},
};
use serde_json::{Map, Value};

use self::transport::{Offer, serve};
use crate::place::Place;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// harness for reads and plans, broker for accounts and orders, or research for evidence
    #[arg(value_parser = parse_server)]
    server: Server,
    /// Serve only this role's tools. Only executor may order [default: the role that the hook proves for each call]
    #[arg(long)]
    role: Option<Role>,
    /// The caller's model, to record beside each decision
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The SHA-256 of the caller's prompt, to record likewise
    #[arg(long, value_name = "HASH")]
    prompt: Option<Digest>,
}

fn parse_server(name: &str) -> Result<Server, String> {
    Server::ALL
        .into_iter()
        .find(|server| server.name() == name)
        .ok_or_else(|| "it is harness, broker or research".into())
}

pub(crate) fn run(args: Args, place: &Place) -> Result<ExitCode, Failure> {
    let Args { server, role, model, prompt } = args;
    let mut context = place.context(role)?;
    // A role is authority, so one who is kept out of the home should hear so at once.
    if role.is_some() {
        context.home()?;
    }
    let agent = Agent { model, prompt };
    if !agent.is_unknown() {
        context.set_agent(agent)?;
    }
    // A host starts its servers as it reads the desk's instructions, long before any order.
    if server == Server::Harness && context.options().desk.is_some() {
        let options = context.options().clone();
        std::thread::spawn(|| Context::new(options).review_desk());
    }
    serve(Box::new(Table { server, role, context: Mutex::new(context) }))
        .map(|()| ExitCode::SUCCESS)
}

struct Table {
    server: Server,
    role: Option<Role>,
    context: Mutex<Context>,
}

impl Offer for Table {
    fn name(&self) -> String {
        format!("checkrein-{}", self.server.name())
    }

    fn instructions(&self) -> Option<&'static str> {
        Some(self.server.instructions())
    }

    fn tools(&self) -> Result<Vec<model::Tool>, ErrorData> {
        let describe = |tool: &Tool| {
            model::Tool::new(tool.name, tool.about, tool.served_schema())
                .with_annotations(ToolAnnotations::new().read_only(tool.read_only))
        };
        Ok(self.server.tools(self.role).map(describe).collect())
    }

    fn call(&self, name: &str, arguments: Map<String, Value>) -> Result<Output, ErrorData> {
        let Some(tool) = Tool::named(name).filter(|tool| tool.server == self.server) else {
            let known = show::listed(self.server.tools(self.role).map(|tool| tool.name), "none");
            let why = format!("this server has no such tool; it has {known}");
            return Err(ErrorData::invalid_params(why, None));
        };
        let mut context = self.context.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(tool.serve(&mut context, arguments))
    }
}
