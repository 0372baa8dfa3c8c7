"""How quickly a stop is acknowledged under full load, and how fast `diff` replays that load."""

import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from statistics import median, quantiles

from load import Round
from served import Json, Served

STOPS, REPLAYED_CALLS = 200, 1_000_000


def time_stops(address: str, token: str, seconds: int) -> list[float]:
    """In microseconds. The stopped tool is not the one under load, so the load stays full."""
    connection = HTTPConnection(address, timeout=60)
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def post(path: str, body: Json) -> Json:
        connection.request("POST", path, json.dumps(body).encode(), headers)
        response = connection.getresponse()
        answer = json.load(response)
        if response.status >= 300 or answer.get("durable") is False:
            raise RuntimeError(f"{path}: {answer}")
        return answer

    times, end = [], time.monotonic() + seconds - 0.2
    time.sleep(0.2)
    while len(times) < STOPS and time.monotonic() < end:
        started = time.perf_counter()
        stop = post("/v1/stops", {"scopeType": "tool", "scopeRef": "big", "reason": "timing"})
        times.append((time.perf_counter() - started) * 1e6)
        post(f"/v1/stops/{stop['stopId']}/lift", {"reason": "timed"})
    return times


def measure(
    ambit: Served, token: str, folder: Path, load: Callable[[int], Round], seconds: int
) -> None:
    with ThreadPoolExecutor() as pool:
        loaded = pool.submit(load, seconds)
        times = time_stops(ambit.url.removeprefix("http://"), token, seconds)
        rounds = [loaded.result()]
    print(
        f"  {len(times)} stops: p50 {median(times):,.0f} us,"
        f" p90 {quantiles(times, n=10)[-1]:,.0f} us; the calls beside them:"
        f" p50 {rounds[0].p50:,} us, p99 {rounds[0].p99:,} us",
        flush=True,
    )

    while sum(one.successes for one in rounds) < REPLAYED_CALLS:
        rounds.append(load(seconds))
    file = folder / "ambit.yaml"
    changed = json.loads(file.read_text())
    changed["rules"].append({"name": "less", "tools": ["read"], "require": "args.amount <= 20"})
    (folder / "changed.yaml").write_text(json.dumps(changed))
    started = time.perf_counter()
    replay = json.loads(ambit.cli("diff", "--json", "-c", folder / "changed.yaml", token=token))
    rate = replay["replay"]["replayed"] / (time.perf_counter() - started)
    live = median(one.rate for one in rounds)
    print(
        f"  diff: {replay['replay']['replayed']:,} calls, {replay['replay']['flipped']:,} flipped,"
        f" {rate:,.0f}/s, {rate / live:.1f}x the live rate of {live:,.0f}/s;"
        f" rss {rounds[-1].rss_mb:.0f} MB before it",
        flush=True,
    )
