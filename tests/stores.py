"""Looking into every table, as someone with the database and the encryption key could."""

import zstandard
from django.apps import apps

from runs.models import Block, Run
from runs.store import log
from runs.store.log.format_1 import decompress_layers
from runs.store.relations import relations
from tenants import vault

LAYERS = ["packed_facts", "packed_texts", "packed_content"]


def events_of(*runs):
    return [event for batch in log.pages(runs, log.Depth.CONTENT) for events in batch.values() for event in events]


def all_events():
    return events_of(*Run.objects.order_by("pk"))


def stored_count():
    """Whether or not their runs still exist."""
    return sum(block.last_seq - block.first_seq + 1 for block in Block.objects.all())


def _opened(row, column, value):
    if not isinstance(value, bytes | memoryview):
        return str(value)
    if column in LAYERS:
        return decompress_layers([row[layer] for layer in LAYERS])[LAYERS.index(column)].decode(errors="replace")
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
