"""An order, a scan, a server's start and a hook, each beside its yardstick."""

import json
import os
import shutil
from collections.abc import Iterator

from measure import Row, Server, interleaved, medians, process, timed
from trader import Trader, first_result
from workshop import CHECKREIN, PEERS, PYTHON, TRUE, WORK, new_home


def rows() -> Iterator[Row]:
    checkrein = new_home("calls")
    trader, harness = Trader(checkrein), Server([*checkrein, "mcp", "harness"])
    fetched = json.loads(harness.call("bars_fetch", {"symbol": "MNQ", "timeframe": 3, "count": 5000, "json": True}))
    assert fetched["count"] == 5000
    scan = [*checkrein, "strategies", "scan", "--bars", fetched["path"], "--symbol", "MNQ"]
    true, order, order_command, scan_mcp, scan_command = interleaved(300, [
        lambda: process([TRUE]).seconds,
        trader.over_mcp,
        trader.as_command,
        lambda: timed(lambda: harness.call("strategies_scan", {"bars": fetched["path"], "symbol": "MNQ"}))[0],
        lambda: process(scan).seconds,
    ])  # fmt: skip
    yield Row.within("Durable paper order, MCP call", order, "`/bin/true`", true, 4)
    yield Row.within("Durable paper order, whole command", order_command, "`/bin/true`", true, None)
    yield Row.within("Scan of all bundled strategies on 5,000 bars, MCP call", scan_mcp, "`/bin/true`", true, 8)
    yield Row.within("The same scan, whole command", scan_command, "`/bin/true`", true, None)

    node = [shutil.which("node") or "node", str(PEERS / "mcp_server.cjs")]
    starts = [
        (
            *first_result(trader.serve, "get_account_snapshot", {"accountId": 1}),
            *first_result(node, "quote", {"symbol": "MNQ"}),
        )
        for _ in range(30)
    ]
    seconds, megabytes, node_seconds, node_megabytes = medians(starts)
    yield Row.faster("MCP start to first result", seconds, "minimal Node server", node_seconds, 25)
    yield Row(
        "Its resident memory",
        f"{megabytes:.1f} MB",
        f"minimal Node server, {node_megabytes:.0f} MB",
        "",
        "under 20 MB",
        megabytes < 20,
    )

    call = {"tool_name": "Bash", "tool_input": {"command": "git status --short | head -n 20"}}
    payload = json.dumps(call | {"hook_event_name": "PreToolUse", "session_id": "bench", "cwd": os.getcwd()})
    hook = [CHECKREIN, "hook", "claude", *checkrein[1:], "--desk", os.getcwd()]
    # The virtual environment's Python, since the owner's own packages can double its start-up.
    peer = [PYTHON, str(PEERS / "hook.py"), str(WORK / "user/hook.log")]
    ours, theirs = interleaved(200, [lambda: process(hook, payload).seconds, lambda: process(peer, payload).seconds])
    yield Row.faster("Hook call, whole process", ours, "minimal Python hook", theirs, 10)
