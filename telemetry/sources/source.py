"""The record in which a sender declares everything that is particular to it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from telemetry.sources.facts import Family, Fields, Reading
from telemetry.sources.routes import Route
from telemetry.sources.snippets import Snippet
from telemetry.sources.wording import Narration


class Adapter(NamedTuple):
    """How a source recognises its events and turns one into facts. Neither function may keep state."""

    claims: Callable[[Fields], bool]
    read: Callable[[Fields], Reading]


class PanelRow(NamedTuple):
    label: str
    # The row shows the first of these metrics that the run has, and is left out if it has none.
    metrics: tuple[str, ...]
    # `occurrences` shows how many measurements there were and their sum. The panel's table then lists them too.
    shows: Literal["sum", "gauge", "occurrences"] = "sum"
    # Whether a figure above zero is highlighted as a problem.
    is_fault: bool = False


class RunPanel(NamedTuple):
    """A card on the run page. It appears on every run that has one of its metrics."""

    element_id: str
    title: str
    rows: tuple[PanelRow, ...]
    # Metrics with this prefix go in the panel's table, and not in the page's general table of timings.
    metric_prefix: str


@dataclass(frozen=True, kw_only=True)
class Source:
    # The name is stored in every event's facts, so it can never change. It also prefixes the source's own metrics.
    name: str
    title: str

    # A source has an adapter for each kind of event that it sends: JSON events, OTLP spans, OTLP log records.
    events: Adapter | None = None
    spans: Adapter | None = None
    logs: Adapter | None = None
    # A generic source is offered an event only after the others, and names a run only if no other source is in it.
    is_generic: bool = False
    # The framework's own root span ends its runs, so a `run.started` that names it as `source` only adds labels.
    has_root_span: bool = False

    # Only a sender that cannot post to another source's route needs one of its own.
    routes: tuple[Route, ...] = ()

    # Where this returns None, the event gets the wording that all sources share.
    narrate: Callable[[Fields, Reading], Narration | None] | None = None
    # These replace the labels that pages would otherwise make from the metrics' names.
    metric_labels: dict[str, str] = field(default_factory=dict)
    run_panel: RunPanel | None = None
    # Given the server's URL and an ingest key, this returns the source's tab on the Connect page.
    snippet: Callable[[str, str], Snippet] | None = None

    # These are the Prometheus counters and histograms that `Reading.counts` feeds.
    families: tuple[Family, ...] = ()
    # This Prometheus gauge counts the source's runs that are in progress.
    active_gauge: Family | None = None


def claims_all(fields: Fields) -> bool:
    return True
