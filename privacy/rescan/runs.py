"""Passing stored runs through the tenant's present redaction policy."""

from collections import defaultdict
from copy import copy
from functools import partial

from runs.derive.replay import finish_rebuilding
from runs.models import Run, RunName
from runs.pipeline.redacting import redact_event, redact_id, redact_names, redact_stored
from runs.rewrite.batches import EVENTS_AT_ONCE, is_large
from runs.rewrite.events import rewrite_log
from runs.rewrite.optimistic import rewrite_runs
from runs.store import log
from runs.store.log import Depth, Event
from runs.store.names import free_pseudonym
from runs.store.revision import Revision
from telemetry.redaction import Redactor, Scan
from telemetry.sources.facts import Fields
from tenants.models import Tenant


def rescan_runs(tenant: Tenant, redactor: Redactor, runs: list[Run]) -> int:
    """Returns how many runs changed. The search takes no lock, so drains wait only for runs that hold a match."""
    matches: dict[int, dict[int, bool]] = {run.pk: {} for run in runs}
    for batch in log.pages(runs, Depth.CONTENT):
        for run, events in batch.items():
            for event in events:
                _rescan_event(redactor, rescanned := copy(event))
                if rescanned != event:
                    matches[run.pk][event.seq] = rescanned.facts != event.facts
    changed = [run for run in runs if matches[run.pk] or _new_ids(tenant, redactor, run) != (run.name, run.user_id)]
    for seen in changed:
        for seqs in _portions(seen, matches[seen.pk]):
            rewrite_runs(tenant, [seen], partial(_rewrite_each, redactor, seqs))
    return len(changed)


def _portions(run: Run, changes_facts: dict[int, bool]) -> list[set[int]]:
    """Groups the seqs to rewrite, one group per revision.

    Changing an event's facts means deriving the whole run again, so all such events go in one group.
    """
    if not (is_large(run) and changes_facts):
        return [set(changes_facts)]
    portions: dict[int | None, set[int]] = defaultdict(set)
    for seq, in_facts in changes_facts.items():
        portions[None if in_facts else (seq - 1) // EVENTS_AT_ONCE].add(seq)
    return list(portions.values())


def _rewrite_each(redactor: Redactor, seqs: set[int], revision: Revision, runs: list[Run]) -> None:
    for run in runs:
        _rewrite(redactor, seqs, revision, run)


def _rewrite(redactor: Redactor, seqs: set[int], revision: Revision, run: Run) -> None:
    def change(event: Event) -> None:
        if event.seq in seqs:
            scan = _rescan_event(redactor, event)
            run.user_id = run.user_id and redact_id(run.user_id, redactor, scan)

    finish_rebuilding(revision, [run])
    if seqs:
        rewrite_log(revision, run, change, after=min(seqs) - 1, until=max(seqs))
    name, run.user_id = _new_ids(revision.tenant, redactor, run)
    if name != run.name:
        _rename(revision, run, name)
    revision.changed(run)


def _rescan_event(redactor: Redactor, event: Event) -> Scan:
    fields = event.fields or _strings_among_facts(event)
    scan = redactor.scan(fields)
    if scan.fields is not fields:
        redact_stored(event, lambda _: scan.fields, scan.restate)
        redact_names(event, scan.restate)
    return scan


def _strings_among_facts(event: Event) -> Fields:
    """Builds fields to scan from an event's facts, for an event whose content has expired.

    Labels keep their keys, so that version 1.2.3.4 is not taken for an IP address.
    """
    labels = {label.name: label.value for label in event.facts.labels}
    texts: list[str] = []

    def note(text: str) -> str:
        texts.append(text)
        return text

    redact_event(copy(event), note)
    redact_names(copy(event), note)
    tags = {name.removeprefix("tag."): labels.pop(name) for name in list(labels) if name.startswith("tag.")}
    return labels | {"tags": tags, "text": [text for text in texts if text not in (*labels.values(), *tags.values())]}


def _new_ids(tenant: Tenant, redactor: Redactor, run: Run) -> tuple[str, str | None]:
    # A run named after its trace keeps that name. A trace id is not personal, and the drain relies on the name to
    # recognise a trace that has no run id yet.
    is_trace = tenant.hash(run.name) in (*run.tally.rooted_traces, *run.tally.open_traces)
    return run.name if is_trace else redactor.identifier(run.name), run.user_id and redactor.identifier(run.user_id)


def _rename(revision: Revision, run: Run, name: str) -> None:
    """Gives the run a new name. Its earlier ids still lead to it."""
    tenant = revision.tenant
    others = RunName.objects.filter(tenant=tenant).exclude(run=run)
    revision.renamed(run, run.name)
    run.name = free_pseudonym(name, lambda shown: others.filter(key=tenant.hash(shown)).exists())
    RunName.objects.get_or_create(tenant=tenant, key=tenant.hash(run.name), run=run)
