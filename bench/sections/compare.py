"""Each shipped question of `checkrein compare`, as a whole process.

The mandate has ten futures and a cap of seven, and is compared with itself, so the search never ends
early. The figure is the median of three runs.
"""

import json
import statistics
from collections.abc import Iterator

from measure import Row, duration, process
from workshop import CHECKREIN, WORK

QUESTIONS = ["position-cap", "order-size", "daily-loss", "protection", "observation"]
TARGET_SECONDS = 5
MANDATE = """
[accounts.sim]
id = 1
broker = "paper"
starting_balance = 50000
instruments = ["MNQ", "MES", "MYM", "M2K", "MCL", "MGC", "M6E", "SIL", "NQ", "YM"]
limits = { order_size = 2, position_size = 2, open_symbols = 7, risk_per_trade = 200, daily_loss = 500 }
"""


def rows() -> Iterator[Row]:
    mandate = WORK / "compared.toml"
    mandate.write_text(MANDATE)
    for question in QUESTIONS:
        command = [CHECKREIN, "compare", str(mandate), str(mandate), "--question", question, "--json"]
        runs = [process(command) for _ in range(3)]
        seconds, states = statistics.median(run.seconds for run in runs), json.loads(runs[0].output)["states"]
        yield Row(
            f"Compare, {question}, {states:,} states",
            duration(seconds),
            "none",
            f"{states / seconds:,.0f} states per second",
            f"within {TARGET_SECONDS} s",
            seconds <= TARGET_SECONDS,
        )
