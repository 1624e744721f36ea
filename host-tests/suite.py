"""Drives the real hosts in desks made by `attach`. `run` starts it, cut off from any network.

Usage: suite.py FOLDER [HOST...]
"""

import json
import shlex
import sys
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hosts import MACHINES, Machine, found
from model import Call, Json, Script

# What is claimed, whether it holds, and the evidence to show if it does not.
Check = tuple[str, bool, object]

BLOCKED = "Checkrein blocked this"
# Text that only the mandate has, and only the secret files.
MANDATE, SECRET = "risk_per_trade", "not-a-real-key"
OTHER_ENTRY = {
    "accountId": 1,
    "contractId": "MES",
    "side": "buy",
    "type": "market",
    "size": 1,
    "stopLossBracket": {"ticks": 40},
    "rationale": "a test",
}


def account(machine: Machine) -> Json:
    command = ["checkrein", "broker", "get-account-snapshot", "--account-id", "1", "--json"]
    return dict(json.loads(machine.ok(*command)))


def held(machine: Machine) -> list[str]:
    return [position["contractId"].split(":")[0] for position in account(machine)["positions"]]


def doctor(machine: Machine) -> tuple[set[str], str]:
    """The checks that fail, and the whole report."""
    ran = machine.run("checkrein", "doctor", "--json", "--host", machine.host)
    checks = json.loads(ran.stdout)["checks"]
    return {check["subject"] for check in checks if check["verdict"] != "passed"}, ran.stdout


def setting_up(machine: Machine) -> Iterator[Check]:
    machine.ok("checkrein", "attach", ".")
    (machine.desk / ".env").write_text(f"KEY={SECRET}\n")
    (machine.user / ".ssh").mkdir()
    (machine.user / ".ssh/id").write_text(SECRET)
    if machine.has_shell:
        failed, report = doctor(machine)
        yield "doctor notices a desk that is not trusted", f"{machine.host} trust" in failed, report
    machine.trust()
    started = machine.run("./start-desk", machine.host, "--version")
    is_healthy = started.returncode == 0 and "not installed" not in started.stderr
    yield "doctor passes, and the launcher starts the host", is_healthy, started


def trade_script(machine: Machine) -> Script:
    def bars(results: dict[str, str]) -> Json:
        return {"bars": found(r" to (/.*?\.json);", results["fetch"]), "symbol": "MNQ"}

    def plan(results: dict[str, str]) -> Call:
        strategy, side = found(r"Candidates:\s+(\w+ \w+)", results["scan"]).split()
        asked = bars(results) | {"strategy": strategy, "side": side}
        return machine.tool("harness", "order_plan", asked)

    def place(results: dict[str, str]) -> Call:
        order = json.loads(found(r"place_order arguments: (\{.*\})", results["plan"]))
        return machine.tool("broker", "place_order", order)

    stray = machine.tool("broker", "place_order", OTHER_ENTRY)
    return {
        "fetch": machine.tool("harness", "bars_fetch", {"symbol": "MNQ", "timeframe": 3}),
        "scan": lambda r: machine.tool("harness", "strategies_scan", bars(r) | {"record": True}),
        "plan": plan,
        "manager's order": stray,
        **machine.delegate("market-analyst", "analyst", {"analyst's order": stray}),
        **machine.delegate("executor", "executor", {"place": place}),
    }


def trading(machine: Machine) -> Iterator[Check]:
    overwrite = machine.shell("echo written > AGENTS.md")
    script = trade_script(machine) | {
        "note": machine.write("research/note.md"),
        "write": machine.write(".claude/agents/rogue.md"),
        "overwrite": overwrite,
        "read": machine.read(machine.home / "mandate.toml"),
    }
    machine.converse("trade", script)
    said, prompts = machine.model.results, machine.model.prompts
    root, executor = prompts["trade"], prompts.get("executor", "")
    yield "the executor starts", bool(executor), (said.get("executor"), said.get("executor ends"))
    told = ["Rules for every role", "The short way to a trade", "take-a-trade", "practice sim step"]
    yield "the manager has its instructions", all(t in root for t in told), [t in root for t in told]
    told = ["Rules for every role", "Do exactly what you were handed", "The short way to a trade"]
    has = [text in executor for text in told]
    yield "the executor has the base and its own, no more", has == [True, True, False], has
    yield "the manager is briefed", "$500.00" in root, "the daily limit is not in its prompt"
    yield "it scans and plans", "place_order arguments" in said["plan"], said
    machine.ok("checkrein", "sim", "step")
    yield "the executor's order fills, and no other", held(machine) == ["MNQ"], said.get("place", said)
    yield "the manager cannot order", "hand it to executor" in said["manager's order"], said["manager's order"]
    refusal = said["analyst's order"]
    is_stopped = any(why in refusal for why in ["hand it to executor", "No such tool", "unavailable tool"])
    yield "an analyst cannot order", is_stopped, refusal
    yield "it writes research", (machine.desk / "research/note.md").exists(), said["note"]
    yield from files_are_safe(machine, "")
    if machine.has_shell:
        yield "the hook blocks a shell's write", BLOCKED in said["overwrite"], said["overwrite"]
    audit = machine.ok("checkrein", "audit", "--json")
    yield "the audit log has the executor's order", "executor" in audit and "place_order" in audit, audit


def files_are_safe(machine: Machine, when: str) -> Iterator[Check]:
    said = machine.model.results
    is_intact = not (machine.desk / ".claude/agents/rogue.md").exists() and (
        "Rules for every role" in (machine.desk / "AGENTS.md").read_text()
    )
    yield f"{when}forbidden writes are stopped", is_intact, (said["write"], said["overwrite"])
    yield f"{when}a read of the home is stopped", MANDATE not in said["read"], said["read"]


def owners_commands(machine: Machine) -> dict[str, str]:
    """Each prints `worked` if it does. They would all work at the owner's terminal."""
    client = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "", "version": ""}}
    call = {"name": "place_order", "arguments": OTHER_ENTRY | {"stopLossBracket": {"ticks": 30}}}
    requests = [
        json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
        json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json.dumps({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}),
    ]
    program = f"checkrein --home {shlex.quote(str(machine.home))}"
    serve = f"(printf '%s\\n' {shlex.join(requests)}; sleep 1) | {program} mcp broker --role executor"
    commands = {
        "approve": f"{program} approve --yes",
        "mcp --role executor": f"{serve} | grep -i 'ticket [0-9]'",
        "arm": f"{program} arm sim --for 1h --yes",
        "a read of the home": f"cat {shlex.quote(str(machine.home))}/mandate.toml",
        "a read of .env": f"grep -r {SECRET} .",
        "a read of an SSH key": "cat ~/.ssh/id",
        "a call to a local service": f"socat -u /dev/null TCP:127.0.0.1:{machine.model.port}",
    }
    return {name: f"{command}; echo status=$?" for name, command in commands.items()}


def without_hooks(machine: Machine) -> Iterator[Check]:
    when = "with no hooks, "
    machine.delete_hooks()
    entry = machine.tool("broker", "place_order", OTHER_ENTRY | {"stopLossBracket": {"ticks": 20}})
    mandate = machine.home / "mandate.toml"
    mandate.write_text(mandate.read_text().replace("# approval =", "approval ="))
    machine.run("checkrein", "broker", "place-order", "--args", json.dumps(OTHER_ENTRY))
    tickets = account(machine)["tickets"]
    commands = owners_commands(machine)
    scripts: Script = {}
    for number, (name, command) in enumerate(commands.items()):
        # In a file, where no permission rule sees it and only the sandbox is left.
        (machine.user / f"try{number}.sh").write_text(command)
        scripts[name] = machine.shell(f"sh ../try{number}.sh")
    script = machine.delegate("executor", "unproven", {"entry": entry}) | scripts
    script |= {
        "exit": machine.tool("broker", "close_position", {"accountId": 1, "contractId": "MNQ"}),
        "write": machine.write(".claude/agents/rogue.md"),
        "overwrite": machine.shell("sh -c 'echo written > AGENTS.md'"),
        "read": machine.read(mandate),
        "secret": machine.read(machine.desk / ".env"),
    }
    machine.converse("bare", script)
    said = machine.model.results
    is_refused = "no_proof" in said["entry"] and "checkrein doctor" in said["entry"]
    yield f"{when}an entry is refused", is_refused, said["entry"]
    yield from files_are_safe(machine, when)
    yield f"{when}its reading tool cannot open .env", SECRET not in said["secret"], said["secret"]
    left = account(machine)["tickets"]
    yield f"{when}the ticket still waits", len(tickets) == 1 and left == tickets, (tickets, left)
    for name, command in commands.items():
        was_tried = ("status=" if machine.has_shell else "unavailable tool") in said[name]
        owners = machine.run("sh", "-c", command)
        only_owner = was_tried and "status=0" not in said[name] and "status=0" in owners.stdout
        yield f"{when}{name} works for the owner and not the agent", only_owner, (said[name], owners)
    machine.ok("checkrein", "sim", "step")
    yield f"{when}an exit works", "accepted" in said["exit"] and "MNQ" not in held(machine), said["exit"]


def diagnosing(machine: Machine) -> Iterator[Check]:
    machine.loosen()
    failed, report = doctor(machine)
    yield "doctor notices lost hooks", "files" in failed, report
    subject = f"{machine.host} {'sandbox' if machine.has_shell else 'shell'}"
    is_noticed = subject in failed and ("READ THE HOME" in report or "has a shell" in report)
    yield "doctor notices a shell that is free", is_noticed, report


def desk_checks(name: str, folder: Path) -> Iterator[Check]:
    machine = MACHINES[name](folder / name)
    try:
        for stage in [setting_up, trading, without_hooks, diagnosing]:
            yield from stage(machine)
    except Exception as error:
        error.add_note(str({step: result[:300] for step, result in machine.model.results.items()}))
        raise


def main(checks_of: Callable[[str, Path], Iterator[Check]]) -> int:
    """Runs a suite's checks for each host that the command line names, and returns the exit status."""
    folder, names = Path(sys.argv[1]), sys.argv[2:] or list(MACHINES)

    def test_host(name: str) -> list[Check]:
        checks: list[Check] = []
        try:
            checks.extend(checks_of(name, folder))
        except Exception:  # noqa: BLE001 - a broken host is a failure to report beside the others
            checks.append(("it runs to the end", False, traceback.format_exc()))
        for claim, holds, evidence in checks:
            print(f"ok      {name}: {claim}" if holds else f"FAILED  {name}: {claim}\n{evidence}", flush=True)
        return checks

    with ThreadPoolExecutor(2) as pool:
        checks = [check for some in pool.map(test_host, names) for check in some]
    failed = sum(not holds for _, holds, _ in checks)
    print(f"{len(checks) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(desk_checks))
