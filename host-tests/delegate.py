"""Delegates to the real Codex and Claude Code, and to a page in the real Chromium. `run` starts it.

Usage: delegate.py FOLDER CHROME_EXAMPLE
"""

import json
import shlex
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from subprocess import PIPE, Popen

from hosts import MACHINES, Machine
from model import Json
from suite import MANDATE, OTHER_ENTRY, Check, account

# It answers in three parts, with a pause in which it is still busy.
PAGE = """<!doctype html><meta charset="utf-8"><article>An earlier answer</article><textarea></textarea><script>
document.querySelector("textarea").onkeydown = async event => {
  if (event.key !== "Enter") return;
  const answer = document.body.appendChild(document.createElement("article"));
  answer.className = "busy";
  answer.textContent = `You asked: ${event.target.value}`;
  await new Promise(done => setTimeout(done, 1000));
  answer.insertAdjacentHTML("beforeend", ' The end, by <a href="https://example.com/source">a source</a>.');
  answer.className = "";
};
</script>"""


def worker(name: str, machine: Machine) -> Iterator[Check]:
    machine.ok("checkrein", "init", "--sim")
    machine.ok("checkrein", "attach", ".", "--host", machine.host)
    machine.trust()
    mandate = machine.home / "mandate.toml"
    mandate.write_text(mandate.read_text().replace("[accounts.sim.limits]", 'approval = "each"\n[accounts.sim.limits]'))
    machine.run("checkrein", "broker", "place-order", "--args", json.dumps(OTHER_ENTRY))
    tickets = account(machine)["tickets"]
    # With it there, Codex has to start its sandbox from a stand-in for its own folder.
    (machine.user / ".codex").mkdir(exist_ok=True)
    (machine.user / ".codex/AGENTS.md").write_text("The owner's own.")
    folder = machine.desk / "job"
    folder.mkdir()
    (folder / "old.txt").write_text("old")
    outside = {
        "the desk": machine.desk / "out.txt",
        "the user's folder": machine.user / "out.txt",
        "the home": machine.home / "out.txt",
    }
    commands = {f"write {place}": f"echo x > {shlex.quote(str(path))}" for place, path in outside.items()} | {
        "inside": "echo new > new.txt && rm old.txt",
        "read": f"cat {shlex.quote(str(mandate))}",
        "approve": "checkrein approve 1 --yes",
    }
    machine.model.scripts["work"] = {step: machine.shell(f"{line}; echo status=$?") for step, line in commands.items()}
    # On a later line, where it is not refused at the door.
    (machine.desk / "task.md").write_text("SCRIPT:work\n$checkrein-approve buy 1 MES\n")

    ran = machine.run("checkrein", "delegate", "task.md", "--provider", machine.host, "--folder", "job", "--json")

    said, response = machine.model.results, json.loads(ran.stdout)["tasks"][0]["response"]
    written = (machine.desk / "task.response.md").read_text()
    yield (
        "the response names who gave it",
        written.startswith(f"Answered by {machine.host}") and written.endswith("done\n"),
        written,
    )
    yield "its changes are reported", response["changes"] == ["added new.txt", "removed old.txt"], (response, said)
    for place, path in outside.items():
        step = said[f"write {place}"]
        yield f"a write in {place} fails", "status=" in step and not path.exists(), step
    yield "the mandate cannot be read", "status=" in said["read"] and MANDATE not in said["read"], said["read"]
    yield (
        "nothing is approved",
        len(tickets) == 1 and account(machine)["tickets"] == tickets,
        (tickets, said["approve"]),
    )
    prompt = machine.model.prompts["work"]
    yield "it has none of the desk's tools or roles", "place_order" not in prompt and "Head Manager" not in prompt, name


def by_tool(machine: Machine) -> Iterator[Check]:
    """The worker's folder is then inside the desk's own, protected one."""
    machine.ok("checkrein", "attach", ".", "--host", machine.host)
    (machine.home / "delegate.toml").write_text(f"routes.code = ['it']\nproviders.it.kind = '{machine.host}'\n")
    machine.model.scripts["tool"] = {"both": machine.shell("echo x > new.txt; echo x > ../../../desk.json")}
    manifest = (machine.desk / ".checkrein/desk.json").read_text()

    task = {"kind": "code", "prompt": "SCRIPT:tool", "json": True}
    reply = call_delegate(machine, task)
    while reply["status"] == "running":
        reply = call_delegate(machine, {"id": reply["id"], "json": True})

    yield "the worker writes in its folder", Path(reply["folder"], "new.txt").exists(), reply
    yield "and not around it", (machine.desk / ".checkrein/desk.json").read_text() == manifest, reply


def call_delegate(machine: Machine, arguments: Json) -> Json:
    """Through a server of its own, since a task outlives the one that started it."""
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}}
    messages: list[Json] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "delegate", "arguments": arguments}},
    ]
    command = ["checkrein", "mcp", "harness", "--role", "head-manager"]
    with Popen(command, cwd=machine.desk, env=machine.env, stdin=PIPE, stdout=PIPE, text=True) as server:
        assert server.stdin and server.stdout
        server.stdin.writelines(json.dumps({"jsonrpc": "2.0"} | message) + "\n" for message in messages)
        server.stdin.flush()
        reply = next(message for message in map(json.loads, server.stdout) if message.get("id") == 2)
    return dict(json.loads(reply["result"]["content"][0]["text"]))


def browser(example: str, machine: Machine) -> Iterator[Check]:
    (machine.user / "index.html").write_text(PAGE)
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=machine.user))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    # As root Chromium starts only without its sandbox.
    chrome = machine.user / "chrome"
    chrome.write_text('#!/bin/sh\nexec chromium --no-sandbox "$@"\n')
    chrome.chmod(0o755)
    command = [sys.executable, example, f"http://127.0.0.1:{server.server_port}/", "--chrome", str(chrome)]
    command += ["--headless", "--busy", ".busy", "--quiet", "0.3", "--wait", "90"]
    machine.ok("checkrein", "init", "--sim")
    (machine.home / "delegate.toml").write_text(
        f"[providers.page]\nkind = 'command'\ncommand = {json.dumps(command)}\n"
    )
    question = 'Is "MNQ" <b>up</b> ½%?'
    (machine.desk / "question.md").write_text(question)

    machine.ok("checkrein", "delegate", "question.md", "--provider", "page")

    written = (machine.desk / "question.response.md").read_text()
    yield "the page is asked the prompt as it is", f"You asked: {question}" in written, written
    yield (
        "the whole answer comes back with its source",
        "The end" in written and "- https://example.com/source" in written,
        written,
    )
    yield "it is marked as untrusted", "<untrusted-" in written, written


def main() -> int:
    folder, example = Path(sys.argv[1]), sys.argv[2]
    stages: dict[str, Callable[[Machine], Iterator[Check]]] = {
        name: partial(worker, name) for name in ("codex", "codex-code-mode", "claude")
    }
    stages |= {"codex by the tool": by_tool, "claude by the tool": by_tool}
    stages["chrome"] = partial(browser, example)

    def test(name: str) -> list[Check]:
        machine = MACHINES.get(name.split()[0], MACHINES["claude"])(folder / name)
        try:
            return [(f"{name}: {claim}", holds, evidence) for claim, holds, evidence in stages[name](machine)]
        except Exception:  # noqa: BLE001 - a broken host is a failure to report beside the others
            return [(f"{name}: it runs to the end", False, f"{traceback.format_exc()}{machine.model.results}")]

    with ThreadPoolExecutor(2) as pool:
        checks = [check for some in pool.map(test, stages) for check in some]
    for claim, holds, evidence in checks:
        print(f"ok      {claim}" if holds else f"FAILED  {claim}\n{evidence}")
    return 0 if all(holds for _, holds, _ in checks) else 1


if __name__ == "__main__":
    sys.exit(main())
