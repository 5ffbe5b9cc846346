"""Python values as OTLP carries them."""

from collections.abc import Mapping

import msgspec
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

INT64 = range(-(2**63), 2**63)


def nanoseconds(seconds: float) -> int:
    # A float of Unix seconds is exact to the microsecond and no further.
    return min(max(0, round(seconds * 1e6) * 1000), INT64[-1])


def attributes(fields: Mapping[str, object]) -> list[KeyValue]:
    return [_pair(key, value) for key, value in fields.items() if value is not None]


def _pair(key: str, value: object) -> KeyValue:
    pair = KeyValue()
    pair.key = key
    _set(pair.value, value)
    return pair


def _set(target: AnyValue, value: object) -> None:
    if isinstance(value, str):
        target.string_value = value
    elif isinstance(value, bool):
        target.bool_value = value
    elif isinstance(value, float):
        target.double_value = value
    elif isinstance(value, int) and value in INT64:
        target.int_value = value
    elif isinstance(value, list) and set(map(type, value)) in ({str}, {bool}, {int}, {float}):
        for item in value:
            _set(target.array_value.values.add(), item)
    else:
        # Many receivers drop nested values, and all of them keep a string.
        target.string_value = msgspec.json.encode(value).decode()
