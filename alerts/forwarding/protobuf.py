"""Python values as OTLP carries them."""

import json
from collections.abc import Mapping

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, ArrayValue, KeyValue

INT64 = range(-(2**63), 2**63)


def nanoseconds(seconds: float) -> int:
    # A float of Unix seconds is exact to the microsecond and no further.
    return min(max(0, round(seconds * 1e6) * 1000), INT64[-1])


def attributes(fields: Mapping[str, object]) -> list[KeyValue]:
    return [KeyValue(key=key, value=_value(value)) for key, value in fields.items() if value is not None]


def _value(value: object) -> AnyValue:
    if isinstance(value, str):
        return AnyValue(string_value=value)
    if isinstance(value, bool):
        return AnyValue(bool_value=value)
    if isinstance(value, int) and value in INT64:
        return AnyValue(int_value=value)
    if isinstance(value, float):
        return AnyValue(double_value=value)
    if isinstance(value, list) and set(map(type, value)) in ({str}, {bool}, {int}, {float}):
        return AnyValue(array_value=ArrayValue(values=map(_value, value)))
    # Many receivers drop nested values, and all of them keep a string.
    return AnyValue(string_value=json.dumps(value, ensure_ascii=False, default=str))
