//! Grok, through xAI's Responses API, which runs the searches on its own side.

use std::time::Duration;

use checkrein_market::Money;
use checkrein_net::{Address, Client, Request};
use serde_json::{Value, json};

use super::Question;
use crate::launch::Answer;

const USUAL_ADDRESS: &str = "https://api.x.ai/v1";
const TICKS_IN_A_DOLLAR: f64 = 1e10;
const REPLY_BYTES: u64 = 4 << 20;
const CITE: &str = "Search before you answer. Cite the address of each source, and say which claims you could not support.";

pub(super) struct Grok<'a> {
    pub(super) address: Option<&'a Address>,
    pub(super) key: &'a str,
    pub(super) model: &'a str,
}

impl Grok<'_> {
    /// The answer, and the addresses that it cites.
    pub(super) fn ask(
        &self,
        question: &Question<'_>,
        searches: bool,
        time: Duration,
    ) -> Result<(Answer, Vec<String>), String> {
        let address = self.address.cloned().map_or_else(|| USUAL_ADDRESS.parse(), Ok);
        let address: Address = address.map_err(|why| why.to_string())?;
        let is_bare = address.whole().trim_end_matches('/') == address.to_string();
        let instructions = [question.instructions, if searches { CITE } else { "" }].join(" ");
        let input = json!([{"role": "system", "content": instructions}, {"role": "user", "content": question.prompt}]);
        let mut body = json!({"model": self.model, "input": input, "store": false});
        if let Some(body) = body.as_object_mut().filter(|_| searches) {
            body.insert("tools".into(), json!([{"type": "web_search"}, {"type": "x_search"}]));
        }
        let request = Request::post(if is_bare { "/v1/responses" } else { "/responses" }, &body);
        let reply =
            Client::new(address).send(&request.bearer(self.key).reply_limit(REPLY_BYTES), time);
        let reply = reply.map_err(|why| why.to_string())?;
        let body: Value = reply.json().unwrap_or_default();
        if !reply.is_success() {
            let why = ["/error/message", "/error"].iter().find_map(|at| body.pointer(at)?.as_str());
            // It may quote the key that it refuses.
            let why = why.unwrap_or("no reason was given").replace(self.key, "[key]");
            return Err(format!("HTTP {}: {why}", reply.status));
        }
        Ok(read(&body))
    }
}

fn read(body: &Value) -> (Answer, Vec<String>) {
    let parts = || {
        let messages = items(body, "output").filter(|item| text(item, "type") == Some("message"));
        messages
            .flat_map(|item| items(item, "content"))
            .filter(|part| text(part, "type") == Some("output_text"))
    };
    let inline =
        parts().flat_map(|part| items(part, "annotations")).filter_map(|note| text(note, "url"));
    let cited = inline.chain(items(body, "citations").filter_map(Value::as_str));
    let ticks = body.pointer("/usage/cost_in_usd_ticks").and_then(Value::as_f64);
    let unfinished = text(body, "status").filter(|&status| status != "completed");
    let answer = Answer {
        text: parts().filter_map(|part| text(part, "text")).collect::<Vec<_>>().join("\n\n"),
        model: text(body, "model").map(String::from),
        cost: ticks.and_then(|ticks| Money::from_f64(ticks.max(0.0) / TICKS_IN_A_DOLLAR)),
        failure: unfinished.map(|status| format!("its response is {status}")),
        ..Answer::default()
    };
    (answer, cited.map(String::from).collect())
}

fn items<'a>(value: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    value.get(key).and_then(Value::as_array).into_iter().flatten()
}

fn text<'a>(value: &'a Value, key: &str) -> Option<&'a str> {
    value.get(key)?.as_str()
}
