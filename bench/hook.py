"""Times `ambit hook` as a whole process, against curl sending the same event to the same server.

Usage: PYTHONPATH=tests/support python3 bench/hook.py target/release/ambit [RUNS]
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from served import Served, environment, read_line, running

COMMANDS = {"read": "git status --short", "project code": "cargo test --test case_{run}"}


def measure(ambit: Served, folder: Path, command: str, runs: int) -> None:
    token = ambit.cli("token", "coder")
    env = environment(ambit.data) | {"AMBIT_TOKEN": token}
    url = f"{ambit.url}/v1/hooks/claude-code?project={folder}&home={Path.home()}"
    curl = ["curl", "-qsS", "--noproxy", "*", "-H", f"Authorization: Bearer {token}"]
    sides = {
        "hook": [str(ambit.binary), "hook", "claude-code", "--url", ambit.url],
        "curl": [*curl, "--data-binary", "@-", url],
    }
    times: dict[str, list[float]] = {side: [] for side in sides}
    for run in range(runs):
        for side, words in sides.items():
            tool = {"tool_name": "Bash", "tool_input": {"command": command.format(run=run)}}
            event = json.dumps(tool | {"hook_event_name": "PreToolUse", "cwd": str(folder)})
            started = time.perf_counter()
            said = subprocess.check_output(words, input=event.encode(), cwd=folder, env=env)
            times[side].append((time.perf_counter() - started) * 1000)
            if said != b"{}":
                sys.exit(f"{side} was not let through: {said!r}")
    for side, taken in times.items():
        print(f"  {side}  p50 {median(taken):5.2f} ms  p90 {quantiles(taken, n=10)[-1]:5.2f} ms")
    print(f"  the hook takes {median(times['hook']) / median(times['curl']):.2f}x curl's time")


def main() -> None:
    binary, runs = Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 500
    # Beside the binary, since the system's temporary folder may not be a real disk.
    with TemporaryDirectory(dir=binary.parent) as name:
        folder, data = Path(name, "project"), Path(name, "data")
        folder.mkdir()
        options = {"cwd": folder, "env": environment(data)}
        subprocess.check_output([binary, "init", "--preset", "coding"], **options)
        serve = [binary, "serve", "--json", "--log", "warn", "--listen", "127.0.0.1:0"]
        with running(serve, **options) as process:
            ambit = Served(binary, data, json.loads(read_line(process))["url"], process.pid)
            ambit.cli("waive", "coder", "--reason", "timing", token=owner_token(ambit))
            for label, command in COMMANDS.items():
                print(f"{label}, {runs} runs of each in turn")
                measure(ambit, folder, command, runs)


def owner_token(ambit: Served) -> str:
    return ambit.cli("token", json.loads(ambit.cli("agents", "coder", "--json"))["owner"])


if __name__ == "__main__":
    main()
