"""Every command, tool, hook event and page, in a home of the usual size and in one ten times as large.

The lists come from the program itself, so this fails if anything is neither timed nor excused.
`survey/estate.py` has the sizes. With WIDE_FIGURES set, every figure goes to standard error.
"""

import os
import shutil
import sys
from collections.abc import Iterator

from measure import Row, duration
from survey import commands, hooks, pages, tools
from survey.estate import Estate
from survey.stopwatch import Figure, Kind, Stopwatch

ROUNDS = 3
NOTICED = 0.1


def survey(scale: int) -> dict[tuple[Kind, str], Figure]:
    estate, watch = Estate(scale), Stopwatch()
    try:
        estate.fill()
        commands.time_bulk(estate, watch)
        for _ in range(ROUNDS):
            tools.time_all(estate, watch)
            commands.time_all(estate, watch)
            hooks.time_all(estate, watch)
        pages.time_all(estate, watch, ROUNDS)
        for interface in (commands, tools, hooks):
            untimed = interface.offered(estate) - watch.covered(interface.KIND) - set(interface.EXCUSED)
            assert not untimed, f"neither timed nor excused in {interface.__name__}: {sorted(untimed)}"
    finally:
        estate.close()
        shutil.rmtree(estate.folder)
    return watch.medians()


def rows() -> Iterator[Row]:
    usual, tenfold = survey(1), survey(10)
    slowest_first = sorted(tenfold, key=lambda key: -tenfold[key].seconds)
    if os.environ.get("WIDE_FIGURES"):
        print(f"{'usual':>22}{'tenfold':>22}   (each is the wait, then the processor's time)", file=sys.stderr)
        for key in slowest_first:
            print(f"{usual.get(key, '')!s:>22}{tenfold[key]!s:>22}   {' '.join(key)}", file=sys.stderr)
    for kind in Kind:
        keys = [key for key in slowest_first if key[0] == kind and not tenfold[key].is_bulk]
        seconds = tenfold[keys[0]].seconds
        beside = max((figure.seconds, key[1]) for key, figure in usual.items() if key[0] == kind and not figure.is_bulk)
        work = f"Slowest of {len(keys)} timings of a {kind}, at ten times the usual size ({keys[0][1]})"
        peer = f"usual size ({beside[1]}), {duration(beside[0])}"
        yield Row(work, duration(seconds), peer, "", "under 100 ms", seconds < NOTICED)
    bulk = [key for key in slowest_first if tenfold[key].is_bulk]
    work = f"Slowest of {len(bulk)} that read a whole input or run Python, at ten times the usual size ({bulk[0][1]})"
    yield Row.within(work, tenfold[bulk[0]].seconds, "usual size", usual[bulk[0]].seconds, None)
