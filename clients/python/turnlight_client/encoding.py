"""An event as one line of JSON, whatever the application put in it."""

import dataclasses
import itertools
import json
import os
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

SPANS = "otlp.spans"


class Parcel(NamedTuple):
    """What waits to be posted: one event as a line of JSON, or some of a run's spans as an OTLP request."""

    run_id: str
    type: str
    body: bytes
    events: int = 1


class _Ids:
    """Unique across processes, and far cheaper than a UUID for each event."""

    def __init__(self) -> None:
        self.reseed()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self.reseed)

    def reseed(self) -> None:
        self._prefix = os.urandom(8).hex()
        self._count = itertools.count(1)

    def next(self) -> str:
        return f"{self._prefix}-{next(self._count)}"


def describe(error: object) -> str:
    if isinstance(error, BaseException):
        return f"{type(error).__name__}: {error}".removesuffix(": ")
    return str(error)


def _plain(value: Any) -> object:
    if isinstance(value, bytes | bytearray | memoryview):
        return f"[{len(value)} bytes]"
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return list(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    # Pydantic models, NumPy values and datetimes, without importing any of them.
    for method in ("model_dump", "tolist", "isoformat"):
        if hasattr(value, method):
            return getattr(value, method)()
    return float(value) if hasattr(value, "__float__") else describe(value)


_ids = _Ids()
_to_json = json.JSONEncoder(separators=(",", ":"), default=_plain).encode


def _encodable(value: object) -> object:
    try:
        _to_json(value)
    except Exception:
        return f"[{type(value).__name__} that is not JSON]"
    return value


def encode(run_id: str, kind: str, fields: Mapping[str, object]) -> Parcel:
    """Encode now, on the caller's thread, since the application may change its objects afterwards."""
    event = {"id": _ids.next(), "ts": time.time()} | {key: value for key, value in fields.items() if value is not None}
    event["run_id"], event["type"] = run_id, kind
    try:
        line = _to_json(event)
    except Exception:
        line = _to_json({str(key): _encodable(value) for key, value in event.items()})
    return Parcel(run_id, kind, line.encode())
