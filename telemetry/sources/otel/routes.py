"""The OTLP/HTTP routes, which every sender of spans shares. A reply has the same encoding as its request."""

from functools import lru_cache, partial

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status
from msgspec import json
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from telemetry.sources.bodies.results import Checked
from telemetry.sources.otel import otlp_json, otlp_proto
from telemetry.sources.otel.records import mark_history
from telemetry.sources.replies import JSON, HttpReply, Refusal, reasons_of
from telemetry.sources.routes import JSON_VALUE_MARKERS, Codec, Format, Route, RouteDocs

PROTOBUF = b"application/x-protobuf"
BODY = {"application/x-protobuf": {"type": "string", "format": "binary"}, "application/json": {"type": "object"}}
# Each repeated message of OTLP begins with one of these tags, and an attribute may hold JSON. The tag of a span counts
# three times, because even an empty span takes that much more memory.
PROTOBUF_VALUE_MARKERS = JSON_VALUE_MARKERS + b"\x0a\x4a\x5a\x6a" + b"\x12" * 3
# Each signal has its own response message, and its own name for the count of rejected items.
RESPONSES: dict[str, tuple[type[Message], str]] = {
    "traces": (ExportTraceServiceResponse, "rejected_spans"),
    "logs": (ExportLogsServiceResponse, "rejected_log_records"),
    "metrics": (ExportMetricsServiceResponse, "rejected_data_points"),
}
RPC_CODES = {401: 16, 404: 5, 405: 12, 413: 8, 503: 14}
RPC_INVALID_ARGUMENT = 3
METRICS_NOTICE = "Turnlight does not store OTLP metrics. It derives its own from traces."


def _route(signal: str, summary: str, as_json: Format | None = None, as_protobuf: Format | None = None) -> Route:
    return Route(
        f"/v1/{signal}",
        RouteDocs(f"send_{signal}", summary, request=BODY, status=200, reply=BODY, refusal=BODY),
        json=Codec(as_json, partial(_acknowledge, signal, JSON), partial(_refuse, JSON)),
        binary=Codec(as_protobuf, partial(_acknowledge, signal, PROTOBUF), partial(_refuse, PROTOBUF)),
    )


def _acknowledge(signal: str, content_type: bytes, checked: Checked) -> HttpReply:
    message = METRICS_NOTICE if signal == "metrics" else reasons_of(checked)
    return _export_response(signal, content_type, len(checked.rejected), message)


@lru_cache(maxsize=64)
def _export_response(signal: str, content_type: bytes, rejected: int, message: str) -> HttpReply:
    response, count_field = RESPONSES[signal]
    details = {"partial_success": {count_field: rejected, "error_message": message}} if message else {}
    return _encoded(200, content_type, response(**details))


def _refuse(content_type: bytes, refusal: Refusal) -> HttpReply:
    status = Status(code=RPC_CODES.get(refusal.status, RPC_INVALID_ARGUMENT), message=refusal.message)
    return _encoded(refusal.status, content_type, status)


def _encoded(status: int, content_type: bytes, message: Message) -> HttpReply:
    body = json.encode(MessageToDict(message)) if content_type == JSON else message.SerializeToString()
    return HttpReply(status, content_type, body)


ROUTES = (
    _route(
        "traces",
        "Send OTLP spans",
        Format("traces.json", otlp_json.parse_spans, otlp_json.build_span),
        Format("traces.proto", otlp_proto.parse_spans, otlp_proto.build_span, value_markers=PROTOBUF_VALUE_MARKERS),
    ),
    _route(
        "logs",
        "Send OTLP logs that hold model messages",
        Format("logs.json", otlp_json.parse_logs, otlp_json.build_log, mark_history),
        Format("logs.proto", otlp_proto.parse_logs, otlp_proto.build_log, mark_history, PROTOBUF_VALUE_MARKERS),
    ),
    _route("metrics", "OTLP metrics are answered but not stored"),
)
