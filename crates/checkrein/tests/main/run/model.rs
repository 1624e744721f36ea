//! An OpenAI-compatible endpoint on loopback, whose answers a test scripts.

use std::{
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};
use tiny_http::{Response, Server};

pub(crate) struct Model {
    pub(crate) url: String,
    server: Arc<Server>,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Model {
    /// `script` gives the message for each request, or `null` to leave it unanswered for good.
    pub(super) fn start(script: impl Fn(&Value) -> Value + Send + 'static) -> Self {
        let (server, requests) =
            (Arc::new(Server::http("127.0.0.1:0").unwrap()), Arc::<Mutex<Vec<_>>>::default());
        let model = Self {
            url: format!("http://{}/v1", server.server_addr()),
            server: server.clone(),
            requests: requests.clone(),
        };
        thread::spawn(move || {
            let mut unanswered = Vec::new();
            for mut request in server.incoming_requests() {
                let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                let message = script(&body);
                requests.lock().unwrap().push(body);
                if message.is_null() {
                    unanswered.push(request);
                    continue;
                }
                let usage = json!({"prompt_tokens": 1000, "completion_tokens": 100});
                let reply =
                    json!({"model": "scripted", "choices": [{"message": message}], "usage": usage});
                let _ = request.respond(Response::from_string(reply.to_string()));
            }
        });
        model
    }

    /// It does as the rule follower does.
    pub(crate) fn taking_every_candidate() -> Self {
        Self::start(|request| {
            match order_in(request).filter(|_| briefing(request).contains("No positions.")) {
                Some(order) => calling(&[("place_order", order)]),
                None => saying("Done."),
            }
        })
    }

    pub(super) fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

pub(super) fn briefing(request: &Value) -> &str {
    request["messages"][1]["content"].as_str().unwrap_or_default()
}

/// The first order that the briefing offers, if no tool has been called yet.
pub(super) fn order_in(request: &Value) -> Option<Value> {
    let (_, rest) = briefing(request).split_once("place_order arguments: ")?;
    serde_json::from_str(rest.lines().next()?).ok().filter(|_| request["messages"][2].is_null())
}

pub(super) fn saying(text: &str) -> Value {
    json!({"role": "assistant", "content": text})
}

/// Arguments that are text are sent as they are, as a model that cannot write JSON would.
pub(super) fn calling(calls: &[(&str, Value)]) -> Value {
    let call = |(name, arguments): &(&str, Value)| {
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), String::from);
        json!({"id": name, "type": "function", "function": {"name": name, "arguments": arguments}})
    };
    json!({"role": "assistant", "content": null, "tool_calls": calls.iter().map(call).collect::<Value>()})
}
