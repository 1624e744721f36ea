"""Times Checkrein beside its peers, in one run: python3 bench/run.py [SECTION...]

Sections: calls, attach, ledger, load, backtest. It builds what it needs under target/bench, prints a
Markdown table, and exits with 1 if a target is missed.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import Row, Server, duration, interleaved, medians, process, timed

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
WORK = TARGET / "bench"
PEERS = BENCH / "peers"
CHECKREIN = str(TARGET / "release/checkrein")
PYTHON = str(WORK / "venv/bin/python")
BARS = WORK / "bars.csv"
TRUE = shutil.which("true") or "/bin/true"
NODE_PACKAGES = ["@modelcontextprotocol/sdk@1", "zod@4"]


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def prepare() -> None:
    run("cargo", "build", "--release", "--locked", "--manifest-path", ROOT / "Cargo.toml",
        "-p", "checkrein", "-p", "checkrein-faults", "-p", "checkrein-formats",
        "--bins", "--example", "load")  # fmt: skip
    WORK.mkdir(exist_ok=True)
    if not Path(PYTHON).exists():
        run(sys.executable, "-m", "venv", WORK / "venv")
    run(PYTHON, "-m", "pip", "install", "--quiet", "-r", BENCH / "requirements.txt")
    if not (WORK / "node_modules").exists():
        run("npm", "install", "--silent", "--prefix", WORK, *NODE_PACKAGES)
    shutil.rmtree(WORK / "user", ignore_errors=True)
    (WORK / "user/desk").mkdir(parents=True)
    os.chdir(WORK / "user/desk")
    os.environ.update(HOME=str(WORK / "user"), XDG_DATA_HOME=str(WORK / "user"))
    os.environ.update(NODE_PATH=str(WORK / "node_modules"), NUMBA_CACHE_DIR=str(WORK / "numba"))
    # Each of these slows a peer down.
    for name in ("NODE_EXTRA_CA_CERTS", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    if not BARS.exists():
        run(PYTHON, PEERS / "gen_bars.py", BARS)


def new_home(name: str) -> list[str]:
    """A simulated home at a signal, with no cap on its order rate. Returns the command that uses it."""
    home = WORK / "user" / name
    checkrein = [CHECKREIN, "--home", str(home)]
    run(*checkrein, "init", "--sim")
    mandate = home / "mandate.toml"
    mandate.write_text(mandate.read_text().replace("orders_per_minute", "# orders_per_minute"))
    run(*checkrein, "sim", "step", "--to-signal")
    return checkrein


class Trader:
    """Places one bracket order after another, and cancels each outside the timing."""

    def __init__(self, checkrein: list[str]) -> None:
        self.checkrein = checkrein
        self.serve = [*checkrein, "mcp", "broker", "--role", "executor"]
        self.server = Server(self.serve)
        self.sent = 0

    def terms(self) -> dict[str, object]:
        self.sent += 1
        return {
            "accountId": 1, "contractId": "MNQ", "side": "buy", "type": "market", "size": 1,
            "stopLossBracket": {"ticks": 40}, "takeProfitBracket": {"ticks": 80},
            "rationale": "setup:orb a benchmark", "requestId": str(self.sent), "json": True,
        }  # fmt: skip

    def place(self, send: Callable[[dict[str, object]], str]) -> float:
        terms = self.terms()
        seconds, text = timed(lambda: send(terms))
        result = json.loads(text)
        assert result["status"] == "accepted" and not result["repeat"], text
        self.server.call("cancel_order", {"accountId": 1, "orderId": result["orderId"]})
        return seconds

    def over_mcp(self) -> float:
        return self.place(lambda terms: self.server.call("place_order", terms))

    def as_command(self) -> float:
        return self.place(
            lambda terms: process([*self.checkrein, "broker", "place-order", "--args", json.dumps(terms)]).output
        )

    def start(self) -> float:
        return first_result(self.serve, "get_account_snapshot", {"accountId": 1})[0]


def first_result(command: list[str], tool: str, arguments: dict[str, object]) -> tuple[float, float]:
    """Seconds from spawning a server to its first tool result, and its resident megabytes then."""

    def start() -> Server:
        server = Server(command)
        server.call(tool, arguments)
        return server

    seconds, server = timed(start)
    megabytes = int(run("ps", "-o", "rss=", "-p", str(server.child.pid))) / 1024
    server.close()
    return seconds, megabytes


def calls() -> Iterator[Row]:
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
    yield Row.within("Scan of 16 strategies on 5,000 bars, MCP call", scan_mcp, "`/bin/true`", true, 8)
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


def attach() -> Iterator[Row]:
    def first_time() -> float:
        user = Path(tempfile.mkdtemp(dir=WORK / "user"))
        (user / "desk").mkdir()
        os.environ.update(HOME=str(user), XDG_DATA_HOME=str(user / "data"))
        return process([CHECKREIN, "attach", str(user / "desk")]).seconds

    seconds = interleaved(20, [first_time])[0]
    yield Row("First `attach`, making the practice home", duration(seconds), "", "", "under 100 ms", seconds < 0.1)


def ledger() -> Iterator[Row]:
    empty, full = new_home("empty"), new_home("full")
    run(TARGET / "release/checkrein-faults", "history", full[-1], "1000000")
    new, old = Trader(empty), Trader(full)
    times = interleaved(100, [old.start, new.start, old.over_mcp, new.over_mcp, old.as_command, new.as_command])
    for index, work in enumerate(["MCP start to first result", "Order, MCP call", "Order, whole command"]):
        yield Row.within(
            f"{work}, after 1,000,000 ledger records", times[2 * index], "new home", times[2 * index + 1], 2
        )
    shutil.rmtree(full[-1])


def load() -> Iterator[Row]:
    parquet = WORK / "bars.parquet"
    run(
        PYTHON,
        "-c",
        "import sys, pyarrow.csv as c, pyarrow.parquet as p; p.write_table(c.read_csv(sys.argv[1]), sys.argv[2])",
        BARS,
        parquet,
    )
    peers = {
        name: result["wall_s"]
        for name, result in json.loads(run(PYTHON, PEERS / "peer_load.py", BARS)).items()
        if isinstance(result, dict)
    }
    ours = [json.loads(run(TARGET / "release/examples/load", file))["wall_s"] for file in (BARS, parquet)]
    best = min((name for name in peers if name.startswith("csv_")), key=lambda name: peers[name])
    yield Row.faster(
        "Load 2,000,000 CSV bars", ours[0], f"fastest of five ({best.removeprefix('csv_')})", peers[best], 1.3
    )
    yield Row.within("Load them from Parquet", ours[1], "polars", peers["parquet_polars"], 1.5)


def backtest() -> Iterator[Row]:
    def ours(bars: Path, *flags: str) -> list[str]:
        strategy, mandate = BENCH / "ema_bracket/STRATEGY.md", BENCH / "mandate.toml"
        return [
            CHECKREIN,
            "backtest",
            "--data",
            str(bars),
            "--symbol",
            "SYN",
            "--strategy",
            str(strategy),
            "--mandate",
            str(mandate),
            "--json",
            *flags,
        ]

    def engine_seconds(command: list[str], runs: int) -> float:
        return interleaved(runs, [lambda: float(json.loads(process(command).output)["engine_seconds"])])[0]

    vectorbt = json.loads(run(PYTHON, PEERS / "peer_vectorbt.py", BARS, "single"))["wall_s"]
    yield Row.faster(
        "Backtest of 2,000,000 bars with the gate on, engine alone",
        engine_seconds(ours(BARS), 7),
        "vectorbt's Rust engine",
        vectorbt,
        3,
    )

    raptorbt = [PYTHON, str(PEERS / "peer_raptorbt.py"), str(BARS)]
    pairs = [(process(ours(BARS)), process(raptorbt)) for _ in range(7)]
    seconds, megabytes, peer_seconds, peer_megabytes = medians(
        [(a.seconds, a.megabytes, b.seconds, b.megabytes) for a, b in pairs]
    )
    yield Row.faster("The same, whole process", seconds, "raptorbt", peer_seconds, 6)
    share = megabytes / peer_megabytes
    yield Row(
        "Its peak memory",
        f"{megabytes:.0f} MB",
        f"raptorbt, {peer_megabytes:.0f} MB",
        f"{share:.2f}× its memory",
        "half",
        share <= 0.5,
    )

    shorter = WORK / "bars-500k.csv"
    with BARS.open() as lines:
        shorter.write_text("".join(line for _, line in zip(range(500_001), lines, strict=False)))
    grids = [
        "--grid",
        "fast=" + ",".join(map(str, range(3, 13))),
        "--grid",
        "slow=" + ",".join(map(str, range(15, 115, 5))),
    ]
    sweep = json.loads(run(PYTHON, PEERS / "peer_vectorbt.py", shorter, "sweep"))["wall_s"]
    yield Row.faster(
        "Sweep of 200 pairs on 500,000 bars",
        engine_seconds(ours(shorter, *grids), 5),
        "vectorbt's Rust engine",
        sweep,
        6,
    )


def main() -> int:
    sections = {section.__name__: section for section in (calls, attach, ledger, load, backtest)}
    chosen = sys.argv[1:] or list(sections)
    if not set(chosen) <= set(sections):
        sys.exit(__doc__)
    prepare()
    print("| Work | Checkrein | Beside | Ratio | Target |\n|---|---|---|---|---|")
    missed = False
    for name in chosen:
        for row in sections[name]():
            print(row, flush=True)
            missed |= not row.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
