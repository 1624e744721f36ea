//! MCP over standard input and output, for both the handshake generation and the stateless one.
//!
//! A call runs to its end on the one thread, with nothing to await. So calls never overlap, and a
//! host's `notifications/cancelled` cannot stop an order halfway.

use checkrein_tools::{Failure, Output};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        self, CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
        Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::{RequestContext, ServerInitializeError},
    transport::{async_rw::AsyncRwTransport, io::stdio_pipes},
};
use serde_json::{Map, Value};

/// Twice the longest argument. A longer message is dropped unparsed, and answered as invalid.
const LONGEST_MESSAGE: usize = 2 << 20;

/// What a server offers. It is used as `dyn`, so that the SDK's large generics are compiled once.
pub(super) trait Offer: Send + Sync {
    fn name(&self) -> String;
    fn instructions(&self) -> Option<&'static str>;
    fn tools(&self) -> Result<Vec<model::Tool>, ErrorData>;
    fn call(&self, name: &str, arguments: Map<String, Value>) -> Result<Output, ErrorData>;
}

/// Returns when the host closes the connection.
pub(super) fn serve(offer: Box<dyn Offer>) -> Result<(), Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let (input, output) = stdio_pipes();
        let lines = AsyncRwTransport::<RoleServer, _, _>::new(input, output);
        match Handler(offer).serve(lines.with_max_line_length(LONGEST_MESSAGE)).await {
            Ok(service) => service.waiting().await.map(drop).map_err(Failure::from),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    });
    // A thread may still be blocked on standard input.
    runtime.shutdown_background();
    served
}

struct Handler(Box<dyn Offer>);

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(self.0.name(), env!("CARGO_PKG_VERSION")));
        match self.0.instructions() {
            Some(instructions) => config.with_instructions(instructions),
            None => config,
        }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = ListToolsResult::with_all_items(self.0.tools()?);
        Ok(tools.with_ttl_ms(0).with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Output { text, is_error } =
            self.0.call(&request.name, request.arguments.unwrap_or_default())?;
        let content = vec![ContentBlock::text(text)];
        let result = if is_error {
            CallToolResult::error(content)
        } else {
            CallToolResult::success(content)
        };
        Ok(result.into())
    }
}
