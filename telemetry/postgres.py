"""Set-based statements. A drain makes a fixed number of them, however many events it holds."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any

import psycopg
from django.db import InterfaceError, OperationalError, connection

# The database is away, full or busy. Nothing is wrong with the work, which can be tried again.
UNAVAILABLE = (OperationalError, InterfaceError, psycopg.OperationalError, psycopg.InterfaceError)


class Lock(IntEnum):
    """Kinds of advisory lock, each taken per tenant."""

    CLAIM = 7401
    LOG = 7402
    ROLLUPS = 7403


def hold(lock: Lock, tenant_id: int) -> None:
    """Wait for a lock, and keep it until the transaction ends."""
    query("SELECT pg_advisory_xact_lock(%s, %s::int)", int(lock), tenant_id)


def query(sql: str, *parameters: Any) -> list[Any]:
    """Rows travel in binary, which spares the hex decoding of every packed column."""
    with _cursor() as cursor:
        cursor.execute(sql, parameters or None, binary=True)
        return cursor.fetchall() if cursor.description else []


def copy_rows(table: str, columns: dict[str, str], rows: Iterable[Sequence[Any]]) -> None:
    """`columns` gives each column's Postgres type."""
    names = ", ".join(f'"{name}"' for name in columns)
    with _cursor() as cursor, cursor.copy(f"COPY {table} ({names}) FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(list(columns.values()))
        for row in rows:
            copy.write_row(row)


def integers(values: Iterable[int]) -> str:
    """An array parameter, to be cast. psycopg adapts a list item by item, at ten times the cost."""
    return "{" + ",".join(map(str, values)) + "}"


def _cursor() -> psycopg.Cursor[Any]:
    connection.ensure_connection()
    return psycopg.Cursor(connection.connection)
