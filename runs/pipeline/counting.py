"""Passing on what sources count for their own Prometheus families."""

from runs.pipeline.batches import RunBatch
from runs.store.revision import Revision
from telemetry.sources.facts import Count


def count_for_prometheus(revision: Revision, batch: RunBatch) -> None:
    for each in batch.incoming:
        revision.counts += each.reading.counts
        if (count := each.reading.count_if_first) and each.event.seq == 1:
            revision.counts.append(Count(count.family, tuple(map(each.scanned.scan.restate, count.labels))))
