"""Receives a stream, a follow-up and notifications on loopback, with other people's libraries."""

import base64
import email
import email.policy
import logging
import secrets
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword, Session
from standardwebhooks import Webhook, WebhookVerificationError

from served import Json, serve

PASSWORD = secrets.token_urlsafe()
posts: list[tuple[bytes, dict[str, str]]] = []
mails: dict[str, bytes] = {}


class Hook(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        posts.append((self.rfile.read(int(self.headers["content-length"])), dict(self.headers)))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


class Mailbox:
    async def handle_DATA(self, _: SMTP, session: Session, envelope: Envelope) -> str:
        if not session.authenticated:
            return "530 Sign in first"
        mails[envelope.rcpt_tos[0].partition("@")[0]] = envelope.original_content
        return "250 OK"


def authenticate(*given: object) -> AuthResult:
    return AuthResult(
        success=given[-1] == LoginPassword(b"ambit", PASSWORD.encode()), handled=False
    )


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def certify(folder: Path, name: str, more: str = "") -> ssl.SSLContext:
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    words += f" -subj /CN={name} -keyout {name}.key -out {name}.crt {more}"
    subprocess.run(["openssl", *words.split()], cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / f"{name}.crt", folder / f"{name}.key")
    return context


def mailbox(name: str, tls: str, **options: object) -> Json:
    """Starts a mail server, which ends with this program, and gives its destination."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    Controller(Mailbox(), "127.0.0.1", port, authenticator=authenticate, **options).start()
    smtp = {"host": "127.0.0.1", "port": port, "tls": tls, "from": "ambit@example.com"}
    smtp |= {"user": "ambit", "password": "${PASSWORD}"}
    return {"send": "notifications", "email": f"{name}@example.com", "smtp": smtp}


def until(what: str, condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, f"it never happened that {what}"
        time.sleep(0.05)


def check_webhooks(keys: list[str]) -> set[str]:
    """Each key verifies every message, and no other key or body does."""
    kinds = set()
    for body, headers in list(posts):
        kinds |= {Webhook(key).verify(body, headers)["type"] for key in keys}
        for key, text in [(new_secret(), body), (keys[0], body + b" ")]:
            try:
                Webhook(key).verify(text, headers)
            except WebhookVerificationError:
                continue
            raise AssertionError("a forgery was accepted")
    return kinds


def main(binary: Path, folder: Path) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hook)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    leaf = "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
    certify(folder, "ca")
    trusted = certify(folder, "mail", f"-CA ca.crt -CAkey ca.key {leaf}")
    starttls = {"tls_context": trusted, "require_starttls": True}
    destinations = {
        "starttls": mailbox("starttls", "starttls", **starttls),
        "login": mailbox("login", "starttls", auth_exclude_mechanism=["PLAIN"], **starttls),
        "implicit": mailbox("implicit", "implicit", ssl_context=trusted, auth_require_tls=False),
        "stranger": mailbox("stranger", "starttls", tls_context=certify(folder, "other", leaf)),
    }
    url = f"http://127.0.0.1:{server.server_port}/"
    for send in ["ledger", "checkpoints", "follow_ups", "notifications"]:
        destinations[send] = {"send": send, "webhook": url, "secret": "${SECRETS}"}
    people = {"dana": {"roles": ["owner", "operator"]}, "otto": {"roles": ["owner"]}}
    policy = {"people": people, "destinations": destinations}
    keys = [new_secret(), new_secret()]
    variables = {"SECRETS": " ".join(keys), "PASSWORD": PASSWORD}
    variables["SSL_CERT_FILE"] = str(folder / "ca.crt")

    with serve(binary, folder, policy, variables=variables) as ambit:
        dana, file = ambit.cli("token", "dana"), folder / "ambit.yaml"
        file.write_text(file.read_text().replace('"operator"', '"operator", "auditor"'))
        ambit.cli("apply", "-c", file, "--yes", token=dana)
        kinds = {"ledger.entries", "ledger.checkpoint", "follow_up.opened", "notification"}
        until("each kind of webhook came", lambda: check_webhooks(keys) == kinds)
        until("three mails came", lambda: len(mails) >= 3)
        until("one was refused", lambda: "certificate" in ambit.cli("destinations", token=dana))
        print(ambit.cli("destinations", token=dana), ambit.cli("follow-ups", token=dana), sep="\n")

    assert set(mails) == {"starttls", "login", "implicit"}, mails
    for content in mails.values():
        mail = email.message_from_bytes(content, policy=email.policy.strict)
        assert mail["subject"] == "A change of policy waits for a second owner (default)", mail
        assert mail["date"].datetime and "/changes/change_" in mail.get_content(), mail
    print(f"Verified {len(posts)} webhooks and {len(mails)} mails.")


if __name__ == "__main__":
    # aiosmtpd reports the handshake that is meant to fail.
    logging.disable()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch))
