"""OTLP in its binary encoding."""

from collections.abc import Iterator
from functools import cached_property
from math import isfinite
from typing import Any

from google.protobuf.message import DecodeError

from telemetry.decode import results
from telemetry.decode.media import SHORTEST, note, without_media
from telemetry.decode.otlp_schema import KeyValue, LogsData, TracesData
from telemetry.decode.records import STATUSES, filled, log_record, names_a_run, span_record, with_copies
from telemetry.decode.values import unwrap
from telemetry.limits import MAX_EVENTS_PER_POST
from telemetry.sources.facts import Fields

OPENERS = b"{["
NO_TRACE_ID, NO_SPAN_ID = bytes(16), bytes(8)
UNREADABLE_ATTRIBUTE = ("turnlight.unreadable_attribute", True)


class Attributes(dict[bytes, tuple[str, Any]]):
    """Parses each distinct attribute of a batch once."""

    def __missing__(self, encoded: bytes) -> tuple[str, Any]:
        try:
            pair = KeyValue.FromString(encoded)
        except DecodeError:
            return UNREADABLE_ATTRIBUTE
        # As `_text` and `_value` would do it, without their calls: this is the hottest path of ingest.
        key, value = pair.key.decode("utf-8", "replace"), pair.value
        if raw := value.string_value:
            value = raw.decode("utf-8", "replace").replace("\0", "\ufffd")
            if raw[0] in OPENERS or len(raw) > SHORTEST:
                value = unwrap(value)
        else:
            value = value.int_value or _value(value)
        parsed = self[encoded] = (key.replace("\0", "\ufffd"), value)
        return parsed

    def of(self, message: Any) -> Fields:
        return dict(map(self.__getitem__, message.attributes[:]))


class Scope:
    """What the records of one scope share."""

    def __init__(self, resource: Any, scope: Any, attributes: Attributes) -> None:
        self._resource, self._scope, self.attributes_of = resource, scope, attributes.of

    @cached_property
    def origin(self) -> Fields:
        return filled(resource=self.attributes_of(self._resource), scope=_text(self._scope.name))


def screen_spans(body: bytes) -> Iterator[tuple[Any, bytes, bytes, Scope] | str]:
    for spans, scope in _scopes(_parse(TracesData, body).resource_spans, "scope_spans", "spans"):
        for span in spans:
            trace_id, span_id = span.trace_id, span.span_id
            if len(trace_id) == 16 and len(span_id) == 8 and trace_id != NO_TRACE_ID and span_id != NO_SPAN_ID:
                yield span, trace_id, span_id, scope
            else:
                yield results.BAD_SPAN_IDS


def build_span(item: tuple[Any, bytes, bytes, Scope]) -> Fields:
    span, trace_id, span_id, scope = item
    fields = span_record(
        _text(span.name),
        trace_id.hex(),
        span_id.hex(),
        _hex(span.parent_span_id, NO_SPAN_ID),
        span.flags,
        span.start_time_unix_nano,
        span.end_time_unix_nano,
    )
    if (status := span.status).code in STATUSES:
        fields |= filled(status=STATUSES[status.code], status_message=_text(status.message))
    if attributes := scope.attributes_of(span):
        fields["attributes"] = attributes
    if events := span.events:
        fields["events"] = [
            filled(name=_text(event.name), ts=event.time_unix_nano / 1e9, attributes=scope.attributes_of(event))
            for event in events
        ]
    if links := span.links:
        fields["links"] = [
            filled(
                trace_id=_hex(link.trace_id, NO_TRACE_ID),
                span_id=_hex(link.span_id, NO_SPAN_ID),
                attributes=scope.attributes_of(link),
            )
            for link in links
        ]
    fields.update(scope.origin)
    return fields


def screen_logs(body: bytes) -> Iterator[tuple[Any, Scope] | str]:
    for records, scope in _scopes(_parse(LogsData, body).resource_logs, "scope_logs", "log_records"):
        for record in records:
            belongs = _hex(record.trace_id, NO_TRACE_ID) or names_a_run(scope.attributes_of(record), scope.origin)
            yield (record, scope) if belongs else results.NO_TRACE


def build_log(item: tuple[Any, Scope]) -> Fields:
    record, scope = item
    return log_record(
        record.SerializeToString(),
        _text(record.event_name),
        record.time_unix_nano or record.observed_time_unix_nano,
        _value(record.body),
        scope.attributes_of(record),
        trace_id=_hex(record.trace_id, NO_TRACE_ID),
        span_id=_hex(record.span_id, NO_SPAN_ID),
        severity=_text(record.severity_text),
        **scope.origin,
    )


def _scopes(groups: Any, scopes_field: str, records_field: str) -> Iterator[tuple[Any, Scope]]:
    attributes, copied = Attributes(), 0
    if len(groups) > MAX_EVENTS_PER_POST:
        raise results.TooLarge(results.TOO_MANY)
    for group in groups:
        resource_bytes = group.resource.ByteSize()
        for scoped in getattr(group, scopes_field):
            if records := getattr(scoped, records_field):
                copied = with_copies(copied, resource_bytes + len(scoped.scope.name), len(records))
                yield records, Scope(group.resource, scoped.scope, attributes)


def _parse(message_class: Any, body: bytes) -> Any:
    try:
        return message_class.FromString(body)
    except DecodeError:
        raise results.Undecodable("The body is not an OTLP export request in protobuf.") from None


def _hex(raw: bytes, zero: bytes) -> str | None:
    return raw.hex() if len(raw) == len(zero) and raw != zero else None


def _text(raw: bytes) -> str:
    return raw.decode("utf-8", "replace").replace("\0", "\ufffd")


def _value(value: Any, nested: bool = False) -> Any:
    match kind := value.WhichOneof("value"):
        case "double_value":
            return number if isfinite(number := value.double_value) else None
        case "int_value" | "bool_value":
            return getattr(value, kind)
        case "string_value":
            return _text(value.string_value) if nested else unwrap(_text(value.string_value))
        case "bytes_value":
            return note("binary", len(value.bytes_value))
        case "array_value":
            whole: Any = [_value(item, True) for item in value.array_value.values]
        case "kvlist_value":
            whole = {_text(pair.key): _value(pair.value, True) for pair in value.kvlist_value.values}
        case _:
            return None
    return whole if nested else without_media(whole)
