"""Noting whose call each run is, and keeping an erased caller out of a session that others go on using."""

from collections import defaultdict
from typing import NamedTuple

from common.sql import integers, query
from runs.models import RunName
from runs.pipeline.batches import Context, IncomingEvent, RunBatch
from runs.pipeline.redacting import redact_id
from runs.store import callers
from runs.store.callers import Mention, caller_key
from runs.store.names import pks_by_key

ERASED = """
    SELECT name_key, array_agg(caller_key), max(erased_at), bool_or(was_shared) FROM runs_erasedcaller
    WHERE tenant_id = %s AND name_key = ANY (%s::int8[]) GROUP BY name_key
"""


class Session(NamedTuple):
    """A run id whose run was erased with one or more of its callers."""

    erased_callers: list[int]
    erased_at: float
    was_shared: bool


def identify_caller(context: Context, batch: RunBatch) -> None:
    """Sets the caller that the run shows: the first that is named, unless a `run.started` names another."""
    run = batch.run
    for each in batch.incoming:
        is_shown = each.caller_key is not None and (run.user_key is None or each.event.facts.type == "run.started")
        if is_shown and each.caller_key != run.user_key:
            run.user_id, run.user_key = _shown_id(context, each), each.caller_key


def record_callers(context: Context, batches: list[RunBatch]) -> None:
    mentions = {
        Mention(batch.run.id, each.caller_key, each.event.facts.trace or 0): each
        for batch in batches
        for each in batch.incoming
        if each.caller_key is not None
    }
    new = callers.unrecorded(mentions)
    callers.record({mention: caller_key(context.tenant, _shown_id(context, mentions[mention])) for mention in new})


def _shown_id(context: Context, each: IncomingEvent) -> str:
    return redact_id(each.reading.user_id or "", context.redactor, each.scanned.scan)


def screen_erased_sessions(context: Context, incoming: list[IncomingEvent]) -> None:
    """Under the id of a run that went with its caller, lets other callers' new events in, and marks the rest."""
    names = {each.run_key for each in incoming if each.run_key is not None}
    sessions = {key: Session(*rest) for key, *rest in query(ERASED, context.tenant.pk, integers(names))}
    if not sessions:
        return
    screened = [(each, each.run_key) for each in incoming if each.run_key is not None and each.run_key in sessions]
    traces = {each.event.facts.trace for each, _ in screened if each.event.facts.trace is not None}
    pks = pks_by_key(context.tenant, {*traces, *sessions})
    named = _callers_named(incoming)
    in_use = {name for name in sessions if pks.get(name, True)}
    for each, name in screened:
        trace, session = each.event.facts.trace, sessions[name]
        theirs = named[trace or name] if trace or each.caller_key is None else {each.caller_key}
        is_retry = pks.get(trace, True) is None if trace else each.event.ts < session.erased_at
        if is_retry or not theirs.isdisjoint(session.erased_callers):
            each.is_erased = True
        elif theirs:
            in_use.add(name)
        elif trace and (session.was_shared or name in in_use):
            # The span that names the caller often comes last. Until then, the trace is a run of its own.
            each.run_key = None
        else:
            each.is_erased = name not in in_use
    RunName.objects.filter(tenant=context.tenant, key__in=in_use, run=None).delete()


def _callers_named(incoming: list[IncomingEvent]) -> dict[int | None, set[int]]:
    """Gives the callers that each trace names. Events outside any trace count under their run's id."""
    named: dict[int | None, set[int]] = defaultdict(set)
    for each in incoming:
        if each.caller_key is not None:
            named[each.event.facts.trace or each.run_key].add(each.caller_key)
    return named
