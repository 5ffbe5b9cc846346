"""Erasing a run, or every run of a caller."""

from typing import NamedTuple, TypedDict

from django.db.models import QuerySet

from common.errors import RequestError, RunNotFound
from privacy.erasure.tombstones import add_tombstones, delete_with_tombstones
from privacy.erasure.unstored import Ids, catch_up, drop_set_aside, set_aside_ids
from runs.models import Run, RunName
from runs.pipeline.redacting import redactor_of
from runs.rewrite.batches import first_batch
from runs.rewrite.optimistic import rewrite_runs
from telemetry.redaction import normalise_identity, possible_identities
from tenants import audit
from tenants.access import Access
from tenants.models import Tenant


class OnHold(RequestError):
    status = 409
    code = "run_on_hold"


class AmbiguousCaller(RequestError):
    status = 409
    code = "ambiguous_caller"


class StillDraining(RequestError):
    status = 503
    code = "backlog_not_drained"


class Erased(TypedDict):
    erased_runs: int


class Found(NamedTuple):
    runs: QuerySet[Run]
    # These are the keyed hashes of all the runs' ids, and of the ids of runs that exist only as set-aside events.
    keys: set[int]
    has_set_aside: bool


def erase_run(by: Access, run_id: str, include_held: bool = False) -> Erased:
    drained = catch_up(by.tenant)
    found = _find(by.tenant, {by.tenant.hash(run_id)}, list(set_aside_ids(by.tenant)))
    if drained and not (found.has_set_aside or found.runs.exists()):
        raise RunNotFound("This tenant has no run with that id.")
    return _erase(by, found, include_held, drained, "run.erased", run_id=run_id)


def erase_caller(by: Access, user_id: str, include_held: bool = False) -> Erased:
    drained = catch_up(by.tenant)
    found = find_caller(by.tenant, user_id)
    return _erase(by, found, include_held, drained, "caller.erased", user_id=normalise_identity(user_id))


def find_caller(tenant: Tenant, user_id: str) -> Found:
    """Finds a caller's runs by the caller's id, however a phone number or an email is typed, or by its pseudonym.

    A number can be in service in several countries. Those may be different people, so only one caller is ever found.
    """
    set_aside, pseudonym_of = list(set_aside_ids(tenant)), redactor_of(tenant).identifier
    unstored = {caller: tenant.hash(normalise_identity(caller)) for ids in set_aside for caller in ids.callers}
    forms = [tenant.hash(form) for form in possible_identities(user_id)]
    stored = tenant.runs.values_list("user_key", flat=True).distinct()
    user_keys = {*stored.filter(user_key__in=forms), *(key for key in unstored.values() if key in forms)}
    if "+" in user_id and (forms[0] in user_keys or _was_erased(tenant, user_id)):
        user_keys &= {forms[0]}
    if len(user_keys) > 1:
        raise AmbiguousCaller("Callers in several countries have that number. Type it with + and its country code.")
    if "[" in user_id:
        user_keys.update(stored.filter(user_id=user_id, user_key__isnull=False))
        user_keys.update(key for caller, key in unstored.items() if pseudonym_of(caller) == user_id)
    keys = {key for ids in set_aside if any(unstored[each] in user_keys for each in ids.callers) for key in ids.runs}
    keys.update(
        RunName.objects.filter(run__in=tenant.runs.filter(user_key__in=user_keys)).values_list("key", flat=True)
    )
    return _find(tenant, keys, set_aside)


def _was_erased(tenant: Tenant, user_id: str) -> bool:
    """Says whether this caller was erased before. A repeated request must not go on to another country's caller."""
    reference = audit.reference(tenant, normalise_identity(user_id))
    return tenant.audit_entries.filter(action="caller.erased", details__user_id=reference, details__runs__gt=0).exists()


def _find(tenant: Tenant, keys: set[int], set_aside: list[Ids]) -> Found:
    """Follows ids until no more turn up, since a set-aside event can tie a trace to its run, or a run to its caller."""
    while True:
        named = RunName.objects.filter(tenant=tenant, key__in=keys).values("run")
        keys.update(RunName.objects.filter(run__in=named).values_list("key", flat=True))
        linked = [ids.runs for ids in set_aside if _belongs(ids, keys)]
        if keys.issuperset(key for runs in linked for key in runs):
            break
        keys.update(*linked)
    # The runs are selected through `RunName`, so that a trace which is merged into another run meanwhile is still
    # found.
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
        drop_set_aside(tenant, lambda ids: _belongs(ids, found.keys))
        known = RunName.objects.filter(tenant=tenant, key__in=found.keys).values_list("key", flat=True)
        add_tombstones(tenant, found.keys.difference(known))
        while batch := first_batch(runs):
            erased += rewrite_runs(tenant, batch, delete_with_tombstones, among=runs)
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
