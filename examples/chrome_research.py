#!/usr/bin/env python3
"""Asks a research page in your own Chrome: the prompt on standard input, the answer on standard output.

It is a `command` provider for `checkrein delegate`, and needs only Python 3.9. Chrome refuses to be
driven in your everyday profile, so it uses a profile of its own. Log in there once, with --login.
It talks to Chrome over a pipe, so no port is opened for another program to use.
"""

from __future__ import annotations

import argparse
import fcntl
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

CHROMES = ["google-chrome", "chromium", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"]
FOCUS = "box => { const found = document.querySelector(box); found?.focus(); return found !== null }"
READ = """(answer, busy) => {
    const last = [...document.querySelectorAll(answer)].at(-1);
    if (!last || (busy && document.querySelector(busy))) return "";
    const links = [...last.querySelectorAll("a[href]")].map(link => link.href);
    return [last.innerText, ...new Set(links)].join("\\n").trim();
}"""


class Chrome:
    """One tab, through the DevTools protocol."""

    def __init__(self, command: list[str]) -> None:
        (its_input, to_it), (from_it, its_output) = os.pipe(), os.pipe()
        # Chrome reads descriptor 3 and writes 4. They are first moved clear of both.
        moved = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (its_input, its_output)]
        actions = [(os.POSIX_SPAWN_DUP2, end, number) for number, end in enumerate(moved, 3)]
        actions.append((os.POSIX_SPAWN_DUP2, 2, 1))
        self.pid = os.posix_spawnp(command[0], [*command, "--remote-debugging-pipe"], os.environ, file_actions=actions)
        for end in (its_input, its_output, *moved):
            os.close(end)
        self.writer, self.reader = os.fdopen(to_it, "wb"), from_it
        self.unread, self.calls = b"", 0
        self.session: dict[str, str] = {}

    def open(self, url: str) -> None:
        target = self.call("Target.createTarget", url=url)["targetId"]
        self.session = {"sessionId": self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]}

    def call(self, method: str, **params: object) -> Any:
        self.calls += 1
        self.writer.write(
            json.dumps({"id": self.calls, "method": method, "params": params, **self.session}).encode() + b"\0"
        )
        self.writer.flush()
        while True:
            while b"\0" not in self.unread:
                self.unread += os.read(self.reader, 1 << 16) or sys.exit(
                    "Chrome closed. Is its profile open in another window?"
                )
            message, self.unread = self.unread.split(b"\0", 1)
            reply = json.loads(message)
            if reply.get("id") == self.calls:
                return reply.get("result", {})

    def run(self, function: str, *arguments: str) -> Any:
        """None while the page is loading."""
        reply = self.call(
            "Runtime.evaluate", expression=f"({function})(...{json.dumps(arguments)})", returnByValue=True
        )
        return reply.get("result", {}).get("value")

    def close(self) -> None:
        """Chrome saves its logins and exits when the pipe closes."""
        self.writer.close()
        os.waitpid(self.pid, 0)


def ask(chrome: Chrome, prompt: str, options: argparse.Namespace) -> str:
    deadline = time.monotonic() + options.wait

    def pause(awaited: str) -> None:
        if time.monotonic() > deadline:
            sys.exit(
                f"After {options.wait:g} s there was no {awaited}. Are you logged in, and are the selectors right?"
            )
        time.sleep(0.1)

    chrome.open(options.url)
    while not (chrome.run("() => document.readyState === 'complete'") and chrome.run(FOCUS, options.box)):
        pause(f"prompt box at {options.box}")
    before = chrome.run(READ, options.answer, "")
    chrome.call("Input.insertText", text=prompt)
    for kind in ("keyDown", "keyUp"):
        chrome.call("Input.dispatchKeyEvent", type=kind, key="Enter", code="Enter", windowsVirtualKeyCode=13, text="\r")
    answer, since = "", time.monotonic()
    while answer in ("", before) or time.monotonic() - since < options.quiet:
        pause(f"finished answer at {options.answer}")
        latest = chrome.run(READ, options.answer, options.busy) or ""
        if latest != answer:
            answer, since = latest, time.monotonic()
    return answer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="the page")
    parser.add_argument("--box", default="textarea", help="CSS selector of the prompt box, which sends on Enter")
    parser.add_argument("--answer", default="article", help="CSS selector of the answers; the last is read")
    parser.add_argument("--busy", default="", help="CSS selector of something that is there until the answer ends")
    parser.add_argument("--quiet", type=float, default=10, help="seconds without a change that end an answer")
    parser.add_argument("--wait", type=float, default=540, help="seconds in all")
    parser.add_argument("--profile", type=Path, default=Path.home() / ".config/checkrein-chrome")
    parser.add_argument("--chrome", default=next(filter(shutil.which, CHROMES), CHROMES[0]))
    parser.add_argument("--headless", action="store_true")
    parser.add_argument("--login", action="store_true", help="only open the page, for you to log in")
    options = parser.parse_args()
    command = [options.chrome, f"--user-data-dir={options.profile}", "--no-first-run"]
    if options.login:
        sys.exit(subprocess.call([*command, options.url]))
    prompt = sys.stdin.read().strip()
    chrome = Chrome(command + ["--headless"] * options.headless)
    try:
        print(ask(chrome, prompt, options))
    finally:
        chrome.close()


if __name__ == "__main__":
    main()
