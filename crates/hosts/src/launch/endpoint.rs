//! A small tool loop over OpenAI's chat completions, as llama.cpp, Ollama and MLX serve them.

use std::{
    fmt,
    sync::{
        atomic::Ordering,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use checkrein_net::{Address, Client, Request};
use checkrein_store::Ending;
use serde_json::{Value, json};

use super::{Agent, Answer, Reach, Task, Tokens, Toolbox, brief, count_at, dollars_at, text_at};

/// How often the stop flag is looked at while a response is awaited.
const POLL: Duration = Duration::from_millis(20);
const REPLY_BYTES: u64 = 4 << 20;
/// A small model can repeat itself until its context is full.
const REPLY_TOKENS: u32 = 4096;

#[derive(Clone)]
pub struct Endpoint {
    /// What comes before `/chat/completions`, such as `http://127.0.0.1:8080/v1`.
    pub address: Address,
    pub key: Option<String>,
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Endpoint({})", self.address)
    }
}

impl Endpoint {
    pub(super) fn run(
        &self,
        agent: &Agent,
        task: &Task<'_>,
        reach: Reach<'_>,
        answer: &mut Answer,
    ) -> Result<(), String> {
        let mut toolbox = match reach {
            Reach::Nothing => None,
            Reach::Tools { toolbox, .. } => Some(toolbox),
            Reach::Folder { .. } => {
                return Err("cannot work in a folder; use claude or codex".into());
            }
        };
        let tools = toolbox.iter().flat_map(|toolbox| toolbox.tools()).map(|tool| {
            let function =
                json!({"name": tool.name, "description": tool.about, "parameters": tool.schema});
            json!({"type": "function", "function": function})
        });
        let tools = Some(tools.collect::<Vec<_>>()).filter(|tools| !tools.is_empty());
        let opening = [("system", task.instructions), ("user", task.prompt)].into_iter();
        let mut messages: Vec<_> = (opening.filter(|(_, text)| !text.is_empty()))
            .map(|(role, text)| json!({"role": role, "content": text}))
            .collect();
        let (client, began) = (Client::new(self.address.clone()), Instant::now());
        // OpenAI's own service refuses the older name, and local servers know no other.
        let length =
            if self.address.is_loopback() { "max_tokens" } else { "max_completion_tokens" };
        loop {
            let mut body = json!({"model": agent.model, "messages": messages, "tools": tools, length: REPLY_TOKENS});
            body.as_object_mut()
                .into_iter()
                .for_each(|body| body.retain(|_, value| !value.is_null()));
            let reply = self.ask(&client, &body, task, began)?;
            let message = take(&reply, answer)?;
            let calls = message.get("tool_calls").and_then(Value::as_array);
            let Some((toolbox, calls)) =
                toolbox.as_mut().zip(calls.filter(|calls| !calls.is_empty()))
            else {
                return Ok(());
            };
            answer.check_budget(agent, task)?;
            messages
                .push(json!({"role": "assistant", "content": answer.text, "tool_calls": calls}));
            for call in calls {
                check_time(task, began)?;
                let text = call_tool(*toolbox, call)?;
                messages
                    .push(json!({"role": "tool", "tool_call_id": call.get("id"), "content": text}));
            }
        }
    }

    /// The request runs on a thread of its own, so that a stop need not wait for the model.
    fn ask(
        &self,
        client: &Client,
        body: &Value,
        task: &Task<'_>,
        began: Instant,
    ) -> Result<Value, String> {
        let left = check_time(task, began)?;
        let path = match self.address.whole().trim_end_matches('/') {
            whole if whole.ends_with("/chat/completions") => "",
            whole if whole == self.address.to_string() => "/v1/chat/completions",
            _ => "/chat/completions",
        };
        let request = Request::post(path, body).reply_limit(REPLY_BYTES);
        let request = self.key.iter().fold(request, |request, key| request.bearer(key));
        let ((sender, replies), client) = (mpsc::channel(), client.clone());
        thread::spawn(move || sender.send(client.send(&request, left)).is_ok());
        let reply = loop {
            let reply = replies.recv_timeout(POLL);
            check_time(task, began)?;
            match reply {
                Ok(reply) => break reply.map_err(|error| format!("failed: {error}"))?,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err("gave no reply".into()),
            }
        };
        match reply.json::<Value>() {
            Ok(body) if reply.is_success() => Ok(body),
            Err(_) if reply.is_success() => Err("replied with something other than JSON".into()),
            body => {
                let body = body.unwrap_or_default();
                let why = text_at(&body, "/error/message").or(text_at(&body, "/error"));
                let why = why.unwrap_or("it gave no reason");
                // Some services quote the key that they refuse.
                let why =
                    self.key.iter().fold(why.to_owned(), |why, key| why.replace(key, "[key]"));
                Err(format!("answered HTTP {}: {}", reply.status, brief(&why)))
            }
        }
    }
}

/// The time that is left.
fn check_time(task: &Task<'_>, began: Instant) -> Result<Duration, String> {
    if task.stop.load(Ordering::Relaxed) {
        return Err(Ending::Stopped.to_string());
    }
    task.time.checked_sub(began.elapsed()).ok_or_else(|| Ending::TimedOut.to_string())
}

/// Adds a completion to the answer, and returns its message.
fn take<'a>(reply: &'a Value, answer: &mut Answer) -> Result<&'a Value, String> {
    let input = count_at(reply, &["/usage/prompt_tokens"]);
    answer.tokens += Tokens { input, output: count_at(reply, &["/usage/completion_tokens"]) };
    if let Some(cost) = dollars_at(reply, "/usage/cost") {
        *answer.cost.get_or_insert_default() += cost;
    }
    answer.model = text_at(reply, "/model").map(brief).or(answer.model.take());
    let message = reply.pointer("/choices/0/message").filter(|message| message.is_object());
    let message = message.ok_or("replied with no message")?;
    answer.text = text_at(message, "/content").unwrap_or_default().into();
    Ok(message)
}

/// A malformed call goes to the toolbox too, so that it is counted and the model is told.
fn call_tool(toolbox: &mut dyn Toolbox, call: &Value) -> Result<String, String> {
    let arguments = match call.pointer("/function/arguments") {
        Some(Value::String(text)) if text.trim().is_empty() => json!({}),
        Some(Value::String(text)) => serde_json::from_str(text).unwrap_or_else(|_| json!(text)),
        given => given.cloned().unwrap_or_else(|| json!({})),
    };
    Ok(toolbox.call(text_at(call, "/function/name").unwrap_or_default(), arguments)?.text)
}
