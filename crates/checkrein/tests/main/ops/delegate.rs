use serde_json::{Value, json};

pub(super) fn grok_says(text: &str) -> Value {
    let cited = json!([{"type": "url_citation", "url": "https://example.com/cpi", "start_index": 0, "end_index": 1}]);
    let message = json!({"type": "message", "content": [{"type": "output_text", "text": text, "annotations": cited}]});
    json!({
        "model": "grok-x", "status": "completed", "usage": {"cost_in_usd_ticks": 6_000_000_000_u64},
        "output": [{"type": "web_search_call"}, message],
    })
}

pub(super) fn local_says(text: &str) -> Value {
    json!({"model": "small", "choices": [{"message": {"content": text}}]})
}
