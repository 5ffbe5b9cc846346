"""Which callers each run holds. They are stored as keyed hashes, so they can be found after the content has expired."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db.models import Count, Q, QuerySet
from django.db.models.functions import Greatest

from common.sql import copy_rows, integers, query
from runs.models import Run, RunCaller
from telemetry.redaction import normalise_identity
from tenants.models import Tenant

COLUMNS = {"run_id": "int8", "key": "int8", "trace": "int8", "shown_key": "int8"}


class Mention(NamedTuple):
    """That a caller is named in one trace of a run. The trace is 0 for an event outside any."""

    run_id: int
    key: int
    trace: int


def caller_key(tenant: Tenant, user_id: str) -> int:
    return tenant.hash(normalise_identity(user_id))


def unrecorded(mentions: Iterable[Mention]) -> set[Mention]:
    if not (new := set(mentions)):
        return new
    # Comparing whole rows leaves the planner no other index, whatever it believes about the table.
    sql = """
        SELECT held.* FROM unnest(%s::int8[], %s::int8[], %s::int8[]) AS wanted (run_id, key, trace), LATERAL (
            SELECT run_id, key, trace FROM runs_runcaller
            WHERE (run_id, key, trace) >= (wanted.run_id, wanted.key, wanted.trace) ORDER BY run_id, key, trace LIMIT 1
        ) AS held
    """
    return new.difference(query(sql, *map(integers, zip(*new, strict=True))))


def record(shown_keys: dict[Mention, int]) -> None:
    if shown_keys:
        copy_rows("runs_runcaller", COLUMNS, [(*mention, shown_key) for mention, shown_key in shown_keys.items()])


def count_callers(run: Run) -> int:
    return sum(_counted(RunCaller.objects.filter(run=run)).values_list("callers", flat=True))


def shared_among(runs: QuerySet[Run] | list[Run]) -> QuerySet[Any]:
    """Gives the primary keys of the runs that hold more than one caller."""
    return _counted(RunCaller.objects.filter(run__in=runs)).filter(callers__gt=1).values_list("run", flat=True)


def _counted(mentions: QuerySet[RunCaller]) -> QuerySet[Any]:
    """One id in our own events and one in the spans are one person, such as an account and its phone number."""
    counts = (Count("shown_key", distinct=True, filter=where) for where in (Q(trace=0), ~Q(trace=0)))
    return mentions.values("run").annotate(callers=Greatest(*counts))


def keys_behind(tenant: Tenant, pseudonym: str) -> set[int]:
    """Gives the key of the caller whom a run shows by this pseudonym, which a later rule may have brought."""
    runs = tenant.runs.filter(user_id=pseudonym) if "[" in pseudonym else tenant.runs.none()
    return set(filter(None, runs.values_list("user_key", flat=True).distinct()))
