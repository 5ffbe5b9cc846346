"""Where each tracing convention keeps the messages of a model call."""

from typing import Any, NamedTuple

from telemetry.sources.facts import Fields
from telemetry.sources.messages import EVENT_ROLES, role_of
from telemetry.sources.values import first, mapping, said, sequence, text

PROMPT_KEYS = ("gen_ai.input.messages", "gen_ai.prompt")
REPLY_KEYS = ("gen_ai.output.messages", "gen_ai.completion")
FLAT_PROMPTS = ("llm.input_messages.", "gen_ai.prompt.")
FLAT_REPLIES = ("llm.output_messages.", "gen_ai.completion.")
INPUT_KEYS = ("input.value", "traceloop.entity.input")
OUTPUT_KEYS = ("output.value", "traceloop.entity.output")


class Exchange(NamedTuple):
    prompt: list[Any]
    replies: list[Any]


def span_exchange(fields: Fields, attributes: Fields, enclosing: bool = False) -> Exchange:
    prompt = _messages(attributes, PROMPT_KEYS, FLAT_PROMPTS, "user")
    replies = _messages(attributes, REPLY_KEYS, FLAT_REPLIES, "assistant")
    in_events = [
        event_exchange(event.get("name"), mapping(event.get("attributes")))
        for event in map(mapping, sequence(fields.get("events")))
    ]
    prompt = prompt or [message for exchange in in_events for message in exchange.prompt]
    replies = replies or [message for exchange in in_events for message in exchange.replies]
    return Exchange(
        prompt or _plain(first(attributes, INPUT_KEYS), "user"),
        replies or (_plain(first(attributes, OUTPUT_KEYS), "assistant") if enclosing or not prompt else []),
    )


def event_exchange(event_name: Any, attributes: Fields, body: Any = None) -> Exchange:
    """Returns the messages in a span event or a log record."""
    content = {"content": body} if type(body) is str else mapping(body) or attributes
    if type(event_name) is str and event_name in EVENT_ROLES:
        return Exchange([content | {"role": EVENT_ROLES[event_name]}], [])
    if event_name == "gen_ai.choice":
        message = content.get("message", content)
        is_message = type(message) is dict
        return Exchange([], [] if content.get("index") else [message if is_message else {"content": message}])
    places = attributes | mapping(body)
    return Exchange(_listed(first(places, PROMPT_KEYS), "user"), _listed(first(places, REPLY_KEYS), "assistant"))


def indexed(attributes: Fields, prefix: str) -> dict[int, Fields]:
    """The keys `prefix.N.rest`, as `{N: {rest: value}}` in the order of N."""
    groups: dict[int, Fields] = {}
    for key, value in attributes.items():
        if key.startswith(prefix):
            index, _, rest = key[len(prefix) :].partition(".")
            if index.isdecimal() and len(index) < 10:
                groups.setdefault(int(index), {})[rest] = value
    return dict(sorted(groups.items()))


def unflattened(flat: Fields) -> Fields:
    """One message of OpenInference or OpenLLMetry, in the shape of OpenAI's."""
    flat = {key.removeprefix("message."): value for key, value in flat.items()}
    parts = [
        {"type": part.get("message_content.type"), "text": part.get("message_content.text")}
        for part in indexed(flat, "contents.").values()
    ]
    calls = [
        {"id": first(call, ("tool_call.id", "id")), "name": first(call, ("tool_call.function.name", "name"))}
        for call in indexed(flat, "tool_calls.").values()
    ]
    return {"role": flat.get("role"), "content": _as_content(flat.get("content")) or parts, "tool_calls": calls}


def _messages(attributes: Fields, keys: tuple[str, ...], prefixes: tuple[str, ...], role: str) -> list[Any]:
    if type(whole := first(attributes, keys)) is list:
        return whole
    for prefix in prefixes:
        if groups := indexed(attributes, prefix):
            messages = map(unflattened, groups.values())
            return [message | {"role": message["role"] or role} for message in messages]
    return _listed(whole, role)


def _as_content(content: Any) -> Any:
    is_parts = type(content) is list and all("type" in mapping(part) for part in content)
    return content if is_parts else said(content)


def _listed(value: Any, role: str) -> list[Any]:
    if type(value) is dict:
        return sequence(value.get("messages"))
    # A string that begins like JSON is a truncated structure, and not something that was said.
    is_words = text(value) and not value.startswith(("[{", '{"'))
    return [{"role": role, "content": value}] if is_words else sequence(value)


def _plain(value: Any, role: str) -> list[Any]:
    """The free-form input or output of a span, if it is a string or holds messages."""
    return [message for message in _listed(value, role) if role_of(message) or "repeated_messages" in mapping(message)]
