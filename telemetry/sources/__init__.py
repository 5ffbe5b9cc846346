"""What each sender's events mean. Pure Python.

A source is a module with a `NAME`, `claims(fields)` and `read(fields)`, listed below. The first to claim an event
reads it, and reports only what that one event says.
"""

from telemetry.sources import aitp, livekit, otel, own, parlora, pipecat, videosdk, videosdk_hooks
from telemetry.sources.facts import Family, Fields, Reading
from telemetry.sources.repeats import drop_repeats

__all__ = ["FAMILIES", "NAMES", "drop_repeats", "read"]

SPAN_SOURCES = (pipecat, livekit, videosdk, otel)
EVENT_SOURCES = (parlora, aitp, videosdk_hooks, own)
# An event of our own may be called `log` too.
LOG_PARTS = frozenset({"trace_id", "attributes", "resource"})

NAMES: tuple[str, ...] = tuple(sorted({source.NAME for source in (*SPAN_SOURCES, *EVENT_SOURCES)}))
FAMILIES: tuple[Family, ...] = tuple(
    family for source in (*SPAN_SOURCES, *EVENT_SOURCES) for family in getattr(source, "FAMILIES", ())
)


def read(fields: Fields) -> Reading:
    """Takes an event as `decode` gives it, before or after redaction."""
    kind = fields.get("type")
    if kind == "log" and not LOG_PARTS.isdisjoint(fields):
        return otel.read_log(fields)
    sources = SPAN_SOURCES if kind == "span" and "trace_id" in fields else EVENT_SOURCES
    for source in sources:
        if source.claims(fields):
            break
    reading: Reading = source.read(fields)
    return reading
