"""Writes every TA-Lib function's outputs for a bars file: ta_lib_oracle.py BARS.csv NAME...

Each output goes to standard output as one column of little-endian doubles. Rows before the
function's first value are NaN, for integer outputs too.
"""

import importlib
import sys

import numpy as np


def main(path: str, names: list[str]) -> None:
    """Call each function with its default options, on the inputs that the Rust test uses."""
    abstract = importlib.import_module("talib.abstract")
    table = np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(1, 6))
    keys = ("open", "high", "low", "close", "volume")
    bars = {key: table[:, index].copy() for index, key in enumerate(keys)}
    for name in names:
        inputs = bars | {"periods": bars["volume"] / 100}
        if name in {"ACOS", "ASIN", "EXP", "COSH", "SINH"}:
            inputs["close"] = (bars["close"] - bars["open"]) / 50
        function = abstract.Function(name)
        outputs = np.array(function(inputs), dtype="<f8", ndmin=2)
        outputs[:, : function.lookback] = np.nan
        sys.stdout.buffer.write(outputs.tobytes())


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
