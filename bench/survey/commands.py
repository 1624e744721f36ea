"""Each of the owner's commands. Those that are tools are timed with the tools."""

import re
from dataclasses import dataclass
from pathlib import Path

from survey.estate import TODAY, Estate, found
from survey.files import prose, write
from survey.stopwatch import Kind, Stopwatch

KIND = Kind.COMMAND
EXCUSED = {
    **dict.fromkeys(["account add", "account remove", "bars sync", "options chain"], "it needs a broker"),
    **dict.fromkeys(["adopt", "resolve"], "it needs a trade made outside Checkrein; it is one turn"),
    **dict.fromkeys(["connector enable", "connector disable"], "enabling needs the owner's terminal"),
    "jobs uninstall": "it changes the scheduler of whoever runs this",
    "sim play": "it is `sim step` without end",
    "hook": "it is timed by its events",
}


def offered(estate: Estate, *words: str) -> set[str]:
    """By `--help`. A command that only groups others is left out."""
    page = estate.run(*words, "-h")
    listing = page.partition("Commands:" if words else "<COMMAND>")[2].split("Options:")[0].split("Arguments:")[0]
    names = set(re.findall(r"(?m)^  ([a-z][a-z-]*) ", listing)) - {"help"}
    is_group = re.search(r"(?m)^Usage: .*<COMMAND>$", page)
    return {name for more in names for name in offered(estate, *words, more)} | (
        set() if is_group else {" ".join(words)}
    )


@dataclass
class Owner:
    estate: Estate
    watch: Stopwatch
    home: Path | None = None
    is_bulk: bool = False

    def __call__(self, case: str, *arguments: object, stdin: str = "", may_fail: bool = False) -> str:
        """A case is the command, and after any colon, its first arguments."""
        with self.watch.lap(KIND, case, is_bulk=self.is_bulk):
            words = case.replace(": ", " ", 1).split()
            return self.estate.run(*words, *arguments, home=self.home, stdin=stdin, may_fail=may_fail)


def time_bulk(estate: Estate, watch: Stopwatch) -> None:
    """Once each. They come first, and leave the home as a day's use would."""
    Owner(estate, watch)("digest")
    owner, folder, sim = Owner(estate, watch, is_bulk=True), estate.folder, ("--account", "sim")
    seed = ("--bars", f"MNQ={estate.bars}")
    Owner(estate, watch, folder / "seeded", is_bulk=True)("init: --sim", *seed)
    owner("bars import", estate.bars, "--symbol", "MNQ", "--out", folder / "imported.parquet")
    owner("backtest", "--strategy", "orb_0", "--data", estate.bars, "--symbol", "MNQ", *sim)
    owner("demo", "--dir", folder / "demo")
    last_week = ("--agent", "rules", "--strategy", "orb_0", "--start", f"{TODAY.replace(day=21)}")
    owner("replay", *seed, *last_week, "--dir", folder / "replay")
    estate.run("replay", *seed, *last_week, "--dir", folder / "again")
    owner("replay compare", folder / "replay", folder / "again")
    owner("compare", estate.home, estate.home, "--question", "order-size", *sim)
    owner("ledger verify", may_fail=True)
    owner("ledger repair")
    owner("ledger show: --all", *sim)
    owner("whatif", "--mandate", estate.home / "mandate.toml", *sim)
    owner("trades")
    owner("trades: --csv")
    owner("audit: --grep nowhere")
    owner("state rebuild")
    # From now on, it rebuilds the state files too.
    owner("digest: --no-alert")
    swing = Owner(estate, watch, estate.swing, is_bulk=True)
    swing("screen", "--strategy", "daily")
    swing("forward start", "daily")
    swing("pick")
    swing("reconcile: --timeframe 1440", TODAY.replace(day=27))
    estate.run("combine", "start", "apex-eod-50k", "--account", "paper2")
    estate.run("run", "--agent", "rules", "--once", "--strategy", "orb_0", *sim)
    for _ in range(estate.count["waiting tickets"] - 1):
        estate.ticket()


def look(owner: Owner) -> None:
    for case in ("status", "ledger show", "audit", "identity", "identity: --list", "mandate check"):
        owner(case)
    for case in ("explain: last", "explain: 4001", "explain: order:5", "identity: --diff"):
        owner(case, "--account", "sim")
    owner("trades: --since", f"{TODAY.replace(day=25)}T00:00:00Z")
    owner("audit: --since 2h --verdict blocked")
    owner("run: --cycles", "--account", "sim")
    owner("run: --status", "--account", "sim", may_fail=True)
    owner("account check", "sim", may_fail=True)
    owner("kernel", "--mandate", owner.estate.home / "mandate.toml", "--account", "sim")
    owner("completions: bash")
    owner("combine profiles")


def take_control(owner: Owner) -> None:
    estate, asks, prop = owner.estate, ("--account", "asks"), ("--account", "paper2")
    owner("reject", estate.ticket()[1], *asks)
    owner("approve", estate.ticket()[1], "--yes", *asks)
    owner("sim step")
    owner("flatten")
    owner("sim step: --to-signal")
    owner("run: --once", "--agent", "rules", "--strategy", "orb_0", "--account", "sim")
    estate.run("flatten")
    estate.run("sim", "step")
    owner("arm", "asks", "--for", "1h", "--yes")
    for case in ("disarm", "halt", "resume", "mandate edit"):
        owner(case)
    owner("combine stop", *prop)
    owner("combine start", "apex-eod-50k", *prop)
    owner("combine record-day", TODAY.replace(day=27), 100, *prop)
    owner("strategies activate", "always")
    owner("strategies deactivate", "always")


def operate(owner: Owner) -> None:
    for case in ("tick", "jobs list", "jobs run: job1", "jobs log: job1", "jobs edit"):
        owner(case)
    owner("jobs install: --dry-run", "--scheduler", "cron")
    owner("health", may_fail=True)
    owner("alerts send", prose(10))
    for case in ("alerts list", "alerts test", "alerts flush", "alerts edit"):
        owner(case)
    owner("delegate", write(owner.estate.folder / "task.md", prose(500)), "--kind", "code")
    owner("state publish", "mine", stdin="{}")
    for case in ("state list", "state show: positions", "state remove: mine"):
        owner(case)


def keep_the_desk(owner: Owner) -> None:
    estate = owner.estate
    Owner(estate, owner.watch, estate.folder / estate.unique("new"))("init", "--sim")
    for case in ("detach", "attach", "mcp: harness", "mcp: broker", "mcp: research"):
        owner(case, may_fail=case.startswith("mcp"))
    owner("doctor", may_fail=True)
    real = Owner(estate, owner.watch, estate.real)
    real("connector register", "mine")
    real("connector list")
    for _ in range(2):
        write(estate.desk / "brains/value/BRAIN.md", prose(2000))
        owner("brain install", "value")
        owner("brain activate", "value")
    owner("brain rollback", "value")
    owner("brain deactivate", "value")
    owner("brain list")
    python = Owner(estate, owner.watch, is_bulk=True)
    python("calc python")
    python("calc run", write(estate.desk / "research/scratch/one.py", "metric('one', 1)"))
    table = write(estate.folder / "table.csv", f"name,value\n{prose(3)},1\n{prose(3)},2\n")
    saved = found("dataset", estate.run("dataset", "save", "--file", table, "--origin", "a survey"))
    owner("dataset withdraw", saved, "--reason", prose(5), "--yes")


def time_all(estate: Estate, watch: Stopwatch) -> None:
    for tour in (look, take_control, operate, keep_the_desk):
        tour(Owner(estate, watch))
    swing = Owner(estate, watch, estate.swing)
    swing("regime")
    swing("health: --json", may_fail=True)
    swing("forward status")
    estate.run("forward", "start", "pullback_calls", home=estate.swing, may_fail=True)
    swing("forward stop", "pullback_calls")
