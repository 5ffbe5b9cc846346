"""Bringing runs' derived figures forward over their next events. Drains and rebuilds share this one path."""

from runs import log
from runs.derive import turns
from runs.derive.ancestry import mute_ancestors
from runs.derive.labels import series_labels
from runs.derive.ledger import Ledger
from runs.derive.lifecycle import follow_lifecycle, show_failure, show_times
from runs.derive.records import Mark, Muted
from runs.derive.samples import Sample, event_samples, run_samples
from runs.derive.totals import add_samples, show_totals, subtract_samples, take_latest
from runs.log import Batch, Logged
from runs.models import Failure, Run, Status
from tenants.models import Tenant

MOST_MODELS = 20


def advance(tenant: Tenant, ledger: Ledger, batch: Batch, lost: bool = False) -> None:
    """Labels must have been taken. Sets `muted` on the batch's events, and stores it on earlier ones.

    `lost` marks the runs as having fallen silent. Otherwise they have been heard from, and are revived.
    """
    counted_before = {run: samples_of_run(run) for run in batch}
    remuted = mute_ancestors(batch)
    marks: dict[Run, list[Mark]] = {}
    end_moved = set()
    for run, events in batch.items():
        tally, end_before = run.tally, (run.ended_at, run.status == Status.LOST)
        tally.series_labels = tally.series_labels or series_labels(tenant, run)
        run.status = Status.LOST if lost else Status.RUNNING
        tally.lost_ts = run.seen_at if lost else None
        follow_lifecycle(tally, events)
        show_times(run)
        if run_marks := _uncount(ledger, run, remuted.get(run, [])) + _count(ledger, run, events):
            marks[run] = run_marks
        if end_before != (run.ended_at, run.status == Status.LOST):
            end_moved.add(run)
    turns.refold(ledger, marks, end_moved)
    log.update_muted([(run.pk, e.seq, e.muted) for run, pairs in remuted.items() for e, _ in pairs], keep=Muted.SPAN)
    _record_failures(tenant, batch)
    for run, events in batch.items():
        show_failure(run)
        show_totals(run)
        run.tally.derived_seq = events[-1].seq if events else run.tally.derived_seq
        assert run.tally.series_labels is not None
        ledger.replace(run.tally.series_labels, counted_before[run], samples_of_run(run))


def samples_of_run(run: Run) -> list[Sample]:
    if run.tally.last_ts is None:
        return []
    last_ts = run.ended_at or run.tally.lost_ts or run.tally.last_ts
    return run_samples(run.status, run.created_at, last_ts, run.duration_ms, run.error_count)


def _count(ledger: Ledger, run: Run, events: list[Logged]) -> list[Mark]:
    tally, marks = run.tally, []
    assert tally.series_labels is not None
    has_first_account = "first" in tally.accounts
    for event in events:
        facts = event.facts
        if has_first_account and facts.account == "second":
            event.muted |= Muted.RESTATED
            continue
        if samples := event_samples(facts, event.ts, event.muted):
            ledger.enter(ledger.adds, tally.series_labels, samples, facts.model)
            add_samples(tally, samples)
            if facts.model and facts.model not in run.model_names:
                run.model_names = sorted([*run.model_names, facts.model])[:MOST_MODELS]
        if facts.gauges or facts.notes:
            take_latest(run, event)
        if mark := turns.mark_of(event):
            marks.append(mark)
        if (event.user_text or event.agent_text) and (tally.last_said is None or event.at >= tally.last_said[0]):
            tally.last_said = (event.at, event.seq)
    return marks


def _uncount(ledger: Ledger, run: Run, remuted: list[tuple[Logged, int]]) -> list[Mark]:
    """Take out what earlier spans reported, now that their descendants turn out to report it too."""
    marks = []
    for event, muted_before in remuted:
        before = event_samples(event.facts, event.ts, muted_before)
        after = event_samples(event.facts, event.ts, event.muted)
        if before == after:
            continue
        assert run.tally.series_labels is not None
        ledger.replace(run.tally.series_labels, before, after, event.facts.model)
        subtract_samples(run.tally, [sample for sample in before if sample not in after])
        if event.facts.error and event.muted & Muted.ERROR:
            Failure.objects.filter(run=run, seq=event.seq).delete()
        if mark := turns.mark_of(event):
            marks.append(mark)
    return marks


def _record_failures(tenant: Tenant, batch: Batch) -> None:
    Failure.objects.bulk_create(
        Failure(
            tenant=tenant,
            run_id=run.pk,
            seq=event.seq,
            ts=event.ts,
            source=source,
            group=event.facts.error_group or 0,
        )
        for run, events in batch.items()
        for event in events
        if (source := event.facts.error) and not event.muted & (Muted.ERROR | Muted.RESTATED)
    )
