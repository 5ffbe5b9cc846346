"""The ingest endpoint. It is routed ahead of Django's handler, which costs fifty times as much per request."""

from telemetry.ingest.endpoint import Ingest

__all__ = ["Ingest"]
