"""The Compare page, which shows whether one release did better than another."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse
from msgspec.structs import replace

from dashboard import formats
from dashboard.charts import Format
from dashboard.geometry import Versus, share, versus
from dashboard.pages.common import Control, console_page, label_selects, show
from dashboard.periods import period_of
from dashboard.vocabulary import STAGE_LABELS, format_of
from runs.queries.agents import Agent, Agents, agents_seen
from runs.queries.compare import CompareQuery, Comparison, Difference, Row, compare
from runs.queries.links import page_url
from tenants.access import Access

# Each release that is shown costs one comparison. Older releases can be chosen by hand.
RELEASES_SHOWN = 6
TONES = {"slower": "bad", "faster": "good", "same": "neutral", "too_few": "neutral"}
TIMING_VERDICTS = {"higher": ("Slower", "bad"), "lower": ("Faster", "good")}
RATE_VERDICTS = {"higher": ("More", "bad"), "lower": ("Fewer", "good")}
# Only the application knows whether a high score is a good one.
SCORE_VERDICTS = {"higher": ("Higher", "info"), "lower": ("Lower", "info")}
UNCLEAR_VERDICTS = {"same": ("No clear change", "neutral"), "too_few": ("Too few calls to tell", "neutral")}


@dataclass(frozen=True)
class Release:
    query: CompareQuery
    comparison: Comparison
    url: str

    @property
    def tone(self) -> str:
        return TONES[self.comparison["verdict"]]


@console_page
def compare_page(request: HttpRequest, access: Access) -> HttpResponse:
    seen, by_period = agents_seen(access), request.GET.get("by") == "period"
    context = (_periods if by_period else _versions)(request, access, seen)
    if comparison := context.get("comparison"):
        context |= {"tone": TONES[comparison["verdict"]], "tables": _tables(comparison), "versus": _medians(comparison)}
    return show(request, access, "compare", context | {"by_period": by_period})


def _periods(request: HttpRequest, access: Access, seen: Agents) -> dict[str, Any]:
    period = period_of(request.GET)
    query = CompareQuery.parse(request.GET.dict() | period.params())
    return {"period": period, "selects": label_selects(request, seen), "comparison": compare(access, query)}


def _versions(request: HttpRequest, access: Access, seen: Agents) -> dict[str, Any]:
    agents = {
        agent["agent"] or "": versions for agent in _by_latest_release(seen) if len(versions := _named(agent)) > 1
    }
    if not agents:
        return {}
    releases = [_release(access, name, *agents[name][:2]) for name in list(agents)[:RELEASES_SHOWN]]
    asked = CompareQuery.parse(request.GET)
    name = asked.agent if asked.agent in agents else min(releases, key=lambda each: each.tone != "bad").query.agent
    versions = agents[name or ""]
    new = asked.version if asked.version in versions else versions[0]
    earlier = versions[(versions.index(new) + 1) % len(versions)]
    base = asked.base_version if asked.base_version in versions else earlier
    query = replace(asked, agent=name, version=new, base_version=base, since=asked.since or 0)
    return {
        "releases": releases,
        "query": query,
        "comparison": next((each.comparison for each in releases if each.query == query), None)
        or compare(access, query),
        "selects": [
            Control("agent", "Agent", None, [(each, each or "unknown") for each in agents], name or ""),
            Control("base_version", "Earlier version", None, [(v, f"From {v}") for v in versions], base),
            Control("version", "Later version", None, [(v, f"To {v}") for v in versions], new),
            label_selects(request, seen)[-1],
        ],
    }


def _by_latest_release(seen: Agents) -> list[Agent]:
    return sorted(seen["agents"], key=lambda agent: -agent["versions"][0]["first_seen"])


def _named(agent: Agent) -> list[str]:
    return [each["version"] for each in agent["versions"] if each["version"]]


def _release(access: Access, agent: str, version: str, base_version: str) -> Release:
    query = CompareQuery(agent=agent or None, version=version, base_version=base_version, since=0)
    url = page_url(access.tenant, "compare", {"agent": agent, "base_version": base_version, "version": version})
    return Release(query, compare(access, query), url)


def _medians(comparison: Comparison) -> Versus | None:
    stages = {row["metric"]: row["p50"] for row in comparison["timings"] if row["metric"] in STAGE_LABELS}
    before = {name: each["base"]["value"] for name, each in stages.items() if each["base"]}
    after = {name: each["new"]["value"] for name, each in stages.items() if each["new"]}
    return None if comparison["verdict"] == "too_few" else versus(("Median before", before), ("Median after", after))


def _tables(comparison: Comparison) -> list[dict[str, Any]]:
    order = {name: place for place, name in enumerate(("wait", *STAGE_LABELS))}
    timings = sorted(comparison["timings"], key=lambda row: order.get(row["metric"], len(order)))
    tables = [
        _table("Median", [(row, row["p50"], format_of(row["metric"])) for row in timings], TIMING_VERDICTS),
        _table(
            "Slowest turns (p95)", [(row, row["p95"], format_of(row["metric"])) for row in timings], TIMING_VERDICTS
        ),
        _table("Outcomes", [(row, row["mean"], formats.percent) for row in comparison["rates"]], RATE_VERDICTS),
        _table("Scores (mean)", [(row, row["mean"], formats.number) for row in comparison["scores"]], SCORE_VERDICTS),
        _table("Scores (share)", [(row, row["mean"], formats.percent) for row in comparison["labels"]], SCORE_VERDICTS),
    ]
    return [table for table in tables if table["rows"]]


def _table(
    title: str, rows: list[tuple[Row, Difference, Format]], verdicts: dict[str, tuple[str, str]]
) -> dict[str, Any]:
    changes = [change for _, difference, _ in rows if (change := difference["change"])]
    reach = max((abs(end or 0) for each in changes for end in (each["low"], each["value"], each["high"])), default=0)
    shown = [_row(*row, UNCLEAR_VERDICTS | verdicts, reach or 1) for row in rows]
    return {"title": title, "rows": shown, "is_timing": verdicts is TIMING_VERDICTS}


def _row(
    row: Row, difference: Difference, wording: Format, verdicts: dict[str, tuple[str, str]], reach: float
) -> dict[str, Any]:
    before, after, change = difference["base"], difference["new"], difference["change"]
    ends = (change["low"], change["value"], change["high"]) if change else (None, None, None)
    low, middle, high = (
        None if end is None else (_signed(end, wording), share(end + reach, 2 * reach)) for end in ends
    )
    verdict, tone = verdicts[difference["verdict"]]
    figures = {
        "before": wording(before["value"] if before else None),
        "after": wording(after["value"] if after else None),
    }
    return {**row, **figures, "low": low, "change": middle, "high": high, "verdict": verdict, "tone": tone}


def _signed(value: float, wording: Format) -> str:
    return f"{'−' if value < 0 else '+' if value else ''}{wording(abs(value))}"
