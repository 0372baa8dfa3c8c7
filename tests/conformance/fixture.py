"""An MCP server over Streamable HTTP, in one era or both."""

import hmac
import json
import queue
import secrets
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import offers
from offers import Call, NeedsInput, RpcError

from served import Json

LEGACY, MODERN = "2025-11-25", "2026-07-28"
META = "io.modelcontextprotocol/"
INFO = {"name": "fixture", "version": "1"}
LISTS = {name: {"listChanged": True} for name in ("tools", "prompts", "resources")}
CAPABILITIES = LISTS | {"logging": {}, "completions": {}}
CAPABILITIES["resources"] = {"listChanged": True, "subscribe": True}
UNCACHED = {"ttlMs": 0, "cacheScope": "private"}
LEGACY_ONLY = {"ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"}
PATIENCE_SECONDS = 10


class Fixture(ThreadingHTTPServer):
    def __init__(self, versions: list[str]) -> None:
        super().__init__(("127.0.0.1", 0), Exchange)
        self.versions = versions
        self.key = secrets.token_bytes()
        self.sessions: dict[str, Json] = {}
        self.questions: dict[str, queue.Queue[Json]] = {}
        self.listeners: list[queue.Queue[str]] = []
        self.revision = 0

    def announce(self, changed: str) -> None:
        self.revision += changed == "tools"
        for listener in self.listeners:
            listener.put(changed)

    def sign(self, payload: str) -> str:
        return f"{payload}.{hmac.digest(self.key, payload.encode(), 'sha256').hex()}"


class Exchange(BaseHTTPRequestHandler):
    server: Fixture
    is_streaming = False
    session: str | None = None

    def log_message(self, format: str, *args: Json) -> None:
        """The suite's own report says what went wrong."""

    def do_GET(self) -> None:
        self.begin(405)

    do_DELETE = do_GET

    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        hosts = ("//" + self.headers["host"], self.headers.get("origin", "//localhost"))
        if any(urlsplit(host).hostname not in ("localhost", "127.0.0.1") for host in hosts):
            return self.begin(403)
        if "method" not in message:
            self.server.questions[message["id"]].put(message.get("result", {}))
        if "method" not in message or "id" not in message:
            return self.begin(202)
        self.id, params = message["id"], message.get("params", {})
        self.meta = params.get("_meta", {})
        self.is_modern = MODERN in self.server.versions and (
            META + "protocolVersion" in self.meta or self.headers["mcp-protocol-version"] == MODERN
        )
        try:
            answer = self.modern if self.is_modern else self.legacy
            self.reply(200, {"result": answer(message["method"], params)})
        except RpcError as refusal:
            self.reply(refusal.status, {"error": refusal.error})
        except ConnectionError:
            return None

    def begin(self, status: int, content_type: str = "application/json") -> None:
        self.send_response(status)
        self.send_header("content-type", content_type)
        if self.session:
            self.send_header("mcp-session-id", self.session)
        self.end_headers()

    def event(self, message: Json) -> None:
        if not self.is_streaming:
            self.is_streaming = True
            self.begin(200, "text/event-stream")
        self.wfile.write(f"data: {json.dumps({'jsonrpc': '2.0'} | message)}\n\n".encode())

    def notify(self, name: str, **params: Json) -> None:
        self.event({"method": f"notifications/{name}", "params": params})

    def reply(self, status: int, outcome: Json) -> None:
        if self.is_streaming:
            return self.event({"id": self.id} | outcome)
        self.begin(status)
        self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": self.id} | outcome).encode())

    def legacy(self, method: str, params: Json) -> Json:
        if method == "initialize":
            self.session = secrets.token_hex()
            self.server.sessions[self.session] = params["capabilities"]
            return {"protocolVersion": LEGACY, "capabilities": CAPABILITIES, "serverInfo": INFO}
        if method in LEGACY_ONLY:
            return {}
        call = self.call(params, self.server.sessions.get(self.headers["mcp-session-id"], {}))
        while True:
            try:
                return self.either(method, params, call)
            except NeedsInput as needs:
                for key, request in needs.requests.items():
                    question = secrets.token_hex()
                    answers = self.server.questions[question] = queue.Queue()
                    self.event({"id": question} | request)
                    call.answers[key] = answers.get(timeout=PATIENCE_SECONDS)

    def modern(self, method: str, params: Json) -> Json:
        version = self.meta.get(META + "protocolVersion")
        if not version or META + "clientCapabilities" not in self.meta:
            raise RpcError(-32602, "`_meta` is incomplete", status=400)
        if version != self.headers["mcp-protocol-version"]:
            raise RpcError(-32020, "The header disagrees", status=400)
        if version != MODERN:
            data = {"supported": [MODERN], "requested": version}
            raise RpcError(-32022, "Unsupported version", data, 400)
        if method == "subscriptions/listen":
            self.listen(params["notifications"])
        call = self.call(params, self.meta[META + "clientCapabilities"])
        if state := params.get("requestState"):
            payload = state.rpartition(".")[0]
            if self.server.sign(payload) != state:
                raise RpcError(-32602, "The state was altered")
            call.answers |= json.loads(payload)
        call.answers |= params.get("inputResponses") or {}
        try:
            return {"resultType": "complete"} | self.either(method, params, call)
        except NeedsInput as needs:
            state = self.server.sign(json.dumps(call.answers))
            asked = {"inputRequests": needs.requests, "requestState": state}
            return {"resultType": "input_required"} | asked

    def listen(self, wanted: Json) -> None:
        changes: queue.Queue[str] = queue.Queue()
        self.server.listeners.append(changes)
        tag = {META + "subscriptionId": self.id}
        self.notify("subscriptions/acknowledged", notifications=wanted, _meta=tag)
        while changed := changes.get():
            if wanted.get(f"{changed}ListChanged"):
                self.notify(f"{changed}/list_changed", _meta=tag)

    def call(self, params: Json, capabilities: Json) -> Call:
        def log(words: str) -> None:
            if not self.is_modern or META + "logLevel" in self.meta:
                self.notify("message", level="info", data=words)

        def progress(done: int) -> None:
            if (token := self.meta.get("progressToken")) is not None:
                self.notify("progress", progressToken=token, progress=done, total=100)

        arguments = params.get("arguments", {})
        return Call(arguments, capabilities, {}, log, progress, self.server.announce)

    def either(self, method: str, params: Json, call: Call) -> Json:
        uncached = UNCACHED if self.is_modern else {}

        def listed(member: str, names: Json, more: Callable[[str], Json]) -> Json:
            items = [{"name": name, "description": name} | more(name) for name in names]
            return {member: items} | uncached

        match method:
            case "server/discover" if self.is_modern:
                about = {"capabilities": CAPABILITIES, "_meta": {META + "serverInfo": INFO}}
                return {"supportedVersions": [MODERN]} | about | uncached
            case "tools/list":
                names = [*offers.TOOLS, f"revision_{self.server.revision}"]
                return listed("tools", names, lambda _: {"inputSchema": {"type": "object"}})
            case "prompts/list":
                return listed("prompts", offers.PROMPTS, lambda _: {})
            case "resources/list":
                return listed("resources", offers.RESOURCES, lambda uri: {"uri": uri})
            case "resources/templates/list":
                return listed("resourceTemplates", [offers.TEMPLATE], lambda t: {"uriTemplate": t})
            case "tools/call" if params["name"] in offers.TOOLS:
                made = offers.TOOLS[params["name"]](call)
                content = [offers.text(made)] if isinstance(made, str) else made
                return {"content": content, "isError": params["name"] == offers.FAILING_TOOL}
            case "prompts/get" if params["name"] in offers.PROMPTS:
                content = offers.PROMPTS[params["name"]](call)
                return {"messages": [{"role": "user", "content": content}]}
            case "resources/read" if found := offers.read(params["uri"]):
                return {"contents": [{"uri": params["uri"]} | found]} | uncached
            case "completion/complete":
                return {"completion": {"values": [params["argument"]["value"] + "s"]}}
            case "tools/call" | "prompts/get" | "resources/read":
                raise RpcError(-32602, "Not found", {"uri": params.get("uri")})
        raise RpcError(-32601, "No such method", status=404 if self.is_modern else 200)
