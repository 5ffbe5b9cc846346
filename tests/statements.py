"""Records SQL at psycopg, because Django's own query log misses the statements that `common.sql` runs."""

import threading
from contextlib import contextmanager
from unittest import mock

import psycopg


@contextmanager
def recorded_statements():
    """Gives a list that collects the text of every statement that this thread runs."""
    statements, thread = [], threading.current_thread()

    def recording(name):
        original = getattr(psycopg.Cursor, name)

        def record(cursor, statement, *arguments, **options):
            if threading.current_thread() is thread:
                statements.append(str(statement))
            return original(cursor, statement, *arguments, **options)

        return record

    with mock.patch.multiple(psycopg.Cursor, **{name: recording(name) for name in ("execute", "executemany", "copy")}):
        yield statements


@contextmanager
def statement_count(least, most):
    with recorded_statements() as statements:
        yield statements
    assert least <= len(statements) <= most, "\n".join([f"{len(statements)} statements ran:", *statements])
