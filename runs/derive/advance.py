"""Updating runs' derived figures with their next events. Drains and rebuilds both use this code."""

from msgspec.structs import replace

from common.sql import copy_rows
from runs.derive import turns
from runs.derive.ancestry import mute_ancestors
from runs.derive.lifecycle import follow_lifecycle, show_failure, show_times
from runs.derive.samples import event_samples, run_samples
from runs.derive.series_labels import series_labels
from runs.derive.totals import add_samples, note_models, show_totals, subtract_samples, take_latest
from runs.formats.records import Mark, Muted
from runs.models import Failure, Run, Status
from runs.store import log
from runs.store.ledger import Ledger
from runs.store.log import Batch, Event
from tenants.models import Tenant

FAILURE_COLUMNS = {
    "tenant_id": "int8",
    "run_id": "int8",
    "seq": "int4",
    "ts": "float8",
    "source": "text",
    "group": "int8",
}


def advance(tenant: Tenant, ledger: Ledger, batch: Batch, lost: bool = False) -> None:
    """Adds the events to their runs' figures, turns and ledger. `take_labels` must have seen the events first.

    This sets `muted` on the batch's events, and updates it on stored ones. `lost` marks the runs as having fallen
    silent. Without it, a run that was lost is no longer lost.
    """
    for run, labels in series_labels(tenant, [run for run in batch if not run.tally.series_labels]).items():
        run.tally.series_labels = labels
    counted_before = list(map(run_samples, batch))
    remuted = mute_ancestors(batch)
    changes = [_take(ledger, run, events, remuted.get(run), lost) for run, events in batch.items()]
    turns.refold(ledger, [change for change in changes if change.marks or change.end_moved])
    log.update_muted([(run.id, e.seq, e.muted) for run, pairs in remuted.items() for e, _ in pairs], keep=Muted.SPAN)
    _record_failures(tenant, batch)
    for (run, events), before in zip(batch.items(), counted_before, strict=True):
        tally = run.tally
        show_failure(run)
        show_totals(run)
        tally.derived_seq = events[-1].seq if events else tally.derived_seq
        assert tally.series_labels is not None
        ledger.replace(tally.series_labels, before, run_samples(run))


def _take(
    ledger: Ledger, run: Run, events: list[Event], remuted: list[tuple[Event, int]] | None, lost: bool
) -> turns.TurnChange:
    tally, end_before = run.tally, (run.ended_at, run.status == Status.LOST)
    run.status = Status.LOST if lost else Status.RUNNING
    tally.lost_ts = run.seen_at if lost else None
    follow_lifecycle(tally, events)
    show_times(run)
    marks = _uncount(ledger, run, remuted) if remuted else []
    _count(ledger, run, events)
    return turns.TurnChange(
        run, marks + turns.marks_of(events), end_before != (run.ended_at, run.status == Status.LOST)
    )


def _count(ledger: Ledger, run: Run, events: list[Event]) -> None:
    tally = run.tally
    has_first_account = "first" in tally.accounts
    for event in events:
        facts = event.facts
        if has_first_account and facts.account == "second":
            event.muted |= Muted.RESTATED
            continue
        if facts.gauges or facts.notes:
            take_latest(run, event)
        if (event.user_text or event.agent_text) and (tally.last_said is None or event.at >= tally.last_said[0]):
            tally.last_said = event.line
    if samples := event_samples(events):
        assert tally.series_labels is not None
        ledger.enter(ledger.adds, tally.series_labels, samples)
        add_samples(tally, samples)
        note_models(run, samples)


def _uncount(ledger: Ledger, run: Run, remuted: list[tuple[Event, int]]) -> list[Mark]:
    """Subtracts the usage and errors of stored spans whose descendants turn out to report them too."""
    changed = []
    for event, muted_before in remuted:
        after = event_samples([event])
        if gone := [sample for sample in event_samples([replace(event, muted=muted_before)]) if sample not in after]:
            assert run.tally.series_labels is not None
            ledger.enter("removed", run.tally.series_labels, gone)
            subtract_samples(run.tally, gone)
            changed.append(event)
    if failed := [event.seq for event in changed if event.facts.error and event.muted & Muted.ERROR]:
        Failure.objects.filter(run=run, seq__in=failed).delete()
    return turns.marks_of(changed)


def _record_failures(tenant: Tenant, batch: Batch) -> None:
    rows = [
        (tenant.pk, run.id, event.seq, event.ts, event.facts.error, event.facts.error_group or 0)
        for run, events in batch.items()
        for event in events
        if event.facts.error and not event.muted & (Muted.ERROR | Muted.RESTATED)
    ]
    if rows:
        copy_rows("runs_failure", FAILURE_COLUMNS, rows)
