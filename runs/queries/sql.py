from collections.abc import Mapping, Sequence
from typing import Any

from django.db import connection


def rows_of(sql: str, params: Mapping[str, Any] | Sequence[Any]) -> list[tuple[Any, ...]]:
    """For lateral joins, which the ORM cannot write. Unlike `postgres.query`, it runs on Django's own cursor."""
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        return list(cursor.fetchall())
