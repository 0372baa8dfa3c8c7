"""The official SDKs use the proxy with nothing changed but their base URL and key."""

import base64
import json
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from decimal import Decimal
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import Request, urlopen

import anthropic
import openai
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

from provider import KEY, TEXT, Provider, providing
from served import Json, Served, serve

HELLO: Json = [{"role": "user", "content": "Hello"}]
# 60 tokens of input, 40 from the cache and 50 of output.
COST = Decimal("0.000942")


def policy(url: str) -> Json:
    prices = {"input": 3, "cached_input": 0.3, "output": 15}
    agent = {"models": ["big", "wise"], "budget": {"usd": 1}}
    return {
        "people": {"dana": {"roles": ["owner", "operator", "auditor"]}},
        "services": {"prometheus": {}},
        "providers": {
            "open": {"api": "openai", "url": f"{url}/v1", "key": "${KEY}"},
            "anth": {"api": "anthropic", "url": url, "key": "${KEY}"},
        },
        "models": {
            "big": {"provider": "open", "usd_per_million": prices},
            "wise": {"provider": "anth", "usd_per_million": prices},
        },
        "agents": dict.fromkeys(["talker", "racer", "stopped"], agent),
    }


def clients(ambit: Served, agent: str) -> tuple[openai.OpenAI, anthropic.Anthropic]:
    key, url = ambit.cli("token", agent), f"{ambit.url}/models"
    return (
        openai.OpenAI(base_url=f"{url}/v1", api_key=key),
        anthropic.Anthropic(base_url=url, api_key=key),
    )


def spent(ambit: Served, agent: str) -> Decimal:
    # Listing calls waits for endings that are still on their way to the ledger.
    ambit.cli("calls")
    rows = json.loads(ambit.cli("spend", "--json"))["items"]
    return next(Decimal(row["session"]["usd"]) for row in rows if row["agent"] == agent)


@contextmanager
def raises(kind: type[Exception], saying: str) -> Iterator[None]:
    try:
        yield
    except kind as error:
        assert saying in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__}")


def every_format_works_plain_and_streamed(ambit: Served, _: Provider) -> None:
    gpt, claude = clients(ambit, "talker")
    chat, said = gpt.chat.completions.create, {}
    said["chat"] = chat(model="big", messages=HELLO).choices[0].message.content
    # This is how most code reads a stream, and a chunk with only usage would break it.
    chunks = chat(model="big", messages=HELLO, stream=True)
    said["chat stream"] = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
    *_, last = chat(
        model="big", messages=HELLO, stream=True, stream_options={"include_usage": True}
    )
    assert last.usage and last.usage.completion_tokens == 50, last
    said["responses"] = gpt.responses.create(model="big", input="Hello").output_text
    with gpt.responses.stream(model="big", input="Hello") as events:
        said["responses stream"] = events.get_final_response().output_text
    asked = {"model": "wise", "max_tokens": 100, "messages": HELLO}
    said["messages"] = claude.messages.create(**asked).content[0].text
    said["beta messages"] = claude.beta.messages.create(**asked).content[0].text
    with claude.messages.stream(**asked) as stream:
        said["messages stream"] = "".join(stream.text_stream)
    assert set(said.values()) == {TEXT}, said
    assert spent(ambit, "talker") == 8 * COST

    for client in (gpt, claude):
        assert [model.id for model in client.models.list()] == ["big", "wise"]
    with raises(openai.PermissionDeniedError, "not granted"):
        chat(model="other", messages=HELLO)
    with raises(anthropic.AuthenticationError, "token"):
        claude.with_options(api_key="wrong").messages.create(**asked)


def twenty_racing_requests_cannot_overshoot(ambit: Served, provider: Provider) -> None:
    gpt, claude = clients(ambit, "racer")
    thirty_cents = {"max_tokens": 20_000, "messages": HELLO}
    asks: list[Callable[[], object]] = [
        lambda: gpt.chat.completions.create(model="big", **thirty_cents),
        lambda: claude.messages.create(model="wise", **thirty_cents),
    ]
    provider.requests.clear()
    provider.flowing.clear()
    with ThreadPoolExecutor(20) as pool:
        try:
            racing = as_completed([pool.submit(ask) for ask in asks * 10], timeout=60)
            refused = [done.exception() for done in islice(racing, 17)]
        finally:
            provider.flowing.set()
        assert [getattr(error, "status_code", error) for error in refused] == [402] * 17, refused
        assert [done.exception() for done in racing] == [None] * 3
    assert len(provider.requests) == 3 and spent(ambit, "racer") == 3 * COST
    # The SDKs retried none of them.
    assert len(json.loads(ambit.cli("calls", "--agent", "racer", "--json"))["items"]) == 20


def a_stop_cuts_each_stream_with_an_error(ambit: Served, provider: Provider) -> None:
    gpt, claude = clients(ambit, "stopped")
    provider.flowing.clear()
    streams = [
        gpt.chat.completions.create(model="big", messages=HELLO, stream=True),
        gpt.responses.create(model="big", input="Hello", stream=True),
        claude.messages.create(model="wise", max_tokens=9, messages=HELLO, stream=True),
    ]
    for stream in streams:
        next(stream)
    ambit.cli("stop", "agent:stopped", "--reason", "Enough.")
    errors = [openai.APIError, openai.APIError, anthropic.APIError]
    for stream, error in zip(streams, errors, strict=True):
        with raises(error, "paused"):
            next(stream)
    provider.flowing.set()


def prometheus_reads_the_metrics(ambit: Served, _: Provider) -> None:
    headers = {"Authorization": f"Bearer {ambit.cli('token', 'prometheus')}"}
    with urlopen(Request(f"{ambit.url}/metrics", headers=headers)) as response:
        families = list(text_string_to_metric_families(response.read().decode()))
    samples = [sample for family in families for sample in family.samples]
    output = [it for it in samples if it.labels.get("kind") == "output"]
    assert sum(sample.value for sample in output) == 11 * 50, output


def the_spans_are_otlp(provider: Provider) -> None:
    names = []
    for export in provider.exports:
        # OTLP writes ids in hex, and protobuf's own JSON in base64.
        for span in export["resourceSpans"][0]["scopeSpans"][0]["spans"]:
            for key in ("traceId", "spanId", "parentSpanId"):
                span[key] = base64.b64encode(bytes.fromhex(span[key])).decode()
        read = ParseDict(export, ExportTraceServiceRequest())
        for span in read.resource_spans[0].scope_spans[0].spans:
            assert (len(span.trace_id), len(span.span_id)) == (16, 8), span
            assert 0 < span.start_time_unix_nano <= span.end_time_unix_nano, span
            names.append(span.name)
    assert len(names) == 9 + 20 + 3 and set(names) == {"chat big", "chat wise", "chat"}, names


def main() -> None:
    with TemporaryDirectory() as folder, providing() as provider:
        variables = {"KEY": KEY, "OTEL_EXPORTER_OTLP_ENDPOINT": provider.url}
        binary, rules = Path(sys.argv[1]).resolve(), policy(provider.url)
        with serve(binary, Path(folder), rules, variables=variables) as ambit:
            for check in (
                every_format_works_plain_and_streamed,
                twenty_racing_requests_cannot_overshoot,
                a_stop_cuts_each_stream_with_an_error,
                prometheus_reads_the_metrics,
            ):
                check(ambit, provider)
                print("ok:", check.__name__.replace("_", " "), flush=True)
        the_spans_are_otlp(provider)
        print("ok: the spans are OTLP")


if __name__ == "__main__":
    main()
