"""The agents, versions and other labels that a tenant has sent. They come from the rollups, so they outlive runs."""

from itertools import groupby
from typing import TypedDict

from common.sql import query_afresh
from common.units import DAY, MINUTE
from runs.queries.rollups import dimensions_of
from runs.queries.stats import metrics_seen
from tenants.access import Access

VERSIONS = """
    SELECT agent, version, sum(runs)::bigint, min(first_seen), max(last_seen), array_agg(DISTINCT environment)
    FROM runs_series series, LATERAL (SELECT
        (SELECT sum(count) FROM runs_rollup WHERE series_id = series.id AND step = %(day)s) runs,
        (SELECT min(start) FROM runs_rollup WHERE series_id = series.id AND step = %(minute)s) first_seen,
        (SELECT max(start) FROM runs_rollup WHERE series_id = series.id AND step = %(minute)s) last_seen
        OFFSET 0
    ) seen
    WHERE tenant_id = %(tenant)s AND metric = 'runs' AND runs > 0
    GROUP BY agent, version ORDER BY agent = '', agent, min(first_seen) DESC, version DESC
"""
MODELS = "SELECT DISTINCT model FROM runs_series WHERE tenant_id = %s AND model <> '' ORDER BY model"


class Version(TypedDict):
    version: str | None
    runs: int
    first_seen: int
    last_seen: int
    environments: list[str]


class Agent(TypedDict):
    agent: str | None
    runs: int
    last_seen: int
    # The newest version comes first.
    versions: list[Version]


class Agents(TypedDict):
    agents: list[Agent]
    environments: list[str]
    models: list[str]
    metrics: list[str]
    # These are the values that `group_by` accepts.
    dimensions: list[str]


def agents_seen(access: Access) -> Agents:
    rows = query_afresh(VERSIONS, tenant=access.tenant.pk, day=DAY, minute=MINUTE)
    agents: list[Agent] = []
    for agent, own in groupby(rows, key=lambda row: row[0]):
        versions: list[Version] = [
            {
                "version": version or None,
                "runs": runs,
                "first_seen": first,
                "last_seen": last,
                "environments": [name for name in environments if name],
            }
            for _, version, runs, first, last, environments in own
        ]
        runs, last_seen = sum(each["runs"] for each in versions), max(each["last_seen"] for each in versions)
        agents.append({"agent": agent or None, "runs": runs, "last_seen": last_seen, "versions": versions})
    return {
        "agents": agents,
        "environments": sorted({name for row in rows for name in row[5] if name}),
        "models": [model for (model,) in query_afresh(MODELS, access.tenant.pk)],
        "metrics": metrics_seen(access),
        "dimensions": dimensions_of(access.tenant),
    }
