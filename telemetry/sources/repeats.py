"""Every model call carries the whole history again. This keeps one copy, so that storage grows linearly."""

from collections.abc import Callable
from hashlib import blake2b
from itertools import groupby
from operator import is_
from typing import Any

import msgspec

from telemetry.sources.facts import Fields
from telemetry.sources.messages import EVENT_ROLES, last_from_caller, role_of
from telemetry.sources.prompts import FLAT_PROMPTS, INPUT_KEYS, PROMPT_KEYS, indexed, unflattened
from telemetry.sources.values import mapping

Seen = dict[int, None]

NOTE = "repeated_messages"
REPEATED = {"repeated": True}
# Pipecat's tools show only in its prompts, so those keep everything since the caller spoke.
PIPECAT_PROMPT = "input"
HISTORY_KEYS = frozenset({*PROMPT_KEYS, *INPUT_KEYS, PIPECAT_PROMPT, "lk.pii.chat_ctx", "lk.chat_ctx"})
SETUP_KEYS = frozenset(
    {"gen_ai.system_instructions", "gen_ai.tool.definitions", "llm.invocation_parameters", "tools", "system",
     "lk.pii.instructions", "lk.instructions"}
)  # fmt: skip
FLAT_TOOLS = ("llm.tools.", "llm.request.functions.")
REPEATING_KEYS = HISTORY_KEYS | SETUP_KEYS
FLAT_PREFIXES = (*FLAT_PROMPTS, *FLAT_TOOLS)
# Keys under which an object holds its messages: LiveKit's context, and the requests of the model APIs.
LIST_KEYS = ("items", "messages", "input", "contents")
# A shorter value takes no more room than the note would.
SHORTEST_SETUP = 40

_encode = msgspec.json.Encoder().encode


def drop_repeats(fields: Fields, seen: Seen) -> Fields:
    """Replaces what the run already holds by a note. `seen` gains the rest, most recently used last.

    If nothing is replaced, the result is `fields` itself.
    """
    changes: Fields = {}
    if type(attributes := fields.get("attributes")) is dict:
        changes["attributes"] = _attributes(attributes, seen)
    if type(events := fields.get("events")) is list:
        changes["events"] = _events(events, seen)
    if fields.get("history") and "body" in fields and _was_seen(_encode([fields.get("name"), fields["body"]]), seen):
        changes["body"] = {NOTE: 1}
    return _changed(fields, changes)


def _was_seen(encoded: bytes, seen: Seen) -> bool:
    key = int.from_bytes(blake2b(encoded, digest_size=7).digest())
    held = seen.pop(key, False) is None
    seen[key] = None
    return held


def _attributes(attributes: Fields, seen: Seen) -> Fields:
    changes = {}
    for key in sorted(REPEATING_KEYS.intersection(attributes)):
        value = attributes[key]
        changes[key] = _history(value, seen, key == PIPECAT_PROMPT) if key in HISTORY_KEYS else _setup(value, seen)
    kept, keys = _changed(attributes, changes), "\n".join(attributes)
    for prefix in FLAT_PREFIXES:
        if prefix in keys:
            kept = _flattened(kept, prefix, seen)
    return kept


def _changed(original: Fields, changes: Fields) -> Fields:
    for key, value in changes.items():
        if value is not original[key]:
            return original | changes
    return original


def _setup(value: Any, seen: Seen) -> Any:
    encoded = _encode(value)
    return REPEATED if len(encoded) >= SHORTEST_SETUP and _was_seen(encoded, seen) else value


def _history(value: Any, seen: Seen, whole_turn: bool) -> Any:
    if type(value) is list:
        return _with_notes(value, _repeated(value, value, seen, whole_turn), lambda total: {NOTE: total})
    if type(value) is not dict:
        return value
    lists = {key: _history(value[key], seen, whole_turn) for key in LIST_KEYS if type(value.get(key)) is list}
    setup = {key: _setup(value[key], seen) for key in ("tools", "system") if key in value}
    return _changed(value, lists | setup)


def _repeated(stored: list[Any], messages: list[Any], seen: Seen, whole_turn: bool = False) -> list[bool]:
    """Which items can go. `messages` are the same items, each with its role."""
    held = [type(item) is dict and NOTE not in item and _was_seen(_encode(item), seen) for item in stored]
    if True not in held:
        return held
    caller, keep_from = last_from_caller(messages), len(messages) - 1
    if whole_turn:
        keep_from = caller or 0
    else:
        replies = (place for place in range(keep_from, -1, -1) if role_of(messages[place]) == "assistant")
        keep_from = next(replies, keep_from + 1)
    return [is_held and caller != place < keep_from for place, is_held in enumerate(held)]


def _with_notes(items: list[Any], repeated: list[bool], note: Callable[[int], Fields]) -> list[Any]:
    if True not in repeated:
        return items
    kept: list[Any] = []
    for is_repeat, group in groupby(zip(repeated, items, strict=True), key=lambda pair: pair[0]):
        run = [item for _, item in group]
        kept.extend([note(len(run))] if is_repeat else run)
    return kept


def _flattened(attributes: Fields, prefix: str, seen: Seen) -> Fields:
    groups = indexed(attributes, prefix)
    stored = list(groups.values())
    messages = [unflattened(group) for group in stored]
    if prefix in FLAT_PROMPTS:
        messages = [message | {"role": message["role"] or "user"} for message in messages]
    repeated = _repeated(stored, messages, seen)
    gone = {
        f"{prefix}{index}.{rest}"
        for index, drop in zip(groups, repeated, strict=True)
        if drop
        for rest in groups[index]
    }
    if not gone:
        return attributes
    note = {f"{prefix}{NOTE if prefix in FLAT_PROMPTS else 'repeated'}": sum(repeated)}
    return {key: value for key, value in attributes.items() if key not in gone} | note


def _events(events: list[Any], seen: Seen) -> list[Any]:
    contents = [_event_message(mapping(event)) for event in events]
    slimmed = [
        _changed(event, {"attributes": _attributes(event["attributes"], seen)})
        if message is None and mapping(mapping(event).get("attributes"))
        else event
        for event, message in zip(events, contents, strict=True)
    ]
    kept = events if all(map(is_, slimmed, events)) else slimmed
    return _with_notes(kept, _repeated(contents, contents, seen), lambda total: {"name": NOTE, "count": total})


def _event_message(event: Fields) -> Fields | None:
    role = EVENT_ROLES.get(event["name"]) if type(event.get("name")) is str else None
    return mapping(event.get("attributes")) | {"role": role} if role else None
