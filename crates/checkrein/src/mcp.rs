//! The tool table over MCP, for both the handshake generation and the stateless one.
//!
//! A call runs to its end on the one thread, with nothing to await. So calls never overlap, and a
//! host's `notifications/cancelled` cannot stop an order halfway.

pub(crate) mod relay;

use std::{
    process::ExitCode,
    sync::{Mutex, PoisonError},
};

use checkrein_store::Digest;
use checkrein_tools::{Context, Failure, Role, Server, Tool};
use checkrein_trading::Agent;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        self, CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
        Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
        ToolAnnotations,
    },
    service::{RequestContext, ServerInitializeError},
};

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
    serve(Handler { server, role, context: Mutex::new(context) }).map(|()| ExitCode::SUCCESS)
}

fn serve(handler: impl ServerHandler) -> Result<(), Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        match handler.serve(rmcp::transport::io::stdio_pipes()).await {
            Ok(service) => service.waiting().await.map(drop).map_err(Failure::from),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    });
    // A thread may still be blocked on standard input.
    runtime.shutdown_background();
    served
}

struct Handler {
    server: Server,
    role: Option<Role>,
    context: Mutex<Context>,
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(
                format!("checkrein-{}", self.server.name()),
                env!("CARGO_PKG_VERSION"),
            ))
            .with_instructions(self.server.instructions())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let describe = |tool: &Tool| {
            model::Tool::new(tool.name, tool.about, tool.served_schema())
                .with_annotations(ToolAnnotations::new().read_only(tool.read_only))
        };
        let tools =
            ListToolsResult::with_all_items(self.server.tools(self.role).map(describe).collect());
        Ok(tools.with_ttl_ms(0).with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = Tool::named(&request.name).filter(|tool| tool.server == self.server)
        else {
            let known = checkrein_tools::show::listed(
                self.server.tools(self.role).map(|tool| tool.name),
                "none",
            );
            return Err(ErrorData::invalid_params(
                format!("this server has no such tool; it has {known}"),
                None,
            ));
        };
        let mut context = self.context.lock().unwrap_or_else(PoisonError::into_inner);
        let output = tool.serve(&mut context, request.arguments.unwrap_or_default());
        let content = vec![ContentBlock::text(output.text)];
        Ok(if output.is_error {
            CallToolResult::error(content)
        } else {
            CallToolResult::success(content)
        }
        .into())
    }
}
