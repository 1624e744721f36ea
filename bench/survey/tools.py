"""Each tool: over MCP with the hook's proof, as a host calls it, and as a command."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from survey import hooks
from survey.estate import NOW, TODAY, Estate, found
from survey.files import prose
from survey.stopwatch import Kind, Stopwatch

KIND = Kind.TOOL
EXCUSED = {"options_chain": "only a broker has chains"}
SERVERS = ["harness", "broker", "research"]
BULK = {
    *("backtest", "screen", "research_verify", "dataset_save: a table", "get_performance: all time"),
    *("calc_save", "calc_rerun"),
}


def servers_of(estate: Estate) -> dict[str, str]:
    listed = {name: estate.server(name).request("tools/list", {})["tools"] for name in SERVERS}
    return {tool["name"]: name for name, tools in listed.items() for tool in tools}


def offered(estate: Estate) -> set[str]:
    return set(servers_of(estate))


@dataclass
class Caller:
    estate: Estate
    watch: Stopwatch
    over_mcp: bool
    servers: dict[str, str]
    home: Path | None = None

    def __call__(self, case: str, role: str = "head-manager", /, **arguments: object) -> str:
        tool, colon, rest = case.partition(":")
        server, is_bulk = self.servers[tool], case in BULK
        if not self.over_mcp:
            words = ["broker", tool.replace("_", "-")] if server == "broker" else tool.split("_")
            with self.watch.lap(Kind.COMMAND, " ".join(words) + colon + rest, is_bulk=is_bulk):
                return self.estate.run(*words, "--args", json.dumps(arguments))
        child = {} if role == "head-manager" else {"agent_id": role, "agent_type": role}
        event: hooks.Payload = {"tool_name": f"mcp__{server}__{tool}", "tool_input": arguments, **child}
        answer = hooks.send(self.estate, "claude", event, self.home)
        proven = answer.get("hookSpecificOutput", {}).get("updatedInput", arguments)
        running = self.estate.server(server, self.home)
        with self.watch.lap(KIND, case, server=running.child.pid, is_bulk=is_bulk):
            return running.call(tool, proven)

    def json(self, case: str, role: str = "head-manager", /, **arguments: object) -> Any:
        return json.loads(self(case, role, json=True, **arguments))


def read_market(call: Caller) -> None:
    call("bars_fetch: daily", symbol="MNQ", timeframe="daily")
    bars = {"bars": call.json("bars_fetch", symbol="MNQ", timeframe=3, record=True)["path"], "symbol": "MNQ"}
    for tool in ("strategies_scan", "strategies_recent", "market_snapshot", "mtf_read"):
        call(tool, **bars)
    call("order_plan", **bars, strategy="always", side="long", accountId=1)
    call("strategies_list")
    call("strategies_show", name="always")
    call("strategies_validate")
    hour = f"2026-02-{next(call.estate.numbers) % 28 + 1:02}T13"
    call("blackouts_add", start=f"{hour}:25:00Z", end=f"{hour}:40:00Z", reason=prose(3))
    call("blackouts_list")


def keep_notes(call: Caller) -> None:
    name = call.estate.unique("new-")
    call("journal_add", kind="note", text=prose(40))
    call("journal_read")
    call("journal_read: a rare tag", tag="rare")
    call("lessons")
    call("reconcile", day=str(TODAY))
    call("memory_write", name=name, type="project", description=prose(12), body=prose(300))
    call("memory_read")
    call("memory_read: one note", name=name)
    call("memory_search", query=prose(3))
    call("memory_forget", name=name)
    call("threads_write", id="active-0", note=prose(30))
    call("threads_read")


def trade(call: Caller) -> None:
    estate, account = call.estate, {"accountId": 1}
    position = {"contractId": "MNQ", **account}
    for tool in ("get_server_config", "list_accounts", "list_available_contracts"):
        call(tool)
    call("search_contracts", searchText="MN")
    for tool in ("get_contract", "get_quote", "get_bars"):
        call(tool, contractId="MNQ")
    price = float(re.findall(r"\d{4}\.?\d*", call("get_quote", contractId="MNQ").split(" ", 1)[1])[0])
    resting = call.json("place_order", "executor", **estate.order(1, type="limit", limitPrice=price - 10))["orderId"]
    call("modify_order", "executor", **account, orderId=resting, size=1)
    call("cancel_order", "executor", **account, orderId=resting)
    call("place_order", "executor", **estate.order(1))
    estate.run("sim", "step")
    for tool in ("get_account_snapshot", "list_open_positions", "list_open_orders"):
        call(tool, **account)
    call("partial_close_position", "executor", **position, size=1)
    estate.run("sim", "step")
    call("close_position", "executor", **position)
    estate.run("sim", "step")
    for tool in ("search_orders", "search_trades", "get_performance"):
        call(tool, **account)
    call("get_performance: all time", **account, startTimestamp="2000-01-01T00:00:00Z")
    asks, ticket = estate.ticket()
    call("get_ticket", accountId=asks, ticketId=ticket)
    estate.run("reject", ticket, "--account", asks)
    call("combine_status", account="paper2")


def research(call: Caller) -> None:
    analyst, doubts = "market-analyst", {"confidence": "low", "uncertainty": prose(10)}
    opened = found("run", call("research_open", title=prose(8)))
    source = found("source", call("source_save", title=prose(5), origin="a survey", text=prose(5000)))
    call("dataset_save", analyst, symbol="MNQ", timeframe=5, title=prose(5))
    saved = call("dataset_save: a table", analyst, file="research/scratch/table.csv", origin="a survey", title=prose(5))
    table = found("dataset", saved)
    call("dataset_rows", id=table, offset=-5)
    script = f"metric('size', len(load('page')))  # {prose(5)}"
    calc = found("calc", call("calc_save", analyst, title=prose(5), script=script, inputs={"page": source}))
    call("calc_rerun", analyst, id=calc)
    body = f"{prose(500)} {{{{{calc}.size}}}} {{{{{table}.value[last]}}}}"
    analysis = found("artifact", call("artifact_save", analyst, run=opened, title=prose(5), body=body, **doubts))
    summing_up = {"title": prose(5), "body": prose(200), "inputs": [analysis], "type": "synthesis"}
    synthesis = found("artifact", call("artifact_save", **summing_up, **doubts))
    claim = {"claim": prose(10), "wrongIf": prose(10), "horizon": f"{NOW.year + 1}-01-02"}
    judgment = found("judgment", call("decision_freeze", synthesis=synthesis, **claim))
    if not call.over_mcp:
        with call.watch.lap(Kind.COMMAND, "decision adopt"):
            call.estate.run("decision", "adopt", judgment)
    call("decision_review", "reviewer", judgment=judgment, process="sound", findings=prose(30))
    ended = call("decision_postmortem", judgment=judgment, outcome="held", body=prose(50), lessons=[prose(10)])
    call("decision_lesson", "reviewer", lesson=found("lesson", ended), stage="retired", why=prose(10))
    call("research_read", id=synthesis)
    call("research_search", query=prose(2))
    call("research_verify")


def without_commands(call: Caller) -> None:
    """The owner's own commands stand in for these tools'."""
    estate = call.estate

    def granted(prompt: str, tool: str, home: Path | None = None, **arguments: object) -> None:
        hooks.send(estate, "claude", {"hook_event_name": "UserPromptSubmit", "prompt": f"$checkrein-{prompt}"}, home)
        replace(call, home=home)(tool, **arguments)

    granted("strategy always", "strategies_activate", name="always")
    granted("build mine", "connector_register", estate.real, name="mine")
    (estate.desk / "brains/value/BRAIN.md").write_text(prose(2000))
    granted("brain install value", "brain_change", action="install", name="value")
    asks, ticket = estate.ticket()
    granted(f"approve {ticket} buy 2 MNQ", "approve_ticket", accountId=asks, ticketId=ticket)
    estate.run("flatten", "--account", asks)
    call("backtest", "strategy-researcher", strategy="orb_0", symbols=["MNQ"], accountId=1)
    replace(call, home=estate.swing)("screen", strategy="daily")
    call("delegate: its answer", id=call.json("delegate", kind="code", prompt=prose(500))["id"])


def time_all(estate: Estate, watch: Stopwatch) -> None:
    for over_mcp in (True, False):
        call = Caller(estate, watch, over_mcp, servers_of(estate))
        for tour in (read_market, keep_notes, trade, research, *[without_commands] * over_mcp):
            tour(call)
