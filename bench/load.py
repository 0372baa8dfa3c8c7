"""The yardstick, and one round of load on it or on Ambit."""

import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from served import running

NGINX = """
daemon off; master_process off; pid nginx.pid;
events { worker_connections 1024; }
http {
  access_log off;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
  uwsgi_temp_path temp; scgi_temp_path temp;
  keepalive_requests 1000000000;
  upstream shop { server UPSTREAM; keepalive 128; keepalive_requests 1000000000; }
  server {
    listen ADDRESS;
    location / {
      proxy_pass http://shop; proxy_http_version 1.1; proxy_set_header Connection "";
      # Large results stay in memory, as they do in Ambit.
      proxy_buffers 20 64k; proxy_max_temp_file_size 0;
    }
  }
}
"""


@dataclass
class Target:
    address: str
    pid: int


@dataclass
class Round:
    successes: int
    failures: int
    seconds: float
    p50: float
    p99: float
    cpu_seconds: float
    rss_mb: float

    @property
    def rate(self) -> float:
        return self.successes / self.seconds

    @property
    def cpu(self) -> float:
        """In microseconds a call, as p50 and p99 are."""
        return self.cpu_seconds * 1e6 / max(self.successes, 1)


@contextmanager
def nginx(folder: Path, upstream: str) -> Iterator[Target]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, config = f"127.0.0.1:{port}", folder / "nginx.conf"
    config.write_text(NGINX.replace("UPSTREAM", upstream).replace("ADDRESS", address))
    with running(["nginx", "-e", "stderr", "-p", folder, "-c", config]) as process:
        # It writes this file once it listens.
        while not (folder / "nginx.pid").exists():
            if process.poll() is not None:
                raise RuntimeError("nginx did not start")
            time.sleep(0.05)
        yield Target(address, process.pid)


def run_round(
    target: Target, folder: Path, requests: list[str], connections: int, seconds: int
) -> Round:
    file, script = folder / "requests", Path(__file__).with_name("load.lua")
    file.write_bytes("\0".join(requests).encode())
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s", "-s", script]
    before = cpu_seconds(target.pid)
    said = subprocess.check_output(["wrk", *options, f"http://{target.address}", "--", file])
    cpu = cpu_seconds(target.pid) - before
    return Round(**json.loads(said.splitlines()[-1]), cpu_seconds=cpu, rss_mb=rss_mb(target.pid))


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def rss_mb(pid: int) -> float:
    pages = Path(f"/proc/{pid}/statm").read_text().split()[1]
    return int(pages) * os.sysconf("SC_PAGE_SIZE") / 1e6
