"""The measurements that one transaction adds to the rollups or takes out of them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct, msgpack

from runs.derive.records import SeriesLabels
from runs.derive.samples import Sample
from telemetry.sources.facts import Count

# `new` is seen for the first time, and is the only kind that Prometheus totals count. `restored` was taken out by a
# correction and goes back in. `kept` belongs to a run that is being deleted.
Kind = Literal["new", "restored", "removed", "kept"]


class Entry(Struct, array_like=True):
    kind: Kind
    labels: SeriesLabels
    metric: str
    model: str
    minute: int
    values: list[float]


class Entries(Struct, array_like=True):
    samples: list[Entry]
    counts: list[Count]


unpack_entries = msgpack.Decoder(Entries).decode


class Ledger:
    def __init__(self) -> None:
        self.counts: list[Count] = []
        self._books: dict[tuple[Kind, SeriesLabels], dict[tuple[str, str, float], list[float]]] = {}

    def enter(self, kind: Kind, labels: SeriesLabels, samples: Iterable[Sample], model: str | None = None) -> None:
        book = self._books.get((kind, labels))
        if book is None:
            book = self._books[kind, labels] = defaultdict(list)
        for metric, ts, value in samples:
            book[metric, model or "", ts // 60].append(value)

    def entries(self) -> Entries:
        samples = [
            Entry(kind, labels, metric, model, int(minute) * 60, values)
            for (kind, labels), book in self._books.items()
            for (metric, model, minute), values in book.items()
        ]
        return Entries(samples, self.counts)
