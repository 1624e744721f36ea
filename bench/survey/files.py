"""Seeded prose, bars and logs, written straight to their files because that is quick."""

import hashlib
import itertools
import json
import random
from collections.abc import Iterable
from datetime import date, timedelta
from pathlib import Path

WORDS = [f"{first}{vowel}{last}" for first in "bdfgklmnprstvz" for vowel in "aeiou" for last in ("rk", "nd", "st")]
DRAW = random.Random(1)


def prose(words: int) -> str:
    return " ".join(DRAW.choices(WORDS, k=words))


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def lines(rows: Iterable[object]) -> str:
    return "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)


def chained(records: Iterable[dict[str, object]]) -> str:
    """In the format of docs/files.md."""
    text, previous = [], "0" * 64
    for number, record in enumerate(records, 1):
        hashed = lines([{"v": 1, "seq": number, **record, "prev": previous}])[:-2]
        previous = hashlib.sha256(hashed.encode()).hexdigest()
        text.append(f'{hashed},"hash":"{previous}"}}\n')
    return "".join(text)


def weekdays(last: date, count: int) -> list[date]:
    days = (last - timedelta(back) for back in itertools.count())
    return list(itertools.islice((day for day in days if day.weekday() < 5), count))[::-1]


def bars(times: Iterable[str], seed: int) -> str:
    """A random walk of quarters that stays near its start."""
    walk, ticks, rows = random.Random(seed).random, 0, ["time,open,high,low,close,volume"]
    for time in times:
        before, ticks = ticks, ticks + round(24 * walk() - 12 - ticks / 5000)
        first, last = 2000 + before / 4, 2000 + ticks / 4
        rows.append(f"{time},{first},{max(first, last) + 1},{min(first, last) - 1},{last},{100 + ticks % 900}")
    return "\n".join(rows) + "\n"


def minute_bars(last: date, count: int) -> str:
    """In the hours of UTC in which Globex is open all year."""
    clock = [f"T{hour:02}:{minute:02}:00Z" for hour in range(21) for minute in range(60)]
    days = map(str, weekdays(last, count // len(clock)))
    return bars((day + time for day in days for time in clock), 1)
