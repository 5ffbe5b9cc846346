"""Chat messages in the shapes that model APIs and tracing conventions give them."""

from collections.abc import Iterable, Iterator
from typing import Any
from zlib import crc32

from telemetry.sources.values import first, mapping, name, sequence, text

EVENT_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
ROLES = {"human": "user", "caller": "user", "ai": "assistant", "agent": "assistant", "model": "assistant",
         "bot": "assistant", "developer": "system"}  # fmt: skip
TEXT_PARTS = (None, "text", "input_text", "output_text", "refusal")
CALL_PARTS = ("tool_call", "tool_use", "function_call")
CALL_KEYS = ("function_call", "functionCall", "toolUse")
RESULT_PARTS = ("tool_result", "tool_call_response")
RESULT_KEYS = frozenset({"function_response", "functionResponse", "toolResult"})
MAX_CALLS = 100


def role_of(message: Any) -> str | None:
    role = message.get("role") if type(message) is dict else None
    if type(role) is not str:
        return None
    role = role.lower()
    return ROLES.get(role, role)


def text_of(content: Any) -> str | None:
    """The words of a string, a part or a list of parts."""
    if type(content) is str:
        return text(content)
    parts = content if type(content) is list else [content]
    return " ".join(words for part in parts if (words := _words(part))) or None


def words_of(message: Any) -> str | None:
    return text_of(first(mapping(message), ("content", "parts", "text")))


def is_from_caller(message: Any) -> bool:
    """Some APIs return a tool's result under the user's role."""
    if role_of(message) != "user":
        return False
    if type(message.get("content")) is str:
        return True
    results = any(part.get("type") in RESULT_PARTS or not RESULT_KEYS.isdisjoint(part) for part in _parts(message))
    return not results or bool(words_of(message))


def last_from_caller(messages: list[Any]) -> int | None:
    for place in range(len(messages) - 1, -1, -1):
        if is_from_caller(messages[place]):
            return place
    return None


def tools_asked(messages: Iterable[Any]) -> tuple[tuple[int, str], ...]:
    """Each call's name, with a key that is the same wherever that call is repeated."""
    calls = [call for message in messages for call in _calls(mapping(message))]
    return tuple(asked for call in calls[:MAX_CALLS] for asked in tool_asked(call))


def tool_asked(call: dict[str, Any]) -> tuple[tuple[int, str], ...]:
    if not (tool := name(mapping(call.get("function")).get("name") or call.get("name"))):
        return ()
    identity = first(call, ("call_id", "id", "toolUseId")) or (tool, first(call, ("function", "arguments", "args")))
    return ((crc32(ascii(identity).encode()), tool),)


def _words(part: Any) -> str | None:
    if type(part) is not dict:
        return text(part)
    return text(first(part, ("text", "content"))) if part.get("type") in TEXT_PARTS else text(part.get("transcript"))


def _parts(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    return map(mapping, sequence(message.get("parts") or message.get("content")))


def _calls(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield from map(mapping, sequence(message.get("tool_calls")))
    for part in (message, *_parts(message)):
        if part.get("type") in CALL_PARTS:
            yield part
        elif call := mapping(first(part, CALL_KEYS)):
            yield call
