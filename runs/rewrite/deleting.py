"""Deleting runs. Their large tables have no constraints to cascade along, so every related table is cleared here."""

from runs.derive.replay import finish_rebuilding, withdraw
from runs.models import Run, RunName
from runs.store.relations import relations, rows_where
from runs.store.revision import Revision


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
    for relation in relations("follows_merge"):
        rows_where(relation, pk=run.pk).update(**{relation.field.name: into.pk})
    _delete([run])
    revision.removed(run, merged_into=into)


def _delete(runs: list[Run]) -> None:
    ids = [run.pk for run in runs]
    for relation in relations():
        rows_where(relation, pk__in=ids).delete()
    Run.objects.filter(pk__in=ids).delete()
