"""Fills the panels that sources declare for the run page with one run's measurements."""

from dataclasses import dataclass
from typing import NamedTuple

from dashboard import formats
from dashboard.vocabulary import format_of
from runs.queries.events import Measure, RunMeasures
from telemetry.sources import SOURCES
from telemetry.sources.source import PanelRow, RunPanel

PANELS = [source.run_panel for source in SOURCES.values() if source.run_panel]
PANEL_METRIC_PREFIXES = (
    *(panel.metric_prefix for panel in PANELS),
    *(metric for panel in PANELS for row in panel.rows for metric in row.metrics),
)


class FilledRow(NamedTuple):
    label: str
    text: str
    is_fault: bool


@dataclass(frozen=True)
class FilledPanel:
    element_id: str
    title: str
    rows: list[FilledRow]
    timings: list[tuple[str, Measure]]


def is_in_a_panel(metric: str) -> bool:
    return metric.startswith(PANEL_METRIC_PREFIXES)


def run_panels(found: RunMeasures) -> list[FilledPanel]:
    filled = (_filled_panel(panel, found) for panel in PANELS)
    return [panel for panel in filled if panel.rows or panel.timings]


def _filled_panel(panel: RunPanel, found: RunMeasures) -> FilledPanel:
    present = [(row, metric) for row in panel.rows if (metric := _metric_of(row, found))]
    summed = {metric for row, metric in present if row.shows == "sum"}
    counted = (_metric_of(row, found) or row.metrics[0] for row in panel.rows if row.shows == "occurrences")
    listed = (panel.metric_prefix, *counted)
    timings = [
        (name, each) for name, each in found["measures"].items() if name.startswith(listed) and name not in summed
    ]
    rows = [_filled_row(row, metric, found) for row, metric in present]
    return FilledPanel(panel.element_id, panel.title, rows, timings)


def _metric_of(row: PanelRow, found: RunMeasures) -> str | None:
    measured = found["gauges"] if row.shows == "gauge" else found["measures"]
    return next((metric for metric in row.metrics if metric in measured), None)


def _filled_row(row: PanelRow, metric: str, found: RunMeasures) -> FilledRow:
    if row.shows == "gauge":
        value = found["gauges"][metric]
        return FilledRow(row.label, formats.number(value), row.is_fault and value > 0)
    measure = found["measures"][metric]
    total = format_of(metric)(measure["sum"])
    if row.shows == "occurrences":
        return FilledRow(row.label, f"{measure['count']:,} ({total})", row.is_fault)
    return FilledRow(row.label, total, row.is_fault and measure["sum"] > 0)
