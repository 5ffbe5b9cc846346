"""Set-based statements. A drain makes a fixed number of them, however many events it holds."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any

import psycopg
from django.db import InterfaceError, OperationalError

from tenants.sql import AnyModel, binary_cursor, columns_of, instance_of
from tenants.sql import query as query

# The database is away, full or busy. Nothing is wrong with the work, which can be tried again.
UNAVAILABLE = (OperationalError, InterfaceError, psycopg.OperationalError, psycopg.InterfaceError)
# Tables grow faster than their statistics, which then say that a scan is cheap. With scans ruled out, the values of a
# statement's parameters no longer matter, so a prepared one is planned once.
_PLANNER = {
    **dict.fromkeys(("enable_seqscan", "enable_hashjoin", "enable_mergejoin", "jit"), "off"),
    "plan_cache_mode": "force_generic_plan",
}
_BY_INDEX = ", ".join(f"set_config('{name}', '{value}', true)" for name, value in _PLANNER.items())


def is_outage(error: BaseException) -> bool:
    """Postgres also reports a value past one of its limits (class 54) as operational, and no retry cures that."""
    state = getattr(error, "sqlstate", None) or getattr(error.__cause__, "sqlstate", None) or ""
    return isinstance(error, UNAVAILABLE) and not state.startswith("54")


class Lock(IntEnum):
    """Kinds of advisory lock, each taken per tenant."""

    LOG = 7402
    ROLLUPS = 7403


def has_hung_up(database: psycopg.BaseConnection[Any]) -> bool:
    """Whether Postgres has ended an idle connection, as on a restart. It costs no round trip."""
    try:
        # The first read may give the server's farewell, and only the second the end of the stream.
        database.pgconn.consume_input()
        database.pgconn.consume_input()
    except psycopg.OperationalError:
        return True
    return False


def hold(lock: Lock, tenant_id: int) -> None:
    """Wait for a lock, and keep it until the transaction ends. The work under it prefers indexes."""
    query(f"SELECT pg_advisory_xact_lock(%s, %s::int), {_BY_INDEX}", int(lock), tenant_id)


def try_to_hold(lock: Lock, tenant_ids: list[int]) -> list[int]:
    """Those whose lock was free."""
    free = "SELECT id FROM unnest(%s::int[]) AS id WHERE pg_try_advisory_xact_lock(%s, id)"
    return list(query(f"SELECT ARRAY({free}), {_BY_INDEX}", integers(tenant_ids), int(lock))[0][0])


def prefer_indexes() -> None:
    """Until the transaction ends."""
    query(f"SELECT {_BY_INDEX}")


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
