"""Adding new measurements to the totals."""

import math
from bisect import bisect_left
from collections import defaultdict

from runs.derive.ledger import Entries
from runs.models import Total
from runs.prometheus.families import FAMILIES, FAMILY_OF_METRIC, OVERFLOW
from telemetry.sources.facts import Family

# Senders choose label values, and each combination is a time series in someone's Prometheus.
MAX_VALUES_PER_LABEL = 50
MAX_SERIES_PER_FAMILY = 500

Labels = tuple[str, ...]


def add_totals(tenant_id: int, entries: Entries) -> None:
    """Call this in the transaction that consumes the entries, while no other one adds to this tenant's totals."""
    observed = _observations(entries)
    if not observed:
        return
    stored: dict[str, dict[Labels, Total]] = defaultdict(dict)
    for total in Total.objects.filter(tenant_id=tenant_id, family__in=observed):
        stored[total.family][tuple(total.labels)] = total
    changed: dict[tuple[str, Labels], Total] = {}
    for name, by_labels in observed.items():
        for wanted, values in by_labels.items():
            labels = _bounded(wanted, stored[name])
            total = stored[name].setdefault(labels, Total(tenant_id=tenant_id, family=name, labels=list(labels)))
            _observe(total, FAMILIES[name], values)
            changed[name, labels] = total
    Total.objects.bulk_create(
        changed.values(), update_conflicts=True, unique_fields=["id"], update_fields=["sum", "buckets"]
    )


def _observations(entries: Entries) -> dict[str, dict[Labels, list[float]]]:
    observed: dict[str, dict[Labels, list[float]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries.samples:
        if entry.kind == "new" and entry.metric in FAMILY_OF_METRIC:
            name, variant = FAMILY_OF_METRIC[entry.metric]
            known = {"agent": entry.labels[0], "environment": entry.labels[2], "model": entry.model}
            labels = tuple(known.get(label, variant) for label in FAMILIES[name].labels)
            observed[name][labels] += [ms / 1000 for ms in entry.values] if FAMILIES[name].buckets else entry.values
    for count in entries.counts:
        if count.family in FAMILIES:
            observed[count.family][count.labels].append(count.value)
    return observed


def _bounded(labels: Labels, series: dict[Labels, Total]) -> Labels:
    if labels in series:
        return labels
    used = [{known[n] for known in series} for n in range(len(labels))]
    labels = tuple(
        value if value in values or len(values) < MAX_VALUES_PER_LABEL else OVERFLOW
        for value, values in zip(labels, used, strict=True)
    )
    return labels if labels in series or len(series) < MAX_SERIES_PER_FAMILY else (OVERFLOW,) * len(labels)


def _observe(total: Total, family: Family, values: list[float]) -> None:
    """A negative value would make a counter fall, so it is left out."""
    values = [value for value in values if 0 <= value < math.inf]
    total.sum += sum(values)
    if family.buckets:
        total.buckets = total.buckets or [0] * (len(family.buckets) + 1)
        for value in values:
            total.buckets[bisect_left(family.buckets, value)] += 1
