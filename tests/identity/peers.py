"""Ambit against oidc-provider-mock and scim2-cli, all on loopback."""

import logging
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import httpx
from oidc_provider_mock import run_server_in_thread

from served import Json, Served, serve

PEOPLE = {"dana": {"roles": ["owner", "auditor"]}, "omar": {"roles": ["approver"]}}


def expect(what: str, got: object, wanted: object) -> None:
    if got != wanted:
        sys.exit(f"FAILED {what}: got {got!r}, wanted {wanted!r}")
    print(f"ok  {what}")


class Browser:
    def __init__(self, ambit: Served) -> None:
        self.home = ambit.url.replace("127.0.0.1", "localhost")
        self.client = httpx.Client(trust_env=False)

    def sign_in(self, answer: dict[str, str]) -> str:
        """Gives where Ambit sends it in the end."""
        start = self.client.get(f"{self.home}/auth/oidc/start?tenant=default&next=/inbox")
        back = self.client.post(start.headers["location"], data=answer)
        return self.client.get(back.headers["location"]).headers["location"]

    def is_signed_in(self) -> bool:
        """Only a signed-in browser is given a challenge to enrol a passkey with."""
        url, headers = f"{self.home}/auth/passkeys/challenge", {"origin": self.home}
        return self.client.post(url, json={"purpose": "enrol"}, headers=headers).status_code == 200


def api(ambit: Served, name: str, base: str) -> httpx.Client:
    headers = {"authorization": f"Bearer {ambit.cli('token', name)}"}
    return httpx.Client(base_url=ambit.url + base, headers=headers, trust_env=False)


def roles(ambit: Served) -> dict[str, list[str]]:
    people = api(ambit, "dana", "/v1").get("people").json()["items"]
    return {person["account"]: person["roles"] for person in people if person["account"]}


@contextmanager
def served_with(binary: Path, provider: httpx.Client, **identity: Json) -> Iterator[Served]:
    """The provider checks the client's secret and redirect URI, so those are registered first."""
    issuer = str(provider.base_url).rstrip("/")
    public_port = free_port()
    callback = f"http://localhost:{public_port}/auth/oidc/callback/default"
    client = provider.post("oauth2/clients", json={"redirect_uris": [callback]}).json()
    oidc = {"issuer": issuer, "client_id": client["client_id"], "client_secret": "${SECRET}"}
    trusted = {"issuer": issuer, "audience": client["client_id"], "subjects": {"runner": "ci"}}
    policy = {
        "people": PEOPLE,
        "services": {"okta": {"roles": ["provisioner"]}, "ci": {"roles": ["evaluator"]}},
        "identity": {
            "oidc": oidc,
            "groups": {"risk": ["approver"], "audit": ["auditor"]},
            "issuers": {"mock": trusted},
            **identity,
        },
    }
    variables = {"SECRET": client["client_secret"]}
    with (
        tempfile.TemporaryDirectory() as folder,
        serve(binary, Path(folder), policy, variables=variables, port=public_port) as ambit,
    ):
        provider.auth = (client["client_id"], client["client_secret"])
        provider.params = {"client_id": client["client_id"], "redirect_uri": callback}
        yield ambit
        provider.auth, provider.params = None, {}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def user(provider: httpx.Client, subject: str, email: str, *groups: str) -> dict[str, str]:
    claims = {"email": email, "email_verified": True, "groups": groups}
    provider.put(f"users/{subject}", json=claims).raise_for_status()
    return {"sub": subject}


def groups_from_claims(ambit: Served, provider: httpx.Client) -> None:
    ana = Browser(ambit)
    went = ana.sign_in(user(provider, "u1", "ana@acme.example", "risk", "sales"))
    expect("a member of a mapped group signs in", (went, ana.is_signed_in()), ("/inbox", True))
    expect("and holds its role", roles(ambit)["ana@acme.example"], ["approver"])

    went = Browser(ambit).sign_in(user(provider, "u2", "sam@acme.example", "sales"))
    expect("someone in no mapped group does not", went, "/sign-in?error=no_access")
    went = Browser(ambit).sign_in(user(provider, "u3", "ana@acme.example", "audit"))
    expect("nor another subject with her address", went, "/sign-in?error=no_access")
    went = Browser(ambit).sign_in({"action": "deny"})
    expect("nor someone whom the provider turns away", went, "/sign-in?error=oidc")

    Browser(ambit).sign_in(user(provider, "u1", "ana@acme.example", "audit"))
    expect("losing a group signs her other browser out", ana.is_signed_in(), False)


def jwt_of_a_service(ambit: Served, provider: httpx.Client) -> None:
    def who(subject: str) -> str | None:
        query = {"response_type": "code", "scope": "openid", "nonce": "n"}
        back = provider.post(
            "oauth2/authorize", params=provider.params.merge(query), data={"sub": subject}
        )
        grant = {
            "grant_type": "authorization_code",
            "code": parse_qs(urlsplit(back.headers["location"]).query)["code"][0],
            "redirect_uri": provider.params["redirect_uri"],
        }
        url = provider.base_url.join("oauth2/token")
        jwt = httpx.post(url, data=grant, auth=provider.auth, trust_env=False).json()["id_token"]
        headers = {"authorization": f"Bearer {jwt}"}
        return httpx.get(f"{ambit.url}/v1/me", headers=headers, trust_env=False).json().get("actor")

    expect("a listed subject's RS256 JWT is its service", who("runner"), "service:ci")
    expect("a person's ID token is no bearer token", who("u1"), None)


def groups_from_scim(ambit: Served, provider: httpx.Client) -> None:
    scim, ana = api(ambit, "okta", "/scim/v2"), Browser(ambit)
    answer = user(provider, "u1", "ana@acme.example", "audit")
    expect("only the provisioned sign in", ana.sign_in(answer), "/sign-in?error=no_access")
    made = scim.post("Users", json={"userName": "ana@acme.example", "active": True}).json()
    scim.post("Groups", json={"displayName": "risk", "members": [{"value": made["id"]}]})
    expect("once provisioned she does", (ana.sign_in(answer), ana.is_signed_in()), ("/inbox", True))
    expect("with SCIM's groups, not the token's", roles(ambit), {"ana@acme.example": ["approver"]})

    off = {"Operations": [{"op": "replace", "value": {"active": False}}]}
    scim.patch(f"Users/{made['id']}", json=off).raise_for_status()
    expect("deactivating her signs her out", ana.is_signed_in(), False)
    expect("and keeps her out", ana.sign_in(answer), "/sign-in?error=no_access")


def scim_conformance(ambit: Served) -> None:
    header = f"Authorization: Bearer {ambit.cli('token', 'okta')}"
    tool = Path(sys.executable).with_name("scim2")
    command = [tool, "--url", f"{ambit.url}/scim/v2", "--header", header, "test"]
    ran = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    passed = sum(line.startswith("SUCCESS") for line in ran.stdout.splitlines())
    if ran.returncode != 0 or passed == 0:
        sys.exit(f"FAILED scim2 test:\n{ran.stdout}{ran.stderr}")
    print(f"ok  scim2 test passes all of its {passed} checks")


def main(binary: Path) -> None:
    logging.disable(logging.WARNING)
    with run_server_in_thread(require_client_registration=True, require_nonce=True) as server:
        provider = httpx.Client(base_url=f"http://localhost:{server.server_port}", trust_env=False)
        with served_with(binary, provider) as ambit:
            groups_from_claims(ambit, provider)
            jwt_of_a_service(ambit, provider)
        with served_with(binary, provider, scim=True) as ambit:
            groups_from_scim(ambit, provider)
            scim_conformance(ambit)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
