"""Where the benchmarks run: the built binary, the peers and a throwaway user."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
WORK = TARGET / "bench"
PEERS = BENCH / "peers"
CHECKREIN = str(TARGET / "release/checkrein")
PYTHON = str(WORK / "venv/bin/python")
BARS = WORK / "bars.csv"
TRUE = shutil.which("true") or "/bin/true"
NODE_PACKAGES = ["@modelcontextprotocol/sdk@1", "zod@4"]


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def prepare() -> None:
    run("cargo", "build", "--release", "--locked", "--manifest-path", ROOT / "Cargo.toml",
        "-p", "checkrein", "-p", "checkrein-faults", "-p", "checkrein-formats",
        "--bins", "--example", "load")  # fmt: skip
    WORK.mkdir(exist_ok=True)
    if not Path(PYTHON).exists():
        run(sys.executable, "-m", "venv", WORK / "venv")
    run(PYTHON, "-m", "pip", "install", "--quiet", "-r", BENCH / "requirements.txt")
    if not (WORK / "node_modules").exists():
        run("npm", "install", "--silent", "--prefix", WORK, *NODE_PACKAGES)
    shutil.rmtree(WORK / "user", ignore_errors=True)
    (WORK / "user/desk").mkdir(parents=True)
    os.chdir(WORK / "user/desk")
    os.environ.update(HOME=str(WORK / "user"), XDG_DATA_HOME=str(WORK / "user"))
    os.environ.update(NODE_PATH=str(WORK / "node_modules"), NUMBA_CACHE_DIR=str(WORK / "numba"))
    # Each of these slows a peer down.
    for name in ("NODE_EXTRA_CA_CERTS", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    if not BARS.exists():
        run(PYTHON, PEERS / "gen_bars.py", BARS)


def new_home(name: str) -> list[str]:
    """A simulated home at a signal, with no cap on its order rate. Returns the command that uses it."""
    home = WORK / "user" / name
    checkrein = [CHECKREIN, "--home", str(home)]
    run(*checkrein, "init", "--sim")
    mandate = home / "mandate.toml"
    mandate.write_text(mandate.read_text().replace("orders_per_minute", "# orders_per_minute"))
    run(*checkrein, "sim", "step", "--to-signal")
    return checkrein
