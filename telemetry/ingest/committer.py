"""Group commit: every post that arrives during one write to the inbox shares the next."""

import asyncio
from typing import Any

import psycopg
from django.db import connection
from psycopg.conninfo import make_conninfo

from telemetry.inbox import COLUMNS, Letter
from telemetry.postgres import has_hung_up
from telemetry.wake import wake

COLUMN_TYPES = ["int8", "float8", "text", "int4", "bytea"]
# Under load, the senders that were just answered get this long to join the next write.
GATHER_SECONDS = 0.001
# The pause between wakes grows with the number of posts, so that a stream of small ones shares the cost of a drain.
PAUSE_SECONDS_PER_POST = 0.004
LONGEST_PAUSE_SECONDS = 0.1


class Committer:
    def __init__(self) -> None:
        self._waiting: dict[asyncio.Future[None], Letter] = {}
        self._unwoken: list[int] = []
        self._database: psycopg.AsyncConnection[Any] | None = None
        self._writer: asyncio.Task[None] | None = None
        self._waker: asyncio.Task[None] | None = None

    async def commit(self, letter: Letter) -> None:
        """Returns once Postgres has committed the letter."""
        committed = asyncio.get_running_loop().create_future()
        self._waiting[committed] = letter
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_while_waiting())
        try:
            await committed
        finally:
            # A post whose sender is told to retry must not be stored as well, nor pile up behind a write that hangs.
            self._waiting.pop(committed, None)

    async def close(self) -> None:
        if self._database is not None:
            await self._database.close()

    async def _write_while_waiting(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting, {}
            failure = await self._write(list(group.values()))
            for committed in group:
                if committed.cancelled():
                    continue
                if failure:
                    committed.set_exception(failure)
                else:
                    committed.set_result(None)
            if len(group) > 1:
                await asyncio.sleep(GATHER_SECONDS)

    async def _write(self, letters: list[Letter]) -> psycopg.OperationalError | None:
        try:
            async with (
                (await self._connected()).cursor() as cursor,
                cursor.copy(f"COPY telemetry_post ({COLUMNS}) FROM STDIN (FORMAT BINARY)") as copy,
            ):
                copy.set_types(COLUMN_TYPES)
                for letter in letters:
                    await copy.write_row(letter)
        except psycopg.Error as error:
            await self.close()
            return psycopg.OperationalError(type(error).__name__)
        self._unwoken.extend(letter.tenant_id for letter in letters)
        if self._waker is None or self._waker.done():
            self._waker = asyncio.create_task(self._wake_workers())
        return None

    async def _connected(self) -> psycopg.AsyncConnection[Any]:
        # After Postgres restarts, the first post would otherwise be refused, and some senders never retry.
        if self._database is not None and has_hung_up(self._database):
            await self.close()
        if self._database is None or self._database.closed:
            self._database = await psycopg.AsyncConnection.connect(_connection_string(), autocommit=True)
        return self._database

    async def _wake_workers(self) -> None:
        while self._unwoken:
            senders, self._unwoken = self._unwoken, []
            await asyncio.to_thread(_wake_all, set(senders))
            await asyncio.sleep(min(len(senders) * PAUSE_SECONDS_PER_POST, LONGEST_PAUSE_SECONDS))


def _wake_all(tenant_ids: set[int]) -> None:
    for tenant_id in tenant_ids:
        wake(tenant_id)


def _connection_string() -> str:
    parameters = connection.get_connection_params()
    del parameters["prepare_threshold"]
    return make_conninfo("", **{name: value for name, value in parameters.items() if isinstance(value, str | int)})
