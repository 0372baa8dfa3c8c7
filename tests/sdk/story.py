"""One story, told to each SDK: read, be held, be approved, be refused.

A client is a program that prints its protocol revision and tools, then answers each line
`{name, arguments}` with a line `{result}` or `{error}`. Effects are checked on disk.
"""

import json
import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from served import Json, Served, read_line, running, serve

LEGACY, MODERN = "2025-11-25", "2026-07-28"
PATIENCE_SECONDS = 180


def policy(installed: Path) -> Json:
    return {
        "people": {"dana": {"roles": ["owner", "approver", "auditor"]}},
        "upstreams": {
            "files": {
                "command": str(installed / "node_modules/.bin/mcp-server-filesystem"),
                "args": ["work"],
            },
            "git": {
                "command": str(installed / "python1/bin/mcp-server-git"),
                "args": ["--repository", "work"],
                "prefix": "",
            },
        },
        "tools": {
            "files_read_text_file": {"tier": "read"},
            "files_write_file": {"tier": "reversible"},
            "git_log": {"tier": "read"},
            "git_create_branch": {"tier": "reversible"},
        },
        "rules": [
            {
                "name": "notes-only",
                "tools": ["files_write_file"],
                "require": 'args.path.endsWith(".md")',
                "message": "Only Markdown may be written.",
            },
            {
                "name": "own-branches",
                "tools": ["git_create_branch"],
                "require": 'args.branch_name.startsWith("agent/")',
            },
        ],
        "agents": {"coder": {"tools": ["files_*", "git_*"]}},
        "holds": {"wait": "200ms"},
    }


@dataclass
class Story:
    ambit: Served
    client: subprocess.Popen[str]
    work: Path
    dana: str

    def send(self, name: str, **arguments: Json) -> Json:
        print(
            json.dumps({"name": name, "arguments": arguments}), file=self.client.stdin, flush=True
        )
        return json.loads(read_line(self.client))

    def expect(self, status: str, name: str, **arguments: Json) -> tuple[str, str]:
        """Gives the call's id and text."""
        reply = self.send(name, **arguments)
        assert "result" in reply, reply
        result = reply["result"]
        decision = result["_meta"]["ambit/decision"]
        assert decision["status"] == status, reply
        assert result.get("isError", False) == (status != "completed"), reply
        return decision["callId"], result["content"][0]["text"]

    def reads(self) -> None:
        _, text = self.expect("completed", "files_read_text_file", path=f"{self.work}/hello.txt")
        assert text == "Héllo 😀\n", text
        _, text = self.expect("completed", "git_log", repo_path=str(self.work))
        assert git(self.work, "rev-parse", "HEAD") in text, text

    def is_approved_and_waits(self) -> None:
        note = self.work / "note.md"
        call, _ = self.expect("held", "files_write_file", path=str(note), content="Approved ✓")
        self.expect("held", "ambit_wait", callId=call)
        assert not note.exists()
        self.ambit.cli("approve", call, "--yes", token=self.dana)
        assert note.read_text() == "Approved ✓"
        _, text = self.expect("completed", "ambit_wait", callId=call)
        assert "note.md" in text, text

    def is_approved_and_repeats(self) -> None:
        branch = {"repo_path": str(self.work), "branch_name": "agent/fix"}
        call, _ = self.expect("held", "git_create_branch", **branch)
        assert self.branches() == ["main"]
        self.ambit.cli("approve", call, "--yes", token=self.dana)
        assert self.branches() == ["agent/fix", "main"]
        # If the repeat ran, the branch would come back under its first name.
        git(self.work, "branch", "--move", "agent/fix", "agent/renamed")
        assert self.expect("completed", "git_create_branch", **branch)[0] == call
        assert self.branches() == ["agent/renamed", "main"]

    def is_refused(self) -> None:
        before = (sorted(self.work.iterdir()), self.branches())
        _, text = self.expect("denied", "files_write_file", path=f"{self.work}/a.txt", content="")
        assert "Only Markdown may be written." in text, text
        self.expect("denied", "git_create_branch", repo_path=str(self.work), branch_name="release")

        error = self.send("files_create_directory", path=f"{self.work}/new")["error"]
        assert (error["code"], error["data"]["reason"]) == (-32602, "not_granted"), error

        unwanted = {"path": f"{self.work}/unwanted.md", "content": ""}
        call, _ = self.expect("held", "files_write_file", **unwanted)
        self.ambit.cli("reject", call, "--reason", "Not this one.", token=self.dana)
        _, text = self.expect("rejected", "files_write_file", **unwanted)
        assert "Not this one." in text, text
        assert (sorted(self.work.iterdir()), self.branches()) == before

    def branches(self) -> list[str]:
        return git(self.work, "branch", "--format=%(refname:short)").split()


def git(work: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    plain = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    command = ["git", *identity, *arguments]
    return subprocess.check_output(command, cwd=work, env=plain, text=True).strip()


def tell(
    binary: Path, installed: Path, folder: Path, command: list[str | Path], protocol: str
) -> None:
    work = folder / "work"
    work.mkdir()
    (work / "hello.txt").write_text("Héllo 😀\n")
    git(work, "init", "--initial-branch=main")
    git(work, "add", ".")
    git(work, "commit", "--message=Say hello")

    with serve(binary, folder, policy(installed)) as ambit:
        dana = ambit.cli("token", "dana")
        env = os.environ | {"AMBIT_URL": ambit.url, "AMBIT_TOKEN": ambit.cli("token", "coder")}
        with running(command, stdin=subprocess.PIPE, env=env) as client:
            opening = json.loads(read_line(client))
            tools = sorted(["ambit_wait", *policy(installed)["tools"]])
            assert opening == {"protocol": protocol, "tools": tools}, opening
            story = Story(ambit, client, work, dana)
            story.reads()
            story.is_approved_and_waits()
            story.is_approved_and_repeats()
            story.is_refused()
            # The connection has survived every refusal.
            story.reads()
            client.communicate()
            assert client.returncode == 0, "the client did not close cleanly"

        export = folder / "ledger.jsonl"
        ambit.cli("ledger", "export", export, token=dana)
        ambit.cli("ledger", "verify", export, "--key", ambit.cli("ledger", "key", token=dana))


def give_up(*_: object) -> None:
    raise TimeoutError(f"the story took over {PATIENCE_SECONDS} seconds")


def main() -> None:
    binary, installed = Path(sys.argv[1]), Path(sys.argv[2])
    python, node = Path(__file__).with_name("client.py"), installed / "client.mjs"
    clients: dict[str, tuple[list[str | Path], str]] = {
        "python1": ([installed / "python1/bin/python", python], LEGACY),
        "python2": ([installed / "python2/bin/python", python], MODERN),
        "typescript1": (["node", node, "1"], LEGACY),
        "typescript2": (["node", node, "2"], MODERN),
        "stdio": (["node", node, "2", binary], MODERN),
    }
    names = sys.argv[3:] or list(clients)
    if not set(names) <= set(clients):
        sys.exit(f"the clients are: {', '.join(clients)}")
    signal.signal(signal.SIGALRM, give_up)
    for name in names:
        signal.alarm(PATIENCE_SECONDS)
        with TemporaryDirectory() as folder:
            tell(binary, installed, Path(folder).resolve(), *clients[name])
        print(f"ok: {name}, speaking {clients[name][1]}", flush=True)


if __name__ == "__main__":
    main()
