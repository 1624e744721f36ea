"""Runs script.py, and writes what it found, or why it stopped, to result.json.

Nothing here confines the script. The operating system does, and this only names its refusals.
"""

from __future__ import annotations

import errno
import json
import math
import os
import sys
import traceback
from typing import Any

INPUTS: dict[str, str] = json.loads(sys.argv.pop())
READERS = {"parquet": "read_parquet", "json": "read_json"}
REFUSALS = {
    errno.ENETDOWN: "network",
    errno.EAGAIN: "process",
    errno.EACCES: "file",
    errno.EPERM: "file",
    errno.EFBIG: "size",
    errno.ENOMEM: "memory",
}
metrics: dict[str, dict[str, object]] = {}


def text_of(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read()


def load(name: str) -> Any:
    """A table as a pandas DataFrame, and anything else as text."""
    if name not in INPUTS:
        raise KeyError(f"no input is called {name!r}; the inputs are {list(INPUTS)}")
    path = INPUTS[name]
    if os.path.exists(f"{path}.notes"):
        notes, path = text_of(f"{path}.notes"), f"{path}.parquet"
        if not os.path.exists(path):
            raise ValueError(f"{name}: {notes}. Or read the file inputs[{name!r}] in the script")
        if notes:
            print(f"{name}: {notes}")
    reader = READERS.get(path.rpartition(".")[2])
    return getattr(__import__("pandas"), reader)(path) if reader else text_of(path)


def metric(name: str, value: float, unit: str = "") -> None:
    if not math.isfinite(value):
        raise ValueError(f"metric {name} is {value}, and must be a finite number")
    if name in metrics:
        raise ValueError(f"metric {name} is given twice")
    metrics[name] = {"name": str(name), "value": float(value), "unit": str(unit)}


def table(frame: Any) -> None:
    """Keeps a DataFrame or a Series. An index with a name or with dates becomes a column."""
    frame = frame.to_frame() if frame.ndim == 1 else frame
    is_counter = frame.index.names == [None] and frame.index.dtype.kind in "iu"
    frame.reset_index(drop=is_counter).rename(columns=str).to_parquet("table.parquet", index=False)


def refusal(error: BaseException | None) -> str | None:
    """Which limit `error` came from, however a library has wrapped it."""
    while error is not None:
        if isinstance(error, MemoryError) or "can't start new thread" in str(error):
            return "memory"
        if type(error).__name__ == "gaierror":
            return "network"
        if isinstance(error, ModuleNotFoundError):
            return "package"
        if "No usable temporary directory" in str(error):
            return "file"
        if isinstance(error, OSError) and error.errno in REFUSALS:
            # A pool fails at its first lock, before it tries to start a process.
            frames = traceback.extract_tb(error.__traceback__)
            is_pool = any("/multiprocessing/" in frame.filename for frame in frames)
            return "process" if is_pool else REFUSALS[error.errno]
        error = error.__cause__ or error.__context__
    return None


def run() -> dict[str, object]:
    names = {"__name__": "__main__", "inputs": INPUTS, "load": load, "metric": metric, "table": table}
    try:
        exec(compile(text_of("script.py"), "script.py", "exec"), names)  # noqa: S102 - its whole job
    except BaseException as error:  # noqa: BLE001 - every ending is reported
        if not isinstance(error, SystemExit) or error.code:
            names.clear()
            frames = traceback.extract_tb(error.__traceback__)
            lines = [f"line {frame.lineno}: " for frame in frames if frame.filename == "script.py"]
            said = "".join(lines[-1:] + traceback.format_exception_only(type(error), error))
            return {"error": said[:2000], "refusal": refusal(error)}
    return {"metrics": list(metrics.values())}


with open("result.json", "w", encoding="utf-8") as result:
    json.dump(run(), result)
