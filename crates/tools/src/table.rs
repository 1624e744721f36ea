//! The table of tools, and the one way in which any of them is called.

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::{
    Context, Failure, Role, arguments,
    broker::{self, unproven},
    fail, grant, harness,
    proof::Unproven,
    research,
};

pub(crate) type Arguments = Map<String, Value>;
type ExitOnly = fn(&mut Context, Arguments, Unproven) -> Result<Reply, Failure>;

/// Hosts cut longer replies, or move them to a file that the agent may not be able to read.
const LARGEST_REPLY: usize = 256 << 10;

pub static TOOLS: &[Tool] = &[
    Tool::of::<harness::BarsFetch>(),
    Tool::of::<harness::StrategiesList>(),
    Tool::of::<harness::StrategiesShow>(),
    Tool::of::<harness::StrategiesValidate>(),
    Tool::of::<harness::StrategiesScan>(),
    Tool::of::<harness::StrategiesRecent>(),
    Tool::of::<harness::Screen>(),
    Tool::of::<harness::OrderPlan>(),
    Tool::of::<harness::OptionsChain>(),
    Tool::of::<harness::MarketSnapshot>(),
    Tool::of::<harness::MtfRead>(),
    Tool::of::<harness::BlackoutsList>(),
    Tool::of::<harness::BlackoutsAdd>(),
    Tool::of::<harness::CombineStatus>(),
    Tool::of::<harness::JournalAdd>(),
    Tool::of::<harness::JournalRead>(),
    Tool::of::<harness::Lessons>(),
    Tool::of::<harness::Reconcile>(),
    Tool::of::<harness::Backtest>(),
    Tool::of::<harness::MemoryRead>(),
    Tool::of::<harness::MemorySearch>(),
    Tool::of::<harness::MemoryWrite>(),
    Tool::of::<harness::MemoryForget>(),
    Tool::of::<harness::ThreadsRead>(),
    Tool::of::<harness::ThreadsWrite>(),
    Tool::of::<harness::Delegate>(),
    Tool::of::<broker::GetServerConfig>(),
    Tool::of::<broker::ListAccounts>(),
    Tool::of::<broker::GetAccountSnapshot>(),
    Tool::of::<broker::ListOpenPositions>(),
    Tool::of::<broker::ListOpenOrders>(),
    Tool::of::<broker::ListAvailableContracts>(),
    Tool::of::<broker::SearchContracts>(),
    Tool::of::<broker::GetContract>(),
    Tool::of::<broker::GetQuote>(),
    Tool::of::<broker::GetBars>(),
    Tool::of::<broker::SearchOrders>(),
    Tool::of::<broker::SearchTrades>(),
    Tool::of::<broker::GetPerformance>(),
    Tool::of::<broker::PlaceOrder>().or_unproven(unproven::place),
    Tool::of::<broker::ModifyOrder>().or_unproven(unproven::modify),
    Tool::of::<broker::CancelOrder>().or_unproven(unproven::as_usual::<broker::CancelOrder>),
    Tool::of::<broker::ClosePosition>().or_unproven(unproven::as_usual::<broker::ClosePosition>),
    Tool::of::<broker::PartialClosePosition>()
        .or_unproven(unproven::as_usual::<broker::PartialClosePosition>),
    Tool::of::<broker::GetTicket>(),
    Tool::of::<research::ResearchOpen>(),
    Tool::of::<research::ResearchSearch>(),
    Tool::of::<research::ResearchRead>(),
    Tool::of::<research::ResearchVerify>(),
    Tool::of::<research::SourceSave>(),
    Tool::of::<research::DatasetSave>(),
    Tool::of::<research::DatasetRows>(),
    Tool::of::<research::CalcSave>(),
    Tool::of::<research::CalcRerun>(),
    Tool::of::<research::ArtifactSave>(),
    Tool::of::<research::DecisionFreeze>(),
    Tool::of::<research::DecisionReview>(),
    Tool::of::<research::DecisionPostmortem>(),
    Tool::of::<research::DecisionLesson>(),
];

/// The tools that spend a [`Grant`](crate::Grant), each with the owner's own command for the same act.
static GRANTED: &[(Tool, &str)] = &[
    (Tool::of::<grant::StrategiesActivate>(), "strategies activate"),
    (Tool::of::<grant::ApproveTicket>(), "approve"),
    (Tool::of::<research::BrainChange>(), "brain"),
    (Tool::of::<broker::ConnectorRegister>(), "connector register"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Server {
    /// Never touches an order.
    Harness,
    Broker,
    Research,
}

impl Server {
    pub const ALL: [Self; 3] = [Self::Harness, Self::Broker, Self::Research];

    pub fn name(self) -> &'static str {
        match self {
            Self::Harness => "harness",
            Self::Broker => "broker",
            Self::Research => "research",
        }
    }

    /// What a host shows its model about this server.
    pub fn instructions(self) -> &'static str {
        match self {
            Self::Harness => {
                "Market reads and order plans. To find a trade: bars_fetch, then strategies_scan with the \
                 path it returns and record: true, then order_plan for a candidate. Pass the plan's \
                 arguments to the broker server's place_order unchanged. No candidate means no trade."
            }
            Self::Research => research::INSTRUCTIONS,
            Self::Broker => {
                "Accounts, quotes and orders. Every order passes the owner's limits. A refusal lists each \
                 failed check and what to do: read it, and do not work around it. If an outcome is \
                 unknown, do not send the order again under other terms. Start with list_accounts."
            }
        }
    }

    /// Its tools that `role` may call.
    pub fn tools(self, role: Option<Role>) -> impl Iterator<Item = &'static Tool> {
        Tool::all().filter(move |tool| tool.server == self && tool.allows(role))
    }
}

/// The arguments of a tool, which are also its definition.
pub(crate) trait Call: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const SERVER: Server;
    const ABOUT: &str;
    const ROLES: &[Role] = Role::ALL;
    /// Whether it changes nothing that the gate or a broker will act on.
    const READ_ONLY: bool = true;

    fn run(self, context: &mut Context) -> Result<Reply, Failure>;
}

/// A result in both its forms.
pub(crate) struct Reply {
    text: String,
    json: Value,
    form: Form,
    is_refusal: bool,
}

#[derive(PartialEq, Eq)]
enum Form {
    AsAsked,
    Json,
}

impl Reply {
    pub(crate) fn new(text: impl Into<String>, json: impl Serialize) -> Self {
        let json = serde_json::to_value(json).unwrap_or_default();
        Self { text: text.into(), json, form: Form::AsAsked, is_refusal: false }
    }

    /// For a full result, which has no compact form.
    pub(crate) fn json(json: impl Serialize) -> Self {
        Self { form: Form::Json, ..Self::new("", json) }
    }

    pub(crate) fn into_parts(self) -> (String, Value) {
        (self.text, self.json)
    }

    /// Marks it as an error result, when `refused`.
    pub(crate) fn refusal_if(self, refused: bool) -> Self {
        Self { is_refusal: refused, ..self }
    }
}

/// What a tool returns and its command prints.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    pub text: String,
    pub is_error: bool,
}

#[derive(Debug)]
pub struct Tool {
    pub name: &'static str,
    pub server: Server,
    pub about: &'static str,
    pub roles: &'static [Role],
    pub read_only: bool,
    schema: fn() -> Map<String, Value>,
    pub(crate) run: fn(&mut Context, Arguments) -> Result<Reply, Failure>,
    /// What it does for a caller who has no proof.
    pub(crate) exit_only: Option<ExitOnly>,
}

impl Tool {
    const fn of<T: Call>() -> Self {
        Self {
            name: T::NAME,
            server: T::SERVER,
            about: T::ABOUT,
            roles: T::ROLES,
            read_only: T::READ_ONLY,
            schema: arguments::schema::<T>,
            run: |context, arguments| arguments::parse::<T>(arguments)?.run(context),
            exit_only: None,
        }
    }

    const fn or_unproven(self, exit_only: ExitOnly) -> Self {
        Self { exit_only: Some(exit_only), ..self }
    }

    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        TOOLS.iter().chain(GRANTED.iter().map(|(tool, _)| tool))
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().find(|tool| tool.name == name)
    }

    /// The JSON Schema of its arguments.
    pub fn schema(&self) -> Map<String, Value> {
        (self.schema)()
    }

    pub fn allows(&self, role: Option<Role>) -> bool {
        role.is_none_or(|role| self.roles.contains(&role))
    }

    /// Says whom to hand the call to, unless it [`allows`](Self::allows) this role.
    pub fn require(&self, role: Option<Role>) -> Result<(), Failure> {
        if let Some(role) = role.filter(|&role| !self.allows(Some(role))) {
            fail!("the {role} role may not call this; hand it to {}", self.role_names());
        }
        Ok(())
    }

    pub fn role_names(&self) -> String {
        self.roles.iter().map(|role| role.name()).collect::<Vec<_>>().join(" or ")
    }

    /// Whether only some roles may call it, so that a server must know who does.
    pub fn is_privileged(&self) -> bool {
        self.roles != Role::ALL
    }

    /// Whether each call needs the owner's say as well.
    pub fn needs_grant(&self) -> bool {
        self.owners_command().is_some()
    }

    fn owners_command(&self) -> Option<&'static str> {
        GRANTED.iter().find(|(tool, _)| tool.name == self.name).map(|&(_, command)| command)
    }

    /// The words of its command.
    pub fn command(&self) -> Vec<String> {
        if let Some(command) = self.owners_command() {
            return command.split(' ').map(String::from).collect();
        }
        match self.server {
            Server::Harness | Server::Research => {
                self.name.splitn(2, '_').map(String::from).collect()
            }
            Server::Broker => vec![self.server.name().into(), self.name.replace('_', "-")],
        }
    }

    /// For a caller who needs no proof: the owner's command line, or a built-in agent.
    pub fn call(&self, context: &mut Context, arguments: Arguments) -> Output {
        let answer =
            self.require(context.role()).and_then(|()| self.answer(context, arguments, self.run));
        answer.unwrap_or_else(|why| self.error(&why.0))
    }

    /// [Calls](Self::call) the tool of this name for its JSON. A refusal by the gate is a result,
    /// and any other error a failure.
    pub fn call_for_json(
        context: &mut Context,
        name: &str,
        arguments: Value,
    ) -> Result<Value, Failure> {
        let (Some(tool), Value::Object(mut arguments)) = (Self::named(name), arguments) else {
            fail!("{name} cannot be called")
        };
        arguments.insert("json".into(), true.into());
        let output = tool.call(context, arguments);
        serde_json::from_str(&output.text).map_err(|_| Failure(output.text))
    }

    pub(crate) fn error(&self, why: &str) -> Output {
        Output { text: format!("[{}] {why}", self.name), is_error: true }
    }

    /// The checked arguments, and whether they ask for JSON.
    pub(crate) fn read(&self, mut arguments: Arguments) -> Result<(Arguments, bool), Failure> {
        arguments::check(&mut arguments, &self.schema())?;
        let json = arguments.shift_remove("json") == Some(Value::Bool(true));
        Ok((arguments, json))
    }

    pub(crate) fn answer(
        &self,
        context: &mut Context,
        arguments: Arguments,
        run: impl FnOnce(&mut Context, Arguments) -> Result<Reply, Failure>,
    ) -> Result<Output, Failure> {
        let (arguments, json) = self.read(arguments)?;
        let reply = run(context, arguments)?;
        let output = match (json || reply.form == Form::Json, reply.is_refusal) {
            (true, is_error) => Output { text: reply.json.to_string(), is_error },
            (false, true) => self.error(reply.text.trim_end()),
            (false, false) => Output { text: reply.text.trim_end().to_owned(), is_error: false },
        };
        if output.text.len() > LARGEST_REPLY {
            fail!(
                "the reply would be {} KB, and the limit is {} KB. Narrow it: ask for fewer bars, a lower count \
                 or limit, a shorter period or one name, and leave out json and detail",
                output.text.len().div_ceil(1024),
                LARGEST_REPLY / 1024,
            );
        }
        Ok(output)
    }
}
