"""The Analytics page, which charts waits, errors and usage over time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Literal

from django.http import HttpRequest, HttpResponse
from msgspec.structs import replace

from dashboard.charts import Chart, Trace, histogram_of
from dashboard.pages.common import Control, console_page, label_selects, select, show
from dashboard.periods import Period, period_of
from dashboard.run_panels import is_in_a_panel
from dashboard.vocabulary import AMOUNT_LABELS, STAGE_LABELS, format_of, is_timing, style_of
from runs.derive.score_labels import ANY, label_in
from runs.derive.series_labels import OTHER
from runs.queries.agents import Agents, agents_seen
from runs.queries.compare import CompareQuery, Comparison, compare
from runs.queries.links import page_url
from runs.queries.stats import StatsQuery, StatsSeries, stats, stats_of
from tenants.access import Access

Statistic = Literal["p50", "p90", "p95", "p99", "mean", "sum"]

PERCENTILES: dict[str, Statistic] = {"p50": "p50", "p90": "p90", "p95": "p95", "p99": "p99"}
# More lines than this cannot be told apart. The table lists every group.
GROUP_STYLES = ("group-0", "group-1 dashed", "group-2 dotted", "group-3", "group-4 dashed", "group-5 dotted")
RELEASES_MARKED = 4
# How the list behind a point is narrowed or ordered.
LIST_PARAMS = {
    "errors": {"has_errors": "true", "sort": "errors"},
    "unanswered": {"has_unanswered": "true"},
    "cost": {"sort": "cost"},
    "runs": {},
}


@dataclass(frozen=True)
class Panel:
    metric: str
    chart: Chart
    # Each group's name and figures over the whole period, the busiest first.
    groups: list[tuple[str, StatsSeries]]

    @property
    def percentiles(self) -> list[tuple[str, str, float]]:
        """Each line's name, style and value over the whole period, for a chart that is not split."""
        whole = self.groups[0][1]
        return [(trace.name, trace.style, whole[PERCENTILES[trace.name]]) for trace in self.chart.traces]

    @property
    def count(self) -> int:
        return sum(series["count"] for _, series in self.groups)

    @property
    def total(self) -> float:
        return sum(series["sum"] for _, series in self.groups)


@dataclass
class Panels:
    """Makes the charts of one page, which share their period, filters and the colour of each group."""

    access: Access
    query: StatsQuery
    period: Period
    percentile: Statistic = "p95"
    styles: dict[str, str] = field(default_factory=dict)
    series: dict[str, list[StatsSeries]] = field(default_factory=dict)

    def load(self, metrics: Iterable[str]) -> None:
        """Loads metrics in one batch, which takes no more SQL statements than loading one."""
        if missing := set(metrics) - self.series.keys():
            self.series |= {name: found["series"] for name, found in stats_of(self.access, self.query, missing).items()}

    def of(self, metric: str, releases: Sequence[tuple[int, str]] = ()) -> Panel | None:
        self.load([metric])
        groups = [(_name_of(series), series) for series in self.series[metric]]
        traces = [trace for name, series in groups for trace in self._traces(metric, name, series)]
        kind: Literal["bars", "line"] = "bars" if metric in AMOUNT_LABELS else "line"
        chart = Chart(kind, self.period.slots(self.period.step), self.period.step, traces, format_of(metric), releases)
        return Panel(metric, chart, groups) if groups else None

    def of_labels(self, score: str, metrics: list[str]) -> Panel | None:
        """How often each label of a score was given, the commonest first."""
        labels = {found[1]: name for name in metrics if (found := label_in(name)) and found[0] == score}
        labels.pop(ANY, None)
        given = stats_of(self.access, replace(self.query, group_by=""), labels.values())
        groups = [(label, series) for label, name in labels.items() for series in given[name]["series"]]
        groups.sort(key=lambda group: -group[1]["count"])
        traces = [
            self._trace(labels[label], series, "sum", label, style)
            for (label, series), style in zip(groups, cycle(GROUP_STYLES))
        ]
        chart = Chart("bars", self.period.slots(self.period.step), self.period.step, traces, format_of(score))
        return Panel(score, chart, groups) if groups else None

    def _traces(self, metric: str, group: str, series: StatsSeries) -> list[Trace]:
        statistic = "sum" if metric in AMOUNT_LABELS else "mean" if metric.startswith("score.") else self.percentile
        style = style_of(metric)
        if group:
            if group not in self.styles and len(self.styles) < len(GROUP_STYLES):
                self.styles[group] = GROUP_STYLES[len(self.styles)]
            return [self._trace(metric, series, statistic, group, self.styles[group])] if group in self.styles else []
        if statistic in ("sum", "mean"):
            return [self._trace(metric, series, statistic, "Total" if statistic == "sum" else "Mean", style)]
        median = self._trace(metric, series, "p50", "p50", f"{style} dotted")
        return [median] if statistic == "p50" else [self._trace(metric, series, statistic, statistic, style), median]

    def _trace(self, metric: str, series: StatsSeries, statistic: Statistic, name: str, style: str) -> Trace:
        by_start = {point["ts"]: point for point in series["points"]}
        points = [by_start.get(start) for start in self.period.slots(self.period.step)]
        wording, sample = format_of(metric), "" if statistic == "sum" else " (n = {:,})"
        labels = [wording(point[statistic]) + sample.format(point["count"]) if point else "" for point in points]
        params = {**self.query.filters(), **series["group"], **LIST_PARAMS.get(metric, {"sort": "wait"})}
        if found := label_in(metric):
            params[found[0]] = found[1]
        link = page_url(self.access.tenant, "runs", params)
        return Trace(name, style, [point[statistic] if point else None for point in points], labels, link)


def _name_of(series: StatsSeries) -> str:
    return " ".join(filter(None, series["group"].values())) or ("unknown" if series["group"] else "")


def panels_for(request: HttpRequest, access: Access, period: Period) -> Panels:
    query = StatsQuery.parse(request.GET.dict() | period.params() | {"metric": "wait", "step": str(period.step)})
    # One version number may belong to several agents.
    if query.group_by == "version" and not query.agent:
        query = replace(query, group_by="agent,version")
    return Panels(access, query, period, PERCENTILES.get(request.GET.get("percentile", ""), "p95"))


@console_page
def analytics_page(request: HttpRequest, access: Access) -> HttpResponse:
    period, seen = period_of(request.GET), agents_seen(access)
    panels = panels_for(request, access, period)
    usual = ("wait", *STAGE_LABELS)
    timings = [
        name
        for name in dict.fromkeys([*usual, *sorted(seen["metrics"], key=is_in_a_panel)])
        if name in seen["metrics"] and is_timing(name)
    ]
    # A wait belongs to no one model.
    by_model = panels.query.model or panels.query.group_by == "model"
    metric = StatsQuery.parse({"metric": request.GET.get("metric") or ("llm_ttft" if by_model else "wait")}).metric
    releases = _releases(seen, panels)
    others = [*AMOUNT_LABELS, *(name for name in seen["metrics"] if name.startswith("score.") and not label_in(name))]
    panels.load([metric, *timings, *others, "unpriced"])
    untried = iter(dict.fromkeys([metric, *timings] if is_timing(metric) else timings))
    main = next((panel for name in untried if (panel := panels.of(name, releases))), None)
    labelled = dict.fromkeys(found[0] for name in seen["metrics"] if (found := label_in(name)))
    context = {
        "period": period,
        "selects": [
            *label_selects(request, seen),
            select(request, "model", "All models", seen["models"]),
            select(
                request,
                "group_by",
                "No split",
                seen["dimensions"],
                lambda name: f"Split by {name.removeprefix('tag.')}",
            ),
            Control("percentile", "Percentile", None, [(name, name) for name in PERCENTILES], panels.percentile),
        ],
        "percentile": panels.percentile,
        "is_split": bool(panels.query.group_by),
        "main": main,
        "histogram": main and _histogram(panels, main.metric),
        "timings": [panel for name in untried if (panel := panels.of(name))],
        "comparison": main and not panels.query.model and _against_earlier(request, panels),
        "amounts": [panel for name in others if name in seen["metrics"] and (panel := panels.of(name))],
        "labelled": [panel for score in labelled if (panel := panels.of_labels(score, seen["metrics"]))],
        "unpriced": "unpriced" in seen["metrics"] and panels.of("unpriced"),
        "has_other": any(OTHER in dict(control.options) for control in label_selects(request, seen)),
        "has_data": bool(seen["metrics"]),
    }
    return show(request, access, "analytics", context)


def _releases(seen: Agents, panels: Panels) -> list[tuple[int, str]]:
    """The latest versions that first appeared in this period. An agent's first version is no release."""
    found = [
        (each["first_seen"], f"{agent['agent'] or ''} {each['version']}")
        for agent in seen["agents"]
        for each in agent["versions"][:-1]
        if panels.query.agent in (None, agent["agent"]) and each["version"]
    ]
    return sorted(pair for pair in found if panels.period.since <= pair[0] < panels.period.until)[-RELEASES_MARKED:]


def _against_earlier(request: HttpRequest, panels: Panels) -> Comparison | None:
    comparison = compare(panels.access, CompareQuery.parse(request.GET.dict() | panels.period.params()))
    return None if comparison["verdict"] == "too_few" else comparison


def _histogram(panels: Panels, metric: str) -> dict[str, object] | None:
    found = stats(panels.access, replace(panels.query, metric=metric, group_by="", histogram=True))["series"]
    return histogram_of(found[0], format_of(metric)) if found else None
