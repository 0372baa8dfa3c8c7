"""A provider that speaks all three formats, and a trace collector, on one loopback port."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from served import Json

KEY = "sk-mock-provider-key"
WORDS = ["Héllo", " there"]
TEXT = "".join(WORDS)
CACHED = {"cached_tokens": 40}


def chat(request: Json) -> tuple[Json, list[Json]]:
    usage = {"prompt_tokens": 100, "completion_tokens": 50, "prompt_tokens_details": CACHED}
    head = {"id": "c1", "created": 1, "model": request["model"]}
    choice = {"index": 0, "finish_reason": "stop"}
    message = {"role": "assistant", "content": TEXT}
    whole = head | {"object": "chat.completion", "choices": [choice | {"message": message}]}
    head["object"] = "chat.completion.chunk"
    chunks = [head | {"choices": [{"index": 0, "delta": {"content": word}}]} for word in WORDS]
    chunks.append(head | {"choices": [choice | {"delta": {}}]})
    if request.get("stream_options", {}).get("include_usage"):
        chunks = [chunk | {"usage": None} for chunk in chunks]
        chunks.append(head | {"choices": [], "usage": usage})
    return whole | {"usage": usage}, [*chunks, "[DONE]"]


def responses(request: Json) -> tuple[Json, list[Json]]:
    usage = {"input_tokens": 100, "output_tokens": 50, "input_tokens_details": CACHED}
    part = {"type": "output_text", "text": "", "annotations": []}
    item = {"type": "message", "id": "m1", "role": "assistant", "content": []}
    begun = {"id": "r1", "object": "response", "model": request["model"], "output": []}
    output = [item | {"content": [part | {"text": TEXT}]}]
    whole = begun | {"status": "completed", "output": output, "usage": usage}
    place = {"item_id": "m1", "output_index": 0, "content_index": 0}
    deltas = [{"type": "response.output_text.delta", "delta": it, "logprobs": []} for it in WORDS]
    events: list[Json] = [
        {"type": "response.created", "response": begun},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.content_part.added", "part": part} | place,
        *(delta | place for delta in deltas),
        {"type": "response.completed", "response": whole},
    ]
    return whole, [event | {"sequence_number": at} for at, event in enumerate(events)]


def messages(request: Json) -> tuple[Json, list[Json]]:
    usage = {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 1}
    begun = {"id": "m1", "type": "message", "role": "assistant", "model": request["model"]}
    ending = {"stop_reason": "end_turn"}
    content = [{"type": "text", "text": TEXT}]
    deltas = [{"type": "text_delta", "text": word} for word in WORDS]
    return begun | ending | {"content": content, "usage": usage | {"output_tokens": 50}}, [
        {"type": "message_start", "message": begun | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 50}},
        {"type": "message_stop"},
    ]


FORMATS = {"/v1/chat/completions": chat, "/v1/responses": responses, "/v1/messages": messages}


class Provider(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Json] = []
        self.exports: list[Json] = []
        # While it is clear, whole replies wait, and streams wait after their first event.
        self.flowing = threading.Event()
        self.flowing.set()

    def handle_error(self, *_: object) -> None:
        """Ambit hangs up on a stream that is stopped."""


class Handler(BaseHTTPRequestHandler):
    server: Provider

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/v1/traces":
            self.server.exports.append(request)
            return self.begin(200, "application/json")
        if self.headers["Authorization"] != f"Bearer {KEY}":
            return self.begin(401, "application/json")
        self.server.requests.append(request)
        whole, events = FORMATS[self.path.partition("?")[0]](request)
        if not request.get("stream"):
            self.server.flowing.wait()
            self.begin(200, "application/json")
            self.wfile.write(json.dumps(whole).encode())
            return None
        self.begin(200, "text/event-stream")
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            data = event if event == "[DONE]" else json.dumps(event)
            self.wfile.write(f"{name}data: {data}\n\n".encode())
            self.server.flowing.wait()
        return None

    def begin(self, status: int, kind: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def providing() -> Iterator[Provider]:
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        try:
            yield provider
        finally:
            provider.flowing.set()
            provider.shutdown()
