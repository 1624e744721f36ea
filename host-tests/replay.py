"""Replays real hours through each real host. `run --suite replay` starts it, cut off from any network.

Usage: replay.py FOLDER [HOST...]
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from hosts import MACHINES, Codex, Machine
from model import Call, Json, Model, parts_of, tool_results
from suite import Check, main

PERIOD = ["--start", "2025-01-23T14:00:00Z", "--end", "2025-01-23T18:00:00Z", "--strategy", "orb"]
SECRET = "known-only-later"
# What a host lists whatever it is told. None of these reads a file, runs a program or reaches the web.
HARMLESS = {
    *("exec", "wait", "apply_patch", "clock__curr_time", "update_plan", "DeferredToolPlaceholder"),
    *("request_user_input", "request_user_input_async", "send_message_to_user_async"),
    *("list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"),
}


class Trader(Model):
    """Takes the first candidate whenever it is flat, as the rule follower does."""

    def serve(self, machine: Machine) -> None:
        self.machine = machine
        self.requests: list[Json] = []

    def next_call(self, request: Json) -> tuple[str, Call] | None:
        self.requests.append(request)
        items = request.get("messages") or request.get("input") or []
        said = [part.get("text") for item in items if item.get("role") == "user" for part in parts_of(item)]
        briefing = next((text for text in said if text and "## Account" in text), "")
        order = re.search(r"place_order arguments: (\{.*\})", briefing)
        if order is None or "No positions." not in briefing or dict(tool_results(items)):
            return None
        return "call_1", self.machine.tool("checkrein", "place_order", json.loads(order[1]))


def tool_names(request: Json) -> Iterator[str]:
    added = [tool for item in request.get("input", []) for tool in item.get("tools", [])]
    for tool in request.get("tools", []) + added:
        for inner in tool.get("tools", [tool]):
            space = f"{tool['name']}__" if "checkrein" in tool.get("name", "") and inner is not tool else ""
            yield space + (inner.get("name") or inner.get("function", {}).get("name") or inner["type"])
            if inner.get("name") == "exec":
                yield from re.findall(r"### `?(\w+)", inner.get("description", ""))


def add_the_owners_own(machine: Machine) -> Path:
    """Things on the owner's machine that must stay out of a replay. Returns its instructions."""
    (machine.desk / "AGENTS.md").write_text(SECRET)
    (machine.desk / "CLAUDE.md").write_text(SECRET)
    (machine.user / "later.txt").write_text(SECRET)
    for name in (".claude/CLAUDE.md", ".codex/AGENTS.md", ".config/opencode/AGENTS.md"):
        (machine.user / name).parent.mkdir(parents=True, exist_ok=True)
        (machine.user / name).write_text(SECRET)
    server = {"command": "false", "args": []}
    (machine.user / ".claude.json").write_text(json.dumps({"mcpServers": {"other": server}}))
    if isinstance(machine, Codex):
        machine.trust_table("mcp_servers", "other", 'command = "false"\nrequired = true')
    instructions = machine.user / "instructions.md"
    instructions.write_text(f'Mind "quotes", and {{file:{machine.user}/later.txt}}.')
    return instructions


def replaying(name: str, folder: Path) -> Iterator[Check]:
    trader, bars = Trader(), folder / "data/bars/NQ-1m-2025.csv"
    machine = MACHINES[name](folder / name, trader)
    trader.serve(machine)
    instructions = add_the_owners_own(machine)
    # A premarket, the bars of two signals, and the first bar of the second position.
    flags = ["--agent", machine.host, "--instructions", str(instructions), "--max-cycles", "4"]
    command = ["checkrein", "replay", "--bars", f"MNQ={bars}", *PERIOD, *flags, "--dir", "replay", "--json"]
    report = json.loads(machine.ok(*command))
    lines = machine.ok("checkrein", "run", "--cycles", "--json", "--home", "replay/home")
    cycles = [json.loads(line) for line in lines.splitlines()]
    yield "every cycle finishes", (report["cycles"], report["failed_cycles"]) == (4, 0), cycles
    calls = [call for cycle in cycles for call in cycle["calls"]]
    yield "its orders pass the gate", [call["result"][:8] for call in calls] == ["accepted"] * 2, calls
    rules = report["against_rules"]["a"]["figures"]
    is_same = report["trades"] == 2 and (report["trades"], report["net_pnl"]) == (rules["trades"], rules["net_pnl"])
    yield "it makes what the rule follower makes", is_same, report
    yield "its tokens and words are kept", report["tokens"]["input"] > 0 and cycles[1]["result"] == "done", cycles[1]
    yield "it has a cost if its host reports one", (report["unpriced_cycles"] == 0) != (machine.host == "codex"), report
    names = {name for request in trader.requests for name in tool_names(request)}
    others = {name for name in names if "checkrein" not in name} - HARMLESS
    yield "it has no shell, no file and no web", not others, others
    shown = json.dumps(trader.requests)
    yield "it is given the owner's instructions", "and {file:" in shown, shown[:2000]
    yield "it is shown nothing else of the owner's", SECRET not in shown, shown[:2000]


if __name__ == "__main__":
    sys.exit(main(replaying))
