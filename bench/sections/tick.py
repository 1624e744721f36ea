"""A tick with nothing due, beside a hook call.

The home is simulated, so that no job comes due while it is timed. It has fifty jobs, half of them
by cron fields and half by the market's close, and one alert channel with nothing to send.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from measure import Row, interleaved, process
from workshop import CHECKREIN, new_home


def rows() -> Iterator[Row]:
    place = new_home("tick")[1:]
    home = Path(place[1])
    times = [f"{minute} 3 * * 1-5" for minute in range(25)] + [f"close + {minute}m" for minute in range(25)]
    jobs = [f'[jobs.job{number}]\nwhen = "{when}"\ncommand = ["true"]\n' for number, when in enumerate(times)]
    (home / "jobs.toml").write_text("".join(jobs))
    (home / "alerts.toml").write_text('[channels.none]\nkind = "command"\ncommand = ["true"]\n')
    tick = [CHECKREIN, "tick", *place]
    process(tick)

    call = {"tool_name": "Bash", "tool_input": {"command": "git status --short | head -n 20"}}
    payload = json.dumps(call | {"hook_event_name": "PreToolUse", "session_id": "bench", "cwd": os.getcwd()})
    hook = [CHECKREIN, "hook", "claude", *place, "--desk", os.getcwd()]
    ours, theirs = interleaved(200, [lambda: process(tick).seconds, lambda: process(hook, payload).seconds])
    yield Row.within("Tick of 50 jobs with nothing due, whole process", ours, "a hook call", theirs, 2)
