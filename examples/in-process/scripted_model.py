"""A stand-in for a model: it makes three set calls, then repeats what it was told of each."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any


def next_message(messages: list[dict[str, Any]]) -> dict[str, Any]:
    order = {"order_id": next(m["content"] for m in messages if m["role"] == "user").split()[-1]}
    script = [
        ("get_order", order),
        ("refund", order | {"amount": 400}),
        ("refund", order | {"amount": 40}),
    ]
    told = [message["content"] for message in messages if message["role"] == "tool"]
    if len(told) == len(script):
        return {"role": "assistant", "content": "\n\n".join(told)}
    name, arguments = script[len(told)]
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"id": f"call{len(told)}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


class ChatCompletions(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = next_message(request["messages"])
        reason = "tool_calls" if "tool_calls" in message else "stop"
        choice = {"index": 0, "message": message, "finish_reason": reason}
        reply = {"id": "1", "object": "chat.completion", "created": 0, "model": "scripted"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply | {"choices": [choice]}).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def scripted_model() -> Iterator[str]:
    """Serves it on loopback, and gives its base URL."""
    with HTTPServer(("127.0.0.1", 0), ChatCompletions) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
