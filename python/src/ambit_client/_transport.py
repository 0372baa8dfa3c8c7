"""One POST on a connection of its own. No proxy or redirect is followed, so the token stays put."""

import ipaddress
import json
import ssl
from functools import cached_property
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from ._errors import Refused, Unreachable


class Transport:
    def __init__(self, url: str, timeout: float) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/"):
            raise ValueError("Ambit's URL must look like http://127.0.0.1:7420, with no path")
        if parts.scheme == "http" and not _is_loopback(parts.hostname):
            raise ValueError("the token would cross the network in the clear; use https://")
        self._url, self._timeout, self._has_tls = url, timeout, parts.scheme == "https"
        self._host, self._port = parts.hostname, parts.port or (443 if self._has_tls else 80)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    def post(self, path: str, token: str, body: str) -> Any:
        connection = (
            HTTPSConnection(self._host, self._port, timeout=self._timeout, context=self._tls)
            if self._has_tls
            else HTTPConnection(self._host, self._port, timeout=self._timeout)
        )
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        try:
            connection.request("POST", path, body.encode(), headers)
            response = connection.getresponse()
            answer = json.load(response)
        except (OSError, HTTPException, ValueError) as error:
            raise Unreachable(f"no answer from Ambit at {self._url}: {error}") from error
        finally:
            connection.close()
        if response.status == 200:
            return answer
        if isinstance(answer, dict) and "code" in answer:
            raise Refused(response.status, answer["code"], answer.get("detail", ""))
        raise Unreachable(f"{self._url} answered {response.status}, and not as Ambit does")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
