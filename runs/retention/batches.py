"""Cutting work into pieces small enough to do while the tenant's drains wait."""

from collections.abc import Iterator
from typing import Any

from django.db.models import ForeignObjectRel, QuerySet

from runs.models import Run

RUNS_AT_ONCE = 100
EVENTS_AT_ONCE = 3_000


def first_batch(runs: QuerySet[Run]) -> list[Run]:
    """Some of the first runs, which are small together, or else one large run."""
    batch: list[Run] = []
    events = 0
    for run in runs[:RUNS_AT_ONCE]:
        events += run.event_count
        if batch and events > EVENTS_AT_ONCE:
            break
        batch.append(run)
    return batch


def is_large(run: Run) -> bool:
    return run.event_count > EVENTS_AT_ONCE


def relations(marked: str | None = None) -> list[ForeignObjectRel]:
    """From each model that belongs to a run, or from those that set the class attribute `marked`."""
    found = (field for field in Run._meta.get_fields(include_hidden=True) if isinstance(field, ForeignObjectRel))
    return [relation for relation in found if marked is None or getattr(relation.related_model, marked, None)]


def rows_where(relation: ForeignObjectRel, **about_run: Any) -> QuerySet[Any]:
    lookups = {f"{relation.field.name}__{name}": value for name, value in about_run.items()}
    rows: QuerySet[Any] = relation.field.model._default_manager.filter(**lookups)
    return rows


def in_groups(ids: list[int]) -> Iterator[list[int]]:
    return (ids[start : start + RUNS_AT_ONCE] for start in range(0, len(ids), RUNS_AT_ONCE))
