//! The MCP server that a launched host is given. It only passes calls to the process that launched it.

use std::path::Path;

use checkrein_hosts::launch::{Relay, ToolReply, ToolSpec};
use checkrein_tools::{Failure, Output};
use rmcp::{ErrorData, model};
use serde_json::{Map, Value};

use super::transport::{Offer, serve};

pub(crate) fn run(pass: &Path) -> Result<(), Failure> {
    serve(Box::new(Relay::open(pass).map_err(Failure::about(pass.display()))?))
}

fn ended(_: std::io::Error) -> ErrorData {
    ErrorData::internal_error("this cycle has ended, and its tools with it", None)
}

impl Offer for Relay {
    fn name(&self) -> String {
        "checkrein".into()
    }

    fn instructions(&self) -> Option<&'static str> {
        None
    }

    fn tools(&self) -> Result<Vec<model::Tool>, ErrorData> {
        let describe = |ToolSpec { name, about, schema }| model::Tool::new(name, about, schema);
        Ok(Relay::tools(self).map_err(ended)?.into_iter().map(describe).collect())
    }

    fn call(&self, name: &str, arguments: Map<String, Value>) -> Result<Output, ErrorData> {
        let ToolReply { text, is_error } =
            Relay::call(self, name, arguments.into()).map_err(ended)?;
        Ok(Output { text, is_error })
    }
}
