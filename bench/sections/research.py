"""Search and save in a research trail of 10,000 records.

One MCP server saves them: 5,000 sources of 300 words, and 5,000 artifacts of 150 words that each
cite one. Words are drawn from 20,000 by Zipf's law, so the commonest is in every record. Each figure
is the median of 200 round trips. A save includes its signature, its sync and its index entry.
"""

import itertools
import random
from collections.abc import Callable, Iterator

from measure import Row, Server, duration, interleaved, timed
from workshop import WORK, new_home, run

RECORDS = 10_000
WORDS = [f"word{rank}" for rank in range(20_000)]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def rows() -> Iterator[Row]:
    desk, draw = WORK / "user/research-desk", random.Random(1)
    desk.mkdir()
    checkrein = [*new_home("research"), "--desk", str(desk)]
    opened = run(*checkrein, "research", "open", "A benchmark").split()[1]
    server = Server([*checkrein, "mcp", "research", "--role", "market-analyst"])

    def prose(words: int) -> str:
        return " ".join(draw.choices(WORDS, cum_weights=WEIGHTS, k=words))

    def artifact() -> dict[str, object]:
        text = {"title": prose(5), "origin": "a benchmark", "text": f"{prose(300)} 12.4%", "published": "2020-01-02"}
        source = server.call("source_save", dict(text)).split()[1]
        doubts = {"confidence": "low", "uncertainty": prose(10)}
        return {"run": opened, "title": prose(5), "body": f"{prose(150)} 12.4%", "inputs": [source], **doubts}

    def call(tool: str, arguments: Callable[[], dict[str, object]]) -> Callable[[], float]:
        def once() -> float:
            given = arguments()
            return timed(lambda: server.call(tool, given))[0]

        return once

    for _ in range(RECORDS // 2):
        server.call("artifact_save", artifact())
    works = {
        "Search for three words": call("research_search", lambda: {"query": prose(3)}),
        "Search for a word that all have, with a cutoff": call(
            "research_search", lambda: {"query": WORDS[0], "cutoff": "2020-06-30"}
        ),
        "Save an artifact": call("artifact_save", artifact),
    }
    for work, seconds in zip(works, interleaved(200, list(works.values())), strict=True):
        yield Row(f"{work}, among 10,000 research records", duration(seconds), "", "", "under 10 ms", seconds < 0.01)
    server.close()
