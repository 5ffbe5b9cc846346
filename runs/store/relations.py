"""The tables that belong to a run. They are found by their foreign keys, so that a new one cannot be forgotten."""

from typing import Any

from django.db.models import ForeignObjectRel, QuerySet

from runs.models import Run


def relations(marked: str | None = None) -> list[ForeignObjectRel]:
    """Gives the relation from each model that belongs to a run, or only from those that set the attribute `marked`."""
    found = (field for field in Run._meta.get_fields(include_hidden=True) if isinstance(field, ForeignObjectRel))
    return [relation for relation in found if marked is None or getattr(relation.related_model, marked, None)]


def rows_where(relation: ForeignObjectRel, **about_run: Any) -> QuerySet[Any]:
    lookups = {f"{relation.field.name}__{name}": value for name, value in about_run.items()}
    rows: QuerySet[Any] = relation.field.model._default_manager.filter(**lookups)
    return rows
