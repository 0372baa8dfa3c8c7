"""A real `ambit serve`, for the SDK suite and the benchmark."""

import json
import os
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = Any


@contextmanager
def running(command: Sequence[str | Path], **options: Any) -> Iterator[subprocess.Popen[str]]:
    """Runs a program, with its output in a pipe, until the block ends."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(timeout=60)
            except subprocess.TimeoutExpired:
                process.kill()


def read_line(process: subprocess.Popen[str]) -> str:
    line = process.stdout.readline() if process.stdout else ""
    if not line:
        raise RuntimeError(f"{process.args!r} ended early")
    return line.strip()


@dataclass
class Served:
    binary: Path
    data: Path
    url: str
    pid: int

    def cli(self, *arguments: str | Path, token: str | None = None) -> str:
        """Without a token it acts on the authority of the data folder."""
        who = {"AMBIT_TOKEN": token, "AMBIT_URL": self.url} if token else {}
        command = [self.binary, *arguments]
        ran = subprocess.run(
            command, env=environment(self.data) | who, capture_output=True, text=True, check=False
        )
        if ran.returncode != 0:
            raise RuntimeError(f"ambit {arguments[0]} failed: {ran.stdout}{ran.stderr}")
        return ran.stdout.strip()


def environment(data: Path) -> dict[str, str]:
    """No setting of the user's own Ambit may reach this one."""
    own = {name: value for name, value in os.environ.items() if not name.startswith("AMBIT_")}
    return own | {"AMBIT_DATA": str(data)}


@contextmanager
def serve(
    binary: Path,
    folder: Path,
    policy: Json,
    data: Path | None = None,
    arguments: Sequence[str] = (),
    variables: Mapping[str, str] = {},
    port: int = 0,
) -> Iterator[Served]:
    """Writes the policy into the folder, and serves it on loopback. Port 0 is a free one."""
    data = data or folder / "data"
    env = environment(data) | dict(variables)
    (folder / "ambit.yaml").write_text(json.dumps(policy, indent=1))
    if data.exists():
        # Only a tenant's first `serve` writes the lock.
        subprocess.run([binary, "lock"], cwd=folder, env=env, stdout=subprocess.DEVNULL, check=True)
    address = f"127.0.0.1:{port}"
    command = [binary, "serve", "--json", "--log", "warn", "--listen", address, *arguments]
    with running(command, cwd=folder, env=env) as process:
        yield Served(binary, data, json.loads(read_line(process))["url"], process.pid)
