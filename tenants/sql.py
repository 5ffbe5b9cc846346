"""SQL written by hand, for what the ORM cannot say and for what every request asks.

The ORM takes ten times longer to write a simple statement than Postgres takes to answer one that it has prepared.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, TypeVar

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.utils import CursorWrapper
from django.db.models import Model
from django.db.models.base import ModelState
from msgspec import json
from psycopg.types.json import set_json_loads

AnyModel = TypeVar("AnyModel", bound=Model)

set_json_loads(json.decode)


def query(sql: str, /, *parameters: Any, **named: Any) -> list[Any]:
    """Rows travel in binary, which spares the hex decoding of every packed column."""
    cursor, sql = binary_cursor(sql)
    cursor.execute(sql, parameters or named or None)
    kept = cursor.cursor
    rows: list[Any] = kept.fetchall() if kept.rownumber is not None else []
    kept.pgresult.clear()
    return rows


def binary_cursor(sql: str) -> tuple[CursorWrapper, str]:
    """Unlike Django's own, it sends values apart from the statement, which can therefore be prepared."""
    database = connections[DEFAULT_DB_ALIAS]
    # As Django's own cursors do, or a connection kept from before Postgres restarted would be used for ever.
    database.close_if_health_check_failed()
    database.ensure_connection()
    with database.wrap_database_errors:
        cursor, sql = _kept_cursor(database.connection, sql)
    return database.make_debug_cursor(cursor) if database.queries_logged else database.make_cursor(cursor), sql


@lru_cache(maxsize=512)
def _kept_cursor(database: psycopg.Connection[Any], sql: str) -> tuple[Any, str]:
    """A cursor that is given the very same string object again keeps its adapters, which halves its cost."""
    cursor = psycopg.Cursor(database)
    cursor.format = psycopg.pq.Format.BINARY
    return cursor, sql


@cache
def columns_of(model: type[Model]) -> str:
    """What to select for `instance_of`."""
    return ", ".join(f'{model._meta.db_table}."{name}"' for name in _fields_of(model))


def instance_of(model: type[AnyModel], row: Sequence[Any], after: type[Model] | None = None) -> AnyModel:
    """From the row's first columns, or from those that follow another model's."""
    instance = model.__new__(model)
    # As unpickling does. The constructor takes four times as long, mostly to send signals that nothing receives.
    instance.__dict__.update(zip(_fields_of(model), row[len(_fields_of(after)) :] if after else row, strict=False))
    instance._state = state = ModelState()
    state.adding, state.db = False, DEFAULT_DB_ALIAS
    return instance


def blank(model: type[AnyModel]) -> AnyModel:
    """With every field at its default, for a row that hand-written SQL will insert."""
    return instance_of(model, [field.get_default() for field in model._meta.concrete_fields])


@cache
def _fields_of(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields]
