"""The calls of `load`, told in Turnlight's own events. Each has an id, so each is checked for repeats."""

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec import json
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from benchmarks import load
from benchmarks.load import Values


def events_of(spans: Iterable[Span]) -> Iterator[Values]:
    for span in spans:
        values = load.values_of(span)
        common = {"run_id": values["session.id"], "ts": span.end_time_unix_nano / 1e9}
        for number, fields in enumerate(_told(span, values)):
            yield common | {"id": f"{span.span_id.hex()}-{number}"} | fields


def bodies(events: Iterable[Values], batch: int = load.BATCH) -> Iterator[bytes]:
    source = iter(events)
    while chunk := list(islice(source, batch)):
        yield json.encode(chunk)


def _told(span: Span, values: Values) -> Iterator[Values]:
    first_ms, model = values.get("metrics.ttfb", 0) * 1000, values.get("gen_ai.request.model")
    match span.name:
        case "stt":
            yield {"type": "message", "role": "user", "text": values["transcript"]}
            yield {"type": "metrics.stt", "stt_latency": first_ms, "model": model}
        case "llm":
            yield {
                "type": "metrics.llm",
                "llm_ttft": first_ms,
                "model": model,
                "prompt_tokens": values["gen_ai.usage.input_tokens"],
                "completion_tokens": values["gen_ai.usage.output_tokens"],
            }
        case "tts":
            yield {"type": "metrics.tts", "ttfb": first_ms, "tts_characters": len(values["text"])}
            yield {"type": "message", "role": "assistant", "text": values["text"]}
        case "turn":
            yield {"type": "metrics.turn", "wait_ms": (span.end_time_unix_nano - span.start_time_unix_nano) / load.MS}
            if values["turn.number"] == 1:
                yield {"type": "run.started", "agent": "load", "ts": span.start_time_unix_nano / 1e9}
        case "conversation":
            yield {"type": "run.complete"}
