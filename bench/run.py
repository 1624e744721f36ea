"""Times Checkrein beside its peers, in one run: python3 bench/run.py [SECTION...]

Each file in bench/sections is a section, with a function `rows`. This builds what they need under
target/bench, prints a Markdown table, and exits with 1 if a target is missed.
"""

import importlib
import sys

from workshop import BENCH, prepare


def main() -> int:
    sections = sorted(file.stem for file in (BENCH / "sections").glob("*.py"))
    chosen = sys.argv[1:] or sections
    if not set(chosen) <= set(sections):
        sys.exit(f"{__doc__}\nSections: {', '.join(sections)}")
    prepare()
    print("| Work | Checkrein | Beside | Ratio | Target |\n|---|---|---|---|---|")
    missed = False
    for name in chosen:
        for row in importlib.import_module(f"sections.{name}").rows():
            print(row, flush=True)
            missed |= not row.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
