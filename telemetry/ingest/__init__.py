"""The way in. It is routed ahead of Django's handler, which costs fifty times as much per request."""

from telemetry.ingest.endpoint import ROUTES, Ingest

__all__ = ["ROUTES", "Ingest"]
