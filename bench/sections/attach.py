"""A first `attach`."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import Row, duration, interleaved, process
from workshop import CHECKREIN, WORK


def rows() -> Iterator[Row]:
    def first_time() -> float:
        user = Path(tempfile.mkdtemp(dir=WORK / "user"))
        (user / "desk").mkdir()
        os.environ.update(HOME=str(user), XDG_DATA_HOME=str(user / "data"))
        return process([CHECKREIN, "attach", str(user / "desk")]).seconds

    seconds = interleaved(20, [first_time])[0]
    yield Row("First `attach`, making the practice home", duration(seconds), "", "", "under 100 ms", seconds < 0.1)
