"""After the load: the ledger must verify, and agree with the upstream and the load generator."""

import json
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from served import Served


@dataclass
class Audit:
    entries: int
    verify_seconds: float
    asked: int
    endings: Counter[str]

    def disagreements(self, reached_upstream: int, successes: int) -> list[str]:
        completed, cancelled = self.endings["completed"], self.endings["cancelled"]
        checks = {
            "a call has no ending": self.asked == self.endings.total(),
            "a call was neither completed nor cancelled": completed + cancelled == self.asked,
            "a success is not in the ledger": successes <= completed,
            # The end of a round hangs up, which cancels reads that may or may not have been sent.
            "the upstream's count differs": completed <= reached_upstream <= completed + cancelled,
        }
        return [fault for fault, holds in checks.items() if not holds]


def size(ambit: Served, token: str) -> int:
    return int(ambit.cli("ledger", "checkpoint", token=token).splitlines()[1])


def audit(ambit: Served, token: str, folder: Path, since: int) -> Audit:
    """Verifies the whole ledger, and counts the calls from entry `since` on."""
    for _ in range(100):
        running = ambit.cli("calls", "--status", "running", "--json", token=token)
        if "call_" not in running:
            break
        time.sleep(0.1)
    export, key = folder / "ledger.jsonl", ambit.cli("ledger", "key", token=token)
    ambit.cli("ledger", "export", export, token=token)
    start = time.perf_counter()
    verified = json.loads(ambit.cli("ledger", "verify", export, "--key", key, "--json"))
    result = Audit(verified["entries"], time.perf_counter() - start, 0, Counter())
    with export.open() as lines:
        for entry in map(json.loads, lines):
            if entry.get("seq", -1) < since:
                continue
            if entry["kind"] == "call.asked":
                result.asked += 1
            if entry["kind"] in ("call.asked", "call.ended") and entry["status"] != "running":
                result.endings[entry["status"]] += 1
    return result
