"""The registered sources, and the tables that ingest, the drain, the API and the pages look them up in.

Only `register` changes these tables, and it runs while `telemetry.sources` is being imported.
"""

from collections.abc import Collection, Iterable

from telemetry.sources.facts import Family, Fields, Reading
from telemetry.sources.routes import Format, Route
from telemetry.sources.source import Adapter, Source

SOURCES: dict[str, Source] = {}
NAMES: list[str] = []
GENERIC_NAMES: list[str] = []
ROUTES: dict[str, Route] = {}
FORMATS: dict[str, Format] = {}
FAMILIES: list[Family] = []

# One of our own events may have the type `log` too, so an OTLP log record is known by these keys.
LOG_PARTS = frozenset({"trace_id", "attributes", "resource"})

_event_adapters: list[Adapter] = []
_span_adapters: list[Adapter] = []
_log_adapters: list[Adapter] = []


def register(source: Source) -> None:
    formats = [format for route in source.routes for format in route.formats]
    _require_unused("name", [source.name], SOURCES)
    _require_unused("route", (route.path for route in source.routes), ROUTES)
    _require_unused("format", (format.name for format in formats), FORMATS)
    _require_unused("family", (family.name for family in source.families), [family.name for family in FAMILIES])

    SOURCES[source.name] = source
    NAMES[:] = sorted(SOURCES)
    GENERIC_NAMES[:] = [each.name for each in SOURCES.values() if each.is_generic]
    ROUTES.update({route.path: route for route in source.routes})
    FORMATS.update({format.name: format for format in formats})
    FAMILIES.extend(source.families)
    generic_last = sorted(SOURCES.values(), key=lambda each: each.is_generic)
    _event_adapters[:] = [each.events for each in generic_last if each.events]
    _span_adapters[:] = [each.spans for each in generic_last if each.spans]
    _log_adapters[:] = [each.logs for each in generic_last if each.logs]


def read(fields: Fields) -> Reading:
    """The first source to claim an event reads it. The event is as `decode` gives it, before or after redaction."""
    kind = fields.get("type")
    if kind == "span" and "trace_id" in fields:
        adapters = _span_adapters
    elif kind == "log" and not LOG_PARTS.isdisjoint(fields):
        adapters = _log_adapters
    else:
        adapters = _event_adapters
    for adapter in adapters:
        if adapter.claims(fields):
            break
    return adapter.read(fields)


def _require_unused(noun: str, wanted: Iterable[str], taken: Collection[str]) -> None:
    for name in wanted:
        if name in taken:
            raise ValueError(f"Another source already has the {noun} {name!r}.")
