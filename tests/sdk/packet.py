"""PyJWT verifies a packet against the keys that Ambit publishes, and refuses an altered one."""

import hashlib
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import jwt

from served import serve

POLICY = {
    "people": {"dana": {"roles": ["owner", "dispatcher"]}},
    "task_types": {"greet": {}},
    "agents": {"greeter": {"task_types": ["greet"]}},
}


def main() -> None:
    with TemporaryDirectory() as folder, serve(Path(sys.argv[1]), Path(folder), POLICY) as ambit:
        about = ["--subject", "Zoë", "--objective", "Say héllo 😀"]
        task = json.loads(ambit.cli("task", "new", "greet", *about, "--json"))
        opened = json.loads(ambit.cli("session", "open", task["taskId"], "greeter", "--json"))
        signed, packet = opened["signedPacket"], opened["packet"]
        key = jwt.PyJWKClient(f"{ambit.url}/.well-known/jwks.json").get_signing_key_from_jwt(signed)

    claims = jwt.decode(signed, key, ["EdDSA"], issuer="ambit/default", subject="greeter")
    assert {name: claims[name] for name in packet} == packet, claims
    compact = json.dumps(
        packet | {"digest": None}, sort_keys=True, separators=(",", ":"), ensure_ascii=False
    )
    assert packet["digest"].endswith(hashlib.sha256(compact.encode()).hexdigest()), packet

    header, _, signature = signed.split(".")
    altered = jwt.utils.base64url_encode(json.dumps(claims | {"subject": "Eve"}).encode()).decode()
    try:
        jwt.decode(f"{header}.{altered}.{signature}", key, ["EdDSA"])
    except jwt.InvalidSignatureError:
        print("ok: PyJWT verifies a packet", flush=True)
    else:
        sys.exit("an altered packet was accepted")


if __name__ == "__main__":
    main()
