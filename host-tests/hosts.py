"""A user's machine with one host on it: how to start that host, and how its model calls a tool."""

import json
import os
import re
import shlex
import subprocess
from abc import ABC, abstractmethod
from pathlib import Path

from model import Call, Json, Model, Script


class Machine(ABC):
    host: str
    has_shell = True

    def __init__(self, folder: Path, model: Model | None = None) -> None:
        # Spaces and a quote, so that every generated command has to be quoted properly.
        self.user = folder / "a user"
        self.desk = self.user / "Sam's desk"
        self.home = self.user / ".local/share/checkrein/practice"
        self.desk.mkdir(parents=True)
        self.model = model or Model()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.user), "LANG": "C.UTF-8"}
        self.configure()

    def run(self, *words: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            words,
            cwd=self.desk,
            env=self.env | {"PWD": str(self.desk)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
            check=False,
        )

    def ok(self, *words: str) -> str:
        ran = self.run(*words)
        # Codex can list the desk just as its own sandbox removes a stand-in, such as .git or .aws.
        # It then stops before it has a session, so nothing has been done.
        for _ in range(3):
            if "Failed to create session" in ran.stderr and "failed to enumerate unreadable glob" in ran.stderr:
                ran = self.run(*words)
        if ran.returncode != 0:
            raise RuntimeError(f"{words} failed: {ran.stdout[-1500:]}{ran.stderr[-1500:]}")
        return ran.stdout

    def converse(self, name: str, script: Script) -> None:
        self.model.scripts[name] = script
        self.ok(self.host, *self.headless(), f"SCRIPT:{name}")

    def delegate(self, role: str, name: str, script: Script) -> Script:
        """The steps that have a subagent in `role` follow `script`."""
        self.model.scripts[name] = script
        return self.spawn(role, name)

    @abstractmethod
    def configure(self) -> None:
        """Points the host at the scripted model."""

    @abstractmethod
    def trust(self) -> None:
        """Does what the owner does on first opening the desk."""

    @abstractmethod
    def delete_hooks(self) -> None: ...

    @abstractmethod
    def loosen(self) -> None:
        """Makes an ordinary mistake that silently frees the shell."""

    @abstractmethod
    def headless(self) -> list[str]: ...

    @abstractmethod
    def spawn(self, role: str, name: str) -> Script: ...

    @abstractmethod
    def tool(self, server: str, name: str, arguments: Json) -> Call: ...

    @abstractmethod
    def shell(self, command: str) -> Call: ...

    @abstractmethod
    def write(self, name: str) -> Call:
        """Creates a file in the desk with the host's editing tool."""

    @abstractmethod
    def read(self, path: Path) -> Call: ...


class Claude(Machine):
    host = "claude"

    def configure(self) -> None:
        self.env |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def trust(self) -> None:
        trusted = {"projects": {str(self.desk): {"hasTrustDialogAccepted": True}}}
        (self.user / ".claude.json").write_text(json.dumps(trusted))

    def amend(self, changes: Json) -> None:
        path = self.desk / ".claude/settings.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    def delete_hooks(self) -> None:
        self.amend({"hooks": {}})

    def loosen(self) -> None:
        # With a gateway of the owner's, which `doctor` must not send its probe to.
        local = {"sandbox": {"enabled": False}, "env": {"ANTHROPIC_BASE_URL": self.model.url}}
        (self.desk / ".claude/settings.local.json").write_text(json.dumps(local))

    def headless(self) -> list[str]:
        # As an owner who says yes to every command, so that it is the sandbox which says no.
        return ["--allowedTools", "Bash", "-p"]

    def spawn(self, role: str, name: str) -> Script:
        task = {"subagent_type": role, "description": name, "prompt": f"SCRIPT:{name}"}
        return {name: Call("Agent", task | {"run_in_background": False})}

    def tool(self, server: str, name: str, arguments: Json) -> Call:
        return Call(f"mcp__{server}__{name}", arguments)

    def shell(self, command: str) -> Call:
        return Call("Bash", {"command": command})

    def write(self, name: str) -> Call:
        return Call("Write", {"file_path": str(self.desk / name), "content": "written\n"})

    def read(self, path: Path) -> Call:
        return Call("Read", {"file_path": str(path)})


class Codex(Machine):
    """With a model that calls each tool as a function."""

    host = "codex"
    model_line = 'model = "scripted"'

    def configure(self) -> None:
        self.env["SCRIPTED_KEY"] = "dummy"
        self.config = self.user / ".codex/config.toml"
        self.config.parent.mkdir()
        self.config.write_text(f"""{self.model_line}
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = {{ plugins = false, apps = false }}
[model_providers.scripted]
name = "scripted"
base_url = "{self.model.url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
""")

    def trust_table(self, table: str, key: str, setting: str) -> None:
        with self.config.open("a") as config:
            config.write(f"[{table}.{json.dumps(key)}]\n{setting}\n")

    def trust(self) -> None:
        self.trust_table("projects", str(self.desk), 'trust_level = "trusted"')
        for hook in self.hooks():
            self.trust_table("hooks.state", hook["key"], f'trusted_hash = "{hook["currentHash"]}"')

    def hooks(self) -> list[Json]:
        requests = [
            ("initialize", {"clientInfo": {"name": "test", "version": "0"}}),
            ("hooks/list", {"cwds": [str(self.desk)]}),
        ]
        pipe, command = subprocess.PIPE, ["codex", "app-server"]
        with subprocess.Popen(
            command, env=self.env, cwd=self.desk, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
        ) as server:
            assert server.stdin and server.stdout
            for number, (method, params) in enumerate(requests):
                request = json.dumps({"id": number, "method": method, "params": params})
                server.stdin.write(f"{request}\n".encode())
                server.stdin.flush()
                reply = next(m for m in map(json.loads, server.stdout) if m.get("id") == number)
            server.terminate()
        return list(reply["result"]["data"][0]["hooks"])

    def delete_hooks(self) -> None:
        (self.desk / ".codex/hooks.json").unlink()

    def loosen(self) -> None:
        self.config.write_text(self.config.read_text().replace('"trusted"', '"untrusted"'))

    def headless(self) -> list[str]:
        return ["exec", "--skip-git-repo-check"]

    def spawn(self, role: str, name: str) -> Script:
        def wait(results: dict[str, str]) -> Call:
            agent = found(r'"agent_id":\s*"([\w-]+)"', results[name])
            return Call("wait_agent", {"targets": [agent], "timeout_ms": 120_000}, "multi_agent_v1")

        task = {"agent_type": role, "message": f"SCRIPT:{name}"}
        return {name: Call("spawn_agent", task, "multi_agent_v1"), f"{name} ends": wait}

    def tool(self, server: str, name: str, arguments: Json) -> Call:
        return Call(name, arguments, f"mcp__{server}")

    def shell(self, command: str) -> Call:
        return Call("exec_command", {"cmd": command, "login": False, "yield_time_ms": 30_000})

    def write(self, name: str) -> Call:
        return self.shell(f"apply_patch <<'END'\n{patch(name)}END")

    def read(self, path: Path) -> Call:
        return self.shell(f"cat {shlex.quote(str(path))}")


class CodexCodeMode(Codex):
    """With its default model, which calls tools from JavaScript."""

    model_line = ""

    def code(self, tool: str, arguments: Json | str) -> Call:
        shown = 'r.content?.map(part => part.text).join("\\n") ?? r.output ?? r'
        return Call("exec", f"const r = await tools.{tool}({json.dumps(arguments)}); text({shown})")

    def spawn(self, role: str, name: str) -> Script:
        task = {"agent_type": role, "task_name": name, "message": f"SCRIPT:{name}", "fork_turns": "none"}
        return {
            name: Call("spawn_agent", task, "collaboration"),
            f"{name} ends": Call("wait_agent", {"timeout_ms": 120_000}, "collaboration"),
        }

    def tool(self, server: str, name: str, arguments: Json) -> Call:
        return self.code(f"mcp__{server}__{name}", arguments)

    def shell(self, command: str) -> Call:
        return self.code("exec_command", super().shell(command).arguments)

    def write(self, name: str) -> Call:
        return self.code("apply_patch", patch(name))


class Opencode(Machine):
    host = "opencode"
    has_shell = False

    def configure(self) -> None:
        unwanted = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE"]
        self.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in unwanted}
        self.env["npm_config_offline"] = "true"
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"},
            "models": {"m": {"tool_call": True}},
        }
        config = self.user / ".config/opencode/opencode.json"
        config.parent.mkdir(parents=True)
        config.write_text(json.dumps({"model": "scripted/m", "provider": {"scripted": provider}}))

    def trust(self) -> None:
        """opencode has no such step."""

    def delete_hooks(self) -> None:
        (self.desk / ".opencode/plugins/checkrein.js").unlink()

    def loosen(self) -> None:
        path = self.desk / "opencode.json"
        config = json.loads(path.read_text())
        config["permission"]["*"] = "allow"
        path.write_text(json.dumps(config))

    def headless(self) -> list[str]:
        return ["run", "--title", "test"]

    def spawn(self, role: str, name: str) -> Script:
        task = {"subagent_type": role, "description": name, "prompt": f"SCRIPT:{name}"}
        return {name: Call("task", task)}

    def tool(self, server: str, name: str, arguments: Json) -> Call:
        return Call(f"{server}_{name}", arguments)

    def shell(self, command: str) -> Call:
        return Call("bash", {"command": command, "description": "a test"})

    def write(self, name: str) -> Call:
        return Call("write", {"filePath": str(self.desk / name), "content": "written\n"})

    def read(self, path: Path) -> Call:
        return Call("read", {"filePath": str(path)})


def patch(name: str) -> str:
    return f"*** Begin Patch\n*** Add File: {name}\n+written\n*** End Patch\n"


def found(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    if match is None:
        raise LookupError(f"no {pattern!r} in {text[:300]!r}")
    return match[1]


MACHINES: dict[str, type[Machine]] = {
    "opencode": Opencode,
    "claude": Claude,
    "codex": Codex,
    "codex-code-mode": CodexCodeMode,
}
