"""Reading bars files."""

import json
from collections.abc import Iterator

from measure import Row
from workshop import BARS, PEERS, PYTHON, TARGET, WORK, run


def rows() -> Iterator[Row]:
    parquet = WORK / "bars.parquet"
    run(
        PYTHON,
        "-c",
        "import sys, pyarrow.csv as c, pyarrow.parquet as p; p.write_table(c.read_csv(sys.argv[1]), sys.argv[2])",
        BARS,
        parquet,
    )
    peers = {
        name: result["wall_s"]
        for name, result in json.loads(run(PYTHON, PEERS / "peer_load.py", BARS)).items()
        if isinstance(result, dict)
    }
    ours = [json.loads(run(TARGET / "release/examples/load", file))["wall_s"] for file in (BARS, parquet)]
    best = min((name for name in peers if name.startswith("csv_")), key=lambda name: peers[name])
    yield Row.faster(
        "Load 2,000,000 CSV bars", ours[0], f"fastest of five ({best.removeprefix('csv_')})", peers[best], 1.3
    )
    yield Row.within("Load them from Parquet", ours[1], "polars", peers["parquet_polars"], 1.5)
