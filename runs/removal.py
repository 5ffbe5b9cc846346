"""Deleting runs. Their large tables have no constraints to cascade along, so every related table is cleared here."""

from typing import Any

from django.db.models import ForeignObjectRel, QuerySet

from runs.derive.replay import finish_rebuilding, withdraw
from runs.models import Run, RunName
from runs.revision import Revision


def remove_runs(revision: Revision, runs: list[Run], *, tombstones: bool) -> None:
    """Their measurements stay in the rollups, with nothing that leads back to them."""
    finish_rebuilding(revision, runs)
    withdraw(revision.corrected, runs, ("removed", "kept"))
    if tombstones:
        RunName.objects.filter(run__in=runs).update(run=None)
    _delete(runs)
    for run in runs:
        revision.removed(run)


def remove_merged_run(revision: Revision, run: Run, into: Run) -> None:
    """A related model that sets `follows_merge` is handed over to the other run, as its names are."""
    withdraw(revision.observed, [run])
    for relation in Run._meta.related_objects:
        if getattr(relation.related_model, "follows_merge", False):
            _rows_of(relation, [run]).update(**{relation.field.name: into.pk})
    _delete([run])
    revision.removed(run, merged_into=into)


def _rows_of(relation: ForeignObjectRel, runs: list[Run]) -> QuerySet[Any]:
    rows: QuerySet[Any] = relation.field.model._default_manager.filter(**{f"{relation.field.name}__in": runs})
    return rows


def _delete(runs: list[Run]) -> None:
    for relation in Run._meta.get_fields(include_hidden=True):
        if isinstance(relation, ForeignObjectRel):
            _rows_of(relation, runs).delete()
    Run.objects.filter(pk__in=[run.pk for run in runs]).delete()
