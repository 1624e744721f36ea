"""A backtest and a sweep, beside vectorbt and raptorbt."""

import json
from collections.abc import Iterator
from pathlib import Path

from measure import Row, interleaved, medians, process
from workshop import BARS, BENCH, CHECKREIN, PEERS, PYTHON, WORK, run


def rows() -> Iterator[Row]:
    def ours(bars: Path, *flags: str) -> list[str]:
        strategy, mandate = BENCH / "ema_bracket/STRATEGY.md", BENCH / "mandate.toml"
        return [
            CHECKREIN,
            "backtest",
            "--data",
            str(bars),
            "--symbol",
            "SYN",
            "--strategy",
            str(strategy),
            "--mandate",
            str(mandate),
            "--json",
            *flags,
        ]

    def beside_vectorbt(work: str, command: list[str], runs: int, arguments: list[str], target: int) -> Row:
        """The two take turns, so that a slow spell of the machine cannot fall on one alone."""

        def engine() -> float:
            return interleaved(runs, [lambda: float(json.loads(process(command).output)["engine_seconds"])])[0]

        def peer() -> float:
            return float(json.loads(run(PYTHON, PEERS / "peer_vectorbt.py", *arguments))["wall_s"])

        seconds, peer_seconds = medians([(engine(), peer()) for _ in range(3)])
        return Row.faster(work, seconds, "vectorbt's Rust engine", peer_seconds, target)

    work = "Backtest of 2,000,000 bars with the gate on, engine alone"
    yield beside_vectorbt(work, ours(BARS), 7, [str(BARS), "single"], 3)

    raptorbt = [PYTHON, str(PEERS / "peer_raptorbt.py"), str(BARS)]
    pairs = [(process(ours(BARS)), process(raptorbt)) for _ in range(7)]
    seconds, megabytes, peer_seconds, peer_megabytes = medians(
        [(a.seconds, a.megabytes, b.seconds, b.megabytes) for a, b in pairs]
    )
    yield Row.faster("The same, whole process", seconds, "raptorbt", peer_seconds, 6)
    share = megabytes / peer_megabytes
    yield Row(
        "Its peak memory",
        f"{megabytes:.0f} MB",
        f"raptorbt, {peer_megabytes:.0f} MB",
        f"{share:.2f}× its memory",
        "half",
        share <= 0.5,
    )

    shorter = WORK / "bars-500k.csv"
    with BARS.open() as lines:
        shorter.write_text("".join(line for _, line in zip(range(500_001), lines, strict=False)))
    grids = [
        "--grid",
        "fast=" + ",".join(map(str, range(3, 13))),
        "--grid",
        "slow=" + ",".join(map(str, range(15, 115, 5))),
    ]
    yield beside_vectorbt("Sweep of 200 pairs on 500,000 bars", ours(shorter, *grids), 5, [str(shorter), "sweep"], 6)
