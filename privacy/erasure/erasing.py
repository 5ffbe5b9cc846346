"""Erasing a run, or every run of a caller."""

from collections.abc import Callable
from functools import partial
from typing import Literal, TypedDict

from django.db.models import Q, QuerySet

from common.errors import RequestError, RunNotFound
from privacy.erasure.finding import Caller, Found, find_caller, find_run
from privacy.erasure.tombstones import add_tombstones, delete_callers_runs, delete_with_tombstones
from privacy.erasure.unstored import catch_up, drop_set_aside
from runs.models import Run, RunCaller, RunName
from runs.rewrite.batches import first_batch
from runs.rewrite.optimistic import rewrite_runs
from runs.store.revision import Revision
from telemetry.redaction import normalise_identity
from tenants import audit
from tenants.access import Access

# This says what becomes of runs on hold. With `refuse`, one of them stops the whole erasure.
Held = Literal["refuse", "keep", "erase"]


class OnHold(RequestError):
    status = 409
    code = "run_on_hold"

    def __init__(self, what_happened: str) -> None:
        super().__init__(f"{what_happened} Release the hold, or ask to include held runs (`include_held`).")
        self.what_happened = what_happened


class ChangedMeanwhile(RequestError):
    status = 409
    code = "run_changed"


class StillDraining(RequestError):
    status = 503
    code = "backlog_not_drained"


class Erased(TypedDict):
    erased_runs: int


def erase_run(by: Access, run_id: str, held: Held = "refuse", check: Callable[[Found], None] | None = None) -> Erased:
    """`check` is as for `erase_caller`."""
    drained = catch_up(by.tenant)
    found = find_run(by.tenant, run_id)
    if drained and not (found.has_set_aside or found.runs.exists()):
        raise RunNotFound("This tenant has no run with that id.")
    runs = _checked(found.runs, partial(check, found)) if check else found.runs
    erased = _erase(by, found, runs, held, delete_with_tombstones, "run.erased", run_id=run_id)
    return _reply(erased, drained)


def erase_caller(
    by: Access, user_id: str, held: Held = "refuse", check: Callable[[Caller], None] | None = None
) -> Erased:
    """A run that they shared with other callers goes whole.

    `check` sees what was found once the inbox is drained, and stops the erasure by raising. A run that gains a hold or
    a caller after that is kept.
    """
    drained = catch_up(by.tenant)
    caller = find_caller(by.tenant, user_id)
    runs = _checked(caller.found.runs, partial(check, caller)) if check else caller.found.runs
    others = caller.others.filter(run__on_hold=False) if held == "keep" else caller.others
    details = {"user_id": normalise_identity(user_id), "other_callers": others.values("shown_key").distinct().count()}
    erased = _erase(by, caller.found, runs, held, partial(delete_callers_runs, caller), "caller.erased", **details)
    return _reply(erased, drained)


def _checked(runs: QuerySet[Run], check: Callable[[], None]) -> QuerySet[Run]:
    """Narrows the runs to those that stay as the check saw them. Each batch asks again, with the log locked."""
    held = list(runs.filter(on_hold=True).values_list("pk", flat=True))
    callers = RunCaller.objects.filter(run__in=runs)
    newcomers = callers.exclude(key__in=set(callers.values_list("key", flat=True)))
    check()
    return runs.filter(Q(on_hold=False) | Q(pk__in=held)).exclude(pk__in=newcomers.values("run"))


def _erase(
    by: Access,
    found: Found,
    runs: QuerySet[Run],
    held: Held,
    delete: Callable[[Revision, list[Run]], int],
    action: str,
    **details: object,
) -> int:
    tenant, erased = by.tenant, 0
    on_hold = found.runs.filter(on_hold=True)
    if held == "refuse":
        _refuse_held(on_hold, "Nothing was erased.")
    keys, details["on_hold"] = found.keys, on_hold.count()
    if held != "erase":
        runs = runs.filter(on_hold=False)
        keys = keys.difference(RunName.objects.filter(run__in=on_hold).values_list("key", flat=True))
    try:
        drop_set_aside(tenant, lambda ids: ids.belongs_to(keys))
        known = RunName.objects.filter(tenant=tenant, key__in=keys).values_list("key", flat=True)
        add_tombstones(tenant, keys.difference(known))
        while batch := first_batch(runs):
            erased += rewrite_runs(tenant, batch, delete, among=runs)
    finally:
        audit.record(by, action, runs=erased, held=held, **details)
    if held != "keep":
        _refuse_held(on_hold.all(), "The others were erased.")
    if found.runs.filter(on_hold=False).exclude(pk__in=runs.values("pk")).exists():
        raise ChangedMeanwhile("A run gained a caller during the erasure, and is kept. Any others were erased.")
    return erased


def _refuse_held(on_hold: QuerySet[Run], outcome: str) -> None:
    if count := on_hold.count():
        subject = "One run is" if count == 1 else f"{count:,} runs are"
        raise OnHold(f"{subject} on hold. {outcome}")


def _reply(erased: int, drained: bool) -> Erased:
    if not drained:
        raise StillDraining(
            "What was found is erased, but the workers are behind and may find more. Ask again shortly."
        )
    return {"erased_runs": erased}
