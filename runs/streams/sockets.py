"""The two websockets. They are plain ASGI, since a Channels consumer would subscribe once per socket."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, Literal

from django.db import Error as DatabaseError
from django.http import QueryDict
from msgspec import Raw, json

from common.connections import in_thread
from common.errors import RequestError
from runs.queries.params import Position as Seq
from runs.queries.params import Query
from runs.store.names import find_run
from runs.streams.first_completed import first_completed
from runs.streams.following import ReadPosition, Update
from runs.streams.handshake import access_of_socket
from runs.streams.hub import Hub, reading
from runs.streams.readers import ListReader, Reader, RunReader
from tenants import audit
from tenants.access import Access
from tenants.models import Role

Scope = Mapping[str, Any]
Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]

NORMAL_CLOSURE = 1000
ACCESS_ENDED = 4403
# A reader that takes nothing cannot even be sent its closing frame.
CLOSE_SECONDS = 1


class ListQuery(Query):
    snapshot: bool = False


class FollowQuery(Query):
    after: Seq | Literal["latest"] = 0
    events: bool = True


class Socket:
    access_rule = Role.VIEWER

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await receive()
        try:
            reader = await in_thread(self._admit, scope)
        except (RequestError, DatabaseError):
            reader = None
        if reader is None:
            await send({"type": "websocket.close"})
            return
        # Accepting only now means that whatever the client does after connecting is seen.
        async with reading(reader) as hub:
            with suppress(OSError):
                await send({"type": "websocket.accept"})
                await self._serve(hub, reader, receive, send)

    def _admit(self, scope: Scope) -> Reader | None:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        arguments = scope["url_route"]["kwargs"]
        access = access_of_socket(headers, arguments["tenant"])
        if access is None or not access.allows(self.access_rule):
            return None
        return self.reader_for(access, arguments, QueryDict(scope["query_string"]))

    async def _serve(self, hub: Hub, reader: Reader, receive: Receive, send: Send) -> None:
        async def write() -> None:
            async for frame in self.frames(hub, reader):
                if reader.revoked.is_set():
                    return
                await send({"type": "websocket.send", "text": frame})

        async def wait_for_goodbye() -> None:
            while (await receive())["type"] != "websocket.disconnect":
                pass

        goodbye = wait_for_goodbye()
        if await first_completed(goodbye, write(), reader.revoked.wait()) is not goodbye:
            async with asyncio.timeout(CLOSE_SECONDS):
                await send(
                    {"type": "websocket.close", "code": ACCESS_ENDED if reader.revoked.is_set() else NORMAL_CLOSURE}
                )

    def reader_for(self, access: Access, arguments: Mapping[str, str], params: QueryDict) -> Reader:
        raise NotImplementedError

    def frames(self, hub: Hub, reader: Any) -> AsyncIterator[str]:
        raise NotImplementedError


class ListSocket(Socket):
    def reader_for(self, access: Access, arguments: Mapping[str, str], params: QueryDict) -> Reader:
        return ListReader(access, ListQuery.parse(params).snapshot)

    async def frames(self, hub: Hub, reader: ListReader) -> AsyncIterator[str]:
        while not reader.revoked.is_set():
            for frame in await reader.take():
                yield frame


class RunSocket(Socket):
    def reader_for(self, access: Access, arguments: Mapping[str, str], params: QueryDict) -> Reader:
        query, name = FollowQuery.parse(params), arguments["run_id"]
        if access.sees_content and query.events:
            audit.record(access, "run.viewed", run_id=name)
        after = query.after if isinstance(query.after, int) else _latest_seq(access, name)
        return RunReader(access, ReadPosition(access, name, after, query.events))

    async def frames(self, hub: Hub, reader: RunReader) -> AsyncIterator[str]:
        while update := await hub.take(reader):
            for frame in _frames_of(update):
                yield json.encode(frame).decode()
            if update.gone:
                return


def _latest_seq(access: Access, name: str) -> int:
    run = find_run(access.tenant, name)
    return run.event_count if run else 0


def _frames_of(update: Update) -> list[dict[str, Any]]:
    name = update.position.name
    frames: list[dict[str, Any]] = [
        {"moved": update.moved and name},
        {"removed": update.gone and not update.moved and [name]},
        {"reload": update.reload},
        {"events": [Raw(event) for _, event in update.events]},
        {"run": update.summary and Raw(update.summary)},
    ]
    return [frame for frame in frames if all(frame.values())]
