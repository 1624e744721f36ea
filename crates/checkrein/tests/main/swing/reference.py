"""The regime, the episodes and a screen for every day, written as plainly as pandas allows.

Takes a folder of daily bars and a universe file, and prints one JSON object for each day.
"""

import json
import sys
from pathlib import Path
from typing import Any

import pandas as pd

STEPS = ["sector", "rsi(5) < 20", "close > 1.01 * sma(200)", "stop and target", "earnings", "market"]


def closes(file: Path) -> "pd.Series[float]":
    bars = pd.read_csv(file)
    return pd.Series(bars["close"].to_numpy(), index=pd.to_datetime(bars["time"].str[:10]))


def rsi(close: "pd.Series[float]", length: int) -> "pd.Series[float]":
    def wilder(moves: "pd.Series[float]") -> "pd.Series[float]":
        seeded = moves.iloc[length:].copy()
        seeded.iloc[0] = moves.iloc[1 : length + 1].mean()
        return seeded.ewm(alpha=1 / length, adjust=False).mean().reindex(moves.index)

    gain, loss = wilder(close.diff().clip(lower=0)), wilder((-close.diff()).clip(lower=0))
    return 100 * gain / (gain + loss)


def regimes(spy: "pd.Series[float]") -> dict[Any, dict[str, Any]]:
    changes = 100 * (spy / spy.shift(20) - 1)
    volatilities = 100 * spy.pct_change().rolling(20).std() * 252**0.5
    found = {}
    for day, change, volatility in list(zip(spy.index, changes, volatilities, strict=True))[20:]:
        crash = "crash_active" if volatility >= 15 else "crash_sit_out"
        regime = "bull" if change > 2 else "choppy" if change >= -2 else "transition" if change >= -4 else crash
        flags = {"warning": change <= -3, "selloff": change <= -5}
        found[day] = {"regime": regime, "return": change, "volatility": volatility, **flags}
    return found


def main(folder: Path, universe_file: Path) -> None:
    market = regimes(closes(folder / "SPY.csv"))
    members = pd.read_csv(universe_file, keep_default_na=False).sort_values("symbol").to_dict("records")
    for member in members:
        close = closes(folder / f"{member['symbol']}.csv")
        table = pd.DataFrame({"close": close, "rsi": rsi(close, 5), "sma": close.rolling(200).mean()})
        member["bars"] = table.to_dict("index")
        member["span"] = (pd.Timestamp(member["from"] or "1990"), pd.Timestamp(member["to"] or "2100"))
        member["reports"] = [pd.Timestamp(date) for date in member["earnings"].split()]
    last_signal, number = None, 0
    for day in sorted({day for member in members for day in member["bars"]}):
        is_open = day in market and (market[day]["regime"] in ("bull", "choppy") or market[day]["selloff"])
        rejected, signals, near, skipped = [0] * len(STEPS), [], [], []
        for member in (member for member in members if member["span"][0] <= day <= member["span"][1]):
            symbol, bar = member["symbol"], member["bars"].get(day)
            if bar is None:
                skipped.append(symbol)
                continue
            passes = [
                member["sector"] != "Energy",
                bar["rsi"] < 20,
                bar["close"] > 1.01 * bar["sma"],
                True,
                not any(0 <= (report - day).days <= 5 for report in member["reports"]),
                is_open,
            ]
            if all(passes):
                signals.append((bar["rsi"], symbol))
            elif pd.isna([0, bar["rsi"], bar["sma"], 0, 0, 0][passes.index(False)]):
                skipped.append(symbol)
            else:
                rejected[passes.index(False)] += 1
                if passes.count(False) == 1:
                    near.append([symbol, STEPS[passes.index(False)]])
        if signals:
            number = number + 1 if last_signal is not None and (day - last_signal).days <= 7 else 1
            last_signal = day
        late = signals if number > 2 else []
        row = {
            "day": f"{day:%Y-%m-%d}",
            "market": market.get(day),
            "signalDay": number if signals else None,
            "candidates": [] if late else [symbol for _, symbol in sorted(signals)],
            "rejected": [*rejected, len(late)],
            "near": sorted(near + [[symbol, "episode"] for _, symbol in late]),
            "skipped": skipped,
        }
        sys.stdout.write(json.dumps(row) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
