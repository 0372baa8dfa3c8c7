"""The Python SDK, of whichever major version is installed, as `story.py` drives it."""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

import mcp
from mcp.client.streamable_http import streamable_http_client

URL = os.environ["AMBIT_URL"] + "/mcp"
HEADERS = {"Authorization": "Bearer " + os.environ["AMBIT_TOKEN"]}
IS_FIRST = version("mcp").startswith("1.")


@asynccontextmanager
async def connect_first() -> AsyncIterator[tuple[Any, str]]:
    import httpx

    async with (
        httpx.AsyncClient(headers=HEADERS, timeout=60) as http,
        streamable_http_client(URL, http_client=http) as (read, write, _),
        mcp.ClientSession(read, write) as session,
    ):
        yield session, (await session.initialize()).protocolVersion


@asynccontextmanager
async def connect_second() -> AsyncIterator[tuple[Any, str]]:
    import httpx2

    async with (
        httpx2.AsyncClient(headers=HEADERS, timeout=60) as http,
        mcp.Client(streamable_http_client(URL, http_client=http)) as client,
    ):
        yield client, client.protocol_version


def say(message: Any) -> None:
    print(json.dumps(message), flush=True)


async def main() -> None:
    protocol_error = mcp.McpError if IS_FIRST else mcp.MCPError
    async with connect_first() if IS_FIRST else connect_second() as (client, protocol):
        listed = await client.list_tools()
        say({"protocol": protocol, "tools": [tool.name for tool in listed.tools]})
        while line := await asyncio.to_thread(sys.stdin.readline):
            call = json.loads(line)
            try:
                result = await client.call_tool(call["name"], call["arguments"])
                say({"result": result.model_dump(mode="json", by_alias=True, exclude_none=True)})
            except protocol_error as refusal:
                say({"error": refusal.error.model_dump(mode="json")})


asyncio.run(main())
