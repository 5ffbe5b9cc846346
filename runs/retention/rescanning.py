"""Passing what is stored through the tenant's present redaction policy."""

from collections import defaultdict
from copy import copy
from functools import partial
from itertools import count

from django.db import transaction

from runs import log
from runs.derive.replay import finish_rebuilding
from runs.drain.redacting import redact_event, redact_id, redact_names, redact_stored
from runs.drain.rewriting import rewrite_log
from runs.log import Depth, Logged
from runs.models import Run, RunName, Series
from runs.prometheus.families import FAMILIES
from runs.retention.batches import EVENTS_AT_ONCE, is_large
from runs.retention.metrics import delete_empty_series, merge_pending
from runs.revision import Revision
from runs.reworking import rework
from runs.rollups.merge import Cell, apply_cells
from runs.rollups.series import Identity, series_ids
from runs.rollups.sketch import unpack_sketch
from telemetry.postgres import Lock, hold
from telemetry.redaction import Redactor, Scan
from telemetry.sources.facts import Fields
from tenants.models import Tenant


def rescan_runs(tenant: Tenant, redactor: Redactor, runs: list[Run]) -> int:
    """Returns how many changed. The search takes no lock, so drains wait only for runs that hold a match."""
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
            rework(tenant, seen, partial(_rewrite, redactor, seqs))
    return len(changed)


def _portions(run: Run, changes_facts: dict[int, bool]) -> list[set[int]]:
    """The seqs to rewrite in one revision each. New facts mean deriving the whole run again, so those go together."""
    if not (is_large(run) and changes_facts):
        return [set(changes_facts)]
    portions: dict[int | None, set[int]] = defaultdict(set)
    for seq, in_facts in changes_facts.items():
        portions[None if in_facts else (seq - 1) // EVENTS_AT_ONCE].add(seq)
    return list(portions.values())


def _rewrite(redactor: Redactor, seqs: set[int], revision: Revision, run: Run) -> None:
    def change(event: Logged) -> None:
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


def _rescan_event(redactor: Redactor, event: Logged) -> Scan:
    fields = event.fields or _strings_among_facts(event)
    scan = redactor.scan(fields)
    if scan.fields is not fields:
        redact_stored(event, lambda _: scan.fields, scan.restate)
        redact_names(event, scan.restate)
    return scan


def _strings_among_facts(event: Logged) -> Fields:
    """Stands in for expired content. Labels keep their keys, so that version 1.2.3.4 is not taken for an address."""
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
    # A trace's id is no one's, and the drain knows an unnamed trace by it.
    is_trace = tenant.hash(run.name) in (*run.tally.rooted_traces, *run.tally.open_traces)
    return run.name if is_trace else redactor.identifier(run.name), run.user_id and redactor.identifier(run.user_id)


def _rename(revision: Revision, run: Run, name: str) -> None:
    """Its earlier ids still lead to it. Two runs can get the same pseudonym, and they stay apart."""
    tenant = revision.tenant
    revision.renamed(run, run.name)
    for number in count(1):
        run.name = name if number == 1 else f"{name}~{number}"
        link, _ = RunName.objects.get_or_create(tenant=tenant, key=tenant.hash(run.name), defaults={"run": run})
        if link.run_id == run.pk:
            return


def rescan_labels(tenant: Tenant, redactor: Redactor) -> None:
    """Stored runs have moved their own measurements. This moves those that deleted runs left behind."""
    merge_pending(tenant)
    for series in tenant.series.all():
        if identity := _redacted_identity(redactor, series):
            _move_kept(series, identity)
    delete_empty_series(tenant)
    with transaction.atomic():
        hold(Lock.ROLLUPS, tenant.pk)
        for total in tenant.totals.filter(family__in=FAMILIES):
            labels = dict(zip(FAMILIES[total.family].labels, total.labels, strict=False))
            # Merging it into another counter would look like a burst of traffic.
            if redactor.scan(labels).fields != labels:
                total.delete()


def _redacted_identity(redactor: Redactor, series: Series) -> Identity | None:
    labels = {name: getattr(series, name) for name in ("agent", "version", "environment", "model", "tags")}
    score = series.metric.removeprefix("score.") if series.metric.startswith("score.") else ""
    scan = redactor.scan(fields := labels | {"text": score})
    if scan.fields is fields:
        return None
    new = scan.restate
    tags = tuple((new(name), new(value)) for name, value in series.tags.items())
    metric = f"score.{new(score)}" if score else series.metric
    return metric, (new(series.agent), new(series.version), new(series.environment), tags), new(series.model)


@transaction.atomic
def _move_kept(series: Series, identity: Identity) -> None:
    hold(Lock.ROLLUPS, series.tenant_id)
    kept = series.rollups.filter(kept=True)
    if rows := list(kept.values_list("step", "start", "sum", "packed_sketch")):
        kept.delete()
        to = series_ids({(series.tenant_id, identity)})[series.tenant_id, identity]
        cells = {(to, step, start, True): Cell(total, unpack_sketch(packed)) for step, start, total, packed in rows}
        apply_cells(cells)
