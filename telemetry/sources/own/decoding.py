"""Our own JSON, which also carries AITP's events, Parlora's envelope and VideoSDK's hooks."""

from collections.abc import Iterator
from typing import Any

from telemetry import limits
from telemetry.sources.bodies import results
from telemetry.sources.bodies.ids import hex_id
from telemetry.sources.bodies.media import may_hold_media, without_media
from telemetry.sources.bodies.pieces import pieces
from telemetry.sources.bodies.values import TooDeep, load
from telemetry.sources.facts import Fields
from telemetry.sources.values import identifier

HISTORY_HOOK = "get_context_history"
# Types whose fields may come wrapped in `payload`.
HOOK_PREFIXES = ("metrics.", "recording_", "user_turn_", HISTORY_HOOK)
HOOK_NAMES = ("llm", "error")
ENVELOPE_KEYS = ("id", "ts", "type", "run_id")


def parse(body: bytes, default_run_id: str | None = None) -> Iterator[Fields | str]:
    any_json = False
    for piece in pieces(body):
        try:
            value = load(piece, limits.MAX_NESTING)
        except TooDeep:
            yield results.TOO_DEEP
        except ValueError:
            yield results.NOT_JSON
            continue
        else:
            if type(value) is not dict:
                yield results.NOT_AN_OBJECT
            else:
                fields = without_media(value) if may_hold_media(piece) else value
                if default_run_id:
                    fields.setdefault("run_id", default_run_id)
                if "payload" in fields or "hook" in fields:
                    yield from map(validated, _unwrapped(fields))
                else:
                    yield validated(fields)
        any_json = True
    if not any_json:
        raise results.Undecodable("The body holds no event. Send a JSON object, an array of them, or JSON Lines.")


def validated(fields: Fields) -> Fields | str:
    """Returns the event with its ids normalised, or the reason why it is rejected."""
    run_id, kind, event_id = fields.get("run_id"), fields.get("type"), fields.get("id")
    if kind in ("span", "log") and "trace_id" in fields and (reason := _normalise_otlp_ids(fields)):
        return reason
    if type(run_id) is not str or not run_id:
        if (run_id := _other_run_id(fields)) is not None:
            fields["run_id"] = run_id
        elif kind not in ("span", "log") or "trace_id" not in fields:
            return results.NO_RUN_ID
    if (type(kind) is not str or not kind) and not _is_event_name(fields.get("event")):
        return results.NO_TYPE
    if len(run_id or "") > limits.MAX_ID_CHARACTERS or (event_id and len(str(event_id)) > limits.MAX_ID_CHARACTERS):
        return results.ID_TOO_LONG
    return fields


def _normalise_otlp_ids(fields: Fields) -> str | None:
    """Spans and log records come this way when they were read from a run and are being posted again."""
    trace_id, span_id = hex_id(fields["trace_id"], 16), hex_id(fields.get("span_id"), 8)
    if not trace_id or (not span_id and fields["type"] == "span"):
        return results.BAD_SPAN_IDS
    ids = {"trace_id": trace_id, "span_id": span_id, "parent_id": hex_id(fields.get("parent_id"), 8)}
    for key, value in ids.items():
        if value:
            fields[key] = value
        else:
            fields.pop(key, None)
    return None


def _other_run_id(fields: Fields) -> str | None:
    playground, metadata = fields.get("playground"), fields.get("metadata")
    for value in (
        fields.get("run_id"),
        playground.get("run_id") if type(playground) is dict else None,
        metadata.get("session_id") if type(metadata) is dict and "event" in fields else None,
    ):
        if type(value) in (str, int) and value != "":
            return str(value)
    return None


def _is_event_name(name: Any) -> bool:
    return type(name) is list and bool(name) and all(type(part) is str for part in name)


def _unwrapped(fields: Fields) -> Iterator[Fields]:
    """Flattens a VideoSDK hook's payload into the shape of our own events. A history gives one event per item."""
    hook, payload = fields.get("type", fields.get("hook")), fields.get("payload")
    if type(hook) is not str or ("type" in fields and not (hook.startswith(HOOK_PREFIXES) or hook in HOOK_NAMES)):
        yield fields
        return
    envelope = {"type": hook} | {key: value for key, value in fields.items() if key not in ("hook", "payload")}
    if hook == HISTORY_HOOK and type(payload) is list and payload:
        envelope = {key: envelope[key] for key in ENVELOPE_KEYS if key in envelope}
        for place, item in enumerate(payload):
            yield _history_item(envelope, place, item if type(item) is dict else {"content": item})
    elif type(payload) is dict:
        yield {f"hook_{key}" if key in ENVELOPE_KEYS else key: value for key, value in payload.items()} | envelope
    elif payload is None:
        yield envelope
    else:
        yield envelope | {"text" if type(payload) is str and "text" not in envelope else "payload": payload}


def _history_item(envelope: Fields, place: int, item: Fields) -> Fields:
    whole_id = identifier(envelope.get("id"))
    event_id = item.get("id") or (whole_id and f"{whole_id}/{place}")
    overrides = {"id": event_id, "ts": item.get("created_at"), "run_id": envelope.get("run_id")}
    known = {key: value for key, value in overrides.items() if value is not None}
    return envelope | {"type": "message"} | item | known | {"history": True}
