"""Runs each framework's example twice, with an approval between. Usage: examples.py BINARY"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from served import Served, environment, serve

EXAMPLES = Path(__file__).resolve().parents[2] / "examples/in-process"


def check(ambit: Served, example: str, order: str) -> None:
    agent, dana = ambit.cli("token", "support"), ambit.cli("token", "dana")
    env = environment(ambit.data) | {"AMBIT_URL": ambit.url, "AMBIT_TOKEN": agent}
    command = [sys.executable, EXAMPLES / example, order]

    said = subprocess.check_output(command, env=env, text=True)
    for words in ("delivered", "Refunds are at most 100.", "held for a person"):
        assert words in said, said
    assert "Refunded" not in said, said
    [held] = json.loads(ambit.cli("holds", "--json", token=dana))["items"]
    ambit.cli("approve", held["callId"], "--yes", token=dana)

    said = subprocess.check_output(command, env=env, text=True)
    assert f"Refunded 40 on {order}." in said, said
    call = json.loads(ambit.cli("why", held["callId"], "--json", token=dana))["call"]
    assert (call["status"], call["runByCaller"]) == ("completed", True), call
    print(f"ok {example}")


with tempfile.TemporaryDirectory() as folder:
    policy = yaml.safe_load((EXAMPLES / "ambit.yaml").read_text())
    with serve(Path(sys.argv[1]), Path(folder), policy) as served:
        check(served, "openai_agents.py", "A-1")
        check(served, "langgraph_agent.py", "A-2")
