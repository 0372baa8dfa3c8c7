"""Runs the official MCP conformance suite against the fixture, directly and through Ambit."""

import json
import re
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from fixture import LEGACY, MODERN, Fixture

from served import Json, serve

PACKAGE = "node_modules/@modelcontextprotocol/conformance"
REQUEST_LINE = re.compile(rb"^(?:POST|GET|DELETE) /mcp HTTP/1.1\r\n")


@contextmanager
def listening(server: socketserver.TCPServer) -> Iterator[str]:
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}/mcp"
        server.shutdown()


def adding_token(ambit: str, token: str) -> socketserver.TCPServer:
    """The suite cannot send a token. This proxy adds one, and changes no other byte."""
    header = f"Authorization: Bearer {token}\r\n".encode()

    def copy(source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while chunk := source.recv(1 << 16):
                sink.sendall(REQUEST_LINE.sub(lambda line: line[0] + header, chunk))
            sink.shutdown(socket.SHUT_WR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection(("127.0.0.1", urlsplit(ambit).port)) as onward:
                threading.Thread(target=copy, args=(self.request, onward), daemon=True).start()
                copy(onward, self.request)

    proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay)
    proxy.daemon_threads = True
    return proxy


def policy(fixture: str) -> Json:
    grants = {"tools": ["test_*"], "prompts": ["test_*"], "resources": {"fixture": ["test://*"]}}
    return {
        "people": {"dana": {"roles": ["owner"]}},
        "upstreams": {"fixture": {"url": fixture, "prefix": "", "roots": True}},
        "tools": {"test_*": {"tier": "read"}},
        "agents": {"suite": {"owner": "dana", "purpose": "Conformance.", "version": "1"} | grants},
    }


def faults(installed: Path, url: str, version: str) -> dict[str, list[str]]:
    """What each scored scenario found. A warning counts, and so does a scenario without checks."""
    listed = (installed / PACKAGE / "requirements" / f"{version}.yaml").read_text()
    scored = re.findall(r"- (\S+)", listed.split("\nserver:")[1].split("\nclient:")[0])
    with tempfile.TemporaryDirectory() as folder:
        program = [installed / "node_modules/node/bin/node", installed / PACKAGE / "dist/index.js"]
        options = ["server", "--url", url, "--requirements", version, "-o", folder]
        subprocess.run([*program, *options], capture_output=True, timeout=300, check=False)
        found = {}
        for scenario in scored:
            reports = Path(folder).glob(f"server-{scenario}-[0-9]*/checks.json")
            checks = [check for report in reports for check in json.loads(report.read_text())]
            bad = [check for check in checks if check["status"] in ("FAILURE", "WARNING")]
            said = [f"{check['id']}: {check.get('errorMessage')}" for check in bad]
            found[scenario] = said if checks else ["it made no checks"]
        return found


def passes(binary: Path, installed: Path, client: str, upstream: str | None) -> bool:
    """Without `upstream`, the era that Ambit speaks to the fixture, there is no Ambit."""
    if upstream is None:
        with listening(Fixture([client])) as url:
            found = faults(installed, url, client)
    else:
        with (
            listening(Fixture([upstream])) as fixture,
            tempfile.TemporaryDirectory() as folder,
            serve(binary, Path(folder), policy(fixture)) as ambit,
            listening(adding_token(ambit.url, ambit.cli("token", "suite"))) as url,
        ):
            found = faults(installed, url, client)
    way = f"through Ambit to a {upstream} fixture" if upstream else "directly"
    lines = [f"{client} {way}: {sum(not said for said in found.values())} of {len(found)}"]
    lines += [f"  {scenario}: {fault}" for scenario, said in found.items() for fault in said]
    print("\n".join(lines))
    return not any(found.values())


def main() -> None:
    binary, installed = (Path(argument).resolve() for argument in sys.argv[1:])
    runs = [(LEGACY, None), (LEGACY, LEGACY), (LEGACY, MODERN), (MODERN, None), (MODERN, MODERN)]
    with ThreadPoolExecutor() as pool:
        passed = list(pool.map(lambda run: passes(binary, installed, *run), runs))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
