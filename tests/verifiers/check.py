"""Makes a ledger, and has verifiers that share no code with Ambit check it."""

import json
import subprocess
import sys
import tarfile
import time
from base64 import b64decode
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

from pymerkle import InmemoryTree, verify_inclusion

from served import Json, Served, serve

POLICY = {"people": {"dana": {"roles": ["auditor"]}}, "agents": {"one": {}, "two": {}}}
# Around the sizes at which the tree and Ambit's index of it change shape.
SIZES = [16, 63, 64, 65, 128, 300, 512, 513, 700]


def read_checkpoint(note: str) -> tuple[int, bytes]:
    _, size, root = note.split("\n")[:3]
    return int(size), b64decode(root)


def grow(ambit: Served, dana: str) -> str:
    """Has calls denied until there is a checkpoint of each size. Gives the first."""
    connection = HTTPConnection(ambit.url.removeprefix("http://"), timeout=60)
    agents = [ambit.cli("token", name) for name in ("one", "two", "two")]

    def send(token: str, path: str, body: Json = None) -> Json:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
        return json.load(connection.getresponse())

    notes = []
    for size in SIZES:
        while (next_seq := send(dana, "/v1/ledger?limit=1")["items"][0]["seq"] + 1) < size:
            send(agents[next_seq % 3], "/v1/calls", {"tool": "x", "arguments": {"n": next_seq}})
        notes.append(send(dana, "/v1/ledger/checkpoint")["checkpoint"])
    while send(dana, "/v1/posture")["entriesIndexed"] < 512:
        time.sleep(0.1)
    return notes[0]


def check_roots(export: Path) -> InmemoryTree:
    tree, signed = InmemoryTree(algorithm="sha256"), []
    for line in export.read_bytes().splitlines():
        if line.startswith(b'{"seq":'):
            tree.append_entry(line)
        else:
            signed.append(read_checkpoint(json.loads(line)["checkpoint"]))
    assert {size for size, _ in signed} >= set(SIZES)
    for size, root in signed:
        assert tree.get_root(size) == root, f"the root of {size} entries"
    print(f"pymerkle: {len(signed)} roots")
    return tree


def check_proofs(package: Path, tree: InmemoryTree) -> tuple[int, int]:
    """pymerkle gives a proof's layout, Ambit its hashes. Gives how many of each kind there were."""
    with tarfile.open(package) as archive:
        files = {it.name: file.read() for it in archive if (file := archive.extractfile(it))}
    size, root = read_checkpoint(json.loads(files["manifest.json"])["checkpoint"])
    entries = [json.loads(line) for line in files["entries/0001.jsonl"].splitlines()]
    for it in entries:
        leaf, proof = (
            tree.hash_buff(it["entry"].encode()),
            tree.prove_inclusion(it["seq"] + 1, size),
        )
        proof.path = [leaf, *map(b64decode, it["proof"])]
        verify_inclusion(leaf, root, proof, index=it["seq"] + 1, size=size)
    checkpoints = [json.loads(line) for line in files["checkpoints.jsonl"].splitlines()]
    for it in checkpoints:
        earlier, earlier_root = read_checkpoint(it["checkpoint"])
        # pymerkle's consistency proofs are not those of RFC 9162, so Go checks ours.
        assert tree.get_root(earlier) == earlier_root
    assert len(entries) > 200 and len(checkpoints) > 5
    print(f"pymerkle: {len(entries)} inclusion proofs")
    return len(entries), len(checkpoints)


def check_with_go(sumdb: Path, package: Path, key: str, counts: tuple[int, int]) -> None:
    checked = subprocess.check_output([sumdb, package, key], text=True)
    assert tuple(map(int, checked.split())) == (*counts, 1), checked
    package.write_bytes(package.read_bytes().replace(b"denied", b"failed", 1))
    spoilt = subprocess.run([sumdb, package, key], capture_output=True, text=True, check=False)
    assert "invalid transparency proof" in spoilt.stderr, spoilt
    print(f"Go: the same, {counts[1]} consistency proofs, the checkpoints' signatures and the seal")


def main() -> None:
    binary, sumdb = map(Path, sys.argv[1:])
    with TemporaryDirectory() as name, serve(binary, folder := Path(name), POLICY) as ambit:
        dana = ambit.cli("token", "dana")
        kept, key = grow(ambit, dana), ambit.cli("ledger", "key", token=dana)
        scopes = {folder / "all.tar": [], folder / "one.tar": ["--agent", "one", "--since", kept]}
        for package, scope in scopes.items():
            ambit.cli("audit", "export", package, *scope, token=dana)
        ambit.cli("ledger", "export", folder / "ledger.jsonl", token=dana)
        tree = check_roots(folder / "ledger.jsonl")
        for package in scopes:
            check_with_go(sumdb, package, key, check_proofs(package, tree))


if __name__ == "__main__":
    main()
