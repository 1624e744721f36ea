"""A scripted model on loopback, which speaks the API of each host.

The newest `SCRIPT:name` in a user's message selects a script, and the call ids in the request say
how far it has got. A step sees only what its host sent back, as a real model would.
"""

import json
import re
import threading
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    """A tool call. Text in place of arguments is for one of Codex's free-form tools."""

    tool: str
    arguments: Json | str
    namespace: str | None = None


# Each step's name, and its call given the results so far.
Script = dict[str, Call | Callable[[dict[str, str]], Call]]


@dataclass
class Model:
    scripts: dict[str, Script] = field(default_factory=dict)
    # What each step's call returned.
    results: dict[str, str] = field(default_factory=dict)
    # The latest request of each script, which is all that its agent was told.
    prompts: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), handler(self))
        self.port = self.server.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def next_call(self, request: Json) -> tuple[str, Call] | None:
        items = request.get("messages") or request.get("input") or []
        name = script_name(items)
        has_tools = request.get("tools") or any(i.get("type") == "additional_tools" for i in items)
        # A request without tools asks for a title.
        if name not in self.scripts or not has_tools:
            return None
        self.prompts[name] = json.dumps(request)
        answered = dict(tool_results(items))
        for number, (step, call) in enumerate(self.scripts[name].items()):
            call_id = f"call_{name}_{number}"
            if call_id in answered:
                self.results[step] = answered[call_id]
                continue
            try:
                return call_id, call if isinstance(call, Call) else call(self.results)
            except LookupError as missing:
                self.results[step] = f"the script could not go on: {missing}"
                return None
        return None


def text_of(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(str(part.get("text", "")) for part in content)
    return str(content or "")


def script_name(items: list[Json]) -> str:
    prompts = [i for i in items if i.get("role") == "user" or i.get("type") == "agent_message"]
    parts = [json.dumps(part) for item in prompts for part in parts_of(item) if "tool_use_id" not in part]
    names: list[str] = re.findall(r"SCRIPT:(\w+)", " ".join(parts))
    return names[-1] if names else ""


def parts_of(item: Json) -> list[Json]:
    content = item.get("content")
    return content if isinstance(content, list) else [{"text": content}]


def tool_results(items: list[Json]) -> Iterator[tuple[str, str]]:
    for item in items:
        if "tool_call_id" in item:
            yield item["tool_call_id"], text_of(item["content"])
        elif "output" in item:
            yield item["call_id"], text_of(item["output"])
        for part in parts_of(item):
            if "tool_use_id" in part:
                yield part["tool_use_id"], text_of(part.get("content"))


def messages(step: tuple[str, Call] | None) -> Iterator[Json]:
    """Anthropic's Messages API, for Claude Code."""
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": uuid.uuid4().hex, "role": "assistant", "model": "m", "content": [], "usage": usage}
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": "done"}
    if step:
        block = {"type": "tool_use", "id": step[0], "name": step[1].tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1].arguments)}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    ending = {"stop_reason": "tool_use" if step else "end_turn"}
    yield {"type": "message_delta", "delta": ending, "usage": usage}
    yield {"type": "message_stop"}


def responses(step: tuple[str, Call] | None) -> Iterator[Json]:
    """OpenAI's Responses API, for Codex."""
    item: Json = {"type": "message", "role": "assistant"}
    item["content"] = [{"type": "output_text", "text": "done"}]
    if step:
        call_id, call = step
        item = {"call_id": call_id, "name": call.tool, "namespace": call.namespace}
        if isinstance(call.arguments, str):
            item |= {"type": "custom_tool_call", "input": call.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(call.arguments)}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    response = {"id": uuid.uuid4().hex, "usage": usage}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": response}


def completions(step: tuple[str, Call] | None) -> Iterator[Json]:
    """Chat completions, for opencode."""
    delta: Json = {"content": "done"}
    if step:
        function = {"name": step[1].tool, "arguments": json.dumps(step[1].arguments)}
        delta = {"tool_calls": [{"index": 0, "id": step[0], "type": "function", "function": function}]}
    yield {"choices": [{"index": 0, "delta": delta}]}
    ending = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if step else "stop"}
    yield {"choices": [ending], "usage": {"prompt_tokens": 1, "completion_tokens": 1}}


APIS = {"/v1/messages": messages, "/v1/responses": responses, "/v1/chat/completions": completions}


def handler(model: Model) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            pass

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            api = APIS.get(self.path.split("?")[0])
            if api is None:
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            for event in api(model.next_call(request)):
                kind = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{kind}data: {json.dumps(event)}\n\n".encode())
            if api is completions:
                self.wfile.write(b"data: [DONE]\n\n")

    return Handler
