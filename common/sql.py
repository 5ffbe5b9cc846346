"""SQL written by hand, for statements that the ORM cannot express or that run very often.

The ORM takes several times longer to write a simple statement than Postgres takes to answer one that it has prepared.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import psycopg
from django import db
from django.db.models import Model
from msgspec import json
from psycopg.types.json import set_json_loads

AnyModel = TypeVar("AnyModel", bound=Model)
Names = tuple[str, ...]

# Callers catch Django's exceptions, whether the ORM or this module ran the statement. Subclasses come first.
DJANGO_ERRORS = {
    psycopg.DataError: db.DataError,
    psycopg.OperationalError: db.OperationalError,
    psycopg.IntegrityError: db.IntegrityError,
    psycopg.InternalError: db.InternalError,
    psycopg.ProgrammingError: db.ProgrammingError,
    psycopg.NotSupportedError: db.NotSupportedError,
    psycopg.DatabaseError: db.DatabaseError,
    psycopg.InterfaceError: db.InterfaceError,
    psycopg.Error: db.Error,
}

set_json_loads(json.decode)


def query(sql: str, /, *parameters: Any, **named: Any) -> list[Any]:
    """Runs a statement, which is prepared once it repeats. After `prefer_indexes`, one plan must suit all values."""
    return _rows(sql, parameters or named, prepare=None)


def query_afresh(sql: str, /, *parameters: Any, **named: Any) -> list[Any]:
    """Runs a statement without preparing it. It suits SQL whose text or best plan varies with the request."""
    return _rows(sql, parameters or named, prepare=False)


def _rows(sql: str, parameters: Any, prepare: bool | None) -> list[Any]:
    with _cursor() as cursor:
        # Binary results spare the hex decoding of packed columns.
        cursor.execute(sql, parameters or None, prepare=prepare, binary=True)
        return cursor.fetchall() if cursor.rownumber is not None else []


@contextmanager
def _cursor() -> Iterator[psycopg.Cursor[Any]]:
    """A psycopg cursor on Django's connection. Django's own puts values into the SQL, so it can prepare nothing."""
    with db.connection.cursor() as django_cursor:
        try:
            with psycopg.Cursor(django_cursor.connection) as cursor:
                yield cursor
        except psycopg.Error as error:
            translated = next(ours for theirs, ours in DJANGO_ERRORS.items() if isinstance(error, theirs))
            raise translated(*error.args) from error


@cache
def column_names(model: type[Model], without: Names = ()) -> list[str]:
    """The model's columns in the order of its fields. Each is also the name of the attribute that holds it."""
    # `get_fields` cannot be called while models load. Django's documentation of `from_db` uses this list.
    return [field.attname for field in model._meta.concrete_fields if field.name not in without]


@cache
def columns_of(model: type[Model], without: Names = ()) -> str:
    """The select list that `instance_of` expects. Fields that are left out are deferred."""
    return ", ".join(f'{model._meta.db_table}."{name}"' for name in column_names(model, without))


def instance_of(
    model: type[AnyModel], row: Sequence[Any], after: type[Model] | None = None, without: Names = ()
) -> AnyModel:
    """Builds an instance from the row's first columns, or from those that follow the columns of `after`."""
    names = column_names(model, without)
    start = len(column_names(after)) if after else 0
    return model.from_db(db.DEFAULT_DB_ALIAS, names, row[start : start + len(names)])


def instances(model: type[AnyModel], condition: str, *parameters: Any) -> list[AnyModel]:
    rows = query(f"SELECT {columns_of(model)} FROM {model._meta.db_table} WHERE {condition}", *parameters)
    return [instance_of(model, row) for row in rows]


def copy_rows(table: str, columns: dict[str, str], rows: Iterable[Sequence[Any]]) -> None:
    """`columns` gives each column's Postgres type."""
    names = ", ".join(f'"{name}"' for name in columns)
    with _cursor() as cursor, cursor.copy(f"COPY {table} ({names}) FROM STDIN (FORMAT BINARY)") as copy:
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
