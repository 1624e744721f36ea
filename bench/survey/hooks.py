"""Each event that `attach` registers with each host."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from survey.estate import Estate
from survey.files import prose
from survey.stopwatch import Kind, Stopwatch

KIND = Kind.HOOK
EXCUSED: dict[str, str] = {}

Payload = dict[str, object]


def offered(estate: Estate) -> set[str]:
    settings = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}
    events = {host: json.loads((estate.desk / file).read_text())["hooks"] for host, file in settings.items()}
    plugin = (estate.desk / ".opencode/plugins/checkrein.js").read_text()
    events["opencode"] = re.findall(r'"([a-z]+(?:\.[a-z]+)+)"', plugin)
    return {f"{host} {event}" for host, names in events.items() for event in names}


def send(estate: Estate, host: str, payload: Payload, home: Path | None = None) -> Any:
    """The hook's answer, which must not be a denial."""
    event = {"session_id": "survey", "cwd": str(estate.desk)} | payload
    answer = estate.run("hook", host, home=home, stdin=json.dumps(event))
    assert '"deny"' not in answer, answer
    return json.loads(answer or "{}")


def calls(estate: Estate, text: str) -> dict[str, tuple[str, Payload]]:
    """By what each is a case of: a tool's name in Claude Code, and its arguments."""
    lines = range(estate.count["lines of a shell command"])
    script = "\n".join(f"grep -c {prose(1)} memory/note-{line}.md | sort >> out/{line}.txt" for line in lines)
    python = "\n".join(f"total += len(open('memory/note-{line}.md').read())" for line in lines)
    return {
        "short command": ("Bash", {"command": "git status --short | head -n 20"}),
        "long script": ("Bash", {"command": script}),
        "inline Python": ("Bash", {"command": f"python3 - <<'END'\n{python}\nEND"}),
        "patterns": ("Bash", {"command": "wc -l memory/*.md research/trail/*/*.md; cp -r strategies out"}),
        "large file": ("Write", {"file_path": str(estate.desk / "notes.md"), "content": text}),
        "another server's tool": ("mcp__notes__save", {"text": text}),
        "our tool": ("mcp__harness__memory_write", {"name": "note", "body": text}),
    }


def command_events(estate: Estate, host: str, text: str) -> Iterator[tuple[str, Payload]]:
    child = {"agent_id": "child", "agent_type": "executor"}
    yield "SessionStart", {}
    yield "UserPromptSubmit", {"prompt": text}
    for case, (tool, arguments) in calls(estate, text).items():
        yield f"PreToolUse: {case}", {"tool_name": tool, "tool_input": arguments}
    yield "SubagentStart", dict(child)
    yield "PreToolUse: an order", {"tool_name": "mcp__broker__place_order", "tool_input": estate.order(1), **child}
    if host == "codex":
        patch = "*** Begin Patch\n*** Add File: notes.md\n+" + text.replace("rk ", "rk\n+") + "\n*** End Patch"
        yield "PreToolUse: large patch", {"tool_name": "apply_patch", "tool_input": {"command": patch}}
        yield "Interrupt", {}
    yield "SubagentStop", dict(child)
    yield "Stop", {}
    yield "SessionEnd", {}


def opencode_events(estate: Estate, text: str) -> Iterator[tuple[str, Payload]]:
    session = {"sessionID": "survey"}
    about: Payload = {"input": {"properties": {"info": {"id": "survey"}}}}
    yield "session.created", about
    yield "chat.message", {"input": session, "output": {"message": {}, "parts": [{"type": "text", "text": text}]}}
    yield "experimental.chat.system.transform", {"input": session}
    script = calls(estate, text)["long script"][1]
    yield "tool.execute.before", {"input": session | {"tool": "bash"}, "output": {"args": script}}
    yield "session.idle", about
    yield "session.deleted", about


def time_all(estate: Estate, watch: Stopwatch) -> None:
    text = prose(estate.count["words of a prompt or a written file"])
    for host in ("claude", "codex", "opencode"):
        key = "event" if host == "opencode" else "hook_event_name"
        for name, payload in (
            opencode_events(estate, text) if host == "opencode" else command_events(estate, host, text)
        ):
            with watch.lap(KIND, f"{host} {name}"):
                send(estate, host, {key: name.partition(":")[0]} | payload)
