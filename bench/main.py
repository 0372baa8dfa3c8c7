"""Measures Ambit against nginx as a bare proxy to the same upstream, in alternating rounds."""

import argparse
import json
import os
import secrets
import shutil
import subprocess
import sys
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import audit
import govern
from load import Round, Target, nginx, run_round
from scenarios import LEGACY, MORE_TOOLS, SCENARIOS, Door, Scenario, policy, template
from served import Json, Served, read_line, running, serve

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")


@dataclass
class Measured:
    rounds: dict[str, list[Round]]
    audit: audit.Audit
    faults: list[str]

    def figure(self, name: str, digits: int = 0) -> str:
        """Ambit's median, and its ratio to nginx's."""
        ours, theirs = (self.median(side, name) for side in ("ambit", "nginx"))
        return f"{ours:,.{digits}f} ({ours / theirs:.2f}x)" if theirs else f"{ours:,.{digits}f}"

    def median(self, side: str, name: str) -> float:
        return median(getattr(one, name) for one in self.rounds[side])


def parse_options() -> argparse.Namespace:
    listed = "\n".join(f"  {name:8} {scenario.about}" for name, scenario in SCENARIOS.items())
    parser = argparse.ArgumentParser(
        prog="bench/run",
        usage="%(prog)s [SCENARIO]... [OPTION]... [-- ARGUMENTS OF ambit serve]",
        description=__doc__,
        epilog=f"scenarios (default: all):\n{listed}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO")
    parser.add_argument("--seconds", type=int, default=5, help="of each round (default: 5)")
    parser.add_argument("--rounds", type=int, default=3, help="for each side (default: 3)")
    parser.add_argument("--binary", type=Path, help="measure this, and build nothing")
    parser.add_argument("--upstream", type=Path, help="default: examples/bench_upstream beside it")
    parser.add_argument("--data", type=Path, help="keep and reuse this data folder")
    own = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    options = parser.parse_args(sys.argv[1:own])
    options.serve = sys.argv[own + 1 :]
    if unknown := set(options.scenarios) - set(SCENARIOS):
        parser.error(f"no such scenario: {', '.join(unknown)}")
    if min(options.seconds, options.rounds) < 1:
        parser.error("--seconds and --rounds are at least 1")
    if missing := [tool for tool in ("nginx", "wrk") if not shutil.which(tool)]:
        parser.error(f"install {' and '.join(missing)}")
    # A database outlives the run, and can be read only with the keys that it was written with.
    if not options.data and any(word.startswith("--database") for word in options.serve):
        options.data = TARGET / "bench/keys"
    return options


def send(address: str, path: str, token: str = "", body: Json = None) -> tuple[Json, HTTPMessage]:
    connection = HTTPConnection(address, timeout=60)
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
    response = connection.getresponse()
    answer = json.load(response)
    connection.close()
    if response.status >= 300:
        raise RuntimeError(f"{path}: {answer}")
    return answer, response.headers


def prepare(ambit: Served, address: str, scenario: Scenario) -> list[tuple[str, str, str]]:
    """Licenses the write, and gives each caller's tool, token and MCP session."""
    cases = [{"id": str(number), "passed": True} for number in range(100)]
    run = {"agent": "agent0", "agentVersion": "1", "actions": ["write"], "cases": cases}
    send(address, "/v1/evals", ambit.cli("token", "ci"), run)
    params = {"protocolVersion": LEGACY, "capabilities": {}}
    opening = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}
    callers = []
    for agent, tool in scenario.callers():
        token = ambit.cli("token", agent)
        callers.append((tool, token, send(address, "/mcp", token, opening)[1]["Mcp-Session-Id"]))
    return callers


def measure(name: str, options: argparse.Namespace, folder: Path) -> Measured:
    scenario = SCENARIOS[name]
    with running([options.upstream, str(len(MORE_TOOLS) * scenario.is_large)]) as process:
        upstream = f"127.0.0.1:{read_line(process)}"
        rules, variables = policy(scenario.is_large), {"BENCH_UPSTREAM": f"http://{upstream}"}
        with (
            nginx(folder, upstream) as yardstick,
            serve(options.binary, folder, rules, options.data, options.serve, variables) as ambit,
        ):
            print(f"\n{name}: {scenario.about}; Ambit's pid is {ambit.pid}", flush=True)
            address, dana = ambit.url.removeprefix("http://"), ambit.cli("token", "dana")
            callers, since = prepare(ambit, address, scenario), audit.size(ambit, dana)
            sides: dict[str, tuple[Target, Door]] = {
                "nginx": (yardstick, "model" if scenario.door == "model" else "modern"),
                "ambit": (Target(address, ambit.pid), scenario.door),
            }
            rounds: dict[str, list[Round]] = {side: [] for side in sides}
            for number in range(options.rounds + 1):
                for side, (target, door) in sides.items():
                    run, seconds = secrets.token_hex(4), options.seconds if number else 1
                    requests = [template(door, target.address, *one, run) for one in callers]
                    done = run_round(target, folder, requests, scenario.connections, seconds)
                    rounds[side].append(done)
                    show_round(f"round {number}" if number else "warm-up", side, done)
            if scenario.is_governed:

                def load(seconds: int) -> Round:
                    request = template("modern", address, *callers[0], secrets.token_hex(4))
                    done = run_round(sides["ambit"][0], folder, [request], 64, seconds)
                    rounds["ambit"].append(done)
                    return done

                govern.measure(ambit, dana, folder, load, options.seconds)
            audited = audit.audit(ambit, dana, folder, since)
        reached, _ = send(upstream, "/")

    print(f"  ledger: {audited.entries:,} entries verify; {dict(audited.endings)};", end=" ")
    print(f"the upstream counted {reached}")
    faults = audited.disagreements(reached, sum(one.successes for one in rounds["ambit"]))
    for side, all_rounds in rounds.items():
        if failures := sum(one.failures for one in all_rounds):
            faults.append(f"{failures} replies from {side} were not successes")
        if not all(one.successes for one in all_rounds[1:]):
            faults.append(f"{side} answered nothing in a round")
    return Measured({side: all_rounds[1:] for side, all_rounds in rounds.items()}, audited, faults)


def show_round(label: str, side: str, done: Round) -> None:
    print(
        f"  {label:8} {side} {done.rate:8,.0f}/s  cpu {done.cpu:6,.0f} us  p50 {done.p50:7,} us"
        f"  p99 {done.p99:7,} us  rss {done.rss_mb:4.0f} MB  failed {done.failures}",
        flush=True,
    )


def show_table(results: dict[str, Measured]) -> None:
    rows = [["", "calls/s", "nginx/s", "of read", "CPU us", "p50 us", "RSS MB", "verify/s"]]
    read = results["read"].median("ambit", "rate") if "read" in results else 0
    for name, result in results.items():
        rows.append(
            [
                name,
                result.figure("rate"),
                f"{result.median('nginx', 'rate'):,.0f}",
                f"{result.median('ambit', 'rate') / read:.2f}" if read else "",
                result.figure("cpu", 1),
                result.figure("p50"),
                f"{max(one.rss_mb for one in result.rounds['ambit']):.0f}",
                f"{result.audit.entries / result.audit.verify_seconds:,.0f}",
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print("\nMedians, with their ratio to nginx's. RSS is the highest; verify is in entries.")
    for row in rows:
        print("  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)))


def main() -> None:
    options = parse_options()
    if not options.binary:
        targets = ["--workspace", "--bin", "ambit", "--example", "bench_upstream"]
        subprocess.run(["cargo", "build", "--release", *targets], cwd=ROOT, check=True)
    options.binary = (options.binary or TARGET / "release/ambit").resolve()
    options.upstream = options.upstream or options.binary.parent / "examples/bench_upstream"
    options.data = options.data and options.data.resolve()
    # Not the system's temporary folder, which may not be a real disk.
    (TARGET / "bench").mkdir(parents=True, exist_ok=True)
    results = {}
    for name in options.scenarios or SCENARIOS:
        with TemporaryDirectory(dir=TARGET / "bench") as folder:
            results[name] = measure(name, options, Path(folder))
    show_table(results)
    faults = [f"{name}: {fault}" for name, result in results.items() for fault in result.faults]
    sys.exit("\n".join(["\nFAILED", *faults]) if faults else 0)


if __name__ == "__main__":
    main()
