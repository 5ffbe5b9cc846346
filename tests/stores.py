"""Looking into every table, as someone with the database and the encryption key could."""

import zstandard
from django.apps import apps

from runs.models import Event
from runs.relations import relations
from tenants import vault


def _opened(row, column, value):
    if not isinstance(value, bytes | memoryview):
        return str(value)
    if column == "packed_content":
        return str(Event.objects.get(run_id=row["run_id"], seq=row["seq"]).content)
    plain = vault.unseal(value) if column.startswith("sealed_") else bytes(value)
    return (zstandard.decompress(plain) if column == "sealed_body" else plain).decode(errors="replace")


def columns_holding(text):
    return {
        f"{model.__name__}.{column}"
        for model in apps.get_models()
        for row in model._base_manager.values()
        for column, value in row.items()
        if text.lower() in _opened(row, column, value).lower()
    }


def tables_about(run):
    return {
        relation.related_model.__name__
        for relation in relations()
        if relation.related_model._base_manager.filter(**{relation.field.attname: run.pk}).exists()
    }
