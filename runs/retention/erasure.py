"""Erasing a run, or every run of a caller, and holding a run back from that and from retention."""

from collections.abc import Callable
from typing import NamedTuple, TypedDict

from django.db.models import Q, QuerySet

from runs.drain.arrivals import redactor_of
from runs.models import Run, RunName
from runs.queries.params import QueryError, RunNotFound
from runs.queries.summaries import get_run
from runs.retention.deleting import add_tombstones, clear_leftovers, delete_some
from runs.retention.unread import Ids, catch_up, drop_set_aside, set_aside_ids
from runs.revision import revise
from telemetry.redaction import normalise_identity
from tenants import audit
from tenants.access import Access
from tenants.models import Tenant


class OnHold(QueryError):
    status = 409
    code = "run_on_hold"


class StillDraining(QueryError):
    status = 503
    code = "backlog_not_drained"


class Erased(TypedDict):
    erased_runs: int


class Found(NamedTuple):
    runs: QuerySet[Run]
    # The keyed hashes of all their ids, and of the ids of runs that exist only as set-aside events.
    keys: set[int]
    has_set_aside: bool


def set_hold(by: Access, run_id: str, on_hold: bool) -> None:
    with revise(by.tenant) as revision:
        run = get_run(by, run_id)
        if run.on_hold != on_hold:
            run.on_hold = on_hold
            revision.changed(run)
            audit.record(by, "run.held" if on_hold else "run.released", run_id=run.name)


def erase_run(by: Access, run_id: str, include_held: bool = False) -> Erased:
    drained = catch_up(by.tenant)
    found = _find(by.tenant, {by.tenant.hash(run_id)}, Q(pk=None), lambda ids: False)
    if drained and not (found.has_set_aside or found.runs.exists()):
        raise RunNotFound("This tenant has no run with that id.")
    return _erase(by, found, include_held, drained, "run.erased", run_id=run_id)


def erase_caller(by: Access, user_id: str, include_held: bool = False) -> Erased:
    drained = catch_up(by.tenant)
    found = find_caller(by.tenant, user_id)
    return _erase(by, found, include_held, drained, "caller.erased", user_id=normalise_identity(user_id))


def find_caller(tenant: Tenant, user_id: str) -> Found:
    """By their id, however a phone number or an address is typed, or by its pseudonym."""
    user_keys = {tenant.hash(normalise_identity(user_id))}
    if "[" in user_id:
        user_keys.update(filter(None, tenant.runs.filter(user_id=user_id).values_list("user_key", flat=True)))
    pseudonym_of = redactor_of(tenant).identifier

    def is_theirs(ids: Ids) -> bool:
        return any(
            tenant.hash(normalise_identity(caller)) in user_keys or pseudonym_of(caller) == user_id
            for caller in ids.callers
        )

    return _find(tenant, set(), Q(user_key__in=user_keys), is_theirs)


def _find(tenant: Tenant, keys: set[int], stored: Q, is_theirs: Callable[[Ids], bool]) -> Found:
    """A set-aside event can be what ties a trace to its run, or a run to its caller, so ids are followed to the end."""
    set_aside = list(set_aside_ids(tenant))
    keys = keys.union(*(ids.runs for ids in set_aside if is_theirs(ids)))
    run_ids = set(tenant.runs.filter(stored).values_list("pk", flat=True))
    while True:
        run_ids.update(filter(None, RunName.objects.filter(tenant=tenant, key__in=keys).values_list("run", flat=True)))
        keys.update(RunName.objects.filter(run__in=run_ids).values_list("key", flat=True))
        linked = [ids.runs for ids in set_aside if _belongs(ids, keys)]
        if keys.issuperset(key for runs in linked for key in runs):
            break
        keys.update(*linked)
    # By name, so that a trace which is merged into another run meanwhile is still found.
    named = RunName.objects.filter(tenant=tenant, key__in=keys).values("run")
    return Found(tenant.runs.filter(pk__in=named), keys, bool(linked))


def _belongs(ids: Ids, keys: set[int]) -> bool:
    return not (keys.isdisjoint(ids.runs) and keys.isdisjoint(ids.mentions))


def _erase(by: Access, found: Found, include_held: bool, drained: bool, action: str, **named: str) -> Erased:
    tenant, erased = by.tenant, 0
    if not include_held:
        _refuse_held(found.runs, "Nothing was erased.")
    runs = found.runs if include_held else found.runs.filter(on_hold=False)
    held = found.runs.filter(on_hold=True).count()
    try:
        if found.has_set_aside:
            drop_set_aside(tenant, lambda ids: _belongs(ids, found.keys))
        known = RunName.objects.filter(tenant=tenant, key__in=found.keys).values_list("key", flat=True)
        add_tombstones(tenant, found.keys.difference(known))
        while count := delete_some(tenant, runs, tombstones=True):
            erased += count
        clear_leftovers()
    finally:
        audit.record(by, action, runs=erased, on_hold=held, **named)
    _refuse_held(found.runs, "The others were erased.")
    if not drained:
        raise StillDraining("What was stored is erased, but the inbox is long and may hold more. Ask again shortly.")
    return {"erased_runs": erased}


def _refuse_held(runs: QuerySet[Run], outcome: str) -> None:
    if held := runs.filter(on_hold=True).count():
        subject = "One run is" if held == 1 else f"{held:,} runs are"
        raise OnHold(f"{subject} on hold. {outcome} Release the hold, or ask to include held runs (`include_held`).")
