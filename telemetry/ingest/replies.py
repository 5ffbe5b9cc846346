"""Replies, in the dialect of the path that was posted to."""

from functools import lru_cache
from typing import Any, NamedTuple

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from msgspec import json
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from telemetry.decode import Checked

JSON, PROTOBUF = b"application/json", b"application/x-protobuf"
# The reply names this many of the refused events, and counts the rest.
MOST_REJECTIONS_LISTED = 1_000
OTLP_RESPONSES: dict[str, tuple[type[Message], str]] = {
    "traces": (ExportTraceServiceResponse, "rejected_spans"),
    "logs": (ExportLogsServiceResponse, "rejected_log_records"),
    "metrics": (ExportMetricsServiceResponse, "rejected_data_points"),
}
RPC_CODES = {401: 16, 404: 5, 405: 12, 413: 8, 503: 14}
RPC_INVALID_ARGUMENT = 3


class Reply(NamedTuple):
    status: int
    content_type: bytes
    body: bytes


class Refusal(Exception):
    """The whole request is refused. The message is our own wording and never quotes the sender."""

    def __init__(self, status: int, code: str, message: str) -> None:
        self.status, self.code, self.message = status, code, message


def refused(format: str, refusal: Refusal) -> Reply:
    if format != "events":
        status = Status(code=RPC_CODES.get(refusal.status, RPC_INVALID_ARGUMENT), message=refusal.message)
        return _otlp(refusal.status, format, status)
    return Reply(refusal.status, JSON, json.encode({"ok": False, "error": _error(refusal.code, refusal.message)}))


def acknowledged(format: str, checked: Checked) -> Reply:
    reasons = "; ".join(dict.fromkeys(rejection.reason for rejection in checked.rejected))
    if format != "events":
        return partial_success(format, len(checked.rejected), reasons)
    listed = [{"index": item.index, "reason": item.reason} for item in checked.rejected[:MOST_REJECTIONS_LISTED]]
    body: dict[str, Any] = {"ok": checked.accepted > 0, "accepted": checked.accepted, "rejected": listed}
    if len(checked.rejected) > len(listed):
        body["rejected_count"] = len(checked.rejected)
    if not checked.accepted:
        body["error"] = _error("nothing_usable", reasons or "The body holds no events.")
    return Reply(202 if checked.accepted else 400, JSON, json.encode(body))


@lru_cache(maxsize=64)
def partial_success(format: str, rejected: int, message: str) -> Reply:
    response, count_field = OTLP_RESPONSES[format.partition(".")[0]]
    details = {"partial_success": {count_field: rejected, "error_message": message}} if message else {}
    return _otlp(200, format, response(**details))


def _error(code: str, message: str) -> dict[str, str]:
    return {"code": code, "message": message}


def _otlp(status: int, format: str, message: Message) -> Reply:
    if format.endswith(".json"):
        return Reply(status, JSON, json.encode(MessageToDict(message)))
    return Reply(status, PROTOBUF, message.SerializeToString())
