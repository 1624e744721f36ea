"""A trader's homes and desk after a year or so, or with ten times as much of everything."""

import itertools
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from measure import Server
from workshop import CHECKREIN, TARGET, WORK, run

from survey.files import bars, chained, lines, minute_bars, prose, weekdays, write

USUAL = {
    "minute bars": 100_000,
    "symbols with 500 daily bars": 500,
    "ledger records": 10_000,
    "accounts": 3,
    "waiting tickets": 1,
    "strategies": 10,
    "journal entries": 1000,
    "cycles": 1000,
    "audit lines": 15_000,
    "alerts": 1000,
    "jobs": 10,
    "runs of each job": 200,
    "digests and delegations": 100,
    "opencode sessions": 200,
    "memory notes": 100,
    "open threads": 15,
    "closed threads": 100,
    "research records": 200,
    "rows of a dataset": 10_000,
    "lines of a shell command": 40,
    "words of a prompt or a written file": 20_000,
}
TODAY = date(2026, 1, 28)
NOW = datetime(2026, 1, 28, 15, tzinfo=UTC)
COPIED = ["orb", "ema_cross", "vwap_reclaim", "keltner", "supertrend", "bos", "value_area", "cisd_ote"]
ALWAYS = """---
name: {name}
description: Is a candidate on every bar, so that there is always an order to plan.
instruments: [{instruments}]
timeframe: {timeframe}
mtf: reversal
rules:
  long:
    - close > 0.5 * sma(20)
risk:
  stop: atr:2
---
"""
ACCOUNT = """
[accounts.{name}]
id = {id}
broker = "paper"
starting_balance = 50000
instruments = {instruments}
{more}
[accounts.{name}.limits]
order_size = 2
position_size = 2
open_symbols = 3
risk_per_trade = 500
daily_loss = 5000
order_notional = 100000
"""
ASKS = 'approval = "each"\n'


def past(count: int) -> Iterator[str]:
    """Times three minutes apart, up to the day before the clock."""
    return (f"{NOW - timedelta(days=1, minutes=3 * back):%FT%TZ}" for back in range(count, 0, -1))


def found(kind: str, text: str) -> str:
    """The first id of a research record of that kind."""
    return str(re.findall(rf"{kind}-[0-9a-f]+", text)[0])


class Estate:
    def __init__(self, scale: int) -> None:
        self.count = {what: usual * scale for what, usual in USUAL.items()}
        self.folder = WORK / f"user/wide-{scale}"
        self.home, self.swing, self.desk = self.folder / "home", self.folder / "swing", self.folder / "desk"
        # The real home is only for connectors. It takes no turn, so it starts no watcher.
        self.real, self.bars = self.folder / "real", self.folder / "bars.csv"
        self.servers: dict[tuple[Path, str], Server] = {}
        self.numbers = itertools.count(1)

    def unique(self, word: str) -> str:
        return f"{word}{next(self.numbers)}"

    def command(self, home: Path | None = None) -> list[str]:
        return [CHECKREIN, "--home", str(home or self.home), "--desk", str(self.desk)]

    def run(self, *words: object, home: Path | None = None, stdin: str = "", may_fail: bool = False) -> str:
        # With no PATH, nothing can start an agent host, a scheduler or a notifier.
        environment = os.environ | {"PATH": str(self.folder / "nothing"), "VISUAL": "/usr/bin/true"}
        command = [*self.command(home), *map(str, words)]
        ran = subprocess.run(command, input=stdin, capture_output=True, text=True, env=environment, cwd=self.desk)
        assert may_fail or ran.returncode == 0, f"{command[5:]} failed: {ran.stdout[-2000:]}{ran.stderr}"
        return ran.stdout

    def server(self, name: str, home: Path | None = None) -> Server:
        """With no role of its own, as a host starts it."""
        key = (home or self.home, name)
        if key not in self.servers:
            self.servers[key] = Server([*self.command(home), "mcp", name])
        return self.servers[key]

    def close(self) -> None:
        while self.servers:
            self.servers.popitem()[1].close()

    def order(self, account: int, **terms: object) -> dict[str, object]:
        """The arguments of a new entry."""
        plain = {"contractId": "MNQ", "side": "buy", "type": "market", "size": 2, "stopLossBracket": {"ticks": 200}}
        return {"accountId": account, **plain, "rationale": prose(30), "requestId": self.unique("r"), **terms}

    def ticket(self) -> tuple[int, int]:
        """Makes one in account `asks`, and returns the account's id and its own."""
        terms = self.order(2, stopLossBracket={"ticks": 100 + next(self.numbers) % 200}, json=True)
        return 2, json.loads(self.run("broker", "place-order", "--args", json.dumps(terms)))["ticketId"]

    def fill(self) -> None:
        self.desk.mkdir(parents=True)
        self.fill_desk()
        self.fill_home()
        self.fill_swing()
        self.fill_logs()
        self.fill_operations()
        self.fill_research()

    def fill_desk(self) -> None:
        texts = {name: run(CHECKREIN, "strategies", "show", name) for name in COPIED}
        for number, name in zip(range(self.count["strategies"]), itertools.cycle(COPIED)):
            text = texts[name].replace(f"name: {name}", f"name: {name}_{number}")
            # Each has an indicator of its own, so that no two share all their work.
            text = text.replace("  long:\n", f"  long:\n    - close > 0.5 * ema({10 + number})\n")
            write(self.desk / f"strategies/{name}_{number}/STRATEGY.md", text)
        for name, instruments, timeframe in [("always", "MNQ", "3m"), ("daily", "stocks", "1d")]:
            text = ALWAYS.format(name=name, instruments=instruments, timeframe=timeframe)
            write(self.desk / f"strategies/{name}/STRATEGY.md", text)
        for number in range(self.count["memory notes"]):
            front = f"name: note-{number}\ndescription: {prose(12)}\ntype: project\nupdated_at: 2026-01-02"
            write(self.desk / f"memory/note-{number}.md", f"---\n{front}\n---\n\n{prose(300)}\n")
        threads = {
            f"{status}_threads": [
                {"id": f"{status}-{number}", "title": prose(6), "summary": prose(40), "next_steps": [prose(10)]}
                | {"notes": [prose(30) for _ in range(5)]}
                for number in range(self.count[f"{kind} threads"])
            ]
            for kind, status in [("open", "active"), ("closed", "closed")]
        }
        write(self.desk / "conversation_state.json", json.dumps(threads))
        write(self.desk / "brains/value/BRAIN.md", prose(2000))
        write(self.desk / "connectors/mine/connector.json", json.dumps({"command": ["node", "server.js"]}))

    def fill_home(self) -> None:
        write(self.bars, minute_bars(TODAY + timedelta(1), self.count["minute bars"]))
        names = ["sim", "asks", *(f"paper{number}" for number in range(2, self.count["accounts"]))]
        accounts = [
            ACCOUNT.format(name=name, id=id, instruments=["MNQ"], more=ASKS * (name == "asks"))
            for id, name in enumerate(names, 1)
        ]
        mandate = write(self.folder / "mandate.toml", "".join(accounts))
        self.run("init", "--sim", "--mandate", mandate, "--bars", f"MNQ={self.bars}", "--at", f"{NOW:%FT%TZ}")
        run(TARGET / "release/checkrein-faults", "history", self.home, str(self.count["ledger records"]))
        # Each account's first turn makes its ledger, which no later call has to.
        self.run("status")
        self.run("init", home=self.real)
        self.run("attach", self.desk)
        self.run("calc", "python", Path(sys.executable).resolve())

    def fill_swing(self) -> None:
        days = list(map(str, weekdays(TODAY, 500)))
        walks = [bars(days, seed) for seed in range(50)]
        symbols = [f"S{number}" for number in range(1, self.count["symbols with 500 daily bars"])]
        mandate = ACCOUNT.format(name="sim", id=1, instruments=symbols[:100], more=ASKS)
        seeds = ["--bars", f"SPY={write(self.folder / 'SPY.csv', walks[0])}", "--at", f"{NOW:%F}T03:00:00Z"]
        self.run("init", "--sim", "--mandate", write(self.folder / "swing.toml", mandate), *seeds, home=self.swing)
        stamped = [re.sub(r"(?m)^([\d-]{10}),", r"\1T00:00:00Z,", walk) for walk in walks]
        for symbol, walk in zip(symbols, itertools.cycle(stamped)):
            write(self.swing / f"sim/{symbol}-1d.csv", walk)
        write(self.swing / "universe.csv", "\n".join(symbols))

    def fill_logs(self) -> None:
        kinds = itertools.cycle(["plan", "entry", "review", "lesson", "note"])
        notes = [
            {"ts": at, "kind": next(kinds), "text": prose(40), "tags": ["setup:orb", f"mistake:{prose(1)}"]}
            for at in past(self.count["journal entries"])
        ]
        write(self.home / "journal.jsonl", chained(dict(note) for note in notes))
        alert = {"severity": "warning", "account": "sim", "code": "survey"}
        alerts = ({"v": 1, "at": at, **alert, "text": prose(20)} for at in past(self.count["alerts"]))
        write(self.home / "alerts.jsonl", lines(alerts))
        call = {"source": "hook", "event": "tool", "host": "claude", "session": "old", "tool": "Bash"}
        times = past(self.count["audit lines"])
        audit = lines({"v": 1, "time": at, **call, "verdict": "allowed", "snippet": prose(30)} for at in times)
        write(self.home / "audit.1.jsonl", audit)
        identity = json.loads(self.run("identity", "--account", "sim", "--json"))
        hashes = {part: identity[part] for part in ("hash", "observation", "admission", "transition")}
        opening = {"kind": "bar", "signals": [], "identity": hashes, "prompt": prose(600)}
        closing = {"result": prose(50), "is_interrupted": False, "tokens": {"input": 4000, "output": 100}}
        cycles: list[dict[str, object]] = []
        for number, at in enumerate(past(self.count["cycles"]), 1):
            cycles.append({"at": at, "event": {"began": {"number": number, **opening}}})
            cycles.append({"at": at, "event": {"ended": {**closing, "agent_micros": 1, "harness_micros": 1}}})
        write(self.home / "runs/sim/cycles.jsonl", chained(cycles))

    def fill_operations(self) -> None:
        names = [f"job{number}" for number in range(self.count["jobs"])]
        jobs = [f'[jobs.{name}]\nwhen = "close + 30m"\ncommand = ["/usr/bin/true"]\n' for name in names]
        write(self.home / "jobs.toml", f'desk = "{self.desk}"\n' + "".join(jobs))
        write(self.home / "alerts.toml", '[channels.none]\nkind = "command"\ncommand = ["/usr/bin/true"]\n')
        provider = '[providers.echo]\nkind = "command"\ncommand = ["/bin/cat"]\n'
        write(self.home / "delegate.toml", f'[routes]\ncode = ["echo"]\n{provider}')
        self.run("jobs", "run", names[0])
        one = (self.home / f"jobs/{names[0]}/runs.jsonl").read_text()
        runs = "".join(one.replace(f"{NOW:%FT%TZ}", at) for at in past(self.count["runs of each job"]))
        output = (self.home / f"jobs/{names[0]}/output.log").read_text() + f"{prose(12)}\n" * 5
        for name in names:
            write(self.home / f"jobs/{name}/runs.jsonl", runs)
            write(self.home / f"jobs/{name}/output.log", output * self.count["runs of each job"])
        for day in weekdays(TODAY - timedelta(1), self.count["digests and delegations"]):
            write(self.home / f"digests/{day}.html", prose(100))
            write(self.home / f"delegations/{day}-1/request.json", "{}")
        for number in range(self.count["opencode sessions"]):
            write(self.home / f"sessions/{number:032}.json", "{}")

    def fill_research(self) -> None:
        rows = (f"{row},{prose(1)},{row % 977 / 8}\n" for row in range(self.count["rows of a dataset"]))
        write(self.desk / "research/scratch/table.csv", "row,name,value\n" + "".join(rows))
        analyst = Server([*self.command(), "mcp", "research", "--role", "market-analyst"])
        for number in range(self.count["research records"] // 2):
            if number % 50 == 0:
                opened = found("run", self.run("research", "open", prose(8)))
            source = analyst.call("source_save", {"title": prose(5), "origin": "a survey", "text": prose(500)})
            text = {"title": prose(5), "body": prose(200), "confidence": "low", "uncertainty": prose(10)}
            analyst.call("artifact_save", {"run": opened, "inputs": [found("source", source)], **text})
        analyst.close()
