"""SQL written by hand, for what the ORM cannot say and for what is asked all the time.

The ORM takes several times longer to write a simple statement than Postgres takes to answer one that it has prepared.
"""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache, partialmethod
from typing import Any, TypeVar

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.utils import CursorWrapper
from django.db.models import Model
from django.db.models.base import ModelState
from msgspec import json
from psycopg.types.json import set_json_loads

AnyModel = TypeVar("AnyModel", bound=Model)
Names = tuple[str, ...]

set_json_loads(json.decode)


class _Unprepared(psycopg.Cursor[Any]):
    execute = partialmethod(psycopg.Cursor.execute, prepare=False)


def query(sql: str, /, *parameters: Any, **named: Any) -> list[Any]:
    """The statement is prepared, so one plan must suit all values."""
    return _rows(*binary_cursor(sql), parameters or named)


def query_afresh(sql: str, /, *parameters: Any, **named: Any) -> list[Any]:
    """Planned for these values. A plan that suits the average tenant or filter can be ruinous for another."""
    return _rows(*binary_cursor(sql, _Unprepared), parameters or named)


def _rows(cursor: CursorWrapper, sql: str, parameters: Any) -> list[Any]:
    cursor.execute(sql, parameters or None)
    kept = cursor.cursor
    rows: list[Any] = kept.fetchall() if kept.rownumber is not None else []
    kept.pgresult.clear()
    return rows


def binary_cursor(sql: str, kind: type = psycopg.Cursor) -> tuple[CursorWrapper, str]:
    """Unlike Django's own, it sends values apart from the statement, and spares the hex decoding of packed columns."""
    database = connections[DEFAULT_DB_ALIAS]
    # As Django's own cursors do, or a connection kept from before Postgres restarted would be used for ever.
    database.close_if_health_check_failed()
    database.ensure_connection()
    with database.wrap_database_errors:
        cursor, sql = _kept_cursor(database.connection, sql, kind)
    return database.make_debug_cursor(cursor) if database.queries_logged else database.make_cursor(cursor), sql


@lru_cache(maxsize=512)
def _kept_cursor(database: psycopg.Connection[Any], sql: str, kind: type) -> tuple[Any, str]:
    """A cursor that is given the very same string object again keeps its adapters, which halves its cost."""
    cursor = kind(database)
    cursor.format = psycopg.pq.Format.BINARY
    return cursor, sql


@cache
def columns_of(model: type[Model], without: Names = ()) -> str:
    """What to select for `instance_of`. Fields that are left out are deferred."""
    return ", ".join(f'{model._meta.db_table}."{name}"' for name in _fields_of(model, without))


def instance_of(
    model: type[AnyModel], row: Sequence[Any], after: type[Model] | None = None, without: Names = ()
) -> AnyModel:
    """From the row's first columns, or from those that follow another model's."""
    instance = model.__new__(model)
    # As unpickling does. The constructor takes four times as long, mostly to send signals that nothing receives.
    instance.__dict__.update(
        zip(_fields_of(model, without), row[len(_fields_of(after)) :] if after else row, strict=False)
    )
    instance._state = state = ModelState()
    state.adding, state.db = False, DEFAULT_DB_ALIAS
    return instance


def blank(model: type[AnyModel]) -> AnyModel:
    """With every field at its default, for a row that hand-written SQL will insert."""
    return instance_of(model, [field.get_default() for field in model._meta.concrete_fields])


@cache
def _fields_of(model: type[Model], without: Names = ()) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields if field.name not in without]


def instances(model: type[AnyModel], condition: str, *parameters: Any) -> list[AnyModel]:
    rows = query(f"SELECT {columns_of(model)} FROM {model._meta.db_table} WHERE {condition}", *parameters)
    return [instance_of(model, row) for row in rows]


def copy_rows(table: str, columns: dict[str, str], rows: Iterable[Sequence[Any]]) -> None:
    """`columns` gives each column's Postgres type."""
    names = ", ".join(f'"{name}"' for name in columns)
    cursor, sql = binary_cursor(f"COPY {table} ({names}) FROM STDIN (FORMAT BINARY)")
    with cursor.copy(sql) as copy:
        copy.set_types(list(columns.values()))
        for row in rows:
            copy.write_row(row)


def rows_at(table: str, **key: str) -> str:
    """A condition for the rows with given keys. It takes an array parameter per column, of the type named here.

    It costs one index probe per key. A join could read the whole table, if its statistics said that it was empty.
    """
    arrays = ", ".join(f"%s::{kind}[]" for kind in key.values())
    matches = " AND ".join(f"held.{column} = wanted.{column}" for column in key)
    return f"""ctid = ANY (ARRAY(
        SELECT (SELECT ctid FROM {table} AS held WHERE {matches}) FROM unnest({arrays}) AS wanted ({", ".join(key)})
    ))"""


def integers(values: Iterable[int]) -> str:
    """An array parameter, to be cast. psycopg adapts a list item by item, at ten times the cost."""
    return "{" + ",".join(map(str, values)) + "}"
