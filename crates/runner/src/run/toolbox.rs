//! The tools of one cycle: which there are, for which account, and how many calls they take.

use checkrein_hosts::launch::{self, ToolReply, ToolSpec};
use checkrein_store::Log;
use checkrein_tools::{Context, Failure, Output, Tool, show};
use serde_json::{Map, Value, json};

use super::Bounds;
use crate::{
    cycles::{Call, Event, Kind, Record, clipped},
    memory::Memory,
};

/// A list of what is allowed, so that no later tool brings the web, another agent or the future
/// into a run unnoticed.
const ALWAYS: &[&str] = &[
    "get_account_snapshot",
    "get_quote",
    "get_bars",
    "bars_fetch",
    "market_snapshot",
    "mtf_read",
    "strategies_scan",
    "strategies_show",
    "blackouts_list",
    "journal_add",
    "journal_read",
    "lessons",
    "memory_read",
    "memory_search",
    "modify_order",
    "cancel_order",
    "close_position",
];
const AT_A_BAR: &[&str] = &["order_plan", "place_order", "partial_close_position", "get_ticket"];
const BETWEEN_SESSIONS: &[&str] = &[
    "blackouts_add",
    "get_performance",
    "reconcile",
    "memory_write",
    "threads_read",
    "threads_write",
];
/// The tools that count toward [`Bounds::orders`].
const ORDERING: &[&str] = &["place_order", "modify_order"];

const RECORD_NOTE: &str =
    "record ignored - the autonomous runner records every bar's read and signals itself";

pub(crate) struct Toolbox<'a> {
    pub(crate) context: &'a mut Context,
    log: &'a mut Log<Memory>,
    /// The id of the only account that it acts on.
    account: u64,
    kind: Kind,
    bounds: Bounds,
    calls: u32,
    orders: u32,
}

impl<'a> Toolbox<'a> {
    pub(crate) fn new(
        context: &'a mut Context,
        log: &'a mut Log<Memory>,
        account: u64,
        kind: Kind,
        bounds: Bounds,
    ) -> Self {
        Self { context, log, account, kind, bounds, calls: 0, orders: 0 }
    }

    pub(crate) fn has_orders_left(&self) -> bool {
        self.orders < self.bounds.orders
    }

    /// Why the cycle has failed even if its agent goes on to finish.
    pub(crate) fn overrun(&self) -> Option<String> {
        (self.orders > self.bounds.orders).then(|| {
            format!("asked for more than its {}", show::count(self.bounds.orders as usize, "order"))
        })
    }

    /// A call of the rule follower's, which is noted in the log and not yet committed.
    pub(crate) fn use_tool(&mut self, name: &str, arguments: Value) -> Result<Output, Failure> {
        self.answer(name, arguments, Tool::call)
    }

    fn names(&self) -> impl Iterator<Item = &'static str> {
        let own = if self.kind == Kind::Bar { AT_A_BAR } else { BETWEEN_SESSIONS };
        own.iter().chain(ALWAYS).copied()
    }

    fn answer(
        &mut self,
        name: &str,
        arguments: Value,
        run: fn(&Tool, &mut Context, Map<String, Value>) -> Output,
    ) -> Result<Output, Failure> {
        let tool: String = name.chars().take(64).collect();
        let output = self.check(&tool, &arguments).map_or_else(
            |why| Output { text: format!("[{}] {why}", show::inert(&tool)), is_error: true },
            |(tool, mut arguments)| {
                let wants_record = arguments.get("record").is_some_and(is_true);
                arguments.extend(wants_record.then(|| ("record".into(), json!(false))));
                let output = run(tool, self.context, arguments);
                if wants_record && !output.is_error { with_note(tool, output) } else { output }
            },
        );
        let text = arguments.to_string();
        let arguments =
            Some(clipped(&text)).filter(|kept| *kept != text).map_or(arguments, Value::from);
        let call =
            Call { tool, arguments, result: clipped(&output.text), is_error: output.is_error };
        self.log.push(&Record { at: self.context.now()?, event: Event::Called(call) });
        Ok(output)
    }

    fn check(
        &mut self,
        name: &str,
        arguments: &Value,
    ) -> Result<(&'static Tool, Map<String, Value>), String> {
        let Some(tool) = Tool::named(name).filter(|_| self.names().any(|ours| ours == name)) else {
            return Err(format!(
                "this cycle has no such tool; it has {}",
                show::listed(self.names(), "")
            ));
        };
        self.orders += u32::from(ORDERING.contains(&name));
        if ORDERING.contains(&name) && self.overrun().is_some() {
            return Err("this cycle has no order left, so nothing was sent; end it now".into());
        }
        let mut arguments =
            arguments.as_object().cloned().ok_or("the arguments must be a JSON object")?;
        let is_ours = |id: &Value| {
            id.as_u64().or_else(|| id.as_str()?.trim().parse().ok()) == Some(self.account)
        };
        match arguments.get("accountId").filter(|id| !id.is_null()) {
            Some(id) if is_ours(id) => {}
            Some(_) => return Err(format!("this run trades only account {}", self.account)),
            None if takes_account(tool) => {
                drop(arguments.insert("accountId".into(), json!(self.account)))
            }
            None => {}
        }
        Ok((tool, arguments))
    }
}

fn takes_account(tool: &Tool) -> bool {
    tool.schema().get("properties").is_some_and(|names| names.get("accountId").is_some())
}

fn is_true(flag: &Value) -> bool {
    flag == true || flag.as_str().is_some_and(|text| text.trim().eq_ignore_ascii_case("true"))
}

/// JSON stays JSON.
fn with_note(tool: &Tool, output: Output) -> Output {
    let text = match serde_json::from_str::<Map<_, _>>(&output.text) {
        Ok(mut object) => {
            object.insert("note".into(), json!(RECORD_NOTE));
            Value::from(object).to_string()
        }
        Err(_) => format!("{}\n[{}] note: {RECORD_NOTE}", output.text, tool.name),
    };
    Output { text, ..output }
}

impl launch::Toolbox for Toolbox<'_> {
    fn tools(&self) -> Vec<ToolSpec> {
        let describe = |tool: &Tool| ToolSpec {
            name: tool.name.into(),
            about: tool.about.into(),
            schema: tool.schema(),
        };
        self.names().filter_map(Tool::named).map(describe).collect()
    }

    fn call(&mut self, name: &str, arguments: Value) -> Result<ToolReply, String> {
        self.calls += 1;
        if self.calls > self.bounds.calls {
            let limit = show::count(self.bounds.calls as usize, "tool call");
            return Err(format!("made more than its {limit}"));
        }
        let unrecorded =
            |why: Failure| format!("was stopped, since its calls cannot be kept: {why}");
        let Output { text, is_error } =
            self.answer(name, arguments, Tool::serve).map_err(unrecorded)?;
        self.log.commit().map_err(|error| unrecorded(error.into()))?;
        Ok(ToolReply { text, is_error })
    }
}
