"""A screen of 5,000 symbols with 500 days each, as a whole process that reads one CSV file for each.

The bars are seeded random walks, written once and then in the page cache. The market falls at the end, so that
each plan's regime is open and every step of its funnel has work to do. `pullback_calls` also counts episodes,
which takes its signals on all 500 days. `breakdown_puts` also builds weekly bars.
"""

import json
import random
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from measure import Row, duration, interleaved, process
from workshop import CHECKREIN, WORK

SYMBOLS = 5000
DAYS = 500
FALLING_DAYS = 15


def write_bars(folder: Path) -> None:
    calendar = (date(2025, 6, 13) - timedelta(back) for back in range(2 * DAYS))
    days = [day.isoformat() for day in calendar if day.weekday() < 5][:DAYS][::-1]
    seeded = random.Random(13)
    folder.mkdir(parents=True, exist_ok=True)
    for symbol in [*(f"S{number}" for number in range(SYMBOLS - 1)), "SPY"]:
        close, lines = seeded.uniform(20, 400), ["time,open,high,low,close,volume"]
        for row, day in enumerate(days):
            drift = -0.01 if row >= DAYS - FALLING_DAYS else 0.001
            before, close = close, close * (1 + seeded.gauss(drift, 0.015))
            high, low = max(before, close) * 1.004, min(before, close) * 0.996
            lines.append(f"{day},{before:.2f},{high:.2f},{low:.2f},{close:.2f},{seeded.randrange(10**5, 10**8)}")
        (folder / f"{symbol}.csv").write_text("\n".join(lines) + "\n")


def screen(folder: Path, strategy: str) -> float:
    home = WORK / "no-home"
    ran = process([CHECKREIN, "--home", str(home), "screen", "--strategy", strategy, "--data", str(folder), "--json"])
    found = json.loads(ran.output)
    assert (found["members"], found["skipped"]) == (SYMBOLS, []), found["skipped"][:3]
    assert found["market"]["selloff"], found["market"]
    assert found["nearMisses"]
    return ran.seconds


def rows() -> Iterator[Row]:
    folder = WORK / "universe"
    if not (folder / "SPY.csv").exists():
        write_bars(folder)
    strategies = ["pullback_calls", "breakdown_puts"]
    times = interleaved(5, [partial(screen, folder, strategy) for strategy in strategies])
    for strategy, seconds in zip(strategies, times, strict=True):
        work = f"Screen of 5,000 files of 500 days, `{strategy}`, whole process"
        yield Row(work, duration(seconds), "", "", "under 1 s", seconds < 1)
