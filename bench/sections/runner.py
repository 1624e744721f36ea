"""The runner's own cost for a cycle, and a whole replay by the rule follower.

A cycle's cost is what the runner records of itself, from waking to starting the agent: the mandate,
the instructions, the scan of every bundled strategy, its record, the account's turns, the plans, the
briefing and the synced log. The model is a loopback stand-in that answers at once, and is not
counted. It is
the median of a live `run` on a simulated home's feed, stepped a bar at a time.

The replay is the whole process on $CHECKREIN_TEST_DATA/bars/NQ-1m-2025.csv, five months of minute
bars, with the default strategies. Without that file the row is left out.
"""

import json
import os
import statistics
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from measure import Row, duration, interleaved, process
from workshop import CHECKREIN, WORK, new_home, run

CYCLES = 60


class Silent(BaseHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": "No."}}]}).encode())


def cycle_seconds() -> float:
    model = HTTPServer(("127.0.0.1", 0), Silent)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    checkrein = new_home("runner")
    flags = ["--agent", f"http://127.0.0.1:{model.server_port}/v1", "--symbol", "MNQ", "--trigger", "bar", "--json"]
    costs = []
    with subprocess.Popen([*checkrein, "run", *flags], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as runner:
        assert runner.stdout
        for cycle in map(json.loads, runner.stdout):
            if cycle["kind"] == "bar":
                costs.append(cycle["harness_micros"] / 1e6)
                if len(costs) == CYCLES:
                    break
                run(*checkrein, "sim", "step", "3")
        runner.terminate()
    model.shutdown()
    return float(statistics.median(costs))


def rows() -> Iterator[Row]:
    seconds = cycle_seconds()
    yield Row("The runner's own work for a model's cycle", duration(seconds), "", "", "under 10 ms", seconds < 0.01)

    bars = Path(os.environ.get("CHECKREIN_TEST_DATA", "")) / "bars/NQ-1m-2025.csv"
    if not bars.exists():
        return

    def replay() -> float:
        with tempfile.TemporaryDirectory(dir=WORK / "user") as folder:
            return process([CHECKREIN, "replay", "--bars", f"MNQ={bars}", "--agent", "rules", "--dir", folder]).seconds

    seconds = interleaved(3, [replay])[0]
    yield Row("Replay of five months of NQ by the rule follower", duration(seconds), "", "", "under 10 s", seconds < 10)
