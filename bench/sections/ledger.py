"""Calls with a million ledger records behind them."""

import shutil
from collections.abc import Iterator

from measure import Row, interleaved
from trader import Trader
from workshop import TARGET, new_home, run


def rows() -> Iterator[Row]:
    empty, full = new_home("empty"), new_home("full")
    run(TARGET / "release/checkrein-faults", "history", full[-1], "1000000")
    new, old = Trader(empty), Trader(full)
    times = interleaved(100, [old.start, new.start, old.over_mcp, new.over_mcp, old.as_command, new.as_command])
    for index, work in enumerate(["MCP start to first result", "Order, MCP call", "Order, whole command"]):
        yield Row.within(
            f"{work}, after 1,000,000 ledger records", times[2 * index], "new home", times[2 * index + 1], 2
        )
    shutil.rmtree(full[-1])
