"""Timing processes and MCP servers, and the rows that the results are printed in."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[float, T]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def medians(samples: Sequence[Sequence[float]]) -> list[float]:
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def interleaved(rounds: int, works: Sequence[Callable[[], float]]) -> list[float]:
    """The median of each work's seconds. They take turns, so that noise falls on all alike."""
    return medians([[work() for work in works] for _ in range(rounds + 1)][1:])


@dataclass(frozen=True)
class Finished:
    seconds: float
    megabytes: float
    output: str


def process(command: list[str], stdin: str = "") -> Finished:
    """Runs a command to its end, with as little of Python's own time in the figure as can be."""
    (child_in, to_child), (from_child, child_out) = os.pipe(), os.pipe()
    os.write(to_child, stdin.encode())
    os.close(to_child)
    pipes = [(os.POSIX_SPAWN_DUP2, child_in, 0), (os.POSIX_SPAWN_DUP2, child_out, 1)]
    environment = dict(os.environb)
    with open(from_child, "rb") as reader:
        started = time.perf_counter()
        pid = os.posix_spawn(command[0], command, environment, file_actions=pipes)
        os.close(child_out)
        output = reader.read()
        _, status, usage = os.wait4(pid, 0)
        seconds = time.perf_counter() - started
    os.close(child_in)
    assert status == 0, f"{command} failed: {output.decode()}"
    return Finished(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), output.decode())


class Server:
    """An MCP server over pipes, after its handshake."""

    def __init__(self, command: list[str]) -> None:
        self.child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.requests = 0
        client = {"name": "bench", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
        self.send({"method": "notifications/initialized"})

    def send(self, message: dict[str, object]) -> None:
        assert self.child.stdin
        self.child.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        self.child.stdin.flush()

    def request(self, method: str, params: dict[str, object]) -> Any:
        assert self.child.stdout
        self.requests += 1
        self.send({"id": self.requests, "method": method, "params": params})
        return json.loads(self.child.stdout.readline())["result"]

    def call(self, tool: str, arguments: dict[str, object]) -> str:
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        assert not result.get("isError"), result
        return str(result["content"][0]["text"])

    def close(self) -> None:
        self.child.kill()
        self.child.communicate()


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    peer: str
    ratio: str
    target: str
    met: bool

    @staticmethod
    def faster(work: str, ours: float, peer: str, theirs: float, target: float) -> "Row":
        ratio = theirs / ours
        return Row(
            work,
            duration(ours),
            f"{peer}, {duration(theirs)}",
            f"{ratio:.1f}× faster",
            f"{target}× faster",
            ratio >= target,
        )

    @staticmethod
    def within(work: str, ours: float, peer: str, theirs: float, target: float | None) -> "Row":
        ratio, wanted = ours / theirs, f"within {target}×" if target else "none"
        return Row(
            work,
            duration(ours),
            f"{peer}, {duration(theirs)}",
            f"{ratio:.1f}× its time",
            wanted,
            not target or ratio <= target,
        )

    def __str__(self) -> str:
        target = self.target if self.met else f"{self.target}, **missed**"
        return f"| {self.work} | {self.ours} | {self.peer} | {self.ratio} | {target} |"
