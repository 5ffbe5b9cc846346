"""Two versions or two periods side by side, with what the samples can and cannot tell."""

import math
from typing import Literal, TypedDict

from msgspec.structs import replace

from common.errors import RequestError
from common.units import DAY
from runs.derive.score_labels import ANY, label_in
from runs.queries import intervals
from runs.queries.headline import STAGE_NAMES, duration_text
from runs.queries.intervals import Estimate
from runs.queries.params import Text, Time
from runs.queries.rollups import STAGES, Measured, measure, whole_minutes
from runs.queries.stats import PeriodQuery, metrics_seen
from tenants.access import Access

DEFAULT_SECONDS = 30 * DAY
# Turns of one call resemble each other, so many turns from a few calls prove little.
LEAST_CALLS = 10
# Many figures are tested at once. Asking that a change also be large enough to matter keeps chance findings out.
LEAST_SHARE = 0.05
LEAST_MS = 20
RATES = {"unanswered": "turns", "interrupted": "turns", "runs_with_errors": "runs"}
TOO_FEW = "Too few calls to tell."

Verdict = Literal["higher", "lower", "same", "too_few"]


class CompareQuery(PeriodQuery, kw_only=True):
    """The plain parameters choose the newer side. The base is the same but for the `base_` ones."""

    base_version: Text | None = None
    base_since: Time | None = None
    base_until: Time | None = None


class Side(TypedDict):
    version: str | None
    since: int
    until: int
    runs: int


class Difference(TypedDict):
    base: Estimate | None
    new: Estimate | None
    # The change is the new value minus the base.
    change: Estimate | None
    verdict: Verdict


class Row(TypedDict):
    metric: str
    base_count: int
    new_count: int
    verdict: Verdict


class TimingRow(Row):
    p50: Difference
    p95: Difference


class MeanRow(Row):
    mean: Difference


class Comparison(TypedDict):
    base: Side
    new: Side
    verdict: Literal["slower", "faster", "same", "too_few"]
    # This names the stage that slowed down most.
    blame: str | None
    text: str
    timings: list[TimingRow]
    rates: list[MeanRow]
    scores: list[MeanRow]
    # These compare each label's share of its score.
    labels: list[MeanRow]


def compare(access: Access, query: CompareQuery) -> Comparison:
    seen = metrics_seen(access)
    scores = [name for name in seen if name.startswith("score.")]
    timings = ["wait", *STAGES, *(name for name in seen if "." in name and name not in scores)]
    labels = {name: f"{found[0]}={ANY}" for name in scores if (found := label_in(name)) and found[1] != ANY}
    metrics = {*timings, *scores, *labels.values(), *RATES, *RATES.values()}
    base_side, base = _side(access, _base_of(query), metrics)
    new_side, new = _side(access, query, metrics)
    enough = min(base_side["runs"], new_side["runs"]) >= LEAST_CALLS
    rows = [_timing(name, base[name], new[name], enough) for name in timings if base[name].count or new[name].count]
    verdict, blame, text = _conclude(rows)
    return {
        "base": base_side,
        "new": new_side,
        "verdict": verdict,
        "blame": blame,
        "text": text,
        "timings": rows,
        "rates": _shares(RATES, base, new, enough),
        "scores": [
            _mean(name, base[name], new[name], enough, intervals.mean(base[name]), intervals.mean(new[name]))
            for name in scores
            if not label_in(name) and (base[name].count or new[name].count)
        ],
        "labels": _shares(labels, base, new, enough),
    }


def _shares(wholes: dict[str, str], base: dict[str, Measured], new: dict[str, Measured], enough: bool) -> list[MeanRow]:
    return [
        _mean(name, base[whole], new[whole], enough, *(intervals.rate(s[name], s[whole]) for s in (base, new)))
        for name, whole in wholes.items()
        if base[whole].count or new[whole].count
    ]


def _base_of(query: CompareQuery) -> CompareQuery:
    if query.base_version is not None:
        if query.version is None:
            raise RequestError("`base_version` needs a `version` to compare it with.")
        query = replace(query, version=query.base_version)
    elif query.since is None:
        raise RequestError("Give `base_version` and `version`, or a period from `since`.")
    elif query.base_since is None and query.base_until is None:
        since, until = whole_minutes(*query.period())
        return replace(query, since=max(0, 2 * since - until), until=since)
    if query.base_since is None and query.base_until is None:
        return query
    until_new = query.since and query.since // 60 * 60
    return replace(query, since=query.base_since, until=until_new if query.base_until is None else query.base_until)


def _side(access: Access, query: CompareQuery, metrics: set[str]) -> tuple[Side, dict[str, Measured]]:
    since, until = whole_minutes(*query.period(DEFAULT_SECONDS))
    measured = measure(access.tenant, metrics, since, until, query.filters())
    return {"version": query.version, "since": since, "until": until, "runs": measured["runs"].count}, measured


def _timing(metric: str, base: Measured, new: Measured, enough: bool) -> TimingRow:
    least = LEAST_MS if metric == "wait" or metric in STAGES else 0
    p50, p95 = (
        _difference(intervals.percentile(base, share), intervals.percentile(new, share), enough, least)
        for share in (0.5, 0.95)
    )
    verdict = p95["verdict"] if p50["verdict"] == "same" and p95["verdict"] != "too_few" else p50["verdict"]
    return {
        "metric": metric,
        "base_count": base.count,
        "new_count": new.count,
        "verdict": verdict,
        "p50": p50,
        "p95": p95,
    }


def _mean(
    metric: str, base: Measured, new: Measured, enough: bool, before: Estimate | None, after: Estimate | None
) -> MeanRow:
    mean = _difference(before, after, enough, 0)
    return {
        "metric": metric,
        "base_count": base.count,
        "new_count": new.count,
        "verdict": mean["verdict"],
        "mean": mean,
    }


def _difference(base: Estimate | None, new: Estimate | None, enough: bool, least: float) -> Difference:
    change = intervals.difference(base, new) if base and new else None
    verdict: Verdict = "too_few"
    if enough and base and change and change["low"] is not None and change["high"] is not None:
        matters = abs(change["value"]) >= max(least, LEAST_SHARE * abs(base["value"]))
        verdict = "higher" if matters and change["low"] > 0 else "lower" if matters and change["high"] < 0 else "same"
    return {"base": base, "new": new, "change": change, "verdict": verdict}


def _conclude(rows: list[TimingRow]) -> tuple[Literal["slower", "faster", "same", "too_few"], str | None, str]:
    told = [row for row in rows if row["verdict"] != "too_few"]
    if not told:
        return "too_few", None, TOO_FEW
    wait = next((row for row in told if row["metric"] == "wait"), None)
    parts = [row for row in told if row["metric"] in STAGES] or [row for row in told if row is not wait]
    slower, faster = (_most_changed(parts, direction, wait) for direction in ("higher", "lower"))
    blame = slower["metric"] if slower else None
    if wait and wait["verdict"] == "lower":
        return "faster", blame, f"Faster: {'; '.join(_moved(row) for row in (wait, faster) if row)}."
    if wait and wait["verdict"] == "higher":
        return "slower", blame, f"Slower: {'; '.join(_moved(row) for row in (wait, slower) if row)}."
    if wait:
        though = f", though {_moved(stage)}" if (stage := slower or faster) else ""
        return "same", blame, f"No clear change in the wait{though}."
    if slower:
        return "slower", blame, f"Slower: {_moved(slower)}."
    return ("faster", None, f"Faster: {_moved(faster)}.") if faster else ("same", None, "No clear change.")


def _most_changed(rows: list[TimingRow], direction: Verdict, wait: TimingRow | None) -> TimingRow | None:
    """Picks the stage that changed an average turn most. It weighs less if few turns have it, or only its p95 moved."""

    def weight(row: TimingRow) -> float:
        statistic, difference = _deciding(row)
        reach = min(1, row["new_count"] / wait["new_count"]) if wait else 1
        change = difference["change"]["value"] if difference["change"] else math.nan
        return abs(change) * reach * (1 if statistic == "median" else 0.1)

    return max((row for row in rows if row["verdict"] == direction), key=weight, default=None)


def _deciding(row: TimingRow) -> tuple[str, Difference]:
    return ("median", row["p50"]) if row["p50"]["verdict"] == row["verdict"] else ("p95", row["p95"])


def _moved(row: TimingRow) -> str:
    statistic, difference = _deciding(row)
    name = {"wait": "the wait", **STAGE_NAMES, "tool": "tool time"}.get(row["metric"])
    text = (lambda ms: f"{ms:,.0f} ms" if ms < 10_000 else duration_text(ms)) if name else "{:,.4g}".format
    before, after = (text(side["value"]) for side in (difference["base"], difference["new"]) if side)
    return f"{name or row['metric']} went from {before} to {after} ({statistic})"
