"""Checks that each crate imports only from the rows below its own in ARCHITECTURE.md."""

import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# They test the product and are no part of it, so they stand above every row.
TEST_CRATES = ["fakes", "faults"]


def rows() -> dict[str, int]:
    section = (ROOT / "ARCHITECTURE.md").read_text().split("## Crates")[1].split("\n## ")[0]
    cells = [line.split("|")[1] for line in section.splitlines() if line.startswith("| `")]
    layers = [TEST_CRATES, *(re.findall(r"`(\w+)`", cell) for cell in cells)]
    return {crate: row for row, crates in enumerate(layers) for crate in crates}


def faults(row: dict[str, int]) -> Iterator[str]:
    for manifest in sorted(ROOT.glob("crates/*/Cargo.toml")):
        crate, tables = manifest.parent.name, tomllib.loads(manifest.read_text())
        if crate not in row:
            yield f"{crate} is in no row of ARCHITECTURE.md"
            continue
        for table in [tables, *tables.get("target", {}).values()]:
            for package in table.get("dependencies", {}):
                other = package.removeprefix("checkrein-")
                if other != package and row.get(other, -1) <= row[crate]:
                    yield f"{crate} imports {other}, which is not below it"


if __name__ == "__main__":
    sys.exit("\n".join(faults(rows())) or None)
