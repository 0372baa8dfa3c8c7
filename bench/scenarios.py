"""What is measured: the policies, and the requests that are sent under them."""

import json
from dataclasses import dataclass
from typing import Literal

from served import Json

MODERN, LEGACY = "2026-07-28", "2025-11-25"
AGENTS, TOOLS, RULES = 1_000, 1_000, 10_000
NAMED_TOOLS = {"read": "read", "write": "reversible", "big": "read"}
MORE_TOOLS = [f"tool{number}" for number in range(TOOLS - len(NAMED_TOOLS))]

Door = Literal["modern", "legacy", "rest", "model"]


@dataclass(frozen=True)
class Scenario:
    about: str
    tool: str = "read"
    door: Door = "modern"
    connections: int = 64
    is_large: bool = False
    is_spread: bool = False
    is_governed: bool = False

    def callers(self) -> list[tuple[str, str]]:
        """The agents that take turns, each with the tool that it calls."""
        if not self.is_spread:
            return [("agent0", self.tool)]
        return [(f"agent{n}", MORE_TOOLS[n % len(MORE_TOOLS)]) for n in range(AGENTS)]


SCENARIOS = {
    "read": Scenario("reads at 64 connections"),
    "write": Scenario("licensed reversible writes at 64 connections", tool="write"),
    "latency": Scenario("reads at 1 connection", connections=1),
    "legacy": Scenario("reads in an old-era MCP session", door="legacy"),
    "rest": Scenario("reads over REST", door="rest"),
    "big": Scenario("reads with 1 MB results", tool="big"),
    "model": Scenario("1 KB chat completions, under a token and money budget", door="model"),
    "govern": Scenario("then stops under that load, and `diff` over it", is_governed=True),
    "large": Scenario(
        "the same reads, with 1,000 agents and tools and 10,000 rules", is_large=True
    ),
    "spread": Scenario(
        "that policy, with every agent and tool in use and 10 rules a call",
        is_large=True,
        is_spread=True,
    ),
}


def policy(is_large: bool) -> Json:
    """The upstream's address is a variable, so that a kept store's policy stays right."""
    more = MORE_TOOLS if is_large else []
    rules = [{"name": "cap", "tools": list(NAMED_TOOLS), "require": "args.amount <= 500"}]
    for number in range(RULES - 1 if is_large else 0):
        tools, require = [more[number % len(more)]], f"args.amount <= {500 + number}"
        rules.append({"name": f"cap{number}", "tools": tools, "require": require})
    budget = {"tool_calls": 10**12, "tokens": 10**15, "usd": 10**9}
    tiers = NAMED_TOOLS | dict.fromkeys(more, "read")
    return {
        "tenant": "large" if is_large else "small",
        "people": {"dana": {"roles": ["owner", "operator", "approver", "auditor"]}},
        "services": {"ci": {"roles": ["evaluator"]}},
        "upstreams": {"shop": {"url": "${BENCH_UPSTREAM}/counted", "prefix": ""}},
        "tools": {name: {"tier": tier} for name, tier in tiers.items()},
        "providers": {"lab": {"api": "openai", "url": "${BENCH_UPSTREAM}/counted", "key": "k"}},
        "models": {"chat": {"provider": "lab", "usd_per_million": {"input": 3, "output": 15}}},
        "rules": rules,
        "agents": {
            f"agent{number}": {"level": "act", "tools": ["*"], "models": ["chat"], "budget": budget}
            for number in range(AGENTS if is_large else 1)
        },
    }


def template(door: Door, host: str, tool: str, token: str, session: str, run: str) -> str:
    """A whole HTTP request for `load.lua`. `run` keeps a write from repeating an earlier one."""
    arguments = {"order": f"{run}-@N@", "amount": 25}
    headers = {"Host": host, "Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    params: Json = {"name": tool, "arguments": arguments}
    path, message = (
        "/mcp",
        {"jsonrpc": "2.0", "id": "@N@", "method": "tools/call", "params": params},
    )
    if door == "rest":
        path, message = "/v1/calls", {"tool": tool, "arguments": arguments}
        headers["X-Request-Id"] = "@N@"
    elif door == "model":
        said = [("system", "Answer briefly. " * 16), ("user", "Where is my order? " * 35 + "@N@")]
        messages = [{"role": role, "content": content} for role, content in said]
        path = "/models/v1/chat/completions"
        message = {"model": "chat", "max_completion_tokens": 200, "messages": messages}
        headers["X-Request-Id"] = "@N@"
    elif door == "legacy":
        headers |= {"MCP-Protocol-Version": LEGACY, "Mcp-Session-Id": session}
    else:
        headers |= {"MCP-Protocol-Version": MODERN, "Mcp-Method": "tools/call", "Mcp-Name": tool}
        params["_meta"] = {
            "io.modelcontextprotocol/protocolVersion": MODERN,
            "io.modelcontextprotocol/clientCapabilities": {},
        }
    body = json.dumps(message, separators=(",", ":")).replace('"@N@"', "@N@")
    headers["Accept"] = "application/json, text/event-stream"
    headers["Content-Length"] = str(len(body.replace("@N@", "0" * 10)))
    lines = [f"POST {path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    return "\r\n".join([*lines, "", body])
