"""The viewer's pages, with a million ledger records and 100,000 bars behind them.

The ledger is `checkrein-faults history`'s, and the bars are a random walk of minutes that ends at
the home's clock. The viewer reads the ledger through once, which is timed apart. Then each page of
the navigation, and the costliest of their filters and details, is fetched 15 times over a new
connection. The figure is the median of the slowest page.
"""

import random
import re
import shutil
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from measure import Row, duration, interleaved, timed
from workshop import CHECKREIN, TARGET, WORK, run

END = datetime(2026, 1, 28, 20, tzinfo=UTC)
COSTLY = [
    "chart?bars=1m",
    "chart?bars=1h",
    "chart?bars=1d",
    "decisions?check=order_size&symbol=MNQ&page=3000",
    "decisions?page=6000",
    "trades?page=3000",
    "trades?days=90",
    "mandate?show=history",
]


def write_bars(path: Path, count: int) -> None:
    """Only within Globex's winter hours."""
    walk, price = random.Random(1), 20_000.0
    minutes = (END - timedelta(minutes=back) for back in range(2 * count, 0, -1))
    times = [at for at in minutes if at.hour != 22 and (at + timedelta(hours=1)).weekday() < 5][-count:]
    lines = ["time,open,high,low,close,volume"]
    for at in times:
        last, price = price, price + walk.randint(-12, 12) / 4
        lines.append(f"{at:%FT%TZ},{last},{max(last, price) + 1},{min(last, price) - 1},{price},100")
    path.write_text("\n".join(lines) + "\n")


def fetch(url: str) -> str:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
        return str(reply.read().decode())


def seconds_for(url: str) -> float:
    return timed(lambda: fetch(url))[0]


def wait_until_read(base: str) -> None:
    while "Reading the ledger" in fetch(base + "decisions"):
        time.sleep(0.05)


def rows() -> Iterator[Row]:
    folder = WORK / "user/viewer"
    home, desk, bars = folder / "home", folder / "desk", folder / "bars.csv"
    for name in ("orb", "ema_cross", "vwap_reclaim"):
        (desk / "strategies" / name).mkdir(parents=True)
        (desk / "strategies" / name / "STRATEGY.md").write_text(run(CHECKREIN, "strategies", "show", name))
    write_bars(bars, 100_000)
    run(CHECKREIN, "init", "--sim", "--home", home, "--bars", f"MNQ={bars}", "--at", f"{END:%FT%TZ}")
    run(TARGET / "release/checkrein-faults", "history", home, "1000000")
    command = [CHECKREIN, "view", "--home", str(home), "--desk", str(desk)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as viewer:
        try:
            assert viewer.stdout
            base = viewer.stdout.readline().strip()
            first, front = timed(lambda: fetch(base))
            reading = timed(lambda: wait_until_read(base))[0]
            pages = re.findall(r'<li><a href="([a-z-]+)"', front) + COSTLY
            # A trail costs more the further it is past a milestone, and these pages span two of them.
            for listing in (f"decisions?outcome=admitted&page={page}" for page in (*range(1, 9), 1700)):
                pages += re.findall(r'href="(decisions\?line=\d+)"', fetch(base + listing))[:1]
            times = interleaved(15, [partial(seconds_for, base + page) for page in pages])
        finally:
            viewer.kill()
    shutil.rmtree(folder)
    slowest, page = max(zip(times, pages, strict=True))
    work = f"Viewer, slowest of {len(pages)} pages (`{page}`), 1,000,000 records and 100,000 bars"
    yield Row(work, duration(slowest), "", "", "under 50 ms", slowest < 0.05)
    yield Row(
        "Viewer, first page while that ledger is being read", duration(first), "", "", "under 50 ms", first < 0.05
    )
    yield Row("Viewer, reading that ledger once", duration(reading), "", "", "", True)
