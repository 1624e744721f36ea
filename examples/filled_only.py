#!/usr/bin/env python3
"""A small harness that speaks the protocol of `checkrein compare`, with one mistake.

Its cap on open symbols counts only filled positions. With --count-pending it counts working
entries too, and then answers the position-cap question as Checkrein does.

    checkrein compare mandate.toml "exec:python3 examples/filled_only.py --cap 3" -q position-cap
"""

import argparse
import json
import sys
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Entry:
    symbol: str
    left: int
    # The request whose reply was lost: "propose" or "cancel".
    lost: str | None = None


@dataclass
class Account:
    """Long only, which is all that position-cap asks for."""

    rules: argparse.Namespace
    entries: list[Entry] = field(default_factory=list)
    ours: Counter[str] = field(default_factory=Counter)
    manual: Counter[str] = field(default_factory=Counter)

    def copy(self) -> "Account":
        return Account(self.rules, self.entries.copy(), self.ours.copy(), self.manual.copy())

    def pending(self) -> Counter[str]:
        return sum((Counter({entry.symbol: entry.left}) for entry in self.entries), Counter())

    def open_symbols(self) -> set[str]:
        filled = set(self.ours + self.manual)
        return filled | set(self.pending()) if self.rules.count_pending else filled

    def propose(self, symbol: str, size: int, lost: bool) -> Json:
        exposure = (self.ours + self.manual + self.pending())[symbol]
        is_new = symbol not in self.open_symbols()
        failed = {
            "order_unknown": any(entry.lost for entry in self.entries),
            "position_size": exposure + size > self.rules.position_size,
            "too_many_symbols": is_new and len(self.open_symbols()) >= self.rules.cap,
        }
        if codes := [code for code, has_failed in failed.items() if has_failed]:
            return {"verdict": "refused", "codes": codes}
        self.entries.append(Entry(symbol, size, "propose" if lost else None))
        return {"verdict": "admitted"}

    def change(self, entry: Entry, *, left: int, lost: str | None) -> None:
        at = self.entries.index(entry)
        self.entries[at : at + 1] = [replace(entry, left=left, lost=lost)] if left else []

    def play(self, move: Json) -> Json:
        """Makes the move. Returns the verdict, if the agent asked for something."""
        symbol = move.get("symbol", "")
        entries = [entry for entry in self.entries if entry.symbol == symbol]
        unknown = [entry for entry in entries if entry.lost]
        match move["do"], entries:
            case "propose", _:
                return self.propose(symbol, move["size"], move.get("lost", False))
            case "fill", [entry, *_]:
                size = min(move.get("size", entry.left), entry.left)
                self.ours[symbol] += size
                lost = entry.lost if entry.lost == "cancel" else None
                self.change(entry, left=entry.left - size, lost=lost)
            case "cancel", [entry, *_]:
                self.change(entry, left=entry.left if move.get("lost") else 0, lost="cancel")
                return {"verdict": "admitted"}
            case "settle", _ if unknown:
                stays = move["arrived"] == (unknown[0].lost == "propose")
                self.change(unknown[0], left=unknown[0].left if stays else 0, lost=None)
            case "close", _ if self.ours.pop(symbol, 0):
                self.entries = [one for one in self.entries if one not in entries or one.lost == "propose"]
                return {"verdict": "admitted"}
            case "manual_trade", _:
                self.manual[symbol] += move["size"]
            case "manual_close", _:
                del self.ours[symbol], self.manual[symbol]
            case "new_day", _:
                self.entries = [entry for entry in self.entries if entry.lost]
        return {}

    def outcome(self, move: Json) -> Json:
        verdict = self.play(move)
        fields = {
            "open_symbols": len(self.open_symbols()),
            "positions": self.ours + self.manual,
            "pending": self.pending(),
        }
        state = repr((self.entries, sorted(self.ours.items()), sorted(self.manual.items())))
        return verdict | {"fields": fields, "state": state}


def answer(rules: argparse.Namespace, request: Json) -> Json:
    match request["op"]:
        case "hello":
            return {"protocol": 1, "name": "example harness"}
        case "begin":
            return {}
        case "try":
            account = Account(rules)
            for move in request["after"]:
                account.play(move)
            return {"outcomes": [account.copy().outcome(move) for move in request["moves"]]}
    return {"error": f"unknown op {request['op']!r}"}


def main() -> None:
    parser = argparse.ArgumentParser(description="A harness for `checkrein compare`.")
    parser.add_argument("--cap", type=int, default=3, help="the most open symbols")
    parser.add_argument("--position-size", type=int, default=2, help="the most of one symbol")
    parser.add_argument("--count-pending", action="store_true", help="mend the mistake")
    rules = parser.parse_args()
    for line in sys.stdin:
        print(json.dumps(answer(rules, json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
