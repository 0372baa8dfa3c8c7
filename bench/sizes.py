"""The options of the benchmarks that compare a small ledger with a large one."""

import argparse
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")


def read_options(program: str, about: str | None, rounds: int) -> argparse.Namespace:
    """Builds the release binary, unless one is named."""
    parser = argparse.ArgumentParser(prog=program, description=about)
    parser.add_argument("--small", type=int, default=10_000, help="entries (default: 10000)")
    parser.add_argument("--large", type=int, default=10_000_000, help="default: 10000000, on 9 GB")
    parser.add_argument("--rounds", type=int, default=rounds, help=f"default: {rounds}")
    parser.add_argument("--binary", type=Path, help="measure this, and build nothing")
    parser.add_argument("--fill", type=Path, help="default: examples/bench_fill beside it")
    options = parser.parse_args()
    if not options.binary:
        targets = ["--workspace", "--bin", "ambit", "--example", "bench_fill"]
        subprocess.run(["cargo", "build", "--release", *targets], cwd=ROOT, check=True)
    options.binary = (options.binary or TARGET / "release/ambit").resolve()
    options.fill = options.fill or options.binary.parent / "examples/bench_fill"
    (TARGET / "bench").mkdir(parents=True, exist_ok=True)
    return options
