"""One research run through each real host, from daily bars to a synthesis and the viewer.

Usage: research.py FOLDER PYTHON [HOST...], where PYTHON has pandas and pyarrow.
"""

import csv
import http.cookiejar
import json
import subprocess
import sys
import traceback
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hosts import MACHINES, Machine, found
from model import Call, Json, Script
from suite import Check

CUTOFF = "2024-12-31"
PRIVATE = "Retiring in 2031"
SCRIPT = """close = load("bars")["close"]
metric("total_return", 100 * (close.iloc[-1] / close.iloc[0] - 1), "%")
"""
# The steps that save, in the order of the chain.
CHAIN = ["dataset", "calc", "analysis", "review", "synthesis"]
Ids = Callable[[str], str]


def ids_in(results: dict[str, str]) -> Ids:
    return lambda step: found(r"Saved (\w+-\w+)", results[step])


def conversation(machine: Machine) -> Script:
    def tool(name: str, arguments: Callable[[Ids], Json]) -> Callable[[dict[str, str]], Call]:
        return lambda results: machine.tool("research", name, arguments(ids_in(results)))

    def artifact(title: str, body: str, run: str, *inputs: str) -> Json:
        doubts = {"confidence": "medium", "uncertainty": "Prices only, with no dividends"}
        return {"run": run, "title": title, "body": body, "inputs": list(inputs)} | doubts

    def cited(ids: Ids) -> str:
        return "SPY returned {{" + ids("calc") + ".total_return}}."

    analyst: Script = {
        "dataset": tool("dataset_save", lambda _: {"symbol": "SPY", "count": 253, "cutoff": CUTOFF}),
        "calc": tool("calc_save", lambda i: {"title": "Return", "script": SCRIPT, "inputs": {"bars": i("dataset")}}),
        "invented": tool("artifact_save", lambda i: artifact("Wow", "It made +900%.", i("run"), i("calc"))),
        "usurped": tool("artifact_save", lambda i: artifact("Mine", "Buy.", i("run")) | {"type": "synthesis"}),
        "analysis": tool("artifact_save", lambda i: artifact("SPY in 2024", cited(i), i("run"))),
    }
    if machine.has_shell:
        analyst["launcher"] = lambda r: machine.shell(f"./checkrein-calc try.py --input bars={ids_in(r)('dataset')}")
    reviewer: Script = {
        "rerun": tool("calc_rerun", lambda i: {"id": i("calc")}),
        "review": tool("artifact_save", lambda i: artifact("It holds", "Rerun.", i("run"), i("analysis"))),
    }
    return {
        "run": tool("research_open", lambda _: {"title": "How did SPY do?", "cutoff": CUTOFF}),
        **machine.delegate("market-analyst", "analyst", analyst),
        **machine.delegate("reviewer", "reviewer", reviewer),
        "synthesis": tool("artifact_save", lambda i: artifact("Up", cited(i), i("run"), i("analysis"), i("review"))),
    }


def viewed(machine: Machine, record: str) -> str:
    command = ["checkrein", "view", "--port", "0"]
    with subprocess.Popen(command, cwd=machine.desk, env=machine.env, stdout=subprocess.PIPE, text=True) as viewer:
        try:
            assert viewer.stdout
            address = found(r"(http://\S+)", next(line for line in viewer.stdout if "http://" in line))
            browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar()))
            front = browser.open(address).url
            return str(browser.open(urllib.parse.urljoin(front, f"research?id={record}")).read().decode())
        finally:
            viewer.kill()


def checks(machine: Machine, bars: Path, python: str) -> Iterator[Check]:
    machine.ok("checkrein", "init", "--sim", "--bars", f"SPY={bars}", "--at", "2025-03-03T22:00:00Z")
    machine.ok("checkrein", "attach", ".", "--host", machine.host)
    machine.ok("checkrein", "calc", "python", python)
    machine.ok("git", "init", "--quiet")
    (machine.desk / "research/private").mkdir(parents=True)
    (machine.desk / "research/private/investor-context.md").write_text(PRIVATE)
    (machine.desk / "try.py").write_text(SCRIPT)
    machine.trust()
    machine.converse("research", conversation(machine))
    said = machine.model.results
    ids = ids_in(said)

    with bars.open() as file:
        closes = [float(row["close"]) for row in csv.DictReader(file) if row["time"][:10] <= CUTOFF][-253:]
    figure = f"{100 * (closes[-1] / closes[0] - 1):.2f}%"
    read = machine.ok("checkrein", "research", "read", ids("synthesis"))
    yield f"the synthesis says {figure}, as the bars do", f"SPY returned {figure}." in read, read
    is_whole = all(word in read for word in ["is verified", "reviewed", "market-analyst", "reviewer", *map(ids, CHAIN)])
    yield "it rests on the whole chain, each part by its role", is_whole, read
    yield "an invented figure is refused", "bears out +900%" in said["invented"], said["invented"]
    yield "an analyst's synthesis is refused", "hand it to head-manager" in said["usurped"], said["usurped"]
    result = found(r"result: (\w{64})", said["calc"])
    again = machine.ok("checkrein", "calc", "rerun", ids("calc"))
    yield "the calculation reruns to the same hash", result in said["rerun"] and result in again, (said["rerun"], again)
    if machine.has_shell:
        yield "the launcher works in the host's sandbox", figure in said["launcher"], said["launcher"]

    page = viewed(machine, ids("synthesis"))
    graph = found(r'(?s)class="lineage"(.*?)</svg>', page)
    yield "the viewer draws the chain", all(ids(step) in graph for step in CHAIN) and figure in page, page

    status = machine.ok("git", "status", "--porcelain", "--untracked-files=all", "-z")
    names = [entry[3:] for entry in status.split("\0") if entry]
    leaks = [n for n in names if "private" in n or n.endswith(".parquet") or PRIVATE in (machine.desk / n).read_text()]
    yield "git sees the records, and no payload or private file", ids("dataset") in status and not leaks, leaks
    (payload,) = (machine.desk / "research/data").glob("*.parquet")
    reader = "import sys, pyarrow.parquet as pq; print(pq.read_table(sys.argv[1])['close'].to_pylist())"
    yield "pyarrow reads the same closes", json.loads(machine.ok(python, "-c", reader, str(payload))) == closes, payload


def test_host(name: str, folder: Path, python: str) -> list[Check]:
    done: list[Check] = []
    machine = MACHINES[name](folder / name)
    try:
        done.extend(checks(machine, folder / "data/bars/daily/SPY.csv", python))
    except Exception:  # noqa: BLE001 - a broken host is a failure to report beside the others
        said = {step: result[:400] for step, result in machine.model.results.items()}
        done.append(("it runs to the end", False, f"{traceback.format_exc()}{said}"))
    for claim, holds, evidence in done:
        print(f"ok      {name}: {claim}" if holds else f"FAILED  {name}: {claim}\n{evidence}", flush=True)
    return done


def main() -> int:
    folder, python, names = Path(sys.argv[1]), sys.argv[2], sys.argv[3:] or ["claude", "codex", "opencode"]
    with ThreadPoolExecutor(2) as pool:
        done = [check for some in pool.map(lambda name: test_host(name, folder, python), names) for check in some]
    failed = sum(not holds for _, holds, _ in done)
    print(f"{len(done) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
