"""An agent that places orders, for the sections that time them."""

import json
from collections.abc import Callable

from measure import Server, process, timed
from workshop import run


class Trader:
    """Places one bracket order after another, and cancels each outside the timing."""

    def __init__(self, checkrein: list[str]) -> None:
        self.checkrein = checkrein
        self.serve = [*checkrein, "mcp", "broker", "--role", "executor"]
        self.server = Server(self.serve)
        self.sent = 0

    def terms(self) -> dict[str, object]:
        self.sent += 1
        return {
            "accountId": 1, "contractId": "MNQ", "side": "buy", "type": "market", "size": 1,
            "stopLossBracket": {"ticks": 40}, "takeProfitBracket": {"ticks": 80},
            "rationale": "setup:orb a benchmark", "requestId": str(self.sent), "json": True,
        }  # fmt: skip

    def place(self, send: Callable[[dict[str, object]], str]) -> float:
        terms = self.terms()
        seconds, text = timed(lambda: send(terms))
        result = json.loads(text)
        assert result["status"] == "accepted" and not result["repeat"], text
        self.server.call("cancel_order", {"accountId": 1, "orderId": result["orderId"]})
        return seconds

    def over_mcp(self) -> float:
        return self.place(lambda terms: self.server.call("place_order", terms))

    def as_command(self) -> float:
        return self.place(
            lambda terms: process([*self.checkrein, "broker", "place-order", "--args", json.dumps(terms)]).output
        )

    def start(self) -> float:
        return first_result(self.serve, "get_account_snapshot", {"accountId": 1})[0]


def first_result(command: list[str], tool: str, arguments: dict[str, object]) -> tuple[float, float]:
    """Seconds from spawning a server to its first tool result, and its resident megabytes then."""

    def start() -> Server:
        server = Server(command)
        server.call(tool, arguments)
        return server

    seconds, server = timed(start)
    megabytes = int(run("ps", "-o", "rss=", "-p", str(server.child.pid))) / 1024
    server.close()
    return seconds, megabytes
