"""Measures search, proofs and verification on a small ledger and on a large one."""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from served import Served, serve
from sizes import TARGET, read_options

POLICY = {"people": {"dana": {"roles": ["auditor"]}}}
SEARCH = "/v1/ledger/search?limit=20&"

# A path, and how many entries it must find in what `bench_fill` writes.
REQUESTS: dict[str, tuple[str, int | None]] = {
    "common agent": (SEARCH + "agent=agent3", 20),
    "rare agent": (SEARCH + "agent=rare", 20),
    "rare subject": (SEARCH + "subject=needle", 20),
    "absent subject": (SEARCH + "subject=nobody", 0),
    "absent person": (SEARCH + "person=omar", 0),
    "agent, tool and status": (SEARCH + "agent=agent2&tool=tool4&status=completed", 20),
    "common pair that never meets": (SEARCH + "agent=agent2&tool=tool3", 0),
    "common triple that never meets": (SEARCH + "agent=agent2&tool=tool4&status=denied", 0),
    "rare subject, common status": (SEARCH + "subject=needle&status=completed", 20),
    "status before a time": (SEARCH + "status=denied&to={middle}", 20),
    "activity": ("/v1/activity?step=1m&steps=60", None),
    "posture": ("/v1/posture", None),
    "graph": ("/v1/graph/{call}", None),
}


@dataclass
class Ledger:
    ambit: Served
    token: str
    connection: HTTPConnection

    def get(self, path: str) -> tuple[float, bytes]:
        start = time.perf_counter()
        self.connection.request("GET", path, headers={"Authorization": f"Bearer {self.token}"})
        response = self.connection.getresponse()
        body = response.read()
        if response.status != 200:
            raise RuntimeError(f"{path}: {body!r}")
        return time.perf_counter() - start, body

    def places(self) -> dict[str, str]:
        """A time and a call in the middle of the ledger."""
        size = json.loads(self.get("/v1/posture")[1])["entries"]
        middle = json.loads(self.get(f"{SEARCH}kind=call.asked&cursor={size // 2}")[1])["items"][0]
        return {"middle": middle["at"], "call": middle["callId"]}


def fill(stack: ExitStack, options: argparse.Namespace, entries: int) -> Ledger:
    # Not the system's temporary folder, which may not be a real disk.
    folder = Path(stack.enter_context(TemporaryDirectory(dir=TARGET / "bench")))
    with serve(options.binary, folder, POLICY) as ambit:
        token = ambit.cli("token", "dana")
    start = time.perf_counter()
    subprocess.run([options.fill, ambit.data, str(entries)], check=True)
    filled = time.perf_counter()
    ambit = stack.enter_context(serve(options.binary, folder, POLICY))
    ledger = Ledger(ambit, token, HTTPConnection(ambit.url.removeprefix("http://"), timeout=600))
    while json.loads(ledger.get("/v1/posture")[1])["entriesIndexed"] <= entries - 64:
        time.sleep(max(0.2, entries / 1e6))
        ledger.connection.close()
    indexed = time.perf_counter() - filled
    print(f"{entries:,} entries: written in {filled - start:.0f} s, indexed within {indexed:.0f} s")
    return ledger


def time_requests(ledgers: list[Ledger], rounds: int) -> None:
    for ledger in ledgers:
        ledger.connection.close()
    places = [ledger.places() for ledger in ledgers]
    print(f"\n{'Median ms':32} {'small':>8} {'large':>8} {'ratio':>6}")
    for name, (path, wanted) in REQUESTS.items():
        times: list[list[float]] = [[] for _ in ledgers]
        for _ in range(rounds):
            for ledger, place, taken in zip(ledgers, places, times, strict=True):
                seconds, body = ledger.get(path.format(**place))
                taken.append(seconds * 1000)
                page = json.loads(body)
                if wanted is not None and (
                    len(page["items"]) != wanted or (not wanted and page["next"])
                ):
                    sys.exit(f"FAILED: {name} found {len(page['items'])}, then {page['next']}")
        small, large = map(median, times)
        print(f"{name:32} {small:8.2f} {large:8.2f} {large / small:6.2f}", flush=True)


def time_command(ledger: Ledger, *arguments: str | Path) -> tuple[float, float]:
    """Its seconds, and its peak memory in MB as last seen."""
    who = {"AMBIT_TOKEN": ledger.token, "AMBIT_URL": ledger.ambit.url}
    start, peak = time.perf_counter(), 0.0
    command = [ledger.ambit.binary, *arguments]
    with subprocess.Popen(command, env=os.environ | who, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2]
            peak = int(status.split()[0]) / 1024 if status else peak
            time.sleep(0.002)
    if process.returncode != 0:
        sys.exit(f"FAILED: ambit {arguments[0]} {arguments[1]}")
    return time.perf_counter() - start, peak


def time_exports(ledger: Ledger, entries: int) -> None:
    key = ledger.ambit.cli("ledger", "key", token=ledger.token)
    package, export = (ledger.ambit.data.parent / name for name in ("audit.tar", "ledger.jsonl"))
    packaged, _ = time_command(ledger, "audit", "export", package, "--agent", "rare")
    time_command(ledger, "audit", "verify", package, "--key", key)
    time_command(ledger, "ledger", "export", export)
    seconds, memory = time_command(ledger, "ledger", "verify", export, "--key", key)
    print(
        f"{entries:>12,} {packaged * 1000:17.0f} {entries / seconds:18,.0f} {memory:10.0f}",
        flush=True,
    )


def main() -> None:
    options = read_options("bench/evidence", __doc__, rounds=200)
    sizes = [options.small, options.large]
    with ExitStack() as stack:
        ledgers = [fill(stack, options, size) for size in sizes]
        time_requests(ledgers, options.rounds)
        print("\n     Entries  audit export, ms  verify, entries/s verify, MB")
        for ledger, size in zip(ledgers, sizes, strict=True):
            time_exports(ledger, size)


if __name__ == "__main__":
    main()
