"""The OpenAPI document, and the page that shows it."""

from functools import cache
from typing import TypedDict

from csp.decorators import csp_update
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from api.base import ApiView
from api.schema import COMPONENTS, TEXT, Error, Schema, schema_of
from tenants.access import PUBLIC, public

BEARER = {"type": "http", "scheme": "bearer"}
SECURITY_SCHEMES = {
    "key": BEARER | {"description": "A key with the scope metrics, read or admin."},
    "ingestKey": BEARER | {"description": "A key with the scope ingest."},
    "operator": BEARER | {"description": "TURNLIGHT_OPERATOR_TOKEN."},
}
EVENT: Schema = {
    "type": "object",
    "required": ["run_id", "type"],
    "properties": {
        "run_id": TEXT,
        "type": TEXT,
        "id": TEXT | {"description": "An id that the run has already seen is stored once."},
        "ts": {"type": ["number", "string"], "description": "ISO 8601, or Unix s, ms, µs or ns."},
    },
    "examples": [{"run_id": "call-1", "type": "message", "role": "user", "text": "Where is my order?"}],
}
OTLP: Schema = {
    "application/x-protobuf": {"schema": {"type": "string", "format": "binary"}},
    "application/json": {"schema": {"type": "object"}},
}


class Rejected(TypedDict):
    index: int
    reason: str


class Accepted(TypedDict):
    ok: bool
    accepted: int
    rejected: list[Rejected]


class DocumentView(ApiView):
    access_rule = PUBLIC

    @extend_schema(exclude=True)
    def get(self, request: Request) -> Response:
        return Response(document())


@public
@csp_update({"img-src": ["'self'", "data:"]})
def reference(request: HttpRequest) -> HttpResponse:
    return render(request, "runs/api_reference.html")


@cache
def document() -> Schema:
    found: Schema = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    found["paths"] = _ingest_paths() | found["paths"]
    components = found.setdefault("components", {})
    components["schemas"] = dict(sorted((components.get("schemas", {}) | COMPONENTS).items()))
    components["securitySchemes"] = SECURITY_SCHEMES
    return found


def _ingest_paths() -> Schema:
    """These are served ahead of Django's handler, so no view describes them."""
    events = {
        "application/json": {"schema": {"anyOf": [EVENT, {"type": "array", "items": EVENT}]}},
        "application/x-ndjson": {"schema": TEXT},
    }
    accepted = {"application/json": {"schema": schema_of(Accepted)}}
    refused = {"application/json": {"schema": schema_of(Error)}}
    return {
        "/internal/telemetry": _post("send_events", "Send events", events, {"202": accepted, "default": refused}),
        **{
            f"/v1/{signal}": _post(f"send_{signal}", summary, OTLP, {"200": OTLP, "default": OTLP})
            for signal, summary in (
                ("traces", "Send OTLP spans"),
                ("logs", "Send OTLP logs that hold model messages"),
                ("metrics", "OTLP metrics are answered but not stored"),
            )
        },
    }


def _post(name: str, summary: str, body: Schema, replies: Schema) -> Schema:
    refusals = "401 for a bad key, 413 past a size limit, 503 with Retry-After when it should be sent again."
    operation = {
        "operationId": name,
        "summary": summary,
        "description": "May be gzipped. A sender that can set only a URL puts `/k/KEY` before the path.",
        "tags": ["Sending"],
        "security": [{"ingestKey": []}],
        "requestBody": {"required": True, "content": body},
        "responses": {
            status: {"description": refusals if status == "default" else "Committed.", "content": content}
            for status, content in replies.items()
        },
    }
    return {"post": operation}
