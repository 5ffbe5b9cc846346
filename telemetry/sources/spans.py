"""What every OTLP span says, whichever framework made it."""

from typing import Any

from msgspec import Struct

from telemetry.sources.facts import Facts, Fields, Label, Lifecycle, Reading, Span, Usage
from telemetry.sources.values import (
    LAST_SECOND,
    NOTHING,
    amount,
    count,
    first,
    identifier,
    labels,
    mapping,
    name,
    sequence,
    text,
    unix_time,
)

RUN_ID_KEYS = (
    "gen_ai.conversation.id",
    "conversation.id",
    "session.id",
    "traceloop.association.properties.session_id",
)
USER_KEYS = ("user.id", "enduser.id", "traceloop.association.properties.user_id", "llm.user", "gen_ai.user")
ENVIRONMENT_KEYS = ("deployment.environment.name", "deployment.environment")
TAG_PREFIX = "turnlight.tag."
LABEL_KEYS = frozenset({"service.name", "service.version", *ENVIRONMENT_KEYS, *USER_KEYS})
MODEL_KEYS = (
    "gen_ai.response.model",
    "gen_ai.request.model",
    "llm.model_name",
    "llm.response.model_name",
    "llm.request.model_name",
    "embedding.model_name",
)
PROVIDER_KEYS = ("gen_ai.provider.name", "gen_ai.system", "llm.provider", "llm.system")

U, T = "gen_ai.usage.", "llm.token_count."
INPUT_KEYS = (f"{U}input_tokens", f"{U}prompt_tokens", f"{T}prompt")
OUTPUT_KEYS = (f"{U}output_tokens", f"{U}completion_tokens", f"{T}completion")
PART_KEYS = {
    "cached": (
        f"{U}cache_read.input_tokens",
        f"{U}cache_read_input_tokens",
        f"{U}input_cached_tokens",
        f"{T}prompt_details.cache_read",
    ),
    "cache_write": (
        f"{U}cache_write.input_tokens",
        f"{U}cache_creation.input_tokens",
        f"{U}cache_creation_input_tokens",
        f"{T}prompt_details.cache_write",
    ),
    "reasoning": (
        f"{U}reasoning.output_tokens",
        f"{U}reasoning_tokens",
        "llm.usage.reasoning_tokens",
        f"{T}completion_details.reasoning",
    ),
    "audio_in": (f"{U}audio.input_tokens", f"{U}input_audio_tokens", f"{T}prompt_details.audio"),
    "audio_out": (f"{U}audio.output_tokens", f"{U}output_audio_tokens", f"{T}completion_details.audio"),
    "audio_cached": (f"{U}audio.cache_read.input_tokens",),
}
ANY_PART_KEY = frozenset(key for keys in PART_KEYS.values() for key in keys)


class Origin(Struct, gc=False):
    resource: Fields
    run_id: str | None
    user_id: str | None
    labels: tuple[Label, ...]


class Timed(Struct, gc=False):
    """A span's reading so far, with the parts that each framework goes on to use."""

    reading: Reading
    facts: Facts
    attributes: Fields
    name: str
    start: float | None
    end: float | None
    duration_ms: float | None


# The spans of a batch share their resource, so a cache of one entry nearly always hits.
_last_origin = [Origin({}, None, None, ())]


def read_context(fields: Fields, facts: Facts, attributes: Fields) -> Reading:
    """The run, the caller and the labels of a span or a log record."""
    origin, resource = _last_origin[0], fields.get("resource")
    if origin.resource != resource:
        origin = _last_origin[0] = _origin(mapping(resource))
    facts.labels, user_id = origin.labels, origin.user_id
    if not LABEL_KEYS.isdisjoint(attributes) or TAG_PREFIX in "".join(attributes):
        facts.labels += _labels(attributes, 3 if facts.lifecycle else 2)
        user_id = identifier(first(attributes, USER_KEYS)) or user_id
    run_id = identifier(fields.get("run_id") or first(attributes, RUN_ID_KEYS)) or origin.run_id
    return Reading(facts, run_id, fields.get("trace_id"), None, None, None, user_id)


def read_span(fields: Fields, source: str) -> Timed:
    get = fields.get
    attributes, start, end, parent_id = get("attributes"), get("start"), get("end"), get("parent_id")
    if type(attributes) is not dict:
        attributes = NOTHING
    if not (type(start) is type(end) is float and 0 < start <= end < LAST_SECOND):
        start, end = unix_time(start), unix_time(end)
    duration_ms = amount(end - start, 1000) if start and end else None
    span_name, failed = name(get("name")) or "span", get("status") == "error"
    span = Span(span_name, start or end, duration_ms, get("span_id"), parent_id, "error" if failed else None)
    facts = Facts("span", source, span)
    if parent_id is None or "parent_is_remote" in fields:
        facts.lifecycle = Lifecycle("failed" if failed else "success")
    reading = read_context(fields, facts, attributes)
    reading.ts = reading.at = span.start
    if failed:
        facts.error, reading.error_text = "agent", _error_text(fields, attributes)
    return Timed(reading, facts, attributes, span_name, start, end, duration_ms)


def read_model(facts: Facts, attributes: Fields) -> None:
    facts.model, facts.provider = name(first(attributes, MODEL_KEYS)), name(first(attributes, PROVIDER_KEYS))


def token_usage(attributes: Fields) -> Usage | None:
    usage = Usage(count(first(attributes, INPUT_KEYS)), count(first(attributes, OUTPUT_KEYS)))
    if usage.tokens_in is None and usage.tokens_out is None:
        return None
    if not ANY_PART_KEY.isdisjoint(attributes):
        for part, keys in PART_KEYS.items():
            setattr(usage, part, count(first(attributes, keys)))
    return _with_cache_counted(usage)


def named_usage(fields: Fields, sent: str, received: str, cached: str) -> Usage | None:
    usage = Usage(count(fields.get(sent)), count(fields.get(received)), count(fields.get(cached)))
    return None if usage.tokens_in is None and usage.tokens_out is None else _with_cache_counted(usage)


def _with_cache_counted(usage: Usage) -> Usage:
    """Anthropic's API leaves cached tokens out of its input count, and some senders copy that."""
    cache = (usage.cached or 0) + (usage.cache_write or 0)
    if usage.tokens_in is not None and cache > usage.tokens_in:
        usage.tokens_in += cache
    return usage


def speech_usage(characters: Any) -> Usage | None:
    return None if (total := count(characters)) is None else Usage(characters=total)


def _origin(resource: Fields) -> Origin:
    run_id, user_id = identifier(first(resource, RUN_ID_KEYS)), identifier(first(resource, USER_KEYS))
    return Origin(dict(resource), run_id, user_id, _labels(resource, 1))


def _labels(attributes: Fields, rank: int) -> tuple[Label, ...]:
    service = name(attributes.get("service.name"))
    tags = [(key.removeprefix(TAG_PREFIX), value) for key, value in attributes.items() if key.startswith(TAG_PREFIX)]
    # `unknown_service` is the SDK's default. A framework's own name for the agent, of rank 3, beats any service name.
    agent = labels(min(rank, 2), agent=None if not service or service.startswith("unknown_service") else service)
    version, environment = attributes.get("service.version"), first(attributes, ENVIRONMENT_KEYS)
    return agent + labels(rank, tags, version=version, environment=environment)


def _error_text(fields: Fields, attributes: Fields) -> str | None:
    places = [attributes, *(mapping(mapping(event).get("attributes")) for event in sequence(fields.get("events")))]
    found = (text(place.get(key)) for key in ("exception.message", "exception.type", "error.type") for place in places)
    return text(fields.get("status_message")) or next(filter(None, found), None)
