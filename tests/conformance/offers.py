"""The tools, resources and prompts that the conformance suite asks for by name."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass

from served import Json

IMAGE = {"type": "image", "mimeType": "image/png", "data": "iVBORw0KGgo="}
AUDIO = {"type": "audio", "mimeType": "audio/wav", "data": "UklGRgQAAABXQVZF"}
TEXT = {"type": "string"}
ROOTS = {"method": "roots/list", "params": {}}


class RpcError(Exception):
    def __init__(self, code: int, message: str, data: Json = None, status: int = 200) -> None:
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})
        self.status = status


class NeedsInput(Exception):
    """The handler is run again once these requests are answered."""

    def __init__(self, requests: dict[str, Json]) -> None:
        self.requests = requests


@dataclass
class Call:
    arguments: dict[str, Json]
    capabilities: dict[str, Json]
    answers: dict[str, Json]
    log: Callable[[str], None]
    progress: Callable[[int], None]
    announce: Callable[[str], None]

    def ask(self, **requests: Json) -> str:
        missing = {k: v for k, v in requests.items() if not isinstance(self.answers.get(k), dict)}
        if missing:
            raise NeedsInput(missing)
        return "state-ok " + json.dumps([self.answers[key] for key in requests])


def text(words: str) -> Json:
    return {"type": "text", "text": words}


def embedded(uri: str) -> Json:
    return {"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": "Hi"}}


def form(message: str = "Fill this in", **properties: Json) -> Json:
    schema = {"type": "object", "properties": properties}
    params = {"message": message, "requestedSchema": schema}
    return {"method": "elicitation/create", "params": params}


def sample(prompt: str) -> Json:
    params = {"messages": [{"role": "user", "content": text(prompt)}], "maxTokens": 100}
    return {"method": "sampling/createMessage", "params": params}


def slowly(say: Callable[[Json], None], *steps: Json) -> str:
    for step in steps:
        say(step)
        time.sleep(0.05)
    return "Done"


def needs_sampling(call: Call) -> str:
    if "sampling" not in call.capabilities:
        raise RpcError(-32021, "Needs sampling", {"requiredCapabilities": {"sampling": {}}}, 400)
    return "Done"


def asks_what_is_declared(call: Call) -> str:
    kinds = {"sampling": sample("Hello"), "elicitation": form(name=TEXT), "roots": ROOTS}
    return call.ask(**{kind: kinds[kind] for kind in kinds if kind in call.capabilities})


CHOICES = ["a", "b"]
TITLED = [{"const": choice, "title": choice.upper()} for choice in CHOICES]
DEFAULTS = form(
    name=TEXT | {"default": "John Doe"},
    age={"type": "integer", "default": 30},
    score={"type": "number", "default": 95.5},
    status=TEXT | {"enum": ["active", "inactive", "pending"], "default": "active"},
    verified={"type": "boolean", "default": True},
)
ENUMS = form(
    untitledSingle=TEXT | {"enum": CHOICES},
    titledSingle=TEXT | {"oneOf": TITLED},
    legacyEnum=TEXT | {"enum": CHOICES, "enumNames": ["A", "B"]},
    untitledMulti={"type": "array", "items": TEXT | {"enum": CHOICES}},
    titledMulti={"type": "array", "items": {"anyOf": TITLED}},
)
NAME = form(name=TEXT)
CONFIRM = form(ok={"type": "boolean"})
FAILING_TOOL = "test_error_handling"

# Each gives text, or a list of content blocks.
TOOLS: dict[str, Callable[[Call], Json]] = {
    "test_simple_text": lambda _: "Hello",
    "test_image_content": lambda _: [IMAGE],
    "test_audio_content": lambda _: [AUDIO],
    "test_embedded_resource": lambda _: [embedded("test://embedded-resource")],
    "test_multiple_content_types": lambda _: [text("Three"), IMAGE, embedded("test://mixed")],
    FAILING_TOOL: lambda _: "It failed",
    "test_tool_with_logging": lambda c: slowly(c.log, "one", "two", "three"),
    "test_logging_tool": lambda c: slowly(c.log, "one"),
    "test_tool_with_progress": lambda c: slowly(c.progress, 0, 50, 100),
    "test_sampling": lambda c: c.ask(reply=sample(c.arguments["prompt"])),
    "test_elicitation": lambda c: c.ask(
        user=form(c.arguments["message"], username=TEXT, email=TEXT)
    ),
    "test_elicitation_sep1034_defaults": lambda c: c.ask(user=DEFAULTS),
    "test_elicitation_sep1330_enums": lambda c: c.ask(user=ENUMS),
    "test_streaming_elicitation": lambda c: c.ask(user_name=NAME),
    "test_missing_capability": needs_sampling,
    "test_trigger_tool_change": lambda c: slowly(c.announce, "tools"),
    "test_trigger_prompt_change": lambda c: slowly(c.announce, "prompts"),
    "test_input_required_result_elicitation": lambda c: c.ask(user_name=NAME),
    "test_input_required_result_sampling": lambda c: c.ask(capital_question=sample("Capital?")),
    "test_input_required_result_list_roots": lambda c: c.ask(client_roots=ROOTS),
    "test_input_required_result_request_state": lambda c: c.ask(confirm=CONFIRM),
    "test_input_required_result_tampered_state": lambda c: c.ask(confirm=CONFIRM),
    "test_input_required_result_multiple_inputs": lambda c: c.ask(
        user_name=NAME, greeting=sample("Greet"), client_roots=ROOTS
    ),
    "test_input_required_result_multi_round": lambda c: (
        c.ask(step1=NAME) + c.ask(step2=form(color=TEXT))
    ),
    "test_input_required_result_capabilities": asks_what_is_declared,
}

PROMPTS: dict[str, Callable[[Call], Json]] = {
    "test_simple_prompt": lambda _: text("Hello"),
    "test_prompt_with_arguments": lambda c: text(json.dumps(c.arguments)),
    "test_prompt_with_embedded_resource": lambda c: embedded(c.arguments["resourceUri"]),
    "test_prompt_with_image": lambda _: IMAGE,
    "test_input_required_result_prompt": lambda c: text(c.ask(user_context=form(context=TEXT))),
}

TEMPLATE = "test://template/{id}/data"
RESOURCES = {
    "test://static-text": {"mimeType": "text/plain", "text": "Hello"},
    "test://static-binary": {"mimeType": "image/png", "blob": IMAGE["data"]},
    "test://watched-resource": {"mimeType": "text/plain", "text": "Watched"},
}


def read(uri: str) -> Json:
    """`None` if there is no such resource."""
    if filled := re.fullmatch(TEMPLATE.format(id=r"(\w+)"), uri):
        return {"mimeType": "application/json", "text": json.dumps({"id": filled[1]})}
    return RESOURCES.get(uri)
