"""The viewer's pages, found by following one link of each shape from the front page."""

import html
import re
import subprocess
import time
import urllib.request
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from survey.estate import Estate
from survey.stopwatch import Kind, Stopwatch


def fetch(url: str) -> str:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
        return str(reply.read().decode())


def shape(link: str) -> str:
    """Its path and the names in its query, with the value of any that chooses a view."""
    parts = urlsplit(link)
    query = sorted(parse_qs(parts.query).items())
    names = [f"{name}={values[0]}" if name in ("show", "bars") else name for name, values in query if name != "account"]
    return f"{parts.path}?{'&'.join(names)}".rstrip("?")


def walk(estate: Estate, watch: Stopwatch, rounds: int, home: Path, start: str) -> None:
    """Times the pages whose paths begin with `start`."""
    command = [*estate.command(home), "view"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as viewer:
        try:
            assert viewer.stdout
            with watch.lap(Kind.COMMAND, f"view: to the first page of {home.name}", server=viewer.pid):
                base = viewer.stdout.readline().strip()
                fetch(base)
            with watch.lap(Kind.PAGE, f"reading the ledger of {home.name}", server=viewer.pid, is_bulk=True):
                while "Reading the ledger" in fetch(base + "decisions"):
                    time.sleep(0.05)
            links, seen = [start or "today"], set()
            for link in links:
                if shape(link) in seen or shape(link).count("&") > 1:
                    continue
                seen.add(shape(link))
                for _ in range(rounds):
                    with watch.lap(Kind.PAGE, f"{shape(link)} of {home.name}", server=viewer.pid):
                        page = fetch(base + link)
                found = map(html.unescape, re.findall(r'href="([a-z-]+(?:\?[^"#]*)?)"', page))
                links += [link for link in found if link.startswith(start)]
        finally:
            viewer.kill()


def time_all(estate: Estate, watch: Stopwatch, rounds: int) -> None:
    walk(estate, watch, rounds, estate.home, "")
    walk(estate, watch, rounds, estate.swing, "swing")
    walk(estate, watch, rounds, estate.folder / "replay/home", "replay")
