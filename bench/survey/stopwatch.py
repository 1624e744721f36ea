"""Collects the figures of a survey."""

import resource
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum

from measure import duration


class Kind(StrEnum):
    COMMAND = "command"
    TOOL = "tool"
    HOOK = "hook event"
    PAGE = "page"


@dataclass(frozen=True)
class Figure:
    seconds: float
    # Unlike the wait, this hardly changes on a busy machine.
    processor: float
    # Its job is to go through all of an input, or to run Python, so it is not held to an interactive call's time.
    is_bulk: bool

    def __str__(self) -> str:
        return f"{duration(self.seconds):>10}{duration(self.processor):>10}"


def processor_seconds(server: int | None) -> float:
    """So far: of the children that have ended and, on Linux, of the running process `server`."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    # The id that clock_getcpuclockid(3) gives, which Python does not offer.
    running = time.clock_gettime(~server << 3 | 2) if server and sys.platform == "linux" else 0
    return ended.ru_utime + ended.ru_stime + running


class Stopwatch:
    def __init__(self) -> None:
        self.laps: dict[tuple[Kind, str], list[Figure]] = defaultdict(list)

    @contextmanager
    def lap(self, kind: Kind, name: str, *, server: int | None = None, is_bulk: bool = False) -> Iterator[None]:
        """`name` is what the product calls it, and after any colon, which case this is."""
        used, started = processor_seconds(server), time.perf_counter()
        yield
        self.laps[kind, name].append(Figure(time.perf_counter() - started, processor_seconds(server) - used, is_bulk))

    def covered(self, kind: Kind) -> set[str]:
        return {name.partition(":")[0] for each, name in self.laps if each == kind}

    def medians(self) -> dict[tuple[Kind, str], Figure]:
        return {
            key: Figure(
                statistics.median(lap.seconds for lap in laps),
                statistics.median(lap.processor for lap in laps),
                laps[0].is_bulk,
            )
            for key, laps in self.laps.items()
        }
