//! The MCP server that a launched host is given. It only passes calls to the process that launched it.

use std::path::Path;

use checkrein_hosts::launch::{Relay, ToolReply, ToolSpec};
use checkrein_tools::Failure;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        self, CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
        Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};

pub(crate) fn run(pass: &Path) -> Result<(), Failure> {
    super::serve(Handler(Relay::open(pass).map_err(Failure::about(pass.display()))?))
}

struct Handler(Relay);

fn ended(_: std::io::Error) -> ErrorData {
    ErrorData::internal_error("this cycle has ended, and its tools with it", None)
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("checkrein", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let describe = |ToolSpec { name, about, schema }| model::Tool::new(name, about, schema);
        let tools = self.0.tools().map_err(ended)?.into_iter().map(describe).collect();
        Ok(ListToolsResult::with_all_items(tools)
            .with_ttl_ms(0)
            .with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let arguments = request.arguments.unwrap_or_default().into();
        let ToolReply { text, is_error } = self.0.call(&request.name, arguments).map_err(ended)?;
        let content = vec![ContentBlock::text(text)];
        Ok(if is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }
            .into())
    }
}
