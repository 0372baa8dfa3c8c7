"""Times each page of the console, on the demo's history followed by few and by many calls."""

import argparse
import json
import os
import pty
import re
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from served import Json, Served, environment, read_line, running
from sizes import TARGET, read_options

PAGES = [
    "/",
    "/?over=month",
    "/inbox",
    "/follow-ups/{follow_up}",
    "/calls/{call}",
    "/outputs/{output}",
    "/plans/{plan}",
    "/agents",
    "/agents/support",
    "/watches/support",
    "/stops",
    "/stops/new",
    "/tasks",
    "/tasks/{task}",
    "/sessions/{session}",
    "/evidence/{task}",
    "/ledger",
    "/ledger?agent=rare",
    "/ledger?person=omar",
    "/changes",
    "/changes/{change}",
    "/quality",
    "/simulator",
    "/simulator?call={call}",
    "/account",
]


@dataclass
class Browser:
    connection: HTTPConnection
    cookie: str
    ids: dict[str, str]

    def milliseconds(self, page: str) -> float:
        start = time.perf_counter()
        self.connection.request("GET", page.format(**self.ids), headers={"Cookie": self.cookie})
        response = self.connection.getresponse()
        response.read()
        if response.status != 200:
            sys.exit(f"FAILED: {page} answered {response.status}")
        return (time.perf_counter() - start) * 1000


def demo_history(binary: Path, folder: Path) -> Path:
    """The demo's data folder. It is killed, since it would remove that on its way out."""
    env = environment(folder) | {"TMPDIR": str(folder)}
    with running([binary, "demo", "--json", "--port", "0"], env=env) as demo:
        printed = read_report(demo)
        demo.kill()
    return Path(printed["data"])


def read_report(demo: subprocess.Popen[str]) -> Json:
    text = ""
    while True:
        text += read_line(demo)
        try:
            return json.loads(text)
        except json.JSONDecodeError:
            continue


def sign_in(ambit: Served, connection: HTTPConnection) -> str:
    """The cookie. Links are printed only at a terminal."""
    ours, theirs = pty.openpty()
    command = [ambit.binary, "sign-in", "visitor"]
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    subprocess.run(command, env=environment(ambit.data), check=True, **ends)
    origin, link = re.findall(r"(http://\S+)/sign-in\?(\S+)", os.read(ours, 4096).decode())[0]
    connection.request("POST", "/auth/link", link, {"Origin": origin})
    response = connection.getresponse()
    response.read()
    return response.headers["Set-Cookie"].partition(";")[0]


def prepare(stack: ExitStack, options: argparse.Namespace, entries: int) -> Browser:
    # Not the system's temporary folder, which may not be a real disk.
    folder = Path(stack.enter_context(TemporaryDirectory(dir=TARGET / "bench")))
    data = demo_history(options.binary, folder)
    subprocess.run([options.fill, data, str(entries)], check=True)
    command = [options.binary, "serve", "--json", "--log", "error", "--listen", "127.0.0.1:0"]
    server = stack.enter_context(running(command, cwd=data.parent, env=environment(data)))
    ambit = Served(options.binary, data, json.loads(read_line(server))["url"], server.pid)
    connection = HTTPConnection(ambit.url.removeprefix("http://"), timeout=600)
    bearer = {"Authorization": f"Bearer {ambit.cli('token', 'dana')}"}

    def get(path: str) -> Json:
        connection.request("GET", f"/v1/{path}", headers=bearer)
        return json.load(connection.getresponse())

    while get("posture")["entriesIndexed"] <= entries - 64:
        time.sleep(max(0.2, entries / 1e6))
    task = get("tasks?state=completed")["items"][0]["taskId"]
    ids = {
        "call": get("calls?status=held")["items"][0]["callId"],
        "change": get("changes")["items"][0]["changeId"],
        "follow_up": get("follow-ups")["items"][0]["followUpId"],
        "output": get("outputs?state=held")["items"][0]["outputId"],
        "plan": get("plans")["items"][0]["planId"],
        "session": get(f"tasks/{task}")["sessions"][0]["sessionId"],
        "task": task,
    }
    browser = Browser(connection, sign_in(ambit, connection), ids)
    # It would lie idle for longer than the server waits.
    connection.close()
    return browser


def main() -> None:
    options = read_options("bench/console", __doc__, rounds=100)
    with ExitStack() as stack:
        browsers = [prepare(stack, options, size) for size in (options.small, options.large)]
        print(f"{'Median ms':28} {options.small:>12,} {options.large:>12,} {'ratio':>6}")
        for page in PAGES:
            rounds = [[one.milliseconds(page) for one in browsers] for _ in range(options.rounds)]
            small, large = map(median, zip(*rounds, strict=True))
            print(f"{page:28} {small:12.2f} {large:12.2f} {large / small:6.2f}", flush=True)


if __name__ == "__main__":
    main()
